"""What becomes of an import that is never committed. A test can set the service's clock."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
import redis as redis_py

from askless import Alternative, Poll, Refit
from askless.v1 import poll_pb2 as pb
from askless_service.app import records
from askless_service.app.ballots import imports, reading, voters
from askless_service.app.polls import lifecycle, refit_schedule
from askless_service.app.priors.refits import run_refits
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import PreconditionError
from askless_service.store.base import Batch
from askless_service.store.location import Location
from tests.service.voters import ranked

HOUR = 3600


class Service:
    def __init__(self, address):
        self.address, self.now = address, 2e9
        self.context = Context(Location(address), lambda: self.now)

    def stored(self):
        """Every record of the poll, read behind the service's back."""
        space = records.poll_space("poll")
        if isinstance(self.address, str):
            with redis_py.Redis.from_url(self.address) as client:
                return dict(client.hscan_iter(f"askless:{{{space}}}:records"))
        with closing(sqlite3.connect(self.address / "askless.sqlite")) as db:
            return dict(db.execute("SELECT key, value FROM records WHERE space = ?", [space]))

    def holds(self, text):
        return any(text.encode() in key + value for key, value in self.stored().items())

    async def stage(self, batch, *voter_ids, as_released=False):
        """0.1.0 wrote a batch and its anonymous entries, and listed them nowhere."""
        ballots = [ranked("abc", voter_id=voter_id) for voter_id in voter_ids]
        request = pb.StageBallotsRequest(
            poll_id="poll", import_id="file", batch=batch, ballots=ballots
        )
        await imports.stage_ballots(self.context, request)
        if as_released:
            listings = dict.fromkeys(key for key in self.stored() if key.startswith(b"/"))
            await self.context.store.commit(records.poll_space("poll"), Batch(writes=listings))

    async def commit(self, batches):
        request = pb.CommitImportRequest(poll_id="poll", import_id="file", batches=batches)
        await imports.commit_import(self.context, request)
        page = await reading.list_ballots(self.context, pb.ListBallotsRequest(poll_id="poll"))
        return sorted(ballot.voter_id for ballot in page.ballots)

    async def erase(self, voter_id):
        request = pb.DeleteVoterRequest(poll_id="poll", voter_id=voter_id)
        await voters.delete_voter(self.context, request)

    async def wait(self, seconds):
        self.now += seconds
        chores = asyncio.create_task(run_refits(self.context))
        async with asyncio.timeout(60):
            while await refit_schedule.due_items(self.context, 1):  # noqa: ASYNC110
                await asyncio.sleep(0.01)
        chores.cancel()
        await asyncio.wait([chores])


@pytest.fixture(params=["redis", "sqlite"])
async def service(request, tmp_path):
    service = Service(
        request.getfixturevalue("redis").url if request.param == "redis" else tmp_path
    )
    poll = Poll(
        id="poll",
        alternatives=[Alternative(id=id_) for id_ in "abc"],
        refit=Refit(mode=pb.REFIT_MODE_MANUAL),
    )
    await lifecycle.create_poll(service.context, pb.CreatePollRequest(poll=poll))
    yield service
    await service.context.close()


@pytest.mark.parametrize("as_released", [False, True])
async def test_an_erased_voter_leaves_staged_batches_and_the_rest_commit(service, as_released):
    await service.stage(0, "annabel", "bo", "", as_released=as_released)
    await service.stage(1, "annabel", as_released=as_released)
    assert service.holds("annabel")
    await service.erase("annabel")
    assert not service.holds("annabel")
    assert await service.commit(2) == ["", "bo"]


@pytest.mark.parametrize("as_released", [False, True])
async def test_an_abandoned_import_expires_whole(service, as_released):
    before = set(service.stored())
    await service.stage(0, "annabel", "", as_released=as_released)
    if as_released:
        await service.erase("nobody")
    await service.wait(23.9 * HOUR)
    assert service.holds("annabel")
    await service.wait(1.2 * HOUR)
    assert set(service.stored()) - {records.STAGED_LISTED} == before
    with pytest.raises(PreconditionError, match="Batch 0"):
        await service.commit(1)


async def test_staging_again_renews_a_batch_and_committed_ballots_never_expire(service):
    await service.stage(0, "ann", "")
    await service.wait(20 * HOUR)
    await service.stage(0, "bo", "")
    await service.wait(20 * HOUR)
    assert await service.commit(1) == ["", "bo"]
    await service.wait(100 * HOUR)
    assert await service.commit(1) == ["", "bo"]
    assert not [key for key in service.stored() if key.startswith(b"/")]


@pytest.mark.parametrize("service", ["redis"], indirect=True)
async def test_erasure_works_under_the_released_acl(service, redis, caplog):
    redis.call("ACL", "SETUSER", "askless", "-hscan")
    await service.stage(0, "annabel")
    await service.erase("annabel")
    redis.call("ACL", "SETUSER", "askless", "+hscan")
    assert not service.holds("annabel")
    assert "ACL lacks" in caplog.text
