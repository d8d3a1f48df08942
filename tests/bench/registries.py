"""Pinned packages, each fetched once by its language's own client and unpacked into the cache."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.options import CACHE, Json

PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")


def run(folder: Path, *command: str | Path) -> str:
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def kept(name: str, make: Callable[[Path], object]) -> Path:
    """A folder of the cache, which `make` fills the first time."""
    folder = CACHE / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            root = Path(scratch, "made")
            root.mkdir()
            make(root)
            root.rename(folder)
    return folder


def _package(name: str, version: str, fetch: Callable[[Path], Path]) -> Path:
    def make(root: Path) -> None:
        shutil.copytree(fetch(root.parent), root, dirs_exist_ok=True)
        run(root, "chmod", "-R", "u+w", ".")

    return kept(f"packages/{name.replace('/', '+')}-{version}", make)


def _unpacked(archive: Path) -> Path:
    folder = archive.parent / "unpacked"
    shutil.unpack_archive(archive, folder, filter="data")
    return next(folder.iterdir())


def wheel(name: str, version: str) -> Path:
    def fetch(scratch: Path) -> Path:
        install = ("install", "-q", "--no-deps", "--no-compile", "--target", "wheel")
        run(scratch, *PIP, *install, f"{name}=={version}")
        return scratch / "wheel"

    return _package(name, version, fetch)


def sdist(name: str, version: str) -> Path:
    def fetch(scratch: Path) -> Path:
        run(scratch, *PIP, "download", "-q", "--no-deps", "--no-binary", name, f"{name}=={version}")
        return _unpacked(next(scratch.glob("*.tar.gz")))

    return _package(f"{name}-source", version, fetch)


def npm(name: str, version: str) -> Path:
    def fetch(scratch: Path) -> Path:
        archive = run(scratch, "npm", "pack", "--silent", f"{name}@{version}").strip()
        return _unpacked(scratch / archive)

    return _package(name, version, fetch)


def go_module(name: str, version: str) -> Path:
    def fetch(scratch: Path) -> Path:
        module = run(scratch, "go", "mod", "download", "-json", f"{name}@v{version}")
        return Path(json.loads(module)["Dir"])

    return _package(name, version, fetch)


def crate(name: str, version: str) -> Path:
    def fetch(scratch: Path) -> Path:
        (scratch / "lib.rs").touch()
        (scratch / "Cargo.toml").write_text(
            '[package]\nname = "fetch"\nedition = "2021"\n[lib]\npath = "lib.rs"\n[workspace]\n'
            f'[dependencies]\n{name} = "={version}"\n'
        )
        metadata: Json = json.loads(run(scratch, "cargo", "metadata", "-q", "--format-version=1"))
        manifests = (it["manifest_path"] for it in metadata["packages"] if it["name"] == name)
        return Path(next(manifests)).parent

    return _package(name, version, fetch)


def maven_sources(name: str, version: str, kind: str = "sources") -> Path:
    def fetch(scratch: Path) -> Path:
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"
        artifact = f"-Dartifact={name}:{version}:jar:{kind}"
        places = (f"-Dmaven.repo.local={scratch}/repository", f"-DoutputDirectory={scratch}")
        run(scratch, "mvn", "-q", "-B", goal, artifact, *places)
        shutil.unpack_archive(next(scratch.glob("*.jar")), scratch / "unpacked", "zip")
        return scratch / "unpacked"

    return _package(f"{name.partition(':')[2]}-{kind}", version, fetch)


def venv(root: Path, *requirements: str) -> None:
    run(root, sys.executable, "-m", "venv", "--without-pip", ".venv")
    if requirements:
        packages = next(root.glob(".venv/lib/*/site-packages"))
        run(root, *PIP, "install", "-q", "--no-deps", "--no-compile", "-t", packages, *requirements)


def npm_install(root: Path) -> None:
    run(root, "npm", "install", "--silent", "--no-audit", "--no-fund", "--ignore-scripts")


def copy(source: Path, root: Path) -> None:
    """Copies a prepared project. What is installed in it is only linked, as nothing writes that."""

    def one(old: str, new: str) -> None:
        if "/node_modules/" in old and Path(old).stat().st_dev == root.stat().st_dev:
            Path(new).hardlink_to(old)
        else:
            shutil.copy2(old, new)

    root.mkdir(parents=True, exist_ok=True)
    shutil.copytree(source, root, symlinks=True, dirs_exist_ok=True, copy_function=one)
