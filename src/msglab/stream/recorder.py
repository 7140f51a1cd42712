"""record(): stream one request and keep all that arrives."""

import json
from collections.abc import Callable
from typing import Any

import anthropic
import httpx2

from .clock import WALL, clock
from .events import Event, read_frames
from .trace import Trace


def record(
    client: anthropic.Anthropic,
    *,
    on_event: Callable[[Event], object] | None = None,
    **request: Any,
) -> Trace:
    """Stream a request, given as to `client.messages.create`, and return its trace.

    A request that is refused raises the SDK's exception, since nothing arrived. Once the stream
    has begun, an error event, a broken connection and an interrupt all end in a trace. Keep
    `on_event` quick: while it runs, later events wait, and their times show it.
    """
    if not isinstance(client, anthropic.Anthropic):
        raise TypeError(f"record() takes a synchronous client, not {type(client).__name__}.")
    timer = clock(client)
    now, events = timer.now, list[Event]()
    trace = Trace(events, "live" if timer is WALL else "simulated")
    key = client.api_key or client.auth_token or ""
    request["stream"] = True
    stream, start = None, now()
    try:
        stream = client.messages.create(**request)
        trace.request = json.loads(stream.response.request.content)
        frames = read_frames(stream.response)
        while True:
            try:  # around the read alone, so that a fault in on_event is not taken for a drop
                name, data = next(frames)
            except StopIteration:
                break
            except (anthropic.APIConnectionError, httpx2.DecodingError, UnicodeError) as error:
                kind = "timeout" if isinstance(error, anthropic.APITimeoutError) else "connection"
                trace.failure = {"type": f"{kind}_error", "message": str(error)}
                break
            # A gateway may quote the key that it refuses. A short one is a dummy, such as "x".
            if (
                name != "content_block_delta"
                and len(key) > 12
                and key in (text := json.dumps(data))
            ):
                data = json.loads(text.replace(key, "[key]"))
            events.append(event := Event(round(now() - start, 6), name, data))
            if on_event:
                on_event(event)
    except KeyboardInterrupt:
        trace.interrupted = True
    finally:
        trace.duration = round(now() - start, 6)
        if stream is not None:
            stream.close()
    return trace
