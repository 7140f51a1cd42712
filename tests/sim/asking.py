"""Requests and replies that the tests of delivery share."""

import msglab

BUFFERED = {"name": "save", "input_schema": {"type": "object"}}
FINE = BUFFERED | {"eager_input_streaming": True}
ARTICLE = {"title": "Tea", "body": "Boil the water. " * 40, "meta": {"words": 120, "tags": ["a"]}}


def ask(prompt="Zzz", **options):
    messages = [{"role": "user", "content": prompt}]
    return {"model": "claude-haiku-5-5", "max_tokens": 4000, "messages": messages} | options


def call(value):
    return {
        "type": "tool_use",
        "name": "save",
        "raw_input" if type(value) is str else "input": value,
    }


def text(words):
    return {"type": "text", "text": words}


def traced(sim, reply, **options):
    sim.queue(reply)
    return msglab.record(sim.client(), **ask(**options))
