"""All the requests of a session on one timeline."""

from collections import Counter

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from ..stream import measures
from ..stream.session import Traces, traces_of
from ..stream.trace import Trace
from .markup import BLUE, ORANGE, RED
from .output import INK, canvas, chart, label, legend

LABELLED_ROWS = 24  # a longer session is drawn whole, in thinner rows with no words
STALL = 1.0  # seconds, from which a silence is marked
_PHASES = {"waiting": ("#BBBBBB", ""), "receiving": (BLUE, ""), "longest stall": (ORANGE, "////")}


@chart
def session_chart(
    traces: Traces, title: str = "The session, request by request"
) -> tuple[Figure, str]:
    """A bar for each request, numbered as the rows of `summarize` and `audit_cache` are."""
    session = traces_of(traces)
    if all(_length(trace) is None for trace in session):
        raise ValueError("There are no traces with times to draw. A Tap or record() makes them.")
    starts, axis_name = _starts(session)
    is_labelled = len(session) <= LABELLED_ROWS
    height = 1.4 + 0.32 * len(session) if is_labelled else 5
    figure, axes = canvas(title, (trace.source for trace in session), height=height)
    ends = [start + (_length(trace) or 0) for start, trace in zip(starts, session, strict=True)]
    span = max(0.1, *ends)

    smallest = (span / 200, len(session) / 120)  # a bar's width and height, so that it shows
    notes = []
    for row, trace in enumerate(session):
        _draw_bar(axes, row, starts[row], trace, smallest)
        if measures.verdict(trace) != "complete":
            axes.plot(ends[row], row, "X", color=RED, ms=9, mec="white", clip_on=False)
        if is_labelled:
            _mark_fragments(axes, row, starts[row], trace)
            note = _note(trace)
            axes.text(ends[row] + span / 45, row, note, va="center", color=INK, size=8.5)
            notes.append(f"{row}: {starts[row]:.1f} to {ends[row]:.1f} s, {note}")

    if is_labelled:
        axes.set_yticks(range(len(session)))
    else:
        verdicts = Counter(measures.verdict(trace) for trace in session)
        notes = [f"{count} {verdict}" for verdict, count in verdicts.items()]
    axes.set_ylim(len(session) - 0.5, -0.5)
    axes.set_xlim(0, span * (1.5 if is_labelled else 1.03))  # room for the words
    axes.set_xlabel(axis_name)
    axes.set_ylabel("request")
    axes.grid(axis="x")
    keys = [Patch(fc=colour, hatch=hatch, ec="white", lw=0) for colour, hatch in _PHASES.values()]
    cross = Line2D([], [], marker="X", color=RED, ms=9, mec="white", ls="")
    legend(axes, [*keys, cross], [*_PHASES, "not complete"])
    return figure, f"{title}. {'; '.join(notes)}."


def _length(trace: Trace) -> float | None:
    """A stream that is still open has no duration, and a capture has no times at all."""
    if trace.duration is None and trace.events:
        return trace.events[-1].t
    return trace.duration


def _starts(session: list[Trace]) -> tuple[list[float], str]:
    known = [start for start in measures.starts(session) if start is not None]
    if len(known) == len(session):
        return known, "seconds since the first request was sent"
    return [0.0] * len(session), "seconds since each request was sent (not all traces say when)"


def _draw_bar(
    axes: Axes, row: int, start: float, trace: Trace, smallest: tuple[float, float]
) -> None:
    narrowest, height = smallest[0], max(0.6, smallest[1])
    length = _length(trace)
    if length is None:
        return
    phases = {"waiting": (0.0, max(length, narrowest))}
    first = measures.first_wait(trace)
    if first is not None:
        phases["receiving"] = (first, max(length, first + narrowest))
    silence = measures.longest_silence(trace)
    if silence and silence[1] - silence[0] >= STALL:
        phases["longest stall"] = silence
    for phase, (begins, ends) in phases.items():
        colour, hatch = _PHASES[phase]
        corner = (start + begins, row - height / 2)
        bar = Rectangle(corner, ends - begins, height, fc=colour, hatch=hatch, ec="white", lw=0)
        axes.add_artist(bar)


def _mark_fragments(axes: Axes, row: int, start: float, trace: Trace) -> None:
    """Buffered input comes in bursts, which take no time and so would not show as a bar."""
    times = {start + event.t for event in measures.fragments(trace) if event.t is not None}
    axes.vlines(sorted(times), row - 0.3, row + 0.3, color=BLUE, lw=2)


def _note(trace: Trace) -> str:
    verdict = measures.verdict(trace)
    words = [label(trace.stop_reason, 16) if verdict == "complete" else verdict]
    if trace.status not in (None, 200):
        words = [f"HTTP {trace.status}"]
    usage = measures.usage(trace)
    if usage.get("cache_read_input_tokens"):
        words.append("cache read")
    elif usage.get("cache_creation_input_tokens"):
        words.append("cache written")
    if _length(trace) is None:
        words.append("no times")
    return ", ".join(words)
