//! How a program's path is written for the shell that a harness runs its hooks with.

use anyhow::{Result, ensure};
use lsphook_adapters::Harness;

/// PowerShell takes each of these for a single quote.
const SINGLE_QUOTES: [char; 5] = ['\'', '\u{2018}', '\u{2019}', '\u{201a}', '\u{201b}'];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    Posix,
    Power,
    Cmd,
}

impl Shell {
    /// Claude Code uses Git's bash. OpenCode's module starts the hooks without a shell.
    pub fn on_windows(harness: Harness) -> Self {
        match harness {
            Harness::Claude | Harness::OpenCode => Self::Posix,
            Harness::Droid | Harness::Aider => Self::Cmd,
            Harness::Codex
            | Harness::Gemini
            | Harness::Copilot
            | Harness::Cursor
            | Harness::Cline => Self::Power,
        }
    }

    pub fn quote(self, program: &str) -> Result<String> {
        Ok(match self {
            Self::Posix => shlex::try_quote(program)?.into_owned(),
            // Without the `&`, PowerShell prints a quoted path and runs nothing.
            Self::Power => {
                let mut quoted = String::from("& '");
                for letter in program.chars() {
                    quoted.push(letter);
                    if SINGLE_QUOTES.contains(&letter) {
                        quoted.push(letter);
                    }
                }
                quoted + "'"
            }
            Self::Cmd => {
                ensure!(!program.contains('%'), "cmd.exe cannot be given the % in {program}");
                format!("\"{program}\"")
            }
        })
    }
}

/// Whether all three shells take this path of Windows as it is.
pub fn is_plain(program: &str) -> bool {
    program.chars().all(|letter| letter.is_ascii_alphanumeric() || "/:._-~".contains(letter))
}

/// The words of a command line whose program is quoted for any of the shells.
pub fn split(command: &str) -> Option<Vec<String>> {
    let Some(rest) = command.strip_prefix("& '") else { return shlex::split(command) };
    let (quoted, arguments) = rest.rsplit_once('\'')?;
    let mut program = quoted.to_owned();
    for mark in SINGLE_QUOTES {
        program = program.replace(&format!("{mark}{mark}"), &mark.to_string());
    }
    Some([vec![program], shlex::split(arguments)?].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shell_gets_its_own_quotes_and_they_are_read_back() {
        let program = "C:/Users/Jo O'Neil/on-write.exe";
        assert!(!is_plain(program) && is_plain("C:/Users/JOONEI~1/on-write.exe"));
        for (shell, expected) in [
            (Shell::Posix, "\"C:/Users/Jo O'Neil/on-write.exe\""),
            (Shell::Power, "& 'C:/Users/Jo O''Neil/on-write.exe'"),
            (Shell::Cmd, "\"C:/Users/Jo O'Neil/on-write.exe\""),
        ] {
            assert_eq!(shell.quote(program).unwrap(), expected);
            let words = split(&format!("{expected} --harness codex")).unwrap();
            assert_eq!(words, [program, "--harness", "codex"]);
        }
        assert!(Shell::Cmd.quote("C:/100%/on-write.exe").is_err());
    }
}
