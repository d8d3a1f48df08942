#!/bin/sh
# Runs the hook named by $1 for the plugin. Without lsphook on the machine it does nothing.

# Only Codex also sets the variable without its prefix.
harness=claude
[ "${PLUGIN_ROOT:-}" != "${CLAUDE_PLUGIN_ROOT:-unset}" ] || harness=codex

for program in "$(command -v lsphook)" "$HOME/.local/bin/lsphook" "$HOME/.cargo/bin/lsphook"; do
  if [ -x "$program" ]; then
    "$program" hook "$1" --harness "$harness"
    break
  fi
done
# Another version of lsphook may refuse these arguments, and that status would block the agent.
exit 0
