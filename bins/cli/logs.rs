//! `lsphook logs`.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use lsphook_broker::logging;
use lsphook_workspace::platform::Stamp;
use serde_json::json;

use super::{Globals, output};

const USUAL_LIMIT: usize = 200;
/// A log may be anywhere, and not every system can watch a file.
const FOLLOW_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Args)]
pub struct Arguments {
    /// Go on printing as entries arrive
    #[arg(short, long)]
    follow: bool,
    /// Show exactly what models were told instead
    #[arg(long)]
    reports: bool,
}

pub fn run(arguments: &Arguments, globals: &Globals) -> Result<ExitCode> {
    let workspace = globals.workspace()?;
    let loader = lsphook_languages::load_config(&workspace);
    let files = if arguments.reports {
        vec![workspace.reports_file()]
    } else {
        vec![logging::file(&workspace, &loader.config().broker), workspace.runtime.hook_log()]
    };
    let mut tails: Vec<_> = files.iter().map(|file| Tail { file, inode: 0, offset: 0 }).collect();
    let older = files.iter().filter_map(|file| fs::read(logging::older_half(file)).ok());
    let texts = older
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        .chain(tails.iter_mut().map(Tail::read_on));
    let mut all: Vec<_> = texts.flat_map(|text| entries(&text)).collect();
    all.sort_by(|a, b| a.split(' ').next().cmp(&b.split(' ').next()));
    let last = &all[all.len().saturating_sub(globals.limit_or(USUAL_LIMIT))..];
    if globals.json && !arguments.follow {
        output::json(&json!({"files": files, "count": all.len(), "entries": last}));
        return Ok(ExitCode::SUCCESS);
    }
    let print = |entry: &String| {
        if globals.json { output::line(json!({"entry": entry})) } else { output::line(entry) }
    };
    for entry in last {
        print(entry);
    }
    if all.is_empty() && !arguments.follow {
        output::remark(format_args!("Nothing is logged for {}.", workspace.root));
    }
    while arguments.follow && output::is_open() {
        std::thread::sleep(FOLLOW_INTERVAL);
        for entry in tails.iter_mut().flat_map(|tail| entries(&tail.read_on())) {
            print(&entry);
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// An entry starts with its time, and a report goes on over further lines.
fn entries(text: &str) -> Vec<String> {
    let mut entries: Vec<String> = Vec::new();
    for line in text.lines() {
        let is_stamped = line
            .split(' ')
            .next()
            .is_some_and(|word| word.ends_with('Z') && word.starts_with('2') && word.contains('T'));
        match entries.last_mut().filter(|_| !is_stamped) {
            Some(entry) => *entry += &format!("\n{line}"),
            None => entries.push(line.to_owned()),
        }
    }
    entries
}

struct Tail<'a> {
    file: &'a Path,
    inode: u64,
    offset: u64,
}

impl Tail<'_> {
    fn read_on(&mut self) -> String {
        let inode = Stamp::at(self.file).map_or(0, |stamp| stamp.inode);
        if std::mem::replace(&mut self.inode, inode) != inode {
            self.offset = 0;
        }
        let mut bytes = Vec::new();
        if let Ok(mut file) = File::open(self.file) {
            let _ =
                file.seek(SeekFrom::Start(self.offset)).and_then(|_| file.read_to_end(&mut bytes));
        }
        self.offset += bytes.len() as u64;
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
