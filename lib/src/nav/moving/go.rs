//! Go imports folders, not files. A package's only file takes its importers along; a file that
//! leaves others behind splits its package, which is said.

use std::sync::Arc;

use anyhow::Result;
use lsphook_model::path::AbsPath;

use super::Move;
use crate::nav::edit::Edit;
use crate::nav::source::Source;

pub async fn update(work: &mut Move<'_>) -> Result<()> {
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
        let manifest = crate::files::text::read(&root.join("go.mod")).ok()?;
        let module = manifest.lines().find_map(|line| line.trim().strip_prefix("module"))?;
        let module = module.split_whitespace().next()?.trim_matches('"');
        let within = folder.strip_prefix(&root).ok()?.display();
        Some(format!("{module}/{within}").trim_end_matches('/').to_owned())
    })
}
