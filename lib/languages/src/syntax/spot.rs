//! An offset in a source, and what stands there.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use lsphook_model::path::AbsPath;

use super::{Definition, Dialect, Kind, Region, Source};

/// In a language that has no grammar here, a name after one of these is probably being declared.
const USUAL_DEFINERS: [&str; 6] = ["class", "def", "fn", "fun", "func", "function"];

/// Spots are equal if their files and offsets are.
#[derive(Clone)]
pub struct Spot {
    pub source: Arc<Source>,
    pub offset: usize,
}

impl Spot {
    pub fn file(&self) -> &AbsPath {
        &self.source.file
    }

    pub fn dialect(&self) -> &'static Dialect {
        self.source.dialect
    }

    pub fn line(&self) -> u32 {
        self.source.line_of(self.offset)
    }

    pub fn region(&self) -> Region {
        self.source.region(self.offset)
    }

    pub fn is_code(&self) -> bool {
        self.region() == Region::Code
    }

    /// Whether it is in a node that the language's query captures under this name.
    pub fn is_marked(&self, mark: &str) -> bool {
        self.source.facts().mark_around(mark, self.offset).is_some()
    }

    /// The definition that it is the name of.
    pub fn definition(&self) -> Option<&Definition> {
        self.source.facts().definition_at(self.offset)
    }

    pub fn defines(&self, kind: Kind) -> bool {
        self.definition().is_some_and(|definition| definition.kind == kind)
    }

    pub fn is_declaration(&self) -> bool {
        if self.dialect().has_own_grammar() {
            return self.definition().is_some();
        }
        let end = self.source.spot(self.before().trim_end_matches(' ').len());
        USUAL_DEFINERS.contains(&end.word_start().word())
    }

    /// How each definition around it starts, up to its name, the outermost first and its own last.
    pub fn headings(&self) -> Vec<&str> {
        let around = self.source.facts().definitions_around(self.offset);
        around.iter().map(|outer| self.source.slice(&(outer.node.start..outer.name.end))).collect()
    }

    pub fn is_top_level(&self) -> bool {
        self.source.facts().is_top_level(self.offset)
    }

    pub fn is_imported(&self) -> bool {
        self.source.facts().import_around(self.offset).is_some()
    }

    pub fn is_keyword(&self) -> bool {
        !self.dialect().members_may_be_keywords && self.dialect().is_keyword(self.word())
    }

    /// It is reached through a value, as in `a.b`. This holds in a macro's tokens too.
    pub fn is_accessed(&self) -> bool {
        let before = self.before().trim_end();
        let is_dot = before.ends_with('.') && !before.ends_with("..");
        // An arrow that is followed by a space stands before a result's type.
        let is_arrow = self.before().ends_with("->");
        (is_dot || is_arrow) && self.source.region(before.len() - 1) == self.region()
    }

    pub fn before(&self) -> &str {
        &self.source.as_str()[..self.offset]
    }

    pub fn after(&self) -> &str {
        &self.source.as_str()[self.offset..]
    }

    /// The word that starts here.
    pub fn word(&self) -> &str {
        self.after().split(|next| !self.is_word_character(next)).next().unwrap_or_default()
    }

    pub fn word_range(&self) -> Range<usize> {
        self.offset..self.offset + self.word().len()
    }

    pub fn after_word(&self) -> &str {
        &self.after()[self.word().len()..]
    }

    /// The start of the word that this spot is in.
    pub fn word_start(&self) -> Self {
        let before = self.before().trim_end_matches(|last| self.is_word_character(last));
        self.source.spot(before.len())
    }

    pub fn starts_word(&self) -> bool {
        !self.before().ends_with(|last| self.is_word_character(last))
    }

    pub fn spells(&self, name: &str) -> bool {
        let is_word = |character| self.is_word_character(character);
        (self.starts_word() || !name.starts_with(is_word))
            && self.after().strip_prefix(name).is_some_and(|rest| !rest.starts_with(is_word))
    }

    /// The word before it, as `a` is in `a.b`, `a::b` and `a->b`.
    pub fn qualifier(&self) -> Option<Self> {
        let before = [".", "::", "->"].iter().find_map(|mark| self.before().strip_suffix(mark))?;
        Some(self.source.spot(before.len()).word_start())
    }

    /// It is written with these qualifiers in front.
    pub fn follows(&self, qualifiers: &[String]) -> bool {
        let Some((last, outer)) = qualifiers.split_last() else { return true };
        self.qualifier().is_some_and(|own| own.word() == last && own.follows(outer))
    }

    fn is_word_character(&self, character: char) -> bool {
        self.dialect().is_word_character(character)
    }
}

impl PartialEq for Spot {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Spot {}

impl PartialOrd for Spot {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Spot {
    fn cmp(&self, other: &Self) -> Ordering {
        if Arc::ptr_eq(&self.source, &other.source) {
            return self.offset.cmp(&other.offset);
        }
        (self.file(), self.offset).cmp(&(other.file(), other.offset))
    }
}

impl Hash for Spot {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.file().as_os_str(), self.offset).hash(state);
    }
}

/// The files that these spots are in, each once, in order of first appearance.
pub fn sources_of<'a>(spots: impl IntoIterator<Item = &'a Spot>) -> Vec<Arc<Source>> {
    let mut seen = HashSet::new();
    let mut sources = Vec::new();
    for spot in spots {
        if seen.insert(spot.file().as_os_str()) {
            sources.push(spot.source.clone());
        }
    }
    sources
}
