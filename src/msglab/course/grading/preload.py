"""Imported once, by the fork server, so that each notebook starts with the slow work done."""

import gc
import os
from pathlib import Path

os.chdir(Path.home())  # the grader's scratch folder, where no .env of the instructor's is found

import jsonschema  # noqa: E402, F401
import pandas  # noqa: E402, F401

import msglab  # noqa: E402
from msglab import views  # noqa: E402

from . import worker  # noqa: E402, F401

# The SDK builds its validators, and matplotlib finds its fonts, on first use.
_client = msglab.Simulator(realtime=False).client()
_request = {
    "model": msglab.MODEL,
    "max_tokens": 99,
    "messages": [{"role": "user", "content": "Hi"}],
}
_client.messages.create(**_request)
views.arrival_chart({"": msglab.record(_client, **_request)})

gc.freeze()  # or each fork would copy all this memory on its first collection
