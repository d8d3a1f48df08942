//! The commands that change files: their arguments, and what each asks for.

use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::{ArgGroup, Args, Subcommand};
use lsphook_model::limits;
use lsphook_model::plain::plain;
use lsphook_nav::edit::{Journal, Recovery};
use lsphook_nav::{Parameters, Question, Reply};
use serde_json::json;

use super::changes::{Editor, Wording, Writing};
use super::places::Places;
use super::printer::Printer;
use super::{Named, ask, warn_of_half_written_change};
use crate::cli::Globals;
use crate::cli::link::Link;
use crate::cli::output::{self, Failure};

#[derive(Subcommand)]
pub enum Command {
    /// Rename a symbol everywhere, with all that overrides or implements it
    #[command(override_usage = "lsphook rename [OPTIONS] [FILE] <TARGET> <NEW>")]
    Rename {
        /// The file to look in, if any; the symbol; its new name
        #[arg(value_name = "[FILE] TARGET NEW", required = true, num_args = 1..=3)]
        words: Vec<String>,
        #[command(flatten)]
        mode: GuardedMode,
    },
    /// Add, remove or reorder a function's parameters, in every call and override
    #[command(group(ArgGroup::new("change").required(true).multiple(true)))]
    Signature {
        #[command(flatten)]
        named: Named,
        /// A new parameter, as the language declares it
        #[arg(long, value_name = "PARAMETER", group = "change")]
        add: Vec<String>,
        /// What the calls pass for a new parameter; NAME may be left out if there is one
        #[arg(long, value_name = "[NAME=]VALUE", requires = "add", allow_hyphen_values = true)]
        value: Vec<String>,
        /// A parameter to remove, by its name or its number
        #[arg(long, value_name = "NAME", group = "change", value_delimiter = ',')]
        remove: Vec<String>,
        /// All the parameters that there will be, in their new order
        #[arg(long, value_name = "NAME,...", group = "change", value_delimiter = ',')]
        order: Vec<String>,
        #[command(flatten)]
        mode: GuardedMode,
    },
    /// Replace a symbol's whole definition with the text on stdin
    Replace {
        #[command(flatten)]
        named: Named,
        #[command(flatten)]
        mode: Mode,
    },
    /// Put the text on stdin before or after a symbol's definition
    #[command(group(ArgGroup::new("side").required(true)))]
    Insert {
        #[command(flatten)]
        named: Named,
        /// Above it and its comments
        #[arg(long, group = "side")]
        before: bool,
        /// Below it
        #[arg(long, group = "side")]
        after: bool,
        #[command(flatten)]
        mode: Mode,
    },
    /// Delete a symbol that nothing uses
    Delete {
        #[command(flatten)]
        named: Named,
        #[command(flatten)]
        mode: GuardedMode,
    },
    /// Move a file, a folder or a symbol, and update what imports it
    #[command(
        override_usage = "lsphook move [OPTIONS] <OLD> <NEW>\n       lsphook move [OPTIONS] [FILE] <TARGET> <NEW>"
    )]
    Move {
        /// A file, a folder, or a symbol with the file to look in, if any; a new path, or a folder
        #[arg(value_name = "OLD NEW", required = true, num_args = 1..=3)]
        words: Vec<PathBuf>,
        #[command(flatten)]
        mode: GuardedMode,
    },
    /// Format files, with the project's own formatter if it has one
    Format {
        /// Files and folders; with none, the files that differ from HEAD
        paths: Vec<PathBuf>,
        #[command(flatten)]
        mode: Mode,
    },
    /// List or apply the quick fixes for a line, or make all the safe fixes in some files
    Fix {
        /// One line, or files and folders; with none, the files that differ from HEAD
        #[arg(value_name = "PATH[:LINE]")]
        paths: Vec<String>,
        /// Write the fix with this number; for whole files, give no number
        #[arg(long, value_name = "N")]
        apply: Option<Option<usize>>,
    },
    /// List the server's refactorings for some lines, such as extract and inline, or apply one
    Actions {
        #[arg(value_name = "PATH:LINE[-LINE]")]
        place: String,
        /// Write the action with this number
        #[arg(long, value_name = "N")]
        apply: Option<usize>,
    },
    /// Take back the last change that a command wrote, unless its files have changed since
    Undo,
}

#[derive(Args)]
pub struct Mode {
    /// Write the change; without this, only show it
    #[arg(long)]
    apply: bool,
}

#[derive(Args)]
pub struct GuardedMode {
    #[command(flatten)]
    mode: Mode,
    /// Keep it even if it causes errors, or leaves code that it may break
    #[arg(long, requires = "apply")]
    force: bool,
}

impl Mode {
    fn writing(&self) -> Writing {
        if self.apply { Writing::Anyway } else { Writing::Preview }
    }
}

impl GuardedMode {
    fn writing(&self) -> Writing {
        if self.mode.apply && !self.force { Writing::IfHarmless } else { self.mode.writing() }
    }
}

/// What to do with the answer.
enum Presentation {
    Change(Wording, Writing),
    Fixes(String, Option<usize>),
    Actions(String, Option<usize>),
}

impl Command {
    fn writes(&self) -> bool {
        match self {
            Self::Rename { mode, .. }
            | Self::Signature { mode, .. }
            | Self::Delete { mode, .. }
            | Self::Move { mode, .. } => mode.mode.apply,
            Self::Replace { mode, .. } | Self::Insert { mode, .. } | Self::Format { mode, .. } => {
                mode.apply
            }
            Self::Fix { apply, .. } => apply.is_some(),
            Self::Actions { apply, .. } => apply.is_some(),
            Self::Undo => true,
        }
    }
}

pub fn run(command: Command, globals: &Globals) -> Result<()> {
    let places = Places::new(globals)?;
    let link = Link::open(globals)?;
    let journal = Journal::of(link.workspace(), globals.environment());
    let writes = command.writes();
    let task = task(command, &places)?;
    let mut recovery = Recovery::Needless;
    if writes {
        recovery = journal.recover().context("the last change was cut off, and is half written")?;
    } else {
        warn_of_half_written_change(globals);
    }
    if recovery == Recovery::Abandoned {
        output::remark(
            "lsphook: an earlier change was cut off. Its files have moved on since, and stay as they are.",
        );
    }
    let Some((question, presentation)) = task else {
        let printer = Printer::new(globals, &places);
        if recovery == Recovery::TakenBack {
            let line = "undid the last change, which was cut off.".to_owned();
            printer.finish(vec![line], json!({"status": "applied"}), None);
            return Ok(());
        }
        return Editor { printer: &printer, link: &link, journal }.undo();
    };
    if recovery == Recovery::TakenBack {
        output::remark("lsphook: the last change was cut off, and has been taken back.");
    }
    let (reply, printer) = ask(question, &link, globals, &places)?;
    let editor = Editor { printer: &printer, link: &link, journal };
    match (reply, presentation) {
        (Reply::Change(change), Presentation::Change(wording, writing)) => {
            editor.change(&wording, &change, writing)
        }
        (Reply::Fixes { findings, offers }, Presentation::Fixes(place, apply)) => {
            editor.fixes(&place, &findings, &offers, apply)
        }
        (Reply::Fixes { findings, offers }, Presentation::Actions(place, _))
            if offers.is_empty() =>
        {
            bail!("{} offers no refactoring at {place}", plain(&findings.concat()))
        }
        (Reply::Fixes { findings, offers }, Presentation::Actions(place, apply)) => {
            editor.offer(["action", "actions"], &place, &findings, &offers, apply)
        }
        _ => bail!("the broker gave an answer of the wrong kind"),
    }
}

fn change(
    verb: &'static str,
    done: &'static str,
    object: impl Into<String>,
    writing: Writing,
) -> Presentation {
    Presentation::Change(Wording { verb, done, object: object.into() }, writing)
}

/// `None` for the one command that asks nothing.
fn task(command: Command, places: &Places) -> Result<Option<(Question, Presentation)>> {
    Ok(Some(match command {
        Command::Undo => return Ok(None),
        Command::Rename { words, mode } => {
            let (subject, new) = match &words[..] {
                [target, new] => (places.subject(None, target)?, new),
                [file, target, new] => (places.subject(Some(file), target)?, new),
                _ => bail!(Failure::usage("expected: lsphook rename [FILE] TARGET NEW")),
            };
            (
                Question::Rename(subject, new.clone()),
                change("rename", "renamed", format!("{{}} to {new}"), mode.writing()),
            )
        }
        Command::Signature { named, add, value, remove, order, mode } => {
            let trimmed =
                |words: Vec<String>| words.iter().map(|word| word.trim().to_owned()).collect();
            let parameters = Parameters {
                added: trimmed(add),
                values: value,
                removed: trimmed(remove),
                order: trimmed(order),
            };
            let question = Question::Signature(named.subject(places)?, parameters);
            (question, change("change", "changed", "the signature of {}", mode.writing()))
        }
        Command::Replace { named, mode } => (
            Question::Replace(named.subject(places)?, new_definition()?),
            change("replace", "replaced", "{}", mode.writing()),
        ),
        Command::Insert { named, before, mode, .. } => {
            let insert = Question::Insert {
                subject: named.subject(places)?,
                text: new_definition()?,
                is_before: before,
            };
            (
                insert,
                change(
                    "insert",
                    "inserted",
                    if before { "before {}" } else { "after {}" },
                    mode.writing(),
                ),
            )
        }
        Command::Delete { named, mode } => (
            Question::Delete(named.subject(places)?),
            change("delete", "deleted", "{}", mode.writing()),
        ),
        Command::Move { words, mode } => {
            let (question, object) = moving(&words, places)?;
            (question, change("move", "moved", object, mode.writing()))
        }
        Command::Format { paths, mode } => {
            let paths = paths.iter().map(|path| places.file(path).canonical()).collect();
            (Question::Format(paths), change("format", "formatted", "{}", mode.writing()))
        }
        Command::Fix { paths, apply } => fixing(&paths, apply, places)?,
        Command::Actions { place, apply } => {
            let (start, last) = place
                .rsplit_once('-')
                .and_then(|(start, last)| Some((start, last.parse().ok()?)))
                .unzip();
            let (file, numbers) = places.numbered(start.unwrap_or(&place));
            let Some(&first) =
                numbers.first().filter(|first| (1..=last.unwrap_or(u32::MAX)).contains(first))
            else {
                bail!(Failure::usage(format!(
                    "`{place}` is not PATH:LINE or PATH:LINE-LINE, with lines counted from 1"
                )))
            };
            (
                Question::Actions { file, first, last: last.unwrap_or(first) },
                Presentation::Actions(plain(&place), apply),
            )
        }
    }))
}

fn fixing(
    paths: &[String],
    apply: Option<Option<usize>>,
    places: &Places,
) -> Result<(Question, Presentation)> {
    let mut files = Vec::new();
    for path in paths {
        let (file, numbers) = places.numbered(path);
        match (numbers.first(), apply) {
            (None, None | Some(None)) if file.exists() => files.push(file),
            (Some(1..), _) if paths.len() > 1 => {
                bail!(Failure::usage("give one PATH:LINE, or paths without lines"))
            }
            (Some(1..), Some(None)) => bail!(Failure::usage("--apply needs the number of a fix")),
            (Some(&line @ 1..), _) => {
                return Ok((
                    Question::Fixes { file, line },
                    Presentation::Fixes(plain(path), apply.flatten()),
                ));
            }
            _ => bail!(Failure::usage(format!(
                "`{path}` is not PATH:LINE, with lines counted from 1"
            ))),
        }
    }
    if apply.flatten().is_some() {
        bail!(Failure::usage("the number of a fix needs a PATH:LINE"));
    }
    let mode = Mode { apply: apply.is_some() };
    Ok((Question::FixAll(files), change("fix", "fixed", "{}", mode.writing())))
}

/// Also says what moves where.
fn moving(words: &[PathBuf], places: &Places) -> Result<(Question, String)> {
    // With no folder and not the new path's ending, what is not on disk is a symbol.
    let is_symbol = |old: &Path, new: &Path| {
        !places.file(old).exists()
            && new.extension().is_some_and(|ending| Some(ending) != old.extension())
            && (old.iter().count() == 1 || old.to_string_lossy().contains(':'))
    };
    let (file, target, new) = match words {
        [file, target, new] => (Some(file.to_string_lossy()), target, new),
        [target, new] if is_symbol(target, new) => (None, target, new),
        [old, new] => {
            let old = places.file(old);
            if old.is_symlink() {
                bail!("{old} is a symbolic link");
            }
            let into_folder = new.as_os_str().as_encoded_bytes().ends_with(b"/");
            let mut new = places.base().join(new);
            if into_folder || new.is_dir() {
                new = new.join(old.file_name().unwrap_or_default());
            }
            let old = old.canonical();
            let new = new.canonical();
            let object = format!("{} to {}", places.shown(&old), places.shown(&new));
            return Ok((Question::Move { old, new }, object));
        }
        _ => bail!(Failure::usage(
            "expected: lsphook move OLD NEW, or lsphook move [FILE] TARGET NEW"
        )),
    };
    let subject = places.subject(file.as_deref(), &target.to_string_lossy())?;
    let new = places.file(new).canonical();
    Ok((Question::MoveSymbol(subject, new.clone()), format!("{{}} to {}", places.shown(&new))))
}

fn new_definition() -> Result<String> {
    let stdin = std::io::stdin();
    let mut text = String::new();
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
