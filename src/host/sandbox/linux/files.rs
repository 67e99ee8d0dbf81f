//! The supervisor's judgement of calls on files.

use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{self, Access, AtFlags, CWD, FileType, Mode, OFlags, Stat, Timespec, Timestamps};
use rustix::io::Errno;
use rustix::process::{Gid, Uid, getegid, geteuid};

use super::HARMLESS_DEVICES;
use super::calls::{Setting, Spot};
use super::supervisor::{Refusal, Reply, Supervisor, Verdict};
use super::target::{Found, Target, handle};
use crate::contract::Need;

/// Programs open dozens of files here as they start.
const SYSTEM: [&str; 4] = ["/usr/lib", "/usr/share", "/lib", "/etc/ld.so.cache"];
/// Landlock hides these of other processes.
const INSIDE_A_PROCESS: [&str; 8] = ["environ", "maps", "smaps", "smaps_rollup", "mem", "io", "fdinfo", "stack"];

fn kind(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

impl Supervisor {
    pub fn open(&mut self, target: Target, spot: Spot, flags: i32) -> Verdict {
        let name = target.text(spot.path)?;
        let writes = flags & (libc::O_ACCMODE | libc::O_TRUNC) != 0;
        if !writes
            && flags & libc::O_CREAT == 0
            && SYSTEM.iter().any(|folder| name.starts_with(folder))
            && !name.iter().any(|part| part == "..")
        {
            return Ok(Reply::Proceed);
        }
        // As `grep -r` opens each file. While only looking, Landlock keeps the credentials that are not known by name.
        let bare = name.to_str().filter(|name| !name.contains('/') && name.contains('.'));
        if flags & (libc::O_NOFOLLOW | libc::O_CREAT) == libc::O_NOFOLLOW
            && !writes
            && self.rules.stage.is_none()
            && bare.is_some()
            && !self.rules.credentials.holds(&name)
        {
            return Ok(Reply::Proceed);
        }
        // Whatever we cannot resolve, the kernel will refuse in its own words, or Landlock will judge.
        let Ok(found) = target.find_named(spot, name) else { return Ok(Reply::Proceed) };
        let Some((_, stat)) = &found.file else {
            return if flags & libc::O_CREAT == 0 { Ok(Reply::Proceed) } else { self.create_found(target, &found) };
        };
        let path = &found.path;
        if kind(stat) == FileType::CharacterDevice
            && ["/dev/tty", "/dev/pts/", "/dev/ptmx", "/dev/console"]
                .iter()
                .any(|name| path.to_string_lossy().starts_with(name))
        {
            // Shells, `ps` and `man` check in this way whether there is a terminal, and carry on without.
            return Err(if flags & (libc::O_NONBLOCK | libc::O_NOCTTY) != 0 || target.is("man") {
                Errno::NXIO.into()
            } else {
                Need::Terminal.into()
            });
        }
        if flags & libc::O_ACCMODE != libc::O_WRONLY && self.is_secret(&found) {
            let path = self.real(path);
            if !self.findings.hidden.contains(&path) {
                self.findings.hidden.push(path);
            }
            return Err(Errno::ACCESS.into());
        }
        if self.peers_into_another_process(path) && fs::access(path, Access::READ_OK).is_ok() {
            // Some versions of `ps` open every environment, shown or not, and other programs' keys are in there.
            let is_ps = path.ends_with("environ") && target.is("ps");
            return Err(if is_ps { Errno::ACCESS.into() } else { Need::Processes.into() });
        }
        // A nameless file in the temporary folder.
        if flags & libc::O_TMPFILE == libc::O_TMPFILE && *path == self.rules.temp {
            return Ok(Reply::Proceed);
        }

        if writes && path.is_absolute() && !HARMLESS_DEVICES.iter().any(|device| path == Path::new(device)) {
            self.may_write(path, path)?;
            if flags & libc::O_TRUNC == 0 {
                self.may_copy(stat)?;
            }
        }
        Ok(Reply::Proceed)
    }

    fn peers_into_another_process(&self, path: &Path) -> bool {
        let mut parts = path.strip_prefix("/proc").into_iter().flatten().filter_map(|part| part.to_str());
        parts.next().and_then(|pid| pid.parse().ok()).is_some_and(|pid| !self.is_confined(pid))
            && parts.any(|part| INSIDE_A_PROCESS.contains(&part))
    }

    pub fn create(&mut self, target: Target, spot: Spot) -> Verdict {
        let found = target.find(spot)?;
        if found.file.is_some() { Err(Errno::EXIST.into()) } else { self.create_found(target, &found) }
    }

    fn create_found(&mut self, target: Target, found: &Found) -> Verdict {
        // These refresh git's index only if they can, and look the same if they cannot.
        let only_looks = || {
            let words = target.arguments();
            let verb =
                words.windows(2).find(|pair| !pair[1].starts_with('-') && !["-c", "-C"].contains(&pair[0].as_str()));
            verb.is_some_and(|pair| ["diff", "describe", "status"].contains(&pair[1].as_str()))
        };
        if found.path.ends_with("index.lock") && only_looks() {
            return Err(Errno::ACCESS.into());
        }
        self.may_rename(&found.path).map(|()| Reply::Proceed)
    }

    pub fn remove(&mut self, target: Target, spot: Spot) -> Verdict {
        let found = target.find(spot)?;
        found.file.ok_or(Errno::NOENT)?;
        self.may_rename(&found.path)?;
        self.findings.replaced.insert(found.path);
        Ok(Reply::Proceed)
    }

    pub fn link(&mut self, target: Target, from: Spot, to: Spot) -> Verdict {
        let source = target.find(from)?;
        self.may_move(&source)?;
        self.may_write(&source.path, &source.path)?;
        self.create(target, to)
    }

    pub fn rename(&mut self, target: Target, from: Spot, to: Spot, flags: u32) -> Verdict {
        let (source, destination) = (target.find(from)?, target.find(to)?);
        let stat = self.may_move(&source)?;
        if destination.file.is_some() && flags & libc::RENAME_NOREPLACE != 0 {
            return Err(Errno::EXIST.into());
        }
        self.may_rename(&source.path).and_then(|()| self.may_rename(&destination.path))?;
        self.findings.replaced.extend([source.path.clone(), destination.path.clone()]);
        let in_overlay = |path: &Path| {
            self.rules.stage.as_ref().is_some_and(|stage| {
                stage.moved().is_none() && path.starts_with(&stage.tree) && !path.starts_with(&self.rules.temp)
            })
        };
        if kind(stat) != FileType::Directory
            || flags & !libc::RENAME_NOREPLACE != 0
            || !in_overlay(&source.path)
            || !in_overlay(&destination.path)
        {
            return Ok(Reply::Proceed);
        }
        // Both are opened again and checked, so that the caller cannot have swapped a parent for a link since.
        let parent = |path: &Path| {
            let folder = path.parent().ok_or(Errno::BUSY)?;
            let found = target.find_named(Spot { from: libc::AT_FDCWD, path: 0, follow: true }, folder.into())?;
            let (opened, _) = found.file.filter(|_| found.path == folder && in_overlay(folder)).ok_or(Errno::NOENT)?;
            Ok::<_, Errno>((opened, PathBuf::from(path.file_name().ok_or(Errno::BUSY)?)))
        };
        let (source, destination) = (parent(&source.path)?, parent(&destination.path)?);
        self.move_across((&source.0, &source.1), (&destination.0, &destination.1)).map(|()| Reply::Value(0))
    }

    /// An overlay cannot rename a folder of the layer below, so its content is moved piece by piece.
    fn move_across(&self, from: (&OwnedFd, &Path), to: (&OwnedFd, &Path)) -> Result<(), Refusal> {
        let stat = fs::statat(from.0, from.1, AtFlags::SYMLINK_NOFOLLOW)?;
        self.may_copy(&stat).and_then(|()| Ok(self.check_space()?))?;
        match fs::renameat(from.0, from.1, to.0, to.1) {
            Err(Errno::XDEV) if kind(&stat) == FileType::Directory => {}
            renamed => return Ok(renamed?),
        }
        match fs::unlinkat(to.0, to.1, AtFlags::REMOVEDIR) {
            Ok(()) | Err(Errno::NOENT) => {}
            Err(errno) => return Err(errno.into()),
        }
        let piece_by_piece = || -> Result<(), Refusal> {
            fs::mkdirat(to.0, to.1, Mode::RWXU)?;
            let open = |(parent, name)| {
                fs::openat(parent, name, OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
            };
            let (old, new) = (open(from)?, open(to)?);
            fs::fchmod(&old, Mode::RWXU)?;
            for entry in std::fs::read_dir(handle(&old)).map_err(|_| Errno::IO)?.flatten().collect::<Vec<_>>() {
                let name = PathBuf::from(entry.file_name());
                self.move_across((&old, &name), (&new, &name))?;
            }
            fs::unlinkat(from.0, from.1, AtFlags::REMOVEDIR)?;
            fs::fchown(&new, Some(Uid::from_raw(stat.st_uid)), Some(Gid::from_raw(stat.st_gid)))?;
            fs::fchmod(&new, Mode::from_raw_mode(stat.st_mode))?;
            let time = Timespec { tv_sec: stat.st_mtime, tv_nsec: stat.st_mtime_nsec as _ };
            Ok(fs::futimens(&new, &Timestamps { last_access: time, last_modification: time })?)
        };
        // A real rename is never left half-done.
        piece_by_piece().map_err(|refusal| match refusal {
            Refusal::Quiet(errno) => {
                Need::Unrehearsable(format!("renames a folder that cannot be rehearsed ({errno})")).into()
            }
            other => other,
        })
    }

    /// Landlock does not cover metadata, so it is set here, on the very file that was checked.
    pub fn set(&mut self, target: Target, spot: Spot, setting: &Setting) -> Verdict {
        let found = target.find(spot)?;
        let (file, stat) = found.file.as_ref().ok_or(Errno::NOENT)?;
        if !geteuid().is_root() && stat.st_uid != geteuid().as_raw() && !matches!(setting, Setting::Times(0)) {
            return Err(Errno::PERM.into());
        }
        if found.path.is_absolute() {
            self.may_write(&found.path, Path::new("")).and_then(|()| self.may_copy(stat))?;
        }
        match *setting {
            Setting::Mode(mode) => fs::chmod(handle(file), Mode::from_raw_mode(mode))?,
            Setting::Owner(user, group) => {
                let (user, group) = (
                    Some(user).filter(|id| ![u32::MAX, stat.st_uid].contains(id)),
                    Some(group).filter(|id| ![u32::MAX, stat.st_gid].contains(id)),
                );
                if group.is_some() && user.is_none() && !geteuid().is_root() {
                    return Err(Need::Unrehearsable("changes a file's group".into()).into());
                }
                fs::chownat(file, "", user.map(Uid::from_raw), group.map(Gid::from_raw), AtFlags::EMPTY_PATH)?;
            }
            Setting::Times(address) => {
                let mut bytes = [0; 32];
                if address != 0 {
                    target.read(address, &mut bytes)?;
                }
                let words = bytes.as_chunks().0.iter().map(|word| i64::from_ne_bytes(*word)).collect::<Vec<_>>();
                let time = |at: usize| Timespec {
                    tv_sec: words[at],
                    tv_nsec: if address == 0 { fs::UTIME_NOW } else { words[at + 1] },
                };
                fs::utimensat(
                    CWD,
                    handle(file),
                    &Timestamps { last_access: time(0), last_modification: time(2) },
                    AtFlags::empty(),
                )?;
            }
        }
        Ok(Reply::Value(0))
    }

    /// A clone's path as the user knows it.
    fn real(&self, path: &Path) -> PathBuf {
        let in_clone = self
            .rules
            .stage
            .as_ref()
            .and_then(|stage| Some(stage.tree.join(path.strip_prefix(stage.moved()?.0).ok()?)));
        in_clone.unwrap_or_else(|| path.into())
    }

    fn is_secret(&self, found: &Found) -> bool {
        let is_file = found.file.as_ref().is_some_and(|(_, stat)| kind(stat) == FileType::RegularFile);
        let path = self.real(&found.path);
        // One that the command made itself gives nothing away.
        is_file
            && self.rules.credentials.holds(&path)
            && !path.starts_with(&self.rules.temp)
            && fs::access(&path, Access::READ_OK).is_ok()
    }

    /// Under another name, a credential could be read.
    fn may_move<'a>(&self, source: &'a Found) -> Result<&'a Stat, Refusal> {
        let (_, stat) = source.file.as_ref().ok_or(Errno::NOENT)?;
        let path = self.real(&source.path);
        if self.is_secret(source) || self.rules.credentials.places.iter().any(|place| place.starts_with(&path)) {
            return Err(Need::Credentials(path).into());
        }
        self.may_copy(stat).map(|()| stat)
    }

    /// An overlay copies a whole file when it is first touched.
    fn may_copy(&self, stat: &Stat) -> Result<(), Refusal> {
        if kind(stat) == FileType::RegularFile && stat.st_size as u64 > self.rules.largest_change {
            return Err(Need::Unrehearsable("changes a file too large to keep for undo".into()).into());
        }
        Ok(())
    }

    /// Whether the name `path` may come or go.
    fn may_rename(&self, path: &Path) -> Result<(), Refusal> {
        if self.rules.tree.as_deref() == Some(&self.real(path)) {
            return Err(Need::Outside(self.real(path)).into());
        }
        self.may_write(path, path.parent().unwrap_or(path))
    }

    /// `guard` is the file whose mode would decide outside the sandbox, or empty if none would.
    fn may_write(&self, path: &Path, guard: &Path) -> Result<(), Refusal> {
        let rules = &self.rules;
        if rules.output.iter().chain([&rules.temp]).any(|own| path.starts_with(own) && path != own) {
            return Ok(());
        }
        if rules.has_shared_memory() && path.starts_with("/dev/shm") {
            return Ok(());
        }
        // Java does without its counters and its tuning of core dumps.
        if path.to_string_lossy().starts_with("/tmp/hsperfdata_")
            || path.starts_with("/proc") && path.ends_with("coredump_filter")
        {
            return Err(Errno::ACCESS.into());
        }
        let real = self.real(path);
        let in_view =
            rules.stage.as_ref().and_then(|stage| stage.moved()).is_none_or(|(clone, _)| path.starts_with(clone));
        let tree = rules
            .tree
            .as_ref()
            .filter(|tree| real.starts_with(tree) && !rules.protected.iter().any(|own| real.starts_with(own)));
        let Some(tree) = tree else {
            if guard != Path::new("") {
                fs::access(guard, Access::WRITE_OK)
                    .or_else(|errno| if errno == Errno::NOENT { Ok(()) } else { Err(errno) })?;
            }
            return Err(Need::Outside(real).into());
        };
        if rules.stage.is_none() {
            return Err(Refusal::Writes);
        }
        if !in_view {
            return Err(Need::Unrehearsable(
                "names the folder by its full path, which a clone cannot stand in for".into(),
            )
            .into());
        }
        // A stage can only hold files of this user and group. A shared top folder matters if it passes its group on.
        let is_foreign = |path: &&Path| {
            let foreign = |file: std::fs::Metadata| {
                (file.uid(), file.gid()) != (geteuid().as_raw(), getegid().as_raw())
                    && (path != tree || real == *tree || file.mode() & libc::S_ISGID != 0)
            };
            path.symlink_metadata().is_ok_and(foreign)
        };
        match real.ancestors().take_while(|above| above.starts_with(tree) && !geteuid().is_root()).find(is_foreign) {
            Some(foreign) => Err(Need::Unrehearsable(format!(
                "changes {}, which belongs to another user or group",
                foreign.display()
            ))
            .into()),
            None => Ok(()),
        }
    }
}
