//! Files' identity, permissions and links.

use std::fs::{self, File, FileType, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::windows::fs::{FileExt, FileTypeExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, CreateDirectoryW, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS,
    FILE_FLAG_OPEN_REPARSE_POINT, FILE_READ_ATTRIBUTES, FileBasicInfo, GetFileInformationByHandle,
    GetFileInformationByHandleEx,
};

use super::{check, user, wide};
use crate::platform::{Ownership, Stamp};

pub const CLOCK_LAG_NS: i64 = 20_000_000;
/// A file's times count tenths of a microsecond since 1601.
const TICKS_BEFORE_1970: i64 = 116_444_736_000_000_000;
/// Virus scanners, indexers and servers open a file for a moment after each write.
const BUSY_WAIT: Duration = Duration::from_secs(2);
const OWNER_WRITES: u32 = 0o200;

/// Opens a file or a folder without the right to read it, which no other program's lock can refuse.
fn open_for_attributes(path: &Path, flags: u32) -> io::Result<File> {
    let flags = flags | FILE_FLAG_BACKUP_SEMANTICS;
    File::options().access_mode(FILE_READ_ATTRIBUTES).custom_flags(flags).open(path)
}

pub fn stamp_at(path: &Path) -> io::Result<Stamp> {
    stamp_of_file(&open_for_attributes(path, 0)?)
}

pub fn stamp_of_entry(path: &Path) -> io::Result<(FileType, Stamp)> {
    let file = open_for_attributes(path, FILE_FLAG_OPEN_REPARSE_POINT)?;
    Ok((file.metadata()?.file_type(), stamp_of_file(&file)?))
}

/// The standard library tells neither a file's index nor the time of its last change.
pub fn stamp_of_file(file: &File) -> io::Result<Stamp> {
    let mut identity = BY_HANDLE_FILE_INFORMATION::default();
    let mut times = FILE_BASIC_INFO::default();
    // SAFETY: the file is open, and each call fills the structure that it is given.
    unsafe {
        check(GetFileInformationByHandle(file.as_raw_handle(), &mut identity))?;
        check(GetFileInformationByHandleEx(
            file.as_raw_handle(),
            FileBasicInfo,
            (&raw mut times).cast(),
            size_of::<FILE_BASIC_INFO>() as u32,
        ))?;
    }
    let whole = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
    let nanos = |ticks: i64| ticks.saturating_sub(TICKS_BEFORE_1970).saturating_mul(100);
    // FAT keeps no time of change.
    let changed = if times.ChangeTime == 0 { times.LastWriteTime } else { times.ChangeTime };
    Ok(Stamp {
        size: whole(identity.nFileSizeHigh, identity.nFileSizeLow),
        inode: whole(identity.nFileIndexHigh, identity.nFileIndexLow),
        modified_ns: nanos(times.LastWriteTime),
        changed_ns: nanos(changed),
    })
}

pub fn has_come_since(metadata: &Metadata, time: SystemTime) -> bool {
    metadata.created().is_ok_and(|made| made > time)
}

pub fn ownership(metadata: &Metadata) -> Ownership {
    Ownership(if metadata.permissions().readonly() { 0o444 } else { 0o666 }, 0, 0)
}

pub fn set_ownership(file: &File, Ownership(mode, ..): Ownership) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(mode & OWNER_WRITES == 0);
    file.set_permissions(permissions)
}

/// A folder of this user's that exists already keeps its access list.
pub fn ensure_private_dir(path: &Path) -> io::Result<()> {
    if fs::symlink_metadata(path).is_err() {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        // SAFETY: the name ends in a zero, and the attributes outlive the call.
        let create = |access| check(unsafe { CreateDirectoryW(wide(path).as_ptr(), access) });
        match user::with_private_access(|access| create(access.cast_const())) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
    }
    if !fs::symlink_metadata(path)?.is_dir() || !user::owns(path)? {
        return Err(io::Error::other(format!("{} is not a folder of this user", path.display())));
    }
    Ok(())
}

/// A new file takes the access list of its folder.
pub fn private_file() -> OpenOptions {
    let mut options = File::options();
    options.write(true).create(true);
    options
}

pub fn file_size_limit() -> u64 {
    u64::MAX
}

/// A file's extension says whether it is a program.
pub fn make_executable(_path: &Path) -> io::Result<()> {
    Ok(())
}

pub fn open_without_blocking(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)
}

pub fn open_folder(path: &Path) -> io::Result<File> {
    open_for_attributes(path, 0)
}

/// A folder itself cannot be locked.
pub fn open_folder_lock(folder: &Path) -> io::Result<File> {
    private_file().open(folder.join(".lock"))
}

pub fn read_at(file: &File, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    let mut done = 0;
    while done < length {
        match file.seek_read(&mut bytes[done..], offset + done as u64)? {
            0 => return Err(ErrorKind::UnexpectedEof.into()),
            count => done += count,
        }
    }
    Ok(bytes)
}

pub fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    let mut done = 0;
    while done < bytes.len() {
        match file.seek_write(&bytes[done..], offset + done as u64)? {
            0 => return Err(ErrorKind::WriteZero.into()),
            count => done += count,
        }
    }
    Ok(())
}

/// Nothing tells when the other program closes the file, so this tries again for a while.
pub fn replace(new: &Path, old: &Path) -> io::Result<()> {
    let is_busy = |error: &io::Error| {
        let code = error.raw_os_error().unwrap_or_default().cast_unsigned();
        [ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION].contains(&code)
    };
    let deadline = Instant::now() + BUSY_WAIT;
    loop {
        match fs::rename(new, old) {
            Err(error) if is_busy(&error) && Instant::now() < deadline => {
                std::thread::sleep(Duration::from_millis(10));
            }
            outcome => return outcome,
        }
    }
}

/// A symbolic link needs Developer Mode or an administrator. So a folder gets a junction, and
/// without that right a file gets a hard link.
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    if target.is_dir() {
        return junction::create(target, link);
    }
    // The system does not follow a link whose target has forward slashes.
    let made = std::os::windows::fs::symlink_file(std::path::absolute(target)?, link);
    // Wine reports success and makes nothing.
    if made.is_ok() && link.is_symlink() { Ok(()) } else { fs::hard_link(target, link) }
}

pub fn remove_link(link: &Path) -> io::Result<()> {
    if fs::symlink_metadata(link)?.file_type().is_symlink_dir() {
        fs::remove_dir(link)
    } else {
        fs::remove_file(link)
    }
}

/// A hard link stays with the old file when `target` is replaced or removed.
pub fn is_stale_link(target: &Path, link: &Path) -> bool {
    let Ok((kind, stamp)) = stamp_of_entry(link) else { return false };
    kind.is_file() && !stamp_at(target).is_ok_and(|now| now.inode == stamp.inode)
}
