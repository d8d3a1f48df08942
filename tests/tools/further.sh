#!/usr/bin/env bash
# Installs the servers and checks that only tests/conform.sh needs.
set -euo pipefail
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

once from_conda further/conda gleam=1.14.0 taplo=0.10.0
link_all further/conda/bin gleam taplo

once from_conda further/r r-languageserver=0.3.17
link_all further/r/bin R

dart=3.12.1
once from_conda further/more dart-sdk=$dart cue=0.16.1 fish=4.6.0
# The package lacks this file, without which the server does not start.
echo $dart >"$dir/further/more/version"
link_all further/more/bin dart cue fish

once from_npm further/npm fish-lsp@1.1.4
link_all further/npm/node_modules/.bin fish-lsp

once from_conda further/gradle --no-deps gradle=9.3.1
link_all further/gradle/bin gradle

# A Gradle home with what the fixtures need, and with Gradle where a wrapper would have put it.
fill_gradle_home() {
  local project home=$dir/further/gradle-home
  project=$(mktemp -d)
  mkdir -p "$project"/{src/main/{java,kotlin},config/checkstyle} "$home/wrapper/dists/gradle-9.3.1-bin/hash"
  cp -r "$dir/further/gradle/share/gradle-9.3.1" "$home/wrapper/dists/gradle-9.3.1-bin/hash"
  cp "$(dirname "$0")/build.gradle" "$project"
  echo 'pluginManagement { repositories { mavenCentral() } }' >"$project/settings.gradle"
  echo 'class A {}' | tee "$project/src/main/java/A.java" | tr A B >"$project/src/main/kotlin/B.kt"
  echo "<!DOCTYPE module PUBLIC '-//Checkstyle//DTD Checkstyle Configuration 1.3//EN' ''><module name='Checker'/>" \
    >"$project/config/checkstyle/checkstyle.xml"
  gradle --quiet --no-daemon --gradle-user-home "$home" --project-dir "$project" \
    -Pkotlin.compiler.execution.strategy=in-process build
  rm -r "$project"
}
once fill_gradle_home "$(cksum <"$(dirname "$0")/build.gradle")"

once from_conda further/dotnet dotnet-sdk=10.0.401
link "$dir/further/dotnet/lib/dotnet/dotnet"

once from_conda further/elixir elixir=1.19.5
link_all further/elixir/bin elixir erl mix

once from_conda further/tofu opentofu=1.11.5
link_all further/tofu/bin tofu

once from_pypi further/zig ziglang==0.17.0
link "$dir"/further/zig/lib/python*/site-packages/ziglang/zig

has rubocop || from_apt rubocop
