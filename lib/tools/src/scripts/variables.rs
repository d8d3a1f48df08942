//! How a script sets a variable, and how it uses one.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// A variable that is set from itself could double with each line.
const LONGEST_VALUE: usize = 4 << 10;
/// Each has the name as its group. The quoted ones give a list, and so lose their quotes.
const USES: [&str; 6] = [
    r#""\$\{([[:word:]]+)\[@\]\}""#,
    r#""\$(@)""#,
    r"\$\{\{ *([[:word:].-]+) *\}\}",
    r"\$\{([[:word:]]+)(?:\[[*@]\])?\}",
    r"\$\(([[:word:]]+)\)",
    r"\$([[:word:]]+|@)",
];

/// The name and the value. That of an array is its words.
pub(super) fn assignment(line: &str) -> Option<(String, String)> {
    let line = ["export ", "local ", "readonly "]
        .iter()
        .fold(line, |it, lead| it.trim_start_matches(lead));
    let (name, value) = line.split_once('=')?;
    let (name, value) = (name.trim_end_matches([' ', ':', '?']), value.trim());
    let array = value.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
    let value = array.unwrap_or(value.trim_matches(['"', '\'']));
    (!name.contains(' ') && !value.ends_with('/')).then(|| (name.into(), value.into()))
}

/// Replaces a shell's variables, make's `$(name)` and GitHub's `${{ name }}`, where each has a value.
pub(super) fn with_variables(text: &str, value: impl Fn(&str) -> Option<String>) -> Cow<'_, str> {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&USES.join("|")).expect("it is valid"));
    VARIABLE.replace_all(text, |found: &Captures<'_>| {
        let (whole, [name]) = found.extract();
        value(name).filter(|it| it.len() <= LONGEST_VALUE).unwrap_or_else(|| whole.to_owned())
    })
}
