"""The Simulator: its state, and the route from a request to a planned response."""

import os
from collections import deque
from collections.abc import Container
from functools import partial
from random import Random
from typing import Any, NamedTuple

import anthropic
import httpx2

from .. import settings
from ..api.body import Json, beta_names, option, plain
from ..api.files import MAX_BYTES, parse_json, read_json
from ..api.models import MODELS
from ..api.prefix import Prefix
from ..stream.clock import CarriesClock, Clock
from ..stream.source import ORIGIN_HEADER
from . import delivery, replies
from .admission import admit, require_simulated
from .batches import Batches
from .cache import Cache
from .errors import Refusal, not_simulated
from .generation import Generation, generate, with_thinking
from .transport import Plan, Transport

FIRST_TOKEN_SECONDS = 0.5
READING_SPEED = 20_000  # input tokens a second; those read from the cache take a tenth as long
_BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
_ADDRESS: Json = {"api_key": "simulated", "base_url": "http://simulator.invalid"}


class Attempt(NamedTuple):
    """One request for a message, as the server saw it. The SDK's own retries show here."""

    sent: float
    ended: float
    status: int
    outcome: str  # the stop reason, the fault, or "refused"


class Simulator:
    """The Messages API in this process, behind the real SDK. docs/fidelity.md has its limits.

    `realtime=False` gives a virtual clock, on which nothing sleeps. `tokens_per_second` is how
    fast the model writes, and `batch_seconds` how long a batch needs for all of its requests.
    """

    def __init__(
        self,
        seed: int = 0,
        realtime: bool = True,
        *,
        tokens_per_second: float = 100,
        batch_seconds: float = 6,
        author: Any = None,
        strict: bool = False,
        jitter: float = 0,
        scripts: Any = None,
    ) -> None:
        if not (tokens_per_second > 0 and batch_seconds > 0):
            raise ValueError("tokens_per_second and batch_seconds must be above 0.")
        self.seed, self.tokens_per_second = seed, tokens_per_second
        self.batch_seconds = batch_seconds
        self.clock = Clock(realtime and not settings.always_virtual())
        self.requests: list[Json] = []  # the body of each request for a message, refused or not
        self.attempts: list[Attempt] = []  # and how each of them went
        self._queue: deque[Json] = deque()
        self._ids, self._cuts = Random(f"ids {seed}"), Random(f"cuts {seed}")
        self._cache = Cache()
        self._batches = Batches(self.clock, self._new_id, Random(f"batches {seed}"))
        self._pauses: set[str] = set()
        self._retry_after: float | None = None
        self.transport = Transport(self._respond, self.clock)

    def client(self, **options: Any) -> anthropic.Anthropic:
        """A real SDK client. `options`, such as max_retries, are passed on to it."""
        http = anthropic.DefaultHttpxClient(transport=self.transport, trust_env=False)
        return anthropic.Anthropic(http_client=http, **self._client_options(options))

    def async_client(self, **options: Any) -> anthropic.AsyncAnthropic:
        http = anthropic.DefaultAsyncHttpxClient(transport=self.transport, trust_env=False)
        return anthropic.AsyncAnthropic(http_client=http, **self._client_options(options))

    def advance(self, seconds: float) -> None:
        """Move the clock on: cache entries expire, and batches progress."""
        self.clock.advance(seconds)

    def queue(self, *replies_or_files: Json | str | os.PathLike[str]) -> None:
        """Set the next replies, in order. Each is a dict, or a JSON file of one or of a list.

        A reply has "content" and optionally "stop_reason", in the API's own shapes. A call may
        have "raw_input", the text that the model wrote, in place of "input". A "fault" spoils
        the response; docs/reference.md lists them.
        """
        loaded = [read_json(r) if isinstance(r, str | os.PathLike) else r for r in replies_or_files]
        flat = [
            reply
            for item in plain(loaded)
            for reply in (item if isinstance(item, list) else [item])
        ]
        self._queue.extend([replies.checked(reply) for reply in flat])

    def _client_options(self, options: Json) -> Json:
        middleware = [CarriesClock(self.clock), *(options.get("middleware") or [])]
        return _ADDRESS | options | {"middleware": middleware}

    def _new_id(self, kind: str, taken: Container[object] = ()) -> str:
        while (id := f"{kind}_sim{''.join(self._ids.choices(_BASE58, k=12))}") in taken:
            pass
        return id

    def _respond(self, request: httpx2.Request) -> Plan:
        self._make_up_for_retry_wait(request)
        sent, request_id, logged = self.clock.now(), self._new_id("req"), len(self.requests)
        self._retry_after = None
        try:
            plan, outcome = self._route(request, sent)
        except Refusal as refusal:
            plan, outcome = (
                Plan.json(refusal.body(request_id), sent + 0.1, refusal.status),
                "refused",
            )
            plan.headers["x-should-retry"] = str(refusal.retryable).lower()
            self._retry_after = refusal.retry_after
            if refusal.retry_after is not None:
                plan.headers["retry-after"] = f"{refusal.retry_after:g}"
            if refusal.retryable and not self.clock.realtime:
                plan.headers["retry-after-ms"] = "1"
        plan.headers |= {"request-id": request_id, ORIGIN_HEADER: "computed"}
        if plan.time_out(sent, request.extensions.get("timeout", {}).get("read")):
            outcome = "timeout"
        if len(self.requests) > logged:
            self.attempts.append(Attempt(sent, plan.end, plan.status, outcome))
        return plan

    def _make_up_for_retry_wait(self, request: httpx2.Request) -> None:
        """The SDK sleeps between its retries in real time. On the virtual clock we tell it to
        sleep a millisecond, and add here the wait that it would have made, without its jitter."""
        retries = int(request.headers.get("x-stainless-retry-count", 0))
        if retries and not self.clock.realtime:
            self.clock.advance(self._retry_after or min(0.5 * 2 ** (retries - 1), 8))

    def _route(self, request: httpx2.Request, now: float) -> tuple[Plan, str]:
        if len(request.content) > MAX_BYTES:
            raise Refusal(413, "Request exceeds the maximum size")
        try:
            body = plain(parse_json(request.content.decode("utf-8") or "{}", "The request body"))
        except ValueError as error:
            raise Refusal(400, str(error)) from None
        betas, batches = beta_names(request.headers), self._batches
        match request.method, request.url.path.removeprefix("/v1/").split("/"):
            case "POST", ["messages"]:
                self.requests.append(body)
                return self._message(body, betas, now)
            case "POST", ["messages", "count_tokens"]:
                admit(body, betas, counting=True)
                require_simulated(body)
                answer = {"input_tokens": Prefix(body).total}
            case "POST", ["messages", "batches"]:
                answer = batches.create(
                    body, lambda p: self._batched(p, betas, now), self.batch_seconds
                )
            case "GET", ["messages", "batches"]:
                answer = batches.page(request.url.params)
            case "GET", ["messages", "batches", id]:
                answer = batches.retrieve(id)
            case "POST", ["messages", "batches", id, "cancel"]:
                answer = batches.cancel(id)
            case "DELETE", ["messages", "batches", id]:
                answer = batches.delete(id)
            case "GET", ["messages", "batches", id, "results"]:
                return Plan(200, now, [(now, batches.results(id))], "application/x-jsonl"), ""
            case _:
                raise not_simulated(f"{request.method} {request.url.path}")
        return Plan.json(answer, now), ""

    def _message(self, body: Json, betas: list[str], now: float) -> tuple[Plan, str]:
        reply = self._next_reply(body, betas)
        fault, stream = reply.get("fault"), body.get("stream")
        if fault == "error_event" and not stream:
            raise Refusal(*replies.HTTP_FAULTS["overloaded"])
        head, generation, start = self._generate(reply, body, now)
        pace = 1 / self.tokens_per_second
        if stream:
            tools = body.get("tools") or []
            eager = {tool.get("name") for tool in tools if delivery.is_fine_grained(tool, betas)}
            frames = delivery.streamed(head, generation, eager, start, pace, self._cuts)
            plan = Plan(200, start, frames, "text/event-stream; charset=utf-8")
        else:
            plan = Plan.json(delivery.whole(head, generation), start + generation.tokens * pace)
        if fault:  # without a stream, a response that ends early is a broken connection
            plan.break_with(
                reply | {"fault": "reset"} if fault == "early_end" and not stream else reply
            )
        if generation.stop["stop_reason"] == "pause_turn":
            self._pauses.update(written.text for written in generation.blocks[-1:])
        return plan, fault or generation.stop["stop_reason"]

    def _batched(self, params: Json, betas: list[str], now: float) -> Json:
        try:
            if params.get("stream") or params.get("speed") or params.get("max_tokens") == 0:
                raise Refusal(
                    400, "A batch takes no `stream`, no `speed` and no `max_tokens` of 0."
                )
            reply = self._next_reply(params, betas)
            if reply.get("fault"):
                raise Refusal(*replies.HTTP_FAULTS["server_error"])
            head, generation, _ = self._generate(reply, params, now, batch=True)
        except Refusal as refusal:
            return {"type": "errored", "error": refusal.body(None)}
        return {"type": "succeeded", "message": delivery.whole(head, generation)}

    def _next_reply(self, body: Json, betas: list[str]) -> Json:
        """A refused request leaves the queue as it was."""
        admit(body, betas, pauses=self._pauses)
        reply = self._queue.popleft() if self._queue else {}
        if (fault := reply.get("fault")) in replies.HTTP_FAULTS:
            wait = reply.get("seconds", 2 if fault == "rate_limit" else None)
            raise Refusal(*replies.HTTP_FAULTS[fault], retry_after=wait)
        if "content" in reply:
            return reply
        require_simulated(body)
        content = with_thinking(replies.compose(body, self.seed), body, MODELS[body["model"]])
        return reply | {"content": content}

    def _generate(
        self, reply: Json, body: Json, now: float, batch: bool = False
    ) -> tuple[Json, Generation, float]:
        """The message as message_start gives it, its generation, and when the first token comes."""
        model, prefix, id = MODELS[body["model"]], Prefix(body), self._new_id("msg")
        usage = self._cache.bill(prefix, now)
        read = usage["cache_read_input_tokens"]
        to_read = prefix.total - 0.9 * read
        start = now if batch else now + FIRST_TOKEN_SECONDS + to_read / READING_SPEED
        self._cache.store(prefix, now, readable=start)
        # The history may come from another simulator with our seed, and so hold our next ids.
        taken = [segment.value.get("id") for segment in prefix.segments if segment.is_block]
        generation = generate(reply, body, model, prefix.total, partial(self._new_id, taken=taken))

        usage["output_tokens"] = min(1, generation.tokens)
        usage["service_tier"] = "batch" if batch else "standard"
        usage["inference_geo"] = "not_available" if model.id.endswith("4-5") else "global"
        head: Json = {"model": body["model"], "id": id, "type": "message", "role": "assistant"}
        head |= {"content": [], **dict.fromkeys(generation.stop), "usage": usage}
        if body.get("diagnostics") is not None:
            previous = option(body, "diagnostics", "previous_message_id")
            head["diagnostics"] = self._cache.diagnose(prefix, read, id, previous)
        return head, generation, start
