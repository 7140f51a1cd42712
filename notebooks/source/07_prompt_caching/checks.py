"""Prompt caching."""

import copy
import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from anthropic.types import Message

from msglab import DATA, cost
from msglab.checks import (
    MODEL,
    Answer,
    Case,
    Json,
    ask,
    blocks_of,
    call,
    exercise,
    plain,
    reply,
    simulator,
    text,
    tool,
)

_MARKER = {"cache_control": {"type": "ephemeral"}}


def _handbook() -> str:
    return (DATA / "documents" / "handbook.md").read_text(encoding="utf-8")


def _asked_twice(first: tuple[Any, ...], second: tuple[Any, ...], answer: Answer) -> Json:
    """Send the requests that the answer builds, and see what the second reads and holds."""
    sim, handbook = simulator(), _handbook()
    for tools, question, now in (first, second):
        request = answer(handbook, copy.deepcopy(tools), question, now)
        usage = sim.client().messages.create(**request | {"model": MODEL}).usage
    sent = json.dumps(sim.requests[-1])
    wanted = {"the handbook": handbook, "the question": question, "the time": now}
    wanted |= {f"the tool {t['name']}": t["description"] for t in tools}
    alone = sim.client().messages.count_tokens(model=MODEL, messages=ask(handbook)["messages"])
    return {
        "handbook read": (usage.cache_read_input_tokens or 0) >= alone.input_tokens,
        "left out": [
            name for name, part in wanted.items() if json.dumps(part.strip())[1:-1] not in sent
        ],
    }


@exercise(returns=dict)
def cacheable_request() -> Iterator[Case]:
    tools = [tool("count_words", text="string"), tool("look_up", word="string")]
    first = (tools, "Is it grey or gray?", "09:00:00")
    for title, second, hint in [
        (
            "the same request twice",
            first,
            "Nothing was cached. Put `cache_control` on the block that holds the handbook.",
        ),
        (
            "a new question",
            (tools, "May I underline a title?", "09:00:00"),
            "An entry is written only at a marker, and yours comes after the question. Mark the handbook.",
        ),
        (
            "a new time",
            (tools, "Is it grey or gray?", "09:00:07"),
            "The time is still inside the marked prefix. Move it to a block after the marker.",
        ),
        (
            "the tools in another order",
            (tools[::-1], *first[1:]),
            "Tools come first in the prefix, and their order counts. Sort them by name.",
        ),
    ]:
        names = [t["name"] for t in second[0]]
        yield Case(
            title,
            f"`{first[1]}` at {first[2]} with the tools `{[t['name'] for t in tools]}`, "
            f"then `{second[1]}` at {second[2]} with `{names}`",
            partial(_asked_twice, first, second),
            {"handbook read": True, "left out": []},
            hint,
            [
                (
                    lambda got: got["left out"],
                    "The model must still be given everything. Move what changes; do not drop it.",
                ),
            ],
        )


def _gist(messages: Any) -> list[Any]:
    """A history without its markers, and with each string as the block that it stands for."""
    return [
        (m["role"], [{k: b[k] for k in b.keys() - _MARKER} for b in blocks_of(m["content"])])
        for m in plain(messages)
    ]


def _conversation(turns: list[Any], answer: Answer) -> Json:
    """Keep what the answer returns as the history, as a chat loop does, and add each turn to it."""
    history: list[Json] = []
    sim, intact, whole, hits, cached = simulator(), True, True, True, 0
    for n, content in enumerate(copy.deepcopy(turns)):
        if isinstance(content, list) and content[0]["type"] == "tool_result":
            history[-1]["content"] += [call("look_up", {}, b["tool_use_id"]) for b in content]
        history.append({"role": "user", "content": content})
        before = _gist(history)
        history = plain(answer(history))
        request = ask(system=_handbook(), messages=history, tools=[tool("look_up")])
        sim.queue(reply("Noted."))
        usage = sim.client().messages.create(**request).usage
        read, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
        intact &= _gist(history) == before
        whole &= usage.input_tokens < 10  # the few tokens that open the reply are never cached
        hits &= not n or 0 < read == cached
        cached = read + written
        history.append({"role": "assistant", "content": [text("Noted.")]})
    return {"same conversation": intact, "cached to the end": whole, "earlier turns read": hits}


@exercise(returns=list)
def move_marker() -> Iterator[Case]:
    questions = [f"What does section {n} of the handbook ask of an author?" for n in range(1, 8)]
    results = [
        {"type": "tool_result", "tool_use_id": id, "content": "It is in the dictionary."}
        for id in ("toolu_a", "toolu_b")
    ]
    blocks = [[text(question)] for question in questions]
    cases: list[tuple[str, str, list[Any], str]] = [
        (
            "two turns",
            "a conversation of two questions, each a list of one text block",
            blocks[:2],
            "Put the marker on the last block of the last message, and return the history.",
        ),
        (
            "content that is a string",
            "two questions, each with a plain string as its `content`",
            questions[:2],
            "A string cannot carry a marker. Turn it into a list of one text block first.",
        ),
        (
            "a turn of two tool results",
            "a question, two calls, and a message with both results",
            [blocks[0], results],
            "The cache stops at the marker. Mark the last block of the message, whatever its type.",
        ),
        (
            "seven turns",
            "seven questions, each added to the history that you returned for the one before",
            blocks,
            "A request may have four markers at most. Take the old ones off.",
        ),
    ]
    for title, given, turns, hint in cases:
        yield Case(
            title,
            given,
            partial(_conversation, turns),
            {"same conversation": True, "cached to the end": True, "earlier turns read": True},
            hint,
            [
                (
                    lambda got: not got["same conversation"],
                    "Only the markers may change. Keep every message, block and word.",
                )
            ],
        )


def _billed(read: int | None, written: int | None, rest: int, model: str) -> Message:
    usage: Any = {"input_tokens": rest, "output_tokens": 100}
    usage |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    return Message.construct(id="msg_sim", role="assistant", content=[], model=model, usage=usage)


def _reported(replies: list[Message], answer: Answer) -> Json:
    hit_rate, saved = answer(copy.deepcopy(replies))
    return {"hit rate": round(hit_rate, 4), "USD saved": round(saved, 8)}


@exercise(returns=tuple | list)
def cache_report() -> Iterator[Case]:
    cases: list[tuple[str, list[Any], str, str]] = [
        (
            "a write and three reads",
            [(0, 4000, 1000), *[(4000, 0, 1000)] * 3],
            MODEL,
            "Return a pair: the hit rate, then the cost with all the input plain less the real cost.",
        ),
        (
            "requests of different sizes",
            [(0, 9000, 0), (9000, 0, 0), (0, 0, 2000)],
            MODEL,
            "Add up the tokens first, and divide once. An average of rates gives a small request too much say.",
        ),
        (
            "writes that nobody reads",
            [(0, 4000, 1000)] * 2,
            MODEL,
            "A cache that never hits loses money, so the saving is below zero.",
        ),
        (
            "another model",
            [(0, 4000, 1000), (4000, 0, 1000)],
            "claude-fable-5-2",
            "Prices differ by model, and a read is not always a tenth. Give `reply.model` to `msglab.cost`.",
        ),
        (
            "counts that are None",
            [(None, None, 500)],
            MODEL,
            "The two cache counts may be `None`. Read that as 0.",
        ),
    ]
    for n, (title, rows, model, hint) in enumerate(cases):
        replies = [_billed(read, written, rest, model) for read, written, rest in rows]
        totals = [sum(filter(None, row)) for row in rows]
        rate = round(sum(row[0] or 0 for row in rows) / sum(totals), 4)
        uncached = sum(cost({"input_tokens": t, "output_tokens": 100}, model) for t in totals)
        saved = round(uncached - sum(cost(r.usage, model) for r in replies), 8)
        mistakes = [
            (
                lambda got, rate=rate: got["hit rate"] != rate,
                "The hit rate is tokens read over all input, and `input_tokens` is only the plain part. Add all three.",
            ),
            (
                lambda got, saved=saved: got["USD saved"] > saved,
                "That saving is too large. A write costs more than plain input, and output costs the same either way.",
            ),
        ]
        yield Case(
            title,
            f"replies of {model} whose (read, written, plain) tokens are `{rows}`, with 100 out each",
            partial(_reported, replies),
            {"hit rate": rate, "USD saved": saved},
            hint,
            () if n else mistakes,
        )
