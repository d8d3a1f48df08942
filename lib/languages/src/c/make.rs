//! Make writes no compile commands, so they are read from what it says that it would do.

use std::sync::LazyLock;

use lsphook_model::path::AbsPath;
use regex::Regex;

use super::database::Entry;
use super::{is_header, is_unit};

/// Has make print each command, each target and each folder, and run nothing.
pub const DRY_RUN: [&str; 5] =
    ["--dry-run", "--always-make", "--keep-going", "--print-directory", "--debug=b"];
/// With one of these, the compiler only preprocesses.
const PREPROCESSING: [&str; 3] = ["-E", "-M", "-MM"];

#[derive(Debug, Default, PartialEq)]
pub struct DryRun {
    /// The calls of a compiler as a shell would get them, each with its folder.
    pub calls: Vec<(AbsPath, String)>,
    /// The sources and headers that have a rule, each with the folder of the make that has it.
    pub generated: Vec<(AbsPath, String)>,
}

pub fn read_dry_run(top: &AbsPath, output: &str) -> DryRun {
    static NOTE: LazyLock<Regex> = LazyLock::new(|| {
        let kinds = "Entering directory|Leaving directory|Must remake target";
        Regex::new(&format!(r"^(?:\S+: | *)({kinds}) [`'](.*)'\.?$")).expect("the pattern is valid")
    });
    let mut dry_run = DryRun::default();
    let mut folders = Vec::new();
    for line in output.replace("\\\n", " ").lines() {
        let mut folder: AbsPath = folders.last().unwrap_or(top).clone();
        if let Some(note) = NOTE.captures(line) {
            let path = folder.join(&note[2]);
            match &note[1] {
                "Entering directory" => folders.push(path),
                "Leaving directory" => _ = folders.pop(),
                _ if is_header(&path) || is_unit(&path) => {
                    dry_run.generated.push((folder, note[2].to_owned()))
                }
                _ => {}
            }
            continue;
        }
        for command in simple_commands(line) {
            let words = shlex::split(command).unwrap_or_default();
            match &words[..] {
                [cd, target] if cd == "cd" => folder = folder.join(target),
                _ if compiler_among(&words).is_some() => {
                    dry_run.calls.push((folder.clone(), command.to_owned()))
                }
                _ => {}
            }
        }
    }
    dry_run
}

/// One entry for each source that the call compiles.
pub fn entries(directory: &AbsPath, words: &[String]) -> Vec<Entry> {
    let words = &words[compiler_among(words).unwrap_or(words.len())..];
    if words.iter().any(|word| PREPROCESSING.contains(&word.as_str())) {
        return Vec::new();
    }
    let mut flags = Vec::new();
    let mut sources = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let is_operand = !word.starts_with('-');
        let is_for_linker = ["-l", "-L", "-Wl,"].iter().any(|start| word.starts_with(start))
            || (is_operand && [".o", ".a", ".so"].iter().any(|ending| word.ends_with(ending)));
        if ["-o", "-MF", "-MT", "-MQ"].contains(&word.as_str()) {
            words.next();
        } else if is_operand && is_unit(&directory.join(word)) {
            sources.push(word.clone());
        } else if !is_for_linker {
            flags.push(word.clone());
        }
    }
    let entry = |file: String| Entry {
        directory: directory.clone(),
        arguments: [&flags[..], std::slice::from_ref(&file)].concat(),
        command: None,
        file,
    };
    sources.into_iter().map(entry).collect()
}

/// Variables and caches may come before it.
fn compiler_among(words: &[String]) -> Option<usize> {
    let is_prefix = |word: &String| word.contains('=') || word.ends_with("ccache");
    let at = words.iter().position(|word| !is_prefix(word))?;
    lsphook_plan::is_c_compiler(&words[at]).then_some(at)
}

/// Splits a line at the shell's operators, but not within quotes or a substitution.
fn simple_commands(line: &str) -> Vec<&str> {
    let mut commands = Vec::new();
    let mut start = 0;
    let mut closing = None;
    let mut previous = ' ';
    for (at, letter) in line.char_indices() {
        match (closing, letter) {
            _ if previous == '\\' => {}
            (Some(wanted), _) if letter == wanted => closing = None,
            (Some(_), _) => {}
            (None, '\'' | '"' | '`') => closing = Some(letter),
            (None, '(') if previous == '$' => closing = Some(')'),
            (None, ';' | '&' | '|' | '>' | '(' | ')') => {
                let command = &line[start..at];
                let redirected = command.strip_suffix(" 2").filter(|_| letter == '>');
                commands.push(redirected.unwrap_or(command).trim());
                start = at + 1;
            }
            (None, _) => {}
        }
        previous = letter;
    }
    commands.push(line[start..].trim());
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_and_generated_headers_are_found_in_their_folders() {
        let top = AbsPath::new("/p").unwrap();
        let output = "\
make[1]: Entering directory '/p/lib'
    Must remake target 'version.h'.
  Must remake target 'a.o'.
echo CC a.c; gcc-12 -DA=\"a;b\" \\\n-c a.c 2>log
make[1]: Leaving directory '/p/lib'
cd tool && cc `sdl-config --cflags || true` b.c
";
        let dry_run = read_dry_run(&top, output);
        assert_eq!(dry_run.generated, [(top.join("lib"), "version.h".into())]);
        let calls = [
            (top.join("lib"), "gcc-12 -DA=\"a;b\"  -c a.c".into()),
            (top.join("tool"), "cc `sdl-config --cflags || true` b.c".into()),
        ];
        assert_eq!(dry_run.calls, calls);
    }

    #[test]
    fn a_call_that_also_links_gives_an_entry_for_each_source() {
        let words = shlex::split("ccache cc -Wall a.c b.c c.o -lm -o tool").unwrap();
        let entries = entries(&AbsPath::new("/p").unwrap(), &words);
        let lines = Vec::from_iter(entries.iter().map(|entry| entry.arguments.join(" ")));
        assert_eq!(lines, ["cc -Wall a.c", "cc -Wall b.c"]);
    }
}
