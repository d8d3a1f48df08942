//! What all answers share: paths, caps, leftovers, gaps and refusals, as text and as JSON.

use std::time::Duration;

use lsphook_model::path::AbsPath;
use lsphook_model::plain::plain;
use lsphook_nav::{Item, Leftover, Place, Refused, Trace};
use serde_json::{Value, json};

use super::places::Places;
use crate::cli::Globals;
use crate::cli::output::{self, DOUBTFUL, FAILED, Failure};

pub const LISTED: usize = 50;
const CANDIDATES: usize = 20;
const LEFTOVERS: usize = 20;

pub struct Printer<'a> {
    pub globals: &'a Globals,
    /// Paths inside it are shown relative to it.
    pub base: &'a AbsPath,

    pub gaps: Vec<String>,
    pub trace: Trace,
}

impl<'a> Printer<'a> {
    pub fn new(globals: &'a Globals, places: &'a Places) -> Self {
        Self { globals, base: places.base(), gaps: Vec::new(), trace: Trace::default() }
    }

    pub fn path(&self, file: &AbsPath) -> String {
        file.relative_to(self.base).display().to_string()
    }

    /// `path:line: text`.
    pub fn line(&self, place: &Place) -> String {
        plain(&format!("{}:{}: {}", self.path(&place.file), place.line, place.text))
    }

    pub fn place(&self, Place { file, line, column, text }: &Place) -> Value {
        json!({"file": self.path(file), "line": line, "column": column, "text": text})
    }

    pub fn item(&self, item: &Item) -> Value {
        let Place { file, line, column, .. } = &item.place;
        let target = format!("{}:{line}:{column}", self.path(file));
        merged(
            self.place(&item.place),
            json!({"name": item.name, "kind": item.kind, "target": target}),
        )
    }

    pub fn capped<'b, T>(&self, all: &'b [T], usually: usize) -> &'b [T] {
        &all[..self.globals.limit_or(usually).min(all.len())]
    }

    /// The lines of the first few, and one that counts the rest.
    pub fn list<T>(&self, all: &[T], usually: usize, show: impl Fn(&T) -> String) -> Vec<String> {
        let shown = self.capped(all, usually);
        let mut lines: Vec<_> = shown.iter().map(show).collect();
        lines.dedup();
        if shown.len() < all.len() {
            lines.push(format!("... and {} more (--limit 0 lists all)", all.len() - shown.len()));
        }
        lines
    }

    /// Prints an answer in the form that was asked for, with what it may lack.
    pub fn finish(&self, mut lines: Vec<String>, object: Value, leftovers: Option<&[Leftover]>) {
        let review = leftovers.unwrap_or_default();
        if self.globals.json {
            let complete = self.gaps.is_empty() && !review.iter().any(|leftover| leftover.is_code);
            let mut object = merged(object, json!({"complete": complete, "incomplete": self.gaps}));
            if leftovers.is_some() {
                object = merged(object, self.leftover_object(review));
            }
            if self.globals.raw {
                object["raw"] = self.raw();
            }
            return output::json(&object);
        }
        if !review.is_empty() {
            let matches = if review.len() == 1 { "match is" } else { "matches are" };
            lines.push(format!(
                "{DOUBTFUL}{} text {matches} not included{DOUBTFUL:#}; review:",
                review.len()
            ));
            lines.extend(self.leftover_lines(review));
        }
        lines.extend(
            self.gaps.iter().map(|gap| format!("{DOUBTFUL}incomplete:{DOUBTFUL:#} {}", plain(gap))),
        );
        if self.globals.raw {
            lines.push(format!("raw: {}", plain(&self.raw().to_string())));
        }
        output::line(lines.join("\n"));
    }

    /// Lists the places that keep a change from being written.
    pub fn stop(&self, message: String, places: &[Leftover]) -> anyhow::Error {
        if !self.globals.json {
            output::line(self.leftover_lines(places).join("\n"));
        }
        Failure { message, data: self.leftover_object(places), code: FAILED }.into()
    }

    fn leftover_lines(&self, leftovers: &[Leftover]) -> Vec<String> {
        self.list(leftovers, LEFTOVERS, |Leftover { place, reason, .. }| {
            format!("{}  [{reason}]", self.line(place))
        })
    }

    fn leftover_object(&self, leftovers: &[Leftover]) -> Value {
        let object = |Leftover { place, reason, .. }: &Leftover| {
            merged(self.place(place), json!({"reason": reason}))
        };
        let listed: Value = self.capped(leftovers, LEFTOVERS).iter().map(object).collect();
        json!({"leftover_count": leftovers.len(), "leftovers": listed})
    }

    /// One answer as the server gave it, or several, each with its method.
    fn raw(&self) -> Value {
        let read = |result: &str| result.parse::<Value>().unwrap_or_default();
        match &self.trace.raw[..] {
            [(_, result)] => read(result),
            all => all
                .iter()
                .map(|(method, result)| json!({"method": method, "result": read(result)}))
                .collect(),
        }
    }

    pub fn debug(&self, total: Duration) {
        if self.globals.debug {
            for line in &self.trace.log {
                output::remark(plain(line));
            }
            let total = ("total".to_owned(), total);
            for (phase, time) in self.trace.phases.iter().chain([&total]) {
                output::remark(format_args!(
                    "{:>9.1} ms  {}",
                    time.as_secs_f64() * 1e3,
                    plain(phase)
                ));
            }
        }
    }

    pub fn refusal(&self, Refused { message, candidates, place }: Refused) -> Failure {
        let mut data = json!({});
        let mut lines = vec![plain(&message.split_whitespace().collect::<Vec<_>>().join(" "))];
        if !candidates.is_empty() {
            let shown = self.capped(&candidates, CANDIDATES).iter().map(|item| self.item(item));
            data = json!({"count": candidates.len(), "candidates": shown.collect::<Value>()});
            lines[0].push_str(". Give one of these targets:");
            lines.extend(self.list(&candidates, CANDIDATES, |item| {
                let target = self.item(item)["target"].take();
                let target = target.as_str().unwrap_or_default();
                let quoted =
                    shlex::try_quote(target).ok().filter(|_| target.contains(needs_quotes));
                let target = quoted.as_deref().unwrap_or(target);
                plain(&format!("{target}  {}  [{}, {}]", item.place.text, item.name, item.kind))
            }));
        }
        if let Some(place) = &place {
            data = merged(data, self.place(place));
            lines.push(self.line(place));
        }
        lines.extend(self.gaps.iter().map(|gap| format!("incomplete: {}", plain(gap))));
        if !self.gaps.is_empty() {
            data["incomplete"] = json!(self.gaps);
        }
        if self.globals.raw {
            data["raw"] = self.raw();
        }
        let message = if self.globals.json { message } else { lines.join("\n") };
        Failure { message, data, code: FAILED }
    }
}

fn needs_quotes(character: char) -> bool {
    !character.is_alphanumeric() && !"/._-:@+".contains(character)
}

pub fn merged(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

/// Several lines of source or documentation, indented so that none can pass for a place.
pub fn quoted(line: &str) -> String {
    format!("    {}", plain(&line.replace('\t', "    "))).trim_end().to_owned()
}
