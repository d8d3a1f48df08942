"""Small real packages that ship their tests, each with the commands that judge a change to it."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from bench import registries
from bench.options import REPOSITORY, TOOLS
from bench.projects import Project, write_all, write_compile_commands


@dataclass(frozen=True)
class Tested:
    project: Project
    # Shell commands: the static steps, and then the tests. All pass on the untouched project, and
    # write only outside it or to what git ignores.
    steps: tuple[str, ...]

    def copy_to(self, root: Path) -> None:
        registries.copy(self.project.pristine(), root)
        (root / ".gitignore").write_text(".venv/\ntarget/\nnode_modules/\n__pycache__/\n")
        if self.project.language == "c":
            write_compile_commands(root, "cc")


def _click(version: str, root: Path) -> None:
    registries.copy(registries.sdist("click", version), root)
    pytest = ("pytest==8.4.1", "pluggy==1.6.0", "iniconfig==2.1.0", "packaging==25.0")
    registries.venv(root, *pytest, "pygments==2.19.1")
    packages = next(root.glob(".venv/lib/*/site-packages"))
    (packages / "click.pth").write_text("../../../../src\n")
    registries.run(root, ".venv/bin/python", "-m", "compileall", "-q", packages)


def _lexicon(version: str, root: Path) -> None:
    package = registries.npm("@atproto/lexicon", version)
    for folder in ("src", "tests"):
        registries.copy(package / folder, root / folder)
    needs = {"@atproto/common-web": "0.3.1", "@atproto/syntax": "0.3.1", "zod": "3.23.8"}
    needs |= {"iso-datestring-validator": "2.2.2", "multiformats": "9.9.0"}
    tools = {"typescript": "5.9.3", "jest": "29.7.0", "@types/jest": "29.5.14"}
    # Its own settings extend those of its monorepo, which are not in the package.
    options = {"strict": True, "noImplicitAny": False, "noUnusedLocals": True, "types": ["jest"]}
    options |= {"target": "es2020", "module": "commonjs", "skipLibCheck": True}
    settings = {"compilerOptions": options, "include": ["src", "tests"]}
    manifest = {"name": "lexicon", "dependencies": needs, "devDependencies": tools}
    write_all(root, {"package.json": json.dumps(manifest), "tsconfig.json": json.dumps(settings)})
    registries.npm_install(root)


def _pflag(version: str, root: Path) -> None:
    registries.copy(registries.go_module("github.com/spf13/pflag", version), root)


def _semver(version: str, root: Path) -> None:
    registries.copy(registries.crate("semver", version), root)
    # Its benchmark needs a nightly compiler, and so does much of its CI.
    for folder in ("benches", ".github"):
        shutil.rmtree(root / folder)
    manifest = root / "Cargo.toml"
    tables = [table for table in manifest.read_text().split("\n\n") if "[[bench]]" not in table]
    manifest.write_text("\n\n".join([*tables, "[workspace]\n"]))
    registries.run(root, "cargo", "fetch", "-q")


def _zlib(_version: str, root: Path) -> None:
    # Later versions of the crate leave zlib's tests out.
    package = registries.crate("libz-sys", "1.0.25") / "src/zlib"
    for path in [*package.glob("*.[ch]"), package / "test/example.c"]:
        shutil.copy(path, root)


def _commons_cli(version: str, root: Path) -> None:
    name = "commons-cli:commons-cli"
    registries.copy(registries.maven_sources(name, version) / "org", root / "src/main/java/org")
    tests = registries.maven_sources(name, version, "test-sources") / "org"
    registries.copy(tests, root / "src/test/java/org")
    only_data = shutil.ignore_patterns("*.java")
    shutil.copytree(tests, root / "src/test/resources/org", ignore=only_data)
    junit = "<groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>"
    pom = (REPOSITORY / "tests/tools/pom.xml").read_text()
    (root / "pom.xml").write_text(re.sub(r"(?<=<dependency>).*(?=</dependency>)", junit, pom))
    registries.run(root, "mvn", "-q", "-B", f"-Dmaven.repo.local={TOOLS / 'maven'}", "test-compile")
    shutil.rmtree(root / "target")


_JUNIT = (
    "$HOME/.m2/repository/junit/junit/4.13.2/junit-4.13.2.jar:"
    "$HOME/.m2/repository/org/hamcrest/hamcrest-core/1.3/hamcrest-core-1.3.jar"
)
_JAVA_TESTS = (
    "$(cd src/test/java && grep -rL 'abstract class' --include '*Test.java' org"
    " | sed 's/.java$//; s,/,.,g')"
)
_QUICK_JVM = "-XX:TieredStopAtLevel=1"

TESTED = {
    tested.project.language: tested
    for tested in (
        Tested(
            Project("python", "click", "8.2.1", ("src/**/*.py", "tests/**/*.py"), _click),
            (
                "ruff check -qn --no-fix && ruff format -qn --check src tests",
                "mypy --no-strict-bytes --cache-dir ../mypy",
                ".venv/bin/python -m pytest -qx -p no:cacheprovider -k 'not echo_via_pager'",
            ),
        ),
        Tested(
            Project("typescript", "lexicon", "0.4.4", ("src/**/*.ts", "tests/**/*.ts"), _lexicon),
            (
                "rm -rf ../built && tsc7 --rootDir . --outDir ../built",
                "NODE_PATH=$PWD/node_modules node_modules/.bin/jest -i --config "
                """'{"rootDir": "../built", "transform": {}, "cacheDirectory": "../jest"}'""",
            ),
        ),
        Tested(
            Project("go", "pflag", "1.0.6", ("*.go",), _pflag),
            (
                # Those two are not formatted to begin with.
                "! gofmt -l . | grep -vx -e flag.go -e string_slice.go",
                "go vet .",
                "go test -vet=off .",
            ),
        ),
        Tested(
            Project("rust", "semver", "1.0.26", ("src/*.rs", "tests/**/*.rs"), _semver),
            (
                "cargo fmt --check",
                "cargo check -q --target-dir ../target --no-default-features --features serde",
                "CARGO_PROFILE_DEV_DEBUG=0 cargo test -q --target-dir ../target",
            ),
        ),
        Tested(
            Project("c", "zlib", "1.2.11", ("*.c", "*.h"), _zlib),
            (
                "cc -DHAVE_UNISTD_H -Werror=implicit-function-declaration -o ../example *.c",
                "cd .. && ./example",
            ),
        ),
        Tested(
            Project("java", "commons-cli", "1.5.0", ("src/**/*.java",), _commons_cli),
            (
                f"rm -rf ../built && javac -J{_QUICK_JVM} -nowarn -cp {_JUNIT} -d ../built "
                "$(find src -name '*.java')",
                f"java {_QUICK_JVM} -cp {_JUNIT}:../built org.junit.runner.JUnitCore {_JAVA_TESTS}",
            ),
        ),
    )
}
