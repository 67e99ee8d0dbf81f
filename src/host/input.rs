//! Piped input: digested as it arrives, and kept whole so that it can be searched.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::digest::{self, Scan};

/// Smaller input never touches the disk.
const IN_MEMORY: usize = 1 << 20;
/// Input past this is still digested, but cannot be searched.
const ON_DISK: u64 = 8 << 30;

/// Shared with the thread that reads.
#[derive(Default)]
pub struct Reading {
    pub bytes: AtomicU64,
    /// Set it to end the input where it is.
    pub stop: AtomicBool,
}

pub struct Input {
    pub scan: Scan,
    pub full: Spool,
}

/// The raw bytes: in memory while small, then in a nameless file that vanishes with the process.
pub struct Spool {
    memory: Vec<u8>,
    /// With the offset at which the input starts.
    file: Option<(File, u64)>,
    folder: PathBuf,
    /// False once the disk or `ON_DISK` ran out.
    pub complete: bool,
}

/// Blocks until stdin ends or `reading.stop` is set.
pub fn read_stdin(question: &str, spool_folder: PathBuf, reading: &Reading) -> io::Result<Input> {
    let mut stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut full = Spool { memory: Vec::new(), file: None, folder: spool_folder, complete: true };
    // A redirected file is its own copy.
    let copy = !stdin.metadata()?.is_file();
    if !copy {
        full.file = Some((stdin.try_clone()?, stdin.stream_position()?));
    }
    let scan = digest::scan(Tee { stdin, spool: copy.then_some(&mut full), reading }, question)?;
    Ok(Input { scan, full })
}

impl Spool {
    pub fn reader(&self) -> io::Result<Box<dyn Read + '_>> {
        let Some((file, start)) = &self.file else { return Ok(Box::new(self.memory.as_slice())) };
        let mut file = file;
        file.seek(io::SeekFrom::Start(*start))?;
        Ok(Box::new(file))
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.file.is_none() && self.memory.len() + bytes.len() > IN_MEMORY {
            // Not the temporary folder, which is often memory.
            std::fs::create_dir_all(&self.folder)?;
            let mut file = tempfile::tempfile_in(&self.folder)?;
            file.write_all(&self.memory)?;
            (self.memory, self.file) = (Vec::new(), Some((file, 0)));
        }
        match &mut self.file {
            Some((file, _)) => file.write_all(bytes),
            None => self.memory.write_all(bytes),
        }
    }
}

struct Tee<'a> {
    stdin: File,
    spool: Option<&'a mut Spool>,
    reading: &'a Reading,
}

impl Read for Tee<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
        loop {
            if self.reading.stop.load(Relaxed) {
                return Ok(0);
            }
            if rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&self.stdin, PollFlags::IN)], Some(&TICK)))? > 0 {
                break;
            }
        }
        let count = self.stdin.read(buffer)?;
        let before = self.reading.bytes.fetch_add(count as u64, Relaxed);
        if let Some(spool) = self.spool.as_mut().filter(|spool| spool.complete) {
            spool.complete = before < ON_DISK && spool.append(&buffer[..count]).is_ok();
        }
        Ok(count)
    }
}
