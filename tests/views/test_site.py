from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from nbformat import v4

from msglab import views
from msglab.course.site import write_site


def prose(text):
    return v4.new_notebook(cells=[v4.new_markdown_cell(text)])


def read(name):
    return BeautifulSoup(Path("site", name).read_text(encoding="utf-8"), "html.parser")


def links(name):
    return {a.text: a["href"] for a in read(name).select("main a:not(.anchor-link)")}


def test_links_reach_their_pages():
    Path("docs").mkdir()
    Path("docs/a b.md").write_text("# Sheet\n[back](../book/first.ipynb)", encoding="utf-8")
    first = prose(
        "[spaced](my%20notes.ipynb#End) [dotted](./보리.ipynb) [absent](other.ipynb) "
        "[sheet](../docs/a%20b.md#Sheet) [lost](none.md) [web](https://example.com/x.ipynb)"
    )
    notebooks = {"first": first, "my notes": prose("# Mine & <i>yours</i>"), "보리": prose("Tea")}
    write_site(notebooks, Path("site"), {"first": Path("book")})
    assert links("first.html") == {
        "spaced": "my%20notes.html#End",
        "dotted": "%EB%B3%B4%EB%A6%AC.html",
        "absent": "index.html",
        "sheet": "a%20b.html#Sheet",
        "web": "https://example.com/x.ipynb",
    }
    assert links("a b.html") == {"back": "first.html"}
    assert read("my notes.html").title.text == "Mine & yours"


def test_a_player_has_its_still_and_its_script_and_text_cannot_end_the_script():
    player = views.step_through([{"role": "user", "content": "</script><b>bold</b>"}])
    data, metadata = player._repr_mimebundle_()
    cell = v4.new_code_cell(outputs=[v4.new_output("display_data", data, metadata=metadata)])
    write_site({"page": v4.new_notebook(cells=[cell])}, Path("site"))
    [script] = read("page.html").select("script")
    assert data["application/javascript"] in script.string
    assert "</script><b>bold</b>" in script.previous_sibling.text


def test_a_notebook_may_not_replace_the_index():
    with pytest.raises(ValueError, match="Rename it"):
        write_site({"index": prose("Hello")}, Path("site"))
