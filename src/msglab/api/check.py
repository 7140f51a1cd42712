"""check_request: what the API would say to a body, and why."""

from collections.abc import Sequence
from typing import Any

from .body import load_body
from .history import check_history
from .options import check_model, check_options
from .rules import Problem, problem
from .shape import check_shape, stops_reading

LIMITS = "Only the server can verify thinking signatures, files and exact token counts."


class Problems(list[Problem]):
    """A list that reads well in a notebook."""

    def __repr__(self) -> str:
        lines = (
            f"{p.severity} at {p.path or 'the body'}\n  API: {p.message}\n  Fix: {p.fix}"
            for p in self
        )
        return "\n".join(lines) or f"No problems found. {LIMITS}"


def check_request(body: object, *, count_tokens: bool = False) -> Problems:
    """The problems of a request, errors first. It never raises, and sends nothing.

    `body` is the arguments of `create()` (dicts and SDK objects alike), a JSON text or the path
    of a JSON file. With `count_tokens=True` it is judged as a request to that endpoint.
    """
    try:
        body, betas = load_body(body)
    except ValueError as error:
        return Problems([problem("unreadable", "", cause=error)])
    return find_problems(body, betas, counting=count_tokens)


def find_problems(body: Any, betas: Sequence[str], *, counting: bool = False) -> Problems:
    """The same, for a body exactly as it went over the wire."""
    found = list(check_shape(body, counting=counting))
    readable = not any(map(stops_reading, found))
    if isinstance(body, dict) and isinstance(body.get("model"), str):
        found += check_model(body["model"])
    if readable:
        found += [*check_options(body, betas), *check_history(body)]
    if counting:  # counting is how one finds out that a prompt is too long
        found = [p for p in found if p.rule != "too_long"]
    return Problems(sorted(found, key=lambda p: p.severity))
