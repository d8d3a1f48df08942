//! Our entries in a harness's JSON settings. Only they are ever added, changed or removed, and
//! one that is right stays where it is, since Codex ties its trust to an entry's position.

use anyhow::{Result, bail};
use serde_json::{Map, Value, json};

use super::command::is_ours;
use super::json::Document;
use super::ledger::Found;

/// What one settings file should hold of ours.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    /// The path of the object whose keys are events.
    pub under: &'static [&'static str],
    /// Each event's array.
    pub events: Map<String, Value>,
    /// The top-level `version` that the harness requires.
    pub version: Option<Value>,
}

/// One hook in a settings file: an element of an event's array, or of a group in that array.
#[derive(Clone, Debug)]
pub struct Entry {
    pub event: String,
    pub index: usize,
    pub index_in_group: Option<usize>,
    /// Its group holds no other hook.
    alone: bool,
    pub matcher: Option<String>,
    pub hook: Value,
}

impl Entry {
    pub fn command(&self) -> &str {
        ["command", "bash", "powershell"]
            .iter()
            .find_map(|key| self.hook[key].as_str())
            .unwrap_or_default()
    }

    fn same_as(&self, other: &Self) -> bool {
        self.matcher == other.matcher && self.hook == other.hook
    }
}

/// Everyone's hooks, in order.
pub fn entries(events: &Map<String, Value>) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (event, elements) in events {
        for (index, element) in elements.as_array().into_iter().flatten().enumerate() {
            let group = element["hooks"].as_array();
            let hooks = group.map_or(std::slice::from_ref(element), Vec::as_slice);
            entries.extend(hooks.iter().enumerate().map(|(position, hook)| Entry {
                event: event.clone(),
                index,
                index_in_group: group.map(|_| position),
                alone: hooks.len() == 1,
                matcher: element["matcher"].as_str().map(str::to_owned),
                hook: hook.clone(),
            }));
        }
    }
    entries
}

pub fn events(document: &Document, under: &[&str]) -> Map<String, Value> {
    match document.get(under) {
        Some(Value::Object(events)) => events,
        _ => Map::new(),
    }
}

pub fn our_entries(events: &Map<String, Value>) -> Vec<Entry> {
    entries(events).into_iter().filter(|entry| is_ours(entry.command())).collect()
}

/// Makes our entries in `text` the wanted ones. `found` remembers what was the user's before.
pub fn reconcile(text: &str, wanted: &Wanted, found: &mut Found) -> Result<String> {
    let mut document = Document::parse(text)?;
    let present = our_entries(&events(&document, wanted.under));
    let desired = our_entries(&wanted.events);
    if present.is_empty() {
        found.parts.clear();
    }
    if !desired.is_empty() {
        prepare(&mut document, wanted, &present, found)?;
    }

    let mut names: Vec<&str> = wanted.events.keys().map(String::as_str).collect();
    for entry in &present {
        if !names.contains(&entry.event.as_str()) {
            names.push(&entry.event);
        }
    }
    for name in names {
        let of_event = |all: &[Entry]| -> Vec<Entry> {
            all.iter().filter(|entry| entry.event == name).cloned().collect()
        };
        let (have, want) = (of_event(&present), of_event(&desired));
        if have.len() == want.len() && have.iter().zip(&want).all(|(a, b)| a.same_as(b)) {
            continue;
        }
        let path = [wanted.under, &[name]].concat();
        let elements = wanted.events.get(name).and_then(Value::as_array).map_or(&[][..], |all| all);
        if document.get(&path).is_none() {
            document.append(wanted.under, Some(name), &elements.into())?;
        } else {
            rewrite_event(&mut document, &path, &have, elements)?;
            tidy(&mut document, &path, found)?;
        }
    }

    if desired.is_empty() && !present.is_empty() {
        unprepare(&mut document, wanted, found)?;
    }
    Ok(document.into_text())
}

/// Notes the user's containers, checks their types, and adds the outer ones that are missing.
fn prepare(
    doc: &mut Document,
    wanted: &Wanted,
    present: &[Entry],
    found: &mut Found,
) -> Result<()> {
    let objects = (0..=wanted.under.len()).map(|depth| (wanted.under[..depth].to_vec(), None));
    let arrays =
        wanted.events.keys().map(|name| ([wanted.under, &[name.as_str()]].concat(), Some(name)));
    for (path, event) in objects.chain(arrays) {
        let Some(value) = doc.get(&path) else {
            found.parts.remove(&path.join("/"));
            continue;
        };
        if !if event.is_some() { value.is_array() } else { value.is_object() } {
            let name = path.last().map_or("the top level".into(), |key| format!("`{key}`"));
            let kind = if event.is_some() { "a list" } else { "an object" };
            bail!("line {}: {name} is not {kind}", doc.line_of(&path));
        }
        if !present.iter().any(|entry| event.is_none_or(|name| entry.event == *name)) {
            found.parts.insert(path.join("/"), doc.blanks(&path).map(str::to_owned));
        }
    }

    if doc.get(&[]).is_none() {
        doc.add_root();
    }
    match (&wanted.version, doc.get(&["version"])) {
        (Some(version), None) => doc.append(&[], Some("version"), version)?,
        (Some(_), Some(_)) if present.is_empty() => {
            drop(found.parts.insert("version".into(), None))
        }
        _ => {}
    }
    if doc.get(wanted.under).is_none() {
        doc.append(&[], wanted.under.first().copied(), &json!({}))?;
    }
    Ok(())
}

fn unprepare(document: &mut Document, wanted: &Wanted, found: &Found) -> Result<()> {
    if !wanted.under.is_empty() {
        tidy(document, wanted.under, found)?;
    }
    // Hooks that the user has added since need the version too.
    let is_needed = !found.parts.contains_key("hooks") && document.get(wanted.under).is_some();
    let is_added = wanted.version.is_some() && !found.parts.contains_key("version");
    if is_added && !is_needed && document.get(&["version"]).is_some() {
        document.remove(&["version"])?;
    }
    tidy(document, &[], found)
}

fn rewrite_event(doc: &mut Document, path: &[&str], have: &[Entry], want: &[Value]) -> Result<()> {
    let in_place = have.iter().take_while(|entry| entry.alone).count().min(want.len());
    for (position, entry) in have.iter().enumerate().rev() {
        let index = entry.index.to_string();
        let element = [path, &[&index]].concat();
        let shares_group = doc.get(&[&element[..], &["hooks", "1"]].concat()).is_some();
        match entry.index_in_group {
            _ if position < in_place => doc.replace(&element, &want[position])?,
            Some(inner) if shares_group => {
                doc.remove(&[&element[..], &["hooks", &inner.to_string()]].concat())?;
            }
            _ => doc.remove(&element)?,
        }
    }
    want[in_place..].iter().try_for_each(|element| doc.append(path, None, element))
}

/// A container that is left empty goes, unless it was the user's.
fn tidy(document: &mut Document, path: &[&str], found: &Found) -> Result<()> {
    if document.blanks(path).is_some() {
        match found.parts.get(&path.join("/")) {
            Some(Some(blanks)) => document.set_blanks(path, blanks),
            Some(None) => {}
            None if path.is_empty() => document.remove_root(),
            None => document.remove(path)?,
        }
    }
    Ok(())
}
