//! One file on trial: its findings now, those still without an origin, and those that are gone.

use lsphook_model::finding::{Finding, Stage};
use lsphook_model::path::AbsPath;
use lsphook_model::text::{LineHashes, LineMap, Moved, Text};

use super::{ChangeId, Epoch, Mask, Origin, Record, Tracked, matching};

/// A file's findings at some time.
pub struct Sighting {
    lines: LineHashes,
    conflicts: Vec<u32>,
    pub findings: Vec<Finding>,
}

impl Sighting {
    pub fn new(text: &Text, findings: Vec<Finding>) -> Self {
        Self { lines: LineHashes::of(text), conflicts: text.conflicts(), findings }
    }
}

pub struct Case {
    pub lines: LineHashes,
    pub findings: Vec<Tracked>,
    /// Indices of the findings that have no origin yet.
    pub open: Vec<usize>,
    /// What was there before and is not now, with where its line went.
    pub vanished: Vec<(Tracked, Moved)>,
    /// Those that are not judged yet.
    pub epochs: Vec<Epoch>,
    pub has_record: bool,
    conflicts: Vec<u32>,
    now: ChangeId,
}

impl Case {
    /// A finding that the record has keeps its identity and its origin.
    pub fn open(
        record: Option<Record>,
        epochs: Vec<Epoch>,
        sighting: Sighting,
        now: ChangeId,
    ) -> Self {
        let Sighting { lines, conflicts, findings } = sighting;
        let findings =
            findings.into_iter().map(|finding| Tracked::unjudged(finding, now)).collect();
        let (has_record, record) = (record.is_some(), record.unwrap_or_default());
        let mut case = Self {
            lines,
            findings,
            open: Vec::new(),
            vanished: Vec::new(),
            epochs,
            has_record,
            conflicts,
            now,
        };
        let (earlier, vanished) = case.compare(&record.lines, record.findings);
        case.vanished = vanished;
        for (index, (tracked, earlier)) in case.findings.iter_mut().zip(earlier).enumerate() {
            let Some(earlier) = earlier else {
                case.open.push(index);
                continue;
            };
            (tracked.id, tracked.origin, tracked.born) = (earlier.id, earlier.origin, earlier.born);
            if tracked.finding.fixes.is_empty() && record.lines == case.lines {
                tracked.finding.fixes = earlier.finding.fixes;
            }
        }
        if !case.conflicts.is_empty() {
            // Conflict markers are nobody's fault, but hide errors as any syntax error does.
            case.close_with(|_| Origin::Old);
        }
        case
    }

    /// Takes the file as it was before the last epoch. Says which findings it had already, and
    /// gives those that it has no more.
    pub fn recall(&mut self, then: Sighting) -> (Vec<bool>, Vec<Tracked>) {
        let findings = then.findings.into_iter().map(|finding| Tracked::unjudged(finding, 0));
        let (earlier, vanished) = self.compare(&then.lines, findings.collect());
        let gone = vanished.iter().map(|(tracked, _)| tracked.clone()).collect();
        if !self.has_record && self.epochs.len() == 1 {
            self.vanished = vanished;
        }
        (earlier.iter().map(Option::is_some).collect(), gone)
    }

    /// Each finding's earlier self, and the earlier findings that are left over.
    fn compare(
        &self,
        lines: &LineHashes,
        earlier: Vec<Tracked>,
    ) -> (Vec<Option<Tracked>>, Vec<(Tracked, Moved)>) {
        fn findings(all: &[Tracked]) -> Vec<&Finding> {
            all.iter().map(|tracked| &tracked.finding).collect()
        }
        let map = LineMap::between(lines, &self.lines);
        let pairs = matching::pair(&findings(&earlier), &findings(&self.findings), &map);
        let mut earlier: Vec<_> = earlier.into_iter().map(Some).collect();
        let selves = pairs.into_iter().map(|pair| earlier[pair?].take()).collect();
        let with_place = |tracked: Tracked| {
            let moved = map.follow(tracked.finding.start.line);
            (tracked, moved)
        };
        (selves, earlier.into_iter().flatten().map(with_place).collect())
    }

    pub fn awaits(&self, first: ChangeId) -> bool {
        self.epochs.last().is_some_and(|epoch| epoch.first == first)
    }

    /// Gives an origin to each open finding for which `verdict` has one.
    pub fn convict(&mut self, verdict: impl Fn(usize, &Finding) -> Option<Origin>) {
        self.open.retain(|&index| {
            let tracked = &mut self.findings[index];
            let Some(origin) = verdict(index, &tracked.finding) else { return true };
            (tracked.origin, tracked.born) = (origin, self.now);
            false
        });
    }

    /// Judges all that is left.
    pub fn close_with(&mut self, verdict: impl Fn(&Finding) -> Origin) {
        self.convict(|_, finding| Some(verdict(finding)));
        self.epochs.clear();
    }

    /// A finding that vanished is fixed, unless one of `masks` explains why it is not seen.
    pub fn into_record(mut self, file: &AbsPath, masks: &[Mask]) -> Record {
        for (mut old, moved) in self.vanished {
            let mut newer = masks.iter().filter(|mask| mask.born > old.last_seen);
            let line = match moved {
                Moved::To(line) => {
                    // As when the call that was wrong becomes a call of something undefined.
                    let displaces = |mask: &Mask| {
                        old.origin == Origin::Old
                            && mask.stage <= old.finding.stage
                            && (&mask.file, mask.line) == (file, line)
                    };
                    newer
                        .any(|mask| mask.hides(file, &old.finding) || displaces(mask))
                        .then_some(line)
                }
                // Its own line was rewritten, so it is fixed, unless that is what broke the syntax.
                Moved::Into(lines) => {
                    let breaks_it = |mask: &&Mask| {
                        mask.file == *file
                            && mask.stage == Stage::Parse
                            && lines.contains(&mask.line)
                    };
                    newer
                        .find(breaks_it)
                        .filter(|_| old.finding.stage != Stage::Parse)
                        .map(|mask| mask.line)
                }
            };
            if let Some(line) = line {
                (old.finding.start.line, old.hidden) = (line, true);
                self.findings.push(old);
            }
        }
        Record {
            lines: if self.findings.is_empty() { LineHashes::default() } else { self.lines },
            findings: self.findings,
            as_of: self.now,
            unconfirmed: false,
            conflicts: self.conflicts,
        }
    }
}
