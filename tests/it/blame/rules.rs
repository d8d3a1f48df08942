use serde_json::json;

use super::repository;
use crate::support::{Agent, Claude, Sandbox, tool};

const FILES: &str = "
    //- shapes.py
    def area(w: int) -> int:
        return 1
    //- old.py
    print(gone_long_ago)
    //- mine.py
    mine = 1
";
const WIDEN: &str = "sed -i 's/w: int/w: int, h: int/' shapes.py";
const CALL: &str = "printf 'from shapes import area\\narea(1)\\n' > user.py";
const COMMIT: &str = "git add -A && git commit -qm more";

/// The branch `theirs` has an error in `theirs.py`, and whatever `script` adds.
fn with_their_branch(script: &str) -> Sandbox {
    let sandbox = repository(FILES);
    let theirs = format!("echo 'print(their_mistake)' > theirs.py && {script} && {COMMIT}");
    sandbox.sh(&format!("git checkout -qb theirs && {theirs} && git checkout -q main")).ok();
    sandbox
}

/// The command tells of no errors but these, and they hold the turn.
#[track_caller]
fn assert_owns(agent: &Agent<'_>, command: &str, expected: &[&str]) {
    let told = agent.shell(command).and(agent.later());
    assert!(told.errors().iter().all(|it| expected.contains(&it.as_str())), "{command}: {told}");
    told.assert_lacks("unknown origin");
    let held = agent.stop();
    assert!(
        held.errors() == expected && held.is_empty() == expected.is_empty(),
        "{command}: {told}\n-- at the stop\n{held}"
    );
}

#[test]
fn an_error_of_either_side_stays_old_in_a_file_that_the_other_has_renamed() {
    let lines = format!("{CALL} && seq 9 | sed 's/.*/fine_& = &/' >> user.py");
    let (rename, spoil) = ("git mv user.py moved.py", "sed -i '3a print(gone)' user.py");
    for (command, is_during_session) in
        [("git merge -q -m merge theirs", true), ("git rebase -q theirs", false)]
    {
        for [ours, theirs] in [[rename, spoil], [spoil, rename], [rename, WIDEN], [WIDEN, rename]] {
            let sandbox = repository(FILES);
            let branch = format!("git checkout -qb theirs && {theirs} && {COMMIT}");
            sandbox.sh(&format!("{lines} && {COMMIT} && {branch} && git checkout -q main")).ok();
            let early = is_during_session.then(|| sandbox.agent(Claude).started());
            sandbox.sh(&format!("{ours} && {COMMIT}")).ok();
            let agent = early.unwrap_or_else(|| sandbox.agent(Claude).started());
            assert_owns(&agent, &format!("{command} # {ours} against {theirs}"), &[]);
        }
    }
}

#[test]
fn an_error_that_only_the_combination_has_is_the_agents() {
    for command in [
        "git merge -q -m merge theirs",
        "git merge -q --no-commit theirs",
        "git rebase -q theirs",
        "git cherry-pick theirs",
        "git pull -q --rebase . theirs",
        "git config core.logAllRefUpdates false && rm -rf .git/logs && git merge -q -m merge theirs",
    ] {
        let sandbox = with_their_branch(WIDEN);
        sandbox.sh(&format!("{CALL} && {COMMIT}")).ok();
        assert_owns(&sandbox.agent(Claude).started(), command, &["user.py:2"]);
    }
}

#[test]
fn a_merge_does_not_change_who_deleted_a_file() {
    let delete = format!("rm old.py && {COMMIT}");
    let (merge, rewrite) = ("git merge -q -m merge theirs", "echo 'print(gone_long_ago)' > old.py");
    for (agent_deletes, expected) in [(true, &[][..]), (false, &["old.py:1"])] {
        let sandbox = with_their_branch("true");
        let agent = sandbox.agent(Claude).started();
        for (command, is_agents) in [(&*delete, agent_deletes), (merge, !agent_deletes)] {
            if is_agents {
                drop(agent.shell(command))
            } else {
                drop(sandbox.sh(command).ok())
            }
            agent.later().assert_errors(&[]);
        }
        assert_owns(&agent, rewrite, expected);
    }
}

#[test]
fn an_error_that_a_merge_shows_in_its_former_file_stays_old() {
    let sandbox = with_their_branch("true");
    let agent = sandbox.agent(Claude).started();
    let swap = "mv old.py ../kept && mv mine.py old.py && mv ../kept mine.py";
    for command in [swap, COMMIT, "git merge -q -m merge theirs"] {
        agent.shell(command).assert_errors(&[]);
    }
    assert_owns(&agent, swap, &[]);
}

#[test]
fn a_revert_owns_what_it_breaks() {
    let sandbox = repository(FILES);
    let narrow = "sed -i 's/, h: int//' shapes.py";
    sandbox.sh(&[WIDEN, COMMIT, narrow, COMMIT, CALL, COMMIT].join(" && ")).ok();
    assert_owns(&sandbox.agent(Claude).started(), "git revert --no-edit HEAD~", &["user.py:2"]);
}

#[test]
fn an_agents_error_stays_its_own() {
    for (command, place) in [
        ("git commit -qam mine && git rebase -q theirs", "mine.py:1"),
        ("git commit -qam mine && git checkout -qb other", "mine.py:1"),
        ("git stash -q && git checkout -q theirs && git stash pop -q", "mine.py:1"),
        ("git mv mine.py moved.py && git commit -qam moved", "moved.py:1"),
        ("cat mine.py >> old.py && rm mine.py", "old.py:2"),
        ("mv mine.py ../kept && cp ../kept mine.py", "mine.py:1"),
        (
            "git commit -qam mine && git checkout -q theirs && git merge -q -m merge main",
            "mine.py:1",
        ),
    ] {
        // In one call the error is never checked where it was written.
        for is_one_call in [false, true] {
            let sandbox = with_their_branch("true");
            let agent = sandbox.agent(Claude).started();
            let whole = format!("sed -i 's/1/my_mistake/' mine.py && {command}");
            let (first, last) =
                if is_one_call { ("true", &*whole) } else { whole.rsplit_once(" && ").unwrap() };
            for step in first.split(" && ") {
                agent.shell(step).assert_lacks("their_mistake").assert_lacks("gone_long_ago");
            }
            assert_owns(&agent, last, &[place]);
        }
    }
}

#[test]
fn an_old_error_stays_old_when_it_moves_or_is_reworded() {
    let sandbox =
        repository(&format!("{FILES}//- user.py\n    from shapes import area\n    area()"));
    let agent = sandbox.agent(Claude).started();
    assert_owns(&agent, "cat old.py >> mine.py && echo > old.py", &[]);
    assert_owns(&agent, "sed -i 's/area/size/' shapes.py user.py", &[]);
}

#[test]
fn an_error_that_a_person_fixed_is_new_when_the_agent_brings_it_back() {
    let sandbox = repository(FILES);
    let agent = sandbox.agent(Claude).started();
    agent.read("old.py");
    sandbox.write("old.py", "print(1)\n");
    assert_owns(&agent, "echo 'print(gone_long_ago)' > old.py", &["old.py:1"]);
}

#[test]
fn a_checkout_is_known_by_its_content_in_any_kind_of_repository() {
    for (preparation, command) in [
        ("git config core.logAllRefUpdates false && rm -rf .git/logs", "git checkout -q theirs"),
        ("git sparse-checkout set --no-cone '/*' '!old.py'", "git checkout -q theirs"),
        ("git sparse-checkout set --no-cone '/*' '!old.py'", "git sparse-checkout disable"),
        ("echo 'git checkout -q theirs' > ../switch", "sh ../switch"),
        ("jj git init --colocate", "jj new theirs"),
        (
            "jj git init --colocate && jj new && echo 'print(also_theirs)' > b.py && jj bookmark create work && jj new main",
            "jj edit work",
        ),
    ] {
        let sandbox = with_their_branch("true").with_tools(&["jj"]);
        sandbox.sh(preparation).ok();
        let agent = sandbox.agent(Claude).started();
        assert_owns(&agent, command, &[]);
        assert_owns(&agent, "sed -i 's/1/my_mistake/' mine.py", &["mine.py:1"]);
    }
}

#[test]
fn a_repository_may_keep_its_refs_in_a_reftable() {
    let sandbox = with_their_branch(WIDEN);
    sandbox.sh(&format!("ln -sf '{}' ../bin/git", tool("recent-git").display())).ok();
    sandbox.sh(&format!("{CALL} && {COMMIT} && git refs migrate --ref-format=reftable")).ok();
    assert!(sandbox.path(".git/reftable").is_dir());
    sandbox.sh("echo 'print(stashed_mistake)' > mine.py && git stash -q").ok();
    let agent = sandbox.agent(Claude).started();
    for command in ["git checkout -q theirs", "git checkout -q main", "git stash pop -q"] {
        assert_owns(&agent, command, &[]);
    }
    assert_owns(&agent, "git merge -q -m merge theirs", &["user.py:2"]);
}

#[test]
fn an_old_stash_is_searched_if_it_is_named_and_otherwise_the_limit_is_told() {
    let sandbox = repository(FILES);
    let stash = "echo \"print(stashed_$n)\" > new_$n.py && git stash -qu";
    sandbox.sh(&format!("for n in $(seq 10); do {stash}; done")).ok();
    let agent = sandbox.agent(Claude).started();
    assert_owns(&agent, "git stash apply -q stash@{9}", &[]);
    agent.shell("n=8; git stash apply -q $n").assert_has("too many to search");
}

#[test]
fn a_repository_that_is_safe_only_by_the_callers_word_is_read() {
    // Git's own switch for tests, since only root could give the folder away.
    let sandbox = with_their_branch("true").with_env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    sandbox.sh("git config --global safe.directory \"$PWD\"").ok();
    assert_owns(&sandbox.agent(Claude).started(), "git checkout -q theirs", &[]);
}

#[test]
fn a_submodules_errors_come_with_its_commits() {
    let sandbox = repository(&format!("{FILES}//- ../inner/a.py\n    a = 1"));
    let inner =
        format!("git init -q && {COMMIT} && echo 'print(inner_mistake)' >> a.py && {COMMIT}");
    let add = "git -c protocol.file.allow=always submodule add -q ../inner inner";
    sandbox
        .sh(&format!(
            "(cd ../inner && {inner}) && {add} && {COMMIT} && git -C inner checkout -q HEAD~"
        ))
        .ok();
    let agent = sandbox.agent(Claude).started();
    assert_owns(&agent, "git submodule update -q", &[]);
    assert_owns(
        &agent,
        "cd inner && sed -i 's/1/my_mistake/' a.py && git commit -qam mine",
        &["inner/a.py:1"],
    );
}

#[test]
fn a_monitored_command_owns_its_later_writes() {
    let sandbox = repository(FILES);
    let agent = sandbox.agent(Claude).started();
    let mut call = json!({"tool_name": "Monitor", "tool_use_id": "m", "tool_input": {"command": "./generate --watch"}});
    agent.hook("on-write", "PreToolUse", call.clone());
    call["tool_response"] = json!({"taskId": "task"});
    agent.hook("on-write", "PostToolUse", call);
    sandbox.write("mine.py", "mine = my_mistake\n");
    agent.stop().assert_errors(&["mine.py:1"]);
}

#[test]
fn no_number_of_files_or_findings_hides_an_error_or_makes_one_new() {
    let sandbox = repository("");
    for n in 0..1100 {
        let kind = if n == 1007 { "int" } else { "object" };
        sandbox.write(format!("many/m{n}.py"), format!("year: {kind} = 2025\nprint(gone_{n})\n"));
    }
    sandbox.sh(COMMIT).ok();
    let agent = sandbox.agent(Claude).started();
    assert_owns(&agent, "mv many ../many", &[]);
    assert_owns(&agent, "mv ../many many", &[]);
    assert_owns(&agent, "sed -i 's/2025/\"2026\"/' many/*.py", &["many/m1007.py:1"]);
}
