//! The workspace's checkers, and the callers' environments that lead to them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use lsphook_engine::ids::{CheckerId, EnvironmentId};
use lsphook_engine::input::{CheckerUpdate, CheckerUpdates, Profile, Scope, Urgency};
use lsphook_engine::report::Notice;
use lsphook_languages::behaviour;
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use super::Files;
use super::member::Member;
use lsphook_checkers::checker::{Checker, Tickets};
use lsphook_checkers::routing::{Launch, Purpose, Route, Router, Unavailable};
use lsphook_workspace::config::Environment;
use lsphook_workspace::files::workspace::Workspace;

const UNUSED_ENVIRONMENT: Duration = Duration::from_secs(600);

/// Called when a server with no sign of being done has more to say of a file, or of its root.
pub type OnRevised = Arc<dyn Fn(CheckerId, AbsPath) + Send + Sync>;

pub struct Pool {
    workspace: Workspace,
    tickets: Arc<Tickets>,
    on_revised: OnRevised,
    callers: BTreeMap<EnvironmentId, Caller>,
    members: BTreeMap<CheckerId, Member>,
    retired: Vec<CheckerId>,
    /// Files may have changed their checkers since the engine was last told.
    is_rerouted: bool,
}

struct Caller {
    environment: Arc<Environment>,
    router: Router,
    /// For a kind of file, the checkers of every project in the workspace, each with a file of its own.
    projects: BTreeMap<Option<OsString>, Vec<(Arc<Launch>, AbsPath)>>,
    used: Instant,
    /// The plan's commands are enlisted.
    has_plan: bool,
    /// Those of them that a change of the plan has brought, and that have yet to see earlier edits.
    new_commands: Vec<CheckerId>,
}

/// What a later broker needs to find the same checkers.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SavedPool {
    environments: Vec<(EnvironmentId, Environment)>,
    members: Vec<(CheckerId, AbsPath, BTreeSet<EnvironmentId>)>,
}

/// A file's checkers for one caller.
#[derive(Default)]
pub struct FileCheckers {
    pub ready: Vec<CheckerId>,
    pub unavailable: Vec<Unavailable>,
}

impl FileCheckers {
    /// What an agent should know, once, of the file's checkers.
    pub fn notices(&self, pool: &Pool) -> impl Iterator<Item = Notice> {
        let remarks = self
            .ready
            .iter()
            .filter_map(|id| pool.get(*id))
            .flat_map(|member| &member.launch.remarks);
        let missing = self
            .unavailable
            .iter()
            .map(|unavailable| Notice::Unavailable(unavailable.reason.clone()));
        missing.chain(remarks.map(|remark| Notice::Configuration(remark.clone())))
    }
}

impl Pool {
    pub fn new(workspace: &Workspace, on_revised: OnRevised) -> Self {
        Self {
            tickets: Tickets::new(workspace.runtime.dir.join("servers")),
            workspace: workspace.clone(),
            on_revised,
            callers: BTreeMap::new(),
            members: BTreeMap::new(),
            retired: Vec::new(),
            is_rerouted: false,
        }
    }

    pub fn restore(&mut self, saved_pool: SavedPool, files: &Files) {
        for (id, environment) in saved_pool.environments {
            self.admit(id, environment, files);
        }
        for (id, sample, environments) in saved_pool.members {
            match environments.iter().find_map(|caller| self.launch_of(id, *caller, &sample)) {
                Some(launch) => self.member(launch, &sample, files).environments = environments,
                None => self.retired.push(id),
            }
        }
    }

    pub fn saved_pool(&self) -> SavedPool {
        let members = self
            .enlisted()
            .map(|member| (member.id(), member.sample.clone(), member.environments.clone()));
        let environments =
            self.callers.iter().map(|(id, caller)| (*id, Environment::clone(&caller.environment)));
        SavedPool { environments: environments.collect(), members: members.collect() }
    }

    /// The first caller's variables stand for all who share its id.
    pub fn admit(&mut self, id: EnvironmentId, environment: Environment, files: &Files) {
        let caller = self.callers.entry(id).or_insert_with(|| {
            let environment = Arc::new(environment);
            let mut router =
                Router::of(&self.workspace, files.config().clone(), environment.clone());
            router.start_planning();
            Caller {
                environment,
                router,
                projects: BTreeMap::new(),
                used: Instant::now(),
                has_plan: false,
                new_commands: Vec::new(),
            }
        });
        caller.used = Instant::now();
    }

    /// That of any caller, if this one is not known.
    pub fn environment(&self, id: Option<EnvironmentId>) -> Arc<Environment> {
        let caller = id.and_then(|id| self.callers.get(&id)).or(self.callers.values().next());
        caller.map(|caller| caller.environment.clone()).unwrap_or_default()
    }

    pub fn router(&mut self, id: EnvironmentId) -> Option<&mut Router> {
        Some(&mut self.callers.get_mut(&id)?.router)
    }

    pub fn get(&self, id: CheckerId) -> Option<&Member> {
        self.members.get(&id)
    }

    pub fn all(&self) -> impl Iterator<Item = &Member> + Clone {
        self.members.values()
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Member> {
        self.members.values_mut()
    }

    /// Those that the engine knows.
    pub fn enlisted(&self) -> impl Iterator<Item = &Member> + Clone {
        self.all().filter(|member| !member.environments.is_empty())
    }

    /// No server starts until the member has a job.
    pub fn member(&mut self, launch: Arc<Launch>, sample: &AbsPath, files: &Files) -> &mut Member {
        let id = CheckerId(launch.identity);
        let member = self.members.entry(id).or_insert_with(|| {
            let on_revised = (behaviour(&launch.spec).is_unknown).then(|| self.on_revised.clone());
            let on_push = Arc::new(move |file: AbsPath| {
                if let Some(call) = &on_revised {
                    call(id, file.clone());
                }
            });
            Member::new(
                Checker::new(launch, files.config().clone(), self.tickets.clone(), on_push),
                sample,
            )
        });
        member.used = Instant::now();
        member
    }

    fn routes(&mut self, caller: EnvironmentId, file: &AbsPath) -> Vec<Route> {
        let routes = |router: &mut Router| {
            [router.route(file, Purpose::Diagnostics), router.checks(file)].concat()
        };
        self.router(caller).map(routes).unwrap_or_default()
    }

    fn launch_of(
        &mut self,
        id: CheckerId,
        caller: EnvironmentId,
        file: &AbsPath,
    ) -> Option<Arc<Launch>> {
        let mut routes = self.routes(caller, file);
        routes.extend(self.router(caller)?.route(file, Purpose::Navigation));
        routes.extend(self.router(caller)?.planned_launches().into_iter().map(Route::Ready));
        routes.into_iter().filter_map(Route::into_launch).find(|launch| launch.identity == id.0)
    }

    /// Whether the member is asked about this file.
    pub fn answers_for(&mut self, id: CheckerId, file: &AbsPath) -> bool {
        let Some(member) = self.get(id).filter(|member| member.may_answer_for(file)) else {
            return false;
        };
        let (is_check, Some(caller)) =
            (member.launch.spec.is_check, member.environments.first().copied())
        else {
            return false;
        };
        let routes = self.router(caller).map(|router| {
            if is_check { router.checks(file) } else { router.route(file, Purpose::Diagnostics) }
        });
        routes
            .into_iter()
            .flatten()
            .filter_map(Route::into_launch)
            .any(|launch| launch.identity == id.0)
    }

    /// Has this caller's agents hear from the file's own checkers.
    pub fn enlist(&mut self, caller: EnvironmentId, file: &AbsPath, files: &Files) -> FileCheckers {
        let mut checkers = FileCheckers::default();
        for route in self.routes(caller, file).into_iter().filter(|_| files.covers(file)) {
            match route {
                Route::Ready(launch) => {
                    checkers.ready.push(CheckerId(launch.identity));
                    self.member(launch, file, files).environments.insert(caller);
                }
                Route::Unavailable(reason) => checkers.unavailable.push(reason),
            }
        }
        checkers
    }

    /// A command of the plan may read a file of any kind, so it does not wait for one that leads
    /// to it.
    pub fn ensure_plan(&mut self, caller: EnvironmentId, files: &Files) {
        if self.callers.get(&caller).is_some_and(|caller| !caller.has_plan) {
            self.enlist_plan(caller, files);
        }
    }

    /// Gives the commands that were not enlisted before.
    fn enlist_plan(&mut self, id: EnvironmentId, files: &Files) -> Vec<CheckerId> {
        let Some(caller) = self.callers.get_mut(&id) else { return Vec::new() };
        caller.has_plan = true;
        let mut new = Vec::new();
        for launch in caller.router.planned_launches() {
            let own_file = files.sources(&launch.root).find(|file| launch.spec.handles(file));
            let sample = own_file.unwrap_or(&launch.root).clone();
            let member = self.member(launch, &sample, files);
            if member.environments.insert(id) {
                new.push(member.id());
            }
        }
        new
    }

    /// Each command that a change of the plan has brought, with a file that agents have worked in.
    pub fn take_new_commands(
        &mut self,
        id: EnvironmentId,
        files: &Files,
    ) -> Vec<(CheckerId, AbsPath, Urgency)> {
        let new = self.callers.get_mut(&id).map(|caller| std::mem::take(&mut caller.new_commands));
        let touched: BTreeSet<_> = self.all().flat_map(|member| &member.touched).collect();
        let mut work = Vec::new();
        for command in new.iter().flatten().filter_map(|id| self.get(*id)) {
            let read = touched.iter().filter(|file| command.can_notice(file, false, files));
            work.extend(read.map(|file| (command.id(), (*file).clone(), Urgency::Named)));
        }
        work
    }

    pub fn note_change(&mut self, file: &AbsPath, came_or_went: bool) {
        for caller in self.callers.values_mut() {
            caller.router.note_change(file, came_or_went);
        }
    }

    pub fn has_new_plan(&mut self, must_be_current: bool) -> bool {
        let mut is_new = false;
        for caller in self.callers.values_mut() {
            is_new |= caller.router.has_new_plan(must_be_current);
        }
        is_new
    }

    /// The same, for a file that an agent works in.
    pub fn touch(&mut self, caller: EnvironmentId, file: &AbsPath, files: &Files) -> FileCheckers {
        let checkers = self.enlist(caller, file, files);
        for member in
            self.members.values_mut().filter(|member| checkers.ready.contains(&member.id()))
        {
            member.touched.insert(file.clone());
        }
        checkers
    }

    /// Also enlists the checkers of other projects that may read the file.
    pub fn enlist_users(
        &mut self,
        id: EnvironmentId,
        file: &AbsPath,
        files: &Files,
    ) -> Vec<CheckerId> {
        let kind = file.extension().map(OsString::from);
        if self.callers.get(&id).is_some_and(|caller| !caller.projects.contains_key(&kind)) {
            let projects = self.projects_like(id, file, files);
            self.callers
                .entry(id)
                .and_modify(|caller| _ = caller.projects.insert(kind.clone(), projects));
        }
        let projects = self
            .callers
            .get(&id)
            .and_then(|caller| caller.projects.get(&kind))
            .into_iter()
            .flatten();
        let reads = |launch: &Launch| {
            let by_its_reach = launch.reach.iter().any(|folder| file.starts_with(folder));
            let is_its_kind = launch.spec.handles(file) || launch.spec.also_reads.matches(file);
            let by_its_root = launch.spec.is_check || !launch.spec.handles(file);
            (is_its_kind && by_its_reach)
                || (is_its_kind && by_its_root && file.starts_with(&launch.root))
                || files.aliases(file).any(|alias| launch.reaches(&alias))
        };
        let users: Vec<_> = projects.filter(|(launch, _)| reads(launch)).cloned().collect();
        let enlist = |(launch, sample): (Arc<Launch>, AbsPath)| {
            let member = self.member(launch, &sample, files);
            member.environments.insert(id);
            member.id()
        };
        users.into_iter().map(enlist).collect()
    }

    /// Routes one file of each manifest's folder, for each checker that may read this kind of file.
    fn projects_like(
        &mut self,
        caller: EnvironmentId,
        file: &AbsPath,
        files: &Files,
    ) -> Vec<(Arc<Launch>, AbsPath)> {
        let config = files.config().clone();
        let specs = config.servers.iter().chain(&config.checks).filter(|spec| !spec.single_file);
        let mut samples = BTreeSet::new();
        let manifests = files
            .within(files.root())
            .filter(|(path, entry)| !entry.ignored && config.is_manifest(path));
        let manifests: Vec<_> = manifests.map(|(path, _)| path).collect();
        for spec in specs.filter(|spec| spec.handles(file) || spec.also_reads.matches(file)) {
            let folders: BTreeSet<_> = manifests
                .iter()
                .filter(|file| spec.is_manifest(file))
                .map(|manifest| manifest.join(".."))
                .collect();
            for folder in &folders {
                let is_own = |file: &&AbsPath| spec.handles(file) && files.covers(file);
                let is_near = |file: &&AbsPath| {
                    file.ancestors().find(|above| folders.contains(above)).as_ref() == Some(folder)
                };
                samples.extend(files.sources(folder).filter(is_own).find(is_near).cloned());
            }
        }
        let mut seen = HashSet::new();
        let launches = |sample: AbsPath| {
            self.routes(caller, &sample)
                .into_iter()
                .filter_map(move |route| Some((route.into_launch()?, sample.clone())))
        };
        samples
            .into_iter()
            .flat_map(launches)
            .filter(|(launch, _)| seen.insert(launch.identity))
            .collect()
    }

    /// Says whether a program or an environment has come or gone. Costs a few `stat` calls.
    pub fn refresh_routers(&mut self) -> bool {
        self.callers.values_mut().fold(false, |any, caller| caller.router.refresh() | any)
    }

    /// Routes everything anew. Gives the members whose launch differs.
    pub fn reroute(&mut self, files: &Files) -> BTreeSet<CheckerId> {
        self.is_rerouted = true;
        for caller in self.callers.values_mut() {
            caller.router.renew(&self.workspace, files.config().clone());
            caller.projects.clear();
        }
        let (mut relaunched, mut orphans) = (BTreeSet::new(), Vec::new());
        for (id, mut member) in std::mem::take(&mut self.members) {
            let callers = Vec::from_iter(self.callers.keys().copied()).into_iter();
            let launches: BTreeMap<_, _> = callers
                .filter_map(|caller| Some((caller, self.launch_of(id, caller, &member.sample)?)))
                .collect();
            let lost = member
                .environments
                .extract_if(.., |caller| !launches.contains_key(caller))
                .collect::<Vec<_>>();
            let own = || member.touched.iter().chain([&member.sample]).cloned();
            orphans.extend(lost.iter().flat_map(|caller| own().map(|file| (*caller, file))));
            if member.environments.is_empty() && member.told.take().is_some() {
                self.retired.push(id);
            }
            if let Some(launch) = launches.into_values().next() {
                relaunched.extend(member.relaunch(launch, files).then_some(id));
                self.members.insert(id, member);
            }
        }
        let planning = self.callers.iter().filter(|(_, caller)| caller.has_plan);
        for id in Vec::from_iter(planning.map(|(id, _)| *id)) {
            let new = self.enlist_plan(id, files);
            self.callers.entry(id).and_modify(|caller| caller.new_commands.extend(new));
        }
        for (caller, file) in &orphans {
            self.touch(*caller, file, files);
        }
        relaunched
    }

    /// What the engine has yet to be told.
    pub fn checker_updates(&mut self, files: &Files) -> CheckerUpdates {
        let is_rerouted = std::mem::take(&mut self.is_rerouted);
        let mut checker_updates = CheckerUpdates {
            retired: std::mem::take(&mut self.retired),
            ..CheckerUpdates::default()
        };
        for id in Vec::from_iter(self.enlisted().map(Member::id)) {
            let member = &self.members[&id];
            let (mut profile, judged) = self.describe(member);
            let is_listed = |(_, told): &(Profile, Vec<CheckerId>)| *told == judged && !is_rerouted;
            let mut subjects = None;
            match &member.told {
                Some(told) if is_listed(told) => profile.is_covered = told.0.is_covered,
                _ if profile.scope == Scope::File => {
                    let touched = member.touched.clone();
                    let checks =
                        Vec::from_iter(judged.iter().map(|id| self.members[id].launch.clone()));
                    let is_judged = |file: &AbsPath| {
                        checks
                            .iter()
                            .any(|check| file.starts_with(&check.root) && check.spec.handles(file))
                    };
                    let own = files
                        .sources(&profile.root)
                        .filter(|file| files.covers(file) && self.answers_for(id, file));
                    let unjudged: Vec<_> = own.filter(|file| !is_judged(file)).cloned().collect();
                    profile.is_covered = unjudged.is_empty();
                    subjects = Some(
                        unjudged
                            .into_iter()
                            .chain(touched.into_iter().filter(|file| self.answers_for(id, file)))
                            .collect(),
                    );
                }
                _ => profile.is_covered = !judged.is_empty(),
            }
            let told = &mut self.members.get_mut(&id).expect("it was just listed").told;
            if subjects.is_some() || told.as_ref().is_none_or(|(told, _)| *told != profile) {
                checker_updates
                    .enlisted
                    .push(CheckerUpdate { profile: profile.clone(), files: subjects });
            }
            *told = Some((profile, judged));
        }
        checker_updates
    }

    /// With the sound checks that have the last word over it.
    fn describe(&self, member: &Member) -> (Profile, Vec<CheckerId>) {
        let (mut profile, spec) = (member.profile(), &member.launch.spec);
        let checks = self.enlisted().filter(|check| check.judges(member));
        profile.checks = checks.clone().map(Member::id).collect();
        profile.yields = spec.is_server() && !profile.checks.is_empty();
        if let Some(command) = spec.as_command().filter(|command| !command.with_edit) {
            let has_server = self.enlisted().any(|server| member.judges(server));
            profile.answers_with_edit =
                !command.judges.is_empty() && !has_server && !member.touched.is_empty();
        }
        let sound = checks.filter(|check| profile.yields && check.checker.is_sound());
        (profile.clone(), sound.map(Member::id).collect())
    }

    pub fn keep_within(&self, memory_bytes: u64) {
        self.tickets.keep_within(memory_bytes);
    }

    /// `live` are the environments that some agent has.
    pub fn forget_unused(&mut self, live: &BTreeSet<EnvironmentId>, files: &Files) {
        self.callers
            .retain(|id, caller| live.contains(id) || caller.used.elapsed() < UNUSED_ENVIRONMENT);
        for member in self.members.values_mut() {
            member.environments.retain(|id| self.callers.contains_key(id));
            if member.environments.is_empty() && member.told.take().is_some() {
                self.retired.push(member.id());
            }
        }
        let is_idle = |member: &Member| {
            member.used.elapsed() >= files.config().broker.server_idle
                && !member.checker.health().busy
        };
        self.members.retain(|_, member| !member.environments.is_empty() || !is_idle(member));
    }
}

/// A variable that no checker's choice depends on may differ at each call, and so does not count.
pub fn environment_id(environment: &Environment) -> EnvironmentId {
    let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
    for variable in environment.iter().filter(|(name, _)| lsphook_languages::bears_on_routing(name))
    {
        variable.hash(&mut hasher);
    }
    EnvironmentId(hasher.finish())
}
