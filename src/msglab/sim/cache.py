"""The prompt cache: entries with lifetimes, and the usage that a request is billed."""

from dataclasses import dataclass

from ..api.body import Json
from ..api.prefix import LIFETIMES, Prefix, changed_tier


@dataclass
class _Entry:
    readable: float  # once the response that wrote it has begun
    used: float
    lifetime: int


class Cache:
    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}
        self._prefixes: dict[str, Prefix] = {}  # by message id, for diagnostics

    def bill(self, prefix: Prefix, now: float) -> Json:
        """The input side of `usage`. The three counts always add up to the prefix's total."""
        hit = prefix.deepest_hit(lambda key: self._is_live(key, now))
        read = reached = hit.tokens if hit else 0
        written = {"5m": 0, "1h": 0}
        for entry in prefix.entries:
            if entry.tokens > reached:
                written[str(entry.ttl)] += entry.tokens - reached
                reached = entry.tokens
        return {
            "input_tokens": prefix.total - reached,
            "cache_creation_input_tokens": reached - read,
            "cache_read_input_tokens": read,
            "cache_creation": {f"ephemeral_{ttl}_input_tokens": n for ttl, n in written.items()},
        }

    def store(self, prefix: Prefix, now: float, readable: float) -> None:
        """Renew the entry that was read, and write one at each marker."""
        if hit := prefix.deepest_hit(lambda key: self._is_live(key, now)):
            self._entries[hit.key].used = now
        for segment in prefix.entries:
            entry = self._entries.get(segment.key)
            if entry and now < entry.used + entry.lifetime:  # live, or about to be
                entry.used, entry.readable = now, min(entry.readable, readable)
            else:
                self._entries[segment.key] = _Entry(readable, now, LIFETIMES[str(segment.ttl)])

    def _is_live(self, key: str, now: float) -> bool:
        entry = self._entries.get(key)
        return entry is not None and entry.readable <= now < entry.used + entry.lifetime

    def diagnose(self, prefix: Prefix, read: int, id: str, previous_id: str | None) -> Json | None:
        """The reply's `diagnostics`. Only requests that ask for them are remembered."""
        self._prefixes[id] = prefix
        if previous_id is None:
            return None
        if previous_id not in self._prefixes:
            return {"cache_miss_reason": {"type": "previous_message_not_found"}}
        previous = self._prefixes[previous_id]
        if not (difference := previous.first_difference(prefix)):
            return None
        old, new = difference
        reason = changed_tier(old, new)
        if reason == "messages_changed" and not old.is_block:
            return {"cache_miss_reason": {"type": "unavailable"}}
        missed = max([0, *(entry.tokens - read for entry in previous.entries)])
        return {"cache_miss_reason": {"type": reason, "cache_missed_input_tokens": missed}}
