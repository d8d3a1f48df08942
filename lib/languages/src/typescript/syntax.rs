//! Imports meet as keys: a whole path for a relative one, and a last name or a package for any other.

use std::path::Path;

use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use memchr::memmem;
use serde_json::Value;

use super::TypeScript;
use crate::Syntax;

const SPECIFIER_BYTES: usize = 300;
/// A module in one of these may be imported from its build output, or by its package's folder.
const LAYOUT_FOLDERS: [&str; 6] = ["src", "lib", "dist", "build", "out", "source"];
const SCRIPT_ENDINGS: [&str; 9] =
    [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".d"];
const COMPONENTS: [&str; 3] = ["vue", "svelte", "astro"];
/// What a component's users can see of it has one of these, or is a type.
const COMPONENT_SURFACE: [&str; 6] =
    ["export ", "define", "props", "$bindable", "<slot", "generic"];

impl Syntax for TypeScript {
    fn has_imports(&self) -> bool {
        true
    }

    fn imported(&self, file: &AbsPath, text: &str) -> Vec<String> {
        let specifiers = specifiers(text).filter(|_| !is_json(file));
        specifiers.flat_map(|specifier| script_keys(&file.join(".."), specifier)).collect()
    }

    fn provided(&self, file: &AbsPath) -> Vec<String> {
        let module = module_path(file);
        let mut names = module.rsplit('/');
        let name = names.next().unwrap_or_default();
        let outer = names.next().filter(|_| LAYOUT_FOLDERS.contains(&name));
        let own = [&*module, &format!("{module}/index"), name]
            .into_iter()
            .chain(outer)
            .map(|it| format!("js:{it}"))
            .collect::<Vec<_>>();
        own.into_iter().chain(file.ancestors().map(|folder| format!("folder:{folder}"))).collect()
    }

    fn aliases(&self, file: &AbsPath, text: &str) -> Vec<(String, String)> {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if name != "package.json" && !(name.contains("sconfig") && is_json(file)) {
            return Vec::new();
        }
        let manifest: Value =
            jsonc_parser::parse_to_serde_value(text, &Default::default()).unwrap_or_default();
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

    fn is_global(&self, file: &Path, text: &Text) -> bool {
        let is_modular = |line: &str| {
            line.starts_with("import ")
                || line.starts_with("export ")
                || line.contains("module.exports")
        };
        let declares = |what| text.as_str().contains(what);
        !text.as_str().is_empty()
            && !is_json(file)
            && (!(is_component(file) || text.lines().any(is_modular))
                || declares("declare global")
                || declares("declare module"))
    }

    fn is_used_whole(&self, file: &Path) -> bool {
        is_component(file)
    }

    fn is_directive(&self, line: &str) -> bool {
        line.starts_with("/// <")
    }

    fn states_result(&self, header: &str) -> bool {
        let after_parameters = header.rsplit(')').next().unwrap_or_default().trim_start();
        after_parameters.starts_with(':') || header.contains("constructor(")
    }

    fn is_private(&self, file: &Path, code: &[&str]) -> bool {
        let shows = |line: &&str| {
            ["type ", "interface "].iter().any(|start| line.starts_with(start))
                || COMPONENT_SURFACE.iter().any(|mark| line.contains(mark))
        };
        is_component(file) && !code.iter().any(shows)
    }

    fn infers_members(&self, file: &Path) -> bool {
        file.extension().is_some_and(|ending| ending.to_string_lossy().contains("js"))
    }
}

/// It is a module even if it imports and exports nothing.
fn is_component(file: &Path) -> bool {
    file.extension().is_some_and(|ending| COMPONENTS.iter().any(|it| ending == *it))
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

/// The quoted text after each word that can import.
fn specifiers(text: &str) -> impl Iterator<Item = &str> {
    ["from", "import", "require", "module", "reference path"].into_iter().flat_map(move |word| {
        memmem::find_iter(text.as_bytes(), word).filter_map(move |at| {
            let rest =
                text[at + word.len()..].trim_start_matches([' ', '\t', '\n', '\r', '(', '=']);
            let rest = rest.strip_prefix(['"', '\'', '`'])?;
            let end =
                rest.bytes().take(SPECIFIER_BYTES).position(|byte| b"\"'`\n".contains(&byte))?;
            Some(&rest[..end])
        })
    })
}

fn script_keys(folder: &AbsPath, specifier: &str) -> Vec<String> {
    let by_name = format!("js:{}", alias_name(specifier));
    if specifier.starts_with('.') {
        let exact = format!("js:{}", without_script_ending(&folder.join(specifier).to_string()));
        let is_built = specifier.split('/').any(|part| LAYOUT_FOLDERS[2..5].contains(&part));
        return [exact].into_iter().chain(is_built.then_some(by_name)).collect();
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
