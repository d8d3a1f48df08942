//! Lists the files that a git hook is given, anew for each run, as files come and go.

use anyhow::{Context, Result};
use lsphook_model::path::AbsPath;
use lsphook_plan::FileFilter;
use regex::Regex;

/// The bytes of arguments that one call gets. Linux allows about twice as many on a small stack.
const BATCH_BYTES: usize = 120 << 10;

pub struct Matcher {
    include: Vec<Regex>,
    exclude: Vec<Regex>,
}

impl Matcher {
    pub fn new(filter: &FileFilter) -> Result<Self> {
        let compile = |patterns: &[String]| -> Result<Vec<Regex>> {
            let one = |pattern: &String| {
                Regex::new(pattern).ok().with_context(|| {
                    format!("its pattern `{pattern}` needs Python's regular expressions")
                })
            };
            patterns.iter().map(one).collect()
        };
        Ok(Self { include: compile(&filter.include)?, exclude: compile(&filter.exclude)? })
    }

    pub fn matches(&self, file: &AbsPath, workspace: &AbsPath) -> bool {
        let path = file.relative_to(workspace).to_string_lossy();
        self.include.iter().all(|pattern| pattern.is_match(&path))
            && !self.exclude.iter().any(|pattern| pattern.is_match(&path))
    }
}

/// The files as arguments for calls in `folder`, split as pre-commit splits a long list.
pub fn batches(files: &[AbsPath], folder: &AbsPath) -> Vec<Vec<String>> {
    let mut batches: Vec<Vec<String>> = Vec::new();
    let mut bytes = BATCH_BYTES;
    for file in files {
        let mut name = file.relative_to(folder).to_string_lossy().into_owned();
        // It must not pass for a flag.
        if name.starts_with('-') {
            name.insert_str(0, "./");
        }
        bytes += name.len() + 1;
        match batches.last_mut() {
            Some(batch) if bytes <= BATCH_BYTES => batch.push(name),
            _ => {
                bytes = name.len();
                batches.push(vec![name]);
            }
        }
    }
    batches
}
