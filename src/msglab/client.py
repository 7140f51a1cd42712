"""connect(), and the only place where msglab reads its settings from the environment."""

import os
from functools import cache
from typing import Any, TypeVar

import anthropic
import dotenv

from .api.models import DEFAULT, MODELS, is_retired
from .sim.simulator import Simulator
from .stream.clock import WALL, Clock, clock

Client = TypeVar("Client", anthropic.Anthropic, anthropic.AsyncAnthropic)
Clock.always_virtual = os.environ.get("MSGLAB_CLOCK") == "virtual"


class SetupError(ValueError):
    """Something to put right before the course can run."""

    def _render_traceback_(self) -> list[str]:
        return [f"SetupError: {self}"]  # in a notebook, the sentence without the stack


def connect(backend: str | None = None) -> anthropic.Anthropic:
    """A plain SDK client for "simulator" or "live". The default is MSGLAB_BACKEND, else the first."""
    return _live(anthropic.Anthropic) if chosen_backend(backend) == "live" else _shared().client()


def connect_async(backend: str | None = None) -> anthropic.AsyncAnthropic:
    if chosen_backend(backend) == "live":
        return _live(anthropic.AsyncAnthropic)
    return _shared().async_client()


def describe(client: anthropic.Anthropic | anthropic.AsyncAnthropic) -> str:
    """Who answers this client, for the top of a lesson."""
    name = model()
    if clock(client) is WALL:
        text = f"Back end: LIVE, {name} at {client.base_url.host}. Requests cost money."
    else:
        text = (
            f"Back end: simulator, as {name}. Replies are scripted; times and tokens are estimates."
        )
    if name in MODELS and ("disabled" in MODELS[name].thinking_refused):
        text += f"\nThis model cannot disable thinking, as most lessons do. Use {DEFAULT.id}."
    return text


def model() -> str:
    return _setting("MSGLAB_MODEL") or DEFAULT.id


def chosen_backend(backend: str | None = None) -> str:
    chosen = _setting("MSGLAB_BACKEND") or "simulator" if backend is None else backend
    if chosen not in ("simulator", "live"):
        where = "MSGLAB_BACKEND" if backend is None else "The back end"
        raise SetupError(f'{where} must be "simulator" or "live", and not {chosen!r}.')
    if is_retired(name := model()):
        raise SetupError(
            f"{name} is retired: set MSGLAB_MODEL to a current model, such as {DEFAULT.id}."
        )
    return chosen


def live_settings() -> dict[str, str]:
    """What .env adds to the environment of a live client. Variables that are set already win."""
    ours = ("ANTHROPIC_", "MSGLAB_")
    return {k: v for k, v in _dotenv().items() if v and k.startswith(ours) and k not in os.environ}


@cache
def _shared() -> Simulator:
    """One simulator a process, as there is one API: all clients share its cache and batches."""
    return Simulator()


def _setting(name: str) -> str:
    return (os.environ.get(name) or _dotenv().get(name) or "").strip()


def _dotenv() -> dict[str, str | None]:
    path = dotenv.find_dotenv(usecwd=True)
    try:
        return dotenv.dotenv_values(path, encoding="utf-8") if path else {}
    except UnicodeDecodeError:
        raise SetupError(f"{path} cannot be read: save it as UTF-8.") from None


def _live(kind: type[Client]) -> Client:
    added = live_settings()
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
