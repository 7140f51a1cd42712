"""One module of cases and hints for each lesson. Importing them registers the exercises."""

import pkgutil
from importlib import import_module

for _module in pkgutil.iter_modules(__path__):
    import_module(f".{_module.name}", __name__)
