//! A file's text as one query sees it, and spots in it. Pure.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use lsphook_model::finding::Point;
use lsphook_model::path::AbsPath;
use lsphook_model::plain::excerpt;
use lsphook_model::text::Text;

use super::language::{Family, Language};
use super::lexer::{self, Region};
use super::{Item, Place};

pub struct Source {
    pub file: AbsPath,
    pub text: Arc<Text>,
    pub language: &'static Language,
    regions: OnceLock<Vec<(Range<usize>, Region)>>,
}

impl Source {
    pub fn new(file: AbsPath, text: Text) -> Arc<Self> {
        let language = Language::of(&file);
        Arc::new(Self { file, text: Arc::new(text), language, regions: OnceLock::new() })
    }

    pub fn as_str(&self) -> &str {
        self.text.as_str()
    }

    pub fn spot(self: &Arc<Self>, offset: usize) -> Spot {
        Spot { source: self.clone(), offset }
    }

    /// Every occurrence of `name` as a whole word.
    pub fn mentions(self: &Arc<Self>, name: &str) -> Vec<Spot> {
        self.mentions_in(name, 0..self.as_str().len()).collect()
    }

    pub fn mentions_in<'a>(
        self: &'a Arc<Self>,
        name: &'a str,
        range: Range<usize>,
    ) -> impl Iterator<Item = Spot> + 'a {
        let start = range.start;
        let within = self.as_str().as_bytes().get(range).filter(|_| !name.is_empty());
        let found =
            within.into_iter().flat_map(move |bytes| memchr::memmem::find_iter(bytes, name));
        found.map(move |at| self.spot(start + at)).filter(move |spot| spot.spells(name))
    }

    /// The start of each word in code, and each of these marks.
    pub fn words_in<'a>(
        self: &'a Arc<Self>,
        range: Range<usize>,
        marks: &'a str,
    ) -> impl Iterator<Item = Spot> + 'a {
        let start = self.as_str().ceil_char_boundary(range.start);
        let characters = self.as_str()[start..range.end.max(start)].char_indices();
        let spots = characters.map(move |(at, character)| (self.spot(start + at), character));
        let starts = spots.filter(move |(spot, character)| {
            marks.contains(*character) || (!spot.word().is_empty() && spot.word_start() == *spot)
        });
        starts.map(|(spot, _)| spot).filter(Spot::is_code)
    }

    /// The comment or string around `offset`.
    pub fn enclosure(&self, offset: usize) -> Option<&(Range<usize>, Region)> {
        let regions = self.regions.get_or_init(|| lexer::regions(self.as_str(), self.language));
        let next = regions.partition_point(|(range, _)| range.end <= offset);
        regions.get(next).filter(|(range, _)| range.start <= offset)
    }

    pub fn region(&self, offset: usize) -> Region {
        self.enclosure(offset).map_or(Region::Code, |(_, region)| *region)
    }

    pub fn line_of(&self, offset: usize) -> u32 {
        self.text.point_at(offset).line
    }

    /// Without its line end.
    pub fn line_range(&self, line: u32) -> Range<usize> {
        let start = self.text.offset(Point { line, column: 1 });
        start..start + self.text.line(line).len()
    }

    /// The folders and the file's name, as far as they name its module.
    pub fn module_path(&self) -> Vec<String> {
        let names = self.file.iter().skip(1).map(|name| name.to_string_lossy());
        let mut path: Vec<_> = names.map(|name| name.replace('-', "_")).collect();
        let file_name = path.pop().unwrap_or_default();
        let stem = file_name.split('.').next().unwrap_or_default();
        match self.language.family {
            Family::Go => {
                let package = self.go_package().map(|spot| spot.word().to_owned());
                path.extend(package.filter(|package| Some(package) != path.last()));
            }
            _ if self.language.folder_files.contains(&stem) => {}
            _ => path.push(stem.to_owned()),
        }
        path.retain(|name| name != "src");
        path
    }

    /// The name in a Go file's package clause.
    pub fn go_package(&self) -> Option<Word<'_>> {
        let mut clauses = self.as_str().match_indices("package ");
        let (at, keyword) = clauses.find(|(at, _)| self.region(*at) == Region::Code)?;
        let rest = self.as_str()[at + keyword.len()..].trim_start();
        Some(Word { source: self, offset: self.as_str().len() - rest.len() })
    }
}

pub struct Word<'a> {
    source: &'a Source,
    pub offset: usize,
}

impl<'a> Word<'a> {
    pub fn word(&self) -> &'a str {
        let rest = &self.source.as_str()[self.offset..];
        rest.split(|it| !self.source.language.is_word_character(it)).next().unwrap_or_default()
    }
}

/// Spots are equal if their files and offsets are.
#[derive(Clone)]
pub struct Spot {
    pub source: Arc<Source>,
    pub offset: usize,
}

impl Spot {
    pub fn file(&self) -> &AbsPath {
        &self.source.file
    }

    pub fn family(&self) -> Family {
        self.source.language.family
    }

    pub fn line(&self) -> u32 {
        self.source.line_of(self.offset)
    }

    pub fn place(&self) -> Place {
        let Point { line, column } = self.source.text.point_at(self.offset);
        let text = excerpt(self.source.text.line(line), column);
        Place { file: self.file().clone(), line, column, text }
    }

    /// For a symbol of this path that is declared or used here.
    pub fn item(&self, path: &[impl Borrow<str>], kind: &str) -> Item {
        let (place, name) = (self.place(), path.join(self.source.language.separator));
        Item { name, kind: kind.to_owned(), depth: 0, end_line: place.line, place }
    }

    pub fn region(&self) -> Region {
        self.source.region(self.offset)
    }

    pub fn is_code(&self) -> bool {
        self.region() == Region::Code
    }

    pub fn before(&self) -> &str {
        &self.source.as_str()[..self.offset]
    }

    pub fn after(&self) -> &str {
        &self.source.as_str()[self.offset..]
    }

    /// The word that starts here.
    pub fn word(&self) -> &str {
        Word { source: &self.source, offset: self.offset }.word()
    }

    /// The start of the word that this spot is in.
    pub fn word_start(&self) -> Self {
        let before = self.before().trim_end_matches(|it| self.is_word_character(it));
        self.source.spot(before.len())
    }

    pub fn spells(&self, name: &str) -> bool {
        let is_word = |character| self.is_word_character(character);
        let runs_on = name.starts_with(is_word) && self.before().ends_with(is_word);
        !runs_on && self.after().strip_prefix(name).is_some_and(|rest| !rest.starts_with(is_word))
    }

    /// It follows a keyword such as `def`.
    pub fn looks_declared(&self) -> bool {
        let before = self.before().trim_end_matches(' ');
        let rest = before.trim_end_matches(|it| self.is_word_character(it));
        self.source.language.is_definer(&before[rest.len()..]) && !rest.ends_with(['*', '\''])
    }

    /// JavaScript's members may have any name.
    pub fn is_keyword(&self) -> bool {
        self.family() != Family::Script && self.source.language.is_keyword(self.word())
    }

    pub fn is_destructor(&self) -> bool {
        let is_operand = |before: &str| before.trim_end().ends_with(['=', '&', '|', '(', ',']);
        self.before().strip_suffix('~').is_some_and(|before| !is_operand(before))
            && self.after()[self.word().len()..].starts_with("()")
    }

    /// It is reached through a value, as in `a.b`.
    pub fn is_accessed(&self) -> bool {
        let before = self.before().trim_end();
        before.ends_with('.') || before.ends_with("->")
    }

    /// It is written with these qualifiers in front.
    pub fn follows(&self, qualifiers: &[String]) -> bool {
        let strip = |before: &'_ str, qualifier: &String| {
            let rest = [".", "::", "->"].iter().find_map(|mark| before.strip_suffix(mark))?;
            let rest = rest.strip_suffix(qualifier)?;
            (!rest.ends_with(|it| self.is_word_character(it))).then_some(rest.len())
        };
        let text = self.source.as_str();
        qualifiers.iter().rev().try_fold(self.offset, |end, it| strip(&text[..end], it)).is_some()
    }

    /// It is part of an import, which may be a list over several lines.
    pub fn is_imported(&self) -> bool {
        let (language, own) = (self.source.language, self.line());
        let is_list = |it: char| language.is_word_character(it) || " \t,:{*".contains(it);
        for number in (1..=own).rev() {
            let line = self.source.text.line(number).trim();
            if language.importers.iter().any(|start| line.starts_with(start)) {
                return number == own || line.ends_with(['(', '{', ',', '\\']);
            }
            let listed = line.chars().all(|it| is_list(it) || it == '}') && !line.ends_with('}');
            let commented = language.line_comment.is_some_and(|mark| line.starts_with(mark));
            if number < own && !commented && !(listed && line.ends_with([',', '{'])) {
                return false;
            }
        }
        false
    }

    fn is_word_character(&self, character: char) -> bool {
        self.source.language.is_word_character(character)
    }
}

impl PartialEq for Spot {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Spot {}

impl PartialOrd for Spot {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Spot {
    fn cmp(&self, other: &Self) -> Ordering {
        let same = Arc::ptr_eq(&self.source, &other.source);
        let files = if same { Ordering::Equal } else { self.file().cmp(other.file()) };
        files.then(self.offset.cmp(&other.offset))
    }
}

impl Hash for Spot {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.file().as_os_str(), self.offset).hash(state);
    }
}

/// The files that these spots are in, each once, in order of first appearance.
pub fn sources_of<'a>(spots: impl IntoIterator<Item = &'a Spot>) -> Vec<Arc<Source>> {
    let mut seen = std::collections::HashSet::new();
    let sources = spots.into_iter().map(|spot| &spot.source);
    sources.filter(|source| seen.insert(source.file.as_os_str())).cloned().collect()
}
