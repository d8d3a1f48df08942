//! Compiles the doc tests, and runs none.

use anyhow::Result;
use lsphook_tools::outcome::Outcome;
use lsphook_tools::run::Run;
use lsphook_workspace::config::read_text;
use lsphook_workspace::platform;

/// With `--no-run` rustdoc only checks each test, and links nothing. The flag is unstable, and the
/// variable that allows it must not reach the build scripts.
const RUSTDOC: &str = if platform::IS_WINDOWS {
    "@set RUSTC_BOOTSTRAP=1\r\n@rustdoc -Z unstable-options --no-run %*\r\n"
} else {
    "#!/bin/sh\nRUSTC_BOOTSTRAP=1 exec rustdoc -Z unstable-options --no-run \"$@\"\n"
};
const SCRIPT_NAME: &str = if platform::IS_WINDOWS { "rustdoc.cmd" } else { "rustdoc" };

pub fn check(run: &mut Run<'_>) -> Result<Outcome> {
    // They need the dependencies compiled in full, which a crate without any is spared.
    if !has_doc_tests(run) {
        return Ok(Outcome::default());
    }
    let script = run.launch.folders.notes.join(SCRIPT_NAME);
    if !script.exists() {
        platform::ensure_private_dir(&run.launch.folders.notes)?;
        platform::write_atomically(&script, RUSTDOC.as_bytes())?;
        platform::make_executable(&script)?;
    }
    let mut command = run.command();
    command.env("RUSTDOC", &*script);
    Outcome::read(run, &run.execute(command)?)
}

fn has_doc_tests(run: &Run<'_>) -> bool {
    let is_test = |line: &str| {
        let line = line.trim_start();
        let comment = line.strip_prefix("///").or(line.strip_prefix("//!"));
        let is_code = comment.is_some_and(|text| text.contains("```") || text.starts_with("     "));
        is_code
            || line.starts_with("```")
            || (line.contains("doc") && line.contains("include_str!"))
    };
    let mut walk = ignore::WalkBuilder::new(&run.launch.root);
    let files = walk.standard_filters(false).build().flatten();
    let mut sources = files.filter(|entry| run.launch.spec.handles(entry.path()));
    sources.any(|entry| read_text(entry.path()).is_ok_and(|text| text.lines().any(is_test)))
}
