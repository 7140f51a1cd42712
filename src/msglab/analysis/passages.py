"""What a prompt holds, as passages weighed in tokens, so that two prompts can be compared.

Text is cut at places that the nearby characters alone choose. So a change spoils only the passages
around it, in prose, JSON or any script, however far it shifts the rest.
"""

import json
from collections import Counter
from itertools import pairwise

import numpy
from numpy.lib.stride_tricks import sliding_window_view

from ..api.body import Json, blocks_of
from ..api.models import Model
from ..api.prefix import Segment
from ..api.tokens import count, count_block

Passages = Counter[int]  # tokens, by the hash of the passage
REACH = 32  # characters. A passage is about twice as long.
CONTEXT = 2  # passages before one that must match too, or the keys of any two records would
_MIXERS = numpy.random.default_rng(0).integers(2**32, size=16, dtype=numpy.uint32)


def passages_of(blocks: list[Segment], model: Model) -> Passages:
    passages: Passages = Counter()
    for block in blocks:
        if block.tier == "tools":
            passages.update(_of_json(block.value, model))
        else:
            passages.update(_of_block(block.value, model))
    return passages


def _of_block(block: Json, model: Model) -> Passages:
    match block:
        case {"type": "text", "text": text} | {"source": {"type": "text", "data": text}}:
            return _of_text(text, model)
        case {"type": "tool_result", "content": content} | {"source": {"content": content}}:
            passages: Passages = Counter()
            for inner in blocks_of(content):
                passages.update(_of_block(inner, model))
            return passages
        case {"type": "image" | "document" | "thinking"}:
            # Encoded data repeats whole or not at all, and its length is not its cost.
            content = block.get("source") or block["signature"]
            return Counter({hash(json.dumps(content, sort_keys=True)): count_block(block, model)})
    return _of_json(block, model)


def _of_json(value: Json, model: Model) -> Passages:
    return _of_text(json.dumps(value, ensure_ascii=False), model)


def _of_text(text: str, model: Model) -> Passages:
    passages: Passages = Counter()
    cuts = [0, *_cuts(text), len(text)]
    for n, (start, end) in enumerate(pairwise(cuts)):
        with_context = text[cuts[max(0, n - CONTEXT)] : end]
        passages[hash(with_context)] += count(text[start:end], model)
    return passages


def _cuts(text: str) -> list[int]:
    """Each place has a hash of the characters there. Cut where it is the highest within reach."""
    if len(text) < 2 * REACH + len(_MIXERS):
        return []
    codes = numpy.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=numpy.uint32)
    hashes = numpy.convolve(codes, _MIXERS, mode="valid")
    highest = sliding_window_view(hashes, 2 * REACH + 1).max(axis=1)
    return [REACH + int(place) for place in numpy.flatnonzero(hashes[REACH:-REACH] == highest)]
