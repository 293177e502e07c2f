"""A poll's ballots as they are now, from the ledger that a worker process keeps of it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from askless_service.app import records
from askless_service.app.ballots.ledger import Ledger
from askless_service.app.ballots.tables import BallotTable
from askless_service.app.polls.state import PollState
from askless_service.app.records import Transaction
from askless_service.app.runtime.caches import Cache, CacheSpec
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.workers import Affinity

# About what it takes to read and count a voter anew.
_SECONDS_FOR_A_VOTER = 5e-6
# Reading so many entries again takes a few milliseconds.
_MOST_READ_AGAIN = 100

# By the poll's incarnation, how many alternatives it has had, those withdrawn, and whether
# unfinished sessions are read.
_Name = tuple[bytes, int, frozenset[int], bool]
_LEDGERS = CacheSpec[_Name, Ledger](mebibytes=256)


def affinity(transaction: Transaction, use: str) -> Affinity:
    """For a job that calls `current_table`. The transaction must have read the poll's VOTERS."""
    seconds = _SECONDS_FOR_A_VOTER * transaction.counters[records.VOTERS]
    return Affinity((transaction.space, use), seconds)


@asynccontextmanager
async def current_table(
    context: Context, poll: PollState, *, unfinished: bool = False
) -> AsyncIterator[BallotTable]:
    """All the ballots that a poll held before this call. An estimate takes the `unfinished` too."""
    async with current_ledger(context, poll, unfinished=unfinished) as ledger:
        yield ledger.table


@asynccontextmanager
async def current_ledger(
    context: Context, poll: PollState, *, unfinished: bool
) -> AsyncIterator[Ledger]:
    """It is out of the cache meanwhile, so that it goes back at the size it has grown to."""
    ledgers = context.cache(_LEDGERS)
    name = poll.head.incarnation, len(poll.roster), poll.roster.withdrawn
    ledger = ledgers.pop((*name, unfinished)) or _convertible(ledgers, (*name, not unfinished))
    if not (ledger and await ledger.follow(context, unfinished=unfinished)):
        # A huge one would give way to this one anyway, and must not be held beside it.
        ledgers.trim()
        await (ledger := Ledger(poll)).follow(context, unfinished=unfinished)
    try:
        yield ledger
    finally:
        ledgers.put((*name, unfinished), ledger, ledger.nbytes)


def _convertible(ledgers: Cache[_Name, Ledger], name: _Name) -> Ledger | None:
    """Takes out the ledger of the other kind of count, unless it is worth keeping one of each."""
    if not (other := ledgers.get(name)):
        return None
    fits_twice = 2 * other.nbytes < _LEDGERS.mebibytes * 2**20
    return None if fits_twice and other.provisional > _MOST_READ_AGAIN else ledgers.pop(name)
