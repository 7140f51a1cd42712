"""Charts and widgets. They take traces, messages and usage, and call no API."""

from .arrival import arrival_chart, event_timeline, field_chart, waiting_chart
from .attempts import attempts_chart
from .batches import batch_cost_chart
from .caching import cache_chart, cache_explorer, prefix_diff
from .conversation import conversation_blocks, step_through, token_chart
from .faults import cut_anywhere, fault_gallery
from .playground import playground
from .replay import replay
from .stopping import limit_slider

__all__ = [
    "arrival_chart", "attempts_chart", "batch_cost_chart", "cache_chart", "cache_explorer",
    "conversation_blocks", "cut_anywhere", "event_timeline", "fault_gallery", "field_chart",
    "limit_slider", "playground", "prefix_diff", "replay", "step_through", "token_chart",
    "waiting_chart",
]  # fmt: skip
