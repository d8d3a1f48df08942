//! Finds entries by their likeness, and some by their message alone.

use std::collections::HashMap;

use super::entry::Entry;
use crate::ledger::matching::Likeness;

#[derive(Default)]
pub struct Index(HashMap<(u64, Option<u64>), Vec<usize>>);

impl Index {
    pub fn add(&mut self, entry: &Entry, by_message: bool, at: usize) {
        let [plain, renamed] = entry.likenesses;
        for Likeness { message, line } in
            [plain].into_iter().chain((renamed != plain).then_some(renamed))
        {
            for line in [Some(line)].into_iter().chain(by_message.then_some(None)) {
                self.0.entry((message, line)).or_default().push(at);
            }
        }
    }

    /// The latest entry that suits.
    pub fn take(
        &mut self,
        likenesses: [Likeness; 2],
        or_by_message: bool,
        suits: impl Fn(&usize) -> bool,
    ) -> Option<usize> {
        let exact = likenesses.map(|Likeness { message, line }| (message, Some(line)));
        let loose = likenesses.into_iter().filter(|_| or_by_message).map(|it| (it.message, None));
        exact.into_iter().chain(loose).find_map(|key| {
            let alike = self.0.get_mut(&key)?;
            Some(alike.remove(alike.iter().rposition(&suits)?))
        })
    }
}
