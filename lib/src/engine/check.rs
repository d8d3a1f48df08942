//! `lsphook check`: a fresh answer from the checkers, whatever any session has been told.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use lsphook_decisions::report::{Entry, Listing};
use lsphook_model::path::AbsPath;
use lsphook_model::plain::plain;
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use super::headers::Hosts;
use super::job::{Job, Others, Phases, Verdicts};
use super::projects::covers_project;
use super::since::Past;
use super::{Access, Replies, Routed};
use crate::broker::wire::Response;
use crate::checkers::checker::Checker;
use crate::checkers::lsp::Assurance;
use crate::checkers::routing::Purpose;
use crate::config::{Config, ServerSpec};
use crate::files::text;
use crate::ledger::{Origin, Subject};

/// Hooks get their turn between batches.
const BATCH: usize = 16;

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
    pub fn absorb(&mut self, mut other: Self) {
        self.files += other.files;
        self.listing.findings.append(&mut other.listing.findings);
        self.listing.unconfirmed |= other.listing.unconfirmed;
        self.unchecked.append(&mut other.unchecked);
        self.trace.append(&mut other.trace);
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unchecked {
    pub files: Vec<String>,
    pub reason: String,
    /// The files were only met in a folder, and are data or part of no build. The check counts as
    /// complete without them.
    pub minor: bool,
}

/// What the checkers of one request have in common.
struct Run {
    request: CheckRequest,
    config: Arc<Config>,
    past: Past,
    hosts: Hosts,
    workspace: AbsPath,
    scratch: AbsPath,
    deadline: Instant,
    progress: Replies,
}

#[derive(Default)]
struct Found {
    entries: Vec<Entry>,
    trace: Vec<String>,
    /// By reason, and whether it is minor.
    unchecked: BTreeMap<(String, bool), BTreeSet<AbsPath>>,
}

impl Found {
    fn skip(&mut self, file: &AbsPath, reason: String, minor: bool) {
        self.unchecked.entry((reason, minor)).or_default().insert(file.clone());
    }

    fn skip_unavailable(&mut self, routed: &Routed, named: &[&AbsPath], config: &Config) {
        for (missing, files) in &routed.unavailable {
            let is_data =
                config.servers.iter().any(|spec| spec.name == missing.server && spec.single_file);
            for file in files {
                self.skip(file, missing.reason.clone(), is_data && !named.contains(&file));
            }
        }
    }

    fn absorb(&mut self, mut other: Self) {
        self.entries.append(&mut other.entries);
        self.trace.append(&mut other.trace);
        for (why, mut files) in other.unchecked {
            self.unchecked.entry(why).or_default().append(&mut files);
        }
    }

    fn conclude(self, files: usize, folder: &AbsPath) -> Checked {
        let name = |file: &AbsPath| plain(&file.relative_to(folder).to_string_lossy());
        let unchecked = self.unchecked.into_iter().map(|((reason, minor), files)| Unchecked {
            files: files.iter().map(name).collect(),
            reason: plain(&reason),
            minor,
        });
        let listing = Listing::new(self.entries, folder);
        Checked { files, listing, unchecked: unchecked.collect(), trace: self.trace }
    }
}

pub(super) async fn run(
    request: CheckRequest,
    access: &Access,
    progress: Replies,
) -> Result<Checked> {
    let deadline = Instant::now() + request.timeout;
    let survey = access.survey().await?;
    let past = Past::since(request.since.as_deref(), access, &survey)?;
    let (folders, named): (Vec<_>, Vec<_>) = request.paths.iter().partition(|path| path.is_dir());
    let is_wanted = |file: &&AbsPath| {
        folders.iter().any(|folder| file.starts_with(folder))
            && survey.config.policy.covers(file.relative_to(&access.workspace))
    };
    let files: BTreeSet<_> =
        survey.sources.iter().filter(is_wanted).chain(named.iter().copied()).cloned().collect();
    let mut routed = access.route(files.into_iter().collect(), Purpose::Diagnostics).await?;

    let mut found = Found::default();
    for (folder, gap) in folders.iter().zip(survey.gap.iter().cycle()) {
        found.skip(folder, gap.clone(), false);
    }
    for nested in survey.nested_work_trees.iter().filter(is_wanted) {
        found.skip(nested, "a git work tree of its own is checked only by name".into(), true);
    }
    for file in named.iter().filter(|file| !routed.has(file)) {
        found.skip(file, "no server is known for this kind of file".into(), false);
    }
    if request.since.is_some() {
        keep_affected(&mut routed, &past);
    }
    found.skip_unavailable(&routed, &named, &survey.config);
    let mut checked: BTreeSet<_> =
        routed.groups.iter().flat_map(|(_, files)| files).cloned().collect();
    let (workspace, scratch) = (access.workspace.clone(), access.scratch.clone());
    let run = Arc::new(Run {
        request,
        config: survey.config,
        past,
        hosts: routed.hosts,
        workspace,
        scratch,
        deadline,
        progress,
    });
    let tasks: JoinSet<_> = routed
        .groups
        .into_iter()
        .map(|(checker, files)| run.clone().check(checker, files))
        .collect();
    for group in tasks.join_all().await {
        checked.retain(|file| !group.unchecked.values().any(|files| files.contains(file)));
        found.absorb(group);
    }
    Ok(found.conclude(checked.len(), &run.request.folder))
}

/// A language in which nothing has changed can have nothing new.
fn keep_affected(routed: &mut Routed, past: &Past) {
    let changed: BTreeSet<_> = past.files().collect();
    routed.groups.retain(|(checker, _)| {
        let spec = &checker.launch().spec;
        changed.iter().any(|file| spec.handles(file) || spec.is_manifest(file))
    });
    routed
        .unavailable
        .iter_mut()
        .for_each(|(_, files)| files.retain(|file| changed.contains(file)));
}

impl Run {
    async fn check(self: Arc<Self>, checker: Arc<Checker>, mut files: Vec<AbsPath>) -> Found {
        let (spec, mut found) = (checker.launch().spec.clone(), Found::default());
        let is_minor = |file: &AbsPath| spec.single_file && !self.request.paths.contains(file);
        files.retain(|file| {
            text::read(file)
                .map_err(|reason| found.skip(file, reason.to_string(), is_minor(file)))
                .is_ok()
        });
        // A replay undoes the whole difference, which is too much work to do for each batch.
        let at_once = covers_project(&spec) || !self.past.epochs.is_empty();
        let size = if at_once { files.len().max(1) } else { BATCH };
        for (done, batch) in (0..).step_by(size).zip(files.chunks(size)) {
            let _ = self.progress.send(Response::Progress(format!(
                "{}: {done} of {} files",
                spec.name,
                files.len()
            )));
            let job = self.job(&checker, batch, files.len() <= BATCH);
            let result = timeout_at(self.deadline, job.run()).await;
            match result
                .unwrap_or_else(|_| Err(anyhow!("no answer in time; --timeout gives it longer")))
            {
                Ok(verdicts) => self.take(verdicts, &spec, &mut found),
                Err(error) => {
                    files[done..].iter().for_each(|file| {
                        found.skip(file, format!("{}: {error:#}", spec.name), false)
                    });
                    break;
                }
            }
        }
        found
            .trace
            .extend(checker.log().iter().map(|line| plain(&format!("{}: {line}", spec.name))));
        found
    }

    fn job(&self, checker: &Arc<Checker>, files: &[AbsPath], open: bool) -> Job {
        let (whole, epochs) = (covers_project(&checker.launch().spec), &self.past.epochs);
        let subject =
            |file: &AbsPath| Subject { file: file.clone(), record: None, epochs: epochs.clone() };
        Job {
            checker: checker.clone(),
            files: files.to_vec(),
            open: if open { files.to_vec() } else { Vec::new() },
            hosts: files
                .iter()
                .filter_map(|file| Some((file.clone(), self.hosts.get(file)?.clone())))
                .collect(),
            subjects: if whole { Vec::new() } else { files.iter().map(subject).collect() },
            others: whole.then(|| Others { known_clean: false, epochs: epochs.clone() }),
            masks: Vec::new(),
            history: self.past.history.clone(),
            store: self.past.store.clone(),
            floor: self.config.policy.min_severity,
            fixes: None,
            on_sign: None,
            shadow: Some((self.workspace.clone(), self.scratch.clone())),
        }
    }

    fn take(&self, verdicts: Verdicts, spec: &ServerSpec, found: &mut Found) {
        let (paths, policy) = (&self.request.paths, &self.config.policy);
        let Phases { start, check, replay, .. } = verdicts.phases;
        found.trace.push(format!(
            "{}: start {start:.1?}, check {check:.1?}, baseline {replay:.1?}",
            plain(&spec.name)
        ));
        for (file, assurance) in verdicts.unanswered {
            let (reason, is_unbuilt) = match assurance {
                Assurance::Skipped(reason) => (reason, false),
                Assurance::Unbuilt(reason) => (reason.into(), true),
                _ => ("it said nothing, so the file is unconfirmed".into(), false),
            };
            found.skip(
                &file,
                format!("{}: {reason}", spec.name),
                is_unbuilt && !paths.contains(&file),
            );
        }
        for (file, record) in verdicts.records {
            let in_folder = paths.iter().any(|path| file.starts_with(path))
                && policy.covers(file.relative_to(&self.workspace));
            // An error in a manifest is why the files that were asked about have none.
            let is_asked = in_folder || paths.contains(&file) || spec.is_manifest(&file);
            let is_news = |origin| {
                self.past.epochs.is_empty() || origin != Origin::Old || !record.conflicts.is_empty()
            };
            for tracked in record.findings.iter().filter(|tracked| is_asked && !tracked.hidden) {
                if is_news(tracked.origin) && policy.admits(&tracked.finding) {
                    let entry = Entry::new(file.clone(), tracked.finding.clone(), spec);
                    let seen = verdicts
                        .answers
                        .get(&file)
                        .filter(|_| self.request.raw)
                        .into_iter()
                        .flat_map(|answer| &answer.seen);
                    let raw = seen
                        .filter(|seen| seen.finding == tracked.finding)
                        .map(|seen| seen.raw.to_string())
                        .next();
                    found.entries.push(Entry { unconfirmed: record.unconfirmed, raw, ..entry });
                }
            }
        }
    }
}
