//! Registers the hooks in each harness's settings, and takes them out again.
//! All of a harness's files are worked out before the first is written, so one that does not parse
//! or may not be written leaves that harness as it was.

mod command;
mod json;
mod ledger;
mod places;
mod settings;
mod target;

use std::fs;

use anyhow::{Context, Result, bail};
use lsphook_adapters::Harness;
use lsphook_core::path::AbsPath;
use lsphook_core::platform;

pub use command::HooksDir;
use ledger::{Ledger, Record};
pub use places::{Places, Site};

/// One file, before and after. `None` is no file.
pub struct Change {
    pub file: AbsPath,
    pub old: Option<String>,
    pub new: Option<String>,
    record: Option<Record>,
}

/// What it takes to give one site our hooks, or to rid it of them.
#[derive(Default)]
pub struct Plan {
    /// The files that hold our hooks, before or after.
    pub files: Vec<Change>,
    /// What is left for the user to do or to know.
    pub notes: Vec<String>,
}

impl Plan {
    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.files.iter().filter(|change| change.old != change.new)
    }
}

pub struct Installer {
    pub places: Places,
    ledger: Ledger,
}

impl Installer {
    pub fn new() -> Result<Self> {
        let places = Places::locate()?;
        Ok(Self { ledger: Ledger::load(&places), places })
    }

    /// Plans an install of `hooks`, or with `None` an uninstall.
    pub fn plan(&self, site: &Site, hooks: Option<&HooksDir>) -> Result<Plan> {
        let mut plan = Plan::default();
        for target in target::targets(site, hooks)? {
            let known = self.ledger.files.get(&target.file);
            let mut found = known.map(|record| record.found.clone()).unwrap_or_default();
            let old = target::read(&target.file)?;
            let new = target.edit(old.as_deref(), &mut found)?;
            let is_read_only = target.file.metadata().is_ok_and(|it| it.permissions().readonly());
            if is_read_only && old != new {
                bail!("{} is read-only", target.file);
            }
            let holds_ours = new.as_ref().is_some_and(|text| !target.commands(text).is_empty());
            let record = holds_ours.then(|| Record {
                harness: site.harness.name().to_owned(),
                folder: site.folder.clone(),
                project: site.project,
                found,
            });
            if holds_ours || old != new {
                plan.files.push(Change { file: target.file, old, new, record });
            }
        }
        if site.harness == Harness::Codex && hooks.is_some() {
            plan.notes.push("Codex skips hooks until you trust them: start `codex` and approve them when it asks, or with /hooks.".into());
        }
        Ok(plan)
    }

    pub fn apply(&mut self, site: &Site, plan: &Plan) -> Result<()> {
        // The ledger learns of a file before it is written, and forgets it only afterwards.
        for Change { file, record, .. } in &plan.files {
            if let Some(record) = record {
                self.ledger.claim_missing(&file.join(".."));
                self.ledger.files.insert(file.clone(), record.clone());
            }
        }
        self.ledger.save(&self.places)?;
        for Change { file, new, .. } in plan.changes() {
            match new {
                Some(text) => platform::write_atomically(file, text.as_bytes()),
                // A link is the user's, even one that led nowhere.
                None => fs::remove_file(file.canonical()),
            }
            .with_context(|| format!("cannot write {file}"))?;
        }
        self.ledger.files.retain(|file, record| {
            let is_here = record.folder == site.folder && record.harness == site.harness.name();
            !is_here || plan.files.iter().any(|each| each.file == *file && each.record.is_some())
        });
        self.ledger.save(&self.places)
    }
}
