"""Invalid JSON."""

import copy
import json
from collections.abc import Iterator
from functools import partial

import anthropic

from msglab.checks import (
    Answer,
    Case,
    Json,
    ask,
    blocks_of,
    call,
    calling,
    exercise,
    plain,
    raised,
    reply,
    simulator,
    text_of,
    tool,
)

_ORDER = tool("order", item="string", count="integer") | {"eager_input_streaming": True}
_GOOD = '{"item": "cups", "count": 12}'
_BROKEN = '{"item": "cups", "count": undefined}'


@exercise(returns=str)
def classify_input() -> Iterator[Case]:
    schema, optional = _ORDER["input_schema"], {"type": "object"}
    first = "Look at the stop reason first. Unless it is `tool_use`, the text does not matter."
    rows = [
        ("a good input", _GOOD, "tool_use", schema, "ok", "This one passes all three tests."),
        ("`undefined`", _BROKEN, "tool_use", schema, "broken",
         'Text that does not parse is `"broken"`. Catch `ValueError` around the parse.'),
        ("a number sent as a string", '{"item": "cups", "count": "12"}', "tool_use", schema,
         "wrong shape", "It parses, but `count` is a string. Validate it against the schema."),
        ("a list", "[1, 2]", "tool_use", schema, "wrong shape",
         "A list is JSON, but the schema asks for an object."),
        ("cut by max_tokens", _GOOD[:-2], "max_tokens", schema, "cut", first),
        ("whole, but the stream dropped", _GOOD, None, schema, "cut",
         "`max_tokens` is not the only way to be cut. Accept `tool_use`, and nothing else."),
        ("no arguments", "", "tool_use", optional, "ok",
         "Under `tool_use`, no text at all is a call with no arguments. Read it as `{}`."),
        ("no arguments, but two are required", "", "tool_use", schema, "wrong shape",
         "An empty input is `{}`, which must still fit the schema."),
        ("cut before the first character", "", "max_tokens", optional, "cut", first),
        ("`NaN`", '{"count": NaN}', "tool_use", optional, "broken",
         "`json.loads` lets `NaN` through, though it is not JSON. Use `parse_strictly`."),
    ]  # fmt: skip
    for title, raw, stop_reason, against, expected, hint in rows:
        needs = "a string `item` and an integer `count`" if against is schema else "any object"
        given = f"`{raw!r}`, the stop reason `{stop_reason}`, and a schema that asks for {needs}"
        yield Case(title, given, calling(raw, stop_reason, against), expected, hint)


def _sent_back(raw: str, answer: Answer) -> Json:
    """Put the answer's two messages in a history, and send it."""
    request = ask("Order twelve cups.", tools=[_ORDER])
    assistant, user = plain(list(answer("toolu_a", "order", raw)))
    request["messages"] += [assistant, user]
    simulator(reply("Sorry.")).client().messages.create(**request)
    result = user["content"][0]
    try:
        content = json.loads(text_of(result.get("content")))
    except ValueError:
        content = "not JSON"
    return {
        "input": assistant["content"][-1]["input"],
        "is_error": result.get("is_error"),
        "content, parsed": content,
    }


@exercise(returns=list | tuple)
def report_invalid() -> Iterator[Case]:
    raws = {
        "`undefined`": _BROKEN,
        "a backslash and a new line": '{"item": "C:\\shop\ncups", "count": 1}',
        "Hangul and an emoji": '{"item": 찻잔 ☕}',
    }
    for title, raw in raws.items():
        yield Case(
            title,
            f"the id `toolu_a`, the name `order` and the text `{raw!r}`",
            partial(_sent_back, raw),
            {"input": {}, "is_error": True, "content, parsed": {"INVALID_JSON": raw}},
            "Return a list of two messages: the assistant's with the call, with `{}` as its input, "
            "and the user's with the result, whose JSON has the one key `INVALID_JSON`.",
            [
                (
                    raised(anthropic.BadRequestError, "tool_use.input"),
                    "The `input` of a call must be an object. Store `{}`, and quote the text in the result.",
                ),
                (
                    raised(anthropic.BadRequestError, "tool_result.content"),
                    "A result's `content` is text, and never a dict. Serialise it with `json.dumps`.",
                ),
                (
                    lambda got: got["content, parsed"] == "not JSON",
                    "The report is itself broken JSON. Let `json.dumps` escape the text.",
                ),
                (
                    lambda got: not got["is_error"],
                    'Without `"is_error": True`, the report reads as what the tool returned.',
                ),
            ],
        )


def _guarded(replies: list[Json], answer: Answer, tool_fails: bool = False) -> Json:
    sim, ran = simulator(*replies), []

    def order(**arguments: object) -> str:
        ran.append(arguments)
        if tool_fails:
            raise ValueError("ordered, but the receipt could not be printed")
        return "ordered"

    request = ask("Order twelve cups.", tools=[copy.deepcopy(_ORDER)], max_tokens=100)
    try:
        ending = answer(sim.client(), request, order)
    except RuntimeError as error:
        if isinstance(error, NotImplementedError):
            raise
        ending = "RuntimeError"
    except ValueError:
        if not (tool_fails and ran):
            raise
        ending = "ValueError"
    last = [block for m in sim.requests[-1]["messages"] for block in blocks_of(m["content"])]
    return {
        "ran on": ran,
        "ended with": ending,
        "max_tokens sent": [body["max_tokens"] for body in sim.requests],
        "errors reported": sum(bool(block.get("is_error")) for block in last),
    }


@exercise()
def get_one_call() -> Iterator[Case]:
    good, broken = reply(call("order", _GOOD)), reply(call("order", _BROKEN))
    misfit = reply(call("order", {"item": "cups", "count": "a dozen"}))
    cut = reply(call("order", _GOOD[:-2]), stop_reason="max_tokens")
    rows = [
        ("right first time", "a good call", [good], [100], 0,
         "Run `function(**value)` once, and return what it returns."),
        ("broken, then right", "a call with `undefined`, then a good one", [broken, good],
         [100, 100], 1,
         "A blind retry may fail in the same way. Append the call and an `is_error` result."),
        ("the wrong shape, then right", "a call whose `count` is a string, then a good one",
         [misfit, good], [100, 100], 1, "Input that parses must still fit the schema. Report it."),
        ("cut twice, then right", "two calls cut by `max_tokens`, then a good one",
         [cut, cut, good], [100, 200, 400], 0,
         "A cut is not the model's mistake. Report nothing, and double `max_tokens` each time."),
        ("text before a broken call", "a sentence and a broken call, then a good one",
         [reply("I will order them.", call("order", _BROKEN)), good], [100, 100], 1,
         "The call need not be the first block. Find it by its `type`."),
        ("broken every time", "a call with `undefined`, again and again", [broken] * 50,
         [100] * 4, 3, "Stop after four requests, and raise `RuntimeError`."),
        ("a refusal", "a whole call, but the stop reason `refusal`",
         [reply(call("order", _GOOD), stop_reason="refusal"), good], [100], 0,
         "For any other stop reason, run nothing and raise `RuntimeError` at once."),
    ]  # fmt: skip
    for title, given, replies, limits, errors, hint in rows:
        succeeds = replies[len(limits) - 1] is good
        expected = {
            "ran on": [json.loads(_GOOD)] if succeeds else [],
            "ended with": "ordered" if succeeds else "RuntimeError",
            "max_tokens sent": limits,
            "errors reported": errors,
        }
        ran_on_cut = (
            lambda got: {"item": "cups", "count": 1} in got["ran on"],
            "That ordered 1 cup, and the model was writing 12. Never run input that was cut.",
        )
        run = partial(_guarded, replies)
        yield Case(title, f"a model that sends {given}", run, expected, hint, [ran_on_cut])
    yield Case(
        "the tool itself fails",
        "a good call, to a function that places the order and then raises `ValueError`",
        partial(_guarded, [good] * 4, tool_fails=True),
        {
            "ran on": [json.loads(_GOOD)],
            "ended with": "ValueError",
            "max_tokens sent": [100],
            "errors reported": 0,
        },
        "The tool's own error is not broken JSON, and asking again orders twice. "
        "Call `function` outside the `try`.",
    )
