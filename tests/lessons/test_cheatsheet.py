"""The cheat sheet's code runs from the top, and does what the page says."""

import re
import time
from pathlib import Path
from typing import get_args

from anthropic.types import StopReason

import msglab

PAGE = (Path(__file__).parents[2] / "notebooks" / "cheatsheet.md").read_text(encoding="utf-8")


def test_the_examples_run_in_order(monkeypatch, capsys):
    sim = msglab.Simulator(realtime=False, strict=True)
    monkeypatch.setattr(msglab, "connect", sim.client)
    monkeypatch.setattr(time, "sleep", sim.advance)

    names = {}
    for example in re.findall(r"^```python\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL):
        exec(example, names)

    printed = capsys.readouterr().out
    assert printed.count("A lighthouse warns ships") == 2, "once whole, and once streamed"
    assert names["reply"].content[-1].text == "The tool says that the sum is 42."
    assert "{'a': 19, 'b': 23}" in printed
    assert names["usage"].cache_read_input_tokens > 0
    assert "first succeeded" in printed


def test_every_stop_reason_of_the_sdk_is_in_the_table():
    assert [reason for reason in get_args(StopReason) if f"`{reason}`" not in PAGE] == []
