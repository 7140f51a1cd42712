"""Batches through the real SDK. Most tests run on both its clients."""

import asyncio
from collections import Counter
from datetime import timedelta

import anthropic
import pytest
from api.bodies import body, cached, pattern, post, user

import msglab

DAY = 24 * 3600


class Blocking:
    """The async client's batches, called as the sync client's are."""

    def __init__(self, batches):
        self._batches = batches

    def __getattr__(self, name):
        async def call(*args, **options):
            answer = await getattr(self._batches, name)(*args, **options)
            return [row async for row in answer] if name == "results" else answer

        return lambda *args, **options: asyncio.run(call(*args, **options))


@pytest.fixture(params=["sync", "async"])
def connect(request):
    if request.param == "sync":
        return lambda sim: sim.client().messages.batches
    return lambda sim: Blocking(sim.async_client().messages.batches)


@pytest.fixture
def batches(connect, sim):
    return connect(sim)


def rows(*params):
    return [{"custom_id": f"r{i}", "params": p} for i, p in enumerate(params)]


def counts(batch):
    return {kind: n for kind, n in batch.request_counts if n}


def finished(sim, batches, requests):
    id = batches.create(requests=requests).id
    sim.advance(sim.batch_seconds)
    return {row.custom_id: row.result for row in batches.results(id)}


def test_everything_is_processing_until_the_end(sim, batches):
    batch = batches.create(requests=rows(*[body()] * 5, body(messages=[])))
    assert batch.id.startswith("msgbatch_") and batch.type == "message_batch"
    assert batch.expires_at - batch.created_at == timedelta(hours=24)
    sim.advance(5.5)
    assert batches.retrieve(batch.id) == batch
    assert (batch.processing_status, counts(batch)) == ("in_progress", {"processing": 6})
    assert batch.ended_at is batch.results_url is None
    with pytest.raises(anthropic.AnthropicError, match="results_url"):
        batches.results(batch.id)
    sim.advance(60)
    batch = batches.retrieve(batch.id)
    assert (batch.processing_status, counts(batch)) == ("ended", {"succeeded": 5, "errored": 1})
    assert batch.ended_at - batch.created_at == timedelta(seconds=6)


@pytest.mark.parametrize("size", [2, 3, 20])
def test_results_are_out_of_order_and_join_by_id(size, connect):
    for seed in range(4):
        sim = msglab.Simulator(seed, realtime=False)
        sim.queue(*({"content": f"r{i}"} for i in range(size)))
        results = finished(sim, connect(sim), rows(*[body()] * size))
        sent = [f"r{i}" for i in range(size)]
        assert list(results) != sent
        assert [results[id].message.content[0].text for id in sent] == sent


def test_a_bad_request_errs_alone(sim, batches):
    bad = [body(user("")), body(stream=True), body(max_tokens=0), body(speed="fast"), {}]
    results = finished(sim, batches, rows(body(max_tokens=1), body(model="haiku"), *bad))
    assert results.pop("r0").message.stop_reason == "max_tokens"
    assert results.pop("r1").error.error.type == "not_found_error"
    assert "non-empty content" in results["r2"].error.error.message
    assert [r.error.error.type for r in results.values()] == ["invalid_request_error"] * 5


def test_a_queued_fault_errs_alone(sim, batches):
    sim.queue({"fault": "overloaded"}, {"fault": "reset"})
    results = finished(sim, batches, rows(body(), body(), body()))
    assert results["r0"].error.error.type == "overloaded_error"
    assert (results["r1"].error.error.type, results["r2"].type) == ("api_error", "succeeded")


def test_a_result_costs_half_and_shares_the_cache(sim, batches):
    direct = sim.client().messages.create(**body())
    results = finished(sim, batches, rows(body(), cached(), cached()))
    usages = [results[f"r{i}"].message.usage for i in range(3)]
    assert msglab.cost(usages[0], direct.model) == msglab.cost(direct.usage, direct.model) / 2
    assert [pattern(usage) for usage in usages] == ["nothing", "write", "read"]


def test_cancelling_keeps_what_was_done(sim, batches):
    id = batches.create(requests=rows(*[body()] * 6)).id
    sim.advance(2.5)
    batch = batches.cancel(id)
    assert (batch.processing_status, counts(batch)) == ("canceling", {"processing": 6})
    sim.advance(0.5)
    assert batches.cancel(id).cancel_initiated_at == batch.created_at + timedelta(seconds=2.5)
    sim.advance(DAY)
    assert counts(batches.retrieve(id)) == {"succeeded": 2, "canceled": 4}
    assert [row.result.to_dict() for row in batches.results(id)][2:] == [{"type": "canceled"}] * 4


def test_what_is_not_done_in_a_day_expires(connect):
    sim = msglab.Simulator(realtime=False, batch_seconds=2 * DAY)
    batches = connect(sim)
    id = batches.create(requests=rows(*[body()] * 4)).id
    sim.advance(DAY - 1)
    assert counts(batches.retrieve(id)) == {"processing": 4}
    sim.advance(3 * DAY)
    batch = batches.cancel(id)  # too late to change anything
    assert (batch.ended_at, counts(batch)) == (batch.expires_at, {"succeeded": 2, "expired": 2})
    assert Counter(row.result.type for row in batches.results(id)) == counts(batch)


def test_only_an_ended_batch_can_be_deleted(sim, batches):
    id = batches.create(requests=rows(body())).id
    with pytest.raises(anthropic.BadRequestError, match="still processing"):
        batches.delete(id)
    sim.advance(6)
    deleted = {"id": id, "message_batch_id": id, "type": "message_batch_deleted"}
    assert batches.delete(id).to_dict() == deleted
    for action in (batches.retrieve, batches.cancel, batches.results, batches.delete):
        with pytest.raises(anthropic.NotFoundError):
            action(id)


def test_pages_run_from_the_newest(batches):
    def page(**query):
        found = batches.list(**query)
        return [batch.id for batch in found.data], found.has_more

    assert page() == ([], False)
    ids = [batches.create(requests=rows(body())).id for _ in range(22)][::-1]
    assert page() == (ids[:20], True)
    assert page(after_id=ids[19]) == (ids[20:], False)
    assert page(before_id=ids[5], limit=2) == (ids[3:5], True)
    assert page(before_id=ids[2], limit=2) == (ids[:2], False)
    for limit in (0, 1001):
        with pytest.raises(anthropic.BadRequestError, match="limit"):
            page(limit=limit)


def test_the_sdk_pages_by_itself(sim):
    async def listed():
        return [batch.id async for batch in sim.async_client().messages.batches.list(limit=2)]

    batches = sim.client().messages.batches
    ids = [batches.create(requests=rows(body())).id for _ in range(5)][::-1]
    assert [batch.id for batch in batches.list(limit=2)] == asyncio.run(listed()) == ids


@pytest.mark.parametrize("id", ["", "a b", "a.txt", "날씨", "a\n", "x" * 65, 7, None, "r0"])
def test_a_bad_or_repeated_custom_id_refuses_the_batch(id, sim, batches):
    with pytest.raises(anthropic.BadRequestError, match=r"requests\.1\.custom_id"):
        batches.create(requests=[*rows(body()), {"custom_id": id, "params": body()}])
    assert batches.list().data == []


def test_the_longest_custom_id(sim, batches):
    id = "A-z_09" + "x" * 58
    assert list(finished(sim, batches, [{"custom_id": id, "params": body()}])) == [id]


@pytest.mark.parametrize(
    "requests", [None, [], "x", [None], [{"custom_id": "a"}], [{"custom_id": "a", "params": []}]]
)
def test_a_malformed_envelope(requests, sim):
    with pytest.raises(anthropic.BadRequestError, match="requests"):
        post(sim.client(), {"requests": requests}, "/v1/messages/batches")


@pytest.mark.long
def test_ten_thousand_requests_complete(sim):
    requests = rows(*(body(user(f"Question {i}")) for i in range(10_000)))
    results = finished(sim, sim.client().messages.batches, requests)
    assert results.keys() == {request["custom_id"] for request in requests}
    assert {result.type for result in results.values()} == {"succeeded"}


def test_a_batch_has_the_recorded_keys(traffic, sim):
    answers = [exchange["response"].get("body") for exchange in traffic.values()]
    recorded = [a for a in answers if isinstance(a, dict) and a.get("type") == "message_batch"]
    ours = post(sim.client(), {"requests": rows(body())}, "/v1/messages/batches")
    assert {(*batch, *batch["request_counts"]) for batch in recorded} == {
        (*ours, *ours["request_counts"])
    }
