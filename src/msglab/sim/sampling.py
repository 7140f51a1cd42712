"""Seeded input that fits a schema, for a tool that no script knows."""

import math
import random
import re
from typing import Any

import rstr

from ..api.body import Json
from ..stream.tool_input import schema_mismatch
from .errors import not_simulated
from .generation import compact

_WORDS = ("placeholder", "words", "stand", "here", "for", "what", "a", "model", "would", "write")
_SPARE = 4  # from this depth on, only what the schema requires is written
_FORMATS = {
    "date": "2026-03-14",
    "date-time": "2026-03-14T09:30:00Z",
    "time": "09:30:00Z",
    "duration": "PT30M",
    "email": "someone@example.com",
    "uri": "https://example.com/page",
    "uuid": "3f2b8c1e-5d47-4a09-9b6e-0c7d1e2f3a4b",
}


def sample_input(schema: Json, rng: random.Random) -> Json:
    for depth in [0] * 25 + [_SPARE] * 25:  # optional keys may rule each other out
        try:
            value = _sample(schema, schema, rng, depth)
            compact(value).encode()  # a pattern can allow half a surrogate pair
        except (ArithmeticError, LookupError, TypeError, ValueError, RecursionError, re.error):
            continue  # a branch that we cannot fill; another draw may take another
        if not schema_mismatch(value, schema):
            return dict(value)
    raise not_simulated("making up input for this schema. Give the input with sim.queue()")


def in_schema_order(value: Any, schema: Any) -> Any:
    """Models tend to write keys in the order of the schema. The simulator always does."""
    if not isinstance(value, dict) or not isinstance(schema, dict):
        return value
    properties = schema.get("properties") or {}
    order = [key for key in (*properties, *value) if key in value]
    return {key: in_schema_order(value[key], properties.get(key)) for key in order}


def _sample(schema: Any, root: Json, rng: random.Random, depth: int) -> Any:
    if depth > 30:
        raise ValueError("the schema requires itself")
    schema = _flattened(schema, root, rng)
    if "const" in schema:
        return schema["const"]
    if "enum" in schema:
        return rng.choice(schema["enum"])
    kind = schema.get("type") or ("object" if "properties" in schema else "string")
    if isinstance(kind, list):
        kind = rng.choice([k for k in kind if k != "null"] or kind)
    match kind:
        case "object":
            properties, required = schema.get("properties") or {}, schema.get("required") or []
            roomy = depth < _SPARE
            keys = [key for key in (*properties, *required) if roomy or key in required]
            others = schema.get("additionalProperties")
            spare = max(schema.get("minProperties", 0) - len(set(keys)), bool(others and not keys))
            keys += _WORDS[:spare]
            return {key: _sample(properties.get(key, others), root, rng, depth + 1) for key in keys}
        case "array":
            first, rest = schema.get("prefixItems") or [], schema.get("items")
            usual = rng.randint(1, 3) if depth < _SPARE and not first else 0
            size = min(max(usual, schema.get("minItems", 0)), schema.get("maxItems", 1000))
            if schema.get("uniqueItems") and (names := _flattened(rest, root, rng).get("enum")):
                return rng.sample(names, min(size, len(names)))
            items = [*first, *[rest] * (size - len(first))]
            return [_sample(item, root, rng, depth + 1) for item in items]
        case "integer" | "number":
            return _number(schema, kind == "integer", rng)
        case "boolean":
            return rng.random() < 0.5
        case "null":
            return None
    return _string(schema, rng)


def _flattened(schema: Any, root: Json, rng: random.Random) -> Json:
    """The schema with its reference followed and one branch of any union chosen."""
    schema = dict(schema) if isinstance(schema, dict) else {}
    parts = list(schema.pop("allOf", []))
    parts += [rng.choice(schema.pop(key)) for key in ("anyOf", "oneOf") if key in schema]
    if "$ref" in schema:
        target = root
        for step in schema.pop("$ref").split("/")[1:]:
            target = target[step]
        parts.append(target)
    for part in (_flattened(part, root, rng) for part in parts):
        properties = part.get("properties", {}) | schema.get("properties", {})
        required = [*part.get("required", []), *schema.get("required", [])]
        schema = part | schema | {"required": required}
        schema |= {"properties": properties} if properties else {}
    return dict(schema)


def _number(schema: Json, whole: bool, rng: random.Random) -> float:
    low = schema.get("minimum", schema.get("exclusiveMinimum"))
    high = schema.get("maximum", schema.get("exclusiveMaximum"))
    step = schema.get("multipleOf", 1 if whole else None)
    if low is None:
        low = 1 if high is None or high > 1 else high - 1
    if high is None:
        high = low + 99 * max(1, step or 1)
    if step:
        return step * rng.randint(math.ceil(low / step), math.floor(high / step))  # type: ignore[no-any-return]
    return round(rng.uniform(low, high), 2 if high - low >= 1 else 8)


class _Ordered(random.Random):
    """rstr chooses from sets, whose order changes from one process to the next."""

    def choice(self, seq: Any) -> Any:
        return super().choice(sorted(seq, key=str))


def _string(schema: Json, rng: random.Random) -> str:
    if "pattern" in schema:
        shortest, longest = schema.get("minLength", 0), schema.get("maxLength", math.inf)
        writer = rstr.Xeger(_Ordered(rng.random()), star_plus_limit=min(longest, shortest + 12))
        draws = (str(writer.xeger(schema["pattern"])) for _ in range(50))
        return next((text for text in draws if shortest <= len(text) <= longest), "")
    if schema.get("format") in _FORMATS:
        return _FORMATS[schema["format"]]
    # Long enough that buffering shows on a chart.
    size = int(max(rng.randint(120, 240), min(schema.get("minLength", 0), 100_000)))
    text = " ".join(rng.choices(_WORDS, k=size))
    return text[: min(size, int(schema.get("maxLength", size)))]
