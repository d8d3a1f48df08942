//! Which file an agent has read, and getting its findings ready.

use lsphook_decisions::report::Notice;
use lsphook_model::event::{Doubt, Read};
use lsphook_model::path::AbsPath;

use super::Engine;
use crate::files::text::Unreadable;
use crate::ledger::{AgentId, Rank};

/// Shorter lines are in too many files to tell them apart.
const TELLING_LINE: usize = 4;
const MOST_CANDIDATES: usize = 50;

impl Engine {
    pub(super) fn note_read(&mut self, id: AgentId, read: &Read) {
        if !self.config.is_source(&read.path) {
            return;
        }
        if !self.workspace.may_crawl() || !self.tree.is_ready() {
            self.tree.name(&read.path);
        }
        let Some(file) = read
            .doubt
            .as_ref()
            .map_or(Some(read.path.clone()), |doubt| self.resolve(&read.path, doubt))
        else {
            return;
        };
        // Installed packages and build output are not the agent's to mend.
        let Some(entry) = self.tree.get(&file).filter(|entry| !entry.ignored) else { return };
        let unreadable = entry.unreadable.filter(|reason| *reason != Unreadable::Missing);
        let (projects, unavailable) = self.projects_for(id, &file);
        let Some(agent) = self.agents.get_mut(id) else { return };
        unavailable
            .into_iter()
            .for_each(|missing| agent.notify(Notice::Unavailable(missing.reason), Some(&file)));
        if let Some(reason) = unreadable {
            return agent.notify(Notice::Unchecked(reason.to_string()), Some(&file));
        }
        for (_, project) in self.projects.iter_mut().filter(|(id, _)| projects.contains(id)) {
            agent.reads.insert(file.clone());
            match project.ledger.records.get(&file).map(|record| record.conflicts.as_slice()) {
                _ if !project.ledger.is_current(&file) => {
                    project.needs_all_crates = true;
                    project.ledger.want(file.clone(), Rank::Named).excused = false;
                }
                Some(blocks @ [line, ..]) => agent
                    .notify(Notice::Conflicts { line: *line, blocks: blocks.len() }, Some(&file)),
                _ => {}
            }
        }
    }

    /// Of the files that the spelling could mean, the one whose lines the output shows.
    fn resolve(&self, guess: &AbsPath, doubt: &Doubt) -> Option<AbsPath> {
        let spelled = doubt.spelled.trim_start_matches("./").rsplit("../").next()?;

        let alike = self
            .tree
            .sources(&self.workspace.root)
            .filter(|file| file.ends_with(spelled) && *file != guess)
            .take(MOST_CANDIDATES);
        let candidates: Vec<_> =
            self.tree.get(guess).map(|_| guess).into_iter().chain(alike).collect();
        if candidates == [guess] {
            return Some(guess.clone());
        }
        // `nl` and `cat -n` put a number before each line.
        let unnumbered = |line: &str| {
            line.trim_start()
                .trim_start_matches(|digit: char| digit.is_ascii_digit())
                .trim()
                .to_owned()
        };
        let lines: Vec<_> = doubt
            .output
            .lines()
            .map(unnumbered)
            .filter(|line| line.len() >= TELLING_LINE)
            .take(200)
            .collect();
        let score = |file: &AbsPath| {
            self.tree
                .string(file)
                .map_or(0, |text| lines.iter().filter(|line| text.contains(line.as_str())).count())
        };
        let scores: Vec<_> = candidates.iter().map(|file| score(file)).collect();
        let best = scores.iter().max().filter(|best| **best > 0)?;
        let mut leaders = candidates
            .iter()
            .zip(&scores)
            .filter(|(_, score)| *score == best)
            .map(|(file, _)| *file);
        let first = leaders.next()?;
        // A tie goes to the session's own folder only if the other is the same text.
        leaders
            .all(|other| self.tree.string(other) == self.tree.string(first))
            .then(|| first.clone())
    }
}
