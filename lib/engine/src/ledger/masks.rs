//! Errors that may keep a checker from seeing other findings, as a syntax error does.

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
    /// The earliest stage of any error in each file.
    stages: BTreeMap<AbsPath, Stage>,
    /// The compilation units that have an error.
    units: BTreeSet<String>,
}

impl Masks {
    pub fn of<'a>(
        scope: Scope,
        findings: impl Iterator<Item = (&'a AbsPath, &'a Finding)>,
    ) -> Self {
        let mut masks =
            Self { scope, lines: BTreeMap::new(), stages: BTreeMap::new(), units: BTreeSet::new() };
        for (file, finding) in findings {
            if !finding.is_error() || finding.stage == Stage::Format {
                continue;
            }
            let lines = masks.lines.entry(file.clone()).or_default();
            let of_line = lines.entry(finding.start.line).or_insert(finding.stage);
            *of_line = finding.stage.min(*of_line);
            let of_file = masks.stages.entry(file.clone()).or_insert(finding.stage);
            *of_file = finding.stage.min(*of_file);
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

    /// Whether an error in this file could hide a finding of this stage there.
    pub fn hide_within(&self, file: &AbsPath, stage: Stage) -> bool {
        self.stages.get(file).is_some_and(|own| *own == Stage::Parse || *own < stage)
    }

    /// Whether an error anywhere could hide a finding of this stage and compilation unit.
    pub fn hide(&self, file: &AbsPath, stage: Stage, unit: &str, span: &Span<'_>) -> bool {
        if self.hide_within(file, stage) {
            return true;
        }
        if self.scope == Scope::LoneFile {
            return false;
        }
        // A compiler skips the units after one that fails, and lints only what compiles.
        let hides_from_afar = |(other, own): (&AbsPath, &Stage)| {
            let stops_lints = stage == Stage::Lint && *own < Stage::Lint;
            (*own == Stage::Parse || stops_lints) && !span.are_unrelated(other, file)
        };
        self.units.iter().any(|other| other != unit) || self.stages.iter().any(hides_from_afar)
    }

    /// Whether an error has taken the place of a finding on this line, as when a wrong call
    /// becomes a call of something undefined.
    pub fn displace(&self, file: &AbsPath, line: u32, stage: Stage) -> bool {
        self.lines.get(file).and_then(|lines| lines.get(&line)).is_some_and(|own| *own <= stage)
    }

    pub fn break_syntax(&self, file: &AbsPath, within: Range<u32>) -> bool {
        let Some(lines) = self.lines.get(file) else { return false };
        lines.range(within).any(|(_, stage)| *stage == Stage::Parse)
    }
}
