"""The store on Redis. A space is a hash, a sorted set and a list under one hash tag."""

import hashlib
from collections.abc import Sequence
from typing import Any, cast

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import ConstantBackoff
from redis.exceptions import NoScriptError, OutOfMemoryError, RedisError, ResponseError

from askless_service.store.base import (
    ORDERED,
    Batch,
    ConflictError,
    Store,
    StoreError,
    StoreFullError,
)
from askless_service.store.batching import Batcher

_Command = tuple[str | bytes | int, ...]

# ARGV is a run of (operation, key, value), with the conditions first.
_COMMIT = """
local records, ordered, log = KEYS[1], KEYS[2], KEYS[3]
local counters = {}
for i = 1, #ARGV, 3 do
  local operation, key, value = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  if operation == 'is' then
    if redis.call('HGET', records, key) ~= value then return false end
  elseif operation == 'absent' then
    if redis.call('HEXISTS', records, key) == 1 then return false end
  elseif operation == 'put' then
    redis.call('HSET', records, key, value)
    if key:sub(1, 1) == '%(ordered)s' then redis.call('ZADD', ordered, 0, key) end
  elseif operation == 'delete' then
    redis.call('HDEL', records, key)
    if key:sub(1, 1) == '%(ordered)s' then redis.call('ZREM', ordered, key) end
  elseif operation == 'add' then
    counters[#counters + 1] = redis.call('HINCRBY', records, key, value)
  elseif operation == 'append' then
    redis.call('RPUSH', log, value)
  elseif operation == 'expire' then
    for _, name in ipairs(KEYS) do redis.call('PEXPIRE', name, value) end
  elseif operation == 'drop' then
    redis.call('UNLINK', records, ordered, log)
  end
end
return counters
""" % {"ordered": ORDERED.decode()}  # noqa: UP031
_COMMIT_SHA = hashlib.sha1(_COMMIT.encode(), usedforsecurity=False).hexdigest()


def _name(space: str, part: str) -> str:
    return f"askless:{{{space}}}:{part}"


def _script_arguments(batch: Batch) -> list[str | bytes | int]:
    arguments: list[str | bytes | int] = []
    for key, value in batch.expected.items():
        arguments += (b"absent", key, b"") if value is None else (b"is", key, value)
    for key, value in batch.writes.items():
        arguments += (b"delete", key, b"") if value is None else (b"put", key, value)
    for key, amount in batch.increments.items():
        arguments += (b"add", key, amount)
    for value in batch.appends:
        arguments += (b"append", b"", value)
    if batch.expire_after:
        arguments += (b"expire", b"", round(batch.expire_after * 1000))
    if batch.drop:
        arguments += (b"drop", b"", b"")
    return arguments


class RedisStore(Store):
    def __init__(self, url: str) -> None:
        # Commands travel in one pipeline at a time, so few connections are ever needed.
        try:
            self._client = Redis.from_url(
                url,
                protocol=2,
                max_connections=4,
                socket_connect_timeout=2,
                socket_timeout=5,
                retry=Retry(ConstantBackoff(0.02), 1),
            )
        except ValueError:
            raise StoreError("The Redis URL must look like redis://HOST:PORT/0.") from None
        self._batcher = Batcher[_Command, Any](self._pipeline)

    async def get(self, space: str, keys: Sequence[bytes]) -> list[bytes | None]:
        values = await self._send("HMGET", _name(space, "records"), *keys) if keys else []
        return cast(list[bytes | None], values)

    async def commit(self, space: str, batch: Batch) -> dict[bytes, int]:
        names = (_name(space, "records"), _name(space, "ordered"), _name(space, "log"))
        counters = await self._send("EVALSHA", _COMMIT_SHA, 3, *names, *_script_arguments(batch))
        if counters is None:
            raise ConflictError
        return dict(zip(batch.increments, counters, strict=True))

    async def range(self, space: str, after: bytes, before: bytes, limit: int) -> list[bytes]:
        bounds = (b"(" + after, b"(" + before, "LIMIT", 0, limit)
        return cast(list[bytes], await self._send("ZRANGEBYLEX", _name(space, "ordered"), *bounds))

    async def log(self, space: str, start: int, limit: int) -> list[bytes]:
        values = await self._send("LRANGE", _name(space, "log"), start, start + limit - 1)
        return cast(list[bytes], values)

    async def check(self) -> None:
        # INFO rather than CONFIG GET, which managed services take away.
        policy = (await self._send("INFO", "memory")).get("maxmemory_policy", "")
        if policy.startswith("allkeys-"):
            raise StoreError(
                f"Redis has maxmemory-policy {policy}, under which it would evict ballots. "
                "Set it to noeviction."
            )

    async def close(self) -> None:
        await self._batcher.drain()
        await self._client.aclose()

    async def _send(self, *command: str | bytes | int) -> Any:
        try:
            try:
                return await self._batcher.submit(command)
            except NoScriptError:
                return await self._batcher.submit(("EVAL", _COMMIT, *command[2:]))
        except (RedisError, OSError) as error:
            full = isinstance(error, OutOfMemoryError) or (
                isinstance(error, ResponseError) and "OOM command not allowed" in str(error)
            )
            if full:
                raise StoreFullError("Redis is out of memory.") from None
            # A refused command's own message quotes its arguments, which hold answers.
            detail = "" if isinstance(error, ResponseError) else f": {error}"
            raise StoreError(f"Redis failed with {type(error).__name__}{detail}") from None

    async def _pipeline(self, commands: list[_Command]) -> list[Any]:
        pipeline = self._client.pipeline(transaction=False)
        for command in commands:
            pipeline.execute_command(*command)
        return await pipeline.execute(raise_on_error=False)
