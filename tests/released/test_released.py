"""What users wrote or saved with a release keeps working. Each folder here is one release."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from released.surface import find, parameters

import msglab

RELEASE = Path(__file__).parent / "da4e709"
SURFACE = json.loads((RELEASE / "surface.json").read_text(encoding="utf-8"))
SOLVED = sorted((RELEASE / "solved").glob("*.ipynb"))
USER = {"role": "user", "content": "Hello."}
REQUEST = {"model": "claude-haiku-5-5", "max_tokens": 500, "messages": [USER]}


def command(*arguments):
    line = [sys.executable, "-m", "msglab", *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("name", SURFACE)
def test_name_takes_the_arguments_that_it_took(name):
    thing, then = find(name), SURFACE[name]
    if then is None:
        return
    now = parameters(thing)
    by_position = [p for p in then if p[1] == "POSITIONAL_OR_KEYWORD"]
    assert [p[:2] for p in now[: len(by_position)]] == [p[:2] for p in by_position]
    defaults = {name: default for name, _, default in now}
    for name, kind, default in then:
        if kind.startswith("VAR_"):
            assert kind in [p[1] for p in now]
        else:
            assert name in defaults and default in (None, defaults[name])
    new = [p for p in now if p[0] not in [old[0] for old in then] and not p[1].startswith("VAR_")]
    assert all(default is not None for _, _, default in new), "a new argument needs a default"


def test_results_have_the_members_that_they_had(sim):
    updates = []
    sim.queue({"content": [{"type": "tool_use", "name": "t", "input": {"a": 1}}]})
    tools = [{"name": "t", "input_schema": {"type": "object"}}]
    talk = msglab.run_conversation(
        [USER], tools, {"t": lambda a: a}, client=sim.client(), on_update=updates.append
    )
    trace = talk.traces[0]
    members = [
        (sim, "requests attempts"),
        (sim.attempts[0], "sent ended status outcome"),
        (msglab.clock(sim.client()), "now sleep"),
        (talk, "text message traces usage outcome"),
        (updates[0], "attempt index name fragment fields scanner"),
        (trace, "source request events"),
        (trace.events[0], "t name data type block text"),
        (trace.tool_inputs[0], "status raw fragments warnings"),
        (trace.tool_inputs[0].fields[0], "path value fragment"),
        (msglab.Scanner(), "fault"),
        (msglab.explain_cache(REQUEST, REQUEST), "reason path fix before after caveat partial"),
        (msglab.check(lambda reply: 0, "total_tokens"), "passed results"),
        (msglab.views.arrival_chart(trace), "png alt save"),
    ]
    for thing, names in members:
        assert [name for name in names.split() if not hasattr(thing, name)] == []
    sent, ended, status, outcome = sim.attempts[0]
    assert sent < ended and (status, outcome) == (200, "tool_use")


@pytest.mark.parametrize(
    "name, flags",
    [
        ("start", "--copy-only"),
        ("run", "--html"),
        ("grade", "--out --lessons --timeout"),
        ("build", "--solved"),
    ],
)
def test_command_has_the_flags_that_it_had(name, flags):
    assert set(flags.split()) <= set(command(name, "--help").split())


def test_trace_opens_whole():
    trace = msglab.Trace.load(RELEASE / "trace.jsonl")
    assert (trace.source, trace.outcome, trace.text) == ("simulated", "finished", "Saving.")
    assert (len(trace.events), round(trace.duration, 2)) == (14, 1.13)
    assert trace.request["messages"] == [{"role": "user", "content": "Save it."}]
    (call,) = trace.tool_inputs
    assert call.runnable and call.value == {"title": "Zoë's 항구"}
    assert (trace.message.usage.input_tokens, trace.message.usage.output_tokens) == (405, 61)


def test_work_folder_keeps_the_learners_work():
    work = Path(shutil.copytree(RELEASE / "work", "work"))
    for _ in range(2):
        command("start", work, "--copy-only")
    mine = "00_start_here.ipynb"
    assert (work / mine).read_bytes() == (RELEASE / "work" / mine).read_bytes()
    assert all((work / path.name).exists() for path in SOLVED)


@pytest.mark.long
@pytest.mark.parametrize("path", SOLVED, ids=lambda path: path.stem)
def test_solved_notebook_runs_and_passes_its_checks(path):
    notebook = nbformat.read(path, as_version=4)
    checks = [cell for cell in notebook.cells if cell.metadata.get("nbgrader", {}).get("grade")]
    assert checks
    for cell in checks:
        cell.source = f"report = {cell.source}\nassert report.passed, report"
    nbformat.write(notebook, os.path.basename(path))
    assert "ok" in command("run", path.name)
