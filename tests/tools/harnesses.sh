#!/usr/bin/env bash
# Installs the pinned harnesses that the tests drive into ${LSPHOOK_TOOLS:-~/.cache/lsphook-tools},
# with links in its bin/. For Linux on x86-64. Needs Node 24, npm, and Python 3.10 to 3.12.
set -euo pipefail
tools=${LSPHOOK_TOOLS:-$HOME/.cache/lsphook-tools}
mkdir -p "$tools/bin"
export PATH=$tools/bin:$PATH

from_npm() { npm install --prefix "$1" --no-audit --no-fund --ignore-scripts "$2"; }
from_pip() { python3 -m venv "$1" && "$1/bin/pip" install --quiet "$2"; }

# harness NAME INSTALLER PACKAGE PROGRAM: a folder each, so a changed pin reinstalls only that one.
harness() {
  local name=$1 installer=$2 package=$3 program=$4
  local folder=$tools/harnesses/$name
  if [[ ! -e $folder/pin || $(<"$folder/pin") != "$package" ]]; then
    rm -rf "$folder"
    "$installer" "$folder" "$package" >&2
    echo "$package" >"$folder/pin"
  fi
  ln -sf "$folder/$program" "$tools/bin/$name"
}

# Most ship their program in a package per platform, which needs no install script.
harness droid from_npm @factory/cli-linux-x64@0.225.2 node_modules/@factory/cli-linux-x64/bin/droid
harness claude from_npm @anthropic-ai/claude-code-linux-x64@2.1.358 \
  node_modules/@anthropic-ai/claude-code-linux-x64/claude
harness codex from_npm @openai/codex@0.177.3 node_modules/.bin/codex
harness gemini from_npm @google/gemini-cli@0.72.0 node_modules/.bin/gemini
harness copilot from_npm @github/copilot@1.0.102 node_modules/.bin/copilot
harness opencode from_npm opencode-linux-x64@1.19.5 node_modules/opencode-linux-x64/bin/opencode
harness cline from_npm cline@3.0.76 node_modules/.bin/cline
harness aider from_pip aider-chat==0.86.2 bin/aider
