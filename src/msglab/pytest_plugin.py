"""The `msglab_sim` fixture. pytest loads this file for every suite, so it imports nothing slow."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from .sim.simulator import Simulator


@pytest.fixture
def msglab_sim(_msglab_guard: "Simulator", monkeypatch: pytest.MonkeyPatch) -> "Simulator":
    """A strict msglab simulator on the virtual clock, which answers every Anthropic client."""
    from .sim.interception import point_environment, skip_waits_between_retries

    # A test may patch these two as well, and one monkeypatch undoes all in the right order.
    point_environment(_msglab_guard, monkeypatch)
    skip_waits_between_retries(monkeypatch)
    return _msglab_guard


@pytest.fixture
def _msglab_guard(request: pytest.FixtureRequest) -> "Iterator[Simulator]":
    """The part that keeps requests off the network. A test's monkeypatch.undo() cannot lift it."""
    from .sim.interception import intercept
    from .sim.simulator import Simulator

    mark = request.node.get_closest_marker("msglab_sim")
    simulator = Simulator(**{"realtime": False, "strict": True, **(mark.kwargs if mark else {})})
    with pytest.MonkeyPatch.context() as patch:
        intercept(simulator, patch)
        yield simulator


def pytest_configure(config: pytest.Config) -> None:
    about = "msglab_sim(**options): options for the fixture's Simulator, such as author or scripts"
    config.addinivalue_line("markers", about)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    """The guard goes first, since the test's other fixtures may make requests too."""
    if isinstance(item, pytest.Function) and "_msglab_guard" in item.fixturenames:
        item.fixturenames.sort(key=lambda name: name != "_msglab_guard")
