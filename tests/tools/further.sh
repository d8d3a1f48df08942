#!/usr/bin/env bash
# Installs the servers that only tests/conform.sh needs.
set -euo pipefail
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

once from_conda further/conda gleam buf taplo
link_all further/conda/bin gleam buf taplo

once from_conda further/r r-languageserver
link_all further/r/bin R
