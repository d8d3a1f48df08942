#!/usr/bin/env bash
# Installs the servers of the further languages that CI verifies.
set -euo pipefail
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

once from_npm languages/npm bash-language-server@5.8.1 yaml-language-server@2.0.0 intelephense@1.18.5 \
  dockerfile-language-server-nodejs@0.15.0 vscode-json-languageserver@1.3.4 \
  svelte-language-server@0.18.4 typescript@5.9.3
link_all languages/npm/node_modules/.bin bash-language-server yaml-language-server intelephense \
  docker-langserver vscode-json-languageserver svelteserver

once from_npm languages/prisma @prisma/language-server@31.12.10
link_all languages/prisma/node_modules/.bin prisma-language-server

once from_pypi languages/py tombi==1.9.6 fortls==3.2.2
link_all languages/py/bin tombi fortls

once from_conda languages/conda lua-language-server=3.17.1
link_all languages/conda/bin lua-language-server

once from_conda java jdtls=1.57.0 openjdk=21
# The package's own launcher works only in an activated environment.
wrap_jdtls() {
  printf '#!/bin/sh\nJAVA_HOME=%q exec %q "$@"\n' "$dir/java/lib/jvm" "$dir/java/libexec/jdtls/bin/jdtls" >"$dir/java/bin/jdtls-anywhere"
  chmod +x "$dir/java/bin/jdtls-anywhere"
}
once wrap_jdtls
link "$dir/java/bin/jdtls-anywhere" jdtls

# A Maven repository with what the Java fixtures need, so that they build offline.
fill_maven_repository() {
  local project
  project=$(mktemp -d)
  mkdir -p "$project/src/main/java" "$project/src/test/java"
  cp "$(dirname "$0")/pom.xml" "$project"
  echo 'class A {}' | tee "$project/src/main/java/A.java" | tr A B >"$project/src/test/java/B.java"
  mvn --quiet --batch-mode --file "$project" "-Dmaven.repo.local=$dir/maven" -DskipTests verify
  rm -r "$project"
}
once fill_maven_repository "$(cksum <"$(dirname "$0")/pom.xml")"
