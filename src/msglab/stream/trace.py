"""Everything that arrived for one streamed request, and when."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from anthropic.types import Message

from .capture import read_capture
from .events import Assembly, Event, Json
from .storage import read_trace, write_trace
from .tool_input import ToolInput, read_tool_input

if TYPE_CHECKING:
    import pandas

Source = Literal["simulated", "recorded", "live"]


@dataclass(repr=False)
class Trace:
    """The events are the record. The message and the verdicts are worked out from them."""

    events: list[Event]
    source: Source
    request: Json = field(default_factory=dict)  # the body; never a header, so never a key
    duration: float | None = None  # seconds until the stream ended, one way or another
    interrupted: bool = False
    failure: Json | None = None  # why the connection ended, if it broke

    @cached_property
    def _assembly(self) -> Assembly:
        assembly = Assembly()
        for event in self.events:
            assembly.add(event)
        return assembly

    @property
    def outcome(self) -> Literal["finished", "dropped", "error", "interrupted"]:
        """A reply is finished once its stop reason has come, even without message_stop."""
        if self.interrupted:
            return "interrupted"
        if self._assembly.error is not None:
            return "error"
        return "finished" if self.stop_reason and not self._assembly.damage else "dropped"

    @property
    def error(self) -> Json | None:
        """The `type` and `message` of an error event, a broken connection or an unreadable event."""
        return self._assembly.error or self.failure or self._assembly.damage

    @property
    def stop_reason(self) -> str | None:
        return self._assembly.stop_reason

    @cached_property
    def tool_inputs(self) -> list[ToolInput]:
        """A verdict for each tool_use block, against its tool's schema if the request is known."""
        tools = self.request.get("tools")
        schemas = {
            str(tool.get("name")): tool.get("input_schema")
            for tool in (tools if isinstance(tools, list) else [])
            if isinstance(tool, dict)
        }
        stop_reason = self.stop_reason if self.outcome == "finished" else None
        verdicts = []
        for index, block in sorted(self._assembly.blocks.items()):
            if block["type"] == "tool_use":
                name = str(block.get("name"))
                read = read_tool_input(
                    self._assembly.fragments(index), stop_reason, schemas.get(name)
                )
                read.id, read.name, read.index = block.get("id"), name, index
                verdicts.append(read)
        return verdicts

    @cached_property
    def content(self) -> list[Json]:
        """The reply's blocks as dicts. Input that is not a complete object is {}."""
        calls = {call.index: call for call in self.tool_inputs}
        blocks = []
        for index in sorted(self._assembly.blocks):
            block = self._assembly.block(index)
            if index in calls or "input" in block:
                value = (calls.get(index) or read_tool_input(self._assembly.fragments(index))).value
                block["input"] = value if isinstance(value, dict) else {}
            blocks.append(block)
        return blocks

    @cached_property
    def message(self) -> Message | None:
        """The reply so far, or None if it never began. Unless it finished, usage is too low."""
        if self._assembly.message is None:
            return None
        fields: dict[str, Any] = {**self._assembly.message, "content": self.content}
        return Message.construct(**{k: v for k, v in fields.items() if not k.startswith("_")})

    @property
    def text(self) -> str:
        """The text blocks, joined."""
        return "".join(str(b.get("text", "")) for b in self.content if b["type"] == "text")

    def to_frame(self) -> "pandas.DataFrame":
        """A row an event: t, type, index and text."""
        import pandas  # slow to import, and many programs never ask for a table

        events = self.events
        return pandas.DataFrame(
            {
                "t": pandas.Series([e.t for e in events], dtype="float64"),
                "type": pandas.Series([e.type for e in events], dtype=object),
                "index": pandas.Series([e.block for e in events], dtype="Int64"),
                "text": pandas.Series([e.text for e in events], dtype=object),
            }
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        write_trace(Path(path), {name: getattr(self, name) for name in _HEADER}, self.events)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        header, events = read_trace(Path(path))
        return cls(events, **{name: header[name] for name in _HEADER})

    @classmethod
    def from_sse(cls, text: str, *, source: Source = "recorded") -> Self:
        """A trace with no times, from the text of a capture."""
        return cls(read_capture(text), source)

    def __repr__(self) -> str:
        took = "" if self.duration is None else f" in {self.duration:.2f} s"
        cause = f", {self.error.get('type')}" if self.error else ""
        return (
            f"<Trace ({self.source}): {self.outcome}{cause}, stop_reason={self.stop_reason!r}, "
            f"{len(self.events)} events{took}>"
        )


_HEADER = ("source", "request", "duration", "interrupted", "failure")
