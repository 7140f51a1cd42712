"""What the model says: a queued reply, a script from data/replies, or a placeholder."""

import json
import random
import re
from functools import cache
from typing import Any

from .. import settings
from ..api.body import Json, Turn, forces_tool, option, text_of, turns_of
from ..api.files import read_json
from ..stream.tool_input import schema_mismatch
from .sampling import in_schema_order, sample_input

HTTP_FAULTS = {
    "rate_limit": (429, "This request would exceed your organization's rate limit."),
    "overloaded": (529, "Overloaded"),
    "server_error": (500, "Internal server error"),
}
STREAM_FAULTS = ("error_event", "reset", "early_end", "silence", "interrupt")
_KEYS = {"content", "stop_reason", "stop_sequence", "stop_details", "fault", "after", "seconds"}
_FROM_A_REAL_REPLY = {"id", "type", "role", "model", "usage", "container", "diagnostics"}
PLACEHOLDER = (
    "This is a placeholder from the msglab simulator, which has no script for your prompt. "
    "It follows the protocol, so limits, streaming and caching all apply to these sentences. "
    "To have a model read what you wrote, switch to the live back end."
)


def checked(reply: Any) -> Json:
    """A reply for the queue, or a ValueError now and not a puzzle at the next request."""
    if not isinstance(reply, dict) or not reply.keys() & {"content", "fault"}:
        raise ValueError('A reply is a dict with "content", a "fault", or both.')
    if unknown := reply.keys() - _KEYS - _FROM_A_REAL_REPLY:
        raise ValueError(f"A reply has no key {min(map(repr, unknown))}. It takes {sorted(_KEYS)}.")
    if reply.get("fault") not in (None, *HTTP_FAULTS, *STREAM_FAULTS):
        raise ValueError(
            f"No such fault: {reply['fault']!r}. Use {[*HTTP_FAULTS, *STREAM_FAULTS]}."
        )
    for key, kind in (("after", int), ("seconds", int | float)):
        if key in reply and not (isinstance(reply[key], kind) and reply[key] >= 0):
            raise ValueError(f'"{key}" is a number, 0 or more, and not {reply[key]!r}.')
    for key, form in (("stop_reason", str), ("stop_sequence", str), ("stop_details", dict)):
        if not isinstance(reply.get(key), form | None):
            raise ValueError(f'"{key}" is a {form.__name__}, and not {reply[key]!r}.')
    if isinstance(reply.get("content"), str):
        reply["content"] = [_text(reply["content"])]
    if not isinstance(reply.get("content", []), list):
        raise ValueError('"content" is a list of blocks, or a string.')
    for i, block in enumerate(reply.get("content", [])):
        if needs := _lacks(block):
            raise ValueError(f"Block {i} of the reply needs {needs}.")
    try:
        json.dumps(reply, allow_nan=False, ensure_ascii=False).encode("utf-8")
    except (TypeError, ValueError) as error:
        advice = 'Write broken JSON as text, in "raw_input".'
        raise ValueError(
            f"The reply holds something that JSON cannot ({error}). {advice}"
        ) from None
    return reply


def _lacks(block: Any) -> str | None:
    match block:
        case {"type": "text", "text": str()} | {"type": "thinking", "thinking": str()}:
            return None
        case {"type": "text" | "thinking" as kind}:
            return f'a string under "{kind}"'
        case {"type": "tool_use", "name": str(), **rest}:
            given = [(key, type(rest[key])) for key in ("input", "raw_input") if key in rest]
            fits = given in ([("input", dict)], [("raw_input", str)])
            return None if fits else 'either a dict under "input" or a string under "raw_input"'
        case {"type": "tool_use"}:
            return 'a "name"'
        case {"type": str()}:
            return None
    return 'to be a dict with a "type"'


@cache
def scripts() -> list[Json]:
    paths = sorted(settings.course_folder().glob("source/*/replies.json"))
    return [script for path in paths for script in read_json(path)]


def compose(body: Json, seed: int) -> list[Json]:
    """The blocks of an unqueued reply. They depend on the request alone, not on its delivery."""
    turns = [turn for turn in turns_of(body["messages"]) if turn.role != "system"]
    asked = next((t for t in reversed(turns) if t.role == "user" and t.of_type("text")), turns[-1])
    prompt = text_of(asked.blocks)
    results = [text_of(block.get("content")) for block in turns[-1].of_type("tool_result")]
    tools = {tool["name"]: tool for tool in body.get("tools") or []}
    if option(body, "tool_choice") == "none":
        tools = {}
    elif option(body, "tool_choice") == "tool":
        tools = {name: tools[name] for name in [body["tool_choice"]["name"]]}

    rng = random.Random(f"{seed} {ascii(prompt)}")
    schema = (option(body, "output_config", "format") or {}).get("schema")
    if schema and (results or not tools):
        return [_text(json.dumps(sample_input(schema, rng), ensure_ascii=False))]
    earlier = _everything_before(body, turns, asked)
    for script in scripts():
        applies = _applies(script["when"], prompt, earlier, results)
        if applies and (blocks := _fitted(script["content"], tools, body)):
            return blocks
    if tools and (forces_tool(body) or not results):
        tool = max(tools.values(), key=lambda tool: _relevance(tool, prompt))
        value = sample_input(tool["input_schema"], rng)
        return [{"type": "tool_use", "name": tool["name"], "input": value}]
    if results:
        cited = "; ".join(result[:200] or "nothing" for result in results)
        return [_text(f"The tool returned: {cited} (This placeholder is the simulator's.)")]
    return [_text(PLACEHOLDER)]


def _everything_before(body: Json, turns: list[Turn], asked: Turn) -> str:
    others = (text_of(turn.blocks) for turn in turns if turn is not asked)
    return "\n".join([text_of(body.get("system")), *others])


def _applies(when: Json, prompt: str, earlier: str, results: list[str]) -> bool:
    """Each of a script's conditions is a text that must be there, in any case of letters."""
    seen = {"says": prompt, "earlier": earlier, "result": "\n".join(results)}
    found = (wanted.casefold() in seen[key].casefold() for key, wanted in when.items())
    return ("result" in when) == bool(results) and all(found)


def _fitted(content: list[Json], tools: dict[str, Json], body: Json) -> list[Json] | None:
    """A script's blocks for these tools, or None if the learner's tools no longer suit it."""
    blocks = [] if forces_tool(body) else [b for b in content if b["type"] != "tool_use"]
    calls = [block for block in content if block["type"] == "tool_use"]
    for call in calls[: 1 if option(body, "tool_choice", "disable_parallel_tool_use") else None]:
        schema = tools.get(call["name"], {}).get("input_schema")
        is_raw = "raw_input" in call
        if schema is None or (not is_raw and schema_mismatch(call["input"], schema)):
            return None
        blocks.append(call if is_raw else call | {"input": in_schema_order(call["input"], schema)})
    return blocks


def _relevance(tool: Json, prompt: str) -> int:
    about = f"{tool['name']} {tool.get('description') or ''}"
    ours, theirs = (set(re.findall(r"[^\W_]{4,}", text.casefold())) for text in (about, prompt))
    return len(ours & theirs)


def _text(text: str) -> Json:
    return {"type": "text", "text": text}
