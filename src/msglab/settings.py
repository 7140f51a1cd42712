"""The only place where msglab reads its settings, from the environment and from .env."""

import os
from pathlib import Path

import dotenv

from .api.files import ROOT
from .api.models import DEFAULT, is_retired


class SetupError(ValueError):
    """Something to put right before the course can run."""

    def _render_traceback_(self) -> list[str]:
        return [f"SetupError: {self}"]  # in a notebook, the sentence without the stack


def model() -> str:
    return _setting("MSGLAB_MODEL") or DEFAULT.id


def backend(asked_for: str | None = None) -> str:
    chosen = asked_for
    if chosen is None:
        chosen = _setting("MSGLAB_BACKEND") or "simulator"
    if chosen not in ("simulator", "live"):
        where = "MSGLAB_BACKEND" if asked_for is None else "The back end"
        raise SetupError(f'{where} must be "simulator" or "live", and not {chosen!r}.')
    if is_retired(name := model()):
        raise SetupError(
            f"{name} is retired: set MSGLAB_MODEL to a current model, such as {DEFAULT.id}."
        )
    return chosen


def always_virtual() -> bool:
    """Whether every simulator is on the virtual clock, as in a headless run."""
    return os.environ.get("MSGLAB_CLOCK") == "virtual"


def course_folder() -> Path:
    """The course whose checks and scripts are in use."""
    return Path(_setting("MSGLAB_COURSE") or ROOT / "notebooks")


def for_live_client() -> dict[str, str]:
    """What .env adds to the environment of a live client. Variables that are set already win."""
    ours = ("ANTHROPIC_", "MSGLAB_")
    return {k: v for k, v in _dotenv().items() if v and k.startswith(ours) and k not in os.environ}


def _setting(name: str) -> str:
    return (os.environ.get(name) or _dotenv().get(name) or "").strip()


def _dotenv() -> dict[str, str | None]:
    path = dotenv.find_dotenv(usecwd=True)
    try:
        return dotenv.dotenv_values(path, encoding="utf-8") if path else {}
    except UnicodeDecodeError:
        raise SetupError(f"{path} cannot be read: save it as UTF-8.") from None
