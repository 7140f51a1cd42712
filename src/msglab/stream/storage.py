"""The trace file: JSON Lines, a header and then one line an event. See docs/reference.md."""

import json
import re
from pathlib import Path
from types import NoneType

from .events import MAX_NESTING, Event, Json, parse_object
from .files import check_size, read_text, which_reader

FORMAT, VERSION = "msglab-trace", 2
_NUMBER = (int, float, NoneType)
_FIRST_FIELDS: Json = {
    "source": str,
    "request": dict,
    "duration": _NUMBER,
    "interrupted": bool,
    "failure": (dict, NoneType),
}
_LATER_FIELDS: Json = {"sent": _NUMBER, "status": _NUMBER, "streamed": bool, "legacy_header": bool}
# The fields of a trace that the header of each version holds, and their types.
_FIELDS = {1: _FIRST_FIELDS, 2: _FIRST_FIELDS | _LATER_FIELDS}
_HEADER_NESTING = 1000  # a request may be as deep as Python could send it


def trace_to_text(fields: Json, events: list[Event]) -> str:
    header = {"format": FORMAT, "version": VERSION, "events": len(events)}
    header |= {name: fields[name] for name in _FIELDS[VERSION]}
    rows = [{"t": t, "event": name, "data": data} for t, name, data in events]
    return "".join(json.dumps(row) + "\n" for row in [header, *rows])


def read_trace(path: Path) -> tuple[Json, list[Event]]:
    return trace_from_text(read_text(path), str(path))


def trace_from_text(text: str, name: str) -> tuple[Json, list[Event]]:
    """The fields and the events of a trace. Errors begin with `name`."""
    check_size(len(text), name)
    lines = re.split(r"\r\n|\r|\n", text)  # splitlines() would also cut at U+2028 inside a string
    rows = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    header = parse_object(rows[0][1], _HEADER_NESTING) if rows else None
    if header is None or header.get("format") != FORMAT:
        advice = which_reader(text) or ""
        if "Trace.load" in advice:
            advice = "Its first line is cut short or damaged."
        raise ValueError(
            f"{name} does not begin with the header of a msglab trace. {advice}".strip()
        )

    fields = _read_header(header, name)
    events = [_read_event(line, f"{name}, line {number}") for number, line in rows[1:]]
    if len(events) != header.get("events"):
        raise ValueError(
            f"{name} holds {len(events)} events where its header counts {header.get('events')}: "
            "the file was cut short or edited."
        )
    return fields, events


def _read_header(header: Json, name: str) -> Json:
    version = header.get("version")
    if not isinstance(version, int) or version not in _FIELDS:
        raise ValueError(
            f"{name} has trace format version {version!r}, and this msglab reads versions up to "
            f"{VERSION}. Upgrade msglab to open it."
        )
    for field, types in _FIELDS[version].items():
        if field not in header or not isinstance(header[field], types):
            raise ValueError(
                f"{name} has a header whose `{field}` is missing or of the wrong type."
            )
    return {field: header[field] for field in _FIELDS[version]}


def _read_event(line: str, place: str) -> Event:
    match parse_object(line, MAX_NESTING + 1):  # a row is one level deeper than its event
        case {"t": int() | float() | None as t, "event": str(name), "data": data}:
            return Event(t, name, data)
    raise ValueError(
        f"{place}: the event is cut short, damaged or nested more than {MAX_NESTING} levels deep."
    )
