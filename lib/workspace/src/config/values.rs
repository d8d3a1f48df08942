//! The layers merged into one value per key. Every value knows where it came from.

use std::collections::BTreeMap;
use std::fmt;

use lsphook_model::path::AbsPath;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::layer::Entry;
use super::schema::Heading;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    BuiltIn,
    User { file: AbsPath, line: usize },
    Project { file: AbsPath, line: usize },
    CommandLine,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn => f.write_str("default"),
            Self::CommandLine => f.write_str("the command line"),
            Self::User { file, line } | Self::Project { file, line } => write!(f, "{file}:{line}"),
        }
    }
}

/// One key's value in force.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Given {
    pub section: Heading,
    /// The server's, the check's or the language's; else empty.
    pub name: String,
    pub key: &'static str,
    pub value: Value,
    /// The last layer that gave or added to the value.
    pub origin: Origin,
}

#[derive(Debug)]
pub(super) struct Table {
    section: Heading,
    name: String,
    values: BTreeMap<&'static str, (Value, Origin)>,
    pub built_in: bool,
}

impl Table {
    pub fn new(section: Heading, name: &str, built_in: bool) -> Self {
        let with_default = section.all_keys().filter(|key| !key.default.is_empty());
        let values = with_default
            .filter_map(|key| Some((key.name, (key.default_value()?, Origin::BuiltIn))))
            .collect();
        Self { section, name: name.to_owned(), values, built_in }
    }

    /// Tables merge key by key; any other value replaces the earlier one.
    pub fn set(&mut self, key: &'static str, value: &Value, origin: Origin) {
        let slot = self.values.entry(key).or_insert((Value::Null, Origin::BuiltIn));
        merge(&mut slot.0, value);
        slot.1 = origin;
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        debug_assert!(
            Heading::ALL.iter().any(|heading| heading.key(key).is_some()),
            "{key} is not in the schema"
        );
        self.values.get(key).map(|(value, _)| value)
    }

    pub fn origin(&self, key: &str) -> &Origin {
        self.values.get(key).map_or(&Origin::BuiltIn, |(_, origin)| origin)
    }

    pub fn is_check(&self) -> bool {
        self.section == Heading::Check
    }

    /// The keys that a user or a project has set.
    pub fn given_keys(&self) -> impl Iterator<Item = &'static str> {
        self.values
            .iter()
            .filter(|(_, (_, origin))| *origin != Origin::BuiltIn)
            .map(|(key, _)| *key)
    }

    pub fn flag(&self, key: &str) -> bool {
        self.get(key).and_then(Value::as_bool).unwrap_or_default()
    }

    pub fn number(&self, key: &str) -> u64 {
        self.get(key).and_then(Value::as_u64).unwrap_or_default()
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub fn choice<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        T::deserialize(self.get(key)?).ok()
    }

    pub fn list(&self, key: &str) -> Vec<String> {
        self.choice(key).unwrap_or_default()
    }

    pub fn map(&self, key: &str) -> BTreeMap<String, String> {
        self.choice(key).unwrap_or_default()
    }
}

#[derive(Debug)]
pub(super) struct Values(Vec<Table>);

impl Values {
    pub fn defaults() -> Self {
        let single = Heading::ALL.iter().copied().filter(|section| !section.is_named());
        Self(single.map(|section| Table::new(section, "", true)).collect())
    }

    pub fn apply(&mut self, entry: &Entry, origin: Origin) {
        let is_its = |table: &Table| table.section == entry.section && table.name == entry.name;
        let index = self.0.iter().rposition(is_its).unwrap_or_else(|| {
            self.0.push(Table::new(entry.section, &entry.name, origin == Origin::BuiltIn));
            self.0.len() - 1
        });
        if entry.key == "like" {
            let model = self.tables(entry.section).find(|(name, _)| entry.value == *name);
            let mut values = model.map(|(_, table)| table.values.clone()).unwrap_or_default();
            // These say where the other program applies, and not what it is like.
            values
                .retain(|key, _| !["configured_by", "group", "invoked_as", "probe"].contains(key));
            self.0[index].values.extend(values);
        }
        self.0[index].set(entry.key, &entry.value, origin);
    }

    pub fn table(&self, section: Heading) -> &Table {
        self.tables(section).next().expect("the defaults have every section without names").1
    }

    pub fn tables(&self, section: Heading) -> impl Iterator<Item = (&str, &Table)> {
        self.0
            .iter()
            .filter(move |table| table.section == section)
            .map(|table| (&*table.name, table))
    }

    pub fn settings(&self) -> impl Iterator<Item = Given> {
        self.0.iter().flat_map(|table| {
            table.section.all_keys().filter_map(|key| {
                let (value, origin) = table.values.get(key.name)?.clone();
                let (section, name) = (table.section, table.name.clone());
                Some(Given { section, name, key: key.name, value, origin })
            })
        })
    }

    /// Whatever their origins.
    pub fn same_as(&self, other: &Self) -> bool {
        let bare =
            |given: Given| (given.name, given.key, given.value, given.origin == Origin::BuiltIn);
        self.settings().map(bare).eq(other.settings().map(bare))
    }
}

fn merge(base: &mut Value, over: &Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, over) => *base = over.clone(),
    }
}
