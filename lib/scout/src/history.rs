//! Asks git which commits may have played a part in a change, and what they hold. Which of them did
//! is for [`lsphook_engine::commits`] to decide.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use lsphook_engine::commits::{CommitKind, CommitSelection, FileTexts, is_same, join_repositories};
use lsphook_engine::effect::Claim;
use lsphook_engine::input::{ChangeSet, CommitDiff, FileChange};
use lsphook_engine::report::Notice;
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use lsphook_model::version::Version;
use lsphook_workspace::config::Environment;
use lsphook_workspace::files::git::{Candidates, Commit, Git, Stashes, candidates};
use lsphook_workspace::platform::Stamp;

use super::Files;

/// A tool that commits each edit before it runs its linter does so within this many seconds.
const JUST_COMMITTED: u64 = 30;
/// A git command that changes the work tree writes one of these too.
const TRACES: [&str; 2] = ["index", "HEAD"];
/// How many texts are in memory at once.
const BATCH: usize = 1_000;
const UNSEARCHED: &str = "whether an older commit or stash brought this change, as there are too \
    many to search. An error that came with one may be told as yours";

#[derive(Default)]
pub struct History {
    stashes: Stashes,
    /// The disk had no change without an author at this time.
    quiet_ns: i64,
    /// When the last scan began.
    scanned_ns: i64,
    index: Option<Stamp>,
}

impl History {
    /// `is_quiet` is set if the scan has left no change without an author.
    pub fn note_scan(
        &mut self,
        files: &Files,
        environment: &Environment,
        began_ns: i64,
        is_quiet: bool,
    ) {
        if let Some(git) = Git::around(files.root(), environment) {
            self.stashes.refresh(&git);
        }
        self.scanned_ns = began_ns;
        if is_quiet {
            self.note_analysis();
        }
    }

    /// All changes up to the last scan have their authors.
    pub fn note_analysis(&mut self) {
        self.quiet_ns = self.scanned_ns;
    }

    /// `is_reruled` is set if the rules of what to ignore may have changed.
    pub fn note_tracked(&mut self, files: &mut Files, environment: &Environment, is_reruled: bool) {
        let Some(git) = Git::around(files.root(), environment) else { return };
        let index = Stamp::at(&git.repository.own.join("index"));
        let has_new_index = index != self.index;
        self.index = index;
        if (has_new_index || is_reruled)
            && let Ok(tracked) = git.tracked_but_ignored()
        {
            files.track(tracked);
        }
    }

    /// Fills in the commits that played a part in the change.
    pub fn trace(
        &mut self,
        change: &mut ChangeSet,
        files: &mut Files,
        environment: &Environment,
        claim: &Claim,
    ) {
        let mut by_repository = Vec::new();
        for (top, changed) in files_by_repository(claim) {
            let Some(git) = Git::around(&top, environment) else { continue };
            if !self.has_run_git(&git) && !claim.commands.contains("git") {
                continue;
            }
            let since_ns = claim.running_for.map(|time| Stamp::now_ns() - time.as_nanos() as i64);
            let mut of_submodule = Stashes::default();
            let stashes =
                if files.root().starts_with(&top) { &mut self.stashes } else { &mut of_submodule };
            let Candidates { commits, is_cut } =
                candidates(&git, stashes, since_ns, &claim.commands);
            if is_cut {
                change.notices.push((Notice::Unavailable(UNSEARCHED.into()), None));
            }
            let repository = ChangedRepository { git: &git, changed: &changed, claim };
            match repository.commit_diffs(files, &commits) {
                Ok(commit_diffs) => by_repository.push((top, commit_diffs)),
                Err(error) => log::warn!("git: {error:#}"),
            }
        }
        change.commit_diffs = join_repositories(by_repository, &claim.files);
    }

    fn has_run_git(&self, git: &Git<'_>) -> bool {
        let mut stamps = TRACES.iter().filter_map(|name| Stamp::at(&git.repository.own.join(name)));
        stamps.any(|stamp| stamp.changed_ns + Stamp::LAG_NS >= self.quiet_ns)
    }
}

/// The files that git may have written, by the top folder of their repository or submodule.
fn files_by_repository(claim: &Claim) -> BTreeMap<AbsPath, Vec<&FileChange>> {
    let mut by_repository = BTreeMap::<_, Vec<_>>::new();
    let mut top_by_folder = BTreeMap::new();
    for file in &claim.files {
        if claim.named.contains(&file.path) && claim.running_for.is_none() {
            continue;
        }
        let top = top_by_folder.entry(file.path.join("..")).or_insert_with_key(repository_around);
        if let Some(top) = top {
            by_repository.entry(top.clone()).or_default().push(file);
        }
    }
    by_repository
}

fn repository_around(folder: &AbsPath) -> Option<AbsPath> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

/// One repository's share of a change.
struct ChangedRepository<'a> {
    git: &'a Git<'a>,
    changed: &'a [&'a FileChange],
    claim: &'a Claim,
}

impl ChangedRepository<'_> {
    fn commit_diffs(&self, files: &mut Files, commits: &[Commit]) -> Result<Vec<CommitDiff>> {
        let kind = |&Commit { is_own, is_stash, must_match, .. }: &Commit| CommitKind {
            is_own,
            is_stash,
            must_match,
        };
        let kinds = Vec::from_iter(commits.iter().map(kind));
        let selected = CommitSelection::select(&kinds, |index, compare| {
            self.read_texts(files, &commits[index], compare)
        })?;
        let mut commit_diffs = Vec::new();
        for commit in selected.into_iter().map(|index| &commits[index]) {
            let files = self.differences(files, commit)?;
            commit_diffs.push(CommitDiff { is_own: commit.is_own, files });
        }
        Ok(commit_diffs)
    }

    /// Passes each changed file on, with its texts before, after and in the commit.
    fn read_texts(
        &self,
        files: &Files,
        commit: &Commit,
        pass_on: &mut dyn FnMut(FileTexts<'_>),
    ) -> Result<()> {
        let mut former_names = None;
        for batch in self.changed.chunks(BATCH) {
            let paths = Vec::from_iter(batch.iter().map(|file| &file.path));
            let mut texts = self.texts(commit, &paths)?;
            // Git carries the commit's lines into a file that the other side has renamed.
            if texts.contains(&None) {
                let former = former_names.get_or_insert_with(|| self.former_names(commit));
                if !former.is_empty() {
                    let paths = paths.iter().map(|path| former.get(*path).unwrap_or(path));
                    texts = self.texts(commit, &Vec::from_iter(paths))?;
                }
            }
            for (file, in_commit) in batch.iter().zip(texts) {
                if file.old != file.new {
                    pass_on(FileTexts {
                        path: &file.path,
                        in_commit,
                        old: files.store.reader.text(file.old),
                        new: files.store.reader.text(file.new),
                        is_unknown: file.new == Version::Unknown,
                    });
                }
            }
        }
        Ok(())
    }

    fn former_names(&self, commit: &Commit) -> BTreeMap<AbsPath, AbsPath> {
        self.git.former_names(&commit.id).unwrap_or_else(|error| {
            log::warn!("git: {error:#}");
            BTreeMap::new()
        })
    }

    fn texts(&self, commit: &Commit, paths: &[&AbsPath]) -> Result<Vec<Option<Text>>> {
        let mut texts = self.git.texts(&commit.id, paths)?;
        if commit.is_stash {
            // A stash keeps untracked files in its third parent.
            let untracked = self.git.texts(&format!("{}^3", commit.id), paths)?;
            for (text, untracked) in texts.iter_mut().zip(untracked) {
                *text = text.take().or(untracked);
            }
        }
        Ok(texts)
    }

    /// The files in which the commit differs from the disk, with the commit's version as `old`.
    fn differences(&self, files: &mut Files, commit: &Commit) -> Result<Vec<FileChange>> {
        let paths = self.paths_that_may_differ(files, commit)?;
        let before: BTreeMap<_, _> =
            self.changed.iter().map(|file| (&file.path, file.old)).collect();
        let mut differences = Vec::new();
        for batch in Vec::from_iter(&paths).chunks(BATCH) {
            for (path, in_commit) in batch.iter().zip(self.texts(commit, batch)?) {
                let is_commits = |version: Version| {
                    is_same(in_commit.as_ref(), files.store.reader.text(version).as_ref())
                };
                let now = files.get(path).map_or(Version::Absent, |entry| entry.content.version);
                if is_commits(now) {
                    continue;
                }
                let version = match (before.get(*path), &in_commit) {
                    (Some(&old), _) if old != Version::Unknown && is_commits(old) => old,
                    (_, Some(text)) => files.keep(text.as_str()),
                    (_, None) => Version::Absent,
                };
                differences.push(FileChange::new((*path).clone(), version, now));
            }
        }
        Ok(differences)
    }

    /// A person's uncommitted work from before any agent came is taken to be in every commit.
    fn paths_that_may_differ(&self, files: &Files, commit: &Commit) -> Result<BTreeSet<AbsPath>> {
        let top = &self.git.repository.root;
        let mut paths = BTreeSet::from_iter(self.git.differing(&commit.id, "HEAD")?);
        // A file that `HEAD` has and the disk has not may be outside a sparse checkout.
        let missing =
            Vec::from_iter(paths.iter().filter(|path| files.get(path).is_none()).cloned());
        let in_head = self.git.texts("HEAD", &Vec::from_iter(&missing))?;
        for (path, text) in missing.iter().zip(in_head) {
            if text.is_some() {
                paths.remove(path);
            }
        }
        let agents_came_ns = Stamp::now_ns() - self.claim.agents_here_for.as_nanos() as i64;
        for (path, entry) in files.within(top) {
            if !entry.ignored && entry.changed_ns() >= agents_came_ns {
                paths.insert(path.clone());
            }
        }
        paths.extend(self.changed.iter().map(|file| file.path.clone()));

        paths.retain(|path| {
            let entry = files.get(path);
            let is_unfollowed = entry
                .is_some_and(|entry| entry.ignored || entry.content.version == Version::Unknown);
            path.starts_with(files.root())
                && files.keeps(path)
                && !is_unfollowed
                && repository_around(&path.join("..")).as_ref() == Some(top)
        });
        Ok(paths)
    }
}

/// With no snapshot and no payload to go by, the last commit is better than nothing.
pub fn guess_old_text(files: &mut Files, environment: &Environment, file: &mut FileChange) {
    let Some(git) = Git::around(&file.path.join(".."), environment) else { return };
    let now = files.store.reader.text(file.new);
    let other_text_at = |revision| {
        let text = git.texts(revision, &[&file.path]).ok()?.pop()?;
        text.filter(|text| Some(text) != now.as_ref())
    };
    let mut old = other_text_at("HEAD");
    if old.is_none() && git.head_age().is_some_and(|age| age < JUST_COMMITTED) {
        old = other_text_at("HEAD~");
    }
    if let Some(old) = old {
        file.old = files.keep(old.as_str());
        file.is_guessed = true;
    }
}
