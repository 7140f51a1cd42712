import os
from pathlib import Path

import pytest
from lab import CHROMIUM, chromium


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("no chromium on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def photograph():
    """With SCREENSHOTS=folder, the tests leave pictures there for a person to look at."""
    folder = os.environ.get("SCREENSHOTS")

    def take(thing, name):
        if folder:
            thing.screenshot(path=Path(folder) / f"{name}.png")

    return take
