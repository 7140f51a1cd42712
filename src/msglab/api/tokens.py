"""Our estimate of tokens. The real tokenizer is not public; docs/fidelity.md gives the error."""

import re

from .body import Json, blocks_of
from .media import bytes_of, count_pages, read_picture
from .models import Model

CALL_TOKENS = 22  # the wrapping of a tool call or of its result
PAGE_TOKENS = 1600  # a page of a PDF: its image and a little text
UNSEEN_IMAGE_TOKENS = 1500  # a guess, for an image behind a URL or in an uploaded file

# A signature holds the thinking, which is billed again when it is sent back. The simulator's
# states the count. The API's is encrypted: in recordings it has 300 characters and 4 a token.
_STATED_COUNT = re.compile(r"sim[0-9a-f]+_(\d{1,9})_[0-9a-f]+")
_SIGNATURE_BASE, _SIGNATURE_CHARS_PER_TOKEN = 300, 4


def count(text: str, model: Model) -> int:
    """A token is a few ASCII characters, or one of any other kind."""
    narrow = len(text.encode("ascii", "ignore"))
    return -(-narrow // model.chars_per_token) + len(text) - narrow


def token_ends(text: str, model: Model) -> list[int]:
    """The offset at which each of the tokens that count() finds ends."""
    ends, narrow = [], 0
    for offset, character in enumerate(text, start=1):
        if character.isascii():
            narrow = (narrow + 1) % model.chars_per_token
            if narrow:
                continue
        ends.append(offset)
    if narrow:  # a last, short token
        ends.append(len(text))
    return ends


def count_block(block: Json, model: Model) -> int:
    match block:
        case {"type": "text"}:
            return count(block["text"], model)
        case {"type": "thinking"}:
            return _count_thinking(block, model)
        case {"type": "tool_use"}:
            return CALL_TOKENS + count(f"{block['name']}{block['input']}", model)
        case {"type": "tool_result"}:
            return CALL_TOKENS + _count_content(block.get("content"), model)
        case {"type": "image"}:
            return _count_image(block, model)
        case {"type": "document", "source": {"type": "text", "data": text}}:
            return count(text, model)
        case {"type": "document", "source": {"type": "content", "content": content}}:
            return _count_content(content, model)
        case {"type": "document"}:
            return PAGE_TOKENS * count_pages(bytes_of(block) or b"")
    return count(str({k: v for k, v in block.items() if k != "cache_control"}), model)


def is_guessed(block: Json) -> bool:
    """Whether a block's count is a flat guess, since we do not read what it holds."""
    if block["type"] == "image":
        return not bytes_of(block)
    return block["type"] == "document" and block["source"]["type"] not in ("text", "content")


def _count_content(content: str | list[Json] | None, model: Model) -> int:
    return sum(count_block(block, model) for block in blocks_of(content))


def _count_image(block: Json, model: Model) -> int:
    data = bytes_of(block)
    picture = read_picture(data) if data else None
    return picture.as_seen_by(model).tokens if picture else UNSEEN_IMAGE_TOKENS


def _count_thinking(block: Json, model: Model) -> int:
    stated = _STATED_COUNT.fullmatch(block["signature"])
    if stated:
        return int(stated[1])
    hidden = (len(block["signature"]) - _SIGNATURE_BASE) // _SIGNATURE_CHARS_PER_TOKEN
    return max(hidden, count(block["thinking"], model))
