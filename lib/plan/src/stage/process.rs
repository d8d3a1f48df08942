//! Starts the processes of the stage, within the sandbox and the time allowed.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use lsphook_model::path::AbsPath;
use lsphook_workspace::platform::{NOWHERE, ProcessGroup, exit_code};

use crate::Sandbox;

/// `readable` is what the process may read beside what the sandbox allows.
pub fn command(
    program: &Path,
    sandbox: &Sandbox,
    stage: &Path,
    readable: &[AbsPath],
) -> io::Result<Command> {
    let program = AbsPath::new(program).ok_or(io::ErrorKind::NotFound)?;
    match sandbox {
        Sandbox::Confined(rights) => {
            let mut rights = rights.clone();
            rights.network = false;
            rights.readable.extend_from_slice(readable);
            rights.writable = [stage, Path::new(NOWHERE)].iter().filter_map(AbsPath::new).collect();
            Ok(rights.command(&program))
        }
        Sandbox::Trusted => Ok(Command::new(program)),
        Sandbox::Untrusted => Err(io::Error::other("the project is not trusted")),
    }
}

/// Gives the exit status.
pub fn run(mut command: Command, limit: Duration) -> io::Result<i32> {
    command.stdin(Stdio::null());
    // Dropping the group also ends what the script has left in the background.
    let (_group, mut child) = ProcessGroup::spawn_blocking(&mut command)?;
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait()));
    match receiver.recv_timeout(limit) {
        Ok(status) => Ok(exit_code(status?).into()),
        Err(_) => {
            let message = format!("it did not end within {} s", limit.as_secs());
            Err(io::Error::new(io::ErrorKind::TimedOut, message))
        }
    }
}
