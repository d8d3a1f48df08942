//! Between files and dotted names. A module is given as its path without an ending.

use lsphook_model::path::AbsPath;

pub fn module_of(file: &AbsPath) -> AbsPath {
    match file.parent() {
        Some(folder) if file.file_stem().is_some_and(|stem| stem == "__init__") => folder,
        _ => file.join(file.with_extension("")),
    }
}

/// The files that a module may be.
pub fn files_of(module: &AbsPath) -> [AbsPath; 2] {
    [module.join("__init__.py"), module.join(format!("{module}.py"))]
}

/// The nearest folder above that is no package.
pub fn root_of(module: &AbsPath) -> AbsPath {
    let is_root = |folder: &AbsPath| folder.exists() && !folder.join("__init__.py").exists();
    module.ancestors().skip(1).find(is_root).unwrap_or(module.clone())
}

pub fn dotted(module: &AbsPath, root: &AbsPath) -> String {
    let names = module.strip_prefix(root).into_iter().flatten();
    names.map(|name| name.to_string_lossy()).collect::<Vec<_>>().join(".")
}

pub fn absolute_name(module: &AbsPath) -> String {
    dotted(module, &root_of(module))
}

/// `None` if the file and the module share no package.
pub fn relative_name(file: &AbsPath, module: &AbsPath) -> Option<String> {
    let mut folders = file.ancestors().skip(1).enumerate();
    let (climbs, shared) = folders.find(|(_, folder)| module.starts_with(folder))?;
    let is_package = shared.join("__init__.py").exists();
    is_package.then(|| format!("{}{}", ".".repeat(climbs + 1), dotted(module, &shared)))
}

/// The module that a name with leading dots means in this file. `None` for any other name.
pub fn resolve_relative(file: &AbsPath, name: &str) -> Option<AbsPath> {
    let rest = name.trim_start_matches('.');
    let dots = name.len() - rest.len();
    (dots > 0).then(|| file.join("../".repeat(dots)).join(rest.replace('.', "/")))
}

/// The module of the project that a name means in this file.
pub fn resolve(file: &AbsPath, name: &str, exists: &dyn Fn(&AbsPath) -> bool) -> Option<AbsPath> {
    if name.starts_with('.') {
        return resolve_relative(file, name);
    }
    let path = name.replace('.', "/");
    let above = root_of(&module_of(file));
    let roots = above.ancestors().flat_map(|folder| [folder.clone(), folder.join("src")]);
    roots.map(|root| root.join(&path)).find(|module| files_of(module).iter().any(exists))
}

pub fn join(module: &str, name: &str) -> String {
    let dot = if module.ends_with('.') { "" } else { "." };
    format!("{module}{dot}{name}")
}
