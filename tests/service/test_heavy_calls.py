"""Large requests, polls and voters: served as small ones are, and forgotten within the bounds."""

import gc
import re
import weakref
from pathlib import Path

import pytest
from google.protobuf.message import DecodeError

from askless import Alternative, Poll
from askless.v1 import poll_pb2 as pb
from askless.v1.elicitation_pb2 import StartSessionRequest
from askless_service.api import heavy_calls
from askless_service.api.codecs import BINARY
from askless_service.api.methods import METHODS
from askless_service.app.polls import lifecycle, updates
from askless_service.app.polls.state import open_poll
from askless_service.app.records import slices
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.runtime.context import Context
from askless_service.app.sessions.start import start_session
from askless_service.store.location import Location
from tests.service.voters import ranked, refused


def wordy(count):
    return [Alternative(id=str(at), label="x" * 4000, metadata={"n": "1"}) for at in range(count)]


def test_a_message_parsed_in_slices_is_the_same():
    poll = Poll(id="p", alternatives=wordy(50), title="t" * 100_000, settings={"subset_size": 2})
    poll.alternatives[3].metadata.update({str(at): "y" * 100 for at in range(2000)})
    request = pb.CreatePollRequest(poll=poll, request_id="r")
    raw = request.SerializeToString()
    # Field 100 is unknown.
    assert slices.parsed(pb.CreatePollRequest, raw + b"\xa0\x06\x01") == request
    for damaged in (raw[:-1], raw[:100_000], raw + b"\xff" * 11, b"\x0f" + raw):
        with pytest.raises(DecodeError):
            slices.parsed(pb.CreatePollRequest, damaged)


def test_large_calls_give_what_small_ones_do(client, other, poll_id):
    client.create_poll(poll_id, wordy(100), settings={"subset_size": 3}, ballot_mode="accumulate")
    client.update_poll(poll_id, title="Large")
    assert list(other.get_poll(poll_id).alternatives) == wordy(100)
    assert [(one.title, len(one.alternatives)) for one in other.list_polls(poll_id)] == [
        ("Large", 0)
    ]
    with refused("INVALID_ARGUMENT", "poll.alternatives[100].id"):
        client.update_poll(poll_id, alternatives=[*wordy(100), "0"])
    client.add_ballots(poll_id, [ranked("01", "UNRANKED_UNKNOWN", voter_id="ann")] * 300)
    assert len(other.get_voter(poll_id, "ann").ballots) == 300
    other.delete_voter(poll_id, "ann")
    assert client.get_poll(poll_id).ballot_count == 0
    client.delete_poll(poll_id)


@pytest.fixture
async def context(tmp_path):
    context = Context(Location(tmp_path))
    yield context
    await context.close()


async def test_only_a_heavy_call_goes_to_a_worker(context):
    moved, run = [], context.heavy_calls.run

    async def noted(job, location, name, *arguments):
        moved.append(name)
        return await run(job, location, name, *arguments)

    async def call(name, **fields):
        unread = heavy_calls.Unread(
            METHODS[name].request_type(**fields).SerializeToString(), BINARY
        )
        await heavy_calls.serve(context, METHODS[name], unread, "")

    context.heavy_calls.run = noted
    await call("CreatePoll", poll=Poll(id="small", alternatives=wordy(2)))
    await call("AddBallots", poll_id="small", ballots=[ranked("01", voter_id="ann")] * 300)
    await call("GetPoll", poll_id="small")
    await call("ListPolls")
    assert moved == []
    await call("GetVoter", poll_id="small", voter_id="ann")
    await call("CreatePoll", poll=Poll(id="large", alternatives=wordy(100)))
    await call("GetPoll", poll_id="large")
    await call("ListPolls")
    assert moved == ["GetVoter", "CreatePoll", "GetPoll", "ListPolls"]


async def test_abandoned_sessions_keep_few_of_a_polls_old_definitions_alive(context):
    poll = Poll(id="poll", alternatives=wordy(400), settings={"subset_size": 3})
    await lifecycle.create_poll(context, pb.CreatePollRequest(poll=poll))
    rosters = []
    for number in range(20):
        await updates.update_poll(
            context, pb.UpdatePollRequest(poll=Poll(id="poll", title=str(number)))
        )
        await start_session(context, StartSessionRequest(poll_id="poll"))
        rosters.append(weakref.ref((await open_poll(context, "poll"))[0].roster))
    gc.collect()
    # Each counts as 5 MB of the sessions' 32 MiB.
    assert sum(roster() is not None for roster in rosters) <= 7


def test_the_caches_are_as_large_as_the_manual_says():
    total = sum(one.mebibytes for one in gc.get_objects() if type(one) is CacheSpec)
    manual = (Path(__file__).parents[2] / "docs" / "operating.md").read_text()
    (row,) = [line for line in manual.splitlines() if "of cached" in line]
    assert total <= sum(map(int, re.findall(r"(\d+) MiB", row))) <= 1.1 * total
