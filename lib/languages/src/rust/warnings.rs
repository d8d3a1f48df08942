//! What the variables that CI sets have the compiler make of warnings.
//!
//! One script may set a variable for what another runs, so it counts for every build. Only one
//! that is set for a single run of Clippy does not.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use lsphook_model::path::AbsPath;
use regex::Regex;

use lsphook_tools::scripts::read_lines;
use lsphook_tools::survey::Survey;

pub(super) const LEVELS: [&str; 7] = ["-A", "-W", "-D", "--allow", "--warn", "--deny", "--forbid"];
const CFG: &str = "--cfg";
pub(super) const ALL_WARNINGS: &str = "warnings";

/// What one line of a script sets.
#[derive(Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Setting {
    pub fails_on_warnings: bool,
    /// Those that give a named lint its level, in their order, each with that name.
    pub levels: Vec<[String; 2]>,
    pub cfgs: Vec<[String; 2]>,
}

impl Setting {
    pub fn read(words: &[String]) -> Self {
        // A capital that is no flag starts the name of another variable.
        static VALUE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"RUSTFLAGS(?:-[A-Z]|[^A-Z])*").expect("it is valid"));
        static FLAG: LazyLock<Regex> = LazyLock::new(|| {
            let flags = [&LEVELS[..], &[CFG]].concat().join("|");
            Regex::new(&format!(r#"\B({flags})[ =]?([[:word:]][[:word:]:="-]*)"#))
                .expect("it is valid")
        });
        static OWN_VARIABLE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"CARGO_BUILD_WARNINGS\W+deny").expect("it is valid"));
        let line = words.join(" ");
        let flags = VALUE.find_iter(&line).flat_map(|value| FLAG.captures_iter(value.as_str()));
        let flags = flags.map(|it| it.extract().1.map(String::from));
        let (cfgs, mut levels): (Vec<_>, Vec<_>) = flags.partition(|[flag, _]| flag == CFG);
        let last_for_all = levels.extract_if(.., |[_, lint]| lint == ALL_WARNINGS).last();
        let is_denied = last_for_all.is_some_and(|[level, _]| level == "-D" || level == "--deny");
        Self { fails_on_warnings: is_denied || OWN_VARIABLE.is_match(&line), levels, cfgs }
    }

    /// Only a build that gets its flags can tell which warnings it allows.
    pub fn fails_on_any_warning(&self) -> bool {
        let allows = |[level, _]: &[String; 2]| level == "-A" || level == "--allow";
        self.fails_on_warnings && !self.levels.iter().any(allows)
    }
}

/// Those for every build.
pub(super) fn settings(survey: &Survey, root: &AbsPath) -> BTreeSet<Setting> {
    let settings = read_lines(survey, root, |line| {
        let is_general = !line.words.iter().any(|it| it == "clippy");
        let setting = is_general.then(|| Setting::read(&line.words));
        setting.filter(|it| it.fails_on_warnings || !it.levels.is_empty())
    });
    BTreeSet::from_iter(settings)
}
