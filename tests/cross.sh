#!/usr/bin/env bash
# Runs Clippy on the code for macOS or for Windows. Nothing is linked or run.
#
#     tests/cross.sh macos
#     tests/cross.sh windows
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=tests/tools/common.sh
source tests/tools/common.sh

case ${1:-} in
  macos) target=aarch64-apple-darwin ;;
  windows) target=x86_64-pc-windows-msvc ;;
  *) fail "name macos or windows" ;;
esac

# conda-forge has no macOS standard library for the release that the project builds with.
once from_conda cross rust=1.96.0 rust-std-x86_64-unknown-linux-gnu=1.96.0 \
  rust-std-aarch64-apple-darwin=1.96.0 rust-std-x86_64-pc-windows-msvc=1.96.0
# tree-sitter's build scripts compile C. Nothing is linked, so `true` stands in for the compiler, and
# for the archiver a script that only makes the library's file.
cat >"$dir/cross/bin/empty-archive" <<'SH'
#!/bin/sh
for word; do case $word in *.a) : >"${word#-out:}" ;; esac; done
SH
chmod +x "$dir/cross/bin/empty-archive"
export "CC_${target//-/_}=true" "AR_${target//-/_}=empty-archive" CRATE_CC_NO_DEFAULTS=1
# Both systems share the folder, and so the build scripts and macros in it.
PATH=$dir/cross/bin:$PATH CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-target}/cross \
  cargo clippy --workspace --locked --target "$target" "${@:2}" -- -D warnings
