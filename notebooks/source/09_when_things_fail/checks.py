"""When things fail."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import anthropic
import httpx2

from msglab import check_request
from msglab.checks import (
    Answer,
    Case,
    Json,
    ask,
    blocks_of,
    call,
    exercise,
    plain,
    reply,
    simulator,
    text_of,
    tool,
)

_POST = tool("post_parcel", to="string")
_BUSAN, _KAZAN = call("post_parcel", {"to": "Busan"}), call("post_parcel", {"to": "Kazan"})


def _raised(*replies: Json, **options: Any) -> anthropic.APIError:
    """The exception that the SDK really raises for these replies."""
    try:
        client = simulator(*replies).client(max_retries=0)
        list(client.messages.create(**ask(**options), stream=True))
    except anthropic.APIError as error:
        return error
    raise AssertionError("the request was meant to fail")


def _built(
    kind: type[anthropic.APIStatusError], status: int, type: str, code: str | None = None
) -> anthropic.APIError:
    """An exception for a failure that the simulator does not have."""
    response = httpx2.Response(status, request=httpx2.Request("POST", "http://simulator.invalid"))
    error = {"type": type, "message": "Refused.", "details": code and {"error_code": code}}
    return kind("Refused.", response=response, body={"type": "error", "error": error})


def _judged(error: anthropic.APIError, answer: Answer) -> object:
    return answer(error)


@exercise(returns=bool)
def worth_retrying() -> Iterator[Case]:
    no_status = (
        "A broken connection has no status and no `type`. Test for `APIConnectionError` first."
    )
    cap = "enforced_spend_limit_reached"
    rows = [
        ("400", _raised(messages=[]), False, "The same request would be refused again."),
        ("429", _raised({"fault": "rate_limit"}), True, "A rate limit passes with time."),
        ("500", _raised({"fault": "server_error"}), True, "Its type is `api_error`, which passes."),
        ("529", _raised({"fault": "overloaded"}), True, "An overload passes with time."),
        ("an overload after HTTP 200", _raised({"fault": "error_event"}), True,
         "Its status is 200 and its class is plain `APIStatusError`. Go by `error.type`."),
        ("a reset connection", _raised({"fault": "reset"}), True, no_status),
        ("a timeout", _raised({"fault": "silence"}), True, no_status),
        ("401", _built(anthropic.AuthenticationError, 401, "authentication_error"), False,
         "Waiting will not mend a key. List the types that pass, and refuse all others."),
        ("a bad request after HTTP 200",
         _built(anthropic.APIStatusError, 200, "invalid_request_error"), False,
         "Not every error inside a stream passes. Its `type` says whether it will."),
        ("429 at the spending limit",
         _built(anthropic.RateLimitError, 429, "rate_limit_error", cap), False,
         "This 429 does not pass in a few seconds. Look at `error.error_code`."),
    ]  # fmt: skip
    for title, error, expected, hint in rows:
        facts = [
            f"`{name}={value!r}`"
            for name in ("status_code", "type", "error_code")
            if (value := getattr(error, name, None))
        ]
        given = ", ".join([f"`{type(error).__name__}`", *facts])
        yield Case(title, given, partial(_judged, error), expected, hint)


def _streamed(replies: list[Json], options: Json, answer: Answer) -> Json:
    sim, posted = simulator(*replies), []

    def post_parcel(to: str) -> str:
        posted.append(to)
        return f"posted to {to}"

    try:
        request = ask("Post the parcels.", tools=[_POST], **options)
        ending = answer(sim.client(), request, {"post_parcel": post_parcel})
    except NotImplementedError:
        raise
    except (RuntimeError, anthropic.APIError) as error:
        ending = type(error).__name__
    except KeyboardInterrupt:
        if not replies or replies[0].get("fault") != "interrupt":  # then it is the learner's own
            raise
        ending = "KeyboardInterrupt"
    return {"posted": posted, "requests": len(sim.requests), "ended with": ending}


@exercise(returns=list)
def stream_then_run() -> Iterator[Case]:
    whole = reply(_BUSAN, _KAZAN)
    frames = simulator(whole).client().messages.create(**ask(tools=[_POST]), stream=True)
    names = [frame.event for frame in anthropic.Stream.raw_events(frames.response)]
    after = names.index("content_block_stop") + 1

    def broken(fault: str, after: int = after) -> Json:
        return whole | {"fault": fault, "after": after}

    again = "after the first of two calls, and then a whole reply"
    rows = [
        ("nothing goes wrong", "a whole reply with two calls", [whole], 1, None,
         "Run each call as `functions[name](**input)`, and return the results in a list."),
        ("an error event", f"an overload {again}", [broken("error_event"), whole], 2, None,
         "An error inside a stream is a plain `APIStatusError`, and the SDK does not retry it."),
        ("a reset", f"a reset {again}", [broken("reset"), whole], 2, None,
         "A broken connection raises `APIConnectionError`, which is no `APIStatusError`."),
        ("a stream that just ends", f"an early end {again}", [broken("early_end"), whole], 2, None,
         "An early end raises nothing. The sign is a `stop_reason` of `None`."),
        ("only message_stop is lost", "a stream that ends just after its stop reason",
         [broken("early_end", len(names) - 1), whole], 1, None,
         "Once the stop reason has come, the reply is whole."),
        ("it never gets better", "a reset, every time", [broken("reset")] * 50, 3, "RuntimeError",
         "Stop after three attempts, and raise `RuntimeError`."),
        ("cut by max_tokens", "two calls, and the stop reason `max_tokens`",
         [whole | {"stop_reason": "max_tokens"}], 1, "RuntimeError",
         "Run tools only under `tool_use`. For any other stop reason, raise `RuntimeError`."),
        ("a bad request", "a 400, for a request with no messages", [], 1, "BadRequestError",
         "A 400 will be a 400 again. Let it out at once."),
        ("an interrupt", f"an interrupt {again}", [broken("interrupt"), whole], 1,
         "KeyboardInterrupt",
         'The user asked to stop. If `trace.outcome` is "interrupted", raise `KeyboardInterrupt`.'),
    ]  # fmt: skip
    twice = (
        lambda got: got["posted"].count("Busan") > 1,
        "A parcel went twice. A retry repeats the whole reply, so run nothing until it is whole.",
    )
    for title, given, replies, requests, error, hint in rows:
        expected = {
            "posted": [] if error else ["Busan", "Kazan"],
            "requests": requests,
            "ended with": error or ["posted to Busan", "posted to Kazan"],
        }
        run = partial(_streamed, replies, {} if replies else {"messages": []})
        yield Case(title, given, run, expected, hint, [twice])


def _interrupted(at: str | None, answer: Answer) -> Json:
    posted = []

    def post_parcel(to: str) -> str:
        posted.append(to)
        if to == at:
            raise KeyboardInterrupt
        return f"posted to {to}"

    request = ask("Post the parcels.", tools=[_POST])
    calls = reply("Posting.", _BUSAN, _KAZAN, call("post_parcel", {"to": "Lima"}))
    message = simulator(calls).client().messages.create(**request)
    try:
        answer(request["messages"], message, {"post_parcel": post_parcel})
        raised = False
    except KeyboardInterrupt:
        raised = True
    history = plain(request["messages"])
    results = {block.get("tool_use_id"): block for block in blocks_of(history[-1]["content"])}
    found = [results.get(block.id) for block in message.content if block.type == "tool_use"]
    return {
        "started": posted,
        "results": [
            result and ("error" if result.get("is_error") else text_of(result.get("content")))
            for result in found
        ],
        "can be sent": not any(p.severity == "error" for p in check_request(request)),
        "interrupt raised": raised,
    }


@exercise()
def run_interruptibly() -> Iterator[Case]:
    cities = ["Busan", "Kazan", "Lima"]
    for at, done in ((None, 3), ("Kazan", 1), ("Busan", 0), ("Lima", 2)):
        when = f"an interrupt during the one for {at}" if at else "no interrupt"
        yield Case(
            f"interrupted in call {done + 1} of 3" if at else "no interrupt",
            f"a reply with a sentence and three calls, for Busan, Kazan and Lima, and {when}",
            partial(_interrupted, at),
            {
                "started": cities[: done + 1],
                "results": [f"posted to {city}" for city in cities[:done]] + ["error"] * (3 - done),
                "can be sent": True,
                "interrupt raised": bool(at),
            },
            "Append the reply, then one user message with a result for each call. A finished call "
            "keeps its result, and the others get `is_error` with some text.",
            [
                (
                    lambda got: not got["interrupt raised"] and "error" in got["results"],
                    "That swallowed the interrupt, and the user wanted to stop. Let it out.",
                ),
                (
                    lambda got: got["interrupt raised"] and not any(got["results"]),
                    "The interrupt left before any result was stored. `except Exception` does not "
                    "see it: use `finally`, or store stand-in results first.",
                ),
                (
                    lambda got: any(got["results"]) and None in got["results"],
                    "Every call needs a result in that one message, even a call that never started.",
                ),
            ],
        )
