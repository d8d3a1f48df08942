//! The `apply_patch` envelope.

use lsphook_adapters::patch::{Change, FilePatch, Hunk, parse, replacements};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::seeded;

fn hunks(body: &str) -> Vec<Hunk> {
    let text = format!("*** Begin Patch\n*** Update File: a.py\n{body}*** End Patch");
    match &parse(&text).unwrap()[..] {
        [FilePatch { change: Change::Update { hunks, .. }, .. }] => hunks.clone(),
        other => panic!("not one update: {other:?}"),
    }
}

#[test]
fn loose_envelopes_are_accepted() {
    let text = "<<'EOF'\r\n  *** Begin Patch \r\n  *** Delete File:  a b.py \r\n";
    assert_eq!(parse(text).unwrap(), [FilePatch { path: "a b.py".into(), change: Change::Delete }]);
    assert_eq!(parse("*** Delete File: a.py"), None);
    let expected = Hunk { anchor: None, old: "a\n\n".into(), new: "b\n\n".into() };
    assert_eq!(hunks("-a\n+b\n\n*** End of File\n"), [expected]);
}

#[test]
fn an_anchor_steers_the_search_and_a_bare_deletion_cannot_be_undone() {
    let undo = replacements(&hunks("@@ class B:\n@@ def f():\n-  1\n+  2\n")).unwrap();
    let pairs: Vec<_> = undo.iter().map(|step| (&*step.old, &*step.new)).collect();
    assert_eq!(pairs, [("class B:", "class B:"), ("def f():", "def f():"), ("  1\n", "  2\n")]);
    assert_eq!(replacements(&hunks("@@\n-a\n+b\n@@\n-gone\n")), None);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_line_of_a_file_passes_for_a_marker(
        rows in vec(("[-+ ]", r"(\*\*\* (End Patch|Delete File: x|Move to: y)|@@|[-+ é])*"), 1..8),
    ) {
        let side = |without: &str| -> String {
            let kept = rows.iter().filter(|(sign, _)| sign != without);
            kept.map(|(_, line)| format!("{line}\n")).collect()
        };
        let body: String = rows.iter().map(|(sign, line)| format!("{sign}{line}\n")).collect();
        let expected = Hunk { anchor: None, old: side("+"), new: side("-") };
        prop_assert_eq!(hunks(&format!("@@\n{body}")), [expected]);
    }

    #[test]
    fn any_text_gives_only_paths_that_it_holds(
        body in r"(\*\*\* |(Add|Update|Delete) File:|Move to:|@@|[-+ é\r\n])*",
    ) {
        for file in parse(&format!("*** Begin Patch\n{body}")).unwrap() {
            prop_assert!(!file.path.is_empty() && body.contains(&file.path));
        }
    }
}
