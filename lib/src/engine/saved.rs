//! What outlives a broker, so that after a restart a session's errors are still its own and old
//! ones are still old. It is only a cache: whatever does not load is dropped.
//!
//! Two files are overwritten in turn, each with a checksum, so a kill at any moment leaves one.

use std::collections::HashMap;
use std::fs::{self, File};
use std::time::SystemTime;

use anyhow::{Context, Result};
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::agents::{self, Agents};
use super::projects::{ProjectId, ToolchainId};
use super::{Engine, Mode};
use crate::broker::wire;
use crate::checkers::routing::Purpose;
use crate::config::Environment;
use crate::files::git;
use crate::files::tree::{Content, Store};
use crate::files::workspace::Workspace;
use crate::ledger::{FindingId, History, Ledger};
use crate::platform;

const SLOTS: [&str; 2] = ["state.0", "state.1"];
const STORE: &str = "texts";

#[derive(Serialize, Deserialize)]
pub struct Saved {
    store_length: u64,
    git: git::Cursor,
    history: History,
    agents: Agents,
    environments: Vec<Environment>,
    projects: Vec<(ProjectId, AbsPath, Ledger)>,
    last_finding: FindingId,
}

#[derive(Serialize, Deserialize)]
struct Header {
    version: u64,
    sequence: u64,
    checksum: u64,
    time: SystemTime,
}

pub struct Saver {
    slots: [File; 2],
    sequence: u64,
    checksum: u64,
    /// Something may have changed since the last save.
    pub is_behind: bool,
}

type Earlier = (Saved, HashMap<AbsPath, Content>);

impl Saver {
    pub fn open(workspace: &Workspace) -> Result<(Self, Store, Option<Earlier>)> {
        let mut store = Store::new(open(workspace, STORE)?);
        let slots =
            SLOTS.iter().filter_map(|name| read_slot(&fs::read(workspace.dir.join(name)).ok()?));
        let latest = slots.max_by_key(|(header, _)| header.sequence);
        let sequence = latest.as_ref().map_or(0, |(header, _)| header.sequence);
        let is_recent =
            |header: &Header| header.time.elapsed().is_ok_and(|age| age < agents::LIFETIME);
        let earlier = latest
            .filter(|(header, _)| is_recent(header))
            .and_then(|(_, saved)| Some((store.load(saved.store_length).ok()?, saved)));
        let saver = Self {
            slots: [open(workspace, SLOTS[0])?, open(workspace, SLOTS[1])?],
            sequence,
            checksum: 0,
            is_behind: true,
        };
        if earlier.is_none() {
            saver.discard();
        }
        Ok((saver, store, earlier.map(|(files, saved)| (saved, files))))
    }

    fn write(&mut self, saved: &Saved) -> Result<()> {
        let body = wire::frame(saved)?;
        let checksum = xxh3_64(&body);
        if std::mem::replace(&mut self.checksum, checksum) != checksum {
            self.sequence += 1;
            let header = Header {
                version: wire::version(),
                sequence: self.sequence,
                checksum,
                time: SystemTime::now(),
            };
            platform::write_at(
                &self.slots[self.sequence as usize % 2],
                0,
                &[wire::frame(&header)?, body].concat(),
            )?;
        }
        Ok(())
    }

    fn discard(&self) {
        for slot in &self.slots {
            let _ = slot.set_len(0);
        }
    }
}

impl Drop for Saver {
    /// The state may be what caused the panic, and would cause the next.
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.discard();
        }
    }
}

fn open(workspace: &Workspace, name: &str) -> Result<File> {
    let path = workspace.dir.join(name);
    platform::private_file().read(true).open(&path).with_context(|| format!("cannot open {path}"))
}

fn read_slot(bytes: &[u8]) -> Option<(Header, Saved)> {
    let split = |bytes: &[u8]| {
        Some(4 + wire::frame_length(*bytes.first_chunk()?).ok()?).filter(|end| *end <= bytes.len())
    };
    let (header, rest) = bytes.split_at(split(bytes)?);
    let (header, body): (Header, _) = (wire::decode(&header[4..]).ok()?, &rest[..split(rest)?]);
    (header.version == wire::version() && header.checksum == xxh3_64(body)).then_some(())?;
    Some((header, wire::decode(&body[4..]).ok()?))
}

impl Engine {
    pub(super) fn save(&mut self) {
        if self.mode == Mode::Embedded || !self.tree.is_ready() {
            return;
        }
        self.saver.is_behind = false;
        let is_told = |id| self.agents.iter().any(|(_, agent)| agent.told.contains_key(&id));
        let in_use = self
            .toolchains
            .iter()
            .filter(|(id, _)| self.agents.iter().any(|(_, agent)| agent.toolchain == **id));
        let saved = Saved {
            store_length: self.tree.settled_length(),
            git: self.git.clone(),
            history: self.history.clone(),
            agents: self.agents_as_delivered(),
            environments: in_use
                .map(|(_, toolchain)| Environment::clone(&toolchain.environment))
                .collect(),
            projects: self
                .projects
                .iter()
                .map(|(id, project)| {
                    (*id, project.sample.clone(), project.ledger.essentials(is_told))
                })
                .collect(),
            last_finding: self.last_finding,
        };
        if let Err(error) = self.saver.write(&saved) {
            // An older state would have this broker's reports told again.
            self.saver.discard();
            log::debug!("the state was not saved: {error:#}");
        }
    }

    pub(super) fn restore(&mut self, saved: Saved) {
        (self.git, self.history, self.agents, self.last_finding) =
            (saved.git, saved.history, saved.agents, saved.last_finding);
        let toolchains: Vec<_> =
            saved.environments.into_iter().map(|environment| self.toolchain(environment)).collect();
        for (id, sample, ledger) in saved.projects {
            let leads_there = |&toolchain: &ToolchainId| {
                self.launch_of(id, toolchain, &sample, Purpose::Diagnostics)
            };
            if let Some(launch) = toolchains.iter().find_map(leads_there) {
                self.project(launch, &sample).ledger = ledger;
            }
        }
    }

    /// Drops old versions from the store, once nothing that is due needs them.
    pub(super) fn compact(&mut self) {
        if self.has_work() || !self.tree.is_wasteful() {
            return;
        }
        self.saver.discard();
        self.saver.is_behind = true;
        let _ = fs::remove_file(self.workspace.dir.join(STORE));
        if let Ok(file) = open(&self.workspace, STORE) {
            self.tree.compact(Store::new(file));
            self.history.forget();
        }
    }
}
