//! Go imports folders, not files. A package's only file takes its importers along; a file that
//! leaves others behind splits its package, which is said.

use std::sync::Arc;

use lsphook_model::path::AbsPath;
use lsphook_workspace::files::text;

use super::package_name;
use crate::syntax::{Changes, Edit, FileMove, Hazard, ImportItem, Relocation, Source};

pub fn update(work: &FileMove<'_>) -> Changes {
    if work.relocation.old.is_dir() { update_folder(work) } else { update_file(work) }
}

/// A package that is named after its folder gets the new name, and its importers keep the old.
fn update_folder(work: &FileMove<'_>) -> Changes {
    let Relocation { old, new } = work.relocation;
    let mut changes = Changes::default();
    let (Some(old_path), Some(new_path)) = (import_path(old), import_path(new)) else {
        return changes.not_updated("there is no go.mod");
    };
    let old_name = work.relocation.old_name();
    let new_name = work.relocation.new_name();
    let mut alias = None;
    for source in work.moved.iter().filter(|source| source.file.parent().as_ref() == Some(old)) {
        if let Some(clause) = package_name(source)
            && source.slice(&clause).trim_end_matches("_test") == old_name
            && old_name != new_name
            && source.dialect.is_free_name(&new_name)
        {
            changes.edit(
                source,
                Edit::replace(clause.start..clause.start + old_name.len(), &new_name),
            );
            alias = Some(old_name.as_str());
        }
    }
    for source in work.importers.iter().chain(&work.moved) {
        for (_, item) in source.import_items() {
            match source.slice(&item.name).strip_prefix(&old_path) {
                Some("") => repoint(&mut changes, source, item, &new_path, alias),
                Some(rest) if rest.starts_with('/') => {
                    repoint(&mut changes, source, item, &format!("{new_path}{rest}"), None);
                }
                _ => {}
            }
        }
    }
    changes
}

/// Under its old name as an alias, no use of the package has to change.
fn repoint(
    changes: &mut Changes,
    source: &Source,
    item: &ImportItem,
    path: &str,
    alias: Option<&str>,
) {
    changes.edit(source, Edit::replace(item.name.clone(), path));
    if let (Some(alias), None) = (alias, &item.alias) {
        changes.edit(source, Edit::insert(item.range.start, format!("{alias} ")));
    }
}

fn update_file(work: &FileMove<'_>) -> Changes {
    let mut changes = Changes::default();
    let source = &work.moved[0];
    let from = work.relocation.old.join("..");
    let to = work.relocation.new.join("..");
    let Some(clause) = package_name(source).filter(|_| from != to) else { return changes };
    let left = others_in(work, &from);
    let joined = others_in(work, &to);

    let old_name = source.slice(&clause);
    let folder_name = to.file_name().unwrap_or_default().to_string_lossy();
    let mut hosts = joined.iter().filter_map(|host| Some(host.slice(&package_name(host)?)));
    let new_name = match hosts.find(|name| !name.ends_with("_test")) {
        Some(name) => name,
        None if old_name != "main" && source.dialect.is_free_name(&folder_name) => &folder_name,
        None => old_name,
    };
    let suffix = if old_name.ends_with("_test") { "_test" } else { "" };
    changes.edit(
        source,
        Edit::replace(clause, format!("{}{suffix}", new_name.trim_end_matches("_test"))),
    );

    let takes_package = left.iter().all(|other| is_test(&other.file));
    let (Some(old_path), Some(new_path), true) =
        (import_path(&from), import_path(&to), takes_package)
    else {
        return changes.not_updated(&format!(
            "the file leaves the package `{old_name}`, so uses between it and the rest need new qualifiers"
        ));
    };
    if !left.is_empty() {
        changes.gaps.push(format!("the tests of the package `{old_name}` stay behind"));
    }
    for importer in &work.importers {
        let item_for = |path: &str| {
            importer
                .import_items()
                .map(|(_, item)| item)
                .find(|item| importer.slice(&item.name) == path)
        };
        let Some(item) = item_for(&old_path) else { continue };
        let would_import_itself = importer.file.join("..") == to;
        if would_import_itself || (item_for(&new_path).is_some() && old_name == new_name) {
            changes.hazards.push((importer.spot(item.range.start), Hazard::Unverified));
        } else {
            let alias = Some(old_name).filter(|_| old_name != new_name);
            repoint(&mut changes, importer, item, &new_path, alias);
        }
    }
    changes
}

/// The Go files of a folder, but for the one that moves.
fn others_in(work: &FileMove<'_>, folder: &AbsPath) -> Vec<Arc<Source>> {
    let is_other = |file: &&AbsPath| {
        file.parent().as_ref() == Some(folder)
            && file.extension().is_some_and(|ending| ending == "go")
            && **file != work.relocation.old
    };
    work.files.iter().filter(is_other).filter_map(work.read).collect()
}

pub fn is_test(file: &AbsPath) -> bool {
    file.to_string_lossy().ends_with("_test.go")
}

pub fn import_path(folder: &AbsPath) -> Option<String> {
    folder.ancestors().find_map(|root| {
        let manifest = text::read(&root.join("go.mod")).ok()?;
        let module = manifest.lines().find_map(|line| line.trim().strip_prefix("module"))?;
        let module = module.split_whitespace().next()?.trim_matches('"');
        let within = folder.strip_prefix(&root).ok()?.display();
        Some(format!("{module}/{within}").trim_end_matches('/').to_owned())
    })
}
