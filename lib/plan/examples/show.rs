//! Prints the plan of a project, with a fixed list of known tools. `--all` adds tests, installs and the like.
//!
//!     cargo run -p lsphook-plan --example show -- [--all] FOLDER

#[path = "../tests/it/support.rs"]
mod support;

use std::time::Instant;

use lsphook_model::path::AbsPath;
use lsphook_plan::SkipKind;

fn main() -> std::io::Result<()> {
    let (options, folders): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|word| word == "--all");
    let hidden: &[_] =
        if options.is_empty() { &[SkipKind::Other, SkipKind::Test, SkipKind::NoGate] } else { &[] };
    for folder in folders {
        let started = Instant::now();
        let plan = support::plan_of(&AbsPath::current_dir()?.join(&folder), &support::variables());
        println!("== {folder}: {:?}, in {:.1} s", plan.start, started.elapsed().as_secs_f32());
        print!("{}", support::render(&plan, hidden));
    }
    Ok(())
}
