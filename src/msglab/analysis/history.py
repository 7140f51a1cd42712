"""What the earlier requests of a session left in the cache, and which of them a miss repeats.

A request missed if it paid again for text that an earlier one had sent. Text is matched by the
sentence, so that a prompt is still recognised when a timestamp in it has changed. Every look-up
is in a dict: no request is compared with all of the others.
"""

import re
from collections import Counter
from dataclasses import dataclass

from ..api.models import DEFAULT
from ..api.prefix import Prefix, Segment
from ..api.shape import check_shape, stops_reading
from ..stream.events import Json
from ..stream.trace import Trace

# A new message may repeat a few old words by chance. From this share of it on, it is a miss.
REPEATED_SHARE = 0.3
_END_OF_SENTENCE = re.compile(r"[.!?] |[\n。]")
_UP_TO_30_WORDS = re.compile(r"(?:\S{1,20}\s*){1,30}")  # for text that has no sentences


@dataclass(eq=False)
class Request:
    """A request that got a reply, and its row in the audit."""

    row: int
    trace: Trace
    usage: Json

    @property
    def read(self) -> int:
        return self.usage.get("cache_read_input_tokens") or 0

    @property
    def written(self) -> int:
        return self.usage.get("cache_creation_input_tokens") or 0

    @property
    def uncached(self) -> int:
        return int(self.usage["input_tokens"])

    def prefix(self) -> Prefix | None:
        """None if the request is unknown, or continues a thread whose start only the server has."""
        body = self.trace.request
        if any(map(stops_reading, check_shape(body))):
            return None
        match body.get("thread"):
            case {"type": "continue"}:
                return None
        return Prefix(body)

    def seconds_after(self, earlier: "Request") -> float | None:
        if self.trace.sent is None or earlier.trace.sent is None:
            return None
        return self.trace.sent - earlier.trace.sent

    def was_sent_before_reply_to(self, earlier: "Request") -> bool:
        gap, reply_began = self.seconds_after(earlier), earlier.trace.events[0].t
        return gap is not None and reply_began is not None and gap < reply_began


@dataclass
class Miss:
    earlier: Request
    tokens: int  # that a hit would have read
    idle_seconds: float  # since the entry was last used
    too_soon: bool = False  # the entry could not be read yet


@dataclass
class _Entry:
    writer: Request
    last_user: Request
    real_tokens: int | None  # known if a request's cached part ended here
    is_tip: bool  # whether its last user cached nothing after it


class CacheHistory:
    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}  # by the key of the prefix
        self._last_sender: dict[str, Request] = {}  # by sentence

    def follow(self, request: Request, prefix: Prefix) -> Miss | None:
        """Take in the next request of the session, and say whether it missed."""
        blocks = _cacheable_blocks(prefix)
        blocks_read = self._count_blocks_read(request, prefix, blocks)
        hit = blocks[blocks_read - 1] if blocks_read else None
        miss = self._find_miss(request, prefix, hit, blocks[blocks_read:])
        for block in blocks:
            self._last_sender.update(dict.fromkeys(_sentences(block.value), request))
        if request.read or request.written:
            self._store(request, blocks, blocks_read)
        return miss

    def _count_blocks_read(self, request: Request, prefix: Prefix, blocks: list[Segment]) -> int:
        """Usage gives only a number of tokens. The read ended at the entry nearest in size."""
        if not request.read:
            return 0
        if not request.written:
            return len(blocks)
        scale = (request.read + request.written + request.uncached) / prefix.total
        distances: dict[int, float] = {}
        for count, block in enumerate(blocks[:-1], 1):
            entry = self._entries.get(block.key)
            if entry and entry.real_tokens:
                distances[count] = abs(entry.real_tokens - request.read)
            elif entry or block.ttl:
                distances[count] = abs(block.tokens * scale - request.read)
        # With no such entry, what it read was written before the traces began.
        return min(distances, key=distances.__getitem__, default=len(blocks))

    def _find_miss(
        self, request: Request, prefix: Prefix, hit: Segment | None, unread: list[Segment]
    ) -> Miss | None:
        if not unread:
            return None
        paid_for = request.written or request.uncached
        start = hit.tokens if hit else 0
        stored = [block for block in unread if block.key in self._entries]
        senders, repeated = self._earlier_senders(unread)
        if stored:  # the very same prefix had been written
            entry = self._entries[stored[-1].key]
            share = (stored[-1].tokens - start) / (unread[-1].tokens - start)
            tokens = round(paid_for * max(share, repeated))
            if entry.real_tokens and share >= repeated:
                tokens = min(max(0, entry.real_tokens - request.read), paid_for)
            idle = max(0, request.seconds_after(entry.last_user) or 0)
            return Miss(entry.writer, tokens, idle, request.was_sent_before_reply_to(entry.writer))

        if hit and hit.key in self._entries and self._entries[hit.key].is_tip:
            return None  # it read all that the request before it had cached, and went on
        tokens = round(paid_for * repeated)
        minimum = prefix.minimum or DEFAULT.min_cache_tokens  # an unknown model has one too
        could_be_cached = request.read + tokens >= minimum
        is_chance = repeated < REPEATED_SHARE and tokens < minimum
        if not could_be_cached or is_chance:
            return None
        earlier = senders.most_common(1)[0][0]
        return Miss(earlier, tokens, max(0, request.seconds_after(earlier) or 0))

    def _earlier_senders(self, blocks: list[Segment]) -> tuple[Counter[Request], float]:
        """How many characters of `blocks` each request was the last to send, and their share."""
        senders: Counter[Request] = Counter()
        characters = 0
        for block in blocks:
            for sentence in _sentences(block.value):
                characters += len(sentence)
                if sentence in self._last_sender:
                    senders[self._last_sender[sentence]] += len(sentence)
        return senders, senders.total() / max(1, characters)

    def _store(self, request: Request, blocks: list[Segment], blocks_read: int) -> None:
        for count, block in enumerate(blocks, 1):
            is_last = count == len(blocks)
            if block.ttl and (count > blocks_read or block.key not in self._entries):
                self._entries[block.key] = _Entry(request, request, None, is_last)
            entry = self._entries.get(block.key)
            if entry and (block.ttl or count == blocks_read):
                entry.last_user, entry.is_tip = request, is_last
                if is_last:
                    entry.real_tokens = request.read + request.written


def _cacheable_blocks(prefix: Prefix) -> list[Segment]:
    """The blocks up to the last breakpoint, or all of them if there is none."""
    blocks = [segment for segment in prefix.segments if segment.is_block]
    marked = [count for count, block in enumerate(blocks, 1) if block.ttl]
    return blocks[: max(marked, default=len(blocks))]


def _sentences(value: object) -> list[str]:
    """The text of a block in pieces, without the words that every block has."""
    if isinstance(value, dict):
        value = [inner for key, inner in value.items() if key not in ("type", "role")]
    pieces = []
    if isinstance(value, list):
        for inner in value:
            pieces += _sentences(inner)
    elif isinstance(value, str):
        for sentence in _END_OF_SENTENCE.split(value):
            pieces += _UP_TO_30_WORDS.findall(sentence)
    return pieces
