//! Whether rustup has the toolchain and the targets that a step of CI asks for.

use lsphook_model::path::AbsPath;
use lsphook_tools::step::Step;
use lsphook_tools::survey::Survey;

pub const CHOICE: &str = "RUSTUP_TOOLCHAIN";

/// Leaves the step's choice in its variables only if that is another toolchain than the usual one.
/// The error names what is missing, with the command that installs it.
pub fn choose(survey: &Survey, step: &mut Step, targets: &[&str]) -> Result<(), String> {
    let home = survey.folder_of("RUSTUP_HOME", ".rustup");
    let folder = home.map(|home| home.join("toolchains"));
    let installed =
        folder.as_ref().map(|folder| survey.listing(folder).to_vec()).unwrap_or_default();
    // A developer's usual toolchain is the stable one, whatever it is called here.
    let wanted = step.env.remove(CHOICE).filter(|name| name != "stable");
    let mut candidates = installed.clone();
    if let Some(name) = wanted {
        candidates.retain(|other| is_named(other, &name));
        let Some(found) = candidates.first() else {
            return Err(format!("needs `rustup toolchain install {name}`"));
        };
        step.env.insert(CHOICE.into(), found.clone());
    }
    let builds_library = step.arguments.iter().any(|word| word.contains("build-std"));
    for target in targets.iter().filter(|_| !builds_library) {
        let has_target = |toolchain: &String| {
            let targets = folder.as_ref().map(|folder| folder.join(toolchain).join("lib/rustlib"));
            targets.is_some_and(|targets| survey.has(&targets, target))
        };
        if !installed.is_empty() && !candidates.iter().any(has_target) {
            return Err(format!("needs `rustup target add {target}`"));
        }
    }
    Ok(())
}

/// Where rustup keeps this toolchain, or with `None` its default one.
pub fn folder(survey: &Survey, name: Option<&str>) -> Option<AbsPath> {
    let home = survey.folder_of("RUSTUP_HOME", ".rustup")?;
    let settings = survey.document(&home.join("settings.toml"));
    let name = name.or(settings["default_toolchain"].as_str())?;
    let folder = home.join("toolchains");
    Some(folder.join(survey.listing(&folder).iter().find(|other| is_named(other, name))?))
}

/// An installed toolchain's name may go on with its patch version and its platform.
fn is_named(installed: &str, name: &str) -> bool {
    installed.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['-', '.']))
}
