//! Runs `cargo check`. Its exit is the barrier.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Output;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::cargo_messages::{Build, Step, Tally, manifest_error};
use crate::checkers::lsp::{Answer, Assurance, DiskEvents, Seen};
use crate::checkers::routing::Launch;
use crate::files::text;
use crate::platform::ProcessGroup;

#[derive(Default)]
pub struct Cargo {
    last_start: Option<SystemTime>,
    /// The workspace's own packages.
    packages: BTreeSet<String>,
    /// The findings of the last run that ended.
    tally: Tally,
    pub on_sign: Option<OnSign>,
}

/// What shows while the build goes on.
pub enum Sign {
    /// A crate of each changed file is done, with nothing new. Given once.
    Unharmed,
    Error(AbsPath, Box<Finding>),
}

pub type OnSign = Box<dyn Fn(Sign) + Send + Sync>;

impl Cargo {
    pub async fn check(
        &mut self,
        launch: &Launch,
        files: &[AbsPath],
        changed: &DiskEvents,
    ) -> Result<BTreeMap<AbsPath, Answer>> {
        if changed.files().any(|file| self.looks_unchanged(file)) {
            self.forget_builds(launch);
        }
        let (mut build, output) = self.run(launch, files).await?;
        self.packages.append(&mut build.packages);
        self.tally = build.tally();
        let succeeded = output.status.success();
        if !succeeded && !build.findings.values().flatten().any(|finding| finding.is_error()) {
            let stderr = String::from_utf8_lossy(&output.stderr);
            let Some((file, finding)) = manifest_error(&stderr, &launch.root) else {
                bail!(
                    "{}",
                    cause(&stderr).unwrap_or_else(|| format!("it ended with {}", output.status))
                );
            };
            build.findings.entry(file).or_default().push(finding);
        }
        let mut answers = BTreeMap::new();
        for file in files
            .iter()
            .filter(|file| launch.spec.handles(file) && !build.findings.contains_key(*file))
        {
            let assurance = match (build.covers(file, succeeded), succeeded) {
                (true, _) => Assurance::Final,
                (false, true) => Assurance::Unbuilt("no crate includes it"),
                (false, false) => Assurance::Skipped("the build stops before it".into()),
            };
            answers.insert(file.clone(), Answer { assurance, ..Answer::default() });
        }
        for (file, findings) in build.findings {
            let text = Arc::new(text::read(&file).unwrap_or_default());
            let seen = findings
                .into_iter()
                .map(|finding| Seen { finding: finding.quoting(&text), raw: Default::default() });
            answers
                .insert(file, Answer { seen: seen.collect(), text, assurance: Assurance::Final });
        }
        Ok(answers)
    }

    async fn run(&mut self, launch: &Launch, files: &[AbsPath]) -> Result<(Build, Output)> {
        self.last_start = Some(SystemTime::now());
        let (_group, mut child) = ProcessGroup::spawn(launch.command().args(&launch.args))
            .with_context(|| format!("{} does not start", launch.program))?;
        let mut lines =
            BufReader::new(child.stdout.take().expect("the output is piped")).split(b'\n');
        let (mut build, mut is_released) = (Build::default(), false);
        let on_sign = self.on_sign.take().unwrap_or_else(|| Box::new(drop));
        let read = async {
            while let Ok(Some(line)) = lines.next_segment().await {
                match build.read_line(&line, launch) {
                    Some(Step::Found(file, finding)) if finding.is_error() => {
                        on_sign(Sign::Error(file, finding));
                    }
                    Some(Step::CrateFinished)
                        if !is_released && self.is_unharmed(&build, files) =>
                    {
                        is_released = true;
                        on_sign(Sign::Unharmed);
                    }
                    _ => {}
                }
            }
        };
        let ((), output) = tokio::join!(read, child.wait_with_output());
        Ok((build, output?))
    }

    fn is_unharmed(&self, build: &Build, files: &[AbsPath]) -> bool {
        let is_known = |(what, number): (_, usize)| {
            self.tally.get(&what).is_some_and(|known| number <= *known)
        };
        !files.is_empty()
            && files.iter().all(|file| build.lists(file))
            && build.tally().into_iter().all(is_known)
    }

    /// Cargo goes by modification times, which `mv` and `cp -p` carry over from the past.
    fn looks_unchanged(&self, file: &Path) -> bool {
        let modified = fs::metadata(file).and_then(|metadata| metadata.modified()).ok();
        modified.zip(self.last_start).is_some_and(|(modified, start)| modified <= start)
    }

    fn forget_builds(&self, launch: &Launch) {
        let Some(target) = launch.env.get("CARGO_TARGET_DIR").map(Path::new) else { return };
        let children = |dir: &Path| {
            fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
        };
        // A cross build has one more level, named after its platform.
        for parent in children(target).chain([target.to_owned()]) {
            for unit in children(&parent.join("debug/.fingerprint")) {
                let package = unit.file_name().and_then(|name| name.to_str()?.rsplit_once('-'));
                if package.is_some_and(|(package, _hash)| self.packages.contains(package)) {
                    let _ = fs::remove_dir_all(&unit);
                }
            }
        }
    }
}

/// Cargo's first error and its innermost cause.
fn cause(stderr: &str) -> Option<String> {
    let mut lines = stderr.lines().map(str::trim).skip_while(|line| !line.starts_with("error"));
    let first = lines.next()?.trim_start_matches("error: ");
    let rest: Vec<_> = lines.collect();
    let inner = rest.iter().rposition(|line| *line == "Caused by:").and_then(|at| rest.get(at + 1));
    Some(inner.map_or_else(|| first.to_owned(), |inner| format!("{first}: {inner}")))
}
