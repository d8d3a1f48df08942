#!/usr/bin/env bash
# Runs the tests that CI leaves out, and installs their programs first. Some servers give no sign of
# being done, and fail on a busy machine.
#
#     tests/conform.sh              the further verified servers, and the slow checks
#     tests/conform.sh --aged       the main tools in versions that are 6, 12 and 24 months old
#     tests/conform.sh --aged 12    only in those of these ages
set -euo pipefail
cd "$(dirname "$0")/.."

tests/tools/install.sh >/dev/null
if [[ ${1-} != --aged ]]; then
  tests/tools/further.sh
  exec tests/run.sh --test it further -- --ignored --test-threads 1
fi

shift
(($# > 0)) || set -- 6 12 24
tests=(conformance::usual::{pyright,ruff,typescript,eslint,gopls,clangd} checks::go::golangci_lint
  checks::python::{pyright,in_a_mypy,mypy_sees,lint_is} checks::typescript::{tsc_gets,a_stale} checks::incremental)
status=0
for months; do
  echo "== $months months"
  tools=$(tests/tools/aged.sh "$months")
  LSPHOOK_TOOLS=$tools cargo test --locked --test it -- "${tests[@]}" || status=$?
done
exit "$status"
