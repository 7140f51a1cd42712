"""A queued trace is played again."""

import anthropic
import httpx2
import pytest
from sim.asking import ARTICLE, FINE, ask, call, text, traced

import msglab

REPLY = {"content": [text("Saving."), call(ARTICLE)]}


def replaying(*traces):
    sim = msglab.Simulator(seed=9, realtime=False, tokens_per_second=7, strict=True)
    sim.queue(*traces)
    return sim


@pytest.mark.parametrize(
    "fault", [None, "error_event", "reset", "early_end", "silence", "interrupt"]
)
def test_events_times_and_ending_are_the_same(sim, fault):
    saved = traced(sim, REPLY | {"fault": fault}, tools=[FINE])
    saved.save("saved.jsonl")
    again = msglab.record(replaying("saved.jsonl").client(), **ask(tools=[FINE]))
    assert again.events == saved.events and again.source == "simulated"
    assert (again.outcome, again.duration) == (saved.outcome, pytest.approx(saved.duration))
    assert (again.error or {}).get("type") == (saved.error or {}).get("type")


def test_a_capture_has_no_times_and_comes_at_once():
    capture = msglab.Trace.from_sse((msglab.DATA / "samples/capture.sse").read_text("utf-8"))
    again = msglab.record(replaying(capture).client(), **ask())
    assert again.events == [event._replace(t=0) for event in capture.events]


def test_a_request_with_no_stream_gets_the_whole_message(sim):
    saved = traced(sim, REPLY, tools=[FINE])
    other = replaying(saved)
    reply = other.client().messages.create(**ask())
    assert (reply.id, reply.usage) == (saved.message.id, saved.message.usage)
    assert reply.content[1].input == ARTICLE and other.clock.now() == saved.duration


def test_cut_input_comes_as_buffering_would_give_it(sim):
    saved = traced(sim, {"content": [call(ARTICLE)]}, tools=[FINE], max_tokens=100)
    reply = replaying(saved).client().messages.create(**ask())
    assert (reply.stop_reason, reply.content[0].input) == ("max_tokens", {"title": "Tea"})


@pytest.mark.parametrize(
    ("fault", "kind"),
    [("error_event", anthropic.OverloadedError), ("early_end", anthropic.APIConnectionError)],
)
def test_an_unfinished_stream_is_an_error_without_one(sim, fault, kind):
    saved = traced(sim, REPLY | {"fault": fault})
    with pytest.raises(kind):
        replaying(saved).client(max_retries=0).messages.create(**ask())


@pytest.mark.parametrize("stream", [False, True])
def test_a_tapped_session_is_replayed_with_its_retry(sim, stream):
    tap = msglab.Tap()
    sim.queue({"fault": "overloaded"}, {"content": "Done."})
    sim.client().with_middleware(tap).messages.create(**ask())
    assert [trace.sent for trace in tap.traces] == [attempt.sent for attempt in sim.attempts]
    other = replaying(tap.traces)
    if stream:
        assert msglab.record(other.client(), **ask()).text == "Done."
    else:
        assert other.client().messages.create(**ask()).content[0].text == "Done."
    assert [attempt.status for attempt in other.attempts] == [529, 200]


def test_a_connection_that_failed_fails_before_any_header():
    def refuse(request):
        raise httpx2.ConnectError("refused")

    tap, http = msglab.Tap(), httpx2.Client(transport=httpx2.MockTransport(refuse))
    options = {"api_key": "x", "base_url": "http://mock.invalid", "max_retries": 0}
    with pytest.raises(anthropic.APIConnectionError):
        anthropic.Anthropic(http_client=http, middleware=[tap], **options).messages.create(**ask())
    with pytest.raises(anthropic.APIConnectionError):
        replaying(tap.traces).client(max_retries=0).messages.create(**ask(), stream=True)
