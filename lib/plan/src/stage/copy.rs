//! The throwaway copy of the workspace in which scripts run, and what they read of it.
//!
//! Everything in the copy starts with an access time long past, so a later time shows a read.

use std::fs::{self, File, FileTimes};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use lsphook_model::path::AbsPath;
use lsphook_workspace::platform::{make_executable, symlink};
use regex::{Captures, Regex};

use crate::inputs::{Inputs, walk};

const MOST_FILES: usize = 200_000;

/// With more files than this, the sources two or more folders deep are empty in the copy. Writing and then
/// freeing their blocks would take longer than all the scripts.
const MANY_FILES: usize = 2_000;
/// A larger file is empty in the copy.
const COPIED_BYTES: u64 = 1 << 20;
/// A script may search these, but they do not say which commands CI runs.
const SOURCE_ENDINGS: &str = "astro c cc cjs cpp css cts cxx gif go h hpp html ico ipynb java jpg js jsx kt md \
    mdx mjs mts png py pyi rb rs rst scss snap svelte svg ts tsx vue";
/// These scripts would download the program that they are named for.
const DOWNLOADERS: &[&str] = &["gradlew", "mvnw"];

pub struct Copy {
    top: PathBuf,
    files: Vec<PathBuf>,
    folders: Vec<PathBuf>,
    scripts: Vec<PathBuf>,
    shows_reads: bool,
}

impl Copy {
    /// `also` holds the files that git tracks though it would ignore them, each ended by a NUL.
    pub fn make(workspace: &AbsPath, also: &str, stage: &Path) -> io::Result<Self> {
        let is_plain =
            |path: &PathBuf| path.components().all(|part| matches!(part, Component::Normal(_)));
        let mut files: Vec<PathBuf> =
            also.split_terminator('\0').map(PathBuf::from).filter(is_plain).collect();
        // One of those may lie behind a link that leads out of the project.
        let real_top = workspace.canonical();
        files.retain(|file| workspace.join(file).canonical().starts_with(&real_top));
        for entry in walk(workspace, None) {
            if entry.file_type().is_some_and(|kind| !kind.is_dir()) {
                files.extend(entry.path().strip_prefix(workspace).map(Path::to_owned));
            }
        }
        if files.len() > MOST_FILES {
            return Err(io::Error::other(format!("the project has more than {MOST_FILES} files")));
        }
        files.sort();
        files.dedup();

        let top = stage.join("top");
        let mut folders: Vec<PathBuf> =
            files.iter().flat_map(|file| file.ancestors().skip(1)).map(Path::to_owned).collect();
        folders.sort();
        folders.dedup();
        for folder in &folders {
            fs::create_dir_all(top.join(folder))?;
        }
        let mut scripts = Vec::new();
        for file in &files {
            let (from, to) = (workspace.join(file), top.join(file));
            let is_deep_source = is_source(file) && file.components().count() > 2;
            if files.len() > MANY_FILES && is_deep_source && which::which(&*from).is_err() {
                File::create_new(&to)?;
            } else if copy_file(&from, &to, stage)? {
                scripts.push(file.clone());
            }
        }
        for folder in &folders {
            File::open(top.join(folder))?.set_times(unread())?;
        }
        Ok(Self { top, files, folders, scripts, shows_reads: shows_reads(stage)? })
    }

    pub fn note_reads(&self, workspace: &AbsPath, inputs: &mut Inputs) {
        let is_read = |path: &Path| was_read(&self.top.join(path));
        for file in &self.files {
            if !is_source(file)
                && (is_read(file) || !self.shows_reads && self.scripts.contains(file))
            {
                inputs.note_content(workspace, file);
            }
        }
        let listed: Vec<_> = self.folders.iter().filter(|folder| is_read(folder)).collect();
        if !self.shows_reads || listed.len() > 50 {
            inputs.note_all_listed();
            return;
        }
        for folder in listed {
            inputs.note_listing(folder);
        }
    }
}

/// Returns whether the file is a script.
fn copy_file(from: &Path, to: &Path, stage: &Path) -> io::Result<bool> {
    let Ok(metadata) = fs::symlink_metadata(from) else { return Ok(false) };
    if metadata.is_symlink() {
        // A write through an absolute link would leave the copy.
        let target = fs::read_link(from)?;
        if target.is_relative() && !to.exists() {
            symlink(&target, to)?;
        }
        return Ok(false);
    }
    let is_small = metadata.is_file() && metadata.len() <= COPIED_BYTES;
    let mut bytes = if is_small { fs::read(from).unwrap_or_default() } else { Vec::new() };
    let name = from.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    if DOWNLOADERS.contains(&&*name) || bytes.starts_with(b"\x7fELF") {
        bytes = fs::read(stage.join("stand-in"))?;
        fs::write(to, bytes)?;
        make_executable(to)?;
        return Ok(false);
    }
    let unmarked = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes);
    let is_script = unmarked.starts_with(b"#!/")
        || unmarked.starts_with(b"#! /")
        || ["makefile", "justfile", ".mk", ".just", ".sh", ".bash"]
            .iter()
            .any(|end| name.ends_with(end));
    if is_script {
        bytes = for_stage(&String::from_utf8_lossy(unmarked), stage).into_bytes();
    }
    let mut file = File::create(to)?;
    file.write_all(&bytes)?;
    if is_script || which::which(from).is_ok() {
        make_executable(to)?;
    }
    file.set_times(unread().set_modified(long_ago() + Duration::from_secs(60)))?;
    Ok(is_script)
}

/// Points a script's paths to the system's programs at the stage's, so that `/bin/rm` and
/// `#!/usr/bin/python3` reach stand-ins too, and its paths in `/tmp` at a folder that it may write.
pub fn for_stage(script: &str, stage: &Path) -> String {
    static INTERPRETER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^([ \t]*)#! ?/\S*/(\S+)(.*)").unwrap());
    static SYSTEM_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"(?m)(^|[\s"'=:(@;|&`<>])(?:(?:/usr/local|/usr|/opt/homebrew)?/s?(bin)|/(tmp))\b"#,
        )
        .unwrap()
    });
    let script = script.replace("\r\n", "\n");
    let script = INTERPRETER.replace_all(&script, |found: &Captures| {
        let (indent, program, options) = (&found[1], &found[2], found[3].trim_end());
        match (program, options) {
            ("env", _) => format!("{indent}#!/usr/bin/env{options}"),
            (_, "") => format!("{indent}#!/usr/bin/env {program}"),
            _ => format!("{indent}#!/usr/bin/env -S {program}{options}"),
        }
    });
    let stage = stage.to_string_lossy();
    let replace = |found: &Captures| {
        let name = if found.get(2).is_some() { "bin" } else { "tmp" };
        format!("{}{stage}/{name}", &found[1])
    };
    // The stage may itself be in `/tmp`.
    let hidden = script.replace(&*stage, "\0");
    SYSTEM_FOLDER.replace_all(&hidden, replace).replace('\0', &stage)
}

fn is_source(file: &Path) -> bool {
    let ending = file.extension().unwrap_or_default();
    SOURCE_ENDINGS.split_whitespace().any(|source| ending == source)
}

fn long_ago() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000)
}

fn unread() -> FileTimes {
    FileTimes::new().set_accessed(long_ago())
}

fn was_read(path: &Path) -> bool {
    let Ok(metadata) = fs::symlink_metadata(path) else { return false };
    !metadata.is_symlink() && metadata.accessed().is_ok_and(|time| time != long_ago())
}

/// A file system that is mounted with `noatime` does not.
fn shows_reads(stage: &Path) -> io::Result<bool> {
    let sample = stage.join("prelude");
    File::open(&sample)?.set_times(unread())?;
    fs::read(&sample)?;
    Ok(was_read(&sample))
}
