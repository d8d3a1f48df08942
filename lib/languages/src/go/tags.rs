//! Build tags, without which the go command leaves a file out.

use std::collections::BTreeSet;

use lsphook_model::text::words;

use lsphook_workspace::config::Environment;

#[rustfmt::skip]
const SYSTEMS: &[&str] = &[
    "aix", "darwin", "dragonfly", "freebsd", "illumos", "js", "linux", "netbsd", "openbsd", "plan9",
    "solaris", "wasip1", "windows",
];
#[rustfmt::skip]
const PROCESSORS: &[&str] = &[
    "386", "amd64", "arm", "arm64", "loong64", "mips", "mips64", "mips64le", "mipsle", "ppc64",
    "ppc64le", "riscv64", "s390x", "wasm",
];
/// Further tags that the toolchain sets, or that say that a file is not to be built.
#[rustfmt::skip]
const RESERVED: &[&str] = &[
    "android", "cgo", "gc", "gccgo", "generate", "hurd", "ignore", "ios", "tinygo", "tools", "unix", "zos",
];

/// The project's own tags in the first alternative of a file's constraint.
pub fn needed_tags(text: &str) -> Option<Vec<String>> {
    let head = text.lines().take_while(|line| !line.starts_with("package "));
    let terms: Vec<_> = match head.clone().find_map(|line| line.strip_prefix("//go:build ")) {
        Some(constraint) => constraint.split("||").next()?.split("&&").collect(),
        // In the older form a space means "or", and a comma or a further line "and".
        None => head
            .filter_map(|line| line.strip_prefix("// +build ")?.split_whitespace().next())
            .flat_map(|alternative| alternative.split(','))
            .collect(),
    };
    let terms = terms.into_iter().filter(|term| !term.contains('!') && !term.contains("go1."));
    let is_own =
        |tag: &&str| ![SYSTEMS, PROCESSORS, RESERVED].iter().any(|tags| tags.contains(tag));
    let tags: Vec<_> = terms.flat_map(words).filter(is_own).map(str::to_owned).collect();
    Some(tags).filter(|tags| !tags.is_empty())
}

/// The caller's `GOFLAGS` with the tags that this text needs, if it lacks any.
pub fn flags_for(text: &str, environment: &Environment) -> Option<(&'static str, String)> {
    let flags = environment.get("GOFLAGS").unwrap_or_default();
    // The last `-tags` counts.
    let given =
        flags.rsplit(' ').find_map(|flag| flag.trim_start_matches('-').strip_prefix("tags="));
    let given = given.into_iter().flat_map(|tags| tags.split(',')).map(str::to_owned);
    let mut tags = BTreeSet::from_iter(given);
    let count = tags.len();
    tags.extend(needed_tags(text)?);
    (tags.len() > count)
        .then(|| ("GOFLAGS", format!("{flags} -tags={}", Vec::from_iter(tags).join(","))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_of_a_constraint_give_its_tags() {
        for head in ["//go:build (a && !c && b) || d", "// +build a,!c d\n// +build b,linux"] {
            assert_eq!(needed_tags(&format!("{head}\n\npackage p")).unwrap(), ["a", "b"]);
        }
        assert_eq!(needed_tags("// +build !a\n\npackage p\n// +build b"), None);
    }

    #[test]
    fn the_callers_own_tags_stay() {
        let environment = Environment::from_iter([("GOFLAGS".into(), "-tags=b -v".into())]);
        let flags =
            |tag| flags_for(&format!("//go:build {tag}"), &environment).map(|found| found.1);
        assert_eq!((flags("a").unwrap(), flags("b")), ("-tags=b -v -tags=a,b".into(), None));
    }
}
