"""Many traces, however they are given."""

import os
from collections.abc import Iterable
from pathlib import Path

import anthropic

from .tap import Tap
from .trace import Trace

Traces = Trace | Tap | str | os.PathLike[str] | Iterable["Traces"]


def traces_of(given: Traces) -> list[Trace]:
    """The traces of a tap, a tap's folder, a file, a trace or a list of these, in order of sending.

    If any of them does not say when it was sent, they stay in the order given.
    """
    traces = _gather(given)
    if any(trace.sent is None for trace in traces):
        return traces
    return sorted(traces, key=lambda trace: trace.sent or 0.0)


def _gather(given: Traces) -> list[Trace]:
    if isinstance(given, Trace):
        return [given]
    if isinstance(given, Tap):
        return given.traces
    if isinstance(given, str | os.PathLike):
        path = Path(given).expanduser()
        if not path.exists():
            raise FileNotFoundError(f"There is no folder or file of traces at {path}.")
        files = sorted(path.glob("[!.]*.jsonl")) if path.is_dir() else [path]
        return [Trace.load(file) for file in files]
    if not isinstance(given, Iterable) or isinstance(given, dict | bytes | anthropic.BaseModel):
        raise TypeError(
            f"Expected traces, a Tap or a tap's folder, and got {type(given).__name__}."
        )
    traces = []
    for item in given:
        traces += _gather(item)
    return traces
