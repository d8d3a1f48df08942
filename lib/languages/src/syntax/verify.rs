//! Proves that edits have left every other node of a file as it was.
//!
//! Each old node that starts outside the edits must be in the new tree, with the same kind, at the
//! same place and under the same parent. That fixes the whole structure around the edits.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;

use tree_sitter::{Node, Tree};

use super::edit::in_order;
use super::{Edit, Source};

/// A line of the old text that the edits would give another meaning.
#[derive(Debug, PartialEq, Eq)]
pub struct Disturbance {
    pub line: u32,
    what: &'static str,
}

impl fmt::Display for Disturbance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the change would {} line {}, so nothing was written", self.what, self.line)
    }
}

impl std::error::Error for Disturbance {}

impl Disturbance {
    /// Fails if only the new text has a syntax error.
    pub fn refuse_new_errors(old: &Source, new: &Source) -> Result<(), Self> {
        if !old.dialect.has_own_grammar() || old.has_syntax_error() || !new.has_syntax_error() {
            return Ok(());
        }
        let mut node = new.tree().expect("it has an error").root_node();
        while let Some(child) = node.children(&mut node.walk()).find(Node::has_error) {
            node = child;
        }
        Err(Self { line: new.line_of(node.start_byte()), what: "leave a syntax error on" })
    }
}

/// `edits` lead from the old text to the new. `meant` are the old ranges that may change at will.
pub fn verify(
    old: &Source,
    new: &Source,
    edits: &[Edit],
    meant: &[Range<usize>],
) -> Result<(), Disturbance> {
    let (Some(old_tree), Some(new_tree)) = (old.tree(), new.tree()) else { return Ok(()) };
    if old.dialect.is_borrowed {
        return Ok(());
    }
    let offsets = Offsets::new(edits, meant);
    let mut new_nodes: HashMap<_, Vec<_>> = HashMap::new();
    walk(new_tree, |node, parent| {
        new_nodes.entry((node.start_byte(), node.kind())).or_default().push((node, parent));
        true
    });
    let mut disturbed = None;
    walk(old_tree, |node, parent| {
        // How the parser recovers from an error depends on all the text near it.
        if node.has_error() || (parent.has_error() && old.has_syntax_error()) {
            return !node.is_error();
        }
        if disturbed.is_none()
            && !is_kept(node, parent, old_tree.root_node().kind(), &offsets, &new_nodes)
        {
            disturbed = Some(node.start_byte());
        }
        disturbed.is_none() && !node.is_extra()
    });
    match disturbed {
        Some(offset) => {
            Err(Disturbance { line: old.line_of(offset), what: "also alter the code on" })
        }
        None => Ok(()),
    }
}

/// The new nodes by start and kind, each with its parent.
type Nodes<'tree> = HashMap<(usize, &'tree str), Vec<(Node<'tree>, Node<'tree>)>>;

fn is_kept(
    node: Node<'_>,
    parent: Node<'_>,
    root: &str,
    offsets: &Offsets,
    new_nodes: &Nodes<'_>,
) -> bool {
    if offsets.meant_around(node.start_byte()).is_some() || node.byte_range().is_empty() {
        return true;
    }
    let start = offsets.new_offset(node.start_byte());
    let is_whole_token = node.child_count() == 0 && !offsets.meets(&node.byte_range());
    let is_same_parent = |new_parent: &Node<'_>| match offsets.meant_around(parent.start_byte()) {
        _ if parent.kind() == root => new_parent.kind() == root,
        // A parent whose start is edited may become any node, but for one that starts earlier.
        Some(meant) => new_parent.start_byte() >= offsets.new_offset(meant.start.saturating_sub(1)),
        None => {
            new_parent.kind() == parent.kind()
                && new_parent.start_byte() == offsets.new_offset(parent.start_byte())
        }
    };
    let is_same = |(new, new_parent): &(Node<'_>, Node<'_>)| {
        let is_same_token = new.byte_range().len() == node.byte_range().len();
        // A comment belongs to whichever node is open at that point.
        (is_same_token || !is_whole_token) && (node.is_extra() || is_same_parent(new_parent))
    };
    new_nodes.get(&(start, node.kind())).is_some_and(|found| found.iter().any(is_same))
}

/// Visits each node below the root with its parent. The visitor says whether to go into it.
fn walk<'tree>(tree: &'tree Tree, mut visitor: impl FnMut(Node<'tree>, Node<'tree>) -> bool) {
    let mut cursor = tree.walk();
    let mut parents = vec![tree.root_node()];
    if !cursor.goto_first_child() {
        return;
    }
    while let Some(&parent) = parents.last() {
        let node = cursor.node();
        if visitor(node, parent) && cursor.goto_first_child() {
            parents.push(node);
            continue;
        }
        while !cursor.goto_next_sibling() && parents.pop().is_some() {
            cursor.goto_parent();
        }
    }
}

struct Offsets {
    /// Where each edit ends, in the old text and in the new.
    ends: Vec<(usize, usize)>,
    /// In order, and merged where they overlap. An insertion covers the byte after it.
    meant: Vec<Range<usize>>,
}

impl Offsets {
    fn new(edits: &[Edit], meant: &[Range<usize>]) -> Self {
        let mut ends = vec![(0, 0)];
        for edit in in_order(edits) {
            let (old, new) = ends[ends.len() - 1];
            ends.push((edit.range.end, new + (edit.range.start - old) + edit.text.len()));
        }
        let mut sorted = meant.to_vec();
        sorted.sort_by_key(|range| range.start);
        let mut merged: Vec<Range<usize>> = Vec::new();
        for range in sorted {
            let end = range.end.max(range.start + 1);
            match merged.last_mut() {
                Some(last) if range.start <= last.end => last.end = last.end.max(end),
                _ => merged.push(range.start..end),
            }
        }
        Self { ends, meant: merged }
    }

    fn new_offset(&self, offset: usize) -> usize {
        let (old, new) = self.ends[self.ends.partition_point(|(end, _)| *end <= offset) - 1];
        new + (offset - old)
    }

    fn meant_around(&self, offset: usize) -> Option<&Range<usize>> {
        let next = self.meant.partition_point(|range| range.end <= offset);
        self.meant.get(next).filter(|range| range.start <= offset)
    }

    /// Whether an edit lies in the range, or starts where it ends.
    fn meets(&self, range: &Range<usize>) -> bool {
        let next = self.meant.partition_point(|meant| meant.end <= range.start);
        self.meant.get(next).is_some_and(|meant| meant.start <= range.end)
    }
}
