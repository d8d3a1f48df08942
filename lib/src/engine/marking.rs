//! Records one change, and marks every file that it may have touched as due.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Instant;

use lsphook_decisions::report::Notice;
use lsphook_model::path::AbsPath;

use super::Engine;
use super::fallout::{Fallout, SPOT_CHECKS};
use super::projects::{Project, ProjectId};
use super::unfinished::is_unfinished;
use crate::checkers::routing::Unavailable;
use crate::files::tree::{Tree, Version};
use crate::languages::impact::Family;
use crate::ledger::{AgentId, Author, Cause, ChangeId, Epoch, FileChange, Rank};

/// A change of more files is not read closely: every dependent is due.
const ANALYSED_FILES: usize = 200;
const MOST_UNSERVED: usize = 200;

/// One change, as one project is to take it.
struct Marking<'a> {
    author: Author,
    change: ChangeId,
    files: &'a [FileChange],
    fallout: &'a Fallout,
    tree: &'a Tree,
    /// The author hears from this project.
    is_own: bool,
    /// Its packages or its server have changed.
    is_upset: bool,
}

impl Engine {
    /// `upset` are projects in which any answer may have changed, as after an install.
    pub(super) fn record(
        &mut self,
        author: Author,
        files: Vec<FileChange>,
        upset: &BTreeSet<ProjectId>,
    ) {
        if files.is_empty() && upset.is_empty() {
            return;
        }
        (self.last_change, self.saver.is_behind) = (Instant::now(), true);
        let closely = author.agent().is_some() && files.len() <= ANALYSED_FILES;
        let mut fallout = Fallout::of(&files, closely, &self.tree, &self.config);
        let change =
            self.history.record(author, files.clone(), fallout.names.clone(), !upset.is_empty());
        self.carry_records(Epoch::new(author, change, Rank::Named), &files);
        for file in &files {
            if self.is_worth_checking(author, &file.path) {
                fallout.ranks.insert(file.path.clone(), Rank::Named);
            }
        }
        let own = author
            .agent()
            .map(|agent| self.mark_for(agent, change, &fallout.ranks))
            .unwrap_or_default();
        for (id, project) in &mut self.projects {
            let (is_own, is_upset) = (own.contains(id), upset.contains(id));
            Marking {
                author,
                change,
                files: &files,
                fallout: &fallout,
                tree: &self.tree,
                is_own,
                is_upset,
            }
            .apply(project);
        }
    }

    /// Moves the records of files that moved, and drops those of files that are gone.
    fn carry_records(&mut self, change: Epoch, files: &[FileChange]) {
        let moved: HashSet<_> = files.iter().filter_map(|file| file.moved_from.as_ref()).collect();
        for file in files.iter().filter(|file| !moved.contains(&file.path)) {
            let entry = self.tree.get(&file.path);
            let is_gone = entry.is_none_or(|entry| entry.unreadable.is_some());
            let may_return =
                entry.is_none() && is_unfinished(&self.agents, &self.tree, &file.path, &change);
            let cause = Cause {
                by_git: change.author == Author::Git,
                unfinished: may_return.then_some(change),
            };
            for ledger in self.projects.values_mut().map(|project| &mut project.ledger) {
                if let Some(from) = &file.moved_from {
                    ledger.rename(from, &file.path);
                } else if file.old == Version::Absent {
                    ledger.welcome_back(&file.path);
                }
                if is_gone {
                    ledger.dues.remove(&file.path);
                    let gone = ledger.commit(&file.path, None, cause, &mut self.last_finding);
                    self.agents.forget(&gone, entry.is_none());
                }
            }
        }
    }

    /// An ignored file is checked only for an agent whose tool names it. The author of one that
    /// cannot be checked is told why.
    fn is_worth_checking(&mut self, author: Author, file: &AbsPath) -> bool {
        let Some(entry) = self.tree.get(file).filter(|_| self.config.is_source(file)) else {
            return false;
        };
        let has_record =
            || self.projects.values().any(|project| project.ledger.records.contains_key(file));
        let matters =
            !entry.ignored || self.open_calls().any(|(_, call)| call.names(file)) || has_record();
        let covered = self.config.policy.covers(file.relative_to(&self.workspace.root));
        if let Some(reason) = entry.unreadable.filter(|_| matters && covered)
            && let Some(agent) = author.agent().and_then(|agent| self.agents.get_mut(agent))
        {
            agent.notify(Notice::Unchecked(reason.to_string()), Some(file));
        }
        matters && entry.unreadable.is_none()
    }

    /// Marks the files in the projects that check them for this agent. Gives all of its projects.
    fn mark_for(
        &mut self,
        id: AgentId,
        change: ChangeId,
        ranks: &BTreeMap<AbsPath, Rank>,
    ) -> BTreeSet<ProjectId> {
        for (file, &rank) in ranks {
            let (projects, unavailable) = self.mark_file(id, file, change, rank);
            let Some(agent) = self.agents.get_mut(id).filter(|_| rank == Rank::Named) else {
                continue;
            };
            for missing in unavailable {
                agent.notify(Notice::Unavailable(missing.reason), Some(file));
                if projects.is_empty() && agent.unserved.len() < MOST_UNSERVED {
                    agent.unserved.entry(file.clone()).or_insert(change);
                }
            }
        }
        let Some(agent) = self.agents.get_mut(id) else { return BTreeSet::new() };
        agent.last_change = change;
        agent.projects.clone()
    }

    /// Marks the file in the projects that check it for this agent. Gives those, and why any other
    /// cannot.
    pub(super) fn mark_file(
        &mut self,
        id: AgentId,
        file: &AbsPath,
        change: ChangeId,
        rank: Rank,
    ) -> (Vec<ProjectId>, Vec<Unavailable>) {
        let (projects, unavailable) = self.projects_for(id, file);
        for project in &projects {
            let project = self.projects.get_mut(project);
            if let Some(project) =
                project.filter(|project| rank == Rank::Named || !project.spec.single_file)
            {
                project.ledger.mark(file, Author::Agent(id), change, rank);
            }
        }
        (projects, unavailable)
    }
}

impl Marking<'_> {
    /// Marks what routing the changed files did not: whatever the project knows of and the change
    /// may have outdated.
    fn apply(&self, project: &mut Project) {
        let heeded =
            self.files.iter().map(|file| &file.path).filter(|file| project.heeds(file, self.tree));
        let heeded: Vec<_> = heeded.collect();
        if heeded.is_empty() && !self.is_upset {
            return;
        }
        let reconfigured =
            self.is_upset || heeded.iter().any(|file| project.is_configured_by(file, self.tree));
        project.needs_all_crates |= reconfigured || self.fallout.travels;
        let ranks = match &project.ledger.whole {
            Some(root) if !self.is_own => vec![(root.clone(), project.passive_rank(root))],
            Some(root) => {
                let inside = reconfigured || heeded.iter().any(|file| file.starts_with(root));
                vec![(root.clone(), if inside { Rank::Likely } else { Rank::Quiet })]
            }
            None => self.rank_known_files(project, reconfigured),
        };
        for (file, rank) in ranks {
            project.ledger.mark(&file, self.author, self.change, rank);
        }
    }

    fn rank_known_files(&self, project: &Project, reconfigured: bool) -> Vec<(AbsPath, Rank)> {
        let (ledger, known) = (&project.ledger, project.known_files());
        let mendable = self.mendable(project, &known);
        let rank_of = |file: &AbsPath| {
            let listed = self.fallout.ranks.get(file).copied();
            let listed = listed.filter(|rank| *rank == Rank::Named || !project.spec.single_file);
            // With no imports to go by, someone else's change may have touched any file.
            let may_be_touched = Family::of(file).is_none()
                && !project.spec.single_file
                && !self.fallout.recoded.is_empty();
            let has_findings =
                || ledger.records.get(file).is_some_and(|record| !record.findings.is_empty());
            let is_mendable = mendable.contains(file);
            let is_marked =
                || ledger.dues.get(file).is_some_and(|due| due.last_change() == self.change);
            match self.is_own {
                true if reconfigured => {
                    Some(if has_findings() { Rank::Likely } else { Rank::Rest })
                }
                true if is_mendable
                    && (mendable.len() <= SPOT_CHECKS || listed == Some(Rank::Rest)) =>
                {
                    Some(Rank::Likely)
                }
                true if is_mendable => Some(Rank::Quiet),
                true => (listed.is_some() && !is_marked()).then(|| project.passive_rank(file)),
                false => (reconfigured || listed.is_some() || is_mendable || may_be_touched)
                    .then(|| project.passive_rank(file)),
            }
        };
        known.iter().filter_map(|file| Some((file.clone(), rank_of(file)?))).collect()
    }

    /// The files with an agent's errors that depend on the change in any way, however private it
    /// looks: a told error must never outlive its cause.
    fn mendable(&self, project: &Project, known: &BTreeSet<AbsPath>) -> BTreeSet<AbsPath> {
        let recoded = &self.fallout.recoded;
        let mut owed: BTreeSet<_> = known
            .iter()
            .filter(|file| project.ledger.is_owed(file) && !recoded.contains(file))
            .cloned()
            .collect();
        if owed.is_empty() || recoded.is_empty() || project.spec.single_file {
            return BTreeSet::new();
        }
        let dependents: HashSet<_> =
            self.tree.imports.dependents(recoded, usize::MAX).into_iter().collect();
        owed.retain(|file| {
            dependents.contains(file)
                || self.fallout.ranks.contains_key(file)
                || Family::of(file).is_none()
        });
        owed
    }
}
