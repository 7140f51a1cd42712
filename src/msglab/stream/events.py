"""Server-sent events as they arrived, and the message that they add up to."""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import anthropic
import httpx2
import jiter

Json = dict[str, Any]
TEXT_KEYS = {
    "text_delta": "text",
    "input_json_delta": "partial_json",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
}
MAX_NESTING = 200  # twice what a tool input may have, and well within Python's stack
_ONE_FRAME = re.compile(rb"event: (\w+)\ndata: (\{[^\r\n]*)\n\n").fullmatch
_decode = json.JSONDecoder().raw_decode


class Event(NamedTuple):
    t: float | None  # seconds since the request was sent; None in a capture
    name: str  # from the frame's `event:` line
    data: Any  # the parsed `data:` line, or its text if that is not a JSON object

    @property
    def type(self) -> str:
        """The delta's type for a delta, and otherwise the event's."""
        match self.data:
            case {"delta": {"type": str(kind)}}:
                return kind
        return self.name

    @property
    def block(self) -> int | None:
        """The index of the content block that the event belongs to."""
        index = self.data.get("index") if isinstance(self.data, dict) else None
        return index if isinstance(index, int) and 0 <= index < 2**31 else None

    @property
    def text(self) -> str:
        """The characters that a delta carries."""
        match self.data:
            case {"delta": {"type": str(kind)} as delta} if kind in TEXT_KEYS:
                text = delta.get(TEXT_KEYS[kind])
                return text if isinstance(text, str) else ""
        return ""


def read_frames(response: httpx2.Response) -> Iterator[tuple[str, Any]]:
    """The name and data of every frame, with the pings and errors that a Stream would hide."""
    chunks = response.iter_bytes()
    for chunk in chunks:
        # A chunk that is exactly one frame, spelled as the API spells it, is the usual case, and
        # this reads it in about half the time. The SDK's decoder is the judge of all others.
        if usual := _ONE_FRAME(chunk):
            try:
                data = jiter.from_json(usual[2], cache_mode="keys")
            except ValueError:
                pass
            else:
                yield sys.intern(usual[1].decode()), data
                continue
        yield from _decoded(_to_end_of_frame(chunk, chunks))


def _to_end_of_frame(chunk: bytes, chunks: Iterator[bytes]) -> Iterator[bytes]:
    yield chunk
    while not chunk.endswith(b"\n\n") and (chunk := next(chunks, b"")):
        yield chunk


def _decoded(chunks: Iterator[bytes]) -> Iterator[tuple[str, Any]]:
    for frame in anthropic.Stream.raw_events(httpx2.Response(200, content=chunks)):
        if (data := parse_object(frame.data)) is None:
            yield frame.event or "unknown", frame.data
        else:
            yield frame.event or str(data.get("type", "unknown")), data


def parse_object(text: str, depth: int = MAX_NESTING) -> Json | None:
    """The JSON object that `text` holds, or None if it holds none or nests too deeply."""
    text = text.strip()
    try:
        data, end = _decode(text)  # json.loads, less the cost of its checks for whitespace
    except (ValueError, RecursionError):
        return None
    if type(data) is not dict or end < len(text) or (end > 2 * depth and _deeper(data, depth)):
        return None
    return data


def _deeper(data: Json, depth: int) -> bool:
    level: list[Any] = [data]
    for _ in range(depth):
        inside = (v for item in level for v in (item.values() if type(item) is dict else item))
        if not (level := [v for v in inside if isinstance(v, dict | list)]):
            return False
    return True


@dataclass
class Assembly:
    """A reply put together from its events. What it cannot place, it leaves in the trace."""

    message: Json | None = None
    blocks: dict[int, Json] = field(default_factory=dict)
    pieces: dict[int, dict[str, list[str]]] = field(default_factory=dict)
    error: Json | None = None
    damage: Json | None = None  # the first event that carried content and could not be read

    def add(self, event: Event) -> None:
        _, name, data = event
        if name == "content_block_delta":
            try:  # by far the most frequent event, so this path is kept short
                delta = data["delta"]
                if key := TEXT_KEYS.get(delta["type"]):
                    piece = delta[key] + ""  # a TypeError unless it is text
                    self.pieces[data["index"]].setdefault(key, []).append(piece)
                elif delta["type"] == "citations_delta":
                    block = self.blocks[data["index"]]
                    block["citations"] = [*(block.get("citations") or []), delta["citation"]]
            except (LookupError, TypeError):
                self._lose(event)
            return
        match name, data:
            case "message_start", {"message": dict(message)}:
                self.message = dict(message)
                content = message.get("content")
                for i, block in enumerate(content if isinstance(content, list) else []):
                    self._open(i, block, event)
            case "content_block_start", {"content_block": block} if event.block is not None:
                self._open(event.block, block, event)
            case "message_delta", {"delta": dict(delta)} if self.message is not None:
                self.message |= delta
                before, after = self.message.get("usage"), data.get("usage")
                if isinstance(before, dict) and isinstance(after, dict):  # totals: never add them
                    known = {k: v for k, v in after.items() if v is not None}
                    self.message["usage"] = before | known
            case "error", {"error": dict(error)}:
                self.error = error
            case "error", _:
                self.error = {"type": "unknown", "message": str(data)}
            case "message_start" | "content_block_start" | "message_delta", _:
                self._lose(event)
            case "unknown", str() if data.startswith("{"):  # broken, and with no `event:` line
                self._lose(event)

    def _open(self, index: int, block: Any, event: Event) -> None:
        if isinstance(block, dict) and isinstance(block.get("type"), str):
            self.blocks[index], self.pieces[index] = dict(block), {}
        else:
            self._lose(event)

    def _lose(self, event: Event) -> None:
        self.damage = self.damage or {
            "type": "unreadable_event",
            "message": f"An event ({event.name}) is cut short, malformed, out of order or nested "
            f"more than {MAX_NESTING} levels deep: {str(event.data)[:120]!r}",
        }

    @property
    def stop_reason(self) -> str | None:
        reason = (self.message or {}).get("stop_reason")
        return reason if isinstance(reason, str) else None

    def fragments(self, index: int) -> list[str]:
        pieces, whole = self.pieces[index].get("partial_json", []), self.blocks[index].get("input")
        # A call made from server-side code arrives whole, in its opening event.
        return [json.dumps(whole)] if whole and not any(pieces) else pieces

    def block(self, index: int) -> Json:
        """A block with its text, thinking and signature filled in. Its input needs a verdict."""
        block = dict(self.blocks[index])
        for key, pieces in self.pieces[index].items():
            if key == "signature":  # replaced, as the SDK does, and not added to
                block[key] = pieces[-1]
            elif key != "partial_json":
                block[key] = str(block.get(key) or "") + "".join(pieces)
        return block
