//! The system's own places, and how paths are spelled.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use lsphook_model::path::AbsPath;

use super::user_id;

/// The file that discards what is written to it.
pub const NOWHERE: &str = "/dev/null";
/// Socket addresses hold 104 bytes on macOS and 108 on Linux.
pub const SOCKET_PATH_BYTES: usize = 100;

pub fn os_string(bytes: Vec<u8>) -> OsString {
    OsString::from_vec(bytes)
}

/// A folder with a short path, for when the user's own will not do.
pub fn spare_folder() -> AbsPath {
    AbsPath::new(format!("/tmp/lsphook-{}", user_id())).expect("the path is absolute")
}

/// Whether the folder holds the files of many programs or users.
pub fn is_shared_folder(folder: &AbsPath) -> bool {
    let shared = ["/", "/tmp", "/var/tmp", "/private/tmp", "/usr", "/etc", "/home", "/Users"];
    shared.iter().any(|name| **folder == *Path::new(name))
}

/// Where the holder of a lock writes its process id.
pub fn lock_holder_file(lock: &AbsPath) -> AbsPath {
    lock.clone()
}

/// The place of `path` in a folder that stands for the whole file system.
pub fn path_under(top: &AbsPath, path: &AbsPath) -> AbsPath {
    top.join(path.strip_prefix("/").unwrap_or(path))
}

/// The reverse of [`path_under`]. `None` for a place outside `top`.
pub fn stood_for(top: &AbsPath, place: &AbsPath) -> Option<AbsPath> {
    AbsPath::new(Path::new("/").join(place.strip_prefix(top).ok()?))
}

/// As other programs print the path.
pub fn native_spelling(path: &AbsPath) -> String {
    path.to_string()
}

/// Another name of an existing file, without spaces, where the system keeps one.
pub fn short_spelling(_path: &AbsPath) -> Option<AbsPath> {
    None
}
