name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    # The pinned servers and harnesses are installed as root on Debian 12.
    container:
      image: rust:1.95-bookworm
      # The harnesses run in a network namespace of their own, and Codex has its sandbox.
      options: --privileged
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - name: Install what the test scripts build on
        run: |
          apt-get update
          apt-get install -y --no-install-recommends python3-venv nodejs npm
          rustup component add clippy rustfmt
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
