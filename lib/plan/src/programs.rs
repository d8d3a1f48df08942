//! What a call does, as far as its words and the names around it say. The facts are in
//! `programs.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::words::base_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Static,
    Test,
    Build,
    Other,
}

#[derive(Deserialize)]
#[serde(from = "String")]
struct List(Vec<Vec<String>>);

#[derive(Deserialize)]
struct Purposes {
    r#static: List,
    tests: List,
    builds: List,
    others: List,
}

#[derive(Deserialize)]
struct Table {
    fixers: List,
    only_checking: List,
    emitters: List,
    #[serde(flatten)]
    programs: Purposes,
    names: Purposes,
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("programs.toml")).expect("the table is valid"));

impl From<String> for List {
    fn from(text: String) -> Self {
        let words = |entry: &str| entry.split_whitespace().map(str::to_owned).collect();
        Self(text.split(',').map(words).collect())
    }
}

impl List {
    /// The length of the longest entry that matches.
    fn longest(&self, words: &[String]) -> Option<usize> {
        self.0.iter().filter(|entry| entry_matches(entry, words)).map(Vec::len).max()
    }

    fn has(&self, word: &str) -> bool {
        self.0.iter().any(|entry| entry[0] == word)
    }
}

impl Purposes {
    fn lists(&self) -> [(Purpose, &List); 4] {
        [
            (Purpose::Static, &self.r#static),
            (Purpose::Test, &self.tests),
            (Purpose::Other, &self.others),
            (Purpose::Build, &self.builds),
        ]
    }
}

fn entry_matches(entry: &[String], words: &[String]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    if entry[0] != base_name(program) {
        return false;
    }
    let mut subcommands = arguments.iter().filter(|word| !word.starts_with('-'));
    entry[1..].iter().all(|wanted| {
        if wanted.starts_with('-') {
            arguments.contains(wanted)
        } else {
            subcommands.next() == Some(wanted)
        }
    })
}

pub fn purpose_of_call(words: &[String]) -> Option<Purpose> {
    let lists = TABLE.programs.lists();
    let matching =
        lists.iter().filter_map(|(purpose, list)| Some((list.longest(words)?, *purpose)));
    matching.max_by_key(|(length, _)| *length).map(|(_, purpose)| purpose)
}

/// What a name such as `lint:types` or `Run the tests` says.
pub fn purpose_of_name(name: &str) -> Option<Purpose> {
    let name = name.to_lowercase();
    let parts: Vec<&str> = name.split(|letter: char| !letter.is_alphanumeric()).collect();
    if parts.iter().any(|part| part.ends_with("lint")) {
        return Some(Purpose::Static);
    }
    let lists = TABLE.names.lists();
    let found = lists.iter().find(|(_, list)| parts.iter().any(|part| list.has(part)));
    found.map(|(purpose, _)| *purpose)
}

pub fn is_fixer(words: &[String]) -> bool {
    let only_checks = words.iter().any(|word| TABLE.only_checking.has(word))
        || (words[0] == "isort" && words.iter().any(|word| word == "-c"));
    TABLE.fixers.longest(words).is_some() && !only_checks
}

pub fn is_emitter(words: &[String]) -> bool {
    TABLE.emitters.longest(words).is_some() && !words.iter().any(|word| word == "--noEmit")
}

/// Whether the call only asks for a version or for help.
pub fn is_inquiry(words: &[String]) -> bool {
    let is_flag =
        |word: &String| ["--version", "-version", "--help", "-vV", "-Vv"].contains(&&**word);
    match &words[1..] {
        [only] if ["version", "-V", "help"].contains(&&**only) => true,
        [only] if only == "-v" => ["node", "npm", "tsc", "yarn", "pnpm"].contains(&&*words[0]),
        arguments => arguments.len() <= 3 && arguments.iter().any(is_flag),
    }
}

/// Whether the call looks for files that earlier commands have changed.
pub fn looks_for_changes(words: &[String]) -> bool {
    let mut operands = words[1..].iter().filter(|word| !word.starts_with('-'));
    match &*words[0] {
        "diff" | "cmp" => true,
        "git" => {
            let names_commits = words.iter().any(|word| {
                word.contains("..") && !word.contains("../")
                    || word.contains("origin/")
                    || word.contains("HEAD~")
                    || word.contains("HEAD^")
            });
            let compares =
                |word: &String| ["diff", "diff-files", "diff-index", "status"].contains(&&**word);
            let lists_changes = words.iter().any(|word| word == "ls-files")
                && words.iter().any(|word| word == "-m" || word == "--modified");
            (operands.any(compares) && !names_commits) || lists_changes
        }
        _ => false,
    }
}

/// The programs of the table, which get stand-ins from the start.
pub fn names() -> impl Iterator<Item = &'static str> {
    let lists = TABLE.programs.lists().map(|(_, list)| list);
    lists.into_iter().chain([&TABLE.fixers]).flat_map(|list| &list.0).map(|entry| &*entry[0])
}
