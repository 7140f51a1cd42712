"""Charts of when things arrived. Each takes a trace, or a dict of traces by their labels."""

from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..stream.trace import Trace
from .lanes import Lane, Traces, lanes_of, last_moment, moments
from .markup import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, TITLE
from .output import INK, canvas, chart, label, labels, legend

# Colour, marker and line all differ, so that none of them has to be seen alone.
STYLES = [(RED, "s", "-"), (BLUE, "o", "--"), (GREEN, "^", ":"), (PURPLE, "D", "-.")]
MOST_FIELDS = 14


def _timed_canvas(title: str, lanes: list[Lane], **sizes: float) -> tuple[Figure, Axes, str]:
    """A figure with time along the bottom, and the unit of that time."""
    figure, axes = canvas(title, (str(lane.source) for lane in lanes), **sizes)
    axes.set_xlim(0, 1.04 * max(0.01, last_moment(lanes)))
    if lanes[0].timed:
        axes.set_xlabel("seconds since the request was sent")
        return figure, axes, "s"
    axes.set_xlabel("event number (a capture has no times)")
    return figure, axes, "events"


def _staircase(lane: Lane) -> tuple[list[float], list[int]]:
    return [0, *lane.times, lane.end or 0], [*lane.totals, lane.totals[-1]]


def _name(lane: Lane) -> str:
    return f"{lane.name} ({lane.remark})" if lane.remark else lane.name


def _say(axes: Axes, words: str) -> None:
    axes.text(0.5, 0.5, words, ha="center", transform=axes.transAxes)


@chart
def arrival_chart(traces: Traces, title: str = TITLE) -> tuple[Figure, str]:
    """Characters received against time. A flat stretch is a stall, and the longest is marked."""
    lanes = lanes_of(traces)
    figure, axes, unit = _timed_canvas(title, lanes)
    lines, notes = [], []
    for lane, (colour, _, dashes) in zip(lanes, cycle(STYLES)):
        end, total = lane.end or 0, lane.totals[-1]
        lines += axes.step(*_staircase(lane), where="post", color=colour, ls=dashes, lw=1.8)
        if lane.remark:
            axes.plot(end, total, "X", color=colour, ms=10, mec="white", clip_on=False)
        if lane.timed:
            _mark_longest_silence(axes, lane, colour)
        notes.append(
            f"{_name(lane)}: {total:,} characters in {end:.1f} {unit}, "
            f"longest stall {lane.longest_silence(end).seconds:.1f} {unit}"
        )
    most = max(lane.totals[-1] for lane in lanes)
    if not most:
        _say(axes, "No text and no tool input arrived.")
    top = 1.1 * max(most, 1)
    axes.set(ylabel="characters received", ylim=(-0.025 * top, top))
    axes.locator_params(axis="y", integer=True)
    axes.grid(axis="y")
    legend(axes, lines, map(_name, lanes))
    return figure, f"{title}. {'; '.join(notes)}."


def _mark_longest_silence(axes: Axes, lane: Lane, colour: str) -> None:
    silence = lane.longest_silence(lane.end or 0)
    if silence.seconds > 0.2 * axes.get_xlim()[1]:
        start, end, height = silence
        axes.plot([start, end], [height] * 2, color=colour, lw=8, alpha=0.2, solid_capstyle="butt")
        words = f"{silence.seconds:.1f} s of nothing"
        axes.annotate(
            words, (end, height), (-6, 7), textcoords="offset points", ha="right", color=INK
        )


@chart
def waiting_chart(trace: Trace) -> tuple[Figure, str]:
    """One streamed reply, against the same characters all delivered at its end."""
    title, [lane] = "Streamed, and not", lanes_of({"streamed": trace})
    figure, axes, unit = _timed_canvas(title, [lane], height=3)
    end = lane.end or 0
    lines = axes.step([0, end], [0, lane.totals[-1]], where="post", color=RED, lw=1.8)
    lines += axes.step(*_staircase(lane), where="post", color=BLUE, ls="--", lw=1.8)
    axes.set_ylabel("characters on screen")
    axes.locator_params(axis="y", integer=True)
    axes.grid(axis="y")
    legend(axes, lines, ["if held until the end", _name(lane)])
    if lane.totals[-1]:
        first = f"The first text came at {lane.times[0]:.1f} {unit}"
    else:
        first = "No text came"
        _say(axes, f"{first}.")
    remark = f" ({lane.remark})" if lane.remark else ""
    return figure, f"{title}. {first}, and the end at {end:.1f} {unit}{remark}."


@chart
def field_chart(traces: Traces, title: str = "When each field became usable") -> tuple[Figure, str]:
    lanes = lanes_of(traces)
    when = {lane.name: lane.field_times() for lane in lanes}
    every = _in_order_of_arrival(list(when.values()))
    paths = every[:MOST_FIELDS]
    if len(every) > len(paths):
        title += f" (first {len(paths)} of {len(every)})"
    height = 1.3 + 0.45 * max(len(paths), 1)
    figure, axes, unit = _timed_canvas(title, lanes, height=height, left=1.9)
    dots, notes = [], []
    for row, path in enumerate(paths):
        seen = {name: times[path] for name, times in when.items() if path in times}
        early, late = min(seen.values()), max(seen.values())
        notes.append(f"{path}: " + ", ".join(f"{name} {t:.1f} {unit}" for name, t in seen.items()))
        axes.plot([early, late], [row, row], color=GREY, lw=1.5)
        if late - early > 0.13 * axes.get_xlim()[1]:
            apart = f"{late - early:.1f} {unit} apart"
            axes.text((early + late) / 2, row - 0.14, apart, ha="center", color=INK)
    for n, (times, (colour, marker, _)) in enumerate(zip(when.values(), cycle(STYLES))):
        rows = [row for row, path in enumerate(paths) if path in times]
        dots += axes.plot(
            [times[paths[row]] for row in rows], rows, marker, color=colour, ms=7 if n else 10
        )
    if not paths:
        _say(axes, "No field of a tool input was completed.")
    axes.set_yticks(range(len(paths)), labels(paths))
    axes.set_ylim(max(len(paths), 1) - 0.5, -0.6)
    axes.grid(axis="x")
    legend(axes, dots, map(_name, lanes))
    remarks = [f" {_name(lane)}." for lane in lanes if lane.remark]
    return figure, f"{title}. {'; '.join(notes) or 'No field was completed'}.{''.join(remarks)}"


def _in_order_of_arrival(times_by_lane: list[dict[str, float]]) -> list[str]:
    """The first lane's fields as they came, and then those that only the others have."""
    paths = []
    for times in times_by_lane:
        paths += sorted(times, key=times.__getitem__)
    return list(dict.fromkeys(paths))


@chart
def event_timeline(trace: Trace, title: str = "Every event, in time") -> tuple[Figure, str]:
    """A row for each type of event, in the order in which the types first came."""
    [lane] = lanes_of({"reply": trace})
    rows: dict[str, list[float]] = {}
    for t, event in zip(moments(trace), trace.events, strict=True):
        rows.setdefault(event.type, []).append(t)
    figure, axes, _ = _timed_canvas(title, [lane], height=1.3 + 0.3 * max(len(rows), 1), left=2.1)
    if lane.remark:
        axes.set_title(label(f"✕ {lane.remark}", 60), loc="right", size=9.5, color=INK)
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
    return figure, f"{title}. The stream's outcome is {trace.outcome}. Events: {', '.join(counts)}."
