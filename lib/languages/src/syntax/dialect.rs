//! What is known of one kind of file. Only data.

use super::Grammar;

pub struct Dialect {
    pub grammar: Option<&'static Grammar>,
    /// The grammar is another language's, and finds only comments and strings.
    pub is_borrowed: bool,
    /// Prose, markup or data, where a name is a mention and not a use.
    pub is_data: bool,
    /// Words that can name nothing, separated by spaces.
    pub keywords: &'static str,
    pub line_comment: Option<&'static str>,
    /// What stands between a type or a module and its member.
    pub separator: &'static str,
    /// What a word may hold besides letters, digits and `_`.
    pub word_characters: &'static str,
    /// What a name may start with besides, such as `r#`.
    pub name_prefix: &'static str,
    /// Qualifiers that name no module, such as `super`.
    pub relative_qualifiers: &'static [&'static str],
    /// The stems of the files that stand for their folder.
    pub folder_files: &'static [&'static str],
    /// The blank lines between two top-level definitions.
    pub top_level_gap: usize,

    /// A member may have a keyword for its name.
    pub members_may_be_keywords: bool,
    /// A constructor has the name of its type.
    pub constructors_share_names: bool,
    /// Each assignment to a local variable declares it.
    pub redeclares_locals: bool,
    /// No symbol has two declarations.
    pub declares_once: bool,
    /// An import may silently replace a top-level name of its file.
    pub imports_shadow: bool,
    /// A type does not name its interfaces in its heading, so only the server knows them.
    pub implements_apart: bool,
    /// A type extends nothing, and has blocks that implement interfaces.
    pub has_impl_blocks: bool,
    /// Macros rewrite the text before it is compiled, and servers tie nothing to their bodies.
    pub is_preprocessed: bool,
    /// An import refers to the other module's variable, so a cycle is harmless unless it is used
    /// while the modules load.
    pub has_live_imports: bool,
}

impl Dialect {
    pub const UNKNOWN: Self = Self {
        grammar: None,
        is_borrowed: false,
        is_data: false,
        keywords: "",
        line_comment: None,
        separator: ".",
        word_characters: "",
        name_prefix: "",
        relative_qualifiers: &[],
        folder_files: &[],
        top_level_gap: 1,
        members_may_be_keywords: false,
        constructors_share_names: false,
        redeclares_locals: false,
        declares_once: false,
        imports_shadow: false,
        implements_apart: false,
        has_impl_blocks: false,
        is_preprocessed: false,
        has_live_imports: false,
    };

    pub const DATA: Self = Self { is_data: true, ..Self::UNKNOWN };

    /// Whether its definitions and imports can be read.
    pub fn has_own_grammar(&self) -> bool {
        self.grammar.is_some() && !self.is_borrowed
    }

    pub fn is_keyword(&self, word: &str) -> bool {
        self.keywords.split_ascii_whitespace().any(|keyword| keyword == word)
    }

    pub fn is_word_character(&self, character: char) -> bool {
        character.is_alphanumeric() || character == '_' || self.word_characters.contains(character)
    }

    /// In a language that has no grammar here, only what no language allows is refused.
    pub fn is_name(&self, name: &str) -> bool {
        let bare = name.strip_prefix(self.name_prefix).unwrap_or(name);
        let others = if self.has_own_grammar() { "" } else { "$@-?!'" };
        bare.starts_with(|first: char| !first.is_numeric())
            && bare.chars().all(|next| self.is_word_character(next) || others.contains(next))
    }

    pub fn is_free_name(&self, name: &str) -> bool {
        self.is_name(name) && !self.is_keyword(name)
    }
}
