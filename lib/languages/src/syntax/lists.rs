//! A list in brackets, which can be written anew with other items in the same layout.

use std::ops::Range;

use tree_sitter::Node;

use super::{Edit, Source};

#[derive(Clone, Default)]
pub(super) struct Item {
    /// With the comments and annotations before it. Empty for a new item.
    pub range: Range<usize>,
    /// The comments and annotations before it, with the space after them.
    pub lead: String,
    pub text: String,
    /// The comment that ends its line, with the space before it.
    pub remark: String,
}

impl Item {
    pub fn new(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

pub(super) struct List {
    /// With its brackets.
    pub range: Range<usize>,
    pub items: Vec<Item>,
    /// What stands before the first item and after the last, but for that one's comma and remark.
    opening: String,
    closing: String,
    has_last_comma: bool,
}

impl List {
    /// Also gives each item's node. A node that is no list, such as a lone parameter or a generator
    /// in a call's brackets, is taken for the only item.
    pub fn read<'tree>(source: &Source, node: Node<'tree>) -> (Self, Vec<Node<'tree>>) {
        let range = node.byte_range();
        let mut list = Self {
            range: range.clone(),
            items: Vec::new(),
            opening: "(".into(),
            closing: ")".into(),
            has_last_comma: false,
        };
        if !["parameter", "argument"].iter().any(|word| node.kind().contains(word)) {
            list.items
                .push(Item { range: range.clone(), ..Item::new(source.slice(&range).to_owned()) });
            return (list, vec![node]);
        }
        let annotations = source.dialect.grammar.map_or(&[][..], |grammar| grammar.annotations);
        let mut nodes = Vec::new();
        let mut lead_start = None;
        let mut done = range.start + 1;
        for child in node.children(&mut node.walk()) {
            let own = child.start_byte()
                ..child.start_byte() + source.slice(&child.byte_range()).trim_end().len();
            let ends_line = source.code_of_line(source.line_of(own.end)).end == own.end;
            match list.items.last_mut() {
                Some(_) if child.kind() == "," => {
                    list.has_last_comma = true;
                    done = own.end;
                }
                _ if !child.is_named() => {}
                Some(last)
                    if child.is_extra()
                        && ends_line
                        && !source.starts_line(own.start)
                        && lead_start.is_none() =>
                {
                    last.remark += source.slice(&(done..own.end));
                    done = own.end;
                }
                _ if child.is_extra() || annotations.contains(&child.kind()) => {
                    lead_start.get_or_insert(own.start);
                }
                _ => {
                    let start = lead_start.take().unwrap_or(own.start);
                    let lead = source.slice(&(start..own.start)).to_owned();
                    list.items.push(Item {
                        range: start..own.end,
                        lead,
                        ..Item::new(source.slice(&own).to_owned())
                    });
                    nodes.push(child);
                    list.has_last_comma = false;
                    done = own.end;
                }
            }
        }
        if let Some(first) = list.items.first() {
            list.opening = source.slice(&(range.start..first.range.start)).to_owned();
        }
        list.closing = source.slice(&(done..range.end)).to_owned();
        (list, nodes)
    }

    /// The edit that gives the list these items. Lines break after as many items as they did.
    pub fn rewritten(&self, source: &Source, items: &[Item]) -> Edit {
        if items.is_empty() {
            let closing = if self.closing.trim() == ")" { ")" } else { &self.closing };
            return Edit::replace(self.range.clone(), format!("({closing}"));
        }
        let starts_line = |item: &Item| source.starts_line(item.range.start);
        let is_one_per_line = !self.items.is_empty()
            && self.items.iter().all(starts_line)
            && (self.items.len() > 1 || self.has_last_comma);
        let broken = self.items.iter().rfind(|item| starts_line(item));
        let margin = broken
            .map_or(source.margin_at(self.range.start), |item| source.margin_at(item.range.start));
        let mut text = self.opening.clone();
        for (index, item) in items.iter().enumerate() {
            text += &item.lead;
            text += &item.text;
            let is_last = index + 1 == items.len();
            if !is_last || self.has_last_comma {
                text.push(',');
            }
            text += &item.remark;
            let must_break = !item.remark.is_empty();
            if is_last {
                if must_break && !self.closing.starts_with(['\n', '\r']) {
                    text += &format!("\n{}", source.margin_at(self.range.start));
                }
            } else if must_break
                || is_one_per_line
                || self.items.get(index + 1).is_some_and(starts_line)
            {
                text += &format!("\n{margin}");
            } else {
                text.push(' ');
            }
        }
        Edit::replace(self.range.clone(), text + &self.closing)
    }
}
