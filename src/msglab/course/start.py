"""`msglab start`: the learner's own copy of the lessons, and JupyterLab on it."""

import hashlib
import json
import os
from pathlib import Path

from nbformat.sign import NotebookNotary

from ..api.files import read_json
from . import editions
from .course import current

RECORD = ".msglab.json"  # which edition of each lesson the folder was last given


def copy_lessons(folder: Path) -> None:
    """Add what is missing. A lesson that has changed goes beside the learner's, never over it."""
    folder.mkdir(parents=True, exist_ok=True)
    given = read_json(folder / RECORD) if (folder / RECORD).exists() else {}
    copied, notary = 0, NotebookNotary()
    for lesson in editions.lessons():
        notebook = editions.stored(lesson)
        sources = json.dumps([cell.source for cell in notebook.cells])
        edition = hashlib.sha256(sources.encode()).hexdigest()[:6]
        content = (current().folder / f"{lesson}.ipynb").read_bytes()
        if _create(folder / f"{lesson}.ipynb", content):
            copied += 1
        elif given.get(lesson, edition) != edition:
            _create(beside := folder / f"{lesson}_new_{edition}.ipynb", content)
            print(f"{lesson} has changed. Yours is kept, and the new one is {beside.name}.")
        if given.get(lesson) != edition:
            notary.sign(notebook)  # or JupyterLab would strip the styles from its stored outputs
        given[lesson] = edition
    (folder / RECORD).write_text(json.dumps(given, indent=1), encoding="utf-8")
    kept = len(editions.lessons()) - copied
    print(f"{folder}: {copied} lessons copied, {kept} of yours kept.", flush=True)


def write_solved(folder: Path, names: list[str]) -> None:
    """The sources as notebooks, for an instructor or for the source folder of an nbgrader course."""
    folder.mkdir(parents=True, exist_ok=True)
    for lesson in [lesson.name for lesson in current().select(names)]:
        path = folder / f"{lesson}.ipynb"
        made = _create(path, editions.as_bytes(editions.solved(lesson)))
        print(f"Wrote {path}" if made else f"Kept {path}, which is already there")


def _create(path: Path, content: bytes) -> bool:
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        return False
    return True


def open_lab(folder: Path, options: list[str]) -> None:
    """Serve the folder on loopback, with Jupyter's token. The caller's options win."""
    from jupyterlab.labapp import LabApp

    ours = {
        "--ip": "127.0.0.1",
        "--LabApp.default_url": f"/lab/tree/{editions.lessons()[0]}.ipynb",
        "--ServerApp.root_dir": str(folder.resolve()),
    }
    theirs = {option.partition("=")[0].replace("ServerApp.ip", "ip") for option in options}
    arguments = [f"{name}={value}" for name, value in ours.items() if name not in theirs]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        arguments.append("--allow-root")
    LabApp.launch_instance(arguments + options)
