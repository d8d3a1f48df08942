//! Python's import statements, with where each part stands.

use std::ops::Range;
use std::sync::Arc;

use crate::edit::Edit;
use crate::source::{Source, Spot};

/// One statement. Modules are given as paths without an extension.
pub struct Import {
    pub range: Range<usize>,
    /// What follows `from`.
    pub origin: Option<Range<usize>>,
    pub names: Vec<Name>,
}

pub struct Name {
    /// Dotted after a plain `import`.
    pub name: Range<usize>,
    /// With its `as`.
    pub whole: Range<usize>,
}

impl Import {
    /// Takes one name out, into this statement of its own. With an empty one, the name only goes.
    pub fn replace(&self, source: &Source, name: &Name, statement: &str) -> Vec<Edit> {
        let next = self.names.iter().find(|it| it.whole.start > name.whole.start);
        let previous = self.names.iter().rfind(|it| it.whole.start < name.whole.start);
        let range = match (next, previous) {
            (Some(next), _) => name.whole.start..next.whole.start,
            (None, Some(previous)) => previous.whole.end..name.whole.end,
            (None, None) => {
                return vec![Edit { range: self.range.clone(), text: statement.into() }];
            }
        };
        let start = self.range.start;
        let lead = &source.as_str()[source.line_range(source.line_of(start)).start..start];
        let separator = if lead.trim().is_empty() { format!("\n{lead}") } else { "; ".to_owned() };
        let own = (!statement.is_empty())
            .then(|| Edit { range: start..start, text: format!("{statement}{separator}") });
        own.into_iter().chain([Edit { range, text: String::new() }]).collect()
    }
}

pub fn imports(source: &Arc<Source>) -> impl Iterator<Item = Import> {
    source.mentions("import").into_iter().filter(Spot::is_code).map(|keyword| {
        let text = keyword.source.as_str();
        let is_dotted = |it: char| keyword.source.language.is_word_character(it) || it == '.';
        let module_end = keyword.before().trim_end_matches([' ', '\t']);
        let before_module = module_end.trim_end_matches(is_dotted);
        let start = before_module.trim_end_matches([' ', '\t']).strip_suffix("from").map(str::len);
        let (mut at, mut enclosed, mut names) =
            (keyword.offset + "import".len(), false, Vec::<Name>::new());
        let (mut end, mut aliasing) = (at, false);
        while let Some(next) = text[at..].chars().next() {
            let word = text[at..].split(|it| !is_dotted(it)).next().unwrap_or_default();
            let range = at..at + word.len().max(next.len_utf8());
            at = range.end;
            match (next, names.last_mut()) {
                ('#', _) => at = keyword.source.enclosure(range.start).map_or(at, |it| it.0.end),
                ('\\', _) => at = keyword.source.line_range(keyword.source.line_of(at) + 1).start,
                ('(', _) => enclosed = true,
                (')', _) => (enclosed, end) = (false, at),
                ('\n' | '\r' | ';', _) if !enclosed => break,
                _ if word.is_empty() => {}
                _ if word == "as" => aliasing = true,
                (_, Some(last)) if aliasing => (last.whole.end, end, aliasing) = (at, at, false),
                _ => {
                    names.push(Name { name: range.clone(), whole: range });
                    end = at;
                }
            }
        }
        let origin = start.map(|_| before_module.len()..module_end.len());
        Import { range: start.unwrap_or(keyword.offset)..end, origin, names }
    })
}
