//! What look-ups and renames must know of a language and of its servers. The defaults suit any.

use std::sync::Arc;

use lsphook_model::path::AbsPath;
use serde_json::Value;

use super::{Expansion, Source, Spot};

pub trait Navigation {
    /// The names of the folders that hold installed packages.
    fn library_folders(&self) -> &'static [&'static str] {
        &[]
    }

    /// For a server that holds several projects and answers for one: the files that mark each.
    fn project_markers(&self) -> &'static [&'static str] {
        &[]
    }

    /// The module's name, where the file states it.
    fn declared_module(&self, _source: &Source) -> Option<String> {
        None
    }

    /// Whether the file only repeats the declarations of another.
    fn is_stub(&self, _file: &AbsPath) -> bool {
        false
    }

    /// Whether a word that no server resolves is the language's own, such as a built-in type.
    fn is_built_in(&self, _mention: &Spot) -> bool {
        false
    }

    /// Whether a framework passes this definition to each parameter of its name.
    fn is_injected_by_name(&self, _declaration: &Spot) -> bool {
        false
    }

    /// Whether a type that extends this one is implemented by all that have its members.
    fn makes_structural(&self, _base: &str) -> bool {
        false
    }

    /// Whether the project can mean to implement a library's interface of this name.
    fn is_public_interface(&self, _name: &str) -> bool {
        true
    }

    /// Whether two members of one scope would collide if they had one name.
    fn share_a_namespace(&self, _one: &Spot, _other: &Spot) -> bool {
        true
    }

    /// Whether a member of a related type, which has this one's name, is more than an overload.
    fn may_override(&self, _one: &Spot, _other: &Spot) -> bool {
        true
    }

    /// Whether a mention declares what takes a declaration's place under other conditions.
    fn are_twins(&self, _declaration: &Spot, _mention: &Spot) -> bool {
        false
    }

    /// `None` if the file has no embedded code.
    fn expansion(&self, _source: &Arc<Source>) -> Option<Expansion> {
        None
    }

    /// The same text, at the same offsets, with all of its code switched on. `None` if it is already.
    fn without_conditions(&self, _source: &Source) -> Option<Arc<Source>> {
        None
    }

    /// The files that can switch all of this one off.
    fn enclosing_files(&self, _file: &AbsPath) -> Vec<AbsPath> {
        Vec::new()
    }

    /// Whether a mention that no server resolves can only be the symbol with these declarations.
    fn is_use_by_name(&self, _mention: &Spot, _declarations: &[Spot]) -> bool {
        false
    }

    /// Whether a server's edit for a rename keeps the old name as an alias, where we want it gone.
    fn is_needless_alias(&self, _text: &str, _old: &str, _new: &str) -> bool {
        false
    }

    /// Reads a symbol's name as this language's servers give it in an outline.
    fn read_label<'a>(&self, label: &'a str) -> Label<'a> {
        Label::Name(label)
    }

    /// What to tell a user who has no formatter for this language.
    fn formatter_hint(&self) -> Option<&'static str> {
        None
    }

    /// For a language that has no usual style: the files in which a project states its own.
    fn style_files(&self) -> &'static [&'static str] {
        &[]
    }

    /// For a server that knows only the projects with an open file.
    fn project_requests(&self) -> Option<&'static dyn ProjectRequests> {
        None
    }

    /// For a server that answers from an index.
    fn symbol_details(&self) -> Option<SymbolDetails> {
        None
    }
}

pub enum Label<'a> {
    /// It may be qualified.
    Name(&'a str),
    /// A block that gives members to the type of this name.
    Block(&'a str),
    /// Words about something that has no name.
    Description,
}

/// A method and its parameters.
pub type Request = (&'static str, Value);

/// A server's own requests about files that need not be open. Positions and answers are in the
/// protocol's form.
pub trait ProjectRequests: Sync {
    fn probe(&self, file: &AbsPath) -> Request;

    /// Whether the answer to a probe says that the file's project is loaded.
    fn is_loaded(&self, answer: &Value) -> bool;

    fn definition(&self, file: &AbsPath, position: &Value) -> Request;

    /// Each file with a range in it.
    fn read_locations(&self, answer: &Value) -> Vec<(AbsPath, Value)>;

    fn move_file(&self, old: &AbsPath, new: &AbsPath) -> Request;

    /// Moves the statements between two positions.
    fn move_statements(&self, from: &AbsPath, start: &Value, end: &Value, to: &AbsPath) -> Request;

    /// Each file with its list of edits, or the server's reason for making none.
    fn read_edits(&self, answer: &Value) -> Result<Vec<(AbsPath, Value)>, String>;
}

/// A request at a position, whose answer has both a symbol's definition and its declaration.
pub struct SymbolDetails {
    pub method: &'static str,
    /// Gives those two locations, or `None` where the server knows of no symbol.
    pub read: fn(&Value) -> Option<(&Value, &Value)>,
}
