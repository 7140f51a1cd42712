"""A schema beside the one that is sent, and which faults get through each way of asking."""

import json
from collections.abc import Mapping

from ..api.body import Json
from ..api.schemas import Schema, schema_fault
from ..stream.measures import verdict
from ..stream.trace import Trace
from .lanes import named
from .markup import BLUE, GREEN, ORANGE, RED, escape, framed, source_note
from .output import Html

_CELL = "text-align:left;vertical-align:top;padding:4px 8px;border-bottom:1px solid #8884"
_VERDICTS = {  # the words and colour for each. Any other is shown by its own name, in red.
    "complete": ("✓ fits", GREEN),
    "invalid": ("✗ broken JSON", RED),
    "schema_mismatch": ("✗ wrong shape", RED),
    "truncated": ("✗ cut", ORANGE),
}


def schema_diff(written: Json, sent: Json) -> Html:
    """A row for each place in two JSON schemas, with the keywords that differ marked."""
    before, after = _keywords_by_place(written), _keywords_by_place(sent)
    rows, notes = [], []
    for place in before | after:
        old, new = before.get(place, []), after.get(place, [])
        removed = [line for line in old if line not in new]
        added = [line for line in new if line not in old]
        rows.append([escape(place), _lines(old, removed, "−", RED), _lines(new, added, "+", BLUE)])
        notes += [f"{place} loses {line}" for line in removed]
        notes += [f"{place} gains {line}" for line in added]
    table = _table(["Where", "You wrote", "The API gets"], rows)
    title = "The schema that you wrote, and the one that is sent"
    return Html(framed(title, "", table), f"{title}: {'; '.join(notes) or 'no difference'}.")


def fault_grid(traces: Mapping[str, Mapping[str, Trace]]) -> Html:
    """The verdict on `traces[fault][method]`, with a row for a fault and a column for a method."""
    if not (isinstance(traces, Mapping) and traces):
        raise TypeError("Give a dict of dicts of traces: {fault: {method: trace, ...}, ...}.")
    grid = {str(fault): named(row) for fault, row in traces.items()}
    methods = list(dict.fromkeys(method for row in grid.values() for method in row))
    rows, notes = [], []
    for fault, row in grid.items():
        cells = [escape(fault)]
        for method in methods:
            if method not in row:
                cells.append("not tried")
                continue
            status = verdict(row[method])
            words, colour = _VERDICTS.get(status, (f"✗ {status}", RED))
            cells.append(_marked(words, colour))
            notes.append(f"{fault}, {method}: {words}")
        rows.append(cells)
    title = "What reaches your code"
    source = source_note(trace.source for row in grid.values() for trace in row.values())
    table = _table(["The fault", *methods], rows)
    return Html(framed(title, source, table), f"{title}. {'; '.join(notes)}.")


def _keywords_by_place(schema: Json) -> dict[str, list[str]]:
    """Each schema inside this one, with a line for each keyword that holds no further schema."""
    if not isinstance(schema, dict):
        raise TypeError("Give a schema as a dict. For a Pydantic model: Model.model_json_schema().")
    if fault := schema_fault(schema):
        raise ValueError(f"That is not a JSON schema: {fault}")
    parts = Schema(schema).parts
    holders = {steps[:length] for steps in parts for length in range(len(steps) + 1)}
    places = {}
    for steps, part in parts.items():
        lines = []
        for keyword, value in sorted(part.items()):
            if (*steps, keyword) not in holders:
                lines.append(f"{keyword}: {json.dumps(value, ensure_ascii=False)}")
        places[".".join(steps) or "(top level)"] = lines
    return places


def _lines(lines: list[str], changed: list[str], sign: str, colour: str) -> str:
    shown = ""
    for line in lines:
        shown += _marked(f"{sign} {line}", colour) if line in changed else _marked(line, "")
    return f'<div style="font-family:monospace">{shown}</div>'


def _marked(words: str, colour: str) -> str:
    edge = f"{colour};background:{colour}22" if colour else "transparent"
    return f'<div style="padding:1px 6px;border-left:3px solid {edge}">{escape(words)}</div>'


def _table(headings: list[str], rows: list[list[str]]) -> str:
    """The headings are text, and the cells are HTML."""
    head = "".join(f'<th style="{_CELL}">{escape(heading)}</th>' for heading in headings)
    body = ""
    for row in rows:
        cells = "".join(f'<td style="{_CELL}">{cell}</td>' for cell in row)
        body += f'<tr style="background:none">{cells}</tr>'
    style = "width:100%;min-width:520px;margin:0;table-layout:fixed;border-collapse:collapse"
    return (
        f'<div style="overflow-x:auto"><table style="{style}"><tr>{head}</tr>{body}</table></div>'
    )
