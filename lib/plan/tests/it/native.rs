//! The launchers of Rust and Go, and CMake's folders.

use crate::Project;

#[test]
fn cargo_aliases_and_toolchains() {
    let config = "[alias]\nlint = 'clippy --all-targets'\nxtask = ['run', '-p', 'xtask', '--']\n";
    let steps = [
        "cargo +${{ steps.rust.outputs.name }} lint -- -D warnings",
        "cargo +nightly fmt --check",
        "cargo xtask tidy",
        "rustup default 1.80",
        "cargo nextest run --workspace -F x --retries 2",
    ];
    Project::with_steps(&steps, &[(".cargo/config.toml", config)]).expect(
        "ci.yml:5 check: cargo clippy --all-targets -- -D warnings
         ci.yml:6 check: RUSTUP_TOOLCHAIN=nightly cargo fmt --check
         ci.yml:9 check: RUSTUP_TOOLCHAIN=1.80 cargo test --no-run --workspace -F x
         ci.yml:7 Static: cargo xtask tidy (lsphook does not know this check)
         ci.yml:9 Test: cargo nextest run --workspace -F x --retries 2 (it runs tests)",
    );
}

#[test]
fn cargo_hack_is_expanded_up_to_a_stated_limit() {
    let manifest = |features: &str| {
        format!("[package]\nname = 'p'\n[features]\n{}", features.replace(' ', " = []\n"))
    };
    Project::with_steps(
        &["cargo hack clippy --each-feature --no-dev-deps -- -D warnings"],
        &[("Cargo.toml", &manifest("a b "))],
    )
    .expect(
        "ci.yml:5 check: cargo clippy --no-default-features -- -D warnings
         ci.yml:5 check: cargo clippy --all-features -- -D warnings
         ci.yml:5 check: cargo clippy --no-default-features --features a -- -D warnings
         ci.yml:5 check: cargo clippy --no-default-features --features b -- -D warnings",
    );
    let plan = Project::with_steps(
        &["cargo hack check --feature-powerset"],
        &[("Cargo.toml", &manifest("a b c d e "))],
    )
    .plan();
    assert_eq!(plan.commands.len(), 16);
    assert_eq!(plan.skipped[0].reason, "only 16 of its sets of features are checked");
}

#[test]
fn go_runs_tools_by_their_packages() {
    let steps = [
        "go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.1.0 run",
        "go -C inner tool staticcheck ./...",
        "test -z \"$(go run mvdan.cc/gofumpt@latest -l .)\"",
        "gotestsum --format dots -- -race ./...",
        "go run scripts/build.go vet",
    ];
    Project::with_steps(&steps, &[("inner/go.mod", "")]).expect(
        "ci.yml:5 check: golangci-lint run
         ci.yml:6 check in inner: staticcheck ./...
         ci.yml:7 check: gofumpt -l . [Output]
         ci.yml:8 check: go test -race ./...
         ci.yml:9 Static: go run scripts/build.go vet (lsphook does not know this check)",
    );
}

#[test]
fn cmake_gets_the_folder_that_its_script_makes() {
    Project::with_steps(
        &["mkdir build && cd build && cmake .. && make"],
        &[("CMakeLists.txt", "")],
    )
    .expect(
        "ci.yml:5 build: mkdir -p build
         ci.yml:5 check in build: cmake ..
         ci.yml:5 check in build: cmake --build .",
    );
}

#[test]
fn mavens_wrapper_downloads_nothing() {
    let wrapper = "#!/bin/sh\ncurl example.invalid/maven.zip && exit 1\n";
    Project::with_steps(&["./mvnw -B verify"], &[("mvnw", wrapper)])
        .expect("ci.yml:5 check: mvn -B verify");
}
