//! The workspace as it would be after some changes. It reads the disk and never writes it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use lsphook_model::path::AbsPath;
use lsphook_model::text::{Encoding, Text};
use serde_json::Value;

use super::plan::{Plan, Step, fingerprint, hunks};
use super::splice::{narrow, read_edits};
use crate::context::QueryContext;
use lsphook_languages::Language;
use lsphook_languages::syntax::{
    Changes, Disturbance, Edit, Expansion, Hazard, Source, Spot, apply, verify,
};
use lsphook_lsp::Operation;
use lsphook_workspace::files::text;
use lsphook_workspace::files::text::FileEncoding;

#[derive(Clone)]
pub struct Draft<'a> {
    context: &'a QueryContext<'a>,
    /// By the path that each will have.
    files: BTreeMap<AbsPath, File>,
    /// Files on disk that give way.
    removed: BTreeSet<AbsPath>,
}

#[derive(Clone, Default)]
struct File {
    /// Where it is on disk.
    origin: Option<AbsPath>,
    /// What `edits` refer to. Read with the first of them.
    base: Option<Arc<Text>>,
    edits: Vec<Edit>,
    /// The ranges that the edits were given for, before they were narrowed.
    meant: Vec<Range<usize>>,
    /// How many edits `base` has taken in already.
    settled: usize,
}

/// A file whose text a draft changes.
pub struct Revision {
    /// Empty for a new file.
    pub old: Arc<Source>,
    /// Under the path that it will have.
    pub new: Arc<Source>,
}

impl<'a> Draft<'a> {
    pub fn new(context: &'a QueryContext<'a>) -> Self {
        Self { context, files: BTreeMap::new(), removed: BTreeSet::new() }
    }

    /// Adds a workspace edit. Like all that were added before, it starts from the disk.
    pub fn take(&mut self, operations: Vec<Operation>, encoding: Encoding) -> Result<()> {
        let mut edited = HashSet::new();
        for operation in operations {
            match operation {
                Operation::Edit(spelled, raw) => {
                    let path = spelled.canonical();
                    // A second list for one document follows on from the first.
                    if !edited.insert(spelled) {
                        self.settle(&path)?;
                    }
                    let edits = read_edits(&raw, &*self.base(&path)?, encoding);
                    self.edit(&path, edits.with_context(|| self.context.shown(&path))?)?;
                }
                Operation::Create(path, options) => {
                    if self.make_room(&path.canonical(), &options)? {
                        self.create(&path.canonical());
                    }
                }
                Operation::Rename(old, new, options) => self.rename(&old, &new, &options)?,
                Operation::Delete(path, options) => {
                    let within = self.within(&path)?;
                    let may_lack = options["ignoreIfNotExists"] == true;
                    ensure!(
                        may_lack || !within.is_empty(),
                        "{}: there is no such file",
                        self.context.shown(&path)
                    );
                    for file in &within {
                        self.remove(file)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Edits that are there already are not made twice.
    pub fn edit(&mut self, path: &AbsPath, edits: Vec<Edit>) -> Result<()> {
        let base = self.base(path)?;
        let mut all = self.files[path].edits.clone();
        let meant: Vec<_> = edits.iter().map(|edit| edit.range.clone()).collect();
        let narrowed = edits.into_iter().flat_map(|edit| narrow(base.as_str(), edit));
        let new: Vec<_> = narrowed.filter(|edit| !all.contains(edit)).collect();
        all.extend(new);
        all.sort_by_key(|edit| (edit.range.start, edit.range.end));
        all.dedup_by(|next, first| next == first && !first.range.is_empty());
        apply(base.as_str(), &all).with_context(|| self.context.shown(path))?;
        let file = self.file(path)?;
        file.edits = all;
        file.meant.extend(meant);
        Ok(())
    }

    pub fn create(&mut self, path: &AbsPath) {
        self.files.insert(path.clone(), File { base: Some(Arc::default()), ..File::default() });
    }

    /// Gives a file a whole new text, in place of what the earlier edits have made of it.
    pub fn rewrite(&mut self, new: &Source) -> Result<()> {
        let length = self.base(&new.file)?.as_str().len();
        self.file(&new.file)?.edits.clear();
        self.edit(&new.file, vec![Edit::replace(0..length, new.as_str())])
    }

    /// Makes changes to the expansion of a file's latest text. Gives the places where it cannot.
    pub fn rewrite_examples(
        &mut self,
        expansion: &Expansion,
        mut changes: Changes,
    ) -> Result<Vec<(Spot, Hazard)>> {
        expansion.map_back(&mut changes);
        if let Some(edits) = changes.edits.get(&expansion.original.file) {
            self.rewrite(&*expansion.original.edited(edits)?)?;
        }
        Ok(changes.hazards)
    }

    /// Fails if the edits change a node of a file's syntax tree that they do not cover.
    pub fn verify(&self) -> Result<()> {
        self.check_each(|file, old, new| verify(old, new, &file.edits, &file.meant))
    }

    pub fn refuse_syntax_errors(&self) -> Result<()> {
        self.check_each(|_, old, new| Disturbance::refuse_new_errors(old, new))
    }

    fn check_each(
        &self,
        check: impl Fn(&File, &Source, &Source) -> Result<(), Disturbance>,
    ) -> Result<()> {
        for (path, file) in self.files.iter().filter(|(_, file)| !file.edits.is_empty()) {
            let Some(base) = &file.base else { continue };
            let old = Source::new(path.clone(), Text::clone(base));
            let new = old.with_text(apply(base.as_str(), &file.edits)?);
            new.parse_after(&old);
            check(file, &old, &new).with_context(|| self.context.shown(path))?;
        }
        Ok(())
    }

    pub fn revisions(&self) -> Result<Vec<Revision>> {
        let mut revisions = Vec::new();
        for (path, file) in &self.files {
            let Some(base) = &file.base else { continue };
            let new = Source::new(path.clone(), Text::new(apply(base.as_str(), &file.edits)?));
            let old = match &file.origin {
                Some(origin) => self.context.source(origin)?,
                None => new.with_text(""),
            };
            if old.text != new.text {
                revisions.push(Revision { old, new });
            }
        }
        Ok(revisions)
    }

    /// Moves a file, or a folder with all that is in it.
    pub fn rename(&mut self, old: &AbsPath, new: &AbsPath, options: &Value) -> Result<()> {
        let within = self.within(old)?;
        ensure!(!within.is_empty(), "{}: there is no such file", self.context.shown(old));
        let old = old.canonical();
        let new = new.canonical();
        if old == new {
            return Ok(());
        }
        for path in within {
            let target = new.join(path.strip_prefix(&old)?);
            if self.make_room(&target, options)? {
                let file = std::mem::take(self.file(&path)?);
                self.files.remove(&path);
                self.files.insert(target, file);
            }
        }
        Ok(())
    }

    /// The sorted edits of each file, by its path on disk.
    pub fn edits(&self) -> impl Iterator<Item = (&AbsPath, &[Edit])> {
        let files = self.files.values().filter(|file| file.settled == 0 && !file.edits.is_empty());
        files.filter_map(|file| Some((file.origin.as_ref()?, &file.edits[..])))
    }

    /// Whether an edit may change the byte at this offset of the file on disk.
    pub fn touches(&self, origin: &AbsPath, offset: usize) -> bool {
        let same = self.files.get(origin).into_iter().chain(self.files.values());
        same.into_iter().find(|file| file.origin.as_ref() == Some(origin)).is_some_and(|file| {
            let next = file.edits.partition_point(|edit| edit.range.end <= offset);
            file.settled > 0 || file.edits.get(next).is_some_and(|edit| edit.range.start <= offset)
        })
    }

    pub fn moves_files(&self) -> bool {
        self.files.iter().any(|(path, file)| file.origin.as_ref() != Some(path))
    }

    pub fn finish(self) -> Result<Plan> {
        let mut steps = Vec::new();
        for path in &self.removed {
            steps.push(Step { from: Some((path.clone(), fingerprint(path)?)), ..Step::default() });
        }
        for (path, file) in &self.files {
            let step = self.step(path, file).with_context(|| self.context.shown(path))?;
            if step.content.is_some() || file.origin.as_ref() != Some(path) {
                steps.push(step);
            }
        }
        for path in steps.iter().flat_map(Step::paths) {
            let workspace = &self.context.access.workspace;
            ensure!(
                path.starts_with(workspace),
                "{path} lies outside the workspace; nothing was changed"
            );
            let shown = self.context.shown(path);
            ensure!(
                !self.context.is_library(path),
                "{shown} belongs to a library; nothing was changed"
            );
        }
        Ok(Plan { steps })
    }

    fn step(&self, path: &AbsPath, file: &File) -> Result<Step> {
        let mut step = Step { to: Some(path.clone()), ..Step::default() };
        let mut before = Text::default();
        let mut encoding = FileEncoding::Utf8;
        if let Some(origin) = &file.origin {
            // Taken before the text is compared, so no write can slip in between.
            step.from = Some((origin.clone(), fingerprint(origin)?));
            if file.base.is_some() {
                (before, encoding) = text::decode(&text::read_bytes(origin)?)?;
                ensure!(
                    before == *self.context.source(origin)?.text,
                    "it changed meanwhile; try again"
                );
            }
        }
        let Some(base) = &file.base else { return Ok(step) };
        let after = Text::new(apply(base.as_str(), &file.edits)?);
        if after != before || file.origin.is_none() {
            ensure!(!needs_guess(path, &before, &after, encoding), "{GUESSED}");
            let bytes = encoding.encode(after.as_str());
            step.content = Some(bytes.context("its encoding lacks a character of the new text")?);
            step.hunks = hunks(&before, &after);
            // A rewrite is narrowed to many small edits, which would say little to a reader.
            let is_rewritten = file.meant.contains(&(0..base.as_str().len()));
            step.edits = if is_rewritten {
                step.hunks.len().max(1)
            } else {
                file.settled + file.meant.len().min(file.edits.len())
            };
        }
        Ok(step)
    }

    fn base(&mut self, path: &AbsPath) -> Result<Arc<Text>> {
        let context = self.context;
        let file = self.file(path)?;
        if let (None, Some(origin)) = (&file.base, &file.origin) {
            file.base = Some(context.source(origin)?.text.clone());
        }
        Ok(file.base.clone().unwrap_or_default())
    }

    fn settle(&mut self, path: &AbsPath) -> Result<()> {
        let base = self.base(path)?;
        let file = self.file(path)?;
        file.base = Some(Arc::new(Text::new(apply(base.as_str(), &file.edits)?)));
        file.meant.clear();
        file.settled += std::mem::take(&mut file.edits).len();
        Ok(())
    }

    fn file(&mut self, path: &AbsPath) -> Result<&mut File> {
        ensure!(self.exists(path), "{}: there is no such file", self.context.shown(path));
        let on_disk = || File { origin: Some(path.clone()), ..File::default() };
        Ok(self.files.entry(path.clone()).or_insert_with(on_disk))
    }

    fn exists(&self, path: &AbsPath) -> bool {
        let is_moved = || self.files.values().any(|file| file.origin.as_ref() == Some(path));
        self.files.contains_key(path)
            || (path.symlink_metadata().is_ok() && !self.removed.contains(path) && !is_moved())
    }

    /// `false` if the operation is to be skipped.
    fn make_room(&mut self, path: &AbsPath, options: &Value) -> Result<bool> {
        if !self.exists(path) {
            return Ok(true);
        } else if options["overwrite"] == true {
            return self.remove(path).map(|()| true);
        }
        ensure!(options["ignoreIfExists"] == true, "{} exists already", self.context.shown(path));
        Ok(false)
    }

    fn remove(&mut self, path: &AbsPath) -> Result<()> {
        let origin = self.file(path)?.origin.take();
        self.removed.extend(origin);
        self.files.remove(path);
        Ok(())
    }

    /// The file itself, or the files in the folder.
    pub fn within(&self, spelled: &AbsPath) -> Result<BTreeSet<AbsPath>> {
        let is_link = |path: &AbsPath| {
            ensure!(!path.is_symlink(), "{} is a symbolic link", self.context.shown(path));
            Ok(())
        };
        is_link(spelled)?;
        let path = spelled.canonical();
        let workspace = &self.context.access.workspace;
        ensure!(
            path.starts_with(workspace) && path != *workspace,
            "{path} lies outside the workspace"
        );
        let mut found: BTreeSet<_> =
            self.files.keys().filter(|file| file.starts_with(&path)).cloned().collect();
        if !path.exists() {
            return Ok(found);
        }
        for entry in ignore::WalkBuilder::new(&path).standard_filters(false).build() {
            let file = path.join(entry?.path());
            is_link(&file)?;
            if !file.is_dir() && self.exists(&file) {
                found.insert(file);
            }
        }
        Ok(found)
    }
}

pub const GUESSED: &str = "it is not UTF-8, and its encoding can only be guessed, so no text but ASCII is written; convert it to UTF-8 first";

/// Whether the new text has characters beyond ASCII, whose bytes in this file are not known.
fn needs_guess(file: &AbsPath, before: &Text, after: &Text, encoding: FileEncoding) -> bool {
    let is_declared = before.as_str().is_ascii()
        && Language::of_file(file).syntax.declares_other_encoding(before);
    let is_unknown = encoding == FileEncoding::Legacy || is_declared;
    let runs = |text: &'_ Text| {
        HashSet::<_>::from_iter(
            text.as_str().split(|next: char| next.is_ascii()).map(str::to_owned),
        )
    };
    is_unknown && runs(after).difference(&runs(before)).any(|run| !run.is_empty())
}
