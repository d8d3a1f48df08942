//! What crosses the broker's socket: a greeting that every version understands, then frames.
//!
//! Bincode has no field names, so these types avoid serde's `untagged`, `tag`, `flatten` and
//! `skip_serializing_if`. Raise `PROTOCOL` whenever any of them changes.

use std::time::Duration;

use anyhow::{Result, ensure};
use lsphook_model::event::{Event, Report};
use lsphook_model::limits;
use lsphook_model::path::AbsPath;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::check::{CheckRequest, Checked};
use super::status::Status;
use lsphook_nav as nav;
use lsphook_workspace::config::Environment;

const PROTOCOL: u32 = 5;
const MAGIC: &[u8; 4] = b"LSPH";
pub const GREETING_BYTES: usize = 13;
/// Sent by a hook once it has printed a report.
pub const DELIVERED: u8 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Greeting {
    Same,
    OtherVersion,
    /// Heeded whatever the version.
    Stop,
}

impl Greeting {
    pub fn ours(stop: bool) -> [u8; GREETING_BYTES] {
        let mut bytes = [0; GREETING_BYTES];
        bytes[..4].copy_from_slice(MAGIC);
        bytes[4] = stop.into();
        bytes[5..].copy_from_slice(&version().to_le_bytes());
        bytes
    }

    pub fn read(bytes: &[u8; GREETING_BYTES]) -> Result<Self> {
        ensure!(bytes.starts_with(MAGIC), "the other end of the socket is not lsphook");
        Ok(match bytes[4] {
            1 => Self::Stop,
            _ if *bytes == Self::ours(false) => Self::Same,
            _ => Self::OtherVersion,
        })
    }
}

pub fn version() -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(env!("CARGO_PKG_VERSION").as_bytes(), PROTOCOL.into())
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub caller: Caller,
    pub command: Command,
}

#[derive(Clone, Debug, Default, Hash, Serialize, Deserialize)]
pub struct Caller {
    pub environment: Environment,
    /// Stands in for the configured servers.
    pub server_command: Option<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Command {
    Hook(Box<HookRequest>),
    Check(CheckRequest),
    Navigate(nav::Query),
    Status { wait: bool },
    Reload,
    Ping,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HookRequest {
    pub event: Event,
    /// How much of the budget went before the request was sent.
    pub spent: Duration,
    /// From a command rather than a hook. It speaks for the agent whose shell it runs in, if any.
    pub from_command: bool,
    /// Wait this long for every dependent, since no later hook may come.
    pub patience: Option<Duration>,
    /// Where the agent's shell finds `lsphook`, if not by that name.
    pub command_path: Option<AbsPath>,
    /// Other workspaces that this event went to.
    pub elsewhere: Vec<AbsPath>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Response {
    /// The answer will come within this long of the hook's start.
    Budget(Duration),
    /// A line for someone who waits.
    Progress(String),
    Report(Delivery),
    Checked(Checked),
    Navigated(nav::Outcome),
    Status(Box<Status>),
    /// What is wrong with the configuration.
    Reloaded(Vec<String>),
    Pong {
        pid: u32,
    },
    Failed(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Delivery {
    pub report: Report,
    /// Other workspaces that the session has worked in.
    pub elsewhere: Vec<AbsPath>,
    /// Zero when there is nothing to acknowledge.
    pub receipt: u64,
}

/// The length, then the value.
pub fn frame(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; 4];
    bincode::serde::encode_into_std_write(value, &mut bytes, bincode::config::standard())?;
    let length = u32::try_from(bytes.len() - 4)?.to_le_bytes();
    frame_length(length)?;
    bytes[..4].copy_from_slice(&length);
    Ok(bytes)
}

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(bincode::serde::encode_to_vec(value, bincode::config::standard())?)
}

pub fn frame_length(prefix: [u8; 4]) -> Result<usize> {
    let length = u32::from_le_bytes(prefix) as usize;
    ensure!(
        length <= limits::SOCKET_FRAME_BYTES,
        "a message of {length} bytes is over the socket's limit"
    );
    Ok(length)
}

pub fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    // Without a limit, a few bad bytes ask for any amount of memory. It counts decoded sizes.
    let config = bincode::config::standard().with_limit::<{ 4 * limits::SOCKET_FRAME_BYTES }>();
    let (value, length) = bincode::serde::decode_from_slice(body, config)?;
    ensure!(length == body.len(), "a message has bytes after its end");
    Ok(value)
}
