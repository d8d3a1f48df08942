//! A tree-sitter grammar with its query, and the parsing of a text.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::OnceLock;

use tree_sitter::{InputEdit, Node, Parser, Point, Query, QueryCursor, StreamingIterator, Tree};

pub struct Grammar {
    language: fn() -> tree_sitter::Language,
    /// The parts of its query. `docs/architecture.md` lists the captures.
    queries: &'static [&'static str],
    /// The kinds of node that belong to a definition in them, as `export` does, each with the field
    /// that holds the definition. An empty name is for a child that is in no field.
    pub(super) wrappers: &'static [(&'static str, &'static str)],
    /// The kinds of node that stand before a definition and belong to it, as attributes do.
    pub(super) annotations: &'static [&'static str],
    query: OnceLock<Query>,
}

/// The nodes that one pattern of a query has captured, each with its capture's name.
pub(super) type Captures<'tree> = [(&'static str, Node<'tree>)];

impl Grammar {
    pub const fn new(
        language: fn() -> tree_sitter::Language,
        queries: &'static [&'static str],
        wrappers: &'static [(&'static str, &'static str)],
        annotations: &'static [&'static str],
    ) -> Self {
        Self { language, queries, wrappers, annotations, query: OnceLock::new() }
    }

    /// With `ranges`, only those parts of the text are read. `earlier` is another text with its
    /// tree, whose unchanged parts are reused.
    pub(super) fn parse(
        &self,
        text: &str,
        ranges: Option<Vec<Range<usize>>>,
        earlier: Option<(&str, &Tree)>,
    ) -> Tree {
        thread_local! {
            static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
        }
        let mut included = Vec::new();
        for range in ranges.iter().flatten() {
            included.push(tree_sitter::Range {
                start_byte: range.start,
                end_byte: range.end,
                start_point: point(text, range.start),
                end_point: point(text, range.end),
            });
        }
        // To tree-sitter, no ranges mean the whole text.
        let text = if ranges.is_some() && included.is_empty() { "" } else { text };
        let reused =
            earlier.filter(|_| ranges.is_none()).map(|(old, tree)| edited(tree, old, text));
        PARSER.with_borrow_mut(|parser| {
            parser.set_language(&(self.language)()).expect("the grammar suits this tree-sitter");
            parser.set_included_ranges(&included).expect("the ranges are in order");
            parser.parse(text, reused.as_ref()).expect("nothing cancels the parser")
        })
    }

    /// Compiled at its first use, which takes milliseconds.
    pub(super) fn query(&self) -> &Query {
        self.query.get_or_init(|| {
            Query::new(&(self.language)(), &self.queries.concat())
                .unwrap_or_else(|error| panic!("a built-in query is invalid: {error}"))
        })
    }

    /// Visits each match that meets the range.
    pub(super) fn visit<'tree>(
        &'static self,
        tree: &'tree Tree,
        text: &str,
        range: Range<usize>,
        mut visitor: impl FnMut(&Captures<'tree>),
    ) {
        let query = self.query();
        let mut cursor = QueryCursor::new();
        cursor.set_byte_range(range);
        let mut matches = cursor.matches(query, tree.root_node(), text.as_bytes());
        let mut captures = Vec::new();
        while let Some(found) = matches.next() {
            captures.clear();
            for capture in found.captures() {
                captures.push((query.capture_names()[capture.index as usize], capture.node));
            }
            visitor(&captures);
        }
    }
}

/// The tree of the old text, with all between the two texts' common start and end marked as changed.
fn edited(tree: &Tree, old: &str, new: &str) -> Tree {
    let start = old.bytes().zip(new.bytes()).take_while(|(left, right)| left == right).count();
    let tails = old.bytes().skip(start).rev().zip(new.bytes().skip(start).rev());
    let tail = tails.take_while(|(left, right)| left == right).count();
    let mut tree = tree.clone();
    tree.edit(&InputEdit {
        start_byte: start,
        old_end_byte: old.len() - tail,
        new_end_byte: new.len() - tail,
        start_position: point(old, start),
        old_end_position: point(old, old.len() - tail),
        new_end_position: point(new, new.len() - tail),
    });
    tree
}

fn point(text: &str, offset: usize) -> Point {
    let before = &text.as_bytes()[..offset];
    let line_start = memchr::memrchr(b'\n', before).map_or(0, |at| at + 1);
    Point { row: memchr::memchr_iter(b'\n', before).count(), column: offset - line_start }
}
