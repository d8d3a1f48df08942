//! The files that `format` and `fix` work on.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use lsphook_model::path::AbsPath;
use lsphook_model::plain::counted;
use lsphook_model::text::Text;
use lsphook_workspace::files::git::Git;
use lsphook_workspace::files::notebook::is_notebook;
use lsphook_workspace::files::text;

use super::context::{NO_SERVER, QueryContext};

/// How many old texts are in memory at once.
const BATCH: usize = 1_000;

pub struct Selection {
    pub files: Vec<AbsPath>,
    /// Those that the caller named one by one.
    named: Vec<AbsPath>,
}

impl Selection {
    /// These files and the sources in these folders. With no path, the sources that differ from `HEAD`.
    pub async fn of(context: &QueryContext<'_>, paths: &[AbsPath]) -> Result<Self> {
        let (folders, named): (Vec<_>, Vec<_>) =
            paths.iter().cloned().partition(|path| path.is_dir());
        let mut files = BTreeSet::new();
        for file in &named {
            files.insert(context.source(file)?.file.clone());
        }
        if !paths.is_empty() && folders.is_empty() {
            return Ok(Self { files: files.into_iter().collect(), named });
        }
        let survey = context.survey().await?;
        if let Some(gap) = &survey.gap {
            context.gap(gap.clone());
        }
        let mut found = survey.sources.clone();
        found.retain(|file| !is_notebook(file) && !context.is_library(file));
        if paths.is_empty() {
            let access = context.access.clone();
            let compare = move || {
                differing(
                    &Git::around(&access.workspace, &access.environment)
                        .context("give some paths, since this is no git repository")?,
                    found,
                )
            };
            found = tokio::task::spawn_blocking(compare).await??;
        } else {
            found.retain(|file| folders.iter().any(|folder| file.starts_with(folder)));
        }
        files.extend(found.into_iter().filter(|file| text::read(file).is_ok()));
        Ok(Self { files: files.into_iter().collect(), named })
    }

    /// A file that no tool can take is an error if the caller named it. Otherwise it is a gap, if
    /// there is a `reason` why its tool is missing.
    pub fn pass_over(
        &self,
        context: &QueryContext<'_>,
        file: &AbsPath,
        reason: Option<String>,
    ) -> Result<()> {
        if self.named.contains(file) {
            bail!("{}: {}", context.shown(file), reason.as_deref().unwrap_or(NO_SERVER));
        }
        let source = context.source(file)?;
        if let Some(reason) = reason.filter(|_| !source.dialect.is_data) {
            let ending = file.extension().unwrap_or_default().display();
            context.gap(format!("the .{ending} files are left out: {reason}"));
        }
        Ok(())
    }

    /// Such as `3 files with gofmt`.
    pub fn title(&self, context: &QueryContext<'_>, tools: BTreeSet<String>) -> String {
        let files = match &self.files[..] {
            [only] => context.shown(only),
            all => counted(all.len(), "file"),
        };
        if tools.is_empty() {
            files
        } else {
            format!("{files} with {}", Vec::from_iter(tools).join(", "))
        }
    }
}

/// Before the first commit, all files differ.
fn differing(git: &Git<'_>, files: Vec<AbsPath>) -> Result<Vec<AbsPath>> {
    let mut differing = Vec::new();
    for batch in files.chunks(BATCH) {
        let batch: Vec<_> = batch.iter().collect();
        for (file, old) in batch.iter().zip(git.texts("HEAD", &batch)?) {
            // Git may change line ends when it checks a file out.
            let is_same =
                |old: &Text| text::read(file).is_ok_and(|new| new.lines().eq(old.lines()));
            if !old.as_ref().is_some_and(is_same) {
                differing.push((*file).clone());
            }
        }
    }
    Ok(differing)
}
