#!/usr/bin/env bash
# Installs lsphook from each kind of package, and has each install catch an error outside the
# checkout, through real harnesses. It needs further builds, so CI leaves it out.
#
#     tests/packages.sh [wheel] [npm] [cargo]      all three, if none is named
#
# LSPHOOK_BINARIES names a folder of binaries for the wheel and npm, in place of a release build.
# `cargo` tests what is committed.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
eval "$("$root/tests/tools/install.sh")"
uv=${LSPHOOK_TOOLS:-$HOME/.cache/lsphook-tools}/runners/bin/uv
python=$(python3 -c 'import sys; print(sys.executable)')

# Codex refuses a HOME under the temporary directory.
work=$(mktemp -d -p /var/tmp)
clean_up() {
  for home in "$work"/*/home; do
    [[ ! -x $home/$copy/lsphook ]] || as_user "$home/$copy/lsphook" stop --all >/dev/null
  done
  rm -rf "$work"
}
copy=.local/share/lsphook/bin
trap clean_up EXIT
export RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}
cd "$work"

fail() {
  echo "$0: $*" >&2
  exit 1
}

# pack FOLDER [BINARIES]
pack() {
  [[ -d $1 ]] || "$root/install/packages.sh" ${2:+--binaries "$2"} "$1"
}

# Makes the packages, and a later build of them that differs by a byte.
pack_both() {
  pack "$work/first" "${LSPHOOK_BINARIES:-}"
  if [[ ! -d $work/later-binaries ]]; then
    python3 -m zipfile --extract "$work"/first/*.whl "$work/later-binaries"
    echo >>"$work/later-binaries/lsphook/bin/on-write"
  fi
  pack "$work/later" "$work/later-binaries/lsphook/bin"
}

# new_user NAME: sets $home to an empty folder, and goes into a project beside it.
new_user() {
  echo "== $1"
  home=$work/$1/home
  mkdir -p "$home" "$work/$1/project"
  cd "$work/$1/project"
  touch pyproject.toml
}

# The package managers are offline, so they cannot take a registry's package for ours.
as_user() {
  env -i HOME="$home" PATH="$home/.local/bin:${python%/*}:$PATH" LANG=C.UTF-8 \
    UV_OFFLINE=1 UV_PYTHON="$python" npm_config_offline=true npm_config_prefix="$home/.local" \
    npm_config_audit=false npm_config_fund=false "$@"
}

# catches_an_error HARNESS: in a file of its own, so that the error is new.
catches_an_error() {
  local file=module_$((++modules)).py
  echo 'size: int = 1' >"$file"
  cat >../steps.json <<END
[{"read": "$file"}, {"edit": "$file", "old": "1", "new": "'one'"}, {"say": "Done."}]
END
  as_user python3 -B "$root/tests/rig/drive.py" --harness "$1" --home "$home" --project . \
    --script ../steps.json >../report.json
  grep -qE "$file:1:[0-9]+: error" ../report.json || fail "$1 was not told: $(cat ../report.json)"
}
modules=0

# lifetime NAME ENDING INSTALL...: installs the package with that command, and then upgrades it.
lifetime() {
  local name=$1 ending=$2 started=$SECONDS
  shift 2
  new_user "$name"
  as_user "$@" "$work"/first/*."$ending"
  as_user lsphook install --harness claude,codex,droid
  catches_an_error claude
  echo "$name: $((SECONDS - started)) s from the package to the first caught error"
  diff <(ls "$home/.local/bin") <(echo lsphook)
  grep -qF "$home/$copy/on-write --harness" "$home/.claude/settings.json"
  cmp "$home/$copy/lsphook" "$work/later-binaries/lsphook/bin/lsphook"

  cp "$home/.codex/hooks.json" ../hooks.json
  as_user "$@" "$work"/later/*."$ending"
  catches_an_error droid
  as_user lsphook definition "module_$modules.py" size >/dev/null
  cmp "$home/$copy/on-write" "$work/later-binaries/lsphook/bin/on-write"
  cmp "$home/.codex/hooks.json" ../hooks.json
  catches_an_error codex
  as_user lsphook doctor --json >../doctor.json || true
  grep -q '"claude"' ../doctor.json
  ! grep -E 'other_copy|missing_binary' ../doctor.json || fail "doctor doubts the hooks"
  as_user lsphook uninstall
  [[ ! -e $home/.local/share/lsphook ]] || fail "the copy was left behind"
}

test_wheel() {
  pack_both
  lifetime wheel whl "$uv" tool install --quiet --reinstall

  new_user uvx
  as_user "$uv" tool run --quiet --from "$work"/first/*.whl lsphook install --harness claude
  as_user "$uv" cache clean
  catches_an_error claude

  new_user pip
  as_user python3 -m pip install --quiet --no-index --ignore-installed --prefix "$home/.local" \
    "$work"/first/*.whl
  diff <(ls "$home/.local/bin") <(echo lsphook)
  as_user lsphook install --harness claude
}

test_npm() {
  pack_both
  lifetime npm tgz npm install --global --ignore-scripts

  new_user npx
  as_user npm exec --yes --package "$work"/first/*.tgz -- lsphook install --harness claude
  rm -r "$home/.npm"
  catches_an_error claude
}

installed_by_cargo() {
  local bin=$work/$1/bin
  echo "== cargo, from $1"
  diff <(ls "$bin") <(printf '%s\n' lsphook on-read on-stop on-write session-end session-start)
  PATH=$bin:$PATH python3 -B "$root/tests/rig/scenarios.py" --harness droid codex claude \
    --language python --patient --only new-error unopened-caller
}

test_cargo() {
  local -x CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}/packages
  local crate version patches=()
  local libraries=(lsphook-{adapters,broker,checkers,engine,languages,lsp,model,nav,plan,scout,tools,workspace})
  cd "$work"
  git clone -q "$root" source
  cargo install --locked --debug --root git --git "file://$work/source" lsphook
  installed_by_cargo git

  (cd source && cargo package --workspace --locked --no-verify)
  mkdir unpacked
  for crate in lsphook "${libraries[@]}"; do
    version=$(cd source && cargo pkgid -p "$crate" | sed 's/.*[#@]//')
    mkdir "unpacked/$crate"
    tar -xzf "$CARGO_TARGET_DIR/package/$crate-$version.crate" -C "unpacked/$crate" --strip-components 1
  done
  # The libraries are in no registry, so their crates stand in, which changes the lock file.
  for crate in "${libraries[@]}"; do
    patches+=(--config "patch.crates-io.$crate.path='$work/unpacked/$crate'")
  done
  cargo install --debug --root crates --path unpacked/lsphook "${patches[@]}"
  installed_by_cargo crates
}

(($# > 0)) || set -- wheel npm cargo
for kind; do
  case $kind in
  wheel) test_wheel ;;
  npm) test_npm ;;
  cargo) test_cargo ;;
  *) fail "there is no kind of package called $kind; there are wheel, npm and cargo" ;;
  esac
done
echo "passed: $*"
