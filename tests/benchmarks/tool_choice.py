"""How often a request gets the right tool and the right arguments, and what we add to its time.

With no model in the settings it measures the stand-in. Arguments: files of prompts, by
default those in tool_prompts/.
"""

import json
import sys
import time
from pathlib import Path

import msglab
from msglab import settings
from msglab.sim.replies.local.chat_server import ChatServer

PROMPTS = sorted(Path(__file__).with_name("tool_prompts").glob("*.json"))


def timed_server():
    """A list that gains the seconds of each request to the model: to read a prompt, or to write."""
    seconds = []

    def timed(method):
        async def run(*args):
            start = time.perf_counter()
            try:
                return await method(*args)
            finally:
                seconds.append(time.perf_counter() - start)

        return run

    ChatServer._read = timed(ChatServer._read)
    ChatServer._require_room = timed(ChatServer._require_room)
    return seconds


def called(client, tools, prompt):
    messages = [{"role": "user", "content": prompt}]
    off = {"type": "disabled"}
    reply = client.messages.create(
        model=msglab.MODEL, max_tokens=200, thinking=off, tools=tools, messages=messages
    )
    calls = [(block.name, block.input) for block in reply.content if block.type == "tool_use"]
    if len(calls) > 1:  # no prompt needs more than one
        return "several", dict(enumerate(calls))
    return calls[0] if calls else (None, {})


def is_right(given, wanted):
    def plain(value):
        return value.casefold() if isinstance(value, str) else value

    return given.keys() == wanted.keys() and all(
        plain(given[key]) in map(plain, wanted[key]) for key in wanted
    )


def measure(prompts, own):
    cases = json.loads(prompts.read_text(encoding="utf-8"))
    name = settings.local_model()
    author = name and msglab.LocalModel(name, settings.local_url())
    client = msglab.Simulator(realtime=False, author=author, scripts=[]).client()
    called(client, cases["tools"], "What is the weather in Rome?")  # loads the model and the SDK
    for language in ("en", "ko", "ru"):
        right_tools = right_calls = 0
        own.clear()
        start = time.perf_counter()
        for prompt, tool, arguments in cases[language]:
            got, given = called(client, cases["tools"], prompt)
            right_tools += got == tool
            right_calls += got == tool and is_right(given, arguments)
            if got != tool or not is_right(given, arguments):
                print(f"  {prompt} -> {got} {given}")
        total = time.perf_counter() - start
        result = (
            f"{right_tools} right tools and {right_calls} right calls of {len(cases[language])}"
        )
        speed = f", in {total:.1f} s against the model's own {sum(own):.1f} s" if name else ""
        print(f"{name or 'stand-in'}, {prompts.stem}, {language}: {result}{speed}", flush=True)


if __name__ == "__main__":
    seconds = timed_server()
    for file in sys.argv[1:] or PROMPTS:
        measure(Path(file), seconds)
