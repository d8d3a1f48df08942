//! A throwaway machine: its own home, project, PATH and environment. Nothing of the real user's
//! reaches it but the toolchains, and nothing outlives it.

use std::collections::BTreeMap;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Agent, Fake, Harness, Output, Text, binary, processes, run, tool, tools, tools_dir};

/// So generous that a loaded machine cannot fail a test about what is told, and blind to the
/// machine's own servers. The simulator and `hooks::budgets` have the budgets that users have.
const CONFIG: &str = "
system_servers = false

[policy]
write_budget_ms = 25000
read_budget_ms = 25000
stop_budget_ms = 25000
";

/// With `LSPHOOK_PORTABLE` set, Linux does without what other systems lack.
const PORTABLE: &str = "confine = false\n[broker]\nwatch = false";

const GIT_CONFIG: &str = "
[user]
name = Test
email = test@example.com
[init]
defaultBranch = main
[maintenance]
auto = false
";

pub struct Sandbox {
    /// Holds all the other folders.
    pub root: PathBuf,
    pub home: PathBuf,
    pub project: PathBuf,
    /// The only folder on PATH.
    pub bin: PathBuf,
    environment: BTreeMap<String, String>,
    _temporary: TempDir,
}

impl Sandbox {
    /// A project that is not under git, on a machine with no language server.
    ///
    /// In the fixture, a line `//- path` starts each file, and its indentation is taken off the
    /// lines that follow. `../other/a.py` is a file beside the project.
    pub fn new(fixture: &str) -> Self {
        let temporary = tempfile::Builder::new().prefix("lsphook-test-").tempdir().unwrap();
        let root = temporary.path().canonicalize().unwrap();
        let [home, project, bin, tmp] = ["home", "project", "bin", "tmp"].map(|name| {
            fs::create_dir(root.join(name)).unwrap();
            root.join(name)
        });
        for name in tools::BASICS.split_whitespace() {
            if let Some(program) = tools::system_tool(name) {
                symlink(program, bin.join(name)).unwrap();
            }
        }
        let mut environment = BTreeMap::from_iter(tools::toolchain_environment());
        for (name, folder) in [("HOME", &home), ("PATH", &bin), ("TMPDIR", &tmp)] {
            environment.insert(name.to_owned(), folder.display().to_string());
        }
        let sandbox = Self { root, home, project, bin, environment, _temporary: temporary };
        sandbox.write(sandbox.home.join(".gitconfig"), GIT_CONFIG);
        sandbox.write(sandbox.config_file(), CONFIG);
        if std::env::var_os("LSPHOOK_PORTABLE").is_some() {
            sandbox.configure(PORTABLE);
        }
        sandbox.write_all(fixture);
        sandbox.with_env("LANG", "C.UTF-8").with_env("GIT_CONFIG_NOSYSTEM", "1")
    }

    /// Makes the project a repository, with all its files committed.
    pub fn with_git(self) -> Self {
        self.sh("git init -q && git add -A && git commit -q --allow-empty -m start").ok();
        self
    }

    /// See [`Self::install`].
    pub fn with_tools(self, names: &[&str]) -> Self {
        for name in names {
            self.install(name);
        }
        self
    }

    /// Gives the project its own `node_modules/typescript`, of version 5 or 7.
    pub fn with_typescript(self, major: u32) -> Self {
        self.install_typescript(".", major);
        self
    }

    /// See [`Self::configure`].
    pub fn with_config(self, toml: &str) -> Self {
        self.configure(toml);
        self
    }

    /// Lets a build script wait at a [`super::Gate`] beside the project.
    pub fn with_gates_for_cargo(self) -> Self {
        self.configure(&format!("[servers.cargo]\nallow_write = [{}]", json!(self.root)));
        self
    }

    /// Removes the user's configuration, and with it the generous budgets.
    pub fn without_config(self) -> Self {
        fs::remove_dir_all(self.home.join(".config")).unwrap();
        self
    }

    pub fn with_env(mut self, name: &str, value: impl AsRef<Path>) -> Self {
        self.environment.insert(name.to_owned(), value.as_ref().display().to_string());
        self
    }

    /// Puts a program on PATH, with those it needs. `lsphook` brings the hooks too.
    pub fn install(&self, name: &str) {
        for name in [name].iter().chain(tools::companions(name)) {
            if !self.bin.join(name).exists() {
                symlink(tool(name), self.bin.join(name)).unwrap();
            }
        }
    }

    pub fn install_typescript(&self, folder: &str, major: u32) {
        let (prefix, compiler) = if major == 7 { ("ts7", "tsc7") } else { ("npm", "tsc") };
        let modules = self.path(folder).join("node_modules");
        fs::create_dir_all(modules.join(".bin")).unwrap();
        symlink(tool(compiler), modules.join(".bin/tsc")).unwrap();
        let package = tools_dir().join(prefix).join("node_modules/typescript");
        symlink(package, modules.join("typescript")).unwrap();
        self.install("node");
    }

    pub fn config_file(&self) -> PathBuf {
        self.home.join(".config/lsphook/config.toml")
    }

    /// Merges this into the user's configuration, key by key.
    pub fn configure(&self, toml: &str) {
        let current = fs::read_to_string(self.config_file()).unwrap_or_default();
        let mut config = current.parse().unwrap();
        merge(&mut config, toml.parse().expect("the test's configuration is TOML"));
        self.write(self.config_file(), config.to_string());
    }

    /// Configures the scripted server under the name `fake`, for `*.fake` files.
    pub fn fake(&self, flags: &str) -> Fake {
        self.fake_named("fake", flags)
    }

    /// Configures a scripted server whose name is also its files' extension.
    pub fn fake_named(&self, name: &str, flags: &str) -> Fake {
        let fake = self.unconfigured_fake(name);
        let command = json!(fake.command(flags));
        self.configure(&format!("[servers.{name}]\ncommand = {command}\nextensions = ['{name}']"));
        fake
    }

    /// A scripted server that no configuration names yet. See [`Fake::command`].
    pub fn unconfigured_fake(&self, name: &str) -> Fake {
        Fake::new(self.root.join("fakes").join(name))
    }

    pub fn agent(&self, harness: Harness) -> Agent<'_> {
        Agent::new(self, harness)
    }

    /// Here and below, a relative path is taken from the project.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        let mut joined = self.project.clone();
        for part in path.as_ref().components() {
            match part.as_os_str().to_str() {
                Some(".") => {}
                Some("..") => drop(joined.pop()),
                _ => joined.push(part),
            }
        }
        joined
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.path(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// Writes as a person's editor does: no hook fires.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Writes an executable.
    pub fn write_script(&self, path: impl AsRef<Path>, content: &str) {
        // Another test's fork could inherit a descriptor open for writing, and make the file busy.
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        run(self.command("tee").arg(&path), content).ok();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Builds a library that, once preloaded, denies sockets as a harness's sandbox does.
    pub fn socket_denial(&self) -> PathBuf {
        for name in ["cc", "as", "ld"] {
            self.install(name);
        }
        let source = "#include <errno.h>\nint connect(void) { errno = EPERM; return -1; }\n";
        let library = self.root.join("deny.so");
        let compile = ["-shared", "-fPIC", "-x", "c", "-", "-o"];
        run(self.command("cc").args(compile).arg(&library), source).ok();
        library
    }

    /// Writes each file of a fixture.
    pub fn write_all(&self, fixture: &str) {
        let mut files: Vec<(&str, usize, String)> = Vec::new();
        for line in fixture.trim_end().lines() {
            let indentation = line.len() - line.trim_start().len();
            match (line.trim_start().strip_prefix("//- "), files.last_mut()) {
                (Some(path), _) => files.push((path, indentation, String::new())),
                (None, Some((_, margin, text))) => {
                    text.extend([&line[indentation.min(*margin)..], "\n"]);
                }
                (None, None) => assert!(line.trim().is_empty(), "a fixture starts with `//- path`"),
            }
        }
        for (path, _, text) in files {
            self.write(path, text);
        }
    }

    /// A command in the project, with the sandbox's environment. Give it to [`run`].
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().envs(&self.environment).current_dir(&self.project);
        command
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> Output {
        run(self.command("/bin/sh").args(["-c", script]), "")
    }

    #[track_caller]
    pub fn lsphook(&self, args: &[&str]) -> Output {
        self.run("lsphook", args, "")
    }

    /// Runs one of the product's binaries, with `input` on stdin.
    #[track_caller]
    pub fn run(&self, name: &str, args: &[&str], input: impl AsRef<[u8]>) -> Output {
        run(self.command(binary(name)).args(args), input)
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.lsphook(&["status", "--json"]).json()
    }

    #[track_caller]
    pub fn broker_pid(&self) -> u32 {
        let status = self.status();
        status["pid"].as_u64().unwrap_or_else(|| panic!("no broker is running: {status}")) as u32
    }

    /// Returns once the broker has no work left.
    #[track_caller]
    pub fn settle(&self) {
        self.lsphook(&["status", "--wait"]).ok();
    }

    /// The id and command line of every live process that was started in this sandbox.
    pub fn processes(&self) -> Vec<(u32, String)> {
        processes::with_home(&self.home).into_iter().map(|it| (it.pid, it.command)).collect()
    }

    /// The logs of all brokers and of the hooks.
    pub fn logs(&self) -> Text {
        let mut files = vec![self.runtime_dir().join("hooks.log")];
        files.extend(self.broker_dirs().map(|dir| dir.join("broker.log")));
        let logs = files.iter().filter_map(|file| fs::read(file).ok());
        Text(logs.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect())
    }

    pub fn runtime_dir(&self) -> PathBuf {
        self.home.join(".cache/lsphook")
    }

    fn broker_dirs(&self) -> impl Iterator<Item = PathBuf> {
        fs::read_dir(self.runtime_dir()).into_iter().flatten().flatten().map(|entry| entry.path())
    }

    fn stop_brokers(&self) {
        for root in self.broker_dirs().filter_map(|dir| fs::read_to_string(dir.join("root")).ok()) {
            let mut stop = self.command(binary("lsphook"));
            run(stop.current_dir(&self.root).args(["stop", "--workspace", &root]), "");
        }
        // `stop` cannot name a broker whose workspace is gone or whose state is elsewhere.
        for process in processes::with_home(&self.home) {
            if process.program.ends_with("lsphook") {
                processes::signal(process.pid, Signal::TERM);
            }
        }
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.stop_brokers();
        processes::comes_true(Duration::from_secs(15), || self.processes().is_empty());
        let survivors = self.processes();
        for (pid, _) in &survivors {
            processes::kill(*pid);
        }
        let logs = self.logs();
        if thread::panicking() {
            let lines: Vec<_> = logs.lines().collect();
            eprintln!(
                "-- the end of the logs\n{}",
                lines[lines.len().saturating_sub(60)..].join("\n")
            );
        } else {
            assert!(
                survivors.is_empty(),
                "processes outlived their broker: {survivors:#?}\n{logs}"
            );
            logs.assert_lacks("panicked");
        }
    }
}

fn merge(base: &mut toml::Table, over: toml::Table) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(toml::Value::Table(base)), toml::Value::Table(over)) => merge(base, over),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}
