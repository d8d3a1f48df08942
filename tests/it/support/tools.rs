//! Where programs come from. A missing one fails the test; it never skips it.

use std::env;
use std::path::{Path, PathBuf};

/// On every sandbox's PATH, where the system has them. None is a language server or a harness.
pub const BASICS: &str = "awk basename bash cat chmod cmp cp cut date diff dirname echo env false \
    find git grep gzip head id install ln ls mkdir mkfifo mktemp mv nl printf ps pwd readlink \
    realpath rm rmdir sed seq sh sleep sort stat tail tar tee test touch tr true uname uniq wc \
    which xargs";

pub const HOOKS: [&str; 5] = ["session-start", "on-read", "on-write", "on-stop", "session-end"];
/// The product's programs.
pub const BINARIES: [&str; 6] =
    ["lsphook", "session-start", "on-read", "on-write", "on-stop", "session-end"];

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// One of this package's programs, `fake-server` included. `LSPHOOK_BINARIES` names a folder with
/// another build of the product.
pub fn binary(name: &str) -> PathBuf {
    match env::var_os("LSPHOOK_BINARIES").filter(|_| BINARIES.contains(&name)) {
        Some(folder) => Path::new(&folder).join(name),
        None => Path::new(env!("CARGO_BIN_EXE_lsphook")).with_file_name(name),
    }
}

/// Where `tests/tools/install.sh` puts things.
pub fn tools_dir() -> PathBuf {
    let default = || real_home().join(".cache/lsphook-tools");
    env::var_os("LSPHOOK_TOOLS").map_or_else(default, PathBuf::from)
}

/// An installed program: the pinned one, else the one on PATH.
pub fn tool(name: &str) -> PathBuf {
    if BINARIES.contains(&name) || name == "fake-server" {
        return binary(name);
    }
    let pinned = Some(tools_dir().join("bin").join(name)).filter(|path| path.exists());
    // On PATH, Python is often a version manager's shim, which needs the real home.
    let python = || system_tool(name).filter(|_| name == "python3");
    pinned.or_else(python).or_else(|| which::which(name).ok()).unwrap_or_else(|| {
        panic!("`{name}` is not installed. Run tests/run.sh, which installs what the tests need.")
    })
}

pub fn system_tool(name: &str) -> Option<PathBuf> {
    which::which_in(name, Some("/usr/bin:/bin"), "/").ok()
}

/// What must be on PATH for `name` to work.
pub fn companions(name: &str) -> &'static [&'static str] {
    match name {
        "lsphook" => &BINARIES,
        "pyright" => &["pyright-langserver", "node", "python3"],
        "basedpyright" => &["basedpyright-langserver", "node", "python3"],
        "typescript-language-server" | "vtsls" | "tsc" | "tsc7" | "codex" => &["node"],
        "gopls" => &["go"],
        "cargo" | "rust-analyzer" => &["cargo", "rustc", "cc", "ld"],
        _ => &[],
    }
}

/// The variables that let toolchains work from a throwaway home, offline.
pub fn toolchain_environment() -> Vec<(String, String)> {
    let rust_sources = tools_dir().join("rust-src/lib/rustlib/src/rust/library");
    let folders = [
        ("RUSTUP_HOME", real_home().join(".rustup")),
        ("CARGO_HOME", real_home().join(".cargo")),
        ("RUST_SRC_PATH", rust_sources),
        // With an empty cache, gopls takes many seconds over the standard library.
        ("GOCACHE", tools_dir().join("cache/go")),
        ("GOPLSCACHE", tools_dir().join("cache/gopls")),
    ];
    let folders = folders
        .map(|(name, default)| (name, env::var(name).unwrap_or(default.display().to_string())));
    let offline = [("CARGO_NET_OFFLINE", "true"), ("GOPROXY", "off"), ("GOTOOLCHAIN", "local")];
    folders
        .into_iter()
        .chain(offline.map(|(name, value)| (name, value.to_owned())))
        .chain(env::var("RUSTUP_TOOLCHAIN").map(|value| ("RUSTUP_TOOLCHAIN", value)))
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

fn real_home() -> PathBuf {
    env::home_dir().expect("the tests run with a home folder")
}
