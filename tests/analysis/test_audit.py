import asyncio
import dataclasses

import anthropic
import pytest

import msglab

MODEL = "claude-haiku-5-5"
MARK = {"cache_control": {"type": "ephemeral"}}


def manual(topic, sentences=400):
    return " ".join(f"Rule {n} about {topic} must be followed." for n in range(sentences))


def ask(system=None, messages=("Hello",), marker=MARK, **options):
    roles = ["user", "assistant"] * len(messages)
    turns = [{"role": role, "content": text} for role, text in zip(roles, messages, strict=False)]
    block = {"type": "text", "text": system or manual("tea")} | marker
    return {"model": MODEL, "max_tokens": 20, "system": [block], "messages": turns} | options


@pytest.fixture
def tap():
    return msglab.Tap()


@pytest.fixture
def send(sim, tap):
    client = sim.client(max_retries=0).with_middleware(tap)
    return lambda *args, **options: client.messages.create(**ask(*args, **options))


def reasons(traces):
    return list(msglab.audit_cache(traces).reason)


def test_the_cost_of_misses_is_what_the_fix_saves(sim, tmp_path):
    def run(folder, system_for):
        client = msglab.Simulator(realtime=False).client().with_middleware(msglab.Tap(folder))
        for n in range(4):
            client.messages.create(**ask(system_for(n)))
        return msglab.summarize(folder).cost.sum()

    bad = run(tmp_path / "bad", lambda n: f"It is 09:0{n}. {manual('tea')}")
    good = run(tmp_path / "good", lambda n: f"It is 09:00. {manual('tea')}")
    audit = msglab.audit_cache(tmp_path / "bad")
    assert list(audit.reason) == ["first_write"] + ["system_changed"] * 3
    assert list(audit.against[1:]) == [0, 1, 2]
    assert "09:00" in audit.before[1] and "09:01" in audit.after[1] and "timestamp" in audit.fix[1]
    assert audit.attrs["miss_cost"] == pytest.approx(bad - good, rel=0.01)
    assert reasons(tmp_path / "good") == ["first_write", None, None, None]


def test_interleaved_prompts_are_each_held_against_their_own(send, tap):
    for n in range(2):
        for topic in ("tea", "rope"):
            send(f"Request {n}. {manual(topic)}")
    send(f"Request 1. {manual('tea')}", model="claude-sonnet-5-6")
    audit = msglab.audit_cache(tap)
    assert list(audit.reason[:3]) == ["first_write", "first_write", "system_changed"]
    assert list(audit.against[2:]) == [0, 1, 2] and audit.reason[4] == "model_changed"


def test_a_long_prompt_with_no_sentences_is_still_recognised(send, tap):
    for n in range(2):
        send(f"now={n} " + " ".join(f"word{k}" for k in range(3000)))
    audit = msglab.audit_cache(tap)
    assert audit.reason[1] == "system_changed"
    assert audit.missed_tokens[1] == pytest.approx(audit.written[1], rel=0.02)


def test_growing_conversations_hit_until_one_is_edited(send, tap):
    chats = {name: [] for name in ("Ana", "Bo")}
    for turn in range(3):
        for name, chat in chats.items():
            chat.append(f"Question {turn} from {name}.")
            send(messages=chat, **MARK)
            chat.append(f"I am glad to help. {manual(f'{name} {turn}', 10)}")
    assert reasons(tap) == ["first_write"] + [None] * 5

    send(messages=["Edited.", *chats["Ana"][1:], "More?"], **MARK)
    last = msglab.audit_cache(tap).iloc[-1]
    assert (last.reason, last.against) == ("messages_changed", 4)
    assert last.path.startswith("messages.0") and 0 < last.missed_tokens < last.written


def test_an_entry_expires_from_its_last_use(sim, send, tap):
    for wait in (200, 200, 200, 301, 0):
        sim.advance(wait)
        send()
    audit = msglab.audit_cache(tap)
    assert list(audit.reason) == ["first_write", None, None, "expired", None]
    assert audit.missed_tokens[3] == audit.written[3]

    timeless = [dataclasses.replace(trace, sent=None) for trace in tap.traces]
    assert reasons(timeless)[3] == "unexplained"


def test_a_miss_of_an_hours_entry_costs_more(sim, send, tap):
    for topic, ttl in (("tea", "5m"), ("jam", "1h")):
        for _ in range(2):
            send(manual(topic), marker={"cache_control": {"type": "ephemeral", "ttl": ttl}})
            sim.advance(4000)
    costs = msglab.audit_cache(tap).miss_cost
    assert costs[3] > 1.5 * costs[1] > 0


def test_requests_sent_together(sim, tap):
    async def main():
        client = sim.async_client().with_middleware(tap)
        await asyncio.gather(*[client.messages.create(**ask()) for _ in range(3)])
        await client.messages.create(**ask())

    asyncio.run(main())
    assert reasons(tap) == ["first_write", "concurrent", "concurrent", None]


def test_a_breakpoint_on_the_block_that_changes(send, tap):
    for question in ("Why?", "When?"):
        send(messages=[question], marker={}, **MARK)
    audit = msglab.audit_cache(tap)
    assert audit.reason[1] == "messages_changed" and "`system.0`" in audit.fix[1]


def test_only_what_could_have_been_cached_has_a_cost(send, tap):
    for options in ({"marker": {}}, {"system": "Be brief."}):
        send(**options)
        send(**options)
    audit = msglab.audit_cache(tap)
    assert list(audit.reason) == ["no_marker"] * 2 + ["below_minimum"] * 2
    assert list(audit.miss_cost > 0) == [False, True, False, False]


def test_traces_that_say_less(sim, send, tap):
    send()
    sim.queue({"fault": "overloaded"})
    with pytest.raises(anthropic.OverloadedError):
        send()
    send()
    capture = msglab.Trace.from_sse(msglab.DATA / "samples" / "capture.sse")
    assert reasons([tap, capture]) == ["first_write", "no_usage", None, "no_request"]
    assert reasons(tap.traces[2:]) == [None]  # the entry is older than the traces
    nothing = msglab.audit_cache([])
    assert list(nothing) == list(msglab.audit_cache(tap)) and nothing.attrs["miss_cost"] == 0


def test_an_unknown_model_has_reasons_but_no_cost(send, tap):
    for n in range(2):
        send(f"Request {n}. {manual('tea')}")
    traces = tap.traces
    for trace in traces:
        trace.request["model"] = trace.events[0].data["model"] = "claude-of-next-year"
    last = msglab.audit_cache(traces).iloc[-1]
    assert last.reason == "system_changed" and last.isna().miss_cost


def test_recorded_traffic(traffic):
    """Real usage, where our token counts are only estimates."""
    traces = []
    for exchange in traffic.values():
        if "sse" in exchange["response"]:
            traces.append(msglab.Trace.from_sse(exchange["response"]["sse"]))
            traces[-1].request = exchange["request"]["body"] or {}
    audit, summary = msglab.audit_cache(traces), msglab.summarize(traces)
    assert audit.read.equals(summary.cache_read) and audit.read.sum() > 0
    judged = audit.dropna(subset="missed_tokens")
    assert (judged.missed_tokens <= judged.written + judged.uncached).all()
    assert not judged.missed_tokens.between(1, 20).any(), "a few shared words are no miss"
    never_cached = judged[(judged.read == 0) & (judged.written == 0)]
    assert set(never_cached.reason) == {"no_marker", "below_minimum"}
    assert audit.reason[(audit.read > 0) & (audit.written == 0)].isna().all()
