//! What a confined program may read and write. All that is not listed is denied.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use lsphook_model::path::AbsPath;

use super::launch::Folders;
use super::project::Project;
use super::survey::Survey;
use lsphook_workspace::config::{CheckerSpec, Environment};
use lsphook_workspace::files::workspace::is_vast;
use lsphook_workspace::platform::{Confinement, NOWHERE, SYSTEM_FOLDERS, can_give_loopback};
use lsphook_workspace::repository::Repository;

/// In `/etc`. They matter where the user is root, as in a container.
const SYSTEM_SECRETS: &[&str] = &["gshadow", "krb5.keytab", "shadow", "ssh", "ssl", "sudoers"];
/// Toolchains and their settings, and no credentials.
#[rustfmt::skip]
const IN_HOME: &[&str] = &[
    ".asdf", ".bun/install", ".cache/node", ".config/git/config", ".config/git/ignore", ".config/mise",
    ".editorconfig", ".fnm", ".gitconfig", ".local/lib", ".local/share/fnm", ".local/share/mise",
    ".local/share/nvim/mason", ".local/share/pnpm", ".nodenv", ".nvm", ".pixi/envs", ".pyenv", ".rbenv",
    ".local/state/mise", ".sdkman", ".tool-versions", ".volta",
];
const SETTINGS_ABOVE: &[&str] = &[
    ".editorconfig",
    ".config/mise.toml",
    ".config/mise/config.toml",
    ".mise.local.toml",
    ".mise.toml",
    ".mise/config.toml",
    ".node-version",
    ".nvmrc",
    ".python-version",
    ".tool-versions",
    "mise.local.toml",
    "mise.lock",
    "mise.toml",
    "mise/config.toml",
];
/// They name a version manager's folders, where those are not in the usual place.
const MANAGERS_FOLDERS: &[&str] = &[
    "ASDF_DATA_DIR",
    "ASDF_DIR",
    "MISE_CONFIG_DIR",
    "MISE_DATA_DIR",
    "MISE_STATE_DIR",
    "VOLTA_HOME",
];
/// The parts of a native library's installation.
const LIBRARY_FOLDERS: &[&str] = &["cmake", "include", "lib", "lib64", "pkgconfig"];
/// Nothing that a project points to is readable if it lies in one of these.
const SECRET_FOLDERS: &[&str] =
    &[".aws", ".azure", ".config", ".docker", ".gnupg", ".kube", ".ssh", "keyrings", "secrets"];
/// What lies outside the workspace and has one of these is a package or an environment.
const PACKAGE_MARKS: &[&str] = &[
    "CMakeCache.txt",
    "Cargo.toml",
    "compile_commands.json",
    "conda-meta",
    "go.mod",
    "package.json",
    "pyproject.toml",
    "pyvenv.cfg",
    "setup.py",
];
/// Folders named so hold programs, and what they need lies beside them.
const PROGRAM_FOLDERS: &[&str] = &["bin", "sbin", "shims"];
const SCRIPT_BYTES: u64 = 8 << 10;
/// A folder on PATH with more entries than this, such as Windows' own under WSL, is not searched.
const MOST_PROGRAMS: usize = 300;
/// In such a folder, only these are followed. Servers and checks start them by name.
#[rustfmt::skip]
const COMMON_PROGRAMS: &[&str] = &[
    "ar", "as", "bash", "c++", "cargo", "cc", "clang", "cmake", "g++", "gcc", "git", "go", "java", "just",
    "ld", "make", "ninja", "node", "perl", "php", "pkg-config", "python", "python3", "ruby", "rustc",
    "rustdoc", "rustfmt", "rustup", "sh",
];

/// `None` for a program that runs with the user's own rights.
pub fn of(
    survey: &Survey,
    spec: &CheckerSpec,
    program: &AbsPath,
    project: &Project,
    folders: &Folders,
) -> Option<Confinement> {
    if !apply(survey, spec, program) {
        return None;
    }
    let given = |paths: &[String]| -> Vec<_> {
        let home = |path: &str| survey.in_home(path.strip_prefix("~/")?);
        paths.iter().map(|path| home(path).unwrap_or_else(|| project.root.join(path))).collect()
    };
    let mut rights = basic(survey);
    rights.readable.push(folders.notes.clone());
    rights.readable.extend(of_toolchain(survey, project));
    rights.readable.extend(given(&spec.rights.read));
    rights.writable.extend([&folders.private, &folders.build].into_iter().cloned());
    rights.writable.extend(project.writable.iter().cloned().chain(given(&spec.rights.write)));
    rights.network = spec.rights.network;
    if spec.rights.loopback {
        rights.loopback = can_give_loopback();
        rights.network |= !rights.loopback && survey.config.trust.covers_project();
    }
    Some(rights)
}

/// The toolchain's folders, and the packages that the project points to.
pub fn of_toolchain(survey: &Survey, project: &Project) -> Vec<AbsPath> {
    let pointed_to = project.reach.iter().chain(&project.dependencies).chain(&project.linked);
    let packages =
        pointed_to.map(AbsPath::canonical).filter(|path| is_no_secret(path, &survey.environment));
    project.readable.iter().cloned().chain(packages).collect()
}

/// A program that the user has trusted is confined only if its table asks for that.
pub fn apply(survey: &Survey, spec: &CheckerSpec, program: &AbsPath) -> bool {
    let is_trusted = || survey.config.trust.covers_program(&program.canonical());
    survey.confines(spec) && (spec.rights.is_asked_for || !is_trusted())
}

/// What every confined program gets.
pub fn basic(survey: &Survey) -> Confinement {
    let mut readable: Vec<_> = SYSTEM_FOLDERS.iter().filter_map(AbsPath::new).collect();
    readable.extend(IN_HOME.iter().filter_map(|path| survey.in_home(path)));
    let git = Repository::at(&survey.workspace)
        .into_iter()
        .flat_map(|repository| [repository.own, repository.common]);
    readable.extend(git.chain(survey.crawlable_workspace(&survey.workspace)));
    readable.extend(survey.path_variable("GIT_CONFIG_GLOBAL"));
    let managers = MANAGERS_FOLDERS.iter().filter_map(|name| survey.path_variable(name));
    readable.extend(managers.filter(|folder| !holds_home(folder, &survey.environment)));
    readable.extend(named_libraries(&survey.environment));
    // Version managers read their settings in every folder above, and fail on one that they may not.
    // For a work tree, mise also reads those of the main checkout.
    let main = Repository::at(&survey.workspace).and_then(|git| git.common.canonical().parent());
    let above =
        survey.workspace.ancestors().skip(1).chain(main.iter().flat_map(AbsPath::ancestors));
    let settings =
        above.flat_map(|folder| SETTINGS_ABOVE.iter().map(move |name| folder.join(name)));
    readable.extend(settings.filter(|file| file.is_file() && !file.is_symlink()));
    let writable = AbsPath::new(NOWHERE).into_iter().chain([survey.scratch.join("tmp")]);
    Confinement { readable, writable: writable.collect(), ..Confinement::default() }
}

/// The native libraries that the caller's variables lead to, as `OPENSSL_DIR` and `PKG_CONFIG_PATH` do.
fn named_libraries(environment: &Environment) -> BTreeSet<AbsPath> {
    let mut libraries = BTreeSet::new();
    for (_, value) in environment.iter().filter(|(name, _)| *name != "PATH") {
        let flags = value
            .split_whitespace()
            .map(|word| word.trim_start_matches("-I").trim_start_matches("-L"));
        for path in flags.flat_map(std::env::split_paths).filter_map(AbsPath::new) {
            let is_part =
                |folder: &AbsPath| LIBRARY_FOLDERS.iter().any(|name| folder.ends_with(name));
            let prefix =
                path.ancestors().take(3).filter(is_part).last().and_then(|part| part.parent());
            for name in LIBRARY_FOLDERS {
                libraries.insert(prefix.as_ref().unwrap_or(&path).join(name));
            }
        }
    }
    libraries.retain(|folder| folder.is_dir() && !is_in_secret_folder(folder));
    libraries
}

fn is_in_secret_folder(path: &AbsPath) -> bool {
    SECRET_FOLDERS.iter().any(|name| path.iter().any(|part| part == *name))
}

/// A root that is a home folder or the like is readable without its hidden entries.
pub fn within(root: &AbsPath) -> Vec<AbsPath> {
    if !is_vast(root) {
        return vec![root.clone()];
    }
    children(root)
        .filter(|child| !is_hidden(child) && !is_vast(child) && !child.is_symlink())
        .collect()
}

fn children(folder: &Path) -> impl Iterator<Item = AbsPath> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| AbsPath::new(entry.path()))
}

/// Adds the system's settings, the program's own files, and those of all that is on its PATH.
pub fn with_programs(
    mut rights: Confinement,
    program: &AbsPath,
    env: &BTreeMap<String, String>,
) -> Confinement {
    let environment: Environment = env.clone().into_iter().collect();
    let is_secret = |path: &AbsPath| {
        SYSTEM_SECRETS.iter().any(|secret| {
            path.starts_with(Path::new("/etc").join(secret)) || path.ends_with(format!("{secret}-"))
        })
    };
    rights.readable.extend(children("/etc".as_ref()).filter(|child| !is_secret(child)));
    rights
        .readable
        .extend(["/etc/ssl/certs", "/etc/ssl/openssl.cnf"].iter().filter_map(AbsPath::new));

    let is_covered = |path: &AbsPath| rights.readable.iter().any(|folder| path.starts_with(folder));
    let folders =
        std::env::split_paths(environment.get("PATH").unwrap_or_default()).filter_map(AbsPath::new);
    let folders: Vec<_> =
        folders.filter(|folder| !is_covered(folder) && !is_vast(folder)).collect();
    let mut waiting: Vec<_> = folders.iter().flat_map(programs_in).collect();
    waiting.push(program.clone());
    let mut seen = BTreeSet::new();
    let mut found = BTreeSet::from_iter(folders);
    // What lies in the workspace is the project's, and must not lead to anything but packages.
    while let Some(program) = waiting.pop() {
        let real = program.canonical();
        if real.is_file() && seen.insert(real.clone()) && !is_covered(&real) {
            let home = installation(&real, &environment);
            if !is_covered(&program) {
                waiting.extend(named_by_script(&real).into_iter().chain([home.join("bin/python")]));
                // Zig's library lies beside its program.
                found.extend([home, real.join("../lib")]);
            } else if is_no_secret(&home, &environment) {
                found.insert(home);
            }
        }
    }
    // Each path costs a rule at every start, so those within another are left out.
    let is_outermost =
        |path: &&AbsPath| !path.ancestors().skip(1).any(|folder| found.contains(&folder));
    rights.readable.extend(found.iter().filter(is_outermost).cloned());
    rights
}

/// The programs of a folder on PATH whose links and scripts are followed to what they need.
fn programs_in(folder: &AbsPath) -> Vec<AbsPath> {
    let mut programs: Vec<_> = children(folder).take(MOST_PROGRAMS + 1).collect();
    if programs.len() > MOST_PROGRAMS {
        // Any one file leads to the installation that the folder is part of.
        programs = Vec::from_iter(programs.into_iter().find(|program| !program.is_symlink()));
        programs.extend(COMMON_PROGRAMS.iter().map(|name| folder.join(name)));
    }
    programs
}

/// The folder with all that a program needs, or else the program alone.
fn installation(program: &AbsPath, environment: &Environment) -> AbsPath {
    let packages = program.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
    let beside = || {
        let folder = program
            .ancestors()
            .take(4)
            .find(|folder| PROGRAM_FOLDERS.iter().any(|name| folder.ends_with(name)))?;
        let prefix = folder.parent()?;
        let is_shared = prefix.parent() == home(environment) && is_hidden(&prefix);
        let has_parts = ["lib", "libexec", "pkg", "share", "meta"]
            .iter()
            .any(|name| prefix.join(name).is_dir());
        (has_parts && !is_shared && !holds_home(&prefix, environment)).then_some(prefix)
    };
    // A conda package may lie deep in its environment, and use any library there.
    let is_conda =
        |folder: &AbsPath| folder.join("conda-meta").is_dir() && !holds_home(folder, environment);
    program
        .ancestors()
        .find(is_conda)
        .or(packages)
        .or_else(beside)
        .unwrap_or_else(|| program.clone())
}

/// The programs that a small script names by their whole paths, its interpreter among them.
fn named_by_script(file: &AbsPath) -> Vec<AbsPath> {
    let mut bytes = Vec::new();
    let _ = File::open(file).and_then(|file| file.take(SCRIPT_BYTES).read_to_end(&mut bytes));
    let text = bytes.strip_prefix(b"#!").map(String::from_utf8_lossy).unwrap_or_default();
    let words = text.split(|letter: char| letter.is_whitespace() || "\"'=".contains(letter));
    words
        .filter_map(AbsPath::new)
        .filter(|path| which::which(path).is_ok() || path.extension().is_some())
        .collect()
}

/// Whether a project may have this read merely by pointing to it.
fn is_no_secret(path: &AbsPath, environment: &Environment) -> bool {
    let is_marked = |folder: AbsPath| {
        !holds_home(&folder, environment)
            && PACKAGE_MARKS.iter().any(|mark| folder.join(mark).exists())
    };
    let is_library = ["include", "node_modules", "site-packages"]
        .iter()
        .any(|name| path.iter().any(|part| part == *name));
    !is_in_secret_folder(path)
        && !holds_home(path, environment)
        && (is_library || is_python(path) || path.ancestors().take(3).any(is_marked))
}

/// An installation that holds nothing else, as uv, Hatch and PDM make for environments to lead to.
fn is_python(prefix: &AbsPath) -> bool {
    !is_hidden(prefix) && children(&prefix.join("lib")).any(|child| child.join("os.py").is_file())
}

fn home(environment: &Environment) -> Option<AbsPath> {
    Some(AbsPath::new(environment.get("HOME")?)?.canonical())
}

fn holds_home(folder: &AbsPath, environment: &Environment) -> bool {
    is_vast(folder) || home(environment).is_some_and(|home| home.starts_with(folder))
}

fn is_hidden(path: &AbsPath) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
