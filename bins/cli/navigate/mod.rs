//! Look-ups and changes by name. This module turns arguments into a question; `answers` and
//! `changes` print what comes back.

mod answers;
mod changes;
mod places;
mod printer;

use std::io::{IsTerminal, Read};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand};
use lsphook_core::limits;
use lsphook_core::nav::{Outcome, Query, Question, Relation, Reply};
use places::Places;
use printer::Printer;

use super::Globals;
use super::link::Link;
use super::output::Failure;

#[derive(Subcommand)]
pub enum Command {
    /// Show where and how a symbol is defined
    Definition(Named),
    /// List a symbol's uses, and the text matches that need a look
    References(Named),
    /// Show a symbol's type and documentation
    Hover(Named),
    /// List what implements an interface, a trait or one of their methods
    Implementations(Named),
    /// List the calls of a function
    Callers(Named),
    /// List the functions that a function calls
    Callees(Named),
    /// List what a type extends or implements
    Supertypes(Named),
    /// List the types that extend or implement a type
    Subtypes(Named),
    /// Find the workspace's symbols by a part of their name
    Symbols { query: String },
    /// List a file's symbols with their lines
    Outline { file: PathBuf },
    /// Rename a symbol everywhere
    #[command(override_usage = "lsphook rename [OPTIONS] [FILE] <TARGET> <NEW>")]
    Rename {
        /// The file to look in, if any; the symbol; its new name
        #[arg(value_name = "[FILE] TARGET NEW", required = true, num_args = 1..=3)]
        words: Vec<String>,
        #[command(flatten)]
        mode: Mode,
    },
    /// Replace a symbol's whole definition with the text on stdin
    Replace {
        #[command(flatten)]
        named: Named,
        #[command(flatten)]
        mode: Mode,
    },
    /// Move a file, and update what imports it
    Move {
        old: PathBuf,
        /// A new path, or a folder
        new: PathBuf,
        #[command(flatten)]
        mode: Mode,
    },
    /// Format a file
    Format {
        file: PathBuf,
        #[command(flatten)]
        mode: Mode,
    },
    /// List the quick fixes for the errors on a line, or apply one
    Fix {
        #[arg(value_name = "PATH:LINE")]
        place: String,
        /// Write the fix with this number
        #[arg(long, value_name = "N")]
        apply: Option<usize>,
    },
}

#[derive(Args)]
#[command(allow_missing_positional = true)]
pub struct Named {
    /// Any file that defines or uses the symbol; without one, the whole workspace
    file: Option<String>,
    /// A name, a qualified name such as Server.run, LINE:COLUMN, or FILE:LINE:COLUMN
    target: String,
}

#[derive(Args)]
pub struct Mode {
    /// Write the change; without this, only show it
    #[arg(long)]
    apply: bool,
}

pub fn run(command: Command, globals: &Globals) -> Result<ExitCode> {
    let since = Instant::now();
    let places = Places::new(globals)?;
    let question = question(&command, &places)?;
    let link = Link::open(globals)?;
    let query = Query { question: question.clone(), raw: globals.raw, debug: globals.debug };
    let Outcome { reply, gaps, trace } = link.navigate(query)?;
    let printer =
        Printer { globals, base: places.base(), workspace: &places.workspace, gaps, trace };
    printer.debug(since.elapsed());
    match (reply.map_err(|refused| printer.refusal(refused))?, command) {
        (Reply::Fixes { findings, offers }, Command::Fix { place, apply }) => {
            changes::fixes(&printer, &link, &place, &findings, offers, apply)?;
        }
        (
            Reply::Change(change),
            Command::Rename { mode, .. }
            | Command::Replace { mode, .. }
            | Command::Move { mode, .. }
            | Command::Format { mode, .. },
        ) => changes::change(&printer, &link, &question, &change, mode.apply)?,
        (reply, _) => answers::print(&printer, &question, reply),
    }
    Ok(ExitCode::SUCCESS)
}

fn question(command: &Command, places: &Places) -> Result<Question> {
    let subject = |named: &Named| places.subject(named.file.as_deref(), &named.target);
    let related = |relation, named| Ok(Question::Related(relation, subject(named)?));
    match command {
        Command::Definition(named) => subject(named).map(Question::Definition),
        Command::References(named) => subject(named).map(Question::References),
        Command::Hover(named) => subject(named).map(Question::Hover),
        Command::Implementations(named) => related(Relation::Implementations, named),
        Command::Callers(named) => related(Relation::Callers, named),
        Command::Callees(named) => related(Relation::Callees, named),
        Command::Supertypes(named) => related(Relation::Supertypes, named),
        Command::Subtypes(named) => related(Relation::Subtypes, named),
        Command::Symbols { query } if query.trim().is_empty() => {
            bail!(Failure::usage("the query is empty"))
        }
        Command::Symbols { query } => Ok(Question::Symbols(query.trim().to_owned())),
        Command::Outline { file } => Ok(Question::Outline(places.file(file).canonical())),
        Command::Format { file, .. } => Ok(Question::Format(places.file(file).canonical())),
        Command::Rename { words, .. } => match &words[..] {
            [target, new] => Ok(Question::Rename(places.subject(None, target)?, new.clone())),
            [file, target, new] => {
                Ok(Question::Rename(places.subject(Some(file), target)?, new.clone()))
            }
            _ => bail!(Failure::usage("expected: lsphook rename [FILE] TARGET NEW")),
        },
        Command::Replace { named, .. } => Ok(Question::Replace(subject(named)?, new_definition()?)),
        Command::Move { old, new, .. } => {
            let old = places.file(old);
            if old.is_symlink() {
                bail!("{old} is a symbolic link");
            }
            let into_folder = new.as_os_str().as_encoded_bytes().ends_with(b"/");
            let mut new = places.base().join(new);
            if into_folder || new.is_dir() {
                new = new.join(old.file_name().unwrap_or_default());
            }
            Ok(Question::Move { old: old.canonical(), new: new.canonical() })
        }
        Command::Fix { place, .. } => match places.numbered(place) {
            (file, numbers) if numbers.first().is_some_and(|&line| line > 0) => {
                Ok(Question::Fixes { file, line: numbers[0] })
            }
            _ => bail!(Failure::usage(format!(
                "`{place}` is not PATH:LINE, with lines counted from 1"
            ))),
        },
    }
}

fn new_definition() -> Result<String> {
    let (stdin, mut text) = (std::io::stdin(), String::new());
    if !stdin.is_terminal() {
        let mut bounded = stdin.take(limits::FILE_BYTES + 1);
        bounded.read_to_string(&mut text).context("cannot read the new definition from stdin")?;
    }
    if text.len() as u64 > limits::FILE_BYTES {
        bail!("the new definition is larger than {} MiB", limits::FILE_BYTES >> 20);
    } else if text.trim().is_empty() {
        bail!(Failure::usage("give the new definition on stdin"));
    }
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
