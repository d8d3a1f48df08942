//! Finds a Python environment where its tool keeps it, without running that tool.

use lsphook_model::path::AbsPath;
use lsphook_workspace::platform::{IS_WINDOWS, program_at};
use sha2::{Digest, Sha256};

use lsphook_tools::survey::{Survey, list};
use lsphook_workspace::config::read_text;

pub(super) const USUAL_FOLDERS: &[&str] = &[".venv", "venv", "env", ".env", ".conda", ".pixi"];
const CONDA_HOMES: &[&str] = &[
    ".conda",
    "miniconda3",
    "anaconda3",
    "miniforge3",
    "mambaforge",
    "micromamba",
    ".local/share/mamba",
];

#[derive(Clone)]
pub(super) struct Virtualenv {
    pub prefix: AbsPath,
}

impl Virtualenv {
    fn at(survey: &Survey, prefix: AbsPath) -> Option<Self> {
        survey.watch(&prefix)?;
        let is_one = prefix.join("pyvenv.cfg").is_file() || prefix.join("conda-meta").is_dir();
        Some(Self { prefix })
            .filter(|environment| is_one && survey.watch(&environment.python()).is_some())
    }

    pub fn python(&self) -> AbsPath {
        // On Windows, conda keeps the interpreter apart from the other programs.
        let is_apart = IS_WINDOWS && self.prefix.join("conda-meta").is_dir();
        let folder = if is_apart { self.prefix.clone() } else { self.programs() };
        program_at(folder.join("python"))
    }

    pub fn programs(&self) -> AbsPath {
        self.prefix.join(if IS_WINDOWS { "Scripts" } else { "bin" })
    }

    /// The variable that activating it sets.
    pub fn variable(&self) -> &'static str {
        if self.prefix.join("pyvenv.cfg").exists() { "VIRTUAL_ENV" } else { "CONDA_PREFIX" }
    }

    pub fn package_folders(&self, survey: &Survey) -> Vec<AbsPath> {
        if IS_WINDOWS {
            return vec![self.prefix.join("Lib/site-packages")];
        }
        let lib = self.prefix.join("lib");
        let listing = survey.listing(&lib);
        let versions =
            listing.iter().filter(|name| name.starts_with("python") || name.starts_with("pypy"));
        let folders = versions
            .map(|name| lib.join(name))
            .filter(|folder| folder.is_dir() && !folder.is_symlink());
        folders.map(|folder| folder.join("site-packages")).collect()
    }
}

pub(super) fn of_caller(survey: &Survey) -> Option<Virtualenv> {
    let named =
        ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(|name| survey.path_variable(name));
    named.into_iter().find_map(|prefix| Virtualenv::at(survey, prefix))
}

/// The environment that belongs to this very folder.
pub(super) fn of_project(survey: &Survey, folder: &AbsPath) -> Option<Virtualenv> {
    let listing = survey.listing(folder);
    let has = |name: &str| survey.has(folder, name);
    let uv = survey.environment.get("UV_PROJECT_ENVIRONMENT").filter(|_| has("uv.lock"));
    let usual = USUAL_FOLDERS.iter().copied().filter(|name| has(name));
    let others = listing.iter().map(String::as_str).filter(|name| name.contains("env"));
    let pixi = has(".pixi").then_some(".pixi/envs/default");
    let inside =
        uv.into_iter().chain(usual).chain(pixi).chain(others).map(|name| folder.join(name));
    let elsewhere = [poetry, pipenv, conda].into_iter().flat_map(|tool| tool(survey, folder));
    inside.chain(elsewhere).find_map(|prefix| Virtualenv::at(survey, prefix))
}

/// The folders that editable installs among these packages lead to.
pub(super) fn editable(survey: &Survey, packages: &AbsPath) -> Vec<AbsPath> {
    let listing = survey.listing(packages);
    let pointers =
        listing.iter().filter(|name| name.ends_with(".pth") || name.starts_with("__editable__"));
    let texts: Vec<_> = pointers.filter_map(|name| read_text(&packages.join(name)).ok()).collect();
    let lines = texts.iter().flat_map(|text| text.lines());
    let paths = lines.flat_map(|line| {
        if line.starts_with("MAPPING") {
            line.split('\'').filter_map(AbsPath::new).map(|package| package.join("..")).collect()
        } else {
            Vec::from_iter(AbsPath::new(line))
        }
    });
    paths.filter(|path| path.is_dir()).map(|path| path.canonical()).collect()
}

/// Named `PROJECT-HASH-py3.12`, after the project's folder.
fn poetry(survey: &Survey, folder: &AbsPath) -> Vec<AbsPath> {
    let manifest = survey.document(&folder.join("pyproject.toml"));
    if !survey.has(folder, "poetry.lock") && manifest["tool"].get("poetry").is_none() {
        return Vec::new();
    }
    let users = survey.path_variable("POETRY_CONFIG_DIR").into_iter();
    let users = users.chain(
        survey.folder_of("XDG_CONFIG_HOME", ".config").map(|folder| folder.join("pypoetry")),
    );
    let users = users.chain(survey.in_home("Library/Application Support/pypoetry"));
    let files: Vec<_> = [folder.join("poetry.toml")]
        .into_iter()
        .chain(users.map(|folder| folder.join("config.toml")))
        .collect();
    let setting = |pointer: &str| {
        let mut present = files.iter().filter(|file| survey.watch(file).is_some());
        let path = present
            .find_map(|file| Some(survey.document(file).pointer(pointer)?.as_str()?.to_owned()))?;
        let path = path.replace("{project-dir}", &folder.to_string());
        path.strip_prefix("~/").map_or(Some(folder.join(&path)), |rest| survey.in_home(rest))
    };
    let configured = setting("/virtualenvs/path");
    let caches = [
        survey.path_variable("POETRY_CACHE_DIR"),
        setting("/cache-dir"),
        survey.folder_of("XDG_CACHE_HOME", ".cache").map(|cache| cache.join("pypoetry")),
        survey.in_home("Library/Caches/pypoetry"),
    ];
    let stores = caches.into_iter().flatten().map(|cache| cache.join("virtualenvs"));
    let stores =
        survey.path_variable("POETRY_VIRTUALENVS_PATH").into_iter().chain(configured).chain(stores);
    let mark = format!("-{}-py", short_hash(folder));
    let mut found = Vec::new();
    for store in stores {
        // `poetry env use` records its choice among several.
        let chosen = survey.document(&store.join("envs.toml"));
        let is_chosen = |name: &str| {
            name.rsplit_once("-py").is_some_and(|(base, minor)| chosen[base]["minor"] == minor)
        };
        let mut names: Vec<_> =
            survey.listing(&store).iter().filter(|name| name.contains(&mark)).cloned().collect();
        names.sort_by_key(|name| (is_chosen(name), name.len()));
        found.extend(names.iter().rev().map(|name| store.join(name)));
    }
    found
}

/// Named `FOLDER-HASH`, after the Pipfile.
fn pipenv(survey: &Survey, folder: &AbsPath) -> Vec<AbsPath> {
    let store = survey.folder_of("WORKON_HOME", ".local/share/virtualenvs");
    let Some(store) = store.filter(|_| survey.has(folder, "Pipfile")) else { return Vec::new() };
    survey.watch(&store);
    let mark = format!("-{}", short_hash(&folder.join("Pipfile")));
    list(&store).iter().filter(|name| name.contains(&mark)).map(|name| store.join(name)).collect()
}

/// Named in `environment.yml`.
fn conda(survey: &Survey, folder: &AbsPath) -> Vec<AbsPath> {
    #[derive(serde::Deserialize)]
    struct Description {
        name: String,
    }
    let file =
        ["environment.yml", "environment.yaml"].into_iter().find(|name| survey.has(folder, name));
    let text = file.and_then(|name| read_text(&folder.join(name)).ok());
    let Some(Description { name }) = text.and_then(|text| serde_saphyr::from_str(&text).ok())
    else {
        return Vec::new();
    };
    let installed = survey.path_variable("CONDA_EXE").map(|conda| conda.join("../.."));
    let homes = (installed.into_iter().chain(survey.path_variable("MAMBA_ROOT_PREFIX")))
        .chain(CONDA_HOMES.iter().filter_map(|home| survey.in_home(home)))
        .chain(AbsPath::new("/opt/conda"));
    let stores = survey
        .path_variable("CONDA_ENVS_PATH")
        .into_iter()
        .chain(homes.map(|home| home.join("envs")));
    stores.map(|store| store.join(&name)).collect()
}

/// The first eight characters of the path's SHA-256, in URL-safe base 64.
fn short_hash(path: &AbsPath) -> String {
    const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    let digest = Sha256::digest(path.as_os_str().as_encoded_bytes());
    let bits = digest[..6].iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    (0..8).rev().map(|place| char::from(DIGITS[(bits >> (6 * place) & 63) as usize])).collect()
}
