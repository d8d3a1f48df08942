//! Go's rules for deleting and moving.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use tree_sitter::Node;

use super::{Go, moves, transfer};
use crate::syntax::{
    CallRules, Changes, Definition, Deletion, Edit, FileMove, ImportItem, Kind, Refactoring,
    Relocation, Role, Source, Spot, SymbolMove, Texts, removal,
};

const PURE: &str = "append big.NewInt byte cap errors.New float32 float64 fmt.Errorf fmt.Sprintf \
    int int32 int64 len make new reflect.TypeOf regexp.MustCompile rune string strings.NewReplacer \
    strings.Repeat time.Duration uint uint8 uint16 uint32 uint64";

static CALLS: CallRules = CallRules {
    template: ("package p\nfunc f(", ") {}"),
    ending: "go",
    role: |_, node, _| {
        if node.kind().starts_with("variadic") { Role::Variadic } else { Role::Plain }
    },
    spreads: ("variadic_argument", ""),
    has_unnamed_parameters: true,
    capitals_are_types: false,
    readers: "Background Error Errorf Len Name Sprint Sprintf String TODO cap float64 int int64 len make new string uint",
    ..CallRules::USUAL
};

impl Refactoring for Go {
    /// The blank name keeps a place where the others need it: in a list with values, and in a
    /// group of constants that counts with `iota` or repeats an earlier value.
    fn deletion(&self, source: &Arc<Source>, definition: &Definition) -> Option<Result<Deletion>> {
        let name = source.node(&definition.name)?;
        let spec = name.parent()?;
        let blank = Some(Ok(Deletion::of(vec![Edit::replace(definition.name.clone(), "_")])));
        if definition.kind == Kind::Binding
            || (spec.kind() == "const_spec" && is_counted_on(source, spec))
        {
            return blank;
        }
        if definition.node != definition.name {
            // A constant's value is known when compiling, so it has no effect.
            let is_constant = spec.kind() == "const_spec";
            let edits = removal(source, &definition.node, &definition.extent);
            return is_constant.then(|| Ok(Deletion::of(edits)));
        }
        let is_listed = spec.children_by_field_name("name", &mut spec.walk()).count() > 1;
        let needs_place =
            spec.kind() == "const_spec" || spec.child_by_field_name("value").is_some();
        if is_listed && needs_place { blank } else { None }
    }

    fn is_pure(&self, callee: &str) -> bool {
        PURE.split(' ').any(|pure| pure == callee)
    }

    /// As goimports guesses it: `gopkg.in/yaml.v3` is `yaml`, and `a/go-thing/v2` is `thing`.
    fn bound_name<'a>(&self, path: &'a str) -> &'a str {
        let is_version =
            |part: &&str| part.strip_prefix('v').is_some_and(|rest| rest.parse::<u8>().is_ok());
        let mut parts = path.rsplit('/');
        let last = parts.next().unwrap_or(path);
        let name = if is_version(&last) { parts.next().unwrap_or(last) } else { last };
        name.trim_start_matches("go-").split(['.', '-']).next().unwrap_or(name)
    }

    /// A package is only ever named before a dot.
    fn uses_of_import(&self, source: &Arc<Source>, _: &ImportItem, name: &str) -> Vec<Spot> {
        let mut uses = self.uses_of_global(source, name);
        uses.retain(|spot| spot.after_word().starts_with('.') && !is_shadowed(spot));
        uses
    }

    /// An embedded file is found from the package's folder.
    fn other_paths(&self, source: &Source, range: &Range<usize>) -> Vec<(usize, String)> {
        let mut paths = source.path_like_words(range);
        for comment in source.facts().marked_in("embed", range) {
            for pattern in source.slice(&comment).split_whitespace().skip(1) {
                let fixed = pattern.trim_matches('"').trim_start_matches("all:").split('*').next();
                paths.push((comment.start, fixed.unwrap_or_default().to_owned()));
            }
        }
        paths
    }

    fn importer_words(&self, relocation: &Relocation, _: &[Arc<Source>]) -> Vec<String> {
        let old = &relocation.old;
        let folder = if old.is_dir() { old.clone() } else { old.join("..") };
        Vec::from_iter(moves::import_path(&folder))
    }

    fn call_rules(&self) -> Option<&'static CallRules> {
        Some(&CALLS)
    }

    fn move_files(&self, work: &FileMove<'_>) -> Option<Result<Changes>> {
        Some(Ok(moves::update(work)))
    }

    fn move_symbol(&self, work: &SymbolMove<'_>) -> Option<Result<Texts>> {
        Some(transfer::transfer(work))
    }
}

/// Whether a later constant of the group takes its value from its position.
fn is_counted_on(source: &Arc<Source>, spec: Node<'_>) -> bool {
    let later = std::iter::successors(spec.next_named_sibling(), Node::next_named_sibling);
    later.filter(|other| other.kind() == "const_spec").any(|other| {
        match other.child_by_field_name("value") {
            Some(value) => !source.mentions_in("iota", value.byte_range()).is_empty(),
            None => true,
        }
    })
}

/// Whether a parameter, or a variable that is declared earlier in an enclosing block, has the name.
fn is_shadowed(mention: &Spot) -> bool {
    let source = &mention.source;
    let Some(statement) = source.statement_around(mention.offset) else { return false };
    source.mentions_in(mention.word(), statement.start..mention.offset).iter().any(|earlier| {
        let Some(parent) = source.node(&earlier.word_range()).and_then(|node| node.parent()) else {
            return false;
        };
        let declaration = match parent.kind() {
            "parameter_declaration" => parent.parent(),
            "expression_list" | "var_spec" if earlier.is_declaration() => parent.parent(),
            _ => None,
        };
        declaration.is_some_and(|declaration| {
            let scope = declaration.parent().map_or(0..0, |scope| scope.byte_range());
            let is_in_body = mention.is_marked("body");
            declaration.end_byte() <= mention.offset
                && scope.contains(&mention.offset)
                && is_in_body
        })
    })
}
