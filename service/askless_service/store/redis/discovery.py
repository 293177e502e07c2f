"""Where the primaries are, as the URL, the sentinels or the cluster's nodes have it."""

from itertools import groupby
from typing import Any

from redis import exceptions
from redis.asyncio import ConnectionPool, Redis
from redis.asyncio.cluster import ClusterNode, NodesManager

from askless_service.store.base import StoreError
from askless_service.store.redis.errors import store_error
from askless_service.store.redis.link import CONNECT_SECONDS
from askless_service.store.redis.url import Address, Login, Url

# The first slot of each range, and its primary.
SlotMap = dict[int, Address]


def _client_options(login: Login) -> dict[str, Any]:
    timeouts = {"socket_timeout": CONNECT_SECONDS, "socket_connect_timeout": CONNECT_SECONDS}
    return {"connection_class": login.connection_class, **login.options, **timeouts}


class Discovery:
    """Of a standalone server, which is the one in the URL."""

    # Whether a primary that has been replaced may go on serving, and so hide the change.
    needs_polling = False

    def __init__(self, url: Url) -> None:
        self._url = url

    async def slot_map(self) -> SlotMap:
        """Raises StoreError if nobody can tell."""
        return {0: self._url.addresses[0]}

    async def close(self) -> None:
        pass


class SentinelDiscovery(Discovery):
    """Not redis-py's `Sentinel`, whose user needs the right to list every primary."""

    needs_polling = True

    def __init__(self, url: Url) -> None:
        super().__init__(url)
        options = _client_options(url.sentinel_login)
        self._sentinels = {
            (host, port): Redis.from_pool(ConnectionPool(host=host, port=port, **options))
            for host, port in url.addresses
        }

    async def slot_map(self) -> SlotMap:
        for address, sentinel in list(self._sentinels.items()):
            try:
                found: Any = await sentinel.sentinel_get_master_addr_by_name(
                    self._url.name, return_responses=True
                )
            except exceptions.RedisError as error:
                failure = store_error(error, address)
            else:
                if found:
                    return {0: (found[0].decode(), found[1])}
                failure = StoreError("The sentinels know no primary by the name in the Redis URL.")
            # It is asked last from now on.
            self._sentinels[address] = self._sentinels.pop(address)
        raise failure

    async def close(self) -> None:
        for sentinel in self._sentinels.values():
            await sentinel.aclose()


class ClusterDiscovery(Discovery):
    """Asks the known nodes, and then the URL's. The order is random: one may have an old map."""

    def __init__(self, url: Url) -> None:
        super().__init__(url)
        options = _client_options(url.login)
        self._nodes = NodesManager(
            [ClusterNode(host, port, **options) for host, port in url.addresses],
            require_full_coverage=True,
            connection_kwargs=options,
        )

    async def slot_map(self) -> SlotMap:
        try:
            await self._nodes.initialize(additional_startup_nodes_info=self._url.addresses)
        except exceptions.RedisClusterException as error:
            raise store_error(error, *self._url.addresses) from None
        holders = self._nodes.slots_cache
        ranges = groupby(sorted(holders), lambda slot: holders[slot][0])
        return {next(slots): (primary.host, int(primary.port)) for primary, slots in ranges}

    async def close(self) -> None:
        await self._nodes.aclose()
        await self._nodes.aclose("startup_nodes")


def discovery_for(url: Url) -> Discovery:
    return {"sentinel": SentinelDiscovery, "cluster": ClusterDiscovery}.get(url.kind, Discovery)(
        url
    )
