"""One client for these tests: the simulator's, or the real API's under `pytest --live`."""

import json
import uuid

import pytest

import msglab
from msglab.api.models import MODELS

MODEL = "claude-haiku-5-5"  # the cheapest, whatever MSGLAB_MODEL says
MAX_TOKENS = 300


def hold_to_the_cap(request):
    """Stop a request that could cost more than intended, before it is sent."""
    body = json.loads(request.content or "{}")
    for params in [row["params"] for row in body.get("requests", [])] or [body]:
        if params.get("max_tokens", 0) > MAX_TOKENS or params.get("model") in set(MODELS) - {MODEL}:
            pytest.fail(f"A contract test may ask only {MODEL}, for at most {MAX_TOKENS} tokens.")


@pytest.fixture
def client(request, sim):
    with msglab.connect("live") if request.config.getoption("--live") else sim.client() as client:
        client._client.event_hooks["request"].append(hold_to_the_cap)
        yield client


@pytest.fixture
def document():
    """About 1,500 tokens that no cache has seen."""
    return f"Log {uuid.uuid4()}. " + "The harbour light turns once in ten seconds. " * 120
