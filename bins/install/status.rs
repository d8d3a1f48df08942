//! Whether a harness would run our hooks, judged from its files. Nothing here writes, and whether
//! a hook has really fired is for the runtime state to say.

use lsphook_adapters::Harness;
use lsphook_model::path::AbsPath;
use lsphook_workspace::platform::native_spelling;
use serde::Serialize;
use serde_json::Value;

pub use super::codex::HookTrust;
use super::settings::{self, Entry};
use super::target::{self, BOM, Form, Target};
use super::{Installer, Kind, Problem, Site, aider, codex, layout};

const PLUGIN_HOOKS: &str = include_str!("../../hooks/plugin/hooks/hooks.json");

/// The settings that turn hooks off: the file, the setting's path, and the value that does it.
/// Of two files with the same setting the later wins, and a project's wins over the user's.
const SWITCHES: &[(Harness, &str, &str, bool)] = &[
    (Harness::Droid, "settings.json", "/hooks/hooksDisabled", true),
    (Harness::Droid, "hooks.json", "/hooksDisabled", true),
    (Harness::Codex, "config.toml", "/features/hooks", false),
    (Harness::Claude, "settings.json", "/disableAllHooks", true),
    (Harness::Claude, "settings.local.json", "/disableAllHooks", true),
    (Harness::Gemini, "settings.json", "/hooksConfig/enabled", false),
    (Harness::Copilot, "settings.json", "/disableAllHooks", true),
    (Harness::Aider, ".aider.conf.yml", "/auto-lint", false),
];

#[derive(Debug, Serialize)]
pub struct Status {
    pub harness: &'static str,
    /// It is on PATH, or has left its settings here.
    pub present: bool,
    /// Empty if our hooks are not installed.
    pub installed: Vec<Installed>,
    /// For Codex, each of our hooks.
    pub trust: Vec<HookTrust>,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Serialize)]
pub struct Installed {
    pub scope: Scope,
    /// For the plugin, the file that enables it.
    pub files: Vec<AbsPath>,
    /// Where the hooks look for their binaries. The plugin looks on PATH.
    pub hooks_dir: Option<AbsPath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    User,
    Project,
    Plugin,
}

impl Installer {
    /// Looks at the user's settings, and at those of the project if one is given.
    pub fn status(&self, harness: Harness, project: Option<&AbsPath>) -> Status {
        let mut sites = vec![self.places.site(harness, None)];
        sites.extend(project.map(|root| self.places.site(harness, Some(root))));
        sites.dedup_by(|a, b| a.folder == b.folder);
        let mut status = Status {
            harness: harness.name(),
            present: self.places.has(harness),
            installed: Vec::new(),
            trust: Vec::new(),
            problems: Vec::new(),
        };
        for site in &sites {
            status.inspect_hooks(self, site);
        }
        let plugin = status.inspect_plugins(&sites);
        status.inspect_switches(&sites);
        match harness {
            Harness::Codex => status.inspect_trust(&sites, plugin),
            Harness::OpenCode if !status.installed.is_empty() => {
                status.inspect_own_client(&sites[0].folder, project);
            }
            _ => {}
        }
        if let [first, second, ..] = &status.installed[..] {
            let [first, second] = [first, second].map(|installed| match installed.scope {
                Scope::Plugin => "the plugin".to_owned(),
                _ => installed.files[0].to_string(),
            });
            let cost = "errors are told once, but each hook may run twice";
            let cause = format!("{first} and {second} both run lsphook: {cost}");
            status.report(Kind::Doubled, cause, "remove either");
        }
        status
    }
}

impl Status {
    fn report(&mut self, kind: Kind, cause: String, remedy: &str) {
        if !self.problems.iter().any(|problem| problem.cause == cause) {
            self.problems.push(Problem { kind, cause, remedy: remedy.to_owned() });
        }
    }

    fn report_unreadable(&mut self, cause: &str) {
        let remedy =
            format!("correct the file, then run `lsphook install --harness {}`", self.harness);
        self.report(Kind::Unreadable, cause.lines().next().unwrap_or_default().into(), &remedy);
    }

    fn inspect_hooks(&mut self, installer: &Installer, site: &Site) {
        let (mut files, mut dirs) = (Vec::new(), Vec::new());
        for target in layout::targets(&installer.places, site, None).unwrap_or_default() {
            match self.inspect_file(site.harness, &target) {
                Ok(Some(text)) if !target.hooks_dirs(&text).is_empty() => {
                    dirs.extend(target.hooks_dirs(&text));
                    files.push(target.file);
                }
                Ok(_) => {}
                Err(error) => self.report_unreadable(&format!("{error:#}")),
            }
        }
        let Some(hooks) = dirs.first() else { return };
        let again = format!("run `{}`", site.install_command());
        if let Err(error) = hooks.ensure_complete() {
            self.report(Kind::MissingBinary, error.to_string(), &again);
        }
        if let Some(hidden) = shadowed(site) {
            self.report(Kind::Shadowed, hidden, &again);
        } else if let Ok(plan) = installer.plan(site, Some(hooks)) {
            if let Some(file) = plan.changes().next().map(|change| &change.file) {
                let cause = format!("the hooks in {file} are incomplete or outdated");
                self.report(Kind::Incomplete, cause, &again);
            }
            self.problems.extend(plan.obstacles);
        }
        let scope = if site.project { Scope::Project } else { Scope::User };
        self.installed.push(Installed { scope, files, hooks_dir: Some(hooks.0.clone()) });
    }

    fn inspect_file(
        &mut self,
        harness: Harness,
        target: &Target,
    ) -> anyhow::Result<Option<String>> {
        let (file, text) = (&target.file, target::read(&target.file)?);
        let (Form::Settings(wanted), Some(whole)) = (&target.form, &text) else { return Ok(text) };
        let document = target::read_json(file)?;
        let foreign_key = || {
            let mut keys = settings::events(&document, &[]).into_iter().map(|(key, _)| key);
            keys.find(|key| key != "hooks" && key != "description")
        };
        use Harness::{Claude, Codex, Droid};
        let refused = match harness {
            Codex | Droid if whole.starts_with(BOM) => Some("a byte order mark".to_owned()),
            Codex | Claude if document.has_comments() => Some("comments".to_owned()),
            Codex | Claude | Droid if document.has_trailing_commas() => {
                Some("a trailing comma".to_owned())
            }
            Codex => foreign_key().map(|key| format!("the top-level key {key:?}")),
            _ => None,
        };
        if let Some(what) = refused {
            let name = harness.name();
            self.report_unreadable(&format!("{name} ignores {file} while it has {what}"));
        }
        let entries = settings::entries(&settings::events(&document, wanted.under));
        if entries.iter().any(is_lspd) {
            let cause = format!("{file} runs lspd, which reports the same errors");
            self.report(Kind::Doubled, cause, "remove its hooks");
        }
        Ok(text)
    }

    /// Returns our plugin's id if it is enabled.
    fn inspect_plugins(&mut self, sites: &[Site]) -> Option<String> {
        let (names, key): (&[&str], _) = match sites[0].harness {
            Harness::Claude => (&["settings.json", "settings.local.json"], "enabledPlugins"),
            Harness::Codex => (&["config.toml"], "plugins"),
            _ => return None,
        };
        let mut enabled = std::collections::BTreeMap::new();
        for file in sites.iter().flat_map(|site| names.iter().map(|name| site.folder.join(name))) {
            for (id, state) in self.read(&file)[key].as_object().into_iter().flatten() {
                if *state == false || state["enabled"] == false {
                    enabled.remove(id);
                } else {
                    enabled.insert(id.clone(), file.clone());
                }
            }
        }
        for (id, file) in enabled.iter().filter(|(id, _)| id.contains("-lsp@")) {
            let cause = format!("{file} enables the plugin {id}, which reports the same errors");
            self.report(Kind::Doubled, cause, "disable it");
        }
        let (id, file) = enabled.into_iter().find(|(id, _)| id.starts_with("lsphook@"))?;
        self.installed.push(Installed { scope: Scope::Plugin, files: vec![file], hooks_dir: None });
        Some(id)
    }

    fn inspect_switches(&mut self, sites: &[Site]) {
        let mut cause = None;
        for site in sites {
            for &(_, name, path, off) in SWITCHES.iter().filter(|switch| switch.0 == site.harness) {
                let name = if name == "hooks.json" { layout::droid_hooks_file(site) } else { name };
                let file = site.folder.join(name);
                if let Some(value) = self.read(&file).pointer(path) {
                    let key = path[1..].replace('/', ".");
                    cause = (*value == off).then(|| format!("{file} sets `{key}` to {off}"));
                }
            }
        }
        if let Some(cause) = cause {
            self.report(Kind::Disabled, format!("{cause}, so no hook runs"), "remove that setting");
        }
    }

    fn inspect_trust(&mut self, sites: &[Site], plugin: Option<String>) {
        let config = self.read(&sites[0].folder.join("config.toml"));
        for site in sites {
            let file = site.folder.canonical().join("hooks.json");
            let ours = settings::our_entries(&events_in(&file, &["hooks"]));
            self.trust.extend(codex::trust(&config, &native_spelling(&file), &ours));
            let root = site.folder.join("..");
            if site.project && !ours.is_empty() && !codex::trusts_project(&config, &root) {
                let cause = format!("Codex reads {file} only once you trust this project in it");
                let remedy = "start `codex` in this project, and approve what it asks about";
                self.report(Kind::Untrusted, cause, remedy);
            }
        }
        if let Some(id) = plugin {
            let template: Value = serde_json::from_str(PLUGIN_HOOKS).unwrap_or_default();
            let entries = template["hooks"].as_object().map(settings::entries).unwrap_or_default();
            self.trust.extend(codex::trust(&config, &format!("{id}:hooks/hooks.json"), &entries));
        }
        let count = |test: fn(&&HookTrust) -> bool| self.trust.iter().filter(test).count();
        let (untrusted, off) = (count(|hook| !hook.trusted), count(|hook| !hook.enabled));
        let all = self.trust.len();
        if untrusted > 0 {
            let cause = format!("{} ({untrusted} of {all} await that)", codex::SKIPS_UNTRUSTED);
            self.report(Kind::Untrusted, cause, codex::TRUST_STEP);
        }
        if off > 0 {
            let cause = format!("{off} of {all} hooks are off");
            self.report(Kind::Disabled, cause, "switch them on in Codex's /hooks");
        }
    }

    /// OpenCode's own client is off unless a file sets `lsp`. A project's file wins over the user's.
    fn inspect_own_client(&mut self, users_folder: &AbsPath, project: Option<&AbsPath>) {
        let folders = [users_folder].into_iter().chain(project);
        let files =
            folders.flat_map(|folder| ["opencode.json", "opencode.jsonc"].map(|n| folder.join(n)));
        let setting = |file: AbsPath| Some((target::read_json(&file).ok()?.get(&["lsp"])?, file));
        if let Some((_, file)) = files.rev().find_map(setting).filter(|(lsp, _)| *lsp != false) {
            let servers = "OpenCode's own language servers, which report the same errors";
            let cause = format!("{file} turns on {servers}");
            self.report(Kind::Doubled, cause, "set `lsp` to false there");
        }
    }

    /// A settings file in any of the harnesses' formats; null if it is missing or broken.
    fn read(&mut self, file: &AbsPath) -> Value {
        let value = match file.extension().and_then(|extension| extension.to_str()) {
            Some("toml") => codex::read_config(file),
            Some("yml") => target::read(file).and_then(|text| {
                let settings = aider::parse(&text.unwrap_or_default());
                settings.map(Value::from).map_err(|error| error.context(file.to_string()))
            }),
            _ => target::read_json(file).map(|document| document.get(&[]).unwrap_or_default()),
        };
        value.unwrap_or_else(|error| {
            self.report_unreadable(&format!("{error:#}"));
            Value::Null
        })
    }
}

fn events_in(file: &AbsPath, under: &[&str]) -> serde_json::Map<String, Value> {
    target::read_json(file).map(|document| settings::events(&document, under)).unwrap_or_default()
}

fn shadowed(site: &Site) -> Option<String> {
    if site.harness != Harness::Droid {
        return None;
    }
    let (winner, loser) = (layout::droid_hooks_file(site), "settings.json");
    let [winner, loser] = [winner, loser].map(|name| site.folder.join(name));
    let hiding = events_in(&winner, &[]);
    let ours = settings::our_entries(&events_in(&loser, &["hooks"]));
    let Entry { event, .. } = ours.into_iter().find(|entry| hiding.contains_key(&entry.event))?;
    Some(format!("{winner} names {event}, which hides our hook in {loser}"))
}

fn is_lspd(entry: &Entry) -> bool {
    let mut words = entry.command().split(['/', ' ', '\'', '"']);
    words.any(|word| matches!(word, "lspd" | "lsp-read-hook"))
}
