//! What deleting and moving must know of a language. No function here asks a server or writes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;

use super::removal::removal;
use super::{
    CallRules, Definition, Deletion, Edit, Expansion, Import, ImportItem, Relocation, Source, Spot,
};

pub trait Refactoring {
    /// Whether the test runner would fail the file for having no test without this one.
    fn is_last_test(&self, _source: &Source, _definition: &Definition) -> bool {
        false
    }

    /// For a definition that cannot simply be cut out.
    fn deletion(
        &self,
        _source: &Arc<Source>,
        _definition: &Definition,
    ) -> Option<Result<Deletion>> {
        None
    }

    fn statement_removal(&self, source: &Source, statement: &Range<usize>) -> Vec<Edit> {
        removal(source, statement, statement)
    }

    /// Whether calling this, or decorating with it, is known to change nothing else.
    fn is_pure(&self, _callee: &str) -> bool {
        false
    }

    /// Whether `= 2` after an enum's member gives it that number.
    fn can_number_variants(&self) -> bool {
        true
    }

    /// The name that an import of this path gives, when it has no alias.
    fn bound_name<'a>(&self, path: &'a str) -> &'a str {
        path.rsplit(['.', ':']).next().unwrap_or(path)
    }

    /// The mentions in a file that may mean its top-level name.
    fn uses_of_global(&self, source: &Arc<Source>, name: &str) -> Vec<Spot> {
        let mut uses = source.mentions(name);
        uses.retain(|spot| {
            let is_bare_code = spot.is_code() && !spot.is_accessed() && !spot.is_marked("label");
            let is_listed = spot.is_imported() && !spot.is_marked("export");
            (is_bare_code && !is_listed) || (!spot.is_code() && spot.is_marked("names_in_text"))
        });
        uses
    }

    /// The mentions that need an import, which gives this name.
    fn uses_of_import(&self, source: &Arc<Source>, _item: &ImportItem, name: &str) -> Vec<Spot> {
        self.uses_of_global(source, name)
    }

    /// Whether an import that had these uses can go once they have.
    fn is_import_droppable(&self, _source: &Source, uses: &[Spot]) -> bool {
        !uses.is_empty()
    }

    /// Whether the import is there for other files.
    fn is_reexport(&self, _source: &Source, _import: &Import, _item: &ImportItem) -> bool {
        false
    }

    /// Whether a mention in another file may reach a name through this file's import of it.
    fn takes_through(&self, _mention: &Spot, _importer: &AbsPath) -> bool {
        false
    }

    /// The project's files that run, or must have run, when this file loads. Each comes with the
    /// offset of the import.
    fn loaded_files(
        &self,
        _source: &Arc<Source>,
        _exists: &dyn Fn(&AbsPath) -> bool,
    ) -> Vec<(usize, AbsPath)> {
        Vec::new()
    }

    /// What may be a path from the file's folder, though no query says so. Each has its offset.
    fn other_paths(&self, source: &Source, range: &Range<usize>) -> Vec<(usize, String)> {
        source.path_like_words(range)
    }

    /// How a path in code may end, each with how the file's own name then ends.
    fn implied_endings(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Words of which each file that imports one of the moved files has at least one.
    fn importer_words(&self, _relocation: &Relocation, _moved: &[Arc<Source>]) -> Vec<String> {
        Vec::new()
    }

    /// Where another file declares this one as a module. Its references are then asked for.
    fn module_declaration(&self, _work: &FileMove<'_>) -> Option<Spot> {
        None
    }

    /// `None` leaves the imports to the server.
    fn move_files(&self, _work: &FileMove<'_>) -> Option<Result<Changes>> {
        None
    }

    /// `None` leaves the move to the server.
    fn move_symbol(&self, _work: &SymbolMove<'_>) -> Option<Result<Texts>> {
        None
    }

    /// The edits that keep a file passing on a symbol that it took from the old module.
    fn reexport_edits(&self, _work: &SymbolMove<'_>, _source: &Source) -> Vec<Edit> {
        Vec::new()
    }

    /// What a symbol's move calls for in a file's doc tests or cells, as changes to the expanded text.
    /// The file's own code has been changed already.
    fn move_in_examples(&self, _work: &SymbolMove<'_>, _expansion: &Expansion) -> Changes {
        Changes::default()
    }

    /// Gives doc tests their own imports of the names that only the old text of their file imported.
    fn import_in_examples(&self, _old: &Source, _expansion: &Expansion) -> Changes {
        Changes::default()
    }

    /// The file with an import of `loaded` put off until a function needs it, if that keeps its meaning.
    fn defer_import(&self, _import: &Spot, _loaded: &Source) -> Option<Arc<Source>> {
        None
    }

    /// `None` if its signatures cannot be changed.
    fn call_rules(&self) -> Option<&'static CallRules> {
        None
    }

    /// Whether the file says that it is in an encoding other than UTF-8.
    fn declares_other_encoding(&self, _text: &Text) -> bool {
        false
    }
}

/// Why a place stops a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hazard {
    Unverified,
    Place,
    ModuleState,
    Cycle,
    LoadOrder,
    Numbering,
    Effect,
    Mock,
    LastTest,
    /// A function is used other than by calling it.
    PassedOn,
    /// A declaration's parameters cannot be matched with those of the function.
    Parameters,
    /// Nor can a call's arguments.
    Arguments,
    ArgumentOrder,
}

/// Reads a file as the rest of the question sees it.
pub type Reader<'a> = &'a (dyn Fn(&AbsPath) -> Option<Arc<Source>> + Sync);

/// A move of a file or a folder, as one language sees it.
pub struct FileMove<'a> {
    pub relocation: &'a Relocation,
    pub workspace: &'a AbsPath,
    /// All of the workspace's sources.
    pub files: &'a [AbsPath],
    /// This language's files that move.
    pub moved: Vec<Arc<Source>>,
    /// This language's files that stay, and that may import them.
    pub importers: Vec<Arc<Source>>,
    /// Those of the [`Refactoring::module_declaration`].
    pub references: Vec<Spot>,
    pub read: Reader<'a>,
}

#[derive(Default)]
pub struct Changes {
    /// By each file's path before the move.
    pub edits: BTreeMap<AbsPath, Vec<Edit>>,
    /// Other files that must move too.
    pub renames: Vec<(AbsPath, AbsPath)>,
    pub hazards: Vec<(Spot, Hazard)>,
    /// What is left undone.
    pub gaps: Vec<String>,
}

impl Changes {
    pub fn edit(&mut self, source: &Source, edit: Edit) {
        self.edits.entry(source.file.clone()).or_default().push(edit);
    }

    /// The move goes ahead, flagged.
    pub fn not_updated(mut self, reason: &str) -> Self {
        self.gaps.push(format!("imports are not updated: {reason}"));
        self
    }
}

/// A move of one top-level definition to another file.
pub struct SymbolMove<'a> {
    pub from: &'a Arc<Source>,
    /// Empty if the file is new.
    pub to: &'a Arc<Source>,
    /// Several for an overloaded function.
    pub definitions: &'a [Definition],
    /// Its references outside those.
    pub uses: &'a [Spot],
}

impl SymbolMove<'_> {
    pub fn name(&self) -> &str {
        self.from.slice(&self.definitions[0].name)
    }

    /// Whether the offset of the old file is in the code that moves.
    pub fn covers(&self, offset: usize) -> bool {
        self.definitions.iter().any(|definition| definition.extent.contains(&offset))
    }

    /// The mentions of one of the old file's top-level names in the code that moves.
    pub fn uses_of(&self, name: &str) -> Vec<Spot> {
        let mut uses = self.from.syntax.uses_of_global(self.from, name);
        uses.retain(|spot| self.covers(spot.offset));
        uses
    }

    /// The code that moves, with the comments above it and beside it.
    pub fn text(&self) -> String {
        let mut parts = Vec::new();
        for definition in self.definitions {
            let lines = super::whole_lines(self.from, definition.extent.clone());
            parts.push(self.from.slice(&lines).trim());
        }
        parts.join(&"\n".repeat(self.from.dialect.top_level_gap + 1))
    }

    /// The edits that take it out of the old file.
    pub fn cut(&self) -> Vec<Edit> {
        let mut edits: Vec<Edit> = Vec::new();
        for definition in self.definitions {
            let range = super::whole_lines(self.from, definition.extent.clone());
            match edits.last_mut() {
                Some(last) if range.start <= last.range.end => last.range.end = range.end,
                _ => edits.push(Edit::delete(range)),
            }
        }
        edits
    }

    /// The edit that puts it at the end of a file.
    pub fn paste_at_end(&self, to: &Source) -> Edit {
        let end = to.as_str().trim_end().len();
        let gap = if end == 0 { 0 } else { to.dialect.top_level_gap + 1 };
        Edit::replace(end..to.as_str().len(), format!("{}{}\n", "\n".repeat(gap), self.text()))
    }
}

/// The new texts of files, each of which was reached by verified edits.
#[derive(Default)]
pub struct Texts {
    pub sources: Vec<Arc<Source>>,
    pub hazards: Vec<(Spot, Hazard)>,
}
