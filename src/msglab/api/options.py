"""The rules on a request's model, limits, thinking, tools and cache markers."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from .body import Json, forces_tool, is_custom, option
from .models import AS_OF, DEFAULT, MODELS, Model, is_retired
from .prefix import Prefix, ttl_of
from .rules import Problem, problem

LEGACY_BETA = "fine-grained-tool-streaming-2025-05-14"


def check_model(name: str) -> Iterator[Problem]:
    if is_retired(name):
        yield problem("retired", "model", model=name, default=DEFAULT.id)
    elif name not in MODELS:
        yield problem("unknown_model", "model", model=name, date=AS_OF)


def check_options(body: Json, betas: Sequence[str]) -> Iterator[Problem]:
    prefix = Prefix(body)
    yield from _limits(body)
    yield from _tools(body, betas)
    yield from check_markers(body, prefix)
    if model := MODELS.get(body["model"]):
        yield from _model_limits(body, model, prefix.total)


def _limits(body: Json) -> Iterator[Problem]:
    limit, thinking = body.get("max_tokens"), option(body, "thinking")
    if limit is not None and limit < 0:
        wanted = "greater than or equal to 0"
        yield problem("type", "max_tokens", wanted=wanted, found=limit, advice="")
    if limit == 0:
        if body.get("stream"):
            yield problem("warming_stream", "max_tokens")
        for what, present in {
            "tool_choice cannot force a tool": forces_tool(body),
            "thinking cannot be enabled": thinking == "enabled",
            "output_config.format cannot be set": option(body, "output_config", "format"),
        }.items():
            if present:
                yield problem("warming", "max_tokens", what=what)
    for i, sequence in enumerate(body.get("stop_sequences") or []):
        if not sequence.strip():
            yield problem("stop_sequence", f"stop_sequences.{i}")
    if (wanted_format := option(body, "output_config", "format")) is not None:
        schema, path = wanted_format.get("schema"), "output_config.format.schema"
        if not isinstance(schema, dict):
            yield problem("required", path, name="schema")
        elif cause := _schema_fault(json.dumps(schema)):
            yield problem("format_schema", path, cause=cause)
        else:
            yield from _closed_objects(schema, path)


def _model_limits(body: Json, model: Model, tokens: int) -> Iterator[Problem]:
    limit, thinking = body.get("max_tokens"), option(body, "thinking")
    if (limit or 0) > model.max_output:
        yield problem(
            "max_tokens", "max_tokens", asked=limit, most=model.max_output, model=body["model"]
        )
    if tokens > model.context:  # only an estimate, so it must be far over to count as an error
        sure = tokens > 2 * model.context
        yield problem("too_long", "messages", sure=sure, tokens=tokens, most=model.context)

    high_effort = option(body, "output_config", "effort") in ("xhigh", "max")
    if (refused := thinking in model.thinking_refused) or (
        thinking == "disabled" and high_effort and model.thinks_by_default
    ):
        yield problem("thinking_type", "thinking.type", sure=refused, type=thinking, model=model.id)
    elif thinking == "enabled":
        budget = option(body, "thinking", "budget_tokens") or 0
        if budget < 1024 or (limit and budget >= limit):
            sure = budget < 1024 or not body.get("tools")  # with tools, a beta allows more
            yield problem("thinking_budget", "thinking.budget_tokens", sure=sure)

    if forces_tool(body) and not model.forced_tool:
        yield problem("forced", "tool_choice", sure=model.forced_tool is False, model=model.id)
    elif forces_tool(body) and thinking in ("enabled", "adaptive"):
        sure = thinking == "enabled" or not model.thinks_by_default
        yield problem("thinking_forced", "tool_choice", sure=sure)


def _tools(body: Json, betas: Sequence[str]) -> Iterator[Problem]:
    tools, names = body.get("tools") or [], set()
    for i, tool in enumerate(tools):
        name, path = tool.get("name"), f"tools.{i}"
        if name and name in names:
            yield problem("tool_twice", f"{path}.name", name=name)
        names.add(name)
        if not is_custom(tool):
            if LEGACY_BETA in betas and re.match("(computer|browser)_toolset", tool["type"]):
                yield problem("legacy_header", path, toolset=tool["type"])
            continue
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", name):
            yield problem("tool_name", f"{path}.name", index=i)
        schema = tool["input_schema"]
        if cause := _schema_fault(json.dumps(schema)):
            yield problem("schema", f"{path}.input_schema", index=i, cause=cause)
        elif schema.keys() & {"oneOf", "allOf", "anyOf"}:
            yield problem("schema_union", f"{path}.input_schema", index=i)
        elif tool.get("strict"):
            yield from _closed_objects(schema, f"{path}.custom")

    choice, forced = option(body, "tool_choice"), option(body, "tool_choice", "name")
    if choice == "tool" and forced is None:
        yield problem("required", "tool_choice.tool.name", name="name")
    elif (choice == "tool" and forced not in names) or (choice == "any" and not tools):
        what = f"Tool '{forced}'" if forced else "A tool"
        elsewhere = not all(map(is_custom, tools)) or body.get("mcp_servers") or body.get("thread")
        yield problem("forced_missing", "tool_choice", sure=not elsewhere, what=what)


@lru_cache(maxsize=256)
def _schema_fault(schema: str) -> str | None:
    from jsonschema import Draft202012Validator, FormatChecker, SchemaError

    try:
        # Patterns are not checked: the API's dialect of regular expressions is not Python's.
        Draft202012Validator.check_schema(json.loads(schema), FormatChecker(formats=()))
    except SchemaError as error:
        return f"At `{'.'.join(map(str, error.path))}`: {error.message[:200]}."
    except RecursionError:
        pass  # too deep for us to check, which does not make it wrong
    return None


def _closed_objects(schema: Any, path: str) -> Iterator[Problem]:
    pending = [schema]
    while pending:
        if not isinstance(part := pending.pop(), dict):
            continue
        if part.get("type") == "object" and part.get("additionalProperties") is not False:
            yield problem("strict_open", path, at=path)
            return
        pending.append(part.get("items"))
        for key in ("properties", "$defs", "anyOf"):
            if isinstance(inner := part.get(key), dict | list):
                pending += inner.values() if isinstance(inner, dict) else inner


def check_markers(body: Json, prefix: Prefix) -> Iterator[Problem]:
    markers = prefix.markers
    slots = [segment.path for segment in markers for _ in range(segment.marks)]
    slots += ["cache_control"] if ttl_of(body) and prefix.last else []
    if len(slots) > 4:  # a top-level marker on a block that has its own may need no slot
        spare = slots[4] == "cache_control" and prefix.last and prefix.last.marks
        yield problem("markers", slots[4], sure=not spare, count=len(slots))
    if prefix.last and ttl_of(body) not in (None, prefix.last.ttl):
        yield problem("ttl_clash", "cache_control", block=prefix.last.path)
    for earlier, later in zip(markers, markers[1:], strict=False):
        if (earlier.ttl, later.ttl) == ("5m", "1h"):
            yield problem("ttl_order", later.path)
