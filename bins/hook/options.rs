//! A hook's command line. Nothing in it is fatal: a harness may take a failure to mean "block".

use std::ffi::OsString;
use std::path::PathBuf;

use lsphook_adapters::Harness;
use lsphook_model::path::AbsPath;

#[derive(Default)]
pub struct Options {
    pub harness: Option<Harness>,
    pub json: bool,
    pub session: Option<String>,
    pub config: Option<AbsPath>,
    pub files: Vec<PathBuf>,
    pub problems: Vec<String>,
    help: bool,
    version: bool,
}

impl Options {
    pub fn parse(mut arguments: impl Iterator<Item = OsString>) -> Self {
        let mut options = Self::default();
        while let Some(argument) = arguments.next() {
            let Some(flag) = argument.to_str().filter(|text| text.starts_with('-')) else {
                options.files.push(argument.into());
                continue;
            };
            let (flag, attached) = flag
                .split_once('=')
                .map_or((flag, None), |(flag, value)| (flag, Some(value.into())));
            let value = || attached.or_else(|| arguments.next()).unwrap_or_default();
            match flag {
                "--harness" => {
                    let name = value().to_string_lossy().into_owned();
                    options.harness = Harness::named(&name);
                    options.problems.extend(
                        options.harness.is_none().then(|| format!("there is no harness `{name}`")),
                    );
                }
                "--session" => options.session = value().into_string().ok(),
                "--config" => {
                    options.config = AbsPath::current_dir().ok().map(|cwd| cwd.join(value()))
                }
                "--json" => options.json = true,
                "-h" | "--help" => options.help = true,
                "-V" | "--version" => options.version = true,
                "--" => options.files.extend(arguments.by_ref().map(PathBuf::from)),
                _ => options.problems.push(format!("there is no flag `{flag}`")),
            }
        }
        options
    }

    /// The text for `--help` or `--version`.
    pub fn about(&self, name: &str) -> Option<String> {
        if self.version {
            return Some(format!("{name} (lsphook) {}", env!("CARGO_PKG_VERSION")));
        }
        self.help.then(|| {
            format!(
                "One of lsphook's hooks. `lsphook install` registers it with a harness.\n\n\
                 Usage: {name} [--harness NAME] [--config PATH] < PAYLOAD\n       \
                 {name} [--json] [--session ID] [--config PATH] [FILE]...\n\n\
                 Harnesses: {}",
                Harness::ALL.map(Harness::name).join(", ")
            )
        })
    }
}
