//! The part of a Maven command that checks the code, and runs no test.

use std::collections::BTreeMap;

use lsphook_model::path::AbsPath;
use lsphook_tools::step::values;
use lsphook_workspace::config::{read_text, wildcard};
use roxmltree::{Document, Node};

use crate::variants::Variant;

pub const LAST_STATIC_PHASE: &str = "process-test-classes";
/// Most plugins that check are bound to this phase, after the tests and the packaging.
pub const CHECKING_PHASE: &str = "verify";
const EARLY_PHASES: [&str; 7] = [
    "validate",
    "initialize",
    "generate-sources",
    "process-sources",
    "process-resources",
    "compile",
    "process-classes",
];
const MIDDLE_PHASES: [&str; 6] =
    ["test-compile", LAST_STATIC_PHASE, "test", "prepare-package", "package", "integration-test"];
const LATE_PHASES: [&str; 3] = [CHECKING_PHASE, "install", "deploy"];
const CHECKING_PLUGINS: [&str; 6] = [
    "fmt-maven-plugin",
    "forbiddenapis",
    "maven-checkstyle-plugin",
    "maven-pmd-plugin",
    "spotbugs-maven-plugin",
    "spotless-maven-plugin",
];
/// Their `check` needs the tests' results or the network.
const DYNAMIC_PLUGINS: [&str; 3] = ["cobertura", "dependency-check", "jacoco"];
/// They turn off what is neither compiling nor checking on the way to [`CHECKING_PHASE`].
const SKIPS: [&str; 12] = [
    "-DskipTests",
    "-DskipITs",
    "-Dassembly.skipAssembly",
    "-Dcyclonedx.skip",
    "-Ddependency-check.skip",
    "-Dgpg.skip",
    "-Dinvoker.skip",
    "-Djacoco.skip",
    "-Djapicmp.skip",
    "-Dmaven.javadoc.skip",
    "-Dmaven.source.skip",
    "-Dspdx.skip",
];
/// Flags whose value may be the next word, each with its short name.
const VALUED_FLAGS: [(&str, &str); 4] =
    [("--activate-profiles", "-P"), ("--define", "-D"), ("--file", "-f"), ("--projects", "-pl")];
/// Commands that differ only in these compile the same.
const IDLE_FLAGS: [&str; 5] = ["-D*skip*", "-Denforcer.*", "-Dtest=*", "-am", "--also-make"];

/// A build's modules, by the names of their artifacts.
pub type Modules = BTreeMap<String, Module>;

pub struct Module {
    pub folder: AbsPath,
    pub has_checking_plugin: bool,
}

/// The POM that a command with these arguments starts from.
pub fn top_pom(folder: &AbsPath, arguments: &[String]) -> AbsPath {
    pom_at(folder.join(values(arguments, &["-f", "--file"]).first().unwrap_or(&".")))
}

fn pom_at(path: AbsPath) -> AbsPath {
    if path.is_dir() { path.join("pom.xml") } else { path }
}

/// Those of every profile count.
pub fn modules(top: &AbsPath) -> Modules {
    let mut modules = Modules::new();
    let mut waiting = vec![top.clone()];
    while let Some(pom) = waiting.pop() {
        let text = read_text(&pom).unwrap_or_default();
        let Ok(document) = Document::parse(&text) else { continue };
        let Some(name) = child_text(document.root_element(), "artifactId") else { continue };
        let folder = pom.join("..");
        let has_checking_plugin = CHECKING_PLUGINS.iter().any(|plugin| text.contains(plugin));
        let module = Module { folder: folder.clone(), has_checking_plugin };
        if !modules.contains_key(name) {
            modules.insert(name.to_owned(), module);
            waiting.extend(texts(&document, "module").map(|path| pom_at(folder.join(path))));
        }
    }
    modules
}

fn child_text<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.children().find(|child| child.has_tag_name(name))?.text().map(str::trim)
}

fn texts<'a>(document: &'a Document<'_>, name: &'a str) -> impl Iterator<Item = &'a str> {
    let nodes = document.descendants().filter(move |node| node.has_tag_name(name));
    nodes.filter_map(|node| node.text()).map(str::trim)
}

/// `None` if the command has neither a phase nor a goal that checks.
pub fn static_part(folder: &AbsPath, arguments: &[String]) -> Option<Variant> {
    let top = top_pom(folder, arguments);
    let text = read_text(&top).unwrap_or_default();
    let document = Document::parse(&text).ok();
    let default_goals = document.as_ref().and_then(|pom| texts(pom, "defaultGoal").next());
    let checks_late = modules(&top).values().any(|module| module.has_checking_plugin);
    reduce(arguments, default_goals.unwrap_or_default(), checks_late)
}

fn reduce(arguments: &[String], default_goals: &str, checks_late: bool) -> Option<Variant> {
    let mut variant = Variant::default();
    let mut goals = Vec::new();
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        if !word.starts_with('-') {
            goals.push(word.as_str());
            continue;
        }
        let (name, value) =
            word.split_once('=').map_or((&**word, None), |(name, to)| (name, Some(to)));
        let flag = match VALUED_FLAGS.iter().find(|(long, short)| [long, short].contains(&&name)) {
            Some((_, short)) => {
                let value = value.or_else(|| words.next().map(String::as_str))?;
                match *short {
                    "-D" | "-P" => vec![format!("{short}{value}")],
                    // Its dependencies are not installed, as they may be in CI.
                    "-pl" => vec!["-pl".into(), value.into(), "-am".into()],
                    _ => vec![(*short).into(), value.into()],
                }
            }
            None => vec![word.clone()],
        };
        if flag[0] == "-pl" {
            variant.parts.push(flag[1].clone());
        } else if flag.last().is_some_and(|last| last == "pom.xml") {
            continue;
        } else if !IDLE_FLAGS.iter().any(|idle| wildcard(idle, &flag[0])) {
            variant.settings.extend(flag.clone());
        }
        variant.arguments.extend(flag);
    }
    if goals.is_empty() {
        goals.extend(default_goals.split_whitespace());
    }

    let reaches = |phases: &[&str]| goals.iter().any(|goal| phases.contains(goal));
    let early = EARLY_PHASES.iter().rfind(|phase| goals.contains(phase));
    if reaches(&LATE_PHASES) && checks_late {
        variant.depth = 3;
        variant
            .arguments
            .extend(SKIPS.iter().chain([&CHECKING_PHASE]).map(|word| word.to_string()));
    } else if reaches(&LATE_PHASES) || reaches(&MIDDLE_PHASES) {
        variant.depth = 2;
        variant.arguments.push(LAST_STATIC_PHASE.into());
    } else if let Some(phase) = early {
        variant.depth = 1;
        variant.arguments.push(phase.to_string());
    }
    if arguments.iter().any(|word| word.contains("maven.test.skip") && !word.ends_with("false")) {
        variant.depth = variant.depth.min(1);
    }
    let is_check = |goal: &&str| {
        let name = goal.split('@').next().unwrap_or(goal);
        (name.ends_with(":check") || name.ends_with(":cpd-check"))
            && !DYNAMIC_PLUGINS.iter().any(|plugin| name.contains(plugin))
    };
    variant.checks = goals.into_iter().filter(is_check).map(str::to_owned).collect();
    variant.arguments.extend(variant.checks.clone());
    (variant.depth > 0 || !variant.checks.is_empty()).then_some(variant)
}

/// What the user's settings say of where artifacts are. They may also hold passwords.
#[derive(Debug, Default, PartialEq)]
pub struct Settings {
    pub repository: Option<AbsPath>,
    /// The text of a settings file with the mirrors' names alone, by which Maven files their lists
    /// of versions.
    pub mirrors: String,
}

impl Settings {
    pub fn read(text: &str, home: &AbsPath) -> Self {
        let mut settings = Self::default();
        let mut mirrors = String::new();
        if let Ok(document) = Document::parse(text) {
            let named = texts(&document, "localRepository").next();
            let named = named.map(|path| path.replace("${user.home}", &home.to_string()));
            settings.repository = named.and_then(AbsPath::new);
            for mirror in document.descendants().filter(|node| node.has_tag_name("mirror")) {
                let field =
                    |name| child_text(mirror, name).filter(|text| !text.contains(['<', '&']));
                if let (Some(id), Some(of)) = (field("id"), field("mirrorOf")) {
                    // An address may hold a password too, and offline none is used.
                    let url = "<url>https://mirror.invalid</url>";
                    mirrors +=
                        &format!("<mirror><id>{id}</id><mirrorOf>{of}</mirrorOf>{url}</mirror>");
                }
            }
        }
        settings.mirrors = format!("<settings><mirrors>{mirrors}</mirrors></settings>");
        settings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn part(line: &str, default_goals: &str, checks_late: bool) -> Option<String> {
        let words = Vec::from_iter(line.split(' ').map(str::to_owned));
        reduce(&words, default_goals, checks_late).map(|variant| variant.arguments.join(" "))
    }

    #[test]
    fn a_command_stops_before_its_tests() {
        let whole = "clean --projects test -D x=1 checkstyle:check jacoco:check verify javadoc:jar";
        let expected = "-pl test -am -Dx=1 process-test-classes checkstyle:check";
        assert_eq!(part(whole, "", false).unwrap(), expected);
        assert_eq!(part("-Pa", "clean compile pmd:check", false).unwrap(), "-Pa compile pmd:check");
        assert_eq!(part("dependency:go-offline", "verify", false), None);
    }

    #[test]
    fn it_passes_over_its_tests_to_reach_a_plugin_that_checks() {
        let late = part("deploy", "", true).unwrap();
        assert!(late.starts_with("-DskipTests ") && late.ends_with(" verify"), "{late}");
        assert_eq!(part("package", "", true).unwrap(), LAST_STATIC_PHASE);
    }

    #[test]
    fn the_settings_lose_their_passwords() {
        let text = "<settings xmlns='urn:x'><localRepository>${user.home}/jars</localRepository>
            <servers><server><id>inner</id><password>hidden</password></server></servers>
            <mirrors><mirror><id>inner</id><mirrorOf>*</mirrorOf><url>https://me:hidden@a.example</url></mirror></mirrors>
            </settings>";
        let settings = Settings::read(text, &AbsPath::new("/home/me").unwrap());
        assert_eq!(settings.repository, AbsPath::new("/home/me/jars"));
        assert!(
            settings.mirrors.contains("<id>inner</id>") && !settings.mirrors.contains("hidden")
        );
    }
}
