//! Confinement by Landlock and seccomp.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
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

use super::attributes::AttributeGuard;
use super::loopback::{Loopback, can_hold_unix_sockets};
use super::{Confinement, Confining};

/// The first version of Landlock that can refuse to truncate a file.
const LEAST: ABI = ABI::V3;
const BEST: ABI = ABI::V6;
/// The bits of a socket's type that are no flags.
const SOCKET_KIND: u64 = 0xf;

/// The kernel is asked for each kind of rule set, since some kernels claim a version of Landlock
/// whose rights they lack.
pub fn confining() -> Confining {
    static FOUND: LazyLock<Confining> = LazyLock::new(|| {
        let files = || {
            let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
            strict.handle_access(AccessFs::from_all(LEAST))
        };
        if files().and_then(Ruleset::create).is_err()
            || socket_filter(&Confinement::default()).is_err()
        {
            return Confining::Nothing;
        }
        let with_signals = files().and_then(|rules| rules.scope(Scope::Signal));
        if with_signals.and_then(Ruleset::create).is_ok() {
            Confining::Whole
        } else {
            Confining::ButForSignals
        }
    });
    *FOUND
}

/// All that the child needs, made before the fork, since it must not allocate after it.
struct Prepared {
    rules: OwnedFd,
    sockets: BpfProgram,
    attributes: AttributeGuard,
    loopback: Option<Loopback>,
}

impl Prepared {
    fn restrict_self(&self) -> io::Result<()> {
        if let Some(loopback) = &self.loopback {
            loopback.enter()?;
        }
        // This also gives up new privileges, as Landlock requires.
        seccompiler::apply_filter(&self.sockets).map_err(|_| io::Error::last_os_error())?;
        self.attributes.restrict_self()?;
        // SAFETY: the call takes a descriptor, which is open, and flags.
        match unsafe { libc::syscall(libc::SYS_landlock_restrict_self, self.rules.as_raw_fd(), 0) }
        {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Confinement {
    /// The command does not start unless all of the confinement can be imposed.
    pub fn impose(&self, command: &mut Command) {
        let prepared =
            self.prepare().inspect_err(|error| log::warn!("confinement: {error:#}")).ok();
        let restrict = move || prepared.as_ref().ok_or(io::ErrorKind::Unsupported)?.restrict_self();
        // SAFETY: between fork and exec it makes system calls only, and allocates nothing.
        unsafe { command.pre_exec(restrict) };
    }

    fn prepare(&self) -> Result<Prepared> {
        Ok(Prepared {
            rules: self.rules()?,
            sockets: socket_filter(self)?,
            loopback: self.has_own_network().then(Loopback::new),
            attributes: AttributeGuard::start(&self.writable)?,
        })
    }

    fn has_own_network(&self) -> bool {
        self.loopback && !self.network
    }

    fn has_unix_sockets(&self) -> bool {
        self.has_own_network() && can_hold_unix_sockets()
    }

    fn rules(&self) -> Result<OwnedFd> {
        let mut all = AccessFs::from_all(BEST);
        if self.has_unix_sockets() {
            all |= AccessFs::ResolveUnix;
        }
        let mut ruleset = Ruleset::default().handle_access(all)?;
        if confining() == Confining::Whole {
            ruleset = ruleset.scope(Scope::from_all(BEST))?;
        }
        let devices = AccessFs::MakeChar | AccessFs::MakeBlock;
        let ruleset = ruleset
            .create()?
            .add_rules(path_beneath_rules(&self.readable, AccessFs::from_read(BEST)))?
            .add_rules(path_beneath_rules(&self.writable, all & !devices))?;
        Option::from(ruleset).context("the kernel has no Landlock")
    }
}

/// Connected pairs are allowed, as runtimes use them for pipes. A pair for datagrams could send
/// anywhere, and io_uring could open a socket unseen.
fn socket_filter(confinement: &Confinement) -> Result<BpfProgram> {
    let argument = |index, operation, value| {
        let condition = SeccompCondition::new(index, SeccompCmpArgLen::Dword, operation, value)?;
        SeccompRule::new(vec![condition])
    };
    let mut sockets = Vec::new();
    if confinement.network {
        sockets.push(argument(0, SeccompCmpOp::Eq, libc::AF_UNIX as u64)?);
    } else if confinement.loopback {
        // A namespace does not hold every family of sockets.
        let mut held = vec![libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
        held.extend(confinement.has_unix_sockets().then_some(libc::AF_UNIX));
        let is_not = |family| {
            SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, family as u64)
        };
        sockets.push(SeccompRule::new(held.into_iter().map(is_not).collect::<Result<_, _>>()?)?);
    }
    let of_kind = |kind| argument(1, SeccompCmpOp::MaskedEq(SOCKET_KIND), kind as u64);
    let refused = [
        (libc::SYS_socket, sockets),
        (libc::SYS_socketpair, vec![of_kind(libc::SOCK_DGRAM)?, of_kind(libc::SOCK_RAW)?]),
        (libc::SYS_io_uring_setup, Vec::new()),
    ];
    filter(refused.into(), SeccompAction::Errno(libc::EACCES as u32))
}

/// Answers these system calls with `action`, and allows all others. A call with no rules always
/// matches.
pub(super) fn filter(
    calls: BTreeMap<i64, Vec<SeccompRule>>,
    action: SeccompAction,
) -> Result<BpfProgram> {
    let machine = std::env::consts::ARCH.try_into()?;
    Ok(SeccompFilter::new(calls, SeccompAction::Allow, action, machine)?.try_into()?)
}
