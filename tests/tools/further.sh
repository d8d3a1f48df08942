#!/usr/bin/env bash
# Installs the servers that only tests/conform.sh needs.
set -euo pipefail
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

once from_conda further/conda gleam=1.14.0 taplo=0.10.0
link_all further/conda/bin gleam taplo

once from_conda further/r r-languageserver=0.3.17
link_all further/r/bin R
