//! Navigation and refactoring by name.
//!
//! A text search proposes and a server decides: what the search finds and no server accounts for
//! is listed, never dropped. [`answer`] writes nothing. A change comes back as a [`Plan`], which
//! the asking process applies with its own rights.

#![expect(clippy::mutable_key_type, reason = "a spot's cache has no part in its identity")]

mod actions;
mod audit;
mod candidates;
mod client;
mod collision;
mod constructors;
mod context;
mod coverage;
mod cycles;
mod declarations;
mod delete;
pub mod edit;
mod extent;
mod family;
mod finish;
mod fix;
mod format;
mod hazards;
mod hidden;
mod hierarchy;
mod import_order;
mod leftover;
mod look_up;
mod matching;
mod move_by_server;
mod move_file;
mod move_symbol;
mod outline;
mod paths;
mod place;
mod projects;
mod references;
mod relations;
mod rename;
mod replace;
mod resolve;
mod search;
mod signature;
mod symbol;
mod target;
mod wire;

use anyhow::Result;
use context::QueryContext;
pub use edit::Plan;
pub use target::{Subject, Target};
pub use wire::{
    Change, Definition, Item, Leftover, Offer, Outcome, Parameters, Place, Query, Question,
    Refused, Relation, Reply, Trace,
};

use lsphook_scout::Access;

pub async fn answer(query: Query, access: &Access) -> Outcome {
    let context = QueryContext::new(access, query.raw);
    let reply = reply(query.question, &context).await;
    context.conclude(reply, query.debug)
}

async fn reply(question: Question, context: &QueryContext<'_>) -> Result<Reply> {
    match question {
        Question::Definition(subject) => look_up::definition(context, &subject).await,
        Question::Hover(subject) => look_up::hover(context, &subject).await,
        Question::Related(relation, subject) => relations::list(context, relation, &subject).await,
        Question::References(subject) => references::list(context, &subject).await,
        Question::Symbols(query) => matching::search(context, &query).await,
        Question::Outline(file) => outline::list(context, &file).await,
        Question::Rename(subject, new) => rename::plan(context, &subject, &new).await,
        Question::Replace(subject, text) => replace::plan(context, &subject, &text).await,
        Question::Insert { subject, text, is_before } => {
            replace::insert(context, &subject, &text, is_before).await
        }
        Question::Signature(subject, parameters) => {
            signature::plan(context, &subject, &parameters).await
        }
        Question::Delete(subject) => delete::plan(context, &subject).await,
        Question::MoveSymbol(subject, file) => move_symbol::plan(context, &subject, &file).await,
        Question::FixAll(paths) => actions::fix_all(context, &paths).await,
        Question::Actions { file, first, last } => {
            actions::offers(context, &file, first, last).await
        }
        Question::Move { old, new } => move_file::plan(context, &old, &new).await,
        Question::Format(paths) => format::plan(context, &paths).await,
        Question::Fixes { file, line } => fix::offers(context, &file, line).await,
    }
}
