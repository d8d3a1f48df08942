//! Of the servers that do one job, one runs. A job that none can do gives one note.

use std::sync::Arc;

use lsphook_model::path::AbsPath;

use super::disk::Survey;
use super::{Purpose, Route, Unavailable, launch};
use crate::config::{Names, ServerSpec, Strategy};

struct Outcome<'a> {
    /// The group's first server.
    leader: &'a ServerSpec,
    route: Route,
}

impl Outcome<'_> {
    fn is_ready(&self) -> bool {
        matches!(self.route, Route::Ready(_))
    }
}

pub(super) fn routes(
    survey: &Survey,
    servers: &[Arc<ServerSpec>],
    anchor: &AbsPath,
    purpose: Purpose,
) -> Vec<Route> {
    let mut groups: Vec<Vec<&Arc<ServerSpec>>> = Vec::new();
    for server in servers.iter().filter(|server| serves(server, purpose)) {
        match groups.iter_mut().find(|group| group[0].group == server.group) {
            Some(group) => group.push(server),
            None => groups.push(vec![server]),
        }
    }
    // The language's own server, then the user's additions, then linters.
    groups.sort_by_key(|it| (it[0].stands_in_for.is_some(), !it.iter().any(|it| it.built_in)));

    let mut outcomes: Vec<Outcome> = Vec::new();
    for group in groups {
        let leader = &**group[0];
        let is_ready_main = |it: &Outcome| {
            it.is_ready() && (Some(&it.leader.group) == leader.stands_in_for.as_ref())
        };
        // For navigation it is there to do what the main server cannot, such as formatting.
        let is_needed = purpose == Purpose::Navigation || !outcomes.iter().any(is_ready_main);
        let stands_in = leader.stands_in_for.is_some() && is_needed;
        match choose(survey, group, anchor, stands_in) {
            Some(route @ Route::Ready(_)) if stands_in && purpose == Purpose::Diagnostics => {
                outcomes.retain(|it| Some(&it.leader.group) != leader.stands_in_for.as_ref());
                outcomes.push(Outcome { leader, route });
            }
            Some(Route::Unavailable(_)) if stands_in && !outcomes.is_empty() => {}
            Some(route) => outcomes.push(Outcome { leader, route }),
            None => {}
        }
    }
    if outcomes.iter().any(|it| !it.leader.built_in) {
        outcomes.retain(|it| it.is_ready() || !it.leader.built_in);
    }
    outcomes.into_iter().map(|it| it.route).collect()
}

fn serves(server: &ServerSpec, purpose: Purpose) -> bool {
    match server.strategy {
        Strategy::Cargo => purpose == Purpose::Diagnostics,
        Strategy::RustAnalyzer => purpose == Purpose::Navigation,
        _ => true,
    }
}

/// `None` if the project has no use for the group.
fn choose(
    survey: &Survey,
    group: Vec<&Arc<ServerSpec>>,
    anchor: &AbsPath,
    wanted_anyway: bool,
) -> Option<Route> {
    let mut ranked: Vec<_> = group
        .into_iter()
        .map(|server| (distance_to_configuration(survey, server, anchor), server))
        .filter(|(distance, it)| {
            distance.is_some() || !it.only_if_configured || it.chosen || wanted_anyway
        })
        .collect();
    ranked.sort_by_key(|(distance, it)| (it.built_in, distance.unwrap_or(usize::MAX)));

    let mut refusals: Vec<Unavailable> = Vec::new();
    for (distance, server) in ranked {
        match launch::prepare(survey, server, anchor) {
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

/// How many folders up the project configures the server, if it does.
fn distance_to_configuration(
    survey: &Survey,
    spec: &ServerSpec,
    anchor: &AbsPath,
) -> Option<usize> {
    let is_in = |folder: &AbsPath, sign: &String| match sign.split_once(':') {
        Some((file, keys)) => {
            let pointer = format!("/{}", keys.replace('.', "/"));
            survey.document(&folder.join(file)).pointer(&pointer).is_some()
        }
        None => Names::new([sign], &[]).found_in(folder, &survey.listing(folder)),
    };
    survey.upwards(anchor).position(|folder| spec.configured_by.iter().any(|it| is_in(&folder, it)))
}
