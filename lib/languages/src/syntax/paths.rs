//! Keeps the paths in code pointing at the same files when code or files move.
//!
//! A query captures as `@path` each string that is sure to be relative to its file's folder, and as
//! `@place` each other use of the file's own location.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lsphook_model::path::AbsPath;

use super::{Changes, Edit, Hazard, Region, Source};

/// A file or a folder, and where it goes.
#[derive(Clone)]
pub struct Relocation {
    pub old: AbsPath,
    pub new: AbsPath,
}

impl Relocation {
    /// Where a path will be.
    pub fn of(&self, path: &AbsPath) -> AbsPath {
        match path.strip_prefix(&self.old) {
            Ok(rest) => self.new.join(rest),
            Err(_) => path.clone(),
        }
    }

    /// The word that an import of what moves must hold.
    pub fn old_name(&self) -> String {
        import_name(&self.old)
    }

    pub fn new_name(&self) -> String {
        import_name(&self.new)
    }

    /// How a path in a file that stays must be written. `None` unless it leads to what moves.
    pub fn respelled(&self, source: &Source, path: &Range<usize>) -> Option<String> {
        respelled(source, path, &source.file.join(".."), &|target| self.of(target))
    }

    /// Rewrites the paths in a file that moves, or that may name one that does.
    pub fn update_paths(&self, source: &Arc<Source>, changes: &mut Changes) {
        let new_file = self.of(&source.file);
        let folder = source.file.join("..");
        let new_folder = new_file.join("..");
        for range in source.facts().marked("path") {
            if let Some(text) = respelled(source, range, &new_folder, &|path| self.of(path)) {
                changes.edit(source, Edit::replace(range.clone(), text));
            }
        }
        // Under the same parent, all that a folder's files can reach stays where it was to them.
        if folder != new_folder && self.old.parent() != self.new.parent() {
            let keeps_place = |target: &AbsPath| {
                relative(&folder, target) == relative(&new_folder, &self.of(target))
            };
            for offset in source.unsure_places(&source.whole(), &keeps_place) {
                changes.hazards.push((source.spot(offset), Hazard::Place));
            }
        }
    }
}

impl Source {
    /// Each path in a range, and how it must be written if that code goes to this folder.
    pub fn paths_from(&self, range: &Range<usize>, new_folder: &AbsPath) -> Vec<(String, String)> {
        let mut paths = Vec::new();
        for path in self.facts().marked_in("path", range) {
            if let Some(text) = respelled(self, &path, new_folder, &AbsPath::clone) {
                paths.push((self.slice(&path).to_owned(), text));
            }
        }
        paths
    }

    /// The offsets of what depends on the file's folder in a way that cannot be rewritten.
    /// `keeps_place` says whether the way to a file stays the same.
    pub fn unsure_places(
        &self,
        range: &Range<usize>,
        keeps_place: &dyn Fn(&AbsPath) -> bool,
    ) -> Vec<usize> {
        let facts = self.facts();
        let mut offsets = Vec::new();
        for place in facts.marked_in("place", range) {
            let is_another_modules = self.as_str()[..place.start].ends_with('.');
            if !is_another_modules && facts.mark_around("place.known", place.start).is_none() {
                offsets.push(place.start);
            }
        }
        let folder = self.file.join("..");
        for (offset, path) in self.syntax.other_paths(self, range) {
            let target = folder.join(&path);
            let is_known = facts.mark_around("path", offset).is_some()
                || facts.import_around(offset).is_some();
            if !is_known && target.exists() && !keeps_place(&target) {
                offsets.push(offset);
            }
        }
        offsets
    }

    /// What looks like a relative path: in the strings of code, and anywhere in other files.
    pub(crate) fn path_like_words(&self, range: &Range<usize>) -> Vec<(usize, String)> {
        let text = self.slice(range);
        let is_end = |next: char| next.is_whitespace() || "\"'`()<>?#,;".contains(next);
        let mut words = Vec::new();
        for (at, opening) in text.match_indices(['"', '\'', '`', '(']) {
            let offset = range.start + at + opening.len();
            let word = text[at + opening.len()..].split(is_end).next().unwrap_or_default();
            let is_explicit = word.starts_with("./") || word.starts_with("../");
            let is_path = if self.dialect.has_own_grammar()
                && self.syntax.code_ranges(&self.file, "").is_none()
            {
                is_explicit && self.region(offset) == Region::String
            } else {
                is_explicit || text[..at].ends_with("url")
            };
            if is_path && !word.trim_matches(['.', '/']).is_empty() {
                words.push((offset, word.to_owned()));
            }
        }
        words
    }
}

/// How a path must be written from another folder, once files have moved. `None` if as it is.
fn respelled(
    source: &Source,
    range: &Range<usize>,
    new_folder: &AbsPath,
    relocated: &dyn Fn(&AbsPath) -> AbsPath,
) -> Option<String> {
    let written = source.slice(range);
    // Bundlers take a query after the path, as in `./logo.svg?url`.
    let (path, query) = written.split_at(written.find('?').unwrap_or(written.len()));
    if path.starts_with('/') || path.contains(':') {
        return None;
    }
    let folder = source.file.join("..");
    let target = folder.join(path);
    let mut new_target = relocated(&target);
    let endings = if target.is_file() { &[] } else { source.syntax.implied_endings() };
    for (spelled, real) in endings {
        let Some(stem) = target.to_str()?.strip_suffix(spelled) else { continue };
        let file = folder.join(format!("{stem}{real}"));
        if file.is_file() {
            let moved = relocated(&file).to_string();
            let stem = moved.strip_suffix(real).map(str::to_owned);
            let stem =
                stem.unwrap_or_else(|| Path::new(&moved).with_extension("").display().to_string());
            new_target = folder.join(format!("{stem}{spelled}"));
            break;
        }
    }
    let new_path = relative(new_folder, &new_target);
    if new_path == relative(&folder, &target) {
        return None;
    }
    let mut text = new_path.display().to_string();
    if text.is_empty() {
        text.push('.');
    } else if path.starts_with('.') && !text.starts_with("..") {
        text.insert_str(0, "./");
    }
    if path.ends_with('/') {
        text.push('/');
    }
    Some(text + query)
}

fn import_name(file: &AbsPath) -> String {
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let dialect = crate::Language::of_file(file).syntax.dialect(file);
    match file.parent() {
        Some(folder) if dialect.folder_files.contains(&&*stem(file)) => stem(&folder),
        _ => stem(file),
    }
}

/// The way from a folder to a file, with `..` where it must climb.
pub fn relative(folder: &Path, file: &Path) -> PathBuf {
    let shared = folder.iter().zip(file).take_while(|(left, right)| left == right).count();
    folder.iter().skip(shared).map(|_| "..".as_ref()).chain(file.iter().skip(shared)).collect()
}
