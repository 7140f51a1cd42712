"""What a table or a chart of many traces says about each one. Any trace has these answers."""

from itertools import pairwise

from anthropic.types import Usage

from .events import Event, Json
from .trace import Trace

_FRAGMENTS = ("text_delta", "thinking_delta", "input_json_delta")
_CUT_SHORT = ("max_tokens", "model_context_window_exceeded")


def fragments(trace: Trace) -> list[Event]:
    """The events that brought characters of text, thinking or tool input. A ping brings none."""
    return [event for event in trace.events if event.type in _FRAGMENTS and event.text]


def first_wait(trace: Trace) -> float | None:
    """Seconds until the first characters came. Without a stream, they all come at the end."""
    if not trace.streamed:
        return trace.duration if trace.message else None
    arrived = fragments(trace)
    return arrived[0].t if arrived else None


def longest_silence(trace: Trace) -> tuple[float, float] | None:
    """The start and end of the longest time without a fragment, once the stream had begun."""
    if not (trace.streamed and trace.message):
        return None
    moments = [trace.events[0].t]
    moments += [event.t for event in fragments(trace)]
    moments.append(trace.events[-1].t if trace.outcome == "finished" else trace.duration)
    known = [moment for moment in moments if moment is not None]
    return max(pairwise(known), key=lambda gap: gap[1] - gap[0], default=None)


def silence_seconds(trace: Trace) -> float | None:
    silence = longest_silence(trace)
    return round(silence[1] - silence[0], 6) if silence else None


def mode(trace: Trace) -> str:
    """How the reply was delivered. One that broke before a call takes the mode of its tools."""
    if not trace.streamed:
        return "not streamed"
    asked_for = trace.modes
    tools = [str(call.name) for call in trace.tool_inputs]
    if not tools and trace.outcome != "finished":
        tools = list(asked_for)
    modes = {asked_for.get(name, "unknown") for name in tools}
    if len(modes) > 1:
        return "mixed"
    return modes.pop() if modes else "text"


def verdict(trace: Trace) -> str:
    """The first thing that is wrong with the stream, the reply or a call, or else "complete"."""
    if trace.interrupted and any(call.status == "invalid" for call in trace.tool_inputs):
        return "invalid"  # the SDK's stream helper raises on such input, and so stops reading
    if trace.outcome != "finished":
        return trace.outcome
    if trace.stop_reason in ("refusal", "schema_enforcement_failed"):
        return trace.stop_reason
    for call in trace.tool_inputs:
        if call.status != "complete":
            return call.status
    return "truncated" if trace.stop_reason in _CUT_SHORT else "complete"


def usage(trace: Trace) -> Json:
    """The reply's usage as the API spells it, or {} if none came that can be read."""
    counts = getattr(trace.message, "usage", None)
    if not isinstance(counts, Usage) or counts.input_tokens is None:
        return {}
    fields: Json = counts.to_dict(warnings=False, exclude_none=True)
    by_lifetime = fields.get("cache_creation", {})
    if not isinstance(by_lifetime, dict):
        return {}
    numbers = [fields[name] for name in fields if name.endswith("_tokens")]
    numbers += by_lifetime.values()
    return fields if all(type(number) is int for number in numbers) else {}


def model(trace: Trace) -> str | None:
    name = getattr(trace.message, "model", None) or trace.request.get("model")
    return name if isinstance(name, str) else None


def starts(traces: list[Trace]) -> list[float | None]:
    """When each request was sent, in seconds after the first."""
    zero = min((trace.sent for trace in traces if trace.sent is not None), default=0.0)
    return [None if trace.sent is None else trace.sent - zero for trace in traces]
