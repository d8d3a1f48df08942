//! Tells the text that git brought from what its user wrote. A commit played a part in a change if
//! the change moved toward it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use lsphook_engine::effect::Claim;
use lsphook_engine::input::{ChangeSet, CommitDiff, FileChange};
use lsphook_engine::report::Notice;
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use lsphook_model::version::Version;

use super::Files;
use lsphook_workspace::config::Environment;
use lsphook_workspace::files::git::{Candidates, Commit, Git, Stashes, candidates};
use lsphook_workspace::platform::Stamp;

/// A tool that commits each edit before it runs its linter does so within this many seconds.
const JUST_COMMITTED: u64 = 30;
/// Whatever changes the work tree writes one of these too.
const TRACES: [&str; 2] = ["index", "HEAD"];
/// How many texts are in memory at once.
const BATCH: usize = 1_000;
const UNSEARCHED: &str = "whether an older commit or stash brought this change, as there are too \
    many to search. An error that came with one may be told as yours";

#[derive(Default)]
pub struct History {
    stashes: Stashes,
    /// The disk had no unclaimed change at this time.
    quiet_ns: i64,
    /// When the last look began.
    looked_ns: i64,
    index: Option<Stamp>,
}

impl History {
    /// `is_quiet` is set if the look has left no change unclaimed.
    pub fn note_look(
        &mut self,
        files: &Files,
        environment: &Environment,
        began_ns: i64,
        is_quiet: bool,
    ) {
        Git::around(files.root(), environment).iter().for_each(|git| self.stashes.refresh(git));
        self.looked_ns = began_ns;
        if is_quiet {
            self.note_study();
        }
    }

    /// All changes up to the last look have their authors.
    pub fn note_study(&mut self) {
        self.quiet_ns = self.looked_ns;
    }

    /// `is_reruled` is set if the rules of what to ignore may have changed.
    pub fn note_tracked(&mut self, files: &mut Files, environment: &Environment, is_reruled: bool) {
        let Some(git) = Git::around(files.root(), environment) else { return };
        let index = Stamp::at(&git.repository.own.join("index"));
        if (std::mem::replace(&mut self.index, index) != index || is_reruled)
            && let Ok(tracked) = git.tracked_but_ignored()
        {
            files.track(tracked);
        }
    }

    /// Fills in the change's detours.
    pub fn trace(
        &mut self,
        change: &mut ChangeSet,
        files: &mut Files,
        environment: &Environment,
        claim: &Claim,
    ) {
        let mut by_repository = BTreeMap::<AbsPath, Vec<_>>::new();
        let mut tops = BTreeMap::new();
        let is_by_tool =
            |file: &&FileChange| claim.named.contains(&file.path) && claim.running_for.is_none();
        for file in claim.files.iter().filter(|file| !is_by_tool(file)) {
            let top = tops.entry(file.path.join("..")).or_insert_with_key(|folder| {
                folder.ancestors().find(|it| it.join(".git").exists())
            });
            top.iter().for_each(|top| by_repository.entry(top.clone()).or_default().push(file));
        }
        let mut commit_diffs = Vec::new();
        for (top, changed) in by_repository {
            let Some(git) = Git::around(&top, environment) else { continue };
            let is_fresh = |name: &&str| {
                Stamp::at(&git.repository.own.join(name))
                    .is_some_and(|it| it.changed_ns + Stamp::LAG_NS >= self.quiet_ns)
            };
            if !TRACES.iter().any(is_fresh) && !claim.commands.contains("git") {
                continue;
            }
            let since_ns = claim.running_for.map(|time| Stamp::now_ns() - time.as_nanos() as i64);
            let mut of_submodule = Stashes::default();
            let stashes =
                if files.root().starts_with(&top) { &mut self.stashes } else { &mut of_submodule };
            let Candidates { commits, is_cut } =
                candidates(&git, stashes, since_ns, &claim.commands);
            change.notices.extend(is_cut.then(|| (Notice::Unavailable(UNSEARCHED.into()), None)));
            let found =
                Comparison { git: &git, changed: &changed, claim }.commit_diffs(files, commits);
            let found = found.inspect_err(|error| log::warn!("git: {error:#}")).unwrap_or_default();
            commit_diffs.push((top, found));
        }
        change.commit_diffs = join(commit_diffs, claim);
    }
}

/// One command may move a repository and its submodules. Each one's commits are taken with the
/// others as they were before, or are now.
fn join(commit_diffs: Vec<(AbsPath, Vec<CommitDiff>)>, claim: &Claim) -> Vec<CommitDiff> {
    let tops: Vec<_> = commit_diffs
        .iter()
        .filter(|(_, found)| !found.is_empty())
        .map(|(top, _)| top.clone())
        .collect();
    let mut all = Vec::new();
    for (top, mut found) in commit_diffs {
        let is_yet_to_come = |file: &&FileChange| {
            tops.iter().rfind(|it| file.path.starts_with(it)).is_none_or(|it| *it > top)
        };
        let is_elsewhere = |file: &&FileChange| {
            !file.path.starts_with(&top)
                || tops.iter().any(|it| *it > top && file.path.starts_with(it))
        };
        found.iter_mut().for_each(|it| {
            it.files.extend(claim.files.iter().filter(is_yet_to_come).filter(is_elsewhere).cloned())
        });
        all.append(&mut found);
    }
    all
}

struct Comparison<'a> {
    git: &'a Git<'a>,
    changed: &'a [&'a FileChange],
    claim: &'a Claim,
}

impl Comparison<'_> {
    fn commit_diffs(&self, files: &mut Files, commits: Vec<Commit>) -> Result<Vec<CommitDiff>> {
        // The text that each commit which has counted so far brought.
        let (mut commit_diffs, mut explained) = (Vec::new(), HashSet::new());
        let mut own = Vec::new();
        for commit in commits {
            if commit.is_own {
                own.push(commit);
            } else if self.moved_toward(files, &commit, &mut explained)?
                || (!own.is_empty() && commit_diffs.is_empty() && !commit.is_stash)
            {
                for commit in own.drain(..).chain([commit]) {
                    commit_diffs.push(CommitDiff {
                        is_own: commit.is_own,
                        files: self.differences(files, &commit)?,
                    });
                }
            }
        }
        Ok(commit_diffs)
    }

    fn texts(&self, commit: &Commit, paths: &[&AbsPath]) -> Result<Vec<Option<Text>>> {
        let tracked = self.git.texts(&commit.id, paths)?.into_iter();
        let untracked = if commit.is_stash {
            self.git.texts(&format!("{}^3", commit.id), paths)?
        } else {
            Vec::new()
        };
        Ok(tracked
            .zip(untracked.into_iter().chain(std::iter::repeat_with(|| None)))
            .map(|(one, other)| one.or(other))
            .collect())
    }

    /// Whether the change did something that this commit accounts for, and no earlier one does.
    fn moved_toward(
        &self,
        files: &Files,
        commit: &Commit,
        explained: &mut HashSet<(AbsPath, String)>,
    ) -> Result<bool> {
        let (mut has_moved, mut all_match) = (false, true);
        let mut former_names = None;
        for batch in self.changed.chunks(BATCH) {
            let mut texts = self.texts(commit, &Vec::from_iter(batch.iter().map(|it| &it.path)))?;
            // Git carries the commit's lines into a file that the other side has renamed.
            if texts.contains(&None) {
                let former: &BTreeMap<_, _> = former_names.get_or_insert_with(|| {
                    let names = self.git.former_names(&commit.id);
                    names.inspect_err(|error| log::warn!("git: {error:#}")).unwrap_or_default()
                });
                let names = batch.iter().map(|file| former.get(&file.path).unwrap_or(&file.path));
                if !former.is_empty() {
                    texts = self.texts(commit, &Vec::from_iter(names))?;
                }
            }
            for (file, theirs) in batch.iter().zip(texts).filter(|(file, _)| file.old != file.new) {
                let [old, new] =
                    [file.old, file.new].map(|version| files.store.reader.text(version));
                let is_same = is_same(theirs.as_ref(), new.as_ref());
                let whole = (is_same && file.new != Version::Unknown).then(String::new);
                let [theirs, old, new] = [&theirs, &old, &new]
                    .map(|text| HashSet::<_>::from_iter(text.iter().flat_map(Text::lines)));
                // A line that it has has come, or one that it lacks has gone while the rest is as it has it.
                let came = theirs.iter().filter(|line| {
                    !line.trim().is_empty() && new.contains(*line) && !old.contains(*line)
                });
                let signs: Vec<_> = came.map(|line| (*line).to_owned()).chain(whole).collect();
                let is_explained = explained.contains(&(file.path.clone(), String::new()));
                for sign in signs.into_iter().filter(|_| !is_explained) {
                    has_moved |= explained.insert((file.path.clone(), sign));
                }
                all_match &= is_same;
            }
        }
        Ok(has_moved && (all_match || !commit.must_match))
    }

    /// Where the commit differs from the disk. A person's uncommitted work from before any agent
    /// came is taken to be in every commit.
    fn differences(&self, files: &mut Files, commit: &Commit) -> Result<Vec<FileChange>> {
        let top = &self.git.repository.root;
        let came_ns = Stamp::now_ns() - self.claim.agents_here_for.as_nanos() as i64;
        let written =
            files.within(top).filter(|(_, entry)| !entry.ignored && entry.changed_ns() >= came_ns);
        let mut paths: BTreeSet<_> = written.map(|(path, _)| path.clone()).collect();
        let committed = self.git.differing(&commit.id, "HEAD")?;
        // One that `HEAD` has and the disk has not may be outside a sparse checkout.
        let missing = Vec::from_iter(committed.iter().filter(|path| files.get(path).is_none()));
        let unseen = missing
            .iter()
            .zip(self.git.texts("HEAD", &missing)?)
            .filter(|(_, text)| text.is_some());
        let unseen: BTreeSet<_> = unseen.map(|(path, _)| *path).collect();
        paths.extend(committed.iter().filter(|path| !unseen.contains(path)).cloned());
        paths.extend(self.changed.iter().map(|file| file.path.clone()));
        let is_ours = |path: &AbsPath| {
            path.ancestors().skip(1).find(|it| it == top || it.join(".git").exists()).as_ref()
                == Some(top)
        };
        let is_ignored = |path: &AbsPath| {
            files
                .get(path)
                .is_some_and(|entry| entry.ignored || entry.content.version == Version::Unknown)
        };
        paths.retain(|path| {
            path.starts_with(files.root())
                && files.keeps(path)
                && !is_ignored(path)
                && is_ours(path)
        });

        let before: BTreeMap<_, _> =
            self.changed.iter().map(|file| (&file.path, file.old)).collect();
        let mut differences = Vec::new();
        for batch in Vec::from_iter(&paths).chunks(BATCH) {
            for (path, theirs) in batch.iter().zip(self.texts(commit, batch)?) {
                let now = files.get(path).map_or(Version::Absent, |entry| entry.content.version);
                let is_as = |version: &Version| {
                    is_same(theirs.as_ref(), files.store.reader.text(*version).as_ref())
                };
                if !is_as(&now) {
                    let known = before
                        .get(*path)
                        .copied()
                        .filter(|it| *it != Version::Unknown && is_as(it));
                    let version = known.unwrap_or_else(|| {
                        theirs.map_or(Version::Absent, |text| files.keep(text.as_str()))
                    });
                    differences.push(FileChange::new((*path).clone(), version, now));
                }
            }
        }
        Ok(differences)
    }
}

/// Whatever their line ends, which git may convert.
pub fn is_same(one: Option<&Text>, other: Option<&Text>) -> bool {
    one.zip(other)
        .map_or(one.is_none() && other.is_none(), |(one, other)| one.lines().eq(other.lines()))
}

/// With no snapshot and no payload to go by, the last commit is better than nothing.
pub fn guess_old_text(files: &mut Files, environment: &Environment, file: &mut FileChange) {
    let Some(git) = Git::around(&file.path.join(".."), environment) else { return };
    let now = files.store.reader.text(file.new);
    let at = |revision| {
        git.texts(revision, &[&file.path]).ok()?.pop()?.filter(|old| Some(old) != now.as_ref())
    };
    let is_just_committed = || git.head_age().is_some_and(|age| age < JUST_COMMITTED);
    if let Some(old) = at("HEAD").or_else(|| is_just_committed().then(|| at("HEAD~"))?) {
        (file.old, file.is_guessed) = (files.keep(old.as_str()), true);
    }
}
