#!/usr/bin/env bash
# Installs the servers that only tests/conform.sh needs.
set -euo pipefail
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

once from_conda further/conda gleam=1.14.0 taplo=0.10.0
link_all further/conda/bin gleam taplo

once from_conda further/r r-languageserver=0.3.17
link_all further/r/bin R

dart=3.12.1
once from_conda further/more dart-sdk=$dart cue=0.16.1 fish=4.6.0
# The package lacks this file, without which the server does not start.
echo $dart >"$dir/further/more/version"
link_all further/more/bin dart cue fish

once from_npm further/npm fish-lsp@1.1.4
link_all further/npm/node_modules/.bin fish-lsp

once from_conda further/gradle --no-deps gradle=9.3.1
link_all further/gradle/bin gradle
