//! Sets of file names. Matching allocates nothing, since it runs for every file of a workspace.

use std::collections::HashSet;
use std::path::Path;

#[derive(Clone, Debug, Default)]
pub struct Names {
    exact: HashSet<String>,
    extensions: HashSet<String>,
    wildcards: Vec<String>,
    /// Such as `.cargo/config.toml`.
    with_folder: Vec<String>,
}

impl Names {
    /// A `*` in a pattern stands for any text.
    pub fn new<'a>(patterns: impl IntoIterator<Item = &'a String>, extensions: &[String]) -> Self {
        let mut names =
            Self { extensions: extensions.iter().cloned().collect(), ..Self::default() };
        for pattern in patterns {
            match pattern.strip_prefix("*.").filter(|rest| !rest.contains('*')) {
                Some(extension) => drop(names.extensions.insert(extension.to_owned())),
                None if pattern.contains('/') => names.with_folder.push(pattern.clone()),
                None if pattern.contains('*') => names.wildcards.push(pattern.clone()),
                None => drop(names.exact.insert(pattern.clone())),
            }
        }
        names
    }

    pub fn union<'a>(sets: impl Iterator<Item = &'a Self>) -> Self {
        let mut all = Self::default();
        for set in sets {
            all.exact.extend(set.exact.iter().cloned());
            all.extensions.extend(set.extensions.iter().cloned());
            all.wildcards.extend(set.wildcards.iter().cloned());
            all.with_folder.extend(set.with_folder.iter().cloned());
        }
        for list in [&mut all.wildcards, &mut all.with_folder] {
            list.sort();
            list.dedup();
        }
        all
    }

    pub fn matches(&self, file: &Path) -> bool {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_in = |(folder, pattern): (&str, &str)| {
            wildcard(pattern, &name) && file.parent().is_some_and(|parent| parent.ends_with(folder))
        };
        self.matches_name(&name)
            || self.with_folder.iter().filter_map(|pattern| pattern.rsplit_once('/')).any(is_in)
    }

    /// Whether `folder`, whose entries are `listing`, holds one of these.
    pub fn found_in(&self, folder: &Path, listing: &[String]) -> bool {
        listing.iter().any(|name| self.matches_name(name))
            || self.with_folder.iter().any(|path| folder.join(path).exists())
    }

    fn matches_name(&self, name: &str) -> bool {
        self.exact.contains(name)
            || extensions(name).any(|extension| self.extensions.contains(extension))
            || self.wildcards.iter().any(|pattern| wildcard(pattern, name))
    }
}

/// The longest first: `blade.php`, then `php`.
pub fn extensions(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('.').map(|(at, _)| &name[at + 1..])
}

/// `*` stands for any text and `?` for one byte.
pub fn wildcard(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.as_bytes(), text.as_bytes());
    let (mut p, mut t, mut retry) = (0, 0, None);
    while t < text.len() {
        match (pattern.get(p), retry) {
            (Some(b'*'), _) => (p, retry) = (p + 1, Some((p + 1, t + 1))),
            (Some(&byte), _) if byte == b'?' || byte == text[t] => (p, t) = (p + 1, t + 1),
            (_, Some((after, from))) => (p, t, retry) = (after, from, Some((after, from + 1))),
            (_, None) => return false,
        }
    }
    pattern[p..].iter().all(|&byte| byte == b'*')
}
