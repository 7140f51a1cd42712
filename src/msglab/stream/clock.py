"""One clock for real and virtual time, so that the same code runs on both."""

import asyncio
import time

import anthropic


class Clock:
    """Seconds since it was made. A virtual clock moves only when something waits on it."""

    def __init__(self, realtime: bool = True) -> None:
        self.realtime = realtime
        self._offset = -time.perf_counter() if realtime else 0.0
        self._deadlines: list[float] = []

    def now(self) -> float:
        return self._offset + time.perf_counter() if self.realtime else self._offset

    def advance(self, seconds: float) -> None:
        if not seconds >= 0:
            raise ValueError(f"A clock only moves forward, so not by {seconds} seconds.")
        self._offset += seconds

    def sleep(self, seconds: float) -> None:
        self.sleep_until(self.now() + seconds)

    def sleep_until(self, deadline: float) -> None:
        """Waiting for a deadline, and not for a duration, keeps small delays from adding up."""
        if not self.realtime:
            if deadline > self._offset:
                self._offset = deadline
        elif (wait := deadline - self.now()) > 0:
            time.sleep(wait)

    async def async_sleep_until(self, deadline: float) -> None:
        if deadline <= self.now():
            return
        if self.realtime:
            await asyncio.sleep(deadline - self.now())
            return
        # Virtual time may move only once the other tasks have had their turns and none of them
        # is waiting for an earlier moment.
        self._deadlines.append(deadline)
        try:
            turns = 0
            while turns < 10:
                await asyncio.sleep(0)
                turns = turns + 1 if deadline == min(self._deadlines) else 0
            self.sleep_until(deadline)
        finally:
            self._deadlines.remove(deadline)


WALL = Clock()


def clock(client: anthropic.Anthropic | anthropic.AsyncAnthropic) -> Clock:
    """The clock of whatever serves `client`: its simulator's, or else the wall clock."""
    # A simulator leaves its clock on the HTTP client, which `with_options()` passes on.
    return getattr(client._client, "msglab_clock", WALL)
