"""Caches that are bounded in bytes. Nothing in one is needed to go on."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from askless_service.engine.memo import ITEM_BYTES

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class CacheSpec(Generic[Key, Value]):
    """A cache's types and bound, declared by the module that uses it. See `Context.cache`."""

    mebibytes: int


class Shared(NamedTuple):
    """Something that many values may hold on to, and whose `size` therefore counts once."""

    identity: int
    size: int


class Cache(Generic[Key, Value]):
    """Evicts the least recently used. A value that alone is past the bound is kept, alone."""

    def __init__(self, most_bytes: int) -> None:
        self._items = OrderedDict[Key, tuple[Value, int, Shared | None]]()
        self._holders = dict[Shared, int]()
        self._room = most_bytes
        self._making: dict[Key, asyncio.Future[tuple[Value, int]]] = {}

    def get(self, key: Key) -> Value | None:
        if (item := self._items.get(key)) is None:
            return None
        self._items.move_to_end(key)
        return item[0]

    def pop(self, key: Key) -> Value | None:
        if (item := self._items.pop(key, None)) is None:
            return None
        value, size, shared = item
        self._room += size
        if shared:
            if others := self._holders.pop(shared) - 1:
                self._holders[shared] = others
            else:
                self._room += shared.size
        return value

    def put(self, key: Key, value: Value, size: int, shared: Shared | None = None) -> None:
        """`size` is about how many bytes the value holds on to, beside what is `shared`."""
        if key in self._items:
            self.pop(key)
        self._room -= size + ITEM_BYTES
        if shared:
            self._holders[shared] = holders = self._holders.get(shared, 0) + 1
            self._room -= shared.size if holders == 1 else 0
        self.trim()
        self._items[key] = value, size + ITEM_BYTES, shared

    def trim(self) -> None:
        """Evicts until the bound holds, and so even a value that was kept alone."""
        while self._room < 0 and self._items:
            self.pop(next(iter(self._items)))

    async def get_or_make(
        self, key: Key, make: Callable[[], Awaitable[tuple[Value, int]]]
    ) -> Value:
        """The value under this key. `make` gives it and its size, once for all who wait."""
        if (value := self.get(key)) is not None:
            return value
        if key not in self._making:
            self._making[key] = asyncio.ensure_future(make())
            self._making[key].add_done_callback(lambda _: self._making.pop(key))
        made, size = await asyncio.shield(self._making[key])
        self.put(key, made, size)
        return made
