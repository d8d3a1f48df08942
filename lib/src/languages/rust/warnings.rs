//! Whether the variables that CI sets have the compiler fail on warnings.

use std::sync::LazyLock;

use lsphook_model::path::AbsPath;
use regex::Regex;

use crate::tools::scripts::{Invocation, any_line};
use crate::tools::survey::Survey;

/// One script may set a variable for what another runs, so it counts for every build. Only one
/// that is set for a single run of Clippy does not.
pub(super) fn fail_every_build(survey: &Survey, root: &AbsPath) -> bool {
    any_line(survey, root, |line| {
        are_denied(&line.words) && !line.words.iter().any(|it| it == "clippy")
    })
}

pub(super) fn fail(run: &Invocation) -> bool {
    are_denied(&run.lead)
}

fn are_denied(words: &[String]) -> bool {
    // A capital that is no flag starts the name of another variable.
    static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
        let by_flag = r"RUSTFLAGS(?:[^A-Z]|-[A-Z])*?(?:-D ?|--deny[ =])warnings";
        Regex::new(&format!(r"{by_flag}|CARGO_BUILD_WARNINGS\W+deny")).expect("it is valid")
    });
    DENIAL.is_match(&words.join(" "))
}
