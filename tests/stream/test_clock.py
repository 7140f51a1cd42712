import asyncio
import time

import pytest

from msglab.stream.clock import Clock


def test_a_virtual_clock_moves_only_forward():
    clock = Clock(realtime=False)
    clock.sleep(3600)
    clock.sleep_until(5)
    assert clock.now() == 3600
    with pytest.raises(ValueError, match="forward"):
        clock.advance(-1)


def test_a_real_clock_makes_up_for_oversleeping(monkeypatch):
    naps = []
    monkeypatch.setattr(time, "perf_counter", lambda: sum(naps) + 0.25 * len(naps))
    monkeypatch.setattr(time, "sleep", naps.append)
    clock = Clock()
    for deadline in (1, 2, 2.125, 3):
        clock.sleep_until(deadline)
    assert naps == [1, 0.75, 0.75]


def test_tasks_wake_in_the_order_of_virtual_time():
    clock, woken = Clock(realtime=False), []

    async def wait(*deadlines):
        for deadline in deadlines:
            await clock.async_sleep_until(deadline)
            woken.append(clock.now())

    async def both():
        await asyncio.gather(wait(3, 5), wait(1, 2, 4))

    asyncio.run(both())
    assert woken == [1, 2, 3, 4, 5]
