//! From a server's edit to bytes on disk, in three steps: a draft collects the changes, a [`Plan`]
//! states them with what each file must still hold, and the [`Journal`] writes all or none.

mod commit;
mod draft;
mod journal;
mod plan;
mod record;
mod splice;

pub(super) use draft::{Draft, GUESSED, Revision};
pub use journal::{Journal, Receipt, Recovery, Undo};
pub use lsphook_languages::syntax::{Edit, Misfit, apply};
pub use plan::{Hunk, Plan, Step};
pub use splice::{narrow, read_edits};
