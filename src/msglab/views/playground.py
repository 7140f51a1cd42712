"""The playground of lesson 05: the learner's own input, key order and speed, in both modes."""

import json
from collections.abc import Callable
from typing import Any

import ipywidgets as w

from ..stream.tool_input import read_tool_input
from .arrival import arrival_chart, field_chart
from .lanes import Traces
from .markup import RED, card, escape
from .output import PIXELS, Panel

MOST_CHARACTERS = 100_000


def playground(run: Callable[[dict[str, Any], float], Traces], example: dict[str, Any]) -> Panel:
    """`run(tool_input, tokens_per_second)` makes the traces. The lesson writes it, on the page."""
    wide = {"description_width": "initial"}
    editor = w.Textarea(_spelled(example), rows=11, layout={"width": "auto"})
    first = w.Dropdown(
        description="Write first", options=list(example), style=wide, layout={"width": "230px"}
    )
    speed = w.IntSlider(
        100,
        min=20,
        max=300,
        step=10,
        description="Tokens a second",
        style=wide,
        continuous_update=False,
        layout={"flex": "1"},
    )
    button = w.Button(description="Stream it", button_style="primary", layout={"width": "100px"})
    message, charts = w.HTML(), w.HTML()

    def draw(value: dict[str, Any]) -> Any:
        traces = run(value, speed.value)
        picture = arrival_chart(traces)
        charts.value = picture.html + field_chart(traces).html
        return picture

    def update(change: Any) -> None:
        try:
            value = _read(editor.value)
            if change is not button and change["owner"] is first and first.value in value:
                value = {first.value: None} | value
                editor.value = _spelled(value)
            first.unobserve(update, "value")
            first.options, first.value = list(value), next(iter(value), None)
            first.observe(update, "value")
            draw(value)
            message.value = ""
        except Exception as error:  # from a callback, it would vanish into the log
            cause = error if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
            message.value = card(RED, escape(cause), "The charts still show the last good input.")

    still = draw(example)
    button.on_click(update)
    first.observe(update, "value")
    speed.observe(update, "value")
    parts = [editor, w.HBox([button, first, speed]), message, charts]
    return Panel(w.VBox(parts, layout={"max_width": f"{PIXELS}px"}), still)


def _spelled(value: dict[str, Any]) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def _read(text: str) -> dict[str, Any]:
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"The playground takes up to {MOST_CHARACTERS:,} characters.")
    read = read_tool_input(text, "end_turn")
    if read.status == "truncated":
        raise ValueError("The JSON is unfinished: a closing quote, bracket or brace is missing.")
    if read.status != "complete":
        line = "" if read.offset is None else f"Line {text.count(chr(10), 0, read.offset) + 1}. "
        raise ValueError(line + read.problem)
    return dict(read.value)
