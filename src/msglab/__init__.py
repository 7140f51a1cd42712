"""The lab kit of a course on the Claude Messages API. docs/reference.md describes each name."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import client as _settings
from .api.check import check_request
from .api.explain import explain_cache
from .api.files import DATA
from .api.models import cost
from .api.rules import Problem
from .client import SetupError, connect, connect_async, describe
from .course.check import check
from .loop import GaveUp, run_conversation
from .sim.simulator import Simulator
from .stream.clock import clock
from .stream.recorder import record
from .stream.scanner import Scanner
from .stream.tool_input import ToolInput, read_tool_input
from .stream.trace import Trace

if TYPE_CHECKING:
    from . import views

    MODEL: str

__all__ = [
    "DATA", "MODEL", "GaveUp", "Problem", "Scanner", "SetupError", "Simulator", "ToolInput",
    "Trace", "check", "check_request", "clock", "connect", "connect_async", "cost", "describe",
    "explain_cache", "read_tool_input", "record", "run_conversation", "views",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """MODEL follows the settings when it is asked for, and matplotlib loads only if it is used."""
    if name == "MODEL":
        return _settings.model()
    if name == "views":
        return import_module(".views", __name__)
    raise AttributeError(f"module 'msglab' has no attribute {name!r}")
