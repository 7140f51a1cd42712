"""stop_reason."""

from collections.abc import Iterator
from functools import partial

from anthropic.types import Message

from msglab.checks import Answer, Case, Json, ask, call, calling, exercise, reply, simulator

_LONG = reply("Over and under. " * 26)  # between 100 and 150 tokens


def _retried(said: Json, start: int, ceiling: int, answer: Answer) -> Json:
    sim, request = simulator(*[said] * 50), ask(max_tokens=start)
    try:
        got = answer(sim.client(), request, ceiling)
        ending = got.stop_reason if isinstance(got, Message) else f"returned {got!r}"
    except NotImplementedError:  # a blank answer, though it is a RuntimeError too
        raise
    except RuntimeError:
        ending = "RuntimeError"
    return {
        "limits": [sent["max_tokens"] for sent in sim.requests],
        "ends with": ending,
        "request untouched": request == ask(max_tokens=start),
    }


def _went_over(ceiling: int, got: Json) -> bool:
    return any(limit > ceiling for limit in got["limits"])


@exercise(returns=Message)
def with_more_room() -> Iterator[Case]:
    full = reply("The last entry", stop_reason="model_context_window_exceeded")
    situations: list[tuple[str, Json, int, list[int], str, str]] = [
        ("it fits at once", _LONG, 1000, [200], "end_turn",
         "Send the request as it is, with the `client` that you are given, and return the reply."),
        ("it fits at the third attempt", _LONG, 1000, [40, 80, 160], "end_turn",
         "While `stop_reason` is `max_tokens`, double the limit and send the request again."),
        ("it fits only at the ceiling", _LONG, 170, [45, 90, 170], "end_turn",
         "When doubling would pass the ceiling, make one last attempt at the ceiling itself."),
        ("it never fits", _LONG, 80, [20, 40, 80], "RuntimeError",
         "Once the reply is cut at the ceiling, raise `RuntimeError` and send no more."),
        ("the context is full", full, 1000, [200], full["stop_reason"],
         "More room cures only `max_tokens`. Return any other reply for the caller to judge."),
    ]  # fmt: skip
    for title, said, ceiling, limits, ending, hint in situations:
        what = (
            "a reply of over 100 tokens" if said is _LONG else f"a reply that ends with `{ending}`"
        )
        yield Case(
            title,
            f"`max_tokens={limits[0]}`, `ceiling={ceiling}`, and {what}",
            partial(_retried, said, limits[0], ceiling),
            {"limits": limits, "ends with": ending, "request untouched": True},
            hint,
            [
                (
                    lambda got: not got["request untouched"],
                    'That changed the caller\'s request. Send a copy: `{**request, "max_tokens": limit}`.',
                ),
                (
                    partial(_went_over, ceiling),
                    "That asked for more than the ceiling. `min` will hold it down.",
                ),
                (
                    lambda got: got["ends with"] == "max_tokens",
                    "That hands back a cut reply as if it were whole. Retry, or at the ceiling raise.",
                ),
            ],
        )


@exercise(returns=str)
def next_action() -> Iterator[Case]:
    order = call("order_rope", {"metres": 30})
    table = "Find this reason in the table, and return the string in the last column."
    situations: list[tuple[str, str, list[Json | str], str, str]] = [
        ("end_turn", "text", ["Done."], "use", table),
        ("stop_sequence", "text", ["A riddle."], "use",
         "You asked for this stop, so the text is all that you wanted."),
        ("tool_use", "text and a call", ["Ordering.", order], "run_tools",
         "The call need not be the first block. Look at the `type` of each."),
        ("max_tokens", "text", ["First take the"], "more_room", table),
        ("model_context_window_exceeded", "text", ["The last entry"], "shorten",
         "The context is full, so a higher `max_tokens` will not help."),
        ("pause_turn", "text", ["Searching."], "resume", table),
        ("schema_enforcement_failed", "text", ["{"], "resend", table),
        ("refusal", "text", ["To begin,"], "stop", "The text of a refused reply is not an answer."),
        ("max_tokens", "a call", [order], "more_room",
         "A cut reply can hold a call that looks whole. Go by `stop_reason` before the blocks."),
        ("end_turn", "no blocks", [], "use",
         "An empty reply is a normal ending. Do not count on there being a block."),
        ("tool_use", "no call", ["Ordering."], "stop",
         "There is no call to run. Look for a `tool_use` block before you say so."),
        ("tool_use", "a call and then text", [order, "Ordered."], "run_tools",
         "The call need not be the last block. Look at the `type` of each."),
        ("invented_next_year", "text", ["It is safe to cut the"], "stop",
         "A reason that you do not know needs a default branch, and that branch must stop."),
    ]  # fmt: skip
    for reason, holding, blocks, action, hint in situations:
        message = simulator(reply(*blocks, stop_reason=reason)).client().messages.create(**ask())
        yield Case(
            f"`{reason}`, with {holding}",
            f"a reply with {holding}, whose `stop_reason` is `{reason}`",
            calling(message),
            action,
            hint,
        )
