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
    timeout-minutes: 45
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

  portable:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: pip install ty==1.5.0 ruff==0.17.8
      - run: npm install --global pyright@1.1.414
      - run: cargo test --locked --test portable
