//! The settings editor's promises, on generated files in every layout.

use lsphook_adapters::Harness;
use lsphook_model::path::AbsPath;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use serde_json::{Map, Value, json};

use super::json::Document;
use super::ledger::Found;
use super::target::BOM;
use super::{HooksDir, Places, layout, settings};

const GAPS: &[&str] =
    &["", "", " ", "\n", "\n  ", "\n\t", "\n\n    ", " // a ] note, \n", "/* } */", "\n// é\n  "];
const EVENTS: &[&str] = &["Stop", "PostToolUse", "Notification", "stop", "postToolUse"];

#[derive(Clone, Debug)]
struct Style {
    gaps: Vec<&'static str>,
    trailing_commas: bool,
    crlf: bool,
    bom: bool,
}

impl Style {
    fn write(&self, value: Option<&Value>) -> String {
        let mut gaps = self.gaps.iter().copied().cycle();
        let mut text = String::from(if self.bom { BOM } else { "" });
        text.extend(gaps.next());
        if let Some(value) = value {
            self.write_value(value, &mut gaps, &mut text);
        }
        if self.crlf { text.replace('\n', "\r\n") } else { text }
    }

    fn write_value(&self, value: &Value, gaps: &mut dyn Iterator<Item = &str>, text: &mut String) {
        let (open, members, close): (_, Vec<_>, _) = match value {
            Value::Object(map) => ('{', map.iter().map(|(k, v)| (Some(k), v)).collect(), '}'),
            Value::Array(list) => ('[', list.iter().map(|v| (None, v)).collect(), ']'),
            scalar => return *text += &format!("{scalar}{}", gaps.next().unwrap()),
        };
        text.push(open);
        for (index, (key, member)) in members.iter().enumerate() {
            text.extend(gaps.next());
            text.extend(key.map(|key| format!("{key:?}:")));
            self.write_value(member, gaps, text);
            if self.trailing_commas || index + 1 < members.len() {
                text.push(',');
            }
        }
        *text += &format!("{}{close}{}", gaps.next().unwrap(), gaps.next().unwrap());
    }
}

fn style() -> impl Strategy<Value = Style> {
    (vec(select(GAPS), 1..8), any::<[bool; 3]>())
        .prop_map(|(gaps, [trailing_commas, crlf, bom])| Style { gaps, trailing_commas, crlf, bom })
}

fn users_group() -> Value {
    json!({"matcher": "Edit", "hooks": [{"type": "command", "command": "/mine/on-write -x"}]})
}

fn users_settings() -> impl Strategy<Value = Option<Value>> {
    let events = (subsequence(EVENTS, 0..4), vec(0..3_usize, 4)).prop_map(|(names, counts)| {
        let lists = counts.into_iter().map(|count| Value::from(vec![users_group(); count]));
        Value::from_iter(names.into_iter().zip(lists))
    });
    let settings = events.prop_flat_map(|events| {
        let all = vec![("model", json!("a // b")), ("version", json!(1)), ("hooks", events)];
        subsequence(all, 0..=3).prop_shuffle().prop_map(Value::from_iter)
    });
    proptest::option::weighted(0.9, settings)
}

fn harness() -> impl Strategy<Value = Harness> {
    select(&[Harness::Claude, Harness::Cursor][..])
}

/// Installs from the folder, or with `None` uninstalls.
fn edit(harness: Harness, folder: Option<&str>, text: &str, found: &mut Found) -> String {
    let places = Places::new([("HOME".into(), "/nowhere".into())].into_iter().collect()).unwrap();
    let hooks = folder.and_then(AbsPath::new).map(HooksDir);
    let targets = layout::targets(&places, &places.site(harness, None), hooks.as_ref()).unwrap();
    targets[0].edit(Some(text), found).unwrap().expect("a file that existed stays")
}

fn document(text: &str) -> Document {
    Document::parse(text.trim_start_matches(BOM)).unwrap()
}

fn events(text: &str) -> Map<String, Value> {
    settings::events(&document(text), &["hooks"])
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_uninstall_restores_every_byte(harness in harness(), style in style(), settings in users_settings()) {
        let (original, mut found) = (style.write(settings.as_ref()), Found::default());
        let installed = edit(harness, Some("/one"), &original, &mut found);
        prop_assert_eq!(&edit(harness, Some("/one"), &installed, &mut found), &installed);
        if original.contains("\r\n") {
            prop_assert!(!installed.replace("\r\n", "").contains('\n'), "{installed:?}");
        }
        let moved = edit(harness, Some("/an other"), &installed, &mut found);
        let alone = events(&edit(harness, Some("/an other"), "", &mut Found::default()));
        for (event, ours) in alone {
            let theirs = events(&original).get(&event).cloned().unwrap_or(json!([]));
            let both = [theirs, ours].map(|list| list.as_array().unwrap().clone()).concat();
            prop_assert_eq!(&events(&moved)[&event], &Value::from(both));
        }
        prop_assert_eq!(edit(harness, None, &moved, &mut found), original);
    }

    #[test]
    fn what_the_user_adds_later_survives_an_uninstall(
        before in style(), after in style(), settings in users_settings(), place in 0..3_usize,
    ) {
        let (original, mut found) = (before.write(settings.as_ref()), Found::default());
        let installed = edit(Harness::Claude, Some("/one"), &original, &mut found);
        let [mut edited, mut expected] =
            [document(&installed).get(&[]), settings].map(|value| value.unwrap_or(json!({})));
        let mut theirs = users_group();
        let starts = edited["hooks"]["SessionStart"].as_array_mut().unwrap();
        if place < 2 {
            starts.insert(place, theirs.clone());
        } else {
            starts[0]["hooks"].as_array_mut().unwrap().push(theirs["hooks"][0].clone());
            theirs.as_object_mut().unwrap().remove("matcher");
        }
        expected["hooks"]["SessionStart"] = json!([theirs]);
        for settings in [&mut edited, &mut expected] {
            settings["theme"] = "dark".into();
        }

        // Comments inside our containers rightly keep those containers, so leave them out here.
        let gaps = after.gaps.iter().map(|gap| if gap.contains('/') { "\n" } else { gap }).collect();
        let left = edit(Harness::Claude, None, &Style { gaps, ..after.clone() }.write(Some(&edited)), &mut found);
        prop_assert_eq!(document(&left).get(&[]), Some(expected.clone()));

        let left = events(&edit(Harness::Claude, None, &after.write(Some(&edited)), &mut found));
        prop_assert!(settings::our_entries(&left).is_empty());
        prop_assert_eq!(&left["SessionStart"], &expected["hooks"]["SessionStart"]);
    }
}
