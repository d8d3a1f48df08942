//! File identity, permissions and atomic writes.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};

/// Differs whenever a file has been written or replaced, unless within one tick of the clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub inode: u64,
    modified_ns: i64,
    /// Since the epoch. Unlike the modification time, no program can set it.
    pub changed_ns: i64,
}

impl Stamp {
    /// A file's times come from a clock that may lag this much.
    pub const LAG_NS: i64 = 10_000_000;

    pub fn of(metadata: &Metadata) -> Self {
        let nanos =
            |seconds: i64, rest: i64| seconds.wrapping_mul(1_000_000_000).wrapping_add(rest);
        Self {
            size: metadata.size(),
            inode: metadata.ino(),
            modified_ns: nanos(metadata.mtime(), metadata.mtime_nsec()),
            changed_ns: nanos(metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    pub fn modified_ns(&self) -> i64 {
        self.modified_ns
    }

    /// The present, on the scale of `changed_ns`.
    pub fn now_ns() -> i64 {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64
    }

    /// How long ago the file changed.
    pub fn age(&self) -> Duration {
        Duration::from_nanos((Self::now_ns() - self.changed_ns).max(0) as u64)
    }

    /// Whether the file changed so lately that another write could leave the same stamp.
    pub fn is_within(&self, tick: Duration) -> bool {
        self.age() < tick
    }

    /// `None` if nothing is there. Follows links.
    pub fn at(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().map(|metadata| Self::of(&metadata))
    }
}

pub fn os_string(bytes: Vec<u8>) -> OsString {
    OsString::from_vec(bytes)
}

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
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

/// Replaces the file in one step, through any symbolic link, keeping its mode.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut target = path.to_owned();
    // Link by link, since the last one may point at a file that does not exist yet.
    for _ in 0..40 {
        let Ok(next) = fs::read_link(&target) else { break };
        target = target.parent().unwrap_or(Path::new("")).join(next);
    }
    let folder = target.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let usual = Permissions::from_mode(0o666);
    let mut file = tempfile::Builder::new().permissions(usual).tempfile_in(folder)?;
    if let Ok(old) = fs::metadata(&target) {
        // Only root may give a file away; for anyone else the owner is right already.
        let _ = std::os::unix::fs::fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(bytes)?;
    file.as_file().sync_data()?;
    file.persist(&target)?;
    Ok(())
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

pub fn read_at(file: &File, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    file.read_exact_at(&mut bytes, offset)?;
    Ok(bytes)
}

pub fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// A file's mode, owner and group.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Ownership(u32, u32, u32);

impl Ownership {
    pub fn of(metadata: &Metadata) -> Self {
        Self(metadata.mode(), metadata.uid(), metadata.gid())
    }
}

/// Fails if anything is there, a link included.
pub fn create(path: &Path, bytes: &[u8], ownership: Option<Ownership>) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    if let Some(Ownership(mode, user, group)) = ownership {
        // Only root may give a file away; for anyone else the owner is right already.
        let _ = std::os::unix::fs::fchown(&file, Some(user), Some(group));
        file.set_permissions(Permissions::from_mode(mode))?;
    }
    file.write_all(bytes)?;
    file.sync_data()
}

/// Whether it was made after that time, or renamed, which changes it without modifying it.
pub fn has_come_since(metadata: &Metadata, time: SystemTime) -> bool {
    let stamp = Stamp::of(metadata);
    let changed = SystemTime::UNIX_EPOCH + Duration::from_nanos(stamp.changed_ns.max(0) as u64);
    metadata.created().is_ok_and(|made| made > time)
        || (changed > time && stamp.changed_ns != stamp.modified_ns())
}
