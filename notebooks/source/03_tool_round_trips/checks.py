"""Tool round trips."""

import copy
from collections.abc import Iterator
from functools import partial
from typing import Any

from msglab import check_request
from msglab.checks import (
    Answer,
    Case,
    Json,
    ask,
    blocks_of,
    call,
    exercise,
    plain,
    raised,
    reply,
    simulator,
    text,
)

_NUTS = {"size": "M5", "left": 40}


def _refusals(messages: object) -> list[str]:
    """What the API would say to a history. Its rules, and no one layout, decide what is right."""
    problems = check_request(ask(messages=messages))
    return [p.message for p in problems if p.severity == "error"]


def _refused(words: str, got: Json) -> bool:
    return any(words in message for message in got["refused"])


def _answered(blocks: list[Json | str], answer: Answer) -> Json:
    ran = []

    def count(part: str) -> Json:
        ran.append(part)
        if part == "bell":
            raise TimeoutError
        return _NUTS

    asked = simulator(reply(*blocks)).client().messages.create(**ask())
    message = plain(answer(asked, {"count": count}))
    if refused := _refusals([*ask()["messages"], asked.to_param(), message]):
        return {"refused": refused}

    def verdict(result: Json) -> str:
        if result.get("is_error"):
            return "error"
        return "ok" if "M5" in str(result.get("content")) else "not the function's value"

    results = [block for block in message["content"] if block["type"] == "tool_result"]
    return {"ran": sorted(ran), "results": {r["tool_use_id"]: verdict(r) for r in results}}


@exercise(returns=dict)
def answer_calls() -> Iterator[Case]:
    nut, bolt = (call("count", {"part": part}, f"toolu_{part}") for part in ("nut", "bolt"))
    yield Case(
        "one call",
        f"one call to `count`, whose function returns `{_NUTS}`",
        partial(_answered, [nut]),
        {"ran": ["nut"], "results": {"toolu_nut": "ok"}},
        'Return `{"role": "user", "content": [...]}`, with a `tool_result` that has the call\'s `id`.',
        [
            (
                partial(_refused, "tool_result.content"),
                "A result's content is text. Serialise the value with `json.dumps`.",
            ),
            (
                lambda got: got["ran"] != ["nut"],
                "Run each function once, with the input as keywords: `function(**call.input)`.",
            ),
        ],
    )
    yield Case(
        "text and two calls",
        "a text block, then calls for `nut` and `bolt`",
        partial(_answered, ["I will look.", nut, bolt]),
        {"ran": ["bolt", "nut"], "results": {"toolu_nut": "ok", "toolu_bolt": "ok"}},
        "Every call needs a result, all in the one message.",
        [(raised(AttributeError, "'TextBlock'"), "Not every block is a call. Test its `type`.")],
    )
    yield Case(
        "a function that raises",
        "calls for `bell`, which raises `TimeoutError()`, and then for `nut`",
        partial(_answered, [call("count", {"part": "bell"}, "toolu_bell"), nut]),
        {"ran": ["bell", "nut"], "results": {"toolu_bell": "error", "toolu_nut": "ok"}},
        'Mark the failed result with `"is_error": True`, and go on to the next call.',
        [
            (raised(TimeoutError), "Catch the function's exception, and send it back as a result."),
            (
                partial(_refused, "cannot be empty"),
                "`str(error)` can be empty, which the API refuses. `repr(error)` names the type too.",
            ),
        ],
    )
    yield Case(
        "a tool that does not exist",
        "a call to `weigh`, which is not in `functions`",
        partial(_answered, [call("weigh", {"part": "nut"}, "toolu_weigh")]),
        {"ran": [], "results": {"toolu_weigh": "error"}},
        "A model can name a tool that you do not have. That call needs an error result too.",
    )


def _user(*content: Json | str) -> Json:
    only = content[0] if len(content) == 1 and isinstance(content[0], str) else None
    return {"role": "user", "content": only or reply(*content)["content"]}


def _says(words: str) -> Json:
    return {"role": "assistant", "content": [text(words)]}


def _calls(*ids: str) -> Json:
    return {"role": "assistant", "content": [call("count", {"part": "nut"}, id) for id in ids]}


def _result(id: str) -> Json:
    return {"type": "tool_result", "tool_use_id": id, "content": "40"}


def _outline(messages: list[Json]) -> str:
    def block(b: Json) -> str:
        if b["type"] == "text":
            return f'"{b["text"]}"'
        return f"call {b['id']}" if "id" in b else f"result {b['tool_use_id']}"

    return " → ".join(
        f"{m['role']}: {', '.join(map(block, blocks_of(m['content'])))}" for m in messages
    )


def _mended(history: list[Json], answer: Answer) -> Json:
    mended = plain(answer(copy.deepcopy(history)))
    if refused := _refusals(mended):
        return {"refused": refused}
    old, new = ([b for m in ms for b in blocks_of(m["content"])] for ms in (history, mended))
    added = [block for block in new if block not in old]
    return {
        "lost": [block for block in old if block not in new],
        "added": sorted(
            f"{'error' if b.get('is_error') else b['type']} for {b.get('tool_use_id')}"
            for b in added
        ),
    }


@exercise(returns=list)
def mend_history() -> Iterator[Case]:
    start = _user("Any nuts?")
    situations: list[tuple[str, list[Json], list[str], str]] = [
        (
            "nothing wrong",
            [start, _calls("a"), _user(_result("a")), _says("Forty."), _user("Thanks.")],
            [],
            "Return the list of messages. A call that has its result needs nothing more.",
        ),
        (
            "it ends with a call",
            [start, _calls("a")],
            ["a"],
            "No message follows the call, so add a `user` message to hold its result.",
        ),
        (
            "one of two calls answered",
            [start, _calls("a", "b"), _user(_result("a"))],
            ["b"],
            "Compare the ids one by one. A message with some results may still lack others.",
        ),
        (
            "the user went on talking",
            [start, _calls("a"), _user("Hello?")],
            ["a"],
            "Results go first, ahead of the user's words. Mind that `content` can be a string.",
        ),
        (
            "two breaks in one history",
            [start, _calls("a"), _user("Hello?"), _calls("b", "c")],
            ["a", "b", "c"],
            "Look at every assistant message, and not only at the last.",
        ),
    ]
    for title, history, missing, hint in situations:
        yield Case(
            title,
            _outline(history),
            partial(_mended, history),
            {"lost": [], "added": [f"error for {id}" for id in missing]},
            hint,
            [
                (
                    lambda got: got["lost"],
                    "Keep all that was there. The tool may have run, and the model should know of the call.",
                ),
                (
                    lambda got: any(added.startswith("tool_result") for added in got["added"]),
                    'Without `"is_error": True`, your stand-in reads as the tool\'s own answer.',
                ),
                (
                    partial(_refused, "cannot be empty"),
                    "An error result needs some content. Say what happened.",
                ),
            ],
        )


_LONG = [
    _user("Any nuts?"), _calls("a"), _user(_result("a")), _says("Forty."),
    _user(text("And now?")), _calls("b"), _user(_result("b"), "Be quick."), _says("Still forty."),
    _user("Count again."), _calls("c"), _user(_result("c")),
]  # fmt: skip


def _trimmed(most: int, answer: Answer) -> Any:
    kept = plain(answer(copy.deepcopy(_LONG), most))
    if refused := _refusals(kept):
        return {"refused": refused}
    if kept != _LONG[-len(kept) :]:
        return kept
    return {"keeps": len(kept), "first role": kept[0]["role"]}


@exercise(returns=list)
def trim_history() -> Iterator[Case]:
    for most, keeps, title, hint in [
        (11, 11, "it all fits", "When the whole history fits, return all of it."),
        (9, 7, "the cut falls on a result", "Keep as many whole exchanges as fit."),
        (8, 7, "the cut falls on a reply", "Keep as many whole exchanges as fit."),
        (7, 7, "an exact fit", "A tail of exactly `most` messages fits."),
        (5, 3, "a result with text after it", "Keep no more than `most` messages if you can."),
        (2, 3, "nothing fits", "When even the last exchange is too long, keep that one whole."),
    ]:
        yield Case(
            title,
            f"`most={most}`, and 11 messages whose exchanges begin at 0, 4 and 8: {_outline(_LONG)}",
            partial(_trimmed, most),
            {"keeps": keeps, "first role": "user"},
            hint,
            [
                (
                    partial(_refused, "unexpected `tool_use_id`"),
                    "That begins with a result whose call is gone. A `user` message with a `tool_result` "
                    "in it does not begin an exchange.",
                ),
                (
                    lambda got: got["first role"] == "assistant",
                    "That begins with a reply whose question is gone. Begin at a `user` message.",
                ),
                (
                    lambda got, keeps=keeps: keeps == 7 and got["keeps"] == 3,
                    "One more exchange fits. It may fill `most` exactly, and its question may be a list of blocks.",
                ),
            ],
        )
