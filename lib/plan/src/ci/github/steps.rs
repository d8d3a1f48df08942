//! The steps of a job or of a composite action.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::expression::{self, OPEN};
use super::{MAY_FAIL, actions};
use crate::context::{Context, System};
use crate::files::{entries, folder_of};
use crate::finder::Finder;
use crate::plan::SkipKind;
use crate::programs::Purpose;
use crate::scripts::{STRICT, summary};
use crate::stage::Env;
use crate::words::UNKNOWN;
use crate::yaml::Node;

/// What one step leaves to the next.
#[derive(Clone)]
pub struct Job {
    pub context: Context,
    /// What expressions see.
    pub contexts: Value,
    /// The job's `defaults.run`.
    pub defaults: Node,
    /// Where the project is checked out, if that is not the top.
    pub checkout: Option<PathBuf>,
}

impl Job {
    pub fn set_variables(&mut self, env: &Node) {
        let values = expression::json(env, &self.contexts);
        for (name, value) in entries(&values) {
            self.set_variable(name, expression::to_text(value));
        }
    }

    fn set_variable(&mut self, name: &str, value: String) {
        self.contexts["env"][name] = value.as_str().into();
        self.context.env.insert(name.to_owned(), value);
    }

    /// Gives the variables that the steps export to later ones.
    pub fn read_steps(&mut self, finder: &mut Finder, steps: &Node) -> Env {
        let mut exported = Env::new();
        let is_checkout = |step: &&Node| step["uses"].text().starts_with("actions/checkout@");
        for (index, node) in steps.items().iter().enumerate() {
            let mut step = self.clone();
            step.set_variables(&node["env"]);
            if expression::condition(node["if"].text(), &step.contexts) == Some(false) {
                continue;
            }
            step.context = step.context.at(node["run"].or(&node["uses"]).or(node).source());
            // An unknown program that needs a secret talks to a service, so no agent should run it.
            if is_given_a_secret(node) {
                step.context.purpose = Some(Purpose::Other);
            }
            step.context = step.context.named(node["name"].text());
            let may_fail = expression::json(&node["continue-on-error"], &step.contexts) == true;
            if may_fail && !is_judged_later(node, &steps.items()[index + 1..]) {
                step.context.allow_failure(MAY_FAIL);
            }
            if is_checkout(&node) && !self.check_out(finder, node, &step) {
                break;
            }

            let effects =
                if node.has("run") { step.run(finder, node) } else { step.uses(finder, node) };
            for (name, value) in effects.exported {
                self.set_variable(&name, value.clone());
                exported.insert(name, value);
            }
            if let Some(id) = node["id"].as_text() {
                let result = json!({ "outcome": "success", "conclusion": "success" });
                self.contexts["steps"][id] = result;
                self.contexts["steps"][id]["outputs"] = effects.outputs;
            }
        }
        exported
    }

    /// Returns whether the job goes on in this project.
    fn check_out(&mut self, finder: &mut Finder, node: &Node, step: &Job) -> bool {
        let path = finder.stage.resolve(Path::new(""), step.text(&node["with"]["path"]));
        let repository = step.text(&node["with"]["repository"]);
        let is_own = repository.is_empty() || node["with"]["repository"].text().contains("github.");
        if is_own && !path.as_os_str().is_empty() && self.checkout.is_none() {
            finder.stage.alias_top(&path);
            self.checkout = Some(path);
        } else if !is_own && path.as_os_str().is_empty() {
            let reason = "the rest of the job works on another repository";
            finder.skip(
                SkipKind::Other,
                &format!("checkout of {repository}"),
                reason,
                &step.context,
            );
            return false;
        }
        true
    }

    pub fn text(&self, node: &Node) -> String {
        expression::text(node.text(), &self.contexts)
    }

    /// The context in a folder that a step names.
    pub fn context_in(&self, finder: &Finder, folder: &str) -> Context {
        let folder = finder.stage.resolve(Path::new(""), folder);
        let inner = self.checkout.as_ref().and_then(|checkout| folder.strip_prefix(checkout).ok());
        self.context.in_folder(inner.unwrap_or(&folder))
    }

    fn run(&self, finder: &mut Finder, node: &Node) -> Effects {
        let script = self.text(&node["run"]);
        let folder = self.text(node["working-directory"].or(&self.defaults["working-directory"]));
        let mut context = self.context_in(finder, &folder);
        let mut shell = self.text(node["shell"].or(&self.defaults["shell"]));
        if shell.is_empty() && context.system == System::Windows {
            shell = "pwsh".into();
        }
        let Some(options) = bash_options(&shell, &script) else {
            context.purpose = context.purpose.or(Some(Purpose::Other));
            finder.lose(&summary(&script), "it is not a script for bash", &context);
            return Effects::default();
        };
        let Some(trace) = finder.script(&script, options, &context) else {
            return Effects::default();
        };
        let mut effects =
            Effects { exported: assignments(&trace.run.exported), ..Effects::default() };
        for (name, value) in assignments(&trace.run.outputs) {
            // An empty value is mostly the silence of a stand-in.
            effects.outputs[name] = if value.is_empty() { UNKNOWN.into() } else { value.into() };
        }
        effects
    }

    fn uses(&self, finder: &mut Finder, node: &Node) -> Effects {
        let name = node["uses"].text();
        if !name.starts_with("./") {
            return actions::read(finder, self, node);
        }
        let folder = self.context_in(finder, name).folder;
        let Some(path) = finder.files.first(&folder, &["action.yml", "action.yaml"]) else {
            finder.lose(name, "the action is not in the project", &self.context.named(name));
            return Effects::default();
        };
        let Some(action) = finder.files.yaml(&path) else { return Effects::default() };
        if action["runs"]["using"].text() != "composite" {
            return actions::read(finder, self, node);
        }
        let Some(mut context) = finder.descend(name, &self.context) else {
            return Effects::default();
        };
        let action_path = Path::new(&finder.stage.top()).join(folder_of(&path));
        let action_path = action_path.to_string_lossy().trim_end_matches('/').to_owned();
        context.env.insert("GITHUB_ACTION_PATH".into(), action_path.clone());

        let mut contexts = self.contexts.clone();
        let inputs = super::inputs(&action["inputs"], &node["with"], &self.contexts);
        // An action's inputs are always strings.
        let as_text = |(name, value): (&String, &Value)| (name.clone(), expression::to_text(value));
        contexts["inputs"] = entries(&inputs).map(as_text).collect();
        contexts["steps"] = json!({ OPEN: true });
        contexts["github"]["action_path"] = action_path.into();
        let mut inner =
            Job { context, contexts, defaults: Node::default(), checkout: self.checkout.clone() };
        let exported = inner.read_steps(finder, &action["runs"]["steps"]);
        let mut effects = Effects { exported, ..Effects::default() };
        for (name, output) in action["outputs"].entries() {
            effects.outputs[name] = expression::json(&output["value"], &inner.contexts);
        }
        effects
    }
}

/// The options with which bash runs a script as `shell` would, if it can.
fn bash_options(shell: &str, script: &str) -> Option<&'static str> {
    let words: Vec<&str> = shell.split_whitespace().collect();
    let stops_at_errors =
        |word: &&str| word.starts_with('-') && !word.starts_with("--") && word.contains('e');
    match words[..] {
        ["bash"] => Some("-e -o pipefail"),
        ["bash", ..] if shell.contains("pipefail") => Some("-e -o pipefail"),
        ["bash", ..] if !words.iter().any(stops_at_errors) => Some(""),
        // A list of plain calls reads the same in every shell.
        ["pwsh" | "powershell" | "cmd", ..] if script.contains(['$', '%', '\\', '{']) => None,
        ["python" | "python3" | "node" | "perl" | "ruby" | "Rscript" | "nu" | "julia", ..] => None,
        _ => Some(STRICT),
    }
}

pub struct Effects {
    pub exported: Env,
    pub outputs: Value,
}

impl Default for Effects {
    fn default() -> Self {
        Self { exported: Env::new(), outputs: json!({ OPEN: true }) }
    }
}

/// Whether a later step fails the job for the outcome of one that may fail.
fn is_judged_later(step: &Node, later: &[Node]) -> bool {
    let outcome = format!("steps.{}.outcome", step["id"].text());
    later.iter().any(|other| {
        let script = other["run"].text();
        (other["if"].text().contains(&outcome) || script.contains(&outcome))
            && script.contains("exit 1")
    })
}

/// GitHub's own token does not count, since linters take it too, for their downloads.
fn is_given_a_secret(step: &Node) -> bool {
    let mut values = step["env"].entries().iter().map(|(_, value)| value.text());
    values.any(|value| value.contains("secrets.") && !value.contains("secrets.GITHUB_TOKEN"))
}

/// Reads `NAME=value` and `NAME<<END`, as in `GITHUB_ENV`.
fn assignments(text: &str) -> Env {
    let mut found = Env::new();
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        if let Some((name, end)) = line.split_once("<<").filter(|(name, _)| !name.contains('=')) {
            let value: Vec<_> = lines.by_ref().take_while(|line| *line != end).collect();
            found.insert(name.to_owned(), value.join("\n"));
        } else if let Some((name, value)) =
            line.split_once('=').filter(|(name, _)| !name.is_empty())
        {
            found.insert(name.to_owned(), value.to_owned());
        }
    }
    found
}
