//! Asks a server for findings, by its strategy.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use lsphook_model::path::AbsPath;
use lsphook_tools::answer::{Answer, Assurance};
use lsphook_workspace::files::notebook::is_notebook;

use crate::Server;

impl Server {
    /// The findings in `files`, and in any others that a whole-project server has findings in.
    pub async fn check(&mut self, files: &[AbsPath]) -> Result<BTreeMap<AbsPath, Answer>> {
        let (notebooks, sources): (Vec<_>, Vec<_>) =
            files.iter().cloned().partition(|file| is_notebook(file));
        let mut answers = self.check_sources(&sources).await?;
        for file in notebooks {
            answers.insert(file.clone(), self.check_notebook(&file).await?);
        }
        Ok(answers)
    }

    pub(crate) async fn check_sources(
        &mut self,
        files: &[AbsPath],
    ) -> Result<BTreeMap<AbsPath, Answer>> {
        let must_open = !self.spec().checks_unopened || self.behaviour.needs_open_files;
        let mut answers = BTreeMap::new();
        let mut readable = Vec::new();
        for file in files {
            if must_open && let Err(error) = self.open(file) {
                let assurance = Assurance::Skipped(error.root_cause().to_string());
                answers.insert(file.clone(), Answer { assurance, ..Answer::default() });
            } else {
                readable.push(file.clone());
            }
        }
        let reports = self.strategy.diagnose(self, &readable).await?;
        let fault = self.connection.inbox().fault.clone();
        if let Some(fault) = fault {
            self.is_spoiled = true;
            bail!("{}", self.launch.explain(&fault));
        }
        for (file, report) in reports {
            let answer = self.understand(&file, report);
            answers.insert(file, answer);
        }
        Ok(answers)
    }

    /// Sets it to work on a file, so that the next check ends sooner.
    pub fn begin_check(&mut self, file: &AbsPath) -> Result<()> {
        self.open(file)?;
        self.strategy.begin_check(self, file);
        Ok(())
    }

    /// See [`crate::Strategy::try_alone`].
    pub async fn try_alone(&mut self, files: &[AbsPath]) -> Option<BTreeMap<AbsPath, Answer>> {
        self.strategy.try_alone(self, files).await
    }

    /// Makes sure that the next answer covers the files that the server has only been told about.
    pub async fn load_changes(&mut self) -> Result<()> {
        self.strategy.load_changes(self).await
    }

    /// Whether it is known to judge the text that it is sent, and not the disk's.
    pub fn heeds_texts(&self) -> bool {
        let spec = &self.launch.spec;
        let has_versions =
            || self.connection.inbox().pushes.values().any(|push| push.version.is_some());
        let is_known = !self.behaviour.is_unknown || spec.verified || spec.single_file;
        !spec.reads_disk()
            && self.syncs("change")
            && (is_known || self.answers_pulls() || has_versions())
    }
}
