//! The confined process that is waiting in a call: its memory, and paths as it sees them.

use std::ffi::OsStr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, ResolveFlags, Stat};
use rustix::io::{Errno, Result};

use super::calls::Spot;

#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub pid: i32,
    /// Its root folder, which leads into its mount namespace.
    pub root: &'a OwnedFd,
}

/// Where a `Spot` leads.
pub struct Found {
    /// With every link resolved. Not absolute for a pipe or a socket.
    pub path: PathBuf,
    /// `None` if nothing has that name yet.
    pub file: Option<(OwnedFd, Stat)>,
}

/// A path that stays with the file, whatever happens to its name.
pub fn handle(file: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

fn read_link(path: &Path) -> Result<PathBuf> {
    Ok(OsStr::from_bytes(rustix::fs::readlink(path, Vec::new())?.as_bytes()).into())
}

impl Target<'_> {
    /// Returns how much was read: less than asked where the memory ends.
    pub fn read(self, address: u64, bytes: &mut [u8]) -> Result<usize> {
        let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
        let remote = libc::iovec { iov_base: address as *mut _, iov_len: bytes.len() };
        // SAFETY: `local` is our own buffer, and the kernel checks `remote`.
        usize::try_from(unsafe { libc::process_vm_readv(self.pid, &local, 1, &remote, 1, 0) }).map_err(|_| Errno::FAULT)
    }

    pub fn write(self, address: u64, bytes: &[u8]) -> Result<usize> {
        let local = libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
        let remote = libc::iovec { iov_base: address as *mut _, iov_len: bytes.len() };
        // SAFETY: the kernel only reads `local`, and checks `remote`.
        usize::try_from(unsafe { libc::process_vm_writev(self.pid, &local, 1, &remote, 1, 0) })
            .map_err(|_| Errno::FAULT)
    }

    pub fn text(self, address: u64) -> Result<PathBuf> {
        let mut bytes = [0; 4096];
        // Most paths are short, and reading fewer pages is faster.
        for length in [256, 4096] {
            let count = self.read(address, &mut bytes[..length])?;
            if let Some(end) = memchr::memchr(0, &bytes[..count]) {
                return Ok(OsStr::from_bytes(&bytes[..end]).into());
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    fn own(self, name: impl AsRef<Path>) -> PathBuf {
        Path::new("/proc").join(self.pid.to_string()).join(name)
    }

    fn descriptor(self, number: i32) -> PathBuf {
        self.own(if number == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{number}") })
    }

    pub fn find(self, spot: Spot) -> Result<Found> {
        self.find_named(spot, if spot.path == 0 { PathBuf::new() } else { self.text(spot.path)? })
    }

    pub fn find_named(self, spot: Spot, name: PathBuf) -> Result<Found> {
        let described = |file: OwnedFd| {
            Ok(Found {
                path: read_link(&handle(&file))?,
                file: Some((rustix::fs::fstat(&file).map(|stat| (file, stat)))?),
            })
        };
        let by_descriptor = |number| {
            described(rustix::fs::open(self.descriptor(number), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?)
        };
        if name.as_os_str().is_empty() {
            return by_descriptor(spot.from);
        }
        let mut path = if name.is_absolute() { name } else { read_link(&self.descriptor(spot.from))?.join(name) };
        for _ in 0..40 {
            // These mean the caller, and would mean the supervisor if it opened them.
            let standard = ["/dev/stdin", "/dev/stdout", "/dev/stderr"].iter().position(|name| path == Path::new(name));
            let numbered = ["/dev/fd", "/proc/self/fd", "/proc/thread-self/fd"]
                .iter()
                .find_map(|folder| path.strip_prefix(folder).ok());
            if let Some(number) = standard.map(|number| number as i32).or_else(|| numbered?.to_str()?.parse().ok()) {
                return by_descriptor(number);
            }
            if let Some(rest) = numbered.filter(|rest| rest.iter().count() > 1) {
                let mut parts = rest.iter();
                path = read_link(&self.own("fd").join(parts.next().unwrap_or_default()))?.join(parts.as_path());
            } else if let Ok(rest) = path.strip_prefix("/proc/self") {
                path = self.own(rest);
            }
            match self.open(&path, spot.follow) {
                Ok(file) => return described(file),
                Err(Errno::NOENT) => {}
                Err(errno) => return Err(errno),
            }
            let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { break };
            let parent = self.open(parent, true)?;
            let folder = read_link(&handle(&parent))?;
            // Writing through a dangling link creates what it points at.
            match read_link(&handle(&parent).join(name)) {
                Ok(target) if spot.follow => path = folder.join(target),
                _ => return Ok(Found { path: folder.join(name), file: None }),
            }
        }
        Err(Errno::NOENT)
    }

    pub fn open(self, path: &Path, follow: bool) -> Result<OwnedFd> {
        let flags = OFlags::PATH | OFlags::CLOEXEC | if follow { OFlags::empty() } else { OFlags::NOFOLLOW };
        loop {
            match rustix::fs::openat2(self.root, path, flags, Mode::empty(), ResolveFlags::IN_ROOT) {
                // Something was renamed while the kernel followed a `..`.
                Err(Errno::AGAIN) => {}
                opened => return opened,
            }
        }
    }

    pub fn is(self, program: &str) -> bool {
        self.arguments().first().is_some_and(|own| Path::new(own).ends_with(program))
    }

    pub fn arguments(self) -> Vec<String> {
        let line = std::fs::read(self.own("cmdline")).unwrap_or_default();
        line.split(|byte| *byte == 0).map(|word| String::from_utf8_lossy(word).into_owned()).collect()
    }
}
