//! A named pipe that is closed to other users and other machines. Pipes have one namespace for all
//! users, so its name is random, and a private file at the socket's path holds it.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Read, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

pub use tokio::net::windows::named_pipe::NamedPipeServer as ServerStream;
use tokio::net::windows::named_pipe::ServerOptions;
use windows_sys::Win32::Foundation::ERROR_PIPE_BUSY;
use windows_sys::Win32::Storage::FileSystem::SECURITY_IDENTIFICATION;
use windows_sys::Win32::System::Pipes::{GetNamedPipeServerProcessId, WaitNamedPipeW};

use super::{check, user, wide};
use crate::platform::write_atomically;

const PREFIX: &str = r"\\.\pipe\lsphook-";
/// Each instance of a pipe takes one client, and the broker makes the next only then.
const CONNECT_WAIT: Duration = Duration::from_secs(1);

pub struct Listener {
    name: String,
    /// The instance for the next client.
    waiting: ServerStream,
}

impl Listener {
    pub async fn accept(&mut self) -> io::Result<ServerStream> {
        let connected = self.waiting.connect().await;
        let stream = std::mem::replace(&mut self.waiting, instance(&self.name, false)?);
        connected.map(|()| stream)
    }
}

pub fn listen(path: &Path) -> io::Result<Listener> {
    let id = format!("{:016x}", RandomState::new().hash_one(path));
    let name = format!("{PREFIX}{id}");
    let waiting = instance(&name, true)?;
    write_atomically(path, id.as_bytes())?;
    Ok(Listener { name, waiting })
}

fn instance(name: &str, is_first: bool) -> io::Result<ServerStream> {
    let mut options = ServerOptions::new();
    options.first_pipe_instance(is_first).reject_remote_clients(true);
    // SAFETY: the attributes outlive the call.
    user::with_private_access(|access| unsafe {
        options.create_with_security_attributes_raw(name, access.cast())
    })
}

pub fn connect(path: &Path) -> io::Result<Stream> {
    let id = fs::read_to_string(path)?;
    let id = u64::from_str_radix(&id, 16).map_err(|_| ErrorKind::ConnectionRefused)?;
    let stream = Stream { pipe: Arc::new(open(&format!("{PREFIX}{id:016x}"))?), unfinished: None };
    // Once a broker has ended, anyone can make a pipe of its name.
    match stream.peer_pid() {
        Some(pid) if user::runs_process(pid).unwrap_or(false) => Ok(stream),
        _ => Err(ErrorKind::ConnectionRefused.into()),
    }
}

fn open(name: &str) -> io::Result<File> {
    let mut options = File::options();
    // The listener may learn who we are, and may not act in our name.
    options.read(true).write(true).security_qos_flags(SECURITY_IDENTIFICATION);
    let deadline = Instant::now() + CONNECT_WAIT;
    loop {
        match options.open(name) {
            Err(error)
                if error.raw_os_error() == Some(ERROR_PIPE_BUSY.cast_signed())
                    && Instant::now() < deadline =>
            {
                // SAFETY: the name ends in a zero.
                unsafe { WaitNamedPipeW(wide(name).as_ptr(), 50) };
            }
            opened => return opened,
        }
    }
}

/// A pipe has no timeouts, so a thread makes each transfer, and one that is late goes on.
pub struct Stream {
    pipe: Arc<File>,
    unfinished: Option<mpsc::Receiver<io::Result<Vec<u8>>>>,
}

impl Stream {
    pub fn read_within(&mut self, buffer: &mut [u8], wait: Duration) -> io::Result<usize> {
        let read = self.transfer(buffer, wait, |mut pipe, bytes| pipe.read(bytes))?;
        buffer[..read.len()].copy_from_slice(&read);
        Ok(read.len())
    }

    pub fn write_within(&mut self, bytes: &[u8], wait: Duration) -> io::Result<usize> {
        Ok(self.transfer(bytes, wait, |mut pipe, bytes| pipe.write(bytes))?.len())
    }

    /// Gives the bytes that were moved.
    fn transfer(
        &mut self,
        bytes: &[u8],
        wait: Duration,
        step: fn(&File, &mut [u8]) -> io::Result<usize>,
    ) -> io::Result<Vec<u8>> {
        let receiver = match self.unfinished.take() {
            Some(receiver) => receiver,
            None => {
                let (sender, receiver) = mpsc::channel();
                let pipe = self.pipe.clone();
                let mut bytes = bytes.to_vec();
                std::thread::Builder::new().spawn(move || {
                    let count = step(&pipe, &mut bytes);
                    sender.send(count.map(|count| bytes[..count].to_vec()))
                })?;
                receiver
            }
        };
        receiver.recv_timeout(wait).unwrap_or_else(|_| {
            self.unfinished = Some(receiver);
            Err(ErrorKind::TimedOut.into())
        })
    }

    /// The system answers only while no transfer is under way.
    pub fn peer_pid(&self) -> Option<u32> {
        if self.unfinished.is_some() {
            return None;
        }
        let mut pid = 0;
        // SAFETY: the pipe is open, and the call writes only the number.
        check(unsafe { GetNamedPipeServerProcessId(self.pipe.as_raw_handle(), &mut pid) }).ok()?;
        Some(pid)
    }
}
