//! Splits PowerShell into the same tokens as the other shells. Each command gets one name for all
//! its aliases, and paths get forward slashes.

use super::lexer::Token;

/// The name that the rest of this module knows, and the names that PowerShell has for it.
const ALIASES: &[(&str, &[&str])] = &[
    ("get-content", &["cat", "gc", "type"]),
    ("select-object", &["select"]),
    ("cd", &["chdir", "set-location", "sl", "push-location", "pop-location"]),
    ("nohup", &["saps", "start", "start-job", "start-process", "start-threadjob"]),
];
/// A command takes a path as well without these.
const PATH_OPTIONS: [&str; 2] = ["-path", "-literalpath"];
/// The options of `Get-Content` and `Select-Object` that only choose lines.
const VALUED_OPTIONS: &[&str] =
    &["-encoding", "-first", "-head", "-index", "-last", "-skip", "-tail", "-totalcount"];

/// `None` for text that ends inside a quote or a block.
pub(super) fn tokens(text: &str) -> Option<Vec<Token>> {
    let mut lexer = Lexer { rest: text, tokens: Vec::new() };
    while !lexer.rest.is_empty() {
        lexer.step()?;
    }
    Some(lexer.tokens)
}

/// The files that `Get-Content` or `Select-Object` shows. `None` if it may do anything else.
pub(super) fn shown<'a>(command: &str, arguments: &[Option<&'a str>]) -> Option<Vec<&'a str>> {
    let mut files = Vec::new();
    let mut arguments = arguments.iter().copied();
    while let Some(argument) = arguments.next() {
        match argument.map(str::to_ascii_lowercase).as_deref() {
            Some("-raw") => {}
            Some(option) if VALUED_OPTIONS.contains(&option) => drop(arguments.next()?),
            Some(option) if option.starts_with('-') => return None,
            _ if command == "select-object" => return None,
            _ => files.extend(argument.filter(|file| !file.is_empty())),
        }
    }
    Some(files)
}

struct Lexer<'a> {
    rest: &'a str,
    tokens: Vec<Token>,
}

impl Lexer<'_> {
    fn eat(&mut self, prefix: &str) -> bool {
        let rest = self.rest.strip_prefix(prefix);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn is_at_command(&self) -> bool {
        !matches!(self.tokens.last(), Some(Token::Word(_) | Token::Output { .. } | Token::Close))
    }

    fn step(&mut self) -> Option<()> {
        let is_continued = matches!(self.tokens.last(), Some(Token::Pipe | Token::Or));
        if [" ", "\t", "\r", ",", "`\n", "`\r\n", "2>&1"].iter().any(|blank| self.eat(blank))
            || (is_continued && self.eat("\n"))
        {
            return Some(());
        }
        let token = if self.eat("#") {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
            return Some(());
        } else if self.eat("\n") || self.eat(";") || self.eat("&&") {
            Token::Then
        } else if self.eat("||") {
            Token::Or
        } else if self.eat("|") {
            Token::Pipe
        } else if self.eat("&") {
            // Before a command, it only calls that command.
            if self.is_at_command() {
                return Some(());
            }
            Token::Background
        } else if self.eat("(") {
            Token::Open
        } else if self.eat(")") {
            Token::Close
        } else if self.eat("2>") {
            Token::Output { is_stdout: false }
        } else if self.eat(">") || self.eat("1>") || self.eat("*>") {
            self.eat(">");
            Token::Output { is_stdout: true }
        } else if self.eat("@'") {
            self.here_string("\n'@")?
        } else if self.eat("@\"") {
            self.here_string("\n\"@")?
        } else {
            return self.push_word();
        };
        self.tokens.push(token);
        Some(())
    }

    fn here_string(&mut self, end: &str) -> Option<Token> {
        let (body, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(Token::Document(format!("{}\n", body.trim_start_matches(['\r', '\n']))))
    }

    fn push_word(&mut self) -> Option<()> {
        let mut word = self.word()?;
        if let Some(text) = &mut word {
            let lower = text.to_ascii_lowercase();
            if self.is_at_command() {
                let known = ALIASES.iter().find(|(_, aliases)| aliases.contains(&&*lower));
                *text = known.map_or(lower, |(name, _)| (*name).to_owned());
            } else if PATH_OPTIONS.contains(&&*lower) {
                return Some(());
            }
        }
        self.tokens.push(Token::Word(word));
        Some(())
    }

    /// The inner `None` is for a word with a variable, a wildcard or a block in it.
    fn word(&mut self) -> Option<Option<String>> {
        let mut text = String::new();
        let mut expands = self.rest.starts_with(['~', '@']);
        let mut quote = None;
        while quote.is_some() || self.rest.starts_with(|next| !" \t\r\n,;&|>()".contains(next)) {
            match (self.next()?, quote) {
                (mark @ ('\'' | '"'), None) => quote = Some(mark),
                (mark, Some(open)) if mark == open => {
                    if self.rest.starts_with(open) {
                        text.extend(self.next());
                    } else {
                        quote = None;
                    }
                }
                ('\\', _) => text.push('/'),
                (letter, Some('\'')) => text.push(letter),
                ('`', _) => text.extend(self.next()),
                ('{', None) => {
                    expands = true;
                    self.skip_block()?;
                }
                (letter, _) => {
                    expands |= "$*?".contains(letter);
                    text.push(letter);
                }
            }
        }
        Some(if expands { None } else { Some(text) })
    }

    fn skip_block(&mut self) -> Option<()> {
        let mut depth = 1_usize;
        while depth > 0 {
            match self.next()? {
                '{' => depth += 1,
                '}' => depth -= 1,
                _ => {}
            }
        }
        Some(())
    }
}
