"""Scripts: replies, each with the one request that it was written for. See docs/simulator.md."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..api.body import Json
from ..api.files import DATA, parse_json, read_json
from .plan import compact
from .question import Question
from .replies import Block, Call, Reply, Text, Thinking, parse_reply
from .schemas import fits, shaped
from .templates import ANYTHING, Pattern, Values, as_plain, fill_text, fill_value, names_in

Place = str | os.PathLike[str]
_CONDITIONS = ("says", "system", "earlier", "inputs", "results", "tools")


@dataclass(frozen=True)
class Script:
    says: list[Pattern]  # any one of them
    system: list[Pattern]  # any one of them
    earlier: list[Pattern]  # one for each turn
    inputs: list[Pattern]  # one for each call
    results: list[Pattern]  # one for each call
    tools: list[str] | None
    reply: Reply  # with its blanks
    json: Any  # a value that ends the reply, as text

    def answer(self, question: Question) -> Reply | None:
        """The reply, if this is the request that it was written for."""
        values = self._match(question)
        if values is None or not self._expects_the_tools(question):
            return None
        if self.reply.blocks is None:
            return self.reply
        blocks = [_filled(block, values) for block in self.reply.blocks]
        if self.json is not None:
            value = shaped(fill_value(self.json, values), question.schema)
            blocks.append(Text(compact(value)))
        fitted = _fitted(blocks, question)
        if fitted is None or not (self.reply.stop_reason or _fits_format(fitted, question)):
            return None
        return replace(self.reply, blocks=fitted)

    def _match(self, question: Question) -> Values | None:
        values = _match_any(self.says, question.prompt, {})
        if values is None or question.prefill:
            return None
        values = _match_each(self.results, question.results, values)
        values = _match_each(self.inputs, question.inputs, values)
        values = _match_each(self.earlier, question.earlier, values)
        return _match_any(self.system, question.system, values)

    def _expects_the_tools(self, question: Question) -> bool:
        """Words that were written with no tools in mind do not answer a request that has some."""
        if self.tools is not None:
            return not question.tools or set(self.tools) == set(question.tools)
        calls = any(isinstance(block, Call) for block in self.reply.blocks or [])
        return bool(calls or question.results or not question.tools)


def _match_any(patterns: list[Pattern], text: str, known: Values | None) -> Values | None:
    if known is None:
        return None
    for pattern in patterns:
        values = pattern.match(text, known)
        if values is not None:
            return values
    return None


def _match_each(patterns: list[Pattern], texts: list[str], known: Values | None) -> Values | None:
    """A last pattern of {...} stands for any further texts, or none."""
    if patterns and patterns[-1].text == ANYTHING:
        patterns = patterns[:-1]
        texts = texts[: len(patterns)]
    if len(patterns) != len(texts):
        return None
    for pattern, text in zip(patterns, texts, strict=True):
        known = _match_any([pattern], text, known)
    return known


def _filled(block: Block, values: Values) -> Block:
    if isinstance(block, Call) and block.input is not None:
        return Call.of(block.name, fill_value(block.input, values), block.id)
    if isinstance(block, Text | Thinking | Call):
        return replace(block, text=fill_text(block.text, values))
    return block


def _fitted(blocks: list[Block], question: Question) -> list[Block] | None:
    """The blocks for the request's tools, or None if those no longer suit them."""
    calls = [block for block in blocks if isinstance(block, Call)]
    if question.must_call and not calls:
        return None
    fitted: list[Block] = [] if question.must_call else [b for b in blocks if b not in calls]
    for call in calls[:1] if question.one_call else calls:
        if call.name not in question.tools:
            return None
        schema = question.tools[call.name]["input_schema"]
        if call.input is None:  # raw text, which is written to be wrong
            fitted.append(call)
        elif fits(value := shaped(call.input, schema), schema):
            fitted.append(Call.of(call.name, value, call.id))
        else:
            return None
    return fitted


def _fits_format(blocks: list[Block], question: Question) -> bool:
    if question.schema is None or any(isinstance(block, Call) for block in blocks):
        return True
    text = "".join(block.text for block in blocks if isinstance(block, Text))
    try:
        return fits(parse_json(text, "The reply"), question.schema)
    except ValueError:
        return False


def load_scripts(places: Place | Iterable[Place]) -> list[Script]:
    """The scripts of each file, and of each course folder's lessons, in order."""
    scripts = []
    for place in [places] if isinstance(places, str | os.PathLike) else places:
        if not isinstance(place, str | os.PathLike):
            raise ValueError(f"Scripts are given as paths, and not as a {type(place).__name__}.")
        path = Path(place).absolute()
        for file in sorted(path.glob("source/*/replies.json")) if path.is_dir() else [path]:
            try:
                scripts += _read_scripts(file, file.read_bytes())
            except OSError as error:
                raise ValueError(f"{file} cannot be read: {error.strerror}.") from None
    return scripts


@lru_cache(maxsize=256)
def _read_scripts(file: Path, content: bytes) -> list[Script]:
    """`content` is part of the cache's key, so that an edited file is read again."""
    entries = read_json(file)
    if not isinstance(entries, list):
        raise ValueError(f"{file} should hold a list of scripts.")
    scripts = []
    for number, entry in enumerate(entries, 1):
        try:
            scripts.append(_parse_script(entry, file.parent))
        except ValueError as error:
            raise ValueError(f"{file}, entry {number}: {error}") from None
    return scripts


def _parse_script(entry: Any, folder: Path) -> Script:
    if not isinstance(entry, dict) or not isinstance(entry.get("when"), dict):
        raise ValueError('A script is a reply with a "when", such as {"says": "Hello."}.')
    when = entry["when"]
    if unknown := when.keys() - set(_CONDITIONS):
        raise ValueError(f'"when" has no key {min(unknown)!r}. It takes {list(_CONDITIONS)}.')
    if "says" not in when:
        raise ValueError('"when" needs "says": the prompt that the reply answers.')
    for key in ("says", "system", "earlier"):
        if not all(isinstance(text, str) for text in _as_list(when.get(key, []))):
            raise ValueError(f'"{key}" is a text, or a list of texts.')
    tools = when.get("tools")
    if tools is not None and not (isinstance(tools, list) and all(type(t) is str for t in tools)):
        raise ValueError('"tools" is a list of names.')
    reply = {key: item for key, item in entry.items() if key not in ("when", "json")}
    script = Script(
        says=_patterns(when["says"], folder),
        system=_patterns(when.get("system", ""), folder),
        earlier=_patterns(when.get("earlier", []), folder),
        inputs=_patterns(when.get("inputs", ANYTHING), folder),
        results=_patterns(when.get("results", []), folder),
        tools=tools,
        reply=parse_reply({"content": []} | reply if "json" in entry else reply, "scripted"),
        json=entry.get("json"),
    )
    _check_blanks(script, names_in(compact([reply, script.json])))
    return script


def _check_blanks(script: Script, used: set[str]) -> None:
    given = set()
    for alternatives in (script.says, script.system):
        if not alternatives:
            raise ValueError('"says" and "system" cannot be empty lists.')
        given |= set.intersection(*(names_in(pattern.text) for pattern in alternatives))
    for pattern in (*script.earlier, *script.inputs, *script.results):
        given |= names_in(pattern.text)
    if unknown := used - given:
        name = "{" + min(unknown) + "}"
        raise ValueError(f'"when" gives no value to {name}. For plain text, write {{{name}}}.')


def _patterns(given: Any, folder: Path) -> list[Pattern]:
    return [Pattern(_text(item, folder)) for item in _as_list(given)]


def _as_list(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given]


def _text(item: Json | str, folder: Path) -> str:
    """A condition as text. One that is given as JSON quotes the blanks of its numbers."""
    if not isinstance(item, str):
        item = re.sub(r'"(\{\w+:number\})"', r"\1", compact(item))
    if mistyped := re.search(r"\{(?!file:)[^\W\d]\w*:(?!number\})\w+\}", item):
        raise ValueError(f"{mistyped[0]} is no blank. Write {{name}} or {{name:number}}.")
    return re.sub(r"\{file:([^{}]+)\}", lambda blank: _included(blank[1], folder), item)


def _included(name: str, folder: Path) -> str:
    for file in (folder / name, DATA / name):
        if file.is_file():
            return as_plain(file.read_text(encoding="utf-8"))
    raise ValueError(f"There is no file {name} beside it, or in msglab.DATA.")
