//! What must be known of a language without asking its server. Only data.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Python,
    Script,
    Go,
    Rust,
    C,
    /// Prose, markup and data, where a name is a mention and not a use.
    Data,
    Other,
}

pub struct Language {
    pub family: Family,
    extensions: &'static str,
    /// Words that can name nothing. Here and below, lists are separated by spaces.
    keywords: &'static str,
    /// Words that come just before a name that is being declared.
    definers: &'static str,
    /// What a statement that imports starts with.
    pub importers: &'static [&'static str],
    /// What a line that annotates the next definition starts with.
    pub decorators: &'static [&'static str],
    pub line_comment: Option<&'static str>,
    pub block_comments: bool,
    /// Longest first.
    pub quotes: &'static [Quote],
    pub separator: &'static str,
    /// File names that stand for their folder.
    pub folder_files: &'static [&'static str],
}

pub struct Quote {
    pub mark: &'static str,
    pub spans_lines: bool,
    pub escapes: bool,
}

const fn one_line(mark: &'static str) -> Quote {
    Quote { mark, spans_lines: false, escapes: true }
}

const fn many_lines(mark: &'static str) -> Quote {
    Quote { mark, spans_lines: true, escapes: true }
}

const UNKNOWN: Language = Language {
    family: Family::Other,
    extensions: "",
    keywords: "",
    definers: "class def fn fun func function",
    importers: &[],
    decorators: &[],
    line_comment: None,
    block_comments: false,
    quotes: &[],
    separator: ".",
    folder_files: &[],
};

const BRACES: Language = Language {
    line_comment: Some("//"),
    block_comments: true,
    quotes: &[one_line("\""), one_line("'")],
    ..UNKNOWN
};

const C: Language = Language {
    family: Family::C,
    extensions: "c",
    keywords: "_Alignas _Alignof _Atomic _Bool _Complex _Generic _Noreturn _Static_assert \
        _Thread_local alignas alignof asm auto bool break case char const constexpr continue \
        default do double else enum extern false float for goto if inline int long nullptr \
        register restrict return short signed sizeof static static_assert struct switch \
        thread_local true typedef typeof union unsigned void volatile while",
    definers: "class define enum namespace struct union",
    importers: &["#include", "# include", "#import"],
    decorators: &["template", "[["],
    separator: "::",
    ..BRACES
};

const SCRIPT: Language = Language {
    family: Family::Script,
    extensions: "ts tsx mts cts js jsx mjs cjs",
    keywords: "await break case catch class const continue debugger default delete do else enum \
        export extends false finally for function if implements import in instanceof interface \
        let new null package private protected public return static super switch this throw true \
        try typeof var void while with yield",
    definers: "class const enum function interface let namespace type var",
    importers: &["import ", "import{", "export {", "export{", "export type {", "export *"],
    decorators: &["@"],
    quotes: &[one_line("\""), one_line("'"), many_lines("`")],
    folder_files: &["index"],
    ..BRACES
};

static LANGUAGES: [Language; 12] = [
    Language {
        family: Family::Python,
        extensions: "py pyi",
        keywords: "False None True and as assert async await break class continue def del elif \
            else except finally for from global if import in is lambda nonlocal not or pass raise \
            return try while with yield",
        definers: "class def",
        importers: &["import ", "from "],
        decorators: &["@"],
        line_comment: Some("#"),
        quotes: &[many_lines("\"\"\""), many_lines("'''"), one_line("\""), one_line("'")],
        folder_files: &["__init__"],
        ..UNKNOWN
    },
    SCRIPT,
    Language {
        family: Family::Go,
        extensions: "go",
        keywords: "_ break case chan const continue default defer else fallthrough for func go \
            goto if import interface map package range return select struct switch type var",
        definers: "const func type var",
        importers: &["import "],
        quotes: &[
            one_line("\""),
            one_line("'"),
            Quote { mark: "`", spans_lines: true, escapes: false },
        ],
        ..BRACES
    },
    Language {
        family: Family::Rust,
        extensions: "rs",
        keywords: "Self _ abstract as async await become box break const continue crate do dyn \
            else enum extern false final fn for gen if impl in let loop macro match mod move mut \
            override priv pub ref return self static struct super trait true try type typeof \
            unsafe unsized use virtual where while yield",
        definers: "const enum fn static struct trait type",
        importers: &["use ", "pub use ", "pub use ", "pub(super) use "],
        decorators: &["#["],
        quotes: &[many_lines("\""), one_line("'")],
        separator: "::",
        folder_files: &["mod", "lib", "main"],
        ..BRACES
    },
    C,
    // A header may be either language's, so it takes C's keywords, which both refuse.
    Language { extensions: "h", ..C },
    Language {
        extensions: "cc cpp cxx c++ C hh hpp hxx h++",
        keywords: "alignas alignof and and_eq asm auto bitand bitor bool break case catch char \
            char16_t char32_t char8_t class co_await co_return co_yield compl concept const \
            const_cast consteval constexpr constinit continue decltype default delete do double \
            dynamic_cast else enum explicit export extern false float for friend goto if inline \
            int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private \
            protected public register reinterpret_cast requires return short signed sizeof static \
            static_assert static_cast struct switch template this thread_local throw true try \
            typedef typeid typename union unsigned using virtual void volatile wchar_t while xor \
            xor_eq",
        ..C
    },
    Language {
        extensions: "cs d dart groovy java kt kts m mm php proto scala sol swift zig",
        importers: &["import ", "using ", "use "],
        decorators: &["@"],
        ..BRACES
    },
    Language {
        extensions: "bash cmake cr ex exs jl nim nix pl pm ps1 r R rb tf",
        line_comment: Some("#"),
        quotes: &[one_line("\""), one_line("'")],
        ..UNKNOWN
    },
    // A shell's strings are full of uses.
    Language { extensions: "sh zsh", line_comment: Some("#"), ..UNKNOWN },
    Language {
        extensions: "elm hs lua sql",
        line_comment: Some("--"),
        quotes: &[one_line("\"")],
        ..UNKNOWN
    },
    Language {
        family: Family::Data,
        extensions: "css htm html ipynb json json5 jsonc less markdown md mdx rst scss svg tex toml txt \
            xml yaml yml",
        ..UNKNOWN
    },
];

impl Language {
    pub fn of(file: &Path) -> &'static Self {
        let extension = file.extension().and_then(|it| it.to_str()).unwrap_or_default();
        LANGUAGES.iter().find(|language| lists(language.extensions, extension)).unwrap_or(&UNKNOWN)
    }

    pub fn is_keyword(&self, word: &str) -> bool {
        lists(self.keywords, word)
    }

    pub fn is_definer(&self, word: &str) -> bool {
        lists(self.definers, word)
    }

    pub fn is_word_character(&self, character: char) -> bool {
        character.is_alphanumeric()
            || character == '_'
            || (character == '$' && self.family == Family::Script)
    }

    /// Of a language that we do not know, only what no language allows is refused.
    pub fn is_name(&self, name: &str) -> bool {
        let bare = match self.family {
            Family::Rust => name.strip_prefix("r#").unwrap_or(name),
            Family::Script => name.strip_prefix('#').unwrap_or(name),
            _ => name,
        };
        let foreign = matches!(self.family, Family::Other | Family::Data);
        let allowed = |it: char| self.is_word_character(it) || (foreign && "$@-?!'".contains(it));
        bare.starts_with(|first: char| !first.is_numeric()) && bare.chars().all(allowed)
    }
}

fn lists(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}
