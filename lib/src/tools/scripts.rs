//! How the project's own scripts and CI run a tool. Only words are read, and nothing is run.

use std::collections::HashMap;
use std::sync::Arc;

use lsphook_model::path::AbsPath;

use super::survey::Survey;
use crate::config::{ServerSpec, read_text, wildcard};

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
    /// The values of a flag.
    pub fn values<'a>(&'a self, flags: &'a [&str]) -> impl Iterator<Item = &'a str> {
        let value_at = |at| flags.iter().find_map(|flag| self.value_at(at, flag));
        (0..self.arguments.len()).filter_map(value_at)
    }

    /// As `--flag value`, `--flag=value` or `-Fvalue` gives it, unless a variable does.
    fn value_at(&self, at: usize, flag: &str) -> Option<&str> {
        let value = match self.arguments[at].strip_prefix(flag)? {
            "" => self.arguments.get(at + 1)?,
            rest => rest.strip_prefix('=').or((flag.len() == 2).then_some(rest))?,
        };
        Some(value).filter(|value| !value.contains(['$', '{']))
    }

    pub fn has(&self, words: &str) -> bool {
        format!(" {} ", self.arguments.join(" ")).replace('=', " ").contains(&format!(" {words} "))
    }

    /// Whether warnings fail it.
    pub fn is_strict(&self, spec: &ServerSpec) -> bool {
        spec.grading.strict_flags.iter().any(|flag| self.has(flag))
    }

    /// The flags that match these patterns, in the script's order, since a later one may undo an
    /// earlier. One that ends in `=` comes with its value.
    pub fn flags(&self, patterns: &[String]) -> Vec<String> {
        let taken = |(at, word): (usize, &String)| {
            patterns.iter().find_map(|pattern| match pattern.strip_suffix('=') {
                Some(flag) => Some(vec![flag.to_owned(), self.value_at(at, flag)?.to_owned()]),
                None => wildcard(pattern, word).then(|| vec![word.clone()]),
            })
        };
        self.arguments.iter().enumerate().filter_map(taken).flatten().collect()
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
            // A toolchain, as in `cargo +stable clippy`, would part a tool's name.
            commands.push(bare.filter(|word| !word.is_empty() && !word.starts_with('+')).collect());
        }
    }
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_are_taken_in_any_spelling_and_keep_their_order() {
        let path = AbsPath::new("/").unwrap();
        let words = "--allow=a -Db --all -A c --allowed -D $D -D=e".split(' ').map(String::from);
        let run = Invocation { script: path.clone(), folder: path, arguments: words.collect() };
        let patterns = ["-A=", "-D=", "--all", "--allow="].map(String::from);
        assert_eq!(run.flags(&patterns).join(" "), "--allow a -D b --all -A c -D e");
    }

    #[test]
    fn variables_continued_lines_and_chains_are_read() {
        let text = "export FILES=\"app tests\"\n# mypy no\n${PREFIX}mypy \\\n $FILES && ruff check .\nsession.run(\"ty\", \"src\")";
        let commands = Vec::from_iter(commands(text).iter().map(|words| words.join(" ")));
        for wanted in ["${PREFIX}mypy app tests", "ruff check .", "session.run( ty src"] {
            assert!(commands.iter().any(|it| it == wanted), "{commands:?}");
        }
        assert!(!commands.iter().any(|it| it.contains("mypy no")));
    }
}
