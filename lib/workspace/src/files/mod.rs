//! The workspace on disk: its files, their older texts, and git. Knows nothing of findings.

pub mod checkout;
pub mod git;
pub mod mirror;
pub mod notebook;
pub mod text;
pub mod tree;
pub mod workspace;
