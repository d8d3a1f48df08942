#!/usr/bin/env bash
# Installs lsphook with cargo, from git and from the packaged crates, and has each install catch an
# error outside the checkout. It tests what is committed, and builds twice, so CI leaves it out.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
eval "$("$root/tests/tools/install.sh")"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}/packages
export RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}
cd "$work"

main_job() {
  local bin=$work/$1/bin
  echo "== the install from $1"
  diff <(ls "$bin") <(printf '%s\n' lsphook on-read on-stop on-write session-end session-start)
  PATH=$bin:$PATH python3 -B "$root/tests/rig/scenarios.py" --harness droid codex claude \
    --language python --patient --only new-error unopened-caller
}

git clone -q "$root" source
cargo install --locked --debug --root git --git "file://$work/source" lsphook
main_job git

(cd source && cargo package --workspace --locked --no-verify)
mkdir unpacked
libraries=(lsphook-{adapters,broker,checkers,engine,languages,model,nav,plan,scout,tools,workspace})
for crate in lsphook "${libraries[@]}"; do
  version=$(cd source && cargo pkgid -p "$crate" | sed 's/.*[#@]//')
  mkdir "unpacked/$crate"
  tar -xzf "$CARGO_TARGET_DIR/package/$crate-$version.crate" -C "unpacked/$crate" --strip-components 1
done
# The libraries are in no registry, so their crates stand in, which changes the lock file.
patches=()
for crate in "${libraries[@]}"; do
  patches+=(--config "patch.crates-io.$crate.path='$work/unpacked/$crate'")
done
cargo install --debug --root crates --path unpacked/lsphook "${patches[@]}"
main_job crates
