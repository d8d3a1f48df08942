//! Knowing that a server's answer is final. A response is a barrier; a push is not.

mod clangd;
mod general;
mod gopls;
mod pull;
mod tsserver;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, bail};
pub(super) use clangd::same_directives;
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use serde_json::Value;

use super::{Seen, Server};
use crate::config::Strategy;

/// One file's findings.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// What the findings refer to. May be empty when there are none.
    pub text: Arc<Text>,
    pub seen: Vec<Seen>,
    pub assurance: Assurance,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Assurance {
    #[default]
    Final,
    /// The server spoke and then went quiet, which proves nothing.
    Unconfirmed,
    /// The server said nothing. It may yet.
    Silent,
    /// The file cannot be checked, for this reason.
    Skipped(String),
    /// The file is part of no build, for this reason.
    Unbuilt(&'static str),
}

/// What has been learned about a server while it ran.
#[derive(Default)]
pub(super) struct Habits {
    pull: general::Pull,
    has_answered: bool,
    /// Files whose last push was about a replayed text.
    unheard: Vec<AbsPath>,
    had_import_cycle: bool,
    spoiled: bool,
}

type Raw = BTreeMap<AbsPath, (Vec<Value>, Assurance)>;

impl Server {
    /// The findings in `files`, and in any others that a whole-project server has findings in.
    pub async fn check(&mut self, files: &[AbsPath]) -> Result<BTreeMap<AbsPath, Answer>> {
        let spec = self.launch.spec.clone();
        let must_open =
            !spec.checks_unopened || matches!(spec.strategy, Strategy::Auto | Strategy::Clangd);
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
        let raw = match spec.strategy {
            Strategy::Pull => self.pull(&readable).await?,
            Strategy::Tsserver => self.ask_tsserver(&readable).await?,
            Strategy::Gopls => self.diagnose_files(&readable).await?,
            Strategy::Clangd => self.await_builds(&readable).await?,
            Strategy::Auto => self.pull_or_listen(&readable).await?,
            Strategy::Cargo | Strategy::RustAnalyzer => bail!("it is not a source of diagnostics"),
        };
        for (file, (items, assurance)) in raw {
            let (text, seen) = self.understand(&file, items);
            answers.insert(file, Answer { text, seen, assurance });
        }
        Ok(answers)
    }

    /// Makes sure that the next answer covers the files that the server has only been told about.
    pub async fn load_changes(&mut self) -> Result<()> {
        if self.launch.spec.strategy == Strategy::Gopls {
            return self.load_packages().await.map(drop);
        }
        // rust-analyzer reads them in the background, but takes an opened text at once.
        for file in std::mem::take(&mut self.documents.unloaded) {
            let _ = self.open(&file);
        }
        Ok(())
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
