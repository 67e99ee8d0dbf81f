//! Just enough HTTP/1.1 to control every byte, and when it is sent.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// With its query, if any.
    pub path: String,
    /// Names are in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub(super) fn read(stream: &mut impl BufRead) -> Option<Self> {
        let mut lines = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next()?;
        let mut words = first.split(' ').map(String::from);
        let headers: BTreeMap<String, String> = lines
            .filter_map(|line| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().into())))
            .collect();
        let mut body = Vec::new();
        if let Some(length) = headers.get("content-length") {
            stream.take(length.parse().ok()?).read_to_end(&mut body).ok()?;
        } else if headers.contains_key("transfer-encoding") {
            loop {
                let length = u64::from_str_radix(&stream.lines().next()?.ok()?, 16).ok()?;
                stream.take(length).read_to_end(&mut body).ok()?;
                stream.skip_until(b'\n').ok()?;
                if length == 0 {
                    break;
                }
            }
        }
        Some(Self { method: words.next()?, path: words.next()?, headers, body })
    }

    /// The body, or null when it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

#[derive(Clone)]
pub struct Response {
    status: u16,
    headers: Vec<(String, String)>,
    chunks: Vec<Vec<u8>>,
    pause: Duration,
    hangs: bool,
}

impl Response {
    pub fn new(status: u16, body: impl AsRef<[u8]>) -> Self {
        Self { status, ..Self::chunks([body]) }
    }

    pub fn json(body: Value) -> Self {
        Self::new(200, body.to_string()).header("content-type", "application/json")
    }

    /// A body sent in these pieces.
    pub fn chunks(chunks: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let chunks = chunks.into_iter().map(|chunk| chunk.as_ref().into()).collect();
        Self { status: 200, headers: Vec::new(), chunks, pause: Duration::ZERO, hangs: false }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Waits this long before each piece.
    pub fn paced(self, pause: Duration) -> Self {
        Self { pause, ..self }
    }

    /// Goes silent after the last piece, until the client hangs up.
    pub fn then_hang(self) -> Self {
        Self { hangs: true, ..self }
    }

    /// Fails when the client hangs up before the end.
    pub(super) fn send(&self, request: &Request, mut stream: &TcpStream) -> io::Result<()> {
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head = format!("HTTP/1.1 {} Scripted\r\n{headers}transfer-encoding: chunked\r\n\r\n", self.status);
        stream.write_all(head.as_bytes())?;
        if request.method == "HEAD" {
            return Ok(());
        }
        for chunk in self.chunks.iter().filter(|chunk| !chunk.is_empty()) {
            std::thread::sleep(self.pause);
            stream.write_all(&[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat())?;
        }
        if self.hangs {
            io::copy(&mut stream, &mut io::sink())?;
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        stream.write_all(b"0\r\n\r\n")
    }
}
