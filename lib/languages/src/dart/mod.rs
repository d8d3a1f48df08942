//! Dart.

use anyhow::{Result, ensure};
use lsphook_tools::outcome::Outcome;
use lsphook_tools::run::Run;

use super::{Language, USUAL};

pub static DART: Language = Language { ids: &["dart"], drivers: &[("dart", analyze)], ..USUAL };

const PACKAGES: &str = ".dart_tool/package_config.json";

fn analyze(run: &mut Run<'_>) -> Result<Outcome> {
    let launch = run.launch;
    // Without it, each import of a package would be an error.
    let mut above =
        launch.root.ancestors().take_while(|up| up.starts_with(&launch.folders.workspace));
    let has_packages = above.any(|folder| folder.join(PACKAGES).exists());
    ensure!(has_packages, "the packages are not resolved yet, so run `dart pub get`");
    let mut output = run.execute(run.command())?;
    if launch.args.iter().any(|word| word == "--fatal-infos") {
        output.stdout = format!("\n{}", output.stdout).replace("\nINFO|", "\nWARNING|");
    }
    let mut outcome = Outcome::read(run, &output)?;
    outcome.note_paths(run);
    Ok(outcome)
}
