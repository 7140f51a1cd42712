"""Why a request or its response broke off, as a trace describes it."""

import anthropic
import httpx2

from .events import Json

# What reading a body raises when the connection breaks, or when the bytes make no sense.
BROKEN = (anthropic.APIConnectionError, httpx2.RequestError, UnicodeDecodeError)


class EndOfRecording(Exception):
    """A replayed trace has no more to give, since its application had stopped reading here."""


def failure_of(error: BaseException) -> Json:
    if isinstance(error, anthropic.APITimeoutError | httpx2.TimeoutException):
        return {"type": "timeout_error", "message": str(error)}
    if isinstance(error, BROKEN):
        return {"type": "connection_error", "message": str(error)}
    return {"type": "client_error", "message": f"{type(error).__name__}: {error}"}
