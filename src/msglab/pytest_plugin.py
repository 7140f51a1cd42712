"""The `msglab_sim` fixture. pytest loads this file for every suite, so it imports nothing slow."""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from .sim.simulator import Simulator


@pytest.fixture
def msglab_sim(monkeypatch: pytest.MonkeyPatch) -> "Simulator":
    """A strict msglab simulator on the virtual clock, which answers every Anthropic client."""
    from .sim.interception import intercept
    from .sim.simulator import Simulator

    simulator = Simulator(realtime=False, strict=True)
    intercept(simulator, monkeypatch)
    return simulator
