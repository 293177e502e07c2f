"""Which primary holds a space, as the URL, the sentinels or the cluster's nodes have it."""

import asyncio
import time
from binascii import crc_hqx
from bisect import bisect_right
from functools import cache
from itertools import count

from askless_service.store.base import StoreError
from askless_service.store.redis.errors import Refusal, raise_refusals
from askless_service.store.redis.link import Link, pack
from askless_service.store.redis.primary import Primary
from askless_service.store.redis.url import Address, Url

_SLOTS = 16384
_REFRESH_GAP_SECONDS = 0.1

# The first slot of each range, and its primary.
_Map = dict[int, Address]


def slot_of(space: str) -> int:
    return crc_hqx(space.encode(), 0) % _SLOTS


@cache
def _space_in(slot: int) -> str:
    return next(space for number in count() if slot_of(space := f"check{number}") == slot)


class Topology:
    """The last map that was learnt stays in use while no guide can give a newer one.

    Guides are the sentinels, or the cluster's nodes.
    """

    def __init__(self, url: Url) -> None:
        self._url = url
        self._guides: dict[Address, Link] = {}
        self._primaries: dict[Address, Primary] = {}
        self._starts: list[int] = []
        self._owners: list[Primary] = []
        self._refreshing: asyncio.Task[None] | None = None
        self._next_refresh = 0.0
        self.failure = ""
        self._set_guides([])

    def owner(self, space: str) -> Primary | None:
        """None until a map is known, and `failure` then says why."""
        if len(self._owners) > 1:
            return self._owners[bisect_right(self._starts, slot_of(space)) - 1]
        return self._owners[0] if self._owners else None

    def samples(self) -> dict[Primary, str]:
        """Each primary, and a space that it holds."""
        if len(self._owners) == 1:
            return {self._owners[0]: "check"}
        starts = dict(zip(self._owners, self._starts, strict=True))
        return {primary: _space_in(start) for primary, start in starts.items()}

    def redirected(self, refusal: Refusal, source: Primary) -> Primary | None:
        """The primary that a MOVED or an ASK names."""
        if self._url.kind != "cluster":
            return None
        host, _, port = refusal.text.split()[2].rpartition(":")
        return self._primary((host or source.address[0], int(port)))

    def refresh(self) -> asyncio.Task[None]:
        """Starts to learn the map again, unless that is under way. The task does not fail."""
        if not self._refreshing or self._refreshing.done():
            self._refreshing = asyncio.create_task(self._refresh())
        return self._refreshing

    async def close(self) -> None:
        if self._refreshing:
            self._refreshing.cancel()
        for guide in self._guides.values():
            guide.disconnect()
        await asyncio.gather(*(primary.close() for primary in self._primaries.values()))

    def _primary(self, address: Address) -> Primary:
        if address not in self._primaries:
            self._primaries[address] = Primary(address, self._url)
        return self._primaries[address]

    def _set_guides(self, others: list[Address]) -> None:
        url = self._url
        login = url.sentinel_login if url.kind == "sentinel" else url.login
        wanted = url.addresses + others
        for address in self._guides.keys() - wanted:
            self._guides.pop(address).disconnect()
        for address in wanted:
            if address not in self._guides:
                self._guides[address] = Link(address, login)

    def _retire(self) -> None:
        """Lets go of the servers that hold nothing now, once they have no work left."""
        for primary in set(self._primaries.values()).difference(self._owners):
            if primary.disconnect_if_idle():
                del self._primaries[primary.address]

    async def _refresh(self) -> None:
        await asyncio.sleep(self._next_refresh - time.monotonic())
        for address, guide in list(self._guides.items()):
            try:
                found = await self._ask(guide)
            except StoreError as error:
                self.failure = str(error)
                self._guides[address] = self._guides.pop(address)
            else:
                self._starts = sorted(found)
                self._owners = [self._primary(found[start]) for start in self._starts]
                self._retire()
                break
        self._next_refresh = time.monotonic() + _REFRESH_GAP_SECONDS

    async def _ask(self, guide: Link) -> _Map:
        if self._url.kind == "cluster":
            return await self._ask_node(guide)
        if self._url.kind == "sentinel":
            return await self._ask_sentinel(guide)
        return {0: guide.address}

    async def _ask_sentinel(self, guide: Link) -> _Map:
        question = pack(("SENTINEL", "GET-MASTER-ADDR-BY-NAME", self._url.name))
        raise_refusals(replies := await guide.exchange([question]))
        if not replies[0]:
            raise StoreError("The sentinels know no primary by the name in the Redis URL.")
        host, port = replies[0]
        return {0: (host.decode(), int(port))}

    async def _ask_node(self, guide: Link) -> _Map:
        replies = await guide.exchange([pack(("CLUSTER", "INFO")), pack(("CLUSTER", "SLOTS"))])
        state, ranges = replies
        if isinstance(state, Refusal) and "support disabled" in state.text:
            raise StoreError("This Redis is no cluster, so its URL must not have +cluster.")
        raise_refusals(replies)
        # A node that is cut off from the rest has an old map.
        if b"cluster_state:ok" not in state or not ranges:
            raise Refusal("CLUSTERDOWN").error()
        nodes = {
            start: [(host.decode() if host else guide.address[0], port) for host, port, *_ in held]
            for start, _, *held in ranges
        }
        self._set_guides([address for held in nodes.values() for address in held])
        return {start: held[0] for start, held in nodes.items()}
