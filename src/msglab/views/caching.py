"""caching."""

__all__: list[str] = []
