#!/usr/bin/env bash
# Builds for Windows, and runs tests/portable under Wine with the real ty, ruff, pyright and git.
# Arguments go to the test program:
#
#     tests/windows.sh         everything
#     tests/windows.sh rename  the tests with `rename` in their name
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=tests/tools/common.sh
source tests/tools/common.sh
tests/tools/windows.sh

export WINEPREFIX=$dir/windows/prefix WINEDEBUG=-all WINEDLLOVERRIDES="mscoree=;mshtml=;winemenubuilder.exe=d"
export WINEPATH=Z:${dir//\//\\}\\windows\\bin
export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-target}/windows
if [[ ! -d $(rustc --print target-libdir --target x86_64-pc-windows-gnu) ]]; then
  # No registry has this standard library, so it is built from its source.
  export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std,panic_unwind,test
  export __CARGO_TESTS_ONLY_SRC_ROOT=$dir/rust-src/lib/rustlib/src/rust/library
fi

# This ends only the processes of our own prefix.
trap 'wineserver --kill || :' EXIT
cargo test --locked --target x86_64-pc-windows-gnu --test portable -- "$@"
