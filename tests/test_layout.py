"""Imports run one way, and the library keeps to its own process."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import msglab

PACKAGE = Path(msglab.__file__).parent
STANDS_ON = {
    "api": set(),
    "stream": set(),
    "sim": {"api", "stream"},
    "views": {"api", "stream"},
    "client": {"api", "stream", "sim"},
    "loop": {"api", "stream", "client"},  # client, for its default client and model
    "course": {"api", "stream", "sim", "views", "client", "loop"},
}
MODULES = [
    p.relative_to(PACKAGE)
    for p in sorted(PACKAGE.rglob("*.py"))
    if p.parent != PACKAGE or p.stem[0] != "_"
]


def imports(module):
    package = ".".join(("msglab", *module.parent.parts))
    for node in ast.walk(ast.parse((PACKAGE / module).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}".split(".") for alias in node.names)


@pytest.mark.parametrize("module", MODULES, ids=str)
def test_imports_run_one_way(module):
    layer, names = module.parts[0].removesuffix(".py"), list(imports(module))
    assert {name[1] for name in names if name[0] == "msglab"} <= STANDS_ON[layer] | {layer}
    if layer != "course":
        assert not {name[0] for name in names} & {"socket", "threading", "subprocess"}
    if layer not in ("course", "client"):
        assert "environ" not in (PACKAGE / module).read_text(encoding="utf-8")


def test_the_reference_names_every_public_name():
    reference = (PACKAGE.parents[1] / "docs" / "reference.md").read_text(encoding="utf-8")
    missing = [name for name in (*msglab.__all__, *msglab.views.__all__) if name not in reference]
    assert not missing
