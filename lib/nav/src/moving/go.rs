//! Go imports folders, not files. A package's only file takes its importers along; a file that
//! leaves others behind splits its package, which is said.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use lsphook_model::path::AbsPath;

use super::Move;
use super::import_name;
use crate::edit::Edit;
use crate::language::Family;
use crate::lexer::Region;
use crate::source::Source;

pub async fn update(work: &mut Move<'_, '_>) -> Result<()> {
    if work.old.is_dir() { update_folder(work).await } else { update_file(work).await }
}

/// A package that is named after its folder gets the new name, and its importers keep the old.
async fn update_folder(work: &mut Move<'_, '_>) -> Result<()> {
    let Some((old_path, new_path)) = import_path(work.old).zip(import_path(work.new)) else {
        return work.not_updated("there is no go.mod");
    };
    let (old_name, new_name, mut is_renamed) =
        (import_name(work.old), import_name(work.new), false);
    for source in
        work.sources(Family::Go)?.iter().filter(|it| it.file.parent().as_ref() == Some(work.old))
    {
        let clause =
            source.go_package().filter(|it| it.word().trim_end_matches("_test") == old_name);
        if let Some(clause) =
            clause.filter(|_| old_name != new_name && source.language.is_name(&new_name))
        {
            let range = clause.offset..clause.offset + old_name.len();
            work.draft.edit(&source.file, vec![Edit { range, text: new_name.clone() }])?;
            is_renamed = true;
        }
    }
    for importer in work.inquiry.containing(&old_path).await? {
        for (range, path) in imports(&importer) {
            let Some(rest) =
                path.strip_prefix(&old_path).filter(|it| it.is_empty() || it.starts_with('/'))
            else {
                continue;
            };
            let needs_alias =
                is_renamed && rest.is_empty() && importer.as_str()[range.clone()].starts_with('"');
            let alias = if needs_alias { format!("{old_name} ") } else { String::new() };
            let range = range.end - path.len() - 2..range.end;
            work.draft.edit(
                &importer.file,
                vec![Edit { range, text: format!("{alias}\"{new_path}{rest}\"") }],
            )?;
        }
    }
    Ok(())
}

/// Each imported path, and where it stands with its alias.
pub fn imports(source: &Source) -> Vec<(Range<usize>, &str)> {
    let is_declaration =
        |line: &str| ["func ", "type ", "var ", "const "].iter().any(|it| line.starts_with(it));
    let head = (1..=source.text.line_count())
        .take_while(|number| !is_declaration(source.text.line(*number)));
    let import = |number| {
        let spec = source
            .text
            .line(number)
            .trim_start()
            .trim_start_matches("import ")
            .trim_start_matches('(');
        let (start, (alias, rest)) =
            (source.line_range(number).end - spec.len(), spec.split_once('"')?);
        let (path, _) = rest.split_once('"')?;
        let is_import =
            source.language.family == Family::Go && source.region(start) != Region::Comment;
        is_import.then_some((start..start + alias.len() + path.len() + 2, path))
    };
    head.filter_map(import).collect()
}

async fn update_file(work: &mut Move<'_, '_>) -> Result<()> {
    let (Some(from), Some(to)) = (work.old.parent(), work.new.parent()) else { return Ok(()) };
    let source = work.inquiry.source(work.old)?;
    let Some(clause) = source.go_package().filter(|_| from != to) else { return Ok(()) };
    let survey = work.inquiry.survey().await?;
    let package_in = |folder: &AbsPath| -> Vec<Arc<Source>> {
        let is_part = |file: &&AbsPath| {
            let name = file.to_string_lossy();
            file.parent().as_ref() == Some(folder) && name.ends_with(".go") && *file != work.old
        };
        survey
            .sources
            .iter()
            .filter(is_part)
            .filter_map(|it| work.inquiry.source(it).ok())
            .collect()
    };
    let (left, joined) = (package_in(&from), package_in(&to));
    let old_name = clause.word();
    let folder_name = to.file_name().unwrap_or_default().to_string_lossy();
    let hosts = joined.iter().filter_map(|it| Some(it.go_package()?.word()));
    let new_name = match hosts.into_iter().find(|name| !name.ends_with("_test")) {
        Some(name) => name,
        None if old_name != "main" && source.language.is_name(&folder_name) => &folder_name,
        None => old_name,
    };
    let suffix = if old_name.ends_with("_test") { "_test" } else { "" };
    let range = clause.offset..clause.offset + old_name.len();
    let text = format!("{}{suffix}", new_name.trim_end_matches("_test"));
    work.draft.edit(work.old, vec![Edit { range, text }])?;

    let is_test = |file: &AbsPath| file.to_string_lossy().ends_with("_test.go");
    let paths = import_path(&from).zip(import_path(&to));
    let Some((old_path, new_path)) = paths.filter(|_| left.iter().all(|it| is_test(&it.file)))
    else {
        return work.not_updated(&format!(
            "the file leaves the package `{old_name}`, so uses between it and the rest need new \
             qualifiers"
        ));
    };
    if !left.is_empty() {
        work.inquiry.gap(format!("the tests of the package `{old_name}` stay behind"));
    }
    let quoted = format!("\"{old_path}\"");
    for importer in work.inquiry.containing(&quoted).await? {
        let Some(at) = importer.as_str().find(&quoted).filter(|_| importer.go_package().is_some())
        else {
            continue;
        };
        let lead = importer.as_str()[importer.line_range(importer.line_of(at)).start..at].trim();
        if joined
            .iter()
            .any(|it| it.file == importer.file || it.file.parent() == importer.file.parent())
            || importer.as_str().contains(&format!("\"{new_path}\"")) && old_name == new_name
        {
            work.doubtful.push(importer.spot(at));
            continue;
        }
        // Under its old name, no use of the package has to change.
        let needs_alias = ["", "import", "import ("].contains(&lead) && old_name != new_name;
        let alias = if needs_alias { format!("{old_name} ") } else { String::new() };
        let edit = Edit { range: at..at + quoted.len(), text: format!("{alias}\"{new_path}\"") };
        work.draft.edit(&importer.file, vec![edit])?;
    }
    Ok(())
}

fn import_path(folder: &AbsPath) -> Option<String> {
    folder.ancestors().find_map(|root| {
        let manifest = lsphook_workspace::files::text::read(&root.join("go.mod")).ok()?;
        let module = manifest.lines().find_map(|line| line.trim().strip_prefix("module"))?;
        let module = module.split_whitespace().next()?.trim_matches('"');
        let within = folder.strip_prefix(&root).ok()?.display();
        Some(format!("{module}/{within}").trim_end_matches('/').to_owned())
    })
}
