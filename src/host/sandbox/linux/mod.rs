//! Confinement on Linux. Landlock enforces what may be read and written. Seccomp hands the calls that Landlock
//! does not cover, and those whose refusal must be explained, to a supervisor thread.

mod calls;
mod files;
mod filter;
mod overlay;
mod supervisor;
mod target;

use std::ffi::OsStr;
use std::io::{self, IoSlice, IoSliceMut, PipeWriter};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetStatus, Scope, path_beneath_rules,
};
use rustix::fs::{Mode, OFlags};
use rustix::net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, SendAncillaryBuffer, SendAncillaryMessage};
use rustix::thread::CapabilitySet;
use tokio::sync::oneshot;

use super::{Findings, Rules};
use crate::contract::{Context, Need, Result};
use crate::host::job::Finished;
use crate::host::process;

pub const NAME: &str = "Landlock and seccomp";
pub const OVERLAYS: bool = true;
/// Older kernels enforce the part of it that they know, and the supervisor covers the rest.
const LANDLOCK: ABI = ABI::V3;
const HARMLESS_DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

pub fn is_available() -> bool {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory.
    let landlock = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) };
    landlock > 0 && cfg!(any(target_arch = "x86_64", target_arch = "aarch64"))
}

pub fn command(program: &OsStr, _: &Rules) -> Command {
    process::command(program)
}

pub fn without_network(program: &OsStr) -> Result<Command> {
    let (mut command, filter) = (process::command(program), filter::offline());
    // SAFETY: the closure only makes system calls.
    unsafe { command.pre_exec(move || filter::install(&filter, 0).map(drop)) };
    Ok(command)
}

/// Dropping it kills whatever is still confined.
pub struct Watch {
    announce_end: PipeWriter,
    findings: oneshot::Receiver<Findings>,
}

/// If any step fails in the child, so does the spawn: nothing ever runs half-confined.
pub fn confine(command: &mut Command, folder: &Path, rules: &Rules) -> io::Result<Watch> {
    let mut ruleset = Some(ruleset(rules).map_err(io::Error::other)?);
    let stage = rules.stage.as_deref();
    let overlay = stage
        .filter(|stage| stage.moved().is_none())
        .map(|stage| overlay::Plan::new(stage, folder, &rules.temp, rules.has_shared_memory()))
        .transpose()?;
    let writable =
        stage.map(|stage| overlay::c_path(if overlay.is_some() { &stage.tree } else { &stage.top })).transpose()?;
    let filter = filter::supervised();
    let ((ours, theirs), (ended, announce_end)) = (UnixStream::pair()?, io::pipe()?);

    let enter = move || {
        overlay.as_ref().map_or(Ok(()), overlay::Plan::enter)?;
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
        let mut ruleset = ruleset.take().ok_or(io::ErrorKind::InvalidInput)?;
        if let Some(writable) = &writable {
            // Opened after the mount, so that the rule is for the overlay and not for the tree under it.
            let folder = rustix::fs::open(writable, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
            ruleset =
                ruleset.add_rule(PathBeneath::new(folder, read_write())).map_err(|_| io::ErrorKind::InvalidInput)?;
        }
        if !ruleset.restrict_self().is_ok_and(|status| status.ruleset != RulesetStatus::NotEnforced) {
            return Err(rustix::io::Errno::NOSYS.into());
        }
        drop_capabilities()?;
        let listener =
            filter::install(&filter, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER)?.ok_or(io::ErrorKind::Unsupported)?;
        send(&theirs, &listener)
    };
    // SAFETY: the closure only makes system calls, on what was prepared above.
    unsafe { command.pre_exec(enter) };

    let (report, findings) = oneshot::channel();
    let rules = rules.clone();
    std::thread::spawn(move || {
        if let Some(listener) = receive(&ours) {
            let _ = report.send(supervisor::Supervisor::new(listener, rules).run(ended));
        }
    });
    Ok(Watch { announce_end, findings })
}

impl Watch {
    pub async fn finish(self, _: &Finished, errors: &str, _: &Rules) -> Result<Findings> {
        drop(self.announce_end);
        let mut findings = self.findings.await.context("the sandbox's supervisor failed")?;
        // Root's capabilities were dropped, and the kernel does not tell us when one was missed.
        if rustix::process::geteuid().is_root() && errors.contains("Operation not permitted") {
            findings.need.get_or_insert(Need::Privileges);
        }
        Ok(findings)
    }
}

fn read_write() -> BitFlags<AccessFs> {
    AccessFs::from_all(LANDLOCK) & !(AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::Execute | AccessFs::ReadDir)
}

fn ruleset(rules: &Rules) -> Result<RulesetCreated, landlock::RulesetError> {
    let mut readable = Vec::new();
    all_but(Path::new("/"), &rules.credentials.places, &mut readable);
    Ruleset::default()
        .handle_access(read_write() | AccessFs::MakeChar | AccessFs::MakeBlock)?
        .scope(Scope::from_all(ABI::V6))?
        .create()?
        .add_rules(path_beneath_rules(readable, AccessFs::ReadFile))?
        .add_rules(path_beneath_rules(HARMLESS_DEVICES, AccessFs::WriteFile | AccessFs::Truncate))?
        .add_rules(path_beneath_rules(rules.output.iter().chain([&rules.temp]), read_write()))
}

/// Landlock only allows, so everything beside the way to each credential is listed. /etc is left whole, as it is
/// large and its secrets have modes that keep them.
fn all_but(folder: &Path, secrets: &[PathBuf], allowed: &mut Vec<PathBuf>) {
    if folder == Path::new("/etc") || !secrets.iter().any(|secret| secret.starts_with(folder)) {
        allowed.push(folder.into());
    } else if !secrets.iter().any(|secret| secret == folder) {
        let Ok(entries) = folder.read_dir() else { return allowed.push(folder.into()) };
        // A link is judged where it leads.
        for entry in entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink())) {
            all_but(&entry.path(), secrets, allowed);
        }
    }
}

/// Root keeps only the powers over files, which Landlock bounds.
fn drop_capabilities() -> io::Result<()> {
    let kept =
        CapabilitySet::DAC_OVERRIDE | CapabilitySet::DAC_READ_SEARCH | CapabilitySet::FOWNER | CapabilitySet::FSETID;
    let mut sets = rustix::thread::capabilities(None)?;
    sets.permitted &= if rustix::process::geteuid().is_root() { kept } else { CapabilitySet::empty() };
    (sets.effective, sets.inheritable) = (sets.permitted, CapabilitySet::empty());
    Ok(rustix::thread::set_capabilities(None, sets)?)
}

fn send(socket: &UnixStream, listener: &OwnedFd) -> io::Result<()> {
    let (mut space, descriptors) = ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [listener.as_fd()]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    Ok(net::sendmsg(socket, &[IoSlice::new(b".")], &mut control, net::SendFlags::empty()).map(drop)?)
}

fn receive(socket: &UnixStream) -> Option<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    rustix::io::retry_on_intr(|| {
        net::recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, net::RecvFlags::CMSG_CLOEXEC)
    })
    .ok()?;
    control
        .drain()
        .find_map(|message| if let RecvAncillaryMessage::ScmRights(mut sent) = message { sent.next() } else { None })
}
