"""Whether a body has the right fields of the right types. The other rules rely on this."""

import difflib
import io
import math
import re
from collections.abc import Iterator
from typing import Any

from .body import is_directive
from .rules import Problem, problem

# A field is given as its type, or as a set of the strings it may be. "!" marks it as required.
Fields = dict[str, Any]
_MARKER: Fields = {"cache_control": dict}
BODY: Fields = _MARKER | {
    "model!": str, "messages!": list, "max_tokens!": int, "system": (list, str), "stream": bool,
    "tools": list, "tool_choice": dict, "thinking": dict, "stop_sequences": list,
    "output_config": dict, "diagnostics": dict, "metadata": dict, "container": (str, dict),
    "inference_geo": str, "service_tier": str, "speed": str,
}  # fmt: skip
TOOL: Fields = _MARKER | {
    "name!": str, "input_schema!": dict, "description": str, "type": str, "strict": bool,
    "eager_input_streaming": bool, "defer_loading": bool, "input_examples": list,
    "allowed_callers": list,
}  # fmt: skip
BLOCKS: dict[str, Fields] = {
    "text": _MARKER | {"text!": str, "citations": list},
    "tool_use": _MARKER
    | {"id!": str, "name!": str, "input!": dict, "caller": dict, "toolset_name": str},
    "tool_result": _MARKER
    | {"tool_use_id!": str, "content": (list, str), "is_error": bool, "toolset_name": str}
    | {"status": {"running", "completed", "failed"}},
    "thinking": {"thinking!": str, "signature!": str},
    "redacted_thinking": {"data!": str},
}
OPTIONS: dict[str, Fields] = {
    "cache_control": {"type!": {"ephemeral"}, "ttl": {"5m", "1h"}},
    "tool_choice": {"type!": {"auto", "any", "tool", "none"}, "name": str}
    | {"disable_parallel_tool_use": bool},
    "thinking": {"type!": {"adaptive", "disabled", "enabled", "between_tools"}}
    | {"budget_tokens": int, "display": str},
    "output_config": {"effort": {"low", "medium", "high", "xhigh", "max"}, "format": dict},
    "diagnostics": {"previous_message_id": str},
}
BETA_FIELDS = {
    "billing_policy", "compaction", "context_management", "fallback_credit_token", "fallbacks",
    "mcp_servers", "output_format", "resumption", "server_timeout_minutes", "thread",
}  # fmt: skip
OTHER_BLOCKS = re.compile(
    r"image|document|search_result|container_upload|browser_state|.*_tool_(use|result)"
    r"|tool_(reference|addition|removal)"
)
FOREIGN_BLOCKS = {"image_url", "input_text", "output_text", "function_call", "tool_call"}
_WANTED = {
    str: "a valid string", int: "a valid integer", bool: "a valid boolean", list: "a valid list",
    dict: "an object",
}  # fmt: skip
_ADVICE = {
    "input": "Broken JSON cannot be stored here: store `{}`, and put the text in the error result.",
    "content": "Content is a string or a list of blocks. Serialise data with `json.dumps`.",
    "parsed_output": "An older SDK's `model_dump()` left it. Store `to_dict()`.",
    "fine_grained": "Set `eager_input_streaming` on the tool.",
    "eager_input_streaming": "It belongs on a custom tool, as True or False.",
    "parameters": "A tool's schema goes in `input_schema`.",
    "usage": "Append the reply's `role` and `content`, not the whole reply.",
}


def check_shape(body: Any, *, counting: bool = False) -> Iterator[Problem]:
    """`counting` is for a count_tokens body, which takes no max_tokens."""
    if not isinstance(body, dict):
        yield problem("unreadable", "", cause=f"A body is a dict, and this is {_found(body)}.")
        return
    if unsendable := list(_unsendable(body, "")):
        yield from unsendable
        return
    fields = {k: v for k, v in BODY.items() if not (counting and k == "max_tokens!")}
    yield from _fields(body, fields, "")
    for name, inner in OPTIONS.items():
        if name != "cache_control" and isinstance(body.get(name), dict):
            yield from _fields(body[name], inner, f"{name}.", closed=False)
    for path, sequence in _items(body, "stop_sequences"):
        yield from _typed(sequence, str, path)
    for path, block in _items(body, "system"):
        if isinstance(block, dict) and block.get("type", "text") != "text":
            yield from _typed(block["type"], {"text"}, f"{path}.type")
        else:
            yield from _block(block, path)
    for path, tool in _items(body, "tools"):
        yield from _typed(tool, dict, path) or _tool(tool, path)
    for path, message in _items(body, "messages"):
        yield from _typed(message, dict, path) or _message(message, path)


def stops_reading(found: Problem) -> bool:
    """Other rules can look past a stray field or a missing limit, but not past a wrong type."""
    harmless = found.rule in ("extra", "sampling") or found.message == "max_tokens: Field required"
    return found.rule == "iterator" or (found.severity == "error" and not harmless)


def _items(holder: dict[str, Any], name: str, prefix: str = "") -> list[tuple[str, Any]]:
    items = holder[name] if isinstance(holder.get(name), list) else []
    return [(f"{prefix}{name}.{i}", item) for i, item in enumerate(items)]


def _tool(tool: dict[str, Any], path: str) -> Iterator[Problem]:
    if tool.get("type") == "function":
        advice = "That is another API's format. Give `name`, `description` and `input_schema`."
        yield problem("type", f"{path}.type", wanted="'custom'", found="'function'", advice=advice)
    elif tool.get("type") not in (None, "custom"):
        yield from _fields(tool, _MARKER | {"type": str, "name": str}, f"{path}.", closed=None)
        if "eager_input_streaming" in tool:
            yield _extra(f"{path}.{tool['type']}.", "eager_input_streaming", [])
    else:
        yield from _fields(tool, TOOL, f"{path}.custom.")
        if isinstance(schema := tool.get("input_schema"), dict):
            root = {"type": schema["type"]} if "type" in schema else {}
            yield from _fields(root, {"type!": {"object"}}, f"{path}.custom.input_schema.")


def _message(message: dict[str, Any], path: str) -> Iterator[Problem]:
    role = message.get("role")
    if isinstance(role, str) and role not in ("user", "assistant", "system"):
        yield problem("role", f"{path}.role", role=role)
    fields = {"role!": str, "content" if is_directive(message) else "content!": (list, str)}
    yield from _fields(message, fields, f"{path}.", closed=role != "system")
    for at, block in _items(message, "content", f"{path}."):
        yield from _block(block, at)


def _block(block: Any, path: str) -> Iterator[Problem]:
    if not isinstance(block, dict):
        yield from _typed(block, dict, path, "content")
    elif not isinstance(kind := block.get("type"), str):
        yield problem("required", f"{path}.type", name="type")
    elif kind in BLOCKS:
        yield from _fields(block, BLOCKS[kind] | {"type": str}, f"{path}.{kind}.")
        for at, inner in _items(block, "content", f"{path}.{kind}."):
            yield from _block(inner, at)
    else:
        media = {"source!": dict} if kind in ("image", "document") else {}
        yield from _fields(block, _MARKER | media, f"{path}.{kind}.", closed=None)
        if kind in FOREIGN_BLOCKS or not OTHER_BLOCKS.fullmatch(kind):
            yield problem(
                "block_type" if kind in FOREIGN_BLOCKS else "new_block_type", path, tag=kind
            )


def _fields(
    holder: dict[str, Any], fields: Fields, prefix: str, closed: bool | None = True
) -> Iterator[Problem]:
    """An unknown field is an error if `closed`, a warning if not, and passed over if None."""
    names = [name.rstrip("!") for name in fields]
    for name, (spelled, kind) in zip(names, fields.items(), strict=True):
        value = holder.get(name)
        if name not in holder and name != spelled:
            yield problem("required", prefix + name, name=name)
        elif value is not None or name != spelled:
            yield from _typed(value, kind, prefix + name, name)
        elif name == "caller" and name in holder:
            yield problem("null", prefix + name)
    if "cache_control" in fields and isinstance(marker := holder.get("cache_control"), dict):
        yield from _fields(marker, OPTIONS["cache_control"], f"{prefix}cache_control.", False)
    for name in map(str, holder):
        if name in names or closed is None:
            continue
        if not prefix and name in ("temperature", "top_p", "top_k"):
            yield problem("sampling", name, name=name)
        elif not closed or (not prefix and name in BETA_FIELDS):
            yield problem("beta", prefix + name, name=name)
        else:
            yield _extra(prefix, name, names)


def _extra(prefix: str, name: str, known: list[str]) -> Problem:
    guesses = (f"Did you mean `{match}`?" for match in difflib.get_close_matches(name, known))
    return problem("extra", prefix + name, name=name, advice=_ADVICE.get(name) or next(guesses, ""))


def _typed(value: Any, kind: Any, path: str, name: str = "") -> list[Problem]:
    if isinstance(kind, set):
        fits = isinstance(value, str) and value in kind
        wanted = " or ".join(map(repr, sorted(kind)))
    else:
        fits = isinstance(value, kind) and (kind is bool or not isinstance(value, bool))
        wanted = _WANTED[kind[0] if isinstance(kind, tuple) else kind]
    if fits:
        return []
    return [problem("type", path, wanted=wanted, found=_found(value), advice=_ADVICE.get(name, ""))]


def _found(value: object) -> str:
    short = value is None or (isinstance(value, str) and len(value) < 30)
    return repr(value) if short else f"of type {type(value).__name__}"


def _unsendable(value: Any, path: str) -> Iterator[Problem]:
    """What JSON cannot carry, anywhere in the body."""
    if isinstance(value, str):
        if not value.isascii() and re.search("[\ud800-\udfff]", value):
            yield problem("surrogate", path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from list(_unsendable(key, path)) or _unsendable(
                item, f"{path}.{key}".lstrip(".")
            )
    elif isinstance(value, list):
        for i, item in enumerate(value):
            yield from _unsendable(item, f"{path}.{i}")
    elif isinstance(value, float):
        if not math.isfinite(value):
            yield problem("unreadable", path, cause=f"JSON has no {value}.")
    elif isinstance(value, int):
        if value.bit_length() > 14_000:
            yield problem("unreadable", path, cause="This number has too many digits to write.")
    elif isinstance(value, Iterator) and not isinstance(value, io.IOBase):
        yield problem("iterator", path)
    elif value is not None:
        cause = f"JSON has no {type(value).__name__}. Use strings, numbers, lists and dicts."
        yield problem("unreadable", path, cause=cause)
