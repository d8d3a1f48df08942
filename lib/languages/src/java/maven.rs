//! The part of a Maven command that checks the code, and neither tests nor packages it.

pub const LAST_STATIC_PHASE: &str = "test-compile";
const EARLIER_PHASES: [&str; 4] = ["validate", "generate-sources", "process-sources", "compile"];
const LATER_PHASES: [&str; 7] =
    ["test-compile", "test", "package", "integration-test", "verify", "install", "deploy"];
/// Their values may be the next word.
const VALUED_FLAGS: [&str; 10] = [
    "--activate-profiles",
    "--define",
    "--file",
    "--projects",
    "--threads",
    "-D",
    "-P",
    "-T",
    "-f",
    "-pl",
];

/// Its flags, its goals that only check, and its phases as far as the last static one. `None` if it
/// has neither.
pub fn static_part(arguments: &[String]) -> Option<Vec<String>> {
    let mut flags = Vec::new();
    let mut goals = Vec::new();
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        if word.starts_with('-') {
            flags.push(word.clone());
            if VALUED_FLAGS.contains(&word.as_str()) {
                flags.extend(words.next().cloned());
            }
        } else if LATER_PHASES.contains(&word.as_str()) {
            goals.push(LAST_STATIC_PHASE.to_owned());
        } else if EARLIER_PHASES.contains(&word.as_str()) || word.ends_with(":check") {
            goals.push(word.clone());
        }
    }
    goals.dedup();
    (!goals.is_empty()).then(|| [flags, goals].concat())
}

#[cfg(test)]
mod tests {
    use super::static_part;

    #[test]
    fn a_command_stops_before_its_tests() {
        let part = |line: &str| {
            static_part(&line.split(' ').map(str::to_owned).collect::<Vec<_>>())
                .map(|words| words.join(" "))
        };
        let whole = "clean -pl test -Dx=1 checkstyle:check test verify javadoc:jar";
        assert_eq!(part(whole).unwrap(), "-pl test -Dx=1 checkstyle:check test-compile");
        assert_eq!(part("-B dependency:go-offline"), None);
    }
}
