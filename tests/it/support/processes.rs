//! Finding a sandbox's own processes, and no others: those that carry its home in their environment.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};

/// Only a fault takes this long, even on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub struct Process {
    pub pid: u32,
    pub program: PathBuf,
    pub command: String,
}

pub fn with_home(home: &Path) -> Vec<Process> {
    let mark = format!("HOME={}", home.display());
    let inspect = |entry: fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let environment = fs::read(entry.path().join("environ")).ok()?;
        environment.split(|&byte| byte == 0).find(|variable| *variable == mark.as_bytes())?;
        let program = fs::read_link(entry.path().join("exe")).ok()?;
        let command = fs::read_to_string(entry.path().join("cmdline")).ok()?.replace('\0', " ");
        Some(Process { pid, program, command })
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(inspect).collect()
}

/// A process that has exited but has not been reaped counts as gone, once its last thread is. Until
/// then it keeps its locks and sockets.
pub fn is_alive(pid: u32) -> bool {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).map_or(0, Iterator::count);
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"));
    threads > 1 || stat.is_ok_and(|stat| !stat.contains(") Z "))
}

pub fn descriptors(pid: u32) -> usize {
    fs::read_dir(format!("/proc/{pid}/fd")).map_or(0, Iterator::count)
}

/// SIGKILL, for a process that this test started. Returns once it is gone.
pub fn kill(pid: u32) {
    signal(pid, Signal::KILL);
    comes_true(PATIENCE, || !is_alive(pid));
}

pub fn signal(pid: u32, signal: Signal) {
    if let Some(pid) = Pid::from_raw(pid.cast_signed()) {
        let _ = kill_process(pid, signal);
    }
}

/// For a condition that gives no signal to block on.
#[track_caller]
pub fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    assert!(comes_true(PATIENCE, condition), "gave up waiting until {what}");
}

pub fn comes_true(patience: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + patience;
    while !condition() {
        if Instant::now() > deadline {
            return false;
        }
        thread::sleep(Duration::from_millis(20));
    }
    true
}
