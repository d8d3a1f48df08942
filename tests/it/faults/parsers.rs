//! The fuzzer's checks, on seeded inputs made of each parser's words and stray bytes.

#[path = "../../fuzz/checks.rs"]
mod checks;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

fn holds(name: &str) {
    let target = checks::TARGETS.iter().find(|target| target.name == name).unwrap();
    let piece = prop_oneof![
        6 => prop::sample::select((target.words)()),
        1 => prop::collection::vec(any::<u8>(), 1..4),
    ];
    let damage = prop::option::of(any::<(prop::sample::Index, u8)>());
    let pieces = prop_oneof![1 => prop::collection::vec(piece.clone(), 1..3), 3 => prop::collection::vec(piece, 1..40)];
    let config = Config {
        cases: 1_000,
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        ..Config::default()
    };
    let check = |(pieces, damage): (Vec<Vec<u8>>, Option<(prop::sample::Index, u8)>)| {
        let mut input = pieces.concat();
        if let Some((at, byte)) = damage {
            *at.get_mut(&mut input) = byte;
        }
        (target.check)(&input);
        Ok(())
    };
    TestRunner::new(config).run(&(pieces, damage), check).unwrap();
}

#[test]
fn lsp_framing() {
    holds("lsp-framing");
}

#[test]
fn socket_frames() {
    holds("socket-frames");
}

#[test]
fn patch_envelopes() {
    holds("patches");
}

#[test]
fn shell_commands() {
    holds("shell");
}

#[test]
fn position_mapping() {
    holds("positions");
}

#[test]
fn edit_application() {
    holds("edits");
}
