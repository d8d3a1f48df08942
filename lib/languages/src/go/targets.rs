//! The systems and processors that a project's CI builds for.

use std::cmp::Reverse;
use std::sync::LazyLock;

use lsphook_model::text::words;
use regex::Regex;
use serde::{Deserialize, Serialize};

use lsphook_tools::scripts::Line;

/// Android and iOS are left out, since they need a C toolchain of their own.
#[rustfmt::skip]
pub(super) const SYSTEMS: &[&str] = &[
    "aix", "darwin", "dragonfly", "freebsd", "illumos", "js", "linux", "netbsd", "openbsd", "plan9",
    "solaris", "wasip1", "windows",
];
#[rustfmt::skip]
pub(super) const PROCESSORS: &[&str] = &[
    "386", "amd64", "arm", "arm64", "loong64", "mips", "mips64", "mips64le", "mipsle", "ppc64",
    "ppc64le", "riscv64", "s390x", "wasm",
];
const PROCESSORS_OF_32_BITS: &[&str] = &["386", "arm", "mips", "mipsle"];

/// What is not given is as on this machine.
#[derive(Clone, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub(super) struct Target {
    system: Option<String>,
    processor: Option<String>,
    pub has_tests: bool,
    /// With none, it is the whole module.
    pub packages: Vec<String>,
}

impl Target {
    pub fn variables(&self) -> impl Iterator<Item = (&str, &String)> {
        let variables = [("GOOS", &self.system), ("GOARCH", &self.processor)];
        variables.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)))
    }

    /// Targets of one kind seldom disagree about the same files.
    pub fn kind(&self) -> impl Ord + use<> {
        let system = self.system.clone().filter(|it| it == "windows" || it == "darwin");
        let has_32_bits = PROCESSORS_OF_32_BITS.contains(&self.processor.as_deref().unwrap_or(""));
        (system, has_32_bits, self.packages.clone())
    }
}

/// Those with tests come first.
pub(super) fn named_in(lines: &[Line]) -> Vec<Target> {
    let mut targets = Vec::new();
    for script in lines.chunk_by(|a, b| a.script == b.script) {
        for line in script {
            targets.extend(of_runners(line));
            targets.extend(of_variables(line, script));
        }
    }
    targets.sort_by_key(|it| (Reverse(it.has_tests), it.clone()));
    targets.dedup();
    targets
}

fn of_runners(line: &Line) -> Vec<Target> {
    static RUNNER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b(windows|macos)-(latest|\d\d|\d{4})\b").expect("the pattern is valid")
    });
    let text = line.words.join(" ").to_lowercase();
    let systems = RUNNER.captures_iter(&text).map(|it| it[1].replace("macos", "darwin"));
    systems.map(|it| Target { system: Some(it), has_tests: true, ..Target::default() }).collect()
}

fn of_variables(line: &Line, script: &[Line]) -> Vec<Target> {
    let target = |system: Option<&str>, processor: Option<&str>| Target {
        system: system.map(str::to_owned),
        processor: processor.map(str::to_owned),
        has_tests: line.words.iter().any(|it| it == "test" || it == "vet"),
        packages: packages(line),
    };
    let systems = values("GOOS", SYSTEMS, line, script);
    let processors = values("GOARCH", PROCESSORS, line, script);
    if let ([system], [processor]) = (&systems[..], &processors[..]) {
        return vec![target(Some(system), Some(processor))];
    }
    let systems = systems.into_iter().map(|it| target(Some(it), None));
    systems.chain(processors.into_iter().map(|it| target(None, Some(it)))).collect()
}

/// What the line sets the variable to. From a loop or a matrix, that is each that the script names.
fn values(
    variable: &str,
    known: &[&'static str],
    line: &Line,
    script: &[Line],
) -> Vec<&'static str> {
    let value = line.words.iter().enumerate().find_map(|(at, word)| {
        let (name, value) = word.split_once(['=', ':'])?;
        let next = line.words.get(at + 1).map_or("", String::as_str);
        name.eq_ignore_ascii_case(variable).then_some(if value.is_empty() { next } else { value })
    });
    let Some(value) = value else { return Vec::new() };
    let is_literal = !value.is_empty() && value.chars().all(|it| it.is_ascii_alphanumeric());
    let named = || script.iter().flat_map(|line| &line.words).flat_map(|word| words(word));
    let is_meant =
        |it: &&str| if is_literal { *it == value } else { named().any(|word| word == *it) };
    known.iter().copied().filter(is_meant).collect()
}

fn packages(line: &Line) -> Vec<String> {
    let arguments = line.words.windows(2).filter(|pair| pair[0] != "-o").map(|pair| &pair[1]);
    let is_package = |word: &&String| {
        let folder = word.trim_end_matches("/...");
        let is_inside = folder.starts_with("./") && !folder[1..].contains(['$', '{', '.']);
        is_inside || *word == "."
    };
    let is_go = line.words.iter().any(|word| word == "go");
    arguments.filter(|word| is_go && is_package(word)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use lsphook_model::path::AbsPath;

    use super::*;

    fn named(text: &str) -> Vec<String> {
        let line = |text: &str| Line {
            script: AbsPath::new("/ci.yml").unwrap(),
            folder: AbsPath::new("/").unwrap(),
            words: text.split_whitespace().map(str::to_owned).collect(),
            is_command: true,
            selection: None,
        };
        let shown = |it: &Target| {
            let parts = it.variables().map(|(_, value)| value).chain(&it.packages);
            let tests = it.has_tests.then_some("tests");
            Vec::from_iter(parts.map(String::as_str).chain(tests)).join(" ")
        };
        named_in(&Vec::from_iter(text.lines().map(line))).iter().map(shown).collect()
    }

    #[test]
    fn a_runner_compiles_the_tests_too() {
        let text = "os: [ubuntu-latest, macOS-14, windows-2022]";
        assert_eq!(named(text), ["darwin tests", "windows tests"]);
        assert_eq!(named("zip app-windows-386 app-macos-arm64"), [""; 0]);
    }

    #[test]
    fn a_command_gives_its_own_pair_and_packages() {
        let text = "GOOS=js GOARCH=wasm go build -o ./out ./cmd/web\n\
                    GOARCH=386 go vet ./...\n\
                    GOOS=android go build\n\
                    GOOS=aix go build .\n\
                    echo not for plan9";
        assert_eq!(named(text), ["386 tests", "aix .", "js wasm ./cmd/web"]);
    }

    #[test]
    fn a_loop_or_a_matrix_gives_all_that_its_script_names() {
        for text in [
            "for os in freebsd solaris\nGOOS=$os go build",
            "goos: [freebsd, solaris]",
            "goos:\n- freebsd\n- solaris",
        ] {
            assert_eq!(named(text), ["freebsd", "solaris"], "{text}");
        }
    }
}
