//! The lines that say what was not checked, and why.

use std::collections::BTreeSet;
use std::path::Path;

use lsphook_model::path::AbsPath;
use lsphook_model::plain::{counted, plain, shorten};
use serde::{Deserialize, Serialize};

const NAMED_FILES: usize = 4;
const NAMED_STEPS: usize = 6;
const STEP_CHARACTERS: usize = 120;
const REASON_CHARACTERS: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Notice {
    /// Static steps of the project's CI that the agent must run itself, each as its command.
    NotRun(Vec<String>),
    /// This check failed, for this reason.
    Unchecked(String),
    /// No check can be made, for this reason, until something changes.
    Unavailable(String),
    /// No build includes the file, for this reason. So CI does not check it either.
    Unbuilt(String),
    /// This server said nothing.
    Silent(String),
    /// This server never says when its answer is final.
    Unconfirmed(String),
    Conflicts {
        line: u32,
        blocks: usize,
    },
    /// Git changed this many files.
    Git(usize),
    /// Why not all of the workspace is followed.
    Gap(String),
    Configuration(String),
}

impl Notice {
    /// `blocks` are the first lines of a file's merge conflicts.
    pub(crate) fn of_conflicts(blocks: &[u32]) -> Option<Self> {
        Some(Self::Conflicts { line: *blocks.first()?, blocks: blocks.len() })
    }

    pub fn is_given_once(&self) -> bool {
        matches!(
            self,
            Self::NotRun(_)
                | Self::Unavailable(_)
                | Self::Unconfirmed(_)
                | Self::Gap(_)
                | Self::Configuration(_)
        )
    }

    /// Whether CI may fail on what went unchecked, so that a turn must not end before this is said.
    pub fn holds_turn(&self) -> bool {
        matches!(self, Self::Unchecked(_) | Self::Unavailable(_) | Self::Gap(_))
    }

    /// Whether it is worth saying at a stop that holds the turn anyway.
    pub fn is_told_at_stop(&self) -> bool {
        self.holds_turn() || matches!(self, Self::NotRun(_) | Self::Unbuilt(_))
    }

    /// Whether it no longer holds for a file that this server has now answered for.
    pub fn is_outdated_by(&self, server: &str) -> bool {
        match self {
            Self::Unchecked(reason) | Self::Unavailable(reason) | Self::Unbuilt(reason) => {
                reason.strip_prefix(server).is_some_and(|rest| rest.starts_with(':'))
            }
            Self::Silent(name) | Self::Unconfirmed(name) => name == server,
            Self::Conflicts { .. } => true,
            _ => false,
        }
    }

    pub fn line(&self, files: &BTreeSet<AbsPath>, folder: &Path) -> String {
        let names = name_some(files, folder);
        let safe = |text: &str| plain(&shorten(text.trim_end_matches('.'), REASON_CHARACTERS));
        let unchecked = |reason| {
            if files.is_empty() {
                format!("not checked: {}.", safe(reason))
            } else {
                format!("not checked: {names} ({}).", safe(reason))
            }
        };
        match self {
            Self::NotRun(steps) => not_run_line(steps),
            Self::Unchecked(reason) | Self::Unbuilt(reason) => unchecked(reason),
            Self::Unavailable(reason) => format!("{} This is said only once.", unchecked(reason)),
            Self::Silent(server) => format!(
                "not checked yet: {names} ({} said nothing, so it is unconfirmed).",
                safe(server)
            ),
            Self::Unconfirmed(server) => format!(
                "{} found nothing in {names}, but never says when it is done: its answers \
                 are unconfirmed.",
                safe(server)
            ),
            Self::Conflicts { line, blocks } => {
                format!(
                    "{names} has {}, from line {line} on. Its errors are held back until none \
                     is left.",
                    counted(*blocks, "merge conflict")
                )
            }
            Self::Git(files) => format!(
                "git changed {}. Errors that came with them are not reported.",
                counted(*files, "file")
            ),
            Self::Gap(reason) => {
                format!("{}, so some callers and shell edits go unseen.", safe(reason))
            }
            Self::Configuration(problem) => format!("configuration: {}.", safe(problem)),
        }
    }
}

fn not_run_line(steps: &[String]) -> String {
    let mut named = Vec::new();
    for step in steps.iter().take(NAMED_STEPS) {
        named.push(format!("`{}`", plain(&shorten(step, STEP_CHARACTERS))));
    }
    let mut list = named.join(", ");
    if steps.len() > named.len() {
        list += &format!(" and {} more", steps.len() - named.len());
    }
    format!(
        "these static steps of CI are not run for you, so run them yourself: {list} (lsphook plan \
         says why). This is said only once."
    )
}

pub fn name_some(files: &BTreeSet<AbsPath>, folder: &Path) -> String {
    first_few(files.iter().map(|file| match file.relative_to(folder).to_string_lossy().as_ref() {
        "." => "this project".to_owned(),
        name => plain(name),
    }))
}

/// `a.py, b.py, c.py, d.py and 7 more`.
pub fn first_few(names: impl ExactSizeIterator<Item = String>) -> String {
    let more = names.len().saturating_sub(NAMED_FILES);
    let names = names.take(NAMED_FILES).collect::<Vec<_>>().join(", ");
    if more == 0 { names } else { format!("{names} and {more} more") }
}
