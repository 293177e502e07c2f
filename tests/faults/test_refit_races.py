"""Refits on several replicas in one process, where a test can set the clock and hold a fit up."""

import asyncio
from datetime import UTC, datetime

import pytest

from askless import Alternative, Poll, Refit
from askless.v1 import poll_pb2 as pb
from askless_service.app.ballots import imports, voters
from askless_service.app.polls import lifecycle, refit_schedule
from askless_service.app.polls.state import open_poll
from askless_service.app.priors.refits import run_refits
from askless_service.app.records import CHANGES
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.workers import ThreadWorkers
from askless_service.store.location import Location
from tests.servers import eventually
from tests.service.voters import ranked


class Replicas(ThreadWorkers):
    """Four replicas with one clock. Their fits are real, and are held back while `gate` is shut."""

    def __init__(self, address):
        super().__init__()
        self.now = datetime(2030, 1, 1, tzinfo=UTC).timestamp()
        self.fits, self.gate = 0, asyncio.Event()
        self.gate.set()
        self.contexts = [Context(Location(address), self._tick) for _ in range(4)]
        for context in self.contexts:
            context.workers = self

    def _tick(self):
        self.now += 0.001
        return self.now

    async def run(self, job, *arguments, **options):
        result = await super().run(job, *arguments, **options)
        self.fits += 1
        await self.gate.wait()
        return result

    async def create_poll(self, voters=30, **fields):
        poll = Poll(id="poll", alternatives=[Alternative(id=id_) for id_ in "abc"], **fields)
        await lifecycle.create_poll(self.contexts[0], pb.CreatePollRequest(poll=poll))
        ballots = [ranked("abc", voter_id=str(number)) for number in range(voters)]
        request = pb.AddBallotsRequest(poll_id="poll", ballots=ballots)
        await imports.add_ballots(self.contexts[0], request)

    async def _is_due(self):
        """The schedule alone does not tell: a replica removes an item before it lists the next."""
        poll, transaction = await open_poll(self.contexts[0], "poll", CHANGES)
        time = refit_schedule.refit_time(poll, transaction.counters[CHANGES])
        due = time is not None and time <= self.now
        return due or await refit_schedule.due_items(self.contexts[0], 1)

    async def settled_poll(self):
        """The poll, once nothing is due."""
        async with asyncio.timeout(300):
            while await self._is_due():
                for context in self.contexts:
                    context.refit_due.set()
                await asyncio.sleep(0.02)
        return (await lifecycle.get_poll(self.contexts[0], pb.GetPollRequest(poll_id="poll"))).poll


@pytest.fixture(params=["redis", "sqlite"])
async def replicas(request, tmp_path):
    replicas = Replicas(
        request.getfixturevalue("redis").url if request.param == "redis" else tmp_path
    )
    loops = [asyncio.create_task(run_refits(context)) for context in replicas.contexts]
    yield replicas
    for loop in loops:
        loop.cancel()
    await asyncio.wait(loops)
    replicas.close()
    for context in replicas.contexts:
        await context.store.close()


async def test_a_scheduled_refit_happens_when_due_and_once(replicas):
    await replicas.create_poll(refit=Refit(mode=pb.REFIT_MODE_SCHEDULED, cron="0 3 * * *"))
    for hours, version in ((2, 0), (1, 1), (20, 1), (4, 2)):
        replicas.now += hours * 3600
        assert (await replicas.settled_poll()).prior_version == replicas.fits == version


async def test_erasures_keep_a_refit_from_being_published_and_share_the_next(replicas):
    replicas.gate.clear()
    await replicas.create_poll()
    await asyncio.to_thread(eventually, lambda: replicas.fits, 300)
    for number in range(10):
        request = pb.DeleteVoterRequest(poll_id="poll", voter_id=str(number))
        await voters.delete_voter(replicas.contexts[number % 4], request)
    replicas.gate.set()
    poll = await replicas.settled_poll()
    assert (poll.prior_version, poll.refit_status.ballots_used, replicas.fits) == (1, 20, 2)


async def test_a_crowd_keeps_a_prior_through_erasures_until_a_later_fit(replicas):
    context = replicas.contexts[0]

    async def erase(*numbers):
        for number in numbers:
            request = pb.DeleteVoterRequest(poll_id="poll", voter_id=str(number))
            await voters.delete_voter(context, request)

    async def kept_priors():
        return list((await open_poll(context, "poll"))[0].kept_priors)

    await replicas.create_poll(voters=110)
    await replicas.settled_poll()
    replicas.gate.clear()
    await erase(0)
    await asyncio.to_thread(eventually, lambda: replicas.fits == 2, 300)
    await erase(*range(1, 10))
    assert await kept_priors() == [1]
    replicas.gate.set()
    poll = await replicas.settled_poll()
    # The fit that the erasures overtook was published, and the one after it left no other.
    assert (poll.ballot_count, poll.refit_status.ballots_used, replicas.fits) == (100, 100, 3)
    assert await kept_priors() == [3]
    replicas.gate.clear()
    await erase(10, 11)
    assert await kept_priors() == []
    replicas.gate.set()
