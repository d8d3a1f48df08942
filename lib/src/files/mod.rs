//! The workspace on disk: its files, their older texts, and git. Knows nothing of findings.

pub mod git;
pub mod text;
pub mod tree;
pub mod workspace;
