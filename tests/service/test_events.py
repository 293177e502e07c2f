"""ListEvents: what it tells, from where, to whom, and how it waits."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import redis

import askless
from askless import AsyncClient, Client, Reply
from askless.testing import local_service
from askless.v1 import poll_pb2 as pb
from askless_service.app import records
from askless_service.app.polls import events
from askless_service.app.polls.event_listing import list_events
from askless_service.app.polls.state import open_poll
from askless_service.app.records import session_ids
from askless_service.app.records.records_pb2 import BackupPage
from askless_service.app.runtime import limits
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import BusyError
from askless_service.store.location import Location
from tests.service.voters import prefers, ranked, refused

ORDER = "abcdef"


@pytest.fixture
def poll(client, poll_id):
    client.create_poll(poll_id, list(ORDER), refit={"mode": "manual"})
    return poll_id


def kind(event):
    return pb.EventType.Name(event.type).removeprefix("EVENT_TYPE_").lower()


def told(client, poll, cursor=""):
    return [(kind(one), one.voter_id, one.count) for one in client.each_event(poll, cursor)]


def copy(client, poll):
    export = pb.ExportPollRequest(poll_id=poll)
    restore = pb.RestorePollRequest(poll_id=poll + " copy", request_id="1")
    while True:
        page = client.call(export)
        restore.data, export.page_token = page.data, page.next_page_token
        if client.call(restore).done:
            return restore.poll_id
        restore.page += 1


def test_each_change_is_one_event_in_order(client, other, poll):
    began = time.time()
    session = client.rank(prefers(ORDER), poll, "ann")
    session = other.answer(session, Reply.UNDO)
    session = client.answer(session, prefers(ORDER)(session.query))
    client.finish_session(session)
    other.finish_session(session, list("fedcba"))
    for _ in range(2):
        other.add_ballots(
            poll, [ranked(ORDER, count=12), ranked(ORDER, voter_id="bo")], import_id="1"
        )
    version = client.fit_prior(poll).prior.version
    for _ in range(2):
        client.close_poll(poll)
    assert told(other, poll) == [
        *[("ballot_cast", "ann", 1), ("ballot_withdrawn", "ann", 1)] * 2,
        ("ballot_cast", "ann", 1),
        ("ballots_added", "", 12),
        ("ballot_cast", "bo", 1),
        ("refit", "", 0),
        ("poll_closed", "", 0),
    ]
    found = list(client.each_event(poll))
    assert [one.session_id for one in found] == [session.id] * 5 + [""] * 4
    assert found[-2].prior_version == version == 1
    times = [one.time.ToMilliseconds() for one in found]
    assert int(began * 1000) <= times[0] and times == sorted(times)
    assert times[-1] <= time.time() * 1000
    assert found[4].time == client.get_voter(poll, "ann").ballots[0].cast_time


def test_any_cursor_goes_on_where_it_was_even_in_a_restored_poll(client, other, poll):
    names = [str(number) for number in range(1100)]
    client.add_ballots(poll, [ranked(ORDER, voter_id=name) for name in names])
    found = list(client.each_event(poll))
    assert [one.voter_id for one in found] == names
    for at in (0, 52, 53, 199, 200, 1098):
        page = other.list_events(poll, found[at].cursor, page_size=250)
        assert list(page.events) == found[at + 1 : at + 251]
        assert page.cursor == page.events[-1].cursor
    last = found[-1].cursor
    assert client.list_events(poll, last) == client.list_events(poll, "now")
    assert client.list_events(poll, last) == pb.ListEventsResponse(cursor=last)

    restored = copy(client, poll)
    assert list(client.each_event(restored))[:-1] == found
    assert told(client, restored, last) == [("poll_restored", "", 0)]
    # The two histories have parted, as when a store loses writes.
    client.close_poll(poll)
    for cursor in (client.list_events(poll, "now").cursor, "5000" + last[4:]):
        with refused("FAILED_PRECONDITION", "CURSOR_LOST"):
            client.list_events(restored, cursor)


def test_a_backup_holds_more_events_than_records_and_refuses_damaged_ones(client, poll):
    client.rank(prefers(ORDER), poll, "ann")
    page = records.decode(BackupPage, client.call(pb.ExportPollRequest(poll_id=poll)).data)
    cast = page.events

    def restore(events):
        page.events = events
        client.call(
            pb.RestorePollRequest(poll_id=poll + "2", request_id="1", data=records.encode(page))
        )

    for damaged in (cast[:-1], cast[:-6] + b"\xff" * 6, b"\x05" + b"\xff" * 12 + bytes(6)):
        with refused("INVALID_ARGUMENT", "data"):
            restore(damaged)
    restore(cast * 5000)
    assert told(client, copy(client, poll + "2")) == [
        *[("ballot_cast", "ann", 1)] * 5000,
        *[("poll_restored", "", 0)] * 2,
    ]


def test_bad_requests_are_refused_by_name(client, poll):
    for seconds in (-1, 60.5, float("nan"), float("inf")):
        with refused("INVALID_ARGUMENT", "wait_seconds"):
            client.list_events(poll, wait_seconds=seconds)
    for cursor in ("x", "-1.aaaaaaaa", "9" * 30 + ".aaaaaaaa"):
        with refused("INVALID_ARGUMENT", "cursor"):
            client.list_events(poll, cursor)
    cursor = client.list_events(poll).cursor
    client.delete_poll(poll)
    with refused("NOT_FOUND", "POLL_NOT_FOUND"):
        client.list_events(poll, cursor)
    client.create_poll(poll, list(ORDER))
    with refused("FAILED_PRECONDITION", "CURSOR_LOST"):
        client.list_events(poll, cursor)


@pytest.mark.parametrize("closed", [False, True])
def test_no_event_names_an_erased_voter(client, poll, closed):
    deleted = client.rank(prefers(ORDER), poll, "ann")
    client.delete_session(deleted.id)
    client.rank(prefers(ORDER), poll, "ann")
    client.add_ballots(poll, [ranked(ORDER, voter_id="ann", cast_time={"seconds": 10**9})])
    assert [one.session_id for one in client.each_event(poll)][:2] == [deleted.id] * 2
    if closed:
        client.close_poll(poll)
    for _ in range(2):
        client.delete_voter(poll, "ann")
    found = list(client.each_event(poll))
    assert [kind(one) for one in found].count("voter_erased") == 1
    for event in found[:4]:
        assert [field.name for field, _ in event.ListFields()] == ["type", "cursor", "count"]
    assert [one.HasField("cast_time") for one in client.list_ballots(poll)] == [False] * closed


async def test_a_waiting_call_gets_the_next_event_from_another_replica(addresses, client, poll):
    async with AsyncClient(addresses[1]) as other:
        empty = await other.list_events(poll, wait_seconds=0.15)
        assert not empty.events
        feed = other.each_event(poll, empty.cursor, follow=True)
        for name in ("ann", "bo"):
            waiting = asyncio.ensure_future(anext(feed))
            await asyncio.sleep(0.05)
            assert not waiting.done()
            client.add_ballots(poll, [ranked(ORDER, voter_id=name)])
            assert (await asyncio.wait_for(waiting, 20)).voter_id == name
        waiting = asyncio.ensure_future(anext(feed))
        await asyncio.sleep(0.05)
        client.delete_poll(poll)
        with refused("NOT_FOUND", "POLL_NOT_FOUND"):
            await asyncio.wait_for(waiting, 20)


async def test_waiting_calls_share_one_connection_and_are_limited(replicas, redis_url, poll_id):
    context = Context(Location(redis_url))
    request = pb.ListEventsRequest(poll_id=poll_id, wait_seconds=60)
    with Client(replicas[0]) as client, redis.Redis.from_url(redis_url) as admin:
        client.create_poll(poll_id, list(ORDER))
        await open_poll(context, poll_id)
        connections = len(admin.client_list())
        calls = asyncio.gather(
            *(list_events(context, request) for _ in range(limits.WAITING_CALLS))
        )
        while context.watches.calls < limits.WAITING_CALLS and not calls.done():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        assert len(admin.client_list()) < connections + 10
        with pytest.raises(BusyError, match="wait_seconds: 1,000 calls") as refusal:
            await list_events(context, request)
        assert refusal.value.reason == "TOO_MANY_WAITING"
        client.close_poll(poll_id)
        assert {kind(page.events[0]) for page in await calls} == {"poll_closed"}
    assert context.watches.calls == 0
    await context.close()


async def test_waiting_calls_shut_out_no_others_and_end_with_their_service():
    with ExitStack() as stack:
        address = stack.enter_context(local_service("--max-calls", "2"))
        async with AsyncClient(address) as client:
            await client.create_poll("poll", list(ORDER))
            waiting = []
            for _ in range(4):
                waiting.append(asyncio.create_task(client.list_events("poll", wait_seconds=60)))
                await asyncio.sleep(0.05)
                await client.get_poll("poll")
            await asyncio.to_thread(stack.close)
            assert [len(page.events) for page in await asyncio.gather(*waiting)] == [0] * 4


def test_a_local_client_that_closes_ends_its_waiting_calls():
    with ThreadPoolExecutor() as threads:
        with askless.local() as client:
            client.create_poll("poll", list(ORDER))
            waiting = threads.submit(client.list_events, "poll", wait_seconds=60)
            while not client._service._dispatcher._context.watches.calls:
                time.sleep(0.01)
        assert not waiting.result(20).events


async def test_a_reader_learns_which_entries_changed(replicas, redis_url, poll_id):
    context, cursors = Context(Location(redis_url)), []

    async def changed():
        poll, transaction = await open_poll(context, poll_id, *events.CURSOR_KEYS)
        cursors.append(events.newest(transaction))
        return await events.changed_since(context, poll, cursors[-2:][0], cursors[-1])

    with Client(replicas[0]) as client:
        client.create_poll(poll_id, list(ORDER), refit={"mode": "manual"})
        assert await changed() == set()
        session = client.rank(prefers(ORDER), poll_id, "ann")
        space, key = session_ids.locate(session.id)
        assert await changed() == {key}
        client.add_ballots(poll_id, [ranked(ORDER), ranked(ORDER, voter_id="bo")])
        assert await changed() == set((await context.store.log(space, 0, 9))[-2:])
        assert await changed() == set()
        client.delete_voter(poll_id, "ann")
        assert await changed() == {key}
        cursors[-1] = cursors[-1]._replace(last=cursors[-1].last + 1)
        assert await changed() is None
    await context.close()
