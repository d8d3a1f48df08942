"""Packs built binaries as a wheel and as an npm tarball. `packages.sh` runs this.

Each package holds all that it needs, so installing one fetches nothing.
"""

from __future__ import annotations

import base64
import hashlib
import json
import re
import shutil
import stat
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ("lsphook", "session-start", "on-read", "on-write", "on-stop", "session-end")
LICENCES = ("LICENSE-APACHE", "LICENSE-MIT")

# The content of each file, by its path in a package.
Files = dict[str, bytes]


@dataclass(frozen=True)
class Platform:
    # As npm names them.
    system: str
    cpu: str
    wheel_tag: str


PLATFORMS = {
    "x86_64-unknown-linux-gnu": Platform("linux", "x64", "manylinux_2_{glibc}_x86_64"),
    "aarch64-unknown-linux-gnu": Platform("linux", "arm64", "manylinux_2_{glibc}_aarch64"),
    "x86_64-apple-darwin": Platform("darwin", "x64", "macosx_10_12_x86_64"),
    "aarch64-apple-darwin": Platform("darwin", "arm64", "macosx_11_0_arm64"),
    "x86_64-pc-windows-msvc": Platform("win32", "x64", "win_amd64"),
    "x86_64-pc-windows-gnu": Platform("win32", "x64", "win_amd64"),
    "aarch64-pc-windows-msvc": Platform("win32", "arm64", "win_arm64"),
}


def from_manifest(key: str) -> str:
    """The first value of this key in Cargo.toml."""
    manifest = (ROOT / "Cargo.toml").read_text(encoding="utf-8")
    values: list[str] = re.findall(rf'^{key} = "(.*)"$', manifest, re.MULTILINE)
    return values[0]


def executable(name: str, platform: Platform) -> str:
    return f"bin/{name}.exe" if platform.system == "win32" else f"bin/{name}"


def read_binaries(folder: Path, platform: Platform) -> Files:
    """With their checksum, by which `lsphook` knows that it is in a package, and of an upgrade."""
    files = {}
    checksum = hashlib.sha256()
    for program in PROGRAMS:
        name = executable(program, platform)
        binary = folder / Path(name).name
        if not binary.is_file():
            sys.exit(f"packages.sh: there is no {binary}")
        files[name] = binary.read_bytes()
        checksum.update(files[name])
    files["bin/package-checksum"] = checksum.hexdigest().encode()
    return files


def mode(name: str) -> int:
    is_program = Path(name).parent.name == "bin" and Path(name).stem in PROGRAMS
    return 0o755 if is_program else 0o644


def wheel_tag(binaries: Files, platform: Platform) -> str:
    """On Linux it names the latest glibc whose symbols the binaries use."""
    needed = re.findall(rb"\0GLIBC_2\.(\d+)", b"".join(binaries.values()))
    return "py3-none-" + platform.wheel_tag.format(glibc=max([17, *map(int, needed)]))


def write_wheel(binaries: Files, platform: Platform, output: Path) -> Path:
    version = from_manifest("version")
    tag = wheel_tag(binaries, platform)
    info = f"lsphook-{version}.dist-info"
    metadata = [
        "Metadata-Version: 2.4",
        "Name: lsphook",
        f"Version: {version}",
        f"Summary: {from_manifest('description')}",
        f"License-Expression: {from_manifest('license')}",
        *(f"License-File: {name}" for name in LICENCES),
        "Description-Content-Type: text/markdown",
        "",
        (ROOT / "README.md").read_text(encoding="utf-8"),
    ]
    header = f"Wheel-Version: 1.0\nGenerator: lsphook\nRoot-Is-Purelib: false\nTag: {tag}\n"

    files = {f"lsphook/{name}": content for name, content in binaries.items()}
    files["lsphook/__main__.py"] = (ROOT / "install/launcher.py").read_bytes()
    files["lsphook/__init__.py"] = b""
    for name in LICENCES:
        files[f"{info}/licenses/{name}"] = (ROOT / name).read_bytes()
    files[f"{info}/METADATA"] = "\n".join(metadata).encode()
    files[f"{info}/WHEEL"] = header.encode()
    files[f"{info}/entry_points.txt"] = b"[console_scripts]\nlsphook = lsphook.__main__:main\n"
    record = ""
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        record += f"{name},sha256={digest},{len(content)}\n"
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    wheel = output / f"lsphook-{version}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | mode(name)) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return wheel


def write_tarball(binaries: Files, platform: Platform, output: Path) -> Path:
    """npm links the binary itself onto PATH, so the package needs no script."""
    version = from_manifest("version")
    manifest: dict[str, object] = {
        "name": "lsphook",
        "version": version,
        "description": from_manifest("description"),
        "license": from_manifest("license"),
        "os": [platform.system],
        "cpu": [platform.cpu],
        "bin": {"lsphook": executable("lsphook", platform)},
    }
    if platform.system == "linux":
        manifest["libc"] = ["glibc"]
    files = {**binaries, "package.json": json.dumps(manifest, indent=2).encode()}
    for name in ("README.md", *LICENCES):
        files[name] = (ROOT / name).read_bytes()

    tarball = output / f"lsphook-{version}-{platform.system}-{platform.cpu}.tgz"
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            file = Path(folder, name)
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(content)
            file.chmod(mode(name))
        # Only `which` finds Windows' `npm.cmd`.
        command = [shutil.which("npm") or "npm", "pack", "--offline", "--loglevel=error"]
        packed = subprocess.check_output(command, cwd=folder, text=True).strip()
        shutil.move(Path(folder, packed), tarball)
    return tarball


def main(target: str, folder: str, output: str) -> None:
    if target not in PLATFORMS:
        sys.exit(f"packages.sh: there is no package for {target}, only for {', '.join(PLATFORMS)}")
    platform = PLATFORMS[target]
    binaries = read_binaries(Path(folder), platform)
    Path(output).mkdir(parents=True, exist_ok=True)
    print(write_wheel(binaries, platform, Path(output)))
    print(write_tarball(binaries, platform, Path(output)))


if __name__ == "__main__":
    main(*sys.argv[1:])
