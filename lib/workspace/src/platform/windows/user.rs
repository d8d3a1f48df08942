//! Who owns a process or a folder, and access lists that admit only this user.

use std::ffi::c_void;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::OnceLock;

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW,
    GetNamedSecurityInfoW, SDDL_REVISION_1, SE_FILE_OBJECT,
};
use windows_sys::Win32::Security::{
    GetTokenInformation, OWNER_SECURITY_INFORMATION, PSID, SECURITY_ATTRIBUTES, TOKEN_QUERY,
    TOKEN_USER, TokenUser,
};
use windows_sys::Win32::System::Threading::{
    OpenProcess, OpenProcessToken, PROCESS_QUERY_LIMITED_INFORMATION,
};

use super::{check, own, wide};

/// An elevated process makes files in this group's name.
const ADMINISTRATORS: &str = "S-1-5-32-544";

/// Memory that the system has allocated for us.
struct Local(*mut c_void);

impl Drop for Local {
    fn drop(&mut self) {
        // SAFETY: it is null, or came from a call whose result is freed this way.
        unsafe { LocalFree(self.0) };
    }
}

/// This user's security identifier.
fn current() -> io::Result<&'static str> {
    static USER: OnceLock<String> = OnceLock::new();
    if let Some(user) = USER.get() {
        return Ok(user);
    }
    let user = of_process(std::process::id())?;
    Ok(USER.get_or_init(|| user))
}

pub fn runs_process(pid: u32) -> io::Result<bool> {
    Ok(of_process(pid)? == current()?)
}

pub fn owns(path: &Path) -> io::Result<bool> {
    let mut owner = null_mut();
    let mut descriptor = Local(null_mut());
    // SAFETY: the name ends in a zero, and the call writes only the two pointers.
    let status = unsafe {
        GetNamedSecurityInfoW(
            wide(path).as_ptr(),
            SE_FILE_OBJECT,
            OWNER_SECURITY_INFORMATION,
            &mut owner,
            null_mut(),
            null_mut(),
            null_mut(),
            &mut descriptor.0,
        )
    };
    if status != 0 {
        return Err(io::Error::from_raw_os_error(status.cast_signed()));
    }
    // SAFETY: `owner` points into the descriptor, which is still there.
    let owner = unsafe { as_text(owner) }?;
    Ok(owner == current()? || owner == ADMINISTRATORS)
}

/// Calls `create` with attributes that close an object, and all that is made in it, to other users.
pub fn with_private_access<T>(
    create: impl FnOnce(*mut SECURITY_ATTRIBUTES) -> io::Result<T>,
) -> io::Result<T> {
    let text = wide(format!("D:P(A;OICI;FA;;;{})", current()?));
    let mut descriptor = Local(null_mut());
    // SAFETY: the text ends in a zero, and the call writes only the pointer.
    check(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(
            text.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor.0,
            null_mut(),
        )
    })?;
    create(&mut SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: descriptor.0,
        bInheritHandle: 0,
    })
}

fn of_process(pid: u32) -> io::Result<String> {
    // An identifier takes at most 68 bytes, and follows the structure that points to it.
    let mut buffer = [0_u64; 32];
    let mut length = size_of_val(&buffer) as u32;
    // SAFETY: each handle is used while it is open, and the buffer is aligned and as long as stated.
    unsafe {
        let process = own(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, pid))?;
        let mut token = null_mut();
        check(OpenProcessToken(process.as_raw_handle(), TOKEN_QUERY, &mut token))?;
        let token = own(token)?;
        let start = buffer.as_mut_ptr().cast();
        check(GetTokenInformation(token.as_raw_handle(), TokenUser, start, length, &mut length))?;
        as_text((*start.cast::<TOKEN_USER>()).User.Sid)
    }
}

/// # Safety
///
/// `identifier` must point to a security identifier.
unsafe fn as_text(identifier: PSID) -> io::Result<String> {
    let mut start = null_mut();
    // SAFETY: the call gives a string that ends in a zero, which is freed after it is copied.
    unsafe {
        check(ConvertSidToStringSidW(identifier, &mut start))?;
        let _text = Local(start.cast());
        let length = (0..).take_while(|index| *start.add(*index) != 0).count();
        Ok(String::from_utf16_lossy(std::slice::from_raw_parts(start, length)))
    }
}
