//! A change to files that has not been made yet.

use std::fs::File;
use std::io::{self, Read};

use anyhow::{Context, Result};
use lsphook_model::path::AbsPath;
use lsphook_model::text::{LineHashes, LineMap, Text};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use lsphook_workspace::platform;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub steps: Vec<Step>,
}

/// What happens to one file. Paths are canonical.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// Where the file is, and the hash that it must still have. `None` for a new file.
    pub from: Option<(AbsPath, u64)>,
    /// `None` to delete it.
    pub to: Option<AbsPath>,
    /// `None` to keep its bytes.
    pub content: Option<Vec<u8>>,
    pub edits: usize,
    pub hunks: Vec<Hunk>,
}

/// Whole lines that give way to others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hunk {
    /// In the old text, counted from 1.
    pub line: u32,
    pub before: Vec<String>,
    pub after: Vec<String>,
}

impl Step {
    pub fn origin(&self) -> Option<&AbsPath> {
        self.from.as_ref().map(|(path, _)| path)
    }

    pub fn paths(&self) -> impl Iterator<Item = &AbsPath> {
        self.origin().into_iter().chain(&self.to)
    }

    pub fn stays(&self) -> bool {
        self.origin() == self.to.as_ref()
    }
}

/// Lines that are rewritten one for one each get a hunk of their own.
pub(super) fn hunks(before: &Text, after: &Text) -> Vec<Hunk> {
    let lines = |text: &Text, numbers: std::ops::Range<u32>| {
        numbers.map(|number| text.line(number).to_owned()).collect::<Vec<_>>()
    };
    let map =
        LineMap::between(&LineHashes::exact(before.lines()), &LineHashes::exact(after.lines()));
    let mut hunks = Vec::new();
    for hunk in map.hunks() {
        let old = lines(before, hunk.old.clone());
        let new = lines(after, hunk.new.clone());
        if old.len() == new.len() {
            let pairs = hunk.old.clone().zip(old.into_iter().zip(new));
            hunks.extend(pairs.map(|(line, (old, new))| Hunk {
                line,
                before: vec![old],
                after: vec![new],
            }));
        } else {
            hunks.push(Hunk { line: hunk.old.start, before: old, after: new });
        }
    }
    hunks
}

/// A hash of a file's bytes, whatever its size.
pub(super) fn fingerprint(path: &AbsPath) -> Result<u64> {
    let hash = |mut file: File| -> io::Result<u64> {
        let mut hasher = Xxh3::new();
        let mut chunk = vec![0; 64 << 10];
        while let length @ 1.. = file.read(&mut chunk)? {
            hasher.update(&chunk[..length]);
        }
        Ok(hasher.digest())
    };
    platform::open_without_blocking(path).and_then(hash).with_context(|| path.to_string())
}
