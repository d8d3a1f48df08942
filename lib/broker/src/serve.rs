//! The broker behind a socket, or inside the calling process.
//!
//! Exactly one broker serves a workspace: the holder of its lock. Only that one touches the socket.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use lsphook_model::path::AbsPath;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::Builder;
use tokio::sync::{Notify, oneshot};

use crate::decider::{Decider, Handle, Mode};
use crate::housekeeping;
use crate::wire::{self, Caller, Command, Greeting, Request, Response};
use lsphook_workspace::files::workspace::Workspace;
use lsphook_workspace::platform::{self, Listener, ServerStream, Stamp};

/// How long a client may take to send its request, or to acknowledge a report.
const CLIENT_PATIENCE: Duration = Duration::from_secs(10);
const SELF_CHECK: Duration = Duration::from_millis(500);
/// How long a broker may take to start, or to save its state and leave.
const HANDOVER: Duration = Duration::from_secs(8);
/// Housekeeping first lets the servers start.
const FIRST_SWEEP: Duration = Duration::from_secs(3);
const NEXT_SWEEP: Duration = Duration::from_secs(900);
/// What a sweep leaves undone when the broker ends, the next one does.
const SWEEP_GRACE: Duration = Duration::from_millis(50);

/// Serves until stopped or idle. `ready` is called once clients can connect. `false` if another
/// broker is serving, which for whoever wanted one is success too.
pub fn serve(workspace: &Workspace, ready: impl FnOnce()) -> Result<bool> {
    platform::share_one_heap();
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let Some((lease, listener)) = runtime.block_on(async { Lease::acquire(workspace) })? else {
        return Ok(false);
    };
    let (decider, handle) =
        Decider::new(workspace.clone(), Mode::Broker, runtime.handle().clone())?;
    ready();
    let (ended, mut decider_ended) = oneshot::channel();
    thread::spawn(move || {
        decider.run();
        ended.send(())
    });
    let service = Arc::new(Service { handle, stop: Notify::new() });
    let (was_idle, ended_well) = runtime.block_on(async {
        tokio::select! {
            () = accept_all(listener, &lease, &service) => {}
            () = check_self(workspace, &lease, &service.handle) => {}
            () = keep_house(workspace) => {}
            () = service.stop.notified() => {}
            () = platform::terminated() => {}
            ended = &mut decider_ended => return (ended.is_ok(), ended.is_ok()),
        }
        service.handle.shut_down();
        (false, matches!(tokio::time::timeout(HANDOVER, decider_ended).await, Ok(Ok(()))))
    });
    runtime.shutdown_timeout(SWEEP_GRACE);
    if was_idle {
        drop(lease);
        housekeeping::sweep(workspace);
    } else {
        // The end of the process releases the lock, which is what `stop` waits for.
        std::mem::forget(lease);
    }
    if !ended_well {
        bail!("the broker failed; `lsphook logs` has the cause");
    }
    Ok(true)
}

/// The right to serve a workspace. It lapses when the lock, the socket or the workspace is removed.
struct Lease {
    inodes: [(AbsPath, Option<u64>); 3],
    /// While they are open, no new file can get their inodes.
    _held: [File; 2],
}

impl Lease {
    fn acquire(workspace: &Workspace) -> Result<Option<(Self, Listener)>> {
        workspace.create_dirs()?;
        let take = |path: AbsPath| {
            let file = platform::private_file().open(&path);
            file.and_then(|file| lock_within(file, HANDOVER))
                .with_context(|| format!("cannot lock {path}"))
        };
        let (root, socket) = (workspace.root.clone(), workspace.socket());
        let is_served = || platform::connect(&socket).is_ok() && !workspace.is_surely_unserved();
        if is_served() {
            return Ok(None);
        }
        // Held until the socket is bound, so that the loser of a race finds the winner listening.
        let starting = take(workspace.dir.join("starting"));
        if is_served() {
            return Ok(None);
        }
        let _starting = starting?;
        // Anyone who still holds it is on the way out.
        let lock = take(workspace.lock_file())?;
        let inode = |file: &File| Stamp::of_file(file).ok().map(|stamp| stamp.inode);
        if inode(&lock) != inode_at(&workspace.lock_file()) {
            // Its folder was removed meanwhile.
            return Self::acquire(workspace);
        }
        workspace.note_lock_holder();
        let _ = fs::remove_file(workspace.unanswered_file());
        let folder = platform::open_folder(&root).with_context(|| format!("cannot open {root}"))?;
        let listener =
            platform::listen(&socket).with_context(|| format!("cannot listen on {socket}"))?;
        let inodes = [
            (workspace.lock_file(), inode(&lock)),
            (root, inode(&folder)),
            (socket.clone(), inode_at(&socket)),
        ];
        Ok(Some((Self { inodes, _held: [lock, folder] }, listener)))
    }

    fn has_lapsed(&self) -> bool {
        let removed = self.inodes.iter().find(|(path, inode)| inode_at(path) != *inode);
        removed.inspect(|(path, _)| log::info!("{path} was removed")).is_some()
    }
}

/// Gives the file back once it is locked.
fn lock_within(file: File, wait: Duration) -> io::Result<File> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            let (sender, locked) = mpsc::channel();
            thread::spawn(move || sender.send(file.lock().map(|()| file)));
            locked.recv_timeout(wait).map_err(|_| ErrorKind::TimedOut)?
        }
        locked => Ok(locked.map(|()| file)?),
    }
}

fn inode_at(path: &AbsPath) -> Option<u64> {
    Stamp::at(path).map(|stamp| stamp.inode)
}

/// Ends when the lease lapses. Until then, shows doubting clients that the decider is alive.
async fn check_self(workspace: &Workspace, lease: &Lease, handle: &Handle) {
    while !lease.has_lapsed() {
        if workspace.unanswered_file().exists() {
            let ping = Request { caller: Caller::default(), command: Command::Ping };
            handle.submit(ping).recv().await;
            let _ = fs::remove_file(workspace.unanswered_file());
        }
        tokio::time::sleep(SELF_CHECK).await;
    }
}

async fn keep_house(workspace: &Workspace) {
    tokio::time::sleep(FIRST_SWEEP).await;
    loop {
        let workspace = workspace.clone();
        let _ = tokio::task::spawn_blocking(move || housekeeping::sweep(&workspace)).await;
        tokio::time::sleep(NEXT_SWEEP).await;
    }
}

/// What a client can reach.
struct Service {
    handle: Handle,
    stop: Notify,
}

async fn accept_all(mut listener: Listener, lease: &Lease, service: &Arc<Service>) {
    loop {
        match listener.accept().await {
            Ok(_) if lease.has_lapsed() => return,
            Ok(stream) => {
                let service = service.clone();
                tokio::spawn(async move {
                    if let Err(error) = serve_client(stream, &service).await {
                        log::debug!("a client was dropped: {error:#}");
                    }
                });
            }
            Err(error) => {
                log::warn!("a connection was refused: {error}");
                // Out of descriptors, most likely, and nothing signals when one is free.
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        }
    }
}

async fn serve_client(mut stream: ServerStream, service: &Service) -> Result<()> {
    let Some(request) =
        tokio::time::timeout(CLIENT_PATIENCE, read_request(&mut stream, service)).await??
    else {
        return Ok(());
    };
    let handle = &service.handle;
    let mut responses = handle.submit(request);
    let mut byte = [0];
    loop {
        let response = tokio::select! {
            biased;
            response = responses.recv() => response,
            _ = stream.read(&mut byte) => {
                // A report may have been made for a client that is gone.
                responses.close();
                responses.recv().await
            }
        };
        let Some(response) = response else { return Ok(()) };
        let frame = wire::frame(&response)
            .or_else(|error| wire::frame(&Response::Failed(error.to_string())))?;
        let sent = tokio::time::timeout(CLIENT_PATIENCE, stream.write_all(&frame)).await;
        let sent = matches!(sent, Ok(Ok(())));
        if let Response::Report(delivery) = response
            && delivery.receipt != 0
        {
            let read = tokio::time::timeout(CLIENT_PATIENCE, stream.read(&mut byte)).await;
            handle.receipt(
                delivery.receipt,
                sent && matches!(read, Ok(Ok(1))) && byte == [wire::DELIVERED],
            );
            return Ok(());
        }
    }
}

async fn read_request(stream: &mut ServerStream, service: &Service) -> Result<Option<Request>> {
    let mut greeting = [0; wire::GREETING_BYTES];
    stream.read_exact(&mut greeting).await?;
    let greeting = Greeting::read(&greeting)?;
    if greeting == Greeting::Stop {
        service.stop.notify_one();
        return Ok(None);
    }
    stream.write_all(&Greeting::ours(false)).await?;
    if greeting == Greeting::OtherVersion {
        return Ok(None);
    }
    let length = wire::frame_length(stream.read_u32_le().await?.to_le_bytes())?;
    // The length is only a claim, so no more than this is set aside for it.
    let mut body = Vec::with_capacity(length.min(64 << 10));
    stream.take(length as u64).read_to_end(&mut body).await?;
    wire::decode(&body).map(Some)
}

/// The same broker for one command, where there is to be no socket. Its servers end with it.
pub struct Embedded {
    handle: Handle,
    runtime: tokio::runtime::Runtime,
    decider: Option<JoinHandle<()>>,
    _dir: tempfile::TempDir,
}

impl Embedded {
    pub fn start(workspace: &Workspace) -> Result<Self> {
        let dir = tempfile::Builder::new()
            .prefix("lsphook-")
            .tempdir()
            .context("there is no temporary folder to work in")?;
        let mut workspace = workspace.clone();
        workspace.dir = workspace.root.join(dir.path());
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (decider, handle) = Decider::new(workspace, Mode::Embedded, runtime.handle().clone())?;
        Ok(Self { handle, runtime, decider: Some(thread::spawn(move || decider.run())), _dir: dir })
    }

    pub fn ask(
        &self,
        request: Request,
        timeout: Duration,
        progress: impl Fn(&str),
    ) -> Result<Response> {
        let mut responses = self.handle.submit(request);
        let answer = async {
            loop {
                match responses.recv().await.context("the broker failed")? {
                    Response::Budget(_) => {}
                    Response::Progress(line) => progress(&line),
                    response => return Ok(response),
                }
            }
        };
        let answer = self.runtime.block_on(async { tokio::time::timeout(timeout, answer).await });
        answer.map_err(|_| crate::client::Unreachable::TimedOut)?
    }
}

impl Drop for Embedded {
    fn drop(&mut self) {
        self.handle.shut_down();
        // The runtime must turn, for the servers to be asked to end.
        let decider = self.decider.take();
        let _ =
            self.runtime.block_on(self.runtime.spawn_blocking(|| decider.map(JoinHandle::join)));
    }
}
