"""Making rows of voters' models: a few in a thread, and many in slices in worker processes."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from itertools import islice
from typing import TypeVar

from askless_service.app.ballots import changes
from askless_service.app.ballots.changes import Holding, Owner
from askless_service.app.polls.state import PollState, open_poll
from askless_service.app.runtime.context import Context, in_context
from askless_service.app.voter_models import models
from askless_service.app.voter_models.fitting import read_choices
from askless_service.app.voter_models.table import Populations, VoterTable
from askless_service.engine.fitting.schedule import FEWEST_BALLOTS
from askless_service.engine.voters.population import Population
from askless_service.store.base import ConflictError
from askless_service.store.location import Location

# The models of up to this many ballots are made in a thread, which is quicker than a worker's turn.
_LIGHT_BALLOTS = 200
# A worker's slice takes a second or so, and its models a few milliseconds to receive.
_SLICE_BALLOTS, _SLICE_COLUMNS = 2000, 30
# A fit is outgrown by this many times its voters. Automatic refits come well before that.
_OUTGROWN = 1.25

_Result = TypeVar("_Result")


def outgrown(population: Population, voters: float) -> bool:
    return voters >= FEWEST_BALLOTS and voters > _OUTGROWN * population.voters


async def fresh_fit(context: Context, poll: PollState, stored: Population) -> Population | None:
    """A population fitted on all the voters, or None if they have not outgrown the stored one."""
    choices = await read_choices(context, poll)
    if poll.roster.schema != stored.schema:
        raise ConflictError
    if not outgrown(stored, choices.voters):
        return None
    return choices.fit(poll.roster).population


async def extended(
    context: Context,
    table: VoterTable,
    poll: PollState,
    populations: Populations,
    owners: dict[Owner, int],
    at_once: int = 1,
) -> VoterTable:
    """The table with rows for these owners, made so many slices `at_once`."""
    width = max(poll.roster.schema.columns / _SLICE_COLUMNS, 1)
    slices = _slices(owners, _SLICE_BALLOTS / width**2)
    while turn := list(islice(slices, at_once)):
        jobs = (
            run(context, poll, partial(_table_of, owners=some, populations=populations), ballots)
            for some, ballots in turn
        )
        for more in await asyncio.gather(*jobs):
            table = await asyncio.to_thread(table.joined, more)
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
    return await modelled(context, poll, holdings, populations)


async def modelled(
    context: Context, poll: PollState, holdings: list[Holding], populations: Populations
) -> VoterTable:
    """The table of holdings that were just read. The roster is read again, as it may have grown."""
    roster = (await open_poll(context, poll.config.id))[0].roster
    if roster.schema != populations.stored.schema:
        raise ConflictError
    return await asyncio.to_thread(VoterTable.of, holdings, roster, populations)


async def run(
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
