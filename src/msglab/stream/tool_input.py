"""The verdict on a tool call's input. Nothing here repairs anything."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import jiter
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from jsonschema.validators import extend
from referencing import Registry

from .scanner import MAX_DEPTH, Field, Scanner, dotted

_MARKUP = re.compile(r"</?(?:\w+:)?(?:parameter|invoke)\b")
_JSON_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}


@dataclass
class ToolInput:
    """What arrived for one call, and whether the tool may run on it."""

    status: Literal["complete", "truncated", "invalid", "schema_mismatch"]
    raw: str
    stop_reason: str | None
    value: Any = None  # set only when the text is whole JSON
    offset: int | None = None  # of the first character that cannot be right, if invalid
    problem: str = ""  # a sentence for a person or for the model, unless complete
    open_string: str | None = None  # the string that a cut left unfinished
    warnings: list[str] = field(default_factory=list)  # "duplicate_key", "markup_leak"
    fragments: list[str] = field(default_factory=list)
    id: str | None = None  # these three are known when the input comes from a trace
    name: str | None = None
    index: int | None = None

    @property
    def runnable(self) -> bool:
        return self.status == "complete" and self.stop_reason == "tool_use"

    @cached_property
    def fields(self) -> list[Field]:
        """Each finished value, with its path and the fragment that completed it."""
        scanner = Scanner()
        for fragment in self.fragments:
            scanner.feed(fragment)
        return scanner.fields

    def __repr__(self) -> str:
        notes = {"problem": self.problem, "warnings": self.warnings}
        shown = "".join(f", {name}={note!r}" for name, note in notes.items() if note)
        return f"ToolInput(status={self.status!r}, runnable={self.runnable}{shown})"


def read_tool_input(
    fragments: Iterable[str] | str,
    stop_reason: str | None = None,
    schema: Mapping[str, Any] | None = None,
) -> ToolInput:
    """Judge the `partial_json` fragments of one block. `stop_reason=None` is a dropped stream."""
    pieces = [fragments] if isinstance(fragments, str) else list(fragments)
    raw = "".join(pieces)
    result = ToolInput("complete", raw, stop_reason, fragments=pieces)
    # A call with no arguments and a call cut before its first byte both send nothing.
    text = "{}" if not raw and stop_reason == "tool_use" else raw
    try:
        result.value = _plainly_good(text)
    except ValueError:
        _scan(text, result)
    if result.status == "complete" and (mismatch := schema_mismatch(result.value, schema or {})):
        result.status, result.problem = "schema_mismatch", mismatch
    if _MARKUP.search(raw):
        result.warnings.append("markup_leak")
    return result


def _plainly_good(text: str) -> Any:
    """The value, without the cost of the scanner, or a ValueError where there is any doubt."""
    if text.count("[") + text.count("{") > MAX_DEPTH:
        raise ValueError("it may be nested too deeply")
    value = jiter.from_json(text.encode(), allow_inf_nan=False, catch_duplicate_keys=True)
    json.dumps(value, allow_nan=False)  # a number may have overflowed
    return value


def _scan(text: str, result: ToolInput) -> None:
    scanner = Scanner()
    scanner.feed(text)
    scanner.close()
    if scanner.fault:
        result.status, (offset, reason) = "invalid", scanner.fault
        result.offset = offset
        result.problem = f"Invalid JSON at offset {offset}, {text[offset]!r}: {reason}."
    elif not scanner.complete:
        result.status, result.open_string = "truncated", scanner.open_string
        ending = result.stop_reason
        cause = f"stop_reason is {ending}" if ending else "the stream ended early"
        result.problem = f"The input is unfinished after {len(text)} characters; {cause}."
    else:
        result.value = scanner.fields[-1].value
    if scanner.duplicates:
        result.warnings.append("duplicate_key")


def _items(validator: Any, items: Any, instance: Any, schema: Any) -> Any:
    """jsonschema's `items`, less its cost for each line of a file that is a list of strings."""
    if isinstance(instance, list) and isinstance(items, dict):
        only_type = items.keys() <= {"type", "description"} and items.get("type") == "string"
        if only_type and all(isinstance(item, str) for item in instance):
            return None
    return Draft202012Validator.VALIDATORS["items"](validator, items, instance, schema)


_Validator = extend(Draft202012Validator, {"items": _items})  # type: ignore[no-untyped-call]


def schema_mismatch(value: Any, schema: Mapping[str, Any]) -> str | None:
    """How `value` fails to be an object that fits `schema`, or None if it fits."""
    if not isinstance(value, dict):
        return f"The input should be an object, but is of type {_type(value)}."
    try:
        # The empty registry keeps jsonschema from fetching a remote $ref.
        validator = _Validator(dict(schema), registry=Registry())
        error = best_match(validator.iter_errors(value))
    except Exception as fault:  # a broken schema fails in many ways, and then nothing may run
        return f"The tool's schema could not be applied: {type(fault).__name__}: {fault}"[:300]
    if error is None:
        return None
    where = dotted(tuple(error.absolute_path)) or "The input"
    if error.validator == "type":
        return f"{where} should be of type {error.validator_value}, but is of type {_type(error.instance)}."
    message = error.message if len(error.message) < 200 else f"…{error.message[-200:]}"
    return f"{where} does not fit the schema: {message}."


def _type(value: object) -> str:
    return _JSON_TYPES.get(type(value), "number")
