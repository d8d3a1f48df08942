//! The model of the broker around the core: it looks at the disk, studies changes and runs checks.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use lsphook_engine::effect::{Claim, Job, ScanRequest};
use lsphook_engine::ids::{CheckerId, EnvironmentId};
use lsphook_engine::input::{
    ChangeSet, CheckerUpdate, CommitDiff, Difference, FileChange, FileFindings, FindingsByFile,
    HookNotes, Impact, JobResult, Observed, Profile, Reach, RenamedWord, ScanResult, Scope,
    Urgency,
};
use lsphook_engine::line_key;
use lsphook_model::finding::{Finding, Point, Severity, Stage};
use lsphook_model::path::AbsPath;
use lsphook_model::text::LineHashes;
use lsphook_model::version::{Blob, Version};

use crate::history::Setup;
use crate::project::{Error, FileNumber, Kind, Line, Package, Tree, package};

const PROMPT: CheckerId = CheckerId(1);
pub const CHECK: CheckerId = CheckerId(2);
/// The compilers that have a package each for their root.
const OF_PACKAGES: [(CheckerId, Package); 2] = [(CheckerId(3), 2), (CheckerId(4), 3)];

pub fn root() -> AbsPath {
    AbsPath::new("/p").unwrap()
}

fn folder(package: Package) -> AbsPath {
    if package == 0 { root() } else { root().join(format!("p{package}")) }
}

pub fn root_of(checker: CheckerId) -> AbsPath {
    let own = OF_PACKAGES.iter().find(|(id, _)| *id == checker);
    folder(own.map_or(0, |(_, package)| *package))
}

pub fn path(file: FileNumber) -> AbsPath {
    folder(package(file)).join(format!("f{file}.x"))
}

pub fn number(path: impl AsRef<std::path::Path>) -> FileNumber {
    path.as_ref().file_stem().unwrap().to_str().unwrap()[1..].parse().unwrap()
}

fn hashes(lines: &[Line]) -> LineHashes {
    LineHashes::exact(Vec::from_iter(lines.iter().map(Line::to_string)).iter().map(String::as_str))
}

pub struct Broker {
    setup: Setup,
    /// The disk as the core has been told of it.
    seen: Tree,
    texts: Vec<Vec<Line>>,
    is_enlisted: bool,
}

impl Broker {
    pub fn new(setup: Setup, disk: &Tree) -> Self {
        Self { setup, seen: disk.clone(), texts: Vec::new(), is_enlisted: false }
    }

    pub fn known_text(&self, file: FileNumber) -> Option<&Vec<Line>> {
        self.seen.0.get(&file)
    }

    fn version(&mut self, tree: &Tree, file: FileNumber) -> Version {
        let Some(lines) = tree.0.get(&file) else { return Version::Absent };
        let offset = self.texts.iter().position(|text| text == lines).unwrap_or_else(|| {
            self.texts.push(lines.clone());
            self.texts.len() - 1
        });
        Version::Stored(Blob { offset: offset as u64, length: lines.len() as u32 })
    }

    fn text(&self, version: Version) -> Option<&Vec<Line>> {
        if let Version::Stored(blob) = version {
            self.texts.get(blob.offset as usize)
        } else {
            None
        }
    }

    fn profiles(&self) -> Vec<Profile> {
        let server = Profile {
            id: PROMPT,
            name: "server".into(),
            root: root(),
            environments: [EnvironmentId::default()].into(),
            scope: Scope::File,
            answers_with_edit: true,
            reads_disk: false,
            is_interruptible: true,
            surveys_cheaply: self.seen.0.len() < 3,
            checks: BTreeSet::new(),
            yields: false,
            only_lints: false,
            is_covered: true,
            endings: [].into(),
            least_batch: 1,
        };
        let whole = Profile { scope: Scope::Project, reads_disk: true, ..server.clone() };
        match self.setup {
            Setup::Server => vec![server],
            Setup::Compiler => vec![Profile { name: "compiler".into(), ..whole }],
            Setup::CompilerPerPackage => Vec::from_iter(OF_PACKAGES.map(|(id, package)| {
                let name = format!("compiler{package}");
                Profile { id, name, root: root_of(id), ..whole.clone() }
            })),
            Setup::ServerAndCheck => vec![
                Profile { checks: [CHECK].into(), yields: true, ..server },
                Profile { id: CHECK, name: "check".into(), answers_with_edit: false, ..whole },
            ],
        }
    }

    /// The checker that answers for the file with an edit or a read.
    fn prompt_checker(&self, file: FileNumber) -> CheckerId {
        let own = OF_PACKAGES.iter().find(|(_, own)| *own == package(file));
        own.filter(|_| self.setup == Setup::CompilerPerPackage).map_or(PROMPT, |(id, _)| *id)
    }

    /// `disk` is as the look found it, and `written` the files written since the last one.
    pub fn looked(
        &mut self,
        look: &ScanRequest,
        disk: &Tree,
        written: &BTreeSet<FileNumber>,
        read_by: impl Fn(u64) -> Option<FileNumber>,
    ) -> ScanResult {
        let (before, profiles) = (std::mem::replace(&mut self.seen, disk.clone()), self.profiles());
        let mut looked = ScanResult::default();
        for &file in written {
            let (old, new) = (self.version(&before, file), self.version(disk, file));
            let path = path(file);
            looked.differences.push(Difference {
                path,
                old,
                new,
                missed_at: None,
                is_backdated: false,
            });
            looked.disturbed.extend(profiles.iter().map(|profile| profile.id));
        }
        for query in &look.queries {
            let read = read_by(query.hook.0).filter(|file| disk.0.contains_key(file));
            let sample = query.warm.as_ref().and(disk.0.keys().next());
            looked.notes.push(HookNotes {
                hook: query.hook,
                agent: query.agent,
                reads: Vec::from_iter(read.map(|file| (self.prompt_checker(file), path(file)))),
                needed: sample
                    .iter()
                    .flat_map(|file| profiles.iter().map(|p| (p.id, path(**file))))
                    .collect(),
                ..HookNotes::default()
            });
        }
        if !std::mem::replace(&mut self.is_enlisted, true) {
            let files = |profile: &Profile| {
                (profile.scope == Scope::File)
                    .then(|| before.0.keys().map(|file| path(*file)).collect())
            };
            looked.checker_updates.enlisted = profiles
                .into_iter()
                .map(|profile| CheckerUpdate { files: files(&profile), profile })
                .collect();
        }
        looked
    }

    /// `commits` are those that the claim's author drew on, each with whether it made it.
    pub fn study(&mut self, claim: &Claim, commits: &[(bool, Tree)], rng: &mut Rng) -> ChangeSet {
        let files = claim.files.iter().filter(|file| file.old != file.new).cloned().collect();
        let mut change = ChangeSet { files, ..ChangeSet::default() };
        let disk = self.seen.clone();
        for (is_own, commit) in commits {
            let mut file = |file| {
                FileChange::new(path(file), self.version(commit, file), self.version(&disk, file))
            };
            let files = commit.differing(&disk).into_iter().map(&mut file).collect();
            change.commit_diffs.push(CommitDiff { is_own: *is_own, files });
        }
        let combined = change.commit_diffs.last_mut().into_iter().flat_map(|last| &mut last.files);
        for file in change.files.iter_mut().chain(combined) {
            let kept = self.text(file.new).cloned().unwrap_or_default();
            let mut lost =
                self.text(file.old).into_iter().flatten().filter(|line| !kept.contains(line));
            file.gave_lines =
                lost.any(|line| kept.is_empty() || disk.lines().any(|other| other == line));
        }
        self.sign(&mut change, commits);
        let in_commits = change.commit_diffs.iter().flat_map(|commit_diff| &commit_diff.files);
        let changed: BTreeSet<_> =
            change.files.iter().chain(in_commits).map(|file| file.path.clone()).collect();
        for profile in self.profiles().iter().filter(|_| !changed.is_empty()) {
            let mut files: Vec<_> =
                changed.iter().map(|file| (file.clone(), Urgency::Named)).collect();
            // The scanner is no better than chance, which may cost time but nothing else.
            for other in
                disk.0.keys().map(|file| path(*file)).filter(|file| !changed.contains(file))
            {
                let urgency = [Urgency::Likely, Urgency::Dependent].get(rng.usize(..4));
                files.extend(
                    urgency
                        .filter(|_| profile.scope == Scope::File)
                        .map(|urgency| (other, *urgency)),
                );
            }
            change
                .impacts
                .insert(profile.id, Impact { reach: Reach::Everything, files, spreads: true });
        }
        change
    }

    /// Lists the lines that the change wrote or moved, and the names whose definitions it changed.
    fn sign(&self, change: &mut ChangeSet, commits: &[(bool, Tree)]) {
        let before = self
            .tree_with(change.files.iter().map(|file| (&file.path, file.old)), self.seen.clone());
        let by = |is_own| {
            commits.iter().filter(move |commit| commit.0 == is_own).map(|commit| &commit.1)
        };
        let key = |file, line: &Line| line_key(&path(file), hashes(&[*line]).line(1).unwrap());
        for (file, line) in by(true).chain([&self.seen]).flat_map(Tree::placed) {
            match by(false)
                .chain([&before])
                .flat_map(Tree::placed)
                .find(|(_, known)| *known == line)
            {
                Some((source, _)) => change.moved.push((key(source, line), key(file, line))),
                None => change.written.push(key(file, line)),
            }
        }
        let respelled = before.lines().flat_map(|old| {
            let same = self.seen.lines().find(|new| new.number == old.number && *new != old);
            same.map(|new| (format!("w{}", old.spelling), format!("w{}", new.spelling)))
        });
        let rename = |(old, new)| RenamedWord { old, new, is_lone: false };
        change.renames = BTreeSet::from_iter(respelled).into_iter().map(rename).collect();
        let [old, new] = [by(false).next_back().unwrap_or(&before), &self.seen]
            .map(|tree| BTreeSet::from_iter(tree.placed()));
        for (_, line) in old.symmetric_difference(&new) {
            if let Kind::Defines(name) = line.kind {
                change.names.insert(format!("n{name}"));
            }
        }
    }

    fn tree_with<'a>(
        &self,
        files: impl Iterator<Item = (&'a AbsPath, Version)>,
        mut tree: Tree,
    ) -> Tree {
        for (file, version) in files {
            match self.text(version) {
                Some(text) => tree.0.insert(number(file), text.clone()),
                None => tree.0.remove(&number(file)),
            };
        }
        tree
    }

    /// Whether the job works on a copy, which is made as it starts.
    pub fn copies(&self, job: &Job) -> Option<Tree> {
        (job.past.is_some() && self.is_whole(job)).then(|| self.seen.clone())
    }

    pub fn is_whole(&self, job: &Job) -> bool {
        job.checker == CHECK || matches!(self.setup, Setup::Compiler | Setup::CompilerPerPackage)
    }

    pub fn check(&self, job: &Job, tree: Tree) -> JobResult {
        let tree =
            self.tree_with(job.past.iter().flatten().map(|(file, version)| (file, *version)), tree);
        let mut pages = FindingsByFile::new();
        for (file, lines) in &tree.0 {
            pages.insert(
                path(*file),
                FileFindings { lines: hashes(lines), ..FileFindings::default() },
            );
        }
        for error in tree.errors(job.checker != CHECK).iter().filter(|error| !error.is_hidden) {
            pages.get_mut(&path(error.file)).unwrap().findings.push(observed(error, job.checker));
        }
        let subjects =
            if self.is_whole(job) { vec![root_of(job.checker)] } else { job.subjects.clone() };
        let mut by_subject = BTreeMap::new();
        for subject in subjects {
            let mut own = pages.clone();
            own.retain(|file, _| file.starts_with(&subject));
            by_subject.insert(subject, own);
        }
        JobResult { by_subject, ..JobResult::default() }
    }
}

fn observed(error: &Error, checker: CheckerId) -> Observed {
    let at = Point { line: error.row, column: 1 };
    let (what, stage) = match error.line.kind {
        Kind::Garbled | Kind::Truncated(_) => ("bad syntax".to_owned(), Stage::Parse),
        Kind::Imports(name) => (format!("n{name} cannot be imported"), Stage::Parse),
        Kind::Uses(name) => (format!("n{name} is not defined"), Stage::Type),
        _ => (format!("w{} is wrong", error.line.spelling), Stage::Type),
    };
    let finding = Finding {
        start: at,
        end: at,
        severity: Severity::Error,
        // Each checker has its own words.
        message: format!("{what} ({})", error.line.label * checker.0 as u32),
        text: error.line.to_string(),
        source: String::new(),
        code: String::new(),
        stage,
        unit: String::new(),
        related: Vec::new(),
        fixes: Vec::new(),
    };
    Observed { finding, fails_check: true, meaning: None }
}
