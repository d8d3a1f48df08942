#!/usr/bin/env bash
# Installs the servers that only tests/conform.sh needs.
set -euo pipefail
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

once from_conda further/conda gleam buf taplo
link_all further/conda/bin gleam buf taplo

from_go() { GOBIN=$dir/bin GOTOOLCHAIN=local CGO_ENABLED=0 go install "$1"; }
once from_go github.com/grafana/jsonnet-language-server@v0.15.0

once from_conda further/r r-languageserver
link_all further/r/bin R
