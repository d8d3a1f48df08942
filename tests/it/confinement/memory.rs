use std::collections::BTreeMap;

use crate::support::{Claude, Sandbox, wait_until};

/// The memory of each live server.
fn sizes(sandbox: &Sandbox) -> BTreeMap<String, u64> {
    let size = |it: &serde_json::Value| {
        Some((it["name"].as_str()?.to_owned(), it["memory_bytes"].as_u64()?))
    };
    sandbox.status()["servers"].as_array().unwrap().iter().filter_map(size).collect()
}

#[test]
fn the_least_recently_used_server_makes_room() {
    let sandbox = Sandbox::new("");
    let _fakes = ["one", "two", "three"].map(|name| sandbox.fake_named(name, ""));
    let agent = sandbox.agent(Claude).started();
    for file in ["a.one", "a.two", "a.three", "b.one"] {
        agent.write(file, "fine\n").and(agent.later()).assert_silent();
    }
    let before = sizes(&sandbox);
    assert!(before.len() == 3 && before.values().all(|bytes| *bytes > 100_000), "{before:?}");

    let budget = before.values().sum::<u64>() - before["two"] / 2;
    sandbox.configure(&format!("[broker]\nmax_memory_bytes = {budget}"));
    agent.write("c.one", "fine\n");
    wait_until("a server has ended", || sizes(&sandbox).len() < 3);
    assert_eq!(Vec::from_iter(sizes(&sandbox).into_keys()), ["one", "three"]);
}

#[test]
fn a_server_that_outgrows_the_budget_twice_is_named() {
    let sandbox = Sandbox::new("").with_config("[broker]\nmax_memory_bytes = 1000");
    let _fake = sandbox.fake("");
    let agent = sandbox.agent(Claude).started();
    let told = ["a.fake", "b.fake", "c.fake"].map(|file| {
        let told = agent.write(file, "fine\n");
        wait_until("the server has ended", || sizes(&sandbox).is_empty());
        told
    });
    let [first, second, third] = told;
    first.and(second).and(third).assert_line(&[
        "not checked",
        "fake",
        "memory budget",
        "max_memory_bytes",
    ]);
}
