//! The quick fixes for the findings on one line, each as a plan, in the order that reports use.

use anyhow::{Context, Result, bail, ensure};
use lsphook_model::finding::Fix;
use lsphook_model::path::AbsPath;
use lsphook_model::plain::counted;

use super::context::{NO_SERVER, QueryContext};
use super::edit::{Draft, Edit};
use super::{Offer, Plan, Reply};
use lsphook_checkers::routing::Purpose;
use lsphook_tools::answer::Assurance;

pub async fn offers(context: &QueryContext<'_>, file: &AbsPath, line: u32) -> Result<Reply> {
    let source = context.source(file)?;
    let shown = context.shown(file);
    let lines = source.as_str().lines().count();
    ensure!(line <= source.text.line_count(), "{shown} has only {}", counted(lines, "line"));
    let config = context.survey().await?.config.clone();
    let routed = context.access.route(vec![file.clone()], Purpose::Diagnostics).await?;
    if routed.groups.is_empty() {
        let reason = routed.unavailable.first().map(|(why, _)| why.reason.as_str());
        bail!("{shown}: {}", reason.unwrap_or(NO_SERVER));
    }
    let mut findings = Vec::new();
    let mut offers = Vec::<Offer>::new();
    for (checker, files) in routed.groups {
        let name = checker.launch().spec.name.clone();
        let mut answers =
            context.access.answers(&checker, &files).await.with_context(|| name.clone())?;
        let mut lease = checker.lease().await.with_context(|| name.clone())?;
        let Some(mut answer) = answers.remove(file) else { continue };
        if let Assurance::Skipped(reason) = &answer.assurance {
            context.gap(format!("{name} did not check {shown}: {reason}"));
        }
        answer
            .seen
            .retain(|seen| seen.finding.start.line == line && config.policy.admits(&seen.finding));
        answer.seen.sort_by_key(|seen| (seen.finding.severity, seen.finding.start));
        for seen in &answer.seen {
            context.keep_raw("diagnostic", &seen.raw);
            for fix in lease.fixes(file, seen).await.with_context(|| name.clone())? {
                // One that reaches outside the workspace is no offer.
                let Ok(plan) = plan(context, &fix) else { continue };
                if !plan.steps.is_empty() && offers.iter().all(|offer| offer.plan != plan) {
                    offers.push(Offer { title: fix.title, finding: findings.len(), plan });
                }
            }
            let finding = &seen.finding;
            let message = finding.message.lines().next();
            findings.push(format!("{}: {}", finding.severity.name(), message.unwrap_or_default()));
        }
    }
    Ok(Reply::Fixes { findings, offers })
}

fn plan(context: &QueryContext<'_>, fix: &Fix) -> Result<Plan> {
    let mut draft = Draft::new(context);
    for splices in fix.edits.chunk_by(|a, b| a.file == b.file) {
        let source = context.source(&splices[0].file.canonical())?;
        let edits = splices.iter().map(|splice| {
            let range = source.text.offset(splice.start)..source.text.offset(splice.end);
            Edit { range, text: splice.text.clone() }
        });
        draft.edit(&source.file, edits.collect())?;
    }
    draft.finish()
}
