//! The checkers that the engine knows of, each with its ledger, and how they are related.

use std::collections::{BTreeMap, BTreeSet};

use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use crate::changes::Changes;
use crate::ids::{AgentId, CheckerId, EnvironmentId, StateId};
use crate::input::{CheckerUpdate, CheckerUpdates, Profile, Scope};
use crate::ledger::{Gone, Handover, Ledger};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Checkers(BTreeMap<CheckerId, CheckerState>);

#[derive(Clone, Serialize, Deserialize)]
pub struct CheckerState {
    profile: Profile,
    ledger: Ledger,
    failure: Option<Failure>,
}

/// That of a checker's last job.
#[derive(Clone, Serialize, Deserialize)]
pub struct Failure {
    /// The checker's name, and the cause.
    pub reason: String,
    pub holds_turn: bool,
}

impl CheckerState {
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
        self.failure.as_ref().map(|failure| &failure.reason)
    }

    /// The failure, if a turn must not end before the agent has heard of it.
    pub fn grave_failure(&self) -> Option<&String> {
        self.failure.as_ref().filter(|failure| failure.holds_turn).map(|failure| &failure.reason)
    }

    pub fn set_failure(&mut self, failure: Option<Failure>) {
        self.failure = failure;
    }

    /// Whether the file lies in the checker's root, and is of a kind that the checker takes.
    pub fn applies_to(&self, file: &AbsPath) -> bool {
        let Profile { root, endings, .. } = &self.profile;
        let ending = file.extension().unwrap_or_default().to_string_lossy();
        file.starts_with(root) && (endings.is_empty() || endings.contains(&*ending))
    }

    /// Whether its last run got through the whole project.
    fn is_sound(&self) -> bool {
        self.failure.is_none() && !self.ledger.extent().is_partial
    }
}

/// What became of the findings whose files have gone to another checker.
#[derive(Default)]
pub struct Handovers {
    pub inherited: Vec<Inherited>,
    pub gone: Vec<Gone>,
}

/// A file that its new checker must check, to confirm a finding of the old checker's.
pub struct Inherited {
    pub checker: CheckerId,
    pub file: AbsPath,
    pub owner: Option<AgentId>,
}

impl Checkers {
    /// `is_wanted` says whether a checker still owes an answer about a file.
    pub fn update(
        &mut self,
        updates: CheckerUpdates,
        changes: &Changes,
        is_wanted: impl Fn(CheckerId, &AbsPath) -> bool,
    ) -> Handovers {
        let mut given_up = Vec::new();
        for CheckerUpdate { profile, files } in updates.enlisted {
            let checker = self.0.entry(profile.id).or_insert_with(|| CheckerState {
                ledger: Ledger::new(&profile, changes.now()),
                profile: profile.clone(),
                failure: None,
            });
            if let Some(files) = files {
                let is_wanted = |file: &AbsPath| is_wanted(profile.id, file);
                let left = checker.ledger.set_subjects(&files, profile.yields, is_wanted, changes);
                given_up.push((profile.name.clone(), left));
            }
            checker.profile = profile;
        }
        for id in &updates.retired {
            if let Some(retired) = self.0.remove(id) {
                given_up.push((retired.profile.name, retired.ledger.retire()));
            }
        }
        let mut handovers = Handovers::default();
        for (name, findings) in given_up {
            for finding in findings {
                self.hand_over(&name, &finding, changes.now(), &mut handovers);
            }
        }
        handovers
    }

    /// Only a checker of the same name can take a finding over. Another would word it differently.
    fn hand_over(&mut self, name: &str, finding: &Handover, now: StateId, all: &mut Handovers) {
        let mut is_taken = false;
        for checker in self.0.values_mut() {
            if checker.profile.name == name && checker.ledger.inherit(finding, now) {
                is_taken = true;
                all.inherited.push(Inherited {
                    checker: checker.id(),
                    file: finding.file.clone(),
                    owner: finding.tracked.origin.suspect(),
                });
            }
        }
        if !is_taken {
            all.gone.push(Gone { id: finding.tracked.id, is_fixed: false });
        }
    }

    pub fn get(&self, id: CheckerId) -> Option<&CheckerState> {
        self.0.get(&id)
    }

    pub fn get_mut(&mut self, id: CheckerId) -> Option<&mut CheckerState> {
        self.0.get_mut(&id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &CheckerState> {
        self.0.values()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut CheckerState> {
        self.0.values_mut()
    }

    /// The checkers of the agents that have one of these environments.
    pub fn of_environments<'a>(
        &'a self,
        environments: &'a BTreeSet<EnvironmentId>,
    ) -> impl Iterator<Item = &'a CheckerState> {
        self.iter().filter(|checker| !checker.profile.environments.is_disjoint(environments))
    }

    /// The project's checks that look at the same code as this server.
    pub fn checks_of<'a>(
        &'a self,
        server: &'a CheckerState,
    ) -> impl Iterator<Item = &'a CheckerState> {
        server.profile.checks.iter().filter_map(|id| self.0.get(id))
    }

    /// A server and its checks are a family, which goes by the server's id. Without a server, a
    /// check that runs in several ways, as tsc does for each tsconfig, goes by the first of them.
    pub fn family_of(&self, id: CheckerId) -> CheckerId {
        if let Some(server) = self.iter().find(|server| server.profile.checks.contains(&id)) {
            return server.id();
        }
        let Some(own) = self.get(id).filter(|own| own.profile.scope == Scope::Project) else {
            return id;
        };
        let is_same_check = |other: &&CheckerState| {
            other.profile.name == own.profile.name && other.profile.root == own.profile.root
        };
        self.iter().find(is_same_check).map_or(id, CheckerState::id)
    }

    /// The other checkers of this one's family.
    pub fn relatives(&self, id: CheckerId) -> impl Iterator<Item = &CheckerState> {
        let family = self.family_of(id);
        self.iter().filter(move |other| other.id() != id && self.family_of(other.id()) == family)
    }

    /// Whether the project's checks can decide about all of a server's files.
    pub fn defers_to_checks(&self, server: &CheckerState) -> bool {
        let mut checks = Vec::from_iter(self.checks_of(server));
        if checks.iter().any(|check| !check.profile.only_lints) {
            checks.retain(|check| !check.profile.only_lints);
        }
        server.profile.yields
            && server.profile.is_covered
            && !checks.is_empty()
            && checks.into_iter().all(CheckerState::is_sound)
    }

    /// The state in which the checker has yet to see every one of its files, for the wanted agents.
    pub fn sweep_target(
        &self,
        checker: &CheckerState,
        changes: &Changes,
        is_wanted: impl Fn(AgentId) -> bool,
    ) -> Option<StateId> {
        if checker.profile.scope == Scope::LoneFile || self.defers_to_checks(checker) {
            return None;
        }
        let target = changes.last_sweeping_step(checker.ledger.filter(), is_wanted);
        target.filter(|target| checker.ledger.checked_through() < *target)
    }
}
