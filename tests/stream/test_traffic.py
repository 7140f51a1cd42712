"""Real streams, against a reader that shares no code with the package."""

import json

import pytest

from msglab import Trace


def on_the_wire(sse):
    events = [json.loads(line[5:]) for line in sse.split("\n") if line.startswith("data:")]
    blocks, usage, stop_reason, error = [], {}, None, None
    for event in events:
        usage |= event.get("message", event).get("usage", {})
        stop_reason = event.get("delta", {}).get("stop_reason", stop_reason)
        error = event.get("error", error)
        if block := event.get("content_block"):
            deltas = [e["delta"] for e in events if "delta" in e and e.get("index") == len(blocks)]
            for key in block.keys() & {"text", "thinking", "signature"}:
                block[key] += "".join(delta.get(key, "") for delta in deltas)
            blocks.append((block, "".join(delta.get("partial_json", "") for delta in deltas)))
    return events, blocks, usage, stop_reason, error


@pytest.mark.parametrize("reader", ["record", "from_sse"])
def test_every_recorded_stream_reads_as_its_wire(traffic, replay, reader):
    streams = {name: x["response"]["sse"] for name, x in traffic.items() if "sse" in x["response"]}
    assert len(streams) == 157
    for name, sse in streams.items():
        events, blocks, usage, stop_reason, error = on_the_wire(sse)
        if reader == "record":
            wire = sse.encode()  # in chunks that cut through lines and characters
            trace = replay(*(wire[at : at + 97] for at in range(0, len(wire), 97)))
            if not sse.endswith("\n\n"):
                events.pop()  # a frame counts only once its blank line has come
        else:
            trace = Trace.from_sse(sse)
        assert [event.name for event in trace.events] == [event["type"] for event in events], name
        assert (trace.stop_reason, trace.error) == (stop_reason, error), name
        assert trace.outcome == ("error" if error else "finished"), name
        if error:
            assert trace.message is None, name
            continue
        cut = "truncated-tool" in traffic[name]["tags"]
        content = [b | {"input": json.loads(raw)} if raw and not cut else b for b, raw in blocks]
        assert trace.message.to_dict(mode="json", warnings=False)["usage"] == usage, name
        assert trace.content == content, name
        assert [block.type for block in trace.message.content] == [b["type"] for b in content], name
        assert trace.text == "".join(b["text"] for b in content if b["type"] == "text"), name
        calls = [(b["id"], raw, not cut) for b, raw in blocks if b["type"] == "tool_use"]
        assert [(call.id, call.raw, call.runnable) for call in trace.tool_inputs] == calls, name
