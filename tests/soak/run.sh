#!/usr/bin/env bash
# Runs the full soak on release binaries. docs/testing.md has the method.
#
#   tests/soak/run.sh [SEED]
set -euo pipefail
cd "$(dirname "$0")/../.."

tests/tools/install.sh >/dev/null
cargo build --release --locked
LSPHOOK_BINARIES=$(cd "${CARGO_TARGET_DIR:-target}/release" && pwd)
export LSPHOOK_BINARIES LSPHOOK_SOAK_SEED=${1:-1}
exec cargo test --locked --test it soak::in_full -- --ignored --nocapture
