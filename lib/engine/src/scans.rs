//! The scans of the disk: the one under way, what waits for the next, and the differences that
//! have no author yet.
//!
//! No hook is answered, and no checker is believed, until a scan that began after it has returned.

use std::collections::{BTreeMap, BTreeSet};

use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use crate::changes::{Author, Authorship};
use crate::effect::{Claim, Depth, HookQuery, ScanRequest};
use crate::ids::{AgentId, CheckerId, HookId, JobId, Time};
use crate::input::{
    Difference, FileChange, HookNotes, JobFailure, JobResult, PartialResult, Rewrite, ScanResult,
};
use crate::sessions::{Evidence, Sessions};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scans {
    /// What waits for the next scan. `None` if nothing does.
    next: Option<Batch>,
    /// What waits for the scan or the analysis that is under way.
    current: Option<Batch>,
    /// The claims that are being analysed.
    claimed: Vec<Claimed>,
    unclaimed: BTreeMap<AbsPath, Difference>,
    rewrites: BTreeMap<AbsPath, Rewrite>,
    /// These three are as in a [`ScanResult`], and gather until they are claimed.
    installed: BTreeSet<CheckerId>,
    reconfigured: BTreeSet<CheckerId>,
    disturbed: BTreeSet<CheckerId>,
    has_read_disk: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Batch {
    hooks: Vec<HookId>,
    queries: Vec<HookQuery>,
    notes: Vec<HookNotes>,
    messages: Vec<(JobId, JobMessage)>,
    verify: Vec<AbsPath>,
    depth: Depth,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Claimed {
    claim: Claim,
    pub by: Authorship,
    /// The files that the author's tools called new.
    pub added: BTreeSet<AbsPath>,
}

/// What a job has said, and is not believed yet.
#[derive(Clone, Serialize, Deserialize)]
pub enum JobMessage {
    Result(JobResult),
    Failure(JobFailure),
    Partial(PartialResult),
}

impl JobMessage {
    /// The files that it is about or quotes. A subject may be a whole project, which is no file.
    fn files(&self) -> BTreeSet<&AbsPath> {
        match self {
            Self::Result(JobResult { by_subject, .. }) => {
                by_subject.keys().chain(by_subject.values().flat_map(BTreeMap::keys)).collect()
            }
            Self::Partial(
                PartialResult::EditIsBroken(found) | PartialResult::ErrorsSoFar(found),
            ) => found.keys().collect(),
            Self::Partial(PartialResult::EditIsClean) | Self::Failure(_) => BTreeSet::new(),
        }
    }
}

/// One author's share of what has changed.
#[derive(Default)]
struct Share {
    files: Vec<FileChange>,
    upsets: BTreeSet<CheckerId>,
}

impl Scans {
    pub fn request(&mut self, depth: Depth) {
        self.next_batch(depth);
    }

    pub fn request_for_hook(&mut self, query: HookQuery, depth: Depth) {
        let batch = self.next_batch(depth);
        batch.hooks.push(query.hook);
        batch.queries.push(query);
    }

    /// Keeps the message until a scan has shown that the disk did not change under the job.
    pub fn hold(&mut self, job: JobId, message: JobMessage) {
        let batch = self.next_batch(Depth::Quick);
        batch.verify.extend(message.files().into_iter().cloned());
        batch.messages.push((job, message));
    }

    fn next_batch(&mut self, depth: Depth) -> &mut Batch {
        let batch = self.next.get_or_insert_default();
        batch.depth = depth.max(batch.depth);
        batch
    }

    pub fn is_busy(&self) -> bool {
        self.current.is_some()
    }

    pub fn is_idle(&self) -> bool {
        self.current.is_none() && self.next.is_none()
    }

    pub fn has_read_disk(&self) -> bool {
        self.has_read_disk
    }

    /// Whether any old version of a file is in use here.
    pub fn holds_versions(&self) -> bool {
        !self.unclaimed.is_empty() || !self.claimed.is_empty()
    }

    pub fn disturbed(&self) -> &BTreeSet<CheckerId> {
        &self.disturbed
    }

    /// The next scan, if one is wanted and none is under way.
    pub fn begin(&mut self) -> Option<ScanRequest> {
        if self.is_busy() {
            return None;
        }
        let batch = self.current.insert(self.next.take()?);
        Some(ScanRequest {
            depth: batch.depth,
            queries: std::mem::take(&mut batch.queries),
            verify: std::mem::take(&mut batch.verify),
            ..ScanRequest::default()
        })
    }

    /// Gives what the jobs had said before the scan began.
    pub fn take_result(&mut self, scan: ScanResult) -> Vec<(JobId, JobMessage)> {
        for mut difference in scan.differences {
            if let Some(earlier) = self.unclaimed.remove(&difference.path) {
                difference.old = earlier.old;
                difference.missed_at = difference.missed_at.and(earlier.missed_at);
            }
            self.unclaimed.insert(difference.path.clone(), difference);
        }
        for (file, mut rewrite) in scan.rewrites {
            if let Some(earlier) = self.rewrites.get(&file) {
                rewrite.adds_words |= earlier.adds_words;
            }
            self.rewrites.insert(file, rewrite);
        }
        self.disturbed
            .extend(scan.disturbed.iter().chain(&scan.installed).chain(&scan.reconfigured));
        self.installed.extend(scan.installed);
        self.reconfigured.extend(scan.reconfigured);
        self.has_read_disk = true;
        let batch = self.current.get_or_insert_default();
        batch.notes = scan.notes;
        std::mem::take(&mut batch.messages)
    }

    /// Shares the differences out among their authors, for an analysis. An outsider's share comes
    /// first. Says whether there were any differences.
    pub fn claim(
        &mut self,
        now: Time,
        sessions: &mut Sessions,
        present: &BTreeSet<AgentId>,
    ) -> bool {
        let mut shares = BTreeMap::<Author, Share>::new();
        for (path, Difference { old, new, missed_at, .. }) in std::mem::take(&mut self.unclaimed) {
            let rewrite = self.rewrites.remove(&path);
            let author =
                sessions.author_of(Evidence { file: Some(&path), missed_at, rewrite }, present);
            shares.entry(author).or_default().files.push(FileChange::new(path, old, new));
        }
        if !self.installed.is_empty() {
            let installer = sessions.author_of(Evidence::default(), present);
            shares.entry(installer).or_default().upsets.append(&mut self.installed);
        }
        if !self.reconfigured.is_empty() {
            shares.entry(Author::Outsider).or_default().upsets.append(&mut self.reconfigured);
        }
        for (author, Share { files, upsets }) in shares {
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
            let by = sessions.authorship(author);
            self.claimed.push(Claimed { claim, by, added: activity.added });
        }
        !self.claimed.is_empty()
    }

    pub fn claims(&self) -> Vec<Claim> {
        self.claimed.iter().map(|claimed| claimed.claim.clone()).collect()
    }

    pub fn take_claimed(&mut self) -> Vec<Claimed> {
        std::mem::take(&mut self.claimed)
    }

    /// Ends the scan. Gives the hooks that were waiting for it, and what was found out for them.
    pub fn finish(&mut self) -> (Vec<HookId>, Vec<HookNotes>) {
        if self.unclaimed.is_empty() && self.installed.is_empty() && self.reconfigured.is_empty() {
            self.disturbed.clear();
        }
        let Batch { hooks, notes, .. } = self.current.take().unwrap_or_default();
        (hooks, notes)
    }

    /// Only an analysis that was under way is taken up again. Then the disk is read anew.
    pub fn restart(&mut self) {
        self.next = Some(Batch::default());
        self.current = if self.claimed.is_empty() { None } else { Some(Batch::default()) };
        self.has_read_disk = false;
    }
}
