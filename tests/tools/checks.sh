#!/usr/bin/env bash
# Installs the checks and formatters that projects use. The tests link to `web/node_modules` as if
# a project had installed it.
set -euo pipefail
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

once from_npm web typescript@5.9.3 eslint@10.17.0 typescript-eslint@8.78.0 @biomejs/biome@2.6.12 \
  prettier@3.10.3 vue@3.5.48 vue-tsc@3.4.5 @vue/typescript-plugin@3.3.14 svelte@5.63.0 svelte-check@4.8.2 \
  astro@7.5.3 @astrojs/check@0.9.12
once from_npm eslint-server vscode-langservers-extracted@4.10.0
once from_npm yarn @yarnpkg/cli-dist@4.19.0
link_all eslint-server/node_modules/.bin vscode-eslint-language-server vscode-css-language-server
link_all web/node_modules/.bin astro-ls
link_all yarn/node_modules/.bin yarn

once from_conda checks deno=2.8.0 golangci-lint=2.12.2 staticcheck=2026.1 jujutsu=0.40.0
link_all checks/bin deno golangci-lint staticcheck jj

once from_pypi meson meson==1.12.0
link_all meson/bin meson

once from_pypi format clang-format==19.1.7
link_all format/bin clang-format

# Debian's is too old for reftable.
once from_conda recent-git git=2.56.0
link "$dir/recent-git/bin/git" recent-git

once from_pypi linters black==26.1.0 isort==7.0.0 flake8==7.3.0 pylint==4.0.4 codespell==2.4.1 typos==1.42.0
link_all linters/bin black isort flake8 pylint codespell typos
once from_npm web-linters xo@1.2.3 stylelint@16.26.1
once from_conda actionlint actionlint=1.7
link_all actionlint/bin actionlint
once env GOBIN="$dir/bin" go install golang.org/x/tools/cmd/goimports@v0.36.0
