"""The side-by-side replay. The chart is drawn once; a frame only moves a curtain over it."""

import math
from bisect import bisect_right
from itertools import accumulate, cycle

import ipywidgets as w

from .arrival import STYLES, Traces, arrival_chart, arrivals, named
from .markup import escape
from .output import INK, PIXELS, Panel

FRAME_MS = 50  # Jupyter drops output that comes much faster than 20 updates a second
TAIL = 2000  # characters in a pane


def replay(traces: Traces) -> Panel:
    """Play or scrub through traces, and see the text that each had delivered by then."""
    traces = named(traces)
    if any(trace.duration is None for trace in traces.values()):
        raise ValueError("A capture has no times, so it cannot be replayed. Use event_timeline.")
    picture = arrival_chart(traces)
    [axes] = picture.figure.axes
    box, span = axes.get_position(), axes.get_xlim()[1]
    panes = [
        (name, colour, times, [0, *accumulate(map(len, texts))], "".join(texts))
        for (name, (times, texts, _)), (colour, _, _) in zip(
            ((name, arrivals(trace)) for name, trace in traces.items()), cycle(STYLES)
        )
    ]
    end = max(trace.duration or 0 for trace in traces.values())
    frames = max(1, math.ceil(end * 1000 / FRAME_MS))
    play = w.Play(max=frames * FRAME_MS, step=FRAME_MS, interval=FRAME_MS, show_repeat=False)
    slider = w.IntSlider(max=play.max, step=FRAME_MS, readout=False, layout={"flex": "1"})
    readout, shown = w.Label(layout={"width": "60px"}), w.HTML()
    layers = [
        w.HTML(html, layout={"grid_area": "chart", "margin": "0"}) for html in (picture.html, "")
    ]

    def draw(_: object = None) -> None:
        t = slider.value / 1000
        x = box.x0 + box.width * min(t / span, 1)
        readout.value = f"{t:.2f} s"
        layers[1].value = (
            f'<div style="position:absolute;left:{x:.2%};right:{1 - box.x1:.2%};top:{1 - box.y1:.2%};'
            f'bottom:{box.y0:.2%};border-left:2px solid {INK};background:rgba(255,255,255,0.6)"></div>'
        )
        cells = []
        for name, colour, times, ends, text in panes:
            count = bisect_right(times, t)
            cells.append(_pane(name, colour, count, ends[count], text))
        shown.value = f'<div style="display:flex;gap:12px">{"".join(cells)}</div>'

    w.jslink((play, "value"), (slider, "value"))
    slider.observe(draw, "value")
    draw()
    stack = w.GridBox(layers, layout={"grid_template_areas": '"chart"', "overflow": "hidden"})
    parts = [stack, w.HBox([play, slider, readout]), shown]
    return Panel(w.VBox(parts, layout={"max_width": f"{PIXELS}px"}), picture)


def _pane(name: str, colour: str, fragments: int, size: int, text: str) -> str:
    tail = ("…" if size > TAIL else "") + text[max(0, size - TAIL) : size]
    return (
        f'<div style="flex:1;min-width:0;border-top:4px solid {colour}">'
        f"<b>{escape(name)}</b>: {size:,} characters in {fragments:,} fragment{'s' * (fragments != 1)}"
        # column-reverse keeps the newest text in view, as a terminal does
        '<div style="height:190px;overflow:auto;display:flex;flex-direction:column-reverse;'
        'background:rgba(128,128,128,0.1);padding:6px"><div style="flex:1 0 auto;'
        f'font:12px/1.4 monospace;white-space:pre-wrap;overflow-wrap:anywhere">{escape(tail)}▌</div>'
        "</div></div>"
    )
