//! Answers each call that the filter hands over, and notes why a command cannot finish confined.
//!
//! A call is let through only where Landlock or its own register arguments make that safe whatever the caller
//! does to its memory meanwhile. Any other is refused, or made here on the caller's behalf.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io::PipeReader;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use rustix::process::{self, Pid, Signal};

use super::calls::{self, Call, Spot};
use super::filter::ARCHITECTURE;
use super::target::Target;
use crate::contract::Need;
use crate::host::sandbox::{Findings, Rules};

/// How long the command's children may outlive it.
const GRACE: Duration = Duration::from_millis(200);
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
/// These only answer who a user is, and `ls -l` is wrong without them.
const NAME_SERVICES: [&str; 3] = ["/run/nscd/socket", "/run/systemd/userdb", "/var/lib/sss/pipes/nss"];

pub enum Reply {
    Proceed,
    Value(i64),
    Descriptor(OwnedFd),
}

pub enum Refusal {
    /// What the call would have failed with anyway, or a failure that programs take in their stride.
    Quiet(Errno),
    Needs(Need),
    /// The command has to be rehearsed.
    Writes,
}

impl From<Errno> for Refusal {
    fn from(errno: Errno) -> Self {
        Self::Quiet(errno)
    }
}

impl From<Need> for Refusal {
    fn from(need: Need) -> Self {
        Self::Needs(need)
    }
}

pub type Verdict = Result<Reply, Refusal>;

pub struct Supervisor {
    listener: OwnedFd,
    pub rules: Rules,
    pub findings: Findings,
    /// The process groups of the command.
    groups: HashSet<Pid>,
    /// The free space under which the stage has taken too much.
    floor: u64,
}

impl Supervisor {
    pub fn new(listener: OwnedFd, rules: Rules) -> Self {
        // Where the kernel knows it, this halves the cost of a call by staying on one CPU.
        const SET_FLAGS: libc::c_ulong = 0x4008_2104;
        // SAFETY: the request takes its flags by value.
        unsafe { libc::ioctl(listener.as_raw_fd(), SET_FLAGS as _, 1u64) };
        let free = free_space(&rules);
        let floor = free.saturating_sub(rules.largest_change.max(1 << 30)).max(free / 10);
        Self { listener, rules, findings: Findings::default(), groups: HashSet::new(), floor }
    }

    /// Serves until the last confined process is gone. `ended` closes when the command itself is.
    pub fn run(mut self, ended: PipeReader) -> Findings {
        let (mut root, mut deadline, mut checked) = (None, None, Instant::now());
        while self.findings.need.is_none() && !self.findings.writes {
            let mut both = [PollFd::new(&self.listener, PollFlags::IN), PollFd::new(&ended, PollFlags::IN)];
            let _ = poll(&mut both[..if deadline.is_none() { 2 } else { 1 }], Some(&TICK));
            let (calls, end) = (both[0].revents(), both[1].revents());
            if calls.contains(PollFlags::IN) {
                self.serve(&mut root);
            } else if calls.contains(PollFlags::HUP) {
                return self.findings;
            }
            if !end.is_empty() {
                deadline = Some(Instant::now() + GRACE);
            }
            if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                self.findings.need = Some(Need::Background);
            } else if checked.elapsed() > GRACE {
                checked = Instant::now();
                self.findings.need = self.findings.need.take().or(self.check_space().err());
            }
        }
        self.kill();
        self.findings
    }

    fn kill(&self) {
        self.groups.iter().for_each(|group| _ = process::kill_process_group(*group, Signal::KILL));
    }

    pub fn check_space(&self) -> Result<(), Need> {
        if free_space(&self.rules) < self.floor {
            Err(Need::Unrehearsable("writes too much to rehearse".into()))
        } else {
            Ok(())
        }
    }

    fn serve(&mut self, root: &mut Option<OwnedFd>) {
        // SAFETY: the kernel wants the structure zeroed, and fills it in.
        let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        if unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) } != 0 {
            return;
        }
        let pid = call.pid as i32;
        if root.is_none() {
            self.groups.extend(Pid::from_raw(pid));
            *root = rustix::fs::open(format!("/proc/{pid}/root"), OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok();
        }
        let decode =
            calls::rows().find(|row| row.0 == libc::c_long::from(call.data.nr) && call.data.arch == ARCHITECTURE);
        let verdict = match (decode, &*root) {
            (Some((_, _, decode)), Some(root)) => self.judge(Target { pid, root }, decode(&call.data.args)),
            (None, _) => Err(Need::Unrehearsable("runs a program for another architecture".into()).into()),
            (_, None) => Err(Need::NoSandbox("/proc cannot be read".into()).into()),
        };
        let mut reply = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags: 0 };
        match verdict {
            Ok(Reply::Proceed) => reply.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Ok(Reply::Value(value)) => reply.val = value,
            Ok(Reply::Descriptor(file)) => {
                let add = libc::seccomp_notif_addfd {
                    id: call.id,
                    flags: 0,
                    srcfd: file.as_raw_fd() as u32,
                    newfd: 0,
                    newfd_flags: libc::O_CLOEXEC as u32,
                };
                // SAFETY: the kernel only reads the structure.
                reply.val =
                    unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &add) }.into();
            }
            Err(Refusal::Quiet(errno)) if errno != Errno::FAULT => reply.error = -errno.raw_os_error(),
            Err(Refusal::Quiet(_)) => {
                return self.findings.need =
                    Some(Need::Unrehearsable("runs a program that cannot be inspected".into()));
            }
            Err(Refusal::Needs(_)) if self.rules.output.is_some() => reply.error = -libc::EPERM,
            // The caller stays in its call until it is killed.
            Err(Refusal::Needs(need)) => return self.findings.need = Some(need),
            Err(Refusal::Writes) => return self.findings.writes = true,
        }
        // SAFETY: as above. It fails only if the caller has died.
        unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &reply) };
    }

    fn judge(&mut self, target: Target, call: Call) -> Verdict {
        match call {
            Call::Open(spot, flags) => self.open(target, spot, flags),
            Call::Create(spot) => self.create(target, spot),
            Call::Remove(spot) => self.remove(target, spot),
            Call::Rename(from, to, flags) => self.rename(target, from, to, flags),
            Call::Link(from, to) => self.link(target, from, to),
            Call::Metadata(spot, setting) => self.set(target, spot, &setting),
            Call::Attribute(name, size) => attribute(&target.text(name)?, size),
            Call::Execute(spot) => execute(target, spot),
            Call::ReadLink(spot, buffer, size) => read_link(target, spot, buffer, size),
            Call::Socket { domain: libc::AF_INET | libc::AF_INET6, .. } if self.rules.network => Ok(Reply::Proceed),
            Call::Socket { domain, kind, protocol, pair } => socket(domain, kind, protocol, pair),
            Call::Connect(socket, address, length) => connect(target, socket, address, length, self.rules.network),
            Call::Reach(pid, only_tests) => self.reach(pid, only_tests),
            // A resident's children end with its group.
            Call::Regroup(..) if self.rules.output.is_some() => Err(Errno::PERM.into()),
            Call::Regroup(pid, group) => {
                let mover = if pid == 0 { target.pid } else { pid };
                let group = if group == 0 { mover } else { group };
                self.reach(mover, false)?;
                // It may start a group of its own, or join one of the command's.
                if group != mover {
                    self.reach(-group, false)?;
                }
                self.groups.extend(Pid::from_raw(group.max(0)));
                Ok(Reply::Proceed)
            }
            Call::OtherProcesses => Err(Need::Processes.into()),
            Call::Network => Err(Need::Network.into()),
            Call::Terminal => Err(Need::Terminal.into()),
            Call::Privileged => Err(Need::Privileges.into()),
            Call::Unsupported => Err(Errno::NOSYS.into()),
        }
    }

    pub fn is_confined(&self, pid: i32) -> bool {
        // SAFETY: the call takes and returns plain numbers. Kernel threads have group 0, which rustix does not expect.
        pid > 0 && Pid::from_raw(unsafe { libc::getpgid(pid) }.max(0)).is_some_and(|group| self.groups.contains(&group))
    }

    fn reach(&self, pid: i32, only_tests: bool) -> Verdict {
        let Some(other) = Pid::from_raw(pid.saturating_abs()) else { return Ok(Reply::Proceed) };
        if if pid > 0 { self.is_confined(pid) } else { self.groups.contains(&other) } {
            return Ok(Reply::Proceed);
        }
        match pid {
            -1 => {}
            ..0 => process::test_kill_process_group(other)?,
            _ => process::test_kill_process(other)?,
        }
        if only_tests { Ok(Reply::Value(0)) } else { Err(Need::Processes.into()) }
    }
}

fn free_space(rules: &Rules) -> u64 {
    let folder = rules.stage.as_ref().map_or(&rules.temp, |stage| &stage.top);
    rustix::fs::statvfs(folder).map_or(u64::MAX, |disk| disk.f_bavail * disk.f_frsize)
}

/// `cp` and `sed -i` set a mode through an access list that says no more than the mode, and fall back to `chmod`.
fn attribute(name: &Path, size: u64) -> Verdict {
    const PLAIN_ACCESS_LIST: u64 = 28;
    let name = name.to_string_lossy();
    if name.starts_with("system.posix_acl_") && size <= PLAIN_ACCESS_LIST || name == "security.selinux" {
        return Err(Errno::OPNOTSUPP.into());
    }
    Err(Need::Unrehearsable("changes extended attributes".into()).into())
}

/// A program would silently lose the powers that its mode gives it. `mount` only lists until it makes its call.
fn execute(target: Target, spot: Spot) -> Verdict {
    let Ok(found) = target.find(spot) else { return Ok(Reply::Proceed) };
    let gains = found.file.is_some_and(|(_, stat)| stat.st_mode & (libc::S_ISUID | libc::S_ISGID) != 0);
    if gains && !process::geteuid().is_root() && !found.path.ends_with("mount") {
        Err(Need::Privileges.into())
    } else {
        Ok(Reply::Proceed)
    }
}

/// Landlock hides where other processes' links in /proc lead, which `ss -p` and `pgrep` report.
fn read_link(target: Target, spot: Spot, buffer: u64, size: u64) -> Verdict {
    let Ok(path) = target.text(spot.path) else { return Ok(Reply::Proceed) };
    let plain = |part: &str| part.parse::<u32>().is_ok() || ["fd", "exe", "cwd", "root"].contains(&part);
    let parts: Vec<_> =
        path.to_str().and_then(|path| path.strip_prefix("/proc/")).unwrap_or_default().split('/').collect();
    if !matches!(parts[..], [_, _] | [_, "fd", _]) || !parts.iter().all(|part| plain(part)) {
        return Ok(Reply::Proceed);
    }
    let link = rustix::fs::readlink(&path, Vec::new())?;
    let link = &link.as_bytes()[..link.as_bytes().len().min(size as usize)];
    Ok(Reply::Value(target.write(buffer, link)? as i64))
}

fn socket(domain: i32, kind: i32, protocol: i32, pair: bool) -> Verdict {
    match (domain, kind & 0xf) {
        (libc::AF_UNIX, libc::SOCK_STREAM | libc::SOCK_SEQPACKET) => Ok(Reply::Proceed),
        (libc::AF_UNIX, _) if pair => Err(Need::Processes.into()),
        // A datagram socket could send without connecting. Most are only made to ask about network interfaces.
        (libc::AF_UNIX, _) => Ok(Reply::Descriptor(rustix::net::socket_with(
            AddressFamily::UNIX,
            SocketType::STREAM,
            SocketFlags::CLOEXEC,
            None,
        )?)),
        // Libraries make one to see whether there is IPv6. TCP sends nothing until a call that is supervised.
        (libc::AF_INET | libc::AF_INET6, libc::SOCK_STREAM) if [0, libc::IPPROTO_TCP].contains(&protocol) => {
            Ok(Reply::Proceed)
        }
        (libc::AF_NETLINK, _) if [libc::NETLINK_ROUTE, libc::NETLINK_SOCK_DIAG].contains(&protocol) => {
            Ok(Reply::Proceed)
        }
        (libc::AF_NETLINK, _) => Err(Need::Privileges.into()),
        _ => Err(Need::Network.into()),
    }
}

fn connect(target: Target, socket: i32, address: u64, length: u64, network: bool) -> Verdict {
    let mut bytes = [0; 110];
    target.read(address, &mut bytes[..(length as usize).min(110)])?;
    let borrow = || {
        let process = process::pidfd_open(thread_leader(target.pid).ok_or(Errno::SRCH)?, process::PidfdFlags::empty())?;
        process::pidfd_getfd(process, socket, process::PidfdGetfdFlags::empty())
    };
    if i32::from(u16::from_ne_bytes([bytes[0], bytes[1]])) != libc::AF_UNIX {
        let socket = if network { borrow()? } else { return Err(Need::Network.into()) };
        // SAFETY: the address is our own copy, and no more than its length is read.
        let connected = unsafe { libc::connect(socket.as_raw_fd(), bytes.as_ptr().cast(), length.min(110) as _) } == 0;
        return if connected {
            Ok(Reply::Value(0))
        } else {
            Err(Errno::from_io_error(&std::io::Error::last_os_error()).unwrap_or(Errno::IO).into())
        };
    }
    let name =
        |bytes: &[u8]| PathBuf::from(OsStr::from_bytes(bytes.split(|byte| *byte == 0).next().unwrap_or_default()));
    if bytes[2] == 0 {
        return Err(Need::Service(name(&bytes[3..])).into());
    }
    let found = target.find_named(Spot { from: libc::AT_FDCWD, path: 0, follow: true }, name(&bytes[2..]))?;
    found.file.ok_or(Errno::NOENT)?;
    if !NAME_SERVICES
        .iter()
        .chain(network.then_some(&"/run/systemd/resolve"))
        .any(|service| found.path.starts_with(service))
    {
        return Err(Need::Service(found.path).into());
    }
    rustix::net::connect(borrow()?, &SocketAddrUnix::new(&found.path)?)?;
    Ok(Reply::Value(0))
}

/// Calls come from threads, while descriptors are borrowed from a process.
fn thread_leader(thread: i32) -> Option<Pid> {
    let status = std::fs::read_to_string(format!("/proc/{thread}/status")).ok()?;
    Pid::from_raw(status.lines().find_map(|line| line.strip_prefix("Tgid:"))?.trim().parse().ok()?)
}
