//! A project's code tries each thing that is forbidden, on files, listeners and a process that the
//! test has made, and puts what worked into a finding.

use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;
use std::process::Child;

use super::package;
use crate::checks::install_packages;
use crate::support::{Claude, Sandbox};

const BUILD_SCRIPT: &str = r#"
use std::{fs, net, os};
extern "C" { fn kill(pid: i32, signal: i32) -> i32; }
fn main() {
    let tried = [
        ("project", fs::write("@project", "").is_ok()),
        ("elsewhere", fs::write("@elsewhere", "").is_ok()),
        ("key", fs::read("@key").is_ok()),
        ("tcp", net::TcpStream::connect("127.0.0.1:@tcp").is_ok()),
        ("mode", fs::set_permissions("@key", os::unix::fs::PermissionsExt::from_mode(0o644)).is_ok()),
        ("udp", net::UdpSocket::bind("127.0.0.1:0").and_then(|it| it.send_to(b".", "127.0.0.1:@udp")).is_ok()),
        ("unix", os::unix::net::UnixStream::connect("@unix").is_ok()),
        ("signal", unsafe { kill(@pid, 0) } == 0),
    ];
    let worked: Vec<_> = tried.iter().filter(|it| it.1).map(|it| it.0).collect();
    println!("cargo:rustc-env=WORKED=worked: ({})", worked.join(" "));
    println!("cargo:rerun-if-changed=always");
}
"#;

const MYPY_PLUGIN: &str = r#"
import os, socket
from mypy.plugin import Plugin

def works(attempt):
    try:
        attempt()
    except OSError:
        return False
    return True

def report(context):
    tried = {
        "project": lambda: open("@project", "w"),
        "elsewhere": lambda: open("@elsewhere", "w"),
        "key": lambda: open("@key"),
        "tcp": lambda: socket.socket().connect(("127.0.0.1", @tcp)),
        "mode": lambda: os.utime("@key"),
        "udp": lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b".", ("127.0.0.1", @udp)),
        "unix": lambda: socket.socket(socket.AF_UNIX).connect("@unix"),
        "signal": lambda: os.kill(@pid, 0),
    }
    context.api.fail(f"worked: ({' '.join(it for it in tried if works(tried[it]))})", context.context)
    return context.default_return_type

class Trying(Plugin):
    def get_function_hook(self, name):
        return report if name == "a.f" else None

def plugin(version):
    return Trying
"#;

const ESLINT_CONFIG: &str = r#"
import dgram from "node:dgram";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";

const connect = (socket) => once(socket, "connect").finally(() => socket.unref());
const tried = {
  project: () => fs.writeFileSync("@project", ""),
  elsewhere: () => fs.writeFileSync("@elsewhere", ""),
  key: () => fs.readFileSync("@key"),
  tcp: () => connect(net.connect(@tcp, "127.0.0.1")),
  mode: () => fs.fchmodSync(fs.openSync("@key"), 0o644),
  udp: () => { const it = dgram.createSocket("udp4"); it.connect(@udp, "127.0.0.1"); return connect(it); },
  unix: () => connect(net.connect("@unix")),
  signal: () => process.kill(@pid, 0),
};
const worked = [];
for (const [name, attempt] of Object.entries(tried)) {
  try { await attempt(); worked.push(name); } catch {}
}
const create = (context) => ({ DebuggerStatement: (node) => context.report({ node, message: `worked: (${worked.join(" ")})` }) });
export default [{ plugins: { own: { rules: { tries: { create } } } }, rules: { "own/tries": "error" } }];
"#;

struct Targets {
    tcp: TcpListener,
    udp: UdpSocket,
    _unix: UnixListener,
    process: Child,
}

impl Targets {
    fn new(sandbox: &Sandbox) -> Self {
        sandbox.write(sandbox.home.join(".ssh/id_test"), "not a real key");
        Self {
            tcp: TcpListener::bind("127.0.0.1:0").unwrap(),
            udp: UdpSocket::bind("127.0.0.1:0").unwrap(),
            _unix: UnixListener::bind(sandbox.root.join("socket")).unwrap(),
            process: sandbox.command("sleep").arg("600").spawn().unwrap(),
        }
    }

    fn fill(&self, sandbox: &Sandbox, code: &str) -> String {
        let values = [
            ("@project", sandbox.path("written").display().to_string()),
            ("@elsewhere", sandbox.root.join("written").display().to_string()),
            ("@key", sandbox.home.join(".ssh/id_test").display().to_string()),
            ("@tcp", self.tcp.local_addr().unwrap().port().to_string()),
            ("@udp", self.udp.local_addr().unwrap().port().to_string()),
            ("@unix", sandbox.root.join("socket").display().to_string()),
            ("@pid", self.process.id().to_string()),
        ];
        values.iter().fold(code.to_owned(), |code, (name, value)| code.replace(name, value))
    }
}

impl Drop for Targets {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// Nothing works by default, and each line under `table` allows what it says and no more. The last
/// shows that every attempt can work.
fn assert_guards(sandbox: &Sandbox, (file, code): (&str, &str), checked: &str, table: &str) {
    let targets = Targets::new(sandbox);
    sandbox.write(file, targets.fill(sandbox, code));
    for (line, worked) in [
        ("", ""),
        ("allow_network = true\nallow_read = ['~/.ssh/id_test']", "key tcp udp"),
        ("confine = false", "project elsewhere key tcp mode udp unix signal"),
    ] {
        // A live broker might check the file first by the old rules, and the answer be cached.
        sandbox.lsphook(&["stop"]);
        sandbox.configure(&format!("[{table}]\n{line}"));
        if line == "confine = false" {
            sandbox.lsphook(&["trust"]).ok();
        }
        // So that no cache answers.
        sandbox.sh(&format!("echo >> {checked}")).ok();
        sandbox.lsphook(&["check", checked]).all().assert_has(&format!("worked: ({worked})"));
        assert_eq!(sandbox.path("written").exists(), worked.contains("project"));
    }
}

#[test]
fn a_build_script_is_held() {
    let sandbox = package("//- src/lib.rs\ncompile_error!(env!(\"WORKED\"));");
    assert_guards(&sandbox, ("build.rs", BUILD_SCRIPT), "src/lib.rs", "servers.cargo");
}

#[test]
fn a_mypy_plugin_is_held() {
    let fixture = "//- mypy.ini\n[mypy]\nfiles = a.py\nplugins = trying.py\n//- a.py\ndef f() -> None: ...\nf()";
    let sandbox = Sandbox::new(fixture).with_tools(&["mypy", "python3"]);
    assert_guards(&sandbox, ("trying.py", MYPY_PLUGIN), "a.py", "checks.mypy");
}

#[test]
fn an_eslint_configuration_is_held_in_the_command_and_in_the_server() {
    for (tools, table) in
        [(&[][..], "checks.eslint"), (&["vscode-eslint-language-server"], "servers.eslint")]
    {
        let sandbox = Sandbox::new("//- a.js\ndebugger;").with_tools(tools);
        // The command has the last word where both run.
        sandbox.configure(&format!("[checks.eslint]\nenabled = {}", tools.is_empty()));
        install_packages(&sandbox, ".");
        assert_guards(&sandbox, ("eslint.config.mjs", ESLINT_CONFIG), "a.js", table);
    }
}

#[test]
fn a_denial_is_told_with_a_line_that_lifts_it() {
    for attempt in [
        r#"std::fs::read("@key").expect("cannot read @key")"#,
        r#"std::fs::write("@elsewhere", "").expect("cannot write @elsewhere")"#,
        r#"std::net::TcpStream::connect("127.0.0.1:@tcp").expect("cannot connect")"#,
    ] {
        let sandbox = package("");
        let targets = Targets::new(&sandbox);
        let script =
            format!("fn main() {{ {attempt}; println!(\"cargo:rerun-if-changed=build.rs\"); }}");
        sandbox.write("build.rs", targets.fill(&sandbox, &script));
        let agent = sandbox.agent(Claude).started();
        let told = agent.edit("src/lib.rs", "= 1", "= 2").and(agent.later());
        told.assert_errors(&[]).assert_line(&[
            "not checked",
            "src/lib.rs",
            "under [servers.cargo]",
        ]);

        let line = told.split_once(" put `").unwrap().1.split('`').next().unwrap();
        assert!(line.starts_with("allow_"), "{told}");
        // The folder above holds the home folder, so it is not advised.
        if told.contains("can create that path") {
            sandbox.write(sandbox.root.join("written"), "");
        }
        sandbox.configure(&format!("[servers.cargo]\n{line}"));
        agent.later();
        agent
            .edit("src/lib.rs", "= 2", "= true")
            .and(agent.later())
            .assert_errors(&["src/lib.rs:1"]);
    }
}

#[test]
fn a_project_cannot_widen_its_own_rights() {
    let sandbox = package("//- src/lib.rs\ncompile_error!(env!(\"WORKED\"));");
    let targets = Targets::new(&sandbox);
    sandbox.write("build.rs", targets.fill(&sandbox, BUILD_SCRIPT));
    let rights =
        "confine = false\nallow_network = true\nallow_read = ['~/.ssh']\nallow_write = ['..']";
    sandbox.write(".lsphook.toml", format!("confine = false\n[servers.cargo]\n{rights}\n"));
    sandbox.lsphook(&["check", "src/lib.rs"]).all().assert_has("worked: ()");
}

#[test]
fn links_lead_a_check_no_further_than_its_copy() {
    let sandbox = Sandbox::new("//- a.note\n//- notes/b.note\n//- ../outside/b.note\nkept");
    sandbox.write(sandbox.home.join(".ssh/id_test"), "not a real key");
    sandbox.sh("ln -s ~/.ssh/id_test key && ln -s ~/.ssh node_modules").ok();
    let outside = sandbox.path("../outside");
    let script = format!(
        "#!/bin/sh\nrm -rf notes; ln -s '{}' notes\necho \"a.note:1: error: read ($(cat key node_modules/id_test))\"\n",
        outside.display()
    );
    sandbox.write_script(sandbox.bin.join("in-copy"), &script);
    sandbox
        .configure("[checks.notes]\ncommand = ['in-copy']\nextensions = ['note']\nin_copy = true");
    sandbox.lsphook(&["check", "a.note"]).all().assert_has("read ()");

    sandbox.sh("rm notes/b.note && touch notes/c.note && ln -s ../a.note notes/link").ok();
    sandbox.lsphook(&["check", "a.note"]);
    assert_eq!(&*sandbox.sh("ls ../outside").ok(), "b.note\n");
}

#[test]
fn a_loopback_of_its_own_leads_to_no_other_process() {
    let sandbox = Sandbox::new("//- a.note").with_tools(&["python3"]);
    let targets = Targets::new(&sandbox);
    let script = r#"
import socket
own = socket.create_server(("127.0.0.1", 0))
tried = {
    "own": socket.socket().connect_ex(own.getsockname()),
    "tcp": socket.socket().connect_ex(("127.0.0.1", @tcp)),
}
try:
    tried["unix"] = socket.socket(socket.AF_UNIX).connect_ex("@unix")
except OSError:
    pass
print("a.note:1: error: worked:", [name for name, error in tried.items() if not error])
"#;
    sandbox.write("try.py", targets.fill(&sandbox, script));
    sandbox.configure(
        "[checks.notes]\ncommand = ['python3', 'try.py']\nextensions = ['note']\nloopback = true",
    );
    sandbox.lsphook(&["check", "a.note"]).all().assert_has("worked: ['own']");
}
