"""What a view returns: a picture, a piece of HTML, or a widget with a still behind it."""

import base64
import io
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, Self

import matplotlib.style
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

from .markup import PIXELS as PIXELS
from .markup import escape, shortened
from .markup import source_note as source_note

if TYPE_CHECKING:
    import ipywidgets

P = ParamSpec("P")
Bundle = tuple[dict[str, Any], dict[str, Any]]
INCHES, DPI = 8, 150  # drawn larger than it is shown, to stay sharp
INK, FAINT = "#222222", "#666666"
_OTHER_SCRIPTS = (  # for what DejaVu Sans lacks, above all Korean, Chinese and Japanese
    *("Noto Sans CJK KR", "Noto Sans CJK JP", "Noto Sans KR", "NanumGothic", "WenQuanYi Zen Hei"),
    *("Apple SD Gothic Neo", "AppleGothic", "Hiragino Sans", "Arial Unicode MS"),  # macOS
    *("Malgun Gothic", "Microsoft YaHei", "Yu Gothic"),  # Windows
)
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a learner's $x$ is not mathematics
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": FAINT,
    "axes.axisbelow": True,
    "grid.color": "#E8E8E8",
    "legend.frameon": False,
}


@dataclass(repr=False)
class Picture:
    """A chart as a PNG. Its white ground keeps it legible in the dark theme."""

    png: bytes
    alt: str
    figure: Figure

    @property
    def html(self) -> str:
        alt = escape(self.alt).replace("<span>", "").replace("</span>", "")
        source = f"data:image/png;base64,{base64.b64encode(self.png).decode()}"
        style = f"display:block;width:100%;max-width:{PIXELS}px"
        caption = f"<p><small>{escape(self.alt)}</small></p>" if self._lacks_glyphs() else ""
        return f'<img src="{source}" alt="{alt}" style="{style}">{caption}'

    def _lacks_glyphs(self) -> bool:
        """Then its words go underneath too, since the reader's browser may have the font."""
        return not all(map(_has_glyph, self.alt))

    def save(self, path: str | Path) -> None:
        Path(path).write_bytes(self.png)

    def with_note(self, note: str) -> Self:
        """With a line underneath. It is in the picture, as some viewers show nothing else."""
        chart = Image.open(io.BytesIO(self.png))
        image = Image.new("RGB", (chart.width, chart.height + 36), "white")
        image.paste(chart)
        font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 19)
        ImageDraw.Draw(image).text((18, chart.height + 4), note, FAINT, font)
        return replace(self, png=_as_png(image), alt=f"{self.alt} {note}")

    def __repr__(self) -> str:
        return f"<Picture: {self.alt}>"

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        data = {"image/png": base64.b64encode(self.png).decode(), "text/plain": repr(self)}
        data["text/html"] = self.html  # JupyterLab gives a bare PNG no alt text
        return data, {"image/png": {"width": PIXELS, "alt": self.alt}}


@dataclass(repr=False)
class Html:
    """A view that is mostly someone's text, which the browser sets better than a chart can."""

    html: str
    alt: str

    def with_note(self, note: str) -> Self:
        return replace(self, html=f"{self.html}<p><small>{escape(note)}</small></p>")

    def __repr__(self) -> str:
        return f"<Html: {self.alt}>"

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        return {"text/html": self.html, "text/plain": repr(self)}, {}


@dataclass(repr=False)
class Panel:
    """One output that is the widget where there is a kernel, and the still where there is none.

    Use it only for controls that must call Python. A `Player` needs no kernel.
    """

    widget: "ipywidgets.Widget"
    still: Picture | Html

    def __repr__(self) -> str:
        return f"<Widget: {self.still.alt}>"

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        note = "This is a still. To use its controls, run this cell in Jupyter."
        data, metadata = self.still.with_note(note)._repr_mimebundle_()
        return self.widget._repr_mimebundle_() | data, metadata


def chart(draw: Callable[P, tuple[Figure, str]]) -> Callable[P, Picture]:
    """Decorate a function that returns a figure and its alt text."""

    @wraps(draw)
    def picture(*args: P.args, **kwargs: P.kwargs) -> Picture:
        with matplotlib.style.context(["default", _STYLE, {"font.family": list(_fonts())}]):
            figure, alt = draw(*args, **kwargs)
            _make_room_for_labels(figure.axes[0])
            _make_room_for_legend(figure.axes[0])
            raw = io.BytesIO()
            figure.savefig(raw, format="rgba", dpi=DPI)
        image = Image.frombytes("RGBA", figure.canvas.get_width_height(), raw.getvalue())
        return Picture(_as_png(image), alt, figure)

    return picture


def _as_png(image: Image.Image) -> bytes:
    png = io.BytesIO()  # a palette makes the stored notebooks a third of the size
    image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(png, "PNG")
    return png.getvalue()


def _make_room_for_labels(axes: Axes) -> None:
    """A learner's labels can be wider than the margin that suits ours."""
    labels, box = axes.yaxis.get_tightbbox(), axes.get_position()
    if labels and labels.x0 < 0:
        more = (8 - labels.x0) / (INCHES * DPI)
        axes.set_position((box.x0 + more, box.y0, box.width - more, box.height))


def _make_room_for_legend(axes: Axes) -> None:
    """Many or long names make a legend of several rows, which would run into the title."""
    key, box = axes.get_legend(), axes.get_position()
    if key:
        height = axes.figure.bbox.height
        overlap = (key.get_window_extent().y1 + 0.28 * DPI - height) / height
        lower = min(max(overlap, 0), box.height / 2)
        axes.set_position((box.x0, box.y0, box.width, box.height - lower))


def canvas(
    title: str, sources: Iterable[str], height: float = 3.6, left: float = 0.8, below: float = 0.55
) -> tuple[Figure, Axes]:
    """A titled figure that says where its data came from. Sizes and margins are in inches."""
    figure = Figure(figsize=(INCHES, round(height, 1)), dpi=DPI)
    width = INCHES - left - 0.25
    axes = figure.add_axes(
        (left / INCHES, below / height, width / INCHES, (height - below - 0.6) / height)
    )
    top = 1 - 0.22 / height
    figure.text(0.015, top, label(title, 54), size=11, weight="bold", color=INK)
    figure.text(0.985, top, source_note(sources), size=8, color=FAINT, ha="right")
    return figure, axes


def legend(axes: Axes, handles: list[Any], names: Iterable[str]) -> None:
    """In a row above the plot, where it covers nothing."""
    texts = labels(names, width=44)
    # In characters, with 8 for each sample of the line. About 100 fit in a row.
    widths = [8 + max(map(len, text.split("\n"))) for text in texts]
    columns = len(texts) if sum(widths) <= 100 else 100 // max(widths)
    axes.legend(
        handles,
        texts,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=max(columns, 1),
        borderaxespad=0.1,
        columnspacing=1.2,
    )


def label(text: object, most: int = 30) -> str:
    """Someone's text for a chart. A character that no font has is spelled out, not left a box."""
    shown = "".join(c if c.isprintable() and _has_glyph(c) else ascii(c)[1:-1] for c in str(text))
    return shortened(shown, most)


def labels(names: Iterable[object], width: int = 36) -> list[str]:
    """Labels of up to two lines that can be told apart: if two come out alike, all are numbered."""
    texts = [label(name, 2 * width) for name in names]
    if len(set(texts)) < len(texts):
        texts = [f"{n}. {text}" for n, text in enumerate(texts, 1)]
    return [
        textwrap.fill(text, width if len(text) <= width else len(text) // 2 + 8) for text in texts
    ]


@cache
def _fonts() -> tuple[str, ...]:
    installed = set(font_manager.get_font_names())
    return ("DejaVu Sans", *(name for name in _OTHER_SCRIPTS if name in installed))


@cache
def _has_glyph(char: str) -> bool:
    paths = (font_manager.findfont(font_manager.FontProperties(family=[name])) for name in _fonts())
    return char.isascii() or any(font_manager.get_font(p).get_char_index(ord(char)) for p in paths)
