#!/usr/bin/env bash
# Runs the benchmark on release binaries, which it builds unless --bin names others.
#
#     tests/bench/run.sh                                 everything
#     tests/bench/run.sh --only latency --on go          one part, on one project
#     tests/bench/run.sh --only --clone ../project       only the cost of a turn, in that clone
#     tests/bench/run.sh --only --write                  only put the kept results into the docs
set -euo pipefail
tests=$(cd "$(dirname "$0")/.." && pwd)
tools=${LSPHOOK_TOOLS:-$HOME/.cache/lsphook-tools}

for group in servers languages checks; do "$tests/tools/$group.sh"; done
export PATH=$tools/bin:$PATH LSPHOOK_TOOLS=$tools PYTHONPATH=$tests PYTHONUNBUFFERED=1
exec python3 -m bench "$@"
