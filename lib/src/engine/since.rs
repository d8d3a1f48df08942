//! The work tree's difference from a revision, as one change by one author. Whose fault a finding
//! is can then be told as for any other change.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;

use super::{Access, Survey};
use crate::files::git::Git;
use crate::files::text;
use crate::files::text::Unreadable;
use crate::files::tree::{Reader, Store, Version};
use crate::ledger::{Author, Epoch, FileChange, History, Rank, find_moves};

const AUTHOR: Author = Author::Agent(0);
/// How many old texts are in memory at once.
const BATCH: usize = 1_000;

#[derive(Clone)]
pub struct Past {
    pub history: History,
    pub store: Reader,
    /// Empty when there is no revision to compare with.
    pub epochs: Vec<Epoch>,
}

impl Past {
    pub fn since(revision: Option<&str>, access: &Access, survey: &Survey) -> Result<Self> {
        std::fs::create_dir_all(&access.scratch)?;
        let mut store = Store::new(tempfile::tempfile_in(&access.scratch)?);
        let mut past =
            Self { history: History::default(), store: store.reader.clone(), epochs: Vec::new() };
        let Some(revision) = revision else { return Ok(past) };
        if let Some(gap) = &survey.gap {
            bail!("--since needs the whole workspace, but {gap}");
        }
        let mut files = differences(revision, access, survey, &mut store)?;
        find_moves(&mut files, &past.store, |_| false);
        let change = past.history.record(AUTHOR, files, BTreeSet::new(), false);
        past.epochs.push(Epoch::new(AUTHOR, change, Rank::Named));
        Ok(past)
    }

    pub fn files(&self) -> impl Iterator<Item = &AbsPath> {
        self.history.since(0).flat_map(|change| &change.files).map(|file| &file.path)
    }
}

fn differences(
    revision: &str,
    access: &Access,
    survey: &Survey,
    store: &mut Store,
) -> Result<Vec<FileChange>> {
    let git = Git { root: &access.workspace, environment: &access.environment };
    let commit = git.resolve(revision)?;
    let mut then = git.files(&commit)?;
    then.retain(|path| survey.config.is_source(path) || survey.config.is_manifest(path));
    let paths: BTreeSet<_> = then.iter().chain(&survey.sources).chain(&survey.manifests).collect();
    let mut files = Vec::new();
    for batch in Vec::from_iter(paths).chunks(BATCH) {
        for (&path, old) in batch.iter().zip(git.texts(&commit, batch)?) {
            let new = match text::read(path) {
                Ok(text) => Some(text),
                Err(Unreadable::Missing) => None,
                Err(_) => continue,
            };
            let is_same = match (&old, &new) {
                (Some(old), Some(new)) => old.lines().eq(new.lines()),
                _ => old == new,
            };
            if !is_same {
                let mut keep = |text: Option<Text>| {
                    text.map_or(Version::Absent, |text| {
                        store.put(path, 0, Some(text.as_str())).version
                    })
                };
                files.push(FileChange::new(path.clone(), keep(old), keep(new)));
            }
        }
    }
    Ok(files)
}
