#!/usr/bin/env python3
"""Checks that includes follow the table of layers in docs/architecture.md, and that only a kind's
own folder knows it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ON_THE_PUBLIC_API = ("apps", "cli", "examples", "include")
INDEPENDENT = ("flowshop", "filters")
# What may be named only in these files and folders of src/. The interpreter is no kind.
PRIVATE = {
    "a kind": (
        r"\bKind::(direct|tile|march|planes|collective)\b|\"kinds/",
        ("kinds/", "plan/plan."),
    ),
    "an operation": (
        r"(?<!Expression::)\bOp::\w",
        ("graph/", "passes/", "kinds/", "execute/oracle.", "execute/interpretable."),
    ),
}


def read_layers(root: Path) -> list[str]:
    manual = (root / "docs/architecture.md").read_text("utf-8")
    table = manual.partition("## Layers")[2].partition("\n## ")[0]
    return re.findall(r"^\| `(\w+)/` \|", table, re.MULTILINE)


def faults_in(root: Path, folder: str, forbidden: list[str]) -> Iterator[str]:
    for file in sorted((root / folder).rglob("*.[ch]*")):
        for number, line in enumerate(file.read_text("utf-8").splitlines(), 1):
            included = re.match(r'\s*#\s*include\s*["<](?:\.\./|src/)*(\w+)/', line)
            if included and included[1] in forbidden:
                yield f"{file.relative_to(root)}:{number}: {folder}/ may not use {included[1]}/"


def private_names_in(root: Path) -> Iterator[str]:
    for file in sorted((root / "src").rglob("*.[ch]*")):
        path = file.relative_to(root / "src").as_posix()
        for number, line in enumerate(file.read_text("utf-8").splitlines(), 1):
            for what, (pattern, owners) in PRIVATE.items():
                if not path.startswith(owners) and re.search(pattern, line):
                    yield f"src/{path}:{number}: names {what}; ask its kind or its stage instead"


def find_faults(root: Path) -> Iterator[str]:
    layers = read_layers(root)
    for folder in sorted(path.name for path in (root / "src").iterdir() if path.is_dir()):
        if folder not in layers:
            yield f"src/{folder}/ is not in the table of layers"
            continue
        first = 0 if folder in INDEPENDENT else layers.index(folder)
        yield from faults_in(root, f"src/{folder}", [x for x in layers[first:] if x != folder])
    for folder in ON_THE_PUBLIC_API:
        yield from faults_in(root, folder, layers)
    yield from private_names_in(root)


if __name__ == "__main__":
    faults = list(find_faults(Path(sys.argv[1])))
    sys.exit("\n".join(faults) or None)
