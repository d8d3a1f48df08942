//! Puts a shell text's variables in, and writes out each pass of its `for` loops.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use lsphook_model::path::AbsPath;
use regex::{Captures, Regex};
use serde_json::json;

use crate::tools::project::expand_members;

/// A variable that is set from itself could double with each line.
const LONGEST_VALUE: usize = 4 << 10;
/// Of a loop, with those inside it. Each pass may cost a build.
const MOST_PASSES: usize = 32;

/// The text must have no comments. A loop's globs are matched in `folder`.
pub(super) fn expanded(text: &str, folder: &AbsPath) -> String {
    static ARRAY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\w=\([^()]*\)").expect("it is valid"));
    let text = ARRAY.replace_all(text, |array: &Captures<'_>| array[0].replace('\n', " "));
    let mut expansion = Expansion { folder, variables: HashMap::new(), text: String::new() };
    expansion.add(&text, MOST_PASSES);
    expansion.text
}

struct Expansion<'a> {
    folder: &'a AbsPath,
    variables: HashMap<String, String>,
    text: String,
}

impl Expansion<'_> {
    /// A loop whose values are unknown, or too many, is read once with its variable left in.
    fn add(&mut self, mut text: &str, most_passes: usize) {
        while let Some(found) = Loop::first_in(text).filter(|_| most_passes > 0) {
            self.add_lines(found.before);
            let values = self.values(found.list).filter(|it| (1..=most_passes).contains(&it.len()));
            let values = values.unwrap_or_else(|| vec![format!("${}", found.variable)]);
            let most_inside = most_passes / values.len().max(2);
            for value in values {
                self.variables.insert(found.variable.into(), value);
                self.add(found.body, most_inside);
            }
            self.variables.remove(found.variable);
            text = found.after;
        }
        self.add_lines(text);
    }

    fn add_lines(&mut self, text: &str) {
        for line in text.split_inclusive('\n') {
            let line = with_variables(line, |name| self.variables.get(name).cloned());
            self.variables.extend(assignment(line.trim()));
            self.text.push_str(&line);
        }
    }

    fn values(&self, list: &str) -> Option<Vec<String>> {
        let list = with_variables(list, |name| self.variables.get(name).cloned());
        let words = shlex::split(&list).filter(|_| !list.contains(['$', '`', '{']))?;
        Some(words.into_iter().flat_map(|word| self.matching_folders(word)).collect())
    }

    /// A glob of files stays whole, since one run can take them all.
    fn matching_folders(&self, word: String) -> Vec<String> {
        let folders = word.contains('*').then(|| expand_members(self.folder, &json!([word])));
        let names = folders.iter().flatten().map(|it| it.relative_to(self.folder).display());
        let end = if word.ends_with('/') { "/" } else { "" };
        let names = names.map(|name| format!("{name}{end}")).filter(|it| !it.starts_with('.'));
        Some(Vec::from_iter(names)).filter(|it| !it.is_empty()).unwrap_or_else(|| vec![word])
    }
}

struct Loop<'a> {
    before: &'a str,
    variable: &'a str,
    list: &'a str,
    /// With the semicolon or the newline that ends it.
    body: &'a str,
    after: &'a str,
}

impl<'a> Loop<'a> {
    fn first_in(text: &'a str) -> Option<Self> {
        static HEAD: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"@?\bfor (\w+) in ([^;\n]*)[;\s]+do\b").expect("it is valid")
        });
        static KEYWORD: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"[;&\n]\s*(do|done)\b").expect("it is valid"));
        let head = HEAD.captures(text)?;
        let (span, (_, [variable, list])) = (head.get(0)?.range(), head.extract());
        let (before, rest, mut depth) = (&text[..span.start], &text[span.end..], 1);
        let end = KEYWORD.captures_iter(rest).filter_map(|it| it.get(1)).find(|keyword| {
            depth += if keyword.as_str() == "do" { 1 } else { -1 };
            depth == 0
        })?;
        Some(Self { before, variable, list, body: &rest[..end.start()], after: &rest[end.end()..] })
    }
}

fn assignment(line: &str) -> Option<(String, String)> {
    let (name, value) = line.trim_start_matches("export ").split_once('=')?;
    let (name, value) = (name.trim_end_matches([' ', ':', '?']), value.trim());
    let array = value.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
    let value = array.unwrap_or(value.trim_matches(['"', '\'']));
    (!name.contains(' ') && !value.ends_with('/')).then(|| (name.into(), value.into()))
}

/// Replaces `$name`, `${name}`, an array's `"${name[@]}"`, make's `$(name)` and GitHub's
/// `${{ name }}`, where it has a value.
pub(super) fn with_variables(text: &str, value: impl Fn(&str) -> Option<String>) -> Cow<'_, str> {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        let others = r"\$(?:\{\{ *([\w.-]+) *\}\}|\{(\w+)(?:\[[*@]\])?\}|\((\w+)\)|(\w+))";
        Regex::new(&format!(r#""\$\{{(\w+)\[@\]\}}"|{others}"#)).expect("it is valid")
    });
    VARIABLE.replace_all(text, |found: &Captures<'_>| {
        let (whole, [name]) = found.extract();
        value(name).filter(|it| it.len() <= LONGEST_VALUE).unwrap_or_else(|| whole.to_owned())
    })
}
