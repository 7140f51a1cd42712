"""The public surface of msglab as data. To pin a release, check it out and run this file:

python tests/released/surface.py > tests/released/COMMIT/surface.json
"""

import inspect
import json

import msglab


def parameters(function):
    """Each parameter as [name, kind, the repr of its default or None]."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def find(dotted):
    found = msglab
    for name in dotted.split("."):
        found = getattr(found, name)
    return found


def surface():
    names = [*msglab.__all__, *(f"views.{name}" for name in msglab.views.__all__)]
    for name in list(names):
        if inspect.isclass(kind := find(name)):
            names += [f"{name}.{member}" for member in vars(kind) if not member.startswith("_")]
    return {name: parameters(find(name)) if has_signature(find(name)) else None for name in names}


def has_signature(thing):
    if inspect.isclass(thing):
        return inspect.isfunction(thing.__init__)
    return inspect.isfunction(thing) or inspect.ismethod(thing)


if __name__ == "__main__":
    rows = (f" {json.dumps(name)}: {json.dumps(value)}" for name, value in surface().items())
    print("{\n" + ",\n".join(rows) + "\n}")
