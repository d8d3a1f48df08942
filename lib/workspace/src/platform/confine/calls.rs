//! Makes a confined program's system call in its place, if the files lie in a writable folder.
//!
//! Each file is opened first, and the call acts on what was opened and checked. So the program gains
//! nothing by swapping a link in between.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use lsphook_model::path::AbsPath;
use rustix::fs::{AtFlags, CWD, Mode, OFlags, RenameFlags, Timespec, Timestamps};

use crate::platform::os_string;

/// The newest calls have one number on every processor, and `libc` lacks some of them.
const FCHMODAT2: i64 = 452;
#[cfg(target_arch = "x86_64")]
const RENAMEAT: i64 = libc::SYS_renameat;
#[cfg(not(target_arch = "x86_64"))]
const RENAMEAT: i64 = 38;
#[cfg(target_arch = "x86_64")]
pub const TRUNCATE: i64 = libc::SYS_truncate;
#[cfg(not(target_arch = "x86_64"))]
pub const TRUNCATE: i64 = 45;
/// Stands for the current folder where a call takes a folder's descriptor.
const HERE: u64 = libc::AT_FDCWD as u64;

pub const MODES_AND_TIMES: &[i64] = &[
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
    libc::SYS_utimensat,
];
pub const MOVES: &[i64] = &[
    #[cfg(target_arch = "x86_64")]
    libc::SYS_link,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rename,
    libc::SYS_linkat,
    RENAMEAT,
    libc::SYS_renameat2,
];

pub fn carry_out(call: &libc::seccomp_notif, writable: &[AbsPath]) -> io::Result<()> {
    let caller = Caller { folder: PathBuf::from(format!("/proc/{}", call.pid)) };
    let proxy = Proxy { caller, writable };
    let caller = &proxy.caller;
    let [first, second, third, fourth, fifth, _] = call.data.args;
    match i64::from(call.data.nr) {
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chmod => proxy.set_mode(&caller.open(HERE, first, 0)?, second),
        libc::SYS_fchmod => proxy.set_mode(&caller.open(first, 0, 0)?, second),
        libc::SYS_fchmodat => proxy.set_mode(&caller.open(first, second, 0)?, third),
        FCHMODAT2 => proxy.set_mode(&caller.open(first, second, fourth)?, third),
        libc::SYS_utimensat => proxy.set_times(&caller.open(first, second, fourth)?, third),
        TRUNCATE => proxy.truncate(&caller.open(HERE, first, 0)?, second),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_link => proxy.link([HERE, first, HERE, second], 0),
        libc::SYS_linkat => proxy.link([first, second, third, fourth], fifth),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_rename => proxy.rename([HERE, first, HERE, second], 0),
        RENAMEAT => proxy.rename([first, second, third, fourth], 0),
        libc::SYS_renameat2 => proxy.rename([first, second, third, fourth], fifth),
        _ => Err(io::Error::from_raw_os_error(libc::ENOSYS)),
    }
}

struct Proxy<'a> {
    caller: Caller,
    writable: &'a [AbsPath],
}

impl Proxy<'_> {
    /// A path to the open file, or the error `refusal` if the file lies in no writable folder.
    fn allow(&self, file: &OwnedFd, refusal: i32) -> io::Result<String> {
        let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
        let real_path = fs::read_link(&handle)?;
        if !self.writable.iter().any(|folder| real_path.starts_with(folder)) {
            return Err(io::Error::from_raw_os_error(refusal));
        }
        Ok(handle)
    }

    fn set_mode(&self, file: &OwnedFd, mode: u64) -> io::Result<()> {
        fs::set_permissions(self.allow(file, libc::EPERM)?, Permissions::from_mode(mode as u32))
    }

    fn set_times(&self, file: &OwnedFd, address: u64) -> io::Result<()> {
        let handle = self.allow(file, libc::EPERM)?;
        Ok(rustix::fs::utimensat(CWD, handle, &self.caller.times(address)?, AtFlags::empty())?)
    }

    fn truncate(&self, file: &OwnedFd, length: u64) -> io::Result<()> {
        let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let opened = rustix::fs::open(self.allow(file, libc::EACCES)?, flags, Mode::empty())?;
        Ok(rustix::fs::ftruncate(opened, length)?)
    }

    /// The arguments are the old folder and name, and then the new ones.
    fn link(&self, arguments: [u64; 4], flags: u64) -> io::Result<()> {
        let [old_folder, old_name, new_folder, new_name] = arguments;
        let follows = flags as i32 & libc::AT_SYMLINK_FOLLOW != 0;
        let flags = if follows { 0 } else { libc::AT_SYMLINK_NOFOLLOW as u64 };
        let file = self.caller.open(old_folder, old_name, flags)?;
        let (folder, name) = self.caller.open_parent(new_folder, new_name)?;
        self.allow(&folder, libc::EACCES)?;
        // With this error, as with Landlock's own, programs copy the file.
        let handle = self.allow(&file, libc::EXDEV)?;
        Ok(rustix::fs::linkat(CWD, handle, folder, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn rename(&self, arguments: [u64; 4], flags: u64) -> io::Result<()> {
        let [old_folder, old_name, new_folder, new_name] = arguments;
        let (old_folder, old_name) = self.caller.open_parent(old_folder, old_name)?;
        let (new_folder, new_name) = self.caller.open_parent(new_folder, new_name)?;
        self.allow(&old_folder, libc::EACCES)?;
        self.allow(&new_folder, libc::EACCES)?;
        let flags = RenameFlags::from_bits_retain(flags as u32);
        // It would make a device.
        if flags.contains(RenameFlags::WHITEOUT) {
            return Err(io::Error::from_raw_os_error(libc::EACCES));
        }
        Ok(rustix::fs::renameat_with(old_folder, old_name, new_folder, new_name, flags)?)
    }
}

/// The thread that made a call, by its folder in `/proc`.
struct Caller {
    folder: PathBuf,
}

impl Caller {
    /// Opens what the arguments of an `...at` call name. With no path, that is the descriptor's file.
    fn open(&self, descriptor: u64, path_address: u64, flags: u64) -> io::Result<OwnedFd> {
        let name = if path_address == 0 { PathBuf::new() } else { self.path(path_address)? };
        self.open_path(descriptor, &name, flags)
    }

    fn open_path(&self, descriptor: u64, name: &Path, flags: u64) -> io::Result<OwnedFd> {
        let mut path = match descriptor as i32 {
            libc::AT_FDCWD => self.folder.join("cwd"),
            descriptor => self.folder.join(format!("fd/{descriptor}")),
        };
        let mut open_flags = OFlags::PATH | OFlags::CLOEXEC;
        if name != Path::new("") {
            // glibc reaches a descriptor's file through `/proc/self`.
            path = name
                .strip_prefix("/proc/self")
                .map_or(path.join(name), |rest| self.folder.join(rest));
            open_flags.set(OFlags::NOFOLLOW, flags as i32 & libc::AT_SYMLINK_NOFOLLOW != 0);
        }
        Ok(rustix::fs::open(&path, open_flags, Mode::empty())?)
    }

    /// Opens the folder of what the arguments name, and gives the name within it.
    fn open_parent(&self, descriptor: u64, path_address: u64) -> io::Result<(OwnedFd, OsString)> {
        let path = self.path(path_address)?;
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(io::Error::from_raw_os_error(libc::EINVAL));
        };
        Ok((self.open_path(descriptor, parent, 0)?, name.to_owned()))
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
