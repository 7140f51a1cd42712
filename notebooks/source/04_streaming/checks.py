"""Streaming."""

import operator
from collections.abc import Iterator
from functools import partial
from typing import Any

from msglab import record
from msglab.checks import Answer, Case, Json, ask, calling, exercise, reply, simulator

WORDS = "The tide comes in twice a day, and about fifty minutes later each day. " * 3
THINKING = {"type": "thinking", "thinking": "Tides follow the moon, so begin there. " * 8}


def _stream(*blocks: Json | str, **ending: Any) -> tuple[list[Any], Json]:
    """The events of a reply, and the summary that they should give."""
    sim = simulator(*[reply(*blocks, **ending)] * 2)
    request = ask(thinking={"type": "adaptive"})
    events = list(sim.client().messages.create(**request, stream=True))
    trace = record(sim.client(), **request)
    assert trace.message
    tokens = trace.message.usage.output_tokens
    return events, {"text": trace.text, "stop_reason": trace.stop_reason, "output_tokens": tokens}


@exercise(returns=dict)
def rebuild() -> Iterator[Case]:
    events, whole = _stream(WORDS)
    yield Case(
        "a plain reply",
        "the events of one text block",
        calling(events),
        whole,
        "Return a dict with the keys `text`, `stop_reason` and `output_tokens`.",
        [
            (
                lambda got: got["output_tokens"] > whole["output_tokens"],
                "The counts are running totals. Overwrite the earlier one; do not add to it.",
            ),
            (
                lambda got: got["output_tokens"] < whole["output_tokens"],
                "That count is from `message_start`. The final one is in `message_delta`.",
            ),
            (
                lambda got: got["stop_reason"] is None,
                "The stop reason comes late, in `message_delta`, as `event.delta.stop_reason`.",
            ),
            (
                lambda got: got["text"] != WORDS,
                "Each delta holds only the new text. Join them all, with nothing between.",
            ),
        ],
    )
    events, summary = _stream(THINKING, "High water is at noon.")
    yield Case(
        "thinking comes first",
        "a thinking block, and then a text block",
        calling(events),
        summary,
        "Not every delta is text. Take only those whose `delta.type` is `text_delta`.",
    )
    events, summary = _stream("The tide comes", stop_reason="max_tokens")
    yield Case(
        "a reply that hit its limit",
        "a stream that stops at `max_tokens`",
        calling(events),
        summary,
        "Report the stop reason that the stream gives.",
    )
    events, _ = _stream("The tide comes")
    yield Case(
        "a stream that just ends",
        "the events up to the last delta, with no `message_delta`",
        calling(events[:-3]),
        {"text": "The tide comes", "stop_reason": None, "output_tokens": 1},
        "Begin with `stop_reason` as `None` and the count from `message_start`, so that a cut stream shows as cut.",
    )


def _timed(script: Json, answer: Answer) -> object:
    sim = simulator(script)
    sim.advance(100)  # so that a reading of the clock cannot pass for a duration
    seconds = answer(sim.client(), ask(thinking={"type": "adaptive"}))
    return round(seconds, 3) if isinstance(seconds, float) else seconds


def _time_of(script: Json, kind: str) -> float | None:
    trace = record(simulator(script).client(), **ask(thinking={"type": "adaptive"}))
    return next((round(e.t or 0, 3) for e in trace.events if e.type == kind), None)


@exercise(returns=float | None)
def time_to_first_text() -> Iterator[Case]:
    for title, script in {
        "a plain reply": reply(WORDS),
        "thinking comes first": reply(THINKING, WORDS),
        "a reply with no text": reply(THINKING, stop_reason="max_tokens"),
    }.items():
        first = _time_of(script, "text_delta")
        yield Case(
            title,
            "a client, and a request whose reply has the blocks "
            + ", ".join(f"`{block['type']}`" for block in script["content"]),
            partial(_timed, script),
            first,
            "Read the clock before you send, and again at the first `text_delta`."
            if first
            else "If no text comes at all, return `None`.",
            [
                (
                    lambda got: got > 100,
                    "That is a reading of the clock. Subtract the one from before you sent.",
                ),
                (
                    lambda got: got < 0.4,
                    "Use `msglab.clock(client).now()`, and start it before the request is sent.",
                ),
                (
                    _time_of(script, "message_stop"),
                    "That is when the reply ended. Stream it, and stop at the first text.",
                ),
                (
                    partial(operator.gt, first),
                    "That is an earlier event. The reader sees nothing until the first `text_delta`.",
                ),
            ]
            if first
            else [],
        )
