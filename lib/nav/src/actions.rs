//! The server's own code actions: its refactorings for some lines, and its safe fixes for a file.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use lsphook_model::path::AbsPath;
use lsphook_model::plain::counted;
use serde_json::{Value, json};

use super::client::{Client, Feature, feature};
use super::context::QueryContext;
use super::edit::{Draft, Edit, apply, read_edits};
use super::outline::document;
use super::paths::Selection;
use super::{Change, Offer, Reply};
use lsphook_checkers::routing::Purpose;
use lsphook_languages::Language;
use lsphook_languages::syntax::Source;
use lsphook_lsp::{Operation, operations};

const ACTIONS: Feature = feature("textDocument/codeAction", "/codeActionProvider", "code actions");
const EXECUTE: &str = "workspace/executeCommand";
/// Some refactorings are offered only at a name, so each of a single line's first few is tried.
const TRIED_WORDS: usize = 12;

pub async fn offers(
    context: &QueryContext<'_>,
    file: &AbsPath,
    first: u32,
    last: u32,
) -> Result<Reply> {
    let source = context.source(file)?;
    let lines = source.as_str().lines().count();
    ensure!(last as usize <= lines, "{} has only {}", context.shown(file), counted(lines, "line"));
    let end = source.code_of_line(last).end;
    let start = source.code_of_line(first).start.min(end);
    let mut ranges = Vec::new();
    ranges.push(start..end);
    if first == last {
        let names = source.words_in(start..end).into_iter().filter(|word| !word.is_keyword());
        ranges.extend(names.take(TRIED_WORDS).map(|word| word.offset..word.offset));
    }
    let mut client = context.client(&context.checker_of(file).await?).await?;
    client.require(ACTIONS)?;
    client.present(std::slice::from_ref(&source)).await?;
    let mut offers = Vec::<Offer>::new();
    for range in ranges {
        for (title, operations) in client.actions(&source, range, "refactor").await? {
            let mut draft = Draft::new(context);
            // One that reaches outside the workspace is no offer.
            let Ok(plan) = draft.take(operations, client.encoding).and_then(|()| draft.finish())
            else {
                continue;
            };
            if !plan.steps.is_empty() && offers.iter().all(|offer| offer.plan != plan) {
                offers.push(Offer { title, finding: 0, plan });
            }
        }
    }
    Ok(Reply::Fixes { findings: vec![client.name().to_owned()], offers })
}

pub async fn fix_all(context: &QueryContext<'_>, paths: &[AbsPath]) -> Result<Reply> {
    let selection = Selection::of(context, paths).await?;
    let mut names = BTreeSet::new();
    let mut fixed = commands_fixes(context, &selection.files, &mut names).await?;
    let routed = context.access.route(selection.files.clone(), Purpose::Navigation).await?;
    for file in &selection.files {
        let is_served = routed.groups.iter().any(|(_, files)| files.contains(file));
        if !is_served && !fixed.contains_key(file) {
            let missing = routed.unavailable.iter().find(|(_, files)| files.contains(file));
            selection.pass_over(context, file, missing.map(|(why, _)| why.reason.clone()))?;
        }
    }
    // Each server works on what the one before it has made of the text.
    for (checker, files) in routed.groups {
        let mut client = context.client(&checker).await?;
        names.insert(client.name().to_owned());
        for file in files {
            let mut source = fixed.remove(&file).map_or_else(|| context.source(&file), Ok)?;
            for kind in ["source.fixAll", "source.removeUnusedImports", "source.organizeImports"] {
                source = client.improve(source, kind).await?;
            }
            client.stop_pretending();
            fixed.insert(file, source);
        }
    }
    let mut draft = Draft::new(context);
    for source in fixed.values() {
        draft.rewrite(source)?;
    }
    Ok(Reply::Change(Change::of(selection.title(context, names), draft.finish()?)))
}

/// A command gives its fixes along with its findings. Adds the names of those that ran.
async fn commands_fixes(
    context: &QueryContext<'_>,
    files: &[AbsPath],
    names: &mut BTreeSet<String>,
) -> Result<BTreeMap<AbsPath, Arc<Source>>> {
    let mut edits = BTreeMap::<AbsPath, Vec<Edit>>::new();
    for (checker, files) in context.access.route(files.to_vec(), Purpose::Diagnostics).await?.groups
    {
        let spec = checker.launch().spec.clone();
        if spec.is_server() {
            continue;
        }
        let mut answers =
            context.access.answers(&checker, &files).await.with_context(|| spec.name.clone())?;
        names.insert(spec.name.clone());
        let projects = Language::of_checker(&spec).projects;
        for file in files {
            let source = context.source(&file)?;
            let accepted = edits.entry(file.clone()).or_default();
            for seen in answers.remove(&file).unwrap_or_default().seen {
                let fix =
                    seen.finding.fixes.first().filter(|_| projects.has_safe_fix(&seen.finding));
                let mut all = accepted.clone();
                for splice in
                    fix.iter().flat_map(|fix| &fix.edits).filter(|splice| splice.file == file)
                {
                    let range = source.text.offset(splice.start)..source.text.offset(splice.end);
                    all.push(Edit::replace(range, &splice.text));
                }
                if apply(source.as_str(), &all).is_ok() {
                    *accepted = all;
                }
            }
        }
    }
    let mut fixed = BTreeMap::new();
    for (file, edits) in edits {
        let source = context.source(&file)?;
        fixed.insert(file, source.with_text(apply(source.as_str(), &edits)?));
    }
    Ok(fixed)
}

impl Client<'_> {
    /// The text after the server's first action of this kind on the whole of it.
    pub async fn improve(&mut self, source: Arc<Source>, kind: &str) -> Result<Arc<Source>> {
        if !self.offers(ACTIONS) {
            return Ok(source);
        }
        self.pretend(source.clone());
        let first = self.actions(&source, 0..source.as_str().len(), kind).await?.into_iter().next();
        let mut edits = Vec::new();
        for operation in first.into_iter().flat_map(|(_, operations)| operations) {
            if let Operation::Edit(file, raw) = operation
                && file == source.file
            {
                edits.extend(read_edits(&raw, &source.text, self.encoding)?);
            }
        }
        Ok(source.with_text(apply(source.as_str(), &edits)?))
    }

    /// Each with its title. One that is a command is run, and the edits that it asks for are kept.
    async fn actions(
        &mut self,
        source: &Arc<Source>,
        range: Range<usize>,
        kind: &str,
    ) -> Result<Vec<(String, Vec<Operation>)>> {
        let [start, end] =
            [range.start, range.end].map(|offset| self.at(&source.spot(offset))["position"].take());
        let mut params = document(&source.file);
        params["range"] = json!({"start": start, "end": end});
        params["context"] = json!({"diagnostics": [], "only": [kind], "triggerKind": 1});
        let answer = self.ask(ACTIONS, params).await?;
        let is_wanted = |action: &&Value| {
            action["kind"].as_str().is_some_and(|own| own.starts_with(kind))
                && action["disabled"].is_null()
        };
        let mut found = Vec::new();
        for action in answer.as_array().into_iter().flatten().filter(is_wanted) {
            let mut edits =
                Vec::from_iter(action.get("edit").filter(|edit| edit.is_object()).cloned());
            if edits.is_empty() && action["command"].is_object() {
                self.connection.amend(|inbox| inbox.asked_edits = Some(Vec::new()));
                self.ask_leniently(EXECUTE, &[action["command"].clone()]).await?;
                self.connection.amend(|inbox| edits = inbox.asked_edits.take().unwrap_or_default());
            }
            let all = edits.iter().map(operations).collect::<Result<Vec<_>>>()?;
            found.push((
                action["title"].as_str().unwrap_or(kind).to_owned(),
                all.into_iter().flatten().collect(),
            ));
        }
        Ok(found)
    }
}
