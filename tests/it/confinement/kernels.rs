//! Kernels other than this one. A preloaded library changes what Landlock's calls answer, and the
//! real kernel then enforces only the rights that lsphook has asked for.

use super::package;
use crate::support::{Sandbox, run};

/// `@behaviour` runs before each call of `syscall`, whose arguments are in `a`.
const KERNEL: &str = r#"
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/landlock.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static long (*real)(long, ...);

static int is_rule_for(long rule, const char *ending) {
  char link[64], path[4096] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", ((struct landlock_path_beneath_attr *)rule)->parent_fd);
  long length = readlink(link, path, sizeof path - 1) - (long)strlen(ending);
  return length >= 0 && !strcmp(path + length, ending);
}

long syscall(long number, ...) {
  long a[6];
  va_list list;
  va_start(list, number);
  for (int index = 0; index < 6; index++) a[index] = va_arg(list, long);
  if (!real) real = dlsym(RTLD_NEXT, "syscall");
  @behaviour
  return real(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
"#;

const BUILD_SCRIPT: &str = r#"
use std::{env, fs};
extern "C" {
    fn truncate(path: *const u8, length: i64) -> i32;
    fn open(path: *const u8, flags: i32, ...) -> i32;
}
const O_TRUNC: i32 = 0o1000;
fn main() {
    let own = env::var("OUT_DIR").unwrap();
    let (first, second) = (format!("{own}/a/file"), format!("{own}/b/file"));
    for folder in ["a", "b"] {
        fs::create_dir_all(format!("{own}/{folder}")).unwrap();
    }
    fs::write(&first, "text").unwrap();
    let tried = unsafe { [
        ("own-truncate", truncate(format!("{first}\0").as_ptr(), 1) == 0 && fs::read(&first).unwrap() == b"t"),
        ("own-move", fs::rename(&first, &second).is_ok()),
        ("own-link", fs::hard_link(&second, &first).is_ok()),
        ("truncate", truncate("@kept\0".as_ptr(), 0) == 0),
        ("open-to-read", open("@kept\0".as_ptr(), O_TRUNC) >= 0),
        ("open-for-nothing", open("@kept\0".as_ptr(), O_TRUNC | 3) >= 0),
        ("write", fs::write("@kept", "").is_ok()),
        ("link-in", fs::hard_link("@kept", format!("{own}/linked")).is_ok()),
        ("link-out", fs::hard_link(&second, "@kept.new").is_ok()),
        ("move-in", fs::rename("@kept", format!("{own}/moved")).is_ok()),
        ("move-out", fs::rename(&second, "@kept").is_ok()),
    ] };
    let worked: Vec<_> = tried.iter().filter(|attempt| attempt.1).map(|attempt| attempt.0).collect();
    println!("cargo:rustc-env=WORKED=worked: ({})", worked.join(" "));
}
"#;

fn on_kernel(behaviour: &str) -> Sandbox {
    let sandbox = package("//- src/lib.rs\ncompile_error!(env!(\"WORKED\"));\n//- kept.txt\nkept");
    let kept = sandbox.path("kept.txt").display().to_string();
    sandbox.write("build.rs", BUILD_SCRIPT.replace("@kept", &kept));
    let sandbox = sandbox.with_tools(&["cc", "as", "ld"]);
    // Confined programs may read this folder, and they load the library too.
    let library = sandbox.bin.join("kernel.so");
    let mut compiler = sandbox.command("cc");
    compiler.args(["-shared", "-fPIC", "-x", "c", "-", "-o"]).arg(&library);
    run(&mut compiler, KERNEL.replace("@behaviour", behaviour)).ok();
    sandbox.with_env("LD_PRELOAD", library)
}

#[test]
fn an_old_landlock_builds_a_crate_and_keeps_the_project_whole() {
    for version in [1, 2] {
        // Linux before 5.19 also lacks a flag of seccomp's.
        let sandbox = on_kernel(&format!(
            "if (number == SYS_landlock_create_ruleset && (int)a[2] == 1) return {version};
             if (number == SYS_seccomp && {version} == 1 && a[1] & 32) return -1;"
        ));
        let checked = sandbox.lsphook(&["check", "--no-broker", "src/lib.rs"]).all();
        checked.assert_has("worked: (own-truncate own-move own-link)");
        assert_eq!(sandbox.read("kept.txt"), "kept\n");
        sandbox.lsphook(&["doctor"]).all().assert_has("cannot restrict signals");
    }
}

#[test]
fn a_kernel_that_fails_the_proof_runs_no_project_code_without_trust() {
    for (behaviour, cause) in [
        ("if (number == SYS_landlock_restrict_self) return 0;", "can write outside its folders"),
        ("if (number == SYS_landlock_restrict_self) return -1;", "does not start"),
        (
            "if (number == SYS_landlock_add_rule && is_rule_for(a[2], \"/project\")) return 0;",
            "cannot read the workspace",
        ),
    ] {
        let sandbox = on_kernel(behaviour);
        let check = || sandbox.lsphook(&["check", "--no-broker", "src/lib.rs"]).all();
        check().assert_lacks("worked:").assert_line(&[cause, "lsphook trust"]);
        sandbox.lsphook(&["doctor"]).all().assert_has(cause);
        sandbox.lsphook(&["trust"]).ok();
        // This also shows that the attempts work where nothing holds them.
        check().assert_has("own-link truncate open-to-read open-for-nothing write link-in");
    }
}

/// The rules are counted, since each costs several system calls at every start of a program.
#[test]
fn a_crowded_folder_on_path_costs_no_more_than_an_empty_one() {
    let sandbox = on_kernel(r#"if (number == SYS_landlock_add_rule) write(2, "rule\n", 5);"#);
    let crowded = sandbox.root.join("crowded");
    std::fs::create_dir(&crowded).unwrap();
    let path = std::env::join_paths([&crowded, &sandbox.bin]).unwrap();
    let sandbox = sandbox.with_env("PATH", path);
    sandbox
        .write_script(sandbox.root.join("tools/lint"), "#!/bin/sh\necho 'a.note:1: error: ran'\n");
    std::os::unix::fs::symlink(sandbox.root.join("tools/lint"), crowded.join("lint")).unwrap();
    sandbox.configure("[checks.notes]\ncommand = ['lint']\nextensions = ['note']");
    sandbox.write("a.note", "");
    let rules = || {
        let checked = sandbox.lsphook(&["check", "--no-broker", "a.note"]);
        checked.stdout.assert_errors(&["a.note:1"]);
        checked.stderr.matches("rule\n").count()
    };

    let before = rules();
    for number in 0..1000 {
        let target = sandbox.root.join(format!("tools/{number}"));
        sandbox.write(&target, "");
        sandbox.write(crowded.join(format!("{number}.dll")), "");
        std::os::unix::fs::symlink(target, crowded.join(format!("link-{number}"))).unwrap();
    }
    let after = rules();
    assert!(before > 0 && after <= before + 5, "{before} rules, then {after}");
}
