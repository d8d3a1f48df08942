#!/usr/bin/env bash
# Installs the pinned language servers, and the linters of .ci/run, into the tools folder.
# Each step runs once for a given command line, so changing a version here installs it anew.
# Written for Debian 12. Elsewhere, put what apt would install on PATH first.
set -euo pipefail

dir=${LSPHOOK_TOOLS:-$HOME/.cache/lsphook-tools}
mkdir -p "$dir/bin" "$dir/done"
export PATH=$dir/bin:$PATH

has() { command -v "$1" >/dev/null; }

fail() {
  echo "tests/tools/servers.sh: $*" >&2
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

link() {
  local name=$dir/bin/${2:-$(basename "$1")}
  [[ -e $1 ]] || fail "$1 is missing. Remove $dir and run this again."
  [[ $name -ef $1 ]] || ln -sf "$1" "$name"
}

from_apt() {
  has apt-get || fail "there is no apt-get here. Install these by other means: $*"
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "$@" >&2
}

from_conda() { micromamba create -q -y -p "$dir/$1" -c conda-forge "${@:2}"; }

from_npm() { npm install --prefix "$dir/$1" --save-exact --no-audit --no-fund --ignore-scripts "${@:2}"; }

from_pypi() {
  [[ -x $dir/py/bin/pip ]] || python3 -m venv "$dir/py"
  "$dir/py/bin/pip" install -q --disable-pip-version-check "$@"
}

from_go() { GOBIN=$dir/go/bin go install "$1"; }

# rustup's own `rust-analyzer` is a proxy, which fails where the component is missing.
rust_analyzer() {
  if [[ -x /usr/bin/rust-analyzer ]]; then echo /usr/bin/rust-analyzer; else rustup which rust-analyzer 2>/dev/null; fi
}

system_packages() {
  local missing=()
  has git || missing+=(git)
  has c++ || missing+=(g++)
  python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
  has clangd-19 || has clangd || missing+=(clangd-19)
  rust_analyzer >/dev/null || missing+=(rust-web-analyzer)
  has micromamba || has shellcheck || missing+=(shellcheck)
  ((${#missing[@]} == 0)) || from_apt "${missing[@]}"
  link "$(command -v clangd-19 || command -v clangd)" clangd
  link "$(rust_analyzer)"
}

toolchains_from_conda() {
  once from_conda conda gopls=0.20 go-nocgo nodejs=24
  once from_conda rust-src --no-deps rust-src=1.95
  once from_conda shellcheck shellcheck=0.11
  link "$dir/conda/bin/gopls"
  link "$dir/conda/bin/node"
  link "$dir/shellcheck/bin/shellcheck"
  has go || link "$dir/conda/bin/go"
  has npm || link "$dir/conda/bin/npm"
}

toolchains_from_path() {
  has go || fail "install Go 1.24 or later, or micromamba, which would fetch it."
  has npm || fail "install Node.js 22 or later, or micromamba, which would fetch it."
  once from_go golang.org/x/tools/gopls@v0.20.0
  link "$dir/go/bin/gopls"
  link "$(node -p process.execPath)" node
  local sysroot
  sysroot=$(rustc --print sysroot)
  [[ -d $sysroot/lib/rustlib/src ]] || rustup component add rust-src >&2
  [[ -e $dir/rust-src ]] || ln -s "$sysroot" "$dir/rust-src"
}

node_packages() {
  once from_npm npm pyright@1.1.414 typescript-language-server@5.3.0 typescript@5.9.3
  once from_npm ts7 typescript@7.1.2
  once from_npm vtsls @vtsls/language-server@0.3.0
  once from_npm lint oxlint@1.99.0 @types/node@24.19.3
  for name in pyright pyright-langserver typescript-language-server tsc; do
    link "$dir/npm/node_modules/.bin/$name"
  done
  link "$dir/ts7/node_modules/.bin/tsc" tsc7
  link "$dir/vtsls/node_modules/.bin/vtsls"
  link "$dir/lint/node_modules/.bin/oxlint"
}

python_packages() {
  once from_pypi ty==1.5.0 ruff==0.17.8 basedpyright==1.40.2 mypy==2.4.1
  for name in ty ruff basedpyright basedpyright-langserver mypy; do
    link "$dir/py/bin/$name"
  done
}

system_packages
if has micromamba; then toolchains_from_conda; else toolchains_from_path; fi
node_packages
python_packages
