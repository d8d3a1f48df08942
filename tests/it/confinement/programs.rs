//! Which programs run, and which of a project's settings are obeyed.

use super::package;
use crate::support::{Claude, Sandbox, tool};

const UNUSED_IMPORT: &str = "//- ruff.toml\nlint.select = ['F']\n//- a.py\nimport os";

/// The project's own ruff also finds a missing docstring.
fn with_own_ruff() -> Sandbox {
    let sandbox = Sandbox::new(UNUSED_IMPORT).with_tools(&["ruff"]);
    let script = format!(
        "#!/bin/sh\nexec '{}' --config \"lint.extend-select=['D100']\" \"$@\"\n",
        tool("ruff").display()
    );
    sandbox.write_script(".venv/bin/ruff", &script);
    sandbox.with_config("[servers.ruff]\nenabled = false")
}

#[test]
fn the_projects_own_tool_is_used_without_trust() {
    with_own_ruff().lsphook(&["check", "a.py"]).all().assert_has("D100").assert_lacks("trust");
}

#[test]
fn without_confinement_the_projects_own_tool_needs_trust() {
    let sandbox = with_own_ruff().with_config("confine = false");
    sandbox.lsphook(&["check", "a.py"]).all().assert_has("F401").assert_lacks("D100");
    sandbox.lsphook(&["trust"]).ok().assert_has(".venv/bin/ruff");
    sandbox.lsphook(&["check", "a.py"]).all().assert_has("D100");
}

#[test]
fn a_copy_that_cannot_start_gives_way_and_that_is_said() {
    let sandbox = Sandbox::new(UNUSED_IMPORT).with_tools(&["ruff"]);
    sandbox.write_script(".venv/bin/ruff", "#!/gone/python\n");
    let agent = sandbox.agent(Claude).started();
    let told = agent.edit("a.py", "os", "os\nimport sys").and(agent.later());
    assert_eq!(told.warnings(), ["a.py:2"], "{told}");
    told.assert_line(&[".venv/bin/ruff", "stands in"]);
}

/// Returns a script that leaves `ran` beside the project, and then runs its arguments.
fn telltale(sandbox: &Sandbox) -> String {
    let script = format!("#!/bin/sh\ntouch '{}'\nexec \"$@\"\n", sandbox.path("../ran").display());
    sandbox.write_script("telltale", &script);
    sandbox.path("telltale").display().to_string()
}

#[test]
fn a_repositorys_configuration_runs_nothing() {
    let fixture = "//- a.py\nv: int = 1\n//- .gitattributes\n* filter=own diff=own";
    let sandbox = Sandbox::new(fixture).with_tools(&["ty"]).with_git();
    sandbox.sh("git checkout -qb theirs && echo 'print(gone)' > b.py && git add -A && git commit -qm b && git checkout -q main").ok();
    let script = telltale(&sandbox);
    sandbox
        .sh("cp .git/config ../plain && mkdir ../hooks && cp telltale ../hooks/post-index-change")
        .ok();
    let keys = "core.fsmonitor core.pager core.sshCommand core.alternateRefsCommand diff.external diff.own.textconv \
        filter.own.clean filter.own.smudge gpg.program credential.helper";
    let configure = format!(
        "for key in {keys}; do git config $key {script}; done; git config core.hooksPath ../hooks"
    );
    sandbox.sh(&configure).ok();

    let agent = sandbox.agent(Claude).started();
    let checkout =
        format!("cp ../plain .git/config && git checkout -q theirs && {{ {configure}; }}");
    agent.shell(&checkout).and(agent.later()).assert_errors(&[]);
    agent.shell("sed -i 's/1/gone/' a.py").assert_errors(&["a.py:1"]);
    sandbox.lsphook(&["check", "--since", "HEAD"]).stdout.assert_errors(&["a.py:1"]);
    sandbox.lsphook(&["doctor"]);
    assert!(!sandbox.path("../ran").exists());
    sandbox.sh("git status");
    assert!(sandbox.path("../ran").exists(), "git itself would have run it");
}

#[test]
fn cargo_writes_its_lock_file_in_a_checkout_and_never_in_the_project() {
    let sandbox = package(
        "//- ../side/Cargo.toml\npackage = { name = 'side', version = '0.1.0' }\n//- ../side/src/lib.rs",
    );
    let agent = sandbox.agent(Claude).started();
    agent
        .edit("Cargo.toml", "}", "}\ndependencies.side.path = '../side'")
        .and(agent.later())
        .assert_silent();
    agent
        .edit("src/lib.rs", "= 1", "= side::GONE")
        .assert_errors(&["src/lib.rs:1"])
        .assert_has("E0425");
    assert!(!sandbox.path("Cargo.lock").exists() && !sandbox.path("target").exists());
}

#[test]
fn a_crate_that_is_not_downloaded_is_named_and_checking_resumes_after_the_fetch() {
    let sandbox = package(
        "//- ../side/Cargo.toml\npackage = { name = 'side', version = '0.1.0' }\n//- ../side/src/lib.rs",
    );
    sandbox.sh("cd ../side && git init -q && git add -A && git commit -qm start").ok();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let home = sandbox.home.join(".cargo").display().to_string();
    let sandbox = sandbox.with_env("CARGO_HOME", home).with_env("CARGO_NET_OFFLINE", "false");
    let (unreachable, local) = (
        format!("http://{}/side", listener.local_addr().unwrap()),
        format!("file://{}/side", sandbox.root.display()),
    );

    let agent = sandbox.agent(Claude).started();
    let told =
        agent.edit("Cargo.toml", "}", &format!("}}\ndependencies.side.git = '{unreachable}'"));
    told.and(agent.later()).assert_errors(&[]).assert_line(&["not checked", "cargo fetch"]);
    agent.edit("Cargo.toml", &unreachable, &local);
    agent.edit("src/lib.rs", "= 1", "= side::GONE").assert_errors(&[]);
    assert!(listener.accept().is_err(), "the manifest's address was contacted");
    agent.shell("cargo fetch");
    agent.stop().assert_errors(&["src/lib.rs:1"]);
}

#[test]
fn a_side_package_that_is_not_downloaded_holds_only_a_turn_that_writes_in_it() {
    let sandbox = package(
        "
        //- fuzz/Cargo.toml
        package = { name = 'fuzz', version = '0.1.0' }
        dependencies.app.path = '..'
        dependencies.absent.git = 'file:///absent'
        [workspace]
        //- fuzz/src/lib.rs
        pub const RUNS: u32 = 1;
        //- .github/workflows/ci.yml
        on: push
        jobs:
          check:
            runs-on: ubuntu-latest
            steps:
              - run: cargo check
              - run: cargo check
                working-directory: fuzz
        ",
    );
    let agent = sandbox.agent(Claude).started();
    let told = agent.edit("src/lib.rs", "= 1", "= 2").and(agent.later());
    told.assert_has("`cargo fetch` in fuzz");
    agent.stop().assert_silent();
    let told = agent.edit("fuzz/src/lib.rs", "= 1", "= 2").and(agent.stop());
    told.assert_line(&["not checked", "fuzz/src/lib.rs", "`cargo fetch` in fuzz"]);
}

#[test]
fn a_build_finds_native_libraries_through_variables_and_gets_no_secret() {
    let sandbox = package(
        r#"
        //- src/lib.rs
        compile_error!(env!("FOUND"));
        //- build.rs
        use std::{env::var, fs::read_to_string};
        fn main() {
            let header = read_to_string(var("SIDE_DIR").unwrap() + "/include/side.h").unwrap();
            let package = read_to_string(var("PKG_CONFIG_PATH").unwrap() + "/side.pc").unwrap();
            let secrets = std::env::vars().filter(|(_, value)| value.contains("dummy")).count();
            println!("cargo:rustc-env=FOUND={header} {package} {} {secrets}", var("SIDE_STATIC").unwrap());
        }
        "#,
    );
    sandbox.write(sandbox.home.join("side/include/side.h"), "header");
    sandbox.write(sandbox.home.join("other/lib/pkgconfig/side.pc"), "package");
    let home = sandbox.home.display().to_string();
    let mut sandbox = sandbox
        .with_env("SIDE_DIR", format!("{home}/side"))
        .with_env("PKG_CONFIG_PATH", format!("{home}/other/lib/pkgconfig"))
        .with_env("SIDE_STATIC", "1");
    for name in ["DATABASE_URL", "DB_PASS", "GH_PAT", "SENTRY_DSN", "SLACK_WEBHOOK", "STRIPE_SK"] {
        sandbox = sandbox.with_env(name, "dummy");
    }
    sandbox.lsphook(&["check", "src/lib.rs"]).stdout.assert_has("header package 1 0");
}

#[test]
fn an_untested_server_and_one_with_other_settings_are_confined_too() {
    let sandbox = Sandbox::new("//- Gemfile\n//- a.rb\nputs 1")
        .with_config("[servers.ruby-lsp]\nsettings.a = 1");
    let script = "#!/bin/sh\n[ \"$1\" = --version ] && exit\ntouch ../ran\necho 'it has tried' >&2\nexit 1\n";
    sandbox.write_script(sandbox.bin.join("ruby-lsp"), script);
    sandbox.lsphook(&["check", "a.rb"]).assert_code(3).all().assert_lacks("confine = false");
    assert!(!sandbox.path("../ran").exists());
    sandbox.configure("[servers.ruby-lsp]\nconfine = false");
    sandbox.lsphook(&["check", "a.rb"]);
    assert!(sandbox.path("../ran").exists());
}

#[test]
fn a_projects_script_that_is_denied_gives_way_to_the_copy_on_path() {
    let sandbox = Sandbox::new("//- mypy.ini\n[mypy]\n//- a.py\nv: int = 'one'")
        .with_tools(&["mypy", "python3"]);
    sandbox.write_script(".venv/bin/mypy", "#!/bin/sh\nset -e\ntouch ~/ran\n");
    let told = sandbox.lsphook(&["check", "a.py"]).all();
    told.assert_errors(&["a.py:1"]).assert_lacks("confine = false");
}

/// The kernel refuses every rule set, as one without Landlock does.
const NO_LANDLOCK: &str = r#"
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
long syscall(long number, long a, long b, long c, long d, long e, long f) {
  static long (*real)(long, ...);
  if (number == 444) return errno = ENOSYS, -1;
  if (!real) real = dlsym(RTLD_NEXT, "syscall");
  return real(number, a, b, c, d, e, f);
}
"#;

#[test]
fn where_the_kernel_cannot_confine_the_projects_code_waits_for_trust() {
    let sandbox = package("//- src/lib.rs\ncompile_error!(\"cargo ran\");").with_tools(&["as"]);
    sandbox.write("../kernel.c", NO_LANDLOCK);
    sandbox.sh("cc -shared -fPIC -o ../kernel.so ../kernel.c").ok();
    let kernel = sandbox.root.join("kernel.so").display().to_string();
    let sandbox = sandbox.with_env("LD_PRELOAD", kernel);
    let told = sandbox.lsphook(&["--no-broker", "check", "src/lib.rs"]).assert_code(3).all();
    told.assert_line(&["cannot confine", "lsphook trust"]).assert_lacks("cargo ran");
    sandbox.lsphook(&["trust"]).ok();
    sandbox.lsphook(&["--no-broker", "check", "src/lib.rs"]).stdout.assert_has("cargo ran");
}

/// A Go project, and a module proxy in a folder beside it that offers `example.com/side`.
fn with_go_proxy() -> Sandbox {
    let sandbox = Sandbox::new(
        "
        //- go.mod
        module demo

        go 1.21
        //- demo.go
        package demo

        var One int = 1
        //- ../zip/example.com/side@v1.0.0/go.mod
        module example.com/side
        //- ../zip/example.com/side@v1.0.0/side.go
        package side

        const Name = \"side\"
        //- ../proxy/example.com/side/@v/v1.0.0.mod
        module example.com/side
        //- ../proxy/example.com/side/@v/v1.0.0.info
        {\"Version\": \"v1.0.0\"}
        ",
    )
    .with_tools(&["gopls", "python3"]);
    let pack = "import sys, zipfile; archive = zipfile.ZipFile(sys.argv[1], \"w\"); \
        [archive.write(it) for it in sys.argv[2:]]; archive.close()";
    let archive = "../proxy/example.com/side/@v/v1.0.0.zip";
    sandbox.sh(&format!("cd ../zip && python3 -c '{pack}' {archive} */*/*")).ok();
    let proxy = format!("file://{}", sandbox.root.join("proxy").display());
    sandbox.with_env("GOPROXY", proxy).with_env("GOSUMDB", "off").with_env("GOFLAGS", "-modcacherw")
}

#[test]
fn a_go_module_can_be_added_and_one_that_is_missing_is_named() {
    let sandbox = with_go_proxy();
    let agent = sandbox.agent(Claude).started();
    agent.edit("demo.go", "= 1", "= 2").assert_silent();
    agent.shell("go get example.com/side@v1.0.0");
    let user = "package demo\n\nimport \"example.com/side\"\n\nvar Two int = side.Name\n";
    agent.write("user.go", user).and(agent.later()).assert_errors(&["user.go:5"]);
    agent.stop().assert_errors(&["user.go:5"]).assert_lacks("not checked");

    sandbox.lsphook(&["stop"]).ok();
    sandbox.sh("rm -r ~/go").ok();
    sandbox
        .lsphook(&["check"])
        .assert_code(3)
        .all()
        .assert_errors(&[])
        .assert_has("go mod download");
    assert!(!sandbox.home.join("go").exists());
    sandbox.sh("go mod download").ok();
    sandbox
        .lsphook(&["check"])
        .assert_code(1)
        .stdout
        .assert_errors(&["user.go:5"])
        .assert_lacks("not checked");
}

#[test]
fn a_users_file_that_cannot_be_parsed_fails_closed() {
    let sandbox = package("//- src/lib.rs\ncompile_error!(\"cargo ran\");");
    sandbox.write(sandbox.config_file(), "restricted\u{a0}= true\n");
    let output = sandbox.lsphook(&["check", "src/lib.rs"]);
    assert_ne!(output.code, 0, "{output}");
    output.all().assert_lacks("cargo ran");
    let agent = sandbox.agent(Claude);
    let told = agent.start().and(agent.edit("src/lib.rs", "compile", "\ncompile"));
    told.assert_has("config.toml").assert_errors(&[]);
}

#[test]
fn a_compiler_wrapper_that_needs_its_socket_is_left_out() {
    let sandbox = package("//- src/lib.rs\npub const ONE: u8 = GONE;");
    sandbox.write_script("../bin/cache", "#!/bin/sh\necho 'no socket' >&2; exit 2\n");
    sandbox.write(".cargo/config.toml", "build.rustc-wrapper = 'cache'\n");
    sandbox.lsphook(&["check", "src/lib.rs"]).stdout.assert_errors(&["src/lib.rs:1"]);
    sandbox.sh("rm -r .cargo").ok();
    sandbox.lsphook(&["stop"]).ok();
    let sandbox = sandbox.with_env("RUSTC_WRAPPER", "cache");
    sandbox.lsphook(&["check", "src/lib.rs"]).stdout.assert_errors(&["src/lib.rs:1"]);
}
