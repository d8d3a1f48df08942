//! The syntax of Rust.

mod calls;
mod embedded;
mod moves;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use lsphook_model::path::AbsPath;

use super::Rust;
use crate::syntax::{
    CallRules, Changes, Dialect, Edit, Expansion, FileMove, Grammar, Import, ImportItem, Kind,
    Label, Navigation, Refactoring, Source, Spot, Syntax, removal,
};

static GRAMMAR: Grammar = Grammar::new(
    || tree_sitter_rust::LANGUAGE.into(),
    &[include_str!("syntax.scm")],
    &[],
    &["attribute_item"],
);

static DIALECT: Dialect = Dialect {
    grammar: Some(&GRAMMAR),
    keywords: "Self _ abstract as async await become box break const continue crate do dyn else \
        enum extern false final fn for gen if impl in let loop macro match mod move mut override \
        priv pub ref return self static struct super trait true try type typeof unsafe unsized \
        use virtual where while yield",
    line_comment: Some("//"),
    separator: "::",
    name_prefix: "r#",
    relative_qualifiers: &["crate", "self", "super", "Self"],
    folder_files: &["mod", "lib", "main"],
    declares_once: true,
    implements_apart: true,
    has_impl_blocks: true,
    ..Dialect::UNKNOWN
};

impl Syntax for Rust {
    fn dialect(&self, _: &Path) -> &'static Dialect {
        &DIALECT
    }

    fn is_test(&self, annotations: &str) -> bool {
        annotations.lines().any(|line| line.trim_start().starts_with('#') && line.contains("test"))
    }
}

impl Navigation for Rust {
    /// A type has fields, methods and each trait's methods apart, and the compiler tells.
    fn share_a_namespace(&self, one: &Spot, other: &Spot) -> bool {
        let namespace = |spot: &Spot| {
            let block = spot.source.facts().mark_around("trait_block", spot.offset).cloned();
            (spot.is_marked("field"), spot.defines(Kind::Module), block)
        };
        namespace(one) == namespace(other)
    }

    /// Two items of one name in one place compile only if each has a condition.
    fn are_twins(&self, declaration: &Spot, mention: &Spot) -> bool {
        let is_conditional = |spot: &Spot| {
            let facts = spot.source.facts();
            let around = facts.definitions_around(spot.offset);
            around.iter().any(|outer| {
                !facts.marked_in("condition", &(outer.extent.start..outer.node.start)).is_empty()
            })
        };
        let place = |spot: &Spot| {
            let mut headings = spot.headings();
            headings.pop();
            (spot.definition().map(|definition| definition.kind), headings.join("\n"))
        };
        declaration.file() == mention.file()
            && declaration.is_declaration()
            && place(declaration) == place(mention)
            && is_conditional(declaration)
            && is_conditional(mention)
            && !(declaration.defines(Kind::Variable) && declaration.is_marked("body"))
    }

    fn expansion(&self, source: &Arc<Source>) -> Option<Expansion> {
        embedded::doc_tests(source)
    }

    fn without_conditions(&self, source: &Source) -> Option<Arc<Source>> {
        embedded::without_conditions(source)
    }

    fn enclosing_files(&self, file: &AbsPath) -> Vec<AbsPath> {
        embedded::enclosing_files(file)
    }

    fn read_label<'a>(&self, label: &'a str) -> Label<'a> {
        match label.strip_prefix("impl").filter(|rest| rest.starts_with([' ', '<'])) {
            Some(rest) => Label::Block(rest.rsplit(" for ").next().unwrap_or(rest)),
            None => Label::Name(label),
        }
    }
}

impl Refactoring for Rust {
    /// The query captures each `let`'s whole value.
    fn is_pure(&self, value: &str) -> bool {
        !value.contains(['(', '?', '!'])
    }

    /// One import may start from another, and a format string may name a constant.
    fn uses_of_import(&self, source: &Arc<Source>, item: &ImportItem, name: &str) -> Vec<Spot> {
        let module = source.facts().mark_around("inline_module", item.range.start);
        let mut uses = source.mentions_in(name, module.cloned().unwrap_or(source.whole()));
        uses.retain(|spot| {
            if !spot.is_code() {
                return spot.before().ends_with(['{', '[']) || spot.before().ends_with("[`");
            }
            let is_path_start =
                spot.qualifier().is_none_or(|outer| ["self", "super"].contains(&outer.word()));
            let is_own = item.range.contains(&spot.offset);
            let is_other_item = spot.is_imported()
                && spot.qualifier().is_none()
                && !spot.after_word().starts_with("::");
            is_path_start && !is_own && !is_other_item && !spot.is_accessed()
        });
        uses
    }

    /// A trait's import also serves the calls of its methods, which do not name it.
    fn is_import_droppable(&self, _: &Source, uses: &[Spot]) -> bool {
        let is_trait =
            |spot: &Spot| spot.is_marked("bound") && !spot.before().ends_with(['<', '&']);
        !uses.is_empty() && !uses.iter().any(is_trait)
    }

    fn is_reexport(&self, source: &Source, import: &Import, _: &ImportItem) -> bool {
        source.facts().mark_around("export_list", import.statement.start).is_some()
    }

    /// A module's children see its private imports.
    fn takes_through(&self, mention: &Spot, importer: &AbsPath) -> bool {
        let source = &mention.source;
        let is_child = mention.file().starts_with(moves::folder_of(importer));
        let is_own_import = source.import_items().any(|(import, item)| {
            let is_relative = ["super", "crate"]
                .iter()
                .any(|start| source.slice(&import.statement).contains(start));
            source.binding(item) == Some(mention.word()) && !is_relative
        });
        let may_climb = source.as_str().contains("super::") || source.as_str().contains("crate::");
        is_child && mention.is_code() && may_climb && !is_own_import
    }

    fn statement_removal(&self, source: &Source, statement: &Range<usize>) -> Vec<Edit> {
        let mut start = statement.start;
        let mut previous = source.node(statement).and_then(|node| node.prev_sibling());
        while let Some(attribute) = previous.filter(|node| node.kind() == "attribute_item") {
            start = attribute.start_byte();
            previous = attribute.prev_sibling();
        }
        removal(source, statement, &(start..statement.end))
    }

    fn call_rules(&self) -> Option<&'static CallRules> {
        Some(&calls::RULES)
    }

    fn module_declaration(&self, work: &FileMove<'_>) -> Option<Spot> {
        moves::declaration(work)
    }

    fn move_files(&self, work: &FileMove<'_>) -> Option<Result<Changes>> {
        Some(moves::update(work))
    }
}
