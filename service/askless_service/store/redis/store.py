"""A space is a hash, a sorted set and a list under one hash tag. A batch is one script call."""

import asyncio
import re
import time
from collections.abc import Sequence
from typing import Any

from redis.exceptions import AskError, ResponseError

from askless_service.store.base import (
    Batch,
    ConflictError,
    Store,
    StoreError,
    StoreFullError,
)
from askless_service.store.overdraft import OVERDRAFT
from askless_service.store.redis import scripts
from askless_service.store.redis.errors import refusal_error
from askless_service.store.redis.link import Command
from askless_service.store.redis.names import key_name
from askless_service.store.redis.primary import Primary
from askless_service.store.redis.topology import Topology
from askless_service.store.redis.url import parse

# How long an operation follows slots and primaries that move.
_REDIRECT_SECONDS = 2.0

# Is refused whenever a write would be, and changes nothing.
_PROBE = "return redis.call('ZADD', KEYS[1], 'XX', 0, '')"


class RedisStore(Store):
    """Each primary has its own connection and queue, so a slow one holds up no other."""

    def __init__(self, url: str) -> None:
        parsed = parse(url)
        self._topology, self._checks_eviction = Topology(parsed), parsed.checks_eviction

    async def get(self, space: str, keys: Sequence[bytes]) -> list[bytes | None]:
        records = key_name(space)
        command: Command = (
            (b"HMGET", records, *keys)
            if len(keys) <= scripts.MOST_ARGUMENTS
            else await asyncio.to_thread(scripts.long_get_command, records, keys)
        )
        return await self._send(space, records, command) if keys else []

    async def commit(self, space: str, batch: Batch) -> dict[bytes, int]:
        records = key_name(space)
        parts = space, records, batch, OVERDRAFT.get()
        command = (
            scripts.commit_command(*parts)
            if len(batch.expected) + len(batch.writes) <= scripts.MOST_ARGUMENTS
            else await asyncio.to_thread(scripts.commit_command, *parts)
        )
        counters = await self._send(space, records, command)
        if counters is None:
            raise ConflictError
        return dict(zip(batch.increments, counters, strict=True)) if counters else {}

    async def range(self, space: str, after: bytes, before: bytes, limit: int) -> list[bytes]:
        bounds = (b"(" + after, b"(" + before, "LIMIT", 0, limit)
        command = ("ZRANGEBYLEX", key_name(space, "ordered"), *bounds)
        keys: list[bytes] = await self._send(space, key_name(space), command)
        return keys

    async def scan(self, space: str, prefix: bytes) -> set[bytes]:
        records, keys, cursor = key_name(space), set[bytes](), b"0"
        while True:
            command = ("HSCAN", records, cursor, "MATCH", prefix + b"*", "COUNT", 1000)
            cursor, keys_and_values = await self._send(space, records, command)
            keys.update(keys_and_values[::2])
            if cursor == b"0":
                return keys

    async def log(self, space: str, start: int, limit: int) -> list[bytes]:
        command = ("LRANGE", key_name(space, "log"), start, start + limit - 1)
        return await self._send(space, key_name(space), command) if limit else []

    async def check(self) -> None:
        await self._owner("")
        self._topology.poll()
        checks = (self._check(space) for space in self._topology.samples())
        errors = [error for error in await asyncio.gather(*checks, return_exceptions=True) if error]
        if errors:
            raise min(errors, key=lambda error: isinstance(error, StoreFullError))

    async def close(self) -> None:
        await self._topology.close()

    async def _check(self, space: str) -> None:
        if self._checks_eviction:
            await self._check_eviction(space)
        await self._send(space, key_name(space), ("EVAL", _PROBE, 1, key_name(space, "ordered")))

    async def _check_eviction(self, space: str) -> None:
        # INFO rather than CONFIG GET, which managed services take away.
        memory = await self._send(space, b"", ("INFO", "memory"))
        if policy := re.search(rb"maxmemory_policy:(allkeys-\w+)", memory):
            raise StoreError(
                f"Redis has maxmemory-policy {policy[1].decode()}, under which it would evict "
                "ballots. Set it to noeviction."
            )

    async def _owner(self, space: str) -> Primary:
        if not self._topology.owner(space):
            await asyncio.shield(self._topology.refresh())
        if not (primary := self._topology.owner(space)):
            raise StoreError(self._topology.failure)
        return primary

    async def _send(self, space: str, records: bytes, command: Command) -> Any:
        """Sends a command again only after a refusal, which shows that it changed nothing."""
        topology, asking, deadline = self._topology, False, 0.0
        primary = topology.owner(space) or await self._owner(space)
        while True:
            try:
                return await primary.submit((command, records, asking))
            except StoreError:
                topology.refresh()
                raise
            except ResponseError as error:
                refusal = error
            deadline = deadline or time.monotonic() + _REDIRECT_SECONDS
            if refusal.status_code == "NOSCRIPT":
                command = ("EVAL", scripts.COMMIT, *command[2:])
            elif time.monotonic() < deadline and (
                other := await self._next(space, primary, refusal)
            ):
                primary, asking = other, refusal.status_code == "ASK"
            else:
                raise refusal_error(refusal, command)

    async def _next(self, space: str, primary: Primary, refusal: ResponseError) -> Primary | None:
        """Where to go after a refusal, if anywhere."""
        if refusal.status_code == "TRYAGAIN":
            await asyncio.sleep(0.02)
            return self._topology.owner(space)
        refreshing = self._topology.refresh()
        if isinstance(refusal, AskError):
            return self._topology.redirected(refusal, primary)
        if refusal.status_code != "READONLY":
            return None
        await asyncio.wait([refreshing], timeout=_REDIRECT_SECONDS)
        owner = self._topology.owner(space)
        return None if owner is primary else owner
