//! The one command that mends all the formatting faults of a report.

use std::collections::BTreeMap;
use std::path::Path;

use lsphook_model::plain::{counted, plain};

use super::ReportItem;

/// In a formatter's command, this stands for the files.
const FILES: &str = "{files}";

/// The line that gives the command, or `None` if no item is a formatting fault. The names of the
/// files take up at most `most_bytes`, and the line says how many did not fit.
pub(super) fn command_line<'a>(
    items: impl IntoIterator<Item = &'a ReportItem>,
    folder: &Path,
    most_bytes: usize,
) -> Option<String> {
    let mut files_by_command = BTreeMap::<&str, Vec<String>>::new();
    let mut spare_bytes = most_bytes;
    let mut left_out = 0;
    for item in items.into_iter().filter(|item| item.is_formatting()) {
        let name = quoted_name(item, folder);
        let needed_bytes = (name.len() + 1) * item.finding.fixes.len();
        if needed_bytes > spare_bytes {
            left_out += 1;
            continue;
        }
        spare_bytes -= needed_bytes;
        for fix in &item.finding.fixes {
            files_by_command.entry(&fix.title).or_default().push(name.clone());
        }
    }
    let mut commands = Vec::new();
    for (command, files) in files_by_command {
        commands.push(command.replace(FILES, &files.join(" ")));
    }
    let command = plain(&commands.join(" && "));
    match (commands.len(), left_out) {
        (0, 0) => None,
        (0, _) => Some("lsphook check gives the command that formats them.".to_owned()),
        (_, 0) => Some(format!("To format, run: {command}")),
        _ => Some(format!(
            "To format all but {} (lsphook check gives the whole command), run: {command}",
            counted(left_out, "file")
        )),
    }
}

fn quoted_name(item: &ReportItem, folder: &Path) -> String {
    let mut name = item.file.relative_to(folder).to_string_lossy().into_owned();
    // The formatter would take such a name for a flag.
    if name.starts_with('-') {
        name.insert_str(0, "./");
    }
    shlex::try_quote(&name).unwrap_or_default().into_owned()
}
