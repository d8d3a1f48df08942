//! Git hooks, which gate a commit whether or not CI runs them too.

mod known;
mod lefthook;
mod pre_commit;
mod selection;
mod stores;

use crate::finder::Finder;
pub use lefthook::launch as lefthook;
pub use pre_commit::launch as pre_commit;
pub use stores::Stores;

pub fn read(finder: &mut Finder) {
    pre_commit::read(finder);
    lefthook::read(finder);
}
