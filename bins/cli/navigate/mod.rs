//! Look-ups and changes by name. This module turns a look-up's arguments into a question, and
//! `answers` prints what comes back. `editing` and `changes` do the same for changes.

mod answers;
mod changes;
mod diff;
mod editing;
mod places;
mod printer;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use lsphook_nav::edit::Journal;
use lsphook_nav::{Outcome, Query, Question, Relation, Reply, Subject};

use self::places::Places;
use self::printer::Printer;
use super::Globals;
use super::link::Link;
use super::output::{self, Failure};

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    LookUp(LookUp),
    #[command(flatten)]
    Edit(editing::Command),
}

#[derive(Subcommand)]
pub enum LookUp {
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
}

#[derive(Args)]
#[command(allow_missing_positional = true)]
pub struct Named {
    /// Any file that defines or uses the symbol; without one, the whole workspace
    file: Option<String>,
    /// A name, a qualified name such as Server.run, LINE:COLUMN, or FILE:LINE:COLUMN
    target: String,
}

impl Named {
    fn subject(&self, places: &Places) -> Result<Subject> {
        places.subject(self.file.as_deref(), &self.target)
    }
}

pub fn run(command: Command, globals: &Globals) -> Result<ExitCode> {
    match command {
        Command::Edit(command) => editing::run(command, globals)?,
        Command::LookUp(command) => {
            let places = Places::new(globals)?;
            warn_of_half_written_change(globals);
            let question = question(&command, &places)?;
            let (reply, printer) = ask(question.clone(), &Link::open(globals)?, globals, &places)?;
            answers::print(&printer, &question, reply);
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// A command that only reads does not mend the files.
pub fn warn_of_half_written_change(globals: &Globals) {
    let Ok(workspace) = globals.workspace() else { return };
    if Journal::of(&workspace, globals.environment()).is_half_written() {
        output::remark(
            "lsphook: the last change was cut off, and is half written; `lsphook undo` takes it back.",
        );
    }
}

fn ask<'a>(
    question: Question,
    link: &Link,
    globals: &'a Globals,
    places: &'a Places,
) -> Result<(Reply, Printer<'a>)> {
    let since = Instant::now();
    let query = Query { question, raw: globals.raw, debug: globals.debug };
    let Outcome { reply, gaps, trace } = link.navigate(query)?;
    let printer = Printer { gaps, trace, ..Printer::new(globals, places) };
    printer.debug(since.elapsed());
    Ok((reply.map_err(|refused| printer.refusal(refused))?, printer))
}

fn question(command: &LookUp, places: &Places) -> Result<Question> {
    let related = |relation, named: &Named| Ok(Question::Related(relation, named.subject(places)?));
    match command {
        LookUp::Definition(named) => named.subject(places).map(Question::Definition),
        LookUp::References(named) => named.subject(places).map(Question::References),
        LookUp::Hover(named) => named.subject(places).map(Question::Hover),
        LookUp::Implementations(named) => related(Relation::Implementations, named),
        LookUp::Callers(named) => related(Relation::Callers, named),
        LookUp::Callees(named) => related(Relation::Callees, named),
        LookUp::Supertypes(named) => related(Relation::Supertypes, named),
        LookUp::Subtypes(named) => related(Relation::Subtypes, named),
        LookUp::Symbols { query } if query.trim().is_empty() => {
            bail!(Failure::usage("the query is empty"))
        }
        LookUp::Symbols { query } => Ok(Question::Symbols(query.trim().to_owned())),
        LookUp::Outline { file } => Ok(Question::Outline(places.file(file).canonical())),
    }
}
