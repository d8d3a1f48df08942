//! Other people's programs: finding them, confining them, running them and reading what they say.
//! Knows no language and no protocol.

pub mod answer;
pub mod formats;
pub mod launch;
pub mod probe;
pub mod programs;
pub mod project;
pub mod rights;
pub mod run;
pub mod scripts;
pub mod selection;
pub mod survey;
pub mod template;
pub mod variants;
