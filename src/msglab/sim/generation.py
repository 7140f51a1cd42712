"""One reply as one timeline of tokens, cut where the request says. Delivery comes afterwards."""

import json
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

from ..api.body import Json, forces_tool, option
from ..api.models import Model
from ..api.tokens import CALL_TOKENS, token_ends
from ..stream.tool_input import read_tool_input
from .signatures import context_of_reply, sign

THOUGHT = (
    "The simulator does not reason. This stands in for a model's thinking, and is billed like it."
)
# What the model writes around a call's input, fitted to recorded usage.
_CHOICE_TOKENS = 15  # once a reply, unless the call is forced
_KEY_TOKENS = 11  # for each top-level key
_ENDS_ANYWHERE = (
    "max_tokens",
    "refusal",
    "model_context_window_exceeded",
    "schema_enforcement_failed",
)


@dataclass
class Written:
    """One block on the timeline."""

    block: Json  # as it opens
    full_text: str  # what the model meant to write
    ends: list[int]  # the offset at which each token that it did write ends
    start: int  # tokens before this block
    is_open: bool = False  # a call that the end of the reply cut off
    signature: str = ""
    hidden: bool = False  # thinking whose text is not shown

    @property
    def text(self) -> str:
        return self.full_text[: self.ends[-1]] if self.ends else ""

    def tokens_at(self, offset: int) -> int:
        """How many tokens the reply holds once this block has `offset` characters."""
        return self.start + bisect_left(self.ends, offset) + 1


@dataclass
class Generation:
    blocks: list[Written]
    stop: Json  # stop_reason, stop_sequence, stop_details
    tokens: int
    thinking_tokens: int


def thinks(body: Json, model: Model) -> bool:
    setting = option(body, "thinking")
    return setting in ("adaptive", "enabled") if setting else model.thinks_by_default


def with_thinking(content: list[Json], body: Json, model: Model) -> list[Json]:
    """A scripted reply as this model gives it. A forced call has no thinking."""
    if not thinks(body, model) or forces_tool(body):
        return content
    hidden_by_default = "enabled" in model.thinking_refused  # 4.7 and later
    hidden = hidden_by_default and option(body, "thinking", "display") != "summarized"
    return [{"type": "thinking", "thinking": THOUGHT, "hidden": hidden}, *content]


def generate(
    reply: Json, body: Json, model: Model, input_tokens: int, new_id: Callable[[str], str]
) -> Generation:
    room = model.context - input_tokens
    limit = min(body["max_tokens"], room)
    out_of_room = "max_tokens" if body["max_tokens"] <= room else "model_context_window_exceeded"
    content = [b for b in reply["content"] if b["type"] != "thinking" or thinks(body, model)]
    blocks: list[Written] = []
    reason, sequence, used = None if limit else out_of_room, None, 0
    choosing = 0 if forces_tool(body) else _CHOICE_TOKENS

    for block in content:
        if reason or used == limit:
            reason = reason or out_of_room
            break
        opening, text = _opening(block, new_id)
        stop = _first_stop(text, body) if block["type"] == "text" else None
        ends = token_ends(text[: stop[0] + len(stop[1])] if stop else text, model)
        if block["type"] == "tool_use":
            ends = _spread(ends, choosing + CALL_TOKENS + _KEY_TOKENS * _count_keys(block))
            choosing = 0
        written = Written(opening, text, ends[: limit - used], used)
        used += len(written.ends)
        if len(written.ends) < len(ends):
            reason, written.is_open = out_of_room, block["type"] == "tool_use"
        elif stop:
            reason, sequence = "stop_sequence", stop[1]
            written.ends = [min(end, stop[0]) for end in ends]
        if block["type"] == "thinking":
            written.hidden = block.get("hidden") or option(body, "thinking", "display") == "omitted"
            written.signature = sign("" if written.hidden else written.text, context_of_reply(body))
        if written.text or not stop:
            blocks.append(written)

    calls = [written for written in blocks if written.block["type"] == "tool_use"]
    details = None
    if reason is None:
        reason = reply.get("stop_reason") or ("tool_use" if calls else "end_turn")
        sequence = reply.get("stop_sequence")
        if calls and calls[-1] is blocks[-1] and reason in _ENDS_ANYWHERE:
            calls[-1].is_open = read_tool_input(calls[-1].text).status == "truncated"
        if reason == "refusal":
            details = {"type": "refusal", "category": None, "explanation": None}
            details |= reply.get("stop_details") or {}
    ending = {"stop_reason": reason, "stop_sequence": sequence, "stop_details": details}
    thinking = sum(len(b.ends) for b in blocks if b.block["type"] == "thinking")
    return Generation(blocks, ending, max(used, min(1, limit)), thinking)


def _opening(block: Json, new_id: Callable[[str], str]) -> tuple[Json, str]:
    """A block as content_block_start gives it, and the text that the model writes into it."""
    match block["type"]:
        case "text":
            return {"type": "text", "text": ""}, block["text"]
        case "thinking":
            return {"type": "thinking", "thinking": "", "signature": ""}, block["thinking"]
        case "tool_use":
            id = block.get("id") or new_id("toolu")
            opening = {"type": "tool_use", "id": id, "name": block["name"], "input": {}}
            text = block["raw_input"] if "raw_input" in block else _spell(block["input"])
            return opening | {"caller": {"type": "direct"}}, text
    return block, ""  # any other kind of block arrives whole


def _count_keys(call: Json) -> int:
    if "raw_input" not in call:
        return len(call["input"])
    return sum(len(field.path) == 1 for field in read_tool_input(call["raw_input"]).fields)


def _spread(ends: list[int], extra: int) -> list[int]:
    """Mix in tokens that add no text. Recordings give their number but not their place."""
    offsets, total = [0, *ends], len(ends) + extra
    return [offsets[i * len(ends) // total] for i in range(1, total + 1)]


def _spell(value: Json) -> str:
    """Spaces at the top level and none inside, as recorded. No arguments are no text at all."""
    pairs = (f"{compact(key)}: {compact(item)}" for key, item in value.items())
    return "{" + ", ".join(pairs) + "}" if value else ""


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _first_stop(text: str, body: Json) -> tuple[int, str] | None:
    """The stop sequence that is finished first, and where it begins."""
    found = [(text.find(stop), stop) for stop in body.get("stop_sequences") or [] if stop in text]
    return min(found, key=lambda match: (match[0] + len(match[1]), match[0]), default=None)
