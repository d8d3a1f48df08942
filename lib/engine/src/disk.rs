//! What the core knows of the disk, and its one conversation with whoever looks there.
//!
//! Nothing is told and no answer is believed until a look that began after it has returned.

use std::collections::{BTreeMap, BTreeSet};

use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use crate::changes::{Author, Signature};
use crate::effect::{Claim, Depth, HookQuery, ScanRequest};
use crate::ids::{AgentId, CheckerId, HookId, JobId, Time};
use crate::input::{
    Difference, FileChange, HookNotes, JobFailure, JobResult, PartialResult, Rewrite, ScanResult,
};
use crate::sessions::{Evidence, Sessions};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Disk {
    /// What waits for the next look. `None` if nothing does.
    next: Option<Batch>,
    /// What waits for the look or the study that is under way.
    current: Option<Batch>,
    /// The claims that are being studied, each with the files that its tools called new.
    studied: Vec<(Claim, Signature, BTreeSet<AbsPath>)>,
    /// Differences that have no author yet, with when each was written if it was found late.
    unclaimed: BTreeMap<AbsPath, (Difference, Option<Time>)>,
    rewrites: BTreeMap<AbsPath, Rewrite>,
    installed: BTreeSet<CheckerId>,
    reconfigured: BTreeSet<CheckerId>,
    disturbed: BTreeSet<CheckerId>,
    has_been_read: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Batch {
    hooks: Vec<HookId>,
    notes: Vec<HookNotes>,
    queries: Vec<HookQuery>,
    words: Vec<(JobId, Word)>,
    verify: Vec<AbsPath>,
    depth: Depth,
}

/// What a checker has said, and is not believed yet.
#[derive(Clone, Serialize, Deserialize)]
pub enum Word {
    Answer(Result<JobResult, JobFailure>),
    Sign(PartialResult),
}

impl Disk {
    pub fn want_look(&mut self, depth: Depth) -> &mut Batch {
        let batch = self.next.get_or_insert_default();
        batch.depth = depth.max(batch.depth);
        batch
    }

    pub fn want_look_for(&mut self, query: HookQuery, depth: Depth) {
        let batch = self.want_look(depth);
        batch.hooks.push(query.hook);
        batch.queries.push(query);
    }

    pub fn hold_answer(&mut self, job: JobId, result: Result<JobResult, JobFailure>) {
        let batch = self.want_look(Depth::Quick);
        batch.verify.extend(result.iter().flat_map(|answer| answer.by_subject.keys().cloned()));
        batch.words.push((job, Word::Answer(result)));
    }

    pub fn hold_sign(&mut self, job: JobId, sign: PartialResult) {
        self.want_look(Depth::Quick).words.push((job, Word::Sign(sign)));
    }

    pub fn is_busy(&self) -> bool {
        self.current.is_some()
    }

    pub fn is_idle(&self) -> bool {
        self.current.is_none() && self.next.is_none()
    }

    pub fn has_been_read(&self) -> bool {
        self.has_been_read
    }

    /// Whether any old version is in use here.
    pub fn holds_versions(&self) -> bool {
        !self.unclaimed.is_empty() || !self.studied.is_empty()
    }

    pub fn disturbed(&self) -> &BTreeSet<CheckerId> {
        &self.disturbed
    }

    /// The next look, if one is wanted and none is under way.
    pub fn begin_look(&mut self) -> Option<ScanRequest> {
        let mut batch = self.next.take_if(|_| self.current.is_none())?;
        let (queries, verify) =
            (std::mem::take(&mut batch.queries), std::mem::take(&mut batch.verify));
        let look = ScanRequest { depth: batch.depth, queries, verify, ..ScanRequest::default() };
        self.current = Some(batch);
        Some(look)
    }

    /// Takes in a look. Gives what the checkers had said before it began.
    pub fn looked(&mut self, looked: ScanResult) -> Vec<(JobId, Word)> {
        for mut difference in looked.differences {
            let mut written = difference.missed_at;
            if let Some((earlier, when)) = self.unclaimed.remove(&difference.path) {
                (difference.old, written) = (earlier.old, written.and(when));
            }
            self.unclaimed.insert(difference.path.clone(), (difference, written));
        }
        self.disturbed
            .extend(looked.disturbed.iter().chain(&looked.installed).chain(&looked.reconfigured));
        for (file, rewrite) in looked.rewrites {
            let earlier = self.rewrites.entry(file).or_insert(rewrite);
            *earlier = Rewrite { adds_words: earlier.adds_words || rewrite.adds_words, ..rewrite };
        }
        self.installed.extend(looked.installed);
        self.reconfigured.extend(looked.reconfigured);
        self.has_been_read = true;
        let batch = self.current.get_or_insert_default();
        batch.notes = looked.notes;
        std::mem::take(&mut batch.words)
    }

    /// Shares the differences out among their authors, for a study. An outsider's come first.
    /// Says whether there were any.
    pub fn claim(
        &mut self,
        now: Time,
        sessions: &mut Sessions,
        present: &BTreeSet<AgentId>,
    ) -> bool {
        let mut shares = BTreeMap::<Author, (Vec<_>, BTreeSet<_>)>::new();
        for (Difference { path, old, new, .. }, written) in
            std::mem::take(&mut self.unclaimed).into_values()
        {
            let rewrite = self.rewrites.remove(&path);
            let evidence = Evidence { file: Some(&path), missed_at: written, rewrite };
            let author = sessions.author_of(evidence, present);
            shares.entry(author).or_default().0.push(FileChange::new(path, old, new));
        }
        let installer = sessions.author_of(Evidence::default(), present);
        for (author, upsets) in
            [(installer, &mut self.installed), (Author::Outsider, &mut self.reconfigured)]
        {
            if !upsets.is_empty() {
                shares.entry(author).or_default().1.append(upsets);
            }
        }
        for (author, (files, upsets)) in shares {
            let activity = sessions.activity(author);
            let claim = Claim {
                author,
                environment: activity.environment,
                files,
                named: activity.named,
                upsets,
                commands: activity.commands,
                running_for: activity.running_since.map(|since| now - since),
                agents_here_for: now - sessions.first_seen().unwrap_or(now),
            };
            self.studied.push((claim, sessions.sign(author), activity.added));
        }
        !self.studied.is_empty()
    }

    pub fn claims(&self) -> Vec<Claim> {
        self.studied.iter().map(|(claim, ..)| claim.clone()).collect()
    }

    pub fn take_studied(&mut self) -> Vec<(Signature, BTreeSet<AbsPath>)> {
        self.studied.drain(..).map(|(_, signature, added)| (signature, added)).collect()
    }

    /// Ends the look, and gives the hooks that were waiting for it and what came of their errands.
    pub fn finish(&mut self) -> (Vec<HookId>, Vec<HookNotes>) {
        if self.unclaimed.is_empty() && self.installed.is_empty() && self.reconfigured.is_empty() {
            self.disturbed.clear();
        }
        let Batch { hooks, notes, .. } = self.current.take().unwrap_or_default();
        (hooks, notes)
    }

    /// Only a study that was under way is taken up again. Then the disk is read anew.
    pub fn restart(&mut self) {
        (self.next, self.has_been_read) = (Some(Batch::default()), false);
        self.current = (!self.studied.is_empty()).then(Batch::default);
    }
}
