"""What an exercise is made of: cases, each with hints for the mistakes that it exposes."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ..api.body import Json
from ..api.models import DEFAULT
from ..sim.simulator import Simulator

Answer = Callable[..., Any]
MODEL = DEFAULT.id  # checks run on the simulator, whatever the lesson is connected to
MAX_REQUESTS = 40


@dataclass
class Case:
    """`run` calls the answer and returns what it did, to be compared with `expected`.

    Each of `mistakes` pairs a hint with what gives that mistake away: an exception class, a test
    of the result, or the result itself. `hint` is for any other failure.
    """

    title: str
    given: str
    run: Callable[[Answer], object]
    expected: object
    hint: str
    mistakes: Sequence[tuple[Any, str]] = ()
    revisit: str = ""  # the lesson that teaches it, on a scorecard


@dataclass
class Exercise:
    name: str
    cases: Callable[[], Iterable[Case]]


def exercise(cases: Callable[[], Iterable[Case]]) -> Exercise:
    """The cases for the learner's function of the same name."""
    return Exercise(cases.__name__, cases)


def calling(*arguments: object) -> Callable[[Answer], object]:
    return lambda answer: answer(*copy.deepcopy(arguments))


class Runaway(BaseException):
    """Stops an answer that does not end. An `except Exception` in it cannot catch this."""


class _Metered(list[Json]):
    def append(self, body: Json) -> None:
        if len(self) >= MAX_REQUESTS:
            raise Runaway(f"it had sent {MAX_REQUESTS} requests and was still going")
        super().append(body)


def simulator(*replies: Json, **options: Any) -> Simulator:
    """A simulator on the virtual clock with these replies queued, and a limit on requests."""
    sim = Simulator(realtime=False, **options)
    sim.requests = _Metered()
    sim.queue(*replies)
    return sim


def ask(text: str = "Hello.", **options: Any) -> Json:
    """The arguments of a small request, with thinking off."""
    messages = [{"role": "user", "content": text}]
    request = {"model": MODEL, "max_tokens": 1024, "thinking": {"type": "disabled"}}
    return request | {"messages": messages} | options


def text(words: str) -> Json:
    return {"type": "text", "text": words}


def call(name: str, value: Json | str, id: str | None = None) -> Json:
    """A tool_use block. A string is the raw text of its input."""
    block = {
        "type": "tool_use",
        "name": name,
        "raw_input" if isinstance(value, str) else "input": value,
    }
    return block | {"id": id} if id else block


def reply(*blocks: Json | str, **options: Any) -> Json:
    return {"content": [text(b) if isinstance(b, str) else b for b in blocks], **options}


def tool(name: str, /, **properties: str) -> Json:
    """A tool whose properties, given as name="type", are all required."""
    types = {key: {"type": kind} for key, kind in properties.items()}
    schema = {"type": "object", "properties": types, "required": list(properties)}
    return {"name": name, "description": f"The {name} tool.", "input_schema": schema}
