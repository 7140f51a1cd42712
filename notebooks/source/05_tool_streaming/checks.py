"""Buffered and fine-grained tool input."""

import copy
import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from msglab import record
from msglab.checks import (
    Answer,
    Case,
    Json,
    ask,
    call,
    calling,
    exercise,
    raised,
    reply,
    simulator,
    tool,
)

LEGACY_BETA = "fine-grained-tool-streaming-2025-05-14"


def _events(*blocks: Json | str) -> list[Any]:
    return list(simulator(reply(*blocks)).client().messages.create(**ask(), stream=True))


@exercise(returns=dict)
def collect_inputs() -> Iterator[Case]:
    busan, kazan = {"city": "Busan", "days": 3}, {"city": "Kazan", "days": 10}
    yield Case(
        "one call",
        f"the events of one call, `toolu_a`, whose input is `{busan}`",
        calling(_events(call("forecast", busan, "toolu_a"))),
        {"toolu_a": busan},
        "Return a dict from each call's `id` to its parsed input.",
        [
            (
                {"toolu_a": {}},
                "The `input` in `content_block_start` is only a placeholder. The real input is in the deltas.",
            ),
            (
                raised(json.JSONDecodeError),
                "No fragment is JSON by itself. Join them all, and parse once at the end.",
            ),
            (
                lambda got: isinstance(got["toolu_a"], str),
                "That is still text. Parse it with `json.loads`.",
            ),
        ],
    )
    yield Case(
        "text before the call",
        "a text block at index 0, then the same call at index 1",
        calling(_events("I will look.", call("forecast", busan, "toolu_a"))),
        {"toolu_a": busan},
        "File each fragment under `event.index`, which counts text blocks too.",
        [
            (
                raised(AttributeError, "'Text"),
                "Not every block is a call, and not every delta has `partial_json`. Test their `type`.",
            )
        ],
    )
    yield Case(
        "two calls",
        "two calls in one reply, for Busan and for Kazan",
        calling(_events(call("forecast", busan, "toolu_a"), call("forecast", kazan, "toolu_b"))),
        {"toolu_a": busan, "toolu_b": kazan},
        "Each call needs a buffer of its own. Keep them in a dict, by `event.index`.",
    )
    yield Case(
        "a call with no arguments",
        'one call whose only fragment is `""`',
        calling(_events(call("list_cities", {}, "toolu_a"))),
        {"toolu_a": {}},
        "A call with no arguments sends no text at all. Read an empty buffer as `{}`.",
    )


def _moved(original: Json, name: str, answer: Answer) -> Json:
    """Stream a call to the tool that the answer returns, and see which field comes first."""
    given = copy.deepcopy(original)
    changed = answer(given, name)
    trace = record(simulator().client(), **ask(tools=[changed]))
    arrived = list(trace.tool_inputs[0].value)
    untouched = repr(given) == repr(original)  # == would not see a change of order
    return {"arrives first": arrived[0], "fields": sorted(arrived), "original untouched": untouched}


@exercise(returns=dict)
def field_first() -> Iterator[Case]:
    post = tool("save_post", body="string", tags="array", title="string")
    for name in ("title", "tags", "body"):
        yield Case(
            f"`{name}` first",
            f"a tool with the properties `body`, `tags` and `title`, and the name `{name}`",
            partial(_moved, post, name),
            {
                "arrives first": name,
                "fields": ["body", "tags", "title"],
                "original untouched": True,
            },
            "Return the whole tool, with its `name` and `input_schema`, and keep every property.",
            [
                (
                    lambda got: not got["original untouched"],
                    "That changed the caller's tool. `dict(tool)` shares the inner dicts; `copy.deepcopy` does not.",
                ),
                (
                    lambda got: got["arrives first"] == "body",
                    "What counts is the order of `properties`. The order of `required` does not.",
                ),
            ],
        )


@exercise(returns=bool)
def is_fine_grained() -> Iterator[Case]:
    hints = {
        (None, False): "With neither the field nor the header, input is buffered.",
        (None, True): "Where the tool does not say, the legacy header decides.",
        (True, False): "The field is enough. It needs no header.",
        (True, True): "Both ask for fine-grained input.",
        (False, False): "Look at the field's value, and not only at whether it is there.",
        (
            False,
            True,
        ): "An explicit `False` beats the header. Use `is None` to tell it from an absent field.",
    }
    for (field, header), hint in hints.items():
        betas = [LEGACY_BETA] if header else []
        extra = {} if field is None else {"eager_input_streaming": field}
        title = (
            f"field {'absent' if field is None else field}, {'legacy' if header else 'no'} header"
        )
        given = f"a tool with `{extra}`, and `betas={betas}`"
        yield Case(
            title,
            given,
            calling(tool("save") | extra, betas),
            header if field is None else field,
            hint,
        )
    yield Case(
        "field absent, another beta",
        '`betas=["some-other-beta"]`',
        calling(tool("save"), ["some-other-beta"]),
        False,
        "Only the fine-grained beta counts. Look for its name in the list.",
    )
