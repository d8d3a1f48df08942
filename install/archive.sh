#!/bin/sh
# Builds this machine's release archive, lsphook-ARCH-OS.tar.gz, and its checksum.
set -eu

usage() {
  cat <<'END'
Usage: install/archive.sh [--binaries FOLDER] [--unpacked] OUTPUT_FOLDER

  --binaries FOLDER  pack the binaries that are there, and build nothing
  --unpacked         leave the archive's content in OUTPUT_FOLDER/lsphook instead
END
}

binaries='' unpacked='' output=''
while [ $# -gt 0 ]; do
  case $1 in
  --binaries) binaries=${2:?--binaries needs a folder} && shift ;;
  --unpacked) unpacked=yes ;;
  -h | --help) usage && exit 0 ;;
  -*) usage >&2 && exit 2 ;;
  *) output=$1 ;;
  esac
  shift
done
[ -n "$output" ] || { usage >&2 && exit 2; }

unset CDPATH
root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$output"
if [ -z "$binaries" ]; then
  target=${CARGO_TARGET_DIR:-$root/target}
  cargo build --release --locked --manifest-path "$root/Cargo.toml" --target-dir "$target"
  binaries=$target/release
fi

if [ -n "$unpacked" ]; then
  stage=$output
else
  stage=$(mktemp -d)
  trap 'rm -rf "$stage"' EXIT
fi
tree=$stage/lsphook
private=$tree/libexec/lsphook
share=$tree/share
mkdir -p "$private/wrappers" "$tree/hooks" "$share/man/man1" "$share/bash-completion/completions" \
  "$share/zsh/site-functions" "$share/fish/vendor_completions.d"

for name in lsphook session-start on-read on-write on-stop session-end; do
  cp "$binaries/$name" "$private/"
done
# Alone in its folder, which can then go on PATH.
cp "$root/hooks/apply_patch" "$private/wrappers/"
cp "$root/install/install.sh" "$root/install/uninstall.sh" "$root/README.md" "$root"/LICENSE-* "$tree/"
cp -R "$root/docs" "$root/.claude-plugin" "$tree/"
cp -R "$root/hooks/plugin" "$tree/hooks/"
"$binaries/lsphook" man --into "$share/man/man1"
"$binaries/lsphook" completions bash >"$share/bash-completion/completions/lsphook"
"$binaries/lsphook" completions zsh >"$share/zsh/site-functions/_lsphook"
"$binaries/lsphook" completions fish >"$share/fish/vendor_completions.d/lsphook.fish"
[ -z "$unpacked" ] || exit 0

name=$(sh "$root/install/install.sh" --archive-name)
# The variable keeps macOS's tar from adding a file of metadata for each file.
COPYFILE_DISABLE=1 tar -czf "$output/$name" -C "$stage" lsphook
(
  cd "$output"
  if command -v sha256sum >/dev/null; then sha256sum "$name"; else shasum -a 256 "$name"; fi
) >"$output/$name.sha256"
printf '%s\n' "$output/$name"
