//! Of the servers or checks that do one job, one runs. A job that none can do gives one note.

use std::sync::Arc;

use lsphook_model::path::AbsPath;

use super::planned::Planned;
use super::{Launch, Purpose, Route, Unavailable};
use lsphook_languages::{Found, Language, behaviour};
use lsphook_plan::Start;
use lsphook_tools::programs;
use lsphook_tools::project::configuration;
use lsphook_tools::project::{Project, check_root};
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::CheckerSpec;

struct Outcome<'a> {
    /// The group's first server.
    leader: &'a CheckerSpec,
    route: Route,
}

impl Outcome<'_> {
    fn is_ready(&self) -> bool {
        matches!(self.route, Route::Ready(_))
    }
}

/// With no purpose, `specs` are checks.
pub(super) fn choose(
    survey: &Survey,
    planned: &Planned,
    specs: &[Arc<CheckerSpec>],
    anchor: &AbsPath,
    purpose: Option<Purpose>,
) -> Vec<Route> {
    match purpose {
        Some(purpose) => servers(survey, planned, specs, anchor, purpose),
        None => checks(survey, planned, specs, anchor),
    }
}

fn servers(
    survey: &Survey,
    planned: &Planned,
    servers: &[Arc<CheckerSpec>],
    anchor: &AbsPath,
    purpose: Purpose,
) -> Vec<Route> {
    let mut groups: Vec<Vec<&Arc<CheckerSpec>>> = Vec::new();
    for server in servers.iter().filter(|server| serves(server, purpose)) {
        match groups.iter_mut().find(|group| group[0].group == server.group) {
            Some(group) => group.push(server),
            None => groups.push(vec![server]),
        }
    }
    // The language's own server, then the user's additions, then linters.
    groups.sort_by_key(|group| {
        (stands_in_for(group[0]).is_some(), !group.iter().any(|server| server.built_in))
    });

    let mut outcomes: Vec<Outcome> = Vec::new();
    for group in groups {
        let leader = &**group[0];
        let main = stands_in_for(leader);
        let is_main = |outcome: &Outcome| Some(outcome.leader.group.as_str()) == main;
        let is_ready_main = |outcome: &Outcome| outcome.is_ready() && is_main(outcome);
        // For navigation it is there to do what the main server cannot, such as formatting.
        let is_needed = purpose == Purpose::Navigation || !outcomes.iter().any(is_ready_main);
        let stands_in = main.is_some() && is_needed;
        match one_of(survey, planned, group, anchor, stands_in) {
            Some(route @ Route::Ready(_)) if stands_in && purpose == Purpose::Diagnostics => {
                outcomes.retain(|outcome| !is_main(outcome));
                outcomes.push(Outcome { leader, route });
            }
            Some(Route::Unavailable(_)) if stands_in && !outcomes.is_empty() => {}
            Some(route) => outcomes.push(Outcome { leader, route }),
            None => {}
        }
    }
    if outcomes.iter().any(|outcome| !outcome.leader.built_in) {
        outcomes.retain(|outcome| outcome.is_ready() || !outcome.leader.built_in);
    }
    outcomes.retain(|outcome| {
        purpose == Purpose::Navigation || !gives_way(survey, planned, outcome, anchor)
    });
    outcomes.into_iter().map(|outcome| outcome.route).collect()
}

fn serves(server: &CheckerSpec, purpose: Purpose) -> bool {
    match purpose {
        Purpose::Diagnostics => !behaviour(server).only_navigates,
        Purpose::Navigation => server.is_server(),
    }
}

/// `None` if the project has no use for the group.
fn one_of(
    survey: &Survey,
    planned: &Planned,
    group: Vec<&Arc<CheckerSpec>>,
    anchor: &AbsPath,
    wanted_anyway: bool,
) -> Option<Route> {
    let mut ranked: Vec<_> = group
        .into_iter()
        .map(|server| (distance_to_configuration(survey, server, anchor), server))
        .filter(|(distance, server)| {
            distance.is_some() || !server.only_if_configured || server.chosen || wanted_anyway
        })
        .collect();
    ranked.sort_by_key(|(distance, server)| (server.built_in, distance.unwrap_or(usize::MAX)));

    let mut refusals: Vec<Unavailable> = Vec::new();
    for (distance, server) in ranked {
        match prepare(survey, planned, server, anchor) {
            Ok(launch) => return Some(Route::Ready(launch)),
            Err(refusal) => refusals.push(refusal),
        }
        // It serves a different kind of project, which the others would misjudge.
        if server.only_if_configured && distance.is_some() {
            break;
        }
    }
    let telling = refusals.into_iter().min_by_key(|refusal| refusal.cause)?;
    Some(Route::Unavailable(telling))
}

pub(super) fn prepare(
    survey: &Survey,
    planned: &Planned,
    spec: &CheckerSpec,
    anchor: &AbsPath,
) -> Result<Arc<Launch>, Unavailable> {
    // Before anything of the project's is so much as probed.
    Unavailable::unless_allowed(survey, spec)?;
    let (program, mut project) =
        Language::of_checker(spec).projects.server(survey, spec, anchor)?;
    if spec.is_server() && spec.built_in {
        limit_to_ci(survey, planned, spec, &mut project);
    }
    launch(survey, spec, program, project)
}

pub(super) fn launch(
    survey: &Survey,
    spec: &CheckerSpec,
    program: AbsPath,
    mut project: Project,
) -> Result<Arc<Launch>, Unavailable> {
    if let Some(packages) = Language::of_checker(spec).packages.filter(|_| !spec.single_file) {
        project.uninstalled = packages.uninstalled(survey, spec, &project);
        project.uninstalled.retain(|uninstalled| !uninstalled.names.is_empty());
    }
    Launch::new(survey, spec, program, project)
}

/// What CI leaves out is advice. A server knows that before any check has run, so that the agent
/// does not act on an error that is then withdrawn.
fn limit_to_ci(survey: &Survey, planned: &Planned, server: &CheckerSpec, project: &mut Project) {
    let judges = |check: &&Arc<Launch>| {
        check.spec.as_command().into_iter().any(|command| command.judges.contains(&server.group))
    };
    let checks = planned.launches.iter().filter(judges);
    let checks: Vec<_> =
        checks.filter(|check| server.only_lints() || !check.spec.only_lints()).collect();
    for check in &checks {
        if check.paths.is_empty() {
            project.paths.push(check.root.clone());
        }
        project.paths.extend(check.paths.iter().cloned());
    }
    let is_left_out = if checks.is_empty() {
        survey.plan.start == Start::Ci
            && (server.only_lints() || planned.compiles_for(&server.group))
    } else {
        checks.iter().all(|check| check.is_advice)
    };
    project.is_advice |= is_left_out;
}

/// Whether the plan decides that this check does not run by its own configuration.
fn is_settled_by_plan(survey: &Survey, planned: &Planned, spec: &CheckerSpec) -> bool {
    if !spec.built_in {
        return false;
    }
    let is_planned = |other: &Arc<CheckerSpec>| {
        let source = spec.as_command().and_then(|command| command.source.as_ref());
        other.group == spec.group || other.speaks_for(&spec.name) || Some(&other.name) == source
    };
    if spec.only_in_plan || planned.specs.iter().any(is_planned) {
        return true;
    }
    let has_rival = survey
        .config
        .servers
        .iter()
        .any(|server| spec.speaks_for(&server.group) && planned.compiles_for(&server.group));
    survey.plan.start == Start::Ci && !spec.chosen && (spec.only_lints() || has_rival)
}

/// How many folders up the project configures the server, if it does.
fn distance_to_configuration(
    survey: &Survey,
    spec: &CheckerSpec,
    anchor: &AbsPath,
) -> Option<usize> {
    let (folder, _) = configuration(survey, spec, anchor)?;
    Some(anchor.components().count() - folder.components().count())
}

/// The runs of a check that the project configures, and that the plan has no say on.
fn runs(survey: &Survey, planned: &Planned, spec: &CheckerSpec, anchor: &AbsPath) -> Vec<Route> {
    if is_settled_by_plan(survey, planned, spec) {
        return Vec::new();
    }
    let start = |found: Found| {
        Unavailable::unless_allowed(survey, spec)?;
        found.and_then(|(program, project)| launch(survey, spec, program, project))
    };
    let found = Language::of_checker(spec).projects.checks(survey, spec, anchor).into_iter();
    found.map(|found| start(found).map_or_else(Route::Unavailable, Route::Ready)).collect()
}

fn stands_in_for(server: &CheckerSpec) -> Option<&'static str> {
    Language::of_checker(server).projects.stands_in_for(server)
}

fn checks(
    survey: &Survey,
    planned: &Planned,
    specs: &[Arc<CheckerSpec>],
    anchor: &AbsPath,
) -> Vec<Route> {
    let is_ready = |routes: &[Route]| routes.iter().any(|route| matches!(route, Route::Ready(_)));
    let has_server = |group: &String| {
        let mut servers = survey.config.servers.iter().filter(|server| server.group == *group);
        servers.any(|server| prepare(survey, planned, server, anchor).is_ok())
    };
    let mut chosen: Vec<(&CheckerSpec, Vec<Route>)> = Vec::new();
    for spec in specs {
        let routes = runs(survey, planned, spec, anchor);
        if routes.is_empty() {
            continue;
        }
        match chosen.iter_mut().find(|(other, _)| other.group == spec.group) {
            Some(slot) if !is_ready(&slot.1) && is_ready(&routes) => *slot = (spec, routes),
            Some(_) => {}
            None => chosen.push((spec, routes)),
        }
    }
    let replaced: Vec<_> = chosen
        .iter()
        .flat_map(|(spec, _)| {
            spec.as_command().into_iter().flat_map(|command| command.replaces.clone())
        })
        .collect();
    chosen.retain(|(spec, routes)| {
        let command = spec.as_command().filter(|command| command.server_suffices);
        let is_needless = || command.is_some_and(|command| command.judges.iter().any(has_server));
        !replaced.contains(&spec.name) && (is_ready(routes) || !is_needless())
    });
    chosen.into_iter().flat_map(|(_, routes)| routes).collect()
}

/// Whether one of the project's checks is heard in place of this server, or of one that is missing.
fn gives_way(
    survey: &Survey,
    planned: &Planned,
    Outcome { leader, route }: &Outcome<'_>,
    anchor: &AbsPath,
) -> bool {
    let replaces = |check: &&Arc<CheckerSpec>| {
        let Some(command) = check.as_command() else { return false };
        let is_replaced = command.replaces.contains(&leader.group);
        match route {
            Route::Ready(it) => {
                is_replaced
                    && !it.spec.chosen
                    && it.spec.built_in
                    && configuration(survey, &it.spec, anchor).is_none()
            }
            Route::Unavailable(_) => is_replaced || command.judges.contains(&leader.group),
        }
    };
    let mut checks = survey.config.checks.iter().filter(replaces);
    checks.any(|check| {
        let covers = |launch: &Arc<Launch>| {
            launch.spec.name == check.name && anchor.starts_with(&launch.root)
        };
        planned.launches.iter().any(covers)
            || runs(survey, planned, check, anchor)
                .iter()
                .any(|route| matches!(route, Route::Ready(_)))
    })
}

/// `None` if the project does not use it, or if it is missing and a server does the same.
pub(super) fn formatter(survey: &Survey, spec: &CheckerSpec, folder: &AbsPath) -> Option<Route> {
    let (root, _) = check_root(survey, spec, folder)?;
    let launch = || {
        Unavailable::unless_allowed(survey, spec)?;
        let project = Language::of_checker(spec).projects.project(survey, spec, folder)?;
        let program = programs::find(survey, spec, folder, |_| true)?;
        Launch::new(survey, spec, program, Project { root, ..project })
    };
    let is_needless = spec.as_command()?.server_suffices;
    launch().map_or_else(
        |why| (!is_needless).then_some(Route::Unavailable(why)),
        |launch| Some(Route::Ready(launch)),
    )
}
