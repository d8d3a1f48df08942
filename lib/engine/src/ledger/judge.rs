//! Whose a finding is that appears in one step, and is not back from absence.

use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;

use super::findings::{Arrival, Origin, Step, Tracked};
use super::masks::Masks;
use super::matching::Likeness;
use crate::changes::{Author, Handwriting};
use crate::ids::{AgentId, StateId};
use crate::input::{FileFindings, Scope};

/// A file this short is alike to another by chance.
const TELLING_LINES: u32 = 6;

pub struct Judge<'a> {
    scope: Scope,
    pub step: &'a Step<'a>,
    handwriting: &'a Handwriting,
    /// The errors that the step has lifted, and since when they may have hidden others.
    lifted: (Masks, StateId),
    /// Those of them that no agent made. Nobody may ever have seen behind these.
    given: Masks,
}

impl<'a> Judge<'a> {
    /// The step has lost `vanished`. Git took `lifted_before` away, earlier in the same command.
    pub fn new(
        scope: Scope,
        step: &'a Step<'a>,
        vanished: &[(&AbsPath, &Tracked)],
        lifted_before: &[(&AbsPath, &Tracked)],
        handwriting: &'a Handwriting,
    ) -> Self {
        let given = vanished.iter().filter(|(_, it)| !matches!(it.origin, Origin::Agent(_)));
        let given = Masks::of(scope, given.map(|(file, it)| (*file, it.finding())));
        let all = vanished.iter().chain(lifted_before);
        let lifted = Masks::of(scope, all.clone().map(|(file, it)| (*file, it.finding())));
        let first = all.map(|(_, it)| (it.finding().stage, it.blinds_since())).min();
        let since = first.map(|(_, since)| since).unwrap_or_default();
        Self { scope, step, handwriting, lifted: (lifted, since), given }
    }

    /// Whether an error that hid others can have gone. One file's step shows only its own.
    pub fn may_uncover(&self) -> bool {
        let Step { subject, span, .. } = self.step;
        !self.lifted.0.is_empty() || (self.scope != Scope::Project && !span.edits_only(subject))
    }

    pub fn origin(
        &self,
        file: &AbsPath,
        page: &FileFindings<Tracked>,
        finding: &Finding,
    ) -> Origin {
        let Step { span, is_first, suspect, .. } = self.step;
        let editor = span.edits(file).find_map(|(by, _)| by.author.agent());
        let writer = self.handwriting.writer(file, page.lines.line(finding.start.line));
        // A changed name is a weak sign, only good for choosing among agents.
        let namer = span.last_agent().and(self.handwriting.namer(&finding.text));
        let hands = [writer, namer].into_iter().flatten();
        let last_hand = hands.filter(|(state, _)| *state <= span.finish()).max();
        let likeliest = last_hand.map(|(_, agent)| agent);
        let unknown =
            |last| Origin::Unknown { agent: editor.unwrap_or(last), is_listed: editor.is_some() };
        let hid_it = |masks: &Masks| match self.scope {
            Scope::Project => masks.hide(file, finding.stage, &finding.unit, span),
            Scope::File | Scope::LoneFile => masks.hide_within(file, finding.stage),
        };
        let (lifted, since) = &self.lifted;
        let blind_writer = last_hand.filter(|(state, _)| state >= since && hid_it(lifted));
        let origin = match (span.last_agent(), span.sole_author()) {
            (Some(_), _) if hid_it(&self.given) => likeliest.map_or(Origin::Old, Origin::Agent),
            _ if let Some((_, agent)) = blind_writer => Origin::Agent(agent),
            (None, _) => Origin::Old,
            (Some(last), _) if *is_first => unknown(last),
            (Some(agent), _) if span.has_guess() => Origin::Unknown { agent, is_listed: true },
            (Some(agent), Some(_)) => Origin::Agent(agent),
            // The states between its authors could not be seen.
            (Some(last), None) => {
                let had_a_hand =
                    |agent: &AgentId| span.authors().any(|it| it == Author::Agent(*agent));
                likeliest.filter(had_a_hand).map_or(unknown(last), Origin::Agent)
            }
        };
        match (origin, *suspect) {
            (Origin::Old, Some(agent)) => Origin::Unknown { agent, is_listed: false },
            _ => origin,
        }
    }

    /// `None` where it cannot have come from another file.
    pub fn arrival(
        &self,
        file: &AbsPath,
        page: &FileFindings<Tracked>,
        index: usize,
        likenesses: [Likeness; 2],
    ) -> Option<Arrival> {
        let span = &self.step.span;
        let by = span.carriers(file).next()?;
        let is_made_anew = span.added(file) && page.lines.line(TELLING_LINES).is_none();
        let line = page.lines.line(page.findings[index].finding().start.line);
        let written = self.handwriting.writer(file, line).map(|(state, _)| state);
        let is_typed = likenesses[0] == likenesses[1]
            && span.last_edited(file).is_some_and(|edited| written >= Some(edited));
        (!is_made_anew).then(|| Arrival {
            file: file.clone(),
            likenesses,
            by,
            editors: span.carrying_stretches(file),
            since: span.start(),
            state: page.findings[index].appeared,
            is_in_new_file: span.created(file),
            is_typed,
        })
    }
}
