//! Writes a plan: all of it or none. It runs in the command's own process, never in the broker.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, ensure};
use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use super::plan::{Plan, Step, fingerprint};
use lsphook_workspace::platform::{self, Ownership};

/// What some paths hold. `None` is no file.
pub(super) type State = BTreeMap<AbsPath, Option<File>>;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct File {
    pub bytes: Vec<u8>,
    /// `None` for a new one.
    ownership: Option<Ownership>,
}

impl Plan {
    /// Refuses unless every file is inside `workspace` and still as the plan found it. To survive a
    /// kill, and to be undone, it must go through a [`super::Journal`].
    pub fn commit(&self, workspace: &AbsPath) -> Result<()> {
        let (before, after) = self.states(workspace)?;
        replace(&before, &after, workspace)
    }

    /// Its files as they are, and as they will be.
    pub(super) fn states(&self, workspace: &AbsPath) -> Result<(State, State)> {
        let (mut before, mut after) = (State::new(), State::new());
        for step in &self.steps {
            self.verify(step, workspace).context("nothing was changed")?;
            for path in step.paths() {
                before.insert(path.clone(), read(path)?);
                after.entry(path.clone()).or_default();
            }
        }
        for (step, path) in self.steps.iter().filter_map(|step| Some((step, step.to.as_ref()?))) {
            let old = step.origin().and_then(|origin| before[origin].clone());
            let File { bytes, ownership } =
                old.unwrap_or(File { bytes: Vec::new(), ownership: None });
            after.insert(
                path.clone(),
                Some(File { bytes: step.content.clone().unwrap_or(bytes), ownership }),
            );
        }
        Ok((before, after))
    }

    fn verify(&self, step: &Step, workspace: &AbsPath) -> Result<()> {
        let shown = |path: &AbsPath| path.relative_to(workspace).display().to_string();
        for path in step.paths() {
            ensure!(path.canonical().starts_with(workspace), "{path} lies outside the workspace");
        }
        if let Some((path, hash)) = &step.from {
            ensure!(fingerprint(path).ok() == Some(*hash), "{} changed meanwhile", shown(path));
            let is_locked = step.content.is_some() && fs::metadata(path)?.permissions().readonly();
            ensure!(!is_locked, "{} is read-only", shown(path));
        }
        let is_vacated = |path: &AbsPath| self.steps.iter().any(|it| it.origin() == Some(path));
        if let Some(path) =
            step.to.as_ref().filter(|path| !step.stays() && path.symlink_metadata().is_ok())
        {
            ensure!(is_vacated(path), "{} exists already", shown(path));
        }
        Ok(())
    }
}

pub(super) fn read(path: &AbsPath) -> Result<Option<File>> {
    let Some(metadata) = path.symlink_metadata().ok().filter(|it| it.is_file()) else {
        return Ok(None);
    };
    let bytes = fs::read(path).with_context(|| format!("cannot read {path}"))?;
    Ok(Some(File { bytes, ownership: Some(Ownership::of(&metadata)) }))
}

/// All that needs room on the disk is written beside its place before any file is touched.
pub(super) fn replace(before: &State, after: &State, workspace: &AbsPath) -> Result<()> {
    let _held = platform::hold_signals();
    let outcome = match stage(after, workspace) {
        Err(error) => Err(error.context("nothing was changed")),
        Ok(()) => swap(after, workspace).map_err(|error| {
            let differs = |(path, old): &(&AbsPath, &Option<File>)| !holds(path, old);
            let changed = before
                .iter()
                .filter(differs)
                .map(|(path, old)| (path.clone(), old.clone()))
                .collect();
            match stage(&changed, workspace).and_then(|()| swap(&changed, workspace)) {
                Ok(()) => error.context("nothing was changed"),
                Err(stuck) => {
                    error.context(format!("the change could not be taken back ({stuck:#})"))
                }
            }
        }),
    };
    tidy(before, after);
    outcome
}

pub(super) fn holds(path: &AbsPath, file: &Option<File>) -> bool {
    read(path).is_ok_and(|now| now.map(|it| it.bytes).as_ref() == file.as_ref().map(|it| &it.bytes))
}

fn stage(state: &State, workspace: &AbsPath) -> Result<()> {
    for (path, file) in state.iter().filter_map(|(path, file)| Some((path, file.as_ref()?))) {
        let _ = fs::remove_file(staged(path));
        let written = fs::create_dir_all(path.join(".."))
            .and_then(|()| platform::create(&staged(path), &file.bytes, file.ownership));
        written
            .with_context(|| format!("cannot write {}", path.relative_to(workspace).display()))?;
    }
    Ok(())
}

fn swap(state: &State, workspace: &AbsPath) -> Result<()> {
    let mut files = Vec::from_iter(state);
    files.sort_by_key(|(_, file)| file.is_some());
    for (path, file) in files.into_iter().filter(|(path, file)| file.is_some() || path.exists()) {
        let done =
            if file.is_some() { fs::rename(staged(path), path) } else { fs::remove_file(path) };
        done.with_context(|| format!("cannot write {}", path.relative_to(workspace).display()))?;
    }
    Ok(())
}

/// Removes what was staged in vain, and the folders that the change has emptied or made in vain.
pub(super) fn tidy(before: &State, after: &State) {
    before.keys().for_each(|path| _ = fs::remove_file(staged(path)));
    // Only an empty folder can be removed, and the shell may be standing in one.
    let cwd = AbsPath::current_dir().ok();
    for path in after.keys().filter(|path| !path.exists()) {
        path.ancestors()
            .skip(1)
            .find(|it| Some(it) == cwd.as_ref() || (it.exists() && fs::remove_dir(it).is_err()));
    }
}

/// The same for each run, so that what a killed one left can be found.
fn staged(path: &AbsPath) -> AbsPath {
    let hash = xxhash_rust::xxh3::xxh3_64(path.as_os_str().as_encoded_bytes());
    path.join(format!("../.lsphook-{hash:016x}"))
}
