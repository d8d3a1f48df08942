//! Whether a GitLab job runs for a change: `rules`, `only`, `except` and `when`.

use std::iter::Peekable;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use crate::stage::Env;
use crate::words::UNKNOWN;
use crate::yaml::Node;

pub struct Verdict {
    pub runs: bool,
    /// The rule that decided, or null.
    pub rule: Node,
}

/// GitLab's variables for a merge request, a push to a branch and a push to the default branch.
pub fn events(top: &str) -> Vec<Env> {
    let common = format!(
        "GITLAB_CI=true CI_DEFAULT_BRANCH=main CI_COMMIT_MESSAGE=Change CI_COMMIT_TITLE=Change \
         CI_COMMIT_SHA={UNKNOWN} CI_PROJECT_PATH={UNKNOWN} CI_PROJECT_NAMESPACE={UNKNOWN} \
         CI_PROJECT_NAME={UNKNOWN} CI_SERVER_HOST={UNKNOWN}"
    );
    let events = [
        "CI_PIPELINE_SOURCE=merge_request_event CI_COMMIT_REF_NAME=change CI_MERGE_REQUEST_ID=1 \
         CI_MERGE_REQUEST_IID=1 CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=change",
        "CI_PIPELINE_SOURCE=push CI_COMMIT_REF_NAME=change CI_COMMIT_BRANCH=change",
        "CI_PIPELINE_SOURCE=push CI_COMMIT_REF_NAME=main CI_COMMIT_BRANCH=main",
    ];
    let variables = |event: &str| {
        let pairs = common
            .split_whitespace()
            .chain(event.split_whitespace())
            .filter_map(|pair| pair.split_once('='));
        let pairs = pairs.chain([("CI_PROJECT_DIR", top)]);
        pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    };
    events.into_iter().map(variables).collect()
}

pub fn of_job(job: &Node, rules: &[Node], env: &Env) -> Verdict {
    let mut verdict = first_match(rules, env);
    let when = verdict.rule["when"].or(&job["when"]).text();
    verdict.runs &= !["manual", "on_failure", "never"].contains(&when);
    if job.has("only") {
        verdict.runs &= selects(&job["only"], env, true);
    }
    if job.has("except") {
        verdict.runs &= !selects(&job["except"], env, false);
    }
    verdict
}

pub fn first_match(rules: &[Node], env: &Env) -> Verdict {
    let matches = |rule: &&Node| {
        let is_refusal = rule["when"].text() == "never";
        // What cannot be known, such as which files have changed, is taken to let the job run.
        let is_certain = !rule.has("changes") && !rule.has("exists");
        let holds = if rule.has("if") { condition(rule["if"].text(), env) } else { Some(true) };
        holds.unwrap_or(!is_refusal) && (is_certain || !is_refusal)
    };
    match rules.iter().find(matches) {
        Some(rule) => Verdict { runs: rule["when"].text() != "never", rule: rule.clone() },
        None => Verdict { runs: rules.is_empty(), rule: Node::default() },
    }
}

/// Whether `only` or `except` names the event. `otherwise` is the answer for a part that is missing.
fn selects(filter: &Node, env: &Env, otherwise: bool) -> bool {
    let branch = env.get("CI_COMMIT_BRANCH");
    let names_event = |name: &String| match name.split('@').next().unwrap_or(name) {
        "merge_requests" => branch.is_none(),
        "branches" | "pushes" => branch.is_some(),
        "main" | "master" | "develop" => branch.is_some_and(|branch| branch == "main"),
        pattern => branch.is_some_and(|branch| matches_pattern(branch, pattern) == Some(true)),
    };
    let references = if filter.is_map() { filter["refs"].texts() } else { filter.texts() };
    let variables = filter["variables"].texts();
    let by_reference =
        if references.is_empty() { otherwise } else { references.iter().any(names_event) };
    let by_variable = if variables.is_empty() {
        otherwise
    } else {
        variables.iter().any(|text| condition(text, env).unwrap_or(otherwise))
    };
    if otherwise { by_reference && by_variable } else { by_reference || by_variable }
}

/// `None` if it cannot be known.
fn condition(text: &str, env: &Env) -> Option<bool> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\$\{?\w+\}?|"[^"]*"|'[^']*'|/(?:\\.|[^/\\])*/\w*|[=!][=~]|&&|\|\||\w+|\S"#)
            .unwrap()
    });
    if text.matches('(').count() > 100 {
        return None;
    }
    either(&mut TOKEN.find_iter(text).map(|token| token.as_str()).peekable(), env)
}

fn either<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>, env: &Env) -> Option<bool> {
    let mut values = vec![both(tokens, env)];
    while tokens.next_if_eq(&"||").is_some() {
        values.push(both(tokens, env));
    }
    decided_by(true, &values)
}

fn both<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>, env: &Env) -> Option<bool> {
    let mut values = vec![comparison(tokens, env)];
    while tokens.next_if_eq(&"&&").is_some() {
        values.push(comparison(tokens, env));
    }
    decided_by(false, &values)
}

/// `decisive` if any value is that, and otherwise its opposite if all are known.
fn decided_by(decisive: bool, values: &[Option<bool>]) -> Option<bool> {
    if values.contains(&Some(decisive)) {
        return Some(decisive);
    }
    if values.contains(&None) { None } else { Some(!decisive) }
}

fn comparison<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>, env: &Env) -> Option<bool> {
    let first = tokens.next()?;
    if first == "(" {
        let value = either(tokens, env);
        tokens.next();
        return value;
    }
    let left = operand(first, env);
    let Some(operator) = tokens.next_if(|token| ["==", "!=", "=~", "!~"].contains(token)) else {
        return Some(left.is_some_and(|text| !text.is_empty()));
    };
    let right = operand(tokens.next()?, env);
    if [left, right].iter().flatten().any(|text| text.contains(UNKNOWN)) {
        return None;
    }
    let is_match = if operator.ends_with('~') {
        matches_pattern(left.unwrap_or(""), right?)?
    } else {
        left == right
    };
    Some(is_match != operator.starts_with('!'))
}

fn operand<'a>(token: &'a str, env: &'a Env) -> Option<&'a str> {
    match token.strip_prefix('$') {
        Some(name) => env.get(name.trim_matches(['{', '}'])).map(String::as_str),
        None if token == "null" => None,
        // The default branch is called `main` here, whatever the project calls it.
        None if token.trim_matches(['"', '\'']) == "master" => Some("main"),
        None => Some(token.trim_matches(['"', '\''])),
    }
}

fn matches_pattern(text: &str, pattern: &str) -> Option<bool> {
    let (pattern, flags) = pattern.strip_prefix('/')?.rsplit_once('/')?;
    let regex = RegexBuilder::new(pattern).case_insensitive(flags.contains('i')).build().ok()?;
    Some(regex.is_match(text))
}
