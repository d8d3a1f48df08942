#!/bin/sh
# Builds a wheel and an npm tarball of lsphook, with the binaries for one platform.
set -eu

usage() {
  cat <<'END'
Usage: install/packages.sh [--target TRIPLE] [--binaries FOLDER] OUTPUT_FOLDER

  --target TRIPLE    Rust's name for the platform; default: this machine's
  --binaries FOLDER  pack the binaries that are there, and build nothing

It needs Python 3.9 or later, and npm.
END
}

target='' binaries='' output=''
while [ $# -gt 0 ]; do
  case $1 in
  --target) target=${2:?--target needs a triple} && shift ;;
  --binaries) binaries=${2:?--binaries needs a folder} && shift ;;
  -h | --help) usage && exit 0 ;;
  -*) usage >&2 && exit 2 ;;
  *) output=$1 ;;
  esac
  shift
done
[ -n "$output" ] || { usage >&2 && exit 2; }

# Windows has no `python3`, or one that only opens its store.
python=python3
"$python" -c '' 2>/dev/null || python=python
for program in "$python" npm; do
  command -v "$program" >/dev/null || { echo "packages.sh: $program is not on PATH" >&2 && exit 1; }
done

unset CDPATH
root=$(cd "$(dirname "$0")/.." && pwd)
if [ -z "$binaries" ]; then
  builds=${CARGO_TARGET_DIR:-$root/target}
  cargo build --release --locked --manifest-path "$root/Cargo.toml" --target-dir "$builds" \
    ${target:+--target "$target"}
  binaries=$builds/${target:+$target/}release
fi
[ -n "$target" ] || target=$(rustc --print host-tuple)
exec "$python" -B "$root/install/pack.py" "$target" "$binaries" "$output"
