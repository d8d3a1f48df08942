//! Other people's programs: finding them, confining them, running them and reading what they say.
//! Knows no language and no protocol.

pub mod answer;
pub mod builds;
mod denial;
pub mod formats;
pub mod hook_files;
pub mod launch;
pub mod outcome;
pub mod probe;
pub mod programs;
pub mod project;
pub mod rights;
pub mod run;
pub mod step;
pub mod survey;
pub mod template;
pub mod worker;
