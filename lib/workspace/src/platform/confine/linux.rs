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
use lsphook_model::path::AbsPath;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::Confinement;
pub use super::loopback::can_give_loopback;
use super::loopback::{Loopback, can_hold_unix_sockets};
use super::supervisor::Supervision;

#[rustfmt::skip]
pub const SYSTEM_FOLDERS: &[&str] = &[
    "/bin", "/dev/random", "/dev/urandom", "/dev/zero", "/gnu", "/home/linuxbrew", "/lib", "/lib32",
    "/lib64", "/nix", "/opt", "/proc", "/run/current-system", "/sbin", "/snap", "/sys", "/usr",
];
/// The bits of a socket's type that are no flags.
const SOCKET_KIND: u64 = 0xf;

/// What this kernel's Landlock can do.
#[derive(Clone, Copy)]
pub(super) struct Landlock {
    /// The latest version whose rights to files it has.
    version: ABI,
    has_scopes: bool,
}

/// The kernel is asked for each kind of rule set, since some kernels claim a version of Landlock
/// whose rights they lack.
static LANDLOCK: LazyLock<Option<Landlock>> = LazyLock::new(|| {
    let files = |version| {
        let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        strict.handle_access(AccessFs::from_all(version))
    };
    let mut versions = [ABI::V5, ABI::V3, ABI::V2, ABI::V1].into_iter();
    let version = versions.find(|version| files(*version).and_then(Ruleset::create).is_ok())?;
    let scoped = files(version).and_then(|rules| rules.scope(Scope::from_all(ABI::V6)));
    Some(Landlock { version, has_scopes: scoped.and_then(Ruleset::create).is_ok() })
});

impl Landlock {
    /// Before Linux 6.2, it lets a program truncate any file.
    pub fn guards_truncation(self) -> bool {
        AccessFs::from_all(self.version).contains(AccessFs::Truncate)
    }

    /// Before Linux 5.19, it lets no file be moved or linked to another folder.
    pub fn allows_moves(self) -> bool {
        AccessFs::from_all(self.version).contains(AccessFs::Refer)
    }
}

pub fn is_offered() -> bool {
    LANDLOCK.is_some() && socket_filter(&Confinement::default()).is_ok()
}

pub fn command(confinement: &Confinement, program: &AbsPath) -> Command {
    let prepared =
        confinement.prepare().inspect_err(|error| log::warn!("confinement: {error:#}")).ok();
    let restrict = move || prepared.as_ref().ok_or(io::ErrorKind::Unsupported)?.restrict_self();
    let mut command = Command::new(program);
    // SAFETY: between fork and exec it makes system calls only, and allocates nothing.
    unsafe { command.pre_exec(restrict) };
    command
}

/// All that the child needs, made before the fork, since it must not allocate after it.
struct Prepared {
    rules: OwnedFd,
    sockets: BpfProgram,
    supervision: Supervision,
    loopback: Option<Loopback>,
}

impl Prepared {
    fn restrict_self(&self) -> io::Result<()> {
        if let Some(loopback) = &self.loopback {
            loopback.enter()?;
        }
        // This also gives up new privileges, as Landlock requires.
        seccompiler::apply_filter(&self.sockets).map_err(|_| io::Error::last_os_error())?;
        self.supervision.restrict_self()?;
        // SAFETY: the call takes a descriptor, which is open, and flags.
        match unsafe { libc::syscall(libc::SYS_landlock_restrict_self, self.rules.as_raw_fd(), 0) }
        {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Confinement {
    fn prepare(&self) -> Result<Prepared> {
        let landlock = LANDLOCK.context("the kernel has no Landlock")?;
        Ok(Prepared {
            rules: self.rules(landlock)?,
            sockets: socket_filter(self)?,
            loopback: self.has_own_network().then(Loopback::new),
            supervision: Supervision::start(&self.writable, landlock)?,
        })
    }

    fn has_own_network(&self) -> bool {
        self.loopback && !self.network
    }

    fn has_unix_sockets(&self) -> bool {
        self.has_own_network() && can_hold_unix_sockets()
    }

    fn rules(&self, landlock: Landlock) -> Result<OwnedFd> {
        let mut all = AccessFs::from_all(landlock.version);
        if self.has_unix_sockets() {
            all |= AccessFs::ResolveUnix;
        }
        let mut ruleset = Ruleset::default().handle_access(all)?;
        if landlock.has_scopes {
            ruleset = ruleset.scope(Scope::from_all(ABI::V6))?;
        }
        let devices = AccessFs::MakeChar | AccessFs::MakeBlock;
        let ruleset = ruleset
            .create()?
            .add_rules(path_beneath_rules(&self.readable, AccessFs::from_read(landlock.version)))?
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
