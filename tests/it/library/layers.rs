//! Cargo keeps the crates from depending on each other in a ring. This keeps the engine pure.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::repository;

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

#[test]
fn the_core_touches_no_clock_disk_process_or_socket() {
    for (file, text) in sources(&repository().join("lib/engine/src")) {
        let touched = Vec::from_iter(OUTSIDE_WORLD.iter().filter(|it| text.contains(**it)));
        assert!(touched.is_empty(), "{} has {touched:?}", file.display());
    }
}
