"""Optimistic transactions: read some records, then write only if none of them has changed."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from google.protobuf.message import Message

from askless_service.app.records.encoding import Record, decode, encode
from askless_service.app.records.keys import (
    ANSWER_STAMPS,
    ANSWERS,
    CHANGES,
    LAST_EVENT,
    VOTERS,
    bucket_of,
)
from askless_service.app.runtime import heavy
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import BusyError
from askless_service.store.base import JOURNAL, Batch, ConflictError
from askless_service.store.lease import Lease

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

# The longest pause grows by one step with each attempt: about a second in all, on average.
_ATTEMPTS, _BACKOFF_STEP_SECONDS = 30, 0.005
_STAMP_BYTES = 6
# Numbers that all voters write, so no commit may depend on them.
_COUNTERS = frozenset({VOTERS, CHANGES, ANSWERS, JOURNAL, LAST_EVENT})


class Transaction:
    """Reads and writes records of one space. Voters add to the counters without conflict."""

    def __init__(self, context: Context, space: str) -> None:
        self.context, self.space = context, space
        self.counters: dict[bytes, int] = {}
        self._batch, self._now = Batch(), 0

    @property
    def now(self) -> int:
        """The one time of all its changes, in Unix milliseconds."""
        self._now = self._now or int(self.context.clock() * 1000)
        return self._now

    async def read(self, *keys: bytes, still: bytes = b"") -> None:
        """Fetches the records that are not in hand yet, all as of one instant.

        Raises ConflictError if by then the record `still`, which is in hand, has changed.
        """
        expected = self._batch.expected
        if wanted := [key for key in keys if key not in expected]:
            heavy.check(records=len(wanted))
            values = await self.context.store.get(self.space, [*wanted, still] if still else wanted)
            if (size := sum(map(len, filter(None, values)))) > heavy.MOST_BYTES:
                heavy.check(size=size)
                # Calls that shared the round trip would otherwise parse theirs back to back.
                await self.context.take_turn()
            if still and values.pop() != expected[still]:
                raise ConflictError
            for key, value in zip(wanted, values, strict=True):
                if key in _COUNTERS:
                    self.counters[key] = int(value or 0)
                else:
                    expected[key] = value

    def forget(self, *keys: bytes) -> None:
        """Lets go of records that were read, so that the commit does not depend on them."""
        for key in keys:
            self._batch.expected.pop(key, None)

    def raw(self, key: bytes) -> bytes | None:
        """The bytes of a record that was read or put, as this transaction has left it."""
        batch = self._batch
        return batch.writes[key] if key in batch.writes else batch.expected[key]

    def get(self, kind: type[Record], key: bytes) -> Record | None:
        """The same as a message of the caller's own, whose changes count once they are `put`."""
        raw = self.raw(key)
        return None if raw is None else decode(kind, raw)

    def put(self, key: bytes, record: Message) -> None:
        self._batch.writes[key] = encode(record)

    def delete(self, key: bytes) -> None:
        self._batch.writes[key] = None

    def append(self, *keys: bytes) -> None:
        """Lists these records at the end of the space's log."""
        self._batch.appends += keys

    def add_to_journal(self, event: bytes, checksum: int) -> None:
        self._batch.journal += event
        self._batch.writes[LAST_EVENT] = b"%d" % checksum

    def count(self, voters: int, changes: int) -> None:
        """Notes how the number of voters moves, and how many ballots were cast or withdrawn."""
        increments = self._batch.increments
        for key, amount in ((VOTERS, voters), (CHANGES, changes)):
            increments[key] = increments.get(key, 0) + amount

    def count_answer(self, key: bytes) -> None:
        """Notes a change to the session in this entry, which counts unfinished."""
        self._batch.increments[ANSWERS] = 1
        # Unlike a count, this does not come round again when the store has lost a write.
        self._batch.writes[ANSWER_STAMPS[bucket_of(key)]] = random.randbytes(_STAMP_BYTES)

    @property
    def moves_ballots(self) -> bool:
        return CHANGES in self._batch.increments

    def expire_space(self, seconds: float) -> None:
        """The whole space vanishes after this long, unless a later commit renews it."""
        self._batch.expire_after = seconds

    def drop_space(self) -> None:
        """The commit removes the whole space instead of changing it."""
        self._batch.drop = True

    async def commit(self) -> None:
        self.counters |= await self.context.store.commit(self.space, self._batch)

    async def acquire(self, lease: Lease) -> bool:
        """Whether the lease was taken, which needs all that was read to be unchanged."""
        return await lease.acquire(self._batch.expected)

    async def commit_under(self, lease: Lease) -> bool:
        """Whether the lease was still held, and so the commit was made."""
        return await lease.commit(self._batch)

    def following(self, *keys: bytes) -> "Transaction":
        """A new transaction that has these records in hand, as this one's commit left them."""
        following = Transaction(self.context, self.space)
        following._batch.expected = {key: self.raw(key) for key in keys}
        return following


def retrying(
    attempt: Callable[_Parameters, Awaitable[_Result]],
) -> Callable[_Parameters, Awaitable[_Result]]:
    """Starts again, from reading, whenever a write finds that its records have changed."""

    @wraps(attempt)
    async def repeat(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        for turn in range(_ATTEMPTS):
            try:
                return await attempt(*args, **kwargs)
            except ConflictError:
                await asyncio.sleep(random.random() * turn * _BACKOFF_STEP_SECONDS)
        raise BusyError("CONTENDED", "Too many calls are changing the same record. Try again.")

    return repeat
