//! The local socket. Both ends refuse a peer that is another user.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use interprocess::ConnectWaitMode;
pub use interprocess::local_socket::Stream;
pub use interprocess::local_socket::tokio::Stream as ServerStream;
use interprocess::local_socket::traits::StreamCommon;
use interprocess::local_socket::traits::tokio::Listener as _;
use interprocess::local_socket::{ConnectOptions, GenericFilePath, ListenerOptions, ToFsName};

use super::user_id;

const CONNECT_WAIT: Duration = Duration::from_millis(100);

pub struct Listener(interprocess::local_socket::tokio::Listener);

impl Listener {
    pub async fn accept(&self) -> io::Result<ServerStream> {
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
    same_user(options.wait_mode(ConnectWaitMode::Timeout(CONNECT_WAIT)).connect_sync()?)
}

/// The process that listens at the other end, where the system tells.
pub fn peer_pid(stream: &Stream) -> Option<u32> {
    stream.peer_creds().ok()?.pid()?.try_into().ok()
}

fn same_user<S: StreamCommon>(stream: S) -> io::Result<S> {
    if stream.peer_creds()?.euid() == Some(user_id()) {
        Ok(stream)
    } else {
        Err(io::Error::other("the other end of the socket is another user's"))
    }
}
