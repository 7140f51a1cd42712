"""A small stream, written out frame by frame."""

import json


def frame(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields}, ensure_ascii=False)}\n\n"


def start(index, **block):
    return frame("content_block_start", index=index, content_block=block)


def delta(index, **fields):
    return frame("content_block_delta", index=index, delta=fields)


def ending(reason):
    stop = frame("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": 30})
    return [stop, frame("message_stop")]


def nested(depth):
    return "[" * depth + "]" * depth


TEXT = "보리차\u2028and\x85чай 🍵"
USAGE = {"input_tokens": 12, "output_tokens": 1}
HEAD = frame("message_start", message={"id": "msg_1", "content": [], "usage": USAGE})
FRAMES = [
    HEAD,
    start(0, type="text", text=""),
    frame("ping"),
    delta(0, type="text_delta", text=TEXT),
    frame("content_block_stop", index=0),
    start(1, type="tool_use", id="toolu_1", name="save", input={}),
    delta(1, type="input_json_delta", partial_json=""),
    delta(1, type="input_json_delta", partial_json='{"title": "Te'),
    delta(1, type="input_json_delta", partial_json='a"}'),
    frame("content_block_stop", index=1),
    *ending("tool_use"),
]
