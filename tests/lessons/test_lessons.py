"""Each lesson runs blank and solved, its stored edition is fresh, and wrong answers get hints."""

import os
import re
import socket
import tomllib

import nbformat
import pytest

from msglab.course import editions
from msglab.course.kernel import execute

pytestmark = pytest.mark.parametrize("lesson", editions.lessons())
WATCH_SOCKETS = """
import sys
_sockets = []
sys.addaudithook(lambda e, a: e in ("socket.connect", "socket.getaddrinfo") and _sockets.append(a))
"""


def graded(notebook, role):
    return [cell for cell in notebook.cells if cell.metadata.get("nbgrader", {}).get(role)]


def exercises(notebook):
    return [cell.metadata.nbgrader.grade_id for cell in graded(notebook, "grade")]


def shown(cell):
    """A cell's outputs as text. Pixels vary with the platform, but a picture's alt text does not."""
    return "".join(
        o.get("text") or o.get("data", {}).get("text/plain", "") for o in cell.get("outputs", [])
    )


def test_stored_cells_are_those_of_the_source(lesson):
    def cells(notebook):
        return [(cell.cell_type, cell.source, cell.metadata) for cell in notebook.cells]

    stored = editions.stored(lesson)
    assert cells(stored) == cells(editions.blank(lesson)), "stale: run `msglab build`"
    nbformat.validate(stored)
    text = nbformat.writes(stored)
    assert "SOLUTION" not in text and editions.WIDGET not in text
    assert "Back end: simulator" in shown(next(c for c in stored.cells if c.cell_type == "code"))


def test_links_lead_to_lessons(lesson):
    text = "\n".join(
        cell.source for cell in editions.solved(lesson).cells if cell.cell_type == "markdown"
    )
    links = set(re.findall(r"\]\(([^)#]+)\.ipynb", text))
    assert links and links <= set(editions.lessons())


def test_blank_runs_and_gives_the_stored_outputs(lesson):
    notebook = editions.blank(lesson)
    assert execute(notebook, os.environ) is None
    for cell in graded(notebook, "grade"):
        assert shown(cell).endswith("not attempted")
    assert not [
        o for c in notebook.cells for o in c.get("outputs", []) if o.get("name") == "stderr"
    ]
    assert [*map(shown, notebook.cells)] == [*map(shown, editions.stored(lesson).cells)], (
        "stale: run `msglab build`"
    )


def test_solved_passes_twice_over_and_each_wrong_answer_gets_its_own_hint(lesson):
    notebook = editions.solved(lesson)
    wrong = tomllib.loads(
        (editions.NOTEBOOKS / "source" / lesson / "wrong.toml").read_text("utf-8")
    )
    solutions = {c.metadata.nbgrader.grade_id: c.source for c in graded(notebook, "solution")}
    assert sorted(wrong) == sorted(exercises(notebook))

    # Learners run cells twice, so every cell is doubled.
    checks, code = graded(notebook, "grade"), [c for c in notebook.cells if c.cell_type == "code"]
    notebook.cells = [c for cell in code for c in (nbformat.v4.new_code_cell(cell.source), cell)]
    attempts = []
    for name, answers in wrong.items():
        assert len({answer["hint"] for answer in answers}) == len(answers) >= 2, name
        solution = solutions[f"{name}_answer"]
        for answer in answers:
            source = answer.get("source") or solution.replace(answer["old"], answer["new"])
            assert source != solution, f"{name}: {answer['old']!r} is not in the solution"
            cell = nbformat.v4.new_code_cell(f"{source}\nmsglab.check({name})")
            attempts.append((cell, answer["hint"]))
            notebook.cells += [cell, nbformat.v4.new_code_cell(solution)]

    # A key and a proxy that happen to be set must not make anything open a connection.
    notebook.cells.insert(0, nbformat.v4.new_code_cell(WATCH_SOCKETS))
    notebook.cells.append(nbformat.v4.new_code_cell("assert not _sockets, _sockets"))
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{dead.getsockname()[1]}"
        hostile = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ANTHROPIC_BASE_URL"), address)
        assert execute(notebook, os.environ | hostile | {"ANTHROPIC_API_KEY": "sk-unused"}) is None
    for cell in checks:
        assert ": passed," in shown(cell), shown(cell)
    for cell, hint in attempts:
        hints = re.findall(r"Hint: (.*)", shown(cell))
        assert hints and hint in hints[0], f"{cell.source}\n{shown(cell)}"
