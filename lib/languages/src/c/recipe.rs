//! The options with which a build system is asked for compile commands: CI's, or the user's.

use std::collections::BTreeMap;

use lsphook_model::path::AbsPath;
use lsphook_tools::step::{Step, values, without_flags};
use lsphook_workspace::config::read_text;
use serde::{Deserialize, Serialize};

pub const CMAKE_CACHE: &str = "CMakeCache.txt";
pub const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

/// They choose the folders and the generator, or put a cache before the compiler.
const DROPPED_BY_CMAKE: [&str; 9] =
    ["-B=", "-B*", "-S=", "-S*", "-G=", "-G*", "--fresh", "-D*_LAUNCHER*", "-DCMAKE_MAKE_PROGRAM*"];
const DROPPED_BY_MESON: [&str; 4] = ["--backend=", "--reconfigure", "--wipe", "--wrap-mode="];
/// Any other long option of Meson's takes a value.
const MESON_SWITCHES: [&str; 6] =
    ["--errorlogs", "--fatal-meson-warnings", "--stdsplit", "--strip", "--vsenv", "--werror"];
const COMPILER_VARIABLES: [&str; 4] = ["CC", "CXX", "-DCMAKE_C_COMPILER", "-DCMAKE_CXX_COMPILER"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum System {
    CMake,
    Meson,
    Make,
}

impl System {
    pub const ALL: [Self; 3] = [Self::CMake, Self::Meson, Self::Make];

    /// Also the name of the check that tells why it does not configure.
    pub fn program(self) -> &'static str {
        match self {
            Self::CMake => "cmake",
            Self::Meson => "meson",
            Self::Make => "make",
        }
    }

    pub fn file_in(self, folder: &AbsPath) -> Option<AbsPath> {
        let names: &[&str] = match self {
            Self::CMake => &["CMakeLists.txt"],
            Self::Meson => &["meson.build"],
            Self::Make => &MAKEFILES,
        };
        names.iter().map(|name| folder.join(name)).find(|file| file.is_file())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipe {
    pub system: System,
    /// The folder with the top build file.
    pub source: AbsPath,
    pub options: Vec<String>,
    pub env: BTreeMap<String, String>,
}

impl Recipe {
    pub fn plain(system: System, source: AbsPath) -> Self {
        Self { system, source, options: Vec::new(), env: BTreeMap::new() }
    }

    /// `None` for a command that only builds what another has configured.
    pub fn of_step(step: &Step) -> Option<Self> {
        let program = step.command.words[0].as_str();
        let system = System::ALL.into_iter().find(|system| system.program() == program)?;
        let (source, options) = match system {
            System::CMake => cmake_call(&step.folder, &step.arguments)?,
            System::Meson => meson_call(&step.folder, &step.arguments)?,
            System::Make => make_call(&step.folder, &step.arguments),
        };
        Some(Self { system, source, options, env: step.env.clone() })
    }

    /// As the user has configured this build folder.
    pub fn of_build_folder(folder: &AbsPath, root: &AbsPath) -> Option<Self> {
        if let Ok(text) = read_text(&folder.join("meson-private/cmd_line.txt")) {
            System::Meson.file_in(root)?;
            let lines = text.lines().skip_while(|line| *line != "[options]").skip(1);
            let settings = lines.map_while(|line| line.split_once(" = "));
            let options = settings.map(|(name, value)| format!("-D{name}={value}")).collect();
            return Some(Self { options, ..Self::plain(System::Meson, root.clone()) });
        }
        let cache = read_text(&folder.join(CMAKE_CACHE)).ok()?;
        let mut source = None;
        let mut options = Vec::new();
        let entries = cache.lines().filter(|line| !line.starts_with(['#', '/']));
        for (name, value) in entries.filter_map(|line| line.split_once('=')) {
            match name.rsplit_once(':') {
                Some(("CMAKE_HOME_DIRECTORY", _)) => source = AbsPath::new(value),
                None | Some((_, "INTERNAL" | "STATIC") | ("FETCHCONTENT_BASE_DIR", _)) => {}
                Some(_) if value.ends_with("NOTFOUND") => {}
                Some(_) => options.push(format!("-D{name}={value}")),
            }
        }
        let source = source.map(|source| source.canonical()).filter(|top| top.starts_with(root))?;
        let options = without_flags(&options, &DROPPED_BY_CMAKE);
        Some(Self { options, ..Self::plain(System::CMake, source) })
    }

    /// Leaves out each choice of a compiler that `is_installed` denies, and gives those compilers.
    pub fn drop_missing_compilers(&mut self, is_installed: impl Fn(&str) -> bool) -> Vec<String> {
        let mut missing = Vec::new();
        let mut keeps = |name: &str, value: &str| {
            let name = name.split(':').next().unwrap_or(name);
            // A cache may come first, as in `ccache gcc`.
            let mut programs = value.split_whitespace().filter(|word| !word.starts_with('-'));
            let is_missing = COMPILER_VARIABLES.contains(&name) && !programs.all(&is_installed);
            if is_missing {
                missing.push(value.to_owned());
            }
            !is_missing
        };
        self.env.retain(|name, value| keeps(name, value));
        self.options.retain(|word| word.split_once('=').is_none_or(|(name, to)| keeps(name, to)));
        missing
    }

    fn mentions(&self, texts: &[&str]) -> bool {
        let mut words = self.options.iter().chain(self.env.values());
        words.any(|word| texts.iter().any(|text| word.to_lowercase().contains(text)))
    }

    pub fn is_for_another_machine(&self) -> bool {
        self.mentions(&["toolchain", "--cross-file", "cmake_system_name", "mingw", "-m32"])
    }

    pub fn has_fatal_warnings(&self) -> bool {
        self.mentions(&["werror", "as_error"])
    }
}

fn cmake_call(folder: &AbsPath, arguments: &[String]) -> Option<(AbsPath, Vec<String>)> {
    if arguments.iter().any(|word| word == "--build") {
        return None;
    }
    let joined = arguments.iter().find_map(|word| word.strip_prefix("-S"));
    let named = values(arguments, &["-S"]).first().copied().or(joined);
    let mut source = folder.join(named.unwrap_or("."));
    let mut options = Vec::new();
    let mut words = without_flags(arguments, &DROPPED_BY_CMAKE).into_iter();
    while let Some(word) = words.next() {
        if ["-D", "-U"].contains(&word.as_str()) {
            options.push(word + &words.next()?);
        } else if !word.starts_with('-') && System::CMake.file_in(&folder.join(&word)).is_some() {
            source = folder.join(word);
        } else {
            options.push(word);
        }
    }
    Some((source, options))
}

fn meson_call(folder: &AbsPath, arguments: &[String]) -> Option<(AbsPath, Vec<String>)> {
    if ["compile", "test"].contains(&arguments.first()?.as_str()) {
        return None;
    }
    let mut source = folder.clone();
    let mut options = Vec::new();
    let mut words = without_flags(arguments, &DROPPED_BY_MESON).into_iter();
    while let Some(word) = words.next() {
        if word.starts_with('-') {
            let is_long = word.starts_with("--") && !word.contains('=');
            let takes_value = word == "-D" || (is_long && !MESON_SWITCHES.contains(&word.as_str()));
            options.push(word);
            if takes_value {
                options.extend(words.next());
            }
        } else if System::Meson.file_in(&folder.join(&word)).is_some() {
            source = folder.join(word);
        }
    }
    Some((source, options))
}

fn make_call(folder: &AbsPath, arguments: &[String]) -> (AbsPath, Vec<String>) {
    let named = values(arguments, &["-C", "--directory"]);
    let source = named.into_iter().fold(folder.clone(), |outer, inner| outer.join(inner));
    let mut options = without_flags(arguments, &["-C=", "--directory=", "-j*", "--jobs", "-s"]);
    // It is the value of `-j`.
    options.retain(|word| word.parse::<u32>().is_err());
    (source, options)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn a_call_keeps_its_options_and_loses_its_build_folder() {
        let scratch = tempfile::tempdir().unwrap();
        let top = AbsPath::new(scratch.path()).unwrap();
        for name in ["CMakeLists.txt", "meson.build"] {
            std::fs::write(top.join(name), "").unwrap();
        }
        let build = top.join("build");
        let expected = |options| Some((top.clone(), words(options)));
        assert_eq!(cmake_call(&build, &words("-G Ninja -D A=1 ..")), expected("-DA=1"));
        assert_eq!(cmake_call(&top, &words("-S. -B out --preset ci")), expected("--preset ci"));
        assert_eq!(cmake_call(&top, &words("--build out")), None);
        let meson = words("setup --werror out --buildtype plain -Da=1 ..");
        assert_eq!(meson_call(&build, &meson), expected("--werror --buildtype plain -Da=1"));
        assert_eq!(make_call(&top, &words("-j 4 -C build A=1 all")), (build, words("A=1 all")));
    }
}
