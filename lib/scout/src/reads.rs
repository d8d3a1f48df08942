//! Which file an agent has read.

use lsphook_model::event::{Doubt, Read};
use lsphook_model::path::AbsPath;

use super::Files;

/// Shorter lines are in too many files to tell them apart.
const TELLING_LINE: usize = 4;
const MOST_CANDIDATES: usize = 50;

/// `None` for one that is not the agent's to mend, as installed packages and build output are not.
pub fn file_of(files: &Files, read: &Read) -> Option<AbsPath> {
    let file = read
        .doubt
        .as_ref()
        .map_or(Some(read.path.clone()), |doubt| resolve(files, &read.path, doubt))?;
    files.get(&file).filter(|entry| !entry.ignored).map(|_| file)
}

/// Of the files that the spelling could mean, the one whose lines the output shows.
fn resolve(files: &Files, guess: &AbsPath, doubt: &Doubt) -> Option<AbsPath> {
    let spelled = doubt.spelled.trim_start_matches("./").rsplit("../").next()?;

    let alike = files
        .sources(files.root())
        .filter(|file| file.ends_with(spelled) && *file != guess)
        .take(MOST_CANDIDATES);
    let candidates: Vec<_> = files.get(guess).map(|_| guess).into_iter().chain(alike).collect();
    if candidates == [guess] {
        return Some(guess.clone());
    }
    // `nl` and `cat -n` put a number before each line.
    let unnumbered = |line: &str| {
        line.trim_start().trim_start_matches(|digit: char| digit.is_ascii_digit()).trim().to_owned()
    };
    let lines: Vec<_> = doubt
        .output
        .lines()
        .map(unnumbered)
        .filter(|line| line.len() >= TELLING_LINE)
        .take(200)
        .collect();
    let score = |file: &AbsPath| {
        files
            .string(file)
            .map_or(0, |text| lines.iter().filter(|line| text.contains(line.as_str())).count())
    };
    let scores: Vec<_> = candidates.iter().map(|file| score(file)).collect();
    let best = scores.iter().max().filter(|best| **best > 0)?;
    let mut leaders =
        candidates.iter().zip(&scores).filter(|(_, score)| *score == best).map(|(file, _)| *file);
    let first = leaders.next()?;
    // A tie goes to the session's own folder only if the other is the same text.
    leaders.all(|other| files.string(other) == files.string(first)).then(|| first.clone())
}
