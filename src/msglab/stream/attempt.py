"""One HTTP attempt that a tap is listening to.

While the application reads, nothing is done but to keep each chunk with its time. The chunks
are parsed only when a trace is wanted, so that listening does not change what is measured.
"""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import suppress
from typing import Any

import anthropic
import httpx2

from .clock import Clock
from .events import Json
from .source import source_of
from .trace import Trace
from .wire import BROKEN, Wire, failure_of, time_of_sending


class Attempt:
    request: httpx2.Request  # known once there is a response or a failure

    def __init__(self, clock: Clock, streamed: bool, on_end: Callable[["Attempt"], None]) -> None:
        self.clock, self.streamed, self.on_end = clock, streamed, on_end
        self.start, self.sent = clock.now(), time_of_sending(clock)
        self.status: int | None = None
        self.headers = httpx2.Headers()  # of the response
        self.encoding = "identity"  # of the chunks, which may be compressed
        self.chunks: list[tuple[float, bytes]] = []
        self.ended: float | None = None
        self.read_to_end = False
        self.failure: Json | None = None

    @property
    def refused(self) -> bool:
        return self.status is not None and not 200 <= self.status < 300

    def hear(self, chunk: bytes) -> None:
        self.chunks.append((self.clock.now(), chunk))

    def end(self, error: BaseException | None = None, *, read_to_end: bool = False) -> None:
        """The first ending counts. An interrupt or a cancellation is no failure of the line."""
        if self.ended is None:
            self.failure = failure_of(error) if isinstance(error, Exception) else None
            self.read_to_end, self.ended = read_to_end, self.clock.now()
            self.on_end(self)

    def abandon(self) -> None:
        """The body was dropped unclosed, some time after its last chunk."""
        if self.ended is None:
            self.ended = self.chunks[-1][0] if self.chunks else self.start
            self.on_end(self)

    def to_trace(self) -> Trace:
        """The trace as far as it has come."""
        source = source_of(self.clock, self.headers)
        trace = Trace([], source, sent=self.sent, status=self.status, streamed=self.streamed)
        wire = Wire(trace, self.request)
        try:
            self._replay(wire)
        except BROKEN as error:
            wire.fail(failure_of(error))
        if self.failure:
            wire.fail(self.failure)
        if self.ended is not None:
            trace.duration = round(self.ended - self.start, 6)
        if not self.read_to_end and trace.outcome == "dropped" and trace.error is None:
            trace.interrupted = True  # it was the application that stopped reading
        return trace

    def _replay(self, wire: Wire) -> None:
        """Play the chunks to the SDK's own decoders. An event has the time of its last chunk."""
        t = 0.0

        def chunks() -> Iterator[bytes]:
            nonlocal t
            for heard, chunk in list(self.chunks):
                t = heard - self.start
                yield chunk

        body = httpx2.Response(200, headers={"content-encoding": self.encoding}, content=chunks())
        if self.streamed and not self.refused:
            for frame in anthropic.Stream.raw_events(body):
                wire.add(t, frame.event, frame.data)
        elif self.refused or self.read_to_end:
            text = body.read().decode("utf-8", "replace")
            wire.add(t, "error" if self.refused else "message", text)


class _Body:
    """Stands in for the body of a response, and passes everything on."""

    def __init__(self, body: Any, attempt: Attempt) -> None:
        self._body, self._attempt = body, attempt
        self._unread = True

    def __getattr__(self, name: str) -> Any:
        return getattr(self._body, name)  # httpx2 and the SDK keep things on a body


class SyncBody(_Body, httpx2.SyncByteStream):
    def __iter__(self) -> Iterator[bytes]:
        self._unread = False
        try:
            for chunk in self._body:
                self._attempt.hear(chunk)
                yield chunk
        except BaseException as error:
            self._attempt.end(error)
            raise
        self._attempt.end(read_to_end=True)

    def close(self) -> None:
        try:
            if self._unread and self._attempt.refused:  # the SDK retries without reading why
                with suppress(Exception):
                    for _ in self:
                        pass
        finally:
            self._attempt.end()
            self._body.close()


class AsyncBody(_Body, httpx2.AsyncByteStream):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        self._unread = False
        chunks = aiter(self._body)
        try:
            async for chunk in chunks:
                self._attempt.hear(chunk)
                yield chunk
        except BaseException as error:
            self._attempt.end(error)
            raise
        finally:
            if isinstance(chunks, AsyncGenerator):  # as httpx2 would, if we were not between
                await chunks.aclose()
        self._attempt.end(read_to_end=True)

    async def aclose(self) -> None:
        try:
            if self._unread and self._attempt.refused:
                with suppress(Exception):
                    async for _ in self:
                        pass
        finally:
            self._attempt.end()
            await self._body.aclose()
