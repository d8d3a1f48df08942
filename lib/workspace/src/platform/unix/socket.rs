//! The local socket. Both ends refuse a peer that is another user.

use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use interprocess::ConnectWaitMode;
pub use interprocess::local_socket::tokio::Stream as ServerStream;
use interprocess::local_socket::traits::tokio::Listener as _;
use interprocess::local_socket::traits::{Stream as _, StreamCommon};
use interprocess::local_socket::{ConnectOptions, GenericFilePath, ListenerOptions, ToFsName};

use super::user_id;

const CONNECT_WAIT: Duration = Duration::from_millis(100);

pub struct Listener(interprocess::local_socket::tokio::Listener);

impl Listener {
    pub async fn accept(&mut self) -> io::Result<ServerStream> {
        same_user(self.0.accept().await?)
    }
}

/// Replaces whatever is at `path`, so hold the broker's lock first.
pub fn listen(path: &Path) -> io::Result<Listener> {
    let _ = std::fs::remove_file(path);
    let options = ListenerOptions::new().name(path.to_fs_name::<GenericFilePath>()?);
    // By the time we exit, the path may be a newer broker's.
    let listener = options.reclaim_name(false).create_tokio()?;
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o600))?;
    Ok(Listener(listener))
}

/// Fails at once if the listener's queue is full.
pub fn connect(path: &Path) -> io::Result<Stream> {
    let options = ConnectOptions::new().name(path.to_fs_name::<GenericFilePath>()?);
    let stream = options.wait_mode(ConnectWaitMode::Timeout(CONNECT_WAIT)).connect_sync()?;
    same_user(stream).map(Stream)
}

/// A client's end. A call that has timed out must be made again before any other.
pub struct Stream(interprocess::local_socket::Stream);

impl Stream {
    pub fn read_within(&mut self, buffer: &mut [u8], wait: Duration) -> io::Result<usize> {
        // On macOS this fails once the peer has closed, with its answer still there to read.
        let _ = self.0.set_recv_timeout(Some(wait));
        self.0.read(buffer)
    }

    pub fn write_within(&mut self, bytes: &[u8], wait: Duration) -> io::Result<usize> {
        self.0.set_send_timeout(Some(wait))?;
        self.0.write(bytes)
    }

    /// The process that listens at the other end, where the system tells.
    #[cfg(not(target_os = "macos"))]
    pub fn peer_pid(&self) -> Option<u32> {
        self.0.peer_creds().ok()?.pid()?.try_into().ok()
    }

    #[cfg(target_os = "macos")]
    pub fn peer_pid(&self) -> Option<u32> {
        use std::os::fd::{AsFd, AsRawFd};

        let interprocess::local_socket::Stream::UdSocket(socket) = &self.0;
        let mut pid: libc::pid_t = 0;
        let mut length = size_of_val(&pid) as libc::socklen_t;
        // SAFETY: the socket is open, and the call writes at most `length` bytes to `pid`.
        let status = unsafe {
            libc::getsockopt(
                socket.as_fd().as_raw_fd(),
                libc::SOL_LOCAL,
                libc::LOCAL_PEERPID,
                (&raw mut pid).cast(),
                &mut length,
            )
        };
        if status == 0 { pid.try_into().ok() } else { None }
    }
}

fn same_user<S: StreamCommon>(stream: S) -> io::Result<S> {
    if stream.peer_creds()?.euid() == Some(user_id()) {
        Ok(stream)
    } else {
        Err(io::Error::other("the other end of the socket is another user's"))
    }
}
