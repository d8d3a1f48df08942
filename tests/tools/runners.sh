#!/usr/bin/env bash
# Installs the task runners and hook managers through which projects call their checks.
set -euo pipefail
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

once from_pypi runners pre-commit==4.7.0 prek==0.6.2 rust-just==1.59.0 tox==4.71.1 nox==2026.12.24 \
  uv==0.14.0
link_all runners/bin pre-commit prek just tox nox

once from_conda mise mise=2026.4.3
link_all mise/bin mise

once from_npm pnpm pnpm@10.18.3
link_all pnpm/node_modules/.bin pnpm
