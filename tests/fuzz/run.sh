#!/usr/bin/env bash
# Fuzzes each of lsphook's parsers with libFuzzer. docs/testing.md has the method.
#
#   tests/fuzz/run.sh [SECONDS [TARGET...]]     five minutes for each target by default
#
# Needs a C++ compiler. The build, the corpora and any failing input stay in $LSPHOOK_FUZZ_DIR.
set -euo pipefail

repository=$(cd "$(dirname "$0")/../.." && pwd)
work=${LSPHOOK_FUZZ_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/lsphook-fuzz}
seconds=${1:-300}
targets=("${@:2}")
((${#targets[@]} > 0)) || targets=(lsp-framing socket-frames patches shell positions edits)

# A second manifest with a binary inside the repository would break `cargo install --git`.
mkdir -p "$work"
cp "$repository/Cargo.lock" "$work/"
cat >"$work/Cargo.toml" <<MANIFEST
[workspace]

[package]
name = "fuzz"
edition = "2024"

[[bin]]
name = "fuzz"
path = "$repository/tests/fuzz/main.rs"

[dependencies]
libfuzzer-sys = "0.4"
lsphook-adapters.path = "$repository/harness-adapters"
lsphook-broker.path = "$repository/lib/broker"
lsphook-checkers.path = "$repository/lib/checkers"
lsphook-model.path = "$repository/lib/model"
lsphook-nav.path = "$repository/lib/nav"
lsphook-workspace.path = "$repository/lib/workspace"
serde = "1"
serde_json = "1"
shlex = "2"

[profile.dev]
debug = false
incremental = false
opt-level = 1
MANIFEST

host=$(rustc --print host-tuple)
coverage=(level=4 inline-8bit-counters pc-table trace-compares)
RUSTFLAGS="-Cpasses=sancov-module ${coverage[*]/#/-Cllvm-args=-sanitizer-coverage-}" \
  cargo build --manifest-path "$work/Cargo.toml" --target-dir "$work/target" --target "$host"

echo "| Target | Seconds | Executions | Failures |"
echo "|---|---:|---:|---:|"
status=0
for target in "${targets[@]}"; do
  mkdir -p "$work/$target/corpus"
  log=$work/$target/log failures=0 started=$SECONDS
  (cd "$work/$target" && FUZZ_TARGET=$target nice -n 19 "$work/target/$host/debug/fuzz" corpus \
    -dict=words -max_total_time="$seconds" -max_len=2048 -timeout=60 -malloc_limit_mb=256 \
    -print_final_stats=1) >"$log" 2>&1 || failures=1
  executions=$(sed -n 's/^stat::number_of_executed_units: *//p' "$log")
  echo "| \`$target\` | $((SECONDS - started)) | $executions | $failures |"
  if ((failures > 0)); then
    echo "$target failed: see $log" >&2
    status=1
  fi
done
exit "$status"
