import os

import pytest
from lab import CHROMIUM, NOTEBOOK, command, jupyterlab, open_lesson
from playwright.sync_api import expect


@pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="no chromium on PATH")
def test_lesson_05_runs_and_its_widgets_move(tmp_path):
    with jupyterlab(tmp_path) as (page, server):
        assert server["hostname"] == "127.0.0.1" and len(server["token"]) > 20
        expect(page.locator(f"{NOTEBOOK} h1")).to_contain_text("Start here")

        notebook = open_lesson(page, "05_tool_streaming")
        command(page, "notebook:run-all-cells")
        replay = notebook.locator(".jp-OutputArea-output", has=page.locator(".widget-play"))
        expect(replay).to_contain_text("fine-grained: 0 characters")
        assert notebook.locator('[data-mime-type="application/vnd.jupyter.stderr"]').count() == 0

        track = replay.locator(".noUi-base")
        track.click(position={"x": track.bounding_box()["width"] * 0.25, "y": 1})
        expect(replay).to_contain_text('{"abstract": "Passers-by')
        expect(replay).to_contain_text("buffered: 0 characters")
        replay.locator(".widget-play button").first.click()
        expect(replay).to_contain_text("buffered: 1,212 characters")

        playground = notebook.locator(".jp-OutputArea-output", has=page.locator("textarea"))
        playground.locator("textarea").fill('{"a": undefined}')
        playground.get_by_text("Stream it").click()
        expect(playground).to_contain_text("Invalid JSON at offset 6")
        playground.locator("textarea").fill('{"<b>제목</b>": "$x$"}')
        playground.get_by_text("Stream it").click()
        expect(playground.locator('img[alt*="<b>제목</b>"]')).to_be_visible()
