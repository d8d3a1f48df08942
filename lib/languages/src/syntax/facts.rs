//! What a language's query finds in one text. It holds ranges and no tree, so it is cheap to keep.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use tree_sitter::{Node, Tree};

use super::Grammar;
use super::grammar::Captures;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    Code,
    Comment,
    String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Function,
    Type,
    Variable,
    /// One of an enum's members.
    Variant,
    Module,
    Macro,
    /// It only groups others, as `impl` does. Its name is that of the type.
    Block,
    /// A name in a pattern or a chain of assignments, which shares its statement with others.
    Binding,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    pub kind: Kind,
    pub name: Range<usize>,
    /// The largest node that is this definition's alone.
    pub node: Range<usize>,
    /// That node with the annotations before it and a `;` after it, but without comments.
    pub extent: Range<usize>,
    /// The whole statement. It is larger than the extent if it declares other names too.
    pub statement: Range<usize>,
    /// The parser found an error in the statement or around it, so these ranges may be wrong.
    pub has_error: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Import {
    pub statement: Range<usize>,
    /// What the items are taken from, where the statement names that apart from them.
    pub module: Option<Range<usize>>,
    pub items: Vec<ImportItem>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImportItem {
    /// With its alias.
    pub range: Range<usize>,
    pub name: Range<usize>,
    pub alias: Option<Range<usize>>,
}

#[derive(Default)]
pub struct Facts {
    /// In order of their names.
    pub definitions: Vec<Definition>,
    pub imports: Vec<Import>,
    /// Comments, and the parts of strings that are not interpolated code. They do not overlap.
    pub(super) regions: Vec<(Range<usize>, Region)>,
    /// All other captures by name, each list in order and the outermost first.
    marks: HashMap<&'static str, Vec<Range<usize>>>,
}

impl Facts {
    /// Has at least all that meets the range.
    pub(super) fn read(
        grammar: &'static Grammar,
        tree: &Tree,
        text: &str,
        range: Range<usize>,
    ) -> Self {
        let mut facts = Self::default();
        let mut items = Vec::new();
        grammar.visit(tree, text, range, |captures| {
            facts.definitions.extend(definition(grammar, captures, text));
            items.extend(import_item(captures));
            for &(name, node) in captures {
                let is_part = name == "name" || name.starts_with("item") || name.starts_with('_');
                if !is_part && kind_of(name).is_none() {
                    facts.marks.entry(name).or_default().push(trimmed(node, text, name));
                }
            }
        });
        facts.read_unparsed(grammar, text);
        for ranges in facts.marks.values_mut() {
            ranges.sort_by_key(|range| (range.start, Reverse(range.end)));
            ranges.dedup();
        }
        facts.sort_definitions();
        facts.gather_imports(items);
        facts.flatten_regions();
        facts
    }

    /// The ranges of the nodes that the query captures under this name.
    pub fn marked(&self, mark: &str) -> &[Range<usize>] {
        self.marks.get(mark).map_or(&[], Vec::as_slice)
    }

    /// Those that lie wholly in the range.
    pub fn marked_in(&self, mark: &str, outer: &Range<usize>) -> Vec<Range<usize>> {
        let all = self.marked(mark);
        let first = all.partition_point(|range| range.start < outer.start);
        let starting = all[first..].iter().take_while(|range| range.start < outer.end);
        starting.filter(|range| range.end <= outer.end).cloned().collect()
    }

    /// The innermost of them that holds the offset.
    pub fn mark_around(&self, mark: &str, offset: usize) -> Option<&Range<usize>> {
        let all = self.marked(mark);
        let before = all.partition_point(|range| range.start <= offset);
        all[..before].iter().rfind(|range| offset < range.end)
    }

    /// The definition whose name holds the offset.
    pub fn definition_at(&self, offset: usize) -> Option<&Definition> {
        let next = self.definitions.partition_point(|definition| definition.name.end <= offset);
        let found = self.definitions.get(next)?;
        (found.name.start <= offset && found.kind != Kind::Block).then_some(found)
    }

    /// The definitions whose extents hold the offset, the outermost first.
    pub fn definitions_around(&self, offset: usize) -> Vec<&Definition> {
        let mut around: Vec<_> =
            self.definitions.iter().filter(|found| found.extent.contains(&offset)).collect();
        around.sort_by_key(|found| (found.extent.start, Reverse(found.extent.end)));
        around
    }

    /// The innermost other definition that this one lies in.
    pub fn parent_of(&self, definition: &Definition) -> Option<&Definition> {
        let around = self.definitions_around(definition.name.start);
        around.into_iter().rfind(|outer| outer.statement != definition.statement)
    }

    /// Whether the offset is in no function, and in no definition but its own.
    pub fn is_top_level(&self, offset: usize) -> bool {
        let own = self.definition_at(offset).map(|definition| &definition.statement);
        self.mark_around("body", offset).is_none()
            && self.definitions_around(offset).iter().all(|outer| Some(&outer.statement) == own)
    }

    pub fn import_around(&self, offset: usize) -> Option<&Import> {
        let next = self.imports.partition_point(|import| import.statement.end <= offset);
        self.imports.get(next).filter(|import| import.statement.start <= offset)
    }

    /// Finds the comments and strings in code that the grammar takes for one token, as a macro's body.
    fn read_unparsed(&mut self, grammar: &'static Grammar, text: &str) {
        for range in self.marks.remove("unparsed").unwrap_or_default() {
            let part = &text[range.clone()];
            if !part.contains(['"', '/']) {
                continue;
            }
            let tree = grammar.parse(part, None, None);
            grammar.visit(&tree, part, 0..part.len(), |captures| {
                for &(name, node) in
                    captures.iter().filter(|(name, _)| ["comment", "string"].contains(name))
                {
                    let inner = range.start + node.start_byte()..range.start + node.end_byte();
                    self.marks.entry(name).or_default().push(inner);
                }
            });
        }
    }

    fn sort_definitions(&mut self) {
        let mut definitions = std::mem::take(&mut self.definitions);
        definitions.retain(|found| self.mark_around("undeclared", found.name.start).is_none());
        // Of two patterns for one name, that of a binding is the more specific.
        definitions.sort_by_key(|found| {
            (found.name.start, found.kind != Kind::Binding, found.kind == Kind::Variable)
        });
        definitions.dedup_by_key(|found| found.name.start);
        self.definitions = definitions;
    }

    fn gather_imports(&mut self, mut items: Vec<ImportItem>) {
        items.sort_by_key(|item| (item.range.start, item.alias.is_none()));
        items.dedup_by_key(|item| item.range.start);
        let mut imports = Vec::new();
        for statement in self.marked("import") {
            let first = items.partition_point(|item| item.range.start < statement.start);
            let own = items[first..].iter().take_while(|item| item.range.end <= statement.end);
            imports.push(Import {
                statement: statement.clone(),
                module: self.marked_in("import.module", statement).into_iter().next(),
                items: own.cloned().collect(),
            });
        }
        self.imports = imports;
    }

    /// Strings hold code, which holds strings again. The innermost decides.
    fn flatten_regions(&mut self) {
        let mut nested = Vec::new();
        for range in self.marks.remove("comment").unwrap_or_default() {
            nested.push((range, Region::Comment));
        }
        for range in self.marks.remove("code").unwrap_or_default() {
            nested.push((range, Region::Code));
        }
        for range in self.marks.remove("string").unwrap_or_default() {
            nested.push((range, Region::String));
        }
        nested.sort_by_key(|(range, _)| (range.start, Reverse(range.end)));
        nested.push((usize::MAX..usize::MAX, Region::Code));

        let mut open: Vec<(usize, Region)> = Vec::new();
        let mut done = 0;
        for (range, region) in nested {
            while let Some(&(end, outer)) = open.last() {
                let until = end.min(range.start);
                if outer != Region::Code && done < until {
                    self.regions.push((done..until, outer));
                }
                done = done.max(until);
                if end > range.start {
                    break;
                }
                open.pop();
            }
            done = range.start;
            open.push((range.end, region));
        }
    }
}

fn kind_of(capture: &str) -> Option<Kind> {
    match capture.strip_prefix("definition.")? {
        "function" => Some(Kind::Function),
        "type" => Some(Kind::Type),
        "variable" => Some(Kind::Variable),
        "variant" => Some(Kind::Variant),
        "module" => Some(Kind::Module),
        "macro" => Some(Kind::Macro),
        "block" => Some(Kind::Block),
        "binding" => Some(Kind::Binding),
        _ => None,
    }
}

fn captured<'tree>(captures: &Captures<'tree>, wanted: &str) -> Option<Node<'tree>> {
    captures.iter().find(|(name, _)| *name == wanted).map(|(_, node)| *node)
}

/// Some grammars count the line's end as a part of a comment or a directive.
fn trimmed(node: Node<'_>, text: &str, mark: &str) -> Range<usize> {
    if mark == "string" {
        return node.byte_range();
    }
    node.start_byte()..node.start_byte() + text[node.byte_range()].trim_end().len()
}

fn import_item(captures: &Captures<'_>) -> Option<ImportItem> {
    let item = captured(captures, "item")?;
    Some(ImportItem {
        range: item.byte_range(),
        name: captured(captures, "item.name").unwrap_or(item).byte_range(),
        alias: captured(captures, "item.alias").map(|alias| alias.byte_range()),
    })
}

fn definition(grammar: &Grammar, captures: &Captures<'_>, text: &str) -> Option<Definition> {
    let (kind, start) = captures.iter().find_map(|(name, node)| Some((kind_of(name)?, *node)))?;
    let name = captured(captures, "name").unwrap_or(start).byte_range();
    let mut own = start;
    let mut statement = start;
    let mut has_error = false;
    while let Some(parent) = statement.parent() {
        let Some(is_alone) = place_in_wrapper(grammar, statement, parent) else {
            has_error = parent.is_error();
            break;
        };
        if is_alone && own == statement {
            own = parent;
        }
        statement = parent;
    }
    let whole = with_attachments(grammar, statement, text);
    let mut node = trimmed(own, text, "");
    let mut extent = if own == statement { whole.clone() } else { node.clone() };
    if kind == Kind::Binding {
        node = name.clone();
        extent = name.clone();
    }
    has_error |= statement.has_error();
    Some(Definition { kind, name, node, extent, statement: whole, has_error })
}

/// `None` unless the parent wraps the child. Otherwise, whether it wraps no other.
fn place_in_wrapper(grammar: &Grammar, child: Node<'_>, parent: Node<'_>) -> Option<bool> {
    let (_, field) = grammar.wrappers.iter().find(|(kind, _)| *kind == parent.kind())?;
    let mut is_wrapped = false;
    let mut count = 0;
    let mut cursor = parent.walk();
    let mut has_next = cursor.goto_first_child();
    while has_next && !(is_wrapped && count > 1) {
        let node = cursor.node();
        if node.is_named() && !node.is_extra() && cursor.field_name().unwrap_or("") == *field {
            is_wrapped |= node == child;
            count += 1;
        }
        has_next = cursor.goto_next_sibling();
    }
    is_wrapped.then_some(count == 1)
}

fn with_attachments(grammar: &Grammar, node: Node<'_>, text: &str) -> Range<usize> {
    let mut range = trimmed(node, text, "");
    let mut previous = if grammar.annotations.is_empty() { None } else { node.prev_sibling() };
    while let Some(sibling) = previous {
        if grammar.annotations.contains(&sibling.kind()) {
            range.start = sibling.start_byte();
        } else if !sibling.is_extra() {
            break;
        }
        previous = sibling.prev_sibling();
    }
    if text[range.end..].starts_with(';')
        && node.next_sibling().is_some_and(|next| !next.is_named())
    {
        range.end += 1;
    }
    range
}
