#!/usr/bin/env bash
# Installs what the tests need, while they compile, and runs them. Arguments go to `cargo test`:
#
#     tests/run.sh                  everything
#     tests/run.sh --test it hooks  the tests with `hooks` in their name
set -euo pipefail
cd "$(dirname "$0")/.."

tests/tools/install.sh >/dev/null &
installer=$!
status=0
cargo test --workspace --locked --no-run || status=$?
wait "$installer" || status=$?
((status == 0)) || exit "$status"

# Most tests wait on a server, so more run at once than there are cores.
export RUST_TEST_THREADS=${RUST_TEST_THREADS:-$(($(getconf _NPROCESSORS_ONLN) + 2))}
exec cargo test --workspace --locked "$@"
