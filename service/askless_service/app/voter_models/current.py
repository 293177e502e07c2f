"""The voters' models as they are now. A process keeps a poll's, and redoes only those that change.

A new prior changes every model, so the table is then built again, a slice at a time in worker
processes. While that goes on, a large poll that is busy deciding stays with the prior before.
"""

import asyncio
import logging
import math
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from askless_service.app import records
from askless_service.app.ballots import changes
from askless_service.app.ballots.voters import CROWD
from askless_service.app.polls import events
from askless_service.app.polls.state import PollState, open_poll, read_prior
from askless_service.app.records import Transaction
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.worker_process import ask_parent, is_worker
from askless_service.app.runtime.workers import PROCESSES
from askless_service.app.voter_models import building, models
from askless_service.app.voter_models.population import population_of
from askless_service.app.voter_models.table import Populations, VoterTable
from askless_service.store.base import ConflictError

# What a transaction must have read with the poll.
READS = (*events.CURSOR_KEYS, records.VOTERS, records.CHANGES)

# An electorate of up to this many named voters is read by itself, in a poll of over this many.
_FEW_VOTERS, _MANY_VOTERS = 200, 1000
# A poll is busy if its decisions come closer than this, and large with over this many ballots.
_BUSY_SECONDS, _MANY_BALLOTS = 1.5, 1000
# While nothing can be decided, a build takes all workers but one, which is left for tallies.
_SLICES_AT_ONCE = PROCESSES - 1

_log = logging.getLogger(__name__)


class Current(NamedTuple):
    """A `table` with all changes up to `cursor`, for the poll as it was when it was first built."""

    table: VoterTable
    populations: Populations
    poll: PollState
    cursor: events.Cursor

    @property
    def nbytes(self) -> int:
        """With the poll's definition, which the poll's own cache may have let go."""
        fits = filter(None, (self.populations.stored, self.populations.fresh))
        return self.table.nbytes + self.poll.nbytes + sum(fit.nbytes for fit in fits)

    def suits(self, poll: PollState) -> bool:
        """Whether all that the ballots mention is the same, and no erasure has voided the fit."""
        own = self.poll
        voided = own.head.erasures != poll.head.erasures and poll.head.status.ballots_used < CROWD
        if own.head.incarnation != poll.head.incarnation or voided:
            return False
        return own.head.revision == poll.head.revision or (
            own.roster.schema == poll.roster.schema
            and np.array_equal(own.roster.values, poll.roster.values[: len(own.roster)], True)
        )

    def has_newest_fit(self, poll: PollState) -> bool:
        version, stored, fresh = self.populations
        is_outgrown = building.outgrown(fresh or stored, self.table.modelled_voters)
        return version == poll.usable_prior() and not is_outgrown


@dataclass
class _Slot:
    current: Current | None = None
    building: asyncio.Task[None] | None = None
    updating: asyncio.Lock = field(default_factory=asyncio.Lock)
    last_used: float = -math.inf


# By the poll's incarnation. It has room for some 200,000 voters of seven attributes.
_SLOTS = CacheSpec[bytes, _Slot](mebibytes=512)
# By a digest of all that the table is made from.
_FEW = CacheSpec[bytes, VoterTable](mebibytes=16)


async def read_voters(
    transaction: Transaction, poll: PollState, voter_ids: Collection[str] = ()
) -> tuple[VoterTable, Populations]:
    """A table of at least these voters, or else of all, with all that they said before the call.

    Raises ConflictError if the poll has changed so that the call must start again.
    """
    context = transaction.context
    if 0 < len(voter_ids) <= _FEW_VOTERS and transaction.counters[records.VOTERS] > _MANY_VOTERS:
        return await _read_few(context, poll, sorted(voter_ids))
    if is_worker():
        return ask_parent(partial(_lend, poll.config.id, poll.etag))
    if not (slot := context.cache(_SLOTS).get(poll.head.incarnation)):
        context.cache(_SLOTS).put(poll.head.incarnation, slot := _Slot(), 0)
    busy = time.monotonic() - slot.last_used < _BUSY_SECONDS
    # A build that was under way before this call may have begun with an older prior.
    for builds_left in (2, 1, 0):
        if current := await _catch_up(context, poll, slot, events.newest(transaction)):
            if not builds_left or current.has_newest_fit(poll):
                break
        elif not builds_left:
            raise ConflictError
        if not slot.building:
            await _check_unchanged(context, poll)
        build = slot.building = slot.building or _start_build(context, poll, slot)
        if current and busy and current.table.ballots > _MANY_BALLOTS:
            break
        await asyncio.shield(build)
    assert current
    slot.last_used = time.monotonic()
    return current.table, current.populations


async def _lend(poll_id: str, etag: str, context: Context) -> tuple[VoterTable, Populations]:
    """The serving process's table, for a worker. To copy it takes far less than to build it."""
    poll, transaction = await open_poll(context, poll_id, *READS)
    if poll.etag != etag:
        raise ConflictError
    return await read_voters(transaction, poll)


async def _read_few(
    context: Context, poll: PollState, voter_ids: list[str]
) -> tuple[VoterTable, Populations]:
    populations = await _populations(context, poll)
    holdings = await changes.read_holdings(context, poll, voter_ids, models.LATEST_BALLOTS)

    def digest() -> bytes:
        said = (part for one in holdings for part in (one.voter_id, one.stated or "", *one.keys))
        ballots = (ballot for one in holdings for ballot, _ in one.ballots)
        return records.digest(poll.etag, str(populations.version), *said, *ballots)

    async def make() -> tuple[VoterTable, int]:
        table = await building.modelled(context, poll, holdings, populations)
        return table, table.nbytes

    return await context.cache(_FEW).get_or_make(await asyncio.to_thread(digest), make), populations


async def _populations(context: Context, poll: PollState) -> Populations:
    stored = await read_prior(context, poll, poll.usable_prior())
    return Populations(stored.prior.version, await asyncio.to_thread(population_of, poll, stored))


async def _check_unchanged(context: Context, poll: PollState) -> None:
    """A table that does not suit a call may be newer than it, and must then not be built again."""
    now, _ = await open_poll(context, poll.config.id)
    if len({(one.etag, one.head.erasures, one.usable_prior()) for one in (poll, now)}) > 1:
        raise ConflictError


async def _catch_up(
    context: Context, poll: PollState, slot: _Slot, cursor: events.Cursor
) -> Current | None:
    """The slot's table, once it has all changes up to the cursor. None if it must be built."""
    if (known := slot.current) and known.suits(poll) and known.cursor[:2] == cursor[:2]:
        return known
    async with slot.updating:
        if not ((known := slot.current) and known.suits(poll)):
            return None
        # Others may have brought it past this call's cursor, and more may be waiting.
        _, transaction = await open_poll(context, poll.config.id, *events.CURSOR_KEYS)
        slot.current = await _advanced(context, known, events.newest(transaction))
        _account(context, poll, slot)
        return slot.current


async def _advanced(context: Context, known: Current, cursor: events.Cursor) -> Current | None:
    keys = await events.changed_since(context, known.poll, known.cursor, cursor)
    if not keys:
        return None if keys is None else known._replace(cursor=cursor)
    job = partial(changes.owners_of, keys=keys)
    owners = await building.run(context, known.poll, job, len(keys))
    named = {owner for owner in owners if isinstance(owner, str)}
    rows = await asyncio.to_thread(known.table.rows_of, named, keys)
    for row in rows:
        if voter_id := known.table.ids[row]:
            owners[voter_id] = owners.get(voter_id, 0) + len(known.table.entries[row])
    table = await asyncio.to_thread(known.table.without, rows)
    table = await building.extended(context, table, known.poll, known.populations, owners)
    return known._replace(table=table, cursor=cursor)


def _start_build(context: Context, poll: PollState, slot: _Slot) -> asyncio.Task[None]:
    async def build() -> None:
        try:
            built = await _build(context, poll.config.id, 1 if slot.current else _SLICES_AT_ONCE)
            # The old table serves on while the new one takes in what came during its build.
            _, transaction = await open_poll(context, poll.config.id, *events.CURSOR_KEYS)
            advanced = await _advanced(context, built, events.newest(transaction))
            async with slot.updating:
                slot.current = advanced
                _account(context, poll, slot)
        finally:
            slot.building = None

    def report(task: asyncio.Task[None]) -> None:
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, ConflictError):
            _log.warning("Building voters' models failed with %s.", type(error).__name__)

    if slot.current and not slot.current.suits(poll):
        slot.current = None
    task = asyncio.create_task(build())
    task.add_done_callback(report)
    return task


def _account(context: Context, poll: PollState, slot: _Slot) -> None:
    size = slot.current.nbytes if slot.current else 0
    context.cache(_SLOTS).put(poll.head.incarnation, slot, size)


async def _build(context: Context, poll_id: str, at_once: int) -> Current:
    poll, transaction = await open_poll(context, poll_id, *READS)
    populations, counters = await _populations(context, poll), transaction.counters
    if building.outgrown(populations.stored, counters[records.VOTERS]):
        fit = partial(building.fresh_fit, stored=populations.stored)
        populations = populations._replace(fresh=await building.run(context, poll, fit, math.inf))
    owners = await building.run(context, poll, changes.all_owners, counters[records.CHANGES])
    table = await building.extended(context, VoterTable(), poll, populations, owners, at_once)
    return Current(table, populations, poll, events.newest(transaction))
