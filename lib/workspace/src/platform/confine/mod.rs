//! Has the kernel hold a process to some folders. It gets no socket, and can signal only its own.
//!
//! Only Linux can, with Landlock for files and signals, and seccomp for what Landlock lacks.

#[cfg(target_os = "linux")]
mod attributes;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod loopback;

#[cfg(target_os = "linux")]
pub use linux::confining;
#[cfg(target_os = "linux")]
pub use loopback::can_give_loopback;
use lsphook_model::path::AbsPath;

#[derive(Clone, Debug, Default)]
pub struct Confinement {
    pub readable: Vec<AbsPath>,
    pub writable: Vec<AbsPath>,
    pub network: bool,
    /// Without `network`, it gets a network of its own that leads nowhere. Where the kernel can
    /// hold them there, it also gets Unix sockets in its writable folders.
    pub loopback: bool,
}

/// How far this system can confine a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confining {
    Whole,
    /// As Linux before 6.12.
    ButForSignals,
    Nothing,
}

#[cfg(not(target_os = "linux"))]
pub fn confining() -> Confining {
    Confining::Nothing
}

#[cfg(not(target_os = "linux"))]
pub fn can_give_loopback() -> bool {
    false
}

#[cfg(not(target_os = "linux"))]
impl Confinement {
    pub fn impose(&self, _command: &mut std::process::Command) {
        unreachable!("nothing is to be confined where `confining` says that it cannot be")
    }
}
