//! `demo`: shows what the installed hooks say of a misspelled name.

use std::process::ExitCode;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::stage::Stage;
use crate::cli::Globals;
use crate::cli::output::{self, STRONG};
use crate::install::HooksDir;

/// Each sample has this expression once, and the edit misspells a name in it.
const RIGHT: &str = "width * height";
const WRONG: &str = "width * heigth";

struct Sample {
    language: &'static str,
    file: &'static str,
    text: &'static str,
    /// The name and text of the file that makes it a project.
    manifest: (&'static str, &'static str),
}

const SAMPLES: [Sample; 5] = [
    Sample {
        language: "Python",
        file: "shapes.py",
        text: "def area(width: int, height: int) -> int:\n    return width * height\n",
        manifest: ("pyproject.toml", "[project]\nname = \"shapes\"\nversion = \"0.1.0\"\n"),
    },
    Sample {
        language: "TypeScript",
        file: "shapes.ts",
        text: "export function area(width: number, height: number) {\n  return width * height;\n}\n",
        manifest: ("tsconfig.json", "{}\n"),
    },
    Sample {
        language: "Rust",
        file: "src/lib.rs",
        text: "pub fn area(width: u32, height: u32) -> u32 {\n    width * height\n}\n",
        manifest: ("Cargo.toml", "[package]\nname = \"shapes\"\nedition = \"2021\"\n[workspace]\n"),
    },
    Sample {
        language: "Go",
        file: "shapes.go",
        text: "package shapes\n\nfunc Area(width, height int) int {\n\treturn width * height\n}\n",
        manifest: ("go.mod", "module shapes\n\ngo 1.18\n"),
    },
    Sample {
        language: "C",
        file: "shapes.c",
        text: "int area(int width, int height) {\n  return width * height;\n}\n",
        manifest: ("compile_flags.txt", "-std=c11\n"),
    },
];

pub fn run(globals: &Globals) -> Result<ExitCode> {
    let hooks = HooksDir::locate()?;
    hooks.ensure_complete()?;
    for sample in &SAMPLES {
        let Some(report) = play(&Stage::new(&hooks, globals)?, sample)? else { continue };
        let Sample { language, file, .. } = sample;
        if globals.json {
            output::json(&json!({"language": language, "file": file, "report": report}));
        } else {
            output::line(format_args!(
                "{STRONG}In a temporary {language} project, an edit turns `{RIGHT}` into \
                 `{WRONG}`. The hooks tell the agent:{STRONG:#}\n\n{}",
                report.trim_end()
            ));
        }
        return Ok(ExitCode::SUCCESS);
    }
    let message = "no checker for Python, TypeScript, Rust, Go or C works here, so there is no \
        error to show. `lsphook servers` says how to install one; then run `lsphook demo`";
    Err(output::Failure { message: message.into(), data: Value::Null, code: output::UNCHECKED }
        .into())
}

/// The hooks' report on the edit, or `None` if nothing here can check this language.
fn play(stage: &Stage<'_>, sample: &Sample) -> Result<Option<String>> {
    stage.write(sample.file, sample.text)?;
    stage.write(sample.manifest.0, sample.manifest.1)?;
    if stage.start(sample.file)?.is_err() {
        return Ok(None);
    }
    let report = stage.edit(sample.file, [RIGHT, WRONG], false)?;
    if !report.lines().any(|line| line.starts_with(sample.file)) {
        bail!(
            "the hooks missed an error in {}. They said: {report:?}\n{}",
            sample.language,
            stage.hook_log()
        );
    }
    Ok(Some(report))
}
