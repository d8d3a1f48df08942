//! CI often compiles the same code twice: for release and for debugging, and for its documentation.
//! The twin can fail on its own only if some source or setting says so, and is spared otherwise.

use std::process::Command;

use lsphook_tools::run::Run;
use lsphook_workspace::config::read_text;

/// Set for a `cargo doc` whose packages and features another build of CI compiles.
pub const IS_COMPILED: &str = "LSPHOOK_IS_COMPILED";
const RELEASE_FLAGS: [&str; 2] = ["--release", "-r"];
/// The ways in which code, a build script or a manifest can tell one profile from the other.
const PROFILE_SIGNS: [&str; 9] = [
    "\"DEBUG\"",
    "\"PROFILE\"",
    "DEBUG_ASSERTIONS",
    "OPT_LEVEL",
    "debug-assertions",
    "debug_assertions",
    "overflow_checks",
    "panic =",
    "panic=",
];
/// The ways to deny one of rustdoc's lints, or to give it code that the compiler does not see.
const RUSTDOC_SIGNS: [&str; 9] = [
    "(doc)",
    "(doc,",
    " doc)",
    " doc,",
    "intra_doc_links",
    "lints.rustdoc",
    "rustdoc::",
    "rustdocflags",
    "warnings",
];

/// The check's command, for the profile of the other builds if nothing can tell the two apart.
pub fn command(run: &Run<'_>) -> Command {
    let is_release = |word: &String| RELEASE_FLAGS.contains(&word.as_str());
    if !run.launch.args.iter().any(is_release) || mentions(run, &PROFILE_SIGNS) {
        return run.command();
    }
    let mut command = run.launch.command().into_std();
    command.args(run.launch.args.iter().filter(|word| !is_release(word)));
    command
}

/// Whether this is a `cargo doc` that passes whenever the compiler does.
pub fn is_needless_rustdoc(run: &Run<'_>) -> bool {
    let launch = run.launch;
    launch.env.contains_key(IS_COMPILED)
        && !launch.env.contains_key("RUSTDOCFLAGS")
        && !launch.spec.grading.fails_on_warnings
        && !mentions(run, &RUSTDOC_SIGNS)
}

/// In any source or manifest of the workspace, outside the lines that are only comments.
fn mentions(run: &Run<'_>, signs: &[&str]) -> bool {
    let spec = &run.launch.spec;
    let mut walk = ignore::WalkBuilder::new(&run.launch.root);
    walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git");
    for entry in walk.build().flatten() {
        if !spec.handles(entry.path()) && !spec.is_manifest(entry.path()) {
            continue;
        }
        let text = read_text(entry.path()).unwrap_or_default();
        let mut code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        if code.any(|line| signs.iter().any(|sign| line.contains(sign))) {
            return true;
        }
    }
    // A path dependency outside the root has not been read.
    !run.launch.reach.is_empty()
}
