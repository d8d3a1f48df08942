//! Writes a shell text out in full: its variables, each pass of its `for` loops, and each call of
//! its functions.

use std::collections::HashMap;
use std::sync::LazyLock;

use lsphook_model::path::AbsPath;
use regex::{Captures, Regex};
use serde_json::json;

use super::variables::{assignment, with_variables};
use crate::project::expand_members;

/// Past this, no more is written out. Functions that call each other could multiply the text.
const LONGEST_TEXT: usize = 256 << 10;
/// Of a loop, with those inside it. Each pass may cost a build.
const MOST_PASSES: usize = 32;

/// The text must have no comments. A loop's globs are matched in `folder`.
pub(super) fn expanded(text: &str, folder: &AbsPath) -> String {
    static ARRAY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[[:word:]]=\([^()]*\)").expect("it is valid"));
    let text = ARRAY.replace_all(text, |array: &Captures<'_>| array[0].replace('\n', " "));
    let (functions, variables) = (functions(&text), HashMap::new());
    let mut expansion = Expansion { folder, functions, variables, text: String::new() };
    expansion.add(&text, MOST_PASSES);
    expansion.text
}

/// Their bodies, by their names.
fn functions(text: &str) -> HashMap<&str, &str> {
    static FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
        let head = r"function ([[:word:]:-]+)(?: *\(\))?|([[:word:]:-]+) *\(\)";
        Regex::new(&format!(r"(?m)^(?:{head})\s*\{{(?:(.*;) *|((?s:.*?))\n)\}}$"))
            .expect("it is valid")
    });
    FUNCTION.captures_iter(text).map(|it| it.extract::<2>().1.into()).collect()
}

struct Expansion<'a> {
    folder: &'a AbsPath,
    functions: HashMap<&'a str, &'a str>,
    variables: HashMap<String, String>,
    text: String,
}

impl Expansion<'_> {
    /// A loop whose values are unknown, or too many, is read once with its variable left in.
    fn add(&mut self, mut text: &str, most_passes: usize) {
        while let Some(found) = Loop::first_in(text).filter(|_| most_passes > 0) {
            self.add_lines(found.before, most_passes);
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
        self.add_lines(text, most_passes);
    }

    fn add_lines(&mut self, text: &str, most_passes: usize) {
        for line in text.split_inclusive('\n') {
            let line = with_variables(line, |name| self.variables.get(name).cloned());
            self.variables.extend(assignment(line.trim()));
            self.text.push_str(&line);
            if most_passes > 0 && self.text.len() < LONGEST_TEXT {
                self.add_call(line.trim(), most_passes / 2);
            }
        }
    }

    /// Only a call that has its line to itself is followed.
    fn add_call(&mut self, line: &str, most_passes: usize) -> Option<()> {
        let (name, all) = line.split_once(' ')?;
        let body = *self.functions.get(name).filter(|_| !all.contains([';', '&', '|', '{']))?;
        let numbered = (1..).map(|it: u32| it.to_string()).zip(shlex::split(all)?);
        let outside = self.variables.clone();
        self.variables.retain(|name, _| name.parse::<u32>().is_err());
        self.variables.extend(numbered.chain([("@".into(), all.into())]));
        self.add(&format!("\n{body}\n"), most_passes);
        self.variables = outside;
        Some(())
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
            Regex::new(r"@?\bfor ([[:word:]]+) in ([^;\n]*)[;\s]+do\b").expect("it is valid")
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
