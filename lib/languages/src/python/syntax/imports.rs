//! Adds an import to a file, where isort would put it.

use std::sync::Arc;

use anyhow::Result;
use lsphook_model::path::AbsPath;

use super::modules::resolve;
use crate::syntax::{Edit, Import, Source};

/// `from module import item`, or `import item`.
#[derive(Clone, PartialEq, Eq)]
pub struct NewImport {
    pub module: Option<String>,
    /// With its `as`.
    pub item: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Future,
    StandardLibrary,
    ThirdParty,
    FirstParty,
    Relative,
}

impl NewImport {
    pub fn statement(&self) -> String {
        match &self.module {
            Some(module) => format!("from {module} import {}", self.item),
            None => format!("import {}", self.item),
        }
    }

    /// `first_party` is a module of the project that may not be on disk yet.
    fn order(&self, file: &AbsPath, first_party: &str) -> (Section, bool, isize, String) {
        let name = self.module.as_ref().unwrap_or(&self.item);
        let head = name.split(['.', ' ']).next().unwrap_or_default();
        let dots = name.len() - name.trim_start_matches('.').len();
        let section = if dots > 0 {
            Section::Relative
        } else if head == "__future__" {
            Section::Future
        } else if is_in_standard_library(head) {
            Section::StandardLibrary
        } else if first_party.split('.').next() == Some(head)
            || resolve(file, head, &|path| path.exists()).is_some()
        {
            Section::FirstParty
        } else {
            Section::ThirdParty
        };
        (section, self.module.is_some(), -(dots as isize), name.to_lowercase())
    }
}

pub fn is_in_standard_library(module: &str) -> bool {
    include_str!("standard_library.txt").split_whitespace().any(|known| known == module)
}

pub fn module_text<'a>(source: &'a Source, import: &Import) -> Option<&'a str> {
    let is_future = source.slice(&import.statement).starts_with("from __future__");
    import.module.as_ref().map(|module| source.slice(module)).or(is_future.then_some("__future__"))
}

pub fn add_import(source: &Arc<Source>, new: &NewImport, first_party: &str) -> Result<Arc<Source>> {
    let leading = leading_imports(source);
    for import in &leading {
        if module_text(source, import) != new.module.as_deref() {
            continue;
        }
        if import.items.iter().any(|item| source.slice(&item.range) == new.item) {
            return Ok(source.clone());
        }
        if let Some(edit) = joining(source, import, new) {
            return source.edited(&[edit]);
        }
    }
    let order_of = |import: &Import| {
        let item = import.items.first().map_or("", |item| source.slice(&item.range)).to_owned();
        let module = module_text(source, import).map(str::to_owned);
        NewImport { module, item }.order(&source.file, first_party)
    };
    let order = new.order(&source.file, first_party);
    let statement = new.statement();
    let previous = leading.iter().rfind(|import| order_of(import) <= order);
    let next =
        leading.iter().find(|import| order_of(import) > order && order_of(import).0 == order.0);
    let gap = |import: &Import| if order_of(import).0 == order.0 { "\n" } else { "\n\n" };
    let before = |import: &Import| {
        Edit::insert(import.statement.start, format!("{statement}{}", gap(import)))
    };
    let edit = match (previous, next, leading.first()) {
        (Some(previous), Some(next), _) if order_of(previous).0 != order.0 => before(next),
        (Some(previous), _, _) => {
            let end = source.line_range(source.line_of(previous.statement.end)).end;
            Edit::insert(end, format!("{}{statement}", gap(previous)))
        }
        (None, _, Some(first)) => before(first),
        (None, _, None) => below_the_imports(source, &statement),
    };
    source.edited(&[edit])
}

/// Adds import statements that only type checkers run.
pub fn add_type_imports(
    source: &Arc<Source>,
    statements: &[String],
    first_party: &str,
) -> Result<Arc<Source>> {
    if statements.is_empty() {
        return Ok(source.clone());
    }
    let facts = source.facts();
    if let Some(block) =
        facts.marked("type_only").iter().find(|block| facts.is_top_level(block.start))
    {
        let separator = format!("\n{}", source.margin_at(block.start));
        return source
            .edited(&[Edit::insert(block.start, statements.join(&separator) + &separator)]);
    }
    let flag = NewImport { module: Some("typing".into()), item: "TYPE_CHECKING".into() };
    let source = add_import(source, &flag, first_party)?;
    let block = format!("if TYPE_CHECKING:\n    {}", statements.join("\n    "));
    source.edited(&[below_the_imports(&source, &block)])
}

/// Puts statements below the file's first run of imports, or below its docstring and licence.
pub fn below_the_imports(source: &Source, statements: &str) -> Edit {
    let text = source.as_str();
    let code = first_code(source);
    let end = text[..code].trim_end().len();
    let above = if end == 0 { "" } else { "\n\n" };
    let is_definition = ["def ", "async ", "class ", "@"];
    let first = text[code..].lines().find(|line| !line.starts_with('#')).unwrap_or_default();
    let below = if code == text.len() {
        "\n"
    } else if is_definition.iter().any(|start| first.starts_with(start)) {
        "\n\n\n"
    } else {
        "\n\n"
    };
    Edit::replace(end..code, format!("{above}{statements}{below}"))
}

/// The start of the first statement that is no import or docstring, with its comments.
fn first_code(source: &Source) -> usize {
    let Some(tree) = source.tree() else { return 0 };
    let facts = source.facts();
    for node in tree.root_node().named_children(&mut tree.walk()) {
        let start = node.start_byte();
        let is_preamble = node.is_extra()
            || facts.import_around(start).is_some()
            || facts.mark_around("docstring", start).is_some();
        if !is_preamble {
            return source.with_comments(start);
        }
    }
    source.as_str().len()
}

fn leading_imports(source: &Source) -> Vec<&Import> {
    let end = first_code(source);
    source.facts().imports.iter().take_while(|import| import.statement.start < end).collect()
}

/// Adds the item to a statement's list. isort gives each alias a statement of its own.
fn joining(source: &Source, import: &Import, new: &NewImport) -> Option<Edit> {
    let has_alias = new.item.contains(' ') || import.items.iter().any(|item| item.alias.is_some());
    if new.module.is_none() || has_alias {
        return None;
    }
    let last = import.items.last()?;
    let separator = if source.starts_line(last.range.start) {
        format!(",\n{}", source.margin_at(last.range.start))
    } else {
        ", ".to_owned()
    };
    let is_after = |name: &str| name_order(name) > name_order(&new.item);
    if let Some(next) = import.items.iter().find(|item| is_after(source.slice(&item.name))) {
        return Some(Edit::insert(next.range.start, format!("{}{separator}", new.item)));
    }
    if separator != ", " && source.as_str()[last.range.end..].starts_with(',') {
        let end = source.line_range(source.line_of(last.range.end)).end;
        return Some(Edit::insert(end, format!("{}{},", &separator[1..], new.item)));
    }
    Some(Edit::insert(last.range.end, format!("{separator}{}", new.item)))
}

/// Constants come first, then classes, then the rest.
fn name_order(name: &str) -> (bool, bool, String) {
    let is_constant = name.len() > 1 && !name.contains(char::is_lowercase);
    (!is_constant, !name.starts_with(char::is_uppercase), name.to_lowercase())
}
