//! Writes a set of files: all of them or none. It runs in the command's own process, never in the
//! broker, so a sandbox's limits hold.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, bail, ensure};
use lsphook_model::path::AbsPath;
use lsphook_workspace::platform::{self, Ownership};
use serde::{Deserialize, Serialize};

use super::plan::{Plan, Step, fingerprint};

/// What some paths hold. `None` is no file.
pub(super) type Snapshot = BTreeMap<AbsPath, Option<File>>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct File {
    pub bytes: Vec<u8>,
    /// `None` for a new file.
    pub ownership: Option<Ownership>,
}

impl Plan {
    /// Its files as they are, and as they will be. Fails unless every file is inside `workspace`
    /// and still as the plan found it.
    pub(super) fn snapshots(&self, workspace: &AbsPath) -> Result<(Snapshot, Snapshot)> {
        let mut before = Snapshot::new();
        let mut after = Snapshot::new();
        for step in &self.steps {
            for path in step.paths() {
                before.insert(path.clone(), read(path)?);
                after.insert(path.clone(), None);
            }
            self.verify(step, workspace).context("nothing was changed")?;
        }
        for step in &self.steps {
            let Some(path) = &step.to else { continue };
            let mut file = step.origin().and_then(|old| before[old].clone()).unwrap_or_default();
            if let Some(content) = &step.content {
                file.bytes = content.clone();
            }
            after.insert(path.clone(), Some(file));
        }
        Ok((before, after))
    }

    fn verify(&self, step: &Step, workspace: &AbsPath) -> Result<()> {
        for path in step.paths() {
            ensure!(path.canonical().starts_with(workspace), "{path} lies outside the workspace");
        }
        if let Some((path, hash)) = &step.from {
            let shown = path.relative_to(workspace).display();
            ensure!(fingerprint(path).ok() == Some(*hash), "{shown} changed meanwhile");
            if step.content.is_some() && fs::metadata(path)?.permissions().readonly() {
                bail!("{shown} is read-only");
            }
        }
        if let Some(path) = &step.to
            && path.symlink_metadata().is_ok()
        {
            let is_vacated = self.steps.iter().any(|other| other.origin() == Some(path));
            ensure!(is_vacated, "{} exists already", path.relative_to(workspace).display());
        }
        Ok(())
    }
}

pub(super) fn read(path: &AbsPath) -> Result<Option<File>> {
    let Some(metadata) = path.symlink_metadata().ok().filter(fs::Metadata::is_file) else {
        return Ok(None);
    };
    let bytes = fs::read(path).with_context(|| format!("cannot read {path}"))?;
    Ok(Some(File { bytes, ownership: Some(Ownership::of(&metadata)) }))
}

pub(super) fn holds(path: &AbsPath, expected: &Option<File>) -> bool {
    match (read(path), expected) {
        (Ok(Some(actual)), Some(expected)) => actual.bytes == expected.bytes,
        (Ok(None), None) => true,
        _ => false,
    }
}

/// Fails if a file is not as in the snapshot, and names the first.
pub(super) fn require_unchanged(snapshot: &Snapshot, workspace: &AbsPath) -> Result<()> {
    for (path, file) in snapshot {
        ensure!(holds(path, file), "{} has changed since", path.relative_to(workspace).display());
    }
    Ok(())
}

/// Takes the files from one snapshot to the other. All that needs room on the disk is written
/// beside its place before any file is touched.
pub(super) fn replace(before: &Snapshot, after: &Snapshot, workspace: &AbsPath) -> Result<()> {
    // Staging takes time, in which an editor may save one of the files.
    let prepared = stage(after, workspace).and_then(|()| require_unchanged(before, workspace));
    let outcome = match prepared {
        Ok(()) => swap(after, workspace).map_err(|error| restore(before, workspace, error)),
        Err(error) => Err(error.context("nothing was changed")),
    };
    clean_up(after);
    outcome
}

/// Puts back what a failed swap has written, and adds to its error how that went.
fn restore(before: &Snapshot, workspace: &AbsPath, error: anyhow::Error) -> anyhow::Error {
    let mut written = before.clone();
    written.retain(|path, file| !holds(path, file));
    match stage(&written, workspace).and_then(|()| swap(&written, workspace)) {
        Ok(()) => error.context("nothing was changed"),
        Err(cause) => error.context(format!("the change could not be taken back ({cause:#})")),
    }
}

fn stage(snapshot: &Snapshot, workspace: &AbsPath) -> Result<()> {
    for (path, file) in snapshot {
        let Some(file) = file else { continue };
        let _ = fs::remove_file(staged(path));
        fs::create_dir_all(path.join(".."))
            .and_then(|()| platform::create(&staged(path), &file.bytes, file.ownership))
            .with_context(|| cannot_write(path, workspace))?;
    }
    Ok(())
}

/// Removals come first, since two names may be one file where case is ignored.
fn swap(snapshot: &Snapshot, workspace: &AbsPath) -> Result<()> {
    for (path, file) in snapshot {
        if file.is_none() && path.exists() {
            fs::remove_file(path).with_context(|| cannot_write(path, workspace))?;
        }
    }
    for (path, file) in snapshot {
        if file.is_some() {
            platform::replace(&staged(path), path)
                .with_context(|| cannot_write(path, workspace))?;
        }
    }
    Ok(())
}

fn cannot_write(path: &AbsPath, workspace: &AbsPath) -> String {
    format!("cannot write {}", path.relative_to(workspace).display())
}

/// Removes what was staged in vain, and the folders that a change has emptied or made in vain.
pub(super) fn clean_up(snapshot: &Snapshot) {
    for path in snapshot.keys() {
        let _ = fs::remove_file(staged(path));
    }
    // The shell may be scope in an empty folder.
    let cwd = AbsPath::current_dir().ok();
    for path in snapshot.keys().filter(|path| !path.exists()) {
        for folder in path.ancestors().skip(1).filter(|folder| folder.exists()) {
            if Some(&folder) == cwd.as_ref() || fs::remove_dir(&folder).is_err() {
                break;
            }
        }
    }
}

/// The same for each run, so that what a killed one left can be found.
pub(super) fn staged(path: &AbsPath) -> AbsPath {
    let hash = xxhash_rust::xxh3::xxh3_64(path.as_os_str().as_encoded_bytes());
    path.join(format!("../.lsphook-{hash:016x}"))
}
