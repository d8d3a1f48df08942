//! The last change. It is recorded before its first write, so that a change that was cut off can be
//! taken back, and `lsphook undo` can take back one that was not.

use std::fs::{self, File};
use std::io;

use anyhow::{Context, Result, bail};
use lsphook_model::path::AbsPath;
use lsphook_workspace::config::Environment;
use lsphook_workspace::files::git::Git;
use lsphook_workspace::files::workspace::Workspace;
use lsphook_workspace::platform;

use super::commit::{clean_up, replace, require_unchanged};
use super::plan::Plan;
use super::record::Record;

const BEGUN: &str = "change-begun";
const DONE: &str = "change-done";
const LOCK: &str = "changing";

pub struct Journal {
    root: AbsPath,
    /// The second is for a shell whose sandbox keeps it from writing in the first.
    folders: [AbsPath; 2],
    environment: Environment,
}

/// What it takes to roll back a change that has just been written.
pub struct Receipt {
    record: Record,
    /// The stored record of the change before it.
    previous: Option<Vec<u8>>,
}

/// A change that takes another back.
pub struct Undo {
    pub plan: Plan,
    record: Record,
    /// The stored record of the change that is the last one afterwards.
    previous: Option<Vec<u8>>,
}

/// What became of a change that was cut off.
#[derive(Debug, PartialEq, Eq)]
pub enum Recovery {
    /// There was none, or it had written all of its files or none.
    Needless,
    TakenBack,
    /// Its files have been edited or committed since, so they stay as they are.
    Abandoned,
}

impl Receipt {
    /// Rolling the change back makes the one before it the last again.
    pub fn into_undo(self) -> Undo {
        let record = self.record.reversed();
        Undo { plan: record.plan(), record, previous: self.previous }
    }
}

impl Journal {
    pub fn of(workspace: &Workspace, environment: Environment) -> Self {
        let folders = [workspace.dir.clone(), workspace.spare_dir()];
        Self { root: workspace.root.clone(), folders, environment }
    }

    pub fn commit(&self, plan: &Plan) -> Result<Receipt> {
        let (folder, _lock) = self.lock()?;
        let record = Record::of(plan, &self.root)?;
        let previous = self.stored(DONE);
        self.write(record.clone(), folder, None)?;
        Ok(Receipt { record, previous })
    }

    /// The undo of the last change. Fails if there is none, or if its files have changed since.
    pub fn last_change(&self) -> Result<Undo> {
        let record = self.load(DONE)?.context("there is no change to undo")?.reversed();
        if let Err(error) = require_unchanged(&record.before, &self.root) {
            bail!("{error}, so nothing was undone");
        }
        Ok(Undo { plan: record.plan(), record, previous: None })
    }

    /// Restores each file exactly, with its mode.
    pub fn undo(&self, undo: &Undo) -> Result<()> {
        let (folder, _lock) = self.lock()?;
        require_unchanged(&undo.record.before, &self.root)?;
        self.write(undo.record.clone(), folder, undo.previous.as_deref())
    }

    /// Whether [`Self::recover`] would take a change back. This writes nothing.
    pub fn is_half_written(&self) -> bool {
        let Ok(Some(record)) = self.load(BEGUN) else { return false };
        let is_being_written = self.folders.iter().any(|folder| {
            File::open(folder.join(LOCK)).is_ok_and(|lock| lock.try_lock_shared().is_err())
        });
        !is_being_written
            && !record.is_written()
            && !record.is_unwritten()
            && self.is_fresh(&record)
    }

    /// Takes back all of a change that was cut off, or none of it.
    pub fn recover(&self) -> Result<Recovery> {
        if self.stored(BEGUN).is_none() {
            return Ok(Recovery::Needless);
        }
        let (folder, _lock) = self.lock()?;
        let _signals = platform::hold_signals();
        let Some(record) = self.load(BEGUN)? else { return Ok(Recovery::Needless) };
        let mut recovery = Recovery::Needless;
        if record.is_written() {
            self.finish(&record, folder, None)?;
        } else if !record.is_unwritten() && self.is_fresh(&record) {
            let reversed = record.reversed_from_disk()?;
            replace(&reversed.before, &reversed.after, &self.root)?;
            recovery = Recovery::TakenBack;
        } else if !record.is_unwritten() {
            record.rescue_moved_files()?;
            recovery = Recovery::Abandoned;
        }
        clean_up(&record.after);
        self.remove(BEGUN);
        Ok(recovery)
    }

    /// Whether nobody has edited the change's files, or made or checked out a commit, since it began.
    fn is_fresh(&self, record: &Record) -> bool {
        let head = &record.details.head;
        record.explains_the_files() && (head.is_none() || *head == self.head())
    }

    fn head(&self) -> Option<String> {
        Git::around(&self.root, &self.environment)?.resolve("HEAD").ok()
    }

    fn write(&self, mut record: Record, folder: &AbsPath, previous: Option<&[u8]>) -> Result<()> {
        record.details.head = self.head();
        let _signals = platform::hold_signals();
        platform::write_atomically(&folder.join(BEGUN), &record.encode()?)
            .context("nothing was changed: the journal cannot be written")?;
        if let Err(error) = replace(&record.before, &record.after, &self.root) {
            // Otherwise the files are half written, and the record is needed to recover them.
            if record.is_unwritten() || !record.explains_the_files() {
                self.remove(BEGUN);
            }
            return Err(error);
        }
        self.finish(&record, folder, previous)
    }

    /// A change becomes the last one. After an undo, `previous` does.
    fn finish(&self, record: &Record, folder: &AbsPath, previous: Option<&[u8]>) -> Result<()> {
        self.remove(DONE);
        if !record.details.is_undo {
            if fs::rename(folder.join(BEGUN), folder.join(DONE)).is_err() {
                platform::write_atomically(&folder.join(DONE), &record.encode()?)?;
            }
        } else if let Some(previous) = previous {
            platform::write_atomically(&folder.join(DONE), previous)?;
        }
        self.remove(BEGUN);
        Ok(())
    }

    fn stored(&self, name: &str) -> Option<Vec<u8>> {
        self.folders.iter().find_map(|folder| {
            let bytes = fs::read(folder.join(name)).ok()?;
            // Whoever can write a record decides what an undo writes.
            platform::ensure_private_dir(folder).ok()?;
            Some(bytes)
        })
    }

    fn load(&self, name: &str) -> Result<Option<Record>> {
        let Some(bytes) = self.stored(name) else { return Ok(None) };
        let record = Record::decode(&bytes)
            .with_context(|| format!("{}/{name} is damaged", self.folders[0]))?;
        let is_inside = record.before.keys().all(|path| path.canonical().starts_with(&self.root));
        if is_inside && record.before.keys().eq(record.after.keys()) {
            Ok(Some(record))
        } else {
            Ok(None)
        }
    }

    fn remove(&self, name: &str) {
        for folder in &self.folders {
            let _ = fs::remove_file(folder.join(name));
        }
    }

    /// The first folder that can be written. Waits while another command is writing.
    fn lock(&self) -> Result<(&AbsPath, Lock)> {
        let [usual, spare] = &self.folders;
        if let Ok(lock) = lock_in(usual) {
            return Ok((usual, lock));
        }
        let lock = lock_in(spare).context("nothing was changed: the journal cannot be written")?;
        Ok((spare, lock))
    }
}

struct Lock(File);

impl Drop for Lock {
    /// Closing the file is not enough while a child that another thread is starting has a copy of it.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

fn lock_in(folder: &AbsPath) -> io::Result<Lock> {
    platform::ensure_private_dir(&folder.join(".."))?;
    platform::ensure_private_dir(folder)?;
    let lock = platform::private_file().open(folder.join(LOCK))?;
    lock.lock()?;
    Ok(Lock(lock))
}

#[cfg(test)]
mod tests;
