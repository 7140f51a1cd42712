"""Charts and widgets. They take traces, messages and usage, and call no API.

__init__.pyi lists them. Each is imported on first use, since matplotlib is slow to load.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
