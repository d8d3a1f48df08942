//! Knowing that a server's answer is final. A response is a barrier; a push is not.

mod builds;
mod clangd;
mod general;
mod gopls;
mod notebooks;
mod pull;
mod tsserver;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, bail};
pub(super) use clangd::same_directives;
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use serde_json::Value;

use super::{Answer, Assurance, Server};
use lsphook_workspace::config::DoneWhen;
use lsphook_workspace::files::notebook::is_notebook;

/// What has been learned about a server while it ran.
#[derive(Default)]
pub(super) struct Habits {
    pull: general::Pull,
    has_answered: bool,
    /// Files whose last push was about a replayed text.
    unheard: Vec<AbsPath>,
    /// The text that each file had when it was last sent again unchanged.
    nudged: BTreeMap<AbsPath, Arc<Text>>,
    /// The messages that its last build of the project gave for each file.
    last_build: Option<BTreeMap<AbsPath, Vec<String>>>,
    /// A generation, and the files that were compiled in it ahead of the build.
    tried: (u64, Vec<AbsPath>),
    had_import_cycle: bool,
    spoiled: bool,
}

type Raw = BTreeMap<AbsPath, (Vec<Value>, Assurance)>;

impl Server {
    /// The findings in `files`, and in any others that a whole-project server has findings in.
    pub async fn check(&mut self, files: &[AbsPath]) -> Result<BTreeMap<AbsPath, Answer>> {
        let (notebooks, sources): (Vec<_>, Vec<_>) =
            files.iter().cloned().partition(|it| is_notebook(it));
        let mut answers = self.check_sources(&sources).await?;
        for file in notebooks {
            answers.insert(file.clone(), self.check_notebook(&file).await?);
        }
        Ok(answers)
    }

    /// Sets it to work on a file, so that the next check ends sooner.
    pub fn begin_check(&mut self, file: &AbsPath) -> Result<()> {
        self.open(file)?;
        if self.launch.spec.manner.done_when == DoneWhen::CompilerAnswers {
            self.prompt_tsserver(file);
        }
        Ok(())
    }

    async fn check_sources(&mut self, files: &[AbsPath]) -> Result<BTreeMap<AbsPath, Answer>> {
        let spec = self.launch.spec.clone();
        let must_open = !spec.checks_unopened
            || matches!(spec.manner.done_when, DoneWhen::Heard | DoneWhen::Rebuilt);
        let (mut answers, mut readable) = (BTreeMap::new(), Vec::new());
        for file in files {
            match must_open.then(|| self.open(file)) {
                Some(Err(error)) => {
                    let assurance = Assurance::Skipped(error.root_cause().to_string());
                    answers.insert(file.clone(), Answer { assurance, ..Answer::default() });
                }
                _ => readable.push(file.clone()),
            }
        }
        if spec.needs_changes_opened {
            let mut changed = Vec::from_iter(std::mem::take(&mut self.documents.unloaded));
            changed.retain(|file| self.open(file).is_ok());
            self.pull(&changed).await?;
        }
        let mut raw = match spec.manner.done_when {
            DoneWhen::Pulled => self.pull(&readable).await?,
            DoneWhen::CompilerAnswers => self.ask_tsserver(&readable).await?,
            DoneWhen::CommandReturns => self.diagnose_files(&readable).await?,
            DoneWhen::Rebuilt => self.await_builds(&readable).await?,
            DoneWhen::Built => self.build(&readable).await?,
            DoneWhen::Heard => self.pull_or_listen(&readable).await?,
            DoneWhen::Exited | DoneWhen::AtRest => bail!("it is not a source of diagnostics"),
        };
        self.excuse_strays(&mut raw).await?;
        if let Some(fault) = self.connection.inbox().fault.clone() {
            self.habits.spoiled = true;
            bail!("{}", self.launch.explain(&fault));
        }
        for (file, (items, assurance)) in raw {
            let (text, seen) = self.understand(&file, items);
            answers.insert(file, Answer { text, seen, assurance });
        }
        Ok(answers)
    }

    /// Makes sure that the next answer covers the files that the server has only been told about.
    pub async fn load_changes(&mut self) -> Result<()> {
        if self.launch.spec.manner.done_when == DoneWhen::CommandReturns {
            return self.load_packages().await.map(drop);
        }
        // rust-analyzer reads them in the background, but takes an opened text at once.
        for file in std::mem::take(&mut self.documents.unloaded) {
            let _ = self.open(&file);
        }
        Ok(())
    }

    /// Whether it is known to judge the text that it is sent, and not the disk's.
    pub fn heeds_texts(&self) -> bool {
        let spec = &self.launch.spec;
        let has_versions =
            || self.connection.inbox().pushes.values().any(|push| push.version.is_some());
        let is_known =
            spec.manner.done_when != DoneWhen::Heard || spec.verified || spec.single_file;
        !spec.reads_disk
            && self.syncs("change")
            && (is_known || self.habits.pull == general::Pull::Works || has_versions())
    }

    /// Its answers can no longer be trusted, and a new server's can.
    pub fn is_spoiled(&self) -> bool {
        self.habits.spoiled
    }
}

fn skipped(reason: impl ToString) -> (Vec<Value>, Assurance) {
    let reason = reason.to_string();
    (Vec::new(), Assurance::Skipped(reason.lines().take(2).collect::<Vec<_>>().join(" ")))
}
