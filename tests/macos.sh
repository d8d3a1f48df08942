#!/usr/bin/env bash
# Runs Clippy on the code for macOS. Nothing is linked or run.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=tests/tools/common.sh
source tests/tools/common.sh

# conda-forge has no macOS standard library for the release that the project builds with.
once from_conda macos rust=1.96.0 rust-std-x86_64-unknown-linux-gnu=1.96.0 rust-std-aarch64-apple-darwin=1.96.0
# tree-sitter's build scripts compile C. Nothing is linked, so `true` stands in for the compiler and the archiver.
export CC_aarch64_apple_darwin=true AR_aarch64_apple_darwin=true CRATE_CC_NO_DEFAULTS=1
PATH=$dir/macos/bin:$PATH CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-target}/macos \
  cargo clippy --workspace --locked --target aarch64-apple-darwin -- -D warnings
