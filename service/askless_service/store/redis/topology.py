"""Which primary holds a space."""

import asyncio
import time
from bisect import bisect_right

from redis.crc import REDIS_CLUSTER_HASH_SLOTS
from redis.exceptions import AskError

from askless_service.store.base import StoreError
from askless_service.store.redis.discovery import discovery_for
from askless_service.store.redis.names import slot_of, space_in
from askless_service.store.redis.primary import Primary
from askless_service.store.redis.url import Address, Url

# While a primary is down, every failed call asks for a new map.
_REFRESH_GAP_SECONDS = 0.1


class Topology:
    """The last map that was learnt stays in use while nobody can give a newer one."""

    def __init__(self, url: Url) -> None:
        self._url, self._discovery = url, discovery_for(url)
        self._primaries: dict[Address, Primary] = {}
        self._starts: list[int] = []
        self._owners: list[Primary] = []
        self._refreshing: asyncio.Task[None] | None = None
        self._next_refresh = 0.0
        self.failure = ""

    def owner(self, space: str) -> Primary | None:
        """None until a map is known, and `failure` then says why."""
        if len(self._owners) > 1:
            return self._owners[bisect_right(self._starts, slot_of(space)) - 1]
        return self._owners[0] if self._owners else None

    def samples(self) -> list[str]:
        """A space on each primary."""
        return [space_in(primary.end_slots[0]) for primary in set(self._owners)]

    def redirected(self, refusal: AskError, source: Primary) -> Primary | None:
        """The primary that a MOVED or an ASK names."""
        if self._url.kind != "cluster":
            return None
        return self._primary((refusal.host or source.address[0], refusal.port))

    def poll(self) -> None:
        """Looks for a change that no refusal would tell of."""
        if self._discovery.needs_polling:
            self.refresh()

    def refresh(self) -> asyncio.Task[None]:
        """Starts to learn the map again, unless that is under way. The task does not fail."""
        if not self._refreshing or self._refreshing.done():
            self._refreshing = asyncio.create_task(self._refresh())
        return self._refreshing

    async def close(self) -> None:
        if self._refreshing:
            self._refreshing.cancel()
            await asyncio.wait([self._refreshing])
        await self._discovery.close()
        await asyncio.gather(*(primary.close() for primary in self._primaries.values()))

    def _primary(self, address: Address) -> Primary:
        if address not in self._primaries:
            self._primaries[address] = Primary(address, self._url)
        return self._primaries[address]

    def _note_end_slots(self) -> None:
        lowest: dict[Primary, int] = {}
        ends = [*self._starts[1:], REDIS_CLUSTER_HASH_SLOTS]
        for primary, start, end in zip(self._owners, self._starts, ends, strict=True):
            primary.end_slots = (end - 1, lowest.setdefault(primary, start))

    async def _refresh(self) -> None:
        await asyncio.sleep(self._next_refresh - time.monotonic())
        try:
            found = await self._discovery.slot_map()
        except StoreError as error:
            self.failure = str(error)
        else:
            self._starts = sorted(found)
            self._owners = [self._primary(found[start]) for start in self._starts]
            self._note_end_slots()
            for primary in set(self._primaries.values()).difference(self._owners):
                # It holds nothing now, and is let go once it has no work left.
                if primary.idle:
                    await self._primaries.pop(primary.address).close()
        self._next_refresh = time.monotonic() + _REFRESH_GAP_SECONDS
