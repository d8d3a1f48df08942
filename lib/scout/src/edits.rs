//! What a change did to lines and words: which it wrote, which it moved, and what it renamed.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use lsphook_engine::input::{ChangeSet, CommitDiff, FileChange, RenamedWord, Rewrite, ScanResult};
use lsphook_engine::line_key;
use lsphook_model::path::AbsPath;
use lsphook_model::text::{LineHashes, LineMap, Text, is_word_character, words};
use lsphook_model::version::Version;
use xxhash_rust::xxh3::xxh3_64;

use lsphook_languages::Language;
use lsphook_workspace::files::tree::Reader;
use lsphook_workspace::platform::Stamp;

use crate::{Clock, Files};

/// More than these are no renames, but a rewrite.
const MOST_RENAMES: usize = 200;
/// A shorter line, such as `}`, says nothing of where code went.
const TELLING_LENGTH: usize = 4;

#[derive(Default)]
struct Lines {
    removed: Vec<u32>,
    added: Vec<u32>,
}

/// For each word that was replaced: by what, and in how many lines. `None` if by several.
type Replacements = BTreeMap<String, Option<(String, usize)>>;

/// Fills in all that the texts show.
pub fn read(change: &mut ChangeSet, store: &Reader) {
    let mut replacements = Replacements::new();
    let lines: Vec<_> =
        change.files.iter().map(|file| compare(file, store, &mut replacements)).collect();
    let sources = sources(&change.files, &lines);
    let (brought, committed) = detoured_lines(change, store);
    for (file, lines) in change.files.iter().zip(&lines) {
        for line in &lines.added {
            let key = line_key(&file.path, *line);
            match sources.get(line) {
                Some(source) => change.moved.push((line_key(source, *line), key)),
                None if brought.get(&file.path).is_some_and(|lines| {
                    lines.as_ref().is_none_or(|lines| lines.contains(line))
                }) => {}
                None => change.written.push(key),
            }
        }
    }
    change.written.extend(committed);
    mark_givers(&mut change.files, &lines, &sources);
    if let Some(CommitDiff { files, .. }) = change.commit_diffs.last_mut() {
        let lines = Vec::from_iter(files.iter().map(|file| compare(file, store, &mut [].into())));
        let sources = self::sources(files, &lines);
        mark_givers(files, &lines, &sources);
    }
    let rename = |(old, new): (String, Option<(String, usize)>)| {
        new.map(|(new, lines)| RenamedWord { old, new, is_lone: lines == 1 })
    };
    change.renames = moved_files(&change.files, store);
    change.renames.extend(replacements.into_iter().filter_map(rename));
    change.renames.sort_by_key(|rename| rename.is_lone);
    change.renames.truncate(MOST_RENAMES);
}

/// Describes each change to a file that an agent has just written.
pub fn rewrites(
    scanned: &ScanResult,
    just_written: &BTreeSet<AbsPath>,
    files: &Files,
    clock: Clock,
) -> BTreeMap<AbsPath, Rewrite> {
    let mut rewrites = BTreeMap::new();
    for difference in &scanned.differences {
        if just_written.contains(&difference.path)
            && let Some(stamp) = Stamp::at(&difference.path)
            && let Some(old) = files.store.reader.string(difference.old)
            && let Some(new) = files.store.reader.string(difference.new)
        {
            // An editor empties a file for a moment when a person saves it.
            let adds_words = new.is_empty() || adds_words(&old, &new);
            let at = clock.now() - stamp.age();
            rewrites.insert(difference.path.clone(), Rewrite { at, adds_words });
        }
    }
    rewrites
}

/// Case is ignored, since a formatter may change that of a number, and a fix `List` to `list`.
fn adds_words(old: &str, new: &str) -> bool {
    let known: HashSet<_> = words(old).map(str::to_lowercase).collect();
    words(new).any(|word| !known.contains(&word.to_lowercase()))
}

/// The file that each removed line has left.
fn sources(files: &[FileChange], lines: &[Lines]) -> HashMap<u32, AbsPath> {
    let by_file = files.iter().zip(lines);
    by_file
        .flat_map(|(file, lines)| lines.removed.iter().map(|line| (*line, file.path.clone())))
        .collect()
}

fn mark_givers(files: &mut [FileChange], lines: &[Lines], sources: &HashMap<u32, AbsPath>) {
    let mut givers = HashSet::new();
    for (file, lines) in files.iter().zip(lines) {
        let came_from = lines.added.iter().filter_map(|line| sources.get(line));
        givers.extend(came_from.filter(|source| **source != file.path));
    }
    for file in files.iter_mut() {
        file.gave_lines = givers.contains(&file.path);
    }
}

fn compare(file: &FileChange, store: &Reader, replacements: &mut Replacements) -> Lines {
    if [file.old, file.new].contains(&Version::Unknown) {
        return Lines::default();
    }
    let [old, new] = [file.old, file.new].map(|version| store.text(version).unwrap_or_default());
    let (old_hashes, new_hashes) = (LineHashes::of(&old), LineHashes::of(&new));
    let (mut lines, mut replaced) = (Lines::default(), Vec::new());
    for hunk in LineMap::between(&old_hashes, &new_hashes).hunks() {
        let telling =
            hunk.old.clone().filter(|number| old.line(*number).trim().len() >= TELLING_LENGTH);
        lines.removed.extend(telling.filter_map(|number| old_hashes.line(number)));
        lines.added.extend(hunk.new.clone().filter_map(|number| new_hashes.line(number)));
        let pairs =
            hunk.old.clone().zip(hunk.new.clone()).filter(|_| hunk.old.len() == hunk.new.len());
        replaced.extend(
            pairs.flat_map(|(before, after)| replaced_words(old.line(before), new.line(after))),
        );
    }
    let remaining: HashSet<_> = words(new.as_str()).filter(|_| !replaced.is_empty()).collect();
    // One that is still used in the same file may be a namesake's, so it is only as sure as a lone one.
    for (before, after) in replaced {
        let known = replacements.entry(before.to_owned()).or_insert(Some((after.to_owned(), 0)));
        let count =
            |lines: usize| if remaining.contains(before) { lines.max(1) } else { lines + 1 };
        *known = known
            .take()
            .filter(|(word, _)| word == after)
            .map(|(word, lines)| (word, count(lines)));
    }
    lines
}

/// None unless the lines differ in names alone.
fn replaced_words<'a>(old: &'a str, new: &'a str) -> HashSet<(&'a str, &'a str)> {
    let frame = |line: &'a str| {
        line.split(is_word_character).map(str::trim).filter(|piece| !piece.is_empty())
    };
    let is_name = |word: &str| !word.starts_with(|first: char| first.is_ascii_digit());
    let pairs = words(old)
        .zip(words(new))
        .filter(|(before, after)| before != after && is_name(before) && is_name(after));
    let is_alike = frame(old).eq(frame(new)) && words(old).count() == words(new).count();
    pairs.filter(|_| is_alike).collect()
}

/// A module's name shows in messages too.
fn moved_files(files: &[FileChange], store: &Reader) -> Vec<RenamedWord> {
    let hash = |version| store.string(version).map(|text| xxh3_64(text.as_bytes()));
    let name = |file: &AbsPath| Language::of_file(file).syntax.module_name(file);
    let deleted = files.iter().filter(|file| file.new == Version::Absent);
    let deleted: HashMap<_, _> =
        deleted.filter_map(|file| Some((hash(file.old)?, &file.path))).collect();
    let created = files.iter().filter(|file| file.old == Version::Absent && !deleted.is_empty());
    let names =
        created.filter_map(|file| Some((name(deleted.get(&hash(file.new)?)?), name(&file.path))));
    names
        .filter(|(old, new)| old != new)
        .map(|(old, new)| RenamedWord { old, new, is_lone: false })
        .collect()
}

type Brought = HashMap<AbsPath, Option<HashSet<u32>>>;

/// The lines that git brought to each changed file, `None` for all of them; and the keys of those
/// that the author wrote in commits that it has left again.
fn detoured_lines(change: &ChangeSet, store: &Reader) -> (Brought, Vec<u64>) {
    let lines = |version| {
        let text: Text = store.text(version).unwrap_or_default();
        let hashes = LineHashes::of(&text);
        HashSet::<_>::from_iter((1..=text.line_count()).filter_map(|number| hashes.line(number)))
    };
    let (mut brought, mut committed) = (Brought::new(), Vec::new());
    let before: HashMap<_, _> = change.files.iter().map(|file| (&file.path, file.old)).collect();
    for commit_diff in &change.commit_diffs {
        let differing: HashMap<_, _> =
            commit_diff.files.iter().map(|file| (&file.path, file)).collect();
        if commit_diff.is_own {
            for file in &commit_diff.files {
                let had = lines(before.get(&file.path).copied().unwrap_or(file.new));
                committed.extend(
                    lines(file.old).difference(&had).map(|line| line_key(&file.path, *line)),
                );
            }
            continue;
        }
        // A file that the commit lacks may have got its lines from one that is gone.
        let gone = commit_diff.files.iter().filter(|file| file.new == Version::Absent);
        let of_gone =
            LazyCell::new(|| HashSet::<_>::from_iter(gone.flat_map(|file| lines(file.old))));
        for file in &change.files {
            let known = brought.entry(file.path.clone()).or_insert(Some(HashSet::new()));
            match (known.as_mut(), differing.get(&file.path)) {
                (Some(known), Some(theirs)) if theirs.old == Version::Absent => {
                    known.extend(lines(file.new).intersection(&of_gone));
                }
                (Some(known), Some(theirs)) => known.extend(lines(theirs.old)),
                _ => *known = None,
            }
        }
    }
    (brought, committed)
}
