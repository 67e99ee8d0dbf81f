//! Where a command's output goes: into a digest for the model, or into memory until the user wants it.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::process::Command;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio::sync::oneshot;

use crate::host::digest::{self, Scan};

/// How long output may keep arriving after the command itself has ended, as from `> >(tee log)`.
const STRAGGLERS: Duration = Duration::from_millis(100);

/// A command that prints more than this before it is accepted has to wait.
const MOST_HELD: usize = 16 << 20;

/// One sink serves each attempt at a command in turn, and keeps the last one's output.
pub trait Sink: Send {
    fn attach(&mut self, command: &mut Command) -> io::Result<()>;

    /// Called when the command has ended.
    fn detach(&mut self) -> impl Future<Output = io::Result<()>> + Send;

    /// The end of what the command complained of.
    fn errors(&self) -> String;

    /// Has the output name `real` wherever it names `staged`.
    fn rename(&mut self, staged: &str, real: &str);
}

/// Reads a pipe on a thread of its own.
struct Tap<T> {
    announce_end: PipeWriter,
    result: oneshot::Receiver<io::Result<T>>,
}

impl<T: Send + 'static> Tap<T> {
    fn open(read: impl FnOnce(&mut UntilEnded) -> io::Result<T> + Send + 'static) -> io::Result<(Self, PipeWriter)> {
        let ((reader, writer), (ended, announce_end)) = (io::pipe()?, io::pipe()?);
        let (send, result) = oneshot::channel();
        std::thread::spawn(move || {
            let mut output = UntilEnded { reader, ended, deadline: None, owed: 0 };
            let read = read(&mut output);
            let failed = read.is_err();
            let _ = send.send(read);
            // A background job must not die of SIGPIPE or block on a full pipe.
            if !failed {
                let _ = io::copy(&mut output.reader, &mut io::sink());
            }
        });
        Ok((Self { announce_end, result }, writer))
    }

    async fn close(self) -> io::Result<T> {
        drop(self.announce_end);
        self.result.await.map_err(io::Error::other)?
    }
}

/// Stdout and stderr together, in the order written.
pub struct Digested {
    request: String,
    tap: Option<Tap<Scan>>,
    scan: Option<Scan>,
    renamed: Option<(String, String)>,
}

impl Digested {
    pub fn new(request: &str) -> Self {
        Self { request: request.into(), tap: None, scan: None, renamed: None }
    }

    pub fn render(&self, tokens: usize) -> String {
        let text = self.scan.as_ref().map(|scan| scan.render(tokens).text).unwrap_or_default();
        self.renamed.iter().fold(text, |text, (staged, real)| text.replace(staged, real))
    }
}

impl Sink for Digested {
    fn attach(&mut self, command: &mut Command) -> io::Result<()> {
        let request = self.request.clone();
        let (tap, writer) = Tap::open(move |output| digest::scan(output, &request))?;
        command.stdout(writer.try_clone()?).stderr(writer);
        self.tap = Some(tap);
        Ok(())
    }

    async fn detach(&mut self) -> io::Result<()> {
        if let Some(tap) = self.tap.take() {
            self.scan = Some(tap.close().await?);
        }
        Ok(())
    }

    fn errors(&self) -> String {
        self.render(400)
    }

    fn rename(&mut self, staged: &str, real: &str) {
        self.renamed = Some((staged.into(), real.into()));
    }
}

/// Output exactly as written, kept back until `release`, and passed on as it comes after that.
#[derive(Default)]
pub struct Held {
    taps: Vec<Tap<()>>,
    pub buffer: Arc<Buffer>,
}

#[derive(Default)]
pub struct Buffer {
    state: Mutex<Buffered>,
    changed: Condvar,
    /// Whether the output is cut off at the limit, because nothing will ever release it.
    is_final: bool,
}

#[derive(Default)]
struct Buffered {
    /// Each with its stream: 0 for stdout, 1 for stderr.
    chunks: Vec<(usize, Vec<u8>)>,
    bytes: usize,
    ended: bool,
    outlets: Option<[Box<dyn Write + Send>; 2]>,
    renamed: Option<(String, String)>,
}

impl Buffered {
    fn pass_on(&mut self) -> io::Result<()> {
        let Some(outlets) = &mut self.outlets else { return Ok(()) };
        for (stream, chunk) in self.chunks.drain(..) {
            outlets[stream].write_all(&chunk).and_then(|()| outlets[stream].flush())?;
        }
        Ok(())
    }
}

impl Buffer {
    pub fn release(&self, stdout: impl Write + Send + 'static, stderr: impl Write + Send + 'static) -> io::Result<()> {
        let mut state = self.state.lock().unwrap();
        state.outlets = Some([Box::new(stdout), Box::new(stderr)]);
        self.changed.notify_all();
        state.pass_on()
    }

    pub fn is_full(&self) -> bool {
        self.state.lock().unwrap().bytes > MOST_HELD
    }

    /// What is held of one stream.
    pub fn text(&self, stream: usize) -> String {
        let state = self.state.lock().unwrap();
        let chunks = state.chunks.iter().filter(|chunk| chunk.0 == stream).flat_map(|chunk| &chunk.1);
        String::from_utf8_lossy(&chunks.copied().collect::<Vec<_>>()).into_owned()
    }

    fn fill(&self, stream: usize, output: &mut UntilEnded) -> io::Result<()> {
        let mut bytes = vec![0; 1 << 16];
        loop {
            let chunk = match output.read(&mut bytes)? {
                0 => return Ok(()),
                count => &bytes[..count],
            };
            if self.is_final && self.is_full() {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            let full = |state: &mut Buffered| state.bytes > MOST_HELD && state.outlets.is_none() && !state.ended;
            let mut state = self.changed.wait_while(self.state.lock().unwrap(), full).unwrap();
            let renamed = state.renamed.as_ref().map(|(staged, real)| bstr::ByteSlice::replace(chunk, staged, real));
            state.bytes += chunk.len();
            state.chunks.push((stream, renamed.unwrap_or_else(|| chunk.to_vec())));
            state.pass_on()?;
        }
    }
}

impl Held {
    /// For output that is only read afterwards.
    pub fn to_read() -> Self {
        Self { taps: Vec::new(), buffer: Arc::new(Buffer { is_final: true, ..Buffer::default() }) }
    }
}

impl Sink for Held {
    fn attach(&mut self, command: &mut Command) -> io::Result<()> {
        let mut state = self.buffer.state.lock().unwrap();
        (state.chunks, state.bytes, state.ended) = (Vec::new(), 0, false);
        let tap = |stream| {
            let buffer = self.buffer.clone();
            Tap::open(move |output| buffer.fill(stream, output))
        };
        let ((out, stdout), (err, stderr)) = (tap(0)?, tap(1)?);
        command.stdout(stdout).stderr(stderr);
        self.taps = vec![out, err];
        Ok(())
    }

    async fn detach(&mut self) -> io::Result<()> {
        self.buffer.state.lock().unwrap().ended = true;
        self.buffer.changed.notify_all();
        for tap in self.taps.drain(..) {
            // A reader that went away, as `head` does, is the command's to notice.
            tap.close()
                .await
                .or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })?;
        }
        Ok(())
    }

    fn errors(&self) -> String {
        digest::condense(&self.buffer.text(1), "", 200).text
    }

    fn rename(&mut self, staged: &str, real: &str) {
        self.buffer.state.lock().unwrap().renamed = Some((staged.into(), real.into()));
    }
}

/// A pipe that ends with the command, even if a child of it keeps the pipe open.
struct UntilEnded {
    reader: PipeReader,
    ended: PipeReader,
    deadline: Option<Instant>,
    /// What was in the pipe at the end, which is read however long that takes.
    owed: u64,
}

impl Read for UntilEnded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.deadline.is_none() {
            let mut both = [PollFd::new(&self.reader, PollFlags::IN), PollFd::new(&self.ended, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut both, None))?;
            if both[1].revents().is_empty() {
                return self.reader.read(buffer);
            }
        }
        if self.deadline.is_none() {
            self.owed = rustix::io::ioctl_fionread(&self.reader)?;
        }
        let deadline = *self.deadline.get_or_insert_with(|| Instant::now() + STRAGGLERS);
        if self.owed > 0 {
            return self.reader.read(buffer).inspect(|count| self.owed = self.owed.saturating_sub(*count as u64));
        }
        let Some(left) = deadline.checked_duration_since(Instant::now()) else { return Ok(0) };
        let left = Timespec::try_from(left).map_err(io::Error::other)?;
        let ready = rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&self.reader, PollFlags::IN)], Some(&left)))?;
        if ready == 0 { Ok(0) } else { self.reader.read(buffer) }
    }
}

/// The last lines of stdout that hold a word, and the last lines of stderr, however much is printed.
pub struct Tail {
    word: &'static str,
    taps: Option<[Tap<String>; 2]>,
    pub kept: String,
    errors: String,
}

impl Tail {
    pub fn keeping(word: &'static str) -> Self {
        Self { word, taps: None, kept: String::new(), errors: String::new() }
    }
}

fn last_lines(output: impl Read, word: &str, count: usize) -> io::Result<String> {
    const LONGEST: u64 = 8192;
    let (mut output, mut lines, mut line) = (BufReader::new(output), VecDeque::new(), Vec::new());
    while output.by_ref().take(LONGEST).read_until(b'\n', &mut line)? > 0 {
        if memchr::memmem::find(&line, word.as_bytes()).is_some() {
            lines.drain(..(lines.len() + 1).saturating_sub(count));
            lines.push_back(String::from_utf8_lossy(&line).into_owned());
        }
        line.clear();
    }
    Ok(lines.into_iter().collect())
}

impl Sink for Tail {
    fn attach(&mut self, command: &mut Command) -> io::Result<()> {
        let word = self.word;
        let (out, stdout) = Tap::open(move |output| last_lines(output, word, 1000))?;
        let (err, stderr) = Tap::open(|output| last_lines(output, "", 40))?;
        command.stdout(stdout).stderr(stderr);
        self.taps = Some([out, err]);
        Ok(())
    }

    async fn detach(&mut self) -> io::Result<()> {
        if let Some([out, err]) = self.taps.take() {
            (self.kept, self.errors) = (out.close().await?, err.close().await?);
        }
        Ok(())
    }

    fn errors(&self) -> String {
        self.errors.clone()
    }

    fn rename(&mut self, _: &str, _: &str) {}
}
