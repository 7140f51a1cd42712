"""Text into HTML, so that it stays text."""

import html
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

PIXELS = 760  # the width of a view
TITLE = "Characters as they arrive"
_SOURCES = {
    "simulated": "Simulated: times and tokens are estimates",
    "recorded": "Recorded",
    "live": "Live",
}


def escape(text: object) -> str:
    """Neither tags nor mathematics: Jupyter typesets $x$ and \\(x\\) unless a tag divides them."""
    printable = str(text).encode("utf-8", "backslashreplace").decode("utf-8")
    return re.sub(r"[$\\]", r"<span>\g<0></span>", html.escape(printable))


def prose(text: str) -> str:
    """Like `escape`, with `backticks` shown as code."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))


def card(colour: str, heading: str, *lines: str) -> str:
    """A box with a coloured edge. It takes HTML, and inherits the theme's text colour."""
    body = "".join(f'<div style="margin-top:3px">{line}</div>' for line in lines if line)
    return (
        f'<div style="border-left:4px solid {colour};padding:6px 12px;margin:6px 0;'
        f'line-height:1.5;overflow-wrap:anywhere;background-color:rgba(128,128,128,0.08)">'
        f"<b>{heading}</b>{body}</div>"
    )


def framed(title: str, source: str, body: str) -> str:
    """A view's title, where its data came from, and its body. The title and the body are HTML."""
    return (
        f'<div style="max-width:{PIXELS}px;line-height:1.45;overflow-wrap:anywhere">'
        '<div style="display:flex;flex-wrap:wrap;justify-content:space-between;gap:0 12px;margin:4px 0">'
        f'<b>{title}</b><small style="opacity:0.75">{escape(source_note([source]))}</small></div>'
        f"{body}</div>"
    )


def shortened(text: str, most: int) -> str:
    """Cut in the middle, since names that are alike tend to differ at one end."""
    if len(text) <= most:
        return text
    half = (most - 1) // 2
    return f"{text[: most - 1 - half]}…{text[-half:]}"


def some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def source_note(sources: Iterable[str]) -> str:
    kinds = sorted(set(sources))
    return _SOURCES.get(kinds[0], kinds[0]) if len(kinds) == 1 else " and ".join(kinds).capitalize()


@cache
def static(name: str) -> str:
    """A style sheet or a script."""
    return (Path(__file__).parent / "static" / name).read_text(encoding="utf-8")


# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY = "#CC79A7", "#56B4E9", "#8A8A8A"
