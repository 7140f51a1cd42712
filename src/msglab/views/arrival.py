"""Charts of when things arrived. Each takes a trace, or a dict of traces by their labels."""

from collections.abc import Mapping
from itertools import accumulate, cycle, pairwise
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..stream.scanner import dotted
from ..stream.trace import Trace
from .markup import BLUE, GREEN, GREY, ORANGE, PURPLE, RED
from .output import INK, canvas, chart, label, legend

Traces = Trace | Mapping[str, Trace]
# Colour, marker and line all differ, so that none of them has to be seen alone.
STYLES = [(RED, "s", "-"), (BLUE, "o", "--"), (GREEN, "^", "-."), (PURPLE, "D", ":")]
MOST_FIELDS = 14
_CONTENT = ("text_delta", "input_json_delta")


class Arrivals(NamedTuple):
    """The fragments of text and of tool input in one trace."""

    times: list[float]
    texts: list[str]
    end: float


def named(traces: Traces) -> dict[str, Trace]:
    result = {"reply": traces} if isinstance(traces, Trace) else traces
    if not (
        isinstance(result, Mapping)
        and result
        and all(isinstance(t, Trace) for t in result.values())
    ):
        raise TypeError('Give a trace from record(), or a dict of them: {"buffered": trace, ...}.')
    if len({trace.duration is None for trace in result.values()}) > 1:
        raise ValueError("A capture has no times, so it cannot share a chart with a timed trace.")
    return dict(result)


def moments(trace: Trace) -> list[float]:
    """When each event came. A capture has no times, so its events are counted instead."""
    return [i if event.t is None else event.t for i, event in enumerate(trace.events)]


def arrivals(trace: Trace) -> Arrivals:
    times = moments(trace)
    found = [(t, e.text) for t, e in zip(times, trace.events, strict=True) if e.type in _CONTENT]
    return Arrivals(
        [t for t, _ in found], [text for _, text in found], trace.duration or max(times, default=0)
    )


def _time_axis(axes: Axes, traces: dict[str, Trace]) -> str:
    """Label the axis, and return the unit."""
    timed = all(trace.duration is not None for trace in traces.values())
    axes.set_xlabel(
        "seconds since the request was sent" if timed else "event number (a capture has no times)"
    )
    axes.set_xlim(0, 1.04 * max(0.01, *(arrivals(trace).end for trace in traces.values())))
    return "s" if timed else "events"


@chart
def arrival_chart(traces: Traces, title: str = "Characters as they arrive") -> tuple[Figure, str]:
    """Characters received against time. A flat stretch is a stall, and the longest is marked."""
    traces = named(traces)
    figure, axes = canvas(title, (trace.source for trace in traces.values()))
    unit, lines, notes = _time_axis(axes, traces), [], []
    for (name, trace), (colour, _, dashes) in zip(traces.items(), cycle(STYLES)):
        times, texts, end = arrivals(trace)
        x, y = [0, *times, end], [0, *accumulate(map(len, texts))]
        y.append(y[-1])
        lines += axes.step(x, y, where="post", color=colour, ls=dashes, lw=1.8)
        stall, i = max(((b - a, i) for i, (a, b) in enumerate(pairwise(x)) if i), default=(0, 0))
        notes.append(
            f"{name}: {y[-1]:,} characters in {end:.1f} {unit}, longest stall {stall:.1f} {unit}"
        )
        if stall > 0.2 * end and unit == "s":
            axes.plot(
                x[i : i + 2], [y[i]] * 2, color=colour, lw=8, alpha=0.2, solid_capstyle="butt"
            )
            at = (x[i + 1], y[i])
            axes.annotate(
                f"{stall:.1f} s of nothing",
                at,
                (-6, 7),
                textcoords="offset points",
                ha="right",
                color=INK,
            )
    axes.set_ylabel("characters received")
    top = max(axes.get_ylim()[1], 1)
    axes.set_ylim(-0.025 * top, top)
    axes.grid(axis="y")
    legend(axes, lines, traces)
    return figure, f"{title}. {'; '.join(notes)}."


@chart
def waiting_chart(trace: Trace) -> tuple[Figure, str]:
    """One streamed reply, against the same characters all delivered at its end."""
    title, traces = "Streamed, and not", named({"reply": trace})
    figure, axes = canvas(title, [trace.source], height=3)
    unit, (times, texts, end) = _time_axis(axes, traces), arrivals(trace)
    counts = [0, *accumulate(map(len, texts))]
    lines = axes.step([0, end], [0, counts[-1]], where="post", color=RED, lw=1.8)
    lines += axes.step(
        [0, *times, end], [*counts, counts[-1]], where="post", color=BLUE, ls="--", lw=1.8
    )
    axes.set_ylabel("characters on screen")
    axes.locator_params(axis="y", integer=True)
    axes.grid(axis="y")
    legend(axes, lines, ["if held until the end", "streamed"])
    first = min(times, default=end)
    return (
        figure,
        f"{title}. The first text came at {first:.1f} {unit}, and the end at {end:.1f} {unit}.",
    )


def field_times(trace: Trace) -> dict[str, float]:
    """When each field of the tool input was complete, two levels deep. A list has its first item."""
    when: dict[str, float] = {}
    for call in trace.tool_inputs:
        events = zip(moments(trace), trace.events, strict=True)
        times = [t for t, e in events if e.block == call.index and e.type == "input_json_delta"]
        lead = f"{call.name} #{call.index}: " if len(trace.tool_inputs) > 1 else ""
        for path, value, fragment in call.fields:
            is_group = len(path) == 1 and isinstance(value, dict) and value
            later_item = len(path) == 2 and isinstance(path[1], int) and path[1] > 0
            if len(path) in (1, 2) and not is_group and not later_item and fragment < len(times):
                when[lead + dotted(path)] = times[fragment]
    return when


@chart
def field_chart(traces: Traces, title: str = "When each field became usable") -> tuple[Figure, str]:
    traces = named(traces)
    when = {name: field_times(trace) for name, trace in traces.items()}
    every = list(dict.fromkeys(path for times in when.values() for path in times))
    paths = every[:MOST_FIELDS]
    if len(every) > len(paths):
        title += f" (first {len(paths)} of {len(every)})"
    sources = (trace.source for trace in traces.values())
    figure, axes = canvas(title, sources, height=1.3 + 0.45 * max(len(paths), 1), left=1.9)
    unit, dots, notes = _time_axis(axes, traces), [], []
    for row, path in enumerate(paths):
        seen = {name: times[path] for name, times in when.items() if path in times}
        early, late = min(seen.values()), max(seen.values())
        notes.append(f"{path}: " + ", ".join(f"{name} {t:.1f} {unit}" for name, t in seen.items()))
        axes.plot([early, late], [row, row], color=GREY, lw=1.5)
        if late - early > 0.13 * axes.get_xlim()[1]:
            axes.text(
                (early + late) / 2,
                row - 0.14,
                f"{late - early:.1f} {unit} apart",
                ha="center",
                color=INK,
            )
    for n, (times, (colour, marker, _)) in enumerate(zip(when.values(), cycle(STYLES))):
        rows = [row for row, path in enumerate(paths) if path in times]
        dots += axes.plot(
            [times[paths[row]] for row in rows], rows, marker, color=colour, ms=7 if n else 10
        )
    if not paths:
        axes.text(
            0.5,
            0.5,
            "No field of a tool input was completed.",
            ha="center",
            transform=axes.transAxes,
        )
    axes.set_yticks(range(len(paths)), [label(path, 22) for path in paths])
    axes.set_ylim(max(len(paths), 1) - 0.5, -0.6)
    axes.grid(axis="x")
    legend(axes, dots, traces)
    return figure, f"{title}. {'; '.join(notes) or 'No field was completed'}."


@chart
def event_timeline(trace: Trace, title: str = "Every event, in time") -> tuple[Figure, str]:
    """A row for each type of event, in the order in which the types first came."""
    traces = named({"reply": trace})
    rows: dict[str, list[float]] = {}
    for t, event in zip(moments(trace), trace.events, strict=True):
        rows.setdefault(event.type, []).append(t)
    figure, axes = canvas(title, [trace.source], height=1.3 + 0.3 * max(len(rows), 1), left=2.1)
    for row, (kind, times) in enumerate(rows.items()):
        is_delta = kind.endswith("_delta") and kind != "message_delta"
        colour = (
            RED if kind == "error" else GREY if kind == "ping" else BLUE if is_delta else ORANGE
        )
        axes.plot(
            times,
            [row] * len(times),
            "|" if is_delta else "o",
            color=colour,
            ms=11 if is_delta else 6,
            mew=1.5,
            clip_on=False,
        )
    counts = [f"{label(kind, 21)} ({len(times)})" for kind, times in rows.items()]
    axes.set_yticks(range(len(rows)), counts)
    axes.set_ylim(max(len(rows), 1) - 0.5, -0.5)
    axes.grid(axis="y")
    _time_axis(axes, traces)
    return figure, f"{title}. The stream's outcome is {trace.outcome}. Events: {', '.join(counts)}."
