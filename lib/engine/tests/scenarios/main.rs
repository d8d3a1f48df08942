//! Short sessions against scripted checkers, each with a snapshot of all that the agent reads.
//! After a change of wording, `cargo insta review` updates the snapshots.

mod authors;
mod checkers;
mod formatting;
mod verdicts;
mod waiting;
mod workspace;
