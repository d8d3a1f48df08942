//! Has the kernel hold a process to some folders. It gets no socket, and can signal only its own.
//!
//! Linux does that with Landlock, and with seccomp for what Landlock lacks. macOS does it with
//! Seatbelt. Neither is believed before the `proof`.

#[cfg(target_os = "linux")]
mod calls;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod loopback;
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
mod none;
mod proof;
#[cfg(any(target_os = "macos", all(test, unix)))]
mod seatbelt;
#[cfg(target_os = "linux")]
mod supervisor;

use std::process::Command;

#[cfg(target_os = "linux")]
use linux as system;
use lsphook_model::path::AbsPath;
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
use none as system;
pub use proof::confining;
#[cfg(target_os = "macos")]
use seatbelt as system;
pub use system::{SYSTEM_FOLDERS, can_give_loopback};

#[derive(Clone, Debug, Default)]
pub struct Confinement {
    pub readable: Vec<AbsPath>,
    pub writable: Vec<AbsPath>,
    pub network: bool,
    /// Without `network`, it gets a network of its own that leads nowhere. Where the kernel can
    /// hold them there, it also gets Unix sockets in its writable folders.
    pub loopback: bool,
}

impl Confinement {
    /// The command does not start unless all of the confinement can be imposed.
    pub fn command(&self, program: &AbsPath) -> Command {
        system::command(self, program)
    }
}

/// How far this system can confine a process in one workspace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Confining {
    Whole,
    /// As Linux before 6.12.
    ButForSignals,
    /// The system offers nothing.
    Nothing,
    /// What the system offers has failed the proof in this way.
    Broken(String),
}

impl Confining {
    pub fn holds(&self) -> bool {
        matches!(self, Self::Whole | Self::ButForSignals)
    }
}
