//! Moves a file or a folder, and updates what imports it or has a path to it: by the language's own
//! rules where it has them, else with the server. Whatever may still name the old path is listed.

use std::sync::Arc;

use anyhow::{Result, ensure};
use lsphook_checkers::checker::Checker;
use lsphook_languages::syntax::{
    Changes, Expansion, FileMove, Hazard, Region, Relocation, Source, Spot, sources_of,
};
use lsphook_lsp::{Operation, operations, uri_of};
use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

use super::client::{Client, Feature, feature};
use super::context::QueryContext;
use super::edit::Draft;
use super::hidden::SHOWN_AT_ONCE;
use super::leftover::{Reason, for_review, from_hazards};
use super::{Change, Reply, finish};

const WILL_RENAME: Feature = feature(
    "workspace/willRenameFiles",
    "/workspace/fileOperations/willRename",
    "updating imports",
);

struct Move<'a> {
    context: &'a QueryContext<'a>,
    relocation: Relocation,
    draft: Draft<'a>,
    /// The text files that move.
    moved: Vec<Arc<Source>>,
    /// Every mention of the name by which it is imported.
    mentions: Vec<Spot>,
    /// Imports that a server was asked about, and neither changed nor traced to another file.
    untraced: Vec<Spot>,
    /// Mentions in doc tests whose meaning the server has told.
    traced: Vec<Spot>,
    /// Other files that must move too.
    renames: Vec<(AbsPath, AbsPath)>,
    hazards: Vec<(Spot, Hazard)>,
}

pub async fn plan<'a>(
    context: &'a QueryContext<'a>,
    old: &AbsPath,
    new: &AbsPath,
) -> Result<Reply> {
    let shown = context.shown(old);
    ensure!(old != new, "{shown} is there already");
    ensure!(!new.starts_with(old), "{shown} cannot move into itself");
    // Refuses a move that cannot be made, before any server is asked.
    let mut bare = Draft::new(context);
    bare.rename(old, new, &Value::Null)?;
    bare.finish()?;

    let mut files = vec![old.clone()];
    if old.is_dir() {
        files = context.survey().await?.sources.clone();
        files.retain(|file| file.starts_with(old));
    } else {
        context.focus_on(old);
    }
    let relocation = Relocation { old: old.clone(), new: new.clone() };
    let mut work = Move {
        context,
        draft: Draft::new(context),
        moved: files.iter().filter_map(|file| context.source(file).ok()).collect(),
        mentions: context.mentions(&relocation.old_name()).await?,
        relocation,
        untraced: Vec::new(),
        traced: Vec::new(),
        renames: Vec::new(),
        hazards: Vec::new(),
    };
    let mut rest = work.moved.clone();
    rest.retain(|source| !source.dialect.is_data);
    while let Some(first) = rest.first().cloned() {
        let group = rest.extract_if(.., |source| source.is_same_language(&first)).collect();
        work.update_imports(group).await?;
    }
    work.update_paths()?;
    work.note_embedded_imports();
    let leftovers = for_review(work.leftovers());
    let Move { mut draft, mut renames, .. } = work;
    draft.verify()?;
    let notes = finish::format_changes(context, &mut draft, Some(new)).await?;
    renames.push((old.clone(), new.clone()));
    for (old, new) in renames {
        if !draft.within(&old)?.is_empty() {
            draft.rename(&old, &new, &Value::Null)?;
        }
    }
    Ok(Reply::Change(Change { leftovers, notes, ..Change::of(String::new(), draft.finish()?) }))
}

impl Move<'_> {
    /// For the moved files of one language.
    async fn update_imports(&mut self, moved: Vec<Arc<Source>>) -> Result<()> {
        let context = self.context;
        let first = moved[0].clone();
        let mut words = first.syntax.importer_words(&self.relocation, &moved);
        words.push(self.relocation.old_name());
        let mut importers =
            context.containing(&words.iter().map(String::as_str).collect::<Vec<_>>()).await?;
        importers.retain(|source| {
            source.dialect.is_data || !source.file.starts_with(&self.relocation.old)
        });
        let expansions = expansions_of(importers.iter().chain(&moved), &first);
        let expanded = |source: &Arc<Source>| {
            let own = expansions.iter().find(|expansion| expansion.original.file == source.file);
            own.map_or(source, |expansion| &expansion.expanded).clone()
        };
        let mut importers: Vec<_> = importers.iter().map(expanded).collect();
        importers.retain(|source| source.is_same_language(&first));
        let survey = context.survey().await?;
        let read = |file: &AbsPath| context.source(file).ok();
        let relocation = self.relocation.clone();
        let mut work = FileMove {
            relocation: &relocation,
            workspace: &context.access.workspace,
            files: &survey.sources,
            moved: moved.iter().map(expanded).collect(),
            importers,
            references: Vec::new(),
            read: &read,
        };
        if let Some(declaration) = first.syntax.module_declaration(&work) {
            match context.checker_of(&first.file).await {
                Ok(checker) => {
                    work.references = self.module_references(&checker, &declaration).await?;
                    let embedded = self.embedded_references(&checker, &declaration, &expansions);
                    work.references.extend(embedded.await?);
                }
                Err(error) => {
                    return self.take(Changes::default().not_updated(&format!("{error:#}")));
                }
            }
        }
        let Some(changes) = first.syntax.move_files(&work) else {
            return self.ask_servers(moved).await;
        };
        let mut changes = changes?;
        for expansion in &expansions {
            expansion.map_back(&mut changes);
        }
        self.take(changes)
    }

    fn take(&mut self, changes: Changes) -> Result<()> {
        for (file, edits) in changes.edits {
            self.draft.edit(&file, edits)?;
        }
        for gap in changes.gaps {
            self.context.gap(gap);
        }
        self.renames.extend(changes.renames);
        self.hazards.extend(changes.hazards);
        Ok(())
    }

    /// A part of a path that the server resolves to nothing, as in code that is switched off, is a hazard.
    async fn module_references(
        &mut self,
        checker: &Arc<Checker>,
        declaration: &Spot,
    ) -> Result<Vec<Spot>> {
        let context = self.context;
        let name = declaration.word();
        let references = context.client(checker).await?.references(declaration, name).await?;
        let separator = declaration.dialect().separator;
        let mut unseen = context.mentions(name).await?;
        unseen.retain(|spot| {
            let is_in_path =
                spot.before().ends_with(separator) || spot.after_word().starts_with(separator);
            is_in_path
                && spot.source.is_same_language(&declaration.source)
                && spot.is_code()
                && !references.contains(spot)
        });
        for (checker, mentions) in context.by_server(unseen, Spot::file).await?.served {
            let leads = context.client(&checker).await?.declarations(&mentions, "").await?;
            for (mention, declarations) in mentions.into_iter().zip(leads) {
                if declarations.is_empty() {
                    self.hazards.push((mention, Hazard::Unverified));
                }
            }
        }
        Ok(references)
    }

    /// The module's references in links, and in the expanded texts of doc tests.
    async fn embedded_references(
        &mut self,
        checker: &Arc<Checker>,
        declaration: &Spot,
        expansions: &[Expansion],
    ) -> Result<Vec<Spot>> {
        let mentions: Vec<_> = expansions
            .iter()
            .flat_map(|expansion| expansion.mentions(declaration.word()))
            .collect();
        let mut references = Vec::new();
        if mentions.is_empty() {
            return Ok(references);
        }
        let mut client = self.context.client(checker).await?;
        let mut module =
            client.declarations(std::slice::from_ref(declaration), "").await?.remove(0);
        module.push(declaration.clone());
        for batch in mentions.chunks(SHOWN_AT_ONCE) {
            let spots: Vec<_> = batch.iter().map(|(code, _)| code.clone()).collect();
            for source in sources_of(&spots) {
                client.pretend(source);
            }
            let leads = client.declarations(&spots, "").await;
            client.stop_pretending();
            for ((code, written), declarations) in batch.iter().zip(leads?) {
                if !declarations.is_empty() {
                    self.traced.push(written.clone());
                }
                // Each part of a link leads to the link's end, which then lies in what moves.
                let is_ours = |found: &Spot| {
                    let is_inside = found.file().starts_with(&self.relocation.old)
                        || found.file().starts_with(self.relocation.old.with_extension(""));
                    let is_qualifier = code.after_word().starts_with(code.dialect().separator);
                    module.contains(found) || (!code.is_code() && is_qualifier && is_inside)
                };
                if declarations.iter().any(is_ours) {
                    references.push(if code.is_code() { code } else { written }.clone());
                }
            }
        }
        Ok(references)
    }

    /// Asks the moved files' own server, and those of other roots that mention them.
    async fn ask_servers(&mut self, mut sources: Vec<Arc<Source>>) -> Result<()> {
        let context = self.context;
        let imports = self
            .mentions
            .iter()
            .filter(|spot| spot.source.is_same_language(&sources[0]) && spot.is_imported());
        self.untraced.extend(imports.cloned());
        // A folder's components may have another server than its scripts, which then come first.
        sources.sort_by_key(|source| source.syntax.code_ranges(&source.file, "").is_some());
        let own = match context.checker_of(&sources[0].file).await {
            Ok(own) => own,
            Err(error) => return self.take(Changes::default().not_updated(&format!("{error:#}"))),
        };
        let spec = own.launch().spec.clone();
        sources.extend(sources_of(&self.mentions));
        sources.retain(|source| context.takes(&spec, &source.file));
        for (checker, sources) in context.by_server(sources, |source| &source.file).await?.served {
            let mut client = context.client(&checker).await?;
            client.introduce(&sources).await?;
            client.present(&sources[..1]).await?;
            if let Err(lack) = client.require(WILL_RENAME)
                && client.project_requests(&sources[0]).is_none()
            {
                return self.take(Changes::default().not_updated(&lack.to_string()));
            }
            let mut operations = self.servers_edits(&mut client, &sources[0]).await?;
            operations.retain(|operation| {
                Arc::ptr_eq(&checker, &own) || matches!(operation, Operation::Edit(..))
            });
            self.draft.take(operations, client.encoding)?;
            self.trace_imports(&mut client, &sources).await?;
        }
        Ok(())
    }

    async fn servers_edits(
        &self,
        client: &mut Client<'_>,
        source: &Source,
    ) -> Result<Vec<Operation>> {
        let Relocation { old, new } = &self.relocation;
        let mut operations = match client.project_requests(source) {
            Some(requests) if !client.offers(WILL_RENAME) => {
                client.ask_for_edits(requests, requests.move_file(old, new)).await?
            }
            _ => {
                let file = json!({"oldUri": uri_of(old), "newUri": uri_of(new)});
                operations(&client.ask(WILL_RENAME, json!({"files": [file]})).await?)?
            }
        };
        // Servers differ on which name the moved file's own edits have.
        let back = Relocation { old: new.clone(), new: old.clone() };
        for operation in &mut operations {
            if let Operation::Edit(path, _) = operation {
                *path = back.of(path);
            }
        }
        Ok(operations)
    }

    /// An import that the server follows and leaves alone is of another file.
    async fn trace_imports(
        &mut self,
        client: &mut Client<'_>,
        sources: &[Arc<Source>],
    ) -> Result<()> {
        let is_served =
            |import: &mut Spot| sources.iter().any(|source| source.file == *import.file());
        let mut imports: Vec<_> = self.untraced.extract_if(.., is_served).collect();
        imports.retain(|import| !import.is_code());
        let leads = client.declarations(&imports, "").await?;
        // A module is given as its file's start, and a dangling import as itself.
        let is_elsewhere = |to: &Spot| {
            !to.file().starts_with(&self.relocation.old)
                && (to.offset == 0 || !to.is_imported())
                && self.context.is_listed(to.file())
        };
        for (import, declarations) in imports.into_iter().zip(leads) {
            if !declarations.iter().any(is_elsewhere) {
                self.untraced.push(import);
            }
        }
        Ok(())
    }

    /// Rewrites the relative paths that no server has: those of assets, mocks and URLs.
    fn update_paths(&mut self) -> Result<()> {
        let mut sources = sources_of(&self.mentions);
        sources.retain(|source| !source.file.starts_with(&self.relocation.old));
        let mut changes = Changes::default();
        for source in sources.iter().chain(&self.moved) {
            self.relocation.update_paths(source, &mut changes);
        }
        for (file, edits) in &mut changes.edits {
            edits.retain(|edit| !edit.range.clone().any(|offset| self.draft.touches(file, offset)));
        }
        self.take(changes)
    }

    /// An import in a doc test or a notebook stops the move, unless it is rewritten or understood.
    fn note_embedded_imports(&mut self) {
        let name = self.relocation.old_name();
        if self.relocation.old.parent() == self.relocation.new.parent()
            && name == self.relocation.new_name()
        {
            return;
        }
        let expansions = sources_of(&self.mentions)
            .into_iter()
            .filter_map(|source| source.syntax.expansion(&source));
        for expansion in expansions.filter(|expansion| expansion.is_run) {
            if !self.moved.iter().any(|moved| moved.is_same_language(&expansion.expanded)) {
                continue;
            }
            for (code, written) in expansion.mentions(&name) {
                let is_import = code.is_imported() || code.after_word().starts_with("::");
                let mut line = written.source.line_range(written.line());
                let is_settled = self.traced.contains(&written)
                    || line.any(|offset| self.draft.touches(written.file(), offset));
                if code.is_code() && is_import && !is_settled {
                    self.hazards.push((written, Hazard::Unverified));
                }
            }
        }
    }

    fn leftovers(&self) -> Vec<(Spot, Reason)> {
        let Relocation { old, new } = &self.relocation;
        let mut file_name = old.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if old.is_dir() {
            file_name.push('/');
        }
        let keeps_name = old.parent() == new.parent()
            && self.relocation.old_name() == self.relocation.new_name();
        let mut leftovers: Vec<_> = from_hazards(self.hazards.clone()).collect();
        for spot in self.mentions.iter().filter(|spot| !self.is_edited(spot)) {
            let is_ours =
                !keeps_name && self.moved.iter().any(|moved| moved.is_same_language(&spot.source));
            // A path that is known to be relative has been rewritten, if it leads to what moves.
            if spot.is_marked("path") {
                continue;
            }
            if spot.is_imported() {
                if is_ours && self.untraced.contains(spot) {
                    leftovers.push((spot.clone(), Reason::UNVERIFIED));
                }
            } else if spot.after().starts_with(&file_name) {
                leftovers.push((spot.clone(), Reason::NamesFile));
            } else if is_ours && spot.is_marked("mock") {
                leftovers.push((spot.clone(), Reason::Hazard(Hazard::Mock)));
            } else if is_ours
                && spot.region() == Region::String
                && spot.before().ends_with(['/', '.', '"', '\''])
            {
                leftovers.push((spot.clone(), Reason::String));
            }
        }
        leftovers
    }

    /// Whether the string that the spot is in, or else its line, has an edit.
    fn is_edited(&self, spot: &Spot) -> bool {
        let mut range = match spot.source.enclosure(spot.offset) {
            Some((range, _)) => range.clone(),
            None => spot.source.line_range(spot.line()),
        };
        range.any(|offset| self.draft.touches(spot.file(), offset))
    }
}

/// The expansions that hold code of the moved file's language. A doc test that does not parse could
/// hide the file's own imports, so its file is taken as it is.
fn expansions_of<'a>(
    sources: impl Iterator<Item = &'a Arc<Source>>,
    moved: &Source,
) -> Vec<Expansion> {
    let mut expansions: Vec<_> =
        sources.filter_map(|source| source.syntax.expansion(source)).collect();
    expansions.retain(|Expansion { original, expanded, .. }| {
        expanded.is_same_language(moved)
            && (original.dialect.is_data || !expanded.has_syntax_error())
    });
    expansions
}
