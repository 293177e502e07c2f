"""Where a store is, in a form that another process can be given."""

from dataclasses import dataclass, field
from pathlib import Path

from askless_service.store.base import Store
from askless_service.store.sqlite import SqliteStore


@dataclass(frozen=True)
class Location:
    """A Redis URL, or the folder of an embedded store."""

    # Kept out of reprs, as a URL may hold a password.
    address: str | Path = field(repr=False)

    def open(self) -> Store:
        if isinstance(self.address, Path):
            return SqliteStore(self.address)
        # Only those who use redis-py wait for it to load.
        from askless_service.store.redis.store import RedisStore

        return RedisStore(self.address)
