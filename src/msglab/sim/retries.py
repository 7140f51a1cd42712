"""The SDK sleeps between its retries in real time. On the virtual clock we tell it to sleep a
millisecond, and move the clock by the wait that it would have made, without its jitter."""

from contextvars import ContextVar
from typing import Any

import anthropic
import httpx2

from ..stream.clock import Clock
from .plan import Plan

# A retry is made by the thread or task that made the attempt before it.
_RETRY_AT = ContextVar("retry_at", default=0.0)


def retries_taken(request: httpx2.Request) -> int:
    count = request.headers.get("x-stainless-retry-count", "")
    return int(count) if count.isdecimal() else 0


def spare_the_wait(request: httpx2.Request, plan: Plan) -> None:
    if plan.headers.get("x-should-retry") == "true":
        plan.headers["retry-after-ms"] = "1"
    backoff = 0.5 * 2 ** min(retries_taken(request), 4)
    _RETRY_AT.set(plan.end + (float(plan.headers.get("retry-after", 0)) or backoff))


def due(retries: int) -> float:
    """When an attempt may be made that has so many before it."""
    return _RETRY_AT.get() if retries else 0.0


class WaitsToRetry(anthropic.Middleware):
    """Waits before any other middleware sees the attempt, so that a Tap times it rightly."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    def handle(self, request: anthropic.APIRequest, call_next: Any) -> Any:
        self._clock.sleep_until(due(request.retries_taken))
        return call_next(request)

    async def handle_async(self, request: anthropic.APIRequest, call_next: Any) -> Any:
        await self._clock.async_sleep_until(due(request.retries_taken))
        return await call_next(request)
