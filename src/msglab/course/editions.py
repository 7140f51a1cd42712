"""One source for each lesson, and the editions that are made from it."""

import re
from pathlib import Path
from typing import Any

import nbformat

from ..api.files import ROOT

Notebook = Any  # an nbformat.NotebookNode, which is a dict with attributes
NOTEBOOKS = ROOT / "notebooks"
WIDGET = "application/vnd.jupyter.widget-view+json"
_SOLUTION = re.compile(r"^( *)### BEGIN SOLUTION\n.*?### END SOLUTION$", re.MULTILINE | re.DOTALL)
_STUB = r"\1# YOUR CODE HERE\n\1raise NotImplementedError()"  # the same as nbgrader's


def lessons() -> list[str]:
    """Their names, such as 04_streaming, in order."""
    return sorted(path.parent.name for path in NOTEBOOKS.glob("source/*/lesson.py"))


def find_lesson(name: str) -> str:
    """The lesson that 4, 04, 04_streaming or 04_streaming.ipynb means."""
    for lesson in lessons():
        if name.removesuffix(".ipynb").zfill(2) in (lesson, lesson[:2]):
            return lesson
    raise ValueError(f"{name} is neither a notebook file nor a lesson (00 to {lessons()[-1][:2]}).")


def find_lessons(names: list[str]) -> list[str]:
    """Those named, or all of them if none is."""
    return [find_lesson(name) for name in names] or lessons()


def solved(lesson: str) -> Notebook:
    """With its solutions, between the markers that nbgrader knows."""
    import jupytext  # slow to import, and learners never need it

    text = (NOTEBOOKS / "source" / lesson / "lesson.py").read_text(encoding="utf-8")
    notebook = jupytext.reads(text, fmt="py:percent")
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook.metadata = nbformat.from_dict({"kernelspec": kernel, "msglab": {"lesson": lesson}})
    notebook.nbformat_minor = 5
    for i, cell in enumerate(notebook.cells):
        cell.id = f"cell-{i}"
        cell.metadata.pop("lines_to_next_cell", None)
    return notebook


def blank(lesson: str) -> Notebook:
    notebook = solved(lesson)
    for cell in notebook.cells:
        cell.source = _SOLUTION.sub(_STUB, cell.source)
    return notebook


def stored(lesson: str) -> Notebook:
    """The learner's edition as it ships: blank, with outputs."""
    return read_notebook(NOTEBOOKS / f"{lesson}.ipynb")


def read_notebook(path: Path) -> Notebook:
    try:
        notebook = nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
        if not all(isinstance(cell.source, str) and cell.cell_type for cell in notebook.cells):
            raise ValueError("a cell has no source")
    except OSError:
        raise
    except Exception as error:  # nbformat has no one exception for a damaged file
        raise ValueError(f"{path.name} is not a readable notebook: {str(error)[:120]}") from None
    return notebook


def as_bytes(notebook: Notebook) -> bytes:
    return f"{nbformat.writes(notebook)}\n".encode()


def without_kernel(notebook: Notebook) -> Notebook:
    """Drop what only a running kernel can show, and what differs from one run to the next."""
    notebook.metadata.pop("widgets", None)
    notebook.metadata.pop("language_info", None)
    for cell in notebook.cells:
        for holder in (cell, *cell.get("outputs", [])):
            holder.get("data", {}).pop(WIDGET, None)
            if "execution_count" in holder:
                holder.execution_count = None
    return notebook
