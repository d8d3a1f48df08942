//! What can be told of a build before it ends: that it has errors, or that a change has done no
//! harm so far. A workspace's tests can take far longer than the crate that was edited.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;

use super::Engine;
use super::job::Phases;
use super::projects::{Project, ProjectId};
use crate::checkers::checker::Sign;
use crate::files::text;
use crate::files::tree::Reader;
use crate::ledger::{History, Ledger, Origin, Rank, Sighting, Subject, Tracked, Trial};

#[derive(Default)]
pub struct Early {
    /// A sign of no harm may end a hook's wait.
    may_release: bool,
    /// How long the build took to give a sign of either kind.
    pub first_sign: Option<Duration>,
    is_unharmed: bool,
    errors: BTreeMap<AbsPath, Vec<Finding>>,
    has_unjudged: bool,
    /// The ledger's foretold errors are this build's.
    is_foretold: bool,
}

impl Early {
    pub fn new(project: &Project) -> Self {
        // An agent whose errors may have been mended is worth keeping for the whole answer.
        let may_release = !project.needs_all_crates && !project.ledger.is_owed(&project.root);
        Self { may_release, ..Self::default() }
    }
}

impl Project {
    /// A build that cannot end in time may still show the edited crate's errors in time. They get
    /// twice as long as the last build took to say anything.
    pub fn may_yet_foretell(&self, budget: Duration) -> bool {
        let usual = self.pace.first_sign.filter(|usual| *usual < budget);
        usual.zip(self.running.as_ref()).is_some_and(|(usual, running)| {
            !running.early.is_unharmed && running.started.elapsed() < 2 * usual
        })
    }

    /// The new errors that the running build has shown, while the disk is as it found it.
    pub fn foretold(&self) -> impl Iterator<Item = (&AbsPath, &Tracked)> {
        let holds = self.running.as_ref().is_some_and(|it| it.early.is_foretold && !it.spoiled);
        self.ledger.foretold.current().filter(move |_| holds)
    }
}

impl Engine {
    pub(super) fn heed_sign(&mut self, id: ProjectId, number: u64, sign: Sign) {
        let running = self.projects.get_mut(&id).and_then(|project| project.running.as_mut());
        let Some(running) = running.filter(|running| running.number == number) else { return };
        running.early.first_sign.get_or_insert(running.started.elapsed());
        match sign {
            Sign::Error(file, finding) => {
                running.early.errors.entry(file).or_default().push(*finding);
                running.early.has_unjudged = true;
            }
            Sign::Unharmed if running.early.may_release => self.release(id),
            Sign::Unharmed => running.early.is_unharmed = true,
        }
    }

    /// For a hook that cannot wait for the builds to end.
    pub(super) fn foretell(&mut self) {
        for Project { running, ledger, .. } in self.projects.values_mut() {
            let Some(running) = running.as_mut().filter(|running| !running.spoiled) else {
                continue;
            };
            if std::mem::take(&mut running.early.has_unjudged) {
                let store = &self.tree.store.reader;
                let new = surely_new(&running.early.errors, ledger, &self.history, store);
                ledger.foretold.renew(new, &mut self.last_finding);
                running.early.is_foretold = true;
            }
        }
    }

    /// The changed files' own crates have nothing new, and the change should show in no other. The
    /// hook need not wait for the tests and the crates that depend on them.
    fn release(&mut self, id: ProjectId) {
        self.refresh(false);
        let Some(project) = self.projects.get_mut(&id).filter(|project| !project.needs_all_crates)
        else {
            return;
        };
        if let Some(running) = project.running.as_mut().filter(|running| !running.spoiled) {
            let phases = Phases { check: running.started.elapsed(), ..Phases::default() };
            project.pace.learn(running, phases.check);
            self.hooks.iter_mut().for_each(|hook| hook.timing.add(&project.spec.name, phases));
            running.rank = Rank::Quiet;
            project.ledger.dues.values_mut().for_each(|due| due.relax(Rank::Quiet));
        }
    }
}

/// An old error that the build has not got to yet looks fixed here. That only makes the trial
/// slower to blame, and what it leaves out is judged when the build ends.
fn surely_new(
    errors: &BTreeMap<AbsPath, Vec<Finding>>,
    ledger: &Ledger,
    history: &History,
    store: &Reader,
) -> Vec<(AbsPath, Tracked)> {
    let due = ledger.whole.as_ref().and_then(|root| ledger.dues.get(root));
    let Some(due) = due.filter(|_| ledger.complete) else { return Vec::new() };
    let mut trial = Trial::new(history, store, true, Vec::new());
    for file in BTreeSet::from_iter(ledger.records.keys().chain(errors.keys())) {
        let text = text::read(file).unwrap_or_default();
        let findings = errors.get(file).into_iter().flatten().map(|it| it.clone().quoting(&text));
        let record = Some(ledger.records.get(file).cloned().unwrap_or_default());
        let subject = Subject { file: file.clone(), record, epochs: due.epochs.clone() };
        trial.add(subject, Sighting::new(&text, findings.collect()));
    }
    while let Some((first, _)) = trial.next_replay() {
        trial.hear(first, BTreeMap::new(), false);
    }
    let mut new = Vec::new();
    for (file, record) in trial.close().into_iter().filter(|(file, _)| !ledger.may_return(file)) {
        let is_new = |it: &Tracked| it.id == 0 && matches!(it.origin, Origin::Agent(_));
        new.extend(record.findings.into_iter().filter(is_new).map(|it| (file.clone(), it)));
    }
    new
}
