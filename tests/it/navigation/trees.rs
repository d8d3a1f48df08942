//! Seeded deletions in real files of each language: the standard libraries of the pinned tools.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use lsphook_languages::syntax::{Definition, Edit, Source, apply, deletion, shifted, verify};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::{tool, tools_dir};

const DELETIONS: usize = 120;
const DELETIONS_PER_FILE: usize = 4;
const FILE_BYTES: std::ops::Range<u64> = 500..20_000;

fn files_in(folder: &Path, ending: &str, files: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).unwrap_or_else(|error| panic!("{folder:?}: {error}")) {
        let path = entry.unwrap().path();
        let metadata = path.symlink_metadata().unwrap();
        if metadata.is_dir() && !path.ends_with("testdata") {
            files_in(&path, ending, files);
        } else if path.to_string_lossy().ends_with(ending) && FILE_BYTES.contains(&metadata.len()) {
            files.push(path);
        }
    }
}

fn delete_at_random(folder: &Path, ending: &str) {
    let mut files = Vec::new();
    files_in(folder, ending, &mut files);
    files.sort();
    assert!(files.len() > 10, "{folder:?} has too few {ending} files");
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[28; 32]);
    let mut tried = 0;
    let mut refusals = Vec::new();
    while tried < DELETIONS {
        let file = &files[random.next_u32() as usize % files.len()];
        let Ok(text) = fs::read_to_string(file) else { continue };
        let source = Source::new(AbsPath::new(file).unwrap(), Text::new(text));
        let definitions = source.facts().definitions.iter();
        let is_deletable = |found: &&Definition| {
            !found.has_error && source.spot(found.name.start).is_declaration()
        };
        let definitions: Vec<_> = definitions.filter(is_deletable).collect();
        for _ in 0..DELETIONS_PER_FILE.min(definitions.len()) {
            let definition = definitions[random.next_u32() as usize % definitions.len()];
            let place = format!("{}:{}", file.display(), source.line_of(definition.name.start));
            tried += 1;
            if let Err(error) = check_deletion(&source, definition, &place) {
                refusals.push(format!("{place}: {error}"));
            }
        }
    }
    assert!(refusals.len() * 20 <= tried, "too many refusals: {refusals:#?}");
    println!("refused: {refusals:#?}");
}

fn check_deletion(old: &Arc<Source>, deleted: &Definition, place: &str) -> anyhow::Result<()> {
    let edits = deletion(old, deleted)?.edits;
    // Parsed afresh, so that no reuse of the old tree can hide a fault.
    let new = old.with_text(old.edited(&edits)?.as_str());
    assert!(old.has_syntax_error() || !new.has_syntax_error(), "{place}");

    let count = |source: &Arc<Source>| source.mentions(old.slice(&deleted.name)).len();
    assert!(
        count(&new) < count(old) || old.slice(&deleted.name).starts_with('_'),
        "{place} is still there"
    );
    for other in old.facts().definitions.iter().filter(|other| !other.has_error) {
        let is_touched = |edit: &Edit| {
            edit.range.start < other.extent.end && other.extent.start < edit.range.end
        };
        if edits.iter().any(is_touched) {
            let is_related = deleted.statement.contains(&other.name.start)
                || other.statement.contains(&deleted.name.start);
            let is_renumbered = edits.iter().any(|edit| edit.range == other.node);
            assert!(
                is_related || is_renumbered,
                "{place} takes `{}` along",
                old.slice(&other.name)
            );
        } else if !old.has_syntax_error() {
            let start = shifted(other.name.start, &edits);
            let kept = new.facts().definitions.iter().find(|kept| kept.name.start == start);
            assert!(kept.is_some(), "{place} loses `{}`", old.slice(&other.name));
        }
    }

    // An edit that takes one more word than it means to must be caught.
    let end = edits.iter().map(|edit| edit.range.end).max().unwrap();
    let words = old.words_in(end..old.as_str().len());
    if let Some(word) = words.first().filter(|_| !old.has_syntax_error()) {
        let meant: Vec<_> = edits.iter().map(|edit| edit.range.clone()).collect();
        let greedy = [edits, vec![Edit::delete(word.word_range())]].concat();
        let damaged = old.with_text(apply(old.as_str(), &greedy)?);
        assert!(
            verify(old, &damaged, &greedy, &meant).is_err(),
            "{place}: the loss of `{}` is not seen",
            word.word()
        );
    }
    Ok(())
}

fn printed_path(program: &str, arguments: &[&str]) -> PathBuf {
    let output = Command::new(tool(program)).args(arguments).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim().into()
}

#[test]
fn python() {
    delete_at_random(
        &printed_path("python3", &["-c", "import os; print(os.path.dirname(os.__file__))"]),
        ".py",
    );
}

#[test]
fn typescript() {
    delete_at_random(&tools_dir().join("web/node_modules/@typescript-eslint"), ".ts");
}

#[test]
fn cpp() {
    delete_at_random(Path::new("/usr/include/c++"), ".hpp");
}

#[test]
fn javascript() {
    delete_at_random(&tools_dir().join("web/node_modules/eslint/lib"), ".js");
}

#[test]
fn go() {
    delete_at_random(&printed_path("go", &["env", "GOROOT"]).join("src/net"), ".go");
}

#[test]
fn rust() {
    delete_at_random(&tools_dir().join("rust-src/lib/rustlib/src/rust/library/std"), ".rs");
}

#[test]
fn c() {
    delete_at_random(Path::new("/usr/include/linux"), ".h");
}

#[test]
fn java() {
    let folder = tempfile::tempdir().unwrap();
    let jdk = tools_dir().join("java/lib/jvm");
    let mut unpack = Command::new(jdk.join("bin/jar"));
    unpack.arg("xf").arg(jdk.join("lib/src.zip")).arg("java.base/java/nio").current_dir(&folder);
    assert!(unpack.status().unwrap().success());
    delete_at_random(folder.path(), ".java");
}

#[test]
fn the_last_test_of_a_junit_4_class_does_not_simply_go() {
    let hazards = |methods: &str| {
        let text = format!("import org.junit.Test;\nclass ATest {{\n{methods}}}\n");
        let source = Source::new(AbsPath::new("/ATest.java").unwrap(), Text::new(text));
        let last = source.facts().definitions.last().unwrap();
        deletion(&source, last).unwrap().hazards.len()
    };
    assert_eq!(hazards("  @Test public void one() {}\n"), 1);
    assert_eq!(hazards("  @Test public void one() {}\n  @Test public void two() {}\n"), 0);
}
