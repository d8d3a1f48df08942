//! Reads shell text: its commands, their words, and the folder that each runs in.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use lsphook_model::path::AbsPath;
use regex::{Captures, Regex};

/// A variable that is set from itself could double with each line.
const LONGEST_VALUE: usize = 4 << 10;
/// Text in which `;`, `&` and `|` part no commands.
const QUOTED: &str = r#""(?:\\.|[^"\\])*"|'[^']*'|\\."#;

pub(super) struct Command {
    pub folder: AbsPath,
    pub words: Vec<String>,
}

/// Those that can fail the script, with the variables that the same text sets put in. In
/// a recipe, each line has a shell of its own.
pub(super) fn commands(text: &str, start: &AbsPath, is_recipe: bool) -> Vec<Command> {
    let (mut variables, mut commands) = (HashMap::<String, String>::new(), Vec::new());
    let mut lasting = start.clone();
    for line in text.replace("\\\n", " ").lines() {
        let line = line.split(" #").next().unwrap_or_default().trim();
        if line.starts_with('#') {
            continue;
        }
        let line = with_variables(line, |name| variables.get(name).cloned()).into_owned();
        variables.extend(assignment(&line));
        let mut folder = lasting.clone();
        for (words, may_fail) in lists(&line).flat_map(parts).filter(|it| !it.0.is_empty()) {
            match words[0].trim_start_matches('@') {
                "cd" | "pushd" | "popd" => folder = entered(words.get(1), &folder, start),
                _ if may_fail => {}
                _ => commands.push(Command { folder: folder.clone(), words }),
            }
        }
        if !is_recipe && !line.starts_with('(') {
            lasting = folder;
        }
    }
    commands
}

/// What lies between a line's semicolons. A group in brackets stays whole.
fn lists(line: &str) -> impl Iterator<Item = &str> {
    static LIST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"(?:{QUOTED}|\([^()]*\)|\{{[^{{}}]*\}}|[^;])+")).expect("it is valid")
    });
    LIST.find_iter(line).map(|it| it.as_str())
}

/// The words of each command in a list, with whether a later `|| true` lets it fail.
fn parts(list: &str) -> impl Iterator<Item = (Vec<String>, bool)> {
    static COMMAND: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r"(?:{QUOTED}|[^;&|])+")).expect("it is valid"));
    static EXCUSE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\|\| *(?:true|:|exit 0)(?:[ ;)]|$)").expect("it is valid"));
    let excused = EXCUSE.find_iter(list).last().map_or(0, |it| it.end());
    COMMAND.find_iter(list).map(move |it| (words(it.as_str()), it.start() < excused))
}

fn words(command: &str) -> Vec<String> {
    let words = shlex::split(command.trim().trim_start_matches('(')).unwrap_or_default();
    let bare = words.iter().map(|word| match word.contains('(') {
        true => word.clone(),
        false => word.trim_end_matches(')').to_owned(),
    });
    // A toolchain, as in `cargo +stable clippy`, would part a tool's name.
    bare.filter(|word| !word.starts_with('+')).collect()
}

fn assignment(line: &str) -> Option<(String, String)> {
    let (name, value) = line.trim_start_matches("export ").split_once('=')?;
    let name = name.trim_end_matches([' ', ':', '?']);
    let value = value.trim().trim_matches(['"', '\'']);
    (!name.contains(' ') && !value.ends_with('/')).then(|| (name.into(), value.into()))
}

/// What cannot be followed, such as `cd "$(dirname "$0")/.."`, mostly leads back to the start.
fn entered(name: Option<&String>, current: &AbsPath, start: &AbsPath) -> AbsPath {
    let folders = name.into_iter().flat_map(|name| [current.join(name), start.join(name)]);
    folders.into_iter().find(|it| it.starts_with(start) && it.is_dir()).unwrap_or(start.clone())
}

/// Replaces `$name`, `${name}`, make's `$(name)` and GitHub's `${{ name }}`, where it has a value.
pub(super) fn with_variables(text: &str, value: impl Fn(&str) -> Option<String>) -> Cow<'_, str> {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$(?:\{\{ *([\w.-]+) *\}\}|\{(\w+)\}|\((\w+)\)|(\w+))").expect("it is valid")
    });
    VARIABLE.replace_all(text, |found: &Captures<'_>| {
        let (whole, [name]) = found.extract();
        value(name).filter(|it| it.len() <= LONGEST_VALUE).unwrap_or_else(|| whole.to_owned())
    })
}
