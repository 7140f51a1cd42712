"""The trace file: JSON Lines, a header and then one line an event. See docs/reference.md."""

import json
import os
import uuid
from pathlib import Path
from typing import Any

from .capture import MAX_CHARACTERS
from .events import MAX_NESTING, Event, Json, parse_object

FORMAT, VERSION = "msglab-trace", 1


def write_trace(path: Path, header: Json, events: list[Event]) -> None:
    """Write beside the target and then rename, so that a failure leaves the old file whole."""
    path = path.resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {path.name}: there is no folder {path.parent}.")
    header = {"format": FORMAT, "version": VERSION, "events": len(events), **header}
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="utf-8", newline="\n") as file:
            file.write(json.dumps(header) + "\n")
            for t, name, data in events:
                file.write(json.dumps({"t": t, "event": name, "data": data}) + "\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_trace(path: Path) -> tuple[Json, list[Event]]:
    if path.stat().st_size > MAX_CHARACTERS:
        raise ValueError(f"{path} is larger than the limit of 256 MB.")
    try:
        # Not splitlines(), which also cuts at U+2028 inside a string.
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    numbered = enumerate(lines, 1)  # a row is one level deeper than the event that it holds
    rows = (
        (number, parse_object(line, MAX_NESTING + 1)) for number, line in numbered if line.strip()
    )

    header: Any = next(rows, (0, None))[1]
    match header:
        case {"format": "msglab-trace", "version": version} if version != VERSION:
            raise ValueError(
                f"{path} has trace format version {version!r}, and this msglab reads version "
                f"{VERSION}. Upgrade msglab to open it."
            )
        case {
            "format": "msglab-trace",
            "version": _,
            "events": int(),
            "source": "simulated" | "recorded" | "live",
            "request": dict(),
            "interrupted": bool(),
            "failure": dict() | None,
            "duration": int() | float() | None,
        }:
            pass
        case _:
            raise ValueError(
                f"{path} does not begin with the header of a msglab trace. "
                "For a stream saved by curl, use Trace.from_sse."
            )
    events = []
    for number, row in rows:
        match row:
            case {"t": int() | float() | None as t, "event": str(name), "data": data}:
                events.append(Event(t, name, data))
            case _:
                raise ValueError(
                    f"{path}, line {number}: the event is cut short, damaged or nested more than "
                    f"{MAX_NESTING} levels deep."
                )
    if len(events) != header["events"]:
        raise ValueError(
            f"{path} holds {len(events)} events where its header counts {header['events']}: "
            "the file was cut short or edited."
        )
    return header, events
