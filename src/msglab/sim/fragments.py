"""How text is cut into fragments. Each cutter yields (characters written by then, fragment).

The sizes and boundaries are those of recorded traffic; see docs/fidelity.md.
"""

import json
import re
from collections.abc import Iterator
from random import Random

from ..api.body import Json
from ..stream.tool_input import read_tool_input
from .plan import compact

Pieces = Iterator[tuple[int, str]]
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*'  # without its closing quote, which a cut may have taken
_STRUCTURE = re.compile(rf'{_STRING}"?|[][{{}},]', re.DOTALL)
_KEY = re.compile(rf'\s*({_STRING}")\s*:', re.DOTALL)


def buffered(pairs: list[tuple[int, str]], rng: Random) -> Pieces:
    """Hold each top-level key and value until it is finished, then send it in small pieces."""
    for finished, text in pairs:
        at = 0
        while at < len(text):
            end = at + 2 + int(rng.random() * 11)  # 2 to 12 characters
            if end == len(text) - 1 and text[end] == "}":  # the brace never comes alone
                end += 1
            yield finished, text[at:end]
            at = end


def fine_grained(text: str, rng: Random) -> Pieces:
    """Send whatever has been written, as it is written, without looking at it."""
    last = len(text) - (2 if text.endswith('"}') else 1 if text.endswith("]}") else 0)
    at = 0
    while at < last:
        end = min(last, at + 2 + int(rng.random() ** 1.9 * 56))  # a median of 16 characters
        if text[end - 1] == '"' and text[end : end + 1] in (",", "}", "]") and end - 1 > at:
            end -= 1  # a closing quote waits for what follows it
        yield end, text[at:end]
        at = end
    if text[at:]:
        yield len(text), text[at:]


def prose(text: str, rng: Random) -> Pieces:
    """A first token at once, and then runs of up to 125 characters."""
    at, end = 0, min(len(text), 3)
    while at < len(text):
        yield end, text[at:end]
        at, end = end, min(len(text), end + 2 + int(rng.random() * 124))


def top_level_pairs(raw: str, written: int, is_open: bool = True) -> list[tuple[int, str]]:
    """The pairs that are finished within `written` characters, as buffered delivery spells them.

    Each is (where it finishes, its text), and the texts join up to the input. A value that does
    not parse is wrapped in a string, so the input is valid JSON unless the block is left open.
    """
    if not raw:
        return []
    is_whole = not (is_open and read_tool_input(raw).status == "truncated")
    members = _members(raw, is_whole)
    if members is None:  # not even keys and values; no recording shows what the API does then
        members = [(len(raw), '"input"', compact(raw))]
    pairs = [
        (end, f"{', ' if i else '{'}{key}: {_valid(value)}")
        for i, (end, key, value) in enumerate(members)
    ]
    if is_whole:
        pairs[-1:] = [(len(raw), (pairs[-1][1] if pairs else "{") + "}")]
    return [pair for pair in pairs if pair[0] <= written]


def as_object(pairs: list[tuple[int, str]]) -> Json:
    """The input that these pairs add up to: closed, if it was cut."""
    text = "".join(text for _, text in pairs) or "{"
    return dict(json.JSONDecoder().raw_decode(text + "}")[0])


def _members(raw: str, is_whole: bool) -> list[tuple[int, str, str]] | None:
    """Split at the commas of the outer object, whether or not what lies between them is JSON."""
    if not raw.lstrip().startswith("{") or (is_whole and not raw.rstrip().endswith("}")):
        return None if is_whole else []
    cuts, depth, end = [raw.index("{")], 0, raw.rindex("}") if is_whole else len(raw)
    for token in _STRUCTURE.finditer(raw, 0, end):
        depth += {"{": 1, "[": 1, "}": -1, "]": -1}.get(token[0], 0)
        if depth == 0:
            return None  # the object closed, and more followed
        if depth == 1 and token[0] == "," and _KEY.match(raw, token.end()):
            cuts.append(token.start())
    members = []
    for start, stop in zip(cuts, [*cuts[1:], end], strict=True):
        key = _KEY.match(raw, start + 1, stop)
        if key and _parses(key[1]):
            members.append((stop, key[1], raw[key.end() : stop].strip()))
        elif is_whole and raw[cuts[0] + 1 : end].strip():
            return None
    if not is_whole:  # keep only the pairs that the text had finished
        finished = [f for f in read_tool_input(raw).fields if len(f.path) == 1]
        members = [
            (stop, key, compact(field.value))
            for (stop, key, _), field in zip(members, finished, strict=False)
        ]
    return members


def _parses(text: str) -> bool:
    return read_tool_input(text).status in ("complete", "schema_mismatch")


def _valid(value: str) -> str:
    read = read_tool_input(value)
    if read.status in ("complete", "schema_mismatch"):
        return compact(read.value)
    return compact(value[1:-1] if len(value) > 1 and value[0] == value[-1] == '"' else value)
