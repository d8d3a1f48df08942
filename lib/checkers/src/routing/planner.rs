//! Keeps a workspace's plan. It is found on a thread of its own, saved, and found again only when
//! one of its inputs has changed.

use std::fs;
use std::io::Write;
use std::sync::Arc;
use std::thread::JoinHandle;

use lsphook_languages::Language;
use lsphook_model::path::AbsPath;
use lsphook_plan::{Plan, Request, Sandbox, Start};
use lsphook_tools::survey::{Survey, stable_hash};
use lsphook_tools::{launch, rights, step};
use lsphook_workspace::config::Config;
use lsphook_workspace::platform;
use serde_json::json;

#[derive(Default)]
pub struct Planner {
    /// The last one found, which holds until the next is.
    plan: Option<Arc<Plan>>,
    search: Option<JoinHandle<Plan>>,
    /// An input may have changed since the last search began.
    is_doubtful: bool,
    /// A hash of all else that the plan depends on, such as the enabled checks.
    settings: u64,
}

impl Planner {
    pub fn note_change(&mut self, workspace: &AbsPath, file: &AbsPath, came_or_went: bool) {
        // What a search that still runs has read is not known yet.
        self.is_doubtful |= self.search.is_some()
            || self
                .plan
                .as_ref()
                .is_some_and(|plan| plan.inputs.depends_on(workspace, file, came_or_went));
    }

    /// For inputs that no event tells of, such as the environments of git hooks.
    pub fn doubt(&mut self) {
        self.is_doubtful = true;
    }

    /// Takes the result of a search that has ended, and starts one if that is needed.
    pub fn advance(&mut self, survey: &Survey) {
        if self.search.as_ref().is_some_and(JoinHandle::is_finished) {
            self.join();
        }
        if self.search.is_some() {
            return;
        }
        let settings = settings(survey);
        let is_doubtful = std::mem::take(&mut self.is_doubtful);
        let is_current =
            |plan: &Arc<Plan>| !is_doubtful || plan.inputs.is_current(&survey.workspace);
        if settings != self.settings || !self.plan.as_ref().is_some_and(is_current) {
            self.settings = settings;
            self.search = Some(start(survey, settings));
        }
    }

    /// Waits only for the first plan, unless `must_be_current`.
    pub fn plan(&mut self, survey: &Survey, must_be_current: bool) -> Arc<Plan> {
        self.advance(survey);
        // The second round is for a change that came during the first.
        for _ in 0..2 {
            if self.search.is_some() && (must_be_current || self.plan.is_none()) {
                self.join();
                self.advance(survey);
            }
        }
        self.plan.clone().unwrap_or_default()
    }

    fn join(&mut self) {
        let Some(search) = self.search.take() else { return };
        self.plan = Some(Arc::new(search.join().unwrap_or_default()));
    }
}

fn settings(survey: &Survey) -> u64 {
    let config = &survey.config;
    let tools: Vec<_> = config.checks.iter().map(|check| &check.invoked_as).collect();
    let rights =
        [config.confines, config.restricted, !config.confines && config.trust.covers_project()];
    stable_hash(&json!([env!("CARGO_PKG_VERSION"), tools, rights, survey.environment.get("PATH")]))
}

fn start(survey: &Survey, settings: u64) -> JoinHandle<Plan> {
    let (config, workspace, scratch) =
        (survey.config.clone(), survey.workspace.clone(), survey.scratch.clone());
    let (caches, environment) = (survey.caches.clone(), survey.environment.clone());
    std::thread::spawn(move || {
        let mut survey = Survey::new(config, workspace, scratch, environment);
        survey.caches = caches;
        let file = survey.scratch.join(format!("plan/{settings:016x}.json"));
        let saved =
            fs::read(&file).ok().and_then(|bytes| serde_json::from_slice::<Plan>(&bytes).ok());
        if let Some(saved) = saved.filter(|saved| saved.inputs.is_current(&survey.workspace)) {
            return saved;
        }
        let plan = find(&survey);
        // Nothing would outdate that plan once bash is installed.
        if plan.start != Start::NoShell
            && let Ok(json) = serde_json::to_vec(&plan)
        {
            // A file that is read half written does not parse, and the plan is then found anew.
            let opened = platform::private_file().truncate(true).open(&file);
            let _ = opened.and_then(|mut file| file.write_all(&json));
        }
        plan
    })
}

fn find(survey: &Survey) -> Plan {
    let config: &Config = &survey.config;
    if !survey.may_crawl(&survey.workspace) {
        return Plan::default();
    }
    let env = launch::base_environment(survey, None);
    let sandbox = if config.restricted {
        Sandbox::Untrusted
    } else if config.confines {
        let mut confinement = rights::basic(survey);
        confinement.readable.extend(toolchains(survey));
        Sandbox::Confined(rights::with_programs(confinement, &survey.workspace, &env))
    } else if config.trust.covers_project() {
        Sandbox::Trusted
    } else {
        Sandbox::Untrusted
    };
    let names = config.checks.iter().flat_map(|check| &check.invoked_as);
    let known_programs: Vec<_> =
        names.filter_map(|name| name.split(' ').next()).map(str::to_owned).collect();
    let scratch = survey.scratch.join("plan");
    let _ = platform::ensure_private_dir(&scratch);
    lsphook_plan::find(&Request {
        workspace: &survey.workspace,
        scratch: &scratch,
        env: &env,
        sandbox,
        is_check: &|words| {
            config.checks.iter().any(|check| step::arguments_for(check, words).is_some())
        },
        known_programs: &known_programs,
    })
}

/// A script may ask a toolchain for a real answer, as in `$(go list ./...)`.
fn toolchains(survey: &Survey) -> Vec<AbsPath> {
    let mut readable = Vec::new();
    for server in survey.config.servers.iter().filter(|server| server.verified) {
        let has_root =
            server.markers.found_in(&survey.workspace, &survey.listing(&survey.workspace));
        if has_root
            && let Ok(project) =
                Language::of_checker(server).projects.project(survey, server, &survey.workspace)
        {
            readable.extend(rights::of_toolchain(survey, &project));
        }
    }
    readable
}
