"""Batches."""

import copy
from collections.abc import Iterator
from functools import partial
from typing import Any

import anthropic
from anthropic.types.messages import MessageBatchIndividualResponse

from msglab.checks import MODEL, Answer, Case, Json, ask, exercise, raised, simulator, text


def _round_trip(names: list[str], answer: Answer) -> Json:
    """Submit the answer's requests, and trace each result back to its name."""
    jobs = {name: ask(f"Check {name}.") for name in names}
    requests, name_of = answer(copy.deepcopy(jobs))
    requests, sim = list(requests), simulator()
    batches = sim.client().messages.batches
    batch = batches.create(requests=requests)
    sim.advance(60)
    sent = {request["custom_id"]: request["params"] for request in requests}
    if set(name_of) == set(names) != set(sent):
        return {"the dict's keys": "names"}
    back = [(name_of[e.custom_id], sent[e.custom_id]) for e in batches.results(batch.id)]
    return {"results": len(back), "traced back": sum((n, jobs[n]) in back for n in names)}


@exercise(returns=tuple | list)
def label_requests() -> Iterator[Case]:
    long = "the-complete-and-corrected-history-of-the-harbour-and-its-lights-part-"
    for title, names, hint in [
        (
            "simple names",
            ["preface", "index"],
            "Return a pair: a list of `{'custom_id': ..., 'params': ...}`, and a dict from each id to its name.",
        ),
        (
            "file names",
            ["chapter 1/salt.md", "chapter 2/tar.md"],
            "An id may hold only ASCII letters, digits, `_` and `-`, so a file name will not do.",
        ),
        (
            "names that look alike once cleaned",
            ["소금.md", "바다.md", "a b.md", "a_b.md"],
            "Cleaning a name can leave it illegal, or the same as another. Number the jobs instead.",
        ),
        (
            "long names",
            [f"{long}1", f"{long}2"],
            "An id has at most 64 characters, and must still be unique. Number the jobs instead.",
        ),
    ]:
        yield Case(
            title,
            f"jobs named `{names}`",
            partial(_round_trip, names),
            {"results": len(names), "traced back": len(names)},
            hint,
            [
                (
                    {"the dict's keys": "names"},
                    "The dict must lead from each `custom_id` to the name, and not back.",
                )
            ],
        )


def _success(*blocks: Json, stop_reason: str = "end_turn") -> Json:
    message = {"id": "msg_sim", "type": "message", "role": "assistant", "model": MODEL}
    usage = {"input_tokens": 20, "output_tokens": 10, "service_tier": "batch"}
    rest = {"content": list(blocks), "stop_reason": stop_reason, "usage": usage}
    return {"type": "succeeded", "message": message | rest}


def _error(kind: str) -> Json:
    error = {"type": "error", "error": {"type": kind, "message": "It failed."}}
    return {"type": "errored", "error": error}


def _entries(results: dict[str, Any]) -> list[MessageBatchIndividualResponse]:
    build = MessageBatchIndividualResponse.construct
    return [build(custom_id=id, result=result) for id, result in results.items()]


def _joined(results: Json, once: bool, answer: Answer) -> object:
    entries = _entries(results)
    return answer(["p9", "p10", "p11"], iter(entries) if once else entries)


@exercise(returns=list)
def join_results() -> Iterator[Case]:
    salt, tar, rope = (_success(text(word)) for word in ("salt", "tar", "rope"))
    thinking = {"type": "thinking", "thinking": "", "signature": "c2ln"}
    shuffled, words = {"p11": rope, "p9": salt, "p10": tar}, ["salt", "tar", "rope"]
    ids = "the ids `['p9', 'p10', 'p11']`"
    yield Case(
        "results in another order",
        f"{ids}, and results for p11 (rope), p9 (salt) and p10 (tar)",
        partial(_joined, shuffled, False),
        words,
        "Return a list with the text for each id, in the order of `ids`.",
        [
            (["rope", "salt", "tar"], "That is the order of the results. Join on `custom_id`."),
            (
                ["tar", "rope", "salt"],
                "Sorting puts p10 ahead of p9. Look each id up in a dict instead.",
            ),
        ],
    )
    yield Case(
        "results that can be read only once",
        "the same, as an iterator, which is what `batches.results` returns",
        partial(_joined, shuffled, True),
        words,
        "The iterator is empty the second time round. Go through it once, into a dict.",
    )
    yield Case(
        "one errored and one expired",
        f"{ids}, where p9 errored and p10 expired",
        partial(_joined, shuffled | {"p9": _error("api_error"), "p10": {"type": "expired"}}, True),
        [None, None, "rope"],
        "Keep a place for every id, with `None` where there is no answer.",
        [
            (
                raised(AttributeError, "'message'"),
                "Only a result whose `type` is `succeeded` has a `message`.",
            )
        ],
    )
    yield Case(
        "a success that was cut short",
        f"{ids}, where p10 stopped at `max_tokens`",
        partial(_joined, shuffled | {"p10": _success(text("ta"), stop_reason="max_tokens")}, True),
        ["salt", None, "rope"],
        "`succeeded` means only that there is a message. Look at its `stop_reason`.",
    )
    yield Case(
        "thinking before the text",
        f"{ids}, where p9 has a thinking block and then two text blocks",
        partial(_joined, shuffled | {"p9": _success(thinking, text("sa"), text("lt"))}, True),
        words,
        "`content[0]` need not be text. Join the blocks whose `type` is `text`.",
    )


def _retried(results: Json, answer: Answer) -> Json:
    """The max_tokens of each request that the answer would send again."""
    originals = [{"custom_id": id, "params": ask(f"Check {id}.", max_tokens=100)} for id in results]
    given = copy.deepcopy(originals)
    again = list(answer(given, iter(_entries(results)[::-1])))
    if again:
        simulator().client().messages.batches.create(requests=again)
    faithful = all(
        r["params"] | {"max_tokens": 1024} == ask(f"Check {r['custom_id']}.") for r in again
    )
    return {
        "sent again": {request["custom_id"]: request["params"]["max_tokens"] for request in again},
        "otherwise unchanged": faithful,
        "originals untouched": given == originals,
    }


@exercise(returns=list)
def retry_batch() -> Iterator[Case]:
    done = _success(text("Done."))
    cases: list[tuple[str, str, Json, Json, str]] = [
        (
            "all succeeded",
            "two successes",
            {"a": done, "b": done},
            {},
            "Finished work would be paid for twice. With nothing to retry, return an empty list.",
        ),
        (
            "expired and canceled",
            "`a` expired, `b` canceled, `c` succeeded",
            {"a": {"type": "expired"}, "b": {"type": "canceled"}, "c": done},
            {"a": 100, "b": 100},
            "Expired and canceled requests never ran. Find them by `custom_id`, and send them as they were.",
        ),
        (
            "errors of the server",
            "`a` has an `overloaded_error`, `b` an `api_error`, `c` succeeded",
            {"a": _error("overloaded_error"), "b": _error("api_error"), "c": done},
            {"a": 100, "b": 100},
            "These errors are the server's, and may pass. Send the requests again as they were.",
        ),
        (
            "a bad request",
            "`a` has an `invalid_request_error`, `b` succeeded",
            {"a": _error("invalid_request_error"), "b": done},
            {},
            "A bad request fails every time. Its kind is `result.error.error.type`: `error` comes twice.",
        ),
        (
            "cut short",
            "`a` stopped at its `max_tokens` of 100, `b` succeeded",
            {"a": _success(text("Do"), stop_reason="max_tokens"), "b": done},
            {"a": 200},
            "A reply cut by `max_tokens` counts as `succeeded`. It needs another go, with twice the room.",
        ),
    ]
    for title, given, results, expected, hint in cases:
        yield Case(
            title,
            f"results in another order than their requests: {given}",
            partial(_retried, results),
            {"sent again": expected, "otherwise unchanged": True, "originals untouched": True},
            hint,
            [
                (
                    lambda got: not got["originals untouched"],
                    "That changed the caller's requests. Build a new `params`, or use `copy.deepcopy`.",
                ),
                (
                    lambda got: not got["otherwise unchanged"],
                    "Each request keeps its own `custom_id` and `params`. Only `max_tokens` may change.",
                ),
                (
                    raised(anthropic.BadRequestError),
                    "The API refused that batch. Each request needs its `custom_id` and `params`, and goes in once.",
                ),
            ],
        )
