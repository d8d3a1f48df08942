//! Eight sessions work at once in one project of three languages, while servers and the broker are
//! killed. The seed decides the edits and the kills, but not how they interleave.

mod session;

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use proptest::test_runner::{RngAlgorithm, TestRng};
use session::{LANGUAGES, Session};

use crate::support::{Fired, HARNESSES, Sandbox, comes_true, descriptors, kill};

const SESSIONS: usize = 8;
const LATE: Duration = Duration::from_millis(250);
const PROJECT: &str = r#"
    //- pyproject.toml
    [project]
    name = "demo"
    version = "0.1.0"
    //- tsconfig.json
    {"compilerOptions": {"strict": true, "noEmit": true, "lib": ["es5"], "types": []}}
    //- go.mod
    module demo

    go 1.22
"#;

struct Plan {
    seed: u8,
    hooks: usize,
    /// The broker is killed only in the first half of these, so that a leak can show in the second.
    rounds: usize,
    /// On average.
    steps_per_kill: usize,
}

#[derive(Default)]
struct Kills {
    brokers: AtomicUsize,
    servers: AtomicUsize,
}

/// The broker, at rest after a round.
#[derive(Clone, Copy)]
struct Sample {
    megabytes: f64,
    descriptors: usize,
}

struct Figures {
    fired: Vec<Fired>,
    kills: Kills,
    tallies: Vec<session::Tally>,
    /// Of one broker: after the first round in which it is spared, and after the last.
    samples: [Sample; 2],
    left_over: usize,
    took: Duration,
}

fn project() -> Sandbox {
    Sandbox::new(PROJECT).with_tools(&["ty", "gopls"]).with_typescript(7)
}

fn soak(sandbox: &Sandbox, plan: &Plan) -> Figures {
    let (started, fired, kills) = (Instant::now(), Mutex::default(), Kills::default());
    let session = |n: usize| {
        let agent = sandbox.agent(HARNESSES[n % HARNESSES.len()]).recorded_in(&fired);
        let seed = [[plan.seed; 16], [n as u8; 16]].concat();
        Session::new(
            sandbox,
            agent,
            format!("s{n}"),
            TestRng::from_seed(RngAlgorithm::ChaCha, &seed),
        )
    };
    let mut sessions: Vec<_> = (0..SESSIONS).map(session).collect();
    for session in &sessions {
        drop(session.agent.start());
    }
    sandbox.settle();

    let mut samples = Vec::new();
    for round in 1..=plan.rounds {
        let is_done = || fired.lock().unwrap().len() >= plan.hooks * round / plan.rounds;
        let spares_broker = round > plan.rounds / 2;
        let work = |session: &mut Session<'_>| {
            while !is_done() {
                thread::scope(|scope| {
                    if session.below(plan.steps_per_kill) == 0 {
                        let delay = Duration::from_millis(session.below(50) as u64);
                        let victim = session.below(if spares_broker { 3 } else { 6 });
                        let kills = &kills;
                        scope.spawn(move || strike(sandbox, delay, victim, kills));
                    }
                    session.step();
                });
            }
        };
        thread::scope(|scope| {
            for session in &mut sessions {
                drop(scope.spawn(|| work(session)));
            }
        });
        // This also brings back whatever was killed last.
        let files = LANGUAGES.map(|language| sessions[0].own(language.user));
        sandbox.lsphook(&["check", &files[0], &files[1], &files[2]]).assert_code(1);
        sandbox.settle();
        for session in &mut sessions {
            session.collect();
        }
        eprintln!("round {round} of {} ended at {:.0?}", plan.rounds, started.elapsed());
        if spares_broker {
            samples.push((sandbox.broker_pid(), sample(sandbox)));
        }
    }
    let ((first_pid, first), (last_pid, last)) = (samples[0], samples[samples.len() - 1]);
    assert_eq!(first_pid, last_pid, "the broker died by itself");

    let check = sandbox.lsphook(&["check", "--limit", "1000"]).stdout;
    let expected: usize = sessions.iter().map(Session::errors).sum();
    assert_eq!(check.errors().len(), expected, "the model is wrong, or the check:\n{check}");
    for session in &sessions {
        session.agent.end();
    }
    sandbox.lsphook(&["stop"]).ok();
    comes_true(Duration::from_secs(15), || sandbox.processes().is_empty());
    Figures {
        tallies: sessions.into_iter().map(|session| session.tally).collect(),
        fired: fired.into_inner().unwrap(),
        kills,
        samples: [first, last],
        left_over: sandbox.processes().len(),
        took: started.elapsed(),
    }
}

/// Kills the server with this index, or else the broker. The delay lands it inside a hook.
fn strike(sandbox: &Sandbox, delay: Duration, victim: usize, kills: &Kills) {
    thread::sleep(delay);
    // Another strike may have taken the broker away.
    let output = sandbox.lsphook(&["status", "--json"]);
    let status: serde_json::Value = output.stdout.parse().unwrap_or_default();
    let (pid, count) = match status["servers"].get(victim) {
        Some(server) => (&server["pid"], &kills.servers),
        None if victim >= LANGUAGES.len() => (&status["pid"], &kills.brokers),
        None => return,
    };
    if let Some(pid) = pid.as_u64() {
        kill(pid as u32);
        count.fetch_add(1, Ordering::Relaxed);
    }
}

fn sample(sandbox: &Sandbox) -> Sample {
    let megabytes = sandbox.status()["memory_bytes"].as_f64().unwrap() / 1e6;
    Sample { megabytes, descriptors: descriptors(sandbox.broker_pid()) }
}

/// The default one.
fn budget(fired: &Fired) -> Duration {
    Duration::from_secs(match &*fired.hook {
        "on-read" => 1,
        "on-stop" => 30,
        _ => 3,
    })
}

impl Figures {
    fn hooks(&self, counts: impl Fn(&Fired) -> bool) -> usize {
        self.fired.iter().filter(|fired| counts(fired)).count()
    }

    fn late(&self) -> usize {
        self.hooks(|fired| fired.took > budget(fired) + LATE)
    }

    fn sum(&self, count: impl Fn(&session::Tally) -> usize) -> usize {
        self.tallies.iter().map(count).sum()
    }

    fn print(&self) {
        let mut times: Vec<_> = self.fired.iter().map(|fired| fired.took.as_millis()).collect();
        times.sort_unstable();
        let [median, tail, most] = [50, 99, 100].map(|it| times[(times.len() - 1) * it / 100]);
        let overrun = self.fired.iter().map(|it| it.took.saturating_sub(budget(it))).max().unwrap();
        let [first, last] = self.samples;
        let (made, prompt) = (self.sum(|it| it.made), self.sum(|it| it.prompt));
        println!("| Measure | Result |\n|---|---|");
        let row = |name: &str, value: &dyn std::fmt::Display| println!("| {name} | {value} |");
        row("Hook calls", &format!("{} in {} s", times.len(), self.took.as_secs()));
        row(
            "Killed",
            &format!("{:?} servers, {:?} brokers", self.kills.servers, self.kills.brokers),
        );
        row("Non-zero exits", &self.hooks(|fired| fired.code != 0));
        row("Invalid outputs", &self.hooks(|fired| !fired.valid));
        row("Hooks over 250 ms past their budget", &self.late());
        row("Furthest past a budget", &format!("{} ms", overrun.as_millis()));
        row("Hook time: median, 99th percentile, longest", &format!("{median}, {tail}, {most} ms"));
        row("Errors made", &format!("{made}, of which {prompt} were told in the same tool result"));
        row("Stale errors", &self.sum(|it| it.stale));
        row("Lost errors", &self.sum(|it| it.lost));
        row("Errors back before their fix was checked", &self.sum(|it| it.excused));
        row("Errors told twice", &self.sum(|it| it.repeated));
        row("Processes left over", &self.left_over);
        row(
            "Broker's memory",
            &format!("{:.1} MB, then {:.1} MB", first.megabytes, last.megabytes),
        );
        row("Broker's descriptors", &format!("{}, then {}", first.descriptors, last.descriptors));
    }

    /// All that does not depend on the machine's speed.
    fn assert_sound(&self) {
        assert_eq!(self.sum(|it| it.stale + it.lost), 0, "errors were stale or lost");
        assert_eq!(self.hooks(|fired| fired.code != 0 || !fired.valid), 0);
        assert_eq!(self.left_over, 0);
        let kills = [&self.kills.servers, &self.kills.brokers].map(|it| it.load(Ordering::Relaxed));
        assert!(kills.iter().sum::<usize>() > 0, "nothing was killed");
        let [first, last] = self.samples;
        assert!(last.descriptors <= first.descriptors + 2, "the broker's descriptors grow");
    }
}

#[test]
fn in_brief() {
    let figures = soak(&project(), &Plan { seed: 1, hooks: 600, rounds: 4, steps_per_kill: 20 });
    figures.print();
    figures.assert_sound();
}

#[test]
#[ignore = "takes minutes, and judges times: run tests/soak/run.sh on a quiet machine"]
fn in_full() {
    let seed = std::env::var("LSPHOOK_SOAK_SEED").map_or(1, |seed| seed.parse().expect("0 to 255"));
    let plan = Plan { seed, hooks: 10_000, rounds: 20, steps_per_kill: 40 };
    let sandbox = project().without_config();
    let figures = soak(&sandbox, &plan);
    figures.print();
    figures.assert_sound();
    assert_eq!(figures.late(), 0);
    let [first, last] = figures.samples;
    assert!(last.megabytes <= first.megabytes * 1.25, "the broker's memory grows");
}
