"""The `msglab_sim` fixture. pytest loads this file for every suite, so it imports nothing slow."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from .sim.simulator import Simulator


@pytest.fixture
def msglab_sim(monkeypatch: pytest.MonkeyPatch) -> "Iterator[Simulator]":
    """A strict msglab simulator on the virtual clock, which answers every Anthropic client."""
    from .sim.interception import intercept, point_environment, skip_waits_between_retries
    from .sim.simulator import Simulator

    simulator = Simulator(realtime=False, strict=True)
    # A test may patch these two as well, and one monkeypatch undoes all in the right order.
    point_environment(simulator, monkeypatch)
    skip_waits_between_retries(monkeypatch)
    with pytest.MonkeyPatch.context() as guard:  # which a test's monkeypatch.undo() cannot lift
        intercept(simulator, guard)
        yield simulator
