//! A copy of the workspace as it once was, for checkers that can only be shown the disk.
//!
//! What is ignored, and all that lies around the workspace, is linked rather than copied, so that
//! installed packages and paths through `..` still resolve.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use lsphook_model::path::AbsPath;
use serde_json::Value;

use crate::checkers::checker::Checker;
use crate::checkers::lsp::Answer;
use crate::checkers::routing::Launch;
use crate::platform;

pub struct Shadow {
    workspace: AbsPath,
    copy: AbsPath,
    builds: AbsPath,
    _dir: tempfile::TempDir,
}

impl Shadow {
    /// `old` gives the text of each file that differs; `None` for one that was not there.
    pub fn build<'a>(
        workspace: &AbsPath,
        scratch: &AbsPath,
        old: impl Iterator<Item = (&'a AbsPath, Option<String>)>,
    ) -> Result<Self> {
        fs::create_dir_all(scratch)?;
        let dir = tempfile::Builder::new().prefix("shadow-").tempdir_in(scratch)?;
        let top = scratch.join(dir.path()).canonical();
        let inside = |path: &Path| top.join(path.strip_prefix("/").unwrap_or(path));
        let walk = ignore::WalkBuilder::new(workspace)
            .hidden(false)
            .require_git(false)
            .filter_entry(|entry| {
                entry.file_name() != ".git" && entry.file_name() != "node_modules"
            })
            .build();
        let mut folders: HashSet<PathBuf> =
            Path::ancestors(workspace).map(Path::to_owned).collect();
        for entry in walk.flatten() {
            match entry.file_type() {
                Some(kind) if kind.is_dir() => {
                    fs::create_dir_all(inside(entry.path()))?;
                    folders.insert(entry.into_path());
                }
                Some(kind) if kind.is_file() => copy(entry.path(), &inside(entry.path()))?,
                _ => {}
            }
        }
        for entry in folders
            .iter()
            .flat_map(fs::read_dir)
            .flatten()
            .flatten()
            .filter(|entry| !inside(&entry.path()).exists())
        {
            // Cargo may rewrite it, which must not reach the project.
            match entry.file_name() == "Cargo.lock" {
                true => copy(&entry.path(), &inside(&entry.path()))?,
                false => drop(platform::symlink(&entry.path(), &inside(&entry.path()))),
            }
        }
        for (file, text) in old {
            let copy = inside(file);
            // Never through a link, which leads back into the project.
            if copy.parent().is_some_and(|folder| folder.canonical() == folder) {
                let _ = fs::remove_file(&copy);
                if let Some(text) = text {
                    platform::write_atomically(&copy, text.as_bytes())?;
                }
            }
        }
        Ok(Self {
            workspace: workspace.clone(),
            copy: inside(workspace),
            builds: scratch.join("build"),
            _dir: dir,
        })
    }

    /// Runs a checker like `checker` on the copy. Files are named as in the workspace.
    pub async fn check(
        &self,
        checker: &Checker,
        files: impl Iterator<Item = &AbsPath>,
    ) -> Result<BTreeMap<AbsPath, Answer>> {
        let mut launch = Launch::clone(&checker.launch());
        launch.root = self.copy.join(launch.root.relative_to(&self.workspace));
        self.redirect(&mut launch.settings);
        // Cargo knows a package by its path in the workspace, so in a shared folder the copy's
        // build would pass for the real one.
        for folder in launch.env.values_mut().filter(|it| Path::new(it).starts_with(&self.builds)) {
            *folder = self.builds.join("shadow").to_string();
        }
        let files: Vec<_> =
            files.map(|file| self.copy.join(file.relative_to(&self.workspace))).collect();
        let answers = checker.sibling(Arc::new(launch)).lease().await?.check(&files, &[]).await?;
        Ok(answers
            .into_iter()
            .map(|(file, answer)| (self.workspace.join(file.relative_to(&self.copy)), answer))
            .collect())
    }

    fn redirect(&self, setting: &mut Value) {
        match setting {
            Value::String(path) if Path::new(path).starts_with(&self.workspace) => {
                *path = self
                    .copy
                    .join(self.workspace.join(&*path).relative_to(&self.workspace))
                    .to_string();
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.redirect(item)),
            Value::Object(table) => table.values_mut().for_each(|item| self.redirect(item)),
            _ => {}
        }
    }
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::copy(from, to).with_context(|| format!("cannot copy {}", from.display()))?;
    // macOS keeps the old time, by which cargo would take the file for built.
    let _ = fs::File::open(to).and_then(|file| file.set_modified(std::time::SystemTime::now()));
    Ok(())
}
