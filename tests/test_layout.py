"""Imports point down the layers, and only the command line writes to the terminal."""

import ast
import re
from pathlib import Path

import heldout

LAYERS = [
    "cli",
    "study",
    "report",
    "auditing",
    "selection",
    "splitting",
    "scoring",
    "similarity",
    "tables",
]
SOURCE = Path(heldout.__file__).parent
_WRITES = re.compile(r"sys\.std(out|err)\.write|Console\(")


def depth(name):
    return LAYERS.index(name) if name in LAYERS else len(LAYERS)


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = ((start + alias.name).split(".") for alias in node.names)
            yield from (name[1] for name in names if name[0] == "heldout" and name[1:])


def modules():
    entrances = (SOURCE / "__init__.py", SOURCE / "__main__.py")
    return [(p.relative_to(SOURCE).parts[0], p) for p in SOURCE.rglob("*.py") if p not in entrances]


def test_imports_point_down():
    upward = [
        (path, imported)
        for layer, path in modules()
        for imported in imported_layers(path)
        if depth(imported) < depth(layer)
    ]
    assert upward == []


def test_only_the_command_line_writes_to_the_terminal():
    writers = {
        layer for layer, path in modules() if _WRITES.search(path.read_text(encoding="utf-8"))
    }
    assert writers == {"cli"}


def test_every_public_name_is_there():
    assert all(getattr(heldout, name).__name__ == name for name in heldout.__all__)
