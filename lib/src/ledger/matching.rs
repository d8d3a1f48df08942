//! Follows findings through a diff: a moved one is the same, and an identical second one is not.

use std::collections::HashMap;

use lsphook_model::finding::Finding;
use lsphook_model::text::{LineMap, Moved};

/// Whether an old finding and a new one that say the same are one.
type Test<'a> = &'a dyn Fn(&Finding, &Finding) -> bool;

/// For each new finding, the index of the old one that it is.
pub fn pair(old: &[&Finding], new: &[&Finding], map: &LineMap) -> Vec<Option<usize>> {
    let mut pairs = vec![None; new.len()];
    let mut alike: HashMap<_, (Vec<usize>, Vec<usize>)> = HashMap::new();
    for (index, finding) in old.iter().enumerate() {
        alike.entry(gist(finding)).or_default().0.push(index);
    }
    for (index, finding) in new.iter().enumerate() {
        alike.entry(gist(finding)).or_default().1.push(index);
    }
    let followed = |old: &Finding, new: &Finding| match map.follow(old.start.line) {
        Moved::To(line) => line == new.start.line,
        Moved::Into(lines) => lines.contains(&new.start.line),
    };
    let same_text = |old: &Finding, new: &Finding| old.text == new.text;
    let rewritten = |old: &Finding| matches!(map.follow(old.start.line), Moved::Into(_));
    // From the surest sign to the weakest.
    let tests: [Test<'_>; 4] = [
        &|old, new| {
            old.start.column == new.start.column && same_text(old, new) && followed(old, new)
        },
        &|old, new| same_text(old, new) && followed(old, new),
        &|old, new| same_text(old, new) && rewritten(old),
        &followed,
    ];
    for (mut olds, mut news) in alike.into_values() {
        olds.sort_by_key(|&index| std::cmp::Reverse(old[index].start));
        news.sort_by_key(|&index| new[index].start);
        for test in tests {
            news.retain(|&index| {
                let found = olds.iter().rposition(|&candidate| test(old[candidate], new[index]));
                pairs[index] = found.map(|at| olds.remove(at));
                found.is_none()
            });
        }
    }
    pairs
}

/// The source line, and what the finding said of it.
pub type Likeness = (String, (bool, String));

/// For knowing a finding again where no diff leads to it.
pub fn likeness(finding: &Finding) -> Likeness {
    (finding.text.clone(), gist(finding))
}

/// What a finding says, less the parts that change while the fault stays: a spelling suggestion,
/// the explanation below the first line, and the line numbers of other places.
pub fn gist(finding: &Finding) -> (bool, String) {
    let first = finding.message.lines().next().unwrap_or_default();
    let end = first
        .find("id you mean")
        .map_or(first.len(), |at| first.floor_char_boundary(at.saturating_sub(1)));
    let mut gist = String::with_capacity(end);
    for character in first[..end]
        .trim_end_matches("(fix available)")
        .trim_end_matches("(fixes available)")
        .chars()
    {
        if !character.is_ascii_digit() || !(gist.ends_with("line ") || gist.ends_with(':')) {
            gist.push(character);
        }
    }
    gist.truncate(gist.trim_end_matches([' ', '.', ';', ',']).len());
    (finding.is_error(), gist)
}
