"""The max_tokens slider of lesson 02: one reply, cut wherever the learner likes."""

from collections.abc import Callable

import ipywidgets as w
from anthropic.types import Message

from ..api.body import plain
from .conversation import box, framed, source_of
from .markup import BLUE, GREY, RED, card, escape
from .output import PIXELS, Html, Panel


def limit_slider(run: Callable[[int, bool], Message], most: int) -> Panel:
    """`run(max_tokens, thinking)` makes the reply, at every move: give it a simulator to ask.

    The slider goes from 1 to `most`. The still shows four of its positions.
    """
    if not (isinstance(most, int) and most >= 1):
        raise ValueError("most is the slider's largest max_tokens: a whole number, 1 or more.")
    slider = w.IntSlider(
        most,
        min=1,
        max=most,
        description="max_tokens",
        style={"description_width": "initial"},
        layout={"flex": "1"},
    )
    thinking = w.Checkbox(True, description="Thinking", indent=False, layout={"width": "100px"})
    shown = w.HTML()

    def ask(limit: int) -> Message:
        reply = run(limit, thinking.value)
        if not isinstance(reply, Message):
            raise TypeError("run(max_tokens, thinking) must return the reply from create().")
        return reply

    def draw(_: object = None) -> None:
        try:
            shown.value = _cut(ask(slider.value), slider.value, most)
        except Exception as error:  # from a callback, it would vanish into the log
            shown.value = card(RED, escape(f"{type(error).__name__}: {error}"))

    samples = {n: ask(n) for n in sorted({max(1, most * tenths // 10) for tenths in (1, 4, 7, 10)})}
    notes = (
        f"{n} gives {r.stop_reason} with {', '.join(b.type for b in r.content) or 'no blocks'}"
        for n, r in samples.items()
    )
    still = Html(
        "<br>".join(_cut(reply, n, most) for n, reply in samples.items()),
        f"One reply under several limits: {'; '.join(notes)}.",
    )
    slider.observe(draw, "value")
    thinking.observe(draw, "value")
    draw()
    parts = [w.HBox([slider, thinking]), shown]
    return Panel(w.VBox(parts, layout={"max_width": f"{PIXELS}px"}), still)


def _cut(reply: Message, limit: int, most: int) -> str:
    """A gauge of how the limit was spent, and under it the blocks that came."""
    used, details = reply.usage.output_tokens, reply.usage.output_tokens_details
    thought = details.thinking_tokens if details else 0
    spent = [
        (thought, "thinking", f"repeating-linear-gradient(135deg,{GREY} 0 4px,{GREY}55 4px 7px)"),
        (used - thought, "answer", BLUE),
        (max(0, limit - used), "unused", f"{GREY}33"),
    ]
    bars = "".join(
        f'<div style="width:{n / most:.1%};background:{fill}"></div>' for n, _, fill in spent
    )
    key = " · ".join(f'<span style="background:{f}">&emsp;</span> {n} {s}' for n, s, f in spent)
    message = plain(reply)
    body = (
        f'<div style="display:flex;height:14px">{bars}<div style="border-left:3px solid {RED}"></div></div>'
        f"<small>Tokens: {key}</small>{''.join(map(box, message['content']))}"
    )
    title = f"max_tokens={limit} → stop_reason: {escape(reply.stop_reason)}"
    return framed(title, source_of([message]), body)
