"""Thinking signatures. Ours are hashes, so any simulator can verify what another one signed."""

import hashlib
import json
import re
from collections.abc import Iterator

from ..api.body import Json, blocks_of, turns_of
from ..api.models import Model
from ..api.prefix import essence
from ..api.rules import Problem, problem

_REAL = re.compile(r"[A-Za-z0-9+/]{100,}=*")  # the API's own, which we can only take on trust


def sign(thinking: str, context: str, tokens: int = 0) -> str:
    signed = f"sim{_hash(thinking)}{context}_{tokens}_"
    return signed + _hash(signed)


def contexts(body: Json) -> Iterator[str]:
    """A hash of all that precedes each turn, and last of all that precedes the reply."""
    unbound = ("cache_control", "eager_input_streaming")
    tools = [{k: v for k, v in t.items() if k not in unbound} for t in body.get("tools") or []]
    context = _hash([tools, [essence(block) for block in blocks_of(body.get("system"))]])
    for turn in turns_of(body["messages"]):
        yield context
        blocks = [essence(block) for block in turn.blocks if block["type"] != "thinking"]
        context = _hash([context, turn.role, blocks])
    yield context


def context_of_reply(body: Json) -> str:
    """A reply that continues an assistant turn is part of that turn."""
    return list(contexts(body))[-2 if body["messages"][-1]["role"] == "assistant" else -1]


def verify(body: Json, model: Model) -> Iterator[Problem]:
    turns = turns_of(body["messages"])
    if not any(turn.of_type("thinking") for turn in turns):
        return
    for n, (turn, context) in enumerate(zip(turns, contexts(body), strict=False)):
        for m, (path, block) in enumerate(zip(turn.paths, turn.blocks, strict=True)):
            if block["type"] != "thinking" or _REAL.fullmatch(signature := block["signature"]):
                continue
            at = f"messages.{n}.content.{m}"
            if signature[-16:] != _hash(signature[:-16]):
                yield problem("signature", path, at=at)
            elif signature[3:19] != _hash(block["thinking"]):
                yield problem("thinking_edited", path, at=at)
            elif model.binds_thinking and signature[19:35] != context:
                yield problem("thinking_moved", path, at=at)


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
