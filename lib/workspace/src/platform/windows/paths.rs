//! The system's own places, and how paths are spelled.

use std::ffi::OsString;
use std::os::windows::ffi::OsStringExt;
use std::path::{Component, Prefix};

use lsphook_model::path::AbsPath;
use windows_sys::Win32::Storage::FileSystem::GetShortPathNameW;

use super::wide;

pub const NOWHERE: &str = "NUL";
/// The file only holds the name of a pipe.
pub const SOCKET_PATH_BYTES: usize = usize::MAX;
/// Under a checkout's top, each drive has a folder named by its letter, and shares have this one.
const SHARES: &str = "UNC";

pub fn os_string(bytes: Vec<u8>) -> OsString {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

/// The temporary folder is the user's own.
pub fn spare_folder() -> AbsPath {
    AbsPath::new(std::env::temp_dir().join("lsphook")).expect("the system gives an absolute path")
}

pub fn is_shared_folder(folder: &AbsPath) -> bool {
    let is_named = |name: &&str| {
        let named = std::env::var_os(name).and_then(AbsPath::new);
        named.is_some_and(|named| named.canonical() == *folder)
    };
    folder.parent().is_none() || ["TEMP", "SYSTEMROOT"].iter().any(is_named)
}

/// Nobody can read a file that another process has locked.
pub fn lock_holder_file(lock: &AbsPath) -> AbsPath {
    lock.join("../lock-holder")
}

pub fn path_under(top: &AbsPath, path: &AbsPath) -> AbsPath {
    let mut place = top.to_path_buf();
    for component in path.components() {
        match component {
            Component::Prefix(prefix) => match prefix.kind() {
                Prefix::Disk(letter) => place.push(char::from(letter).to_string()),
                Prefix::UNC(server, share) => place.extend([SHARES.as_ref(), server, share]),
                _ => {}
            },
            Component::Normal(name) => place.push(name),
            _ => {}
        }
    }
    top.join(place)
}

pub fn stood_for(top: &AbsPath, place: &AbsPath) -> Option<AbsPath> {
    let mut names = place.strip_prefix(top).ok()?.iter();
    let drive = names.next()?.to_str()?;
    let rest = names.as_path().to_str()?;
    AbsPath::new(if drive == SHARES { format!("//{rest}") } else { format!("{drive}:/{rest}") })
}

pub fn native_spelling(path: &AbsPath) -> String {
    path.to_string().replace('/', "\\")
}

/// Some volumes keep no short names, and then give the long one.
pub fn short_spelling(path: &AbsPath) -> Option<AbsPath> {
    let long = wide(native_spelling(path));
    let mut short = [0; 1024];
    // SAFETY: the name ends in a zero, and the buffer is as long as stated.
    let length =
        unsafe { GetShortPathNameW(long.as_ptr(), short.as_mut_ptr(), short.len() as u32) };
    AbsPath::new(OsString::from_wide(short.get(..length as usize)?))
}
