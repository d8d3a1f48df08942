//! The syntax of each language, as tree-sitter reads it.
//!
//! A language's `syntax` folder has a [`Dialect`], a query whose captures become [`Facts`], and
//! implementations of [`Syntax`], [`Navigation`] and [`Refactoring`]. Nothing here names a language.

mod call_rules;
mod calls;
mod dialect;
mod edit;
mod embedded;
mod facts;
mod grammar;
mod graph;
mod impact;
mod imports;
mod lists;
mod navigation;
mod others;
mod paths;
mod refactoring;
mod removal;
mod signature;
mod signature_change;
mod source;
mod spot;
#[cfg(test)]
mod tests;
mod verify;

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

pub use call_rules::{CallRules, Role};
pub use calls::Call;
pub use dialect::Dialect;
pub use edit::{Edit, Misfit, apply, shifted};
pub use embedded::Expansion;
pub(crate) use embedded::ExpansionBuilder;
pub use facts::{Definition, Facts, Import, ImportItem, Kind, Region};
pub use grammar::Grammar;
pub use graph::Graph;
pub(crate) use impact::recent;
pub use impact::{EditImpact, is_in_body, mentions};
pub use imports::without_orphaned_imports;
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
pub use navigation::{Label, Navigation, ProjectRequests, Request, SymbolDetails};
pub use paths::{Relocation, relative};
pub use refactoring::{Changes, FileMove, Hazard, Refactoring, SymbolMove, Texts};
pub(crate) use removal::removal;
pub use removal::{Deletion, deletion, effects, whole_lines};
pub use signature::{Signature, may_be_variable};
pub use signature_change::SignatureChange;
pub use source::Source;
pub use spot::{Spot, sources_of};
pub use verify::{Disturbance, verify};

/// What checking needs to know of a language's files, without asking its server.
pub trait Syntax: Navigation + Refactoring + Sync {
    fn dialect(&self, file: &Path) -> &'static Dialect {
        others::dialect(file)
    }

    /// The endings of other languages whose comments and strings this grammar can find.
    fn borrowers(&self) -> Option<(&'static str, &'static Dialect)> {
        None
    }

    /// For a file that holds code amid markup, the ranges of that code.
    fn code_ranges(&self, _file: &Path, _text: &str) -> Option<Vec<Range<usize>>> {
        None
    }

    /// Whether [`Self::imported`] finds its imports. Otherwise users are found by the names in them.
    fn has_imports(&self) -> bool {
        !self.import_words().is_empty()
    }

    /// Every import has one of these in it, so a file is parsed only as far as the last of them.
    fn import_words(&self) -> &'static [&'static str] {
        &[]
    }

    /// For a file that stores its code in another form, the code, and the name to parse it under.
    fn script<'a>(&self, file: &AbsPath, text: &'a str) -> (AbsPath, Cow<'a, str>) {
        (file.clone(), Cow::Borrowed(text))
    }

    /// The keys under which this file imports others.
    fn imported(&self, _source: &Source) -> Vec<String> {
        Vec::new()
    }

    /// The keys under which others import it.
    fn provided(&self, _file: &AbsPath) -> Vec<String> {
        Vec::new()
    }

    /// Each key, and another that this file makes stand for the same. A file that has no grammar is
    /// given whole, and any other as far as its last import.
    fn aliases(&self, _source: &Source) -> Vec<(String, String)> {
        Vec::new()
    }

    /// The word by which an import names this file.
    fn module_name(&self, file: &Path) -> String {
        file.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Whether other files can use its names without importing it.
    fn is_global(&self, _file: &AbsPath, _text: &Text) -> bool {
        false
    }

    /// For a file whose users see it as one thing, such as a component: whether they can see this
    /// top-level statement or line of markup. `None` for any other file.
    fn is_surface(&self, _file: &Path, _statement: &str) -> Option<bool> {
        None
    }

    /// Whether it is compiled by itself, and is no other file's input.
    fn is_unit(&self, _file: &Path) -> bool {
        false
    }

    /// Whether it is compiled only as a part of the files that include it.
    fn is_header(&self, _file: &Path) -> bool {
        false
    }

    /// Whether a server's message stands for an error in a file that this one includes.
    fn is_about_included_file(&self, _message: &str) -> bool {
        false
    }

    /// What stands in for a file that was not there, as an open document cannot be absent.
    fn absent_text(&self) -> &'static str {
        ""
    }

    /// Whether these annotations make a definition a test, which is compiled apart.
    fn is_test(&self, _annotations: &str) -> bool {
        false
    }

    /// Whether comments and the statements in a function can give types to what outlives it.
    fn infers_members(&self, _file: &Path) -> bool {
        false
    }
}

/// Whether a folder of this name holds installed packages, which are not the project's to change.
pub fn is_library_folder(name: &str) -> bool {
    crate::ALL.iter().any(|language| language.syntax.library_folders().contains(&name))
}
