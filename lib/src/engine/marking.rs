//! Records one change, and marks every file that it may have touched as due.

use std::collections::{BTreeMap, BTreeSet};

use super::Engine;
use super::projects::ProjectId;
use crate::impact::{Family, Reach, mentions};
use crate::ledger::{AgentId, Author, ChangeId, FileChange, Rank};
use crate::path::AbsPath;
use crate::report::Notice;
use crate::text::words;
use crate::tree::Version;

/// How many dependents are checked after an edit that should touch none.
const SPOT_CHECKS: usize = 8;
/// How many files are searched for a changed name.
const SEARCHED_FILES: usize = 5_000;
/// A change of more files is not read closely: every dependent is due.
const ANALYSED_FILES: usize = 200;
const MOST_NAMES: usize = 100;
const MOST_UNSERVED: usize = 200;

type Marks = BTreeMap<AbsPath, Rank>;

impl Engine {
    /// `unsettled` are projects in which any answer may have changed, as after an install.
    pub(super) fn record(
        &mut self,
        author: Author,
        files: Vec<FileChange>,
        unsettled: &BTreeSet<ProjectId>,
    ) {
        if files.is_empty() && unsettled.is_empty() {
            return;
        }
        let (mut marks, mut names) = (Marks::new(), BTreeSet::new());
        let mut changed_code = Vec::new();
        for file in &files {
            let reach = self.reach(file, author.agent().is_some() && files.len() <= ANALYSED_FILES);
            names.extend(reach.names.iter().cloned());
            if reach.code {
                changed_code.push((file.path.clone(), reach));
            }
        }
        self.mark_dependents(&changed_code, &mut marks);
        let names = names.into_iter().take(MOST_NAMES).collect();
        let change = self.history.record(author, files.clone(), names, !unsettled.is_empty());
        for file in &files {
            self.follow_file(author, file, &mut marks);
        }
        marks.retain(|file, rank| {
            self.tree.get(file).is_some_and(|entry| {
                entry.unreadable.is_none() && (*rank == Rank::Named || !entry.ignored)
            })
        });
        let marked =
            author.agent().map(|agent| self.mark_for(agent, change, &marks)).unwrap_or_default();
        let own = author.agent().and_then(|agent| self.agents.get_mut(agent)).map(|agent| {
            agent.last_change = change;
            agent.projects.clone()
        });
        for (id, project) in &mut self.projects {
            let is_own = own.as_ref().is_some_and(|own| own.contains(id));
            let heeded: Vec<_> =
                files.iter().filter(|file| project.heeds(&file.path, &self.tree)).collect();
            let reconfigured = unsettled.contains(id)
                || heeded.iter().any(|file| project.is_configured_by(&file.path, &self.tree));
            if let Some(root) = project.ledger.whole.clone() {
                let inside = reconfigured || heeded.iter().any(|file| file.path.starts_with(&root));
                let rank = if !is_own {
                    project.passive_rank(&root)
                } else if inside {
                    Rank::Likely
                } else {
                    Rank::Quiet
                };
                let moved = heeded
                    .iter()
                    .filter(|file| file.moved_from.is_some() || file.new == Version::Absent)
                    .count();
                if reconfigured
                    || moved > 0
                    || (!heeded.is_empty() && !marked.iter().any(|(marked, _)| marked == id))
                {
                    project.ledger.mark(&root, author, change, rank);
                }
                continue;
            }
            // Without imports to go by, any file that has an agent's error may be mended by this.
            let is_near = |file: &AbsPath| {
                let of_its_kind = |(changed, _): &(AbsPath, Reach)| {
                    project.spec.handles(changed) && !project.spec.single_file
                };
                (project.ledger.is_owed(file) || (!is_own && Family::of(file).is_none()))
                    && changed_code.iter().any(of_its_kind)
            };
            let known = if reconfigured || !heeded.is_empty() {
                project.known_files()
            } else {
                BTreeSet::new()
            };
            let due: Vec<_> = known
                .into_iter()
                .filter(|file| reconfigured || marks.contains_key(file) || is_near(file))
                .collect();
            for file in due {
                let has_findings = project
                    .ledger
                    .records
                    .get(&file)
                    .is_some_and(|record| !record.findings.is_empty());
                let rank = match marked.contains(&(*id, file.clone())) {
                    _ if is_own && project.ledger.is_owed(&file) => Rank::Likely,
                    _ if is_own && reconfigured => {
                        if has_findings {
                            Rank::Likely
                        } else {
                            Rank::Rest
                        }
                    }
                    true => continue,
                    false => project.passive_rank(&file),
                };
                project.ledger.mark(&file, author, change, rank);
            }
        }
    }

    fn reach(&self, file: &FileChange, closely: bool) -> Reach {
        let text = |version| self.tree.store.reader.text(version);
        match closely.then(|| (text(file.old), text(file.new))) {
            Some((Some(old), Some(new))) => Reach::of(&file.path, &old, &new),
            // A file that comes or goes takes all its names with it.
            Some((old, new))
                if Family::of(&file.path).is_none_or(|family| family == Family::JavaScript) =>
            {
                let names =
                    Reach::of(&file.path, &old.unwrap_or_default(), &new.unwrap_or_default()).names;
                Reach { names, ..Reach::everything() }
            }
            _ => Reach::everything(),
        }
    }

    fn mark_dependents(&self, changed: &[(AbsPath, Reach)], marks: &mut Marks) {
        let mut mark = |file: &AbsPath, rank: Rank| {
            marks.entry(file.clone()).and_modify(|known| *known = rank.min(*known)).or_insert(rank);
        };
        let (public, private): (Vec<_>, Vec<_>) =
            changed.iter().partition(|(_, reach)| reach.importers || !reach.names.is_empty());
        let paths = |changed: &[&(AbsPath, Reach)]| {
            changed.iter().map(|(file, _)| file.clone()).collect::<Vec<_>>()
        };
        self.tree
            .imports
            .dependents(&paths(&private), SPOT_CHECKS)
            .iter()
            .for_each(|file| mark(file, Rank::Quiet));

        let mut names: BTreeSet<_> = public
            .iter()
            .flat_map(|(_, reach)| reach.names.iter().cloned())
            .take(MOST_NAMES)
            .collect();
        let mut roots = paths(&public);
        let mut likely: BTreeSet<AbsPath> = BTreeSet::new();
        for (file, reach) in &public {
            likely.extend(self.tree.imports.importers(file).filter(|_| reach.importers).cloned());
            if !reach.names.is_empty() && self.is_global(file) {
                let kin = self.tree.sources(&self.workspace.root).filter(|other| {
                    Family::of(other) == Family::of(file)
                        && (Family::of(file).is_some() || other.extension() == file.extension())
                });
                let users: Vec<_> = kin
                    .take(SEARCHED_FILES)
                    .filter(|other| self.uses(other, &mut reach.names.clone()))
                    .cloned()
                    .collect();
                roots.extend(users.iter().cloned());
                likely.extend(users);
            }
        }
        let dependents = self.tree.imports.dependents(&roots, usize::MAX);
        if !names.is_empty() {
            likely.extend(
                dependents
                    .iter()
                    .take(SEARCHED_FILES)
                    .filter(|file| self.uses(file, &mut names))
                    .cloned(),
            );
        }
        likely.iter().for_each(|file| mark(file, Rank::Likely));
        let alters = public.iter().any(|(_, reach)| reach.alters);
        let (rank, most) = match (likely.is_empty() && dependents.len() <= SEARCHED_FILES, alters) {
            (false, _) => (Rank::Rest, usize::MAX),
            (true, true) => (Rank::Quiet, usize::MAX),
            (true, false) => (Rank::Quiet, SPOT_CHECKS),
        };
        dependents.iter().take(most).for_each(|file| mark(file, rank));
    }

    /// Whether other files can use this one's names with no import that we can read.
    fn is_global(&self, file: &AbsPath) -> bool {
        match Family::of(file) {
            Some(Family::JavaScript) => self.tree.string(file).is_none_or(|text| {
                let is_module = text.lines().any(|line| {
                    line.starts_with("import ")
                        || line.starts_with("export ")
                        || line.contains("module.exports")
                });
                !is_module || text.contains("declare global") || text.contains("declare module")
            }),
            Some(_) => false,
            None => {
                self.config.servers.iter().any(|spec| spec.handles(file) && !spec.single_file)
                    && !self.is_checked_whole(file)
            }
        }
    }

    fn is_checked_whole(&self, file: &AbsPath) -> bool {
        self.config
            .servers
            .iter()
            .any(|spec| super::projects::covers_project(spec) && spec.handles(file))
    }

    /// Whether the file mentions one of the names. Names that it gives them with `as` are added.
    fn uses(&self, file: &AbsPath, names: &mut BTreeSet<String>) -> bool {
        let Some(text) = self.tree.string(file) else { return false };
        let used: Vec<_> = names.iter().filter(|name| mentions(&text, name)).cloned().collect();
        for name in &used {
            let aliases = text
                .match_indices(&format!("{name} as "))
                .filter_map(|(at, found)| words(&text[at + found.len()..]).next())
                .collect::<Vec<_>>();
            let room = MOST_NAMES.saturating_sub(names.len());
            names.extend(aliases.into_iter().take(room).map(str::to_owned));
        }
        !used.is_empty()
    }

    /// Carries the records of a file that moved, and drops those of one that is gone.
    fn follow_file(&mut self, author: Author, file: &FileChange, marks: &mut Marks) {
        let (path, entry) = (&file.path, self.tree.get(&file.path));
        let is_named = self.open_calls().any(|(_, call)| call.names(path));
        let matters =
            entry.is_some_and(|entry| is_named || !entry.ignored) && self.config.is_source(path);
        let unreadable = entry.and_then(|entry| entry.unreadable);
        let is_moved_away = || {
            self.history
                .since(self.history.last)
                .flat_map(|change| &change.files)
                .any(|other| other.moved_from.as_ref() == Some(path))
        };
        let is_gone = unreadable.is_some() || (entry.is_none() && !is_moved_away());
        for project in self.projects.values_mut() {
            if let Some(from) = &file.moved_from {
                project.ledger.rename(from, path);
            }
            if is_gone {
                project.ledger.dues.remove(path);
                self.agents.forget(&project.ledger.commit(
                    path,
                    None,
                    author == Author::Git,
                    &mut self.last_finding,
                ));
            }
        }
        match (unreadable, author.agent().and_then(|agent| self.agents.get_mut(agent))) {
            (Some(reason), Some(agent)) if matters => {
                agent.notify(Notice::Unchecked(reason.to_string()), Some(path))
            }
            _ if matters
                || self
                    .projects
                    .values()
                    .any(|project| project.ledger.records.contains_key(path)) =>
            {
                drop(marks.insert(path.clone(), Rank::Named))
            }
            _ => {}
        }
    }

    /// Marks the files in the agent's own projects, and says which it marked where.
    fn mark_for(
        &mut self,
        agent: AgentId,
        change: ChangeId,
        marks: &Marks,
    ) -> BTreeSet<(ProjectId, AbsPath)> {
        let mut marked = BTreeSet::new();
        for (file, &rank) in marks {
            let (projects, unavailable) = self.projects_for(agent, file);
            for id in &projects {
                if let Some(project) = self
                    .projects
                    .get_mut(id)
                    .filter(|project| rank == Rank::Named || !project.spec.single_file)
                {
                    project.ledger.mark(file, Author::Agent(agent), change, rank);
                    marked.insert((*id, file.clone()));
                }
            }
            let Some(agent) = self.agents.get_mut(agent).filter(|_| rank == Rank::Named) else {
                continue;
            };
            for missing in unavailable {
                agent.notify(Notice::Unavailable(missing.reason), Some(file));
                if projects.is_empty() && agent.unserved.len() < MOST_UNSERVED {
                    agent.unserved.entry(file.clone()).or_insert(change);
                }
            }
        }
        marked
    }
}
