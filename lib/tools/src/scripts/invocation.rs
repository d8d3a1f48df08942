//! One run of a tool in a script: its flags and its paths.

use lsphook_model::path::AbsPath;

use crate::survey::list;
use lsphook_workspace::config::{Selection, ServerSpec, wildcard};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

#[derive(Clone, Debug)]
pub struct Invocation {
    pub script: AbsPath,
    /// Where it presumably runs.
    pub folder: AbsPath,
    /// The words before the tool's name, such as variables that are set for it alone.
    pub lead: Vec<String>,
    pub arguments: Vec<String>,
    /// The files that a hook adds to its arguments.
    pub selection: Option<Selection>,
    /// The tool's name cannot be that of a task, as it is in `make mypy`.
    pub is_certain: bool,
}

impl Invocation {
    /// For people.
    pub fn reason(&self, workspace: &AbsPath) -> String {
        format!("run by {}", self.script.relative_to(workspace).display())
    }

    /// The values of a flag.
    pub fn values<'a>(&'a self, flags: &'a [&str]) -> impl Iterator<Item = &'a str> {
        let value_at = |at| flags.iter().find_map(|flag| self.value_at(at, flag));
        (0..self.arguments.len()).filter_map(value_at)
    }

    /// As `--flag value`, `--flag=value` or `-Fvalue` gives it, unless a variable does.
    fn value_at(&self, at: usize, flag: &str) -> Option<&str> {
        let value = match self.arguments[at].strip_prefix(flag)? {
            "" => self.arguments.get(at + 1)?,
            rest => rest.strip_prefix('=').or((flag.len() == 2).then_some(rest))?,
        };
        Some(value).filter(|value| !value.is_empty() && !value.contains(['$', '{']))
    }

    pub fn has(&self, words: &str) -> bool {
        format!(" {} ", self.arguments.join(" ")).replace('=', " ").contains(&format!(" {words} "))
    }

    pub fn has_any(&self, flags: &[impl AsRef<str>]) -> bool {
        flags.iter().any(|flag| self.has(flag.as_ref()))
    }

    /// Whether warnings fail it.
    pub fn is_strict(&self, spec: &ServerSpec) -> bool {
        self.has_any(&spec.grading.strict_flags)
    }

    /// The flags that match these patterns, in the script's order, since a later one may undo an
    /// earlier. One that ends in `=` comes with its value.
    pub fn flags(&self, patterns: &[String]) -> Vec<String> {
        let taken = |(at, word): (usize, &String)| {
            let truth = self.arguments.get(at + 1).filter(|it| *it == "true" || *it == "false");
            patterns.iter().find_map(|pattern| match pattern.strip_suffix('=') {
                Some(flag) => Some(vec![flag.into(), self.located(flag, self.value_at(at, flag)?)]),
                None => wildcard(pattern, word)
                    .then(|| [word].into_iter().chain(truth).cloned().collect()),
            })
        };
        self.arguments.iter().enumerate().filter_map(taken).flatten().collect()
    }

    /// The check may run in another folder, from which it must find the same settings.
    fn located(&self, flag: &str, value: &str) -> String {
        let path = self.folder.join(value);
        let is_settings = match flag {
            "--project" => path.exists(),
            _ => (flag.contains("config") || flag == "-c" || flag == "-p") && path.is_file(),
        };
        if is_settings { path.to_string() } else { value.to_owned() }
    }

    /// What the arguments that are no flag's value name on disk.
    pub fn paths(&self, valued: &[String]) -> Vec<AbsPath> {
        let previous = [""].into_iter().chain(self.arguments.iter().map(String::as_str));
        let is_valued = |flag: &str| {
            valued.contains(&format!("{flag}="))
                || ["exclude", "config", "ignore-p"]
                    .iter()
                    .any(|it| flag.starts_with('-') && flag.contains(it) && !flag.contains('='))
        };
        let is_free = |(word, before): &(&String, &str)| {
            !word.is_empty() && !word.starts_with(['-', '$']) && !is_valued(before)
        };
        let free = self.arguments.iter().zip(previous).filter(is_free);
        free.flat_map(|(word, _)| self.named_by(word)).filter(|path| path.exists()).collect()
    }

    /// A glob that reaches into folders stands for all of the folder that it starts in.
    fn named_by(&self, word: &str) -> Vec<AbsPath> {
        let Some(at) = word.find(WILDCARDS) else { return vec![self.folder.join(word)] };
        let (fixed, glob) = word.split_at(word[..at].rfind('/').map_or(0, |slash| slash + 1));
        let folder = self.folder.join(fixed);
        if glob.contains('/') || glob.contains("**") || !fixed.is_empty() {
            return vec![folder];
        }
        list(&folder).iter().filter(|it| wildcard(glob, it)).map(|it| folder.join(it)).collect()
    }
}
