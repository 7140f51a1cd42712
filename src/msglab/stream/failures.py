"""A connection that broke, as a trace describes it."""

import anthropic
import httpx2

from .events import Json

# What reading a body raises when the connection breaks, or when the bytes make no sense.
BROKEN = (anthropic.APIConnectionError, httpx2.RequestError, UnicodeError)


def failure_of(error: BaseException) -> Json:
    timed_out = isinstance(error, anthropic.APITimeoutError | httpx2.TimeoutException)
    return {"type": "timeout_error" if timed_out else "connection_error", "message": str(error)}
