"""Messages."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import anthropic
from anthropic.types import Message

from msglab.api.body import Json, blocks_of, plain, text_of
from msglab.course.cases import Answer, Case, ask, call, calling, exercise, reply, simulator

_THOUGHT = {"type": "thinking", "thinking": "A short answer will do."}


def _message(*blocks: Json | str) -> Any:
    client = simulator(reply(*blocks)).client()
    return client.messages.create(**ask(thinking={"type": "adaptive"}))


@exercise
def reply_text() -> Iterator[Case]:
    by_type = (
        "Only `text` blocks have `.text`, and they can stand anywhere. Test each block's `type`."
    )
    yield Case(
        "one text block",
        'one text block, "Once a week."',
        calling(_message("Once a week.")),
        "Once a week.",
        "Return the text as a string. Printing it is not returning it.",
    )
    yield Case(
        "thinking first",
        'a thinking block, then the text "Once a week."',
        calling(_message(_THOUGHT, "Once a week.")),
        "Once a week.",
        by_type,
    )
    yield Case(
        "another kind of block last",
        'the text "I will look.", then a `tool_use` block',
        calling(_message("I will look.", call("soil_sensor", {}))),
        "I will look.",
        "There are more kinds of block than two. Keep those whose `type` is `text`, wherever they are.",
    )
    yield Case(
        "several text blocks",
        'the text blocks "Water it ", "once a week" and "."',
        calling(_message("Water it ", "once a week", ".")),
        "Water it once a week.",
        "The answer may be spread over several blocks. Join them all.",
        [
            (
                lambda got: got.split() == ["Water", "it", "once", "a", "week", "."],
                'The blocks bring their own spaces. Join them with `""`.',
            )
        ],
    )
    yield Case(
        "text that begins with spaces",
        "one text block, a line of indented code",
        calling(_message("    water(pip)\n")),
        "    water(pip)\n",
        "Return the text as it came. In code or a poem, the white space is part of it.",
    )
    yield Case(
        "no blocks",
        "a reply whose `content` is `[]`",
        calling(_message()),
        "",
        'A reply can be empty. Its text is then `""`.',
    )


def _outline(messages: object) -> list[str]:
    return [
        f"{m['role']}: " + " + ".join(b.get("text") or b["type"] for b in blocks_of(m["content"]))
        for m in plain(messages)
    ]


def _chat(replies: list[Json], answer: Answer) -> Json:
    """A turn for each reply: "Q1", "Q2" and so on."""
    sim, history, got = simulator(*replies), list[Json](), ""
    client = sim.client(max_retries=0)
    for n in range(1, len(replies) + 1):
        try:
            returned = answer(client, history, f"Q{n}", "Be brief.")
            got = "the reply" if isinstance(returned, Message) else f"a {type(returned).__name__}"
        except anthropic.InternalServerError:
            got = "the exception"
    sent = sim.requests[-1] if sim.requests else {}
    return {
        "caller got": got,
        "system": text_of(sent.get("system")),
        "last sent": _outline(sent.get("messages", [])),
        "history": _outline(history),
    }


def _expect(sent: list[str], history: list[str], got: str = "the reply") -> Json:
    return {"caller got": got, "system": "Be brief.", "last sent": sent, "history": history}


@exercise
def chat_turn() -> Iterator[Case]:
    first, second = ["user: Q1", "assistant: A1"], ["user: Q2", "assistant: A2"]
    unconverted = (
        lambda got: "Extra inputs are not permitted" in str(got),
        "A reply has fields, such as `id`, that a message may not have. Store `reply.to_param()`.",
    )
    yield Case(
        "the first turn",
        'an empty history, the words "Q1" and the system prompt "Be brief."; the reply is "A1"',
        partial(_chat, [reply("A1")]),
        _expect(first[:1], first),
        "Add the user's message and then the reply to the caller's own list, with `history.append`.",
        [
            (
                lambda got: not got["last sent"],
                "Send the request with the `client` that your function is given.",
            ),
            (
                lambda got: "top-level 'system'" in str(got) or not got["system"],
                "The system prompt is a parameter of `create`, and not a message: `system=system`.",
            ),
            (
                lambda got: got["caller got"] != "the reply",
                "Return the reply that `create` gave you.",
            ),
        ],
    )
    yield Case(
        "the second turn",
        '"Q1" and then "Q2", with the same history',
        partial(_chat, [reply("A1"), reply("A2")]),
        _expect([*first, "user: Q2"], first + second),
        "The API remembers nothing. Send the whole history, and then the new message.",
        [unconverted],
    )
    yield Case(
        "a reply with thinking",
        'one turn, whose reply is a thinking block and then "A1"',
        partial(_chat, [reply(_THOUGHT, "A1")]),
        _expect(first[:1], ["user: Q1", "assistant: thinking + A1"]),
        "Leave thinking on, and store the whole reply and not only its text: `reply.to_param()`.",
    )
    yield Case(
        "a request that fails",
        '"Q1" is answered, and the request for "Q2" raises',
        partial(_chat, [reply("A1"), {"fault": "server_error"}]),
        _expect([*first, "user: Q2"], first, "the exception"),
        "A retry would now ask twice. Change `history` only once the reply has come.",
        [
            unconverted,
            (
                lambda got: got["caller got"] != "the exception",
                "Let the exception through. The caller needs to know that the turn failed.",
            ),
        ],
    )
    yield Case(
        "an empty reply",
        '"Q1" gets a reply with no blocks, and "Q2" gets "A2"',
        partial(_chat, [reply(), reply("A2")]),
        _expect(["user: Q1", "user: Q2"], ["user: Q1", *second]),
        "The API can refuse a history with an empty message in it. Keep the question, and skip the reply.",
    )
