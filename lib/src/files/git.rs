//! What git did to the work tree. Only commands that run no filter, hook or helper are used, since
//! the agent can write the repository's configuration.

use std::fs::{self, File};
use std::io::{BufRead, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use serde::{Deserialize, Serialize};

use crate::config::Environment;
use crate::files::text;
use crate::platform::Stamp;

const MERGE_MARKS: [&str; 5] =
    ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD", "REVERT_HEAD", "SQUASH_MSG"];
/// In place of a revision, names what is staged.
pub const INDEX: &str = "";

pub struct Git<'a> {
    pub root: &'a AbsPath,
    pub environment: &'a Environment,
}

/// How far the reflogs have been read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cursor {
    head_log_length: u64,
    stashes: Vec<String>,
    merge_marks: Vec<Stamp>,
}

/// What git brought into the work tree.
#[derive(Default)]
pub struct Moves {
    /// The commits that `HEAD` left and came to, other than by committing.
    pub head: Option<(String, String)>,
    /// A stash that was just dropped, as `git stash pop` does.
    pub popped: Option<String>,
    pub top_stash: Option<String>,
    /// A merge or the like has stopped short of its commit, and left its work in the index.
    pub merging: bool,
}

impl Cursor {
    /// Reads on. Costs a few small reads, and no process.
    pub fn advance(&mut self, root: &AbsPath) -> Moves {
        let link = |file: AbsPath, prefix| {
            Some(file.join("..").join(fs::read_to_string(&file).ok()?.strip_prefix(prefix)?.trim()))
        };
        let own = link(root.join(".git"), "gitdir:").unwrap_or_else(|| root.join(".git"));
        let common = link(own.join("commondir"), "").unwrap_or_else(|| own.clone());
        let mut moves = Moves::default();
        for entry in self.read_on(&own.join("logs/HEAD")).unwrap_or_default().lines() {
            let (mut ids, action) =
                (entry.split(' '), entry.split_once('\t').map_or("", |(_, action)| action));
            if let (Some(from), Some(to), false) =
                (ids.next(), ids.next(), action.starts_with("commit"))
            {
                moves.head =
                    Some((moves.head.map_or(from.to_owned(), |(first, _)| first), to.to_owned()));
            }
        }
        let log = fs::read(common.join("logs/refs/stash")).unwrap_or_default();
        let stashes: Vec<_> = String::from_utf8_lossy(&log)
            .lines()
            .filter_map(|entry| entry.split(' ').nth(1).map(str::to_owned))
            .collect();
        moves.popped = self.stashes.iter().rev().find(|stash| !stashes.contains(stash)).cloned();
        moves.top_stash = stashes.last().cloned();
        self.stashes = stashes;
        let marks: Vec<_> =
            MERGE_MARKS.iter().filter_map(|mark| Stamp::at(&own.join(mark))).collect();
        moves.merging = marks.iter().any(|mark| !self.merge_marks.contains(mark));
        self.merge_marks = marks;
        moves
    }

    fn read_on(&mut self, log: &Path) -> Option<String> {
        const MOST_BYTES: u64 = 64 << 10;
        let mut file = File::open(log).ok()?;
        let length = file.metadata().ok()?.len();
        let start = std::mem::replace(&mut self.head_log_length, length)
            .max(length.saturating_sub(MOST_BYTES));
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(start)).and_then(|_| file.read_to_end(&mut bytes)).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}

impl Git<'_> {
    /// Each file's text at `revision`: `None` where it has no such file, or no text.
    pub fn texts(&self, revision: &str, files: &[&AbsPath]) -> Result<Vec<Option<Text>>> {
        let mut names = Vec::new();
        for file in files {
            let path = file.relative_to(self.root).as_os_str().as_encoded_bytes();
            // The list is by lines, so a name with a line end is asked for as one that is missing.
            names.extend(
                [
                    revision.as_bytes(),
                    b":./",
                    if path.contains(&b'\n') { b"\x01" } else { path },
                    b"\n",
                ]
                .concat(),
            );
        }
        let output = self.run(&["cat-file", "--batch"], names)?;
        let mut rest = output.as_slice();
        let mut next = || {
            let mut header = Vec::new();
            rest.read_until(b'\n', &mut header).ok()?;
            let size: usize =
                str::from_utf8(header.trim_ascii_end().rsplit(|&byte| byte == b' ').next()?)
                    .ok()?
                    .parse()
                    .ok()?;
            let (body, after) = rest.split_at_checked(size + 1)?;
            rest = after;
            Some(text::decode(&body[..size]).ok()?.0)
        };
        Ok(files.iter().map(|_| next()).collect())
    }

    pub fn resolve(&self, revision: &str) -> Result<String> {
        let wanted = format!("{revision}^{{commit}}");
        let id = self.run(&["rev-parse", "--verify", "--end-of-options", &wanted], Vec::new());
        Ok(String::from_utf8_lossy(
            &id.with_context(|| format!("{revision} is not a commit here"))?,
        )
        .trim()
        .to_owned())
    }

    pub fn files(&self, commit: &str) -> Result<Vec<AbsPath>> {
        let listing = self.run(&["ls-tree", "-r", "-z", commit], Vec::new())?;
        let regular = listing.split(|&byte| byte == 0).filter(|entry| entry.starts_with(b"100"));
        let names = regular.filter_map(|entry| entry.splitn(2, |&byte| byte == b'\t').nth(1));
        Ok(names.map(|name| self.root.join(crate::platform::os_string(name.to_vec()))).collect())
    }

    /// How many seconds ago `HEAD` was committed.
    pub fn head_age(&self) -> Option<u64> {
        let commit = self.run(&["cat-file", "commit", "HEAD"], Vec::new()).ok()?;
        let commit = String::from_utf8_lossy(&commit);
        let time: u64 = commit
            .lines()
            .find(|line| line.starts_with("committer "))?
            .rsplit(' ')
            .nth(1)?
            .parse()
            .ok()?;
        Some(std::time::SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs().saturating_sub(time))
    }

    fn run(&self, args: &[&str], input: Vec<u8>) -> Result<Vec<u8>> {
        let mut child = Command::new("git")
            .args(["-c", "core.fsmonitor=false", "-c", "protocol.allow=never"])
            .args(args)
            .current_dir(self.root)
            .env_clear()
            .envs(
                self.environment
                    .iter()
                    .filter(|(name, _)| ["PATH", "HOME", "XDG_CONFIG_HOME"].contains(name)),
            )
            .env("GIT_NO_LAZY_FETCH", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .context("git does not start")?;
        let mut stdin = child.stdin.take().expect("the input is piped");
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(&input));
            child.wait_with_output()
        })?;
        if !output.status.success() {
            bail!(
                "{}",
                String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or("git failed")
            );
        }
        Ok(output.stdout)
    }
}
