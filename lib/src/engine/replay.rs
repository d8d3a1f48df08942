//! A baseline after the fact: shows a server the text as it was before some change, and asks again.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use lsphook_model::finding::{Finding, Stage};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;

use super::job::Job;
use super::shadow::Shadow;
use crate::checkers::checker::Lease;
use crate::checkers::lsp::{Answer, Assurance};
use crate::config::{ServerSpec, Strategy};
use crate::files::tree::Version;
use crate::languages::impact::{Family, is_translation_unit, mentions, module_name};
use crate::ledger::{ChangeId, FileChange, Sighting};

/// A server is not asked to open more.
const MOST_FILES: usize = 1_000;
/// An open document cannot be absent, but it can be left out of every build.
const ABSENT_GO_FILE: &str = "//go:build ignore\n\npackage ignore\n";

/// Each file's name at the time, and its name now.
type Names<'a> = BTreeMap<AbsPath, &'a AbsPath>;

pub struct Replay<'a> {
    job: &'a Job,
    first: ChangeId,
    spec: Arc<ServerSpec>,
}

#[derive(Default)]
pub struct Replayed {
    /// By each file's present name. A file whose past cannot be seen is left out.
    pub sightings: BTreeMap<AbsPath, Sighting>,
    /// Every change that the server could notice was undone.
    pub exact: bool,
}

impl<'a> Replay<'a> {
    pub fn new(job: &'a Job, first: ChangeId) -> Self {
        Self { job, first, spec: job.checker.launch().spec.clone() }
    }

    pub async fn run(&self, lease: &mut Lease, files: &[AbsPath]) -> Result<Replayed> {
        let history = &self.job.history;
        let Some(before) = history.before(self.first) else { return Ok(Replayed::default()) };
        let known =
            |name: &AbsPath| before.get(name).is_none_or(|entry| entry.old != Version::Unknown);
        let names = files.iter().map(|file| (history.former_name(file, self.first).clone(), file));
        let names: Names = names.filter(|(name, _)| known(name)).collect();
        let is_seen = |path: &AbsPath| match self.spec.strategy {
            _ if self.spec.single_file => names.contains_key(path),
            // Opening a file costs a build.
            Strategy::Clangd => names.contains_key(path) || !is_translation_unit(path),
            _ => true,
        };
        let (shown, unshown): (Vec<&FileChange>, Vec<_>) = before
            .values()
            .filter(|entry| is_seen(&entry.path))
            .partition(|entry| self.spec.handles(&entry.path) && entry.old != Version::Unknown);

        let reconfigured = unshown.iter().any(|entry| self.spec.is_manifest(&entry.path));
        let reads_disk = self.spec.strategy == Strategy::Cargo;
        if let Some((workspace, dir)) = &self.job.shadow
            && (reconfigured || reads_disk)
        {
            let old = before.values().map(|entry| (&entry.path, self.job.store.string(entry.old)));
            let shadow = Shadow::build(workspace, dir, old)?;
            let answers = shadow.check(&self.job.checker, names.keys()).await?;
            return Ok(Replayed { sightings: self.sightings(answers, &names, &[]), exact: true });
        }
        if reads_disk || names.is_empty() || shown.len() > MOST_FILES {
            return Ok(Replayed::default());
        }

        let family = files.first().and_then(|file| Family::of(file));
        let is_input = |entry: &&FileChange| {
            self.spec.handles(&entry.path)
                || (family.is_some() && Family::of(&entry.path) == family)
        };
        let exact = !reconfigured
            && !unshown.iter().any(is_input)
            && !history.since(self.first).any(|change| change.installs);
        Ok(Replayed { sightings: self.show(lease, &shown, &names).await?, exact })
    }

    /// Has the running server take each of these files for what it was.
    async fn show(
        &self,
        lease: &mut Lease,
        changes: &[&FileChange],
        names: &Names<'_>,
    ) -> Result<BTreeMap<AbsPath, Sighting>> {
        let absent = if self.spec.strategy == Strategy::Gopls { ABSENT_GO_FILE } else { "" };
        let (mut texts, mut deleted) = (Vec::new(), Vec::new());
        for change in changes {
            match (change.old != Version::Absent, change.path.exists()) {
                (false, false) => continue,
                (true, false) => deleted.push(module_name(&change.path)),
                (_, true) => {}
            }
            let text = self.job.store.text(change.baseline());
            texts.push((change.path.clone(), text.unwrap_or_else(|| Text::new(absent.into()))));
        }
        let files: Vec<_> = names.keys().cloned().collect();
        let answers = lease.check_as(texts, &files).await?;
        lease.server()?.end_replay(&files);
        Ok(self.sightings(answers, names, &deleted))
    }

    fn sightings(
        &self,
        answers: BTreeMap<AbsPath, Answer>,
        names: &Names<'_>,
        deleted: &[String],
    ) -> BTreeMap<AbsPath, Sighting> {
        // Some servers look for modules only on disk. These were there at the time.
        let is_artefact = |finding: &Finding| {
            finding.stage == Stage::Parse
                && deleted.iter().any(|name| mentions(&finding.message, name))
        };
        let mut sightings = BTreeMap::new();
        for (name, answer) in
            answers.into_iter().filter(|(_, answer)| answer.assurance != Assurance::Silent)
        {
            let mut sighting = self.job.sighting(&name, &answer);
            sighting.findings.retain(|finding| !is_artefact(finding));
            sightings.insert(names.get(&name).map_or(name, |&present| present.clone()), sighting);
        }
        sightings
    }
}
