//! Writes a plan: all of it or none. It runs in the command's own process, never in the broker.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use lsphook_model::path::AbsPath;

use super::plan::{Plan, Step, fingerprint};
use crate::platform::write_atomically;

/// How to take back one action.
enum Undo {
    Restore(AbsPath, Vec<u8>),
    MoveBack { now: PathBuf, before: PathBuf },
    RemoveFile(AbsPath),
    RemoveFolder(AbsPath),
}

impl Plan {
    /// Refuses unless every file is inside `workspace` and still as the plan found it.
    pub fn commit(&self, workspace: &AbsPath) -> Result<()> {
        let shown = |path: &AbsPath| path.relative_to(workspace).display().to_string();
        for step in &self.steps {
            self.verify(step, workspace, shown).context("nothing was changed")?;
        }
        let mut journal = Vec::new();
        let Err(error) = self.write(&mut journal, shown) else { return Ok(()) };
        let stuck: Vec<_> = journal.into_iter().rev().filter_map(|undo| undo.run().err()).collect();
        Err(match stuck.first() {
            None => error.context("nothing was changed"),
            Some(first) => error
                .context(format!("{} changes could not be taken back ({first:#})", stuck.len())),
        })
    }

    fn verify(
        &self,
        step: &Step,
        workspace: &AbsPath,
        shown: impl Fn(&AbsPath) -> String,
    ) -> Result<()> {
        for path in step.paths() {
            ensure!(path.canonical().starts_with(workspace), "{path} lies outside the workspace");
        }
        if let Some((path, hash)) = &step.from {
            ensure!(fingerprint(path).ok() == Some(*hash), "{} changed meanwhile", shown(path));
            let is_locked = step.content.is_some() && fs::metadata(path)?.permissions().readonly();
            ensure!(!is_locked, "{} is read-only", shown(path));
        }
        let is_vacated = |path: &&AbsPath| self.steps.iter().any(|it| it.origin() == Some(path));
        if let Some(path) = step.to.as_ref().filter(|path| !step.stays() && !is_vacated(path)) {
            ensure!(path.symlink_metadata().is_err(), "{} exists already", shown(path));
        }
        Ok(())
    }

    fn write(&self, journal: &mut Vec<Undo>, shown: impl Fn(&AbsPath) -> String) -> Result<()> {
        // Files that move or go step aside first, so that others can take their places.
        let mut parked = Vec::new();
        for step in &self.steps {
            let leaving = step.origin().filter(|_| !step.stays());
            let aside = leaving
                .map(|it| park(it, journal).with_context(|| format!("cannot move {}", shown(it))));
            parked.push(aside.transpose()?);
        }
        for (step, aside) in self.steps.iter().zip(&mut parked) {
            if let Some(path) = &step.to {
                let placed = place(step, path, aside.take(), journal);
                placed.with_context(|| format!("cannot write {}", shown(path)))?;
            }
        }
        parked.into_iter().flatten().for_each(|deleted| drop(fs::remove_file(deleted)));
        for origin in self.steps.iter().filter(|step| !step.stays()).filter_map(Step::origin) {
            // Only an empty folder can be removed, and the shell may be standing in one.
            let is_in_use =
                |folder: &AbsPath| AbsPath::current_dir().is_ok_and(|cwd| cwd == *folder);
            origin.ancestors().skip(1).find(|it| is_in_use(it) || fs::remove_dir(it).is_err());
        }
        Ok(())
    }
}

fn park(path: &AbsPath, journal: &mut Vec<Undo>) -> Result<PathBuf> {
    let folder = path.parent().context("it has no folder")?;
    let aside = tempfile::Builder::new().prefix(".lsphook-").tempfile_in(&folder)?.into_temp_path();
    fs::rename(path, &aside)?;
    let aside = aside.keep()?;
    journal.push(Undo::MoveBack { now: aside.clone(), before: path.to_path_buf() });
    Ok(aside)
}

fn place(
    step: &Step,
    path: &AbsPath,
    aside: Option<PathBuf>,
    journal: &mut Vec<Undo>,
) -> Result<()> {
    let missing: Vec<_> = path.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
    for folder in missing.into_iter().rev() {
        fs::create_dir(&folder)?;
        journal.push(Undo::RemoveFolder(folder));
    }
    if let Some(aside) = aside {
        fs::rename(&aside, path)?;
        journal.push(Undo::MoveBack { now: path.to_path_buf(), before: aside });
    }
    if let Some(content) = &step.content {
        let undo = match step.from {
            Some(_) => Undo::Restore(path.clone(), fs::read(path)?),
            None => Undo::RemoveFile(path.clone()),
        };
        write_atomically(path, content)?;
        journal.push(undo);
    }
    Ok(())
}

impl Undo {
    fn run(self) -> Result<()> {
        let (done, path) = match self {
            Self::Restore(path, bytes) => (write_atomically(&path, &bytes), path.to_path_buf()),
            Self::MoveBack { now, before } => (fs::rename(&now, before), now),
            Self::RemoveFile(path) => (fs::remove_file(&path), path.to_path_buf()),
            Self::RemoveFolder(path) => (fs::remove_dir(&path), path.to_path_buf()),
        };
        done.with_context(|| path.display().to_string())
    }
}
