#!/usr/bin/env python3
"""Writes a program that uses every public item of a released commit, each with its exact types.

    tests/api/generate.py c6e256e > tests/api/c6e256e.rs

The tests compile that program against today's crates, so a break of the API fails them.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = Any
PACKAGES = ["lsphook-core", "lsphook-adapters", "lsphook"]
TRAITS = "Clone Copy Debug Default Display Eq Error Hash Ord PartialEq PartialOrd Send Serialize Sync"
# rustdoc names a foreign type by where it is defined, which is often a private module.
FOREIGN = {
    "core::net::socket_addr": "std::net",
    "core::ops::function": "std::ops",
    "core::ops::range": "std::ops",
    "core::iter::traits::collect": "std::iter",
    "core::iter::traits::exact_size": "std::iter",
    "core::iter::traits::iterator": "std::iter",
    "core::future::future": "std::future",
    "alloc::collections::btree::map": "std::collections",
    "alloc::collections::btree::set": "std::collections",
    "std::collections::hash::map": "std::collections",
    "std::collections::hash::set": "std::collections",
    "std::ffi::os_str": "std::ffi",
    "std::io::error": "std::io",
    "std::os::fd::owned": "std::os::fd",
    "anstyle::style": "anstyle",
    "serde_core::ser": "serde",
    "serde_core::de": "serde::de",
    "serde_json::value": "serde_json",
    "tokio::runtime::handle": "tokio::runtime",
    "tokio::sync::mpsc::unbounded": "tokio::sync::mpsc",
}
NAMEABLE = ("std", "anstyle", "anyhow", "serde", "serde_json", "tokio", "lsphook")


class Unnameable(Exception):
    """A type that no user could write down."""


class Crate:
    def __init__(self, document: Json, known: dict[str, str]) -> None:
        self.index, self.paths, self.known = document["index"], document["paths"], known
        root = self.index[str(document["root"])]
        self.items = list(self.walk(root, root["name"]))
        for path, item in self.items:
            if place := self.paths.get(str(item["id"])):
                known.setdefault("::".join(place["path"]), path)
        self.own_type = ""

    def walk(self, module: Json, prefix: str) -> Iterator[tuple[str, Json]]:
        for child in (self.index[str(it)] for it in module["inner"]["module"]["items"]):
            name = child["name"]
            if use := child["inner"].get("use"):
                name, child = use["name"], self.index.get(str(use["id"]), child)
            if "module" in child["inner"]:
                yield from self.walk(child, f"{prefix}::{name}")
            else:
                yield f"{prefix}::{name}", child

    def path(self, path: Json) -> str:
        parts = self.paths.get(str(path["id"]), {}).get("path", ["?"])
        module = "::".join(parts[:-1])
        module = FOREIGN.get(module, module).replace("core::", "std::", module.startswith("core"))
        module = module.replace("alloc::", "std::")
        name = self.known.get("::".join(parts))
        if not name and (parts[0].startswith("lsphook") or module.split("::")[0] not in NAMEABLE):
            raise Unnameable
        return (name or f"{module}::{parts[-1]}") + self.arguments(path["args"])

    def arguments(self, args: Json) -> str:
        if not args:
            return ""
        if call := args.get("parenthesized"):
            result = f" -> {self.type(call['output'])}" if call["output"] else ""
            return f"({', '.join(map(self.type, call['inputs']))}){result}"
        angle = args["angle_bracketed"]
        parts = [it.get("lifetime") or self.type(it["type"]) for it in angle["args"]]
        for it in angle["constraints"]:
            parts.append(f"{it['name']} = {self.type(it['binding']['equality']['type'])}")
        return f"<{', '.join(parts)}>" if parts else ""

    def bounds(self, bounds: Json) -> str:
        traits = (it["trait_bound"]["trait"] for it in bounds if "trait_bound" in it)
        return " + ".join([*map(self.path, traits), *(it["outlives"] for it in bounds if "outlives" in it)])

    def type(self, given: Json) -> str:
        ((kind, it),) = given.items()
        match kind:
            case "resolved_path":
                return self.path(it)
            case "primitive":
                return str(it)
            case "generic":
                return self.own_type if it == "Self" else str(it)
            case "tuple":
                return f"({''.join(self.type(part) + ', ' for part in it).removesuffix(' ')})"
            case "slice":
                return f"[{self.type(it)}]"
            case "array":
                return f"[{self.type(it['type'])}; {it['len']}]"
            case "borrowed_ref":
                marks = f"{it['lifetime'] or ''} {'mut ' * it['is_mutable']}".lstrip()
                return f"&{marks}{self.type(it['type'])}"
            case "impl_trait":
                return f"impl {self.bounds(it)}"
            case "dyn_trait":
                return f"dyn {' + '.join(self.path(part['trait']) for part in it['traits'])}"
        raise Unnameable

    def generics(self, *all_generics: Json) -> str:
        parts = []
        for param in (it for generics in all_generics for it in generics["params"]):
            kind = param["kind"].get("type")
            if not kind:
                parts.append(param["name"])
            elif not kind["is_synthetic"]:
                parts.append(f"{param['name']}: {self.bounds(kind['bounds'])}")
        return f"<{', '.join(parts)}>" if parts else ""

    def function(self, path: str, function: Json, *outer: Json) -> str:
        signature, is_async = function["sig"], function["header"]["is_async"]
        try:
            inputs = [f"a{n}: {self.type(it)}" for n, (_, it) in enumerate(signature["inputs"])]
            generics = self.generics(*outer, function["generics"])
            result = self.type(signature["output"]) if signature["output"] else "()"
        except Unnameable:
            holes = ", ".join("loop {}" for _ in signature["inputs"])
            return f"let _ = {path}({holes});" if not function["generics"]["params"] else ""
        call = f"{path}({', '.join(f'a{n}' for n in range(len(inputs)))}){'.await' * is_async}"
        typed = "" if "impl " in result else f": {result}"
        return f"{'async ' * is_async}fn f{generics}({', '.join(inputs)}) {{ let _{typed} = {call}; }}"

    def fields(self, path: str, kind: Json) -> str:
        """An arm that matches all of a struct or variant, and checks each field's type."""
        ((shape, body),) = kind.items() if isinstance(kind, dict) else [("plain", {"fields": []})]
        ids = body if shape == "tuple" else body["fields"]
        is_whole = None not in ids if shape == "tuple" else not body.get("has_stripped_fields")
        fields = [self.index[str(it)] for it in ids if it is not None]
        pattern = [f"{it['name']}: f{n}" for n, it in enumerate(fields)] + [".."] * (not is_whole)
        checks = ""
        for n, field in enumerate(fields):
            try:
                checks += f" let _: &{self.type(field['inner']['struct_field'])} = f{n};"
            except Unnameable:
                continue
        return f"{path} {{ {', '.join(pattern)} }} => {{{checks} }}"

    def data_type(self, path: str, body: Json) -> Iterator[str]:
        names = [it["name"] for it in body["generics"]["params"]]
        self.own_type = own = path + (f"<{', '.join(names)}>" if names else "")
        generics = self.generics(body["generics"])
        if "variants" in body:
            variants = (self.index[str(it)] for it in body["variants"])
            arms = [self.fields(f"{path}::{it['name']}", it["inner"]["variant"]["kind"]) for it in variants]
        else:
            arms = [self.fields(path, body["kind"])]
        if not arms[0].endswith("{ .. } => { }"):
            yield f"fn f{generics}(it: &{own}) {{ match it {{ {' '.join(arms)} }} }}"
        traits = []
        for block in (self.index[str(it)]["inner"]["impl"] for it in body["impls"]):
            if not block["trait"]:
                yield from self.members(path, block)
            elif not block["blanket_impl"] and not block["is_negative"]:
                traits += [it for it in TRAITS.split() if it == block["trait"]["path"].split("::")[-1]]
        if traits and not names:
            yield f"fn has<T: {' + '.join(sorted(traits))}>() {{}} has::<{own}>();"

    def members(self, path: str, block: Json) -> Iterator[str]:
        self.own_type = self.type(block["for"])
        for member in (self.index[str(it)] for it in block["items"]):
            name = f"{path}::{member['name']}"
            if function := member["inner"].get("function"):
                yield self.function(name, function, block["generics"])
            else:
                yield f"let _: {self.type(member['inner']['assoc_const']['type'])} = {name};"

    def uses(self) -> Iterator[str]:
        for path, item in self.items:
            ((kind, body),) = item["inner"].items()
            if kind == "function":
                yield self.function(path, body)
            elif kind == "constant":
                yield f"let _: {self.type(body['type'])} = {path};"
            elif kind in ("struct", "enum"):
                yield f"use {path} as _;"
                yield from self.data_type(path, body)
            else:
                yield f"use {path} as _;"


def documents(commit: str) -> Iterator[Json]:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", commit], check=True, capture_output=True)
        subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
        target = Path(os.environ.get("CARGO_TARGET_DIR", folder))
        env = os.environ | {"RUSTC_BOOTSTRAP": "1", "CARGO_TARGET_DIR": str(target)}
        for package in PACKAGES:
            flags = ["-Z", "unstable-options", "--output-format", "json"]
            command = ["cargo", "rustdoc", "--locked", "--lib", "-p", package, "--", *flags]
            subprocess.run(command, cwd=folder, env=env, check=True)
            yield json.loads((target / "doc" / f"{package.replace('-', '_')}.json").read_text())


def main(commit: str) -> None:
    print(f"//! The public API of commit {commit}. Generated by `generate.py`; do not edit.\n")
    print("use std::error::Error;\nuse std::fmt::{Debug, Display};\nuse std::hash::Hash;\n")
    print("use serde::Serialize;\n\n#[rustfmt::skip]\nfn every_item() {")
    known: dict[str, str] = {}
    for document in documents(commit):
        for use in filter(None, Crate(document, known).uses()):
            print(f"    {{ {use} }}")
    print("}")


if __name__ == "__main__":
    main(sys.argv[1])
