"""One primary, whose replies are held back until its replicas have all that they tell of."""

import re
import time
from typing import Any

from askless_service.store.base import StoreError
from askless_service.store.batching import Batcher
from askless_service.store.redis.errors import Refusal, raise_refusals
from askless_service.store.redis.link import Link, pack
from askless_service.store.redis.url import Address, Url

WAIT_SECONDS = 2.0
_SURVEY_SECONDS = 1.0
# A replica that has been silent for longer is not waited for. Redis's own default for this.
_MOST_LAG_SECONDS = 10

# WAIT covers what came before this connection's last write. So a pipeline ends with a write,
# which leaves nothing behind. A script that starts by deleting is let through when memory is full.
_TOUCH = """
redis.call('HDEL', KEYS[1], ARGV[1])
redis.call('HSET', KEYS[1], ARGV[1], '')
redis.call('HDEL', KEYS[1], ARGV[1])
"""
_TOUCHED_FIELD = b"\0askless touch"
_ASKING, _SURVEY = pack(("ASKING",)), pack(("INFO", "replication"))

# A packed command, the hash of its space, and whether an ASK redirection sent it here.
Operation = tuple[bytes, bytes, bool]


class Primary:
    """Reads wait for replicas too, since a caller who finds their write applied only reads."""

    def __init__(self, address: Address, url: Url) -> None:
        self._link, self._demanded = Link(address, url.login), url.replicas
        self._replicas, self._next_survey = 0, 0.0
        self._batcher = Batcher[Operation, Any](self._run)
        self.address, self.submit = address, self._batcher.submit

    def disconnect_if_idle(self) -> bool:
        if self._batcher.idle:
            self._link.disconnect()
        return self._batcher.idle

    async def close(self) -> None:
        await self._batcher.drain()
        self._link.disconnect()

    async def _run(self, operations: list[Operation]) -> list[Any]:
        due = not self._link.connected or time.monotonic() >= self._next_survey
        if due and (refusal := await self._survey()):
            return [refusal] * len(operations)
        if not self._replicas:
            return await self._exchange(operations)
        *replies, touched, holders = await self._exchange(
            operations + self._barrier(operations[-1])
        )
        served = [at for at, reply in enumerate(replies) if not isinstance(reply, Refusal)]
        if served and isinstance(touched, Refusal):
            # The last operation's slot has moved away.
            touched, holders = await self._exchange(self._barrier(operations[served[-1]]))
        if served and (failure := await self._judge(touched, holders)):
            for at in served:
                replies[at] = failure
        return replies

    async def _exchange(self, operations: list[Operation]) -> list[Any]:
        commands = []
        for command, _, asking in operations:
            if asking:
                commands.append(_ASKING)
            commands.append(command)
        replies = await self._link.exchange(commands)
        if len(commands) == len(operations):
            return replies
        return [r for command, r in zip(commands, replies, strict=True) if command is not _ASKING]

    def _barrier(self, beside: Operation) -> list[Operation]:
        _, key, asking = beside
        touch = pack(("EVAL", _TOUCH, 1, key, _TOUCHED_FIELD))
        wait = pack(("WAIT", self._replicas, round(WAIT_SECONDS * 1000)))
        return [(touch, key, asking), (wait, key, False)]

    async def _judge(self, touched: Refusal | None, holders: Refusal | int) -> StoreError | None:
        """What keeps the pipeline's replies from being given out, if anything."""
        if isinstance(touched, Refusal):
            return touched.error()
        if isinstance(holders, Refusal):
            return holders.error()
        # The replicas that were waited for may have left meanwhile.
        if holders < self._replicas and (await self._survey() or holders < self._replicas):
            return StoreError("Redis's replicas did not acknowledge in time.")
        return None

    async def _survey(self) -> Refusal | None:
        """Learns how many replicas to wait for, or why this server cannot be used now."""
        self._next_survey = 0.0
        replies = await self._link.exchange([_SURVEY])
        raise_refusals(replies)
        if b"role:master" not in replies[0]:
            # A managed service moves its host name to the new primary.
            self._link.disconnect()
            return Refusal("READONLY")
        lags = re.findall(rb"state=online,.*?lag=(\d+)", replies[0])
        online = sum(int(lag) <= _MOST_LAG_SECONDS for lag in lags)
        self._replicas = min(online, 1) if self._demanded is None else self._demanded
        if online < self._replicas:
            return Refusal("NOREPLICAS")
        self._next_survey = time.monotonic() + _SURVEY_SECONDS
        return None
