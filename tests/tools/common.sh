# What the install scripts share. Each step runs once for a given command line, so changing a
# version installs it anew.
# shellcheck shell=bash

dir=${LSPHOOK_TOOLS:-$HOME/.cache/lsphook-tools}
mkdir -p "$dir/bin" "$dir/done"
export PATH=$dir/bin:$PATH

has() { command -v "$1" >/dev/null; }

fail() {
  echo "$0: $*" >&2
  exit 1
}

once() {
  local stamp
  stamp=$dir/done/$(cksum <<<"$*" | cut -d' ' -f1)
  [[ -e $stamp ]] && return
  echo "installing: $*" >&2
  "$@" >&2
  touch "$stamp"
}

# link PROGRAM [NAME]
link() {
  local name=$dir/bin/${2:-$(basename "$1")}
  [[ -e $1 ]] || fail "$1 is missing. Remove $dir and run this again."
  [[ $name -ef $1 ]] || ln -sf "$1" "$name"
}

# link_all FOLDER NAME...
link_all() {
  local name
  for name in "${@:2}"; do link "$dir/$1/$name"; done
}

from_apt() {
  has apt-get || fail "there is no apt-get here. Install these by other means: $*"
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "$@" >&2
}

# Each of these takes a folder, and then the packages for it.
from_conda() {
  has micromamba || fail "install micromamba, which fetches: ${*:2}"
  micromamba create -q -y -p "$dir/$1" -c conda-forge "${@:2}"
}
from_npm() { npm install --prefix "$dir/$1" --save-exact --no-audit --no-fund --ignore-scripts "${@:2}"; }
from_pypi() {
  [[ -x $dir/$1/bin/pip ]] || python3 -m venv "$dir/$1"
  "$dir/$1/bin/pip" install -q --disable-pip-version-check "${@:2}"
}
