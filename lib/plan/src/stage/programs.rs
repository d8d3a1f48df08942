//! Fills the stage's only folder of programs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use lsphook_workspace::platform::{make_executable, symlink};

use crate::words::quote;
use crate::{Request, launchers, programs};

/// They are the real ones, since they only work on text or start what is on the stage's PATH.
const REAL: &str = "[ arch awk basename cat column comm cut date dirname echo egrep env expr false \
    fgrep find fold getconf grep head id jq ls md5sum mktemp nice nl nproc od paste printf pwd \
    readlink realpath rev sed seq sha1sum sha256sum shasum sort tac tail tee test timeout tr true \
    uname uniq wc whoami xargs";

/// Small scripts, in which `@real@` is the program of that name.
const WRAPPERS: &[(&str, &str)] = &[
    // Bash under the name `sh` would not read the prelude.
    ("sh", r#"exec @stage@/bin/bash +B "$@""#),
    ("dash", r#"exec @stage@/bin/bash +B "$@""#),
    ("which", r#"source @stage@/prelude; command -v "${!#}""#),
    // A script runs several times in the same copy.
    ("mkdir", r#"@real@ -p "$@" || :"#),
    // A script that keeps sleeping waits for a server, which will never come.
    ("sleep", r#"printf z >>@stage@/naps; [[ $(<@stage@/naps) != zzzzzz* ]] || kill -KILL 0"#),
    ("just", r#"exec @real@ "$@""#),
    // A build folder has no Makefile, since cmake has not really run. The outermost call notes its
    // folder and its arguments, for the compilers that it starts.
    (
        "make",
        r#"if [[ -e Makefile || -e makefile || -e GNUmakefile || " $*" =~ \ (-[a-z]*[Cf]|--(file|dir|make)) ]]; then
  export lsphook_make=${lsphook_make:-$(IFS=$'\37'; echo "$PWD$IFS$*")}
  exec -a make @real@ "$@" -j1
fi
lsphook_program=make exec @stage@/stand-in "$@""#,
    ),
    // Comparing two files looks for changes. Comparing a program's output is text work.
    (
        "diff",
        r#"if [[ " $* " =~ \ (/dev/[^\ ]*|-)\  ]]; then exec @real@ "$@"; fi
lsphook_program=diff exec @stage@/stand-in "$@""#,
    ),
];

/// Shell words that only a shell can run.
const BUILT_IN: &str = "! . : alias bash break case cd command continue declare eval exec exit \
    export for function hash if local popd pushd read return set shift shopt source time trap type \
    ulimit umask unset until wait while";

/// Whether calling this name does more than reach a stand-in.
pub fn needs_shell(program: &str) -> bool {
    REAL.split_whitespace().chain(BUILT_IN.split_whitespace()).any(|name| name == program)
        || WRAPPERS.iter().any(|(name, _)| *name == program)
}

/// A program on the caller's PATH.
pub fn real(request: &Request, name: &str) -> Option<PathBuf> {
    which::which_in(name, request.env.get("PATH"), "/").ok()
}

pub fn install(request: &Request, stage: &Path) -> io::Result<()> {
    let missing = |name| io::Error::other(format!("{name} is not installed"));
    let bash = real(request, "bash").ok_or_else(|| missing("bash"))?;
    let ln = real(request, "ln").ok_or_else(|| missing("ln"))?;
    let quoted = |path: &Path| quote(&path.to_string_lossy());
    let fill = |text: &str| text.replace("@stage@", &quoted(stage)).replace("@ln@", &quoted(&ln));
    // With `-p`, bash reads neither the prelude nor options from the environment.
    let write_script = |path: &Path, body: &str| {
        fs::write(path, format!("#!{} -p\n{}\n", bash.display(), fill(body)))?;
        make_executable(path)
    };

    let bin = stage.join("bin");
    let stand_in = stage.join("stand-in");
    write_script(&stand_in, include_str!("stand_in.bash"))?;
    fs::write(stage.join("prelude"), fill(include_str!("prelude.bash")))?;
    fs::write(stage.join("prelude.mk"), "SHELL := sh\n")?;
    symlink(&bash, &bin.join("bash"))?;

    let mut stood_in: BTreeSet<&str> = programs::names().chain(launchers::names()).collect();
    stood_in.extend(request.known_programs.iter().map(String::as_str));
    for name in REAL.split_whitespace() {
        if let Some(program) = real(request, name) {
            symlink(&program, &bin.join(name))?;
        }
    }
    for (name, body) in WRAPPERS {
        let program = real(request, name);
        if program.is_none() && body.contains("@real@") {
            stood_in.insert(name);
            continue;
        }
        let body = body.replace("@real@", &quoted(&program.unwrap_or_default()));
        write_script(&bin.join(name), &body)?;
    }
    for name in stood_in {
        if !bin.join(name).exists() {
            symlink(&stand_in, &bin.join(name))?;
        }
    }
    Ok(())
}
