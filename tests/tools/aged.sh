#!/usr/bin/env bash
# Installs the versions that were current 6, 12 or 24 months before the pinned ones. It prints a
# folder for LSPHOOK_TOOLS that has those, and links to the pinned copies of all other tools.
set -euo pipefail
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

case ${1-} in
  6) versions=(1.1.411 2.1.0 0.15.20 6.0.3 10.6.0 8.62.0 1.26 0.22.0 2.12.2 22.1.0) ;;
  12) versions=(1.1.408 1.19.1 0.14.10 5.9.3 9.39.2 8.51.0 1.25 0.21.0 2.8.0 21.1.8) ;;
  24) versions=(1.1.391 1.14.1 0.8.4 5.7.2 9.17.0 8.19.0 1.23 0.17.1 1.61.0 19.1.7) ;;
  *) fail "give an age in months: 6, 12 or 24" ;;
esac
read -r pyright mypy ruff typescript eslint typescript_eslint go gopls golangci clangd <<<"${versions[*]}"
aged=aged/$1
mkdir -p "$dir/$aged/bin"

once from_npm "$aged/npm" "pyright@$pyright" "typescript@$typescript" typescript-language-server@5.3.0
once from_npm "$aged/web" "typescript@$typescript" "eslint@$eslint" "typescript-eslint@$typescript_eslint"
once from_pypi "$aged/py" "mypy==$mypy" "ruff==$ruff"
once from_conda "$aged/go" "go-nocgo=$go" "golangci-lint=$golangci"
once from_conda "$aged/clang" "clang-tools=$clangd"
once env -u GOROOT GOBIN="$dir/$aged/go/bin" GOTOOLCHAIN=local "$dir/$aged/go/bin/go" install "golang.org/x/tools/gopls@v$gopls"

ln -sf "$dir"/bin/* "$dir/$aged/bin"
for folder in cache maven rust-src ts7; do ln -sfn "$dir/$folder" "$dir/$aged/$folder"; done
cd "$dir/$aged"
ln -sf "$PWD"/npm/node_modules/.bin/{pyright,pyright-langserver,tsc,typescript-language-server} \
  "$PWD"/py/bin/{mypy,ruff} "$PWD"/go/bin/{go,gopls,golangci-lint} "$PWD/clang/bin/clangd" bin
pwd
