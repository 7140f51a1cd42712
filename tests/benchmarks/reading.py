"""How fast `record` reads one long tool call: python tests/benchmarks/reading.py

The call is a list of lines in 20-byte fragments, from canned bytes. It is read with a frame to a
chunk, and with 16 KB to a chunk, as frames arrive over a network. measure.py freezes the heap.
"""

import json
from functools import partial

import anthropic
import httpx2
from measure import best, peak, report

import msglab

LINE = "The harbour dwindles, lamp by lamp, to a shine."
LINES = {"type": ["array", "string"], "items": {"type": "string"}}
FILE = {"name": "make_file", "input_schema": {"type": "object", "properties": {"lines": LINES}}}
REQUEST = {
    "model": "claude-haiku-5-5",
    "max_tokens": 16_000,
    "tools": [FILE],
    "messages": [{"role": "user", "content": "Write the file."}],
}


def lines(size):
    return [LINE] * (size // (len(LINE) + 4))


def frames_of(value):
    """The frames of a reply that calls the tool with this value."""
    sim = msglab.Simulator(realtime=False)
    sim.queue({"content": [{"type": "tool_use", "name": "make_file", "input": {}}]})
    events = [event.data for event in msglab.record(sim.client(), **REQUEST).events]
    raw = json.dumps({"lines": value})
    for at in range(0, len(raw), 20):
        delta = {"type": "input_json_delta", "partial_json": raw[at : at + 20]}
        events.insert(-3, {"type": "content_block_delta", "index": 0, "delta": delta})
    return [f"event: {e['type']}\ndata: {json.dumps(e)}\n\n".encode() for e in events]


def coalesced(frames):
    wire = b"".join(frames)
    return [wire[at : at + 16_384] for at in range(0, len(wire), 16_384)]


def canned(chunks, content_type="text/event-stream", encoding="identity"):
    """A client whose every request gets these chunks."""
    headers = {"content-type": content_type, "content-encoding": encoding}
    transport = httpx2.MockTransport(
        lambda _: httpx2.Response(200, headers=headers, content=iter(chunks))
    )
    http = anthropic.DefaultHttpxClient(transport=transport, trust_env=False)
    return anthropic.Anthropic(api_key="canned", base_url="http://canned.invalid", http_client=http)


def verdict(client):
    assert msglab.record(client, **REQUEST).tool_inputs[0].runnable


def iterate(client):
    for _ in client.messages.create(**REQUEST, stream=True):
        pass


def helper(client):
    with client.messages.stream(**REQUEST) as stream:
        stream.get_final_message()


def reading():
    frames = frames_of(lines(400_000))
    for shape, chunks in {"a frame a chunk": frames, "coalesced": coalesced(frames)}.items():
        client = canned(chunks)
        ours, bare = best(partial(verdict, client), partial(iterate, client))
        [slow] = best(partial(helper, client), rounds=1)
        report(f"messages.stream() against record, 400 KB, {shape}", slow, ours)
        report("  record against bare iteration", ours, bare)


def scaling():
    for shape, make in {"array": lines, "string": lambda size: " ".join(lines(size))}.items():
        large, small = (
            partial(verdict, canned(coalesced(frames_of(make(size)))))
            for size in (1_000_000, 100_000)
        )
        # Ten small runs a round: the best of many short runs would catch the machine's best moment.
        one, ten = best(large, lambda small=small: [small() for _ in range(10)], rounds=3)
        report(f"record, 1 MB against 100 KB, {shape}", one, ten / 10)
        report("  peak memory", peak(large) / 1e6, peak(small) / 1e6, "MB")


if __name__ == "__main__":
    reading()
    scaling()
