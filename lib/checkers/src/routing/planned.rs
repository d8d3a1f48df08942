//! What becomes of each command of the plan here: which check runs it, or why none does.

use std::collections::BTreeSet;
use std::sync::Arc;

use lsphook_languages::{Found, Language, steps_of, with_program};
use lsphook_model::path::AbsPath;
use lsphook_plan::{Command, Role, SkipKind, Start};
use lsphook_tools::launch::{Launch, Unavailable};
use lsphook_tools::project::{ANY_TOOLCHAIN, Project};
use lsphook_tools::step::{Step, arguments_for, command_line};
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::CheckerSpec;

/// The table for git hooks whose tools have none.
const OTHER_HOOKS: &str = "other-hooks";
/// A project with one of these has CI or git hooks.
const CI_FILES: [&str; 4] = [".github", ".gitlab-ci.yml", ".pre-commit-config.yaml", "prek.toml"];

#[derive(Default)]
pub struct Planned {
    pub launches: Vec<Arc<Launch>>,
    /// For each of the plan's commands.
    pub states: Vec<State>,
    /// The checks that run one of those commands.
    pub specs: Vec<Arc<CheckerSpec>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    /// It runs before the checks that follow it.
    Builds,
    /// The checks of these names run it.
    Runs(Vec<String>),
    /// Another copy of its tool runs in its place, and gives only advice.
    StandIn(String),
    /// It cannot run here, for this reason.
    Missing(String),
    /// It can fail no change.
    NoGate,
}

impl Planned {
    pub fn new(survey: &Survey) -> Self {
        let commands = &survey.plan.commands;
        let states = commands.iter().map(|command| match command.role {
            Role::Build => State::Builds,
            Role::Check => State::NoGate,
        });
        let mut planned = Self { states: states.collect(), ..Self::default() };
        for spec in &survey.config.checks {
            let steps = steps_of(survey, spec);
            let projects = Language::of_checker(spec).projects;
            // A language may join several steps into one run, so each is first tried alone.
            for step in &steps {
                planned.note(
                    survey,
                    spec,
                    step,
                    projects.planned(survey, spec, vec![step.clone()]),
                );
            }
            for found in projects.planned(survey, spec, steps) {
                planned.add(survey, spec, found);
            }
        }
        planned.add_other_hooks(survey);
        planned
    }

    fn add_other_hooks(&mut self, survey: &Survey) {
        let checks = &survey.config.checks;
        for (index, command) in survey.plan.commands.iter().enumerate() {
            if command.role == Role::Build
                || checks.iter().any(|check| arguments_for(check, &command.words).is_some())
            {
                continue;
            }
            let Some(table) = checks.iter().find(|check| check.name == OTHER_HOOKS) else {
                self.states[index] =
                    State::Missing(format!("[checks.{OTHER_HOOKS}] is not enabled"));
                continue;
            };
            let spec = Arc::new(table.for_program(&command.words[0]));
            let Some(step) = Step::new(survey, &spec, index, |_| false) else { continue };
            let project =
                Project::at(step.folder.clone(), ANY_TOOLCHAIN).running(&spec, step.clone());
            let found = with_program(survey, &spec, Project { paths: Vec::new(), ..project });
            self.note(survey, &spec, &step, vec![found.clone()]);
            self.add(survey, &spec, found);
        }
    }

    fn note(&mut self, survey: &Survey, spec: &Arc<CheckerSpec>, step: &Step, runs: Vec<Found>) {
        let Some(index) = survey.plan.commands.iter().position(|command| *command == step.command)
        else {
            return;
        };
        let refusal = Unavailable::unless_allowed(survey, spec)
            .err()
            .or(runs.into_iter().find_map(Result::err));
        if refusal.is_none() && !self.specs.iter().any(|known| known.name == spec.name) {
            self.specs.push(spec.clone());
        }
        let state = &mut self.states[index];
        match (refusal, lacks_hook_environment(&step.command), &mut *state) {
            (Some(_), Some(install), _) => *state = State::Missing(format!("needs `{install}`")),
            (Some(refusal), None, _) => *state = State::Missing(refusal.reason),
            (None, Some(install), _) => *state = State::StandIn(format!("needs `{install}`")),
            (None, None, State::Runs(names)) => names.push(spec.name.clone()),
            (None, None, State::Missing(_)) => {}
            (None, None, _) => *state = State::Runs(vec![spec.name.clone()]),
        }
    }

    fn add(&mut self, survey: &Survey, spec: &CheckerSpec, found: Found) {
        let launch = Unavailable::unless_allowed(survey, spec).and(found).and_then(
            |(program, mut project)| {
                project.is_advice = project
                    .step
                    .as_ref()
                    .is_some_and(|step| lacks_hook_environment(&step.command).is_some());
                project.is_repeat = (self.launches.iter()).any(|other| {
                    other.spec.name == spec.name
                        && other.root == project.root
                        && other.paths == project.paths.iter().cloned().collect()
                });
                super::choice::launch(survey, spec, program, project)
            },
        );
        if let Ok(launch) = launch
            && self.launches.iter().all(|other| other.identity != launch.identity)
        {
            self.launches.push(launch);
        }
    }

    /// Whether the plan has a type check or a compiler for the code that this group of servers reads.
    pub fn compiles_for(&self, group: &str) -> bool {
        self.specs.iter().any(|spec| !spec.only_lints() && spec.speaks_for(group))
    }

    /// Whether a command lints the file in this server's place. A linter that follows types is dear,
    /// and its command has to run for the stop anyway.
    pub fn lints_for(&self, server: &Launch, file: &AbsPath) -> bool {
        let spec = &server.spec;
        if !spec.only_lints() || spec.single_file || !spec.built_in || spec.chosen {
            return false;
        }
        self.launches.iter().any(|check| {
            let has_globs = check.step.as_ref().is_some_and(|step| step.has_globs(&check.spec));
            check.spec.speaks_for(&spec.group)
                && file.starts_with(&check.root)
                && check.is_run_on(file)
                && !(check.is_advice || has_globs)
        })
    }

    /// The static steps of CI that the agent must run itself, in few words each.
    pub fn not_run(&self, survey: &Survey) -> Vec<String> {
        let plan = &survey.plan;
        let unread = match plan.start {
            Start::Untrusted => Some("are not read until the user runs `lsphook trust`"),
            Start::NoShell => Some("are read only with bash on Linux or macOS"),
            _ => None,
        };
        if let Some(unread) = unread
            && CI_FILES.iter().any(|name| survey.has(&survey.workspace, name))
        {
            return vec![format!("all of them, since CI's scripts {unread}")];
        }
        let mut steps = Vec::new();
        for (command, state) in plan.commands.iter().zip(&self.states) {
            match (state, lacks_hook_environment(command)) {
                (State::Missing(_) | State::StandIn(_), Some(install)) => {
                    let runner = install.split(' ').next().unwrap_or(install);
                    steps.push(format!("{runner} run --all-files"));
                }
                (State::Missing(reason), None) => {
                    steps.push(format!("{} ({reason})", command_line(command)))
                }
                _ => {}
            }
        }
        for skipped in &plan.skipped {
            if matches!(skipped.kind, SkipKind::Static | SkipKind::Unreadable) {
                steps.push(skipped.step.clone());
            }
        }
        let mut seen = BTreeSet::new();
        steps.retain(|step| seen.insert(step.clone()));
        steps
    }
}

/// A git hook has pinned versions and packages of its own, so no other copy of its tool gives the
/// same answers. An environment of tox or nox has the project's, which the project's own will do for.
fn lacks_hook_environment(command: &Command) -> Option<&str> {
    command
        .install
        .as_deref()
        .filter(|install| install.starts_with("pre-commit") || install.starts_with("prek"))
}
