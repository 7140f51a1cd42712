import json

import pytest
from sim.asking import ARTICLE, BUFFERED, FINE, ask, call, text, traced

import msglab

STORY = "One fish. Two fish. 보리차 🍵. The END of it."


def both_ways(sim, reply, **options):
    """The trace of a stream, once its message is known to match that of a plain request."""
    trace = traced(sim, reply, **options)
    sim.queue(reply)
    whole = sim.client().messages.create(**ask(**options))
    for key in ("stop_reason", "stop_sequence", "stop_details", "usage"):
        assert getattr(whole, key) == getattr(trace.message, key)
    assert trace.text == "".join(block.text for block in whole.content if block.type == "text")
    return trace


def closed(trace):
    return [event.block for event in trace.events if event.name == "content_block_stop"]


def test_a_reply_ends_its_turn_unless_it_calls_a_tool(sim):
    assert both_ways(sim, {"content": STORY}).stop_reason == "end_turn"
    assert both_ways(sim, {"content": []}).stop_reason == "end_turn"
    trace = both_ways(sim, {"content": [call({}), call(ARTICLE)]}, tools=[BUFFERED])
    assert trace.stop_reason == "tool_use" and len({c.id for c in trace.tool_inputs}) == 2


@pytest.mark.parametrize(
    "reason",
    ["pause_turn", "refusal", "model_context_window_exceeded", "schema_enforcement_failed"],
)
def test_a_scripted_reason_is_given_and_only_a_refusal_has_details(sim, reason):
    trace = both_ways(sim, {"content": STORY, "stop_reason": reason})
    assert (trace.outcome, trace.stop_reason) == ("finished", reason)
    assert (trace.message.stop_details is not None) == (reason == "refusal")


def test_a_refusal_can_strike_inside_a_call(sim):
    reply = {"content": [call('{"a": "hal')], "stop_reason": "refusal"}
    trace = both_ways(sim, reply | {"stop_details": {"category": "cyber"}}, tools=[FINE])
    details = {"type": "refusal", "category": "cyber", "explanation": None}
    assert trace.message.stop_details.to_dict() == details and closed(trace) == []


def test_max_tokens_cuts_text_at_exactly_that_many_tokens(sim):
    needed = both_ways(sim, {"content": STORY}).message.usage.output_tokens
    before = ""
    for limit in range(1, needed + 1):
        trace = both_ways(sim, {"content": STORY}, max_tokens=limit)
        assert trace.stop_reason == ("max_tokens" if limit < needed else "end_turn")
        assert trace.message.usage.output_tokens == limit and closed(trace) == [0]
        assert STORY.startswith(trace.text) and len(trace.text) > len(before)
        before = trace.text


@pytest.mark.parametrize(
    ("limit", "written", "kept"),
    [(3, 3, ""), (60, 135, '{"title": "Tea"'), (300, 690, json.dumps(ARTICLE)[:667])],
)
def test_max_tokens_cuts_a_call_in_both_modes_and_leaves_it_open(sim, limit, written, kept):
    reply = {"content": [text("Ok."), call(ARTICLE), call({})]}
    buffered, fine = (both_ways(sim, reply, tools=[t], max_tokens=limit) for t in (BUFFERED, FINE))
    assert [c.raw for c in buffered.tool_inputs] == [kept]
    assert len(fine.tool_inputs[0].raw) == written
    assert fine.tool_inputs[0].raw.startswith(kept) and fine.tool_inputs[0].raw != kept
    assert buffered.message.usage.output_tokens == fine.message.usage.output_tokens == limit
    for trace in (buffered, fine):
        assert (trace.stop_reason, trace.tool_inputs[0].status) == ("max_tokens", "truncated")
        assert closed(trace) == [0]


def test_a_scripted_cut_keeps_the_finished_pairs_when_buffered(sim):
    reply = {"content": [call('{"a": 1, "b": "x, \\"y\\": ')], "stop_reason": "max_tokens"}
    assert both_ways(sim, reply, tools=[BUFFERED]).tool_inputs[0].raw == '{"a": 1'


def test_no_room_gives_no_content(sim):
    reply = sim.client().messages.create(**ask(max_tokens=0))
    assert (reply.content, reply.stop_reason, reply.usage.output_tokens) == ([], "max_tokens", 0)


def test_a_full_context_cuts_the_reply(sim):
    trace = both_ways(sim, {"content": STORY * 99}, prompt="x" * 799_600, model="claude-haiku-4-5")
    usage = trace.message.usage
    assert trace.stop_reason == "model_context_window_exceeded"
    assert usage.input_tokens + usage.output_tokens == 200_000


@pytest.mark.parametrize(
    ("stops", "hit"),
    [(["END"], "END"), (["END", "fish"], "fish"), (["🍵"], "🍵"), (["Two fish", "wo"], "wo")],
)
@pytest.mark.parametrize("tool", [BUFFERED, FINE])
def test_the_first_stop_sequence_to_be_finished_ends_the_reply(sim, stops, hit, tool):
    reply = {"content": [text(STORY), call(ARTICLE)]}
    trace = both_ways(sim, reply, stop_sequences=stops, tools=[tool])
    assert (trace.stop_reason, trace.message.stop_sequence) == ("stop_sequence", hit)
    assert trace.content == [text(STORY.partition(hit)[0])]


def test_a_stop_sequence_at_once_leaves_no_block(sim):
    trace = both_ways(sim, {"content": STORY}, stop_sequences=["One"])
    assert [event.name for event in trace.events] == [
        "message_start",
        "message_delta",
        "message_stop",
    ]


def test_max_tokens_can_come_before_the_stop_sequence(sim):
    trace = msglab.record(sim.client(), **ask(stop_sequences=["simulator"], max_tokens=2))
    assert (trace.stop_reason, trace.message.stop_sequence) == ("max_tokens", None)
