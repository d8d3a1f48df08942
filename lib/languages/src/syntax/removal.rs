//! Takes a definition or a list's item out of a text, with what belongs to it and nothing else.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail};
use tree_sitter::Node;

use super::{Definition, Edit, Hazard, Kind, Region, Source};

#[derive(Default)]
pub struct Deletion {
    pub edits: Vec<Edit>,
    /// The offsets of what may behave otherwise afterwards.
    pub hazards: Vec<(usize, Hazard)>,
}

impl Deletion {
    pub fn of(edits: Vec<Edit>) -> Self {
        Self { edits, hazards: Vec::new() }
    }
}

/// The edits that delete one definition, and keep the meaning of those around it.
pub fn deletion(source: &Arc<Source>, definition: &Definition) -> Result<Deletion> {
    if let Some(special) = source.syntax.deletion(source, definition) {
        return special;
    }
    if definition.kind == Kind::Binding {
        let name = source.slice(&definition.name);
        bail!("`{name}` is declared in one pattern with other names, and cannot go alone");
    }
    let mut deletion = Deletion::of(removal(source, &definition.node, &definition.extent));
    if definition.kind == Kind::Variant {
        keep_next_number(source, definition, &mut deletion);
    }
    deletion.hazards.extend(effects(source, definition));
    if source.syntax.is_last_test(source, definition) {
        deletion.hazards.push((definition.name.start, Hazard::LastTest));
    }
    Ok(deletion)
}

/// The calls that run when the definition does, and that are not known to have no effect.
pub fn effects(source: &Source, definition: &Definition) -> Vec<(usize, Hazard)> {
    let facts = source.facts();
    let own_body = facts.mark_around("body", definition.name.start);
    let mut hazards = Vec::new();
    for callee in facts.marked_in("effect", &definition.extent) {
        // A member's decorator or initialiser serves its type, which goes too.
        let innermost = facts.definitions_around(callee.start).pop();
        let runs_now = facts.mark_around("body", callee.start) == own_body;
        if runs_now
            && innermost.is_none_or(|inner| inner.extent.start <= definition.extent.start)
            && !source.syntax.is_pure(source.slice(&callee))
        {
            hazards.push((callee.start, Hazard::Effect));
        }
    }
    hazards
}

/// An enum's member that has no value of its own counts on from the one before it.
fn keep_next_number(source: &Source, definition: &Definition, deletion: &mut Deletion) {
    let facts = source.facts();
    let Some(list) = facts.mark_around("numbered", definition.name.start) else { return };
    if !facts.marked_in("unnumbered", list).is_empty() {
        return;
    }
    let is_member =
        |other: &&Definition| other.kind == Kind::Variant && list.contains(&other.name.start);
    let mut number = Some(0);
    for member in facts.definitions.iter().filter(is_member) {
        let value = facts.marked_in("number", &member.node).into_iter().next();
        if member.name.start > definition.name.start {
            match (value, number) {
                (Some(_), _) => {}
                (None, Some(number)) if source.syntax.can_number_variants() => {
                    let text = format!("{} = {number}", source.slice(&member.node));
                    deletion.edits.push(Edit::replace(member.node.clone(), text));
                }
                (None, _) => deletion.hazards.push((member.name.start, Hazard::Numbering)),
            }
            return;
        }
        if let Some(value) = value {
            number = source.slice(&value).parse::<i64>().ok();
        }
        // A member that is compiled only sometimes shifts the numbers only sometimes.
        if member.extent != member.node && source.slice(&member.extent).contains("cfg") {
            number = None;
        }
        number = number.and_then(|number| number.checked_add(1));
    }
}

/// Removes a node with its comments, and with its comma if it is in a list. `extent` is the node
/// with what is attached to it.
pub(crate) fn removal(source: &Source, node: &Range<usize>, extent: &Range<usize>) -> Vec<Edit> {
    let found = source.outer_node(node);
    let comma = |sibling: Option<Node<'_>>| {
        sibling.filter(|token| token.kind() == ",").map(|token| token.byte_range())
    };
    let after = comma(found.and_then(|node| code_sibling(node, Node::next_sibling)));
    let first =
        source.outer_node(&(extent.start..extent.start + 1)).filter(|_| extent.start < node.start);
    let first = first.and_then(|token| ancestor_beside(token, found?)).or(found);
    let before = comma(first.and_then(|node| code_sibling(node, Node::prev_sibling)));
    if let Some(after) = after {
        let rest = source.as_str()[after.end..].trim_start_matches([' ', '\t']);
        if rest.starts_with(['\n', '\r']) && !source.starts_line(extent.start) {
            // The last item of a line takes the space before it along. The first of a list gives
            // its place to the next.
            let next = source.as_str().len() - rest.trim_start().len();
            return vec![Edit::delete(
                before.map_or(extent.start..next, |before| before.end..after.end),
            )];
        }
        return vec![Edit::delete(whole_lines(source, extent.start..after.end))];
    }
    let Some(before) = before else {
        return vec![Edit::delete(whole_lines(source, extent.clone()))];
    };
    if source.as_str()[before.end..extent.start].trim().is_empty()
        && !ends_in_comment(source, extent.end)
    {
        return vec![Edit::delete(before.start..extent.end)];
    }
    vec![Edit::delete(before), Edit::delete(whole_lines(source, extent.clone()))]
}

/// The ancestor of a token that has the same parent as another node.
fn ancestor_beside<'tree>(mut token: Node<'tree>, other: Node<'tree>) -> Option<Node<'tree>> {
    while token.parent() != other.parent() {
        token = token.parent()?;
    }
    Some(token)
}

/// The nearest sibling on one side that is no comment.
fn code_sibling<'tree>(
    node: Node<'tree>,
    step: fn(&Node<'tree>) -> Option<Node<'tree>>,
) -> Option<Node<'tree>> {
    std::iter::successors(step(&node), step).find(|sibling| !sibling.is_extra())
}

/// Whether a comment, and nothing else, follows the offset on its line.
fn ends_in_comment(source: &Source, offset: usize) -> bool {
    let end = source.code_of_line(source.line_of(offset)).end.max(offset);
    let next = end - source.as_str()[offset..end].trim_start().len();
    matches!(source.enclosure(next), Some((comment, Region::Comment)) if comment.end == end)
}

/// If the range has its lines to itself: those lines with the comments above and beside them, and
/// the narrower of the gaps around them. Otherwise the range with the spaces on one side.
pub fn whole_lines(source: &Source, range: Range<usize>) -> Range<usize> {
    let text = source.as_str();
    let last = source.line_of(range.end);
    let rest = &text[range.end..source.line_range(last).end.max(range.end)];
    let ends_line = rest.trim().is_empty() || ends_in_comment(source, range.end);
    if !ends_line {
        return range.start..range.end + (rest.len() - rest.trim_start().len());
    }
    if !source.starts_line(range.start) {
        return text[..range.start].trim_end_matches([' ', '\t']).len()..range.end;
    }
    let first = source.line_of(source.with_comments(range.start));
    let is_blank = |line: &u32| source.text.line(*line).trim().is_empty();
    let above = (1..first).rev().take_while(is_blank).count() as u32;
    let below = (last + 1..=source.text.line_count()).take_while(is_blank).count() as u32;
    let next = source.text.line(last + below + 1).trim();
    let previous = source.text.line(first - above - 1).trim();
    let is_last = next.is_empty() || next.starts_with(['}', ')']);
    let is_first = first - above == 1 || previous.ends_with(['{', '(', ':']);
    if is_last || (above < below && !is_first) {
        source.line_start(first - above)..source.line_start(last + 1)
    } else {
        source.line_start(first)..source.line_start(last + below + 1)
    }
}
