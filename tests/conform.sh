#!/usr/bin/env bash
# Runs the conformance test on the verified servers that CI leaves out, and the tests of the slow
# checks. It installs their programs first.
# Some give no sign of being done, and fail on a busy machine.
set -euo pipefail
cd "$(dirname "$0")/.."

tests/tools/install.sh >/dev/null
tests/tools/further.sh
exec tests/run.sh --test it further -- --ignored --test-threads 1
