//! The caller's environment variables, which servers run with. Secrets never enter it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

const SECRET_WORDS: &[&str] =
    &["KEY", "KEYS", "CREDENTIAL", "CREDENTIALS", "AUTH", "BEARER", "HEADERS"];
/// These also count at the end of a word, as in `PGPASSWORD`.
const SECRET_ENDINGS: &[&str] = &["APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD"];

const GIT_KEY: &str = "GIT_CONFIG_KEY_";
/// These differ from one call to the next, or name folders that vanish with the caller.
const PASSING: &[&str] = &["_", "PWD", "OLDPWD", "SHLVL", "TMPDIR", "TMP", "TEMP"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Environment {
    variables: BTreeMap<String, String>,
    /// The names of the secrets.
    withheld: Vec<String>,
}

impl Environment {
    /// This process's variables, less secrets and those that `withhold` names.
    pub fn capture(withhold: impl Fn(&str) -> bool) -> Self {
        std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .filter(|(name, _)| !withhold(name))
            .collect()
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.variables.insert(name.to_owned(), value.to_owned());
    }

    pub fn withheld(&self) -> &[String] {
        &self.withheld
    }
}

impl FromIterator<(String, String)> for Environment {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(variables: I) -> Self {
        let mut variables: BTreeMap<_, _> = variables.into_iter().collect();
        variables.retain(|name, _| !PASSING.contains(&name.as_str()));
        blank_git_settings(&mut variables);
        let secrets =
            variables.extract_if(.., |name, _| is_secret(name) && !name.starts_with(GIT_KEY));
        Self { withheld: secrets.map(|(name, _)| name).collect(), variables }
    }
}

/// Git dies if one of its numbered settings is missing, and any but these may hold a password.
fn blank_git_settings(variables: &mut BTreeMap<String, String>) {
    let may_be_secret = |(name, key): (&String, &String)| {
        name.strip_prefix(GIT_KEY).filter(|_| !key.starts_with("safe.")).map(str::to_owned)
    };
    for number in Vec::from_iter(variables.iter().filter_map(may_be_secret)) {
        variables.insert(format!("{GIT_KEY}{number}"), "lsphook.withheld".into());
        variables.insert(format!("GIT_CONFIG_VALUE_{number}"), "true".into());
    }
}

fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    name.split('_').any(|word| {
        SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
    })
}
