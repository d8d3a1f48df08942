//! Which of a workspace's files go to which server. Nothing here starts one.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use lsphook_model::limits;
use lsphook_model::path::AbsPath;

use super::plants;
use crate::routing::{Launch, Purpose, Route, Router, Unavailable};
use lsphook_workspace::config::{CheckerSpec, Config};
use lsphook_workspace::files::tree::is_foreign_folder;
use lsphook_workspace::files::workspace::Workspace;

/// More than one, since a project may tell its checker to skip a file.
const SAMPLES: usize = 3;

#[derive(Default)]
pub struct Census {
    /// Code before data, and then the most files first.
    pub groups: Vec<Group>,
    /// Files of a known language that are not data.
    pub code_files: usize,
    /// The deadline or a limit came before the last file.
    pub cut_short: bool,
}

/// Files that share a fate. A file with two servers is in two groups.
pub struct Group {
    pub coverage: Coverage,
    /// People's names for them.
    pub languages: Vec<String>,
    pub files: usize,
    /// Never empty. The best to plant an error in comes first.
    pub samples: Vec<AbsPath>,
    pub is_data: bool,
}

pub enum Coverage {
    Served(Arc<Launch>),
    Unavailable(Unavailable),
    Disabled(Arc<CheckerSpec>),
    /// The policy leaves these paths out.
    Excluded,
}

impl Census {
    pub fn take(
        workspace: &Workspace,
        config: &Config,
        router: &mut Router,
        deadline: Instant,
    ) -> Self {
        let (mut census, mut groups) = (Self::default(), BTreeMap::new());
        for (index, file) in files(workspace).enumerate() {
            if index >= limits::TREE_ENTRIES || Instant::now() >= deadline {
                census.cut_short = true;
                break;
            }
            let Some(file) = file else { continue };
            let mut coverages = coverages(&file, config, router);
            if coverages.is_empty() {
                continue;
            }
            if !config.policy.covers(file.relative_to(&workspace.root)) {
                coverages = vec![Coverage::Excluded];
            }
            let language = language_name(&file, config);
            let is_data = plants::language(config, &file).is_some_and(|language| language.is_data);
            census.code_files += usize::from(!is_data);
            for coverage in coverages {
                let key = coverage.key(&language);
                let (languages, samples) = (Vec::new(), Vec::new());
                let group = Group { coverage, languages, files: 0, samples, is_data };
                groups.entry(key).or_insert(group).add(&file, &language, config);
            }
        }
        census.groups = groups.into_values().collect();
        census.groups.sort_by_cached_key(|group| {
            let is_linter = group.launch().is_some_and(|launch| launch.spec.single_file);
            (group.is_data, std::cmp::Reverse(group.files), group.languages.clone(), is_linter)
        });
        census
    }
}

/// The project's own checks, each with how many files it looks at.
pub fn checks(
    workspace: &Workspace,
    router: &mut Router,
    deadline: Instant,
) -> Vec<(Route, usize)> {
    let mut checks = BTreeMap::new();
    let files =
        files(workspace).take(limits::TREE_ENTRIES).take_while(|_| Instant::now() < deadline);
    for route in files.flatten().flat_map(|file| router.checks(&file)) {
        let key = match &route {
            Route::Ready(it) => format!("{} {} {}", it.spec.name, it.root, it.identity),
            Route::Unavailable(it) => format!("{} {}", it.server, it.reason),
        };
        checks.entry(key).or_insert((route, 0)).1 += 1;
    }
    checks.into_values().collect()
}

/// `None` for each entry that is no file.
fn files(workspace: &Workspace) -> impl Iterator<Item = Option<AbsPath>> + use<> {
    let mut walk = ignore::WalkBuilder::new(&workspace.root);
    walk.ignore(false).require_git(false).parents(false).max_depth(Some(limits::TREE_DEPTH));
    walk.filter_entry(|entry| {
        !(entry.file_type().is_some_and(|kind| kind.is_dir()) && is_foreign(entry.path()))
    });
    let is_file = |entry: &ignore::DirEntry| entry.file_type().is_some_and(|kind| kind.is_file());
    walk.build().flatten().map(move |entry| AbsPath::new(entry.path()).filter(|_| is_file(&entry)))
}

impl Group {
    pub fn launch(&self) -> Option<&Arc<Launch>> {
        match &self.coverage {
            Coverage::Served(launch) => Some(launch),
            _ => None,
        }
    }

    fn add(&mut self, file: &AbsPath, language: &str, config: &Config) {
        self.files += 1;
        if let Err(place) = self.languages.binary_search_by(|known| known.as_str().cmp(language)) {
            self.languages.insert(place, language.to_owned());
        }
        self.samples.push(file.clone());
        self.samples.sort_by_cached_key(|file| {
            let has_plant = plants::exists_for(config, file);
            // A name such as `vite.config.ts` or `types.d.ts` is often outside the project proper.
            let dots = file.file_name().unwrap_or_default().to_string_lossy().matches('.').count();
            let is_in_src = file.parent().is_some_and(|folder| folder.ends_with("src"));
            (!has_plant, dots, !is_in_src, file.components().count(), file.clone())
        });
        self.samples.truncate(SAMPLES);
    }
}

impl Coverage {
    fn key(&self, language: &str) -> String {
        match self {
            Self::Served(launch) => format!("served {} {}", launch.root, launch.identity),
            Self::Unavailable(unavailable) => format!("unavailable {}", unavailable.reason),
            Self::Disabled(spec) => format!("disabled {}", spec.name),
            Self::Excluded => format!("excluded {language}"),
        }
    }
}

/// Empty for a file of no known language.
fn coverages(file: &AbsPath, config: &Config, router: &mut Router) -> Vec<Coverage> {
    let routes = router.route(file, Purpose::Diagnostics);
    let mut coverages: Vec<_> = (routes.into_iter())
        .map(|route| match route {
            Route::Ready(launch) => Coverage::Served(launch),
            Route::Unavailable(unavailable) => Coverage::Unavailable(unavailable),
        })
        .collect();
    if !coverages.iter().any(|coverage| matches!(coverage, Coverage::Served(_))) {
        let disabled = config.disabled_servers.iter().filter(|spec| spec.handles(file));
        let mut disabled = disabled.cloned();
        // That another server for the job is not installed would be beside the point.
        if let Some(spec) =
            disabled.find(|spec| coverages.is_empty() || router.locate(spec).is_ok())
        {
            coverages = vec![Coverage::Disabled(spec)];
        }
    }
    coverages
}

fn language_name(file: &Path, config: &Config) -> String {
    let id = config.language_id(file);
    match (config.languages.iter().find(|language| language.id == id), file.extension()) {
        (Some(language), _) => language.name.clone(),
        (None, Some(extension)) => format!("*.{}", extension.display()),
        (None, None) => file.file_name().unwrap_or_default().display().to_string(),
    }
}

/// The tree follows vendored code and CMake's output, but neither says what the project is in.
fn is_foreign(folder: &Path) -> bool {
    is_foreign_folder(folder)
        || folder.ends_with("vendor")
        || folder.join("CMakeCache.txt").exists()
}
