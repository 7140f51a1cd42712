"""connect(): a plain SDK client for the simulator or for the real API."""

import os
import threading
from functools import cache
from typing import Any, TypeVar

import anthropic

from . import settings
from .settings import SetupError
from .sim.simulator import Simulator
from .stream.clock import clock
from .stream.source import source_of

Client = TypeVar("Client", anthropic.Anthropic, anthropic.AsyncAnthropic)
_FIRST_USE = threading.Lock()


def connect(backend: str | None = None) -> anthropic.Anthropic:
    """A plain SDK client for "simulator" or "live". The default is MSGLAB_BACKEND, else the first."""
    return _live(anthropic.Anthropic) if settings.backend(backend) == "live" else _shared().client()


def connect_async(backend: str | None = None) -> anthropic.AsyncAnthropic:
    if settings.backend(backend) == "live":
        return _live(anthropic.AsyncAnthropic)
    return _shared().async_client()


def describe(client: anthropic.Anthropic | anthropic.AsyncAnthropic) -> str:
    """Who answers this client, for the top of a lesson."""
    name = settings.model()
    if source_of(clock(client)) == "simulated":
        return (
            f"Back end: simulator, as {name}. Replies are scripted; times and tokens are estimates."
        )
    host = client.base_url.host
    if host in ("127.0.0.1", "::1", "localhost"):  # only a response can tell who listens there
        return (
            f"Back end: the server at {host}, as {name}. If that is `msglab serve`, replies are "
            "simulated. Otherwise they are LIVE, and cost money."
        )
    return f"Back end: LIVE, {name} at {host}. Requests cost money."


def _shared() -> Simulator:
    """One simulator a process, as there is one API: all clients share its cache and batches."""
    with _FIRST_USE:  # or threads that connect at the same moment would each make their own
        return _simulator()


@cache
def _simulator() -> Simulator:
    return Simulator()


def _live(kind: type[Client]) -> Client:
    added = settings.for_live_client()
    os.environ.update(added)  # only while the SDK looks, so that a corrected .env takes effect
    try:
        client = kind()
    except anthropic.AnthropicError as error:
        raise SetupError(f"The SDK could not load its credentials: {error}") from None
    finally:
        for name in added:
            del os.environ[name]
    secret: Any = client.api_key or client.auth_token
    if not secret and not client.credentials:
        raise SetupError(
            "The live back end needs a key: set ANTHROPIC_API_KEY, or put it in a .env file."
        )
    if secret and not (secret.isascii() and secret.isprintable() and " " not in secret):
        # Left to the HTTP library, this would be an error that quotes the key.
        raise SetupError("The API key holds a space or a stray character: copy it again.")
    return client
