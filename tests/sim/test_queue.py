import json
from pathlib import Path

import anthropic
import pytest
from sim.asking import ARTICLE, BUFFERED, FINE, ask, call, text, traced

import msglab


def said(sim):
    return msglab.record(sim.client(), **ask()).text


def test_replies_come_in_order_from_dicts_lists_and_files(sim):
    Path("one.json").write_text(json.dumps({"content": "c"}), encoding="utf-8")
    sim.queue({"content": "a"}, [{"content": [text("b")]}], "one.json", Path("one.json"))
    assert [said(sim) for _ in range(4)] == ["a", "b", "c", "c"]
    assert "placeholder" in said(sim)


def test_the_queue_keeps_a_copy(sim):
    reply = {"content": "a"}
    sim.queue(reply)
    assert reply == {"content": "a"}
    reply["content"] = "b"
    assert said(sim) == "a"


def test_a_refused_request_leaves_the_queue_alone(sim):
    sim.queue({"content": "a"})
    with pytest.raises(anthropic.BadRequestError):
        sim.client().messages.create(**ask(messages=[]))
    assert said(sim) == "a"


def test_a_message_of_the_sdk_can_be_queued(sim):
    first = traced(sim, {"content": [text("Saving."), call(ARTICLE)]}, tools=[BUFFERED])
    assert traced(sim, first.message, tools=[BUFFERED]).content == first.content


def test_a_block_of_another_kind_arrives_whole(sim):
    block = {"type": "server_tool_use", "id": "srv_1", "name": "web_search", "input": {"q": "tea"}}
    assert traced(sim, {"content": [block], "stop_reason": "pause_turn"}).content == [block]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (7, "A reply is a dict"),
        ({"stop_reason": "refusal"}, "A reply is a dict"),
        ({"content": "a", "stop": "x"}, "no key 'stop'"),
        ({"fault": "fire"}, "No such fault: 'fire'"),
        ({"fault": "reset", "after": -1}, '"after" is a number'),
        ({"fault": "silence", "seconds": "long"}, '"seconds" is a number'),
        ({"content": "a", "stop_reason": 1}, '"stop_reason" is a str'),
        ({"content": "a", "stop_details": "cyber"}, '"stop_details" is a dict'),
        ({"content": text("a")}, "a list of blocks"),
        ({"content": ["a"]}, "Block 0 .* a dict"),
        ({"content": [text(None)]}, 'a string under "text"'),
        ({"content": [{"type": "tool_use", "input": {}}]}, 'a "name"'),
        ({"content": [call([1])]}, "either a dict"),
        ({"content": [call({}) | {"raw_input": "{}"}]}, "either a dict"),
        ({"content": [call({"a": float("nan")})]}, "JSON cannot"),
        ({"content": [call({"a": b"bytes"})]}, "JSON cannot"),
        ({"content": "\ud83d"}, "JSON cannot"),
    ],
)
def test_a_bad_reply_is_refused_at_once_and_nothing_is_queued(sim, reply, cause):
    with pytest.raises(ValueError, match=cause):
        sim.queue({"content": "good"}, reply)
    assert "placeholder" in said(sim)


@pytest.mark.parametrize("words", ["hello", "a/b " * 999, "\0", ""])
def test_a_bare_string_is_told_how_to_queue_text(sim, words):
    with pytest.raises(ValueError, match='give {"content"'):
        sim.queue(words)


STRICT = FINE | {
    "strict": True,
    "input_schema": {
        "type": "object",
        "properties": {"title": {"type": "string"}, "words": {"type": "integer"}},
        "required": ["title", "words"],
        "additionalProperties": False,
    },
}


@pytest.mark.parametrize("rest", ['"words": undefined}', '"words": "9"}', '"other": 1}', '"wo'])
def test_strict_input_is_never_malformed(sim, rest):
    [arrived] = traced(
        sim, {"content": [call('{"title": "Tea", ' + rest)]}, tools=[STRICT]
    ).tool_inputs
    assert arrived.runnable and arrived.value["title"] == "Tea"


def test_strict_input_keeps_to_its_formats(sim):
    days = {name: {"type": "string", "format": "date"} for name in ("begins", "ends")}
    schema = STRICT["input_schema"] | {"properties": days, "required": list(days)}
    reply = {"content": [call({"begins": "2027-01-02", "ends": "tomorrow"})]}
    [arrived] = traced(sim, reply, tools=[STRICT | {"input_schema": schema}]).tool_inputs
    assert arrived.value == {"begins": "2027-01-02", "ends": "2026-03-14"}


@pytest.mark.parametrize("reason", ["max_tokens", "schema_enforcement_failed"])
def test_strict_input_can_still_be_cut(sim, reason):
    trace = traced(sim, {"content": [call('{"title": "Te')], "stop_reason": reason}, tools=[STRICT])
    assert (trace.stop_reason, trace.tool_inputs[0].status) == (reason, "truncated")
