//! The caller's environment variables, which servers run with. Secrets never enter it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

const SECRET_WORDS: &[&str] =
    &["KEY", "KEYS", "CREDENTIAL", "CREDENTIALS", "AUTH", "BEARER", "HEADERS"];
/// These also count at the end of a word, as in `PGPASSWORD`.
const SECRET_ENDINGS: &[&str] = &["APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD"];

/// These differ from one call to the next, or name folders that vanish with the caller.
const PASSING: &[&str] = &["_", "PWD", "OLDPWD", "SHLVL", "TMPDIR", "TMP", "TEMP"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Environment(BTreeMap<String, String>);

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
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

impl FromIterator<(String, String)> for Environment {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(variables: I) -> Self {
        let safe = |name: &str| !PASSING.contains(&name) && !is_secret(name);
        Self(variables.into_iter().filter(|(name, _)| safe(name)).collect())
    }
}

fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    name.split('_').any(|word| {
        SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
    })
}
