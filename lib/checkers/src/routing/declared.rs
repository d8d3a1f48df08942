//! The steps that a `[checks]` table declares, as `lsphook plan --write` saves them. They take the
//! place of what is found in the CI files that they name.

use std::path::Path;
use std::sync::Arc;

use lsphook_model::path::AbsPath;
use lsphook_plan::{Command, FailsBy, FileFilter, Plan, Role, Source, Start};
use lsphook_workspace::config::{DeclaredStep, Origin};

/// Keeps the jobs of declared steps apart from those that were found.
const FIRST_JOB: usize = 1 << 20;

pub fn apply(found: Arc<Plan>, declared: &[DeclaredStep], workspace: &AbsPath) -> Arc<Plan> {
    if declared.is_empty() {
        return found;
    }
    let mut plan = Plan::clone(&found);
    plan.start = Start::Ci;
    plan.commands.retain(|command| {
        let is_replaced =
            |step: &DeclaredStep| step.from.as_deref().map(Path::new) == Some(&command.source.file);
        !can_be_declared(command) || !declared.iter().any(is_replaced)
    });
    plan.commands.extend(declared.iter().map(|step| command(step, workspace)));
    Arc::new(plan)
}

/// An environment of its own lies at another place on each machine.
pub fn can_be_declared(command: &Command) -> bool {
    command.programs.is_none() && command.install.is_none()
}

fn command(step: &DeclaredStep, workspace: &AbsPath) -> Command {
    let source = match &step.origin {
        Origin::User { file, line } | Origin::Project { file, line } => {
            Source { file: file.relative_to(workspace).to_owned(), line: *line as u32 }
        }
        Origin::BuiltIn | Origin::CommandLine => Source { file: ".".into(), line: 1 },
    };
    Command {
        role: if step.builds { Role::Build } else { Role::Check },
        words: step.command.clone(),
        folder: step.folder.clone().into(),
        env: step.env.clone(),
        programs: None,
        install: None,
        files: step
            .include
            .clone()
            .map(|include| FileFilter { include, exclude: step.exclude.clone() }),
        fails_by: match step.fails_by.as_str() {
            "output" => FailsBy::Output,
            "changes" => FailsBy::Changes,
            _ => FailsBy::Status,
        },
        job: FIRST_JOB + step.job as usize,
        source,
    }
}
