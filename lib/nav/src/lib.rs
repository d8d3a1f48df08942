//! Navigation and refactoring by name.
//!
//! A text search proposes and a server decides: what the search finds and no server accounts for
//! is listed, never dropped. [`answer`] writes nothing. A change comes back as a [`Plan`], which
//! the asking process applies with its own rights.

#![expect(clippy::mutable_key_type, reason = "a spot's cache has no part in its identity")]

mod actions;
mod audit;
mod candidates;
mod collision;
mod declarations;
mod delete;
pub mod edit;
mod extent;
mod family;
mod fix;
mod format;
mod guide;
mod hierarchy;
mod inquiry;
mod language;
mod lexer;
mod look_up;
mod matching;
mod moving;
mod outline;
mod reach;
mod references;
mod relations;
mod rename;
mod replace;
mod resolve;
mod search;
mod source;
mod symbol;
mod target;
mod tsserver;
mod wire;

use anyhow::Result;
pub use edit::Plan;
use inquiry::Inquiry;
pub use target::{Subject, Target};
pub use wire::{
    Change, Definition, Item, Leftover, Offer, Outcome, Place, Query, Question, Refused, Relation,
    Reply, Trace,
};

use lsphook_scout::Access;

pub async fn answer(query: Query, access: &Access) -> Outcome {
    let inquiry = Inquiry::new(access, query.raw);
    let reply = reply(query.question, &inquiry).await;
    inquiry.conclude(reply, query.debug)
}

async fn reply(question: Question, inquiry: &Inquiry<'_>) -> Result<Reply> {
    match question {
        Question::Definition(subject) => look_up::definition(inquiry, &subject).await,
        Question::Hover(subject) => look_up::hover(inquiry, &subject).await,
        Question::Related(relation, subject) => relations::list(inquiry, relation, &subject).await,
        Question::References(subject) => references::list(inquiry, &subject).await,
        Question::Symbols(query) => matching::search(inquiry, &query).await,
        Question::Outline(file) => outline::list(inquiry, &file).await,
        Question::Rename(subject, new) => rename::plan(inquiry, &subject, &new).await,
        Question::Replace(subject, text) => replace::plan(inquiry, &subject, &text).await,
        Question::Insert { subject, text, is_before } => {
            replace::insert(inquiry, &subject, &text, is_before).await
        }
        Question::Delete(subject) => delete::plan(inquiry, &subject).await,
        Question::MoveSymbol(subject, file) => moving::symbol::plan(inquiry, &subject, &file).await,
        Question::FixAll(file) => actions::fix_all(inquiry, &file).await,
        Question::Actions { file, first, last } => {
            actions::offers(inquiry, &file, first, last).await
        }
        Question::Move { old, new } => moving::plan(inquiry, &old, &new).await,
        Question::Format(file) => format::plan(inquiry, &file).await,
        Question::Fixes { file, line } => fix::offers(inquiry, &file, line).await,
    }
}
