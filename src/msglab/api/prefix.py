"""A request as the cache sees it: a chain of segments over tools, system and messages.

Each segment's key is a hash of everything up to and including it, so two requests share a key
exactly as far as they share a prefix. An entry is written only at a marker, and a read looks
back from each marker over at most 20 positions. The simulator and `explain_cache` both use this.
"""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .body import Json, blocks_of, forces_tool, option, turns_of
from .models import DEFAULT, MODELS
from .tokens import MEDIA_TOKENS, count, count_block, is_media

LOOKBACK = 20
LIFETIMES = {"5m": 300, "1h": 3600}
UNMARKABLE = ("thinking", "redacted_thinking")
# Estimates, from recorded usage.
TURN_TOKENS, TAIL_TOKENS, FORCING_TOKENS, FORMAT_TOKENS = 4, 3, 110, 140


@dataclass
class Segment:
    tier: str  # "model", "tools", "system" or "messages"
    path: str
    value: Any
    key: str
    tokens: int  # up to and including this segment
    position: int  # for the lookback
    ttl: str | None  # set where the segment carries a marker
    is_block: bool  # False for a setting, such as tool_choice
    marks: int  # the markers written on the block, or inside it


def ttl_of(holder: Json) -> str | None:
    marker = holder.get("cache_control")
    if not isinstance(marker, dict):
        return None
    return "1h" if marker.get("ttl") == "1h" else "5m"


def essence(block: Json) -> Json:
    """What the model sees of a block. The order of its own keys is spelling; its input's is not."""
    unseen = ("cache_control", "caller")
    kept = {k: block[k] for k in sorted(block) if k not in unseen and block[k] is not None}
    if block["type"] == "tool_result":
        kept["content"] = [essence(part) for part in blocks_of(kept.pop("content", None))]
    return kept


class Prefix:
    def __init__(self, body: Json) -> None:
        known = MODELS.get(body["model"])
        self.minimum = known.min_cache_tokens if known else 0
        self.segments: list[Segment] = []
        name, model = known.id if known else body["model"], known or DEFAULT
        tools, turns = body.get("tools") or [], turns_of(body["messages"])
        blocks = [
            part
            for turn in turns
            for block in turn.blocks
            for part in (block, *_inner_blocks(block))
        ]

        self._add("model", "model", name, model.tool_overhead if tools else 0)
        for i, tool in enumerate(tools):
            if ttl_of(tool) or not _is_web_search(tool):
                value = {k: v for k, v in tool.items() if k != "cache_control"}
                read = {k: v for k, v in value.items() if k != "eager_input_streaming"}
                size = count(json.dumps(read, ensure_ascii=False), model)
                self._add("tools", f"tools.{i}", value, size, tool)

        self._add("system", "speed", body.get("speed") or "standard")
        self._add("system", "web search", any(map(_is_web_search, tools)))
        self._add("system", "citations", any(map(_wants_citations, blocks)))
        for i, block in enumerate(blocks_of(body.get("system"))):
            path = "system" if isinstance(body["system"], str) else f"system.{i}"
            self._add("system", path, essence(block), count_block(block, model), block)

        choice = dict(sorted((body.get("tool_choice") or {"type": "auto"}).items()))
        self._add("messages", "tool_choice", choice, FORCING_TOKENS if forces_tool(body) else 0)
        self._add("messages", "thinking", dict(sorted((body.get("thinking") or {}).items())))
        self._add("messages", "output_config.effort", option(body, "output_config", "effort"))
        self._add("messages", "images", any(block["type"] == "image" for block in blocks))
        for turn in turns:
            for i, (path, block) in enumerate(zip(turn.paths, turn.blocks, strict=True)):
                size = count_block(block, model) + (0 if i else TURN_TOKENS)
                self._add("messages", path, {"role": turn.role, **essence(block)}, size, block)

        self.total = self.segments[-1].tokens + TAIL_TOKENS
        if wanted_format := option(body, "output_config", "format"):
            self.total += FORMAT_TOKENS + count(json.dumps(wanted_format), model)
        self.guessed = MEDIA_TOKENS * sum(map(is_media, blocks))
        markable = (s for s in reversed(self.segments) if s.is_block)
        self.last = next((s for s in markable if s.value.get("type") not in UNMARKABLE), None)
        if self.last and not self.last.ttl:
            self.last.ttl = ttl_of(body)  # automatic caching

    def _add(
        self, tier: str, path: str, value: Any, tokens: int = 0, block: Json | None = None
    ) -> None:
        key, before, position, in_run = "", 0, 0, False
        if self.segments:
            last = self.segments[-1]
            key, before, position = last.key, last.tokens, last.position
            # A run of calls is one position, and so is a run of results.
            if block and last.is_block and block.get("type") in ("tool_use", "tool_result"):
                in_run = last.value.get("type") == block["type"]
        key = hashlib.sha256(f"{key}{tier}{json.dumps(value)}".encode()).hexdigest()
        is_block, ttls = block is not None, []
        if block is not None:
            position += not in_run
            inner = _inner_blocks(block) if tier == "messages" else ()
            ttls = list(filter(None, map(ttl_of, (block, *inner))))
        ttl = ttls[0] if ttls else None
        self.segments.append(
            Segment(tier, path, value, key, before + tokens, position, ttl, is_block, len(ttls))
        )

    @property
    def markers(self) -> list[Segment]:
        return [segment for segment in self.segments if segment.ttl]

    @property
    def entries(self) -> list[Segment]:
        """The markers at which an entry is written: those past the model's minimum."""
        return [segment for segment in self.markers if segment.tokens >= self.minimum]

    def deepest_hit(self, is_stored: Callable[[str], bool]) -> Segment | None:
        markers = [(i, s.position) for i, s in enumerate(self.segments) if s.ttl]
        for i, segment in reversed(list(enumerate(self.segments))):
            in_reach = any(i <= at and mark - segment.position < LOOKBACK for at, mark in markers)
            if in_reach and is_stored(segment.key):
                return segment
        return None

    def first_difference(self, later: "Prefix") -> tuple[Segment, Segment | None] | None:
        """Where `later` stops repeating this request. Merely going on is no difference."""
        for i, old in enumerate(self.segments):
            new = later.segments[i] if i < len(later.segments) else None
            if new is None or new.key != old.key:
                return old, new
        return None


def changed_tier(old: Segment, new: Segment | None) -> str:
    """The API's name for a difference. An added or removed block blames the earlier tier."""
    tiers = {old.tier, (new or old).tier}
    return next(f"{t}_changed" for t in ("model", "tools", "system", "messages") if t in tiers)


def _inner_blocks(block: Json) -> Iterator[Json]:
    if block.get("type") == "tool_result" and isinstance(block.get("content"), list):
        yield from block["content"]


def _is_web_search(tool: Json) -> bool:
    return str(tool.get("type")).startswith("web_search")


def _wants_citations(block: Json) -> bool:
    return block.get("citations") == {"enabled": True}
