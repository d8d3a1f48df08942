//! libFuzzer's entry to the check that `FUZZ_TARGET` names. Built by `run.sh`.

#![no_main]

mod checks;

use std::sync::LazyLock;

use checks::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET is set");
    TARGETS.iter().find(|target| target.name == name).expect("there is such a target")
});

/// Writes the dictionary and the first inputs into the working folder.
fn prepare() {
    let words = (TARGET.words)();
    let entry = |word: &Vec<u8>| {
        let escaped: String = word.iter().map(|byte| format!("\\x{byte:02x}")).collect();
        format!("\"{escaped}\"\n")
    };
    std::fs::write("words", words.iter().map(entry).collect::<String>()).unwrap();
    for (index, word) in words.iter().enumerate() {
        std::fs::write(format!("corpus/word-{index}"), word).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(init: prepare(), |input: &[u8]| (TARGET.check)(input));
