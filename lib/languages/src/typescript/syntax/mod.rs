//! The syntax of TypeScript and JavaScript. Imports meet as keys: a whole path for a relative one,
//! and a last name or a package for any other.

mod calls;
mod navigation;
mod refactoring;

use std::ops::Range;
use std::path::Path;

use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use serde_json::Value;

use super::TypeScript;
use crate::syntax::{Dialect, Grammar, Source, Syntax, recent};

const WRAPPERS: &[(&str, &str)] = &[
    ("export_statement", "declaration"),
    ("ambient_declaration", ""),
    ("lexical_declaration", ""),
    ("variable_declaration", ""),
    ("expression_statement", ""),
];

static WITHOUT_JSX: Grammar = Grammar::new(
    || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    &[include_str!("syntax.scm")],
    WRAPPERS,
    &["decorator"],
);

/// It reads JavaScript too.
static WITH_JSX: Grammar = Grammar::new(
    || tree_sitter_typescript::LANGUAGE_TSX.into(),
    &[include_str!("syntax.scm"), include_str!("jsx.scm")],
    WRAPPERS,
    &["decorator"],
);

const SCRIPT: Dialect = Dialect {
    keywords: "await break case catch class const continue debugger default delete do else enum \
        export extends false finally for function if implements import in instanceof interface \
        let new null package private protected public return static super switch this throw true \
        try typeof var void while with yield",
    line_comment: Some("//"),
    word_characters: "$",
    name_prefix: "#",
    folder_files: &["index"],
    members_may_be_keywords: true,
    imports_shadow: true,
    has_live_imports: true,
    ..Dialect::UNKNOWN
};
static TS: Dialect = Dialect { grammar: Some(&WITHOUT_JSX), ..SCRIPT };
static TSX: Dialect = Dialect { grammar: Some(&WITH_JSX), ..SCRIPT };

/// A module in one of these may be imported from its build output, or by its package's folder.
const LAYOUT_FOLDERS: [&str; 6] = ["src", "lib", "dist", "build", "out", "source"];
const SCRIPT_ENDINGS: [&str; 9] =
    [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".d"];
const COMPONENTS: [&str; 3] = ["vue", "svelte", "astro"];
/// What a component's users can see of it has one of these, or is a type.
const COMPONENT_SURFACE: [&str; 6] =
    ["export ", "define", "props", "$bindable", "<slot", "generic"];

impl Syntax for TypeScript {
    fn dialect(&self, file: &Path) -> &'static Dialect {
        match file.extension().and_then(|ending| ending.to_str()) {
            Some("json") => &Dialect::DATA,
            Some("tsx" | "js" | "jsx" | "mjs" | "cjs") => &TSX,
            _ => &TS,
        }
    }

    /// A component's scripts, and Astro's front matter.
    fn code_ranges(&self, file: &Path, text: &str) -> Option<Vec<Range<usize>>> {
        if !is_component(file) {
            return None;
        }
        let mut ranges = Vec::new();
        let mut done = 0;
        if let Some(length) = text.strip_prefix("---").and_then(|rest| rest.find("\n---")) {
            done = 3 + length;
            ranges.push(3..done);
        }
        while let Some(tag) = text[done..].find("<script").map(|at| done + at) {
            let rest = &text[tag..];
            // An attribute may hold a `>`, as in `generic="T extends List<U>"`.
            let mut ends = rest.match_indices('>').map(|(at, _)| at);
            let Some(open) = ends.find(|at| rest[..*at].matches('"').count().is_multiple_of(2))
            else {
                break;
            };
            done = rest[open..].find("</script").map_or(text.len(), |at| tag + open + at);
            ranges.push(tag + open + 1..done);
        }
        Some(ranges)
    }

    fn import_words(&self) -> &'static [&'static str] {
        &[
            "import",
            "require",
            "from '",
            "from \"",
            "from'",
            "from\"",
            "declare module",
            "<reference",
        ]
    }

    fn imported(&self, source: &Source) -> Vec<String> {
        let folder = source.file.join("..");
        let mut keys = Vec::new();
        for specifier in source.facts().marked("import.module") {
            keys.extend(script_keys(&folder, source.slice(specifier)));
        }
        // Comments import too: `/// <reference path="a" />`, and JSDoc's `import("a")` and `@import`.
        for comment in
            source.facts().marked("directive").iter().chain(source.facts().marked("names_in_text"))
        {
            for quoted in source.slice(comment).split(['"', '\'']).skip(1).step_by(2) {
                keys.extend(script_keys(&folder, quoted));
            }
        }
        keys
    }

    fn provided(&self, file: &AbsPath) -> Vec<String> {
        let module = module_path(file);
        let mut names = module.rsplit('/');
        let name = names.next().unwrap_or_default();
        let outer = names.next().filter(|_| LAYOUT_FOLDERS.contains(&name));
        let mut keys =
            vec![format!("js:{module}"), format!("js:{module}/index"), format!("js:{name}")];
        keys.extend(outer.map(|outer| format!("js:{outer}")));
        keys.extend(file.ancestors().map(|folder| format!("folder:{folder}")));
        keys
    }

    fn aliases(&self, source: &Source) -> Vec<(String, String)> {
        let file = &source.file;
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if name != "package.json" && !(name.contains("sconfig") && is_json(file)) {
            return Vec::new();
        }
        let manifest: Value =
            jsonc_parser::parse_to_serde_value(source.as_str(), &Default::default())
                .unwrap_or_default();
        let package = manifest["name"]
            .as_str()
            .map(|name| (format!("folder:{}", file.join("..")), format!("package:{name}")));
        let mut aliases = Vec::from_iter(package);
        let tables = [&manifest["compilerOptions"]["paths"], &manifest["imports"]];
        for (alias, targets) in tables.into_iter().filter_map(Value::as_object).flatten() {
            // Targets are a string, a list or a table of conditions.
            for target in targets.to_string().split('"').filter(|part| part.contains(['/', '.'])) {
                let own = alias_name(&file.join("..").join(target).to_string());
                aliases.push((format!("js:{own}"), format!("js:{}", alias_name(alias))));
            }
        }
        aliases
    }

    fn module_name(&self, file: &Path) -> String {
        let module = module_path(file);
        module
            .rsplit('/')
            .next()
            .and_then(|name| name.split('.').next())
            .unwrap_or_default()
            .to_owned()
    }

    /// A script that imports and exports nothing, or one that adds to other modules.
    fn is_global(&self, file: &AbsPath, text: &Text) -> bool {
        let code = text.as_str();
        if code.is_empty() || is_json(file) {
            return false;
        }
        if code.contains("declare global") || code.contains("declare module") {
            return true;
        }
        // Nearly every module shows itself at the start of a line, which spares a hook the parse.
        let starts_module = |line: &str| line.starts_with("import ") || line.starts_with("export ");
        if is_component(file) || text.lines().any(starts_module) || code.contains("module.exports")
        {
            return false;
        }
        let source = recent(file, text);
        let Some(tree) = source.tree() else { return true };
        let mut cursor = tree.walk();
        let mut statements = tree.root_node().children(&mut cursor);
        !statements.any(|node| ["import_statement", "export_statement"].contains(&node.kind()))
    }

    fn is_surface(&self, file: &Path, statement: &str) -> Option<bool> {
        let is_type = statement.starts_with("type ") || statement.starts_with("interface ");
        let is_shown = is_type || COMPONENT_SURFACE.iter().any(|mark| statement.contains(mark));
        is_component(file).then_some(is_shown)
    }

    fn infers_members(&self, file: &Path) -> bool {
        file.extension().is_some_and(|ending| ending.to_string_lossy().contains("js"))
    }
}

/// It is a module even if it imports and exports nothing.
fn is_component(file: &Path) -> bool {
    file.extension().is_some_and(|ending| COMPONENTS.iter().any(|component| ending == *component))
}

fn is_json(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == "json")
}

/// Without its ending, and without the name that makes a file stand for its folder.
fn module_path(file: &Path) -> String {
    without_script_ending(&file.to_string_lossy()).trim_end_matches("/index").to_owned()
}

fn without_script_ending(path: &str) -> &str {
    let shorter = SCRIPT_ENDINGS.iter().find_map(|ending| path.strip_suffix(ending));
    shorter.map_or(path, without_script_ending)
}

fn script_keys(folder: &AbsPath, specifier: &str) -> Vec<String> {
    let by_name = format!("js:{}", alias_name(specifier));
    if specifier.starts_with('.') {
        let exact = format!("js:{}", without_script_ending(&folder.join(specifier).to_string()));
        let is_built = specifier.split('/').any(|part| LAYOUT_FOLDERS[2..5].contains(&part));
        return if is_built { vec![exact, by_name] } else { vec![exact] };
    }
    let parts = if specifier.starts_with('@') { 2 } else { 1 };
    let package = specifier.split('/').take(parts).collect::<Vec<_>>().join("/");
    vec![by_name, format!("package:{package}")]
}

/// The last part of a specifier, which most path aliases leave as the file's own name.
fn alias_name(specifier: &str) -> String {
    let module = module_path(specifier.as_ref());
    module
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .trim_start_matches(['@', '#', '~', '$'])
        .to_owned()
}
