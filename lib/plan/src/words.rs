//! Command lines as lists of words.

/// Stands for a value that only CI knows, such as a secret or a download's output.
pub const UNKNOWN: &str = "__lsphook_unknown__";
/// Stands for the files that a git hook is given.
pub const FILES: &str = "__lsphook_files__";

pub fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}

/// Splits as a shell does, or at spaces if a quote is left open.
pub fn split(line: &str) -> Vec<String> {
    shlex::split(line).unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect())
}

pub fn quote(word: &str) -> String {
    let is_safe = |letter: char| letter.is_alphanumeric() || "-_./=:,@+%".contains(letter);
    if !word.is_empty() && word.chars().all(is_safe) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

pub fn line(words: &[String]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

/// A script with arguments added to its last command.
pub fn with_arguments(script: &str, arguments: &[String]) -> String {
    format!("{} {}", script.trim_end(), line(arguments)).trim_end().to_owned()
}

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The options of a launcher, and the words that are left.
#[derive(Default)]
pub struct Options {
    flags: Vec<(String, String)>,
    /// The words that are no options.
    pub rest: Vec<String>,
    /// What follows `--`, if options were read from all the words.
    pub passed: Vec<String>,
}

impl Options {
    /// Reads up to the first word that is no option. `valued` lists the options that take a value.
    pub fn leading(words: &[String], valued: &str) -> Self {
        Self::read(words, valued, true)
    }

    /// Reads options wherever they stand, up to `--`.
    pub fn anywhere(words: &[String], valued: &str) -> Self {
        Self::read(words, valued, false)
    }

    fn read(words: &[String], valued: &str, only_leading: bool) -> Self {
        let takes_value = |flag: &str| valued.split_whitespace().any(|name| name == flag);
        let mut options = Self::default();
        let mut words = words.iter().cloned();
        while let Some(word) = words.next() {
            if word == "--" {
                let tail = if only_leading { &mut options.rest } else { &mut options.passed };
                tail.extend(words.by_ref());
            } else if !word.starts_with('-') || word == "-" {
                options.rest.push(word);
                if only_leading {
                    options.rest.extend(words.by_ref());
                }
            } else if takes_value(&word) {
                options.flags.push((word, words.next().unwrap_or_default()));
            } else {
                let attached = word.split_at_checked(2).filter(|(flag, _)| takes_value(flag));
                let (flag, value) = word.split_once('=').or(attached).unwrap_or((&word, ""));
                options.flags.push((flag.to_owned(), value.to_owned()));
            }
        }
        options
    }

    /// The values of the options that `names` lists.
    pub fn values(&self, names: &str) -> Vec<&str> {
        let is_named = |flag: &str| names.split_whitespace().any(|name| name == flag);
        self.flags.iter().filter(|(flag, _)| is_named(flag)).map(|(_, value)| &**value).collect()
    }

    pub fn value(&self, names: &str) -> Option<&str> {
        self.values(names).pop()
    }

    pub fn has(&self, names: &str) -> bool {
        self.value(names).is_some()
    }

    /// The first word that is no option, or the empty string.
    pub fn first(&self) -> &str {
        self.rest.first().map_or("", String::as_str)
    }

    pub fn after_first(&self) -> &[String] {
        self.rest.get(1..).unwrap_or_default()
    }

    /// Goes on after a subcommand, keeping the options so far.
    pub fn then(mut self, next: Self) -> Self {
        self.flags.extend(next.flags);
        Self { flags: self.flags, ..next }
    }
}
