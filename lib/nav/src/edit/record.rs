//! A change as the journal stores it: its files before and after.

use anyhow::Result;
use bincode::config::standard;
use bincode::serde::{decode_from_slice, encode_to_vec};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use lsphook_workspace::files::text;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::commit::{File, Snapshot, holds, read, staged};
use super::plan::{Plan, Step, hunks};

#[derive(Clone)]
pub(super) struct Record {
    pub before: Snapshot,
    pub after: Snapshot,
    pub details: Details,
}

/// Stored after the snapshots. A record that ends before them has the defaults.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Details {
    /// The commit that was checked out.
    pub head: Option<String>,
    pub is_undo: bool,
    moves: Vec<Move>,
}

/// A file that only changes its place. Its bytes are not stored, since a folder that moves may hold
/// secrets such as `.env`.
#[derive(Clone, Serialize, Deserialize)]
struct Move {
    from: AbsPath,
    to: AbsPath,
    hash: u64,
}

impl Record {
    pub fn of(plan: &Plan, workspace: &AbsPath) -> Result<Self> {
        let (before, after) = plan.snapshots(workspace)?;
        let mut moves = Vec::new();
        for step in &plan.steps {
            if let (Some((from, hash)), Some(to), None) = (&step.from, &step.to, &step.content) {
                moves.push(Move { from: from.clone(), to: to.clone(), hash: *hash });
            }
        }
        Ok(Self { before, after, details: Details { moves, ..Details::default() } })
    }

    /// The change that takes this one back.
    pub fn reversed(&self) -> Self {
        let mut details = Details { is_undo: true, ..self.details.clone() };
        for Move { from, to, .. } in &mut details.moves {
            std::mem::swap(from, to);
        }
        Self { before: self.after.clone(), after: self.before.clone(), details }
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        let mut stored = self.clone();
        for moved in &self.details.moves {
            stored.set_bytes(moved, &[]);
        }
        Ok(encode_to_vec((&stored.before, &stored.after, &stored.details), standard())?)
    }

    /// Reads the bytes of moved files from wherever they are now.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let ((before, after), length) = decode_from_slice(bytes, standard())?;
        let mut details = Details::default();
        if length < bytes.len() {
            details = decode_from_slice(&bytes[length..], standard())?.0;
        }
        let mut record = Self { before, after, details };
        for moved in record.details.moves.clone() {
            // A file that is not found has changed, and this text keeps it from passing for whole.
            let bytes = moved.find().unwrap_or_else(|| format!("\0{}", moved.hash).into_bytes());
            record.set_bytes(&moved, &bytes);
        }
        Ok(record)
    }

    fn set_bytes(&mut self, moved: &Move, bytes: &[u8]) {
        for file in [self.before.get_mut(&moved.from), self.after.get_mut(&moved.to)] {
            if let Some(Some(file)) = file {
                file.bytes = bytes.to_vec();
            }
        }
    }

    pub fn is_unwritten(&self) -> bool {
        self.before.iter().all(|(path, file)| holds(path, file))
    }

    pub fn is_written(&self) -> bool {
        self.after.iter().all(|(path, file)| holds(path, file))
    }

    /// Whether each file is as it was before the change, or as the change leaves it.
    pub fn explains_the_files(&self) -> bool {
        self.before.iter().all(|(path, file)| holds(path, file) || holds(path, &self.after[path]))
    }

    /// The change from the files as they are to what they were before this one.
    pub fn reversed_from_disk(&self) -> Result<Self> {
        let mut reversed = self.reversed();
        for (path, file) in &mut reversed.before {
            *file = read(path)?;
        }
        Ok(reversed)
    }

    /// A moved file that was cut off between its two places exists only as a staged copy.
    pub fn rescue_moved_files(&self) -> Result<()> {
        for Move { from, to, .. } in &self.details.moves {
            if !from.exists() && !to.exists() && staged(to).exists() {
                std::fs::rename(staged(to), to)?;
            }
        }
        Ok(())
    }

    /// For showing the change. Each moved file is one that goes and one that comes.
    pub fn plan(&self) -> Plan {
        let mut steps = Vec::new();
        for (path, old) in &self.before {
            let new = &self.after[path];
            let content = new.as_ref().map(|file| file.bytes.clone());
            if old.as_ref().map(|file| &file.bytes) == content.as_ref() {
                continue;
            }
            let hunks = match (text_of(old), text_of(new)) {
                (Some(old), Some(new)) => hunks(&old, &new),
                _ => Vec::new(),
            };
            steps.push(Step {
                from: old.as_ref().map(|file| (path.clone(), xxh3_64(&file.bytes))),
                to: new.as_ref().map(|_| path.clone()),
                content,
                edits: hunks.len(),
                hunks,
            });
        }
        Plan { steps }
    }
}

impl Move {
    fn find(&self) -> Option<Vec<u8>> {
        for path in [&self.to, &self.from, &staged(&self.to), &staged(&self.from)] {
            if let Ok(Some(file)) = read(path)
                && xxh3_64(&file.bytes) == self.hash
            {
                return Some(file.bytes);
            }
        }
        None
    }
}

fn text_of(file: &Option<File>) -> Option<Text> {
    let (text, _) = text::decode(&file.as_ref()?.bytes).ok()?;
    Some(text)
}
