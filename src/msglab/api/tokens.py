"""Our estimate of tokens. The real tokenizer is not public; docs/fidelity.md gives the error."""

import re
from itertools import accumulate

from .body import Json, blocks_of
from .models import Model

MEDIA_TOKENS = 1500  # a flat guess for an image or a PDF
CALL_TOKENS = 22  # the wrapping of a tool call or of its result


def token_ends(text: str, model: Model) -> list[int]:
    """The offset at which each token ends. A token is a few ASCII characters or any other one."""
    pattern = rf"[\x00-\x7f]{{1,{model.chars_per_token}}}|."
    return list(accumulate(map(len, re.findall(pattern, text))))


def count(text: str, model: Model) -> int:
    if text.isascii():
        return -(-len(text) // model.chars_per_token)
    return len(token_ends(text, model))


def is_media(block: Json) -> bool:
    return block["type"] in ("image", "document") and block["source"].get("type") != "text"


def count_block(block: Json, model: Model) -> int:
    if is_media(block):
        return MEDIA_TOKENS
    match block:
        case {"type": "text", "text": text} | {"type": "thinking", "thinking": text}:
            return count(text, model)
        case {"type": "document", "source": {"type": "text", "data": str(text)}}:
            return count(text, model)
        case {"type": "tool_use"}:
            return CALL_TOKENS + count(f"{block['name']}{block['input']}", model)
        case {"type": "tool_result"}:
            inner = blocks_of(block.get("content"))
            return CALL_TOKENS + sum(count_block(part, model) for part in inner)
    return count(str({k: v for k, v in block.items() if k != "cache_control"}), model)
