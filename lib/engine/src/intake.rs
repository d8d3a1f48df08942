//! Takes in what has happened outside: each kind of news, and what it means for each part.

use std::collections::BTreeSet;

use lsphook_model::finding::Stage;
use lsphook_model::path::AbsPath;
use lsphook_model::version::Version;

use crate::changes::{Changes, Signature};
use crate::checkers::{Checker, Checkers};
use crate::disk::Word;
use crate::effect::Effect;
use crate::ids::{AgentId, CheckerId, Counter, JobId, Time};
use crate::input::{
    ChangeSet, CheckerUpdates, Excuse, HookKind, HookNotes, Impact, JobFailure, JobResult,
    PartialResult, Reach, ScanResult, Scope, Settings, Urgency,
};
use crate::outbox::Outbox;
use crate::report::Notice;
use crate::scheduler::{Interest, Running, Scheduler, Setback, Want};
use crate::sessions::Sessions;

/// From this many files on, a move of git's is worth a line.
const NOTEWORTHY_FILES: usize = 10;
/// With no more broken files than this, a hook waits to hear whether its change has mended them.
const FEW_BROKEN: usize = 8;

pub struct Intake<'a> {
    pub now: Time,
    pub settings: &'a Settings,
    pub sessions: &'a mut Sessions,
    pub changes: &'a mut Changes,
    pub checkers: &'a mut Checkers,
    pub scheduler: &'a mut Scheduler,
    pub outbox: &'a mut Outbox,
    pub finding_ids: &'a mut Counter,
}

impl Intake<'_> {
    pub fn checker_updates(self, checker_updates: CheckerUpdates, effects: &mut Vec<Effect>) {
        checker_updates.enlisted.iter().for_each(|it| self.scheduler.queue(it.profile.id).revive());
        let cancelled = checker_updates.retired.iter().filter_map(|id| self.scheduler.remove(*id));
        effects.extend(cancelled.map(Effect::Cancel));
        let is_wanted = |id, file: &AbsPath| {
            self.scheduler.get(id).is_some_and(|queue| queue.wants().get(file).is_some())
        };
        let succession = self.checkers.update(checker_updates, self.changes, is_wanted);
        let state = self.changes.now();
        self.outbox.forget(&succession.gone);
        for (heir, file, owner) in succession.inherited {
            let wants = self.scheduler.queue(heir).wants_mut();
            let interest = Interest { urgency: Urgency::Background, state };
            match owner {
                Some(agent) => wants.add_for(&file, Urgency::Likely, agent, interest),
                None => drop(wants.add(&file, Urgency::Baseline, state)),
            }
        }
    }

    /// Spoils the jobs that may have seen a mixture of two states.
    pub fn disturbance(self, looked: &ScanResult) {
        let written: BTreeSet<_> = looked.differences.iter().map(|it| &it.path).collect();
        let is_backdated = looked.differences.iter().any(|it| it.is_backdated);
        for checker in self.checkers.iter_mut() {
            let (id, profile) = (checker.id(), checker.profile());
            let is_upset = looked.installed.contains(&id) || looked.reconfigured.contains(&id);
            if !is_upset && !looked.disturbed.contains(&id) {
                continue;
            }
            self.scheduler.queue(id).spoil(|running| match profile.scope {
                // It has a copy of its own.
                _ if running.is_replay && profile.reads_disk => false,
                Scope::LoneFile => {
                    is_upset || running.subjects.iter().any(|it| written.contains(it))
                }
                Scope::File | Scope::Project => true,
            });
            if is_backdated {
                checker.ledger_mut().distrust();
            }
        }
    }

    pub fn change(self, signature: Signature, change: &ChangeSet, added: &BTreeSet<AbsPath>) {
        if change.files.is_empty() && change.commit_diffs.is_empty() && change.impacts.is_empty() {
            return;
        }
        let recorded = self.changes.record(signature, change, added);
        let (state, agent) = (self.changes.now(), signature.author.agent());
        let environment = agent.and_then(|agent| self.sessions.environment(agent));
        let in_commits = change.commit_diffs.iter().flat_map(|commit_diff| &commit_diff.files);
        let changed: BTreeSet<_> =
            change.files.iter().chain(in_commits).map(|it| &it.path).collect();
        let deleted = change.files.iter().filter(|file| file.new == Version::Absent);
        let deleted: BTreeSet<_> = deleted.map(|file| &file.path).collect();
        let may_bring_back =
            recorded.brought > 0 || change.files.iter().any(|it| it.old.is_blank());
        for (id, impact) in &change.impacts {
            let Some(checker) = self.checkers.get_mut(*id) else { continue };
            let ledger = checker.ledger_mut();
            for (file, _) in &impact.files {
                match changed.contains(file) {
                    true => ledger.outdate(file, state, deleted.contains(file)),
                    false => ledger.add(file),
                }
            }
            if impact.reach != Reach::ChangedFiles {
                ledger.outdate_all(state);
            }
            let hears = environment.is_some_and(|it| checker.profile().environments.contains(&it));
            let agent = agent.filter(|_| hears);
            let mut owed = owed_work(checker, change, impact, agent, may_bring_back);
            let ledger = checker.ledger();
            let unseen = ledger.unseen(self.changes.handwriting()).into_iter();
            let unseen = unseen.filter(|(subject, _)| {
                changed.contains(subject) || subject == &checker.profile().root
            });
            owed.extend(unseen.map(|(subject, agent)| (subject, agent, Urgency::Background)));
            let author = agent.filter(|_| recorded.has_own_step);
            self.scheduler.note_change(self.now, checker, impact, author, owed.into_iter(), state);
        }
        let Some(agent) = agent else { return };
        self.sessions.note_change(agent, recorded.first, state, &change.unserved);
        let mailbox = self.outbox.mailbox(agent);
        if recorded.brought >= NOTEWORTHY_FILES {
            mailbox.notify(Notice::Git(recorded.brought), None);
        }
        for (notice, file) in change.notices.iter().filter(|_| recorded.has_own_step) {
            mailbox.notify(notice.clone(), file.as_ref());
        }
    }

    pub fn notes(self, notes: HookNotes) {
        let (agent, state) = (notes.agent, self.changes.now());
        let mailbox = self.outbox.mailbox(agent);
        notes.notices.into_iter().for_each(|(notice, file)| mailbox.notify(notice, file.as_ref()));
        for (id, file) in &notes.reads {
            let Some(checker) = self.checkers.get_mut(*id) else { continue };
            checker.ledger_mut().add(file);
            if !checker.profile().answers_with_edit {
                self.settings.works_ahead.then(|| self.scheduler.prepare(checker, file, state));
                continue;
            }
            mailbox.note_read(file);
            let ledger = checker.ledger();
            if !ledger.is_current(file) {
                self.scheduler.queue(*id).need_whole_answer();
                self.scheduler.queue(*id).wants_mut().add(file, Urgency::Named, state);
            } else if let Some(notice) = ledger.page(file).and_then(|it| conflicts(&it.conflicts)) {
                mailbox.notify(notice, Some(file));
            }
        }
        for (id, file) in notes.needed.iter().filter(|_| self.settings.works_ahead) {
            let Some(checker) = self.checkers.get_mut(*id) else { continue };
            checker.ledger_mut().add(file);
            self.scheduler.prepare(checker, file, state);
        }
        let last = self.sessions.last_change(agent);
        for (id, file, urgency) in notes.served {
            let Some(checker) = self.checkers.get_mut(id) else { continue };
            checker.ledger_mut().add(&file);
            let urgency =
                if checker.profile().answers_with_edit { urgency } else { Urgency::Background };
            let interest = Interest { urgency, state: last };
            self.scheduler.queue(id).wants_mut().add_for(&file, urgency, agent, interest);
            self.sessions.note_served(agent, &file);
            mailbox.reopen(last);
        }
    }

    /// A hook is here for these agents, and the disk has been looked at for it.
    pub fn admission(self, kind: &HookKind, agents: &[AgentId], is_silent: bool) {
        let (state, is_stop) = (self.changes.now(), matches!(kind, HookKind::Stop(_)));
        for checker in self.checkers.iter_mut().filter(|_| !matches!(kind, HookKind::Before(_))) {
            let queue = self.scheduler.queue(checker.id());
            if is_stop || checker.profile().answers_with_edit {
                queue.revive();
            }
            let will_answer = checker.profile().is_interruptible
                && checker.failure().is_none()
                && !queue.pace().is_hopeless(self.now, self.settings.write_budget);
            if !is_stop || is_silent || !will_answer {
                continue;
            }
            // What such an error says is missing may have come unseen, as a system's header does.
            for (subject, agent) in checker.ledger().owners_of(Stage::Parse, agents) {
                checker.ledger_mut().doubt(&subject);
                queue.doubt();
                let interest = Interest { urgency: Urgency::Background, state };
                queue.wants_mut().add_for(&subject, Urgency::Likely, agent, interest);
            }
        }
    }

    pub fn revision(self, id: CheckerId, file: &AbsPath) {
        let (Some(checker), queue) = (self.checkers.get_mut(id), self.scheduler.queue(id)) else {
            return;
        };
        let (ledger, is_all) = (checker.ledger(), *file == checker.profile().root);
        let is_being_checked = |file| queue.running().is_some_and(|it| it.subjects.contains(file));
        let revised = ledger
            .subjects()
            .filter(|it| (is_all || *it == ledger.subject_of(file)) && ledger.was_asked(it));
        for file in Vec::from_iter(revised.filter(|it| !is_being_checked(it)).cloned()) {
            checker.ledger_mut().doubt(&file);
            queue.wants_mut().add(
                &file,
                if is_all { Urgency::Background } else { Urgency::Likely },
                self.changes.now(),
            );
        }
    }

    /// Takes what a checker has said, now that the disk is known not to have changed unseen.
    pub fn word(self, job: JobId, word: Word) {
        let Some(id) = self.scheduler.checker_running(job) else { return };
        let queue = self.scheduler.queue(id);
        match word {
            Word::Answer(Ok(JobResult { incomplete: Some(cause), by_subject, .. })) => {
                // What it lacks must not pass for fixed, so its findings count as a running job's do.
                let is_sound = queue.running().is_some_and(|it| !it.is_spoiled && !it.is_replay);
                if let Some(checker) = self.checkers.get_mut(id).filter(|_| is_sound)
                    && let Some(pages) = by_subject.get(&checker.profile().root)
                {
                    checker.ledger_mut().glimpse(pages.clone(), self.changes, self.finding_ids);
                }
                self.word(job, Word::Answer(Err(JobFailure { cause, is_lasting: false })));
            }
            Word::Answer(Ok(answer)) => {
                if let Some(running) =
                    queue.finish(self.now, answer.took).filter(|it| !it.is_spoiled)
                {
                    self.answer(id, &running, &answer);
                }
            }
            Word::Answer(Err(failure)) => match queue.fail() {
                Setback::TryAgain => {}
                Setback::Stalled => self.failure(id, failure),
                Setback::CannotReplay(running) => self.answer(id, &running, &JobResult::default()),
            },
            Word::Sign(sign) => {
                let is_sound = queue.running().is_some_and(|it| !it.is_spoiled && !it.is_replay);
                let Some(checker) = self.checkers.get_mut(id).filter(|_| is_sound) else { return };
                // An agent whose errors may have been mended is worth keeping for the whole answer.
                let may_release = checker.ledger().owed(false).is_empty();
                let mut glimpse =
                    |it| checker.ledger_mut().glimpse(it, self.changes, self.finding_ids);
                let (is_past_edit, is_judged) = match sign {
                    PartialResult::EditIsClean => (true, true),
                    PartialResult::EditIsBroken(by_file) => (true, glimpse(by_file)),
                    PartialResult::ErrorsSoFar(by_file) => (false, glimpse(by_file)),
                };
                queue.note_sign(self.now, is_past_edit, may_release && is_judged);
            }
        }
    }

    fn answer(mut self, id: CheckerId, running: &Running, answer: &JobResult) {
        let Some(checker) = self.checkers.get_mut(id) else { return };
        let asked = running.is_replay.then_some(&*running.subjects);
        let ledger = checker.ledger_mut();
        self.outbox.forget(&ledger.observe(
            running.state,
            asked,
            answer,
            self.changes,
            self.finding_ids,
        ));
        checker.set_failure(None);
        if !running.is_replay {
            let name = checker.profile().name.clone();
            self.outdate_notices(id, answer);
            self.remark_on(id, &name, answer);
        }
        let Some(ledger) = self.checkers.get(id).map(Checker::ledger) else { return };
        let (wants, state) = (self.scheduler.queue(id).wants_mut(), self.changes.now());
        wants.remove_if(|file| ledger.is_settled(file));
        // What it has just found may be out of date already.
        for (subject, agent) in
            ledger.owed(false).into_iter().filter(|(it, _)| !ledger.is_settled(it))
        {
            if wants.get(&subject).is_none_or(|want| want.interest(agent).is_none()) {
                let urgency = Urgency::Background;
                wants.add_for(&subject, urgency, agent, Interest { urgency, state });
            }
        }
    }

    /// Tells those who wanted a file checked what kept that from being done in full.
    fn remark_on(&mut self, id: CheckerId, name: &str, answer: &JobResult) {
        for (file, page) in answer.by_subject.values().flatten() {
            let is_doubtful = page.is_unconfirmed && page.findings.is_empty();
            let unconfirmed = is_doubtful.then(|| Notice::Unconfirmed(name.to_owned()));
            if let Some(notice) = conflicts(&page.conflicts).or(unconfirmed) {
                self.tell_wanters(id, file, notice);
            }
        }
        for (file, excuse) in &answer.excused {
            let notice = match excuse {
                Excuse::Unbuilt(_) if self.pass_on(id, file) => continue,
                Excuse::Unbuilt(why) => Notice::Unbuilt(format!("{name}: {why}")),
                Excuse::Skipped(_) if !answer.coverage.contains(file) => continue,
                Excuse::Skipped(why) => Notice::Unchecked(format!("{name}: {why}")),
                Excuse::Silent => Notice::Silent(name.to_owned()),
            };
            self.tell_wanters(id, file, notice);
        }
    }

    fn outdate_notices(&mut self, id: CheckerId, answer: &JobResult) {
        let Some(checker) = self.checkers.get(id) else { return };
        // Another run of the same check may still fail.
        let failures = Vec::from_iter(self.checkers.iter().filter_map(Checker::failure));
        let stands = |notice: &Notice| match notice {
            Notice::Unchecked(reason) | Notice::Unavailable(reason) => failures.contains(&reason),
            _ => false,
        };
        self.outbox.outdate_notices(
            |notice| notice.is_outdated_by(&checker.profile().name) && !stands(notice),
            |file| answer.by_subject.contains_key(checker.ledger().subject_of(file)),
        );
    }

    /// Leaves a file that this checker does not build to the next of its family, if there is one.
    fn pass_on(&mut self, id: CheckerId, file: &AbsPath) -> bool {
        let Some(head) = self.checkers.get(self.checkers.family_of(id)) else { return false };
        let later =
            self.checkers.checks_of(head).filter(|check| head.id() == id || check.id() > id);
        // One check may run in several ways, as tsc does for each tsconfig.
        let name = self.checkers.get(id).map(|it| &it.profile().name);
        let namesakes =
            self.checkers.iter().filter(|it| it.id() != id && Some(&it.profile().name) == name);
        let may_build = |check: &&Checker| {
            let wanted = self.scheduler.get(check.id()).and_then(|it| it.wants().get(file));
            // A check is not asked about a server's dependents by name, but will come to them.
            let is_coming =
                head.id() == id && head.profile().yields && !check.ledger().is_settled(file);
            check.failure().is_none()
                && !check.profile().only_lints
                && (wanted.is_some() || is_coming || check.ledger().has_built(file))
        };
        let Some(next) = later.chain(namesakes).find(may_build) else { return false };
        let want = self.scheduler.get(id).and_then(|queue| queue.wants().get(file)).cloned();
        let named = want.iter().flat_map(Want::interests).filter(|(_, it)| *it == Urgency::Named);
        for (agent, urgency) in named.filter(|_| !next.ledger().is_settled(file)) {
            let interest = Interest { urgency, state: self.sessions.last_change(agent) };
            self.scheduler.queue(next.id()).wants_mut().add_for(file, urgency, agent, interest);
        }
        true
    }

    fn failure(mut self, id: CheckerId, JobFailure { cause, is_lasting }: JobFailure) {
        let Some(checker) = self.checkers.get_mut(id) else { return };
        let (root, reason) =
            (checker.profile().root.clone(), format!("{}: {cause}", checker.profile().name));
        checker.set_failure(Some(reason.clone()));
        let notice =
            if is_lasting { Notice::Unavailable(reason) } else { Notice::Unchecked(reason) };
        let files = self.scheduler.queue(id).wants_mut().excuse();
        for file in files.iter().filter(|file| files.len() == 1 || **file != root) {
            self.tell_wanters(id, file, notice.clone());
        }
    }

    /// Tells whoever changed the file, changed what it probably needs, or read it.
    fn tell_wanters(&mut self, id: CheckerId, file: &AbsPath, notice: Notice) {
        let Some(want) = self.scheduler.get(id).and_then(|it| it.wants().get(file)) else { return };
        let closest = match notice {
            Notice::Unchecked(_) | Notice::Unavailable(_) | Notice::Unbuilt(_) => Urgency::Likely,
            _ => Urgency::Named,
        };
        let mut agents = self.outbox.readers(file);
        agents.retain(|_| !matches!(notice, Notice::Unconfirmed(_)));
        agents.extend(want.interests().filter(|(_, it)| *it <= closest).map(|(agent, _)| agent));
        for agent in agents {
            self.outbox.mailbox(agent).notify(notice.clone(), Some(file));
        }
    }

    /// What finished work has not brought back is gone.
    pub fn confirm_gone(self) {
        let is_unfinished = |stretch| self.sessions.is_unfinished(stretch);
        let confirm = |checker: &mut Checker| {
            (checker.id(), checker.ledger_mut().confirm_gone(self.changes, is_unfinished))
        };
        let all: Vec<_> = self.checkers.iter_mut().map(confirm).collect();
        for (id, mended) in all.iter().filter(|(_, mended)| !mended.is_empty()) {
            let Some(ledger) = self.checkers.get(*id).map(Checker::ledger) else { continue };
            for relative in self.checkers.relatives(*id) {
                self.outbox.forget_twins(&ledger.twins_in(relative.ledger(), mended));
            }
            self.outbox.forget(&Vec::from_iter(mended.iter().map(|it| it.gone)));
        }
    }
}

fn conflicts(blocks: &[u32]) -> Option<Notice> {
    Some(Notice::Conflicts { line: *blocks.first()?, blocks: blocks.len() })
}

/// The subjects whose findings some agent answers for and that the change may have mended, each
/// with how much that is to its agent. The change's own agent hears at once of what it has mended.
fn owed_work(
    checker: &Checker,
    change: &ChangeSet,
    impact: &Impact,
    author: Option<AgentId>,
    or_return: bool,
) -> Vec<(AbsPath, AgentId, Urgency)> {
    let ledger = checker.ledger();
    let mut owed = ledger.owed(or_return);
    // What leaves one changed file may have gone to any other.
    let named = impact.files.iter().filter(|(_, urgency)| *urgency == Urgency::Named);
    let named: BTreeSet<_> = named.map(|(file, _)| ledger.subject_of(file)).collect();
    let touched = owed
        .iter()
        .filter(|(subject, _)| !change.commit_diffs.is_empty() || named.contains(subject));
    for owner in BTreeSet::from_iter(touched.map(|(_, owner)| *owner)) {
        owed.extend(named.iter().map(|subject| ((*subject).clone(), owner)));
    }
    owed.retain(|(subject, _)| !ledger.is_settled(subject));
    let listed = impact.files.iter().filter(|(_, urgency)| *urgency <= Urgency::Dependent);
    let listed: BTreeSet<_> = listed.map(|(file, _)| ledger.subject_of(file)).collect();
    let is_near = |subject: &AbsPath| {
        change.unrelated.is_empty() || change.unrelated.values().any(|far| !far.contains(subject))
    };
    let is_few = owed.iter().filter(|(subject, _)| is_near(subject)).count() <= FEW_BROKEN;
    let is_upset = impact.reach == Reach::Irreversible;
    let with_interest = |(subject, agent): (AbsPath, AgentId)| {
        let is_likely = is_upset || listed.contains(&subject) || (is_few && is_near(&subject));
        let is_awaited = is_likely && author == Some(agent);
        (subject, agent, if is_awaited { Urgency::Likely } else { Urgency::Background })
    };
    owed.into_iter().map(with_interest).collect()
}
