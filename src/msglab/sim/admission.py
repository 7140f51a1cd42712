"""Whether the simulator takes a request: first by the API's rules, then by its own limits."""

from collections.abc import Container, Sequence
from typing import Any

from ..api.body import Json, blocks_of, is_custom, text_of
from ..api.check import find_problems
from ..api.models import MODELS
from ..api.shape import BETA_FIELDS
from .errors import Refusal, not_simulated
from .signatures import verify


def admit(
    body: Any, betas: Sequence[str], *, counting: bool = False, pauses: Container[str] = ()
) -> None:
    """Raise what the API would answer. A history may end with one of `pauses`, the last words
    of the turns that were paused."""
    for problem in find_problems(body, betas, counting=counting):
        if problem.rule in ("retired", "unknown_model"):
            raise Refusal(404, problem.message)
        if problem.rule == "prefill":
            last = blocks_of(body["messages"][-1]["content"])[-1:]
            if text_of(last) in pauses:
                continue
        if problem.severity == "error" or problem.rule == "too_long":  # here the estimate is exact
            raise Refusal(400, problem.message)
    for problem in verify(body, MODELS[body["model"]]):
        raise Refusal(400, problem.message)


def require_simulated(body: Json) -> None:
    for field in sorted((BETA_FIELDS | {"container"}) & {k for k, v in body.items() if v}):
        advice = " (give tool_runner thread=False)" if field == "thread" else ""
        raise not_simulated(f"`{field}`{advice}")
    for tool in body.get("tools") or []:
        if not is_custom(tool):
            raise not_simulated(f"the tool {tool['type']}")
    for message in body["messages"]:
        for block in blocks_of(message.get("content")):
            match block:
                case {"source": {"type": "file"}} | {"type": "container_upload"}:
                    raise not_simulated("uploaded files")
                case {"citations": {"enabled": True}}:
                    raise not_simulated("citations")
