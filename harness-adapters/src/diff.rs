//! Diffs with line numbers, as the replacements that take them back. A diff that does not add up
//! gives nothing rather than part of itself.

use lsphook_model::event::Replacement;

/// The hunks of one file's unified diff.
pub fn unified(diff: &str) -> Option<Vec<Replacement>> {
    let mut replacements = Vec::new();
    let mut lines = diff.lines().peekable();
    while let Some(header) = lines.find(|line| line.starts_with("@@ -")) {
        let mut ranges = header.split(' ').skip(1).map(range);
        let ((_, mut old_left), (start, mut new_left)) = (ranges.next()??, ranges.next()??);
        // An empty range names the line before it.
        let mut hunk = Hunk::at(if new_left == 0 { start.checked_add(1)? } else { start });
        while old_left > 0 || new_left > 0 {
            let line = lines.next()?;
            let (sign, content) = line.split_at_checked(1).unwrap_or((" ", line));
            let side = match sign {
                "-" => Side::Old,
                "+" => Side::New,
                " " => Side::Both,
                _ => return None,
            };
            old_left = old_left.checked_sub((side != Side::New).into())?;
            new_left = new_left.checked_sub((side != Side::Old).into())?;
            let unterminated = lines.next_if(|line| line.starts_with('\\')).is_some();
            hunk.push(side, content, if unterminated { "" } else { "\n" });
        }
        replacements.push(hunk.finish());
    }
    Some(replacements)
}

/// The start and length in `-3,4` or `+7`.
fn range(text: &str) -> Option<(u32, u32)> {
    let text = text.strip_prefix(['-', '+'])?;
    let (start, length) = text.split_once(',').unwrap_or((text, "1"));
    Some((start.parse().ok()?, length.parse().ok()?))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Old,
    New,
    Both,
}

pub(crate) struct Hunk(Replacement);

impl Hunk {
    pub fn at(line: u32) -> Self {
        Self(Replacement { line: Some(line.max(1)), old: String::new(), new: String::new() })
    }

    pub fn push(&mut self, side: Side, content: &str, end: &str) {
        if side != Side::New {
            self.0.old.extend([content, end]);
        }
        if side != Side::Old {
            self.0.new.extend([content, end]);
        }
    }

    /// Not every harness marks a missing final line end, so one that both sides share is left out.
    pub fn finish(mut self) -> Replacement {
        if self.0.old.ends_with('\n') && self.0.new.ends_with('\n') {
            self.0.old.pop();
            self.0.new.pop();
        }
        self.0
    }
}
