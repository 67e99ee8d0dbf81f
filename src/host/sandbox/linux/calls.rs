//! The system calls that the supervisor sees, and what their arguments mean.

use Call::*;
use Setting::{Mode, Owner, Times};
use When::*;
use libc::*;

/// A file named by a call: a path from a folder's descriptor, or with no path the descriptor itself.
#[derive(Clone, Copy)]
pub struct Spot {
    pub from: i32,
    /// An address in the caller's memory.
    pub path: u64,
    pub follow: bool,
}

pub enum Call {
    Open(Spot, i32),
    Create(Spot),
    Remove(Spot),
    Rename(Spot, Spot, u32),
    Link(Spot, Spot),
    Metadata(Spot, Setting),
    /// The address of its name, and the size of its value.
    Attribute(u64, u64),
    Execute(Spot),
    ReadLink(Spot, u64, u64),
    Socket {
        domain: i32,
        kind: i32,
        protocol: i32,
        pair: bool,
    },
    Connect(i32, u64, u64),
    /// A process or, if negative, a group; and whether the call only tests that it exists.
    Reach(i32, bool),
    /// A process, and the group that it moves to; zero means the caller's own number.
    Regroup(i32, i32),
    /// Listening, or connecting by way of sending.
    Network,
    OtherProcesses,
    Terminal,
    Privileged,
    /// Programs have an older way, which is supervised.
    Unsupported,
}

pub enum Setting {
    Mode(u32),
    Owner(u32, u32),
    /// The address of two `timespec`s.
    Times(u64),
}

/// When the kernel hands a call over. The rest of its uses are harmless, and run at full speed.
#[derive(Clone, Copy)]
pub enum When {
    Always,
    /// Unless this argument has one of these bits.
    UnlessBits(u32, i32),
    /// Only if this argument has one of these bits.
    Bits(u32, i32),
    /// Only if this argument is not zero.
    NonZero(u32),
    /// Only for an ioctl that could change something.
    Ioctl,
}

type Decode = fn(&[u64; 6]) -> Call;
type Row = (c_long, When, Decode);

/// The highest call that this table was checked against: `fchmodat2`. Later ones are reported as missing.
pub const NEWEST: c_long = 452;

fn at(from: u64, path: u64, follow: bool) -> Spot {
    Spot { from: from as i32, path, follow }
}

fn flagged(from: u64, path: u64, flags: u64) -> Spot {
    at(from, path, flags as i32 & AT_SYMLINK_NOFOLLOW == 0)
}

fn here(path: u64, follow: bool) -> Spot {
    Spot { from: AT_FDCWD, path, follow }
}

fn open(from: u64, path: u64, flags: u64) -> Call {
    let flags = flags as i32;
    Call::Open(at(from, path, flags & O_NOFOLLOW == 0 && flags & (O_CREAT | O_EXCL) != O_CREAT | O_EXCL), flags)
}

fn socket(a: &[u64; 6], pair: bool) -> Call {
    Call::Socket { domain: a[0] as i32, kind: a[1] as i32, protocol: a[2] as i32, pair }
}

/// `setpriority` and `ioprio_set` can also name a group or a whole user.
fn scoped(a: &[u64; 6], one_process: u64) -> Call {
    if a[0] == one_process { Call::Reach(a[1] as i32, false) } else { Call::OtherProcesses }
}

const COMMON: &[Row] = &[
    (SYS_openat, UnlessBits(2, O_DIRECTORY | O_PATH), |a| open(a[0], a[1], a[2])),
    (SYS_truncate, Always, |a| Open(here(a[0], true), O_WRONLY)),
    (SYS_mkdirat, Always, |a| Create(at(a[0], a[1], false))),
    (SYS_mknodat, Always, |a| Create(at(a[0], a[1], false))),
    (SYS_symlinkat, Always, |a| Create(at(a[1], a[2], false))),
    (SYS_unlinkat, Always, |a| Remove(at(a[0], a[1], false))),
    (SYS_renameat2, Always, |a| Rename(at(a[0], a[1], false), at(a[2], a[3], false), a[4] as u32)),
    (SYS_linkat, Always, |a| Link(at(a[0], a[1], a[4] as i32 & AT_SYMLINK_FOLLOW != 0), at(a[2], a[3], false))),
    (SYS_fchmod, Always, |a| Metadata(at(a[0], 0, true), Mode(a[1] as u32))),
    (SYS_fchmodat, Always, |a| Metadata(at(a[0], a[1], true), Mode(a[2] as u32))),
    (NEWEST, Always, |a| Metadata(flagged(a[0], a[1], a[3]), Mode(a[2] as u32))),
    (SYS_fchown, Always, |a| Metadata(at(a[0], 0, true), Owner(a[1] as u32, a[2] as u32))),
    (SYS_fchownat, Always, |a| Metadata(flagged(a[0], a[1], a[4]), Owner(a[2] as u32, a[3] as u32))),
    (SYS_utimensat, Always, |a| Metadata(flagged(a[0], a[1], a[3]), Times(a[2]))),
    (SYS_execve, Always, |a| Execute(here(a[0], true))),
    (SYS_readlinkat, Always, |a| ReadLink(at(a[0], a[1], false), a[2], a[3])),
    (SYS_socket, Always, |a| socket(a, false)),
    (SYS_socketpair, Always, |a| socket(a, true)),
    (SYS_connect, Always, |a| Connect(a[0] as i32, a[1], a[2])),
    (SYS_listen, Always, |_| Network),
    (SYS_sendto, Bits(3, MSG_FASTOPEN), |_| Network),
    (SYS_sendmsg, Bits(2, MSG_FASTOPEN), |_| Network),
    (SYS_sendmmsg, Bits(3, MSG_FASTOPEN), |_| Network),
    (SYS_kill, NonZero(0), |a| Reach(a[0] as i32, a[1] == 0)),
    (SYS_tkill, Always, |a| Reach(a[0] as i32, a[1] == 0)),
    (SYS_tgkill, Always, |a| Reach(a[0] as i32, a[2] == 0)),
    (SYS_prlimit64, NonZero(0), |a| if a[2] == 0 { Reach(0, false) } else { Reach(a[0] as i32, false) }),
    (SYS_setpriority, Always, |a| scoped(a, 0)),
    (SYS_ioprio_set, Always, |a| scoped(a, 1)),
    (SYS_setsid, Always, |_| Regroup(0, 0)),
    (SYS_setpgid, Always, |a| Regroup(a[0] as i32, a[1] as i32)),
    (SYS_ioctl, Ioctl, |a| if a[1] >> 8 & 0xff == u64::from(b'T') { Terminal } else { Privileged }),
];

#[cfg(target_arch = "x86_64")]
const LEGACY: &[Row] = &[
    (SYS_open, UnlessBits(1, O_DIRECTORY | O_PATH), |a| open(AT_FDCWD as u64, a[0], a[1])),
    (SYS_creat, Always, |a| Open(here(a[0], true), O_WRONLY | O_CREAT | O_TRUNC)),
    (SYS_mkdir, Always, |a| Create(here(a[0], false))),
    (SYS_mknod, Always, |a| Create(here(a[0], false))),
    (SYS_symlink, Always, |a| Create(here(a[1], false))),
    (SYS_unlink, Always, |a| Remove(here(a[0], false))),
    (SYS_rmdir, Always, |a| Remove(here(a[0], false))),
    (SYS_rename, Always, |a| Rename(here(a[0], false), here(a[1], false), 0)),
    (SYS_renameat, Always, |a| Rename(at(a[0], a[1], false), at(a[2], a[3], false), 0)),
    (SYS_link, Always, |a| Link(here(a[0], false), here(a[1], false))),
    (SYS_chmod, Always, |a| Metadata(here(a[0], true), Mode(a[1] as u32))),
    (SYS_chown, Always, |a| Metadata(here(a[0], true), Owner(a[1] as u32, a[2] as u32))),
    (SYS_lchown, Always, |a| Metadata(here(a[0], false), Owner(a[1] as u32, a[2] as u32))),
    (SYS_readlink, Always, |a| ReadLink(here(a[0], false), a[1], a[2])),
    (SYS_utime, Always, |_| Privileged),
    (SYS_utimes, Always, |_| Privileged),
    (SYS_futimesat, Always, |_| Privileged),
];
/// 38 is `renameat`.
#[cfg(not(target_arch = "x86_64"))]
const LEGACY: &[Row] = &[(38, Always, |a| Rename(at(a[0], a[1], false), at(a[2], a[3], false), 0))];

/// Calls that are all read alike.
const FAMILIES: &[(&[c_long], When, Decode)] = &[
    (&[SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr], Always, |a| Attribute(a[1], a[3])),
    (&[SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr], Always, |a| Attribute(a[1], 0)),
    (
        &[
            SYS_rt_sigqueueinfo,
            SYS_rt_tgsigqueueinfo,
            SYS_sched_setaffinity,
            SYS_sched_setscheduler,
            SYS_sched_setparam,
            SYS_sched_setattr,
        ],
        NonZero(0),
        |a| Reach(a[0] as i32, false),
    ),
    (
        &[
            SYS_ptrace,
            SYS_process_vm_writev,
            SYS_pidfd_send_signal,
            SYS_pidfd_getfd,
            SYS_shmat,
            SYS_shmctl,
            SYS_shmget,
            SYS_semget,
            SYS_semctl,
            SYS_semop,
            SYS_semtimedop,
            SYS_msgget,
            SYS_msgctl,
            SYS_msgsnd,
            SYS_msgrcv,
            SYS_mq_open,
            SYS_mq_unlink,
        ],
        Always,
        |_| OtherProcesses,
    ),
    (
        &[
            SYS_mount,
            SYS_umount2,
            SYS_pivot_root,
            SYS_chroot,
            SYS_setns,
            SYS_unshare,
            SYS_fsopen,
            SYS_fspick,
            SYS_open_tree,
            SYS_move_mount,
            SYS_mount_setattr,
            SYS_open_by_handle_at,
            SYS_bpf,
            SYS_perf_event_open,
            SYS_keyctl,
            SYS_add_key,
            SYS_request_key,
            SYS_reboot,
            SYS_swapon,
            SYS_swapoff,
            SYS_sethostname,
            SYS_setdomainname,
            SYS_settimeofday,
            SYS_clock_settime,
            SYS_init_module,
            SYS_finit_module,
            SYS_delete_module,
            SYS_acct,
            SYS_quotactl,
        ],
        Always,
        |_| Privileged,
    ),
    (&[SYS_openat2, SYS_io_uring_setup], Always, |_| Unsupported),
];

pub fn rows() -> impl Iterator<Item = Row> {
    let families =
        FAMILIES.iter().flat_map(|(numbers, when, decode)| numbers.iter().map(|number| (*number, *when, *decode)));
    COMMON.iter().chain(LEGACY).copied().chain(families)
}
