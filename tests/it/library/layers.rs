//! Cargo keeps the crates from depending on each other in a ring. This does so within them.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::repository;

/// Each may use only those before it.
const PARTS: &str = "platform repository config files tools languages checkers scout nav broker front_door released";
const OUTSIDE_WORLD: [&str; 8] = [
    "std::fs",
    "std::process",
    "std::net",
    "std::thread",
    "std::env",
    "Instant",
    "SystemTime",
    ".canonical(",
];

fn sources(path: &Path) -> Vec<(PathBuf, String)> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![(path.to_owned(), fs::read_to_string(path).unwrap())],
    }
}

/// The first name of each path from the crate's root, which a file `depth` modules down may also
/// reach by `super`.
fn parts_used(text: &str, depth: usize) -> Vec<&str> {
    let mut used = Vec::new();
    for root in ["crate::".to_owned(), "super::".repeat(depth)] {
        for path in text.split(&root).skip(1) {
            let group = path.strip_prefix('{').and_then(|group| group.split(';').next());
            let paths = group.map_or(vec![path], |group| group.split(',').collect());
            used.extend(paths.into_iter().filter_map(|it| {
                it.trim().split(|it: char| !it.is_alphanumeric() && it != '_').next()
            }));
        }
    }
    used
}

#[test]
fn the_librarys_parts_depend_one_way() {
    let (top, parts) = (repository().join("lib/src"), Vec::from_iter(PARTS.split(' ')));
    let mut faults = Vec::new();
    for (file, text) in sources(&top).iter().filter(|(file, _)| {
        file.extension() == Some("rs".as_ref()) && !file.ends_with("src/lib.rs")
    }) {
        let module = file.strip_prefix(&top).unwrap().with_extension("");
        let own = module.iter().next().unwrap();
        let rank = parts
            .iter()
            .position(|it| own == *it)
            .unwrap_or_else(|| panic!("give {own:?} a place in PARTS"));
        let code = text.split("#[cfg(test)]").next().unwrap();
        let used = parts_used(code, module.iter().filter(|it| *it != "mod").count());
        faults.extend(
            used.iter()
                .filter(|it| parts[rank + 1..].contains(it))
                .map(|it| format!("{} uses {it}", module.display())),
        );
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_use_is_seen_however_it_is_spelled() {
    let text =
        "use crate::{nav, scout::Pool};\nuse super::super::broker::wire;\nuse super::sibling;";
    assert_eq!(parts_used(text, 2), ["nav", "scout", "broker"]);
}

#[test]
fn the_core_touches_no_clock_disk_process_or_socket() {
    for (file, text) in sources(&repository().join("lib/core/src")) {
        let touched = Vec::from_iter(OUTSIDE_WORLD.iter().filter(|it| text.contains(**it)));
        assert!(touched.is_empty(), "{} has {touched:?}", file.display());
    }
}
