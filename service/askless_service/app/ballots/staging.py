"""The batches of imports that are not committed yet: keeping, finding and expiring them."""

import logging
import math
from collections.abc import AsyncIterator

from askless_service.app.polls import refit_schedule
from askless_service.app.records import HEAD, STAGED, STAGED_LISTED, Transaction, retrying
from askless_service.app.records.records_pb2 import StagedBatch, StagedListing
from askless_service.app.runtime.context import Context
from askless_service.store.base import ORDERED, StoreError

# Far longer than the largest import takes, and soon enough for ballots that nobody wants kept.
LIFETIME_SECONDS = 24 * 3600
# Expiries within one hour share a reminder, so a poll has few however many batches it gets.
_REMINDER_SECONDS = 3600
_LISTINGS_AT_ONCE = 500

_log = logging.getLogger(__name__)


def batch_key(import_name: bytes, batch: int) -> bytes:
    return STAGED + import_name + b"%d" % batch


async def keep(transaction: Transaction, *keys: bytes) -> None:
    """Lists batches until they expire. The reminder comes first, so that none lacks one."""
    expire_time = transaction.context.clock() + LIFETIME_SECONDS
    reminder = math.ceil(expire_time / _REMINDER_SECONDS) * _REMINDER_SECONDS
    await refit_schedule.remind_at(transaction.context, transaction.space, reminder)
    for key in keys:
        transaction.put(ORDERED + key, StagedListing(expire_time=expire_time))


def release(transaction: Transaction, key: bytes) -> None:
    """Removes a batch, and leaves its anonymous entries for the log to list."""
    transaction.delete(key)
    transaction.delete(ORDERED + key)


def discard(transaction: Transaction, key: bytes) -> None:
    """Removes a batch that was read, if there is one, with its anonymous entries."""
    for entry_key in (transaction.get(StagedBatch, key) or StagedBatch()).entries:
        transaction.delete(entry_key)
    release(transaction, key)


async def erase_voter(context: Context, space: str, voter_id: str) -> None:
    """Takes a voter's ballots out of every batch. The rest can still be committed."""

    @retrying
    async def erase(key: bytes) -> None:
        transaction = Transaction(context, space)
        await transaction.read(key)
        if voter_id.encode() in (transaction.raw(key) or b""):
            batch = transaction.get(StagedBatch, key) or StagedBatch()
            others = [ballot for ballot in batch.named if ballot.voter_id != voter_id]
            del batch.named[:]
            batch.named.extend(others)
            transaction.put(key, batch)
            await transaction.commit()

    async for key in _batch_keys(context, space):
        await erase(key)


async def discard_expired(context: Context, space: str) -> None:
    @retrying
    async def discard_if_expired(key: bytes) -> None:
        transaction = Transaction(context, space)
        await transaction.read(ORDERED + key)
        listing = transaction.get(StagedListing, ORDERED + key)
        if listing and listing.expire_time <= context.clock():
            await transaction.read(key)
            discard(transaction, key)
            await transaction.commit()

    async for key in _batch_keys(context, space):
        await discard_if_expired(key)


async def _batch_keys(context: Context, space: str) -> AsyncIterator[bytes]:
    await _list_unlisted(context, space)
    after, before = ORDERED + STAGED, ORDERED + bytes([STAGED[0] + 1])
    while listings := await context.store.range(space, after, before, _LISTINGS_AT_ONCE):
        for after in listings:
            yield after.removeprefix(ORDERED)


@retrying
async def _list_unlisted(context: Context, space: str) -> None:
    """Once for each poll, finds the batches that 0.1.0 staged and starts their lifetime."""
    transaction = Transaction(context, space)
    await transaction.read(STAGED_LISTED)
    if transaction.raw(STAGED_LISTED):
        return
    try:
        keys = await context.store.scan(space, STAGED)
    except StoreError as error:
        # 0.1.0's least ACL for Redis has no HSCAN, and refits and erasures must go on under it.
        _log.warning("Cannot scan for batches that 0.1.0 staged. %s", error)
        return
    await transaction.read(HEAD, *(ORDERED + key for key in keys))
    if transaction.raw(HEAD):
        if unlisted := [key for key in keys if not transaction.raw(ORDERED + key)]:
            await keep(transaction, *unlisted)
        transaction.put(STAGED_LISTED, StagedListing())
        await transaction.commit()
