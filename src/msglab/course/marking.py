"""One submission through nbgrader's executor and its rule for marks."""

import copy
import os
import site
import time
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbgrader.preprocessors import Execute
from nbgrader.utils import determine_grade

from . import editions
from .editions import Notebook
from .kernel import kernel_options

CELLS_OF_PATIENCE = 5  # a whole notebook may take as long as this many endless cells
# A submission's environment is these and nothing else, so it holds no credential of any kind.
_PASSED_ON = ("PATH", "PYTHONPATH", "LANG", "LC_ALL", "SYSTEMROOT", "TMPDIR", "TEMP", "TMP")


@dataclass
class Marks:
    points: dict[str, float] = field(default_factory=dict)  # by exercise
    feedback: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def _check_id(cell: Any) -> str | None:
    match cell.get("metadata"):
        case {"nbgrader": {"grade": True, "grade_id": str(name)}}:
            return name
    return None


def check_cells(lesson: str) -> dict[str, Any]:
    return {name: cell for cell in editions.stored(lesson).cells if (name := _check_id(cell))}


class _OutOfTime(Exception):
    pass


class _Execute(Execute):  # type: ignore[misc]
    def output(self, outs: list[Any], msg: Any, display_id: Any, cell_index: int) -> Any:
        """Keep only what marks depend on, so that an endless print cannot fill our memory."""
        if msg["msg_type"] in ("error", "execute_result"):
            return super().output(outs, msg, None, cell_index)
        return None


def mark(path: Path, checks: dict[str, Any], timeout: int, fonts: str) -> Marks:
    """Never raises for a fault of the submission's. `fonts` is a folder for matplotlib's cache."""
    marks = Marks(dict.fromkeys(checks, 0.0))
    try:
        notebook = _with_our_checks(editions.read_notebook(path), checks)
    except (ValueError, OSError) as unreadable:
        marks.notes.append(str(unreadable))
        return marks
    if stopped := _execute(notebook, timeout, fonts):
        marks.notes.append(stopped)

    for cell in notebook.cells:
        error = next((o for o in cell.outputs if o.output_type == "error"), None)
        name = _check_id(cell)
        if error and error.ename in ("CellTimeoutError", "KeyboardInterrupt"):
            marks.notes.append(f"{cell.metadata.place} timed out after {timeout} s")
        elif error and not name and len(marks.notes) < 3:
            marks.notes.append(f"{cell.metadata.place} raised {error.ename}: {error.evalue[:120]}")
        if name:
            # nbgrader gives full marks to a cell with no error, so ask for proof that it ran.
            proof = {"exercise": name, "passed": True}
            if any(output.get("metadata", {}).get("msglab") == proof for output in cell.outputs):
                marks.points[name], _ = determine_grade(cell)
                marks.feedback[name] = f"{name}: passed"
            elif error:
                kind = "" if error.ename == "AssertionError" else f"{name}: {error.ename}: "
                marks.feedback[name] = kind + error.evalue[:10_000]
    return marks


def _with_our_checks(submitted: Notebook, checks: dict[str, Any]) -> Notebook:
    """The student's code, with each check cell restored in its place, or else at the end."""
    cells, missing = [], copy.deepcopy(checks)
    for name, check in missing.items():
        check.source, check.outputs = f"import msglab\n{check.source}", []
        check.metadata.place = f"the check of {name}"
    for number, cell in enumerate(submitted.cells, 1):
        if (id := _check_id(cell)) in missing:
            cells.append(missing.pop(str(id)))
        elif cell.cell_type == "code":
            cells.append(
                nbformat.v4.new_code_cell(cell.source, metadata={"place": f"cell {number}"})
            )
    return nbformat.v4.new_notebook(cells=[*cells, *missing.values()])


def _execute(notebook: Notebook, timeout: int, fonts: str) -> str | None:
    """Run it in an empty folder that is also its home. Returns why it stopped early, if it did."""
    begun: list[tuple[float, str]] = []

    def on_cell_execute(cell: Any, cell_index: int) -> None:
        begun.append((time.monotonic(), cell.metadata.place))
        if begun[-1][0] - begun[0][0] > CELLS_OF_PATIENCE * timeout:
            raise _OutOfTime

    with TemporaryDirectory(ignore_cleanup_errors=True) as home:
        environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        environment |= dict.fromkeys(("HOME", "USERPROFILE", "APPDATA"), home)
        environment |= {"MSGLAB_BACKEND": "simulator", "NBGRADER_EXECUTION": "autograde"}
        environment |= {"MPLCONFIGDIR": fonts, "PYTHONUSERBASE": site.getuserbase()}
        with kernel_options(environment) as options:
            executor = _Execute(timeout=timeout, on_cell_execute=on_cell_execute, **options)
            executor.log.disabled = True  # each timeout is in the notes instead
            try:
                executor.preprocess(notebook, {"metadata": {"path": home}})
            except _OutOfTime:
                return f"timed out at {begun[-1][1]}, after {CELLS_OF_PATIENCE * timeout} s in all"
            except CellTimeoutError:
                return f"timed out at {begun[-1][1]}, which could not be interrupted"
            except DeadKernelError:
                return f"the kernel crashed at {begun[-1][1] if begun else 'the start'}"
            except Exception as error:  # whatever one notebook does, the class is still marked
                return f"could not be run: {type(error).__name__}: {str(error)[:120]}"
    return None
