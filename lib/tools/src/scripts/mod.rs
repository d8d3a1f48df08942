//! How the project's own scripts and CI run a tool. They are only read, and nothing is run.

mod expansion;
mod files;
mod invocation;
mod matrix;
mod places;
mod shell;
mod steps;
mod variables;
mod wrappers;

pub(super) use files::read;
pub use invocation::Invocation;
use lsphook_model::path::AbsPath;

use super::survey::Survey;
use lsphook_workspace::config::Selection;

/// A command with one of these before the tool's name does not run it.
const NOT_RUNNING: &[&str] = &["add", "echo", "install", "which"];
/// With one of these, a tool does something else than check the project.
const NOT_CHECKING: &[&str] = &["--help", "--init", "--print-config", "--verifytypes", "--version"];
/// The name of a program follows these, and never that of a task.
const LAUNCHERS: &[&str] = &["npx", "pipx run", "poetry run", "uv run", "uvx"];

/// A stretch of a script that is read as a shell would read it.
#[derive(Clone, Eq, Ord, PartialEq, PartialOrd)]
struct Passage {
    text: String,
    folder: AbsPath,
    is_command: bool,
    selection: Option<Selection>,
}

impl Passage {
    fn command(text: impl Into<String>, folder: &AbsPath) -> Self {
        Self { text: text.into(), folder: folder.clone(), is_command: true, selection: None }
    }
}

/// One command in a script, or one setting, as in `os: windows-latest`.
#[derive(Debug)]
pub struct Line {
    pub script: AbsPath,
    /// Where it presumably runs.
    pub folder: AbsPath,
    pub words: Vec<String>,
    pub is_command: bool,
    /// The files that a hook adds to it.
    pub selection: Option<Selection>,
}

impl Line {
    fn run_of(&self, tool: &[&str]) -> Option<Invocation> {
        let is_it = |some: &[String]| {
            some[0].rsplit(['/', '}', '@']).next() == Some(tool[0]) && some[1..] == tool[1..]
        };
        let at = self.words.windows(tool.len()).position(is_it).filter(|_| self.is_command)?;
        let (before, arguments) = (&self.words[..at], &self.words[at + tool.len()..]);
        let has_any =
            |words: &[String], these: &[&str]| words.iter().any(|it| these.contains(&&**it));
        let runs_it = !has_any(before, NOT_RUNNING) && !has_any(arguments, NOT_CHECKING);
        runs_it.then(|| Invocation {
            script: self.script.clone(),
            folder: self.folder.clone(),
            lead: before.to_vec(),
            arguments: arguments.to_vec(),
            selection: self.selection.clone(),
            is_certain: tool.len() > 1 || leads_to_a_program(before),
        })
    }
}

fn leads_to_a_program(words: &[String]) -> bool {
    let is_plain = |word: &&str| !word.contains('=') && !word.starts_with('-');
    let lead = Vec::from_iter(words.iter().map(String::as_str).filter(is_plain)).join(" ");
    lead.is_empty() || LAUNCHERS.contains(&&*lead) || words.last().is_some_and(|it| it == "-m")
}

/// Each run of `tool`, which may be several words, in the scripts of `folder` and those above it.
/// One that is made in a folder apart from this one is left out.
pub fn invocations(survey: &Survey, folder: &AbsPath, tool: &str) -> Vec<Invocation> {
    let tool = Vec::from_iter(tool.split(' '));
    let is_near = |it: &Invocation| it.folder.starts_with(folder) || folder.starts_with(&it.folder);
    read_lines(survey, folder, |line| line.run_of(&tool).filter(is_near))
}

/// Whether a script at the top of the workspace goes into this folder to run something.
pub fn is_entered(survey: &Survey, folder: &AbsPath) -> bool {
    *folder != survey.workspace
        && survey.script_lines(&survey.workspace).iter().any(|line| line.folder == *folder)
}

/// Whether any line in the scripts of `folder` and those above it has this in it.
pub fn mentions(survey: &Survey, folder: &AbsPath, text: &str) -> bool {
    any_line(survey, folder, |line| line.words.join(" ").contains(text))
}

pub fn any_line(survey: &Survey, folder: &AbsPath, is_it: impl Fn(&Line) -> bool) -> bool {
    survey.upwards(folder).any(|folder| survey.script_lines(&folder).iter().any(&is_it))
}

/// What `read` makes of each line in the scripts of `folder` and those above it.
pub fn read_lines<T>(
    survey: &Survey,
    folder: &AbsPath,
    read: impl Fn(&Line) -> Option<T>,
) -> Vec<T> {
    let scripts = Vec::from_iter(survey.upwards(folder).map(|it| survey.script_lines(&it)));
    scripts.iter().flat_map(|lines| lines.iter()).filter_map(read).collect()
}

#[cfg(test)]
mod tests;
