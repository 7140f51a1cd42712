"""Live mode over real sockets, with the simulator on the other end."""

import os
import subprocess
import sys

import nbformat
import pytest
from loopback import KEY, serve

from msglab.api.files import ROOT
from msglab.course import editions
from msglab.course.kernel import execute


@pytest.mark.parametrize("lesson", editions.lessons())
def test_lesson_runs_live_and_shows_no_key(lesson):
    notebook = editions.blank(lesson)
    with serve() as (sim, live):
        assert execute(notebook, os.environ | live) is None
    first = next(cell for cell in notebook.cells if cell.cell_type == "code")
    assert "Back end: LIVE" in first.outputs[0].text
    assert KEY not in nbformat.writes(notebook)
    assert sim.usages, "nothing went over the socket"


def test_contract_tests_run_live():
    with serve() as (sim, live):
        command = [sys.executable, "-m", "pytest", "--live", "-q", "-p", "no:cacheprovider"]
        done = subprocess.run(
            command, cwd=ROOT, env=os.environ | live, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stdout
    assert len(sim.requests) > 10
