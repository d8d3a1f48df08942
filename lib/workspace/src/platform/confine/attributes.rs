//! Keeps a confined program from changing the modes, times and owners of other files. Landlock
//! does not cover those calls, and they cannot simply be denied: a linker makes its output
//! executable with `chmod`.
//!
//! So seccomp hands each such call to a thread of ours. The thread opens the file, checks that it
//! lies in a writable folder, and makes the change itself. It acts on the file that it checked, so
//! the program gains nothing by swapping a link in between.

use std::fs::{self, File, Permissions};
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use anyhow::Result;
use lsphook_model::path::AbsPath;
use rustix::event::{PollFd, PollFlags};
use rustix::fs::{AtFlags, Mode, OFlags, Timespec, Timestamps};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use seccompiler::{BpfProgram, SeccompAction};

use super::linux::filter;
use crate::platform::os_string;

/// The newest calls have one number on every processor, and `libc` lacks some of them.
const FCHMODAT2: i64 = 452;
const SETXATTRAT: i64 = 463;
const REMOVEXATTRAT: i64 = 466;
const FILE_SETATTR: i64 = 469;

const SUPERVISED: &[i64] = &[
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
    libc::SYS_utimensat,
];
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

pub struct AttributeGuard {
    fixed_answers: [BpfProgram; 2],
    supervising: BpfProgram,
    /// For a process that has a supervisor already, since the kernel allows only one.
    denying: BpfProgram,
    to_supervisor: UnixStream,
}

impl AttributeGuard {
    /// The thread ends with the last process that it supervises, or with the guard if none started.
    pub fn start(writable: &[AbsPath]) -> Result<Self> {
        let answering = |calls: &[i64], action| {
            filter(calls.iter().map(|call| (*call, Vec::new())).collect(), action)
        };
        // seccompiler has no action for a supervisor, so one that it has stands in.
        let mut supervising = answering(SUPERVISED, SeccompAction::Trace(0))?;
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
            fixed_answers: [
                answering(IGNORED, SeccompAction::Errno(0))?,
                answering(UNSUPPORTED, SeccompAction::Errno(libc::EOPNOTSUPP as u32))?,
            ],
            supervising,
            denying: answering(SUPERVISED, SeccompAction::Errno(libc::EPERM as u32))?,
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
        let flags =
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: the kernel only reads the program, whose instructions have the layout of its own.
        let listener = unsafe {
            libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &raw const program,
            )
        };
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
        let error = match carry_out(&call, writable) {
            Ok(()) => 0,
            Err(error) => -error.raw_os_error().unwrap_or(libc::EPERM),
        };
        let mut answer = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags: 0 };
        // SAFETY: this request only reads the answer.
        unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) };
    }
}

fn carry_out(call: &libc::seccomp_notif, writable: &[AbsPath]) -> io::Result<()> {
    let caller = Caller { folder: PathBuf::from(format!("/proc/{}", call.pid)) };
    let number = i64::from(call.data.nr);
    let [first, second, third, fourth, ..] = call.data.args;
    let (file, value) = match number {
        libc::SYS_fchmod => (caller.open(first, 0, 0)?, second),
        libc::SYS_fchmodat => (caller.open(first, second, 0)?, third),
        FCHMODAT2 | libc::SYS_utimensat => (caller.open(first, second, fourth)?, third),
        _chmod => (caller.open(libc::AT_FDCWD as u64, first, 0)?, second),
    };
    let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
    let real_path = fs::read_link(&handle)?;
    if !writable.iter().any(|folder| real_path.starts_with(folder)) {
        return Err(io::Error::from_raw_os_error(libc::EPERM));
    }
    if number == libc::SYS_utimensat {
        Ok(rustix::fs::utimensat(
            rustix::fs::CWD,
            &handle,
            &caller.times(value)?,
            AtFlags::empty(),
        )?)
    } else {
        fs::set_permissions(&handle, Permissions::from_mode(value as u32))
    }
}

/// The thread that made a call, by its folder in `/proc`.
struct Caller {
    folder: PathBuf,
}

impl Caller {
    /// Opens what the arguments of an `...at` call name. With no path, that is the descriptor's file.
    fn open(&self, descriptor: u64, path_address: u64, flags: u64) -> io::Result<OwnedFd> {
        let mut path = match descriptor as i32 {
            libc::AT_FDCWD => self.folder.join("cwd"),
            descriptor => self.folder.join(format!("fd/{descriptor}")),
        };
        let mut open_flags = OFlags::PATH | OFlags::CLOEXEC;
        let name = if path_address == 0 { PathBuf::new() } else { self.path(path_address)? };
        if name != Path::new("") {
            // glibc reaches a descriptor's file through `/proc/self`.
            path = name
                .strip_prefix("/proc/self")
                .map_or(path.join(&name), |rest| self.folder.join(rest));
            open_flags.set(OFlags::NOFOLLOW, flags as i32 & libc::AT_SYMLINK_NOFOLLOW != 0);
        }
        Ok(rustix::fs::open(&path, open_flags, Mode::empty())?)
    }

    fn memory(&self) -> io::Result<File> {
        File::open(self.folder.join("mem"))
    }

    fn path(&self, address: u64) -> io::Result<PathBuf> {
        let mut bytes = vec![0; libc::PATH_MAX as usize];
        let length = self.memory()?.read_at(&mut bytes, address)?;
        let end = memchr::memchr(0, &bytes[..length]);
        bytes.truncate(end.ok_or(io::Error::from_raw_os_error(libc::ENAMETOOLONG))?);
        Ok(os_string(bytes).into())
    }

    /// With no address, both times are the present.
    fn times(&self, address: u64) -> io::Result<Timestamps> {
        let mut numbers = [0, libc::UTIME_NOW, 0, libc::UTIME_NOW].map(i64::to_ne_bytes);
        if address != 0 {
            self.memory()?.read_exact_at(numbers.as_flattened_mut(), address)?;
        }
        let [access_seconds, access_nanoseconds, seconds, nanoseconds] =
            numbers.map(i64::from_ne_bytes);
        Ok(Timestamps {
            last_access: Timespec { tv_sec: access_seconds, tv_nsec: access_nanoseconds },
            last_modification: Timespec { tv_sec: seconds, tv_nsec: nanoseconds },
        })
    }
}
