//! Gives a process a network of its own, in which it can reach only itself and its children.

use std::ffi::CStr;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::LazyLock;

use landlock::{AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr};
use rustix::fs::{Mode, OFlags};
use rustix::net::{AddressFamily, SocketType};

/// The user and the group keep their numbers in the new user namespace.
pub struct Loopback {
    user_map: String,
    group_map: String,
}

/// It is tried in full, since some systems let a user make a namespace and then do nothing in it.
pub fn can_give_loopback() -> bool {
    static WORKS: LazyLock<bool> = LazyLock::new(|| {
        let loopback = Loopback::new();
        let mut command = Command::new("/bin/sh");
        command.args(["-c", ":"]).env_clear();
        // SAFETY: between fork and exec it makes system calls only, and allocates nothing.
        unsafe { command.pre_exec(move || loopback.enter()) };
        command.status().is_ok_and(|status| status.success())
    });
    *WORKS
}

/// Whether Landlock can hold Unix sockets to some folders. No namespace hides those that have a path.
pub fn can_hold_unix_sockets() -> bool {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    strict.handle_access(AccessFs::ResolveUnix).and_then(Ruleset::create).is_ok()
}

impl Loopback {
    pub fn new() -> Self {
        let user = rustix::process::geteuid().as_raw();
        let group = rustix::process::getegid().as_raw();
        Self { user_map: format!("{user} {user} 1"), group_map: format!("{group} {group} 1") }
    }

    /// Runs in the child between fork and exec, and allocates nothing.
    pub fn enter(&self) -> io::Result<()> {
        // SAFETY: the call takes only flags.
        if unsafe { libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNET) } != 0 {
            return Err(io::Error::last_os_error());
        }
        write(c"/proc/self/setgroups", "deny")?;
        write(c"/proc/self/uid_map", &self.user_map)?;
        write(c"/proc/self/gid_map", &self.group_map)?;
        bring_up()
    }
}

fn write(file: &CStr, text: &str) -> io::Result<()> {
    let file = rustix::fs::open(file, OFlags::WRONLY, Mode::empty())?;
    rustix::io::write(file, text.as_bytes())?;
    Ok(())
}

fn bring_up() -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: a request is plain data.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&[b'l' as libc::c_char, b'o' as libc::c_char]);
    request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
    // SAFETY: the socket is open, and the request outlives the call.
    match unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
