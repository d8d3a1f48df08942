//! Splits shell text into words and operators. It expands nothing: a word that the shell would
//! expand has no text.

use std::iter::Peekable;
use std::str::Chars;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Token {
    /// `None` if it holds a variable, a glob or a substitution.
    Word(Option<String>),
    /// `<`; the next word is the file.
    Input,
    /// The next word is where a stream goes.
    Output {
        is_stdout: bool,
    },
    /// A here-document's body.
    Document(String),
    /// `<<<`; the next word is the input.
    HereString,
    Pipe,
    Or,
    /// `;`, `&&` or a line end.
    Then,
    Background,
    Open,
    Close,
}

/// `None` for text that ends inside a quote or a substitution.
pub(super) fn tokens(text: &str) -> Option<Vec<Token>> {
    let mut lexer = Lexer { chars: text.chars().peekable(), tokens: Vec::new(), open: Vec::new() };
    while let Some(&next) = lexer.chars.peek() {
        if is_delimiter(next) || next == '#' {
            lexer.operator()?;
        } else {
            lexer.word_or_descriptor()?;
        }
    }
    Some(lexer.tokens)
}

fn is_delimiter(c: char) -> bool {
    " \t\r\n;&|<>()".contains(c)
}

struct Lexer<'a> {
    chars: Peekable<Chars<'a>>,
    tokens: Vec<Token>,
    /// Here-documents whose bodies start on the next line.
    open: Vec<OpenDocument>,
}

struct OpenDocument {
    token: usize,
    delimiter: String,
    strips_tabs: bool,
}

#[derive(Default)]
struct Word {
    text: String,
    expands: bool,
}

impl Lexer<'_> {
    fn eat(&mut self, wanted: char) -> bool {
        self.chars.next_if_eq(&wanted).is_some()
    }

    fn operator(&mut self) -> Option<()> {
        let token = match self.chars.next()? {
            '#' => {
                while self.chars.next_if(|&c| c != '\n').is_some() {}
                return Some(());
            }
            '\n' => {
                self.read_documents();
                if matches!(self.tokens.last(), Some(Token::Pipe | Token::Or)) {
                    return Some(());
                }
                Token::Then
            }
            ';' => Token::Then,
            '&' if self.eat('&') => Token::Then,
            '&' if self.eat('>') => self.output(true),
            '&' => Token::Background,
            '|' if self.eat('|') => Token::Or,
            '|' => {
                self.eat('&');
                Token::Pipe
            }
            '<' | '>' if self.eat('(') => {
                self.skip_to('(', ')')?;
                Token::Word(None)
            }
            '>' => self.output(true),
            '<' if self.eat('&') => Token::Output { is_stdout: false },
            '<' if !self.eat('<') => Token::Input,
            '<' if self.eat('<') => Token::HereString,
            '<' => self.open_document()?,
            '(' => Token::Open,
            ')' => Token::Close,
            _ => return Some(()),
        };
        self.tokens.push(token);
        Some(())
    }

    fn output(&mut self, is_stdout: bool) -> Token {
        self.chars.next_if(|c| matches!(c, '>' | '|' | '&'));
        Token::Output { is_stdout }
    }

    fn open_document(&mut self) -> Option<Token> {
        let strips_tabs = self.eat('-');
        while self.eat(' ') {}
        let delimiter = self.word()?.text;
        self.open.push(OpenDocument { token: self.tokens.len(), delimiter, strips_tabs });
        Some(Token::Document(String::new()))
    }

    fn read_documents(&mut self) {
        for document in std::mem::take(&mut self.open) {
            let mut body = String::new();
            while self.chars.peek().is_some() {
                while document.strips_tabs && self.eat('\t') {}
                let line: String = self.chars.by_ref().take_while(|&c| c != '\n').collect();
                if line.trim_end_matches('\r') == document.delimiter {
                    break;
                }
                body.extend([&line, "\n"]);
            }
            self.tokens[document.token] = Token::Document(body);
        }
    }

    fn word_or_descriptor(&mut self) -> Option<()> {
        if self.chars.clone().take(2).eq(['\\', '\n']) {
            return self.chars.nth(1).map(drop);
        }
        let Word { text, expands } = self.word()?;
        let token = match text.parse::<u8>() {
            Ok(descriptor) if self.eat('>') => self.output(descriptor == 1),
            _ => Token::Word((!expands).then_some(text)),
        };
        self.tokens.push(token);
        Some(())
    }

    fn word(&mut self) -> Option<Word> {
        let mut word = Word::default();
        while let Some(c) = self.chars.next_if(|&c| !is_delimiter(c)) {
            match c {
                '\\' => word.text.extend(self.chars.next().filter(|&c| c != '\n')),
                '\'' => self.single_quoted(&mut word)?,
                '"' => self.double_quoted(&mut word)?,
                '$' if self.eat('\'') => {
                    word.expands = true;
                    self.skip_to('\'', '\'')?;
                }
                '$' | '`' => self.expansion(c, &mut word)?,
                _ => {
                    word.expands |= "*?[{".contains(c) || c == '~' && word.text.is_empty();
                    word.text.push(c);
                }
            }
        }
        Some(word)
    }

    fn single_quoted(&mut self, word: &mut Word) -> Option<()> {
        loop {
            match self.chars.next()? {
                '\'' => return Some(()),
                c => word.text.push(c),
            }
        }
    }

    fn double_quoted(&mut self, word: &mut Word) -> Option<()> {
        loop {
            match self.chars.next()? {
                '"' => return Some(()),
                '\\' => match self.chars.next()? {
                    '\n' => {}
                    c @ ('"' | '\\' | '$' | '`') => word.text.push(c),
                    c => word.text.extend(['\\', c]),
                },
                c @ ('$' | '`') => self.expansion(c, word)?,
                c => word.text.push(c),
            }
        }
    }

    fn expansion(&mut self, start: char, word: &mut Word) -> Option<()> {
        word.expands = true;
        match start {
            '`' => self.skip_to('`', '`'),
            _ if self.eat('(') => self.skip_to('(', ')'),
            _ if self.eat('{') => self.skip_to('{', '}'),
            _ => Some(()),
        }
    }

    /// Skips past the `close` that matches an `open` just read.
    fn skip_to(&mut self, open: char, close: char) -> Option<()> {
        let mut depth = 1_usize;
        while depth > 0 {
            match self.chars.next()? {
                '\\' => drop(self.chars.next()),
                c if c == close => depth -= 1,
                c if c == open => depth += 1,
                _ => {}
            }
        }
        Some(())
    }
}
