"""One primary, whose replies are held back until its replicas have all that they tell of."""

import re
import time
from typing import Any

from redis.exceptions import ResponseError

from askless_service.store.base import StoreError
from askless_service.store.batching import Batcher
from askless_service.store.redis.errors import code_of, refusal_error
from askless_service.store.redis.link import Command, Link
from askless_service.store.redis.names import key_name, space_in
from askless_service.store.redis.scripts import UNUSED_FIELD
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
_ASKING, _SURVEY = ("ASKING",), ("INFO", "replication")

# A command, the hash of its space or nothing if it tells of none, and whether an ASK redirection
# sent it here.
Operation = tuple[Command, bytes, bool]


class Primary:
    """Reads wait for replicas too, since a caller who finds their write applied only reads.

    `submit` raises ResponseError only for an operation that changed nothing.
    """

    def __init__(self, address: Address, url: Url) -> None:
        self._link, self._demanded = Link(address, url.login), url.replicas
        self._replicas, self._next_survey = 0, 0.0
        self._batcher = Batcher[Operation, Any](self._run)
        self.address, self.submit = address, self._batcher.submit
        # Its highest slot and its lowest. Resharding tools start from the lowest.
        self.end_slots: tuple[int, ...] = ()

    @property
    def idle(self) -> bool:
        return self._batcher.idle

    async def close(self) -> None:
        await self._batcher.drain()
        await self._link.close()

    async def _run(self, operations: list[Operation]) -> list[Any]:
        if not await self._link.is_open():
            self._next_survey = 0.0
            await self._link.open()
        if self._demanded == 0:
            return await self._run_unsurveyed(operations)
        if time.monotonic() >= self._next_survey and (refusal := await self._survey()):
            return [refusal] * len(operations)
        held = [at for at, (_, key, _) in enumerate(operations) if key] if self._replicas else []
        if not held:
            return await self._exchange(operations)
        *replies, touched, holders = await self._exchange(
            operations + self._barrier(*operations[held[-1]][1:])
        )
        served = [at for at in held if not isinstance(replies[at], ResponseError)]
        if served and isinstance(touched, ResponseError):
            # The last operation's slot is moving away. Any slot that is still here will do.
            ends = [(key_name(space_in(slot)), False) for slot in self.end_slots]
            for key, asking in (operations[served[-1]][1:], *ends):
                touched, holders = await self._exchange(self._barrier(key, asking))
                if not isinstance(touched, ResponseError):
                    break
        if served and (failure := await self._judge(touched, holders)):
            for at in served:
                replies[at] = failure
        return replies

    async def _run_unsurveyed(self, operations: list[Operation]) -> list[Any]:
        """Needs neither WAIT nor INFO. Only a refused write then shows a primary's demotion."""
        replies = await self._exchange(operations)
        if any(isinstance(r, ResponseError) and code_of(r) == "READONLY" for r in replies):
            await self._link.close()
        return replies

    async def _exchange(self, operations: list[Operation]) -> list[Any]:
        commands: list[Command] = []
        for command, _, asking in operations:
            if asking:
                commands.append(_ASKING)
            commands.append(command)
        replies = await self._link.exchange(commands)
        if len(commands) == len(operations):
            return replies
        return [r for command, r in zip(commands, replies, strict=True) if command is not _ASKING]

    def _barrier(self, key: bytes, asking: bool) -> list[Operation]:
        touch = ("EVAL", _TOUCH, 1, key, UNUSED_FIELD)
        wait = ("WAIT", self._replicas, round(WAIT_SECONDS * 1000))
        return [(touch, key, asking), (wait, key, False)]

    async def _judge(
        self, touched: ResponseError | None, holders: ResponseError | int
    ) -> StoreError | None:
        """What keeps the pipeline's replies from being given out, if anything."""
        if isinstance(touched, ResponseError):
            return refusal_error(touched)
        if isinstance(holders, ResponseError):
            return refusal_error(holders, ["WAIT"])
        # The replicas that were waited for may have left meanwhile.
        if holders < self._replicas and (await self._survey() or holders < self._replicas):
            return StoreError("Redis's replicas did not acknowledge in time.")
        return None

    async def _survey(self) -> ResponseError | None:
        """Learns how many replicas to wait for, or why this server cannot be used now."""
        self._next_survey = 0.0
        (info,) = await self._link.exchange([_SURVEY])
        if isinstance(info, ResponseError):
            raise refusal_error(info, _SURVEY)
        if b"role:master" not in info:
            # A managed service moves its host name to the new primary.
            await self._link.close()
            return ResponseError(status_code="READONLY")
        lags = re.findall(rb"state=online,.*?lag=(\d+)", info)
        online = sum(int(lag) <= _MOST_LAG_SECONDS for lag in lags)
        self._replicas = min(online, 1) if self._demanded is None else self._demanded
        if online < self._replicas:
            return ResponseError(status_code="NOREPLICAS")
        self._next_survey = time.monotonic() + _SURVEY_SECONDS
        return None
