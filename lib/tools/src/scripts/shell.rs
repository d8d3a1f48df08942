//! Reads shell text: its commands, their words, and the folder that each runs in.

use std::sync::LazyLock;

use lsphook_model::path::AbsPath;
use regex::Regex;

use super::expansion::expanded;

/// Text in which `;`, `&` and `|` part no commands.
const QUOTED: &str = r#""(?:\\.|[^"\\])*"|'[^']*'|\\."#;

pub(super) struct Command {
    pub folder: AbsPath,
    pub words: Vec<String>,
}

/// Those that can fail the script. In a recipe, each line has a shell of its own.
pub(super) fn commands(text: &str, start: &AbsPath, is_recipe: bool) -> Vec<Command> {
    let text = without_comments(&text.replace("\\\n", " "));
    let text = if is_recipe { text.replace("$$", "$") } else { text };
    let (mut commands, mut folder) = (Vec::new(), start.clone());
    // The folder to which each open subshell returns.
    let mut outside = Vec::new();
    for line in expanded(&text, start).lines() {
        for (command, may_fail) in lists(line).flat_map(parts) {
            let inside = command.trim_start_matches([' ', '\t', '@', '(']);
            let opened = command.matches('(').count() - inside.matches('(').count();
            outside.resize(outside.len() + opened, folder.clone());
            let words = words(inside);
            match words.first().map(String::as_str) {
                Some("cd" | "pushd" | "popd") => folder = entered(words.get(1), &folder, start),
                Some(_) if !may_fail => commands.push(Command { folder: folder.clone(), words }),
                _ => {}
            }
            for _ in inside.matches('(').count()..inside.matches(')').count() {
                folder = outside.pop().unwrap_or(folder);
            }
        }
        if is_recipe {
            folder = start.clone();
        }
    }
    commands
}

fn without_comments(text: &str) -> String {
    let code = text.lines().map(|line| line.split(" #").next().unwrap_or_default().trim());
    Vec::from_iter(code.filter(|line| !line.starts_with('#'))).join("\n")
}

/// What lies between a line's semicolons. A group in brackets stays whole.
fn lists(line: &str) -> impl Iterator<Item = &str> {
    static LIST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"(?:{QUOTED}|\([^()]*\)|\{{[^{{}}]*\}}|[^;])+")).expect("it is valid")
    });
    LIST.find_iter(line).map(|it| it.as_str())
}

/// Each command in a list, with whether a later `|| true` lets it fail.
fn parts(list: &str) -> impl Iterator<Item = (&str, bool)> {
    static COMMAND: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r"(?:{QUOTED}|[^;&|])+")).expect("it is valid"));
    static EXCUSE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\|\| *(?:true|:|exit 0)(?:[ ;)]|$)").expect("it is valid"));
    let excused = EXCUSE.find_iter(list).last().map_or(0, |it| it.end());
    COMMAND.find_iter(list).map(move |it| (it.as_str(), it.start() < excused))
}

fn words(command: &str) -> Vec<String> {
    let words = shlex::split(command).unwrap_or_default();
    let bare = words.iter().map(|word| match word.contains('(') {
        true => word.clone(),
        false => word.trim_end_matches(')').to_owned(),
    });
    // A toolchain, as in `cargo +stable clippy`, would part a tool's name.
    bare.filter(|word| !word.starts_with('+')).collect()
}

/// What cannot be followed, such as `cd "$(dirname "$0")/.."`, mostly leads back to the start.
fn entered(name: Option<&String>, current: &AbsPath, start: &AbsPath) -> AbsPath {
    let folders = name.into_iter().flat_map(|name| [current.join(name), start.join(name)]);
    folders.into_iter().find(|it| it.starts_with(start) && it.is_dir()).unwrap_or(start.clone())
}
