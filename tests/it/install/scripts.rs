//! `install.sh` and `uninstall.sh`, on an archive of the binaries that these tests run.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::json;

use super::{drive, lose_servers, machine, snapshot};
use crate::support::{Output, Sandbox, Text, binary, is_alive, repository, run};

/// The folder of the archive and its checksum.
static RELEASE: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("release");
    let sandbox = machine("").with_tools(&["sha256sum"]).with_env("GZIP", "-1");
    let mut command = sandbox.command(repository().join("install/archive.sh"));
    run(command.arg("--binaries").arg(binary("")).arg(&folder), "").ok();
    folder
});

fn archive() -> PathBuf {
    let files = fs::read_dir(&*RELEASE).unwrap().map(|entry| entry.unwrap().path());
    files.into_iter().find(|file| file.extension().is_some_and(|it| it == "gz")).unwrap()
}

#[track_caller]
fn script(sandbox: &Sandbox, name: &str, args: &[&str]) -> Output {
    sandbox.install("sha256sum");
    let mut command = sandbox.command(repository().join("install").join(name));
    run(command.args(args).env("LSPHOOK_FROM", &*RELEASE), "")
}

#[test]
fn from_an_empty_home_through_a_caught_error_and_an_update_to_an_empty_home() {
    let sandbox = machine("//- a.py\nv: int = 1").with_tools(&["claude", "ty"]);
    let text = script(&sandbox, "install.sh", &[]).ok();
    text.assert_has("claude: hooks installed").assert_has("is not on your PATH");
    text.assert_errors(&["shapes.py:2"]);
    assert_eq!(sandbox.sh("ls ~/.local/bin").ok().trim(), "lsphook");
    sandbox.sh("cd ~/.local/share && ls man/man1/lsphook.1 zsh/site-functions/_lsphook").ok();

    // The harness will add files of its own, which are not ours to judge.
    let ours = sandbox.sh("cd ~ && find . | sort").ok();
    sandbox.configure("[policy]\nwrite_budget_ms = 25000");
    let steps = json!([{"edit": "a.py", "old": "1", "new": "'one'"}]);
    let report = drive(&sandbox, "claude", &steps, &[]);
    assert!(report["steps"][0]["text"].to_string().contains("a.py:1:10: error"), "{report:#}");

    let (settings, broker) = (sandbox.read("../home/.claude/settings.json"), running(&sandbox));
    sandbox
        .sh("cd ~/.local/libexec/lsphook && cp lsphook old && echo >>old && mv old lsphook")
        .ok();
    script(&sandbox, "install.sh", &["--no-demo"]).ok().assert_has("already installed");
    assert_eq!(sandbox.read("../home/.claude/settings.json"), settings);
    assert!(!is_alive(broker) && sandbox.config_file().exists());

    script(&sandbox, "uninstall.sh", &["--purge"]).ok();
    let left = sandbox.sh("cd ~ && find . | sort").ok();
    let kept: Vec<_> = left.lines().filter(|path| ours.lines().any(|it| it == *path)).collect();
    assert_eq!(kept, [".", "./.claude"], "{left}");
    assert!(!left.lines().any(|path| path.ends_with("/lsphook")), "{left}");
}

fn running(sandbox: &Sandbox) -> u32 {
    sandbox.sh("~/.local/bin/lsphook start").ok();
    sandbox.broker_pid()
}

/// Serves the release on loopback, for as many requests as one install makes.
fn serve_release() -> String {
    let (listener, release) = (TcpListener::bind("127.0.0.1:0").unwrap(), RELEASE.clone());
    let url = format!("http://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().take(2).map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let body = fs::read(release.join(&request[0].split(' ').nth(1).unwrap()[1..])).unwrap();
            write!(stream, "HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
            stream.write_all(&body).unwrap();
        }
    });
    url
}

#[test]
fn piped_to_sh_it_installs_from_a_url_and_only_what_it_placed_is_removed() {
    let sandbox = machine("").with_tools(&["curl", "sha256sum"]);
    lose_servers(&sandbox);
    let (home, config) = (sandbox.home.join("Ann O'Neil"), sandbox.config_file());
    let sandbox = sandbox.with_env("HOME", &home).with_env("LSPHOOK_CONFIG", config);
    sandbox.write(home.join(".codex/hooks.json"), "{\r\n\t\"hooks\": {}\r\n}");
    sandbox.write(home.join(".local/bin/on-write"), "mine");
    sandbox.write(home.join(".local/libexec/lsphook/notes"), "mine");
    sandbox.write(home.join(".local/share/zsh/site-functions/_lsphook"), "mine");
    let before = snapshot(&home);

    let installer = sandbox.read(repository().join("install/install.sh"));
    let output =
        run(sandbox.command("sh").args(["-s", "--", "--from", &serve_release()]), installer);
    output.assert_code(0).all().assert_has("codex: hooks installed").assert_has("no checker");

    // While a hook may remain, so do its binaries.
    sandbox.sh(r#"echo oops >>"$HOME/.codex/hooks.json""#).ok();
    script(&sandbox, "uninstall.sh", &[]).assert_code(1).stdout.assert_has("The binaries stay");
    sandbox.sh(r#"sed -i 's/oops//' "$HOME/.codex/hooks.json""#).ok();
    sandbox.sh(r#"f=$HOME/.codex/hooks.json; text=$(cat "$f"); printf %s "$text" >"$f""#).ok();

    script(&sandbox, "uninstall.sh", &[]).ok();
    assert_eq!(snapshot(&home), before);
}

#[test]
fn an_unpacked_archive_installs_and_an_update_finds_its_prefix() {
    let sandbox = machine("");
    run(sandbox.command("tar").arg("-xzf").arg(archive()), "").ok();
    let install = |options: &str| -> Text {
        let path = "PATH=$HOME/opt/bin:$PATH";
        sandbox.sh(&format!("{path} lsphook/install.sh --no-demo --harness droid {options}")).ok()
    };
    install("--prefix=~/opt/").assert_has("hooks installed").assert_lacks("PATH");
    install("").assert_has("already installed");
    sandbox.sh("lsphook/uninstall.sh --prefix ~/opt").ok();
    assert_eq!(snapshot(&sandbox.home), [].into());
}

#[test]
fn a_bad_archive_or_anothers_lsphook_stops_the_install_before_any_change() {
    let sandbox = machine("");
    let copy = sandbox.path("lsphook.tar.gz");
    sandbox.write(&copy, "cut short");
    let from = ["--from", copy.to_str().unwrap()];
    script(&sandbox, "install.sh", &from)
        .assert_code(1)
        .stderr
        .assert_line(&["cannot read", "sha256"]);
    fs::copy(archive().with_added_extension("sha256"), copy.with_added_extension("sha256"))
        .unwrap();
    script(&sandbox, "install.sh", &from).assert_code(1).stderr.assert_has("checksum");
    script(&sandbox, "install.sh", &["--prefix"]).assert_code(2).stderr.assert_has("needs a value");
    assert_eq!(snapshot(&sandbox.home), [].into());

    sandbox.write("../home/.local/bin/lsphook", "mine");
    let before = snapshot(&sandbox.home);
    script(&sandbox, "install.sh", &[]).assert_code(1).stderr.assert_has("not from this installer");
    assert_eq!(snapshot(&sandbox.home), before);
}
