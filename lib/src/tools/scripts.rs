//! How the project's own scripts and CI run a tool. Only words are read, and nothing is run.

use std::collections::HashMap;
use std::sync::Arc;

use lsphook_model::path::AbsPath;

use super::survey::Survey;
use crate::config::{read_text, wildcard};

#[rustfmt::skip]
const FILES: &[&str] = &[
    ".gitlab-ci.yml", ".travis.yml", "GNUmakefile", "Justfile", "Makefile", "Taskfile.yml",
    "azure-pipelines.yml", "justfile", "noxfile.py", "package.json", "tox.ini",
];
const FOLDERS: &[&str] = &[".ci", ".circleci", ".github/workflows", "ci", "scripts"];
const FILES_PER_FOLDER: usize = 40;
/// A command with one of these before the tool's name does not run it.
const NOT_RUNNING: &[&str] = &["add", "deps", "echo", "id:", "install", "name:", "uses:", "which"];

/// One command in a script.
#[derive(Debug)]
pub struct Line {
    pub script: AbsPath,
    pub words: Vec<String>,
}

/// One run of a tool.
#[derive(Clone, Debug)]
pub struct Invocation {
    pub script: AbsPath,
    /// Where it presumably runs.
    pub folder: AbsPath,
    pub arguments: Vec<String>,
}

impl Invocation {
    /// The values of a flag, given as `--flag value` or as `--flag=value`.
    pub fn values<'a>(&'a self, flags: &'a [&str]) -> impl Iterator<Item = &'a str> {
        let value = |(at, word): (usize, &'a String)| match word.split_once('=') {
            Some((flag, value)) if flags.contains(&flag) => Some(value),
            None if flags.contains(&word.as_str()) => {
                self.arguments.get(at + 1).map(String::as_str)
            }
            _ => None,
        };
        self.arguments
            .iter()
            .enumerate()
            .filter_map(value)
            .filter(|value| !value.contains(['$', '{']))
    }

    pub fn has(&self, words: &str) -> bool {
        format!(" {} ", self.arguments.join(" ")).replace('=', " ").contains(&format!(" {words} "))
    }

    /// The flags that match these patterns. One that ends in `=` comes with its value.
    pub fn flags(&self, patterns: &[String]) -> Vec<Vec<String>> {
        let mut taken = Vec::new();
        for pattern in patterns {
            match pattern.strip_suffix('=') {
                Some(flag) => taken
                    .extend(self.values(&[flag]).map(|it| vec![flag.to_owned(), it.to_owned()])),
                None => taken.extend(
                    self.arguments
                        .iter()
                        .filter(|it| wildcard(pattern, it))
                        .map(|it| vec![it.clone()]),
                ),
            }
        }
        taken
    }

    /// The arguments that name something on disk, and are no flag's value.
    pub fn paths(&self, valued: &[String]) -> impl Iterator<Item = AbsPath> {
        let previous = [""].into_iter().chain(self.arguments.iter().map(String::as_str));
        let is_valued = |flag: &str| {
            valued.contains(&format!("{flag}="))
                || ["exclude", "config", "ignore-p"]
                    .iter()
                    .any(|it| flag.starts_with('-') && flag.contains(it) && !flag.contains('='))
        };
        let free = self
            .arguments
            .iter()
            .zip(previous)
            .filter(move |(word, before)| !word.starts_with('-') && !is_valued(before));
        free.map(|(word, _)| self.folder.join(word)).filter(|path| path.exists())
    }
}

/// Each run of `tool`, which may be several words, in the scripts of `folder` and those above it.
pub fn invocations(survey: &Survey, folder: &AbsPath, tool: &str) -> Vec<Invocation> {
    let tool: Vec<_> = tool.split(' ').collect();
    let mut found = Vec::new();
    for folder in survey.upwards(folder) {
        for Line { script, words } in survey.script_lines(&folder).iter() {
            let is_it = |some: &[String]| {
                some[0].rsplit(['/', '}', '@']).next() == Some(tool[0]) && some[1..] == tool[1..]
            };
            let Some(at) = words.windows(tool.len()).position(is_it) else { continue };
            if !words[..at].iter().any(|word| NOT_RUNNING.contains(&word.as_str())) {
                let arguments = words[at + tool.len()..].to_vec();
                found.push(Invocation {
                    script: script.clone(),
                    folder: folder.clone(),
                    arguments,
                });
            }
        }
    }
    found
}

/// Whether any word in those scripts has this in it.
pub fn mentions(survey: &Survey, folder: &AbsPath, text: &str) -> bool {
    let has_it = |lines: Arc<[Line]>| lines.iter().any(|line| line.words.join(" ").contains(text));
    survey.upwards(folder).map(|folder| survey.script_lines(&folder)).any(has_it)
}

pub(super) fn read(survey: &Survey, folder: &AbsPath) -> Vec<Line> {
    let mut scripts: Vec<_> =
        FILES.iter().filter(|it| survey.has(folder, it)).map(|it| folder.join(it)).collect();
    for inner in
        FOLDERS.iter().filter(|it| it.split('/').next().is_some_and(|top| survey.has(folder, top)))
    {
        let inner = folder.join(inner);
        let is_script = |name: &&String| {
            !name.contains('.') || [".sh", ".yml", ".yaml"].iter().any(|it| name.ends_with(it))
        };
        scripts.extend(
            survey
                .listing(&inner)
                .iter()
                .filter(is_script)
                .take(FILES_PER_FOLDER)
                .map(|it| inner.join(it)),
        );
    }
    let text = |script: &AbsPath| match script.ends_with("package.json") {
        true => {
            let manifest = survey.document(script);
            let commands = manifest["scripts"].as_object()?.values().filter_map(|it| it.as_str());
            Some(Vec::from_iter(commands).join("\n"))
        }
        false => survey.watch(script).and_then(|_| read_text(script).ok()),
    };
    let lines = |script: AbsPath| {
        let commands = commands(&text(&script).unwrap_or_default());
        commands.into_iter().map(move |words| Line { script: script.clone(), words })
    };
    scripts.into_iter().flat_map(lines).collect()
}

/// The words of each command, with the variables that the same text sets put in.
fn commands(text: &str) -> Vec<Vec<String>> {
    let (mut variables, mut commands) = (HashMap::<String, String>::new(), Vec::new());
    for line in text.replace("\\\n", " ").lines() {
        let mut line = line.split(" #").next().unwrap_or_default().trim().to_owned();
        for (name, value) in variables.iter().filter(|_| line.contains('$')).collect::<Vec<_>>() {
            for spelling in [format!("${{{name}}}"), format!("$({name})"), format!("${name} ")] {
                line = format!("{line} ").replace(&spelling, &format!("{value} "));
            }
        }
        if let Some((name, value)) = line.trim_start_matches("export ").split_once('=') {
            let (name, value) =
                (name.trim_end_matches([' ', ':', '?']), value.trim().trim_matches(['"', '\'']));
            variables.extend(
                (!name.contains(' ') && !value.ends_with('/')).then(|| (name.into(), value.into())),
            );
        }
        for command in line.split(['&', '|', ';']).filter(|_| !line.starts_with('#')) {
            let words = shlex::split(&command.replace("\", ", "\" ").replace('(', "( "))
                .unwrap_or_default();
            let bare = words.iter().map(|word| word.trim_end_matches(')').to_owned());
            commands.push(bare.filter(|word| !word.is_empty()).collect());
        }
    }
    commands
}

#[cfg(test)]
mod tests {
    #[test]
    fn variables_continued_lines_and_chains_are_read() {
        let text = "export FILES=\"app tests\"\n# mypy no\n${PREFIX}mypy \\\n $FILES && ruff check .\nsession.run(\"ty\", \"src\")";
        let commands = Vec::from_iter(super::commands(text).iter().map(|words| words.join(" ")));
        for wanted in ["${PREFIX}mypy app tests", "ruff check .", "session.run( ty src"] {
            assert!(commands.iter().any(|it| it == wanted), "{commands:?}");
        }
        assert!(!commands.iter().any(|it| it.contains("mypy no")));
    }
}
