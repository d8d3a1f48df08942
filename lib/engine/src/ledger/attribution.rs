//! Decides whose a finding is that appears in one transition, and that is not back from absence.

use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use lsphook_model::text::words;

use super::masks::Masks;
use super::matching::Fingerprint;
use super::records::Transition;
use super::tracked::{Arrival, Origin, Tracked};
use crate::changes::{Author, LineBlame};
use crate::ids::{AgentId, StateId};
use crate::input::{FileFindings, Scope};

/// A file with fewer lines than this is alike to another by chance.
const TELLING_LINES: u32 = 6;

pub struct Attribution<'a> {
    scope: Scope,
    pub transition: &'a Transition<'a>,
    line_blame: &'a LineBlame,
    /// The errors that the transition has taken away, and that may have hidden others.
    lifted: Masks,
    /// Since when they may have done so.
    masked_since: StateId,
    /// Those of them that no agent made. No check may ever have seen behind these.
    lifted_old: Masks,
}

impl<'a> Attribution<'a> {
    /// The transition has lost `vanished`. Git took `lifted_before` away earlier in the same command.
    pub fn new(
        scope: Scope,
        transition: &'a Transition<'a>,
        vanished: &[(&AbsPath, &Tracked)],
        lifted_before: &[(&AbsPath, &Tracked)],
        line_blame: &'a LineBlame,
    ) -> Self {
        let old = vanished.iter().filter(|(_, tracked)| tracked.may_hide_old());
        let lifted_old = Masks::of(scope, old.map(|(file, tracked)| (*file, tracked.finding())));
        let all = vanished.iter().chain(lifted_before);
        let lifted =
            Masks::of(scope, all.clone().map(|(file, tracked)| (*file, tracked.finding())));
        let first = all.map(|(_, tracked)| (tracked.finding().stage, tracked.masks_since())).min();
        let masked_since = first.map(|(_, since)| since).unwrap_or_default();
        Self { scope, transition, line_blame, lifted, masked_since, lifted_old }
    }

    /// Whether an error that hid others can have gone. One file's record shows only its own errors.
    pub fn may_uncover(&self) -> bool {
        let Transition { subject, span, .. } = self.transition;
        !self.lifted.is_empty() || (self.scope != Scope::Project && !span.edits_only(subject))
    }

    pub fn origin(
        &self,
        file: &AbsPath,
        page: &FileFindings<Tracked>,
        finding: &Finding,
    ) -> Origin {
        match (self.origin_by_span(file, page, finding), self.transition.suspect) {
            (Origin::Old, Some(agent)) => Origin::Unknown { agent, is_listed: false },
            (origin, _) => origin,
        }
    }

    fn origin_by_span(
        &self,
        file: &AbsPath,
        page: &FileFindings<Tracked>,
        finding: &Finding,
    ) -> Origin {
        let Transition { span, is_first, .. } = self.transition;
        let last_edit = self.last_edit_behind(file, page, finding);
        let likeliest = last_edit.map(|(_, agent)| agent);

        // A finding that an error was hiding did not come with the step that shows it.
        if span.last_agent().is_some() && self.hid(&self.lifted_old, file, finding) {
            return likeliest.map_or(Origin::Old, Origin::Agent);
        }
        if let Some((state, agent)) = last_edit
            && state >= self.masked_since
            && self.hid(&self.lifted, file, finding)
            && !self.is_about_outsiders_name(finding, state)
        {
            return Origin::Agent(agent);
        }

        let Some(last_agent) = span.last_agent() else { return Origin::Old };
        let editor = span.edits(file).find_map(|(by, _)| by.author.agent());
        let unknown =
            Origin::Unknown { agent: editor.unwrap_or(last_agent), is_listed: editor.is_some() };
        if *is_first {
            unknown
        } else if span.has_guess() {
            Origin::Unknown { agent: last_agent, is_listed: true }
        } else if span.sole_author().is_some() {
            Origin::Agent(last_agent)
        } else {
            // The states between the span's authors could not be checked.
            let suspect = likeliest.filter(|agent| span.has_author(Author::Agent(*agent)));
            suspect.map_or(unknown, Origin::Agent)
        }
    }

    /// The last edit that wrote the finding's line, or changed a name on that line.
    fn last_edit_behind(
        &self,
        file: &AbsPath,
        page: &FileFindings<Tracked>,
        finding: &Finding,
    ) -> Option<(StateId, AgentId)> {
        let span = &self.transition.span;
        let latest = |edits: [Option<(StateId, AgentId)>; 2]| {
            edits.into_iter().flatten().filter(|(state, _)| *state <= span.finish()).max()
        };
        let of_line = self.line_blame.of_line(file, page.lines.line(finding.start.line));
        // A changed name is weak evidence, which is only good for choosing among agents.
        if span.last_agent().is_none() {
            return latest([of_line, None]);
        }
        let unseen_since =
            if self.lifted.is_empty() { span.start().next() } else { self.masked_since };
        // Other packages have names that are alike, so evidence from the finding's folder is best.
        let unseen = |edits| latest(edits).filter(|(state, _)| *state >= unseen_since);
        unseen([of_line, self.line_blame.of_names_near(file, finding)])
            .or_else(|| unseen([None, self.line_blame.of_names_in_message(finding)]))
            .or_else(|| latest([of_line, self.line_blame.of_names_in(&finding.text)]))
    }

    /// Whether the finding is about a name on its line that a person has declared anew since.
    fn is_about_outsiders_name(&self, finding: &Finding, since: StateId) -> bool {
        words(&finding.text).any(|name| {
            self.transition.span.has_outsider_changed(name, since)
                && words(&finding.message).any(|word| word == name)
        })
    }

    fn hid(&self, masks: &Masks, file: &AbsPath, finding: &Finding) -> bool {
        match self.scope {
            Scope::Project => masks.hide(file, finding.stage, &finding.unit, &self.transition.span),
            Scope::File | Scope::LoneFile => masks.hide_within(file, finding.stage),
        }
    }

    /// `None` where the finding cannot have come from another file.
    pub fn arrival(
        &self,
        file: &AbsPath,
        page: &FileFindings<Tracked>,
        index: usize,
        fingerprints: [Fingerprint; 2],
    ) -> Option<Arrival> {
        let span = &self.transition.span;
        let by = span.carriers(file).next()?;
        if span.added(file) && page.lines.line(TELLING_LINES).is_none() {
            return None;
        }
        let tracked = &page.findings[index];
        let line = page.lines.line(tracked.finding().start.line);
        let written = self.line_blame.of_line(file, line).map(|(state, _)| state);
        let is_typed = fingerprints[0] == fingerprints[1]
            && span.last_edited(file).is_some_and(|edited| written >= Some(edited));
        Some(Arrival {
            file: file.clone(),
            fingerprints,
            by,
            editors: span.carrying_operations(file),
            since: span.start(),
            state: tracked.appeared,
            is_in_new_file: span.created(file),
            is_typed,
        })
    }
}
