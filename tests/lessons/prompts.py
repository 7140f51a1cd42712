"""Finding the prompts in a lesson's code, and writing others in their place."""

import ast
import zlib

from lessons.running import describe, session

from msglab.course.editions import code_cells

# Keeps the body of every request that the SDK builds, for any simulator and in any cell.
WATCH_REQUESTS = """
import httpx2 as _httpx2
_bodies, _build_request = [], _httpx2.Request.__init__

def _watched(self, *args, **kwargs):
    _build_request(self, *args, **kwargs)
    if self.method == "POST" and self.read():  # cancelling a batch has no body
        _bodies.append(__import__("json").loads(self.read()))

_httpx2.Request.__init__ = _watched
"""


def prompts_by_cell(notebook):
    """For each code cell that has any, by its index: the strings in it that reach the model."""
    with session() as cells:
        cells.run(WATCH_REQUESTS)
        failed = cells.run_all(notebook)
        assert failed is None, describe(failed)
        sent = "\n".join(set(_said(cells.value("_bodies"))))
    found = {}
    for index, cell in enumerate(code_cells(notebook)):
        strings = [node.value for node in _strings(ast.parse(cell.source))]
        if prompts := {text for text in strings if len(text.split()) >= 3 and text in sent}:
            found[index] = prompts
    return found


def alter(cell, prompts, change):
    tree = ast.parse(cell.source)
    for node in _strings(tree):
        if node.value in prompts:
            node.value = change(node.value)
    cell.source = ast.unparse(tree)


def reworded(prompt):
    """Nearly the same request, which no script was written for."""
    first, rest = prompt.split(maxsplit=1)
    return f"{first} really {rest}"


def replaced(prompt):
    """Quite another request. Prompts that differed still do."""
    return f"What is there to see on island {zlib.crc32(prompt.encode()) % 1000}? "


def _strings(tree):
    constants = [node for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    return [node for node in constants if isinstance(node.value, str)]


def _said(value, key=""):
    """The system prompts and the user's words, anywhere in the bodies of requests."""
    if isinstance(value, str) and key in ("system", "content", "text", "data"):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _said(item, key)
    elif isinstance(value, dict) and value.get("role") != "assistant":
        for name, item in value.items():
            yield from _said(item, name)
