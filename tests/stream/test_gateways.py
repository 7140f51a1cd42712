"""Streams as gateways deliver them, through `run_conversation` and so through `record`."""

import json
import random
import warnings
from pathlib import Path
from types import SimpleNamespace

import anthropic
import httpx2
import pytest

import msglab
from msglab.stream.clock import CarriesClock, Clock
from msglab.stream.grammar import FAULTS

CASES = json.loads((Path(__file__).parents[1] / "cases/streams.json").read_bytes())
PAY = {"name": "pay", "input_schema": {"type": "object", "properties": {"n": {}}}}
STOP = {"type": "message_stop"}


def head(id="msg_a", **fields):
    usage = {"input_tokens": 40, "output_tokens": 1}
    return {"type": "message_start", "message": {"id": id, "content": [], "usage": usage} | fields}


def start(index, type, **fields):
    return {"type": "content_block_start", "index": index, "content_block": {"type": type} | fields}


def delta(index, type, **fields):
    return {"type": "content_block_delta", "index": index, "delta": {"type": type} | fields}


def stop(index):
    return {"type": "content_block_stop", "index": index}


def words(index, text):
    return delta(index, "text_delta", text=text)


def piece(index, text):
    return delta(index, "input_json_delta", partial_json=text)


def opening(index, id="toolu_a", **fields):
    return start(index, "tool_use", **{"id": id, "name": "pay", "input": {}} | fields)


def call(index, n=1, id="toolu_a", **fields):
    pieces = [piece(index, text) for text in ('{"n', '": ', f"{n}}}")]
    return [opening(index, id, **fields), *pieces, stop(index)]


def text(index):
    return [start(index, "text", text=""), words(index, "Paying."), stop(index)]


def reason(stop_reason):
    return {"type": "message_delta", "delta": {"stop_reason": stop_reason}}


END = [reason("tool_use"), STOP]
A, B = call(0), call(1, 2, "toolu_b")
DONE = [head("msg_z"), *text(0), reason("end_turn"), STOP]


def converse(*replies, tools=(PAY,), heading="event: {}\n", **options):
    """Run the loop on these replies and then DONE. However it ends, the history can be sent."""
    queue = list(replies)

    def answer(request):
        frames = []
        for event in queue.pop(0) if queue else DONE:
            if isinstance(event, dict):
                event = f"{heading.format(event['type'])}data: {json.dumps(event)}\n\n"
            frames.append(event.encode())
        return httpx2.Response(200, content=iter(frames))

    client = anthropic.Anthropic(
        api_key="dummy",
        base_url="http://gateway.invalid",
        http_client=httpx2.Client(transport=httpx2.MockTransport(answer), trust_env=False),
        middleware=[CarriesClock(Clock(realtime=False))],  # so that no retry sleeps
    )
    runs, messages = [], [{"role": "user", "content": "Go."}]
    functions = {t["name"]: lambda _t=t, **given: runs.append([_t["name"], given]) for t in tools}
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always", UserWarning)
        try:
            talk = msglab.run_conversation(messages, tools, functions, client=client, **options)
        except msglab.GaveUp as error:
            talk = error.conversation
    history = [*messages, {"role": "user", "content": "Go on."}]
    assert not msglab.check_request(
        {"model": msglab.MODEL, "max_tokens": 9, "tools": tools, "messages": history}
    )
    first = talk.traces[0]
    told = bool(warned) or talk.outcome != "finished" or first.outcome != "finished"
    return SimpleNamespace(runs=runs, first=first, told=told, messages=messages, talk=talk)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_each_reported_stream(case):
    got, expect = converse(case["events"], tools=case["tools"]), case["expect"]
    assert got.runs in expect.get("runs_any_of", [expect.get("runs")])
    if expect.get("warn") or ("runs_any_of" in expect and not got.runs):
        assert got.told
    if "usage" in expect:
        assert got.first.message.usage.to_dict() == expect["usage"]


def without(key, events):
    return [{k: v for k, v in event.items() if k != key} for event in events]


THOUGHT = [start(0, "thinking", thinking=""), delta(0, "thinking_delta", thinking="Hm."), stop(0)]
HARMLESS = {
    "the opening again, in a call": [head(), *A[:2], head(), *A[2:], *END],
    "the opening again, between blocks": [head(), *text(0), head(), *call(1), *END],
    "a new opening before any content": [head(), head("msg_b"), *A, *END],
    "the whole reply twice": [head(), *A, *END] * 2,
    "a block's start twice": [head(), A[0], *A, *END],
    "a block's start before each delta": [head(), A[0], A[1], A[0], A[2], A[0], *A[3:], *END],
    "no block stop": [head(), *text(0)[:-1], *call(1)[:-1], *END],
    "a block stop after the stop reason": [head(), *A[:-1], END[0], A[-1], STOP],
    "a stop for no block": [head(), stop(5), *A, *END],
    "the ending twice": [head(), *A, END[0], *END, STOP],
    "usage after the stop reason": [head(), *A, END[0], reason(None), STOP],
    "a null delta": [head(), *A, {"type": "message_delta", "delta": None, "usage": None}, *END],
    "no message_stop": [head(), *A, END[0]],
    "an early stop reason": [head(stop_reason="end_turn"), *A, *END],
    "no indexes": without("index", [head(), *text(0), *call(1), *END]),
    "a gap in the indexes": [head(), *call(3), *END],
    "a call at the index of text": [head(), *text(0), *A, *END],
    "null pieces": [head(content=None, usage=None), A[0], piece(0, None), *A[1:], *END],
    "an empty piece after the stop": [head(), *A, piece(0, ""), piece(7, ""), *END],
    "late text": [head(), *text(0), *call(1), words(0, " Now."), *END],
    "the input both ways": [head(), *call(0, input={"n": 1}), *END],
    "the call in the opening": [head(content=[opening(0, input={"n": 1})["content_block"]]), *END],
    "fields of the gateway's own": [head(), *call(0, text="", caller=None, extra={}), *END],
    "an id that the API would refuse": [head(), *call(0, id="functions.pay:0"), *END],
    "an empty input as a string": [head(), *call(0, input="{}"), *END],
    "thinking with no signature": [head(), *THOUGHT, *call(1), *END],
    "thinking in a text block": [head(), text(0)[0], THOUGHT[1], *call(1), *END],
    "half an emoji": [head(), text(0)[0], words(0, "\ud83c"), *call(1), *END],
    "pings and [DONE]": [{"type": "ping"}, head(), *A, *END, {"type": "ping"}, "data: [DONE]\n\n"],
}


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_oddity_lets_the_call_run_once(name):
    got = converse(HARMLESS[name])
    assert (got.runs, got.told) == ([["pay", {"n": 1}]], False)


@pytest.mark.parametrize("heading", ["", "event: message\n"])
def test_a_frame_needs_no_name(heading):
    assert converse([head(), *A, *END], heading=heading).runs == [["pay", {"n": 1}]]


def test_an_emoji_that_was_cut_in_two_is_one_again():
    said = [text(0)[0], words(0, "\ud83c"), words(0, "\udf75")]
    given = [opening(1), piece(1, '{"n": "\ud83c'), piece(1, '\udf75"}')]
    got = converse([head(), *said, *given, *END])
    assert (got.first.text, got.runs) == ("🍵", [["pay", {"n": "🍵"}]])


def test_ids_that_the_api_would_refuse_stay_apart():
    got = converse([head(), *call(0, 1, "pay.0"), *call(1, 2, "pay:0"), *END])
    assert got.runs == [["pay", {"n": 1}], ["pay", {"n": 2}]]


@pytest.mark.parametrize("rest", [[stop(0)], [piece(0, "")]], ids=["a stop", "an empty piece"])
def test_a_call_with_no_arguments_runs(rest):
    assert converse([head(), A[0], *rest, *END]).runs == [["pay", {}]]


@pytest.mark.parametrize("begun", [[A[0]], [A[0], A[1], A[0], A[2]]], ids=["empty", "restarted"])
def test_a_call_that_max_tokens_cut_is_no_fault(begun):
    first = converse([head(), *begun, reason("max_tokens"), STOP]).first
    assert (first.outcome, first.tool_inputs[0].status) == ("finished", "truncated")


def test_a_garbled_name_is_answered_and_can_be_sent_back():
    got = converse([head(), *call(0, name="pay" * 100), *END])
    assert "Unknown tool" in got.messages[2]["content"][0]["content"]


def test_a_turn_that_loses_its_call_does_not_end_with_thinking():
    thought = start(1, "thinking", thinking="", signature="A" * 120)
    got = converse([head(), *text(0), thought, *call(2), reason("end_turn"), STOP])
    assert got.told and got.messages[1]["content"] == [{"type": "text", "text": "Paying."}]


def test_a_count_of_zero_at_the_end_does_not_erase_the_first():
    ending = END[0] | {"usage": {"input_tokens": 0, "output_tokens": 25}}
    usage = converse([head(), *A, ending, STOP]).first.message.usage
    assert usage.to_dict() == {"input_tokens": 40, "output_tokens": 25}


def test_a_gateways_own_error_has_a_type():
    got = converse([head(), *A, {"type": "error", "error": {"code": 502, "message": "Bad."}}])
    assert got.first.error == {"type": "unknown", "code": 502, "message": "Bad."}


FAULTY = [
    ("no_message_start", [*A, *END]),
    ("second_message", [head(), *A, head("msg_b"), *B, *END]),
    ("second_message", [head(), *A, head(), *B, *END]),
    ("second_message", [head(), *text(0), head("msg_b"), *B, *END]),
    ("second_message", [head(), *A, *END, head("msg_b"), *call(0, id="toolu_b"), *END]),
    ("index_reused", [head(), *A, *A, *END]),
    ("index_reused", [head(), *A[:2], *call(0, id="toolu_b"), *END]),
    ("index_reused", [head(), *text(0), *B, head(), *A, *END]),
    ("call_after_end", [head(), *A, END[0], *B, *END]),
    ("call_after_end", [head(), *text(0), reason("end_turn"), STOP, *B]),
    ("call_after_end", [head(), *A[:3], END[0], A[3], STOP]),
    ("two_stop_reasons", [head(), *A, reason("max_tokens"), *END]),
    ("two_stop_reasons", [head(), *A, END[0], reason("end_turn"), STOP]),
    ("unreadable_event", [head(), A[0], piece(0, {"n": 1}), *END]),
    ("delta_without_block", [head(), A[1], A[0], *A[2:], *END]),
    ("delta_without_block", [head(), A[0], B[0], *without("index", A[1:]), *END]),
    ("delta_of_wrong_type", [head(), A[0], words(0, '{"n": 1}'), *END]),
    ("delta_of_wrong_type", [head(), text(0)[0], B[0], *A[1:], *END]),
    ("input_after_stop", [head(), A[0], stop(0), B[0], *A[1:], *END]),
    ("call_without_id", [head(), *call(0, id=""), *END]),
    ("call_without_id", [head(), *call(0, name=None), *END]),
    ("call_id_reused", [head(), *A, *call(1, 2), *END]),
    ("two_inputs", [head(), *call(0, input={"n": 2}), *END]),
    ("call_restarted", [head(), *A[:3], *A, *B, *END]),
    ("call_left_open", [head(), A[0], *B, *END]),
    ("input_misplaced", [head(), A[0], stop(0), *B[:-1], piece(1, '{"n": 1}'), *END]),
]


@pytest.mark.parametrize(("fault", "events"), FAULTY, ids=[fault for fault, _ in FAULTY])
def test_a_fault_is_named_and_only_the_retry_runs(fault, events):
    got = converse(events, [head("msg_c"), *call(0, 9, "toolu_c"), *END])
    assert (got.first.outcome, got.first.error["type"]) == ("dropped", fault)
    assert not any(call.runnable for call in got.first.tool_inputs)
    assert got.runs == [["pay", {"n": 9}]]


def test_every_fault_has_a_case():
    assert {fault for fault, _ in FAULTY} == set(FAULTS)


def test_a_fault_that_stays_is_named_in_giving_up():
    got = converse(*[[*A, *END]] * 3)
    assert got.talk.outcome == "dropped" and got.talk.traces[-1].error["type"] == "no_message_start"


def good_reply(rng, id):
    events = [head(id)]
    blocks = rng.sample([0, 0, 1, 2, 3], rng.randint(1, 4))  # 0 is text, and the rest are calls
    for index, n in enumerate(blocks):
        events += call(index, n, f"toolu_{id}_{n}") if n else text(index)
    return [*events, reason("tool_use" if any(blocks) else "end_turn"), STOP]


def spoilt_reply(rng):
    """Each fragment holds some of the JSON's structure. One from inside a string could be
    repeated or lost without a sign, and no reader could know."""
    events = good_reply(rng, "a")
    for _ in range(rng.randint(0, 3)):
        at, to = rng.randrange(len(events)), rng.randrange(len(events))
        match rng.choice(["duplicate", "drop", "reorder"]):
            case "duplicate":
                events[to:to] = events[at : at + rng.choice([1, 1, 5, 30])]
            case "drop":
                del events[at]
            case "reorder":
                events.insert(to, events.pop(at))
    if rng.random() < 0.3:  # a retry, which makes some of the same calls
        events[rng.randrange(len(events) + 1) :] = good_reply(rng, rng.choice("ab"))
    return events


@pytest.mark.parametrize(
    "seeds", [range(150), pytest.param(range(150, 1500), marks=pytest.mark.long)], ids=str
)
def test_no_spoilt_stream_runs_a_tool_twice_or_on_input_that_was_not_written(seeds):
    tool = PAY | {"input_schema": PAY["input_schema"] | {"required": ["n"]}}
    ran = 0
    for seed in seeds:
        inputs = [
            given for _, given in converse(spoilt_reply(random.Random(seed)), tools=[tool]).runs
        ]
        assert all(given in ({"n": 1}, {"n": 2}, {"n": 3}) for given in inputs), seed
        assert len(inputs) == len({given["n"] for given in inputs}), seed
        ran += bool(inputs)
    assert ran > len(seeds) / 5  # or refusing everything would pass
