"""The capstone: three parts of a writing assistant, and the scorecard for the whole."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

from msglab import Trace, record
from msglab.checks import Answer, Case, Json, ask, call, exercise, reply, simulator

from .desk import HANDBOOK, TOOLS, Desk, Words, cache_miss, flawless, mentions
from .scenarios import DONE, FILE, LOOPS, PLAIN, PREVIEWS, REPLIES

EAGER = [tool | {"eager_input_streaming": True} for tool in TOOLS]


def _sent(answer: Answer, question: str, tools: list[Json]) -> Trace:
    request = answer([{"role": "user", "content": question}], copy.deepcopy(tools), HANDBOOK)
    return record(simulator(reply(call("save_file", FILE))).client(), **request)


def _first_request(answer: Answer) -> Words:
    trace = _sent(answer, "Save the log.", TOOLS)
    offered = sorted(tool["name"] for tool in trace.request.get("tools", []))
    if offered != [tool["name"] for tool in TOOLS]:
        return Words(f"the tools sent were {offered}")
    if "Save the log." not in str(trace.request["messages"]):
        return Words("the question was not sent")
    if trace.stop_reason != "tool_use":
        return Words(f"the file was cut off, at max_tokens={trace.request['max_tokens']}")
    stall = max(b - a for a, b in pairwise(event.t or 0 for event in trace.events))
    return Words(f"the stream stalled for {stall:.0f} seconds" if stall > 1 else "")


def _second_request(tools: list[Json], answer: Answer) -> Words:
    first, second = _sent(answer, "Grey or gray?", TOOLS), _sent(answer, "And dates?", tools)
    return Words(cache_miss(first.request, second.request))


def _arguments_kept(answer: Answer) -> Words:
    given = ask()["messages"], copy.deepcopy(TOOLS[::-1])
    answer(*given, HANDBOOK)
    return Words("" if given == (ask()["messages"], TOOLS[::-1]) else "an argument was changed")


@exercise(returns=dict)
def writing_request() -> Iterator[Case]:
    yield Case(
        "the file streams smoothly",
        "three tools, and a reply that saves a long file",
        _first_request,
        flawless("the request is accepted, and the file arrives as it is written"),
        "Return a dict with `model`, `max_tokens` of 4096, `system`, `tools` and `messages`.",
        [(mentions("stalled"), "That input is buffered. Set `eager_input_streaming` on the tool.")],
    )
    cached = flawless("the second request reads the handbook from the cache")
    yield Case(
        "a new question reads the cache",
        "two conversations, with different questions",
        partial(_second_request, TOOLS),
        cached,
        "The marker goes on the handbook's own block, with nothing that changes at or ahead of it.",
        [
            (mentions("not sent"), "Send the handbook, as a text block in `system`."),
            (
                mentions("nothing was written"),
                "Nothing is cached without a `cache_control` marker.",
            ),
        ],
    )
    yield Case(
        "the tools come in another order",
        "the same again, with the list of tools reversed the second time",
        partial(_second_request, TOOLS[::-1]),
        cached,
        "Tools are the start of the prefix, so their order counts. Sort them by name.",
    )
    yield Case(
        "the arguments are left alone",
        "a history and a list of tools",
        _arguments_kept,
        flawless("both are as they were"),
        "Make copies: `sorted(...)` and `{**tool, ...}` leave the caller's tools as they were.",
    )


def _around(
    read: Callable[..., Trace] | None = None, settle: Callable[..., object] | None = None
) -> Answer:
    """An assistant for fair weather, made of the learner's part and ours for the rest."""

    def assistant(
        client: Any, messages: list[Any], _: object, functions: Json, handbook: str, show: Answer
    ) -> str:
        while True:
            request = ask(messages=list(messages), tools=EAGER, max_tokens=4096)
            del request["thinking"]
            trace = read(client, request, show) if read else record(client, **request)
            (settle or _settle)(trace, functions, messages)
            if trace.stop_reason != "tool_use":
                return trace.text

    return assistant


def _settle(trace: Trace, functions: Json, messages: list[Any]) -> None:
    messages.append({"role": "assistant", "content": trace.content})
    for each in trace.tool_inputs:
        result = {"tool_use_id": each.id, "content": functions[str(each.name)](**each.value)}
        messages.append({"role": "user", "content": [{"type": "tool_result", **result}]})


def _two_files(answer: Answer) -> Words:
    other = {"text": "Low water at six. " * 20, "filename": "ebb.md"}
    desk = Desk([reply(call("save_file", FILE), call("save_file", other))])
    answer(desk.client, ask(tools=EAGER, max_tokens=4096), desk.show)
    shown = [text for _, text in desk.shown]
    if odd := [t for t in shown if not any(f["text"].startswith(t) for f in (FILE, other))]:
        return Words(f"it showed {odd[0][:50]!r}, which is not the start of either file")
    return Words("" if other["text"] in shown else "it never showed the second file")


@exercise(returns=Trace)
def preview_reply() -> Iterator[Case]:
    for scenario in PREVIEWS:
        yield scenario.case(lambda answer: _around(read=answer))
    yield Case(
        "two files in one reply",
        "two calls to `save_file`, and the second has its `text` ahead of its `filename`",
        _two_files,
        flawless("the text of each file is shown in turn, and nothing else"),
        "A scanner reads one input. Start a new one at each `content_block_start`.",
        [(mentions("not the start"), 'Show a string only if its path is `("text",)`.')],
    )


@exercise()
def settle_reply() -> Iterator[Case]:
    first = replace(
        PLAIN,
        replies=[DONE],
        title="a reply of text",
        given="a reply that ends the turn",
        wanted="it is appended to `messages`",
        hint="Change `messages` in place: append an `assistant` message with `trace.content`.",
    )
    for scenario in (first, *REPLIES):
        yield scenario.case(lambda answer: _around(settle=answer))


@exercise(returns=str)
def assistant() -> Iterator[Case]:
    scenarios = [PLAIN, *REPLIES, *PREVIEWS, *LOOPS]
    return (scenario.case() for scenario in sorted(scenarios, key=lambda each: each.lesson))
