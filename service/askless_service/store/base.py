"""The store's interface. It knows nothing of voting.

A *space* holds records, counters, one append-only log and one journal, and is the unit of
atomicity. Its name is made of letters, digits, "-" and "_". Keys and values are any bytes.

The journal is a stream of bytes that is kept among the records, in pages. Unlike the log's, its
length is read together with them, and a batch that adds to it touches no second Redis key.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

# Keys that start with this are also kept in order, for `range`. That costs memory.
ORDERED = b"/"
# The counter of the journal's bytes. Its pages have this key, followed by their number.
JOURNAL = b"#journal"
# With Redis's own header, a page just fits the allocator's class of 1,024 bytes.
JOURNAL_PAGE_BYTES = 1016


class StoreError(Exception):
    """The store could not do what was asked. A write may or may not have been applied."""


class StoreFullError(StoreError):
    """The store is out of memory or disk."""


class ConflictError(Exception):
    """A batch's conditions did not hold, so nothing was written by this attempt.

    A call that is repeated after a lost reply can conflict with its own earlier write. So each
    batch changes a record that it expects, and a caller who meets a conflict reads again and
    looks for their own write before making another.
    """


@dataclass(slots=True)
class Batch:
    """Changes to one space, applied together if every `expected` record still has that value.

    None stands for an absent record: expected absent, or to be deleted.
    """

    expected: dict[bytes, bytes | None] = field(default_factory=dict)
    writes: dict[bytes, bytes | None] = field(default_factory=dict)
    increments: dict[bytes, int] = field(default_factory=dict)
    appends: list[bytes] = field(default_factory=list)
    # The whole space vanishes after this many seconds, unless a later batch renews it.
    expire_after: float = 0.0
    # Removes the whole space instead of changing it.
    drop: bool = False
    # Added to the end of the journal.
    journal: bytearray = field(default_factory=bytearray)


def journal_page(position: int) -> bytes:
    """The key of the page that holds this byte of the journal."""
    return JOURNAL + b"%d" % (position // JOURNAL_PAGE_BYTES)


class Store(ABC):
    @abstractmethod
    async def get(self, space: str, keys: Sequence[bytes]) -> list[bytes | None]:
        """Records as of one instant, as durable as a commit. A counter reads as its digits."""

    @abstractmethod
    async def commit(self, space: str, batch: Batch) -> dict[bytes, int]:
        """Applies the batch or raises ConflictError. Returns the counters that it incremented."""

    @abstractmethod
    async def range(self, space: str, after: bytes, before: bytes, limit: int) -> list[bytes]:
        """The first ORDERED keys strictly between two bounds, ascending."""

    @abstractmethod
    async def scan(self, space: str, prefix: bytes) -> set[bytes]:
        """All keys with this prefix of letters. Only for upgrades, as it may walk the space."""

    @abstractmethod
    async def log(self, space: str, start: int, limit: int) -> list[bytes]:
        """What was appended, from position `start`. Positions count from zero and never move."""

    async def journal(self, space: str, start: int, end: int) -> bytes:
        """The journal's bytes between two positions, or as many of them as it has."""
        skipped = start % JOURNAL_PAGE_BYTES
        keys = [journal_page(at) for at in range(start - skipped, end, JOURNAL_PAGE_BYTES)]
        return b"".join(filter(None, await self.get(space, keys)))[skipped:][: end - start]

    @abstractmethod
    async def check(self) -> None:
        """Raises StoreError unless the store is reachable and will keep what it is given.

        It is StoreFullError only if nothing else is wrong, and reads then still work. A server
        calls this every second, which is also when a store does its upkeep.
        """

    @abstractmethod
    async def close(self) -> None: ...
