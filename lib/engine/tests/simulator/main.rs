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

use history::History;
use world::World;

const HISTORIES: u64 = 10_000;
const MOST_SHOWN: usize = 5;

fn seeds() -> Range<u64> {
    let given = std::env::var("LSPHOOK_HISTORIES").unwrap_or(HISTORIES.to_string());
    let (first, end) = given.split_once("..").unwrap_or(("0", &given));
    first.parse().unwrap()..end.parse().unwrap()
}

/// The shortest history that still fails when any one part is left out.
fn shrink(mut history: History) -> History {
    while let Some(simpler) = history.simpler().find(|it| World::run(it).is_err()) {
        history = simpler;
    }
    history
}

#[test]
fn every_history_keeps_the_promises() {
    let workers = thread::available_parallelism().map_or(1, usize::from);
    let run_share = |worker| {
        let share = seeds().skip(worker).step_by(workers);
        Vec::from_iter(share.map(|seed| World::run(&History::random(seed)).map_err(|_| seed)))
    };
    let (mut totals, mut failed) = (oracle::Totals::default(), Vec::new());
    thread::scope(|scope| {
        let shares = Vec::from_iter((0..workers).map(|it| scope.spawn(move || run_share(it))));
        for outcome in shares.into_iter().flat_map(|share| share.join().unwrap()) {
            match outcome {
                Ok(more) => totals += more,
                Err(seed) => failed.push(seed),
            }
        }
    });
    for seed in failed.iter().take(MOST_SHOWN) {
        let history = shrink(History::random(*seed));
        println!("history {seed}, shrunk:\n{history}\n{}\n", World::run(&history).unwrap_err());
    }
    assert!(failed.is_empty(), "these histories break a promise: {failed:?}");
    println!("{totals:?}");
    // An oracle that doubted everything would pass any core.
    assert!(seeds().count() < 100 || totals.certain > 3 * totals.uncertain, "{totals:?}");
}

#[test]
fn rare_histories_beyond_those_keep_them_too() {
    const SEEDS: [u64; 16] = [
        16_816, 17_286, 25_756, 33_993, 39_761, 40_855, 42_814, 43_110, 53_028, 53_048, 56_748,
        57_004, 59_555, 46_843, 62_658, 72_744,
    ];
    for seed in SEEDS {
        if let Err(failure) = World::run(&History::random(seed)) {
            panic!("history {seed}:\n{failure}");
        }
    }
}
