"""A space is a hash, a sorted set and a list under one hash tag. A batch is one script call."""

import asyncio
import hashlib
import re
import time
from collections.abc import Sequence
from typing import Any

from redis.exceptions import AskError, ResponseError

from askless_service.store.base import (
    JOURNAL,
    JOURNAL_PAGE_BYTES,
    ORDERED,
    Batch,
    ConflictError,
    Store,
    StoreError,
    StoreFullError,
)
from askless_service.store.redis.errors import refusal_error
from askless_service.store.redis.link import Command
from askless_service.store.redis.primary import Primary
from askless_service.store.redis.topology import Topology
from askless_service.store.redis.url import parse

# How long an operation follows slots and primaries that move.
_REDIRECT_SECONDS = 2.0

# ARGV is a run of (operation, key, value), with the conditions first. A full Redis can refuse
# only a script's first write, so a batch is never cut short.
_COMMIT = f"""
local records, ordered, log = KEYS[1], KEYS[2], KEYS[3]
local counters = {{}}
for i = 1, #ARGV, 3 do
  local operation, key, value = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  if operation == 'is' then
    if redis.call('HGET', records, key) ~= value then return false end
  elseif operation == 'absent' then
    if redis.call('HEXISTS', records, key) == 1 then return false end
  elseif operation == 'put' then
    redis.call('HSET', records, key, value)
  elseif operation == 'delete' then
    redis.call('HDEL', records, key)
  elseif operation == 'list' then
    redis.call('ZADD', ordered, 0, key)
  elseif operation == 'unlist' then
    redis.call('ZREM', ordered, key)
  elseif operation == 'add' then
    counters[#counters + 1] = redis.call('HINCRBY', records, key, value)
  elseif operation == 'journal' then
    local size = {JOURNAL_PAGE_BYTES}
    local page = math.floor((redis.call('HINCRBY', records, key, #value) - #value) / size)
    local tail = (redis.call('HGET', records, key .. page) or '') .. value
    for at = 1, #tail, size do
      redis.call('HSET', records, key .. page, string.sub(tail, at, at + size - 1))
      page = page + 1
    end
  elseif operation == 'append' then
    redis.call('RPUSH', log, value)
  elseif operation == 'expire' then
    for _, name in ipairs(KEYS) do redis.call('PEXPIRE', name, value) end
  elseif operation == 'drop' then
    redis.call('UNLINK', records, ordered, log)
  end
end
return counters
"""
_COMMIT_SHA = hashlib.sha1(_COMMIT.encode(), usedforsecurity=False).hexdigest().encode()
# Is refused whenever a write would be, and changes nothing.
_PROBE = "return redis.call('ZADD', KEYS[1], 'XX', 0, '')"


def _name(space: str, part: str = "records") -> bytes:
    return f"askless:{{{space}}}:{part}".encode()


def _commit_command(space: str, records: bytes, batch: Batch) -> Command:
    steps: list[bytes | int] = []
    for key, value in batch.expected.items():
        steps += (b"absent", key, b"") if value is None else (b"is", key, value)
    for key, value in batch.writes.items():
        steps += (b"delete", key, b"") if value is None else (b"put", key, value)
    for key, amount in batch.increments.items():
        steps += (b"add", key, amount)
    if batch.journal:
        steps += (b"journal", JOURNAL, bytes(batch.journal))
    on_records = len(steps)
    for key, value in batch.writes.items():
        if key[:1] == ORDERED:
            steps += (b"unlist" if value is None else b"list", key, b"")
    for value in batch.appends:
        steps += (b"append", b"", value)
    if batch.expire_after:
        steps += (b"expire", b"", round(batch.expire_after * 1000))
    if batch.drop:
        steps += (b"drop", b"", b"")
    # While a slot moves, a cluster serves only the calls whose keys are all on one side.
    if len(steps) == on_records:
        return (b"EVALSHA", _COMMIT_SHA, b"1", records, *steps)
    others = _name(space, "ordered"), _name(space, "log")
    return (b"EVALSHA", _COMMIT_SHA, b"3", records, *others, *steps)


class RedisStore(Store):
    """Each primary has its own connection and queue, so a slow one holds up no other."""

    def __init__(self, url: str) -> None:
        self._topology = Topology(parse(url))

    async def get(self, space: str, keys: Sequence[bytes]) -> list[bytes | None]:
        records = _name(space)
        return await self._send(space, records, (b"HMGET", records, *keys)) if keys else []

    async def commit(self, space: str, batch: Batch) -> dict[bytes, int]:
        records = _name(space)
        counters = await self._send(space, records, _commit_command(space, records, batch))
        if counters is None:
            raise ConflictError
        return dict(zip(batch.increments, counters, strict=True)) if counters else {}

    async def range(self, space: str, after: bytes, before: bytes, limit: int) -> list[bytes]:
        bounds = (b"(" + after, b"(" + before, "LIMIT", 0, limit)
        command = ("ZRANGEBYLEX", _name(space, "ordered"), *bounds)
        keys: list[bytes] = await self._send(space, _name(space), command)
        return keys

    async def scan(self, space: str, prefix: bytes) -> set[bytes]:
        records, keys, cursor = _name(space), set[bytes](), b"0"
        while True:
            command = ("HSCAN", records, cursor, "MATCH", prefix + b"*", "COUNT", 1000)
            cursor, keys_and_values = await self._send(space, records, command)
            keys.update(keys_and_values[::2])
            if cursor == b"0":
                return keys

    async def log(self, space: str, start: int, limit: int) -> list[bytes]:
        command = ("LRANGE", _name(space, "log"), start, start + limit - 1)
        return await self._send(space, _name(space), command) if limit else []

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
        # INFO rather than CONFIG GET, which managed services take away.
        memory = await self._send(space, _name(space), ("INFO", "memory"))
        if policy := re.search(rb"maxmemory_policy:(allkeys-\w+)", memory):
            raise StoreError(
                f"Redis has maxmemory-policy {policy[1].decode()}, under which it would evict "
                "ballots. Set it to noeviction."
            )
        await self._send(space, _name(space), ("EVAL", _PROBE, 1, _name(space, "ordered")))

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
                command = ("EVAL", _COMMIT, *command[2:])
            elif time.monotonic() < deadline and (
                other := await self._next(space, primary, refusal)
            ):
                primary, asking = other, refusal.status_code == "ASK"
            else:
                raise refusal_error(refusal)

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
