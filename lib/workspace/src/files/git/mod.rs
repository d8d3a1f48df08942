//! Asks git. Only commands that run no filter, hook or helper are used, since the agent can write
//! the repository's configuration.

mod commits;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, Seek, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
pub use commits::{Candidates, Commit, Stashes, candidates};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;

use crate::config::Environment;
use crate::files::text;
use crate::platform::{self, ProcessGroup};
use crate::repository::Repository;

const PATIENCE: Duration = Duration::from_secs(30);

pub struct Git<'a> {
    pub repository: Repository,
    pub environment: &'a Environment,
}

impl<'a> Git<'a> {
    /// For the work tree or submodule that holds `folder`.
    pub fn around(folder: &AbsPath, environment: &'a Environment) -> Option<Self> {
        Some(Self {
            repository: folder.ancestors().find_map(|top| Repository::at(&top))?,
            environment,
        })
    }

    /// Each file's text at `revision`: `None` where it has no such file, or no text.
    pub fn texts(&self, revision: &str, files: &[&AbsPath]) -> Result<Vec<Option<Text>>> {
        let mut names = Vec::new();
        for file in files {
            let path = file.relative_to(&self.repository.root).as_os_str().as_encoded_bytes();
            // The list is by lines, so a name with a line end is asked for as one that is missing.
            names.extend(
                [
                    revision.as_bytes(),
                    b":./",
                    if path.contains(&b'\n') { b"\x01" } else { path },
                    b"\n",
                ]
                .concat(),
            );
        }
        let output = self.run(&["cat-file", "--batch"], names)?;
        let mut rest = output.as_slice();
        let mut next = || {
            let mut header = Vec::new();
            rest.read_until(b'\n', &mut header).ok()?;
            let size: usize =
                str::from_utf8(header.trim_ascii_end().rsplit(|&byte| byte == b' ').next()?)
                    .ok()?
                    .parse()
                    .ok()?;
            let (body, after) = rest.split_at_checked(size + 1)?;
            rest = after;
            Some(text::decode(&body[..size]).ok()?.0)
        };
        Ok(files.iter().map(|_| next()).collect())
    }

    pub fn resolve(&self, revision: &str) -> Result<String> {
        let wanted = format!("{revision}^{{commit}}");
        let id = self.run(&["rev-parse", "--verify", "--end-of-options", &wanted], Vec::new());
        Ok(String::from_utf8_lossy(
            &id.with_context(|| format!("{revision} is not a commit here"))?,
        )
        .trim()
        .to_owned())
    }

    pub fn files(&self, commit: &str) -> Result<Vec<AbsPath>> {
        let listing = self.run(&["ls-tree", "-r", "-z", commit], Vec::new())?;
        let regular = listing.split(|&byte| byte == 0).filter(|entry| entry.starts_with(b"100"));
        let names = regular.filter_map(|entry| entry.splitn(2, |&byte| byte == b'\t').nth(1));
        Ok(names
            .map(|name| self.repository.root.join(crate::platform::os_string(name.to_vec())))
            .collect())
    }

    /// The files in which two commits differ.
    pub fn differing(&self, one: &str, other: &str) -> Result<BTreeSet<AbsPath>> {
        self.paths(&[
            "diff-tree",
            "-r",
            "-z",
            "--name-only",
            "--no-renames",
            "--ignore-submodules",
            one,
            other,
        ])
    }

    /// The name that the commit has for each file that `HEAD` has under another.
    pub fn former_names(&self, commit: &str) -> Result<BTreeMap<AbsPath, AbsPath>> {
        let renamed = ["diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status"];
        let fields = self.fields(&[&renamed[..], &[commit, "HEAD"]].concat())?;
        Ok(fields.as_chunks().0.iter().map(|[_, old, new]| (new.clone(), old.clone())).collect())
    }

    /// The files that it follows although its rules say to ignore them.
    pub fn tracked_but_ignored(&self) -> Result<BTreeSet<AbsPath>> {
        self.paths(&["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"])
    }

    /// How many seconds ago `HEAD` was committed.
    pub fn head_age(&self) -> Option<u64> {
        let commit = self.run(&["cat-file", "commit", "HEAD"], Vec::new()).ok()?;
        let commit = String::from_utf8_lossy(&commit);
        let time: u64 = commit
            .lines()
            .find(|line| line.starts_with("committer "))?
            .rsplit(' ')
            .nth(1)?
            .parse()
            .ok()?;
        Some(std::time::SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs().saturating_sub(time))
    }

    fn paths(&self, args: &[&str]) -> Result<BTreeSet<AbsPath>> {
        self.fields(args).map(BTreeSet::from_iter)
    }

    fn fields(&self, args: &[&str]) -> Result<Vec<AbsPath>> {
        let listing = self.run(args, Vec::new())?;
        let names = listing.split(|&byte| byte == 0).filter(|name| !name.is_empty());
        Ok(names
            .map(|name| self.repository.root.join(platform::os_string(name.to_vec())))
            .collect())
    }

    /// None if git fails, as it does before the first commit.
    fn lines(&self, args: &[&str], input: String) -> Vec<String> {
        let output =
            self.run(args, input.into_bytes()).inspect_err(|error| log::debug!("git: {error:#}"));
        String::from_utf8_lossy(&output.unwrap_or_default()).lines().map(str::to_owned).collect()
    }

    fn run(&self, args: &[&str], input: Vec<u8>) -> Result<Vec<u8>> {
        let Repository { root, own, .. } = &self.repository;
        let found =
            which::which_in_all("git", self.environment.get("PATH").or(Some("/usr/bin:/bin")), "/");
        let mut programs = found.into_iter().flatten().filter_map(AbsPath::new);
        let program = programs
            .find(|path| !path.canonical().starts_with(root))
            .context("git is not installed")?;
        let (mut stdin, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        stdin.write_all(&input).and_then(|()| stdin.rewind())?;
        let mut command = Command::new(&*program);
        // Named outright, the repository is read whoever owns it.
        command
            .args(["-c", "core.fsmonitor=false", "--git-dir"])
            .arg(&**own)
            .arg("--work-tree")
            .arg(&**root);
        command.args(args).current_dir(root).env_clear();
        let is_needed = |name: &&str| {
            ["PATH", "HOME", "XDG_CONFIG_HOME"].contains(name)
                || platform::SYSTEM_VARIABLES.contains(name)
        };
        command.envs(self.environment.iter().filter(|(name, _)| is_needed(name)));
        command.envs([
            ("GIT_NO_LAZY_FETCH", "1"),
            ("GIT_ALLOW_PROTOCOL", "none"),
            ("GIT_OPTIONAL_LOCKS", "0"),
        ]);
        command.stdin(stdin).stdout(Stdio::piped()).stderr(stderr.try_clone()?);
        let (_group, mut child) =
            ProcessGroup::spawn_blocking(&mut command).context("git does not start")?;
        let output = platform::read_until(
            child.stdout.take().expect("the output is piped"),
            Instant::now() + PATIENCE,
            usize::MAX,
        )?;
        let output = output.context("git gave no answer")?;
        if !child.wait()?.success() {
            let said = platform::read_at(&stderr, 0, stderr.metadata()?.len() as usize)?;
            bail!("{}", String::from_utf8_lossy(&said).lines().next().unwrap_or("git failed"));
        }
        Ok(output)
    }
}
