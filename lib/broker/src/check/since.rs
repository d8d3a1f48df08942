//! The work tree's difference from a revision, as one change. Whose fault a finding is can then be
//! told as for any other change.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use lsphook_engine::commits::is_same;
use lsphook_engine::input::{ChangeSet, FileChange};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use lsphook_model::version::Version;

use lsphook_scout::{Access, Survey, edits};
use lsphook_workspace::config::{Config, PROJECT_FILE};
use lsphook_workspace::files::git::Git;
use lsphook_workspace::files::text::{self, Unreadable};
use lsphook_workspace::files::tree::{Reader, Store};
use lsphook_workspace::files::workspace::Workspace;

use crate::configuration::loader_with;

/// How many old texts are in memory at once.
const BATCH: usize = 1_000;

pub struct Since {
    pub change: ChangeSet,
    /// The configuration in force, with the revision's policy. A change cannot excuse itself.
    pub config: Arc<Config>,
    store: Reader,
}

impl Since {
    /// Waits for git and the disk.
    pub fn read(
        revision: &str,
        workspace: &Workspace,
        access: &Access,
        survey: &Survey,
    ) -> Result<Self> {
        if let Some(gap) = &survey.gap {
            bail!("--since needs the whole workspace, but {gap}");
        }
        std::fs::create_dir_all(&access.scratch)?;
        let mut store = Store::new(tempfile::tempfile_in(&access.scratch)?);
        let git = Git::around(&access.workspace, &access.environment).with_context(|| {
            format!("{revision} is not a commit here: this is not a git repository")
        })?;
        let commit = git.resolve(revision)?;
        let files = differences(&git, &commit, survey, &mut store)?;
        let mut change = ChangeSet { files, ..ChangeSet::default() };
        edits::read(&mut change, &store.reader);

        let text = git.texts(&commit, &[&workspace.root.join(PROJECT_FILE)])?.pop().flatten();
        let loader = loader_with(workspace, Ok(text.unwrap_or_default().as_str().to_owned()));
        let mut config = Config::clone(&survey.config);
        config.policy = loader.config().policy.clone();
        Ok(Self { change, config: Arc::new(config), store: store.reader })
    }

    pub fn files(&self) -> impl Iterator<Item = &AbsPath> {
        self.change.files.iter().map(|file| &file.path)
    }

    /// The revision's state, and the store of its texts.
    pub fn past(&self) -> (Vec<(AbsPath, Version)>, Reader) {
        (
            self.change.files.iter().map(|file| (file.path.clone(), file.old)).collect(),
            self.store.clone(),
        )
    }
}

fn differences(
    git: &Git<'_>,
    commit: &str,
    survey: &Survey,
    store: &mut Store,
) -> Result<Vec<FileChange>> {
    let mut then = git.files(commit)?;
    then.retain(|path| survey.config.is_source(path) || survey.config.is_manifest(path));
    let paths: BTreeSet<_> = then.iter().chain(&survey.sources).chain(&survey.manifests).collect();
    let mut files = Vec::new();
    for batch in Vec::from_iter(paths).chunks(BATCH) {
        for (&path, old) in batch.iter().zip(git.texts(commit, batch)?) {
            let new = match text::read(path) {
                Ok(text) => Some(text),
                Err(Unreadable::Missing) => None,
                Err(_) => continue,
            };
            if !is_same(old.as_ref(), new.as_ref()) {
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
