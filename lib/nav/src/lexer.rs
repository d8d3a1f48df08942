//! Finds comments and strings, to spare the server questions and to label leftovers. A mistake here
//! can mislabel a match, but cannot lose one. Pure.

use std::ops::Range;

use super::language::{Family, Language, Quote};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    Code,
    Comment,
    String,
}

/// Everything that is not code, in order.
pub fn regions(text: &str, language: &Language) -> Vec<(Range<usize>, Region)> {
    let mut lexer = Lexer { text: text.as_bytes(), language, found: Vec::new() };
    let mut at = 0;
    let may_open = |byte: &u8| matches!(byte, b'"' | b'\'' | b'`' | b'/' | b'#' | b'-');
    while let Some(skipped) = lexer.text.get(at..).and_then(|rest| rest.iter().position(may_open)) {
        at += skipped;
        at = lexer.comment(at).or_else(|| lexer.literal(at)).unwrap_or(at + 1);
    }
    lexer.found
}

struct Lexer<'a> {
    text: &'a [u8],
    language: &'a Language,
    found: Vec<(Range<usize>, Region)>,
}

/// Each method takes where something may start, and gives where it ends if it does.
impl Lexer<'_> {
    fn comment(&mut self, at: usize) -> Option<usize> {
        let end = if self.language.line_comment.is_some_and(|mark| self.has(at, mark)) {
            memchr::memchr2(b'\n', b'\r', &self.text[at..]).map_or(self.text.len(), |to| at + to)
        } else if self.language.block_comments && self.has(at, "/*") {
            self.past(at + 2, b"*/")?
        } else {
            return None;
        };
        self.found.push((at..end, Region::Comment));
        Some(end)
    }

    fn literal(&mut self, at: usize) -> Option<usize> {
        let end = match (self.language.family, self.text[at]) {
            (Family::Script, b'/') => self.pattern(at)?,
            (Family::Rust, b'\'') => self.character(at)?,
            (Family::Rust, b'"' | b'#') if self.prefix(at).ends_with(b"r") => self.raw_rust(at)?,
            (Family::C, b'"') if self.prefix(at).ends_with(b"R") => self.raw_cpp(at)?,
            _ => {
                let quote = self.language.quotes.iter().find(|quote| self.has(at, quote.mark))?;
                return self.quoted(at, quote);
            }
        };
        self.found.push((at..end, Region::String));
        Some(end)
    }

    fn quoted(&mut self, start: usize, quote: &Quote) -> Option<usize> {
        let formats = matches!(&self.prefix(start).to_ascii_lowercase()[..], b"f" | b"fr" | b"rf");
        let opener = match self.language.family {
            Family::Python if formats => Some("{"),
            Family::Script if quote.mark == "`" => Some("${"),
            _ => None,
        };
        let (mut parts, mut from, mut at) = (Vec::new(), start, start + quote.mark.len());
        while !self.has(at, quote.mark) {
            match self.text.get(at)? {
                b'\\' if quote.escapes => at += if self.has(at + 1, "\r\n") { 3 } else { 2 },
                b'\n' if !quote.spans_lines => return None,
                b'{' if formats && self.has(at, "{{") => at += 2,
                _ if opener.is_some_and(|opener| self.has(at, opener)) => {
                    parts.push((from..at, Region::String));
                    at = self.past_braces(at)?;
                    from = at;
                }
                _ => at += 1,
            }
        }
        let end = at + quote.mark.len();
        parts.push((from..end, Region::String));
        self.found.append(&mut parts);
        Some(end)
    }

    /// A regular expression, where no division can be.
    fn pattern(&self, start: usize) -> Option<usize> {
        let before = self.text[..start].trim_ascii_end();
        if !before.ends_with(b"return") && !b"(,=:[!&|?;".contains(before.last()?) {
            return None;
        }
        let (mut at, mut in_class) = (start + 1, false);
        loop {
            match self.text.get(at)? {
                b'\n' => return None,
                b'\\' => at += 1,
                b'[' => in_class = true,
                b']' => in_class = false,
                b'/' if !in_class => return Some(at + 1),
                _ => {}
            }
            at += 1;
        }
    }

    /// As opposed to a lifetime.
    fn character(&self, at: usize) -> Option<usize> {
        match *self.text.get(at + 1)? {
            b'\\' => self.past(at + 3, b"'"),
            first => {
                let close = at + 1 + first.leading_ones().max(1) as usize;
                self.has(close, "'").then_some(close + 1)
            }
        }
    }

    fn raw_rust(&self, at: usize) -> Option<usize> {
        let hashes = self.text[at..].iter().take_while(|&&byte| byte == b'#').count();
        let close = [b"\"", &self.text[at..at + hashes]].concat();
        self.has(at + hashes, "\"").then(|| self.past(at + hashes + 1, &close))?
    }

    fn raw_cpp(&self, at: usize) -> Option<usize> {
        let open = self.past(at, b"(")?;
        self.past(open, &[b")", &self.text[at + 1..open - 1], b"\""].concat())
    }

    fn past_braces(&self, start: usize) -> Option<usize> {
        let mut depth = 0;
        let closes = |&byte: &u8| {
            depth += i32::from(byte == b'{') - i32::from(byte == b'}');
            byte == b'}' && depth == 0
        };
        Some(start + self.text[start..].iter().position(closes)? + 1)
    }

    /// The letters just before a quote.
    fn prefix(&self, at: usize) -> &[u8] {
        let letters = self.text[..at].iter().rev().take_while(|byte| byte.is_ascii_alphabetic());
        &self.text[at - letters.count()..at]
    }

    fn past(&self, from: usize, mark: &[u8]) -> Option<usize> {
        Some(from + memchr::memmem::find(self.text.get(from..)?, mark)? + mark.len())
    }

    fn has(&self, at: usize, mark: &str) -> bool {
        self.text.get(at..).is_some_and(|rest| rest.starts_with(mark.as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(file: &str, text: &str) -> String {
        let mut code = text.to_owned();
        for (range, _) in regions(text, Language::of(file.as_ref())).into_iter().rev() {
            code.replace_range(range, "_");
        }
        code
    }

    #[test]
    fn only_code_is_left() {
        assert_eq!(code("a.py", "a('#', f'{b} {{c}}') # d\n'''e\n'f''' g"), "a(_, f_{b}_) _\n_ g");
        assert_eq!(
            code("a.ts", "a(/'/, `b${c}`) / d /* e */ it's\nf"),
            "a(_, _${c}_) / d _ it's\nf"
        );
        assert_eq!(
            code("a.rs", "f<'a>(x: &'a u8, '\"', '\\'', r#\"\"\"#)"),
            "f<'a>(x: &'a u8, _, _, r_)"
        );
        assert_eq!(code("a.go", "a(`\\`, \"\\\"\") // b"), "a(_, _) _");
        assert_eq!(code("a.cpp", "a(R\"x(\")x\", b)"), "a(R_, b)");
    }
}
