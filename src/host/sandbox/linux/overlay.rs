//! Mounts a stage over its tree, in a namespace that only the command sees.

use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;
use rustix::fs::{CWD, Mode, OFlags};
use rustix::mount::{self, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use crate::host::sandbox::stage::Stage;

/// Everything is worked out before the fork, after which it is unsafe to allocate.
pub struct Plan {
    tree: CString,
    folder: CString,
    options: CString,
    maps: [String; 2],
    /// The private temporary folder, if the overlay would cover it.
    temp: Option<CString>,
    /// The folder that stands in for /dev/shm.
    shared_memory: Option<CString>,
}

pub fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

impl Plan {
    pub fn new(stage: &Stage, folder: &Path, temp: &Path, shared_memory: bool) -> io::Result<Self> {
        let bytes = |path: &Path| path.as_os_str().as_bytes().to_vec();
        // An overlay would show an empty folder where another file system is mounted.
        let inside = [bytes(&stage.tree).replace("\\", "\\134").replace(" ", "\\040"), b"/".into()].concat();
        if std::fs::read("/proc/self/mounts")?
            .lines()
            .any(|line| line.split_str(" ").nth(1).is_some_and(|at| at.starts_with(&inside)))
        {
            return Err(io::Error::other("the folder has mounts in it"));
        }
        let escaped = |path: &Path| bytes(path).replace("\\", "\\\\").replace(",", "\\,").replace(":", "\\:");
        // Without `volatile`, the end of the rehearsal would wait for the whole disk to be flushed.
        let options = [
            b"userxattr,volatile,lowerdir=".as_slice(),
            &escaped(&stage.tree),
            b",upperdir=",
            &escaped(&stage.top),
            b",workdir=",
            &escaped(&stage.work()),
        ];
        Ok(Self {
            tree: c_path(&stage.tree)?,
            folder: c_path(folder)?,
            options: CString::new(options.concat())?,
            maps: [rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw()]
                .map(|id| format!("{id} {id} 1")),
            shared_memory: shared_memory.then(|| c_path(temp)).transpose()?,
            temp: temp.starts_with(&stage.tree).then(|| c_path(temp)).transpose()?,
        })
    }

    pub fn enter(&self) -> io::Result<()> {
        // SAFETY: neither flag affects file descriptors, and the child has one thread.
        let unshare = |flags| unsafe { unshare_unsafe(flags) };
        // Root needs no user namespace, in which it would lose its power over other users' files.
        if rustix::process::geteuid().is_root() {
            unshare(UnshareFlags::NEWNS)?;
        } else {
            unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
            write(c"/proc/self/setgroups", "deny")?;
            write(c"/proc/self/uid_map", &self.maps[0])?;
            write(c"/proc/self/gid_map", &self.maps[1])?;
        }
        mount::mount_change(c"/", MountPropagationFlags::REC | MountPropagationFlags::PRIVATE)?;
        let detach =
            |temp| mount::open_tree(CWD, temp, OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC);
        let temp = self.temp.as_deref().map(|temp| detach(temp).map(|detached| (temp, detached))).transpose()?;
        mount::mount(c"overlay", &self.tree, c"overlay", MountFlags::empty(), self.options.as_c_str())?;
        if let Some((temp, detached)) = temp {
            mount::move_mount(detached.as_fd(), c"", CWD, temp, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?;
        }
        if let Some(folder) = &self.shared_memory {
            mount::mount_bind(folder, c"/dev/shm")?;
        }
        // Until now the working folder was the real one, under the mount.
        Ok(rustix::process::chdir(&self.folder)?)
    }
}

fn write(path: &CStr, text: &str) -> rustix::io::Result<()> {
    rustix::io::write(rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?, text.as_bytes())
        .map(drop)
}
