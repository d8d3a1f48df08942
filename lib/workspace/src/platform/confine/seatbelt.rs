//! Confinement on macOS, by a Seatbelt policy that `sandbox-exec` applies.
#![cfg_attr(not(target_os = "macos"), allow(dead_code))]

use std::ffi::OsString;
use std::process::Command;

use lsphook_model::path::AbsPath;

use super::Confinement;

/// By its whole path, since a project may have put a program of that name on PATH.
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// `/System` itself is left out, since the users' files show again in `/System/Volumes/Data`.
#[rustfmt::skip]
pub const SYSTEM_FOLDERS: &[&str] = &[
    "/Applications", "/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Library/Java",
    "/Library/Preferences", "/System/Cryptexes", "/System/Library", "/System/Volumes/Preboot", "/bin",
    "/dev/random", "/dev/urandom", "/dev/zero", "/nix", "/opt", "/private/var/db/dyld",
    "/private/var/db/timezone", "/private/var/select", "/sbin", "/usr",
];

/// What every program gets. Of two rules that match, the later wins.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read)
; These hold the arguments and the environment of other processes.
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
; Java asks for the processor's type by writing this.
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
; The names of users, and Python's locks.
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow ipc-posix-sem)
; These two change a file through a descriptor that is open only for reading.
(deny system-fcntl (fcntl-command 80 110))
(allow file-read-metadata file-map-executable)
; The loader lists the root, and a shell passes its pipes by name.
(allow file-read-data (literal "/"))
(allow file-read-data file-write-data (subpath "/dev/fd"))
"#;

/// The internet, with the services that resolve names and check certificates, and no other socket.
const NETWORK: &str = r#"(allow system-socket)
(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd" "com.apple.trustd.agent"))
"#;

pub fn is_offered() -> bool {
    std::path::Path::new(SANDBOX_EXEC).exists()
}

/// Seatbelt can limit a program to the loopback, but only to the one that all programs share.
pub fn can_give_loopback() -> bool {
    false
}

/// Each path is a parameter, so that no character in it can become part of the policy.
pub fn command(confinement: &Confinement, program: &AbsPath) -> Command {
    let mut policy = String::from(BASE);
    let mut definitions = Vec::new();
    let grants = [("file-read*", &confinement.readable), ("file*", &confinement.writable)];
    for (operations, paths) in grants {
        for path in paths.iter().filter(|path| path.exists()) {
            let name = format!("PATH{}", definitions.len());
            policy += &format!("(allow {operations} (subpath (param \"{name}\")))\n");
            // Seatbelt compares real paths, and `/tmp`, `/var` and `/etc` are links.
            let mut definition = OsString::from(format!("-D{name}="));
            definition.push(path.canonical());
            definitions.push(definition);
        }
    }
    if confinement.network {
        policy += NETWORK;
    }
    let mut command = Command::new(SANDBOX_EXEC);
    command.arg("-p").arg(policy).args(definitions).arg("--").arg(program);
    command
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// The policy, and the arguments after it.
    fn arguments(confinement: &Confinement) -> (String, Vec<String>) {
        let command = command(confinement, &AbsPath::new("/bin/tool").unwrap());
        assert_eq!(command.get_program(), "/usr/bin/sandbox-exec");
        let mut arguments = command.get_args().map(|word| word.to_str().unwrap().to_owned());
        assert_eq!(arguments.next().unwrap(), "-p");
        (arguments.next().unwrap(), arguments.collect())
    }

    #[test]
    fn paths_are_real_and_stay_out_of_the_policy() {
        let temporary = tempfile::tempdir().unwrap();
        let top = AbsPath::new(temporary.path()).unwrap().canonical();
        let project = top.join("a \"quoted\") name");
        fs::create_dir(&project).unwrap();
        fs::create_dir(top.join("build")).unwrap();
        std::os::unix::fs::symlink("build", top.join("link")).unwrap();
        let (policy, rest) = arguments(&Confinement {
            readable: vec![top.join("missing"), project.clone()],
            writable: vec![top.join("link")],
            ..Confinement::default()
        });

        assert_eq!(
            policy.strip_prefix(BASE).unwrap(),
            "(allow file-read* (subpath (param \"PATH0\")))\n\
             (allow file* (subpath (param \"PATH1\")))\n"
        );
        let definitions = [format!("-DPATH0={project}"), format!("-DPATH1={top}/build")];
        assert_eq!(rest, [&definitions[0], &definitions[1], "--", "/bin/tool"]);
    }

    #[test]
    fn all_is_denied_first_and_only_the_right_to_the_network_opens_a_socket() {
        for (network, loopback) in [(false, false), (false, true), (true, false)] {
            let (policy, _) = arguments(&Confinement { network, loopback, ..Default::default() });
            assert!(policy.starts_with("(version 1)\n(deny default)\n"));
            assert_eq!(policy.contains("network-"), network);
            for rule in policy.lines().filter(|line| !line.starts_with(';')) {
                assert_eq!(rule.matches('(').count(), rule.matches(')').count(), "{rule}");
                assert!(!rule.contains("file-write") || rule.contains("/dev/fd"), "{rule}");
            }
        }
    }
}
