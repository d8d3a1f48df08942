//! Starting and ending processes. Only processes that lsphook started are ever ended.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::windows::io::{AsRawHandle, IntoRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::ptr::null;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Instant;

use windows_sys::Win32::Foundation::{
    CloseHandle, HANDLE, HANDLE_FLAG_INHERIT, STATUS_CONTROL_C_EXIT, SetHandleInformation,
};
use windows_sys::Win32::System::Console::{
    GetStdHandle, STD_ERROR_HANDLE, STD_OUTPUT_HANDLE, SetConsoleCtrlHandler, SetStdHandle,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    BELOW_NORMAL_PRIORITY_CLASS, CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP,
    CREATE_NO_WINDOW, CREATE_SUSPENDED, OpenProcess, PROCESS_TERMINATE, TerminateProcess,
};
use windows_sys::core::BOOL;

use super::{check, own};

/// As a shell gives it for SIGKILL. A check's exit status of 1 would say that it has found errors.
const KILLED: u32 = 137;
/// A process starts suspended, so that it has no child before it is in its job.
const IN_GROUP: u32 = CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP;
/// Handles are multiples of four, and a new process has only low ones.
const LAST_INHERITED_HANDLE: usize = 0x4000;
/// A daemon ends its output with this. The pipe itself may stay open, in the host of its console.
const STARTED: u8 = 0;

#[link(name = "ntdll")]
unsafe extern "system" {
    /// The standard library keeps the handle of a child's first thread to itself.
    fn NtResumeProcess(process: HANDLE) -> i32;
}

/// A job object, whose processes the system ends when its last handle is closed.
pub struct ProcessGroup {
    job: OwnedHandle,
}

impl ProcessGroup {
    pub fn spawn(
        command: &mut tokio::process::Command,
    ) -> io::Result<(Self, tokio::process::Child)> {
        let group = Self::new()?;
        let child = command.creation_flags(IN_GROUP).spawn()?;
        group.adopt(child.raw_handle().expect("nobody has waited for it"))?;
        Ok((group, child))
    }

    pub fn spawn_blocking(command: &mut Command) -> io::Result<(Self, Child)> {
        Self::spawn_with_priority(command, false)
    }

    pub fn spawn_with_priority(
        command: &mut Command,
        is_background: bool,
    ) -> io::Result<(Self, Child)> {
        let priority = if is_background { BELOW_NORMAL_PRIORITY_CLASS } else { 0 };
        let group = Self::new()?;
        let child = command.creation_flags(IN_GROUP | priority).spawn()?;
        group.adopt(child.as_raw_handle())?;
        Ok((group, child))
    }

    fn new() -> io::Result<Self> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        // SAFETY: the job is new, and the second call only reads the limits.
        unsafe {
            let job = own(CreateJobObjectW(null(), null()))?;
            check(SetInformationJobObject(
                job.as_raw_handle(),
                JobObjectExtendedLimitInformation,
                (&raw const limits).cast(),
                size_of_val(&limits) as u32,
            ))?;
            Ok(Self { job })
        }
    }

    /// Puts a suspended child into the job and lets it run, or else ends it.
    fn adopt(&self, child: HANDLE) -> io::Result<()> {
        // SAFETY: both handles are open.
        unsafe {
            let mut outcome = check(AssignProcessToJobObject(self.job.as_raw_handle(), child));
            if outcome.is_ok() && NtResumeProcess(child) < 0 {
                outcome = Err(io::Error::other("the new process cannot be resumed"));
            }
            if outcome.is_err() {
                TerminateProcess(child, KILLED);
            }
            outcome
        }
    }

    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.job.as_raw_handle(), KILLED) };
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The daemon has a hidden console, which its children share, so no window opens for any of them.
pub fn spawn_daemon<'a>(
    argv: &[&OsStr],
    variables: impl IntoIterator<Item = (&'a str, OsString)>,
    deadline: Instant,
) -> io::Result<String> {
    detach();
    let (output, writer) = io::pipe()?;
    let mut command = Command::new(argv[0]);
    command.args(&argv[1..]).env_clear().envs(variables).env("TEMP", std::env::temp_dir());
    // A folder cannot be removed while it is a process's current one.
    if let Some(system) = std::env::var_os("SYSTEMROOT") {
        command.current_dir(system);
    }
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    // A harness may end its hook's whole job, and not every job lets a process leave.
    let flags = CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP;
    if command.creation_flags(flags | CREATE_BREAKAWAY_FROM_JOB).spawn().is_err() {
        command.creation_flags(flags).spawn()?;
    }
    // It holds our ends for writing.
    drop(command);
    let said =
        read_within(deadline, move |bytes| BufReader::new(output).read_until(STARTED, bytes))?;
    let said =
        said.ok_or_else(|| io::Error::new(io::ErrorKind::TimedOut, "it did not start in time"))?;
    let said = said.strip_suffix(&[STARTED]).unwrap_or(&said);
    Ok(String::from_utf8_lossy(said).trim().to_owned())
}

pub fn read_until(
    source: impl Read + Send + 'static,
    deadline: Instant,
    most: usize,
) -> io::Result<Option<Vec<u8>>> {
    let limit = (most as u64).saturating_add(1);
    read_within(deadline, move |bytes| source.take(limit).read_to_end(bytes))
}

/// A pipe cannot be read with a timeout, so a thread reads it, and is left behind at the deadline.
fn read_within(
    deadline: Instant,
    read: impl FnOnce(&mut Vec<u8>) -> io::Result<usize> + Send + 'static,
) -> io::Result<Option<Vec<u8>>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        let outcome = read(&mut bytes);
        sender.send(outcome.map(|_| bytes))
    })?;
    receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok().transpose()
}

/// Keeps the handles that we have inherited from our own children. A harness waits for as long as
/// any process holds its hook's output.
pub fn detach() {
    for handle in (4..=LAST_INHERITED_HANDLE).step_by(4) {
        // SAFETY: the call fails for a number that is no handle, and changes only this one flag.
        unsafe { SetHandleInformation(handle as HANDLE, HANDLE_FLAG_INHERIT, 0) };
    }
}

pub fn announce_start() -> io::Result<()> {
    io::stderr().write_all(&[STARTED])?;
    for stream in [STD_OUTPUT_HANDLE, STD_ERROR_HANDLE] {
        let nowhere = File::options().write(true).open("NUL")?;
        // SAFETY: the standard library asks for a stream's handle at each use, and keeps none.
        unsafe {
            let old = GetStdHandle(stream);
            check(SetStdHandle(stream, nowhere.into_raw_handle()))?;
            CloseHandle(old);
        }
    }
    Ok(())
}

pub async fn terminated() {
    use tokio::signal::windows::{ctrl_break, ctrl_c};
    match (ctrl_c(), ctrl_break()) {
        (Ok(mut interrupt), Ok(mut terminate)) => {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        }
        _ => std::future::pending().await,
    }
}

pub fn kill(pid: u32) {
    // SAFETY: the handle is new, and open while it is used.
    unsafe {
        if let Ok(process) = own(OpenProcess(PROCESS_TERMINATE, 0, pid)) {
            TerminateProcess(process.as_raw_handle(), KILLED);
        }
    }
}

/// A status that does not fit is a failure.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(1)
}

/// The main thread has only 1 MiB.
pub fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work);
        let outcome = thread.expect("a new process can start a thread").join();
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Until it is dropped, Ctrl+C waits.
pub struct HeldSignals(());

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

unsafe extern "system" fn hold(_event: u32) -> BOOL {
    IS_INTERRUPTED.store(true, Ordering::Relaxed);
    1
}

pub fn hold_signals() -> HeldSignals {
    // SAFETY: the handler only stores a flag.
    unsafe { SetConsoleCtrlHandler(Some(hold), 1) };
    HeldSignals(())
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        // SAFETY: it removes the handler that was added.
        unsafe { SetConsoleCtrlHandler(Some(hold), 0) };
        if IS_INTERRUPTED.load(Ordering::Relaxed) {
            std::process::exit(STATUS_CONTROL_C_EXIT);
        }
    }
}

pub fn exit_status(code: i32) -> ExitStatus {
    std::os::windows::process::ExitStatusExt::from_raw(code.cast_unsigned())
}
