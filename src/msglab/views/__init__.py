"""Charts and widgets. They take traces, messages and usage, and call no API."""

# ruff: noqa
from .arrival import arrival_chart, event_timeline, field_chart, waiting_chart
from .attempts import *
from .batches import *
from .caching import *
from .conversation import *
from .faults import *
from .playground import playground
from .replay import replay
from .stopping import *
