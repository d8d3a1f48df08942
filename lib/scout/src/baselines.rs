//! Answers that the work trees of a repository share, by the content that they are about.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use lsphook_engine::input::{FindingsByFile, JobResult};
use lsphook_model::path::AbsPath;
use lsphook_model::version::Version;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::Files;
use super::member::Member;

const LIFETIME: Duration = Duration::from_secs(14 * 24 * 3600);
/// Stands for the workspace in a saved answer.
const HERE: &str = "/<workspace>";

/// Where the answer about one state is, or would be.
#[derive(PartialEq, Eq)]
pub struct Baseline {
    file: AbsPath,
    workspace: String,
}

impl Baseline {
    /// For the disk with these older versions on it. `None` if the checker's answers do not travel.
    pub fn of(member: &Member, past: &[(AbsPath, Version)], files: &Files) -> Option<Self> {
        let launch = &member.launch;
        launch.spec.as_command().filter(|command| {
            command.shares_baselines
                && launch.step.as_ref().is_none_or(|step| step.builds.is_empty())
                && launch.reach.iter().all(|folder| folder.starts_with(files.root()))
        })?;
        let is_input = |path: &AbsPath| {
            launch.reaches(path) && (launch.spec.handles(path) || launch.spec.is_manifest(path))
        };
        let is_own = |path: &AbsPath| launch.spec.writes.iter().any(|name| path.ends_with(name));
        let counted = files
            .within(files.root())
            .filter(|(path, entry)| is_input(path) && !(entry.ignored && is_own(path)));
        let mut hashes: BTreeMap<_, _> =
            counted.map(|(path, entry)| (path, entry.content.hash)).collect();
        for (path, version) in past {
            match files.store.reader.string(*version) {
                // Nothing else that it reads is in the key, so nothing else may differ.
                _ if !is_input(path) && member.can_notice(path, true, files) => return None,
                Some(text) if is_input(path) => hashes.insert(path, xxh3_64(text.as_bytes())),
                _ => hashes.remove(path),
            };
        }
        let (mut key, workspace) = (Xxh3Default::new(), files.root().to_string());
        let (arguments, policy) =
            (launch.args.join(" ").replace(&workspace, HERE), &files.config().policy);
        key.update(
            format!(
                "{} {arguments} {:?} {:?} {} {} {}",
                launch.program,
                launch.toolchain,
                launch.step.as_ref().map(|step| &step.env),
                launch.spec.grading.fails_on_warnings,
                launch.is_advice,
                policy.describe_filters()
            )
            .as_bytes(),
        );
        for (path, hash) in hashes {
            key.update(path.relative_to(files.root()).as_os_str().as_encoded_bytes());
            key.update(&hash.to_le_bytes());
        }
        Some(Self {
            file: launch.folders.shared.join(format!("{:016x}.json", key.digest())),
            workspace,
        })
    }

    pub fn load(&self) -> Option<JobResult> {
        let text = fs::read_to_string(&self.file).ok()?.replace(HERE, &self.escaped()?);
        let by_subject: Vec<(AbsPath, Vec<_>)> = serde_json::from_str(&text).ok()?;
        let by_subject = by_subject
            .into_iter()
            .map(|(subject, pages)| (subject, FindingsByFile::from_iter(pages)));
        Some(JobResult { by_subject: by_subject.collect(), ..JobResult::default() })
    }

    pub fn save(&self, answer: &JobResult) -> Option<()> {
        let folder = self.file.parent()?;
        let is_stale = |entry: &fs::DirEntry| {
            entry
                .metadata()
                .and_then(|metadata| metadata.modified())
                .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LIFETIME))
        };
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten().filter(is_stale) {
            _ = fs::remove_file(entry.path());
        }
        let by_subject = Vec::from_iter(
            answer.by_subject.iter().map(|(subject, pages)| (subject, Vec::from_iter(pages))),
        );
        let text = serde_json::to_string(&by_subject).ok()?.replace(&self.escaped()?, HERE);
        fs::create_dir_all(folder).and_then(|()| fs::write(&self.file, text)).ok()
    }

    fn escaped(&self) -> Option<String> {
        Some(serde_json::to_string(&self.workspace).ok()?.trim_matches('"').to_owned())
    }
}
