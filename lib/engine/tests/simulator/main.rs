//! Drives the core through seeded histories in a model world, and checks its promises against an
//! oracle that shares no code with it. A failure is shrunk, and printed as a history.
//!
//! `LSPHOOK_HISTORIES=100000` runs more, and `LSPHOOK_HISTORIES=17..18` just one.

mod agent;
mod broker;
mod desk;
mod history;
mod oracle;
mod project;
mod world;

use std::ops::Range;
use std::thread;

use history::{History, Layout};
use world::World;

const MOST_SHOWN: usize = 5;

fn seeds(layout: Layout) -> Range<u64> {
    let usual = if layout == Layout::Flat { "10000" } else { "4000" };
    let given = std::env::var("LSPHOOK_HISTORIES").unwrap_or(usual.to_owned());
    let (first, end) = given.split_once("..").unwrap_or(("0", &given));
    first.parse().unwrap()..end.parse().unwrap()
}

/// The shortest history that still fails when any one part is left out.
fn shrink(mut history: History) -> History {
    while let Some(simpler) = history.simpler().find(|simpler| World::run(simpler).is_err()) {
        history = simpler;
    }
    history
}

#[test]
fn every_history_keeps_the_promises() {
    run_histories(Layout::Flat);
}

#[test]
fn every_history_in_packages_keeps_them() {
    run_histories(Layout::Packages);
}

fn run_histories(layout: Layout) {
    let workers = thread::available_parallelism().map_or(1, usize::from);
    let run_share = |worker| {
        let share = seeds(layout).skip(worker).step_by(workers);
        Vec::from_iter(
            share.map(|seed| World::run(&History::random(seed, layout)).map_err(|_| seed)),
        )
    };
    let (mut totals, mut failed) = (oracle::Totals::default(), Vec::new());
    thread::scope(|scope| {
        let shares = Vec::from_iter((0..workers).map(|n| scope.spawn(move || run_share(n))));
        for outcome in shares.into_iter().flat_map(|share| share.join().unwrap()) {
            match outcome {
                Ok(more) => totals += more,
                Err(seed) => failed.push(seed),
            }
        }
    });
    for seed in failed.iter().take(MOST_SHOWN) {
        let history = shrink(History::random(*seed, layout));
        println!("history {seed}, shrunk:\n{history}\n{}\n", World::run(&history).unwrap_err());
    }
    assert!(failed.is_empty(), "these histories break a promise: {failed:?}");
    println!("{totals:?}");
    // An oracle that doubted everything would pass any engine. Packages hide far more errors.
    let least_ratio = if layout == Layout::Flat { 3 } else { 1 };
    let is_strict = totals.certain > least_ratio * totals.uncertain;
    assert!(seeds(layout).count() < 100 || is_strict, "{totals:?}");
}

#[test]
fn rare_histories_beyond_those_keep_them_too() {
    const SEEDS: [u64; 16] = [
        16_816, 17_286, 25_756, 33_993, 39_761, 40_855, 42_814, 43_110, 53_028, 53_048, 56_748,
        57_004, 59_555, 46_843, 62_658, 72_744,
    ];
    for seed in SEEDS {
        if let Err(failure) = World::run(&History::random(seed, Layout::Flat)) {
            panic!("history {seed}:\n{failure}");
        }
    }
}
