//! Moves one top-level symbol to another file, with the imports that this calls for.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use serde_json::Value;

use super::python::{dotted, module_of, root_of};
use super::python_imports::{Import, imports};
use super::{go, import_name};
use crate::audit::{UNVERIFIED, for_review};
use crate::delete::removal;
use crate::edit::{Draft, Edit, GUESSED, apply};
use crate::extent::{starts_line, with_comments};
use crate::inquiry::Inquiry;
use crate::language::{Family, Language};
use crate::reach::Reach;
use crate::references;
use crate::replace::definition;
use crate::resolve::{Intent, introduce_all, resolve};
use crate::source::{Source, Spot};
use crate::symbol::Symbol;
use crate::{Change, Leftover, Reply, Subject};
use lsphook_checkers::lsp::Operation;
use lsphook_workspace::files::text::{self, FileEncoding};

struct Transfer<'a> {
    inquiry: &'a Inquiry<'a>,
    symbol: Symbol,
    from: Arc<Source>,
    /// Of its definition.
    range: Range<usize>,
    /// Empty if the file is new.
    to: Arc<Source>,
    draft: Draft<'a>,
    leftovers: Vec<Leftover>,
}

pub async fn plan<'a>(
    inquiry: &'a Inquiry<'a>,
    subject: &Subject,
    file: &AbsPath,
) -> Result<Reply> {
    let symbol = resolve(inquiry, subject, Intent::Change).await?;
    let (Spot { source: from, .. }, range) =
        definition(inquiry, &symbol, subject.is_placed()).await?;
    let (name, shown, family) = (symbol.name.clone(), inquiry.shown(file), from.language.family);
    ensure!(from.file != *file, "`{name}` is in {shown} already");
    ensure!(Language::of(file).family == family, "{shown} is a file of another language");
    let is_outermost = starts_line(&from, range.start)
        && from.line_range(from.line_of(range.start)).start == range.start;
    ensure!(is_outermost, "`{name}` is part of another declaration, and cannot move alone");
    let (_, encoding) = text::decode(&text::read_bytes(&from.file)?)?;
    let is_legible = encoding != FileEncoding::Legacy
        || from.as_str()[with_comments(&from, range.start)..range.end].is_ascii();
    ensure!(is_legible, "{}: {GUESSED}", inquiry.shown(&from.file));
    let mut draft = Draft::new(inquiry);
    let to = if file.exists() {
        inquiry.source(file)?
    } else {
        Source::new(file.clone(), Text::default())
    };
    if !file.exists() {
        draft.take(
            vec![Operation::Create(file.clone(), Value::Null)],
            lsphook_model::text::Encoding::Utf8,
        )?;
    }
    let mut transfer = Transfer { inquiry, symbol, from, range, to, draft, leftovers: Vec::new() };
    match family {
        Family::Python => transfer.in_python().await?,
        Family::Go => transfer.in_go().await?,
        _ => transfer.by_server().await?,
    }
    Ok(Reply::Change(Change {
        leftovers: transfer.leftovers,
        ..Change::of(name, transfer.draft.finish()?)
    }))
}

impl Transfer<'_> {
    async fn by_server(&mut self) -> Result<()> {
        introduce_all(self.inquiry, &self.symbol.checker, &self.symbol.name).await?;
        let mut guide = self.inquiry.guide(&self.symbol.checker).await?;
        ensure!(
            guide.reach == Reach::Projects,
            "{} cannot move a symbol; `insert` and `delete` can do it in steps",
            guide.name()
        );
        guide.present(std::slice::from_ref(&self.from)).await?;
        let [start, end] = [self.range.start, self.range.end].map(|offset| self.from.spot(offset));
        let operations = guide.edits_for_transfer(&start, &end, &self.to.file).await?;
        self.draft.take(operations, guide.encoding)
    }

    fn text(&self) -> &str {
        &self.from.as_str()[with_comments(&self.from, self.range.start)..self.range.end]
    }

    /// Whether the definition has this name in its code, other than as a member.
    fn uses(&self, name: &str) -> bool {
        self.from.mentions_in(name, self.range.clone()).any(|it| it.is_code() && !it.is_accessed())
    }

    fn cut(&self) -> Edit {
        Edit { range: removal(&self.from, self.range.clone()), text: String::new() }
    }

    /// Within a package no use changes, and the server tidies both files' imports.
    async fn in_go(&mut self) -> Result<()> {
        ensure!(
            self.from.file.parent() == self.to.file.parent(),
            "in Go a symbol moves only within its package"
        );
        let Some(package) = self.from.go_package() else { bail!("the file has no package clause") };
        let mut text = self.to.as_str().to_owned();
        let head = match self.to.go_package() {
            Some(clause) => self.to.line_range(self.to.line_of(clause.offset) + 1).start,
            None => {
                text = format!("package {}\n", package.word());
                text.len()
            }
        };
        let needed = go::imports(&self.from)
            .into_iter()
            .filter(|(_, path)| go::imports(&self.to).iter().all(|(_, it)| it != path));
        let specs =
            needed.map(|(range, _)| &self.from.as_str()[range]).filter(|it| !it.starts_with("_ "));
        text.insert_str(head, &String::from_iter(specs.map(|spec| format!("import {spec}\n"))));
        let texts = [
            apply(self.from.as_str(), &[self.cut()])?,
            format!("{}\n\n{}\n", text.trim_end(), self.text()),
        ];
        let mut guide = self.inquiry.guide(&self.symbol.checker).await?;
        for (old, text) in [&self.from, &self.to].into_iter().zip(texts) {
            let new = guide
                .improve(Source::new(old.file.clone(), Text::new(text)), "source.organizeImports")
                .await?;
            self.draft.edit(
                &old.file,
                vec![Edit { range: 0..old.as_str().len(), text: new.as_str().into() }],
            )?;
        }
        Ok(())
    }

    async fn in_python(&mut self) -> Result<()> {
        let (name, home) = (self.symbol.name.clone(), python_module(&self.to.file));
        let (mut uses, mut leftovers) = references::find(self.inquiry, &mut self.symbol).await?;
        uses.retain(|it| *it.file() != self.from.file || !self.range.contains(&it.offset));
        let (mut needed, neighbours) = (self.python_imports(), self.python_neighbours().await?);
        let is_still_used = uses.iter().any(|it| *it.file() == self.from.file);
        if !neighbours.is_empty() {
            ensure!(
                !is_still_used,
                "the two files would import each other, as `{name}` uses `{}`",
                neighbours[0]
            );
            needed.push(format!(
                "from {} import {}",
                python_module(&self.from.file),
                neighbours.join(", ")
            ));
        }
        let back = is_still_used
            .then(|| after_imports(&self.from, &[format!("from {home} import {name}")]));
        self.draft.edit(&self.from.file, back.into_iter().chain([self.cut()]).collect())?;
        let end = self.to.as_str().trim_end().len();
        let gap = if end == 0 && needed.is_empty() {
            ""
        } else if end == 0 {
            "\n\n"
        } else {
            "\n\n\n"
        };
        let paste =
            Edit { range: end..self.to.as_str().len(), text: format!("{gap}{}\n", self.text()) };
        self.draft.edit(&self.to.file, vec![after_imports(&self.to, &needed), paste])?;
        let (module, mut doubtful) = (import_name(&self.from.file), Vec::new());
        for spot in uses.iter().filter(|it| *it.file() != self.from.file) {
            let text = spot.source.as_str();
            let is_from_it = |it: &Import| {
                it.origin
                    .clone()
                    .is_some_and(|origin| text[origin].rsplit('.').next() == Some(&module))
            };
            for import in imports(&spot.source).filter(is_from_it) {
                let Some(item) = import.names.iter().find(|it| it.name.start == spot.offset) else {
                    continue;
                };
                let statement = format!("from {home} import {}", &text[item.whole.clone()]);
                let statement = if *spot.file() == self.to.file { "" } else { &statement };
                self.draft.edit(spot.file(), import.replace(&spot.source, item, statement))?;
            }
            doubtful.extend(
                (spot.is_accessed()
                    && !is_still_used
                    && spot.before().ends_with(&format!("{module}.")))
                .then(|| (spot.clone(), UNVERIFIED)),
            );
        }
        leftovers.retain(|it| it.is_code);
        self.leftovers = [for_review(doubtful), leftovers].concat();
        Ok(())
    }

    /// The statements that import what the definition uses, as the new file must spell them.
    fn python_imports(&self) -> Vec<String> {
        let (text, mut statements) = (self.from.as_str(), Vec::new());
        for import in imports(&self.from).filter(|it| !self.range.contains(&it.range.start)) {
            let origin = import.origin.map(|it| &text[it]).map(|spelled| {
                match spelled.find(|it| it != '.').unwrap_or(spelled.len()) {
                    0 => spelled.to_owned(),
                    dots => python_module(
                        &self
                            .from
                            .file
                            .join("../".repeat(dots))
                            .join(spelled[dots..].replace('.', "/")),
                    ),
                }
            });
            for item in import.names.iter().map(|it| &text[it.whole.clone()]) {
                let bound =
                    item.rsplit(' ').next().and_then(|it| it.split('.').next()).unwrap_or_default();
                let is_there = self.to.mentions(bound).iter().any(Spot::is_imported)
                    || origin == Some(python_module(&self.to.file));
                if !is_there && (self.uses(bound) || origin.as_deref() == Some("__future__")) {
                    statements.push(
                        origin.as_ref().map_or(format!("import {item}"), |it| {
                            format!("from {it} import {item}")
                        }),
                    );
                }
            }
        }
        statements
    }

    /// The names that the definition uses of those declared beside it.
    async fn python_neighbours(&self) -> Result<Vec<String>> {
        let outline = self.inquiry.guide(&self.symbol.checker).await?.outline(&self.from).await?;
        let beside = outline.iter().filter(|it| it.path.len() == 1 && !self.range.contains(&it.at));
        Ok(beside.map(|it| it.name().to_owned()).filter(|name| self.uses(name)).collect())
    }
}

fn python_module(file: &AbsPath) -> String {
    let module = module_of(file);
    dotted(&module, &root_of(&module))
}

/// Puts these below a Python file's first run of imports, or below its docstring.
fn after_imports(source: &Arc<Source>, statements: &[String]) -> Edit {
    let first_code = source.words_in(0..source.as_str().len(), "@").find(|it| !it.is_imported());
    let limit = first_code.map_or(source.as_str().len(), |it| it.offset);
    let last = imports(source).map(|it| it.range.end).filter(|end| *end <= limit).last();
    let docstring = || {
        source
            .enclosure(source.as_str().len() - source.as_str().trim_start().len())
            .map(|(it, _)| it.end)
    };
    let at = last.or_else(docstring).map_or(0, |end| source.line_range(source.line_of(end)).end);
    let line = |it: &String| if at == 0 { format!("{it}\n") } else { format!("\n{it}") };
    Edit { range: at..at, text: statements.iter().map(line).collect() }
}
