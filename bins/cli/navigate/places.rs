//! Reads the files, lines and targets in a command's arguments.

use std::path::Path;

use anyhow::{Result, bail};
use lsphook_model::path::AbsPath;
use lsphook_nav::{Subject, Target};

use crate::cli::Globals;
use crate::cli::output::Failure;

/// What the paths in arguments are relative to.
pub struct Places {
    cwd: AbsPath,
    pub workspace: AbsPath,
}

impl Places {
    pub fn new(globals: &Globals) -> Result<Self> {
        Ok(Self { cwd: globals.cwd()?, workspace: globals.workspace()?.root })
    }

    /// The current folder, unless `--workspace` names a tree that it is not in.
    pub fn base(&self) -> &AbsPath {
        if self.cwd.starts_with(&self.workspace) { &self.cwd } else { &self.workspace }
    }

    pub fn shown(&self, file: &AbsPath) -> String {
        file.relative_to(self.base()).display().to_string()
    }

    pub fn file(&self, path: impl AsRef<Path>) -> AbsPath {
        let mut tries = [&self.cwd, &self.workspace].map(|folder| folder.join(&path)).into_iter();
        tries.find(|file| file.exists()).unwrap_or_else(|| self.base().join(path))
    }

    /// `PATH`, `PATH:LINE` or `PATH:LINE:COLUMN`.
    pub fn numbered(&self, mut text: &str) -> (AbsPath, Vec<u32>) {
        let mut numbers = Vec::new();
        while numbers.len() < 2
            && !self.file(text).exists()
            && let Some((path, last)) = text.trim_end_matches(':').rsplit_once(':')
            && let Ok(number) = last.parse()
        {
            numbers.insert(0, number);
            text = path;
        }
        (self.file(text).canonical(), numbers)
    }

    pub fn subject(&self, file: Option<&str>, target: &str) -> Result<Subject> {
        let parse = |text: &str| Target::parse(text).map_err(Failure::usage);
        if let (file, numbers) = self.numbered(target)
            && let [line, column] = numbers[..]
            && !target.split(':').all(|part| part.parse::<i64>().is_ok())
        {
            return Ok(Subject {
                file: Some(file),
                line: None,
                target: parse(&format!("{line}:{column}"))?,
            });
        }
        let (file, numbers) = file.map(|file| self.numbered(file)).unzip();
        let line = numbers.and_then(|numbers| numbers.first().copied());
        let is_path =
            target.contains('/') || (target.contains('.') && self.numbered(target).0.is_file());
        match parse(target)? {
            _ if is_path && file.is_none() => {
                bail!(Failure::usage(format!(
                    "`{target}` is a file; add the symbol's name or LINE:COLUMN"
                )))
            }
            Target::At(_) if file.is_none() => {
                bail!(Failure::usage("a position needs a FILE before it"))
            }
            target => Ok(Subject { file, line, target }),
        }
    }
}
