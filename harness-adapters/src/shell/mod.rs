//! What a shell command shows, patches and leaves running, from its text alone. When unsure it
//! names no file: a missed read costs little, and a wrong one misleads.

mod lexer;
mod powershell;
mod viewers;

use std::path::{Component, Path, PathBuf};

use self::lexer::Token;
use crate::patch::{self, FilePatch};

/// How deep `bash -c` is followed.
const MAX_NESTING: usize = 4;

/// Each `folder` is what the script's `cd` commands add up to at that point: absolute, or relative
/// to where the script starts.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Script {
    /// Files whose text is in the command's output.
    pub reads: Vec<ShownFile>,
    pub patches: Vec<AppliedPatch>,
    /// Part of it may outlive the call.
    pub background: bool,
    /// Where the shell ends up, if that is known.
    pub last_folder: Option<PathBuf>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct ShownFile {
    pub folder: PathBuf,
    pub path: String,
}

#[derive(Debug, PartialEq, Eq)]
pub struct AppliedPatch {
    pub folder: PathBuf,
    pub files: Vec<FilePatch>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Posix,
    PowerShell,
}

impl Dialect {
    /// That of a harness which runs commands in the system's own shell.
    pub const NATIVE: Self = if cfg!(windows) { Self::PowerShell } else { Self::Posix };
}

pub fn parse(command: &str) -> Script {
    parse_as(Dialect::Posix, command)
}

pub fn parse_as(dialect: Dialect, command: &str) -> Script {
    let mut script = Script::default();
    script.last_folder = script.follow(dialect, command, Some(PathBuf::new()), 0);
    script
}

/// One program with its arguments and redirections.
#[derive(Default)]
struct Simple<'a> {
    words: Vec<Option<&'a str>>,
    input_file: Option<&'a str>,
    input_text: Option<&'a str>,
    /// Its output goes to a file.
    redirected: bool,
}

impl<'a> Simple<'a> {
    fn new(tokens: &'a [Token]) -> Self {
        let mut simple = Self::default();
        let mut previous = None;
        for token in tokens {
            match (previous, token) {
                (_, Token::Document(body)) => simple.input_text = Some(body),
                (Some(&Token::Input), Token::Word(word)) => simple.input_file = word.as_deref(),
                (Some(&Token::HereString), Token::Word(word)) => {
                    simple.input_text = word.as_deref()
                }
                (Some(&Token::Output { is_stdout }), _) => simple.redirected |= is_stdout,
                (_, Token::Word(word)) => simple.words.push(word.as_deref()),
                _ => {}
            }
            previous = Some(token);
        }
        simple
    }

    /// The program's name and its arguments, past any assignments and transparent prefixes.
    fn program(&self) -> Option<(&'a str, &[Option<&'a str>])> {
        let is_prefix = |word: &str| {
            word.contains('=') || ["command", "env", "exec", "time", "sudo"].contains(&word)
        };
        let start = self.words.iter().position(|word| !word.is_some_and(is_prefix))?;
        Some((self.words[start]?.rsplit('/').next()?, &self.words[start + 1..]))
    }

    /// The files that it shows; `None` if it does anything else with its input.
    fn shown(&self) -> Option<Vec<&'a str>> {
        let (program, arguments) = self.program().filter(|_| !self.redirected)?;
        let files = match program {
            "get-content" | "select-object" => powershell::shown(program, arguments)?,
            _ => viewers::files(program, arguments)?,
        };
        let input = self.input_file.filter(|file| !file.is_empty());
        Some(if files.is_empty() { input.into_iter().collect() } else { files })
    }

    /// Loops, branches, groups and functions, whose parts may not run or may be redirected.
    fn opens_block(&self) -> bool {
        let keywords = ["if", "for", "while", "until", "case", "function", "select"];
        match self.words.first() {
            Some(Some(word)) => keywords.contains(word),
            // `{`, `[[`, or a program named by a variable.
            Some(None) => self.words.len() > 1 && self.words.last() != Some(&Some("]")),
            None => false,
        }
    }
}

impl Script {
    /// Adds what `text` does when it starts in `folder`, and returns where it ends.
    fn follow(
        &mut self,
        dialect: Dialect,
        text: &str,
        mut folder: Option<PathBuf>,
        depth: usize,
    ) -> Option<PathBuf> {
        let tokens = match dialect {
            _ if depth > MAX_NESTING => return None,
            Dialect::Posix => lexer::tokens(text)?,
            Dialect::PowerShell => powershell::tokens(text)?,
        };
        self.background |= leaves_running(&tokens);
        if is_subshell_redirected(&tokens) {
            return None;
        }
        // What follows `||` may not run. Each open subshell has its outer state on the stack.
        let mut certain = true;
        let mut outer = Vec::new();
        for piece in tokens.split_inclusive(ends_pipeline) {
            let stages: Vec<_> = piece.split(|t| *t == Token::Pipe).map(Simple::new).collect();
            let end = piece.last();
            let defines_function = end == Some(&Token::Open) && !stages[0].words.is_empty();
            if defines_function || stages.iter().any(Simple::opens_block) {
                return None;
            }
            match stages[0].program() {
                Some(("cd" | "pushd" | "popd", arguments)) if stages.len() == 1 => {
                    folder = change_folder(folder, arguments).filter(|_| certain);
                }
                _ if certain => self.run(&stages, folder.as_deref(), depth),
                _ => {}
            }
            match end {
                Some(Token::Open) => outer.push((folder.clone(), certain)),
                Some(Token::Close) => (folder, certain) = outer.pop()?,
                Some(Token::Or) => certain = false,
                _ => certain = outer.last().is_none_or(|(_, certain)| *certain),
            }
        }
        folder
    }

    fn run(&mut self, stages: &[Simple<'_>], folder: Option<&Path>, depth: usize) {
        // Text reaches the model only if every later stage passes it on.
        let shown: Vec<_> = stages.iter().rev().map_while(Simple::shown).collect();
        for path in shown.into_iter().rev().flatten() {
            if let Some(folder) = folder.or(Path::new(path).has_root().then_some(Path::new(""))) {
                self.reads.push(ShownFile { folder: folder.into(), path: path.into() });
            }
        }
        for (index, stage) in stages.iter().enumerate() {
            match stage.program() {
                Some(("apply_patch" | "applypatch", arguments)) => {
                    let piped = || stages[..index].last()?.input_text;
                    let text = arguments.first().copied().flatten().or(stage.input_text);
                    let files = text.or_else(piped).and_then(patch::parse);
                    if let (Some(folder), Some(files)) = (folder, files) {
                        self.patches.push(AppliedPatch { folder: folder.into(), files });
                    }
                }
                Some((program, arguments)) => {
                    let Some((dialect, text)) = inner_script(program, arguments) else { continue };
                    let known = self.reads.len();
                    self.follow(dialect, text, folder.map(Into::into), depth + 1);
                    let passed_on = stages[index + 1..].iter().all(|later| later.shown().is_some());
                    if stage.redirected || !passed_on {
                        self.reads.truncate(known);
                    }
                }
                None => {}
            }
        }
    }
}

/// The script of a call such as `bash -c SCRIPT`.
fn inner_script<'a>(program: &str, arguments: &[Option<&'a str>]) -> Option<(Dialect, &'a str)> {
    match (program.trim_end_matches(".exe"), arguments) {
        ("bash" | "sh" | "zsh" | "dash", [Some("-c" | "-lc"), Some(text), ..]) => {
            Some((Dialect::Posix, text))
        }
        ("powershell" | "pwsh", [.., Some("-c" | "-Command" | "-command"), Some(text)]) => {
            Some((Dialect::PowerShell, text))
        }
        _ => None,
    }
}

fn ends_pipeline(token: &Token) -> bool {
    matches!(token, Token::Then | Token::Or | Token::Background | Token::Open | Token::Close)
}

fn is_subshell_redirected(tokens: &[Token]) -> bool {
    tokens.windows(2).any(|pair| pair[0] == Token::Close && !ends_pipeline(&pair[1]))
}

fn leaves_running(tokens: &[Token]) -> bool {
    let mut running = false;
    for piece in tokens.split_inclusive(|token| ends_pipeline(token) || *token == Token::Pipe) {
        match Simple::new(piece).program() {
            Some(("nohup" | "setsid" | "disown" | "coproc", _)) => return true,
            Some(("wait", [])) => running = false,
            _ => {}
        }
        running |= piece.last() == Some(&Token::Background);
    }
    running
}

/// `None` where the text does not say, as for `cd`, `cd -` and `cd "$dir"`.
fn change_folder(from: Option<PathBuf>, arguments: &[Option<&str>]) -> Option<PathBuf> {
    let ([Some(to)] | [Some("--"), Some(to)]) = arguments else { return None };
    if to.starts_with(['-', '+']) {
        return None;
    }
    let mut folder = if Path::new(to).has_root() { PathBuf::new() } else { from? };
    for component in Path::new(to).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if folder.file_name().is_some() => drop(folder.pop()),
            other => folder.push(other),
        }
    }
    Some(folder)
}
