//! Starting and ending processes. Only processes that lsphook started are ever signalled.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Instant;

use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal};
use tokio::signal::unix::{SignalKind, signal};

const PIPE_BYTES: usize = 64 << 10;

/// Processes that end together: when this is dropped, and also when we are killed outright.
///
/// The group's leader is a shell that waits for its input to close. While it lives, the group's id
/// cannot pass to a stranger.
pub struct ProcessGroup {
    leader: Child,
}

impl ProcessGroup {
    pub fn spawn(
        command: &mut tokio::process::Command,
    ) -> io::Result<(Self, tokio::process::Child)> {
        let group = Self::new()?;
        let child = command.process_group(group.leader.id() as i32).spawn()?;
        Ok((group, child))
    }

    pub fn spawn_blocking(command: &mut Command) -> io::Result<(Self, Child)> {
        let group = Self::new()?;
        let child = command.process_group(group.leader.id() as i32).spawn()?;
        Ok((group, child))
    }

    /// The same, where a command in the background gives way to other work.
    pub fn spawn_with_priority(
        command: &mut Command,
        is_background: bool,
    ) -> io::Result<(Self, Child)> {
        const NICENESS: i32 = 10;
        let be_nice = || {
            let _ = rustix::process::nice(NICENESS);
            Ok(())
        };
        if is_background {
            // SAFETY: between fork and exec it makes one system call.
            unsafe { command.pre_exec(be_nice) };
        }
        Self::spawn_blocking(command)
    }

    fn new() -> io::Result<Self> {
        let leader = Command::new("/bin/sh")
            .args(["-c", "trap '' HUP INT TERM; read -r _; kill -KILL 0"])
            .env_clear()
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Self { leader })
    }

    /// Unlike dropping it, this waits for nothing.
    pub fn kill(&self) {
        let _ = rustix::process::kill_process_group(Pid::from_child(&self.leader), Signal::KILL);
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.kill();
        let _ = self.leader.wait();
    }
}

/// Starts a program that is no descendant of ours, and returns what it wrote to its output before
/// it called [`announce_start`] or ended.
pub fn spawn_daemon<'a>(
    argv: &[&OsStr],
    variables: impl IntoIterator<Item = (&'a str, std::ffi::OsString)>,
    deadline: Instant,
) -> io::Result<String> {
    // A harness kills all descendants of a hook that times out, so the shell forks and leaves.
    // A write past `ulimit -f` is to fail like one to a full disk.
    let mut shell = Command::new("/bin/sh")
        .args(["-c", "trap '' XFSZ; \"$@\" 2>&1 &", "sh"])
        .args(argv)
        .env_clear()
        .envs(variables)
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()?;
    let output = shell.stdout.take().expect("the output is piped");
    shell.wait()?;
    let said = read_until(output, deadline, usize::MAX)?;
    let said =
        said.ok_or_else(|| io::Error::new(io::ErrorKind::TimedOut, "it did not start in time"))?;
    Ok(String::from_utf8_lossy(&said).trim().to_owned())
}

/// Reads to the end, or until there is more than `most`. `None` if the deadline comes first.
pub fn read_until(
    source: impl AsFd,
    deadline: Instant,
    most: usize,
) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    while bytes.len() <= most {
        let left = Timespec::try_from(deadline.saturating_duration_since(Instant::now()));
        let mut wanted = [PollFd::new(&source, PollFlags::IN)];
        if retry_on_intr(|| rustix::event::poll(&mut wanted, left.ok().as_ref()))? == 0 {
            return Ok(None);
        }
        bytes.reserve(PIPE_BYTES);
        if retry_on_intr(|| rustix::io::read(&source, spare_capacity(&mut bytes)))? == 0 {
            break;
        }
    }
    Ok(Some(bytes))
}

/// Leaves the caller's session and closes what it leaked to us. Call before opening anything.
pub fn detach() {
    let _ = rustix::process::setsid();
    let listed = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let numbers: Vec<i32> =
        listed.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for number in numbers.into_iter().filter(|&number| number > 2) {
        // The listing's own descriptor is closed by now.
        if fs::metadata(format!("/dev/fd/{number}")).is_ok() {
            // SAFETY: the descriptor is open and was inherited, so nothing here owns it.
            unsafe { rustix::io::close(number) };
        }
    }
}

/// Releases whoever waits in [`spawn_daemon`].
pub fn announce_start() -> io::Result<()> {
    let nowhere = File::options().write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdout(&nowhere)?;
    Ok(rustix::stdio::dup2_stderr(&nowhere)?)
}

/// Ends when this process is asked to terminate.
pub async fn terminated() {
    match (signal(SignalKind::terminate()), signal(SignalKind::interrupt())) {
        (Ok(mut terminate), Ok(mut interrupt)) => {
            tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        }
        _ => std::future::pending().await,
    }
}

/// For a process that is known to be one of our brokers.
pub fn kill(pid: u32) {
    if let Some(pid) = Pid::from_raw(pid.cast_signed()) {
        let _ = rustix::process::kill_process(pid, Signal::KILL);
    }
}

/// As a shell gives it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}

/// Runs the program's work with a stack of 8 MiB, which the main thread has here.
pub fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    work()
}

/// Until it is dropped, a signal that would end this process waits. A write past `ulimit -f` then
/// only fails. A signal mask would not do, since any other thread would take the signal.
pub struct HeldSignals(Vec<(libc::c_int, libc::sigaction)>);

static HELD_SIGNAL: AtomicI32 = AtomicI32::new(0);

extern "C" fn hold(signal: libc::c_int) {
    HELD_SIGNAL.store(signal, Ordering::Relaxed);
}

pub fn hold_signals() -> HeldSignals {
    let mut replaced = Vec::new();
    // SAFETY: an action is plain data, and the handler only stores a number.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = hold as extern "C" fn(libc::c_int) as libc::sighandler_t;
        action.sa_flags = libc::SA_RESTART;
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
            let mut before = std::mem::zeroed();
            libc::sigaction(signal, &action, &mut before);
            replaced.push((signal, before));
        }
    }
    HeldSignals(replaced)
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        for (signal, action) in &self.0 {
            // SAFETY: the action came from the same call.
            unsafe { libc::sigaction(*signal, action, std::ptr::null_mut()) };
        }
        let signal = HELD_SIGNAL.swap(0, Ordering::Relaxed);
        if signal != 0 {
            // SAFETY: it has no preconditions.
            unsafe { libc::raise(signal) };
        }
    }
}

/// The status of a process that has exited with this code.
pub fn exit_status(code: i32) -> std::process::ExitStatus {
    ExitStatusExt::from_raw(code << 8)
}
