"""Plays a planned response to the SDK, in process and on time."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import anthropic
import httpx2

from ..stream.clock import Clock
from .plan import NO_RESPONSE, Plan

_WARM_UP = "/warm-up"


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
        """A fresh copy of an async client makes requests wait for a worker thread, which virtual
        time cannot see. Queueing behind them lets requests sent together arrive together."""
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
    if plan.status == NO_RESPONSE and plan.failure:
        raise plan.failure
    headers = {"content-type": plan.content_type, **plan.headers}
    # For the log of `msglab serve`.
    extensions = {"problems": plan.problems, "outcome": plan.outcome, "misfits": plan.misfits}
    return httpx2.Response(plan.status, headers=headers, content=content, extensions=extensions)


class _WarmedUp(Exception):
    pass


def warm_up(client: anthropic.AsyncAnthropic) -> None:
    """Get a new async client's wait for a worker thread over with, however slow that thread is.

    It takes the start of a request, on an event loop of its own: a notebook's is already running.
    """
    with ThreadPoolExecutor(1) as pool, suppress(_WarmedUp):
        pool.submit(asyncio.run, client.get(_WARM_UP, cast_to=object)).result()


async def end_warm_up(request: anthropic.APIRequest, call_next: Any) -> Any:
    """The middleware that ends that request, before the user's own or the simulator sees it."""
    if request.url == _WARM_UP:
        raise _WarmedUp
    return await call_next(request)
