//! Recognises a deleted file and a new one as one file that moved, so that its errors stay old.

use std::collections::HashMap;

use lsphook_model::path::AbsPath;
use lsphook_model::text::{LineHashes, LineMap};
use xxhash_rust::xxh3::xxh3_64;

use super::FileChange;
use crate::files::tree::{Reader, Version};

/// With no more pairs than this, files of different names are compared too.
const FEW_PAIRS: usize = 25;

/// Shorter files can be alike by chance.
const TELLING_LINES: u32 = 6;

/// Fills in `moved_from` where it is not known yet. `is_stated` says which files a tool claims to
/// have made anew, so that only a long likeness counts against its word.
pub fn find_moves(files: &mut [FileChange], store: &Reader, is_stated: impl Fn(&AbsPath) -> bool) {
    let is_claimed =
        |old: &FileChange| files.iter().any(|new| new.moved_from.as_ref() == Some(&old.path));
    let mut deleted: Vec<_> = files
        .iter()
        .filter(|file| file.new == Version::Absent && !is_claimed(file))
        .cloned()
        .map(Some)
        .collect();
    let created: Vec<_> = files
        .iter_mut()
        .filter(|file| file.old == Version::Absent && file.moved_from.is_none())
        .collect();
    if deleted.is_empty() || created.is_empty() {
        return;
    }
    let hash = |version| store.string(version).map(|text| xxh3_64(text.as_bytes()));
    let (mut by_text, mut by_name) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    for (index, old) in deleted.iter().flatten().enumerate() {
        by_text.entry(hash(old.old)).or_default().push(index);
        by_name.entry(old.path.file_name().map(ToOwned::to_owned)).or_default().push(index);
    }
    let any: Vec<_> =
        (0..deleted.len()).filter(|_| deleted.len() * created.len() <= FEW_PAIRS).collect();
    for new in created {
        let name = new.path.file_name().map(ToOwned::to_owned);
        let candidates = [by_text.get(&hash(new.new)), by_name.get(&name), Some(&any)]
            .into_iter()
            .flatten()
            .flatten();
        let fits = |old: &FileChange| {
            old.path.extension() == new.path.extension()
                && is_mostly_same(
                    old.old,
                    new.new,
                    !is_stated(&new.path) || old.path.file_name() == new.path.file_name(),
                    store,
                )
        };
        let found = candidates
            .copied()
            .filter(|&index| deleted[index].is_some())
            .take(FEW_PAIRS)
            .find(|&index| deleted[index].as_ref().is_some_and(fits));
        new.moved_from = found.and_then(|index| deleted[index].take()).map(|old| old.path);
    }
}

fn is_mostly_same(old: Version, new: Version, may_be_short: bool, store: &Reader) -> bool {
    let Some((old, new)) = store.text(old).zip(store.text(new)) else { return false };
    let map = LineMap::between(&LineHashes::of(&old), &LineHashes::of(&new));
    let changed: usize = map.hunks().iter().map(|hunk| hunk.old.len() + hunk.new.len()).sum();
    let is_telling = old.line_count() >= TELLING_LINES || (may_be_short && changed == 0);
    is_telling && changed * 2 < (old.line_count() + new.line_count()) as usize
}
