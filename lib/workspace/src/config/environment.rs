//! The caller's environment variables, which servers and checks run with. Only what toolchains
//! need enters it, since no list of names can tell every secret.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::wildcard;
use crate::platform;

/// Settings of the system, of toolchains and of the build scripts that look for native libraries.
#[rustfmt::skip]
const NEEDED: &[&str] = &[
    // The system.
    "HOME", "LANG", "LANGUAGE", "LC_*", "LOGNAME", "LSPHOOK_*", "PATH", "SHELL", "TERM", "TZ", "USER", "XDG_*",
    "GIT_CONFIG_*", "GIT_TEST_*", "DYLD_*", "LD_*", "NIX_*", "*_DIR", "*_HOME", "*_PREFIX", "*_ROOT",
    // Version managers.
    "ASDF_*_VERSION", "MISE_*_VERSION", "MISE_ENV", "MISE_OFFLINE", "NODENV_VERSION", "PYENV_VERSION", "RBENV_VERSION",
    // C, and native libraries.
    "AR", "AR_*", "AS", "CC", "CC_*", "CPP", "CXX", "CXX_*", "FC", "LD", "NM", "RANLIB", "STRIP", "*FLAGS", "*FLAGS_*",
    "*_CC", "*_CXX", "*_DEPLOYMENT_TARGET", "*_DYNAMIC", "*_LIBS", "*_NO_PKG_CONFIG", "*_NO_VENDOR", "*_STATIC",
    "*_USE_PKG_CONFIG", "BINDGEN_*", "CMAKE_*", "PKG_CONFIG*", "SYSTEM_DEPS_*", "VCPKG*",
    // Rust.
    "CARGO_BUILD_*", "CARGO_INCREMENTAL", "CARGO_NET_OFFLINE", "CARGO_PROFILE_*", "CARGO_REGISTRIES_*_INDEX",
    "CARGO_REGISTRIES_*_PROTOCOL", "CARGO_TARGET_*", "PYO3_*", "RUSTC", "RUSTC_*", "RUSTDOC", "RUSTUP_TOOLCHAIN",
    "RUST_BACKTRACE", "RUST_MIN_STACK", "SQLX_OFFLINE",
    // Go.
    "CGO_*", "GO111MODULE", "GO386", "GOAMD64", "GOARCH", "GOARM*", "GODEBUG", "GOEXPERIMENT", "GOGC", "GOMAXPROCS",
    "GOMEMLIMIT", "GOOS", "GOPRIVATE", "GOWORK",
    // Python, JavaScript and others.
    "CONDA_DEFAULT_ENV", "DJANGO_SETTINGS_MODULE", "MYPYPATH", "PYRIGHT_PYTHON_*", "PYTHON*", "UV_PROJECT_ENVIRONMENT",
    "NODE_ENV", "NODE_OPTIONS", "NODE_PATH", "ESLINT_USE_FLAT_CONFIG", "BUNDLE_GEMFILE", "DOTNET_*", "MIX_ENV",
];
/// A name with one of these words is withheld, whatever else it matches.
const SECRET_WORDS: &[&str] =
    &["KEY", "KEYS", "CREDENTIAL", "CREDENTIALS", "AUTH", "BEARER", "HEADERS", "PASS", "PAT"];
/// These also count at the end of a word, as in `PGPASSWORD`.
const SECRET_ENDINGS: &[&str] = &["APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD"];

const GIT_KEY: &str = "GIT_CONFIG_KEY_";
/// These differ from one call to the next, or name folders that vanish with the caller.
const PASSING: &[&str] = &["_", "PWD", "OLDPWD", "SHLVL", "TMPDIR", "TMP", "TEMP"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Environment {
    variables: BTreeMap<String, String>,
    /// The names of the caller's other variables.
    withheld: Vec<String>,
}

impl Environment {
    /// This process's variables that toolchains need, less those that `withhold` names.
    pub fn capture(withhold: impl Fn(&str) -> bool) -> Self {
        platform::variables(withhold).into_iter().collect()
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
        let withheld = variables.extract_if(.., |name, value| !is_passed_on(name, value));
        Self { withheld: withheld.map(|(name, _)| name).collect(), variables }
    }
}

/// Git dies if one of its numbered settings is missing, and any but `safe.*` may hold a password.
fn blank_git_settings(variables: &mut BTreeMap<String, String>) {
    variables.remove("GIT_CONFIG_PARAMETERS");
    for (name, key) in variables.clone() {
        if let Some(number) = name.strip_prefix(GIT_KEY)
            && !key.starts_with("safe.")
        {
            variables.insert(format!("GIT_CONFIG_VALUE_{number}"), "true".into());
            variables.insert(name, "lsphook.withheld".into());
        }
    }
}

fn is_passed_on(name: &str, value: &str) -> bool {
    if name.starts_with(GIT_KEY) || platform::SYSTEM_VARIABLES.contains(&name) {
        return true;
    }
    if has_secret_word(name) || holds_credentials(value) {
        return false;
    }
    NEEDED.iter().any(|pattern| wildcard(pattern, name)) || names_places(value)
}

fn has_secret_word(text: &str) -> bool {
    let text = text.to_ascii_uppercase();
    text.split(|letter: char| !letter.is_ascii_alphanumeric()).any(|word| {
        SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
    })
}

/// As in `https://user:password@host` and `-Ddb.password=...`.
fn holds_credentials(value: &str) -> bool {
    value.split_whitespace().any(|word| {
        let host = word.split_once("://").and_then(|(_, rest)| rest.split('/').next());
        let key = word.rsplit_once('=').map(|(key, _)| key);
        host.is_some_and(|host| host.contains('@')) || key.is_some_and(has_secret_word)
    })
}

/// Whether the value is a path on this machine, or a list of them, as `OPENSSL_DIR` and `JAVA_HOME`
/// are. A cache's folder may not exist yet, so its top folder is enough. A secret in base64 can
/// start with a slash too, but not with a folder that exists.
fn names_places(value: &str) -> bool {
    let is_place = |path: &Path| {
        let top = path.ancestors().filter(|folder| folder.parent().is_some()).last();
        path.is_absolute() && top.is_some_and(Path::exists)
    };
    let mut paths = std::env::split_paths(value).filter(|path| path != Path::new("")).peekable();
    paths.peek().is_some() && paths.all(|path| is_place(&path))
}

#[cfg(test)]
mod tests {
    use super::is_passed_on;

    #[test]
    fn settings_of_toolchains_and_paths_are_passed_on() {
        for (name, value) in [
            ("CFLAGS", "-O2 -DLEVEL=3"),
            ("OPENSSL_STATIC", "1"),
            ("LIBFOO_INCLUDE_DIR", "/usr/include/foo"),
            ("LIBRARY_PATH", "/usr/lib:/usr/local/lib:"),
            ("GOFLAGS", "-tags=extra"),
        ] {
            assert!(is_passed_on(name, value), "{name}");
        }
    }

    #[test]
    fn everything_else_is_withheld() {
        for (name, value) in [
            ("DATABASE_URL", "postgres://app:dummy@localhost/app"),
            ("STRIPE_SK", "dummy"),
            ("SESSION_SALT", "/k3Jx9dummy/Qz=="),
            ("GOOGLE_APPLICATION_CREDENTIALS", "/usr/key.json"),
            ("CARGO_REGISTRIES_OWN_INDEX", "sparse+https://me:dummy@example.com/"),
            ("MAKEFLAGS", "DB_PASSWORD=dummy"),
        ] {
            assert!(!is_passed_on(name, value), "{name}");
        }
    }
}
