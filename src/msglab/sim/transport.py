"""Plays a planned response to the SDK, in process and on time, with any fault that was asked for."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, field

import anthropic
import httpx2

from ..api.body import Json
from ..api.rules import Problem
from ..stream.clock import Clock
from .delivery import Frames
from .generation import compact

IDLE_SECONDS = 300  # the SDK's default for a stream, which it sets only once the headers are in
_OVERLOADED = {
    "type": "error",
    "error": {"details": None, "type": "overloaded_error", "message": "Overloaded"},
}


@dataclass
class Plan:
    """A response before it is sent. Times are on the simulator's clock."""

    status: int
    at: float  # when the headers are sent
    frames: Frames
    content_type: str = "application/json"
    headers: dict[str, str] = field(default_factory=dict)
    failure: BaseException | None = None  # raised after the last frame
    problems: list[Problem] = field(default_factory=list)  # what the checker found in the request

    @classmethod
    def json(cls, body: Json, at: float, status: int = 200) -> "Plan":
        return cls(status, at, [(at, compact(body).encode("utf-8", "backslashreplace"))])

    @property
    def end(self) -> float:
        return self.frames[-1][0] if self.frames else self.at

    def break_with(self, fault: Json) -> None:
        """Apply a stream fault after `after` frames, or by default halfway through the deltas."""
        deltas = [
            i
            for i, (_, frame) in enumerate(self.frames)
            if frame.startswith(b"event: content_block_delta")
        ]
        halfway = deltas[len(deltas) // 2] if deltas else len(self.frames) // 2
        after = fault.get("after", halfway) if len(self.frames) > 1 else 0
        self.frames, rest = self.frames[:after], self.frames[after:]
        match fault["fault"]:
            case "silence":
                self.frames += [(t + fault.get("seconds", 600), frame) for t, frame in rest]
            case "error_event":
                self.frames.append(
                    (self.end, f"event: error\ndata: {compact(_OVERLOADED)}\n\n".encode())
                )
            case "reset":
                self.failure = httpx2.ReadError("Connection reset by peer (simulated)")
            case "interrupt":
                self.failure = KeyboardInterrupt()

    def time_out(self, sent: float, patience: float | None) -> bool:
        """Cut the response at the first silence that the client would not sit through."""
        if patience == anthropic.DEFAULT_TIMEOUT.read and "event-stream" in self.content_type:
            patience = IDLE_SECONDS
        last = sent
        for i, (t, _) in enumerate(self.frames):
            if patience is not None and t - last > patience:
                self.frames[i:] = [(last + patience, b"")]
                self.at = min(self.at, self.end)
                self.failure = httpx2.ReadTimeout("The read timed out (simulated)")
                return True
            last = t
        return False


class Transport(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    def __init__(self, respond: Callable[[httpx2.Request], Plan], clock: Clock) -> None:
        self._respond, self._clock = respond, clock

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        plan = self._respond(request)
        self._clock.sleep_until(plan.at)
        return _response(plan, self._play(plan))

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await request.aread()
        plan = self._respond(request)
        if not self._clock.realtime:
            await self._let_others_start()
        await self._clock.async_sleep_until(plan.at)
        return _response(plan, self._async_play(plan))

    async def _let_others_start(self) -> None:
        """A new async client makes each request wait for a worker thread, which virtual time
        cannot see. Queueing behind those jobs lets requests sent together arrive together."""
        with self._clock.held_at(self._clock.now()):
            await asyncio.to_thread(time.sleep, 0)

    def _play(self, plan: Plan) -> Iterator[bytes]:
        wait = self._clock.sleep_until
        for t, frame in plan.frames:
            wait(t)
            yield frame
        if plan.failure:
            raise plan.failure

    async def _async_play(self, plan: Plan) -> AsyncIterator[bytes]:
        for t, frame in plan.frames:
            await self._clock.async_sleep_until(t)
            yield frame
        if plan.failure:
            raise plan.failure


def _response(plan: Plan, content: Iterator[bytes] | AsyncIterator[bytes]) -> httpx2.Response:
    headers = {"content-type": plan.content_type, **plan.headers}
    extensions = {"problems": plan.problems}  # for the log of `msglab serve`
    return httpx2.Response(plan.status, headers=headers, content=content, extensions=extensions)
