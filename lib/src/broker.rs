//! The engine behind a socket, or inside the calling process.
//!
//! Exactly one broker serves a workspace: the holder of its lock. Only that one touches the socket.

use std::fs::{File, TryLockError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::Builder;
use tokio::sync::oneshot;

use crate::engine::{Engine, Handle, Mode};
use crate::platform::{self, Listener, ServerStream, Stamp};
use crate::wire::{self, Greeting, Request, Response};
use crate::workspace::Workspace;

/// How long a client may take to send its request, or to acknowledge a report.
const CLIENT_PATIENCE: Duration = Duration::from_secs(10);
const SELF_CHECK: Duration = Duration::from_millis(500);

/// Serves until stopped or idle. `ready` is called once clients can connect. `false` if another
/// broker is serving, which for whoever wanted one is success too.
pub fn serve(workspace: &Workspace, ready: impl FnOnce()) -> Result<bool> {
    workspace.create_dirs()?;
    let open = |path| {
        File::options()
            .create(true)
            .append(true)
            .open(&path)
            .with_context(|| format!("cannot open {path}"))
    };
    // Held until the socket is bound, so that the loser of a race finds the winner listening.
    let starting = open(workspace.dir.join("starting"))?;
    starting.lock()?;
    let lock = open(workspace.lock_file())?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) if platform::connect(&workspace.socket()).is_ok() => {
            return Ok(false);
        }
        // Its holder is on the way out.
        Err(TryLockError::WouldBlock) => lock.lock()?,
        locked => locked?,
    }
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let socket = workspace.socket();
    let listener = runtime
        .block_on(async { platform::listen(&socket) })
        .with_context(|| format!("cannot listen on {socket}"))?;
    let identity = |path: &std::path::Path| Stamp::at(path).map(|stamp| stamp.inode);
    let ours = || [identity(&socket), identity(&workspace.lock_file()), identity(&workspace.root)];
    let at_start = ours();
    drop(starting);
    let (engine, handle) = Engine::new(workspace.clone(), Mode::Broker, runtime.handle().clone())?;
    ready();
    let (ended, mut engine_ended) = oneshot::channel::<()>();
    let engine = thread::spawn(move || {
        let _ended = ended;
        engine.run();
    });
    runtime.block_on(async {
        let displaced = async {
            let mut ticks = tokio::time::interval(SELF_CHECK);
            while ours() == at_start {
                ticks.tick().await;
            }
            log::info!("the socket, the lock or the workspace was removed");
        };
        tokio::select! {
            () = accept_all(listener, handle.clone()) => {}
            () = displaced => {}
            () = platform::terminated() => {}
            _ = &mut engine_ended => {}
        }
    });
    handle.shut_down();
    let outcome = engine.join();
    drop(runtime);
    // Released by the end of the process, which is what `stop` waits for.
    std::mem::forget(lock);
    if outcome.is_err() {
        bail!("the broker failed; `lsphook logs` has the cause");
    }
    Ok(true)
}

async fn accept_all(listener: Listener, handle: Handle) {
    loop {
        match listener.accept().await {
            Ok(stream) => {
                let handle = handle.clone();
                tokio::spawn(async move {
                    if let Err(error) = attend(stream, &handle).await {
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

async fn attend(mut stream: ServerStream, handle: &Handle) -> Result<()> {
    let Some(request) =
        tokio::time::timeout(CLIENT_PATIENCE, read_request(&mut stream, handle)).await??
    else {
        return Ok(());
    };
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
        let sent = stream.write_all(&frame).await;
        if let Response::Report(delivery) = response
            && delivery.receipt != 0
        {
            let read = tokio::time::timeout(CLIENT_PATIENCE, stream.read(&mut byte)).await;
            handle.receipt(
                delivery.receipt,
                sent.is_ok() && matches!(read, Ok(Ok(1))) && byte == [wire::DELIVERED],
            );
            return Ok(());
        }
    }
}

async fn read_request(stream: &mut ServerStream, handle: &Handle) -> Result<Option<Request>> {
    let mut greeting = [0; wire::GREETING_BYTES];
    stream.read_exact(&mut greeting).await?;
    let greeting = Greeting::read(&greeting)?;
    if greeting == Greeting::Stop {
        handle.shut_down();
        return Ok(None);
    }
    stream.write_all(&Greeting::ours(false)).await?;
    if greeting == Greeting::OtherVersion {
        return Ok(None);
    }
    let length = wire::frame_length(stream.read_u32_le().await?.to_le_bytes())?;
    let mut body = Vec::new();
    stream.take(length as u64).read_to_end(&mut body).await?;
    wire::decode(&body).map(Some)
}

/// The same engine for one command, where there is to be no socket. Its servers end with it.
pub struct Embedded {
    handle: Handle,
    runtime: tokio::runtime::Runtime,
    engine: Option<JoinHandle<()>>,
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
        let (engine, handle) = Engine::new(workspace, Mode::Embedded, runtime.handle().clone())?;
        Ok(Self { handle, runtime, engine: Some(thread::spawn(move || engine.run())), _dir: dir })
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
                match responses.recv().await.context("the engine failed")? {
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
        let _ = self.engine.take().map(JoinHandle::join);
    }
}
