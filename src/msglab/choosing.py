"""model_with(): the learner's model where it can run a cell, and else one that can."""

from collections.abc import Callable
from typing import NamedTuple

from . import settings
from .api.models import DEFAULT, MODELS, Model


class Need(NamedTuple):
    is_met_by: Callable[[Model], bool]
    lack: str  # what is said of a model that does not meet it


NEEDS = {
    "thinking_off": Need(lambda m: "disabled" in m.thinking_types, "cannot turn thinking off"),
    "forced_tool": Need(lambda m: m.forced_tool, "cannot be forced to call a tool"),
    "adaptive_thinking": Need(lambda m: "adaptive" in m.thinking_types, "has no adaptive thinking"),
    "thinks_by_default": Need(lambda m: m.thinks_by_default, "does not think unless asked"),
    "bound_thinking": Need(lambda m: m.binds_thinking, "does not tie thinking to its history"),
    "effort": Need(lambda m: "xhigh" in m.effort_levels, "does not take all five effort levels"),
    "no_prefill": Need(lambda m: not m.prefill, "still takes a prefilled reply"),
    "short_cache": Need(lambda m: m.min_cache_tokens <= 512, "caches only longer prompts"),
}


def model_with(*needs: str) -> str:
    """MODEL, if it has all of `needs`. If not, the default model, and a line that says so.

    The needs are "thinking_off", "forced_tool", "adaptive_thinking", "thinks_by_default",
    "bound_thinking", "effort", "no_prefill" and "short_cache" (a minimum of 512 tokens).
    A model that is not in our table is left to answer for itself.
    """
    for need in needs:
        if not isinstance(need, str) or need not in NEEDS:
            raise ValueError(f"model_with() does not know {need!r}. It takes {', '.join(NEEDS)}.")
    chosen = settings.model()
    if chosen not in MODELS:
        return chosen
    lacks = [NEEDS[need].lack for need in needs if not NEEDS[need].is_met_by(MODELS[chosen])]
    if not lacks:
        return chosen
    print(f"{chosen} {' and '.join(lacks)}, so this part uses {DEFAULT.id}.")
    return DEFAULT.id
