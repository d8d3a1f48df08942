//! The names under which a file can be imported, and the names that it imports. They meet as keys:
//! a whole path for a relative import, and the end of one for any other.

use std::path::Path;

use lsphook_model::path::AbsPath;
use memchr::memmem;

use super::Family;

const SPECIFIER_BYTES: usize = 300;
/// A module in one of these may be imported from its build output, or by its package's folder.
const LAYOUT_FOLDERS: [&str; 6] = ["src", "lib", "dist", "build", "out", "source"];
const SCRIPT_ENDINGS: [&str; 9] =
    [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".d"];

pub fn imported(family: Family, file: &AbsPath, text: &str) -> Vec<String> {
    let folder = file.join("..");
    match family {
        Family::Python => python(&folder, text),
        Family::JavaScript if file.extension().is_some_and(|ending| ending == "json") => Vec::new(),
        Family::JavaScript => {
            specifiers(text).flat_map(|specifier| script_keys(&folder, specifier)).collect()
        }
        Family::C => text.lines().filter_map(included).map(|name| format!("c:{name}")).collect(),
    }
}

pub fn provided(family: Family, file: &AbsPath) -> Vec<String> {
    let module = module_path(file);
    match family {
        Family::Python => {
            let ends =
                module.rmatch_indices('/').map(|(at, _)| format!("py:{}", &module[at + 1..]));
            ends.chain([format!("py:{module}")]).collect()
        }
        Family::JavaScript => {
            let mut keys = vec![format!("js:{module}"), format!("js:{module}/index")];
            let mut names = module.rsplit('/');
            let name = names.next().unwrap_or_default();
            keys.push(format!("js:{name}"));
            keys.extend(
                names
                    .next()
                    .filter(|_| LAYOUT_FOLDERS.contains(&name))
                    .map(|outer| format!("js:{outer}")),
            );
            keys
        }
        Family::C => vec![format!("c:{}", file.file_name().unwrap_or_default().to_string_lossy())],
    }
}

/// The word by which an import names this file.
pub fn module_name(file: &Path) -> String {
    let module = module_path(file);
    let name = module.rsplit('/').next().unwrap_or_default();
    name.split('.').next().unwrap_or(name).to_owned()
}

/// Without its ending, and without the name that makes a file stand for its folder.
fn module_path(file: &Path) -> String {
    let path = file.to_string_lossy();
    let path = path
        .strip_suffix(".py")
        .or(path.strip_suffix(".pyi"))
        .unwrap_or_else(|| without_script_ending(&path));
    path.strip_suffix("/__init__").or(path.strip_suffix("/index")).unwrap_or(path).to_owned()
}

fn without_script_ending(path: &str) -> &str {
    let shorter = SCRIPT_ENDINGS.iter().find_map(|ending| path.strip_suffix(ending));
    shorter.map_or(path, without_script_ending)
}

fn python(folder: &AbsPath, text: &str) -> Vec<String> {
    let (mut keys, mut lines) = (Vec::new(), text.lines());
    let code = |line: &str| line.split('#').next().unwrap_or_default().trim().to_owned();
    while let Some(line) = lines.next() {
        if !line.contains("import") && !line.ends_with('\\') {
            continue;
        }
        let mut joined = code(line);
        while (joined.starts_with("from ") && joined.contains('(') && !joined.contains(')'))
            || joined.ends_with('\\')
        {
            let Some(next) = lines.next() else { break };
            joined = joined.trim_end_matches('\\').to_owned() + " " + &code(next);
        }
        for statement in joined.split([';', ':']).map(str::trim) {
            let names = |list: &str| -> Vec<String> {
                let items = list.split(',').filter_map(|item| {
                    item.trim_matches(['(', ')', ' ']).split_whitespace().next()
                });
                items.map(|name| name.replace('.', "/")).collect()
            };
            if let Some(list) = statement.strip_prefix("import ") {
                for module in names(list) {
                    keys.extend(
                        module.match_indices('/').map(|(at, _)| format!("py:{}", &module[..at])),
                    );
                    keys.push(format!("py:{module}"));
                }
            } else if let Some((module, list)) =
                statement.strip_prefix("from ").and_then(|rest| rest.split_once(" import"))
            {
                let (module, name) = (module.trim(), module.trim().trim_start_matches('.'));
                let base = match module.len() - name.len() {
                    0 => name.replace('.', "/"),
                    dots => {
                        folder.join("../".repeat(dots - 1)).join(name.replace('.', "/")).to_string()
                    }
                };
                keys.extend(names(list).iter().map(|name| format!("py:{base}/{name}")));
                keys.push(format!("py:{base}"));
            }
        }
    }
    keys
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
pub fn alias_name(specifier: &str) -> String {
    let module = module_path(specifier.as_ref());
    module
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .trim_start_matches(['@', '#', '~', '$'])
        .to_owned()
}

fn included(line: &str) -> Option<&str> {
    let directive = line.trim_start().strip_prefix('#')?.trim_start();
    let rest = directive.strip_prefix("include").or(directive.strip_prefix("import"))?;
    rest.split(['"', '<', '>']).nth(1)?.rsplit('/').next()
}
