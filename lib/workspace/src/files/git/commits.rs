//! The commits that a command may have drawn on, or made. Which of them it did draw on is for their
//! content to show, so no reflog is read.

use std::collections::{BTreeSet, HashMap};

use super::Git;
use crate::platform::Stamp;

/// How far back from `HEAD` one command's own commits are followed.
const MOST_OWN: usize = 500;
const MOST_OF_A_KIND: usize = 16;
/// An older stash is searched only if the command drops it, or has its name.
const LATEST_STASHES: usize = 8;
/// Each names the other side of something that has stopped short of its commit.
const MARKS: [&str; 3] = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD"];
const SECOND_NS: i64 = 1_000_000_000;

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: String,
    /// The command made it.
    pub is_own: bool,
    /// A stash keeps its untracked files in a commit of their own.
    pub is_stash: bool,
    /// It counts only if every changed file is as it has it.
    pub must_match: bool,
}

#[derive(Default)]
pub struct Candidates {
    /// In the order in which they may have played a part.
    pub commits: Vec<Commit>,
    /// There are more.
    pub is_cut: bool,
}

impl Candidates {
    fn add(&mut self, mut commits: impl Iterator<Item = Commit>) {
        self.commits.extend(commits.by_ref().take(MOST_OF_A_KIND));
        self.is_cut |= commits.next().is_some();
    }
}

/// The stashes as last seen, since `git stash pop` leaves no trace of the one that it took.
#[derive(Default)]
pub struct Stashes {
    stamps: Vec<Option<Stamp>>,
    known: Vec<String>,
    /// Those that have gone since they were last asked for.
    dropped: Vec<String>,
}

impl Stashes {
    /// Costs three `stat` calls unless they have changed.
    pub fn refresh(&mut self, git: &Git<'_>) {
        let files = ["refs/stash", "logs/refs/stash", "reftable/tables.list"];
        let stamps = Vec::from(files.map(|file| Stamp::at(&git.repository.common.join(file))));
        if std::mem::replace(&mut self.stamps, stamps) != self.stamps
            && self.stamps.iter().any(Option::is_some) | !self.known.is_empty()
        {
            let now = git.lines(&["rev-list", "--walk-reflogs", "refs/stash", "--"], String::new());
            self.dropped = std::mem::replace(&mut self.known, now);
            self.dropped.retain(|stash| !self.known.contains(stash));
        }
    }
}

/// `since_ns` is when the command began.
pub fn candidates(
    git: &Git<'_>,
    stashes: &mut Stashes,
    since_ns: Option<i64>,
    commands: &str,
) -> Candidates {
    let fetched = fetched_since(git, since_ns);
    let is_own = |id: &str, seconds: i64| {
        let loose = id.split_at_checked(2).and_then(|(folder, name)| {
            Stamp::at(&git.repository.common.join("objects").join(folder).join(name))
        });
        let made_ns =
            loose.map_or(seconds * SECOND_NS, |stamp| stamp.modified_ns() + Stamp::LAG_NS);
        since_ns.is_some_and(|since| made_ns >= since && (seconds + 1) * SECOND_NS > since)
            && !fetched.contains(id)
    };
    // Each line has a time, a commit and its parents.
    let read = |lines: Vec<String>| -> Vec<(bool, Vec<String>)> {
        let parse = |line: &String| {
            let (seconds, ids) = line.split_once(' ')?;
            let ids: Vec<_> = ids.split(' ').map(str::to_owned).collect();
            Some((is_own(&ids[0], seconds.parse().ok()?), ids))
        };
        lines.iter().filter_map(parse).collect()
    };
    let plain =
        |id: &String, is_own| Commit { id: id.clone(), is_own, is_stash: false, must_match: false };

    let most = format!("--max-count={MOST_OWN}");
    let history = read(
        git.lines(&["rev-list", "--timestamp", "--parents", &most, "HEAD", "--"], String::new()),
    );
    let own: HashMap<_, _> =
        history.iter().filter(|(is_own, _)| *is_own).map(|(_, ids)| (&ids[0], &ids[1..])).collect();
    let head = history.first().map(|(_, ids)| &ids[0]);
    let parents = history.iter().filter(|(is_own, _)| *is_own).flat_map(|(_, ids)| &ids[1..]);
    let foundations = head.into_iter().chain(parents).filter(|id| !own.contains_key(id));

    let is_fresh = |name: &&str| {
        Stamp::at(&git.repository.own.join(name))
            .is_some_and(|stamp| Some(stamp.changed_ns + Stamp::LAG_NS) >= since_ns)
    };
    let words = commands
        .split(|c: char| c.is_whitespace() || ";&|()\"'=".contains(c))
        .flat_map(|word| word.rsplit("..").next());
    let words = words.filter(|word| {
        !word.is_empty() && !word.starts_with(['-', ':']) && !word.starts_with("HEAD")
            || word.starts_with("HEAD~")
    });
    stashes.refresh(git);
    let stashed: Vec<_> = std::mem::take(&mut stashes.dropped)
        .into_iter()
        .chain(stashes.known.iter().take(LATEST_STASHES).cloned())
        .collect();
    let names = MARKS
        .into_iter()
        .chain(["ORIG_HEAD"].into_iter().filter(is_fresh))
        .chain(words.take(200))
        .chain(stashed.iter().map(String::as_str));
    let resolved = git.lines(
        &["cat-file", "--batch-check=%(objectname)"],
        names.map(|name| format!("{name}^{{commit}}\n")).collect(),
    );
    let named: BTreeSet<_> = resolved.into_iter().filter(|line| !line.contains(' ')).collect();
    let tips = git.lines(
        &[
            "for-each-ref",
            "--count=8",
            "--sort=-committerdate",
            "--format=%(objectname)",
            "refs/heads",
        ],
        String::new(),
    );
    let listed = named.iter().chain(&tips).map(|id| format!("{id}\n")).collect();
    let others = read(git.lines(&["rev-list", "--timestamp", "--no-walk", "--stdin"], listed));
    let others = others
        .iter()
        .rev()
        .filter(|(is_own, ids)| !own.contains_key(&ids[0]) && (*is_own || named.contains(&ids[0])));
    let mut others: Vec<_> = others
        .map(|(is_own, ids)| Commit {
            is_stash: stashed.contains(&ids[0]) || stashes.known.contains(&ids[0]),
            ..plain(&ids[0], *is_own)
        })
        .collect();

    let may_apply_any = commands.contains("stash apply") && !commands.contains("stash@");
    let mut all = Candidates {
        commits: others.extract_if(.., |commit| commit.is_own).collect(),
        is_cut: own.len() == MOST_OWN || (may_apply_any && stashes.known.len() > LATEST_STASHES),
    };
    all.add(foundations.map(|id| plain(id, false)));
    all.add(others.into_iter());
    if git.repository.root.join(".jj").is_dir() {
        // Its working copy is a commit on top of git's `HEAD`.
        let kept = git.lines(
            &[
                "for-each-ref",
                "--format=%(committerdate:unix) %(objectname) %(parent)",
                "refs/jj/keep",
            ],
            String::new(),
        );
        let on_head = read(kept).into_iter().filter(|(is_own, ids)| !is_own && ids.get(1) == head);
        all.add(on_head.map(|(_, ids)| Commit { must_match: true, ..plain(&ids[0], false) }));
    }
    let mut seen = BTreeSet::new();
    all.commits.retain(|commit| seen.insert(commit.id.clone()));
    all
}

/// A commit that has just been fetched is new here, but is not the command's own.
fn fetched_since(git: &Git<'_>, since_ns: Option<i64>) -> BTreeSet<String> {
    let fetch = Stamp::at(&git.repository.own.join("FETCH_HEAD")).zip(since_ns);
    if fetch.is_some_and(|(stamp, since)| stamp.changed_ns + Stamp::LAG_NS >= since) {
        git.lines(
            &["rev-list", &format!("--max-count={MOST_OWN}"), "FETCH_HEAD", "--"],
            String::new(),
        )
        .into_iter()
        .collect()
    } else {
        BTreeSet::new()
    }
}
