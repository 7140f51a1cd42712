"""Broken tool input: where it went wrong, and what different readers make of a cut."""

import json
from collections.abc import Callable, Mapping
from typing import NamedTuple

import ipywidgets as w

from ..stream.tool_input import ToolInput, read_tool_input
from .lanes import Traces, named
from .markup import GREEN, GREY, ORANGE, RED, card, escape
from .output import PIXELS, Html, Panel, source_note

CONTEXT = 70  # characters shown on each side of a fault
MOST_CHARACTERS = 400  # every cut is read in advance, by every reader
_COLOURS = {"complete": GREEN, "schema_mismatch": ORANGE, "truncated": RED, "invalid": RED}
_UNSEEN = {"\n": "‹new line›", "\t": "‹tab›"}  # not \n, which would look like a legal escape
_MARK = f"background-color:rgba(213,94,0,0.3);border-bottom:3px solid {RED};font-weight:bold"


def fault_gallery(traces: Traces) -> Html:
    """A card for each call: its raw input with the offending character marked, and the verdict."""
    traces = named(traces)
    cards, notes = [], []
    for title, trace in traces.items():
        if not trace.tool_inputs:
            cards.append(card(GREY, escape(title), "This reply holds no tool call."))
            notes.append(f"{title}: no call")
        for call in trace.tool_inputs:
            name = f"{title}, block {call.index}" if len(trace.tool_inputs) > 1 else title
            heading = f'{escape(name)} <span style="font-weight:normal">· {call.status}</span>'
            cards.append(card(_COLOURS[call.status], heading, _excerpt(call), _verdict(call)))
            where = "" if call.offset is None else f" at offset {call.offset}"
            notes.append(f"{name}: {call.status}{where}")
    note = source_note(trace.source for trace in traces.values())
    return Html(_framed(cards, note), f"Tool inputs. {'; '.join(notes)}.")


def _excerpt(call: ToolInput) -> str:
    raw = call.raw
    at = len(raw) if call.status == "truncated" else call.offset
    if at is None:
        return _code(_visible(raw[: 2 * CONTEXT]) + "…" * (len(raw) > 2 * CONTEXT))
    start, end = max(0, at - CONTEXT), at + 1 + CONTEXT
    before = "…" * (start > 0) + _visible(raw[start:at])
    after = _visible(raw[at + 1 : end]) + "…" * (len(raw) > end)
    return _code(before + _marked(raw[at : at + 1] or "‹cut›") + after)


def _verdict(call: ToolInput) -> str:
    held = "" if call.runnable else f"It is whole, but stop_reason is {call.stop_reason}."
    warnings = [f"Warning: {warning}." for warning in call.warnings]
    return escape(" ".join([call.problem or held or "The tool may run.", *warnings]))


class _Reading(NamedTuple):
    colour: str
    verdict: str
    detail: str


def cut_anywhere(text: str, readers: Mapping[str, Callable[[str], object]]) -> Panel:
    """A slider that cuts `text`, a tool's input, and shows what each reader does with the rest.

    A reader takes the text up to the cut and streams it from a simulator. It returns the input
    on which it would run the tool, or raises to refuse. The lesson writes them, on the page.
    """
    if not (isinstance(text, str) and len(text) <= MOST_CHARACTERS):
        raise ValueError(f"Give the input as JSON text, of up to {MOST_CHARACTERS} characters.")
    if (whole := read_tool_input(text, "end_turn")).status != "complete":
        raise ValueError(f"Give a whole JSON object, and let the slider cut it. {whole.problem}")
    if not (isinstance(readers, Mapping) and readers and all(map(callable, readers.values()))):
        raise TypeError('Give the readers as a dict of functions: {"safe reader": read, ...}.')
    cuts = range(1, len(text) + 1)
    readings = {
        name: {cut: _read(reader, text[:cut], whole.value) for cut in cuts}
        for name, reader in readers.items()
    }
    wrong = {name: [n for n in cuts if read[n].colour == RED] for name, read in readings.items()}
    tally = {
        name: f"runs on the wrong input after {len(bad)} of {len(text) - 1} cuts"
        for name, bad in wrong.items()
    }
    overview = [
        f'<div style="margin-top:8px">{escape(name)}: {tally[name]}{", marked here" * bool(bad)}</div>'
        + _code("".join((_marked if n in bad else _visible)(text[n - 1]) for n in cuts)) * bool(bad)
        for name, bad in wrong.items()
    ]

    def page(cut: int) -> str:
        lost = f'{_marked("‹cut›")}<s style="opacity:0.55">{_visible(text[cut:])}</s>'
        parts = [_code(_visible(text[:cut]) + lost * (cut < len(text)))]
        for name, read in readings.items():
            colour, verdict, detail = read[cut]
            parts.append(card(colour, escape(f"{name}: {verdict}"), _code(_visible(detail))))
        return _framed(parts + overview, source_note(["simulated"]))

    start = max((n for bad in wrong.values() for n in bad), default=len(text) // 2)
    slider = w.IntSlider(
        start,
        min=1,
        max=len(text),
        description="Characters that arrive",
        style={"description_width": "initial"},
        layout={"width": "auto"},
    )
    shown = w.HTML(page(start))
    slider.observe(lambda change: setattr(shown, "value", page(change["new"])), "value")
    alt = "; ".join(f"{name} {summary}" for name, summary in tally.items())
    still = Html(page(start), f"An input cut at every character: {alt}.")
    return Panel(w.VBox([slider, shown], layout={"max_width": f"{PIXELS}px"}), still)


def _read(reader: Callable[[str], object], text: str, meant: object) -> _Reading:
    try:
        value = reader(text)
    except Exception as error:
        cause = str(error).partition("\n")[0][:200]
        return _Reading(GREY, "runs nothing", f"{type(error).__name__}: {cause}")
    shown = json.dumps(value, ensure_ascii=False, default=repr)
    if value == meant:
        return _Reading(GREEN, "runs on the whole input", shown)
    return _Reading(RED, "runs on the wrong input", shown)


def _visible(text: str) -> str:
    return escape(
        "".join(c if c.isprintable() else _UNSEEN.get(c, f"‹U+{ord(c):04X}›") for c in text)
    )


def _marked(text: str) -> str:
    return f'<span style="{_MARK}">{_visible(text)}</span>'


def _code(html: str) -> str:
    font = "font-family:var(--jp-code-font-family,monospace);font-size:13px;line-height:1.7"
    return f'<div style="{font};white-space:pre-wrap;overflow-wrap:anywhere">{html}</div>'


def _framed(parts: list[str], note: str) -> str:
    source = f'<div style="text-align:right;font-size:11px;opacity:0.7">{escape(note)}</div>'
    return f'<div style="max-width:{PIXELS}px">{source}{"".join(parts)}</div>'
