//! Registers the hooks in each harness's settings, and takes them out again.
//! All of a harness's files are worked out before the first is written, so one that does not parse
//! or is read-only leaves that harness as it was.

mod aider;
mod codex;
mod command;
mod footprint;
mod json;
mod layout;
mod ledger;
mod package;
mod places;
mod problem;
#[cfg(test)]
mod properties;
mod quoting;
mod settings;
pub mod status;
mod target;

use std::fs;

use anyhow::{Context, Result, bail};
pub use codex::{SKIPS_UNTRUSTED, TRUST_STEP};
pub use command::HooksDir;
pub use footprint::Footprint;
use ledger::{Ledger, Record};
use lsphook_adapters::Harness;
use lsphook_model::path::AbsPath;
use lsphook_workspace::config::Environment;
use lsphook_workspace::platform;
pub use package::Package;
pub use places::{Places, Site};
pub use problem::{Kind, Problem};
use target::{Form, Target};

/// One file, before and after. `None` is no file.
pub struct Change {
    pub file: AbsPath,
    pub old: Option<String>,
    pub new: Option<String>,
    executable: bool,
    /// `None` if the file is left with nothing of ours.
    record: Option<Record>,
}

/// What it takes to give one site our hooks, or to rid it of them.
#[derive(Default)]
pub struct Plan {
    /// The files that hold our hooks, before or after.
    pub files: Vec<Change>,
    /// The hooks that are left out because the user's own are in their place.
    pub obstacles: Vec<Problem>,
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
    /// For the user who runs this process.
    pub fn new() -> Result<Self> {
        Self::with(Environment::capture(|_| false))
    }

    pub fn with(environment: Environment) -> Result<Self> {
        let places = Places::new(environment)?;
        let mut ledger = Ledger::load(&places);
        // The runtime state goes there.
        ledger.claim_missing(&places.cache);
        Ok(Self { ledger, places })
    }

    /// The user's site of each harness, and every other that an install has written to.
    pub fn all_sites(&self) -> Vec<Site> {
        let mut sites = Harness::ALL.map(|harness| self.places.site(harness, None)).to_vec();
        for site in self.ledger.sites() {
            if !sites.contains(&site) {
                sites.push(site);
            }
        }
        sites
    }

    /// Plans an install of `hooks`, or with `None` an uninstall.
    pub fn plan(&self, site: &Site, hooks: Option<&HooksDir>) -> Result<Plan> {
        let mut plan = Plan::default();
        for target in layout::targets(&self.places, site, hooks)? {
            if target.wants_nothing() && !self.may_hold_ours(&target) {
                continue;
            }
            let old = target::read(&target.file)?;
            if let Some(obstacle) = target.obstacle(old.as_deref()) {
                plan.obstacles.push(obstacle);
                continue;
            }
            let known = self.ledger.files.get(&target.file);
            let mut found = known.map(|record| record.found.clone()).unwrap_or_default();
            let new = target.edit(old.as_deref(), &mut found)?;
            let record = (!target.wants_nothing()).then(|| Record {
                harness: site.harness.name().to_owned(),
                folder: site.folder.clone(),
                project: site.project,
                found,
            });
            if record.is_some() || old != new {
                let executable = matches!(target.form, Form::Script(_));
                plan.files.push(Change { file: target.file, old, new, executable, record });
            }
        }
        Ok(plan)
    }

    pub fn apply(&mut self, site: &Site, plan: &Plan) -> Result<()> {
        for Change { file, .. } in plan.changes() {
            if file.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
                bail!("{file} is read-only; `--dry-run` shows the change to make");
            }
        }
        // The ledger learns of a file before it is written, and forgets it only afterwards.
        for Change { file, record, .. } in &plan.files {
            if let Some(record) = record {
                self.ledger.claim_missing(&file.join(".."));
                self.ledger.files.insert(file.clone(), record.clone());
            }
        }
        self.ledger.save(&self.places)?;
        for change in plan.changes() {
            write(change).with_context(|| format!("cannot write {}", change.file))?;
        }
        self.ledger.files.retain(|file, record| {
            let is_here = record.folder == site.folder && record.harness == site.harness.name();
            !is_here || plan.files.iter().any(|each| each.file == *file && each.record.is_some())
        });
        self.ledger.save(&self.places)
    }

    /// Copies a package's binaries for the hooks. Returns whether that replaced others.
    pub fn copy(&mut self, package: &Package) -> Result<bool> {
        self.ledger.claim_missing(&self.places.copied_binaries());
        package.copy(&self.places)
    }

    /// Removes the folders that were made for our files and are empty now.
    pub fn tidy(&mut self) -> Result<()> {
        self.ledger.save(&self.places)
    }

    /// A broken file that is plainly none of our business must not stop an uninstall.
    fn may_hold_ours(&self, target: &Target) -> bool {
        match fs::read(&target.file) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).contains("--harness"),
            Err(_) => self.ledger.files.contains_key(&target.file),
        }
    }
}

fn write(Change { file, new, executable, .. }: &Change) -> std::io::Result<()> {
    // A link is the user's, even one that led nowhere.
    let Some(text) = new else { return fs::remove_file(file.canonical()) };
    platform::write_atomically(file, text.as_bytes())?;
    if *executable { platform::make_executable(file) } else { Ok(()) }
}
