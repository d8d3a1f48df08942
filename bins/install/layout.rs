//! The files that make up each harness's hooks, filled from the templates in `hooks/`.

use std::process::{Command, Stdio};

use anyhow::Result;
use lsphook_adapters::Harness;
use lsphook_workspace::platform::IS_WINDOWS;
use serde_json::Value;

use super::command::{HooksDir, PLACEHOLDER};
use super::places::{Places, Site};
use super::settings::{self, Wanted};
use super::target::{self, Form, Target};

/// Before this version, one event that Claude Code did not know voided the user's whole file.
const FIRST_TOLERANT_CLAUDE: [u32; 3] = [2, 1, 101];
const NEWER_CLAUDE_EVENTS: [&str; 3] = ["SubagentStart", "PostToolUseFailure", "PostToolBatch"];

/// Cline has no matchers, so `on-write` gets its reads too.
const CLINE_HOOKS: [(&str, &str); 5] = [
    ("TaskStart", "session-start"),
    ("TaskResume", "session-start"),
    ("UserPromptSubmit", "on-write"),
    ("PreToolUse", "on-write"),
    ("PostToolUse", "on-write"),
];

/// Every file that may hold our hooks. With no `hooks`, each is wanted without them.
pub fn targets(places: &Places, site: &Site, hooks: Option<&HooksDir>) -> Result<Vec<Target>> {
    let wanted = |template: &str| from_template(template, site.harness, hooks);
    let command = |hook| hooks.map(|hooks| hooks.command(hook, site.harness)).transpose();
    let target = |name: &str, form| Target { file: site.folder.join(name), form };
    let settings = |name, wanted| vec![target(name, Form::Settings(wanted))];
    Ok(match site.harness {
        Harness::Droid => droid(site, wanted(include_str!("../../hooks/droid.json"))?)?,
        Harness::Codex => settings("hooks.json", wanted(include_str!("../../hooks/codex.json"))?),
        Harness::Claude => {
            let mut wanted = wanted(include_str!("../../hooks/claude.json"))?;
            if hooks.is_some()
                && claude_version(places).is_some_and(|version| version < FIRST_TOLERANT_CLAUDE)
            {
                wanted.events.retain(|event, _| !NEWER_CLAUDE_EVENTS.contains(&event.as_str()));
            }
            settings("settings.json", wanted)
        }
        Harness::Gemini => {
            settings("settings.json", wanted(include_str!("../../hooks/gemini.json"))?)
        }
        Harness::Copilot => settings("hooks/lsphook.json", wanted(&copilot_template())?),
        Harness::Cursor => settings("hooks.json", wanted(include_str!("../../hooks/cursor.json"))?),
        Harness::OpenCode => {
            vec![target("plugins/lsphook.js", Form::Module(hooks.map(opencode).transpose()?))]
        }
        Harness::Cline => CLINE_HOOKS
            .iter()
            .map(|&(event, hook)| Ok(target(&script_name(event), Form::Script(command(hook)?))))
            .collect::<Result<_>>()?,
        Harness::Aider => vec![target(".aider.conf.yml", Form::LintCommand(command("on-write")?))],
    })
}

/// Copilot takes each system's command from a key that is named after its shell.
fn copilot_template() -> String {
    let template = include_str!("../../hooks/copilot.json");
    if IS_WINDOWS { template.replace("\"bash\":", "\"powershell\":") } else { template.to_owned() }
}

fn script_name(event: &str) -> String {
    if IS_WINDOWS { format!("{event}.ps1") } else { event.to_owned() }
}

fn from_template(template: &str, harness: Harness, hooks: Option<&HooksDir>) -> Result<Wanted> {
    let mut template: Value = serde_json::from_str(template)?;
    let version = template.get("version").cloned();
    let mut wanted = Wanted { under: &["hooks"], version, ..Wanted::default() };
    if let Some(hooks) = hooks {
        fill(&mut template, harness, hooks)?;
        wanted.events = serde_json::from_value(template["hooks"].take())?;
    }
    Ok(wanted)
}

fn fill(value: &mut Value, harness: Harness, hooks: &HooksDir) -> Result<()> {
    match value {
        Value::Object(map) => map.values_mut().try_for_each(|each| fill(each, harness, hooks)),
        Value::Array(list) => list.iter_mut().try_for_each(|each| fill(each, harness, hooks)),
        Value::String(text) => {
            if let Some((hook, _)) =
                text.strip_prefix(PLACEHOLDER).and_then(|rest| rest.split_once(' '))
            {
                *text = hooks.command(hook.trim_start_matches('/'), harness)?;
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

fn opencode(hooks: &HooksDir) -> Result<String> {
    let (placeholder, folder) = (Value::from(PLACEHOLDER), Value::from(hooks.text()?));
    let template = include_str!("../../hooks/opencode/lsphook.js");
    Ok(template.replace(&placeholder.to_string(), &folder.to_string()))
}

/// The file whose events hide those of `settings.json`. Droid reads the legacy one only if the
/// present one is missing.
pub fn droid_hooks_file(site: &Site) -> &'static str {
    if site.folder.join("hooks.json").exists() { "hooks.json" } else { "hooks/hooks.json" }
}

/// Ours join the hooks file for the events that it names, and otherwise go in `settings.json`,
/// which hides nothing.
fn droid(site: &Site, mut rest: Wanted) -> Result<Vec<Target>> {
    let mut targets = Vec::new();
    for name in ["hooks.json", "hooks/hooks.json"] {
        let file = site.folder.join(name);
        let mut wanted = Wanted::default();
        if name == droid_hooks_file(site) && !rest.events.is_empty() {
            for (event, _) in settings::events(&target::read_json(&file)?, &[]) {
                wanted.events.extend(rest.events.shift_remove(&event).map(|ours| (event, ours)));
            }
        }
        targets.push(Target { file, form: Form::Settings(wanted) });
    }
    targets.push(Target { file: site.folder.join("settings.json"), form: Form::Settings(rest) });
    Ok(targets)
}

fn claude_version(places: &Places) -> Option<[u32; 3]> {
    let program = places.program(Harness::Claude)?;
    let output = Command::new(program).arg("--version").stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    let numbers = text.split_whitespace().next()?.split('.').map(|number| number.parse().ok());
    numbers.collect::<Option<Vec<u32>>>()?.try_into().ok()
}
