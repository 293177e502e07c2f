"""A poll's ballots as they are now, from the ledger that a worker process keeps of it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from askless_service.app import records
from askless_service.app.ballots.ledger import Ledger
from askless_service.app.ballots.tables import BallotTable
from askless_service.app.polls.state import PollState
from askless_service.app.records import Transaction
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.workers import Affinity

# About what it takes to read and count a voter anew.
_SECONDS_FOR_A_VOTER = 5e-6

# By the poll's incarnation, how many alternatives it has had, those withdrawn, and whether
# unfinished sessions are read.
_LEDGERS = CacheSpec[tuple[bytes, int, frozenset[int], bool], Ledger](mebibytes=256)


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
    # One ledger serves both kinds of count for as long as no session is unfinished.
    kinds = [True] if unfinished else [False] if ledgers.get((*name, False)) else [True, False]
    for kind in kinds:
        ledger = ledgers.pop((*name, kind))
        if not (ledger and await ledger.follow(context)):
            await (ledger := Ledger(poll, kind)).follow(context)
        if unfinished or not ledger.table.unfinished_sessions:
            break
        ledgers.put((*name, kind), ledger, ledger.nbytes)
    assert ledger
    try:
        yield ledger
    finally:
        ledgers.put((*name, kind), ledger, ledger.nbytes)
