#!/usr/bin/env bash
# Installs the servers of the five main languages, and the linters of .ci/run.
# Written for Debian 12. Elsewhere, put what apt would install on PATH first.
set -euo pipefail
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

# rustup's stand-in on PATH is no server unless the component is installed.
rust_analyzer() {
  if [[ -x /usr/bin/rust-analyzer ]]; then echo /usr/bin/rust-analyzer; else rustup which rust-analyzer 2>/dev/null; fi
}

missing=()
has git || missing+=(git)
has c++ || missing+=(g++)
has cmake || missing+=(cmake)
has make || missing+=(make)
has ninja || missing+=(ninja-build)
has mvn || missing+=(maven)
python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
has clangd-19 || has clangd || missing+=(clangd-19)
rust_analyzer >/dev/null || missing+=(rust-web-analyzer)
((${#missing[@]} == 0)) || from_apt "${missing[@]}"
link "$(command -v clangd-19 || command -v clangd)" clangd
link "$(rust_analyzer)"

once from_conda conda gopls=0.20 go-nocgo nodejs=24
once from_conda rust-src --no-deps rust-src=1.95
once from_conda shellcheck shellcheck=0.11
link_all conda/bin gopls node
link_all shellcheck/bin shellcheck
has go || link_all conda/bin go
has npm || link_all conda/bin npm

once from_npm npm pyright@1.1.414 typescript-language-server@5.3.0 typescript@5.9.3
once from_npm old-pyright pyright@1.1.408
once from_npm ts7 typescript@7.1.2
once from_npm vtsls @vtsls/language-server@0.3.0
once from_npm lint oxlint@1.99.0 @types/node@24.19.3
link_all npm/node_modules/.bin pyright pyright-langserver typescript-language-server tsc
link "$dir/ts7/node_modules/.bin/tsc" tsc7
link_all vtsls/node_modules/.bin vtsls
link_all lint/node_modules/.bin oxlint

once from_pypi py ty==1.5.0 ruff==0.17.8 basedpyright==1.40.2 mypy==2.4.1 pyrefly==1.5.3 zuban==0.11.1
link_all py/bin ty ruff basedpyright basedpyright-langserver mypy pyrefly zuban
