//! Finds a server's program. One inside the workspace runs, even as a probe, only confined or
//! trusted.

use std::path::Path;

use lsphook_model::path::AbsPath;

use super::launch::{Cause, Unavailable};
use super::probe;
use super::project::Project;
use super::survey::{Survey, list};
use lsphook_workspace::config::{CheckerSpec, Origin};
use lsphook_workspace::platform::program_at;

/// A harness started from a desktop often has none of these on its PATH.
const IN_HOME: &[&str] = &[
    ".local/bin",
    ".cargo/bin",
    "go/bin",
    ".npm-global/bin",
    "AppData/Roaming/npm",
    ".bun/bin",
    ".deno/bin",
    ".volta/bin",
    ".local/share/pnpm",
    ".pixi/bin",
    ".dotnet/tools",
    ".ghcup/bin",
    ".local/share/nvim/mason/bin",
];
const UNDER_VARIABLES: &[(&str, &str)] = &[
    ("GOBIN", ""),
    ("GOPATH", "bin"),
    ("GOROOT", "bin"),
    ("CARGO_HOME", "bin"),
    ("PNPM_HOME", ""),
];
/// The caller's variables that bear on where programs are found.
pub const VARIABLES: &[&str] =
    &["PATH", "HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "PNPM_HOME", "PYENV_VERSION"];
const IN_SYSTEM: &[&str] =
    &["/usr/local/bin", "/opt/homebrew/bin", "/usr/local/go/bin", "/usr/bin", "/bin"];
const IN_PROJECT: &[&str] =
    &["node_modules/.bin", ".venv/bin", "venv/bin", ".venv/Scripts", "venv/Scripts", "vendor/bin"];

pub fn search_path(survey: &Survey) -> Vec<AbsPath> {
    let path = std::env::split_paths(survey.environment.get("PATH").unwrap_or_default());
    let under = |(name, rest): &(&str, &str)| Some(survey.path_variable(name)?.join(rest));
    let all = (path.filter_map(AbsPath::new))
        .chain(UNDER_VARIABLES.iter().filter_map(under))
        .chain(IN_HOME.iter().filter_map(|folder| survey.in_home(folder)))
        .chain(IN_SYSTEM.iter().filter_map(AbsPath::new));
    let mut folders = Vec::new();
    for folder in all {
        if !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders
}

/// The first copy that is trusted, `suits` and runs: the project's own, then the user's.
pub fn find(
    survey: &Survey,
    spec: &CheckerSpec,
    root: &AbsPath,
    suits: impl Fn(&AbsPath) -> bool,
) -> Result<AbsPath, Unavailable> {
    let (mut untrusted, mut broken, mut own_fault) = (None, None, None);
    for (program, is_local) in copies(survey, spec, root) {
        let own = (is_local || is_projects(survey, &program)).then(|| program.clone());
        let files = own.into_iter().chain(scripts(survey, spec, root));
        // All of them, so that one `lsphook trust` is enough.
        let withheld: Vec<_> = files.filter(|file| !is_trusted(survey, spec, file)).collect();
        if let Some(file) = withheld.into_iter().next() {
            untrusted.get_or_insert(file);
        } else if suits(&program) {
            match probe::check(survey, spec, &program, root) {
                Ok(()) => {
                    let remark =
                        own_fault.map(|fault| format!("{fault}, so {program} stands in for it"));
                    survey.passed_over.borrow_mut().extend(
                        remark.map(|remark| ((spec.name.clone(), program.clone()), remark)),
                    );
                    return Ok(program);
                }
                Err(why) => {
                    let fault = broken.get_or_insert(format!("{program} cannot run ({why})"));
                    own_fault = own_fault.or(is_local.then(|| fault.clone()));
                }
            }
        }
    }
    if let Some(file) = untrusted {
        let file = file.relative_to(&survey.workspace).display();
        let reason = format!(
            "{file} is inside the workspace and not trusted; the user can allow it with `lsphook trust`"
        );
        return Err(Unavailable::new(Cause::Untrusted, spec, reason));
    }
    let state = broken.unwrap_or_else(|| match spec.command_origin {
        Origin::BuiltIn => format!("{} is not installed", spec.name),
        _ => format!("{} is not installed (`{}` was not found)", spec.name, spec.command[0]),
    });
    Err(missing(spec, &state))
}

/// The program for a command of CI: that of its own environment, else that of the project's.
pub fn for_step(
    survey: &Survey,
    spec: &CheckerSpec,
    project: &Project,
) -> Result<AbsPath, Unavailable> {
    let name = &spec.command[0];
    let own = project.path.as_ref().map(|folder| program_at(folder.join(name)));
    match own.filter(|program| is_program(survey, program)) {
        Some(program) if !is_projects(survey, &program) || is_trusted(survey, spec, &program) => {
            Ok(program)
        }
        _ => find(survey, spec, &project.root, |_| true),
    }
}

pub fn missing(spec: &CheckerSpec, state: &str) -> Unavailable {
    let remedy = match (spec.how_to_install(), &spec.command_origin) {
        (Some(command), _) if !spec.install.is_empty() => format!("install it with `{command}`"),
        (Some(hint), _) => hint,
        (None, origin) => format!("install it, or correct the command at {origin}"),
    };
    Unavailable::new(Cause::Missing, spec, format!("{state}; {remedy}"))
}

/// The programs that the server itself will run.
pub fn find_needed(survey: &Survey, spec: &CheckerSpec) -> Result<Vec<AbsPath>, Unavailable> {
    let find = |name: &String| {
        let reason = format!("{} needs `{name}`, which is not installed or not on PATH", spec.name);
        on_path(survey, name).next().ok_or_else(|| Unavailable::new(Cause::Missing, spec, reason))
    };
    spec.needs.iter().map(find).collect()
}

/// Every copy in the user's folders, in order.
pub fn on_path<'a>(survey: &'a Survey, name: &'a str) -> impl Iterator<Item = AbsPath> + 'a {
    let present = survey.search_path().iter().filter(|folder| survey.watch(folder).is_some());
    present
        .map(move |folder| program_at(folder.join(name)))
        .filter(|program| is_program(survey, program))
}

/// Whether this is the project's, and not one of the user's own tools.
pub fn is_projects(survey: &Survey, path: &AbsPath) -> bool {
    let holds_home =
        survey.in_home("").is_some_and(|home| home.canonical().starts_with(&survey.workspace));
    !holds_home && survey.is_in_workspace(path)
}

/// Each with whether it comes from the project's own folders.
fn copies(survey: &Survey, spec: &CheckerSpec, root: &AbsPath) -> Vec<(AbsPath, bool)> {
    let name = &*with_folders(survey, &spec.command[0]);
    if name.contains(std::path::is_separator) {
        let mut paths = survey.upwards(root).map(|folder| program_at(folder.join(name)));
        let found = paths.find(|path| survey.watch(path).is_some() && is_program(survey, path));
        return Vec::from_iter(found.map(|program| (program, Path::new(name).is_relative())));
    }
    let local = survey
        .upwards(root)
        .flat_map(|above| IN_PROJECT.iter().map(move |bin| (above.clone(), bin)))
        .filter(|(above, bin)| bin.split('/').next().is_some_and(|top| survey.has(above, top)))
        .map(|(above, bin)| above.join(bin))
        .filter(|folder| survey.watch(folder).is_some())
        .map(|folder| program_at(folder.join(name)))
        .filter(|program| is_program(survey, program));
    let mut users: Vec<_> = on_path(survey, name).collect();
    if users.is_empty() && spec.numbered {
        users.extend(
            survey.search_path().iter().filter_map(|folder| highest_numbered(folder, name)),
        );
    }
    users.retain(|program| survey.config.system_servers || !is_only_systems(survey, program));
    local
        .map(|program| (program, true))
        .chain(users.into_iter().map(|program| (program, false)))
        .collect()
}

/// Whether it lies in a folder of the system's that is not on the caller's PATH.
fn is_only_systems(survey: &Survey, program: &AbsPath) -> bool {
    let is_its = |folder: &Path| Path::parent(program) == Some(folder);
    let mut path = std::env::split_paths(survey.environment.get("PATH").unwrap_or_default());
    IN_SYSTEM.iter().any(|folder| is_its(folder.as_ref())) && !path.any(|folder| is_its(&folder))
}

fn highest_numbered(folder: &AbsPath, name: &str) -> Option<AbsPath> {
    let numbered = list(folder).into_iter().filter_map(|entry| {
        let version: u32 = entry.strip_prefix(name)?.strip_prefix('-')?.parse().ok()?;
        Some((version, entry))
    });
    numbered.max().map(|(_, entry)| folder.join(entry))
}

/// A word of a command as a path from the root.
fn with_folders(survey: &Survey, word: &str) -> String {
    word.replace("${root}", ".").replace("${workspace}", &survey.workspace.to_string())
}

fn is_program(survey: &Survey, path: &AbsPath) -> bool {
    // Watched even if it cannot run, since `chmod` leaves its folder's stamp alone.
    path.is_file() && survey.watch(path).is_some() && which::which(path).is_ok()
}

/// The workspace's files among the arguments, as in `node tools/server.js`.
fn scripts(survey: &Survey, spec: &CheckerSpec, root: &AbsPath) -> Vec<AbsPath> {
    let counts = |arg: &&String| match spec.command_origin {
        Origin::Project { .. } => true,
        Origin::User { .. } => Path::new(arg).is_relative(),
        Origin::BuiltIn | Origin::CommandLine => false,
    };
    let paths =
        spec.command[1..].iter().filter(counts).map(|arg| root.join(with_folders(survey, arg)));
    paths.filter(|path| path.is_file() && survey.is_in_workspace(path)).collect()
}

fn is_trusted(survey: &Survey, spec: &CheckerSpec, file: &AbsPath) -> bool {
    survey.watch(file);
    let real = file.canonical();
    let trusted =
        spec.command_origin == Origin::CommandLine || survey.config.trust.covers_program(&real);
    let is_safe = trusted || (survey.confines(spec) && !survey.config.restricted);
    if !is_safe {
        survey.untrusted.borrow_mut().insert(real);
    }
    is_safe
}
