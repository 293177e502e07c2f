"""The voters' models as they are now. A process keeps a poll's, and redoes only those that change.

A new prior changes every model, so the table is then built again, a slice at a time in worker
processes. While that goes on, a large poll that is busy deciding stays with the prior before.
"""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from askless_service.app import records
from askless_service.app.ballots import changes
from askless_service.app.ballots.changes import Holding, Owner
from askless_service.app.polls import events
from askless_service.app.polls.state import PollState, open_poll, read_prior
from askless_service.app.records import Transaction
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.runtime.context import Context, in_context
from askless_service.app.voter_models import models
from askless_service.app.voter_models.population import population_of
from askless_service.app.voter_models.table import Populations, VoterTable
from askless_service.engine.fitting.schedule import FEWEST_BALLOTS
from askless_service.engine.voters.fit import fit_population
from askless_service.engine.voters.population import Population
from askless_service.store.base import ConflictError
from askless_service.store.location import Location

# What a transaction must have read with the poll.
READS = (*events.CURSOR_KEYS, records.VOTERS, records.CHANGES)

# The models of up to this many ballots are made in a thread, which is quicker than a worker's turn.
_LIGHT_BALLOTS = 200
# A worker's slice takes a second or so, and its models a few milliseconds to receive.
_SLICE_BALLOTS, _SLICE_COLUMNS = 2000, 30
# An electorate of up to this many named voters is read by itself, in a poll of over this many.
_FEW_VOTERS, _MANY_VOTERS = 200, 1000
# A poll is busy if its decisions come closer than this.
_BUSY_SECONDS = 1.5
# A fit is outgrown by this many times its voters. Automatic refits come well before that.
_OUTGROWN = 1.25

_Result = TypeVar("_Result")
_log = logging.getLogger(__name__)


class Current(NamedTuple):
    """A `table` with all changes up to `cursor`, for the poll as it was when it was first built."""

    table: VoterTable
    populations: Populations
    poll: PollState
    cursor: events.Cursor

    def suits(self, poll: PollState) -> bool:
        """Whether no voter has been erased since, and all that the ballots mention is the same."""
        own = self.poll
        if (own.head.incarnation, own.head.erasures) != (poll.head.incarnation, poll.head.erasures):
            return False
        return own.head.revision == poll.head.revision or (
            own.roster.schema == poll.roster.schema
            and np.array_equal(own.roster.values, poll.roster.values[: len(own.roster)], True)
        )

    def has_newest_fit(self, poll: PollState) -> bool:
        version, stored, fresh = self.populations
        outgrown = _outgrown(fresh or stored, self.table.modelled_voters)
        return version == poll.usable_prior() and not outgrown


@dataclass
class _Slot:
    current: Current | None = None
    building: asyncio.Task[None] | None = None
    updating: asyncio.Lock = field(default_factory=asyncio.Lock)
    last_used: float = -math.inf


# By the poll's incarnation.
_SLOTS = CacheSpec[bytes, _Slot](mebibytes=256)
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
        building = slot.building = slot.building or _start_build(context, poll, slot)
        if current and busy and len(current.table) > _MANY_VOTERS:
            break
        await asyncio.shield(building)
    assert current
    slot.last_used = time.monotonic()
    return current.table, current.populations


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
        table = await _modelled(context, poll, holdings, populations)
        return table, table.nbytes

    return await context.cache(_FEW).get_or_make(await asyncio.to_thread(digest), make), populations


async def _populations(context: Context, poll: PollState) -> Populations:
    stored = await read_prior(context, poll, poll.usable_prior())
    return Populations(stored.prior.version, population_of(poll, stored))


async def _check_unchanged(context: Context, poll: PollState) -> None:
    """A table that does not suit a call may be newer than it, and must then not be built again."""
    now, _ = await open_poll(context, poll.config.id)
    if len({(one.etag, one.head.erasures, one.usable_prior()) for one in (poll, now)}) > 1:
        raise ConflictError


def _outgrown(population: Population, voters: float) -> bool:
    return voters >= FEWEST_BALLOTS and voters > _OUTGROWN * population.voters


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
    owners = await _run(context, known.poll, job, len(keys))
    named = {owner for owner in owners if isinstance(owner, str)}
    rows = await asyncio.to_thread(known.table.rows_of, named, keys)
    for row in rows:
        if voter_id := known.table.ids[row]:
            owners[voter_id] = owners.get(voter_id, 0) + len(known.table.entries[row])
    table = await asyncio.to_thread(known.table.without, rows)
    table = await _extended(context, table, known.poll, known.populations, owners)
    return known._replace(table=table, cursor=cursor)


def _start_build(context: Context, poll: PollState, slot: _Slot) -> asyncio.Task[None]:
    async def build() -> None:
        try:
            built = await _build(context, poll.config.id)
            # The old table serves on while the new one takes in what came during its build.
            _, transaction = await open_poll(context, poll.config.id, *events.CURSOR_KEYS)
            advanced = await _advanced(context, built, events.newest(transaction))
            async with slot.updating:
                slot.current = advanced
                _account(context, poll, slot)
        finally:
            slot.building = None

    def report(task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            _log.debug("Building voters' models failed with %s.", type(error).__name__)

    if slot.current and not slot.current.suits(poll):
        slot.current = None
    task = asyncio.create_task(build())
    task.add_done_callback(report)
    return task


def _account(context: Context, poll: PollState, slot: _Slot) -> None:
    size = slot.current.table.nbytes if slot.current else 0
    context.cache(_SLOTS).put(poll.head.incarnation, slot, size)


async def _build(context: Context, poll_id: str) -> Current:
    poll, transaction = await open_poll(context, poll_id, *READS)
    populations, counters = await _populations(context, poll), transaction.counters
    if _outgrown(populations.stored, counters[records.VOTERS]):
        fit = partial(_fresh_fit, stored=populations.stored)
        populations = populations._replace(fresh=await _run(context, poll, fit, math.inf))
    owners = await _run(context, poll, changes.all_owners, counters[records.CHANGES])
    table = await _extended(context, VoterTable(), poll, populations, owners)
    return Current(table, populations, poll, events.newest(transaction))


async def _fresh_fit(context: Context, poll: PollState, stored: Population) -> Population | None:
    choices = (await models.read_choices(context, poll)).build_sorted()
    if poll.roster.schema != stored.schema:
        raise ConflictError
    if not _outgrown(stored, choices.counts.sum()):
        return None
    return fit_population(stored.schema, choices).population


async def _extended(
    context: Context,
    table: VoterTable,
    poll: PollState,
    populations: Populations,
    owners: dict[Owner, int],
) -> VoterTable:
    """The table with rows for these owners. One slice at a time leaves workers free for tallies."""
    width = max(poll.roster.schema.columns / _SLICE_COLUMNS, 1)
    for some, ballots in _slices(owners, _SLICE_BALLOTS / width**2):
        job = partial(_table_of, owners=some, populations=populations)
        table = await asyncio.to_thread(table.joined, await _run(context, poll, job, ballots))
    return table


def _slices(owners: dict[Owner, int], most: float) -> Iterator[tuple[list[Owner], int]]:
    some, ballots = list[Owner](), 0
    for owner, own in owners.items():
        some.append(owner)
        if (ballots := ballots + own) >= most:
            yield some, ballots
            some, ballots = [], 0
    if some:
        yield some, ballots


async def _table_of(
    context: Context, poll: PollState, owners: list[Owner], populations: Populations
) -> VoterTable:
    holdings = await changes.read_holdings(context, poll, owners, models.LATEST_BALLOTS)
    return await _modelled(context, poll, holdings, populations)


async def _modelled(
    context: Context, poll: PollState, holdings: list[Holding], populations: Populations
) -> VoterTable:
    # As it is after the ballots were read, so that it has all that they mention.
    roster = (await open_poll(context, poll.config.id))[0].roster
    if roster.schema != populations.stored.schema:
        raise ConflictError
    return await asyncio.to_thread(VoterTable.of, holdings, roster, populations)


async def _run(
    context: Context,
    poll: PollState,
    job: Callable[[Context, PollState], Awaitable[_Result]],
    ballots: float,
) -> _Result:
    """The result of a job on about so many ballots, from this process or from a worker."""
    if ballots <= _LIGHT_BALLOTS:
        return await job(context, poll)
    return await context.workers.run(_in_worker, context.location, poll.config.id, job)


def _in_worker(
    location: Location, poll_id: str, job: Callable[[Context, PollState], Awaitable[_Result]]
) -> _Result:
    async def opened(context: Context) -> _Result:
        return await job(context, (await open_poll(context, poll_id))[0])

    return in_context(location, opened)
