//! Fills the places that a template marks as `{name}` or `{name:default}`.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// `value` gets each name and default. A place that it gives nothing for stays, as does a shell's
/// `${name}`.
pub(super) fn filled(template: &str, value: impl Fn(&str, &str) -> Option<String>) -> String {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$?\{([[:word:]/-]+):?((?:[^{}]|\{[^{}]*\})*)\}").expect("it is valid")
    });
    let replacement = |place: &Captures<'_>| {
        let (whole, [name, default]) = place.extract();
        value(name, default).filter(|_| !whole.starts_with('$')).unwrap_or_else(|| whole.to_owned())
    };
    PLACE.replace_all(template, replacement).into_owned()
}

/// A task runner puts its caller's arguments for `{posargs:src}`, and CI gives none.
pub(super) fn with_default_arguments(task: &str) -> String {
    filled(task, |name, default| match name {
        "args" | "posargs" => Some(with_default_arguments(default)),
        "toxinidir" | "tox_root" => Some(".".into()),
        "/" => Some("/".into()),
        _ => None,
    })
}
