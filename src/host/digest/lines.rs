//! Turns a stream of bytes into clean lines: what a terminal would have shown, numbered as grep numbers them.

use std::io::{self, BufRead, BufReader, Read};

use bstr::ByteSlice;
use encoding_rs_io::DecodeReaderBytesBuilder;

/// A line longer than this is handed on in parts.
const BUFFER_BYTES: usize = 64 << 10;
const SNIFFED_BYTES: usize = 8 << 10;
const ESCAPE: u8 = 0x1b;

pub struct Totals {
    pub lines: u64,
    pub bytes: u64,
    pub binary: bool,
}

/// Calls `emit` with each line, or part of a long one, and whether a newline followed.
pub fn read(reader: impl Read, mut emit: impl FnMut(&[u8], bool)) -> io::Result<Totals> {
    // What is left of the limit tells how many bytes came in before decoding.
    let mut raw = reader.take(u64::MAX);
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(&mut raw);
    let mut input = BufReader::with_capacity(BUFFER_BYTES, decoded);
    let (mut pending, mut cleaned) = (Vec::new(), Vec::new());
    let (mut lines, mut unterminated, mut sniff) = (0, false, Sniff::default());
    loop {
        let chunk = match input.fill_buf() {
            Ok([]) => break,
            Ok(chunk) => chunk,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        };
        sniff.look(chunk);
        let plain = !has_controls(chunk);
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', chunk) {
            let line = &chunk[start..end];
            if pending.is_empty() {
                emit(if plain { line } else { clean(line, &mut cleaned) }, true);
            } else {
                pending.extend_from_slice(line);
                emit(clean(&pending, &mut cleaned), true);
                pending.clear();
            }
            lines += 1;
            start = end + 1;
        }
        pending.extend_from_slice(&chunk[start..]);
        if pending.len() > BUFFER_BYTES {
            match pending[..pending.len() - 1].rfind_byte(b'\r') {
                Some(redrawn) => drop(pending.drain(..=redrawn)),
                None => {
                    let cut = break_before(&pending, pending.len() - 1);
                    emit(clean(&pending[..cut], &mut cleaned), false);
                    pending.drain(..cut);
                }
            }
        }
        let length = chunk.len();
        unterminated = start < length;
        input.consume(length);
    }
    if unterminated {
        emit(clean(&pending, &mut cleaned), false);
    }
    Ok(Totals { lines: lines + u64::from(unterminated), bytes: u64::MAX - raw.limit(), binary: sniff.is_binary() })
}

/// A place to cut `text` at or shortly before `limit`: after a word if possible, else between characters.
pub fn break_before(text: &[u8], limit: usize) -> usize {
    if text.len() <= limit {
        return text.len();
    }
    let from = limit.saturating_sub(120);
    let near = &text[from..limit];
    let after_word = near.rfind_byteset(b";}").or_else(|| near.rfind_byteset(b" ,")).map(|at| from + at + 1);
    after_word.or_else(|| (from + 1..=limit).rfind(|&at| text[at] & 0xc0 != 0x80)).unwrap_or(limit)
}

/// Clean bytes as text. Control characters beyond ASCII only show once decoded.
pub fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(|c| ('\u{80}'..='\u{9f}').contains(&c), "")
}

fn is_control(byte: u8) -> bool {
    (byte < b' ') & (byte != b'\t') & (byte != b'\n') | (byte == 0x7f)
}

fn has_controls(bytes: &[u8]) -> bool {
    // Without an early exit this compiles to vector instructions.
    bytes.iter().fold(false, |found, &byte| found | is_control(byte))
}

/// Drops escape sequences and control characters, and keeps the last state of a line that was redrawn.
fn clean<'a>(line: &'a [u8], cleaned: &'a mut Vec<u8>) -> &'a [u8] {
    let mut rest = line.strip_suffix(b"\r").unwrap_or(line);
    if !has_controls(rest) {
        return rest;
    }
    cleaned.clear();
    let mut returned = false;
    while let Some(&first) = rest.first() {
        let length = match first {
            ESCAPE => escape_length(rest),
            _ if is_control(first) => 1,
            _ => rest.iter().position(|&byte| is_control(byte)).unwrap_or(rest.len()),
        };
        match &rest[..length] {
            b"\r" | b"\x1b[G" | b"\x1b[0G" | b"\x1b[1G" => returned = true,
            b"\x08" => cleaned.truncate(cleaned.len() - bstr::decode_last_utf8(&cleaned).1),
            b"\0" if cleaned.last().is_some_and(|&last| last != b' ') => cleaned.push(b' '),
            _ if is_control(first) => {}
            text => {
                if std::mem::take(&mut returned) {
                    cleaned.clear();
                }
                cleaned.extend_from_slice(text);
            }
        }
        rest = &rest[length..];
    }
    cleaned
}

/// The length of the ECMA-48 sequence that opens `text`.
fn escape_length(text: &[u8]) -> usize {
    let through = |from: usize, is_last: fn(&u8) -> bool| text[from..].iter().position(is_last).map(|at| from + at + 1);
    match text.get(1) {
        Some(b'[') => through(2, |byte| !(0x20..0x40).contains(byte)),
        // A string ends at a bell, or at `ESC \`, which is a sequence of its own.
        Some(b']' | b'P' | b'_') => text[2..].find_byteset([0x07, ESCAPE]).map(|at| at + 2),
        Some(0x20..0x7f) => through(1, |byte| !(0x20..0x30).contains(byte)),
        _ => None,
    }
    .unwrap_or(1)
}

/// Tells binary data from text by the start of it. A run of NULs counts once: a crash leaves one in a good log.
#[derive(Default)]
struct Sniff {
    text: usize,
    odd: usize,
    nul: bool,
    in_nuls: bool,
}

impl Sniff {
    fn look(&mut self, chunk: &[u8]) {
        for &byte in chunk {
            if self.text + self.odd >= SNIFFED_BYTES {
                return;
            }
            match byte {
                0 if self.in_nuls => {}
                0..=6 | 14..=26 | 28..=31 => self.odd += 1,
                _ => self.text += 1,
            }
            self.in_nuls = byte == 0;
            self.nul |= self.in_nuls;
        }
    }

    fn is_binary(&self) -> bool {
        self.nul && self.odd * 50 > self.text
    }
}
