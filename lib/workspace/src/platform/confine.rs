//! Has the kernel hold a process to some folders. It gets no socket, and can signal only its own.
//!
//! Only Linux can, with Landlock for files and signals and seccomp for sockets.

use std::process::Command;

use lsphook_model::path::AbsPath;

#[derive(Clone, Debug, Default)]
pub struct Confinement {
    pub readable: Vec<AbsPath>,
    pub writable: Vec<AbsPath>,
    pub network: bool,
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
impl Confinement {
    pub fn impose(&self, _command: &mut Command) {
        unreachable!("nothing is to be confined where `confining` says that it cannot be")
    }
}

#[cfg(target_os = "linux")]
pub use linux::confining;

#[cfg(target_os = "linux")]
mod linux {
    use std::io;
    use std::os::fd::{AsRawFd, OwnedFd};
    use std::os::unix::process::CommandExt;
    use std::sync::LazyLock;

    use anyhow::{Context, Result};
    use landlock::{
        ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
        Scope, path_beneath_rules,
    };
    use seccompiler::{
        BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
        SeccompRule,
    };

    use super::{Command, Confinement, Confining};

    /// The first that can refuse to truncate a file.
    const LEAST: ABI = ABI::V3;
    const BEST: ABI = ABI::V6;
    /// The bits of a socket's type that are no flags.
    const SOCKET_KIND: u64 = 0xf;

    pub fn confining() -> Confining {
        static FOUND: LazyLock<Confining> = LazyLock::new(|| {
            let strict = || Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
            let has_files =
                strict().handle_access(AccessFs::from_all(LEAST)).and_then(Ruleset::create);
            match (
                has_files.is_ok() && filter(false).is_ok(),
                strict().scope(Scope::Signal).is_ok(),
            ) {
                (true, true) => Confining::Whole,
                (true, false) => Confining::ButForSignals,
                (false, _) => Confining::Nothing,
            }
        });
        *FOUND
    }

    impl Confinement {
        /// The command does not start unless all of it can be imposed.
        pub fn impose(&self, command: &mut Command) {
            let prepared = self.rules().and_then(|rules| Ok((rules, filter(self.network)?)));
            let prepared = prepared.inspect_err(|error| log::warn!("confinement: {error:#}")).ok();
            let restrict = move || {
                let (rules, filter) = prepared.as_ref().ok_or(io::ErrorKind::Unsupported)?;
                // This also gives up new privileges, as Landlock requires.
                seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())?;
                // SAFETY: the call takes a descriptor, which is open, and flags.
                match unsafe {
                    libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0)
                } {
                    0 => Ok(()),
                    _ => Err(io::Error::last_os_error()),
                }
            };
            // SAFETY: between fork and exec it makes system calls only, and allocates nothing.
            unsafe { command.pre_exec(restrict) };
        }

        fn rules(&self) -> Result<OwnedFd> {
            let devices = AccessFs::MakeChar | AccessFs::MakeBlock;
            let ruleset = Ruleset::default()
                .handle_access(AccessFs::from_all(BEST))?
                .scope(Scope::from_all(BEST))?
                .create()?
                .add_rules(path_beneath_rules(&self.readable, AccessFs::from_read(BEST)))?
                .add_rules(path_beneath_rules(
                    &self.writable,
                    AccessFs::from_all(BEST) & !devices,
                ))?;
            Option::from(ruleset).context("the kernel has no Landlock")
        }
    }

    /// Connected pairs are allowed, as runtimes use them for pipes. A pair for datagrams could send
    /// anywhere, and io_uring could open a socket unseen.
    fn filter(network: bool) -> Result<BpfProgram> {
        let argument = |index, operation, value| {
            SeccompRule::new(vec![SeccompCondition::new(
                index,
                SeccompCmpArgLen::Dword,
                operation,
                value,
            )?])
        };
        let local = argument(0, SeccompCmpOp::Eq, libc::AF_UNIX as u64)?;
        let of_kind = |kind| argument(1, SeccompCmpOp::MaskedEq(SOCKET_KIND), kind as u64);
        let refused = [
            (libc::SYS_socket, if network { vec![local] } else { Vec::new() }),
            (libc::SYS_socketpair, vec![of_kind(libc::SOCK_DGRAM)?, of_kind(libc::SOCK_RAW)?]),
            (libc::SYS_io_uring_setup, Vec::new()),
        ];
        let (denial, machine) = (SeccompAction::Errno(libc::EACCES as u32), std::env::consts::ARCH);
        Ok(SeccompFilter::new(refused.into(), SeccompAction::Allow, denial, machine.try_into()?)?
            .try_into()?)
    }
}
