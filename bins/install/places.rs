//! Where each harness keeps its settings. Finding a place never creates it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use lsphook_adapters::Harness;
use lsphook_model::path::AbsPath;
use lsphook_workspace::config::Environment;

/// The user's base folders.
#[derive(Clone, Debug)]
pub struct Places {
    pub home: AbsPath,
    pub config: AbsPath,
    pub state: AbsPath,
    pub cache: AbsPath,
    environment: Environment,
}

/// One harness's settings folder, the user's or a project's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    pub harness: Harness,
    pub folder: AbsPath,
    pub project: bool,
}

impl Site {
    /// The command that installs the hooks here.
    pub fn install_command(&self) -> String {
        let scope = if self.project { " --project" } else { "" };
        format!("lsphook install --harness {}{scope}", self.harness.name())
    }
}

impl Places {
    pub fn new(environment: Environment) -> Result<Self> {
        let home = environment.get("HOME").and_then(AbsPath::new);
        let home = home.context("HOME does not name a folder by its absolute path")?;
        let base = |name, usual| {
            environment.get(name).and_then(AbsPath::new).unwrap_or_else(|| home.join(usual))
        };
        Ok(Self {
            config: base("XDG_CONFIG_HOME", ".config"),
            state: base("XDG_STATE_HOME", ".local/state"),
            cache: base("XDG_CACHE_HOME", ".cache"),
            home,
            environment,
        })
    }

    /// The project's settings if one is given, else the user's.
    pub fn site(&self, harness: Harness, project: Option<&AbsPath>) -> Site {
        let folder = match project {
            Some(root) => root.join(project_folder(harness)),
            None => self.user_folder(harness),
        };
        Site { harness, folder, project: project.is_some() }
    }

    /// The user's configuration and trust.
    pub fn own_config(&self) -> AbsPath {
        self.config.join("lsphook")
    }

    /// Where the hooks find the binaries that came in a wheel or an npm package.
    pub fn copied_binaries(&self) -> AbsPath {
        let data = self.environment.get("XDG_DATA_HOME").and_then(AbsPath::new);
        data.unwrap_or_else(|| self.home.join(".local/share")).join("lsphook/bin")
    }

    /// Whether the harness is on PATH or has left its settings here.
    pub fn has(&self, harness: Harness) -> bool {
        let folder = self.user_folder(harness);
        let has_settings = match harness {
            Harness::Aider => folder.join(".aider.conf.yml").exists(),
            Harness::Cline => folder.join("..").exists() || self.home.join(".cline").exists(),
            _ => folder.exists(),
        };
        has_settings || self.program(harness).is_some()
    }

    pub fn program(&self, harness: Harness) -> Option<PathBuf> {
        let name = if harness == Harness::Cursor { "cursor-agent" } else { harness.name() };
        which::which_in(name, self.environment.get("PATH"), &self.home).ok()
    }

    fn user_folder(&self, harness: Harness) -> AbsPath {
        let folder_in = |name| AbsPath::new(std::path::absolute(self.environment.get(name)?).ok()?);
        let or_home = |name, usual| folder_in(name).unwrap_or_else(|| self.home.join(usual));
        match harness {
            Harness::Droid => or_home("FACTORY_HOME_OVERRIDE", "").join(".factory"),
            Harness::Codex => or_home("CODEX_HOME", ".codex"),
            Harness::Claude => or_home("CLAUDE_CONFIG_DIR", ".claude"),
            Harness::Gemini => or_home("GEMINI_CLI_HOME", "").join(".gemini"),
            Harness::Copilot => or_home("COPILOT_HOME", ".copilot"),
            Harness::OpenCode => {
                folder_in("OPENCODE_CONFIG_DIR").unwrap_or_else(|| self.config.join("opencode"))
            }
            Harness::Cline => self.home.join("Documents/Cline/Hooks"),
            Harness::Cursor => self.home.join(".cursor"),
            Harness::Aider => self.home.clone(),
        }
    }
}

fn project_folder(harness: Harness) -> &'static str {
    match harness {
        Harness::Droid => ".factory",
        Harness::Codex => ".codex",
        Harness::Claude => ".claude",
        Harness::Gemini => ".gemini",
        Harness::Copilot => ".github",
        Harness::OpenCode => ".opencode",
        Harness::Cline => ".clinerules/hooks",
        Harness::Cursor => ".cursor",
        Harness::Aider => "",
    }
}
