import asyncio
import json
import signal

import anthropic
import httpx2
import pytest
from stream.frames import FRAMES, HEAD, TEXT, delta, ending, frame, start

import msglab
from msglab.stream import interrupts

KEY = "not-a-real-key-0123456789"
OVERLOADED = {"type": "overloaded_error", "message": "Overloaded"}
REQUEST = {"model": "claude-haiku-5-5", "max_tokens": 99}
HELLO = REQUEST | {"messages": [{"role": "user", "content": "Hello"}]}
LEGACY = "fine-grained-tool-streaming-2025-05-14"


def test_a_whole_stream_even_byte_by_byte(replay):
    seen = []
    trace = replay(*(bytes([byte]) for byte in "".join(FRAMES).encode()), on_event=seen.append)
    assert (trace.outcome, trace.source, trace.error) == ("finished", "live", None)
    assert trace.text == TEXT and seen == trace.events
    assert trace.message.content[1].input == {"title": "Tea"}
    assert trace.message.usage.to_dict() == {"input_tokens": 12, "output_tokens": 30}
    assert trace.tool_inputs[0].fields[0] == (("title",), "Tea", 2)
    table = trace.to_frame()
    assert list(table) == ["t", "type", "index", "text"] and table.t.is_monotonic_increasing
    assert list(table.type[2:4]) == ["ping", "text_delta"]
    assert "".join(table.text[table["index"] == 1]) == '{"title": "Tea"}'


@pytest.mark.parametrize(
    ("end", "outcome", "error"),
    [
        ("", "dropped", None),
        ('event: content_block_delta\ndata: {"ty', "dropped", None),
        (httpx2.ReadError("reset"), "dropped", "connection_error"),
        (httpx2.RemoteProtocolError("incomplete"), "dropped", "connection_error"),
        (httpx2.ReadTimeout("silent"), "dropped", "timeout_error"),
        (b"data: \xff\n\n", "dropped", "connection_error"),
        (frame("error", error=OVERLOADED), "error", "overloaded_error"),
        ("event: error\ndata: Bad Gateway\n\n", "error", "unknown"),
        (KeyboardInterrupt(), "interrupted", None),
    ],
)
def test_all_that_arrived_is_kept(replay, end, outcome, error):
    for count in range(len(FRAMES) - 1):
        trace = replay(*FRAMES[:count], end)
        assert (trace.outcome, (trace.error or {}).get("type")) == (outcome, error)
        assert len(trace.events) == count + (outcome == "error")
        assert trace.text == (TEXT if count > 3 else "")
        assert (trace.message is None) == (count == 0)
        assert not any(call.runnable for call in trace.tool_inputs)
        assert replay.response.is_closed
        if count == 8:
            assert trace.tool_inputs[0].open_string == "Te" and trace.content[1]["input"] == {}


def test_a_body_that_cannot_be_decompressed_is_a_drop(replay):
    trace = replay("not gzip", headers={"content-encoding": "gzip"})
    assert (trace.outcome, trace.error["type"]) == ("dropped", "connection_error")


def test_a_stop_reason_is_enough_without_message_stop(replay):
    assert replay(*FRAMES[:-1]).tool_inputs[0].runnable


def test_broken_input_keeps_its_text_stop_reason_and_usage(replay):
    bad = delta(1, type="input_json_delta", partial_json='{"n": undefined}')
    trace = replay(*FRAMES[:7], bad, *FRAMES[9:])
    call = trace.tool_inputs[0]
    assert (call.status, call.raw, call.offset) == ("invalid", '{"n": undefined}', 6)
    assert (trace.outcome, trace.message.usage.output_tokens) == ("finished", 30)
    assert trace.message.content[1].input == {}


@pytest.mark.parametrize(
    "lost",
    [
        'event: content_block_delta\ndata: {"index": 0, "del\n\n',
        'data: {"type": "content_block_delta", "ind\n\n',
        delta(0, type="text_delta", text=7),
        delta(0, text="of no type"),
        frame("content_block_start", index=2, content_block="text"),
    ],
)
def test_a_reply_with_an_unreadable_event_is_not_finished_and_says_why(replay, lost):
    trace = replay(*FRAMES[:4], lost, *FRAMES[4:])
    assert (trace.outcome, trace.error["type"]) == ("dropped", "unreadable_event")
    assert len(trace.events) == len(FRAMES) + 1 and not trace.tool_inputs[0].runnable


def test_unknown_events_deltas_and_blocks_are_kept(replay):
    novel = [frame("weather", sky="blue"), start(2, type="song", bars=4), delta(2, type="hum")]
    trace = replay(*FRAMES[:10], *novel, *FRAMES[10:], "data: [DONE]\n\n")
    assert trace.outcome == "finished" and trace.tool_inputs[0].runnable
    assert [event.type for event in trace.events[10:13]] == [
        "weather",
        "content_block_start",
        "hum",
    ]
    assert trace.content[2] == {"type": "song", "bars": 4}
    assert trace.message.content[2].bars == 4


def test_interleaved_calls_are_joined_by_index(replay):
    opens = [start(i, type="tool_use", id=f"toolu_{i}", name="f", input={}) for i in (0, 1)]
    pieces = [(0, '{"a"'), (1, '{"b"'), (0, ": 1}"), (1, ": 2}")]
    deltas = [delta(i, type="input_json_delta", partial_json=piece) for i, piece in pieces]
    trace = replay(HEAD, *opens, *deltas, *ending("tool_use"))
    assert [call.value for call in trace.tool_inputs] == [{"a": 1}, {"b": 2}]


def test_signatures_and_citations_add_up_as_in_the_sdk(replay):
    trace = replay(
        HEAD,
        start(0, type="thinking", thinking="", signature=""),
        *(delta(0, type="signature_delta", signature=s) for s in ("old", "new")),
        start(1, type="text", text=""),
        *(delta(1, type="citations_delta", citation={"cited_text": c}) for c in "ab"),
    )
    assert trace.content[0]["signature"] == "new"
    assert trace.content[1]["citations"] == [{"cited_text": "a"}, {"cited_text": "b"}]


def test_a_fault_in_the_callback_is_not_taken_for_a_drop(replay):
    def fail(event):
        raise httpx2.DecodingError("in the callback")

    with pytest.raises(httpx2.DecodingError):
        replay(*FRAMES, on_event=fail)
    assert replay.response.is_closed


@pytest.mark.parametrize("heading", ["event: error\n", "event: warning\n", ""])
def test_no_key_reaches_a_trace(replay, tmp_path, heading):
    data = json.dumps({"type": "error", "error": {"type": "auth", "message": f"Bad key {KEY}"}})
    trace = replay(f"{heading}data: {data}\n\n", key=KEY, extra_headers={"x-api-key": KEY})
    trace.save(tmp_path / "trace.jsonl")
    kept = (tmp_path / "trace.jsonl").read_text(encoding="utf-8") + repr(vars(trace))
    assert KEY not in kept and "Bad key [key]" in kept


def test_a_refused_request_raises_the_exception_of_the_sdk(sim):
    with pytest.raises(anthropic.BadRequestError):
        msglab.record(sim.client(), messages=[], **REQUEST)


def test_an_async_client_is_refused(sim):
    with pytest.raises(TypeError, match="synchronous"):
        msglab.record(sim.async_client(), messages=[], **REQUEST)


def test_times_come_from_the_clock_that_served_the_response(sim):
    sim.advance(1000)
    client = sim.client().with_options(max_retries=0)
    trace = msglab.record(client, messages=[{"role": "user", "content": "Hello"}], **REQUEST)
    assert trace.source == "simulated" and trace.request == sim.requests[0]
    assert trace.events[-1].t == trace.duration == pytest.approx(sim.clock.now() - 1000)


@pytest.mark.parametrize(
    "odd", ["", ": comment\n\n", 'event: x\ndata: {"a": "\\ud83d"}\n\n', "data: {]\n\n"]
)
def test_how_the_bytes_are_chunked_does_not_matter(replay, odd):
    frames = [*FRAMES[:4], odd, *FRAMES[4:]]
    whole = "".join(frames)
    chunkings = [frames, [whole], [frame.replace("\n", "\r\n") for frame in frames]]
    chunkings += [[*frames[:3], frames[3][:at], frames[3][at:], *frames[4:]] for at in (1, -1)]
    expected = [event[1:] for event in replay(*whole).events]
    assert len(expected) >= len(FRAMES)
    for chunks in chunkings:
        assert [event[1:] for event in replay(*chunks).events] == expected


@pytest.mark.parametrize("fault", [None, "reset", "silence", "interrupt", "error_event"])
def test_the_async_twin_gives_the_same_trace(fault):
    one, two = (msglab.Simulator(realtime=False) for _ in range(2))
    for sim in (one, two):
        sim.queue({"content": TEXT * 9, "fault": fault})
    seen = []

    async def note(event):
        seen.append(event)

    trace = asyncio.run(msglab.record_async(two.async_client(), on_event=note, **HELLO))
    twin = msglab.record(one.client(), **HELLO)
    assert [(e.t, e.type, e.text) for e in seen] == [(e.t, e.type, e.text) for e in twin.events]
    for name in ("request", "source", "status", "duration", "outcome", "error", "content"):
        assert getattr(trace, name) == getattr(twin, name)
    assert seen == trace.events
    assert (trace.outcome == "finished") == (fault is None)


def test_the_async_twin_lets_a_cancellation_through_and_refuses_a_sync_client(sim):
    async def cancel(event):
        asyncio.current_task().cancel()
        await asyncio.sleep(0)

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(msglab.record_async(sim.async_client(), on_event=cancel, **HELLO))
    with pytest.raises(TypeError, match="takes an async client"):
        asyncio.run(msglab.record_async(sim.client(), **HELLO))


@pytest.mark.parametrize(
    ("options", "unset"),
    [
        ({}, "buffered"),
        ({"betas": []}, "buffered"),
        ({"betas": [LEGACY]}, "fine-grained"),
        ({"extra_headers": {"anthropic-beta": f"other,{LEGACY}"}}, "fine-grained"),
    ],
)
def test_the_mode_of_a_tool_follows_its_field_and_then_the_header(replay, options, unset):
    tools = [{"name": str(eager), "eager_input_streaming": eager} for eager in (None, True, False)]
    trace = replay(*FRAMES, tools=[*tools, {"type": "bash_20250124", "name": "bash"}], **options)
    assert trace.modes == {"None": unset, "True": "fine-grained", "False": "buffered"}


def test_one_beta_must_still_be_in_a_list(sim):
    with pytest.raises(TypeError, match="list of names"):
        msglab.record(sim.client(), betas=LEGACY, **HELLO)


def press_stop(event):
    signal.raise_signal(signal.SIGINT)


def raise_interrupt(event):
    raise KeyboardInterrupt


@pytest.fixture
def keyboard(monkeypatch):
    """Ctrl-C as in a terminal, with no memory of another test's."""
    monkeypatch.setattr(interrupts, "_latest", {})
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, usual) is signal.default_int_handler


@pytest.mark.parametrize("interrupt", [press_stop, raise_interrupt])
def test_a_second_interrupt_ends_a_loop(sim, keyboard, interrupt):
    kept, outcomes = sim.client(), []
    with pytest.raises(KeyboardInterrupt):
        for _ in range(10):
            client = sim.client() if interrupt is press_stop else kept
            outcomes.append(msglab.record(client, on_event=interrupt, **HELLO).outcome)
    assert outcomes == ["interrupted"] and len(sim.requests) == 2


def test_an_interrupt_long_after_the_last_is_a_first(sim, keyboard, monkeypatch):
    monkeypatch.setattr(interrupts, "SOON", 0)
    for _ in range(3):
        assert msglab.record(sim.client(), on_event=press_stop, **HELLO).outcome == "interrupted"


def test_the_interrupt_of_the_simulator_is_never_a_second(sim):
    client = sim.client()
    sim.queue(*[{"content": TEXT * 9, "fault": "interrupt"}] * 3)
    try:
        outcomes = [msglab.record(client, **HELLO).outcome for _ in range(3)]
    except KeyboardInterrupt:
        outcomes = "raised"
    assert outcomes == ["interrupted"] * 3


def test_dollars_in_a_table_are_not_typeset(replay):
    table = replay(*FRAMES[:2], delta(0, type="text_delta", text="$5 and $6 <b>")).to_frame()
    assert table.text[2] == "$5 and $6 <b>"
    for shown in (table, table.tail(1), table[table.text != ""]):
        html = shown._repr_html_()
        assert "mathjax_ignore" in html and "$5 and $6 &lt;b&gt;" in html
