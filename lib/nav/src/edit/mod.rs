//! From a server's edit to bytes on disk, in three steps: a draft collects the changes, a [`Plan`]
//! states them with what each file must still hold, and the [`Journal`] writes all or none.

mod commit;
mod draft;
mod journal;
mod plan;
mod record;
mod splice;

pub(super) use draft::{Draft, GUESSED};
pub use journal::{Journal, Receipt, Recovery, Undo};
pub use plan::{Hunk, Plan, Step};
pub use splice::{Edit, Misfit, apply, narrow, read_edits};
