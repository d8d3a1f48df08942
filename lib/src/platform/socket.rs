//! The local socket. Both ends refuse a peer that is another user.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub use interprocess::local_socket::Stream;
pub use interprocess::local_socket::tokio::Stream as ServerStream;
use interprocess::local_socket::traits::tokio::Listener as _;
use interprocess::local_socket::traits::{Stream as _, StreamCommon};
use interprocess::local_socket::{GenericFilePath, ListenerOptions, ToFsName};

use super::user_id;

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

pub fn connect(path: &Path) -> io::Result<Stream> {
    same_user(Stream::connect(path.to_fs_name::<GenericFilePath>()?)?)
}

fn same_user<S: StreamCommon>(stream: S) -> io::Result<S> {
    if stream.peer_creds()?.euid() == Some(user_id()) {
        Ok(stream)
    } else {
        Err(io::Error::other("the other end of the socket is another user's"))
    }
}
