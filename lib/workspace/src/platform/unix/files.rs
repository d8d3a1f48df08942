//! Files' identity, permissions and links.

use std::fs::{self, DirBuilder, File, FileType, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::{Mode, OFlags};

use super::user_id;
use crate::platform::{Ownership, Stamp};

pub const CLOCK_LAG_NS: i64 = 10_000_000;

fn stamp(metadata: &Metadata) -> Stamp {
    let nanos = |seconds: i64, rest: i64| seconds.wrapping_mul(1_000_000_000).wrapping_add(rest);
    Stamp {
        size: metadata.size(),
        inode: metadata.ino(),
        modified_ns: nanos(metadata.mtime(), metadata.mtime_nsec()),
        changed_ns: nanos(metadata.ctime(), metadata.ctime_nsec()),
    }
}

pub fn stamp_at(path: &Path) -> io::Result<Stamp> {
    Ok(stamp(&fs::metadata(path)?))
}

pub fn stamp_of_entry(path: &Path) -> io::Result<(FileType, Stamp)> {
    let metadata = fs::symlink_metadata(path)?;
    Ok((metadata.file_type(), stamp(&metadata)))
}

pub fn stamp_of_file(file: &File) -> io::Result<Stamp> {
    Ok(stamp(&file.metadata()?))
}

/// Whether it was made after that time, or renamed, which changes it without modifying it.
pub fn has_come_since(metadata: &Metadata, time: SystemTime) -> bool {
    let stamp = stamp(metadata);
    let changed = SystemTime::UNIX_EPOCH + Duration::from_nanos(stamp.changed_ns.max(0) as u64);
    metadata.created().is_ok_and(|made| made > time)
        || (changed > time && stamp.changed_ns != stamp.modified_ns)
}

pub fn ownership(metadata: &Metadata) -> Ownership {
    Ownership(metadata.mode(), metadata.uid(), metadata.gid())
}

pub fn set_ownership(file: &File, Ownership(mode, user, group): Ownership) -> io::Result<()> {
    // Only root may give a file away; for anyone else the owner is right already.
    let _ = std::os::unix::fs::fchown(file, Some(user), Some(group));
    file.set_permissions(Permissions::from_mode(mode))
}

/// Makes the folder if need be, and fails unless it is ours and closed to everyone else.
pub fn ensure_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    let metadata = fs::symlink_metadata(path)?;
    if !metadata.is_dir() || metadata.uid() != user_id() {
        return Err(io::Error::other(format!("{} is not a folder of this user", path.display())));
    }
    if metadata.mode() & 0o077 != 0 {
        fs::set_permissions(path, Permissions::from_mode(0o700))?;
    }
    Ok(())
}

/// Opens for writing, and never waits for a FIFO's reader. A new file is closed to other users.
pub fn private_file() -> OpenOptions {
    let mut options = File::options();
    let flags = OFlags::NONBLOCK.bits().cast_signed();
    options.write(true).create(true).mode(0o600).custom_flags(flags);
    options
}

/// What `ulimit -f` allows. A write past it ends the process.
pub fn file_size_limit() -> u64 {
    rustix::process::getrlimit(rustix::process::Resource::Fsize).current.unwrap_or(u64::MAX)
}

/// Lets whoever may read the file run it.
pub fn make_executable(path: &Path) -> io::Result<()> {
    let mode = fs::metadata(path)?.permissions().mode();
    fs::set_permissions(path, Permissions::from_mode(mode | (mode & 0o444) >> 2))
}

/// A FIFO opens at once, where a plain open would wait for a writer.
pub fn open_without_blocking(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC | OFlags::NOCTTY;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

pub fn open_folder(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// A file whose lock stands for the whole folder.
pub fn open_folder_lock(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

pub fn read_at(file: &File, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    file.read_exact_at(&mut bytes, offset)?;
    Ok(bytes)
}

pub fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// Puts `new` in the place of `old`, which another program may have open.
pub fn replace(new: &Path, old: &Path) -> io::Result<()> {
    fs::rename(new, old)
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Removes a file, or what [`symlink`] has made.
pub fn remove_link(link: &Path) -> io::Result<()> {
    fs::remove_file(link)
}

/// Whether what [`symlink`] has made no longer leads to the file that is at `target`.
pub fn is_stale_link(_target: &Path, _link: &Path) -> bool {
    false
}
