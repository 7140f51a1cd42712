"""Executed notebooks as a static site that needs no network."""

import html
import re
from pathlib import Path
from urllib.parse import quote

from nbconvert import HTMLExporter
from pygments.formatters import HtmlFormatter

from .editions import Notebook

_CSS = """
body { max-width: 820px; margin: auto; padding: 16px; color: #222; background: #fff;
       font: 16px/1.6 system-ui, sans-serif }
nav { display: flex; justify-content: space-between; gap: 24px; margin: 16px 0 }
a { color: #0062a0 } img { max-width: 100% } h1, h2, h3 { line-height: 1.25; margin-top: 1.6em }
pre { font-size: 13px; line-height: 1.4; white-space: pre-wrap; overflow-wrap: anywhere }
code { font-size: 0.88em } pre code { font-size: 1em }
.highlight pre { padding: 10px; border: 1px solid #ddd; border-radius: 4px }
.output_area { margin: 8px 0; font-size: 14px; overflow-x: auto } .prompt, .anchor-link { display: none }
blockquote { margin: 16px 0; padding: 1px 16px; border-left: 4px solid #56b4e9; background: #f2f9fd }
table { border-collapse: collapse; border: 0 } td, th { padding: 4px 10px; border: 1px solid #ddd; text-align: left }
"""


def write_site(notebooks: dict[str, Notebook], folder: Path) -> None:
    if "index" in notebooks:
        raise ValueError("A notebook called index would replace the site's index. Rename it.")
    folder.mkdir(parents=True, exist_ok=True)
    exporter, names = HTMLExporter(template_name="basic"), list(notebooks)
    titles = {name: _title(notebook) or name for name, notebook in notebooks.items()}

    def link(name: str, before: str = "", after: str = "", rel: str = "bookmark") -> str:
        return f'<a rel="{rel}" href="{quote(name)}.html">{before}{html.escape(titles[name])}{after}</a>'

    for i, (name, notebook) in enumerate(notebooks.items()):
        body, _ = exporter.from_notebook_node(_with_alt_text(notebook))
        body = re.sub(
            r'href="([^"/]+)\.ipynb',
            lambda found: f'href="{found[1] if found[1] in notebooks else "index"}.html',
            body,
        )
        previous = link(names[i - 1], before="← Previous: ", rel="prev") if i else "<span></span>"
        following = "<span></span>"
        if i + 1 < len(names):
            following = link(names[i + 1], "Next: ", " →", rel="next")
        nav = f'<nav>{previous}<a href="index.html">Index</a>{following}</nav>'
        _write_page(folder / f"{name}.html", titles[name], f"{nav}<main>{body}</main>{nav}")
    items = "".join(f"<li>{link(name)}</li>" for name in names)
    about = "A course on the Claude Messages API. Widgets are stills here; in JupyterLab they move."
    _write_page(folder / "index.html", "msglab", f"<h1>msglab</h1><p>{about}</p><ul>{items}</ul>")


def _title(notebook: Notebook) -> str | None:
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    heading = re.search(r"^# (.+)", prose, re.MULTILINE)
    return heading[1] if heading else None


def _with_alt_text(notebook: Notebook) -> Notebook:
    """Each picture as an img of our own, since the template would drop its description."""
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        if png := output.get("data", {}).get("image/png"):
            about = output.metadata.get("image/png", {})
            alt = html.escape(about.get("alt") or output.data.get("text/plain", "A picture"))
            width = f' width="{int(about["width"])}"' if "width" in about else ""
            source = html.escape(png.strip())
            output.data = {
                "text/html": f'<img src="data:image/png;base64,{source}" alt="{alt}"{width}>'
            }
    return notebook


def _write_page(path: Path, title: str, body: str) -> None:
    css = _CSS + HtmlFormatter().get_style_defs(".highlight")
    page = (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{html.escape(title)}</title><style>{css}</style></head><body>{body}</body></html>\n"
    )
    path.write_text(page, encoding="utf-8")
