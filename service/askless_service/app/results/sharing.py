"""Shares the work of a result among all who ask for it, and keeps it until its poll changes."""

from collections.abc import Awaitable, Callable, Hashable

from askless_service.app import records
from askless_service.app.polls import events
from askless_service.app.polls.state import PollState, open_poll
from askless_service.app.records import Transaction
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.runtime.context import Context
from askless_service.store.batching import Batcher

# What a transaction must have read with the poll.
READS = (*events.CURSOR_KEYS, records.CHANGES, records.VOTERS)

# Makes a serialised result from a poll that is no older than the one given.
Work = Callable[[PollState, Transaction], Awaitable[bytes]]


def _instant(poll: PollState, transaction: Transaction) -> Hashable:
    """Differs as soon as anything does that a result may depend on."""
    return poll.etag, events.newest(transaction), transaction.counters[records.CHANGES]


class _Slot:
    """Whoever asks while work is under way may know of later changes, and so shares the next."""

    def __init__(self, context: Context, poll_id: str, key: bytes, work: Work) -> None:
        self._context, self._poll_id, self._key, self._work = context, poll_id, key, work
        self.instant: Hashable = None
        self.result, self.batcher = b"", Batcher[None, bytes](self._run)

    async def _run(self, callers: list[None]) -> list[bytes]:
        poll, transaction = await open_poll(self._context, self._poll_id, *READS)
        if (instant := _instant(poll, transaction)) != self.instant:
            self.result, self.instant = await self._work(poll, transaction), instant
            self._context.cache(_SLOTS).put(self._key, self, len(self.result) + _size(self._key))
        return [self.result] * len(callers)


def _size(key: bytes) -> int:
    """The key is a serialised request, which the work holds in parsed form."""
    return 2000 + 8 * len(key)


_SLOTS = CacheSpec[bytes, _Slot](mebibytes=16)


async def shared(poll: PollState, transaction: Transaction, key: bytes, work: Work) -> bytes:
    """The result, with all changes that the transaction has seen. Equal keys mean equal work."""
    context = transaction.context
    if not (slot := context.cache(_SLOTS).get(key)):
        context.cache(_SLOTS).put(
            key, slot := _Slot(context, poll.config.id, key, work), _size(key)
        )
    if slot.instant == _instant(poll, transaction):
        return slot.result
    return await slot.batcher.submit(None)
