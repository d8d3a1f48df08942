//! A file's text with its syntax, which is read at its first use.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use lsphook_model::finding::Point;
use lsphook_model::path::AbsPath;
use lsphook_model::text::{Text, margin};
use tree_sitter::{Node, Tree};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Dialect, Disturbance, Edit, Facts, Region, Spot, Syntax, apply, verify};
use crate::Language;

/// The facts of this much text are kept between questions, which mostly concern the same files.
const REMEMBERED_BYTES: usize = 16 << 20;

#[derive(Default)]
struct Cache {
    /// By the hash of a file's path and text.
    facts: HashMap<u64, Arc<Facts>>,
    bytes: usize,
}

static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);

pub struct Source {
    pub file: AbsPath,
    pub text: Arc<Text>,
    pub dialect: &'static Dialect,
    pub syntax: &'static dyn Syntax,
    tree: OnceLock<Option<Tree>>,
    facts: OnceLock<Arc<Facts>>,
}

impl Source {
    pub fn new(file: AbsPath, text: Text) -> Arc<Self> {
        let syntax = Language::of_file(&file).syntax;
        Arc::new(Self {
            dialect: syntax.dialect(&file),
            syntax,
            file,
            text: Arc::new(text),
            tree: OnceLock::new(),
            facts: OnceLock::new(),
        })
    }

    /// The same file with another text.
    pub fn with_text(&self, text: impl Into<String>) -> Arc<Self> {
        Self::new(self.file.clone(), Text::new(text.into()))
    }

    /// The file after these edits, unless they disturb a node that they do not cover.
    pub fn edited(self: &Arc<Self>, edits: &[Edit]) -> anyhow::Result<Arc<Self>> {
        let new = self.with_text(apply(self.as_str(), edits)?);
        new.parse_after(self);
        let meant: Vec<_> = edits.iter().map(|edit| edit.range.clone()).collect();
        verify(self, &new, edits, &meant)?;
        Disturbance::refuse_new_errors(self, &new)?;
        Ok(new)
    }

    pub fn as_str(&self) -> &str {
        self.text.as_str()
    }

    pub fn slice(&self, range: &Range<usize>) -> &str {
        &self.as_str()[range.clone()]
    }

    pub fn whole(&self) -> Range<usize> {
        0..self.as_str().len()
    }

    pub fn spot(self: &Arc<Self>, offset: usize) -> Spot {
        Spot { source: self.clone(), offset }
    }

    /// Whether the code of one can use that of the other.
    pub fn is_same_language(&self, other: &Self) -> bool {
        Language::of_file(&self.file).is(Language::of_file(&other.file))
            && self.dialect.is_data == other.dialect.is_data
    }

    pub(crate) fn tree(&self) -> Option<&Tree> {
        self.tree.get_or_init(|| self.parse(None)).as_ref()
    }

    /// Parses only where the text differs from that of another version of the file.
    pub fn parse_after(&self, earlier: &Self) {
        self.tree.get_or_init(|| self.parse(earlier.tree().map(|tree| (earlier.as_str(), tree))));
    }

    fn parse(&self, earlier: Option<(&str, &Tree)>) -> Option<Tree> {
        let ranges = self.syntax.code_ranges(&self.file, self.as_str());
        Some(self.dialect.grammar?.parse(self.as_str(), ranges, earlier))
    }

    /// The smallest node that covers the range.
    pub(crate) fn node(&self, range: &Range<usize>) -> Option<Node<'_>> {
        self.tree()?.root_node().descendant_for_byte_range(range.start, range.end)
    }

    /// The largest node that has exactly this range, short of the root.
    pub(crate) fn outer_node(&self, range: &Range<usize>) -> Option<Node<'_>> {
        let mut node = self.node(range)?;
        while let Some(parent) = node.parent()
            && parent.byte_range() == node.byte_range()
            && parent.parent().is_some()
        {
            node = parent;
        }
        Some(node)
    }

    /// The top-level statement around the offset.
    pub fn statement_around(&self, offset: usize) -> Option<Range<usize>> {
        let statement = self.tree()?.root_node().first_child_for_byte(offset)?;
        (statement.start_byte() <= offset).then(|| statement.byte_range())
    }

    pub fn has_syntax_error(&self) -> bool {
        self.tree().is_some_and(|tree| tree.root_node().has_error())
    }

    pub fn facts(&self) -> &Facts {
        self.facts.get_or_init(|| {
            let seed = xxh3_64_with_seed(self.file.as_os_str().as_encoded_bytes(), 0);
            let key = xxh3_64_with_seed(self.as_str().as_bytes(), seed);
            if let Some(known) = CACHE.lock().expect("no holder panics").facts.get(&key) {
                return known.clone();
            }
            let facts = Arc::new(self.read_facts());
            let mut cache = CACHE.lock().expect("no holder panics");
            if cache.bytes > REMEMBERED_BYTES {
                *cache = Cache::default();
            }
            cache.bytes += self.as_str().len();
            cache.facts.insert(key, facts.clone());
            facts
        })
    }

    /// A tree is many times the size of its text, and a search reads thousands, so it is not kept.
    fn read_facts(&self) -> Facts {
        let Some(grammar) = self.dialect.grammar else { return self.comment_lines() };
        let tree = self.tree.get().cloned().unwrap_or_else(|| self.parse(None));
        let tree = tree.expect("a grammar gives a tree");
        Facts::read(grammar, &tree, self.as_str(), self.whole())
    }

    /// The facts that meet a range, which cost less than all.
    pub(super) fn facts_in(&self, range: Range<usize>) -> Facts {
        match (self.dialect.grammar, self.tree()) {
            (Some(grammar), Some(tree)) => Facts::read(grammar, tree, self.as_str(), range),
            _ => Facts::default(),
        }
    }

    /// Reads the facts of a text that no later question will be about.
    pub(super) fn read_facts_uncached(&self) -> &Facts {
        self.facts.get_or_init(|| Arc::new(self.facts_in(self.whole())))
    }

    /// Without a grammar, only a line that starts with the mark is known to be a comment.
    fn comment_lines(&self) -> Facts {
        let mut facts = Facts::default();
        let Some(mark) = self.dialect.line_comment else { return facts };
        for line in 1..=self.text.line_count() {
            let code = self.code_of_line(line);
            if self.slice(&code).starts_with(mark) {
                facts.regions.push((code, Region::Comment));
            }
        }
        facts
    }

    /// The comment, or the run of a string's text, around the offset.
    pub fn enclosure(&self, offset: usize) -> Option<&(Range<usize>, Region)> {
        let regions = &self.facts().regions;
        let next = regions.partition_point(|(range, _)| range.end <= offset);
        regions.get(next).filter(|(range, _)| range.start <= offset)
    }

    pub fn region(&self, offset: usize) -> Region {
        self.enclosure(offset).map_or(Region::Code, |(_, region)| *region)
    }

    /// Every occurrence of `name` as a whole word.
    pub fn mentions(self: &Arc<Self>, name: &str) -> Vec<Spot> {
        self.mentions_in(name, self.whole())
    }

    pub fn mentions_in(self: &Arc<Self>, name: &str, range: Range<usize>) -> Vec<Spot> {
        let start = range.start;
        let Some(bytes) = self.as_str().as_bytes().get(range).filter(|_| !name.is_empty()) else {
            return Vec::new();
        };
        let found = memchr::memmem::find_iter(bytes, name).map(|at| self.spot(start + at));
        found.filter(|spot| spot.spells(name)).collect()
    }

    /// The start of each word in code.
    pub fn words_in(self: &Arc<Self>, range: Range<usize>) -> Vec<Spot> {
        let start = self.as_str().ceil_char_boundary(range.start);
        let mut words = Vec::new();
        for (at, character) in self.as_str()[start..range.end.max(start)].char_indices() {
            let spot = self.spot(start + at);
            if self.dialect.is_word_character(character) && spot.starts_word() && spot.is_code() {
                words.push(spot);
            }
        }
        words
    }

    pub fn line_of(&self, offset: usize) -> u32 {
        self.text.point_at(offset).line
    }

    /// The end of the text if there is no such line.
    pub fn line_start(&self, line: u32) -> usize {
        self.text.offset(Point { line, column: 1 })
    }

    /// Without its line end.
    pub fn line_range(&self, line: u32) -> Range<usize> {
        let start = self.line_start(line);
        start..start + self.text.line(line).len()
    }

    /// A line without the white space at its ends.
    pub fn code_of_line(&self, line: u32) -> Range<usize> {
        let text = self.text.line(line);
        let start = self.line_start(line) + margin(text).len();
        start..start + text.trim().len()
    }

    /// The indentation of the line that the offset is on.
    pub fn margin_at(&self, offset: usize) -> &str {
        margin(self.text.line(self.line_of(offset)))
    }

    pub fn starts_line(&self, offset: usize) -> bool {
        self.as_str()[self.line_start(self.line_of(offset))..offset].trim().is_empty()
    }

    /// The start of the comments that stand directly above `start`, or `start` itself.
    pub fn with_comments(&self, mut start: usize) -> usize {
        loop {
            let end = self.as_str()[..start].trim_end().len();
            let Some((comment, Region::Comment)) = self.enclosure(end.wrapping_sub(1)) else {
                return start;
            };
            let is_adjacent = self.line_of(end) + 1 == self.line_of(start);
            let is_about_file = self.facts().mark_around("file_comment", comment.start).is_some();
            if !is_adjacent || is_about_file || !self.starts_line(comment.start) {
                return start;
            }
            start = comment.start;
        }
    }

    /// The folders and the file's name, as far as they name its module.
    pub fn module_path(&self) -> Vec<String> {
        let names = self.file.iter().skip(1).map(|name| name.to_string_lossy());
        let mut path: Vec<_> = names.map(|name| name.replace('-', "_")).collect();
        let file_name = path.pop().unwrap_or_default();
        let stem = file_name.split('.').next().unwrap_or_default();
        if let Some(package) = self.syntax.declared_module(self) {
            if path.last() != Some(&package) {
                path.push(package);
            }
        } else if !self.dialect.folder_files.contains(&stem) {
            path.push(stem.to_owned());
        }
        path.retain(|name| name != "src");
        path
    }
}
