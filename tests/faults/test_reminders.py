"""The list of due refits: what a deleted poll leaves in it, and nights when the clocks change."""

from datetime import UTC, datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from askless import Alternative, Poll, Refit
from askless.v1 import poll_pb2 as pb
from askless_service.app import records
from askless_service.app.ballots import imports
from askless_service.app.polls import lifecycle, refit_schedule, updates
from askless_service.app.runtime.context import Context
from askless_service.store.base import Batch
from askless_service.store.location import Location
from tests.service.voters import ranked

SPACE = records.poll_space("poll")


def scheduled(cron, time_zone=""):
    return Refit(mode=pb.REFIT_MODE_SCHEDULED, cron=cron, time_zone=time_zone)


@pytest.fixture(params=["redis", "sqlite"])
async def context(request, tmp_path):
    address = request.getfixturevalue("redis").url if request.param == "redis" else tmp_path
    context = Context(Location(address), lambda: 2e9)
    yield context
    await context.close()


async def create(context, poll_id="poll", **fields):
    poll = Poll(id=poll_id, alternatives=[Alternative(id=id_) for id_ in "abc"], **fields)
    await lifecycle.create_poll(context, pb.CreatePollRequest(poll=poll))


async def delete(context):
    await lifecycle.delete_poll(context, pb.DeletePollRequest(poll_id="poll"))


async def directory(context):
    return await context.store.range(records.DIRECTORY, b"/", b"0", 1000)


async def test_a_deleted_poll_leaves_nothing_and_takes_nothing_of_anothers(context):
    await create(context, "other", refit=scheduled("0 3 1 1 *"))
    others = await directory(context)
    await create(context, refit=scheduled("0 3 1 1 *"))
    ballots = [ranked("abc", count=50)]
    for refit in (scheduled("0 3 1 2 *"), Refit(mode=pb.REFIT_MODE_ON_CHANGE)):
        await updates.update_poll(context, pb.UpdatePollRequest(poll=Poll(id="poll", refit=refit)))
    await imports.add_ballots(context, pb.AddBallotsRequest(poll_id="poll", ballots=ballots))
    staged = pb.StageBallotsRequest(poll_id="poll", import_id="file", ballots=ballots)
    await imports.stage_ballots(context, staged)
    assert sum(key.endswith(SPACE.encode()) for key in await directory(context)) == 4
    await delete(context)
    assert await directory(context) == others


async def test_nor_does_one_that_the_first_release_scheduled(context):
    await create(context, refit=scheduled("0 3 1 1 *"))
    newer = [key for key in await directory(context) if key.startswith(b"/reminders")]
    await context.store.commit(records.DIRECTORY, Batch(writes=dict.fromkeys(newer)))
    await delete(context)
    assert newer
    assert await directory(context) == []


async def test_calls_that_overlap_a_deletion_neither_leave_nor_lose_a_reminder(context):
    await create(context)
    await delete(context)
    await refit_schedule.remind_at(context, SPACE, 3e9)
    assert await directory(context) == []
    await create(context, refit=scheduled("0 3 1 1 *"))
    before = await directory(context)
    await refit_schedule.forget(context, SPACE)
    assert set(before) <= set(await directory(context))


@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("Europe/Berlin", "2027-10-30"),
        ("Europe/Berlin", "2027-03-27"),
        ("America/New_York", "2027-11-06"),
        ("Australia/Lord_Howe", "2027-04-02"),
    ],
)
@pytest.mark.parametrize("cron", ["30 2 * * *", "45 1 * * *", "0 2 * * *", "*/20 * * * *"])
def test_the_next_time_is_ahead_when_the_clocks_change(zone, day, cron):
    start = int(datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp())
    times = set()
    for now in range(start, start + 2 * 24 * 3600, 600):
        times.add(time := refit_schedule.next_cron_time(scheduled(cron, zone), now))
        assert time > now
    if cron.startswith("*"):
        assert max(later - earlier for earlier, later in pairwise(sorted(times))) <= 1800
    else:
        days = [datetime.fromtimestamp(time, ZoneInfo(zone)).toordinal() for time in sorted(times)]
        assert days == list(range(days[0], days[-1] + 1))
