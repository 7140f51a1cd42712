"""run_conversation(): the tool loop of lessons 03 and 06, hardened.

Two rules hold at every moment, so they also hold after any failure. A reply enters `messages`
only whole, together with a result for each of its calls. And a tool runs only after that, so
a retry can never run it again.
"""

import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn

import anthropic
from anthropic.types import Message, Usage

from . import settings
from .api.body import Json, blocks_of, forces_tool, is_custom, plain
from .api.models import DEFAULT, MODELS
from .client import connect
from .stream.clock import clock
from .stream.progress import Update, watch
from .stream.recorder import record
from .stream.tool_input import ToolInput
from .stream.trace import Trace

Functions = Mapping[str, Callable[..., object]]
_PASSING_ERRORS = ("overloaded_error", "api_error", "rate_limit_error", "timeout_error")
_HOPELESS = {
    "refusal": "The model declined, and its partial reply was dropped.",
    "model_context_window_exceeded": "The context is full. Shorten the input.",
    "tool_use": "The reply asked for a tool, but held no call.",
}
_COUNTS = (
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "output_tokens",
)


@dataclass(repr=False)
class Conversation:
    messages: list[Any]
    traces: list[Trace] = field(default_factory=list)  # failed attempts too
    outcome: str = "unfinished"  # "finished", or the reason for giving up

    @property
    def message(self) -> Message | None:
        """The final reply, if there is one."""
        return self.traces[-1].message if self.outcome == "finished" else None

    @property
    def text(self) -> str:
        return self.traces[-1].text if self.outcome == "finished" else ""

    @property
    def usage(self) -> Usage:
        """Added up over the traces. A stream that broke reports less output than it was billed."""
        usages = [trace.message.usage for trace in self.traces if trace.message]
        total: Json = {key: sum(getattr(u, key, 0) or 0 for u in usages) for key in _COUNTS}
        writes = [u.cache_creation for u in usages if u and u.cache_creation]
        lifetimes = ("ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens")
        total["cache_creation"] = {
            key: sum(getattr(w, key) or 0 for w in writes) for key in lifetimes
        }
        return Usage(**total)

    def __repr__(self) -> str:
        return f"<Conversation: {self.outcome}, {len(self.messages)} messages, {len(self.traces)} traces>"


class GaveUp(Exception):
    """The loop stopped without a finished reply. `conversation` holds what it had."""

    def __init__(self, message: str, conversation: Conversation) -> None:
        super().__init__(message)
        self.conversation, self.reason = conversation, conversation.outcome


def run_conversation(
    messages: list[Any],
    tools: Iterable[Mapping[str, Any]] = (),
    functions: Functions | None = None,
    fine_grained: bool = False,
    client: anthropic.Anthropic | None = None,
    *,
    on_update: Callable[[Update], object] | None = None,
    max_turns: int = 10,
    max_retries: int = 2,
    **request: Any,
) -> Conversation:
    """Go on until the model ends its turn, extending `messages` in place.

    It returns only with a finished reply, and otherwise raises GaveUp. A request that the API
    refuses for good raises the SDK's exception, and an interrupt is raised again. What it does
    for each stop reason is in docs/reference.md.
    """
    functions = functions or {}
    _check_arguments(messages, functions)
    eager = {"eager_input_streaming": True} if fine_grained else {}
    if offered := [tool | eager if is_custom(tool) else tool for tool in plain(list(tools or ()))]:
        request["tools"] = offered
    functions = {
        tool["name"]: functions[tool["name"]] for tool in offered if tool.get("name") in functions
    }
    request.setdefault("model", settings.model())
    request.setdefault("max_tokens", 4096)
    client, conversation = client or connect(), Conversation(messages)
    paused: list[Json] = []  # kept out of `messages` until the turn is complete

    for _ in range(max_turns):
        request["messages"] = [*messages, *_assistant(paused)]
        trace = _whole_reply(client, request, conversation, on_update, max_retries)
        calls = trace.tool_inputs if trace.stop_reason == "tool_use" else []
        content = paused + _storable(trace.content, keep_calls=bool(calls))
        paused = content if trace.stop_reason == "pause_turn" else []
        if calls:
            if not _are_new(calls, messages):
                _give_up(conversation, "tool_use", "A call's id is missing or was used before.")
            if _answer(calls, content, functions, messages) and forces_tool(request):
                choice = request.pop("tool_choice")  # or the model could never end its turn
                if choice.get("disable_parallel_tool_use"):
                    request["tool_choice"] = {"type": "auto", "disable_parallel_tool_use": True}
        elif trace.stop_reason != "pause_turn":
            messages.extend(_assistant(content))
            conversation.outcome = "finished"
            return conversation
    _give_up(conversation, "turn_limit", f"The model had not finished after {max_turns} turns.")


def _check_arguments(messages: object, functions: Functions) -> None:
    if not isinstance(messages, list):
        raise TypeError('messages must be a list, such as [{"role": "user", "content": "Hello"}].')
    if not isinstance(functions, Mapping):
        raise TypeError("functions must be a dict from each tool's name to its function.")
    for name, function in functions.items():
        if not callable(function) or inspect.iscoroutinefunction(function):
            raise TypeError(f"functions[{name!r}] must be an ordinary function, and not async.")


def _whole_reply(
    client: anthropic.Anthropic,
    request: Json,
    conversation: Conversation,
    on_update: Callable[[Update], object] | None,
    max_retries: int,
) -> Trace:
    """Send until a reply can be used. The SDK has its own retries for 429 and 5xx."""
    ceiling, wait = MODELS.get(request["model"], DEFAULT).max_output, 0.0
    for attempt in range(max(0, max_retries) + 1):
        clock(client).sleep(wait)
        on_event = watch(on_update, len(conversation.traces)) if on_update else None
        try:
            trace = record(client, on_event=on_event, **request)
        except (
            anthropic.APIConnectionError,
            anthropic.RateLimitError,
            anthropic.InternalServerError,
        ) as error:
            if getattr(error, "type", None) == "not_simulated":
                raise
            _give_up(conversation, "error", f"The SDK's retries did not get through: {error}")
        conversation.traces.append(trace)
        reason, wait = str(trace.stop_reason), 0.0
        if trace.outcome == "interrupted":
            raise KeyboardInterrupt
        if trace.outcome != "finished":
            reason, wait = trace.outcome, min(0.5 * 2**attempt, 8)
            if reason == "error" and (trace.error or {}).get("type") not in _PASSING_ERRORS:
                _give_up(conversation, reason, f"The stream ended with an error: {trace.error}")
        elif reason in ("end_turn", "stop_sequence", "pause_turn") or (
            reason == "tool_use" and trace.tool_inputs
        ):
            return trace
        elif reason == "max_tokens":
            if request["max_tokens"] >= ceiling:
                _give_up(conversation, reason, "The reply is cut even at the largest max_tokens.")
            request["max_tokens"] = min(2 * request["max_tokens"], ceiling)
        elif reason != "schema_enforcement_failed":
            _give_up(conversation, reason, _HOPELESS.get(reason, f"Unknown stop reason: {reason}."))
    _give_up(
        conversation, reason, f"No whole reply in {attempt + 1} attempts. The last one: {reason}."
    )


def _give_up(conversation: Conversation, reason: str, message: str) -> NoReturn:
    conversation.outcome = reason
    raise GaveUp(message, conversation)


def _storable(content: list[Json], keep_calls: bool) -> list[Json]:
    """The blocks that the API will take back: no empty text, and no text after the last call."""
    blocks = [
        block
        for block in plain(content)
        if block.get("text") != "" and (keep_calls or block["type"] != "tool_use")
    ]
    last = max((i for i, b in enumerate(blocks) if b["type"] == "tool_use"), default=len(blocks))
    return blocks[:last] + sorted(blocks[last:], key=lambda block: block["type"] != "text")


def _assistant(content: list[Json]) -> list[Json]:
    """A reply of nothing but thinking and white space is not stored."""
    said = any(not (b["type"].endswith("thinking") or b.get("text", "").isspace()) for b in content)
    return [{"role": "assistant", "content": content}] if said else []


def _are_new(calls: list[ToolInput], messages: list[Any]) -> bool:
    """A reply that is replayed would run its tools again, and the API refuses an id used twice."""
    used = {b.get("id") for message in plain(messages) for b in blocks_of(message["content"])}
    return len({call.id for call in calls} - used - {None}) == len(calls)


def _answer(
    calls: list[ToolInput], content: list[Json], functions: Functions, messages: list[Any]
) -> bool:
    """Store the reply with stand-in results, and then replace them. True if any tool ran."""
    results = [_result(call, "Not run: the program was interrupted first.") for call in calls]
    messages.extend([*_assistant(content), {"role": "user", "content": results}])
    ran = False
    for i, call in enumerate(calls):
        if call.status in ("invalid", "truncated"):
            results[i] = _result(call, json.dumps({"INVALID_JSON": call.raw}, ensure_ascii=False))
        elif call.name not in functions:
            results[i] = _result(
                call, f"Unknown tool {call.name!r}. Available: {sorted(functions)}."
            )
        elif not call.runnable:
            results[i] = _result(call, f"Not run. {call.problem}")
        else:
            ran, results[i] = True, _result(call, "Interrupted: this tool may have run.")
            try:
                text = _serialise(functions[str(call.name)](**plain(call.value)))
            except Exception as error:
                results[i] = _result(call, f"{type(error).__name__}: {error}".removesuffix(": "))
            else:
                results[i] = _result(call, text, is_error=False)
    return ran


def _serialise(value: object) -> str:
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, ensure_ascii=False, default=str)
    except (TypeError, ValueError):  # keys that are not strings, or a cycle
        return repr(value)


def _result(call: ToolInput, text: str, is_error: bool = True) -> Json:
    sendable = text.encode("utf-8", "backslashreplace").decode("utf-8")
    result = {"type": "tool_result", "tool_use_id": call.id, "content": sendable}
    return result | {"is_error": True} if is_error else result
