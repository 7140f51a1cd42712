"""The ways in which the simulator says no."""

from ..api.body import Json

_TYPES = {
    400: "invalid_request_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
    501: "not_simulated",
    529: "overloaded_error",
}


class Refusal(Exception):
    """Becomes an HTTP error in the API's form, which the SDK raises as one of its own."""

    def __init__(self, status: int, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after
        self.retryable = status in (429, 500, 529)

    def body(self, request_id: str | None) -> Json:
        error = {"type": _TYPES[self.status], "message": str(self)}
        return {"type": "error", "error": error, "request_id": request_id}


def not_simulated(what: str) -> Refusal:
    """A 501, so that nobody takes our limit for a rule of the API."""
    return Refusal(501, f"not simulated: {what}. This is a limit of msglab, and not of the API.")
