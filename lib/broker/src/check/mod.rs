//! `lsphook check`: a fresh answer from the checkers, whatever any session has been told.

mod inquest;
mod since;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use lsphook_engine::input::Excuse;
use lsphook_engine::report::{Entry, Listing};
use lsphook_model::finding::SECONDHAND;
use lsphook_model::path::AbsPath;
use lsphook_model::plain::plain;
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;
use tokio::time::Instant;

use self::inquest::{Inquest, Testimony};
use self::since::Since;
use super::callers::Replies;
use lsphook_checkers::routing::Purpose;
use lsphook_scout::{Access, Routed};
use lsphook_workspace::config::Config;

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

/// The files that have no answer: by reason, and whether that is minor.
#[derive(Default)]
struct Gaps(BTreeMap<(String, bool), BTreeSet<AbsPath>>);

impl Gaps {
    fn add(&mut self, file: &AbsPath, reason: &str, minor: bool) {
        self.0.entry((reason.to_owned(), minor)).or_default().insert(file.clone());
    }

    fn list(self, folder: &AbsPath) -> Vec<Unchecked> {
        let name = |file: &AbsPath| plain(&file.relative_to(folder).to_string_lossy());
        let unchecked = |((reason, minor), files): ((String, _), BTreeSet<_>)| Unchecked {
            files: files.iter().map(name).collect(),
            reason: plain(&reason),
            minor,
        };
        self.0.into_iter().map(unchecked).collect()
    }
}

pub(super) async fn run(
    request: CheckRequest,
    access: Access,
    progress: Replies,
) -> Result<Checked> {
    let (deadline, mut survey) = (Instant::now() + request.timeout, access.survey().await?);
    // Unlike navigation, a check has a use for these.
    survey.sources.extend(access.documents().await?);
    let survey = Arc::new(survey);
    let read = |revision: String| {
        let (access, survey) = (access.clone(), survey.clone());
        tokio::task::spawn_blocking(move || Since::read(&revision, &access, &survey))
    };
    let since = match request.since.clone() {
        Some(revision) => Some(read(revision).await??),
        None => None,
    };
    let (config, mut gaps) = (&survey.config, Gaps::default());
    let (folders, named): (Vec<_>, Vec<_>) =
        request.paths.iter().cloned().partition(|path| path.is_dir());
    let workspace = access.workspace.clone();
    let is_in_folder = |file: &AbsPath| {
        folders.iter().any(|folder| file.starts_with(folder))
            && config.policy.covers(file.relative_to(&workspace))
    };
    let files = BTreeSet::from_iter(
        survey.sources.iter().filter(|it| is_in_folder(it)).chain(&named).cloned(),
    );
    let mut routed = access.route(Vec::from_iter(files.clone()), Purpose::Diagnostics).await?;
    // A check has no protocol whose objects could be shown.
    if !request.raw {
        routed.append(access.checks(Vec::from_iter(files)).await?);
    }

    folders
        .iter()
        .zip(survey.gap.iter().cycle())
        .for_each(|(folder, gap)| gaps.add(folder, gap, false));
    for nested in survey.nested_work_trees.iter().filter(|it| is_in_folder(it)) {
        gaps.add(nested, "a git work tree of its own is checked only by name", true);
    }
    for file in named.iter().filter(|file| !routed.has(file)) {
        gaps.add(file, "no server is known for this kind of file", false);
    }
    since.iter().for_each(|since| keep_affected(&mut routed, since));
    for (missing, files) in &routed.unavailable {
        files.iter().for_each(|file| {
            gaps.add(
                file,
                &missing.reason,
                is_for_data(&missing.server, config) && !named.contains(file),
            )
        });
    }

    let folder = request.folder.clone();
    let inquest = Arc::new(Inquest { request, access, since, deadline, progress });
    let tasks: JoinSet<_> = routed
        .groups
        .into_iter()
        .map(|(checker, files)| inquest.clone().hear(checker, files))
        .collect();
    let mut all = tasks.join_all().await;
    all.sort_by_key(|it| (it.launch.spec.is_check, it.launch.identity));
    let files = count_checked(&all, &named, &mut gaps);
    let entries = all.iter().flat_map(|testimony| {
        // An error in a manifest is why the files that were asked about have none.
        let is_asked = |it: &&Entry| {
            is_in_folder(&it.file)
                || named.contains(&it.file)
                || testimony.launch.spec.is_manifest(&it.file)
        };
        testimony
            .entries
            .iter()
            .filter(is_asked)
            .filter(|entry| stands(entry, testimony, &all))
            .cloned()
    });
    let (listing, trace) = (
        Listing::new(entries.collect(), &folder),
        all.iter().flat_map(|it| it.trace.clone()).collect(),
    );
    Ok(Checked { files, listing, unchecked: gaps.list(&folder), trace })
}

fn is_for_data(server: &str, config: &Config) -> bool {
    config.servers.iter().any(|spec| spec.name == server && spec.single_file)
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
    routed
        .unavailable
        .iter_mut()
        .for_each(|(_, files)| files.retain(|file| changed.contains(file)));
}

impl Testimony {
    fn has_answered(&self, file: &AbsPath) -> bool {
        self.files.contains(file) && !self.excused.contains_key(file)
    }

    fn judges(&self, server: &Self) -> bool {
        let traits = self.launch.spec.traits.as_ref().filter(|_| !server.launch.spec.is_check);
        traits.is_some_and(|traits| traits.judges.contains(&server.launch.spec.group))
    }
}

/// The project's check has the last word on a server's error, and the server's wording is kept.
fn stands(entry: &Entry, own: &Testimony, all: &[Testimony]) -> bool {
    let place = (entry.file.clone(), entry.finding.start.line);
    let has_it = |other: &Testimony| other.broken_lines.contains(&place);
    let mut judges = all
        .iter()
        .filter(|it| it.judges(own) && !it.is_blocked && it.has_answered(&entry.file))
        .peekable();
    let is_overruled =
        own.launch.spec.traits.is_none() && judges.peek().is_some() && !judges.any(has_it);
    let is_listed = |server: &Testimony| {
        server.entries.iter().any(|it| {
            it.finding.is_error() && (&it.file, it.finding.start.line) == (&place.0, place.1)
        })
    };
    let is_repeated =
        || all.iter().any(|server| own.judges(server) && has_it(server) && is_listed(server));
    let is_secondhand = entry.meaning.as_deref() == Some(SECONDHAND);
    !entry.finding.is_error() || !(is_secondhand || is_overruled || is_repeated())
}

/// Notes each file that some checker has no answer for, and counts the rest.
fn count_checked(all: &[Testimony], named: &[AbsPath], gaps: &mut Gaps) -> usize {
    let mut checked: BTreeSet<_> =
        all.iter().flat_map(|it| it.files.iter().filter(|file| it.has_answered(file))).collect();
    let is_built =
        |file| all.iter().any(|it| it.has_answered(file) && !it.launch.spec.only_lints());
    for Testimony { launch, excused, .. } in all {
        for (file, excuse) in excused {
            let (reason, is_slight) = match excuse {
                Excuse::Unbuilt(_) if is_built(file) => continue,
                Excuse::Unbuilt(reason) => (reason.as_str(), true),
                Excuse::Skipped(reason) => (
                    reason.as_str(),
                    launch.spec.single_file && lsphook_workspace::files::text::read(file).is_err(),
                ),
                Excuse::Silent => ("it said nothing, so the file is unconfirmed", false),
            };
            gaps.add(
                file,
                &format!("{}: {reason}", launch.spec.name),
                is_slight && !named.contains(file),
            );
            if !launch.spec.is_check {
                checked.remove(file);
            }
        }
    }
    checked.len()
}
