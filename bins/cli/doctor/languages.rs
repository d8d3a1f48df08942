//! Whether each of the project's languages gets checked. What the user chose, and what concerns
//! only data or stray files, is a note; the rest is a problem.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::{Context, Result};
use lsphook_checkers::probe::{self, Catch, Census, Coverage, Group, Trial, Verdict};
use lsphook_checkers::routing::{Cause, Launch, Router, Unavailable};
use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use lsphook_model::plain::{counted, plain, shorten};
use lsphook_workspace::config::Origin;
use serde_json::json;

use super::Patient;
use super::chart::{Entry, Remark};
use super::settings::policy_keys;
use crate::cli::output::{self, progress};

/// How many roots each server is tried in, without `--limit`.
const USUAL_ROOTS: usize = 3;
/// Under one in this many of the project's source files, a group is a stray.
const STRAY_SHARE: usize = 10;
const MESSAGE_CHARACTERS: usize = 100;
const FILTERS: &[&str] =
    &["min_severity", "allow_sources", "deny_sources", "allow_codes", "deny_codes"];

pub fn examine(patient: &Patient) -> Result<Vec<Entry>> {
    let Patient { globals, workspace, loader, deadline } = patient;
    if !workspace.may_crawl() {
        let cause = format!(
            "{} is too wide to search, so what the agent's shell changes here goes unseen",
            workspace.root
        );
        let remedy = "start the agent, and run this command, in a project's folder";
        return Ok(vec![about_files("not searched", Remark::problem("too_wide", cause, remedy))]);
    }
    progress("Looking through the project");
    let temporary = tempfile::Builder::new().prefix("lsphook-").tempdir();
    let temporary = temporary.context("there is no temporary folder to work in")?;
    let scratch = globals.cwd()?.join(temporary.path()).canonical();
    let (config, environment) = (loader.config(), Arc::new(globals.environment()));
    let mut router =
        Router::new(config.clone(), workspace.root.clone(), scratch.clone(), environment);
    let census = Census::take(workspace, config, &mut router, *deadline);

    let (chosen, passed_over) = choose(&census, &globals.cwd()?, globals.limit_or(USUAL_ROOTS));
    let show = |names: &[&str]| progress(&format!("Planting an error for {}", names.join(", ")));
    let trials = probe::try_all(&chosen, config, &scratch, *deadline, show)?;
    progress("");

    let examiner = Examiner { patient, census: &census };
    let mut entries: Vec<_> = chosen
        .iter()
        .zip(&trials)
        .map(|(group, trial)| examiner.entry(group, trial.as_ref()))
        .collect();
    for (server, roots) in passed_over {
        let cause = format!("{server} was not tried in {}", counted(roots, "more root"));
        let remedy = "run this command in one of them, or with `--limit 0`";
        let entry = Entry::new(server, "serves more roots");
        entries.push(Entry { remarks: vec![Remark::note("not_tried", cause, remedy)], ..entry });
    }
    if census.cut_short {
        let cause = "the search for source files was cut short";
        let remedy = "give it longer with --timeout, or run this command in a smaller project";
        entries.push(about_files("partly searched", Remark::problem("too_wide", cause, remedy)));
    } else if entries.is_empty() {
        let cause = "no file here is of a known language, leaving ignored and hidden ones aside";
        let remedy = "`lsphook servers` lists the languages; add one under [servers.NAME]";
        entries.push(about_files("none to check", Remark::note("no_sources", cause, remedy)));
    }
    Ok(entries)
}

fn about_files(summary: &str, remark: Remark) -> Entry {
    Entry { remarks: vec![remark], ..Entry::new("files", summary) }
}

/// For each server the root that the user is in and the largest others, and how many that leaves.
fn choose<'a>(
    census: &'a Census,
    cwd: &AbsPath,
    most_roots: usize,
) -> (Vec<&'a Group>, BTreeMap<&'a str, usize>) {
    let (mut chosen, mut passed_over): (Vec<_>, BTreeMap<_, _>) = Default::default();
    let (cwd, mut roots) = (cwd.canonical(), HashMap::<_, usize>::new());
    for group in &census.groups {
        if let Some(launch) = group.launch() {
            let name = launch.spec.name.as_str();
            let count = roots.entry(name).or_default();
            *count += 1;
            if *count > most_roots && !cwd.starts_with(&launch.root) {
                *passed_over.entry(name).or_default() += 1;
                continue;
            }
        }
        chosen.push(group);
    }
    (chosen, passed_over)
}

struct Examiner<'a> {
    patient: &'a Patient<'a>,
    census: &'a Census,
}

impl Examiner<'_> {
    fn entry(&self, group: &Group, trial: Option<&Trial>) -> Entry {
        let (loader, files) = (&self.patient.loader, counted(group.files, "file"));
        let mut entry = Entry::new(group.languages.join(", "), format!("{files}, not checked"));
        entry.facts = json!({"languages": group.languages, "files": group.files});
        let (state, server, remark) = match (&group.coverage, trial) {
            (Coverage::Served(launch), trial) => {
                let trial = trial.expect("each group with a server was tried");
                let state = self.describe(&mut entry, launch, trial, &files);
                (state, Some(&launch.spec.name), self.remark_on(group, launch, trial))
            }
            (Coverage::Unavailable(it), _) => {
                let remark = self.unavailable(group, it);
                ("unavailable", Some(&it.server), Some(remark))
            }
            (Coverage::Disabled(spec), _) => {
                let setting = loader
                    .given()
                    .find(|setting| setting.name == spec.name && setting.key == "enabled");
                let origin = setting.map_or(Origin::BuiltIn, |setting| setting.origin);
                let cause = format!("{} is disabled at {origin}", spec.name);
                let remark = Remark::problem("server_disabled", cause, "remove `enabled = false`");
                ("disabled", Some(&spec.name), Some(remark.grave_if(self.is_all_off(group))))
            }
            (Coverage::Excluded, _) => {
                let keys = policy_keys(loader, &["include", "exclude"]);
                let cause = format!("the policy hides these files: {keys}");
                let remark = Remark::problem("policy", cause, "change or remove those patterns");
                ("excluded", None, Some(remark.grave_if(self.is_all_off(group))))
            }
        };
        entry.facts["server"] = json!(server);
        entry.facts["state"] = state.into();
        entry.remarks.extend(remark);
        entry
    }

    fn unavailable(&self, group: &Group, why: &Unavailable) -> Remark {
        let Unavailable { server, reason, cause } = why;
        if *cause == Cause::Untrusted {
            return Remark::from_message("untrusted", reason, "review it and run `lsphook trust`");
        }
        let mut settings = self.patient.loader.given();
        let is_asked_for =
            settings.any(|setting| setting.name == *server && setting.origin != Origin::BuiltIn);
        let remedy = "install what it needs, or another server that `lsphook servers` lists";
        Remark::from_message("no_server", reason, remedy)
            .grave_if(is_asked_for || !(group.is_data || self.is_stray(group)))
    }

    /// Returns the state.
    fn describe(&self, entry: &mut Entry, launch: &Launch, trial: &Trial, files: &str) -> &str {
        let Trial { verdict, version, took, log } = trial;
        let name = &launch.spec.name;
        let number = version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
        entry.summary = format!("{files}, with {name}{number}");
        entry.details =
            vec![("program", launch.program.to_string()), ("root", launch.root.to_string())];
        let label = lsphook_languages::Language::of_checker(&launch.spec).toolchain_label;
        entry.details.extend(launch.toolchain.clone().map(|toolchain| (label, toolchain)));
        entry.facts["version"] = json!(version);
        entry.facts["program"] = json!(launch.program);
        entry.facts["root"] = json!(launch.root);
        entry.facts["confined"] = launch.is_confined().into();
        entry
            .details
            .extend((!launch.is_confined()).then(|| ("rights", "your own, not confined".into())));
        entry.facts["toolchain"] = json!(launch.toolchain);
        if let Verdict::Caught(Catch { file, findings, unconfirmed, .. }) = verdict {
            let place =
                file.as_ref().map_or("a throwaway project".into(), |file| self.name_of(file));
            let doubt = if *unconfirmed { ", unconfirmed" } else { "" };
            let message = findings[0].message.lines().next().unwrap_or_default();
            let seconds = took.as_secs_f64();
            let text = format!("caught an error planted in {place} ({seconds:.1} s{doubt})");
            entry
                .details
                .extend([("round trip", text), ("", shorten(message, MESSAGE_CHARACTERS))]);
            entry.facts["round_trip"] =
                json!({"file": file, "message": message, "ms": took.as_millis() as u64});
        }
        if self.patient.globals.debug {
            for line in log {
                output::remark(plain(&format!("{name}: {line}")));
            }
        }
        match verdict {
            Verdict::Caught(_) => "caught",
            Verdict::Missed(_) => "missed",
            Verdict::BadManifest(_) | Verdict::Failed(_) => "failed",
            Verdict::TimedOut => "timed_out",
        }
    }

    fn remark_on(&self, group: &Group, launch: &Launch, trial: &Trial) -> Option<Remark> {
        let (name, sample) = (&launch.spec.name, self.name_of(&group.samples[0]));
        let remark = match &trial.verdict {
            Verdict::Caught(catch) => return self.remark_on_catch(launch, catch),
            Verdict::Missed(reason) => {
                let reason =
                    reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
                let cause = format!("{name} runs, but missed an error planted in {sample}{reason}");
                let remedy = format!(
                    "see whether the project's settings for {name} leave the file out; \
                     `lsphook doctor --debug` shows the server's log"
                );
                Remark::problem("missed", cause, remedy)
            }
            Verdict::BadManifest(fault) => {
                let cause =
                    format!("{name} works, but the project's manifest does not load: {fault}");
                Remark::problem("bad_manifest", cause, "correct it; until then no code is checked")
            }
            Verdict::Failed(fault) => {
                let words = [launch.program.to_string()].into_iter().chain(launch.args.clone());
                let words: Vec<_> = words.collect();
                let command = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
                let remedy =
                    format!("run `{command}` to see why, then reinstall it or correct its command");
                Remark::problem("server_failed", format!("{name} failed: {fault}"), remedy)
            }
            Verdict::TimedOut => {
                let cause = format!("{name} gave no answer in {:?}", self.patient.globals.timeout);
                let remedy = "a large project needs a longer --timeout; otherwise the server \
                    hangs, so reinstall it or use another";
                Remark::problem("timed_out", cause, remedy)
            }
        };
        // Test fixtures are often small projects, broken on purpose.
        let mut others = self.census.groups.iter().filter(|other| other.files > group.files);
        let has_larger_root =
            others.any(|other| other.launch().is_some_and(|launch| launch.spec.name == *name));
        Some(remark.grave_if(!(has_larger_root && self.is_stray(group))))
    }

    fn remark_on_catch(&self, launch: &Launch, catch: &Catch) -> Option<Remark> {
        let (loader, name) = (&self.patient.loader, &launch.spec.name);
        // Denying the one code that we happened to plant hides little.
        let other_code = |finding: &Finding| Finding { code: "other".into(), ..finding.clone() };
        let policy = &loader.config().policy;
        if !catch
            .findings
            .iter()
            .any(|finding| policy.admits(finding) || policy.admits(&other_code(finding)))
        {
            let Finding { source, code, severity, .. } = &catch.findings[0];
            let tag = format!("{source} {code}");
            let (what, keys) = (severity.name(), policy_keys(loader, FILTERS));
            let cause = format!("the policy hides that {what} [{}]: {keys}", tag.trim());
            // Hiding a linter is a choice, so long as the language's checker speaks.
            let remark = Remark::problem("policy", cause, "change or remove those settings");
            return Some(remark.grave_if(!self.is_beside_a_checker(launch)));
        }
        (catch.syntax_only && !launch.spec.single_file).then(|| {
            let cause = format!("{name} caught a syntax error, but let a type error pass");
            let remedy = format!("see whether the project's settings for {name} turn checks off");
            Remark::note("syntax_only", cause, remedy)
        })
    }

    fn is_beside_a_checker(&self, linter: &Launch) -> bool {
        let mut launches = self.census.groups.iter().filter_map(Group::launch);
        linter.spec.single_file
            && launches.any(|other| {
                !other.spec.single_file && other.spec.extensions == linter.spec.extensions
            })
    }

    fn is_stray(&self, group: &Group) -> bool {
        group.files * STRAY_SHARE < self.census.code_files
    }

    /// Whether this is code, and the user has switched off all of the project's code.
    fn is_all_off(&self, group: &Group) -> bool {
        let is_off =
            |group: &Group| matches!(group.coverage, Coverage::Disabled(_) | Coverage::Excluded);
        let mut groups = self.census.groups.iter();
        !group.is_data && groups.all(|other| other.is_data || is_off(other))
    }

    fn name_of(&self, file: &AbsPath) -> String {
        file.relative_to(&self.patient.workspace.root).display().to_string()
    }
}
