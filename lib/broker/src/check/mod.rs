//! `lsphook check`: a fresh answer from the checkers, whatever any session has been told. The
//! verdict on that answer is [`lsphook_engine::verdict`]'s.

mod gaps;
mod runner;
mod since;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use lsphook_checkers::routing::{Launch, Purpose};
use lsphook_engine::report::{Listed, Listing};
use lsphook_engine::verdict::{self, CheckRun};
use lsphook_model::path::AbsPath;
use lsphook_scout::{Access, Routed, Survey};
use lsphook_workspace::config::Config;
use lsphook_workspace::files::workspace::Workspace;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::Instant;

use self::gaps::Gaps;
pub use self::gaps::Unchecked;
use self::runner::{CheckerResult, Runner};
use self::since::Since;
use crate::callers::Replies;
use crate::inputs;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckRequest {
    /// Files and folders, canonical.
    pub paths: Vec<AbsPath>,
    /// Only what the work tree adds to this revision.
    pub since: Option<String>,
    /// Paths are given relative to this.
    pub folder: AbsPath,
    pub timeout: Duration,
    pub raw: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checked {
    pub files: usize,
    pub listing: Listing,
    pub unchecked: Vec<Unchecked>,
    /// Each server's log, and where its time went.
    pub trace: Vec<String>,
}

impl Checked {
    /// The findings of the kinds that hold a turn.
    pub fn failing(&self) -> impl Iterator<Item = &Listed> {
        self.listing.findings.iter().filter(|listed| listed.fails)
    }

    /// The gaps that keep the check from being complete.
    pub fn gaps(&self) -> impl Iterator<Item = &Unchecked> {
        self.unchecked.iter().filter(|unchecked| !unchecked.minor || self.files == 0)
    }

    pub fn absorb(&mut self, mut other: Self) {
        self.files += other.files;
        self.listing.findings.append(&mut other.listing.findings);
        self.listing.remedies.append(&mut other.listing.remedies);
        self.listing.unconfirmed |= other.listing.unconfirmed;
        self.unchecked.append(&mut other.unchecked);
        self.trace.append(&mut other.trace);
    }
}

/// The files that a request is about.
struct Selection {
    workspace: AbsPath,
    config: Arc<Config>,
    folders: Vec<AbsPath>,
    named: Vec<AbsPath>,
}

impl Selection {
    /// The policy leaves files out of a folder, but never a file that is given by name.
    fn has_in_folder(&self, file: &AbsPath) -> bool {
        self.folders.iter().any(|folder| file.starts_with(folder))
            && self.config.policy.covers(file.relative_to(&self.workspace))
    }

    fn has(&self, file: &AbsPath) -> bool {
        self.has_in_folder(file) || self.named.contains(file)
    }
}

pub(super) async fn run(
    request: CheckRequest,
    workspace: Workspace,
    access: Access,
    progress: Replies,
) -> Result<Checked> {
    let deadline = Instant::now() + request.timeout;
    let mut survey = access.survey().await?;
    // Unlike navigation, a check has a use for the files that only a linter reads.
    survey.sources.extend(access.documents().await?);
    let survey = Arc::new(survey);
    let mut since = None;
    if let Some(revision) = request.since.clone() {
        since = Some(read_since(revision, &workspace, &access, &survey).await?);
    }

    let (folders, named) = request.paths.iter().cloned().partition(|path| path.is_dir());
    let config = since.as_ref().map_or(&survey.config, |since| &since.config).clone();
    let selection = Selection { workspace: access.workspace.clone(), config, folders, named };
    let mut files = BTreeSet::from_iter(selection.named.iter().cloned());
    files.extend(survey.sources.iter().filter(|file| selection.has_in_folder(file)).cloned());
    let files = Vec::from_iter(files);
    let mut routed = access.route(files.clone(), Purpose::Diagnostics).await?;
    // A check has no protocol whose objects could be shown.
    if !request.raw {
        routed.append(access.checks(files).await?);
    }

    let mut gaps = Gaps::default();
    if let Some(reason) = &survey.gap {
        for folder in &selection.folders {
            gaps.add(folder, reason);
        }
    }
    for nested in survey.nested_work_trees.iter().filter(|tree| selection.has_in_folder(tree)) {
        gaps.add_minor(nested, "a git work tree of its own is checked only by name");
    }
    for file in selection.named.iter().filter(|file| !routed.has(file)) {
        gaps.add(file, "no server is known for this kind of file");
    }
    if let Some(since) = &since {
        keep_affected(&mut routed, since);
    }
    // With `--since` the files are the changed ones, and each of those matters.
    let few = if since.is_some() { 0 } else { survey.sources.len() / 10 };
    add_unavailable(&routed, &selection, few, &mut gaps);

    let is_any_outside_ci = routed.groups.iter().any(|(checker, _)| checker.launch().is_outside_ci);
    let mut head = None;
    if since.is_none() && is_any_outside_ci {
        // With no commit to compare with, every finding counts.
        head = read_since("HEAD".to_owned(), &workspace, &access, &survey).await.ok();
    }

    let folder = request.folder.clone();
    let slots = Semaphore::new(inputs::parallel_checks());
    let runner = Arc::new(Runner { request, access, since, head, deadline, progress, slots });
    let mut tasks = JoinSet::new();
    for (checker, files) in routed.groups {
        tasks.spawn(runner.clone().run(checker, files));
    }
    let mut results = tasks.join_all().await;
    // Of two that agree, the first gives the words, so a type checker comes before a linter.
    results.sort_by_key(|CheckerResult { launch, .. }| {
        (launch.spec.is_check, launch.spec.single_file, launch.spec.name.clone(), launch.identity)
    });

    let files = gaps.add_excused(&results, &selection.named);
    gaps.add_in_doubt(&results);
    let trace = results.iter().flat_map(|result| result.trace.clone()).collect();
    let runs = runs_to_judge(results, &selection);
    let entries = verdict::judge(&runs, selection.config.policy.stop_for_lint);
    let listing = Listing::new(entries, &folder);
    Ok(Checked { files, listing, unchecked: gaps.list(&folder), trace })
}

async fn read_since(
    revision: String,
    workspace: &Workspace,
    access: &Access,
    survey: &Arc<Survey>,
) -> Result<Since> {
    let workspace = workspace.clone();
    let access = access.clone();
    let survey = survey.clone();
    let read = move || Since::read(&revision, &workspace, &access, &survey);
    tokio::task::spawn_blocking(read).await?
}

/// A missing server is a minor gap if it is for data, or for fewer files than `few`.
fn add_unavailable(routed: &Routed, selection: &Selection, few: usize, gaps: &mut Gaps) {
    for (missing, files) in &routed.unavailable {
        let server = selection.config.servers.iter().find(|spec| spec.name == missing.server);
        let is_for_data = server.is_some_and(|spec| spec.single_file);
        // CI's own commands count whatever the number of their files.
        let is_stray = files.len() < few && server.is_some();
        for file in files {
            if (is_for_data || is_stray) && !selection.named.contains(file) {
                gaps.add_minor(file, &missing.reason);
            } else {
                gaps.add(file, &missing.reason);
            }
        }
    }
}

/// A language in which nothing has changed can have nothing new.
fn keep_affected(routed: &mut Routed, since: &Since) {
    let changed: BTreeSet<_> = since.files().collect();
    routed.groups.retain(|(checker, _)| {
        let spec = &checker.launch().spec;
        changed.iter().any(|file| {
            spec.handles(file) || spec.is_manifest(file) || spec.also_reads.matches(file)
        })
    });
    for (_, files) in &mut routed.unavailable {
        files.retain(|file| changed.contains(file));
    }
}

/// Keeps the findings that were asked for, and tells each server's run which checks are above it.
fn runs_to_judge(results: Vec<CheckerResult>, selection: &Selection) -> Vec<CheckRun> {
    let launches: Vec<_> = results.iter().map(|result| result.launch.clone()).collect();
    let mut runs = Vec::new();
    for CheckerResult { launch, mut run, .. } in results {
        // An error in a manifest is why the files that were asked about have none.
        run.findings
            .retain(|found| selection.has(&found.file) || launch.spec.is_manifest(&found.file));
        run.checks = (0..launches.len()).filter(|at| judges(&launches[*at], &launch)).collect();
        run.yields = launch.spec.is_server();
        run.only_lints = launch.spec.only_lints();
        run.single_file = launch.spec.single_file;
        runs.push(run);
    }
    runs
}

/// Whether `check` is one of the project's checks for the code that `server` looks at.
fn judges(check: &Launch, server: &Launch) -> bool {
    let Some(command) = check.spec.as_command() else { return false };
    !server.spec.is_check && command.judges.contains(&server.spec.group)
}
