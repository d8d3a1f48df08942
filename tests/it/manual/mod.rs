//! The manual's tables come from the code, its examples are real, and its links lead somewhere.
//! `LSPHOOK_BLESS=1` rewrites the tables and the examples' outputs.

mod commands;
mod configuration;
mod examples;
mod links;
mod picture;

use std::fs;

use crate::support::repository;

const START: &str = "<!-- Generated: LSPHOOK_BLESS=1 cargo test --test it manual -->\n";

/// The generated part runs to the end of the page.
#[track_caller]
fn assert_current(page: &str, generated: &str) {
    let file = repository().join(page);
    let text = fs::read_to_string(&file).unwrap();
    let (prose, old) = text.split_once(START).expect("the page marks its generated part");
    if std::env::var_os("LSPHOOK_BLESS").is_some() {
        fs::write(file, format!("{prose}{START}{generated}")).unwrap();
    } else {
        assert!(old == generated, "{page} is outdated. Run this test with LSPHOOK_BLESS=1.");
    }
}
