#!/bin/sh
# Installs or updates lsphook, registers its hooks, and shows them catching an error.
# Nothing runs before the last line, so a download that is cut short does no harm.
set -eu

# A release's copy of this script names its own address here.
release_url=''

usage() {
  cat <<'END'
Usage: install.sh [--from SOURCE] [--prefix FOLDER] [--harness NAME]... [--no-hooks] [--no-demo]

  --from SOURCE    a release archive, or the folder or URL that holds it and its .sha256 file;
                   default: $LSPHOOK_FROM, else the checkout or unpacked archive around this script
  --prefix FOLDER  default: $LSPHOOK_PREFIX, else that of the lsphook on PATH, else ~/.local
  --harness NAME   register the hooks of this harness, not of all that are found
  --no-hooks       register none
  --no-demo        do not show an error being caught
END
}

say() { printf '%s\n' "$*"; }
die() { printf 'install.sh: %s\n' "$*" >&2 && exit 1; }
misuse() { printf 'install.sh: %s\n' "$*" >&2 && usage >&2 && exit 2; }
has() { command -v "$1" >/dev/null; }

archive_name() {
  case $(uname -m) in
  x86_64 | amd64) cpu=x86_64 ;;
  aarch64 | arm64) cpu=aarch64 ;;
  *) die "there is no release for $(uname -m); install from a checkout" ;;
  esac
  case $(uname -s) in
  Linux) say "lsphook-$cpu-linux.tar.gz" ;;
  Darwin) say "lsphook-$cpu-macos.tar.gz" ;;
  *) die "there is no release for $(uname -s); install from a checkout" ;;
  esac
}

# An update goes where the last install went, so that the hooks' command lines stay the same.
default_prefix() {
  real=$(readlink "$(command -v lsphook)" 2>/dev/null) || real=''
  case $real in
  /*/libexec/lsphook/lsphook) [ ! -f "${real%/*}/placed" ] || { say "${real%/*/*/*}" && return; } ;;
  esac
  say "${HOME:?}/.local"
}

fetch() {
  case $1 in
  *://*)
    if has curl; then curl -fsSL -o "$2" "$1"; else wget -q -O "$2" "$1"; fi ||
      die "cannot download $1"
    ;;
  *) cp "$1" "$2" || die "cannot read $1" ;;
  esac
}

# Each of these three leaves the files to install in $tree.
unpack() {
  case $1 in
  *.tar.gz) archive=$1 ;;
  *) archive=${1%/}/$(archive_name) ;;
  esac
  fetch "$archive" "$work/archive"
  fetch "$archive.sha256" "$work/checksum"
  expected=$(cut -c 1-64 <"$work/checksum")
  actual=$(if has sha256sum; then sha256sum; else shasum -a 256; fi <"$work/archive")
  [ "${actual%% *}" = "$expected" ] || die "$archive does not match its checksum; nothing was changed"
  tar -xzf "$work/archive" -C "$work"
  tree=$work/lsphook
}

build() {
  has cargo || die "building needs Rust's cargo, which is not on PATH; or use --from with a release"
  sh "$1/install/archive.sh" --unpacked "$work"
  tree=$work/lsphook
}

obtain() {
  # When the script is piped, $0 names the shell.
  case $0 in
  *install.sh) here=$(cd "$(dirname "$0")" && pwd) ;;
  *) here='' ;;
  esac
  if [ -n "$from" ]; then
    unpack "$from"
  elif [ -n "$here" ] && [ -f "$here/libexec/lsphook/lsphook" ]; then
    tree=$here
  elif [ -n "$release_url" ]; then
    unpack "$release_url"
  elif is_checkout "${here:-$PWD/install}/.."; then
    build "${here:-$PWD/install}/.."
  else
    misuse "this is no checkout and no unpacked archive; name a release with --from"
  fi
  "$tree/libexec/lsphook/lsphook" --version >/dev/null || die "these binaries do not run here"
}

is_checkout() { [ -f "$1/install/archive.sh" ] && grep -qx 'name = "lsphook"' "$1/Cargo.toml"; }

# The manifest lists all that was made here, and is all that `lsphook uninstall` deletes.
is_recorded() { grep -qxF "$1 $2" "$manifest" 2>/dev/null; }
record() { is_recorded "$1" "$2" || say "$1 $2" >>"$manifest"; }

missing_folders() (
  while [ ! -d "$1" ]; do
    say "folder $1"
    set -- "$(dirname "$1")"
  done
)

make_folder() {
  missing=$(missing_folders "$1")
  mkdir -p "$1" || die "cannot make $1; choose another place with --prefix"
  [ -z "$missing" ] || say "$missing" >>"$manifest"
}

place() {
  if { [ -e "$link" ] || [ -L "$link" ]; } && [ "$(readlink "$link")" != "$private/lsphook" ]; then
    die "$link is not from this installer; remove it, or choose another place with --prefix"
  fi
  make_folder "$private"
  record file "$manifest"
  (cd "$tree" && find libexec share -type f) | sort >"$work/files"
  while IFS= read -r name; do
    file=$prefix/$name
    case $name in share/*) [ ! -e "$file" ] || is_recorded file "$file" || continue ;; esac
    make_folder "${file%/*}"
    record file "$file"
    # A hook that fires meanwhile finds the old file or the new one, never half of one.
    cp "$tree/$name" "$file.new"
    mv -f "$file.new" "$file"
  done <"$work/files"
  make_folder "$prefix/bin"
  record link "$link"
  [ -L "$link" ] || ln -s "$private/lsphook" "$link"
}

main() {
  unset CDPATH
  from=${LSPHOOK_FROM:-} prefix=${LSPHOOK_PREFIX:-} harnesses='' hooks=yes demo=yes
  while [ $# -gt 0 ]; do
    option=$1 && shift
    case $option in
    --*=*) set -- "${option#*=}" "$@" && option=${option%%=*} ;;
    esac
    case $option in
    --from | --prefix | --harness) [ -n "${1:-}" ] || misuse "$option needs a value" ;;
    esac
    case $option in
    --from) from=$1 && shift ;;
    --prefix) prefix=$1 && shift ;;
    --harness) harnesses=${harnesses:+$harnesses,}$1 && shift ;;
    --no-hooks) hooks='' ;;
    --no-demo) demo='' ;;
    --archive-name) archive_name && exit 0 ;;
    -h | --help) usage && exit 0 ;;
    *) misuse "unknown option $option" ;;
    esac
  done

  prefix=${prefix:-$(default_prefix)}
  case $prefix in
  /*) ;;
  \~ | \~/*) prefix=$HOME${prefix#?} ;;
  *) prefix=$PWD/${prefix#./} ;;
  esac
  prefix=${prefix%/}
  private=$prefix/libexec/lsphook link=$prefix/bin/lsphook
  manifest=$private/placed

  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  trap 'exit 1' HUP INT TERM
  obtain

  replaced=''
  [ ! -f "$private/lsphook" ] || cmp -s "$tree/libexec/lsphook/lsphook" "$private/lsphook" || replaced=yes
  place
  say "Installed $("$link" --version) as $link"
  status=0
  # The next hook starts a broker of this version.
  [ -z "$replaced" ] || "$link" stop --all >/dev/null || status=1
  [ -z "$hooks" ] || "$link" install ${harnesses:+--harness "$harnesses"} || status=1

  case $(command -v lsphook || true) in
  '') say "$prefix/bin is not on your PATH. The hooks work without it, but add it so that you and the agent can run lsphook." ;;
  "$link") ;;
  *) say "Another lsphook comes first on your PATH: $(command -v lsphook)" ;;
  esac

  if [ -n "$demo" ]; then
    say
    # 3 means that the machine has no checker, which the demonstration has said.
    "$link" demo || [ $? -eq 3 ] || status=1
  fi
  return "$status"
}

main "$@" </dev/null
