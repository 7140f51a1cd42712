"""How a request thinks on a model."""

from .body import Json, option
from .models import Model


def thinks(body: Json, model: Model) -> bool:
    setting = option(body, "thinking")
    return setting in ("adaptive", "enabled") if setting else model.thinks_by_default


def hides_thinking(body: Json, model: Model) -> bool:
    """Whether a thinking block comes with a signature and no text."""
    return (option(body, "thinking", "display") or model.default_display) == "omitted"


def effort_of(body: Json, model: Model) -> str | None:
    """The level that is asked for, or else the model's own."""
    return option(body, "output_config", "effort") or model.default_effort
