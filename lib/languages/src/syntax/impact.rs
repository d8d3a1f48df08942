//! What one edit shows to other files: the names whose declarations it changed. This only orders
//! work, so a wrong guess costs time and nothing else.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use lsphook_model::path::AbsPath;
use lsphook_model::text::{LineHashes, LineMap, Text, is_word_character, words};
use memchr::memmem;

use super::{Definition, Facts, Kind, Region, Source};
use crate::Language;

/// An edit of more lines than this is taken to change everything.
const MOST_LINES: usize = 2_000;
/// How many edited files keep their trees, so that the next edit parses only what it changes.
const RECENT_FILES: usize = 8;
/// Where there is no grammar, these are taken for keywords.
const USUAL_KEYWORDS: &str = "abstract as async bool class const def default do else end enum \
    export extends final float fn for from fun func function if import int interface let local \
    module namespace override private protected pub public return self static string struct then \
    this trait type use using val var virtual void while";

static RECENT: Mutex<Vec<Arc<Source>>> = Mutex::new(Vec::new());

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EditImpact {
    /// Something other than comments and blank lines changed.
    pub code: bool,
    pub names: BTreeSet<String>,
    /// Something that other files could already use may now be different.
    pub alters: bool,
    /// Any importer may be touched, whatever it mentions.
    pub importers: bool,
    /// Other files can use its names without importing it.
    pub global: bool,
    /// It changed test code, which is compiled apart.
    pub tests: bool,
}

/// The lines that one hunk removed, or those that it added.
struct Side<'a> {
    source: &'a Source,
    lines: Range<u32>,
    /// Otherwise the lines are only guessed at.
    is_parsed: bool,
    facts: Facts,
    /// For removed lines, the words of those that replace them.
    kept: Option<BTreeSet<&'a str>>,
}

impl<'a> Side<'a> {
    fn new(
        source: &'a Source,
        lines: Range<u32>,
        kept: Option<BTreeSet<&'a str>>,
        is_parsed: bool,
    ) -> Self {
        let mut facts = Facts::default();
        if !lines.is_empty() && is_parsed {
            facts = source.facts_in(source.line_start(lines.start)..source.line_start(lines.end));
        }
        Self { source, lines, is_parsed, facts, kept }
    }

    /// The lines that are not blank or comments, each without its indentation.
    fn code_lines(&self) -> Vec<Range<usize>> {
        let lines = self.lines.clone().map(|line| self.source.code_of_line(line));
        lines.filter(|code| !code.is_empty() && !self.is_comment(code)).collect()
    }

    /// A comment that directs a tool, or that gives a type, is code.
    fn is_comment(&self, code: &Range<usize>) -> bool {
        let source = self.source;
        let text = source.slice(code);
        if text.starts_with("<!--") && text.ends_with("-->") {
            return true;
        }
        if !self.is_parsed {
            return source.dialect.line_comment.is_some_and(|mark| text.starts_with(mark));
        }
        let covers = |(range, region): &(Range<usize>, Region)| {
            *region == Region::Comment && range.start <= code.start && code.end <= range.end
        };
        let gives_type = source.syntax.infers_members(&source.file)
            && text.contains('@')
            && text.starts_with(['/', '*']);
        self.facts.regions.iter().any(covers) && !self.meets("directive", code) && !gives_type
    }

    fn meets(&self, mark: &str, code: &Range<usize>) -> bool {
        self.facts.marked(mark).iter().any(|range| overlap(range, code))
    }

    /// The definitions that the line is a part of, the outermost first.
    fn definitions(&self, code: &Range<usize>) -> Vec<&Definition> {
        let all = self.facts.definitions.iter();
        let mut found: Vec<_> = all.filter(|found| overlap(&found.extent, code)).collect();
        found.sort_by_key(|found| found.extent.start);
        found
    }

    /// The outermost function body that holds the whole line.
    fn body(&self, code: &Range<usize>) -> Option<&Range<usize>> {
        let holds = |body: &&Range<usize>| body.start <= code.start && code.start < body.end;
        self.facts.marked("body").iter().find(holds)
    }

    /// Whether the line is part of a declaration that was there before the edit.
    fn is_old(&self, code: &Range<usize>) -> bool {
        let Some(outermost) = self.definitions(code).into_iter().next() else {
            return self.kept.is_some();
        };
        self.kept.is_some() || !self.lines.contains(&self.source.line_of(outermost.name.start))
    }

    /// Whether the line sets one variable, which the new text does not mention.
    fn sets_unused_local(&self, code: &Range<usize>, new: &Text) -> bool {
        self.definitions(code).iter().any(|found| {
            found.kind == Kind::Variable
                && found.statement == *code
                && !mentions(new.as_str(), self.source.slice(&found.name))
        })
    }
}

impl EditImpact {
    pub fn everything() -> Self {
        Self { code: true, alters: true, importers: true, ..Self::default() }
    }

    /// Without `may_parse`, it is guessed from the changed lines alone.
    pub fn of(file: &AbsPath, old: &Text, new: &Text, may_parse: bool) -> Self {
        let map =
            LineMap::between(&LineHashes::exact(old.lines()), &LineHashes::exact(new.lines()));
        let size: usize = map.hunks().iter().map(|hunk| hunk.old.len() + hunk.new.len()).sum();
        if size > MOST_LINES {
            return Self::everything();
        }
        let is_parsed = may_parse && Language::of_file(file).syntax.dialect(file).has_own_grammar();
        let source_of = |text: &Text| {
            if is_parsed { recent(file, text) } else { Source::new(file.clone(), text.clone()) }
        };
        let old = source_of(old);
        let new = source_of(new);
        let syntax = new.syntax;
        let global = syntax.is_global(file, &old.text) || syntax.is_global(file, &new.text);
        let mut impact = Self { global, ..Self::default() };
        for hunk in map.hunks() {
            let kept = hunk.new.clone().flat_map(|number| words(new.text.line(number))).collect();
            let removed = Side::new(&old, hunk.old.clone(), Some(kept), is_parsed);
            let added = Side::new(&new, hunk.new.clone(), None, is_parsed);
            let displaces =
                removed.code_lines().iter().any(|code| !removed.sets_unused_local(code, &new.text));
            for side in [&removed, &added] {
                for code in side.code_lines() {
                    impact.read(side, &code, displaces);
                }
            }
        }
        impact
    }

    /// `displaces`: where the line stands, code was removed that other code may depend on.
    fn read(&mut self, side: &Side<'_>, code: &Range<usize>, displaces: bool) {
        let source = side.source;
        self.code = true;
        if !side.is_parsed {
            // Without its tree, a new line may belong to an old declaration.
            self.alters |= source.dialect.has_own_grammar();
            return self.guess(side, code);
        }
        let statement = source.statement_around(code.start).unwrap_or(code.clone());
        let is_surface = source.syntax.is_surface(&source.file, source.slice(&statement));
        if is_surface == Some(false) {
            return;
        }
        self.tests |= side.definitions(code).iter().any(|found| {
            source.syntax.is_test(&source.as_str()[found.extent.start..found.node.start])
        });
        if let Some(body) = side.body(code) {
            self.read_statement(side, code, body, displaces);
        } else if side.meets("import", code) || side.meets("export_list", code) {
            self.read_listing(side, code);
        } else {
            self.importers |= is_surface.is_some();
            self.read_declaration(side, code);
        }
    }

    /// A body shows only through what is inferred from it: a result, or the type of a member.
    fn read_statement(
        &mut self,
        side: &Side<'_>,
        code: &Range<usize>,
        body: &Range<usize>,
        displaces: bool,
    ) {
        let source = side.source;
        let is_old = side.is_old(code);
        let mut feeds_member = false;
        if source.syntax.infers_members(&source.file) {
            let members = source.facts_in(body.clone()).marked_in("outliving", body);
            feeds_member = !members.is_empty();
            for member in members.iter().filter(|member| overlap(member, code)) {
                self.names.insert(source.slice(member).to_owned());
            }
        }
        let infers_result = !side.facts.marked("body.typed").contains(body);
        let gives_result =
            words(source.slice(code)).any(|word| ["return", "yield"].contains(&word));
        if infers_result && (gives_result || displaces) {
            let around = side.definitions(code);
            if let Some(function) = around.iter().rfind(|found| found.name.start < body.start) {
                self.names.insert(source.slice(&function.name).to_owned());
            }
            self.importers |= side.meets("unnamed_export", code);
        }
        self.alters |= is_old && (infers_result || feeds_member);
    }

    /// A line that passes on names declared elsewhere.
    fn read_listing(&mut self, side: &Side<'_>, code: &Range<usize>) {
        let text = side.source.slice(code);
        let exports = side.meets("export_list", code);
        for word in words(text).filter(|word| !side.source.dialect.is_keyword(word)) {
            if side.kept.as_ref().map_or(exports, |kept| !kept.contains(word)) {
                self.names.insert(word.to_owned());
            }
        }
        let is_removed = side.kept.is_some();
        self.alters |= is_removed;
        self.importers |=
            side.meets("wildcard", code) || (is_removed && side.meets("import.module", code));
    }

    fn read_declaration(&mut self, side: &Side<'_>, code: &Range<usize>) {
        let source = side.source;
        let mut definitions = side.definitions(code);
        definitions.retain(|found| side.body(&found.name).is_none());
        // The line may be in a definition that the parser could not read, or in a plain statement.
        let is_unread = source.node(code).is_some_and(|node| node.has_error());
        if definitions.is_empty() || is_unread {
            self.guess(side, code);
        }
        for definition in definitions {
            self.names.insert(source.slice(&definition.name).to_owned());
        }
        for key in side.facts.marked_in("property", code) {
            self.names.insert(source.slice(&key).to_owned());
        }
        self.alters |= side.is_old(code);
        // A directive or a comment's edge can switch any amount of code on or off.
        let text = source.slice(code);
        let is_edge = text.contains("/*") != text.contains("*/");
        let is_type_comment = text.contains('@') && text.starts_with(['/', '*']);
        self.importers |= is_edge || is_type_comment;
        self.importers |= side.meets("directive", code) || side.meets("unnamed_export", code);
    }

    /// Without a tree, a line is taken to declare the words before its first punctuation. The name
    /// is the first of them in `class A extends B`, and the last in `Size area(`.
    fn guess(&mut self, side: &Side<'_>, code: &Range<usize>) {
        self.alters |= side.kept.is_some();
        let is_name = |word: &&str| {
            !USUAL_KEYWORDS.split(' ').any(|keyword| keyword == *word)
                && !side.source.dialect.is_keyword(word)
                && !word.starts_with(|first: char| first.is_ascii_digit())
        };
        for part in side.source.slice(code).split(['(', '=', ':', ';', '{', '[', '<', ',']).take(3)
        {
            let names: Vec<_> = words(part).filter(is_name).collect();
            if let (Some(first), Some(last)) = (names.first(), names.last()) {
                self.names.extend([first.to_string(), last.to_string()]);
                return;
            }
        }
    }
}

fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

/// A text that is being edited, parsed with the help of its last version.
pub(crate) fn recent(file: &AbsPath, text: &Text) -> Arc<Source> {
    let mut recent = RECENT.lock().expect("no holder panics");
    if let Some(known) = recent.iter().find(|known| known.file == *file && *known.text == *text) {
        return known.clone();
    }
    let source = Source::new(file.clone(), text.clone());
    if let Some(earlier) = recent.iter().rfind(|known| known.file == *file) {
        source.parse_after(earlier);
    }
    if recent.len() == RECENT_FILES {
        recent.remove(0);
    }
    recent.push(source.clone());
    source
}

/// Whether the line lies in a function's body, or holds a whole one.
pub fn is_in_body(file: &AbsPath, text: &Text, line: u32) -> bool {
    let source = recent(file, text);
    let code = source.code_of_line(line);
    let facts = source.facts_in(code.clone());
    facts.marked("body").iter().any(|body| overlap(body, &code) && body.start < code.end - 1)
}

/// Whether `name` stands in `text` as a whole word.
pub fn mentions(text: &str, name: &str) -> bool {
    memmem::find_iter(text.as_bytes(), name).any(|at| {
        !text[..at].ends_with(is_word_character)
            && !text[at + name.len()..].starts_with(is_word_character)
    })
}
