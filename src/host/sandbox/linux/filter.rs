//! The seccomp programs, built from the table in `calls`.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter,
};

use super::calls::{self, When};

/// `AUDIT_ARCH_*`. Calls are numbered differently for a program of any other architecture.
pub const ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 };

const fn op(code: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { code: code as u16, jt, jf, k }
}

const ALLOW: sock_filter = op(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0, 0);
const NOTIFY: sock_filter = op(BPF_RET | BPF_K, libc::SECCOMP_RET_USER_NOTIF, 0, 0);
const NUMBER: sock_filter = op(BPF_LD | BPF_W | BPF_ABS, 0, 0, 0);

fn fail(errno: i32) -> sock_filter {
    op(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | errno as u32, 0, 0)
}

/// The low half, which is all that the kernel reads of these arguments.
fn argument(index: u32) -> sock_filter {
    op(BPF_LD | BPF_W | BPF_ABS, 16 + 8 * index, 0, 0)
}

/// Does `then` if the test holds, and goes on otherwise.
fn when(test: u32, value: u32, then: sock_filter) -> [sock_filter; 2] {
    [op(BPF_JMP | test | BPF_K, value, 0, 1), then]
}

fn prologue(foreign: sock_filter) -> Vec<sock_filter> {
    let architecture =
        [op(BPF_LD | BPF_W | BPF_ABS, 4, 0, 0), op(BPF_JMP | BPF_JEQ | BPF_K, ARCHITECTURE, 1, 0), foreign, NUMBER];
    [&architecture[..], &when(BPF_JGT, calls::NEWEST as u32, fail(libc::ENOSYS))].concat()
}

pub fn supervised() -> Vec<sock_filter> {
    let mut program = prologue(NOTIFY);
    for (number, condition, _) in calls::rows() {
        let body = match condition {
            When::Always => vec![NOTIFY],
            When::NonZero(index) => [&[argument(index)][..], &when(BPF_JEQ, 0, ALLOW), &[NOTIFY]].concat(),
            When::UnlessBits(index, bits) => {
                // O_TMPFILE has the O_DIRECTORY bit too, and writes.
                let writes = when(BPF_JSET, libc::O_ACCMODE as u32, NOTIFY);
                [&[argument(index)][..], &writes, &when(BPF_JSET, bits as u32, ALLOW), &[NOTIFY]].concat()
            }
            When::Bits(index, bits) => {
                [&[argument(index)][..], &when(BPF_JSET, bits as u32, NOTIFY), &[ALLOW]].concat()
            }
            When::Ioctl => ioctl(),
        };
        program.push(op(BPF_JMP | BPF_JEQ | BPF_K, number as u32, 0, body.len() as u8));
        program.extend(body);
    }
    program.push(ALLOW);
    program
}

/// Requests that pass data in can change a file that is open only for reading, as `chattr` does.
fn ioctl() -> Vec<sock_filter> {
    const CLONE: u32 = 0x4004_9409;
    const CLONE_RANGE: u32 = 0x4020_940d;
    const MAP_EXTENTS: u32 = 0xc020_660b;
    const PASSES_DATA_IN: u32 = 0x4000_0000;
    let mut body = vec![argument(1)];
    body.extend(
        [libc::TIOCSTI as u32, libc::TIOCLINUX as u32].into_iter().flat_map(|request| when(BPF_JEQ, request, NOTIFY)),
    );
    body.extend([CLONE, CLONE_RANGE, MAP_EXTENTS].into_iter().flat_map(|request| when(BPF_JEQ, request, ALLOW)));
    body.extend(when(BPF_JSET, PASSES_DATA_IN, NOTIFY));
    // Those of group 0x54 act on terminals, pipes and sockets that the command already has; 0x89 reads interfaces.
    body.push(op(BPF_ALU | BPF_AND | BPF_K, 0x8000_ff00, 0, 0));
    body.extend(when(BPF_JSET, 0x8000_0000, ALLOW));
    body.extend([0x5400, 0x8900].into_iter().flat_map(|group| when(BPF_JEQ, group, ALLOW)));
    body.push(fail(libc::ENOTTY));
    body
}

/// Allows everything except sockets that could leave the machine.
pub fn offline() -> Vec<sock_filter> {
    let mut program = prologue(fail(libc::ENOSYS));
    program.extend(when(BPF_JEQ, libc::SYS_io_uring_setup as u32, fail(libc::ENOSYS)));
    program.extend([op(BPF_JMP | BPF_JEQ | BPF_K, libc::SYS_socket as u32, 1, 0), ALLOW, argument(0)]);
    program
        .extend([libc::AF_UNIX, libc::AF_NETLINK].into_iter().flat_map(|domain| when(BPF_JEQ, domain as u32, ALLOW)));
    program.push(fail(libc::ENETUNREACH));
    program
}

/// Returns the listener, if `flags` asked for one.
pub fn install(program: &[sock_filter], flags: libc::c_ulong) -> io::Result<Option<OwnedFd>> {
    rustix::thread::set_no_new_privs(true)?;
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut() };
    // SAFETY: the kernel copies the program, which outlives the call; a descriptor that it returns is ours alone.
    unsafe {
        match libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) {
            -1 => Err(io::Error::last_os_error()),
            listener => Ok((flags != 0).then(|| OwnedFd::from_raw_fd(listener as i32))),
        }
    }
}
