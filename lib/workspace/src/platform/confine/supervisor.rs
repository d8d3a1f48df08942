//! Guards the system calls that Landlock does not judge rightly, and that cannot simply be denied.
//! Seccomp hands each to a thread of ours, which makes the call itself if it is allowed.
//!
//! No Landlock covers modes and times, and a linker makes its output executable with `chmod`. That
//! of Debian 12 does not cover truncation either. That of Ubuntu 22.04 also refuses every move to
//! another folder, which compilers make all the time.

use std::collections::HashMap;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use anyhow::Result;
use lsphook_model::path::AbsPath;
use rustix::event::{PollFd, PollFlags};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompRule,
};

use super::calls::{MODES_AND_TIMES, MOVES, TRUNCATE, carry_out};
use super::linux::{Landlock, filter};

/// The bits of `open`'s flags that ask for reading or writing. With both set, it asks for neither.
const MODE_BITS: i32 = 3;
/// The newest calls have one number on every processor, and `libc` lacks some of them.
const SETXATTRAT: i64 = 463;
const REMOVEXATTRAT: i64 = 466;
const FILE_SETATTR: i64 = 469;

/// These succeed and change nothing. Archivers and `cp -p` make them when they run as root.
const IGNORED: &[i64] = &[
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
    libc::SYS_fchown,
    libc::SYS_fchownat,
];
/// These fail as on a file system that lacks them. An access list, which is an extended attribute,
/// can change a mode. C libraries set times with `utimensat`.
const UNSUPPORTED: &[i64] = &[
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utime,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utimes,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_futimesat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    SETXATTRAT,
    REMOVEXATTRAT,
    FILE_SETATTR,
];

pub struct Supervision {
    fixed_answers: Vec<BpfProgram>,
    supervising: BpfProgram,
    /// For a process that has a supervisor already, since the kernel allows only one.
    denying: BpfProgram,
    to_supervisor: UnixStream,
}

impl Supervision {
    /// The thread ends with the last process that it supervises, or with this value if none started.
    pub fn start(writable: &[AbsPath], landlock: Landlock) -> Result<Self> {
        let mut fixed_answers = vec![
            answering(IGNORED, SeccompAction::Errno(0))?,
            answering(UNSUPPORTED, SeccompAction::Errno(libc::EOPNOTSUPP as u32))?,
        ];
        let mut unguarded = MODES_AND_TIMES.to_vec();
        if !landlock.guards_truncation() {
            unguarded.push(TRUNCATE);
            fixed_answers.extend(against_truncating_opens()?);
        }
        let refused = if landlock.allows_moves() { &[] } else { MOVES };
        // seccompiler has no action for a supervisor, so one that it has stands in.
        let mut supervising = answering(&[&unguarded, refused].concat(), SeccompAction::Trace(0))?;
        for instruction in &mut supervising {
            if instruction.k == libc::SECCOMP_RET_TRACE {
                instruction.k = libc::SECCOMP_RET_USER_NOTIF;
            }
        }
        let (to_supervisor, from_child) = UnixStream::pair()?;
        let folders: Vec<_> =
            writable.iter().filter(|path| path.is_dir()).map(AbsPath::canonical).collect();
        std::thread::Builder::new().name("supervisor".into()).spawn(move || {
            while let Some(listener) = receive_listener(&from_child) {
                supervise(&listener, &folders);
            }
        })?;
        Ok(Self {
            fixed_answers,
            supervising,
            denying: answering(&unguarded, SeccompAction::Errno(libc::EPERM as u32))?,
            to_supervisor,
        })
    }

    /// Runs in the child between fork and exec, and allocates nothing.
    pub fn restrict_self(&self) -> io::Result<()> {
        let apply =
            |filter| seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error());
        for filter in &self.fixed_answers {
            apply(filter)?;
        }
        let program = libc::sock_fprog {
            len: self.supervising.len() as u16,
            filter: self.supervising.as_ptr().cast_mut().cast(),
        };
        // SAFETY: the kernel only reads the program, whose instructions have the layout of its own.
        let listen = |flags: libc::c_ulong| unsafe {
            let flags = flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
            libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &raw const program,
            )
        };
        // Linux before 5.19 lacks this flag, which keeps a signal from interrupting a call.
        let mut listener = listen(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);
        if listener < 0 {
            listener = listen(0);
        }
        if listener < 0 {
            return apply(&self.denying);
        }
        // SAFETY: the kernel has just made this descriptor for us.
        let listener = unsafe { OwnedFd::from_raw_fd(listener as i32) };
        let descriptors = [listener.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        let byte = [IoSlice::new(b".")];
        rustix::net::sendmsg(&self.to_supervisor, &byte, &mut control, SendFlags::NOSIGNAL)?;
        Ok(())
    }
}

fn receive_listener(socket: &UnixStream) -> Option<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let mut byte = [0];
    rustix::io::retry_on_intr(|| {
        let mut data = [IoSliceMut::new(&mut byte)];
        rustix::net::recvmsg(socket, &mut data, &mut control, RecvFlags::CMSG_CLOEXEC)
    })
    .ok()?;
    match control.drain().next()? {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    }
}

fn supervise(listener: &OwnedFd, writable: &[AbsPath]) {
    // By thread, a call that was made here while a signal interrupted its caller. The caller then
    // repeats it, and a second rename would fail.
    let mut unheard = HashMap::new();
    loop {
        let mut waiting = [PollFd::new(listener, PollFlags::IN)];
        let polled = rustix::io::retry_on_intr(|| rustix::event::poll(&mut waiting, None));
        if polled.is_err() || !waiting[0].revents().contains(PollFlags::IN) {
            return;
        }
        // SAFETY: the structure is plain numbers, and the kernel wants it zeroed.
        let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: this request fills in that structure.
        if unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) }
            < 0
        {
            // The caller has been killed since.
            continue;
        }
        let request = (call.data.nr, call.data.args);
        let error = match unheard.remove(&call.pid) {
            Some((earlier, error)) if earlier == request => error,
            _ => match carry_out(&call, writable) {
                Ok(()) => 0,
                Err(error) => -error.raw_os_error().unwrap_or(libc::EPERM),
            },
        };
        let mut answer = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags: 0 };
        // SAFETY: this request only reads the answer.
        if unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) }
            < 0
        {
            unheard.insert(call.pid, (request, error));
        }
    }
}

/// Answers each of these calls with `action`, whatever its arguments.
fn answering(calls: &[i64], action: SeccompAction) -> Result<BpfProgram> {
    filter(calls.iter().map(|call| (*call, Vec::new())).collect(), action)
}

/// Opening with `O_TRUNC` empties a file even without the right to write it, which is all that an
/// old Landlock asks about. The flags of `openat2` are out of seccomp's sight, and programs fall back
/// on `openat`.
fn against_truncating_opens() -> Result<[BpfProgram; 2]> {
    let without_writing = |flags_index: u8| -> Result<Vec<SeccompRule>> {
        let mask = SeccompCmpOp::MaskedEq((libc::O_TRUNC | MODE_BITS) as u64);
        let mut rules = Vec::new();
        for mode in [libc::O_RDONLY, MODE_BITS] {
            let flags = (libc::O_TRUNC | mode) as u64;
            let condition =
                SeccompCondition::new(flags_index, SeccompCmpArgLen::Dword, mask.clone(), flags)?;
            rules.push(SeccompRule::new(vec![condition])?);
        }
        Ok(rules)
    };
    let opens = [
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_open, without_writing(1)?),
        (libc::SYS_openat, without_writing(2)?),
        (libc::SYS_open_by_handle_at, without_writing(2)?),
    ];
    Ok([
        filter(opens.into(), SeccompAction::Errno(libc::EACCES as u32))?,
        answering(&[libc::SYS_openat2], SeccompAction::Errno(libc::ENOSYS as u32))?,
    ])
}
