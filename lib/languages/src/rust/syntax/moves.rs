//! Moves a module's file. Under a new parent, the `mod` line moves too, and the paths that the
//! server knows to mean the module are written from the crate's root.

use std::sync::Arc;

use anyhow::{Result, ensure};
use lsphook_model::path::AbsPath;

use crate::syntax::{Changes, Edit, FileMove, Hazard, Relocation, Source, Spot, whole_lines};

/// A module that holds a file's `mod` line, or could.
struct Parent {
    source: Arc<Source>,
    /// From the crate's root.
    path: Vec<String>,
    root: AbsPath,
}

/// The move of the module's own file. A folder goes with the file that holds its module.
fn module_file(work: &FileMove<'_>) -> Option<Relocation> {
    let Relocation { old, new } = work.relocation;
    if !old.is_dir() {
        return Some(Relocation { old: old.clone(), new: new.clone() });
    }
    let inside = Relocation { old: old.join("mod.rs"), new: new.join("mod.rs") };
    let beside = Relocation {
        old: old.join(old.with_extension("rs")),
        new: new.join(new.with_extension("rs")),
    };
    [inside, beside].into_iter().find(|file| file.old.exists())
}

pub fn declaration(work: &FileMove<'_>) -> Option<Spot> {
    declaring_parent(work, &module_file(work)?).map(|(line, _)| line)
}

fn declaring_parent(work: &FileMove<'_>, file: &Relocation) -> Option<(Spot, Parent)> {
    parents(work, &file.old).into_iter().find_map(|parent| {
        let mut mentions = parent.source.mentions(&file.old_name()).into_iter();
        Some((mentions.find(|spot| spot.is_marked("file_module"))?, parent))
    })
}

pub fn update(work: &FileMove<'_>) -> Result<Changes> {
    let mut changes = Changes::default();
    let Some(file) = module_file(work) else {
        return Ok(changes.not_updated("the folder is no module"));
    };
    let old_name = file.old_name();
    let new_name = file.new_name();
    let Some((line, from)) = declaring_parent(work, &file) else {
        return Ok(changes.not_updated(&format!("no `mod {old_name};` was found")));
    };
    ensure!(line.dialect().is_free_name(&new_name), "`{new_name}` cannot name a module");
    let mut hosts = parents(work, &file.new);
    hosts.retain(|parent| parent.root == from.root && parent.source.file != file.old);
    hosts.sort_by_key(|parent| parent.source.file != from.source.file);
    let Some(to) = hosts.into_iter().next() else {
        changes.hazards.push((line, Hazard::Unverified));
        return Ok(changes
            .not_updated("the new folder is no module of this crate; give it a `mod.rs` first"));
    };
    let uses = work.references.iter().filter(|spot| spot.spells(&old_name) && **spot != line);
    if to.source.file == from.source.file {
        for spot in uses.chain([&line]) {
            changes.edit(&spot.source, Edit::replace(spot.word_range(), &new_name));
        }
    } else {
        move_line(&mut changes, &line, &to, &new_name);
        for spot in uses {
            repoint(&mut changes, spot, &from, &to, &new_name);
        }
        if let Some(source) = (work.read)(&file.old) {
            anchor_supers(&mut changes, &source, &from);
        }
    }
    let children = Relocation { old: folder_of(&file.old), new: folder_of(&file.new) };
    for child in
        work.files.iter().filter(|child| child.starts_with(&children.old) && **child != file.old)
    {
        changes.renames.push((child.clone(), children.of(child)));
    }
    changes.renames.push((file.old, file.new));
    Ok(changes)
}

/// Where a module's children are.
pub fn folder_of(file: &AbsPath) -> AbsPath {
    if ["mod.rs", "lib.rs", "main.rs"].iter().any(|name| file.ends_with(name)) {
        file.join("..")
    } else {
        file.join(file.with_extension(""))
    }
}

/// The files that could declare this one.
fn parents(work: &FileMove<'_>, file: &AbsPath) -> Vec<Parent> {
    let folder = file.join(if file.ends_with("mod.rs") { "../.." } else { ".." });
    let is_root =
        |folder: &AbsPath| ["lib.rs", "main.rs"].iter().any(|name| folder.join(name).exists());
    let root = folder.ancestors().find(is_root).unwrap_or(folder.clone());
    let path = folder.strip_prefix(&root).into_iter().flatten();
    let path: Vec<_> = path.map(|name| name.to_string_lossy().into_owned()).collect();
    let files = match path.last() {
        None => [folder.join("lib.rs"), folder.join("main.rs")],
        Some(name) => [folder.join("mod.rs"), folder.join(format!("../{name}.rs"))],
    };
    let sources = files.iter().filter_map(work.read);
    sources.map(|source| Parent { source, path: path.clone(), root: root.clone() }).collect()
}

/// With its comments and attributes. Former siblings must still see the module.
fn move_line(changes: &mut Changes, line: &Spot, to: &Parent, name: &str) {
    let source = &line.source;
    let Some(definition) = line.definition() else { return };
    let attached =
        source.slice(&(source.with_comments(definition.extent.start)..definition.node.start));
    let mut keywords = source.slice(&(definition.node.start..line.offset));
    if !keywords.starts_with("pub") && !to.path.is_empty() {
        keywords = "pub mod ";
    }
    changes.edit(source, Edit::delete(whole_lines(source, definition.extent.clone())));

    let host = &to.source;
    let facts = host.facts();
    let last_module =
        facts.marked("file_module").iter().rfind(|name| facts.is_top_level(name.start));
    let header = facts.marked("file_comment").iter().chain(facts.marked("file_attribute"));
    let header =
        header.filter(|range| facts.is_top_level(range.start)).map(|range| range.end).max();
    let above = last_module.map(|name| name.end).or(header);
    let at = above.map_or(0, |end| host.line_start(host.line_of(end) + 1));
    let gap = if at > 0 && !host.as_str()[..at].ends_with('\n') { "\n" } else { "" };
    changes.edit(host, Edit::insert(at, format!("{gap}{attached}{keywords}{name};\n")));
}

/// Writes the path that ends at `spot` anew.
fn repoint(changes: &mut Changes, spot: &Spot, from: &Parent, to: &Parent, name: &str) {
    let source = &spot.source;
    let old_name = spot.word();
    let qualifiers: Vec<_> = std::iter::successors(spot.qualifier(), Spot::qualifier).collect();
    let start = qualifiers.last().unwrap_or(spot);
    let is_imported_here =
        source.import_items().any(|(_, item)| source.binding(item) == Some(old_name));
    if qualifiers.is_empty() && !spot.is_imported() && is_imported_here {
        // It goes through an import, which keeps the name.
        return;
    }
    let mut path = Vec::new();
    if let Some(prefix) = list_prefix(start) {
        if prefix != "crate" || qualifiers.len() != from.path.len() {
            return changes.hazards.push((spot.clone(), Hazard::Unverified));
        }
    } else if qualifiers.len() == from.path.len() + 1 && !["self", "super"].contains(&start.word())
    {
        path.push(start.word());
    } else {
        path.push("crate");
    }
    path.extend(to.path.iter().map(String::as_str));
    path.push(name);
    let mut text = path.join("::");
    let end = spot.word_range().end;
    let is_bound = source.import_items().any(|(_, item)| item.range.end == end);
    if is_bound && name != old_name {
        text += &format!(" as {old_name}");
    }
    changes.edit(source, Edit::replace(start.offset..end, text));
}

/// For a path in a list of imports, what stands before that list's braces.
fn list_prefix(start: &Spot) -> Option<&str> {
    let node = start.source.node(&start.word_range());
    let list =
        std::iter::successors(node, |node| node.parent()).find(|node| node.kind() == "use_list")?;
    let path = list.parent()?.child_by_field_name("path")?;
    Some(start.source.slice(&path.byte_range()))
}

/// In the moved file, `super` meant the old parent, except within an inline module.
fn anchor_supers(changes: &mut Changes, source: &Arc<Source>, from: &Parent) {
    let inline = source.facts().marked("inline_module");
    for spot in source.mentions("super") {
        let nesting = inline.iter().filter(|range| range.contains(&spot.offset)).count();
        let climbs = spot.after().split("::").take_while(|part| *part == "super").count();
        let mut edits = changes.edits.get(&source.file).into_iter().flatten();
        let is_done = edits.any(|edit| edit.range.contains(&spot.offset));
        if !spot.is_code() || spot.qualifier().is_some() || climbs <= nesting || is_done {
            continue;
        }
        let kept = from.path.len().saturating_sub(climbs - nesting - 1);
        let mut path = vec!["crate"];
        path.extend(from.path[..kept].iter().map(String::as_str));
        let end = spot.offset + climbs * "super::".len() - "::".len();
        changes.edit(source, Edit::replace(spot.offset..end, path.join("::")));
    }
}
