//! Rust: rust-analyzer renames a module within its parent. Under a new parent, the `mod` line moves
//! and the paths that the server knows to mean the module are written from the crate's root.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use lsphook_model::path::AbsPath;

use super::{Move, import_name};
use crate::edit::Edit;
use crate::extent::{definition_range, with_comments};
use crate::source::{Source, Spot};

/// The module that holds a file's `mod` line.
struct Parent {
    source: Arc<Source>,
    /// From the crate's root.
    path: Vec<String>,
    root: AbsPath,
}

pub async fn update(work: &mut Move<'_, '_>) -> Result<()> {
    if !work.old.is_dir() {
        return update_module(work).await;
    }
    // A folder goes with the file that holds its module.
    let names = [|it: &AbsPath| it.join("mod.rs"), |it: &AbsPath| it.join(it.with_extension("rs"))];
    let Some((old, new)) =
        names.iter().map(|name| (name(work.old), name(work.new))).find(|(old, _)| old.exists())
    else {
        return work.not_updated("the folder is no module");
    };
    let (draft, cleared) = (work.draft.clone(), Vec::new());
    let mut module = Move {
        inquiry: work.inquiry,
        old: &old,
        new: &new,
        files: Vec::new(),
        draft,
        cleared,
        doubtful: Vec::new(),
    };
    update_module(&mut module).await?;
    module.draft.rename(&old, &new, &Default::default())?;
    work.doubtful.append(&mut module.doubtful);
    work.draft = module.draft;
    Ok(())
}

async fn update_module(work: &mut Move<'_, '_>) -> Result<()> {
    let (old_name, new_name) = (import_name(work.old), import_name(work.new));
    let declared = parents(work, work.old).into_iter().find_map(|parent| {
        let mut mentions = parent.source.mentions(&old_name).into_iter();
        let is_line = |it: &Spot| {
            it.is_code()
                && it.before().ends_with("mod ")
                && it.after()[old_name.len()..].starts_with(';')
        };
        Some((mentions.find(is_line)?, parent))
    });
    let Some((line, from)) = declared else {
        return work.not_updated(&format!("no `mod {old_name};` was found"));
    };
    let language = line.source.language;
    anyhow::ensure!(
        language.is_name(&new_name) && !language.is_keyword(&new_name),
        "`{new_name}` cannot name a module"
    );
    let mut hosts = parents(work, work.new);
    hosts.retain(|parent| parent.root == from.root && parent.source.file != *work.old);
    hosts.sort_by_key(|parent| parent.source.file != from.source.file);
    let Some(to) = hosts.into_iter().next() else {
        work.doubtful.push(line);
        return work
            .not_updated("the new folder is no module of this crate; give it a `mod.rs` first");
    };
    let references = match work.inquiry.checker_of(work.old).await {
        Ok(checker) => work.inquiry.guide(&checker).await?.references(&line, &old_name).await?,
        Err(error) => return work.not_updated(&format!("{error:#}")),
    };
    // As in code that is switched off.
    let mut unseen = work.inquiry.mentions(&old_name).await?;
    unseen.retain(|it| {
        let is_in_path =
            it.before().ends_with("::") || it.after()[old_name.len()..].starts_with("::");
        it.family() == line.family() && it.is_code() && is_in_path && !references.contains(it)
    });
    for (checker, mentions) in work.inquiry.sort(unseen, Spot::file).await?.served {
        let leads = work.inquiry.guide(&checker).await?.declarations(&mentions, "").await?;
        work.doubtful.extend(
            mentions.into_iter().zip(leads).filter(|(_, to)| to.is_empty()).map(|(it, _)| it),
        );
    }
    let uses = references.into_iter().filter(|it| it.spells(&old_name) && *it != line);
    if to.source.file == from.source.file {
        for spot in uses.chain([line.clone()]) {
            replace(work, &spot, spot.offset..spot.offset + old_name.len(), new_name.clone())?;
        }
    } else {
        move_line(work, &line, &to, &new_name)?;
        for spot in uses {
            repoint(work, &spot, &from, &to, &new_name)?;
        }
        anchor_supers(work, &from)?;
    }
    let folder_of = |file: &AbsPath, name: &str| {
        let is_folder_file = file.ends_with("mod.rs");
        file.parent().map(|folder| if is_folder_file { folder } else { folder.join(name) })
    };
    if let Some((old, new)) = folder_of(work.old, &old_name).zip(folder_of(work.new, &new_name))
        && old != new
    {
        let survey = work.inquiry.survey().await?;
        for child in survey.sources.iter().filter(|it| it.starts_with(&old) && *it != work.old) {
            work.draft.rename(child, &new.join(child.strip_prefix(&old)?), &Default::default())?;
        }
    }
    Ok(())
}

fn replace(work: &mut Move<'_, '_>, spot: &Spot, range: Range<usize>, text: String) -> Result<()> {
    work.draft.edit(spot.file(), vec![Edit { range, text }])
}

/// The files that could declare this one.
fn parents(work: &Move<'_, '_>, file: &AbsPath) -> Vec<Parent> {
    let Some(folder) = file.ancestors().nth(if file.ends_with("mod.rs") { 2 } else { 1 }) else {
        return Vec::new();
    };
    let is_root =
        |folder: &AbsPath| ["lib.rs", "main.rs"].iter().any(|it| folder.join(it).exists());
    let root = folder.ancestors().find(is_root).unwrap_or(folder.clone());
    let path = folder.strip_prefix(&root).into_iter().flatten();
    let path: Vec<_> = path.map(|name| name.to_string_lossy().into_owned()).collect();
    let files = match path.last() {
        None => [folder.join("lib.rs"), folder.join("main.rs")],
        Some(name) => [folder.join("mod.rs"), folder.join(format!("../{name}.rs"))],
    };
    let sources = files.iter().filter_map(|file| work.inquiry.source(file).ok());
    sources.map(|source| Parent { source, path: path.clone(), root: root.clone() }).collect()
}

/// With its comments and attributes. Former siblings must still see the module.
fn move_line(work: &mut Move<'_, '_>, line: &Spot, to: &Parent, name: &str) -> Result<()> {
    let (source, text) = (&line.source, line.source.as_str());
    let range = definition_range(line, None);
    let start = with_comments(source, range.start);
    let own_line = source.line_range(line.line());
    let lead = &text[start..line.offset - "mod ".len()];
    let is_private = !text[own_line.start..line.offset].contains("pub") && !to.path.is_empty();
    let moved = format!("{lead}{}mod {name};\n", if is_private { "pub " } else { "" });
    let is_alone = range.end == own_line.end;
    let end = if is_alone { source.line_range(line.line() + 1).start } else { range.end };
    replace(work, line, start..end, String::new())?;

    let host = &to.source;
    let is_mod = |number: &u32| {
        let line = host.text.line(*number);
        line.ends_with(';')
            && (line.starts_with("mod ") || (line.starts_with("pub") && line.contains(" mod ")))
    };
    let is_header =
        |number: &u32| ["//!", "#!["].iter().any(|it| host.text.line(*number).starts_with(it));
    let numbers = 1..=host.text.line_count();
    let after = numbers.clone().rfind(is_mod).or(numbers.clone().rfind(is_header)).unwrap_or(0);
    let at = host.line_range(after + 1).start;
    let gap = if at > 0 && !host.as_str()[..at].ends_with('\n') { "\n" } else { "" };
    replace(work, &host.spot(at), at..at, format!("{gap}{moved}"))
}

/// Writes the path that ends at `spot` anew.
fn repoint(
    work: &mut Move<'_, '_>,
    spot: &Spot,
    from: &Parent,
    to: &Parent,
    name: &str,
) -> Result<()> {
    let is_path = |it: char| spot.source.language.is_word_character(it) || it == ':';
    let before = spot.before().trim_end_matches(is_path);
    let written: Vec<_> = spot.before()[before.len()..].split_terminator("::").collect();
    let end = spot.offset + spot.word().len();
    let is_leaf = spot.is_imported()
        && !spot.after()[spot.word().len()..].trim_start().starts_with([':', 'a']);
    let leaf = match is_leaf && name != spot.word() {
        true => format!("{name} as {}", spot.word()),
        false => name.to_owned(),
    };
    let is_listed = spot.is_imported() && before.trim_end().ends_with(['{', ',']);
    let imported_here = |it: &Spot| {
        it.is_imported() && it.is_code() && !it.after()[it.word().len()..].starts_with(':')
    };
    let head = if written.is_empty()
        && !spot.is_imported()
        && spot.source.mentions(spot.word()).iter().any(imported_here)
    {
        // It goes through an import, which keeps the name.
        return Ok(());
    } else if is_listed
        && written.len() == from.path.len()
        && before[..before.rfind('{').unwrap_or(0)].ends_with(" crate::")
    {
        None
    } else if is_listed {
        work.doubtful.push(spot.clone());
        return Ok(());
    } else if written.len() == from.path.len() + 1 && !["self", "super"].contains(&written[0]) {
        Some(written[0])
    } else {
        Some("crate")
    };
    let parts = head.into_iter().chain(to.path.iter().map(String::as_str)).chain([&*leaf]);
    replace(work, spot, before.len()..end, parts.collect::<Vec<_>>().join("::"))
}

/// In the moved file, `super` meant the old parent, except within an inline module.
fn anchor_supers(work: &mut Move<'_, '_>, from: &Parent) -> Result<()> {
    let source = work.inquiry.source(work.old)?;
    let mut inline = source.mentions("mod");
    inline.retain(Spot::is_code);
    let inline: Vec<_> = inline.iter().map(|spot| definition_range(spot, None)).collect();
    for spot in source.mentions("super") {
        let nesting = inline.iter().filter(|range| range.contains(&spot.offset)).count();
        let climbs = spot.after().split("::").take_while(|part| *part == "super").count();
        let is_done = work.draft.touches(spot.file(), spot.offset);
        if spot.is_code() && !spot.before().ends_with("::") && climbs > nesting && !is_done {
            let kept = from.path.len().saturating_sub(climbs - nesting - 1);
            let path = ["crate"].into_iter().chain(from.path[..kept].iter().map(String::as_str));
            let end = spot.offset + climbs * "super::".len() - "::".len();
            replace(work, &spot, spot.offset..end, path.collect::<Vec<_>>().join("::"))?;
        }
    }
    Ok(())
}
