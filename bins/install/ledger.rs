//! What only an install can know and an uninstall needs: which files it touched, and which of
//! their parts and folders were there before. It holds none of the user's settings.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Context, Result};
use lsphook_adapters::Harness;
use lsphook_model::path::AbsPath;
use lsphook_workspace::platform;
use serde::{Deserialize, Serialize};

use super::places::{Places, Site};

/// A file as it was before it held anything of ours. Without a record, all that is left empty goes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Found {
    pub existed: bool,
    /// The parts that we build on, each with its blanks if it was empty.
    pub parts: BTreeMap<String, Option<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub harness: String,
    /// The harness's folder that the file belongs to.
    pub folder: AbsPath,
    pub project: bool,
    pub found: Found,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    pub files: BTreeMap<AbsPath, Record>,
    made_folders: BTreeSet<AbsPath>,
}

impl Ledger {
    /// A damaged ledger must not stand in the way of an uninstall, which can do without.
    pub fn load(places: &Places) -> Self {
        let bytes = fs::read(file(places)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    /// Every site that an install has written to.
    pub fn sites(&self) -> impl Iterator<Item = Site> {
        self.files.values().filter_map(|Record { harness, folder, project, .. }| {
            Some(Site {
                harness: Harness::named(harness)?,
                folder: folder.clone(),
                project: *project,
            })
        })
    }

    /// Call before making `folder`.
    pub fn claim_missing(&mut self, folder: &AbsPath) {
        let missing = folder.ancestors().take_while(|folder| folder.symlink_metadata().is_err());
        self.made_folders.extend(missing);
    }

    /// Also removes the folders that were made for files now gone, and itself with the last file.
    pub fn save(&mut self, places: &Places) -> Result<()> {
        let file = file(places);
        if self.files.is_empty() {
            let _ = fs::remove_file(&file);
        } else {
            self.claim_missing(&places.state.join("lsphook"));
            if *self != Self::load(places) {
                platform::write_atomically(&file, &serde_json::to_vec_pretty(self)?)
                    .with_context(|| format!("cannot write {file}"))?;
            }
        }
        for folder in self.made_folders.iter().rev() {
            // Fails, as it should, for a folder that is in use.
            let _ = fs::remove_dir(folder);
        }
        Ok(())
    }
}

fn file(places: &Places) -> AbsPath {
    places.state.join("lsphook/installed.json")
}
