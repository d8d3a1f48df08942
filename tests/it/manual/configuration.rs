//! The tables of keys and languages, and the examples of configuration.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use lsphook_workspace::config::mistakes_in;
use lsphook_workspace::config::schema::{Heading, Key, Kind};
use serde_json::Value;

use super::assert_current;
use crate::support::{Sandbox, repository};

fn type_of(key: &Key) -> String {
    match key.kind {
        Kind::Flag => "boolean".into(),
        Kind::Number { most, .. } if most < 1_000_000 => format!("number, at most {most}"),
        Kind::Number { .. } => "number".into(),
        Kind::Choice(words) => format!("`{}`", words.join("`, `")),
        Kind::Text | Kind::Word => "string".into(),
        Kind::Path => "path".into(),
        Kind::List | Kind::Command | Kind::Extensions | Kind::Globs => "list".into(),
        Kind::Map | Kind::Tree => "table".into(),
    }
}

#[test]
fn the_key_reference_is_current() {
    let (mut text, mut described) = (String::new(), BTreeSet::new());
    for &section in Heading::ALL {
        let title = match section {
            Heading::Top => "At the top of the file".to_owned(),
            _ if section.is_named() => format!("`[{}.NAME]`", section.name()),
            _ => format!("`[{}]`", section.name()),
        };
        text +=
            &format!("\n### {title}\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n");
        let mut as_above = Vec::new();
        for key in section.keys().iter().filter(|key| !key.meaning.is_empty()) {
            let default = key.default_value().map(|it| format!("`{it}`")).unwrap_or_default();
            let row =
                format!("| `{}` | {} | {default} | {} |\n", key.name, type_of(key), key.meaning);
            if described.insert(row.clone()) { text += &row } else { as_above.push(key.name) }
        }
        if !as_above.is_empty() {
            text += &format!("\nThese keys are as above: `{}`.\n", as_above.join("`, `"));
        }
    }
    assert_current("docs/configuration.md", &text);
}

#[test]
fn the_language_table_is_current() {
    let list = Sandbox::new("").lsphook(&["servers", "--json"]).json();
    let name = |server: &Value| server["name"].as_str().unwrap().to_owned();
    let languages = |server: &Value| {
        let names = server["languages"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
        Vec::from_iter(names).join(", ")
    };
    let (verified, untested): (Vec<_>, Vec<_>) =
        list["servers"].as_array().unwrap().iter().partition(|it| it["verified"] == true);
    let mut by_language = BTreeMap::<_, Vec<_>>::new();
    for it in &verified {
        by_language.entry(languages(it)).or_default().push(name(it));
    }
    let mut text = "\n| Language | Verified servers |\n|---|---|\n".to_owned();
    text.extend(by_language.iter().map(|(it, names)| format!("| {it} | {} |\n", names.join(", "))));
    let untested = untested.into_iter().map(|it| format!("{} ({})", name(it), languages(it)));
    text += &format!("\nThese are untested: {}.\n", Vec::from_iter(untested).join(", "));
    assert_current("docs/languages.md", &text);
}

/// An example of another program's file says so in a first line such as `# pyproject.toml`.
#[test]
fn every_toml_example_is_sound() {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.chain([repository().join("README.md")]);
    let mut examples = 0;
    for page in pages.filter(|page| page.extension().is_some_and(|it| it == "md")) {
        for block in fs::read_to_string(&page).unwrap().split("```toml\n").skip(1) {
            let example = block.split("```").next().unwrap();
            let first = example.lines().next().unwrap_or_default();
            if first.starts_with('#') && first.ends_with(".toml") && !first.contains("lsphook") {
                example.parse::<toml::Table>().unwrap();
            } else {
                assert_eq!(
                    mistakes_in(example, &lsphook_languages::BUILT_IN),
                    [""; 0],
                    "in {}:\n{example}",
                    page.display()
                );
                examples += 1;
            }
        }
    }
    assert!(examples > 0);
}
