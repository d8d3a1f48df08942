#!/usr/bin/env bash
# Installs the pinned servers of the further languages that the tests run for real.
# servers.sh must have run: these need its Node.js, and the Bash server needs its ShellCheck.
set -euo pipefail

dir=${LSPHOOK_TOOLS:-$HOME/.cache/lsphook-tools}
own=$dir/languages
mkdir -p "$dir/bin" "$dir/done"
export PATH=$dir/bin:$PATH

# Runs a command line once, so changing a version here installs it anew.
once() {
  local stamp
  stamp=$dir/done/$(cksum <<<"languages $*" | cut -d' ' -f1)
  [[ -e $stamp ]] && return
  echo "installing: $*" >&2
  "$@" >&2
  touch "$stamp"
}

link() {
  local folder=$1 name
  for name in "${@:2}"; do
    if [[ ! -e $folder/$name ]]; then
      echo "tests/tools/languages.sh: $folder/$name is missing. Remove $dir and run this again." >&2
      exit 1
    fi
    [[ $dir/bin/$name -ef $folder/$name ]] || ln -sf "$folder/$name" "$dir/bin/$name"
  done
}

from_npm() { npm install --prefix "$own/$1" --save-exact --no-audit --no-fund --ignore-scripts "${@:2}"; }

from_pypi() {
  python3 -m venv "$own/py"
  "$own/py/bin/pip" install -q --disable-pip-version-check "$@"
}

from_conda() { micromamba create -q -y -p "$own/conda" -c conda-forge "$@"; }

node_servers() {
  once from_npm npm bash-language-server@5.8.1 yaml-language-server@2.0.0 intelephense@1.18.5 \
    dockerfile-language-server-nodejs@0.15.0 vscode-json-languageserver@1.3.4 \
    svelte-language-server@0.18.4 typescript@5.9.3
  link "$own/npm/node_modules/.bin" bash-language-server yaml-language-server intelephense \
    docker-langserver vscode-json-languageserver svelteserver
}

prisma_server() {
  once from_npm prisma @prisma/language-server@31.12.10
  link "$own/prisma/node_modules/.bin" prisma-language-server
}

other_servers() {
  once from_pypi tombi==1.9.6 fortls==3.2.2
  link "$own/py/bin" tombi fortls
  if command -v micromamba >/dev/null; then
    once from_conda lua-language-server=3.17.1
    link "$own/conda/bin" lua-language-server
  elif ! command -v lua-language-server >/dev/null; then
    echo "tests/tools/languages.sh: install lua-language-server, or micromamba, which would fetch it." >&2
    exit 1
  fi
}

node_servers &
node=$!
prisma_server &
prisma=$!
other_servers
wait "$node"
wait "$prisma"
