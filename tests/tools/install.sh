#!/usr/bin/env bash
# Installs the pinned servers, harnesses and linters that the tests need, once, into
# ${LSPHOOK_TOOLS:-~/.cache/lsphook-tools}. The tests find them there. For your own shell:
#
#     eval "$(tests/tools/install.sh)"
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
export LSPHOOK_TOOLS=${LSPHOOK_TOOLS:-$HOME/.cache/lsphook-tools}
export PATH=$LSPHOOK_TOOLS/bin:$PATH

# The others need the Node.js that this one installs.
"$here/servers.sh" >&2
{ "$here/harnesses.sh" && "$here/runners.sh"; } >&2 &
harnesses=$!
status=0
{ "$here/languages.sh" && "$here/checks.sh"; } >&2 || status=$?
wait "$harnesses" || status=$?
((status == 0)) || exit "$status"

printf 'export PATH=%q:"%s" RUST_SRC_PATH=%q\n' \
  "$LSPHOOK_TOOLS/bin" "\$PATH" "$LSPHOOK_TOOLS/rust-src/lib/rustlib/src/rust/library"
