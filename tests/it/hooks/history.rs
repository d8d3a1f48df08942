//! Git moves many files at once. What comes with other people's commits is not the agent's.

use super::python;
use crate::support::{Claude, Codex, Droid, Sandbox};

/// The branch `theirs` changes 300 files, and breaks each.
fn with_their_branch() -> Sandbox {
    let sandbox = python("//- mine.py\nmine: int = 1");
    let write_all = |sandbox: &Sandbox, text| {
        for n in 0..300 {
            sandbox.write(format!("lib/m{n}.py"), text);
        }
    };
    write_all(&sandbox, "v: int = 1\n");
    let sandbox = sandbox.with_git();
    sandbox.sh("git checkout -qb theirs").ok();
    write_all(&sandbox, "v: int = 'theirs'\n");
    let commit = "git -c user.name=Other -c user.email=other@example.com commit -qam theirs";
    let earlier = "GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000'";
    sandbox.sh(&format!("{earlier} {commit} && git checkout -q main")).ok();
    sandbox
}

#[test]
fn a_checkout_merge_or_pull_gives_at_most_a_short_summary() {
    for command in
        ["git checkout -q theirs", "git merge -q --no-ff -m merge theirs", "git pull -q . theirs"]
    {
        let sandbox = with_their_branch();
        let agent = sandbox.agent(Codex).started();
        let told = agent.shell(command).and(agent.later());
        told.assert_errors(&[]).assert_lacks("new error");
        assert!(told.len() < 500, "{command}: {told}");
        agent
            .edit("lib/m7.py", "'theirs'", "'theirs'\nprint(gone)")
            .assert_errors(&["lib/m7.py:2"]);
        agent.stop().assert_errors(&["lib/m7.py:2"]);
    }
}

#[test]
fn the_agents_own_error_is_still_its_own_after_a_merge() {
    let sandbox = with_their_branch();
    let agent = sandbox.agent(Claude).started();
    agent.edit("mine.py", "1", "'one'").assert_errors(&["mine.py:1"]);
    agent.shell("git commit -qam mine && git merge -q -m merge theirs").assert_errors(&[]);
    agent.stop().assert_errors(&["mine.py:1"]);
}

#[test]
fn a_merge_that_stops_short_of_its_commit_brings_nobodys_errors() {
    let sandbox = with_their_branch();
    sandbox.sh("echo 'v: int = 2' > lib/m7.py && git commit -qam ours").ok();
    let agent = sandbox.agent(Codex).started();
    let told = agent.shell("git merge -q theirs || true").and(agent.later());
    told.assert_errors(&[]).assert_line(&["lib/m7.py", "conflict"]);
    agent.shell("git checkout -q --theirs lib/m7.py").assert_lacks("lib/m8.py");
    agent.shell("git merge --abort && git merge -q --squash -X theirs theirs");
    agent.stop().assert_lacks("lib/m8.py");
}

#[test]
fn an_edit_that_the_same_command_commits_is_the_agents() {
    let sandbox = python("//- a.py\na: int = 1").with_git();
    let agent = sandbox.agent(Droid).started();
    agent.shell("sed -i 's/1/gone/' a.py && git commit -qam edit").assert_errors(&["a.py:1"]);
}

#[test]
fn a_stash_and_its_return_change_nobodys_errors() {
    let sandbox =
        python("//- a.py\na: int = 'committed'\n//- b.py\nb: int = 1\n//- c.py\nc: int = 1");
    let sandbox = sandbox.with_git();
    sandbox.write("c.py", "c: int = 'left by a person'\n");
    let agent = sandbox.agent(Droid).started();
    agent.edit("a.py", "'committed'", "1").assert_errors(&[]);
    agent.edit("b.py", "1", "'mine'").assert_errors(&["b.py:1"]);
    agent.shell("git stash -q").assert_errors(&[]);
    agent.shell("git stash pop -q").assert_lacks("c.py");
    agent.stop().assert_errors(&["b.py:1"]);
}

const COMMITTED: &str = "
    //- shapes.py
    def area(w: int) -> int:
        return w
    //- report.py
    from shapes import area
    old: int = 'text'
    area(1)
    //- legacy.py
    print(gone)
";

#[test]
fn check_since_lists_only_what_the_work_tree_adds() {
    let sandbox = python(COMMITTED).with_git();
    let since = |revision| sandbox.lsphook(&["check", "--since", revision]);
    since("HEAD").ok().assert_errors(&[]);

    sandbox.sh("sed -i '1i # moved' report.py && git mv legacy.py heritage.py").ok();
    since("HEAD").ok().assert_errors(&[]);

    sandbox.sh("sed -i 's/w: int/w: int, h: int/' shapes.py && git commit -qam wider").ok();
    sandbox.write("untracked.py", "print(gone)\n");
    since("HEAD").assert_code(1).stdout.assert_errors(&["untracked.py:1"]);
    since("HEAD~").assert_code(1).stdout.assert_errors(&["report.py:4", "untracked.py:1"]);
    assert_eq!(&*sandbox.sh("git status --short && git stash list").ok(), "?? untracked.py\n");
}

#[test]
fn check_since_sees_a_deleted_file() {
    let sandbox = python(COMMITTED).with_git();
    sandbox.sh("rm shapes.py").ok();
    let output = sandbox.lsphook(&["check", "--since", "HEAD"]).assert_code(1);
    output.stdout.assert_errors(&["report.py:1"]);
}

#[test]
fn check_since_works_for_a_checker_that_reads_the_disk() {
    let fixture = "//- src/lib.rs\npub fn old() -> String { 1 }\npub fn new() -> i32 { 2 }";
    let sandbox = super::rust(fixture).with_git();
    sandbox.sh("sed -i 's/{ 2 }/{ true }/' src/lib.rs").ok();
    let output = sandbox.lsphook(&["check", "--since", "HEAD"]).assert_code(1);
    output.stdout.assert_errors(&["src/lib.rs:2"]);
}

#[test]
fn check_since_leaves_the_live_build_alone() {
    let sandbox = super::rust("//- src/lib.rs\npub fn one() -> i32 { 1 }").with_git();
    let agent = sandbox.agent(Droid).started();
    agent.edit("src/lib.rs", "{ 1 }", "{ true }").assert_errors(&["src/lib.rs:1"]);
    for args in [&["check", "--since", "HEAD"][..], &["check", "--since", "HEAD"], &["check"]] {
        sandbox.lsphook(args).assert_code(1).stdout.assert_errors(&["src/lib.rs:1"]);
    }
    agent.write("src/other.rs", "\n").and(agent.later()).assert_lacks("fixed");
    agent.stop().assert_errors(&["src/lib.rs:1"]);
}

#[test]
fn check_since_names_a_revision_that_does_not_exist() {
    let sandbox = python(COMMITTED).with_git();
    let output = sandbox.lsphook(&["check", "--since", "no-such-revision"]);
    assert_ne!(output.code, 0, "{output}");
    output.stderr.assert_has("no-such-revision");
}
