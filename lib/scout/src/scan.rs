//! Brings the checkers up to date with the disk, and gathers what the engine must hear of that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lsphook_engine::effect::{Depth, HookQuery};
use lsphook_engine::ids::{CheckerId, EnvironmentId};
use lsphook_engine::input::{HookNotes, ScanResult, Urgency};
use lsphook_engine::report::Notice;
use lsphook_model::event::{Call, EventKind};
use lsphook_model::path::AbsPath;

use super::member::Member;
use super::pool::Pool;
use super::{Clock, Files, reads};
use lsphook_workspace::config::Config;
use lsphook_workspace::files::text::Unreadable;
use lsphook_workspace::files::tree::DiskEvent;

const WARMED_PROJECTS: usize = 4;
/// How many files are routed to find the projects worth warming.
const WARMING_SAMPLE: usize = 3_000;
/// How many other projects' checks get a baseline before anyone needs it.
const WARMED_USERS: usize = 64;

/// What has been found since the last scan, by it or for a command.
#[derive(Default)]
pub struct PendingScan {
    scanned: ScanResult,
    /// Changed files that are neither source nor manifest, and that some checker can notice.
    noticed: BTreeSet<AbsPath>,
    /// A file with rules of what to ignore has changed.
    pub is_reruled: bool,
}

impl PendingScan {
    pub fn adopt(&mut self, config: Arc<Config>, files: &mut Files, pool: &mut Pool) {
        let is_policy_new =
            files.config().policy.describe_filters() != config.policy.describe_filters();
        files.reconfigure(config);
        self.scanned.reconfigured.extend(pool.reroute(files));
        self.scanned.reconfigured.extend(pool.enlisted().filter(|_| is_policy_new).map(Member::id));
    }

    /// Takes up the changes that the tree has found, and those to programs and packages.
    pub fn pass_on(&mut self, files: &mut Files, pool: &mut Pool, is_for_caller: bool) {
        let (mut is_reshaped, mut has_new_modules) = (false, false);
        for event in files.take_events() {
            let file = &event.file;
            pool.note_change(file, event.event != DiskEvent::Changed);
            is_reshaped |= files.config().is_manifest(file);
            has_new_modules |= event.event != DiskEvent::Changed && files.config().is_source(file);
            self.is_reruled |= file.ends_with(".gitignore");
            for member in pool.all_mut() {
                let is_noticed = member.can_notice(file, event.event != DiskEvent::Changed, files)
                    && !member.has_rewritten(file);
                member.tell(&event, is_noticed, files);
                if is_noticed {
                    self.scanned.disturbed.insert(member.id());
                    if !files.keeps(file) {
                        self.noticed.insert(file.clone());
                    }
                }
            }
        }
        let installed: Vec<_> = pool
            .all_mut()
            .filter_map(|member| member.note_installs().then(|| member.id()))
            .collect();
        // New packages, flags or layouts have an author. A new server's findings have none.
        if is_reshaped || !installed.is_empty() || (has_new_modules && pool.refresh_routers()) {
            self.scanned.installed.extend(installed.into_iter().chain(pool.reroute(files)));
        } else if is_for_caller && pool.refresh_routers() {
            self.scanned.reconfigured.extend(pool.reroute(files));
        }
    }

    /// Takes up a plan that has changed. Only if `must_be_current` is it waited for.
    pub fn note_plans(&mut self, must_be_current: bool, files: &Files, pool: &mut Pool) {
        if pool.has_new_plan(must_be_current) {
            self.scanned.reconfigured.extend(pool.reroute(files));
        }
    }

    /// Finds the changes that no event tells of, as to generated types among the packages.
    pub fn note_inputs(&mut self, depth: Depth, files: &Files, pool: &mut Pool) {
        let changed = pool
            .all_mut()
            .map(|member| (member.id(), member.changed_inputs(files, depth == Depth::Thorough)));
        for (id, _) in Vec::from_iter(changed.filter(|(_, changed)| !changed.is_empty())) {
            let Some(check) = pool.get(id) else { continue };
            for member in pool.all().filter(|member| member.id() == id || check.judges(member)) {
                // A server watches no file among the packages.
                member.checker.restart();
                self.scanned.installed.insert(member.id());
            }
        }
    }

    pub fn has_disturbed(&self, id: CheckerId) -> bool {
        self.scanned.disturbed.contains(&id)
    }

    pub fn conclude(&mut self, files: &mut Files, pool: &mut Pool, clock: Clock) -> ScanResult {
        let (mut scanned, noticed) =
            (std::mem::take(&mut self.scanned), std::mem::take(&mut self.noticed));
        scanned.differences = files.settle(|| clock.now());
        scanned.differences.retain(|difference| {
            files.keeps(&difference.path) || noticed.contains(&difference.path)
        });
        for set in [&mut scanned.disturbed, &mut scanned.installed, &mut scanned.reconfigured] {
            set.retain(|id| pool.get(*id).is_some_and(|member| member.told.is_some()));
        }
        (scanned.gap, scanned.is_wasteful) = (files.gap().cloned(), files.is_wasteful());
        scanned
    }
}

/// `kind` is missing for a hook of an earlier broker's.
pub fn notes(
    query: &HookQuery,
    kind: Option<&EventKind>,
    files: &Files,
    pool: &mut Pool,
) -> HookNotes {
    let (mut notes, caller) = (
        HookNotes { hook: query.hook, agent: query.agent, ..HookNotes::default() },
        query.environment,
    );
    let mut samples = query
        .warm
        .iter()
        .flat_map(|folder| largest_projects(caller, folder, files, pool))
        .collect::<Vec<_>>();
    match kind {
        Some(EventKind::Before(call)) => {
            samples.extend(call.files().filter(|file| files.config().is_source(file)).cloned())
        }
        Some(EventKind::After(call)) if !call.failed => {
            note_call(&mut notes, caller, call, files, pool)
        }
        _ => {}
    }
    for file in samples {
        let own = pool.enlist(caller, &file, files).ready;
        let users = pool.enlist_users(caller, &file, files).into_iter();
        let users = users.filter_map(|id| {
            pool.get(id)
                .filter(|member| member.launch.spec.is_check)
                .map(|member| (id, member.sample.clone()))
        });
        let needed: Vec<_> =
            own.into_iter().map(|id| (id, file.clone())).chain(users.take(WARMED_USERS)).collect();
        notes.needed.extend(needed.into_iter().filter(|(id, file)| {
            files.get(file).is_some_and(|entry| !entry.ignored) && pool.answers_for(*id, file)
        }));
    }
    // No file's language leads to these, and the old text of any other file may not be kept.
    let reads_anything = |member: &&Member| {
        member.launch.spec.handles_everything() && member.environments.contains(&caller)
    };
    if query.warm.is_some() {
        notes.needed.extend(
            pool.enlisted()
                .filter(reads_anything)
                .map(|member| (member.id(), member.sample.clone())),
        );
    }
    if matches!(kind, Some(EventKind::After(_) | EventKind::Stop(_))) {
        notes.served = pool.take_new_commands(caller, files);
    }
    for file in query.unserved.iter() {
        for id in pool.touch(caller, file, files).ready {
            let dependents =
                files.index.dependents(std::slice::from_ref(file), usize::MAX).into_iter();
            let dependents = dependents
                .filter(|dependent| files.get(dependent).is_some_and(|entry| !entry.ignored));
            let all = [(file.clone(), Urgency::Named)]
                .into_iter()
                .chain(dependents.map(|dependent| (dependent, Urgency::Dependent)));
            notes.served.extend(
                all.filter(|(file, _)| pool.answers_for(id, file))
                    .map(|(file, urgency)| (id, file, urgency)),
            );
        }
    }
    notes
}

fn note_call(
    notes: &mut HookNotes,
    caller: EnvironmentId,
    call: &Call,
    files: &Files,
    pool: &mut Pool,
) {
    let config = files.config();
    let unchecked = |reason: Unreadable, file: &AbsPath| {
        (Notice::Unchecked(reason.to_string()), Some(file.clone()))
    };
    // The tree follows regular files only.
    let is_odd = |file: &&AbsPath| {
        config.is_source(file) && files.get(file).is_none() && file.symlink_metadata().is_ok()
    };
    let odd = call.writes.iter().map(|write| &write.path).filter(is_odd);
    notes.notices.extend(odd.map(|file| unchecked(Unreadable::NotAFile, file)));

    let reads =
        call.reads.iter().filter(|read| config.policy.report_reads && config.is_source(&read.path));
    for file in reads.filter_map(|read| reads::file_of(files, read)) {
        let checkers = pool.touch(caller, &file, files);
        notes.notices.extend(checkers.notices(pool).map(|notice| (notice, Some(file.clone()))));
        if let Some(reason) =
            files.get(&file).and_then(|entry| entry.unreadable).filter(|_| files.covers(&file))
        {
            notes.notices.push(unchecked(reason, &file));
            continue;
        }
        for id in checkers.ready.into_iter().filter(|id| pool.answers_for(*id, &file)) {
            notes.reads.push((id, file.clone()));
        }
    }
}

/// A file of each of the projects that have the most in this folder.
fn largest_projects(
    caller: EnvironmentId,
    folder: &AbsPath,
    files: &Files,
    pool: &mut Pool,
) -> Vec<AbsPath> {
    let Some(router) = pool.router(caller) else { return Vec::new() };
    let (stride, mut sizes) =
        (files.size().0 / WARMING_SAMPLE + 1, BTreeMap::<CheckerId, _>::new());
    for file in files.sources(folder).step_by(stride).filter(|file| files.covers(file)) {
        let mut routes = router.route(file, lsphook_checkers::routing::Purpose::Diagnostics);
        if routes
            .iter()
            .all(|route| route.clone().into_launch().is_none_or(|launch| launch.spec.single_file))
        {
            routes = router.checks(file);
        }
        for launch in routes
            .into_iter()
            .filter_map(|route| route.into_launch())
            .filter(|launch| !launch.spec.single_file)
            .take(1)
        {
            sizes.entry(CheckerId(launch.identity)).or_insert((0, file.clone())).0 += 1;
        }
    }
    let mut largest: Vec<_> = sizes.into_values().collect();
    largest.sort_by_key(|(size, _)| std::cmp::Reverse(*size));
    largest
        .into_iter()
        .take(WARMED_PROJECTS.min(files.config().broker.max_servers))
        .map(|(_, file)| file)
        .collect()
}
