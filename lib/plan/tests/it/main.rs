//! Each test lays a project out, finds its plan with the real runners, and compares it as text.

mod github;
mod hooks;
mod inputs;
mod javascript;
mod native;
mod python;
mod services;
mod shell;
mod support;
mod tasks;

use std::fs;
use std::process::Command;

use lsphook_model::path::AbsPath;
use lsphook_plan::{Plan, SkipKind};
use lsphook_workspace::platform::make_executable;
use tempfile::TempDir;

const WORKFLOW: &str = ".github/workflows/ci.yml";

/// A git repository, with a home folder beside it.
struct Project {
    folder: TempDir,
    top: AbsPath,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = AbsPath::new(folder.path()).unwrap().canonical().join("project");
        let project = Self { folder, top };
        for (path, text) in files {
            project.write(path, text);
        }
        project.run("git init -q . && git add .");
        project
    }

    /// With one job, whose steps are these scripts. The first is on line 5.
    fn with_steps(steps: &[&str], files: &[(&str, &str)]) -> Self {
        let mut workflow = String::from("on: push\njobs:\n  ci:\n    steps:\n");
        for step in steps {
            workflow += &format!("      - run: {}\n", serde_json::Value::from(*step));
        }
        Self::new(&[&[(WORKFLOW, &*workflow)], files].concat())
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.top.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        if text.starts_with("#!") {
            make_executable(&path).unwrap();
        }
    }

    /// The hooks' stores are the project's own.
    fn variables(&self) -> std::collections::BTreeMap<String, String> {
        let mut env = support::variables();
        env.insert("XDG_CACHE_HOME".into(), format!("{}/cache", self.folder.path().display()));
        env
    }

    /// Really runs a script, and gives its output.
    fn run(&self, script: &str) -> String {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(&self.top).envs(self.variables());
        command.env("PIP_NO_INDEX", "1").env("UV_OFFLINE", "1");
        let done = command.output().unwrap();
        let output = String::from_utf8_lossy(&done.stdout).into_owned();
        assert!(
            done.status.success(),
            "{script}: {output}{}",
            String::from_utf8_lossy(&done.stderr)
        );
        output
    }

    fn plan(&self) -> Plan {
        support::plan_of(&self.top, &self.variables())
    }

    /// Compares the whole plan but for the steps that are plainly no checks.
    #[track_caller]
    fn expect(&self, expected: &str) {
        let found = support::render(&self.plan(), &[SkipKind::Other]);
        let lines = expected.lines().map(str::trim).filter(|line| !line.is_empty());
        let expected: String = lines.map(|line| format!("{line}\n")).collect();
        assert!(found == expected, "the plan is\n{found}\nand not\n{expected}");
    }
}
