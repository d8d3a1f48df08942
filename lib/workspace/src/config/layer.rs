//! One file, read and checked against the schema. Every mistake has its line and a suggestion.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use serde_json::Value;
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::coerce::{closest, coerce};
use super::patterns::check_patterns;
use super::schema::Heading;
use super::values::Values;

const FILE_BYTES: u64 = 1 << 20;

/// Names that other tools, or a guess, give to our keys.
pub(super) const OTHER_NAMES: &[(&str, &str)] = &[
    ("max_diagnostics_per_file", "max_per_file"),
    ("max_diagnostics_per_turn", "max_per_report"),
    ("max_per_turn", "max_per_report"),
    ("minimum_severity", "min_severity"),
    ("attach_code_actions", "quick_fixes"),
    ("source_denylist", "deny_sources"),
    ("ignore", "exclude"),
    ("args", "command"),
    ("cmd", "command"),
    ("disabled", "enabled"),
    ("filetypes", "extensions"),
    ("init_options", "initialization_options"),
];

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub section: Heading,
    pub name: String,
    pub key: &'static str,
    pub value: Value,
    pub line: usize,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Layer {
    /// In the file's order.
    pub entries: Vec<Entry>,
    /// Lines, and what is wrong there.
    pub mistakes: Vec<(usize, String)>,
    pub is_unparsed: bool,
}

impl Layer {
    /// Keeps the sound entries of a faulty file too. Relative paths start at `folder`.
    pub fn parse(text: &str, folder: &Path) -> Self {
        let line_ends = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        let mut reader = Reader { line_ends, folder, layer: Self::default() };
        let (document, errors) = DeTable::parse_recoverable(text);
        reader.read_table(Heading::Top, "", document.get_ref());
        if let Some(error) = errors.iter().min_by_key(|error| error.span().map(|span| span.start)) {
            let line = reader.line(error.span().map_or(0, |span| span.start));
            reader.layer.mistakes = vec![(line, format!("not valid TOML: {}", error.message()))];
            reader.layer.is_unparsed = true;
        }
        reader.layer
    }

    /// Finds the servers and checks that neither this layer nor those `below` it define in full.
    pub fn check_servers(&mut self, below: &Values) {
        if self.mistakes.is_empty() {
            self.check_tables(Heading::Server, below);
            self.check_tables(Heading::Check, below);
            self.check_strategies(below);
        }
    }

    /// The strategies are those that the built-in servers have.
    fn check_strategies(&mut self, below: &Values) {
        let servers = below.tables(Heading::Server).filter(|(_, table)| table.built_in);
        let known: BTreeSet<_> = servers.filter_map(|(_, table)| table.text("strategy")).collect();
        for entry in self.entries.iter().filter(|entry| entry.key == "strategy") {
            let name = entry.value.as_str().unwrap_or_default();
            if !known.contains(name) {
                let names = Vec::from_iter(known.iter().copied()).join(", ");
                let example = closest(name, known.iter().copied()).unwrap_or("auto");
                let mistake = format!(
                    "`strategy` must be one of {names}, not {name:?}; write strategy = {example:?}"
                );
                self.mistakes.push((entry.line, mistake));
            }
        }
    }

    fn check_tables(&mut self, heading: Heading, below: &Values) {
        let kind = heading.name();
        let named = |section| below.tables(section).map(|(name, _)| name);
        let own = |section| self.entries.iter().filter(move |entry| entry.section == section);
        let languages: Vec<_> = named(Heading::Language)
            .chain(own(Heading::Language).map(|setting| &*setting.name))
            .collect();
        let mut seen: Vec<_> = named(heading).collect();
        for Entry { name, key, value, line, .. } in own(heading) {
            let ids = value.as_array().filter(|_| *key == "languages").into_iter().flatten();
            for id in ids.filter_map(Value::as_str).filter(|id| !languages.contains(id)) {
                let advice = closest(id, languages.iter().copied())
                    .map_or("give `extensions` instead".into(), |near| {
                        format!("did you mean `{near}`?")
                    });
                self.mistakes.push((*line, format!("unknown language `{id}`; {advice}")));
            }
            if seen.contains(&&**name) {
                continue;
            }
            seen.push(name);
            let has = |key| own(heading).any(|setting| setting.name == *name && setting.key == key);
            let lack = if !has("command") {
                match closest(name, named(heading)) {
                    Some(known) => format!("has no `command`; did you mean [{kind}.{known}]?"),
                    None => format!("has no `command`; add one, such as command = [{name:?}]"),
                }
            } else if !["extensions", "filenames", "languages", "step"].into_iter().any(has) {
                "has no files; add them, such as extensions = [\"rb\"]".to_owned()
            } else {
                continue;
            };
            self.mistakes.push((*line, format!("[{kind}.{name}] {lack}")));
        }
    }
}

/// What is wrong with this text as a user's file, one line each.
pub fn mistakes_in(text: &str, built_in: &super::BuiltIn) -> Vec<String> {
    let mut layer = Layer::parse(text, Path::new("/"));
    layer.check_servers(&built_in.values());
    check_patterns(&mut layer);
    layer.mistakes.iter().map(|(line, mistake)| format!("line {line}: {mistake}")).collect()
}

/// A small file's text, whatever its byte order mark says. Never opens a pipe or a device.
pub fn read_text(file: &Path) -> io::Result<String> {
    let metadata = std::fs::metadata(file)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than {FILE_BYTES} bytes")));
    }
    Ok(encoding_rs::UTF_8.decode(&std::fs::read(file)?).0.into_owned())
}

struct Reader<'a> {
    line_ends: Vec<usize>,
    folder: &'a Path,
    layer: Layer,
}

type Pair<'a, 'i> = (&'a Spanned<DeString<'i>>, &'a Spanned<DeValue<'i>>);

impl Reader<'_> {
    fn line(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|&end| end < offset) + 1
    }

    fn read_table(&mut self, section: Heading, name: &str, table: &DeTable<'_>) {
        for (spelled, value) in in_file_order(table) {
            let line = self.line(spelled.span().start);
            let key = spelled.get_ref().to_lowercase().replace('-', "_");
            let inner = Heading::ALL[1..]
                .iter()
                .find(|heading| section == Heading::Top && heading.name() == key);
            let outcome = match (inner, section.key(&key)) {
                (Some(&inner), _) => self.read_section(inner, value.get_ref()),
                (None, Some(key)) => coerce(key, json(value.get_ref()), self.folder).map(|value| {
                    let name = name.to_owned();
                    self.layer.entries.push(Entry { section, name, key: key.name, value, line });
                }),
                (None, None) => {
                    let (spelled, place) = (spelled.get_ref().escape_debug(), place(section, name));
                    Err(format!("unknown key `{spelled}` {place}; {}", advice(section, &key)))
                }
            };
            self.layer.mistakes.extend(outcome.err().map(|mistake| (line, mistake)));
        }
    }

    fn read_section(&mut self, section: Heading, value: &DeValue<'_>) -> Result<(), String> {
        let not_a_table =
            || format!("`{}` must be a table; put keys {}", section.name(), place(section, "NAME"));
        let table = value.as_table().ok_or_else(not_a_table)?;
        if !section.is_named() {
            self.read_table(section, "", table);
            return Ok(());
        }
        for (name, value) in in_file_order(table) {
            let (line, name) = (self.line(name.span().start), name.get_ref());
            match value.get_ref().as_table().filter(|_| !name.contains(char::is_control)) {
                Some(table) => self.read_table(section, name, table),
                None => {
                    let (name, place) = (name.escape_debug(), place(section, "NAME"));
                    let mistake = format!("`{name}` is not a named table; put keys {place}");
                    self.layer.mistakes.push((line, mistake));
                }
            }
        }
        Ok(())
    }
}

fn in_file_order<'a, 'i>(table: &'a DeTable<'i>) -> Vec<Pair<'a, 'i>> {
    let mut pairs: Vec<_> = table.iter().collect();
    pairs.sort_by_key(|(key, _)| key.span().start);
    pairs
}

fn place(section: Heading, name: &str) -> String {
    match section {
        Heading::Top => "at the top of the file".to_owned(),
        _ if section.is_named() => format!("in [{}.{name}]", section.name()),
        _ => format!("in [{}]", section.name()),
    }
}

fn advice(section: Heading, unknown: &str) -> String {
    let renamed = OTHER_NAMES.iter().find(|(other, _)| *other == unknown).map(|(_, ours)| *ours);
    let public = section.keys().iter().filter(|key| !key.meaning.is_empty());
    let mut known: Vec<_> = public.map(|key| key.name).collect();
    if section == Heading::Top {
        known.extend(Heading::ALL[1..].iter().map(|section| section.name()));
    }
    if let Some(home) = Heading::ALL.iter().copied().find(|heading| heading.key(unknown).is_some())
    {
        return format!("it belongs {}", place(home, "NAME"));
    }
    match renamed.filter(|name| known.contains(name)).or_else(|| closest(unknown, known.clone())) {
        Some(key) => format!("did you mean `{key}`?"),
        None => format!("the keys are {}", known.join(", ")),
    }
}

/// A number that JSON cannot hold becomes null, which no key accepts.
fn json(value: &DeValue<'_>) -> Value {
    match value {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Integer(it) => i64::from_str_radix(it.as_str(), it.radix()).ok().into(),
        DeValue::Float(it) => it.as_str().parse::<f64>().ok().into(),
        DeValue::Boolean(flag) => (*flag).into(),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Array(items) => items.iter().map(|item| json(item.get_ref())).collect(),
        DeValue::Table(table) => table
            .iter()
            .map(|(key, item)| (key.get_ref().to_string(), json(item.get_ref())))
            .collect(),
    }
}
