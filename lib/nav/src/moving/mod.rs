//! Moves a file or a folder and updates what imports it: with the server where it can, else by the language's
//! own rules. Whatever may still name the old path is listed.

mod go;
mod includes;
mod python;
mod python_imports;
mod rust;
pub mod symbol;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

use super::audit::{UNVERIFIED, for_review};
use super::edit::Draft;
use super::guide::{Feature, feature};
use super::inquiry::Inquiry;
use super::language::{Family, Language};
use super::lexer::Region;
use super::reach::Reach;
use super::source::{Source, Spot, sources_of};
use super::{Change, Reply};
use lsphook_checkers::lsp::{Operation, operations, uri_of};

const WILL_RENAME: Feature = feature(
    "workspace/willRenameFiles",
    "/workspace/fileOperations/willRename",
    "updating imports",
);

pub struct Move<'a, 'p> {
    inquiry: &'a Inquiry<'a>,
    draft: Draft<'a>,
    old: &'p AbsPath,
    new: &'p AbsPath,
    /// The source files that move.
    files: Vec<AbsPath>,
    /// Mentions of the old name that are known to be right after the move.
    cleared: Vec<Spot>,
    /// Mentions that are known to be wrong after it, or may well be.
    doubtful: Vec<Spot>,
}

pub async fn plan<'a>(
    inquiry: &'a Inquiry<'a>,
    old: &'a AbsPath,
    new: &'a AbsPath,
) -> Result<Reply> {
    let shown = inquiry.shown(old);
    ensure!(old == new || !new.starts_with(old), "{shown} cannot move into itself");
    ensure!(old != new, "{shown} is there already");
    // Refuses a move that cannot be made, before any server is asked.
    let mut bare = Draft::new(inquiry);
    bare.rename(old, new, &Value::Null)?;
    bare.finish()?;

    let mut files = vec![old.clone()];
    if old.is_dir() {
        files = inquiry
            .survey()
            .await?
            .sources
            .iter()
            .filter(|it| it.starts_with(old))
            .cloned()
            .collect();
    } else {
        inquiry.focus_on(old);
    }
    let mut families = Vec::new();
    for family in files.iter().map(|file| Language::of(file).family) {
        families.extend((!families.contains(&family)).then_some(family));
    }
    let mut work = Move {
        inquiry,
        files,
        draft: Draft::new(inquiry),
        old,
        new,
        cleared: Vec::new(),
        doubtful: Vec::new(),
    };
    let mut mentions = inquiry.mentions(&import_name(old)).await?;
    for family in &families {
        match family {
            Family::Python => python::update(&mut work).await?,
            Family::C => includes::update(&mut work).await?,
            Family::Go => go::update(&mut work).await?,
            Family::Rust => rust::update(&mut work).await?,
            Family::Data => {}
            Family::Script | Family::Other => work.ask_servers(*family, &mentions).await?,
        }
    }
    let Move { mut draft, cleared, doubtful, .. } = work;
    let is_edited = |spot: &Spot| {
        let line = spot.source.line_range(spot.line());
        spot.source
            .enclosure(spot.offset)
            .map_or(line, |it| it.0.clone())
            .any(|at| draft.touches(spot.file(), at))
    };
    let file_name = old.file_name().unwrap_or_default().to_string_lossy();
    let stays = old.parent() == new.parent() && import_name(old) == import_name(new);
    mentions.retain(|it| !cleared.contains(it) && !is_edited(it));
    let names_it = |spot: &Spot| match old.is_dir() {
        true => spot.after().starts_with(&format!("{file_name}/")),
        false => spot.after().starts_with(&*file_name),
    };
    let reason = |spot: &Spot| match spot.region() {
        _ if names_it(spot) && !spot.is_imported() => Some("names the file"),
        _ if stays || !families.contains(&spot.family()) => None,
        _ if spot.is_imported() && matches!(spot.family(), Family::Script | Family::Other) => {
            Some(UNVERIFIED)
        }
        Region::String if spot.before().ends_with(['/', '.', '"', '\'']) && !spot.is_imported() => {
            Some("string")
        }
        _ => None,
    };
    let mut leftovers: Vec<_> =
        mentions.iter().filter_map(|it| Some((it.clone(), reason(it)?))).collect();
    leftovers.extend(doubtful.into_iter().map(|spot| (spot, UNVERIFIED)));
    if !draft.within(old)?.is_empty() {
        draft.rename(old, new, &Value::Null)?;
    }
    let (plan, leftovers) = (draft.finish()?, for_review(leftovers));
    Ok(Reply::Change(Change { name: String::new(), plan, leftovers, notes: Vec::new() }))
}

impl Move<'_, '_> {
    /// Where a path will be.
    fn relocated(&self, path: &AbsPath) -> AbsPath {
        path.strip_prefix(self.old).map_or(path.clone(), |rest| self.new.join(rest))
    }

    fn sources(&self, family: Family) -> Result<Vec<Arc<Source>>> {
        let files = self.files.iter().filter(|file| Language::of(file).family == family);
        files.map(|file| self.inquiry.source(file)).collect()
    }

    /// Asks the file's own server, and those of other roots that mention it.
    async fn ask_servers(&mut self, family: Family, mentions: &[Spot]) -> Result<()> {
        let mut sources = self.sources(family)?;
        let own = match self.inquiry.checker_of(&sources[0].file).await {
            Ok(own) => own,
            Err(error) => return self.not_updated(&format!("{error:#}")),
        };
        let spec = own.launch().spec.clone();
        sources.extend(
            sources_of(mentions).into_iter().filter(|it| self.inquiry.takes(&spec, &it.file)),
        );
        for (checker, sources) in self.inquiry.sort(sources, |source| &source.file).await?.served {
            let mut guide = self.inquiry.guide(&checker).await?;
            guide.introduce(&sources).await?;
            guide.present(&sources[..1]).await?;
            let mut operations = match guide.require(WILL_RENAME) {
                Ok(()) => {
                    let file = json!({"oldUri": uri_of(self.old), "newUri": uri_of(self.new)});
                    operations(&guide.ask(WILL_RENAME, json!({"files": [file]})).await?)?
                }
                Err(_) if guide.reach == Reach::Projects => {
                    guide.edits_for_move(self.old, self.new).await?
                }
                Err(lack) => return self.not_updated(&lack.to_string()),
            };
            for operation in &mut operations {
                // Servers differ on which name the moved file's own edits have.
                if let Operation::Edit(path, _) = operation
                    && let Ok(rest) = path.strip_prefix(self.new)
                {
                    *path = self.old.join(rest);
                }
            }
            operations
                .retain(|it| Arc::ptr_eq(&checker, &own) || matches!(it, Operation::Edit(..)));
            self.draft.take(operations, guide.encoding)?;
            // An import that the server follows and leaves alone is of another file.
            let asked = |it: &&Spot| {
                it.is_imported() && sources.iter().any(|source| source.file == *it.file())
            };
            let imports: Vec<_> = mentions.iter().filter(asked).cloned().collect();
            let leads = guide.declarations(&imports, "").await?;
            let elsewhere = |to: &Spot| {
                // A module is given as its file's start, and a dangling import as itself.
                !to.file().starts_with(self.old)
                    && (to.offset == 0 || !to.is_imported())
                    && self.inquiry.is_listed(to.file())
            };
            let fine = imports
                .into_iter()
                .zip(leads)
                .filter(|(it, leads)| it.is_code() || leads.iter().any(elsewhere));
            self.cleared.extend(fine.map(|(import, _)| import));
        }
        Ok(())
    }

    /// The move goes ahead, flagged.
    fn not_updated(&self, reason: &str) -> Result<()> {
        self.inquiry.gap(format!("imports are not updated: {reason}"));
        Ok(())
    }
}

/// The word that an import of this file must hold.
fn import_name(file: &AbsPath) -> String {
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    match file.parent() {
        Some(folder) if Language::of(file).folder_files.contains(&&*stem(file)) => stem(&folder),
        _ => stem(file),
    }
}

/// The way from a folder to a file, with `..` where it must climb.
fn relative(folder: &Path, file: &Path) -> PathBuf {
    let shared = folder.iter().zip(file).take_while(|(a, b)| a == b).count();
    folder.iter().skip(shared).map(|_| "..".as_ref()).chain(file.iter().skip(shared)).collect()
}
