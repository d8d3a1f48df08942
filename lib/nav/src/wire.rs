//! Questions and their answers. All of it crosses the socket, and none of it is the protocol's.

use std::fmt;
use std::time::Duration;

use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use super::{Plan, Subject};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Query {
    pub question: Question,
    /// Keep the servers' own answers.
    pub raw: bool,
    /// Keep the servers' logs.
    pub debug: bool,
}

/// Every path is canonical.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Question {
    Definition(Subject),
    References(Subject),
    Hover(Subject),
    Related(Relation, Subject),
    Symbols(String),
    Outline(AbsPath),
    Rename(Subject, String),
    Replace(Subject, String),
    Insert {
        subject: Subject,
        text: String,
        is_before: bool,
    },
    Delete(Subject),
    Signature(Subject, Parameters),
    MoveSymbol(Subject, AbsPath),
    Move {
        old: AbsPath,
        new: AbsPath,
    },
    /// Files and folders. With none, the files that differ from `HEAD`.
    Format(Vec<AbsPath>),
    Fixes {
        file: AbsPath,
        line: u32,
    },
    /// The paths are as for `Format`.
    FixAll(Vec<AbsPath>),
    Actions {
        file: AbsPath,
        first: u32,
        last: u32,
    },
}

/// A change to a function's parameters, as the caller wrote it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameters {
    /// Each as the language declares it.
    pub added: Vec<String>,
    /// What the calls pass for those: `NAME=VALUE`, or the value alone for the only one.
    pub values: Vec<String>,
    pub removed: Vec<String>,
    /// Empty to keep the order.
    pub order: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Relation {
    Implementations,
    Callers,
    Callees,
    Supertypes,
    Subtypes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub reply: Result<Reply, Refused>,
    /// Why the reply may lack something.
    pub gaps: Vec<String>,
    pub trace: Trace,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trace {
    /// Each method that the answer rests on, with its result as JSON.
    pub raw: Vec<(String, String)>,
    pub phases: Vec<(String, Duration)>,
    pub log: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reply {
    Definitions { name: String, definitions: Vec<Definition> },
    References { name: String, references: Vec<Place>, leftovers: Vec<Leftover> },
    Hover { name: String, place: Place, contents: String },
    Items { name: String, items: Vec<Item> },
    Change(Change),
    Fixes { findings: Vec<String>, offers: Vec<Offer> },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refused {
    pub message: String,
    /// The symbols that the caller may have meant.
    pub candidates: Vec<Item>,
    /// The line that the message is about.
    pub place: Option<Place>,
}

impl Refused {
    pub(super) fn because(message: String) -> Self {
        Self { message, candidates: Vec::new(), place: None }
    }

    pub(super) fn at(place: Place, message: String) -> Self {
        Self { place: Some(place), ..Self::because(message) }
    }
}

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Refused {}

/// Counted from 1, in characters.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub file: AbsPath,
    pub line: u32,
    pub column: u32,
    /// The source line.
    pub text: String,
}

/// A place, and the symbol that it declares or lies in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Item {
    pub place: Place,
    /// With its containers, as in `Server.run`.
    pub name: String,
    pub kind: String,
    /// How many symbols of its file it lies within.
    pub depth: u32,
    pub end_line: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Definition {
    pub place: Place,
    /// The line at which `body` starts, which a decorator puts before `place`.
    pub first_line: u32,
    pub body: Vec<String>,
}

/// A text match that no server accounts for, or other code that a change may break.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leftover {
    pub place: Place,
    pub reason: String,
    /// It is code, so it may break.
    pub is_code: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    /// The symbol that it is about, if any.
    pub name: String,
    pub plan: Plan,
    pub leftovers: Vec<Leftover>,
    pub notes: Vec<String>,
    /// The parameters that it adds, which no body uses yet.
    pub new_parameters: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    pub title: String,
    /// Its index among the findings.
    pub finding: usize,
    pub plan: Plan,
}

impl Change {
    pub(super) fn of(name: String, plan: Plan) -> Self {
        Self { name, plan, leftovers: Vec::new(), notes: Vec::new(), new_parameters: Vec::new() }
    }
}
