//! Moves a declaration to another file of its package, where no use has to change.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::moves::is_test;
use super::{Go, package_name};
use crate::syntax::{Edit, Hazard, ImportItem, Refactoring, Source, SymbolMove, Texts};

/// A file whose name ends in one of these is built only for that system or processor.
const PLATFORMS: &str = "386 aix amd64 android arm arm64 darwin dragonfly freebsd illumos ios js \
    linux loong64 mips mips64 mips64le mipsle netbsd openbsd plan9 ppc64 ppc64le riscv64 s390x \
    solaris wasip1 wasm windows";

pub fn transfer(work: &SymbolMove<'_>) -> Result<Texts> {
    let from = work.from;
    ensure!(
        from.file.parent() == work.to.file.parent(),
        "in Go a symbol moves only within its package"
    );
    let package = from.slice(&package_name(from).context("the file has no package clause")?);
    let mut to = work.to.clone();
    match package_name(&to) {
        Some(name) => ensure!(to.slice(&name) == package, "the new file is of another package"),
        None => {
            let header: String =
                constraints(from).iter().map(|line| format!("{line}\n\n")).collect();
            to = to.with_text(format!("{header}package {package}\n{}", to.as_str()));
        }
    }
    ensure!(
        constraints(from) == constraints(&to) && builds(from) == builds(&to),
        "the two files are built under different conditions"
    );
    to = to.edited(&[work.paste_at_end(&to)])?;
    for (_, item) in from.import_items() {
        if is_needed(work, item) {
            to = add_import(&to, from, item)?;
        }
    }

    // `init` functions run in the order of their files' names.
    let mut hazards = Vec::new();
    if work.name() == "init" {
        hazards.push((from.spot(work.definitions[0].name.start), Hazard::LoadOrder));
    }
    Ok(Texts { sources: vec![from.edited(&work.cut())?, to], hazards })
}

fn is_needed(work: &SymbolMove<'_>, item: &ImportItem) -> bool {
    let from = work.from;
    match from.binding(item) {
        Some(name) => {
            Go.uses_of_import(from, item, name).iter().any(|spot| work.covers(spot.offset))
        }
        None => from.slice(&item.name) == "embed" && work.text().contains("//go:embed"),
    }
}

fn constraints(source: &Source) -> Vec<&str> {
    source.facts().marked("constraint").iter().map(|range| source.slice(range)).collect()
}

/// What the file's name says of when it is built.
fn builds(source: &Source) -> (bool, Vec<String>) {
    let stem = source.file.file_stem().unwrap_or_default().to_string_lossy();
    let parts = stem.trim_end_matches("_test").split('_').skip(1).collect::<Vec<_>>();
    let is_platform = |part: &&&str| PLATFORMS.split(' ').any(|platform| platform == **part);
    let platforms = parts.iter().rev().take_while(is_platform).map(|part| part.to_string());
    (is_test(&source.file), platforms.collect())
}

/// Copies an import, in order among those of its own group: the standard library's, or the rest.
fn add_import(to: &Arc<Source>, from: &Source, item: &ImportItem) -> Result<Arc<Source>> {
    let spec = from.slice(&item.range);
    let path = from.slice(&item.name);
    for (_, other) in to.import_items() {
        if to.binding(other) == from.binding(item) && to.slice(&other.name) == path {
            return Ok(to.clone());
        }
        if let Some(name) = from.binding(item).filter(|name| to.binding(other) == Some(name)) {
            bail!("`{name}` means another package in the new file");
        }
    }
    // cgo's import must stay by itself, below its comment.
    let Some(import) =
        to.facts().imports.iter().rfind(|import| !to.slice(&import.statement).ends_with("\"C\""))
    else {
        let clause = package_name(to).context("the new file has no package clause")?;
        let end = to.line_range(to.line_of(clause.end)).end;
        return to.edited(&[Edit::insert(end, format!("\n\nimport {spec}"))]);
    };
    let is_standard = |path: &str| !path.split('/').next().unwrap_or_default().contains('.');
    let order = |path: &str| (!is_standard(path), path.to_owned());
    let gap = |other: &ImportItem| {
        if is_standard(to.slice(&other.name)) == is_standard(path) { "\n\t" } else { "\n\n\t" }
    };
    let is_list = import.items.iter().all(|other| to.starts_line(other.range.start));
    if import.items.is_empty() || !is_list {
        let specs: String =
            import.items.iter().map(|other| format!("\t{}\n", to.slice(&other.range))).collect();
        if specs.is_empty() {
            return to.edited(&[Edit::replace(import.statement.clone(), format!("import {spec}"))]);
        }
        let list = Edit::replace(import.statement.clone(), format!("import (\n{specs})"));
        return add_import(&to.edited(&[list])?, from, item);
    }
    let next = import.items.iter().find(|other| order(to.slice(&other.name)) > order(path));
    let previous = import.items.iter().rfind(|other| order(to.slice(&other.name)) <= order(path));
    let edit = match (previous, next) {
        (Some(previous), next)
            if gap(previous) == "\n\t" || next.is_none_or(|next| gap(next) != "\n\t") =>
        {
            Edit::insert(
                to.line_range(to.line_of(previous.range.end)).end,
                format!("{}{spec}", gap(previous)),
            )
        }
        (_, next) => {
            let next = next.unwrap_or(&import.items[0]);
            Edit::insert(to.with_comments(next.range.start), format!("{spec}{}", gap(next)))
        }
    };
    to.edited(&[edit])
}
