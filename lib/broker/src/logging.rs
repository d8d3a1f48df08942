//! Logs of bounded size. They never hold a payload's text or a variable's value.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use lsphook_model::path::AbsPath;
use lsphook_model::plain::plain;

use lsphook_workspace::config::BrokerSettings;
use lsphook_workspace::files::workspace::Workspace;
use lsphook_workspace::platform;

/// For logs that are written without a configuration at hand.
pub const USUAL_BYTES: u64 = 1 << 20;

static LOGGER: Logger = Logger(Mutex::new(None));

struct Logger(Mutex<Option<(AbsPath, u64)>>);

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.target().starts_with("lsphook")
    }

    fn log(&self, record: &log::Record<'_>) {
        if self.enabled(record.metadata())
            && let Ok(target) = self.0.lock()
            && let Some((file, most_bytes)) = &*target
        {
            append(
                file,
                *most_bytes,
                &format!("{} {}", record.level(), plain(&record.args().to_string())),
            );
        }
    }

    fn flush(&self) {}
}

/// Sends this process's log, panics included, where the settings say. May be called again.
pub fn direct(workspace: &Workspace, settings: &BrokerSettings) {
    *LOGGER.0.lock().expect("no holder panics") =
        Some((file(workspace, settings), settings.max_log_bytes));
    log::set_max_level(settings.log_level);
    if log::set_logger(&LOGGER).is_ok() {
        std::panic::set_hook(Box::new(|panic| log::error!("{panic}")));
    }
}

pub fn file(workspace: &Workspace, settings: &BrokerSettings) -> AbsPath {
    settings.log_file.clone().unwrap_or_else(|| workspace.log_file())
}

/// Adds an entry under the time. The file and its older half stay under `most_bytes` together.
pub fn append(file: &Path, most_bytes: u64, entry: &str) {
    let half = (most_bytes / 2).min(platform::file_size_limit());
    let Some(room) = (half as usize).checked_sub(1) else { return };
    let entry = format!("{} {entry}", humantime::format_rfc3339_millis(SystemTime::now()));
    let entry = format!("{}\n", &entry[..entry.floor_char_boundary(room)]);
    if fs::metadata(file).is_ok_and(|old| old.is_file() && old.len() + entry.len() as u64 > half) {
        let _ = fs::rename(file, older_half(file));
    }
    let opened = platform::private_file().append(true).open(file);
    let _ = opened.and_then(|mut file| file.write_all(entry.as_bytes()));
}

pub fn older_half(file: &Path) -> PathBuf {
    file.with_added_extension("1")
}
