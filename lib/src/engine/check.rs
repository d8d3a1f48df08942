//! `lsphook check`: a fresh answer from the checkers, whatever any session has been told.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;

use super::job::{Job, Others};
use super::projects::covers_project;
use super::{Access, Replies, Survey};
use crate::checker::Checker;
use crate::finding::Severity;
use crate::git::Git;
use crate::ledger::{Author, Epoch, FileChange, History, Origin, Rank, Subject};
use crate::lsp::Assurance;
use crate::path::AbsPath;
use crate::report::{self, Entry, Listing};
use crate::routing::Purpose;
use crate::text::{self, Unreadable};
use crate::tree::{Store, Version};
use crate::wire::Response;

/// Hooks get their turn between batches.
const BATCH: usize = 16;
const AUTHOR: Author = Author::Agent(0);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckRequest {
    /// Files and folders, canonical.
    pub paths: Vec<AbsPath>,
    /// Only what the work tree adds to this revision.
    pub since: Option<String>,
    /// Paths are given relative to this.
    pub folder: AbsPath,
    pub timeout: Duration,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checked {
    pub files: usize,
    pub listing: Listing,
    pub unchecked: Vec<Unchecked>,
}

impl Checked {
    pub fn absorb(&mut self, mut other: Self) {
        self.files += other.files;
        self.listing.findings.append(&mut other.listing.findings);
        self.listing.unconfirmed |= other.listing.unconfirmed;
        self.unchecked.append(&mut other.unchecked);
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unchecked {
    pub files: Vec<String>,
    pub reason: String,
    /// Data files met in a folder, whose missing server does not make the check incomplete.
    pub minor: bool,
}

/// The difference from a revision, as one change.
#[derive(Clone)]
struct Past {
    history: History,
    store: crate::tree::Reader,
    epochs: Vec<Epoch>,
}

#[derive(Default)]
struct Found {
    entries: Vec<Entry>,
    unchecked: Vec<(String, AbsPath)>,
}

pub(super) async fn run(
    request: CheckRequest,
    access: &Access,
    progress: &Replies,
) -> Result<Checked> {
    let deadline = tokio::time::Instant::now() + request.timeout;
    let survey = access.survey().await?;
    let (mut files, mut found) = (BTreeSet::new(), Found::default());
    for path in &request.paths {
        if !path.is_dir() {
            files.insert(path.clone());
            continue;
        }
        let covered = |file: &&AbsPath| {
            file.starts_with(path)
                && survey.config.policy.covers(file.relative_to(&access.workspace))
        };
        files.extend(survey.sources.iter().filter(covered).cloned());
        found.unchecked.extend(survey.gap.clone().map(|gap| (gap, path.clone())));
    }
    let past = past(request.since.as_deref(), access, &survey)?;
    let mut routed = access.route(files.iter().cloned().collect(), Purpose::Diagnostics).await?;
    let known: BTreeSet<_> = routed
        .groups
        .iter()
        .map(|(_, files)| files)
        .chain(routed.unavailable.iter().map(|(_, files)| files))
        .flatten()
        .collect();
    let strangers =
        request.paths.iter().filter(|path| files.contains(*path) && !known.contains(path));
    found.unchecked.extend(
        strangers.map(|file| ("no server is known for this kind of file".to_owned(), file.clone())),
    );
    if request.since.is_some() {
        let changed: Vec<_> =
            past.history.since(0).flat_map(|change| &change.files).map(|file| &file.path).collect();
        routed.groups.retain(|(checker, _)| {
            changed.iter().any(|file| {
                checker.launch().spec.handles(file) || checker.launch().spec.is_manifest(file)
            })
        });
        routed
            .unavailable
            .iter_mut()
            .for_each(|(_, files)| files.retain(|file| changed.contains(&file)));
    }

    let checked: BTreeSet<_> =
        routed.groups.iter().flat_map(|(_, files)| files.iter().cloned()).collect();
    let mut tasks = JoinSet::new();
    for (checker, files) in routed.groups {
        let (past, progress, floor) =
            (past.clone(), progress.clone(), survey.config.policy.min_severity);
        let shadow = (access.workspace.clone(), access.scratch.clone());
        tasks.spawn(async move {
            check_group(checker, files, past, floor, shadow, deadline, progress).await
        });
    }
    for mut group in tasks.join_all().await {
        found.entries.append(&mut group.entries);
        found.unchecked.append(&mut group.unchecked);
    }
    let asked = |file: &AbsPath| request.paths.iter().any(|path| file.starts_with(path));
    let policy = &survey.config.policy;
    let blocks_all = |entry: &Entry| entry.finding.source == "cargo";
    found.entries.retain(|entry| {
        policy.admits(&entry.finding)
            && (blocks_all(entry)
                || asked(&entry.file)
                    && (request.paths.contains(&entry.file)
                        || policy.covers(entry.file.relative_to(&access.workspace))))
    });

    let mut unchecked: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let name = |file: &AbsPath| report::plain(&file.relative_to(&request.folder).to_string_lossy());
    let skipped: BTreeSet<_> = found.unchecked.iter().map(|(_, file)| file).collect();
    let files = checked.iter().filter(|file| !skipped.contains(file)).count();
    for (reason, file) in &found.unchecked {
        // A file that no crate includes is no error of the build, unless it was asked about.
        unchecked
            .entry((
                report::plain(reason),
                !request.paths.contains(file) && reason.ends_with("includes it"),
            ))
            .or_default()
            .push(name(file));
    }
    for (missing, files) in routed.unavailable {
        let is_data = survey
            .config
            .servers
            .iter()
            .any(|spec| spec.name == missing.server && spec.single_file);
        for file in files {
            unchecked
                .entry((missing.reason.clone(), is_data && !request.paths.contains(&file)))
                .or_default()
                .push(name(&file));
        }
    }
    let unchecked = unchecked
        .into_iter()
        .map(|((reason, minor), files)| Unchecked { files, reason, minor })
        .collect();
    Ok(Checked { files, listing: Listing::new(found.entries, &request.folder), unchecked })
}

async fn check_group(
    checker: Arc<Checker>,
    mut files: Vec<AbsPath>,
    past: Past,
    floor: Severity,
    shadow: (AbsPath, AbsPath),
    deadline: tokio::time::Instant,
    progress: Replies,
) -> Found {
    let (spec, mut found) = (checker.launch().spec.clone(), Found::default());
    files.retain(|file| {
        text::read(file)
            .map_err(|reason| found.unchecked.push((reason.to_string(), file.clone())))
            .is_ok()
    });
    let whole = covers_project(&spec);
    // A replay undoes the whole difference, which is too much work to do for each batch.
    let size = if whole || !past.epochs.is_empty() { files.len().max(1) } else { BATCH };
    for (number, batch) in files.chunks(size).enumerate() {
        let _ = progress.send(Response::Progress(format!(
            "{}: {} of {} files",
            spec.name,
            number * size,
            files.len()
        )));
        let subject = |file: &AbsPath| Subject {
            file: file.clone(),
            record: None,
            epochs: past.epochs.clone(),
        };
        let job = Job {
            checker: checker.clone(),
            files: batch.to_vec(),
            open: if files.len() <= BATCH { batch.to_vec() } else { Vec::new() },
            subjects: if whole { Vec::new() } else { batch.iter().map(subject).collect() },
            others: whole.then(|| Others { known_clean: false, epochs: past.epochs.clone() }),
            masks: Vec::new(),
            history: past.history.clone(),
            store: past.store.clone(),
            floor,
            fixes: None,
            shadow: Some(shadow.clone()),
        };
        let verdicts = match tokio::time::timeout_at(deadline, job.run()).await {
            Ok(Ok(verdicts)) => verdicts,
            failure => {
                let cause = failure
                    .map_or("no answer in time; --timeout gives it longer".into(), |result| {
                        result.err().map(|error| format!("{error:#}")).unwrap_or_default()
                    });
                found.unchecked.extend(
                    files[number * size..]
                        .iter()
                        .map(|file| (format!("{}: {cause}", spec.name), file.clone())),
                );
                break;
            }
        };
        for (file, assurance) in verdicts.unanswered {
            let reason = if let Assurance::Skipped(reason) = assurance {
                reason
            } else {
                "it said nothing, so the file is unconfirmed".into()
            };
            found.unchecked.push((format!("{}: {reason}", spec.name), file));
        }
        for (file, record) in verdicts.records {
            let counts = |origin| {
                past.epochs.is_empty() || origin != Origin::Old || !record.conflicts.is_empty()
            };
            let findings =
                record.findings.iter().filter(|tracked| !tracked.hidden && counts(tracked.origin));
            found.entries.extend(findings.map(|tracked| Entry {
                unconfirmed: record.unconfirmed,
                ..Entry::new(file.clone(), tracked.finding.clone(), &spec)
            }));
        }
    }
    found
}

fn past(revision: Option<&str>, access: &Access, survey: &Survey) -> Result<Past> {
    std::fs::create_dir_all(&access.scratch)?;
    let mut store = Store::new(tempfile::tempfile_in(&access.scratch)?);
    let mut past =
        Past { history: History::default(), store: store.reader.clone(), epochs: Vec::new() };
    let Some(revision) = revision else { return Ok(past) };
    if let Some(gap) = &survey.gap {
        bail!("--since needs the whole workspace, but {gap}");
    }
    let git = Git { root: &access.workspace, environment: &access.environment };
    let commit = git.resolve(revision)?;
    let mut paths = git.files(&commit)?;
    paths.retain(|path| survey.config.is_source(path) || survey.config.is_manifest(path));
    let paths: BTreeSet<_> =
        paths.into_iter().chain(survey.sources.iter().chain(&survey.manifests).cloned()).collect();
    let paths: Vec<_> = paths.iter().collect();
    let mut files = Vec::new();
    for batch in paths.chunks(1_000) {
        for (path, old) in batch.iter().zip(git.texts(&commit, batch)?) {
            let new = match text::read(path) {
                Err(Unreadable::Missing) => None,
                Err(_) => continue,
                Ok(text) => Some(text),
            };
            if old.as_ref().zip(new.as_ref()).is_none_or(|(old, new)| !old.lines().eq(new.lines()))
                && (old.is_some() || new.is_some())
            {
                let mut keep = |text: &Option<text::Text>| {
                    text.as_ref().map_or(Version::Absent, |text| {
                        store.put(path, 0, Some(text.as_str())).version
                    })
                };
                files.push(FileChange {
                    path: (*path).clone(),
                    old: keep(&old),
                    new: keep(&new),
                    moved_from: None,
                    guessed: false,
                });
            }
        }
    }
    crate::ledger::find_moves(&mut files, &past.store);
    let change = past.history.record(AUTHOR, files, BTreeSet::new(), false);
    past.epochs.push(Epoch {
        author: AUTHOR,
        first: change,
        last: change,
        rank: Rank::Named,
        ranked_at: change,
    });
    Ok(past)
}
