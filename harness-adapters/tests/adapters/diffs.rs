//! Unified diffs, against another implementation's output.

use lsphook_adapters::diff::unified;
use proptest::prelude::*;
use similar::TextDiff;

use crate::seeded;

#[test]
fn a_diff_that_does_not_add_up_gives_nothing() {
    for diff in ["@@ -1,2 +1,2 @@\n-a\n+b", "@@ -1 +1 @@\n-a\n-b\n+c", "@@ -x +1 @@\n+a"] {
        assert_eq!(unified(diff), None, "{diff}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn taking_a_diff_back_gives_the_old_text(
        old in "((a|b|é|-- x|@@ -1 @@|)\n){0,14}z?",
        new in "((a|b|é|-- x|@@ -1 @@|)\n){0,14}z?",
        context in 1..4_usize,
    ) {
        let lines = TextDiff::from_lines(&old, &new);
        let diff = lines.unified_diff().context_radius(context).header("a", "b").to_string();
        let mut text = new.clone();
        for step in unified(&diff).unwrap().into_iter().rev() {
            let above = new.split_inclusive('\n').take(step.line.unwrap() as usize - 1);
            let start: usize = above.map(str::len).sum();
            prop_assert!(text[start..].starts_with(&step.new));
            text.replace_range(start..start + step.new.len(), &step.old);
        }
        prop_assert_eq!(text, old);
    }
}
