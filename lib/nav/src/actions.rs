//! The server's own code actions: its refactorings for some lines, and its safe fixes for a file.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use lsphook_model::path::AbsPath;
use lsphook_model::plain::counted;
use lsphook_model::text::Text;
use serde_json::{Value, json};

use super::edit::{Draft, Edit, apply, read_edits};
use super::format::rewriting;
use super::guide::{Feature, Guide, feature};
use super::inquiry::{Inquiry, NO_SERVER};
use super::outline::document;
use super::source::Source;
use super::{Offer, Reply};
use lsphook_checkers::lsp::tsserver::EXECUTE;
use lsphook_checkers::lsp::{Operation, operations};
use lsphook_checkers::routing::Purpose;

const ACTIONS: Feature = feature("textDocument/codeAction", "/codeActionProvider", "code actions");
/// Some refactorings are offered only at a name, so each of a single line's first few is tried.
const TRIED_WORDS: usize = 12;

pub async fn offers(inquiry: &Inquiry<'_>, file: &AbsPath, first: u32, last: u32) -> Result<Reply> {
    let source = inquiry.source(file)?;
    let lines = source.as_str().lines().count();
    ensure!(last as usize <= lines, "{} has only {}", inquiry.shown(file), counted(lines, "line"));
    let end = source.line_range(last).start + source.text.line(last).trim_end().len();
    let start =
        (source.line_range(first).end - source.text.line(first).trim_start().len()).min(end);
    let words = source.words_in(start..end, "").filter(|it| first == last && !it.is_keyword());
    let ranges: Vec<_> = std::iter::once(start..end)
        .chain(words.take(TRIED_WORDS).map(|it| it.offset..it.offset))
        .collect();
    let mut guide = inquiry.guide(&inquiry.checker_of(file).await?).await?;
    guide.require(ACTIONS)?;
    guide.present(std::slice::from_ref(&source)).await?;
    let mut offers = Vec::<Offer>::new();
    for range in ranges {
        for (title, operations) in guide.actions(&source, range, "refactor").await? {
            let mut draft = Draft::new(inquiry);
            // One that reaches outside the workspace is no offer.
            let Ok(plan) = draft.take(operations, guide.encoding).and_then(|()| draft.finish())
            else {
                continue;
            };
            if !plan.steps.is_empty() && offers.iter().all(|offer| offer.plan != plan) {
                offers.push(Offer { title, finding: 0, plan });
            }
        }
    }
    Ok(Reply::Fixes { findings: vec![guide.name().to_owned()], offers })
}

/// Each server works on what the one before it has made of the text.
pub async fn fix_all(inquiry: &Inquiry<'_>, file: &AbsPath) -> Result<Reply> {
    let original = inquiry.source(file)?;
    let (mut source, mut names) = compilers_fixes(inquiry, &original).await?;
    let routed = inquiry.access.route(vec![file.clone()], Purpose::Navigation).await?;
    if routed.groups.is_empty() && names.is_empty() {
        let reason = routed.unavailable.first().map(|(why, _)| why.reason.as_str());
        bail!("{}: {}", inquiry.shown(file), reason.unwrap_or(NO_SERVER));
    }
    for (checker, _) in routed.groups {
        let mut guide = inquiry.guide(&checker).await?;
        names.push(guide.name().to_owned());
        for kind in ["source.fixAll", "source.removeUnusedImports", "source.organizeImports"] {
            source = guide.improve(source, kind).await?;
        }
    }
    rewriting(inquiry, &original, source.as_str().to_owned(), names.join(", "))
}

/// A command gives its fixes along with its findings. Also gives the names of those that ran.
async fn compilers_fixes(
    inquiry: &Inquiry<'_>,
    source: &Arc<Source>,
) -> Result<(Arc<Source>, Vec<String>)> {
    let (mut edits, mut names) = (Vec::new(), Vec::new());
    let routed = inquiry.access.route(vec![source.file.clone()], Purpose::Diagnostics).await?;
    for (checker, files) in routed.groups.iter().filter(|(it, _)| it.launch().spec.traits.is_some())
    {
        let spec = checker.launch().spec.clone();
        let mut answers =
            checker.lease().await?.check(files, &[]).await.with_context(|| spec.name.clone())?;
        let seen = answers.remove(&source.file).unwrap_or_default().seen;
        for fix in seen
            .iter()
            .filter(|it| spec.grading.has_safe_fix(&it.finding))
            .filter_map(|it| it.finding.fixes.first())
        {
            let own = fix.edits.iter().filter(|splice| splice.file == source.file);
            let more = own.map(|it| Edit {
                range: source.text.offset(it.start)..source.text.offset(it.end),
                text: it.text.clone(),
            });
            let all = Vec::from_iter(edits.iter().cloned().chain(more));
            edits = if apply(source.as_str(), &all).is_ok() { all } else { edits };
        }
        names.push(spec.name.clone());
    }
    Ok((Source::new(source.file.clone(), Text::new(apply(source.as_str(), &edits)?)), names))
}

impl Guide<'_> {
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
        Ok(Source::new(source.file.clone(), Text::new(apply(source.as_str(), &edits)?)))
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
        let (answer, mut found) = (self.ask(ACTIONS, params).await?, Vec::new());
        let is_wanted = |it: &&Value| {
            it["kind"].as_str().is_some_and(|it| it.starts_with(kind)) && it["disabled"].is_null()
        };
        for action in answer.as_array().into_iter().flatten().filter(is_wanted) {
            let mut edits = Vec::from_iter(action.get("edit").filter(|it| it.is_object()).cloned());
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
