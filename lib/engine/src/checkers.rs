//! The checkers that the core knows of, each with its ledger, and which of them has the last word.

use std::collections::{BTreeMap, BTreeSet};

use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use crate::changes::Changes;
use crate::ids::{AgentId, CheckerId, EnvironmentId, StateId};
use crate::input::{CheckerUpdate, CheckerUpdates, Profile, Scope};
use crate::ledger::{Gone, Handover, Ledger};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Checkers(BTreeMap<CheckerId, Checker>);

#[derive(Clone, Serialize, Deserialize)]
pub struct Checker {
    profile: Profile,
    ledger: Ledger,
    /// Why its last job failed, after its name.
    failure: Option<String>,
}

impl Checker {
    pub fn id(&self) -> CheckerId {
        self.profile.id
    }

    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub fn ledger_mut(&mut self) -> &mut Ledger {
        &mut self.ledger
    }

    pub fn failure(&self) -> Option<&String> {
        self.failure.as_ref()
    }

    pub fn set_failure(&mut self, failure: Option<String>) {
        self.failure = failure;
    }

    pub fn looks_at(&self, file: &AbsPath) -> bool {
        let Profile { root, endings, .. } = &self.profile;
        let ending = file.extension().unwrap_or_default().to_string_lossy();
        file.starts_with(root) && (endings.is_empty() || endings.contains(&*ending))
    }

    /// Its silence about a file means something.
    fn is_sound(&self) -> bool {
        self.failure.is_none() && !self.ledger.extent().is_partial
    }
}

/// What became of the findings whose files changed their checker.
#[derive(Default)]
pub struct Succession {
    /// Each heir, a file that it must check, and whose finding that would confirm.
    pub inherited: Vec<(CheckerId, AbsPath, Option<AgentId>)>,
    pub gone: Vec<Gone>,
}

impl Checkers {
    /// `is_wanted` says whether a checker still owes an answer about a file.
    pub fn update(
        &mut self,
        checker_updates: CheckerUpdates,
        changes: &Changes,
        is_wanted: impl Fn(CheckerId, &AbsPath) -> bool,
    ) -> Succession {
        let mut orphans: Vec<(String, Handover)> = Vec::new();
        let mut orphan = |name: &str, all: Vec<Handover>| {
            orphans.extend(all.into_iter().map(|it| (name.to_owned(), it)));
        };
        for CheckerUpdate { profile, files } in checker_updates.enlisted {
            let checker = self.0.entry(profile.id).or_insert_with(|| Checker {
                ledger: Ledger::new(&profile, changes.now()),
                profile: profile.clone(),
                failure: None,
            });
            if let Some(files) = files {
                let is_wanted = |file: &AbsPath| is_wanted(profile.id, file);
                let left = checker.ledger.set_subjects(&files, profile.yields, is_wanted, changes);
                orphan(&profile.name, left);
            }
            checker.profile = profile;
        }
        for retired in checker_updates.retired.iter().filter_map(|id| self.0.remove(id)) {
            orphan(&retired.profile.name, retired.ledger.retire());
        }
        let mut succession = Succession::default();
        for (name, handover) in orphans {
            let known = succession.inherited.len();
            // A checker of another name would word it differently.
            for heir in self.0.values_mut().filter(|it| it.profile.name == name) {
                if heir.ledger.inherit(&handover, changes.now()) {
                    let owner = handover.tracked.origin.suspect();
                    succession.inherited.push((heir.id(), handover.file.clone(), owner));
                }
            }
            if succession.inherited.len() == known {
                succession.gone.push(Gone { id: handover.tracked.id, is_fixed: false });
            }
        }
        succession
    }

    pub fn get(&self, id: CheckerId) -> Option<&Checker> {
        self.0.get(&id)
    }

    pub fn get_mut(&mut self, id: CheckerId) -> Option<&mut Checker> {
        self.0.get_mut(&id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Checker> + Clone {
        self.0.values()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Checker> {
        self.0.values_mut()
    }

    pub fn heard_in<'a>(
        &'a self,
        environments: &'a BTreeSet<EnvironmentId>,
    ) -> impl Iterator<Item = &'a Checker> + Clone {
        self.iter().filter(|it| !it.profile.environments.is_disjoint(environments))
    }

    pub fn checks_of<'a>(
        &'a self,
        checker: &'a Checker,
    ) -> impl Iterator<Item = &'a Checker> + Clone {
        checker.profile.checks.iter().filter_map(|id| self.0.get(id))
    }

    /// The one name for a checker and the checks that look at the same code. Without a server, a
    /// check that runs in several ways goes by the first of them.
    pub fn family_of(&self, id: CheckerId) -> CheckerId {
        let server = self.iter().find(|it| it.profile.checks.contains(&id));
        let first_way = || {
            let own = &self.get(id).filter(|it| it.profile.scope == Scope::Project)?.profile;
            self.iter().find(|it| (&it.profile.name, &it.profile.root) == (&own.name, &own.root))
        };
        server.or_else(first_way).map_or(id, Checker::id)
    }

    /// The others of its family.
    pub fn relatives(&self, id: CheckerId) -> impl Iterator<Item = &Checker> {
        let family = self.family_of(id);
        self.iter().filter(move |it| it.id() != id && self.family_of(it.id()) == family)
    }

    /// Whether the project's checks can decide about all of a server's files.
    pub fn defers_to_checks(&self, server: &Checker) -> bool {
        let mut checks = self.checks_of(server).peekable();
        server.profile.yields
            && server.profile.is_covered
            && checks.peek().is_some()
            && checks.all(Checker::is_sound)
    }

    /// The state in which the checker must have seen every one of its files, if it has not.
    pub fn sweep_target(
        &self,
        checker: &Checker,
        changes: &Changes,
        is_wanted: impl Fn(AgentId) -> bool,
    ) -> Option<StateId> {
        if checker.profile.scope == Scope::LoneFile || self.defers_to_checks(checker) {
            return None;
        }
        let target = changes.last_sweeping_step(checker.ledger.view(), is_wanted);
        target.filter(|target| checker.ledger.checked_through() < *target)
    }
}
