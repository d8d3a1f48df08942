//! What one agent is to be told now. It counts as told only once the hook has printed it.

use std::collections::{BTreeMap, BTreeSet};

use super::agents::{Agent, Told};
use super::hooks::Hook;
use super::projects::Project;
use super::{Engine, Mode};
use crate::event::{EventKind, Report, Start, Stop};
use crate::ledger::{AgentId, FindingId, Origin, Rank, Tracked};
use crate::logging;
use crate::path::AbsPath;
use crate::report::{self, Entry, News, Notice, Topic};
use crate::wire::Delivery;

/// However the errors differ from one stop to the next, the turn ends after this many.
const MOST_STOPS: u32 = 3;

/// What a report took from its agent's state, to be put back if it never arrives.
#[derive(Clone, Default)]
pub struct Receipt {
    agent: AgentId,
    told: Vec<(FindingId, Option<Told>)>,
    stopped_for: Vec<FindingId>,
    fixed: usize,
    notices: BTreeMap<Notice, BTreeSet<AbsPath>>,
    reads: Vec<AbsPath>,
    log_entry: String,
}

impl Engine {
    pub(super) fn deliver(&mut self, hook: &Hook) -> Delivery {
        let mut receipt = Receipt { agent: hook.agent, ..Receipt::default() };
        let report = match hook.kind() {
            _ if self.is_silent(hook) => Report::default(),
            EventKind::Start(start) => self.introduce(hook, start),
            EventKind::Stop(stop) => self.stop_report(hook, stop, &mut receipt),
            _ => self.news_report(hook, &mut receipt),
        };
        if report.text.is_empty() {
            return Delivery { report, ..Delivery::default() };
        }
        let context = &hook.request.event.context;
        let who = [Some(&context.session), context.agent.as_ref()]
            .into_iter()
            .flatten()
            .map(|name| report::plain(name));
        receipt.log_entry =
            format!("{} {}\n{}", hook.timing.event, who.collect::<Vec<_>>().join("/"), report.text);
        let number = self.next_number();
        self.receipts.insert(number, receipt);
        Delivery { report, elsewhere: Vec::new(), receipt: number }
    }

    pub(super) fn close_receipt(&mut self, number: u64, delivered: bool) {
        let Some(receipt) = self.receipts.remove(&number) else { return };
        if delivered && self.mode == Mode::Broker {
            logging::append(
                &self.workspace.reports_file(),
                self.config.broker.max_log_bytes,
                &receipt.log_entry,
            );
        } else if let Some(agent) = self.agents.get_mut(receipt.agent) {
            take_back(agent, receipt);
        }
        self.save();
    }

    /// The agents as they would be if no report in flight arrived.
    pub(super) fn agents_as_delivered(&self) -> super::agents::Agents {
        let mut agents = self.agents.clone();
        for receipt in self.receipts.values() {
            agents
                .get_mut(receipt.agent)
                .into_iter()
                .for_each(|agent| take_back(agent, receipt.clone()));
        }
        agents
    }

    fn introduce(&mut self, hook: &Hook, start: &Start) -> Report {
        let Some(agent) = self.agents.get_mut(hook.agent) else { return Report::default() };
        // A start can come twice, as when the hooks are installed twice.
        if agent
            .introduced
            .replace(start.clone())
            .is_some_and(|last| last == *start || !matches!(start, Start::Compact { .. }))
        {
            return Report::default();
        }
        Report {
            text: report::introduction(hook.request.command_path.as_deref()),
            ..Report::default()
        }
    }

    fn news_report(&mut self, hook: &Hook, receipt: &mut Receipt) -> Report {
        let Some(agent) = self.agents.get(hook.agent) else { return Report::default() };
        let mut news =
            News { applied: agent.has_unanswered_change(), fixed: agent.fixed, ..News::default() };
        let own = || {
            self.projects
                .iter()
                .filter(|(id, _)| agent.projects.contains(id))
                .map(|(_, project)| project)
        };
        let mut lists_own_error = false;
        let mut counted = Vec::new();
        for project in own() {
            for (file, tracked, unconfirmed) in self.reportable(project, |file, tracked| {
                tracked.origin.suspect() == Some(hook.agent)
                    || agent.reads.contains(file)
                    || agent.told.contains_key(&tracked.id)
            }) {
                let (told, is_own) = (
                    agent.told.get(&tracked.id).copied(),
                    tracked.origin == Origin::Agent(hook.agent),
                );
                lists_own_error |=
                    is_own && told == Some(Told::Listed) && tracked.finding.is_error();
                let topic = match (told, tracked.origin) {
                    (Some(Told::Listed | Told::Merged), _) => Topic::Known,
                    (None, _) if is_shown(agent, file, tracked) => Topic::Shown,
                    (None, _) if is_own => Topic::New,
                    _ if agent.reads.contains(file) => Topic::Read,
                    (None, Origin::Unknown { listed: true, .. }) if tracked.finding.is_error() => {
                        Topic::Unknown
                    }
                    (None, _) if tracked.finding.is_error() => Topic::UnknownElsewhere,
                    (Some(Told::Counted), _) if is_own && tracked.finding.is_error() => {
                        counted.push(entry(project, file, tracked, Topic::Counted, unconfirmed));
                        continue;
                    }
                    _ => continue,
                };
                news.entries.push(entry(project, file, tracked, topic, unconfirmed));
            }
            for (file, due) in project.ledger.dues.iter().filter(|(file, due)| {
                due.rank < Rank::Idle
                    && !due.excused
                    && project.ledger.whole.as_ref() != Some(*file)
            }) {
                let just_read = agent.reads.contains(file)
                    && (*hook.kind() == EventKind::BatchEnd
                        || hook.call().is_some_and(|call| !call.reads.is_empty()))
                    && !agent.reads_excused.contains(file);
                match due.epochs_of(hook.agent).map(|epoch| epoch.rank).min() {
                    Some(Rank::Named) if news.applied => drop(
                        news.pending
                            .entry(project.spec.name.clone())
                            .or_default()
                            .insert(file.clone()),
                    ),
                    _ if just_read => drop(
                        news.pending
                            .entry(project.spec.name.clone())
                            .or_default()
                            .insert(file.clone()),
                    ),
                    Some(Rank::Likely | Rank::Rest) => drop(news.dependents.insert(file.clone())),
                    _ => {}
                }
            }
            if let Some((root, due)) = project
                .ledger
                .whole
                .as_ref()
                .and_then(|root| project.ledger.dues.get_key_value(root))
                && news.applied
                && !due.excused
                && due.epochs_of(hook.agent).any(|epoch| epoch.rank <= Rank::Likely)
            {
                news.pending
                    .entry(project.spec.name.clone())
                    .or_insert_with(|| BTreeSet::from([root.clone()]));
            }
        }
        // Once all that were listed are mended, those that the cap left out get their turn.
        if agent.fixed > 0 && !lists_own_error {
            news.entries.append(&mut counted);
        }
        let written = hook
            .call()
            .into_iter()
            .flat_map(|call| &call.writes)
            .map(|write| &write.path)
            .filter(|file| self.config.is_source(file));
        if !self.tree.is_ready()
            && hook
                .call()
                .is_some_and(|call| call.shell.is_some() || written.clone().next().is_some())
        {
            let files: BTreeSet<_> = written.cloned().collect();
            news.pending.insert(
                "lsphook".into(),
                if files.is_empty() { [self.workspace.root.clone()].into() } else { files },
            );
        }
        news.notices = agent.notices.clone();
        news.notices.extend(
            self.tree
                .gap()
                .filter(|_| news.applied)
                .map(|gap| Notice::Gap(gap.clone()))
                .filter(|gap| !agent.noticed.contains(gap))
                .map(|gap| (gap, BTreeSet::new())),
        );
        let is_open = |file: &AbsPath| own().any(|project| project.ledger.dues.contains_key(file));
        receipt.reads = agent.reads.iter().filter(|file| !is_open(file)).cloned().collect();

        let rendered =
            report::render(&news, &self.config.policy, &hook.request.event.folder.canonical());
        let Some(agent) = self.agents.get_mut(hook.agent) else { return Report::default() };
        agent.answered = agent.last_change;
        agent.introduced = agent.introduced.take().map(|_| Start::Fresh);
        agent.reads.retain(|file| !receipt.reads.contains(file));
        agent.reads_excused.clone_from(&agent.reads);
        receipt.fixed = std::mem::take(&mut agent.fixed);
        agent.notices.clear();
        agent.noticed.extend(news.notices.keys().filter(|notice| notice.is_given_once()).cloned());
        receipt.notices = news.notices;
        mark_told(agent, &rendered, receipt);
        rendered.report
    }

    fn stop_report(&mut self, hook: &Hook, stop: &Stop, receipt: &mut Receipt) -> Report {
        let family = self.agents.family(hook.agent);
        let is_theirs = |origin| matches!(origin, Origin::Agent(agent) if family.contains(&agent));
        let in_use = |id| {
            family
                .iter()
                .filter_map(|member| self.agents.get(*member))
                .any(|member| member.projects.contains(id))
        };
        let (mut news, mut unchecked) = (News::default(), BTreeSet::new());
        for (_, project) in self.projects.iter().filter(|(id, _)| in_use(id)) {
            let standing = self.reportable(project, |_, tracked| {
                is_theirs(tracked.origin) && tracked.finding.is_error()
            });
            news.entries.extend(standing.map(|(file, tracked, unconfirmed)| {
                entry(project, file, tracked, Topic::Standing, unconfirmed)
            }));
            let is_open = |due: &crate::ledger::Due| {
                family
                    .iter()
                    .any(|member| due.epochs_of(*member).any(|epoch| epoch.rank <= Rank::Rest))
            };
            unchecked.extend(
                project
                    .ledger
                    .dues
                    .iter()
                    .filter(|(_, due)| due.rank < Rank::Idle && is_open(due))
                    .map(|(file, _)| file.clone()),
            );
        }
        let Some(agent) = self.agents.get_mut(hook.agent) else { return Report::default() };
        agent.stops_in_a_row *= u32::from(stop.repeated);
        receipt.stopped_for = news
            .entries
            .iter()
            .map(|entry| entry.id)
            .filter(|id| !agent.stopped_for.contains(id))
            .collect();
        if receipt.stopped_for.is_empty() || agent.stops_in_a_row >= MOST_STOPS {
            return report::turn_ended(unchecked.len());
        }
        agent.stops_in_a_row += 1;
        agent.stopped_for.extend(&receipt.stopped_for);
        news.dependents = unchecked;
        let rendered =
            report::render(&news, &self.config.policy, &hook.request.event.folder.canonical());
        mark_told(agent, &rendered, receipt);
        rendered.report
    }

    /// The standing findings that `wanted` picks and the policy lets through, and whether each is
    /// unconfirmed.
    fn reportable<'a>(
        &'a self,
        project: &'a Project,
        wanted: impl Fn(&AbsPath, &Tracked) -> bool,
    ) -> impl Iterator<Item = (&'a AbsPath, &'a Tracked, bool)> {
        let policy = &self.config.policy;
        let standing = project.ledger.standing().filter(move |(file, record, tracked)| {
            wanted(file, tracked)
                && record.conflicts.is_empty()
                && policy.admits(&tracked.finding)
                && policy.covers(file.relative_to(&self.workspace.root))
        });
        standing.map(|(file, record, tracked)| (file, tracked, record.unconfirmed))
    }
}

fn entry(
    project: &Project,
    file: &AbsPath,
    tracked: &Tracked,
    topic: Topic,
    unconfirmed: bool,
) -> Entry {
    Entry {
        id: tracked.id,
        topic,
        unconfirmed,
        ..Entry::new(file.clone(), tracked.finding.clone(), &project.spec)
    }
}

/// Whether the harness has itself shown the model this finding.
fn is_shown(agent: &Agent, file: &AbsPath, tracked: &Tracked) -> bool {
    let first_line = tracked.finding.message.lines().next().unwrap_or_default();
    agent.shown.iter().any(|shown| {
        shown.path.canonical() == *file
            && shown.line == tracked.finding.start.line
            && shown.message.contains(first_line)
    })
}

fn mark_told(agent: &mut Agent, rendered: &report::Rendered, receipt: &mut Receipt) {
    for (ids, told) in [
        (&rendered.listed, Told::Listed),
        (&rendered.counted, Told::Counted),
        (&rendered.merged, Told::Merged),
    ] {
        for &id in ids {
            let before = agent.told.get(&id).copied();
            agent.told.insert(id, before.filter(|_| told == Told::Counted).unwrap_or(told));
            receipt.told.push((id, before));
        }
    }
}

fn take_back(agent: &mut Agent, receipt: Receipt) {
    for (id, before) in receipt.told {
        match before {
            Some(before) => agent.told.insert(id, before),
            None => agent.told.remove(&id),
        };
    }
    agent.stopped_for.retain(|id| !receipt.stopped_for.contains(id));
    agent.fixed += receipt.fixed;
    agent.reads.extend(receipt.reads);
    for (notice, mut files) in receipt.notices {
        agent.noticed.remove(&notice);
        agent.notices.entry(notice).or_default().append(&mut files);
    }
}
