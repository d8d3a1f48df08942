//! Keeps the runtime folder from growing without end. No hook waits for this, and nothing of a
//! running broker's is touched.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use lsphook_workspace::files::workspace::{Runtime, Workspace};
use lsphook_workspace::platform;

/// After this long without a broker, a workspace's state is not worth keeping.
const LONG_UNUSED: Duration = Duration::from_secs(30 * 24 * 3600);
/// Commands make temporary files too, with no broker running.
const ABANDONED: Duration = Duration::from_secs(3600);

/// Looks after every workspace of this one's user, by the settings that apply in this one.
pub fn sweep(workspace: &Workspace) {
    let runtime = &workspace.runtime;
    let Some(trash) = Trash::claim(runtime) else { return };
    let mut builds = Vec::new();
    for workspace in runtime.workspaces() {
        if let Some(_lock) = workspace.lock_if_unserved() {
            if is_obsolete(&workspace) {
                log::info!("removing the state of {}", workspace.root);
                let _ = fs::remove_file(workspace.socket());
                trash.put(&workspace.dir);
                continue;
            }
            for leftover in leftovers(&workspace) {
                trash.put(&leftover);
            }
        }
        let folders = children(&workspace.scratch_dir().join("build"));
        builds.extend(folders.map(|folder| Build::measure(folder, &workspace)));
    }

    let is_unused = |folder: &PathBuf| {
        SystemTime::now() - LONG_UNUSED > Build::measure(folder.clone(), workspace).used
    };
    let shared = children(&runtime.repositories_dir()).chain(children(&runtime.caches_dir()));
    for folder in shared {
        if is_older(&folder, LONG_UNUSED) && is_unused(&folder) {
            trash.put(&folder);
        }
    }
    let loader = lsphook_languages::load_config(workspace);
    let mut total: u64 = builds.iter().map(|build| build.bytes).sum();
    builds.sort_by_key(|build| build.used);
    for build in builds {
        if total > loader.config().broker.max_build_bytes
            && let Some(_lock) = build.workspace.lock_if_unserved()
        {
            log::info!("removing a build folder of {}", build.workspace.root);
            trash.put(&build.folder);
            total -= build.bytes;
        }
    }
}

fn is_obsolete(workspace: &Workspace) -> bool {
    let is_stale = || children(&workspace.dir).all(|entry| is_older(&entry, LONG_UNUSED));
    workspace.root.try_exists().is_ok_and(|exists| !exists)
        || (is_stale() && !workspace.mute_file().exists())
}

/// The temporary files of servers, and the copies of the workspace that a killed broker left.
fn leftovers(workspace: &Workspace) -> impl Iterator<Item = PathBuf> {
    let scratch = workspace.scratch_dir();
    let is_copy = |path: &PathBuf| {
        path.file_name().is_some_and(|name| {
            ["copy-", "shadow-"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix))
        })
    };
    let all = children(&scratch).filter(is_copy).chain(children(&scratch.join("tmp")));
    all.filter(|path| is_older(path, ABANDONED))
}

struct Build {
    folder: PathBuf,
    workspace: Workspace,
    bytes: u64,
    /// When anything in it was last written.
    used: SystemTime,
}

impl Build {
    fn measure(folder: PathBuf, workspace: &Workspace) -> Self {
        let (mut bytes, mut used) = (0, SystemTime::UNIX_EPOCH);
        let entries = ignore::WalkBuilder::new(&folder).standard_filters(false).build().flatten();
        for file in entries.filter_map(|entry| entry.metadata().ok()).filter(fs::Metadata::is_file)
        {
            bytes += file.len();
            used = file.modified().map_or(used, |modified| used.max(modified));
        }
        Self { folder, workspace: workspace.clone(), bytes, used }
    }
}

/// Moving a folder here is quick, so no workspace stays locked while files are deleted.
struct Trash {
    dir: PathBuf,
    _lock: File,
}

impl Trash {
    /// `None` while another broker is sweeping.
    fn claim(runtime: &Runtime) -> Option<Self> {
        let lock =
            platform::open_folder_lock(&runtime.dir).ok().filter(|lock| lock.try_lock().is_ok())?;
        let dir = runtime.trash_dir().to_path_buf();
        Some(Self { dir, _lock: lock })
    }

    fn put(&self, path: &Path) {
        let _ = fs::create_dir(&self.dir);
        let name = xxhash_rust::xxh3::xxh3_64(path.as_os_str().as_encoded_bytes());
        // Windows moves no folder that has an open file, such as a workspace's lock.
        if fs::rename(path, self.dir.join(name.to_string())).is_err() {
            let _ = fs::remove_dir_all(path);
        }
    }
}

impl Drop for Trash {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.dir);
    }
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn is_older(path: &Path, age: Duration) -> bool {
    let modified = fs::symlink_metadata(path).and_then(|metadata| metadata.modified());
    modified.is_ok_and(|modified| modified.elapsed().is_ok_and(|elapsed| elapsed > age))
}
