"""Executed notebooks as a static site that needs no network and no kernel."""

import html
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote, urlsplit

from bs4 import BeautifulSoup, Tag
from nbconvert import HTMLExporter
from nbformat import v4
from pygments.formatters import HtmlFormatter

from .editions import Notebook

SCRIPT = "application/javascript"
_ABOUT = (
    "The replays and sliders play here. To run the code, or to use a control that calls Python, "
    "open the notebooks in Jupyter."
)


@dataclass
class Page:
    name: str
    title: str
    body: BeautifulSoup
    home: Path  # the folder that its relative links start from


def write_site(
    notebooks: Mapping[str, Notebook], folder: Path, homes: Mapping[str, Path] | None = None
) -> None:
    """A page for each notebook and for each Markdown file that one links to, and an index.

    `homes` has the folder that each notebook lies in. The default is the current one.
    """
    if "index" in notebooks:
        raise ValueError("A notebook called index would replace the site's index. Rename it.")
    exporter = HTMLExporter(template_name="basic", embed_images=True)
    lessons = []
    for name, notebook in notebooks.items():
        lessons.append(_page(name, notebook, (homes or {}).get(name, Path()), exporter))
    documents = _linked_documents(lessons, exporter)

    folder.mkdir(parents=True, exist_ok=True)
    for page in [*lessons, *documents.values()]:
        _point_links_at_pages(page, set(notebooks), documents)
    for before, page, after in zip([None, *lessons], lessons, [*lessons[1:], None], strict=False):
        _write_page(folder, page, _nav(before, after))
    for page in documents.values():
        _write_page(folder, page, _nav(None, None))
    items = "".join(f"<li>{_link(page)}</li>" for page in lessons)
    _write(folder / "index.html", "msglab", f"<h1>msglab</h1><p>{_ABOUT}</p><ul>{items}</ul>")


def _page(name: str, notebook: Notebook, home: Path, exporter: HTMLExporter) -> Page:
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if markup := _output_as_html(output):
                output.data = {"text/html": markup}
    markup, _ = exporter.from_notebook_node(notebook, {"metadata": {"path": str(home)}})
    body = BeautifulSoup(markup, "html.parser")
    for table in body.select(".text_cell table"):
        _let_stack(table)
    heading = body.select_one(".text_cell h1")
    return Page(name, heading.get_text().removesuffix("¶") if heading else name, body, home)


def _output_as_html(output: Notebook) -> str | None:
    """What the template would get wrong: it drops a picture's description, and a script's still."""
    data = output.get("data", {})
    still: str | None = data.get("text/html")
    if still is None and "image/png" in data:
        about = output.metadata.get("image/png", {})
        alt = html.escape(about.get("alt") or data.get("text/plain", "A picture"))
        width = f' width="{int(about["width"])}"' if "width" in about else ""
        source = html.escape(data["image/png"].strip())
        still = f'<img src="data:image/png;base64,{source}" alt="{alt}"{width}>'
    if SCRIPT not in data:
        return still
    # As in JupyterLab, the script is given the `element` that it may fill.
    code = re.sub("</(?=script)", r"<\\/", data[SCRIPT], flags=re.IGNORECASE)
    call = f"(function (element) {{\n{code}\n}})(document.currentScript.previousElementSibling);"
    return f"<div>{still or ''}</div><script>{call}</script>"


def _let_stack(table: Tag) -> None:
    """Prepare a table that is too wide for a phone, where site.css shows it a row at a time."""
    columns = [cell.get_text().strip() for cell in table.select("thead th")]
    if len(columns) < 3:
        return
    table["class"] = "stacked"
    for row in table.select("tbody tr"):
        for cell, column in zip(row.select("td"), columns, strict=False):
            if column:
                cell["data-column"] = column


def _local_links(page: Page) -> Iterator[tuple[Tag, PurePosixPath, str]]:
    """Each link to a file, with that file's path and the place in it."""
    for link in page.body.select("a[href]"):
        address = str(link["href"])
        if not re.match(r"\w[\w+.-]*:|//|#|$", address):
            parts = urlsplit(address)
            yield link, PurePosixPath(unquote(parts.path)), parts.fragment


def _linked_documents(lessons: list[Page], exporter: HTMLExporter) -> dict[Path, Page]:
    documents: dict[Path, Page] = {}
    taken = {"index", *(page.name for page in lessons)}
    for page in lessons:
        for _, target, _ in _local_links(page):
            path = (page.home / target).resolve()
            if path.suffix != ".md" or not path.is_file() or path in documents:
                continue
            name = path.stem
            while name in taken:
                name += "_"
            taken.add(name)
            prose = v4.new_markdown_cell(path.read_text(encoding="utf-8"), id="prose")
            documents[path] = _page(name, v4.new_notebook(cells=[prose]), path.parent, exporter)
    return documents


def _point_links_at_pages(page: Page, notebooks: set[str], documents: dict[Path, Page]) -> None:
    for link, target, place in _local_links(page):
        anchor = f"#{place}" if place else ""
        document = documents.get((page.home / target).resolve())
        if document:
            link["href"] = f"{quote(document.name)}.html{anchor}"
        elif target.suffix == ".ipynb" and target.stem in notebooks:
            link["href"] = f"{quote(target.stem)}.html{anchor}"
        elif target.suffix == ".ipynb":
            link["href"] = "index.html"
        elif target.suffix != ".html":
            link.unwrap()  # its file is not on the site, so it would lead nowhere


def _link(page: Page, words: str = "{}", rel: str = "bookmark") -> str:
    return (
        f'<a rel="{rel}" href="{quote(page.name)}.html">{words.format(html.escape(page.title))}</a>'
    )


def _nav(before: Page | None, after: Page | None) -> str:
    previous = _link(before, "← Previous: {}", "prev") if before else "<span></span>"
    following = _link(after, "Next: {} →", "next") if after else "<span></span>"
    return f'<nav>{previous}<a href="index.html">Index</a>{following}</nav>'


def _write_page(folder: Path, page: Page, nav: str) -> None:
    _write(folder / f"{page.name}.html", page.title, f"{nav}<main>{page.body}</main>{nav}")


def _write(path: Path, title: str, body: str) -> None:
    layout = Path(__file__).with_name("site.css").read_text(encoding="utf-8")
    light = HtmlFormatter().get_style_defs(".highlight")
    dark = HtmlFormatter(style="github-dark").get_style_defs(".highlight")
    css = f"{light}\n@media (prefers-color-scheme: dark) {{\n{dark}\n}}\n{layout}"
    page = (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{html.escape(title)}</title><style>{css}</style></head><body>{body}</body></html>\n"
    )
    path.write_text(page, encoding="utf-8")
