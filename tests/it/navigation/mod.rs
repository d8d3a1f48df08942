//! Look-ups and changes by name, through the command.

mod cycles;
mod examples;
mod faults;
mod hidden;
mod languages;
mod meaning;
mod moves;
mod projects;
mod refactorings;
mod safety;
mod sandboxes;
mod signatures;
mod targets;
mod trees;

use serde_json::Value;

use crate::support::{Output, Sandbox, Text};

/// Commands are written as a shell would take them.
trait Navigate {
    fn ask(&self, command: &str) -> Output;
    /// The output of a command that must succeed.
    fn tell(&self, command: &str) -> Text;
    /// The message of a command that must fail with status 1.
    fn refusal(&self, command: &str) -> Text;
    fn json(&self, command: &str) -> Value;
    /// The `file:line` of each entry in the list under `key`.
    fn places(&self, command: &str, key: &str) -> Vec<String>;
}

impl Navigate for Sandbox {
    #[track_caller]
    fn ask(&self, command: &str) -> Output {
        let words = shlex::split(command).expect("the command is well quoted");
        self.lsphook(&words.iter().map(String::as_str).collect::<Vec<_>>())
    }

    #[track_caller]
    fn tell(&self, command: &str) -> Text {
        self.ask(command).ok()
    }

    #[track_caller]
    fn refusal(&self, command: &str) -> Text {
        self.ask(command).assert_code(1).stderr
    }

    #[track_caller]
    fn json(&self, command: &str) -> Value {
        self.ask(&format!("--json {command}")).json()
    }

    #[track_caller]
    fn places(&self, command: &str, key: &str) -> Vec<String> {
        let answer = self.json(command);
        assert!(answer[key].is_array(), "expected a list of {key} in {answer:#}");
        places(&answer[key])
    }
}

fn places(list: &Value) -> Vec<String> {
    let place = |entry: &Value| format!("{}:{}", entry["file"].as_str().unwrap(), entry["line"]);
    list.as_array().unwrap().iter().map(place).collect()
}
