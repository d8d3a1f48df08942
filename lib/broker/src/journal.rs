//! What outlives a broker, so that a session's errors are still its own after a restart, and old
//! ones still old. It is a copy of the engine, and then each input that the engine has had since.
//!
//! It is only a cache. Each record has a checksum, and reading ends at the first that is not whole.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::time::Duration;

use anyhow::Result;
use lsphook_engine::ids::Time;
use lsphook_engine::{Engine, Input};
use lsphook_model::path::AbsPath;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::wire;
use lsphook_scout::Saved;
use lsphook_workspace::files::workspace::Workspace;
use lsphook_workspace::platform;

/// No session goes on after so long a pause.
const LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// A new copy of the engine is made once the inputs outweigh the last one by this much.
const SLACK_BYTES: usize = 256 << 10;

pub struct Journal {
    path: AbsPath,
    /// `None` while nothing is saved, as on a full disk.
    file: Option<BufWriter<File>>,
    /// How many bytes of inputs it takes before a new copy is due.
    room: usize,
    saved: Saved,
}

/// Where an earlier broker was.
pub struct Earlier {
    pub core: Engine,
    pub saved: Saved,
    pub time: Time,
}

impl Journal {
    /// Nothing is saved before the first [`Self::renew`].
    pub fn open(workspace: &Workspace, saved: Saved) -> Self {
        Self { path: path(workspace), file: None, room: 0, saved }
    }

    pub fn read(workspace: &Workspace, now: Time) -> Option<Earlier> {
        let bytes = fs::read(path(workspace)).ok()?;
        // What it holds may be the cause of a crash, and would then be that of the next.
        fs::remove_file(path(workspace)).ok()?;
        let mut rest = bytes.as_slice();
        let (mut time, mut core, mut saved): (Time, Engine, Saved) = next_record(&mut rest)?;
        while let Some((then, input, newer)) = next_record::<(_, _, Option<_>)>(&mut rest) {
            core.step(then, input);
            if let Some(newer) = newer {
                saved.update(newer);
            }
            time = then;
        }
        (now - time < LIFETIME).then_some(Earlier { core, saved, time })
    }

    /// `saved` is the scout's state, if the input comes with one.
    pub fn append(&mut self, now: Time, input: &Input, saved: Option<Saved>) {
        if let Some(file) = &mut self.file {
            match write_record(file, &(now, input, &saved)) {
                Ok(bytes) => self.room = self.room.saturating_sub(bytes),
                Err(error) => self.give_up(&error),
            }
        }
        if let Some(saved) = saved {
            self.saved.update(saved);
        }
    }

    /// A kill at any later moment leaves all that was appended.
    pub fn flush(&mut self) {
        if let Some(Err(error)) = self.file.as_mut().map(BufWriter::flush) {
            self.give_up(&error.into());
        }
    }

    /// Starts again from a copy of the engine, if that is due.
    pub fn renew(&mut self, now: Time, core: &Engine) {
        if self.room == 0 {
            // Not every file system lets an open file be replaced.
            self.file = None;
        }
        let copy = || -> Result<_> {
            let fresh = self.path.with_extension("new");
            let mut file = BufWriter::new(platform::private_file().truncate(true).open(&fresh)?);
            let bytes = write_record(&mut file, &(now, core, &self.saved))?;
            file.flush()?;
            platform::replace(&fresh, &self.path)?;
            Ok((Some(file), bytes + SLACK_BYTES))
        };
        match (self.room == 0).then(copy) {
            Some(Ok(renewed)) => (self.file, self.room) = renewed,
            Some(Err(error)) => self.give_up(&error),
            None => {}
        }
    }

    /// An older state would have this broker's reports told again.
    pub fn give_up(&mut self, cause: &anyhow::Error) {
        log::debug!("the state is not saved: {cause:#}");
        (self.file, self.room) = (None, 0);
        let _ = fs::remove_file(&self.path);
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.give_up(&anyhow::anyhow!("it may be the cause of a panic"));
        }
    }
}

fn path(workspace: &Workspace) -> AbsPath {
    workspace.dir.join("journal")
}

/// Another version's records fail it too.
fn checksum(body: &[u8]) -> [u8; 8] {
    xxh3_64_with_seed(body, wire::version()).to_le_bytes()
}

fn write_record(file: &mut impl Write, value: &impl Serialize) -> Result<usize> {
    let body = bincode::serde::encode_to_vec(value, bincode::config::standard())?;
    file.write_all(&[(body.len() as u64).to_le_bytes(), checksum(&body)].concat())?;
    file.write_all(&body)?;
    Ok(body.len())
}

fn next_record<T: DeserializeOwned>(bytes: &mut &[u8]) -> Option<T> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (sum, rest) = rest.split_first_chunk()?;
    let (body, rest) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
    *bytes = rest;
    let decoded = (*sum == checksum(body))
        .then(|| bincode::serde::decode_from_slice(body, bincode::config::standard()));
    Some(decoded?.ok()?.0)
}
