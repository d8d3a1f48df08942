//! The syntax of C and C++.

mod moves;

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use lsphook_model::path::AbsPath;
use serde_json::Value;

use super::{C, Clang};
use crate::Language;
use crate::syntax::{
    Changes, Dialect, FileMove, Grammar, Kind, Navigation, Refactoring, Relocation, Source, Spot,
    SymbolDetails, Syntax,
};

const UNIT_ENDINGS: [&str; 8] = ["c", "cc", "cpp", "cxx", "c++", "C", "m", "mm"];

const WRAPPERS: &[(&str, &str)] = &[
    ("array_declarator", "declarator"),
    ("function_declarator", "declarator"),
    ("init_declarator", "declarator"),
    ("pointer_declarator", "declarator"),
    ("parenthesized_declarator", ""),
    ("reference_declarator", ""),
    ("declaration", "declarator"),
    ("field_declaration", "declarator"),
    ("function_definition", "declarator"),
    ("type_definition", "declarator"),
    ("template_declaration", ""),
];

static C_GRAMMAR: Grammar =
    Grammar::new(|| tree_sitter_c::LANGUAGE.into(), &[include_str!("c.scm")], WRAPPERS, &[]);

static CPP_GRAMMAR: Grammar = Grammar::new(
    || tree_sitter_cpp::LANGUAGE.into(),
    &[include_str!("c.scm"), include_str!("cpp.scm")],
    WRAPPERS,
    &[],
);

const COMMON: Dialect = Dialect {
    grammar: Some(&CPP_GRAMMAR),
    keywords: "_Alignas _Alignof _Atomic _Bool _Complex _Generic _Noreturn _Static_assert \
        _Thread_local alignas alignof asm auto bool break case char const constexpr continue \
        default do double else enum extern false float for goto if inline int long nullptr \
        register restrict return short signed sizeof static static_assert struct switch \
        thread_local true typedef typeof union unsigned void volatile while",
    line_comment: Some("//"),
    separator: "::",
    constructors_share_names: true,
    is_preprocessed: true,
    ..Dialect::UNKNOWN
};

static PLAIN_C: Dialect = Dialect { grammar: Some(&C_GRAMMAR), ..COMMON };
/// A `.h` file may be either language's, so it takes C's keywords, which both refuse.
static HEADER: Dialect = COMMON;
static CPP: Dialect = Dialect {
    keywords: "alignas alignof and and_eq asm auto bitand bitor bool break case catch char \
        char16_t char32_t char8_t class co_await co_return co_yield compl concept const \
        const_cast consteval constexpr constinit continue decltype default delete do double \
        dynamic_cast else enum explicit export extern false float for friend goto if inline \
        int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private \
        protected public register reinterpret_cast requires return short signed sizeof static \
        static_assert static_cast struct switch template this thread_local throw true try \
        typedef typeid typename union unsigned using virtual void volatile wchar_t while xor \
        xor_eq",
    ..COMMON
};

/// A file that others include.
pub fn is_header(file: &Path) -> bool {
    Language::of_file(file).is(&C) && !Clang.is_unit(file)
}

fn ends_in(file: &Path, endings: &[&str]) -> bool {
    file.extension().is_some_and(|own| endings.iter().any(|ending| own == *ending))
}

impl Syntax for Clang {
    fn dialect(&self, file: &Path) -> &'static Dialect {
        match file.extension().and_then(|ending| ending.to_str()) {
            Some("c" | "m") => &PLAIN_C,
            Some("h") => &HEADER,
            _ => &CPP,
        }
    }

    fn import_words(&self) -> &'static [&'static str] {
        &["include <", "include \"", "include<", "include\"", "include\t", "#include", "#import"]
    }

    fn imported(&self, source: &Source) -> Vec<String> {
        let paths = moves::included(source).into_iter();
        let names = paths.filter_map(|path| source.slice(&path).rsplit('/').next());
        names.map(|name| format!("c:{name}")).collect()
    }

    fn provided(&self, file: &AbsPath) -> Vec<String> {
        vec![format!("c:{}", file.file_name().unwrap_or_default().to_string_lossy())]
    }

    fn is_unit(&self, file: &Path) -> bool {
        ends_in(file, &UNIT_ENDINGS)
    }

    fn is_about_included_file(&self, message: &str) -> bool {
        message.starts_with("In included file")
    }

    fn is_header(&self, file: &Path) -> bool {
        !self.is_unit(file)
    }
}

impl Navigation for Clang {
    /// clangd ties nothing to a name in a macro's body, or in a header that cannot stand alone. But
    /// only a macro can have a macro's name, and C has one function of a name.
    fn is_use_by_name(&self, mention: &Spot, declarations: &[Spot]) -> bool {
        let is_visible = |declaration: &Spot| {
            declaration.file() == mention.file() || self.is_header(declaration.file())
        };
        if !declarations.iter().any(is_visible) {
            return false;
        }
        if declarations.iter().any(|declaration| declaration.defines(Kind::Macro)) {
            return !mention.defines(Kind::Macro);
        }
        let is_called = |spot: &Spot| spot.after_word().trim_start().starts_with('(');
        let is_c_function = declarations.iter().any(|spot| ends_in(spot.file(), &["c"]))
            && declarations.iter().all(|spot| ends_in(spot.file(), &["c", "h"]) && is_called(spot));
        // A macro of a function's name takes its place, as when it adds a library's prefix.
        is_c_function
            && (mention.defines(Kind::Macro) || is_called(mention))
            && !mention.is_accessed()
    }

    fn style_files(&self) -> &'static [&'static str] {
        &[".clang-format", "_clang-format"]
    }

    /// At a definition, clangd's `textDocument/definition` gives only the declaration.
    fn symbol_details(&self) -> Option<SymbolDetails> {
        fn read(answer: &Value) -> Option<(&Value, &Value)> {
            let symbol = answer.get(0)?;
            Some((&symbol["definitionRange"], &symbol["declarationRange"]))
        }
        Some(SymbolDetails { method: "textDocument/symbolInfo", read })
    }
}

impl Refactoring for Clang {
    fn importer_words(&self, _: &Relocation, moved: &[Arc<Source>]) -> Vec<String> {
        let names = moved.iter().filter_map(|source| source.file.file_name()?.to_str());
        names.map(str::to_owned).collect()
    }

    fn move_files(&self, work: &FileMove<'_>) -> Option<Result<Changes>> {
        Some(Ok(moves::update(work)))
    }
}
