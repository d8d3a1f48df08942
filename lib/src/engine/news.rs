//! What one agent has not been told yet. Only reads the engine's state.

use std::collections::BTreeSet;

use lsphook_decisions::report::{Entry, News, Notice, Topic};
use lsphook_model::event::EventKind;
use lsphook_model::path::AbsPath;

use super::Engine;
use super::agents::{Agent, Told};
use super::hooks::Hook;
use super::projects::Project;
use crate::ledger::{AgentId, Origin, Rank, Record, Tracked};

impl Engine {
    pub(super) fn news_for(&self, hook: &Hook, agent: &Agent) -> News {
        let (applied, notices) = (agent.has_unanswered_change(), agent.notices.clone());
        let mut news = News { applied, fixed: agent.fixed, notices, ..News::default() };
        let mut has_listed_error = false;
        for project in self.projects_of(&[hook.agent]) {
            news.entries.extend(self.entries(project, |file, tracked| {
                let topic = topic(hook.agent, agent, file, tracked)?;
                has_listed_error |= topic == Topic::Known && is_own_error(hook.agent, tracked);
                Some(topic)
            }));
            add_pending(&mut news, project, hook, agent);
        }
        // Those that a cap left out get their turn once all that were listed are mended.
        if agent.fixed == 0 || has_listed_error {
            news.entries.retain(|entry| entry.topic != Topic::Counted);
        }
        if let Some(call) = hook.call().filter(|_| !self.tree.is_ready()) {
            let written = call
                .writes
                .iter()
                .map(|write| &write.path)
                .filter(|file| self.config.is_source(file));
            let anywhere = call.shell.as_ref().map(|_| &self.workspace.root);
            let files: BTreeSet<_> = written.chain(anywhere).cloned().collect();
            news.pending.extend((!files.is_empty()).then(|| ("lsphook".to_owned(), files)));
        }
        if let Some(gap) = self.tree.gap().map(|gap| Notice::Gap(gap.clone()))
            && applied
            && !agent.noticed.contains(&gap)
        {
            news.notices.insert(gap, BTreeSet::new());
        }
        news
    }

    /// The errors that the agent and its subagents caused, and what of theirs is not checked yet.
    pub(super) fn standing_for(&self, id: AgentId) -> News {
        let (family, mut news) = (self.agents.family(id), News::default());
        for project in self.projects_of(&family) {
            let is_theirs =
                |tracked: &Tracked| family.iter().any(|member| is_own_error(*member, tracked));
            news.entries.extend(
                self.entries(project, |_, tracked| is_theirs(tracked).then_some(Topic::Standing)),
            );
            for (file, due) in project.ledger.active_dues() {
                if family.iter().any(|member| due.rank_for(*member) <= Rank::Rest) {
                    news.dependents.insert(file.clone());
                }
            }
        }
        news
    }

    /// The standing findings that the policy lets through and that have a topic.
    fn entries(
        &self,
        project: &Project,
        mut topic: impl FnMut(&AbsPath, &Tracked) -> Option<Topic>,
    ) -> Vec<Entry> {
        let (policy, mut entries) = (&self.config.policy, Vec::new());
        let plain = Record::default();
        let foretold = project.foretold().map(|(file, tracked)| (file, &plain, tracked));
        for (file, record, tracked) in project.ledger.standing().chain(foretold) {
            if let Some(topic) = topic(file, tracked)
                && record.conflicts.is_empty()
                && policy.admits(&tracked.finding)
                && policy.covers(file.relative_to(&self.workspace.root))
            {
                let entry = Entry::new(file.clone(), tracked.finding.clone(), &project.spec);
                entries.push(Entry {
                    id: tracked.id,
                    topic,
                    unconfirmed: record.unconfirmed,
                    ..entry
                });
            }
        }
        entries
    }
}

fn topic(id: AgentId, agent: &Agent, file: &AbsPath, tracked: &Tracked) -> Option<Topic> {
    let (told, was_read) = (agent.told.get(&tracked.id), agent.reads.contains(file));
    let is_suspect = tracked.origin.suspect() == Some(id);
    Some(match (told, tracked.origin) {
        (Some(Told::Listed | Told::Merged), _) => Topic::Known,
        _ if !was_read && !is_suspect => return None,
        (None, _) if is_shown(agent, file, tracked) => Topic::Shown,
        (None, Origin::Agent(_)) if is_suspect => Topic::New,
        _ if was_read => Topic::Read,
        _ if !tracked.finding.is_error() => return None,
        (None, Origin::Unknown { listed: true, .. }) => Topic::Unknown,
        (None, _) => Topic::UnknownElsewhere,
        (Some(Told::Counted), Origin::Agent(_)) => Topic::Counted,
        (Some(Told::Counted), _) => return None,
    })
}

pub(super) fn is_own_error(id: AgentId, tracked: &Tracked) -> bool {
    tracked.origin == Origin::Agent(id) && tracked.finding.is_error()
}

/// Whether the harness has itself shown the model this finding.
fn is_shown(agent: &Agent, file: &AbsPath, tracked: &Tracked) -> bool {
    let first_line = tracked.finding.message.lines().next().unwrap_or_default();
    agent.shown.iter().any(|shown| {
        shown.line == tracked.finding.start.line
            && shown.message.contains(first_line)
            && shown.path.canonical() == *file
    })
}

/// The files with untold errors from the agent's last change, which someone else's change has put
/// in doubt again.
pub(super) fn held_back<'a>(
    project: &'a Project,
    id: AgentId,
    agent: &'a Agent,
) -> impl Iterator<Item = &'a AbsPath> {
    let is_untold = move |tracked: &Tracked| {
        tracked.origin.suspect() == Some(id)
            && tracked.born > agent.answered
            && !tracked.hidden
            && !agent.told.contains_key(&tracked.id)
    };
    let ledger = &project.ledger;
    let is_in_doubt = |file: &AbsPath| match ledger.whole {
        Some(_) => ledger.active_dues().next().is_some(),
        None => ledger.dues.get(file).is_some_and(|due| due.rank < Rank::Idle),
    };
    let records = agent.has_unanswered_change().then_some(&ledger.records).into_iter().flatten();
    records
        .filter(move |(file, record)| record.findings.iter().any(is_untold) && is_in_doubt(file))
        .map(|(file, _)| file)
}

fn add_pending(news: &mut News, project: &Project, hook: &Hook, agent: &Agent) {
    let reports_reads = *hook.kind() == EventKind::BatchEnd
        || hook.call().is_some_and(|call| !call.reads.is_empty());
    let (mut files, mut whole) = (BTreeSet::new(), None);
    for (file, due) in project.ledger.active_dues().filter(|(_, due)| !due.excused) {
        let rank = due.rank_for(hook.agent);
        let just_read =
            reports_reads && agent.reads.contains(file) && !agent.reads_excused.contains(file);
        if project.ledger.whole.as_ref() == Some(file) {
            whole = Some(file).filter(|_| news.applied && rank <= Rank::Likely);
        } else if just_read || (news.applied && rank == Rank::Named) {
            files.insert(file.clone());
        } else if matches!(rank, Rank::Likely | Rank::Rest) {
            news.dependents.insert(file.clone());
        }
    }
    files.extend(held_back(project, hook.agent, agent).cloned());
    files.extend(whole.filter(|_| files.is_empty()).cloned());
    if !files.is_empty() {
        news.pending.entry(project.spec.name.clone()).or_default().append(&mut files);
    }
}
