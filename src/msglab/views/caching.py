"""The views of lesson 07: what the cache did, where two requests part, and what it is worth."""

import json
from collections.abc import Iterable, Mapping
from itertools import accumulate, groupby
from typing import Any

import ipywidgets as w
from anthropic.types import Message
from matplotlib.figure import Figure

from ..api.body import load_body
from ..api.models import AS_OF, DEFAULT, MODELS, cost
from ..api.prefix import LIFETIMES, Prefix, Segment
from .findings import explain_cache
from .markup import BLUE, GREEN, GREY, ORANGE, RED, escape
from .output import INK, PIXELS, Html, Panel, canvas, chart, labels, legend

KINDS = {"read": (GREEN, ""), "written": (ORANGE, "///"), "plain": ("#B8B8B8", "")}
MOST_ROWS, REQUESTS = 24, 12


def input_counts(reply: Message) -> tuple[int, int, int]:
    """Tokens read, written and plain."""
    usage = reply.usage
    read, written = usage.cache_read_input_tokens, usage.cache_creation_input_tokens
    return read or 0, written or 0, usage.input_tokens


def sources(replies: Iterable[Message]) -> set[str]:
    return {"simulated" if reply.id.startswith("msg_sim") else "live" for reply in replies}


@chart
def cache_chart(
    replies: Iterable[Message] | Mapping[str, Message], title: str = "Where the input tokens went"
) -> tuple[Figure, str]:
    """A bar for each reply, from a list of them or a dict of them by their labels."""
    if isinstance(replies, Iterable) and not isinstance(replies, Mapping):
        replies = {f"request {n}": reply for n, reply in enumerate(replies, 1)}
    given = list(replies.items()) if isinstance(replies, Mapping) else []
    if not given or not all(isinstance(reply, Message) for _, reply in given):
        raise TypeError("Give a list of replies from messages.create(), or a dict of them.")
    rows = {name: input_counts(reply) for name, reply in given[:MOST_ROWS]}
    if len(given) > len(rows):
        title += f" (first {len(rows)} of {len(given)})"
    height = 1.3 + 0.4 * len(rows)
    figure, axes = canvas(title, sources(reply for _, reply in given), height, left=1.7)
    bars = []
    for i, (colour, hatch) in enumerate(KINDS.values()):
        widths, lefts = [c[i] for c in rows.values()], [sum(c[:i]) for c in rows.values()]
        style: dict[str, Any] = {"color": colour, "hatch": hatch, "edgecolor": "white", "lw": 0}
        bars.append(axes.barh(range(len(rows)), widths, 0.62, lefts, **style))
    notes = []
    for row, (name, counts) in enumerate(rows.items()):
        words = ", ".join(f"{n:,} {kind}" for kind, n in zip(KINDS, counts, strict=True) if n)
        at = (sum(counts), row)
        axes.annotate(words, at, (6, 0), textcoords="offset points", va="center", color=INK)
        notes.append(f"{name}: {words}")
    longest = max(1, *map(sum, rows.values()))
    axes.set_xticks([tick for tick in axes.get_xticks() if 0 <= tick <= 1.1 * longest])
    axes.set_xlim(0, 1.65 * longest)  # room for the figures
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.set_xlabel("input tokens")
    axes.set_yticks(range(len(rows)), labels(rows))
    axes.set_ylim(len(rows) - 0.5, -0.5)
    legend(axes, bars, KINDS)
    return figure, f"{title}. {'; '.join(notes)}."


def prefix_diff(before: object, after: object, elapsed: float = 0) -> Html:
    """Two requests as the cache reads them, block by block, above `explain_cache`'s verdict."""
    verdict = explain_cache(before, after, elapsed)  # which also refuses what is not a request
    old, new = (Prefix(json.loads(json.dumps(load_body(body)[0]))) for body in (before, after))
    _, changed = old.first_difference(new) or (None, None)
    rows = "".join(
        f'<div style="display:flex;gap:4px;flex-wrap:wrap;margin:4px 0">'
        f'<b style="width:4.5em;align-self:center">{name}</b>{strip}</div>'
        for name, strip in (
            ("first", _strip(old, 0, None)),
            ("second", _strip(new, verdict.read_tokens, changed)),
        )
    )
    key = (
        '<div style="font-size:0.85em;opacity:0.75">◆ marker, ≠ first difference. '
        "Worked out from the two requests, starting from an empty cache; not measured.</div>"
    )
    html = f'<div style="max-width:{PIXELS}px">{rows}{key}{verdict._repr_html_()}</div>'
    return Html(html, repr(verdict))


def _strip(prefix: Prefix, read: int, changed: Segment | None) -> str:
    """A box for each block, with the tail of a long run of like blocks folded into one."""
    stored = max((entry.tokens for entry in prefix.entries), default=0)

    def look(segment: Segment) -> tuple[str, str]:
        tokens = segment.tokens
        kind = "read" if 0 < read >= tokens else "written" if 0 < stored >= tokens else "plain"
        return kind, " ≠" * (segment is changed) + " ◆" * bool(segment.ttl)

    boxes = []
    shown = (segment for segment in prefix.segments if segment.is_block or segment is changed)
    for (kind, signs), run in groupby(shown, look):
        paths, colour = [segment.path for segment in run], KINDS[kind][0]
        if len(paths) > 6 and not signs:
            paths[4:] = [f"{len(paths) - 4} more blocks"]
        edge = f"2px dashed {RED}" if "≠" in signs else f"2px solid {colour}"
        boxes += [
            f'<span style="border:{edge};background-color:{colour}30;border-radius:4px;'
            f'padding:2px 7px;line-height:1.35;font-size:0.9em">{escape(path)}<b>{signs}</b>'
            f"<br><i>{kind}</i></span>"
            for path in paths
        ]
    return "".join(boxes)


def running_costs(model: str, prefix: int, reply: int, minutes: float) -> dict[str, list[float]]:
    """Cents spent after each of REQUESTS requests that share a prefix and come `minutes` apart."""
    plain = {"input_tokens": prefix}
    plans = {"no cache": [plain] * REQUESTS}
    for name, ttl in (("5-minute cache", "5m"), ("1-hour cache", "1h")):
        write = {"input_tokens": 0, "cache_creation": {f"ephemeral_{ttl}_input_tokens": prefix}}
        read = {"input_tokens": 0, "cache_read_input_tokens": prefix}
        usages: list[Any] = [write] + [read if 60 * minutes < LIFETIMES[ttl] else write] * REQUESTS
        too_short = prefix < MODELS[model].min_cache_tokens
        plans[name] = plans["no cache"] if too_short else usages[:REQUESTS]
    return {
        name: list(accumulate(100 * cost(u | {"output_tokens": reply}, model) for u in plan))
        for name, plan in plans.items()
    }


@chart
def _cost_chart(model: str, prefix: int, reply: int, minutes: float) -> tuple[Figure, str]:
    title = f"The bill on {model}"
    figure, axes = canvas(title, [f"Calculated from the prices of {AS_OF}"], left=0.9)
    costs, x, lines = running_costs(model, prefix, reply, minutes), range(1, REQUESTS + 1), []
    styles = [(GREY, "s-"), (GREEN, "o--"), (BLUE, "^:")]
    for cents, (colour, style) in zip(costs.values(), styles, strict=True):
        lines += axes.plot(x, cents, style, color=colour, ms=5)
    base = costs["no cache"][-1]
    names = [f"{name} ({cents[-1] / base:.0%})" for name, cents in costs.items()]
    notes = [f"{name} {cents[-1]:.2f} cents" for name, cents in costs.items()]
    if prefix < (minimum := MODELS[model].min_cache_tokens):
        notes.append(f"Nothing is cached: this model's minimum is {minimum:,} tokens")
        axes.text(0.02, 0.92, notes[-1], transform=axes.transAxes, color=INK)
    axes.set_xticks(x)
    axes.set_xlabel(f"requests sent, {minutes:g} min apart")
    axes.set_ylabel("US cents so far")
    axes.set_ylim(bottom=0)
    axes.grid(axis="y")
    legend(axes, lines, names)
    sizes = f"{REQUESTS} requests with a prefix of {prefix:,} tokens and a reply of {reply:,}"
    return figure, f"{title}, for {sizes}, {minutes:g} min apart. {'; '.join(notes)}."


def cache_explorer(model: str = DEFAULT.id) -> Panel:
    """The running cost of a shared prefix: not cached, cached for five minutes, and for an hour."""
    cost({"input_tokens": 0}, model)  # an unknown model gets its message

    def slider(name: str, options: list[int], value: int) -> w.Widget:
        choices = [(f"{option:,}", option) for option in options]
        return w.SelectionSlider(
            options=choices, value=value, description=name, continuous_update=False, **looks
        )

    looks = {"style": {"description_width": "115px"}, "layout": {"width": "360px"}}
    names = list(dict.fromkeys(row.id for row in MODELS.values()))
    controls = [
        w.Dropdown(options=names, value=MODELS[model].id, description="Model", **looks),
        slider("Prefix tokens", [300, 1000, 3000, 10_000, 30_000, 90_000], 3000),
        slider("Reply tokens", [0, 50, 200, 1000, 4000], 50),
        slider("Minutes apart", [1, 2, 4, 6, 10, 30, 55, 65, 120], 1),
    ]
    still = _cost_chart(*(control.value for control in controls))
    picture = w.HTML(still.html)

    def update(_: object) -> None:
        picture.value = _cost_chart(*(control.value for control in controls)).html

    for control in controls:
        control.observe(update, "value")
    parts = [w.HBox(controls, layout={"flex_flow": "row wrap"}), picture]
    return Panel(w.VBox(parts, layout={"max_width": f"{PIXELS}px"}), still)
