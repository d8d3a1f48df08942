//! Errors that may keep a checker from seeing other findings.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use lsphook_model::finding::{Finding, Stage};
use lsphook_model::path::AbsPath;

use crate::changes::Span;
use crate::input::Scope;

pub struct Masks {
    scope: Scope,
    /// The earliest stage of any error on each line.
    lines: BTreeMap<AbsPath, BTreeMap<u32, Stage>>,
    /// The same for each file.
    stages: BTreeMap<AbsPath, Stage>,
    unparsed: BTreeSet<AbsPath>,
    units: BTreeSet<String>,
}

impl Masks {
    pub fn of<'a>(
        scope: Scope,
        findings: impl Iterator<Item = (&'a AbsPath, &'a Finding)>,
    ) -> Self {
        let (lines, stages) = (BTreeMap::new(), BTreeMap::new());
        let mut masks = Self { scope, lines, stages, unparsed: [].into(), units: [].into() };
        for (file, finding) in findings {
            if !finding.is_error() || finding.stage == Stage::Format {
                continue;
            }
            let lower = |stage: &mut Stage| *stage = finding.stage.min(*stage);
            let lines = masks.lines.entry(file.clone()).or_default();
            lower(lines.entry(finding.start.line).or_insert(finding.stage));
            lower(masks.stages.entry(file.clone()).or_insert(finding.stage));
            masks.unparsed.extend((finding.stage == Stage::Parse).then(|| file.clone()));
            masks.units.insert(finding.unit.clone());
        }
        masks
    }

    pub fn is_empty(&self) -> bool {
        self.stages.is_empty()
    }

    pub fn are_in(&self, file: &AbsPath) -> bool {
        self.stages.contains_key(file)
    }

    pub fn hide_within(&self, file: &AbsPath, stage: Stage) -> bool {
        self.stages.get(file).is_some_and(|own| *own == Stage::Parse || *own < stage)
    }

    /// Whether they could hide a finding of this stage and compilation unit.
    pub fn hide(&self, file: &AbsPath, stage: Stage, unit: &str, span: &Span<'_>) -> bool {
        let bears = |other: &AbsPath| !span.are_unrelated(other, file);
        let stops_lints = |(other, own): (&AbsPath, &Stage)| *own < Stage::Lint && bears(other);
        let from_afar = || {
            self.unparsed.iter().any(bears)
                || self.units.iter().any(|other| other != unit)
                || (stage == Stage::Lint && self.stages.iter().any(stops_lints))
        };
        self.hide_within(file, stage) || (self.scope != Scope::LoneFile && from_afar())
    }

    /// Whether one has taken the place of a finding on this line, as when a call that was wrong
    /// becomes a call of something undefined.
    pub fn displace(&self, file: &AbsPath, line: u32, stage: Stage) -> bool {
        self.lines.get(file).and_then(|lines| lines.get(&line)).is_some_and(|own| *own <= stage)
    }

    pub fn break_syntax(&self, file: &AbsPath, within: Range<u32>) -> bool {
        let lines = self.lines.get(file).into_iter().flat_map(|all| all.range(within.clone()));
        lines.into_iter().any(|(_, stage)| *stage == Stage::Parse)
    }
}
