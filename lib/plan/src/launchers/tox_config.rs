//! tox's configuration, in its INI form and its TOML form.
//!
//! tox itself is not asked: a checkout seldom has it with the plugins that the project requires.

use std::path::Path;

use serde_json::Value;

use crate::files::{Files, entries, strings};
use crate::stage::Env;
use crate::words::{self, UNKNOWN};

/// Of settings that refer to settings.
const DEEPEST: usize = 12;
/// Of the names that one pattern with braces gives.
const MOST_NAMES: usize = 1000;

pub enum Config {
    /// Each section with its settings.
    Ini(Vec<(String, Vec<(String, String)>)>),
    Toml(Value),
}

/// One environment's view of the configuration.
pub struct Environment<'a> {
    pub config: &'a Config,
    pub name: &'a str,
    /// The folder of the configuration.
    pub root: &'a str,
    pub temporary: &'a str,
    pub arguments: &'a [String],
    pub env: &'a Env,
}

impl Config {
    /// `None` if the file holds no configuration of tox.
    pub fn read(files: &mut Files, path: &Path) -> Option<Self> {
        if path.extension().is_none_or(|ending| ending != "toml") {
            let text = files.text(path)?;
            let is_other = path.ends_with("setup.cfg") && !text.contains("[tox:tox]");
            return if is_other { None } else { Some(Self::parse_ini(&text)) };
        }
        let mut table = files.toml(path)?;
        if path.ends_with("pyproject.toml") {
            table = table["tool"].get("tox")?.clone();
        }
        Some(table["legacy_tox_ini"].as_str().map(Self::parse_ini).unwrap_or(Self::Toml(table)))
    }

    fn parse_ini(text: &str) -> Self {
        let mut sections: Vec<(String, Vec<(String, String)>)> = Vec::new();
        let mut key_indent = 0;
        for line in text.lines() {
            let code = line.split(" #").next().unwrap_or("").trim();
            if code.is_empty() || code.starts_with(['#', ';']) {
                continue;
            }
            let indent = line.len() - line.trim_start().len();
            let setting = sections.last_mut().and_then(|(_, settings)| settings.last_mut());
            if let Some((_, value)) = setting.filter(|_| indent > key_indent) {
                *value = format!("{value}\n{code}");
            } else if let Some(name) =
                code.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'))
            {
                sections.push((name.replace("tox:tox", "tox"), Vec::new()));
            } else if let (Some((key, value)), Some((_, settings))) =
                (code.split_once(['=', ':']), sections.last_mut())
            {
                settings.push((key.trim().to_owned(), value.trim().to_owned()));
                key_indent = indent;
            }
        }
        Self::Ini(sections)
    }

    /// `set_env` and `setenv` are the same key.
    fn ini_value(&self, section: &str, key: &str) -> Option<&str> {
        let Self::Ini(sections) = self else { return None };
        let sections =
            sections.iter().filter(|(name, _)| names_in(name).iter().any(|name| name == section));
        let mut settings = sections.flat_map(|(_, settings)| settings);
        settings
            .find(|(name, _)| name.replace('_', "") == key.replace('_', ""))
            .map(|(_, value)| &**value)
    }

    /// The environments that run when none is named.
    pub fn default_names(&self) -> Vec<String> {
        let names = match self {
            Self::Ini(_) => names_in(self.ini_value("tox", "env_list").unwrap_or("")),
            Self::Toml(table) => strings(table.get("env_list").unwrap_or(&table["envlist"])),
        };
        if names.is_empty() { vec!["py".into()] } else { names }
    }

    pub fn all_names(&self) -> Vec<String> {
        let declared: Vec<String> = match self {
            Self::Ini(sections) => sections
                .iter()
                .filter_map(|(name, _)| name.strip_prefix("testenv:"))
                .flat_map(names_in)
                .collect(),
            Self::Toml(table) => entries(&table["env"]).map(|(name, _)| name.clone()).collect(),
        };
        let mut names = self.default_names();
        for name in declared {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// The names that a setting of the form `key: a, b` or `key = a, b` gives for `key`, or for any key.
    pub fn mapped_names(&self, section: &str, setting: &str, key: Option<&str>) -> Vec<String> {
        let is_wanted = |name: &str| key.is_none_or(|key| key == name.trim());
        if let Self::Toml(table) = self {
            let table = if section == "tox" { table } else { &table[section] };
            return entries(&table[setting])
                .filter(|(name, _)| is_wanted(name))
                .flat_map(|(_, names)| strings(names))
                .collect();
        }
        let pairs = self
            .ini_value(section, setting)
            .unwrap_or("")
            .lines()
            .filter_map(|line| line.split_once([':', '=']));
        pairs.filter(|(name, _)| is_wanted(name)).flat_map(|(_, names)| names_in(names)).collect()
    }
}

impl Environment<'_> {
    /// The lines of a setting, or its items.
    pub fn list(&self, key: &str) -> Vec<String> {
        match self.config {
            Config::Ini(_) => {
                self.ini_setting(key, 0).unwrap_or_default().lines().map(str::to_owned).collect()
            }
            Config::Toml(_) => match self.toml_setting(self.name, key) {
                Value::Object(table) if !table.contains_key("replace") => {
                    let value = |value| strings(&self.resolve(value, 0)).join(" ");
                    table.iter().map(|(name, item)| format!("{name}={}", value(item))).collect()
                }
                Value::Bool(truth) => vec![truth.to_string()],
                other => strings(&self.resolve(other, 0)),
            },
        }
    }

    pub fn commands(&self, key: &str) -> Vec<Vec<String>> {
        match self.config {
            Config::Ini(_) => self.list(key).iter().map(|line| words::split(line)).collect(),
            Config::Toml(_) => {
                let commands = self.resolve(self.toml_setting(self.name, key), 0);
                commands.as_array().into_iter().flatten().map(strings).collect()
            }
        }
    }

    fn ini_setting(&self, key: &str, depth: usize) -> Option<String> {
        let own = format!("testenv:{}", self.name);
        let base = self.config.ini_value(&own, "base").unwrap_or("testenv");
        [&own, base]
            .iter()
            .find_map(|section| self.ini_text(section, key, depth).filter(|text| !text.is_empty()))
    }

    /// A value with only the lines whose factors this environment has, and with its substitutions made.
    fn ini_text(&self, section: &str, key: &str, depth: usize) -> Option<String> {
        let is_condition = |text: &str| {
            text.chars().all(|letter| letter.is_alphanumeric() || "!{},-._ ".contains(letter))
                && text.matches('{').count() == text.matches('}').count()
                && !text.replace(", ", ",").contains(' ')
        };
        let mut text = String::new();
        for line in self.config.ini_value(section, key)?.lines() {
            let line = match line.split_once(": ").filter(|(condition, _)| is_condition(condition))
            {
                Some((condition, rest)) if has_factors(self.name, condition) => rest,
                Some(_) => continue,
                None => line,
            };
            text +=
                &line.strip_suffix('\\').map_or(format!("{line}\n"), |start| format!("{start} "));
        }
        Some(self.substitute(text.trim(), depth))
    }

    fn toml_setting(&self, name: &str, key: &str) -> &Value {
        let Config::Toml(table) = self.config else { return &Value::Null };
        let mut settings = entries(&table["env"][name]).chain(entries(&table["env_run_base"]));
        settings
            .find(|(other, _)| other.replace('_', "") == key.replace('_', ""))
            .map_or(&Value::Null, |(_, value)| value)
    }

    /// Makes the substitutions and the `replace` tables of the TOML form.
    fn resolve(&self, value: &Value, depth: usize) -> Value {
        let Config::Toml(table) = self.config else { return Value::Null };
        match value {
            _ if depth > DEEPEST => Value::Null,
            Value::String(text) => self.substitute(text, depth).into(),
            Value::Array(items) => {
                let mut resolved = Vec::new();
                for item in items {
                    match self.resolve(item, depth + 1) {
                        Value::Array(inner) if item["extend"] == true => resolved.extend(inner),
                        _ if item == "{posargs}" => {
                            resolved.extend(self.arguments.iter().cloned().map(Value::from))
                        }
                        other => resolved.push(other),
                    }
                }
                resolved.into()
            }
            _ => match value["replace"].as_str() {
                Some("posargs") if !self.arguments.is_empty() => self.arguments.into(),
                Some("env") if self.env.contains_key(value["name"].as_str().unwrap_or("")) => {
                    self.env[value["name"].as_str().unwrap_or("")].as_str().into()
                }
                Some("posargs" | "env") => self.resolve(&value["default"], depth + 1),
                Some("ref") => {
                    let path = strings(&value["of"]);
                    let path = path.iter().skip_while(|key| *key == "tool" || *key == "tox");
                    let target = match (value["env"].as_str(), value["key"].as_str()) {
                        (Some(name), Some(key)) => self.toml_setting(name, key),
                        _ => path.fold(table, |table, key| &table[key]),
                    };
                    self.resolve(target, depth + 1)
                }
                Some(_) => UNKNOWN.into(),
                None => value.clone(),
            },
        }
    }

    fn substitute(&self, text: &str, depth: usize) -> String {
        let replaced = replace_braces(text, &|inner| self.value_of(inner, depth + 1));
        replaced.replace(r"\{", "{").replace(r"\}", "}")
    }

    /// What `{inner}` stands for. tox leaves what it does not know as it is.
    fn value_of(&self, inner: &str, depth: usize) -> Option<String> {
        if depth > DEEPEST {
            return Some(UNKNOWN.into());
        }
        if let Some((section, key)) = inner.strip_prefix('[').and_then(|rest| rest.split_once(']'))
        {
            let inherited = || {
                self.config.ini_value("testenv", key).filter(|_| section.starts_with("testenv:"))
            };
            return self
                .config
                .ini_value(section, key)
                .map(|_| section)
                .or(inherited().map(|_| "testenv"))
                .and_then(|section| self.ini_text(section, key, depth));
        }
        let (name, rest) = inner.split_once(':').unwrap_or((inner, ""));
        Some(match &*name.replace('_', "") {
            "" if inner == ":" => ":".into(),
            "/" => "/".into(),
            "posargs" if self.arguments.is_empty() => self.substitute(rest, depth),
            "posargs" => words::line(self.arguments),
            "env" => {
                let (variable, default) = rest.split_once(':').unwrap_or((rest, ""));
                self.env.get(variable).cloned().unwrap_or_else(|| self.substitute(default, depth))
            }
            "tty" => rest.split_once(':').map_or("", |(_, off)| off).into(),
            "toxinidir" | "toxroot" => self.root.into(),
            "envname" => self.name.into(),
            "envpython" | "basepython" => "python".into(),
            "envbindir" => format!("{}/bin", self.temporary),
            "envtmpdir" | "tempdir" | "envlogdir" | "toxworkdir" | "workdir" | "envdir" => {
                format!("{}/.tox", self.root)
            }
            "envsitepackagesdir" => UNKNOWN.into(),
            _ => return self.ini_setting(name, depth),
        })
    }
}

/// Replaces each outermost `{...}` for which `value_of` has a value.
pub fn replace_braces(text: &str, value_of: &dyn Fn(&str) -> Option<String>) -> String {
    let mut result = String::new();
    let mut rest = text;
    while let Some((before, inner, after)) = first_braces(rest) {
        result += before;
        let is_escaped = before.ends_with(['\\', '$']);
        result += &value_of(inner).filter(|_| !is_escaped).unwrap_or(format!("{{{inner}}}"));
        rest = after;
    }
    result + rest
}

fn first_braces(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once('{')?;
    let mut depth = 1;
    for (index, letter) in rest.char_indices() {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        if depth == 0 {
            return Some((before, &rest[..index], &rest[index + 1..]));
        }
    }
    None
}

/// The names in a list such as `lint, py3{12,13}-mypy`.
pub fn names_in(list: &str) -> Vec<String> {
    let mut depth = 0;
    let is_separator = |letter: char| {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        depth == 0 && (letter == ',' || letter == '\n')
    };
    let mut waiting: Vec<String> =
        list.split(is_separator).map(|name| name.trim().to_owned()).collect();
    waiting.reverse();
    let mut names = Vec::new();
    while let Some(pattern) = waiting.pop().filter(|_| names.len() < MOST_NAMES) {
        let Some((before, choices, after)) = first_braces(&pattern) else {
            names.extend(Some(pattern).filter(|name| !name.is_empty()));
            continue;
        };
        for choice in choices.rsplit(',').map(str::trim) {
            let range = choice
                .split_once('-')
                .and_then(|(low, high)| Some(low.parse::<u8>().ok()?..=high.parse().ok()?));
            match range {
                Some(range) => {
                    waiting.extend(range.rev().map(|number| format!("{before}{number}{after}")))
                }
                None => waiting.push(format!("{before}{choice}{after}")),
            }
        }
    }
    names
}

/// Whether an environment's name meets a condition such as `py312-!mypy,lint`.
pub fn has_factors(name: &str, condition: &str) -> bool {
    let has = |factor: &str| name.split('-').any(|own| own == factor);
    let meets = |factor: &str| {
        factor.strip_prefix('!').map_or_else(|| has(factor), |refused| !has(refused))
    };
    names_in(condition).iter().any(|factors| factors.split('-').all(meets))
}
