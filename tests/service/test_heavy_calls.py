"""Large requests, polls and voters: served as small ones are, and forgotten within the bounds."""

import asyncio
import gc
import re
import threading
import weakref
from functools import partial
from pathlib import Path

import pytest
from google.protobuf.message import DecodeError

from askless import Alternative, AsyncClient, Poll
from askless.v1 import poll_pb2 as pb
from askless.v1.elicitation_pb2 import AnswerRequest, StartSessionRequest
from askless.v1.prior_pb2 import Prior
from askless_service.api import heavy_calls
from askless_service.api.access import Caller
from askless_service.api.codecs import BINARY
from askless_service.api.methods import METHODS
from askless_service.app.polls import lifecycle, updates
from askless_service.app.polls.state import open_poll
from askless_service.app.records import Transaction, slices
from askless_service.app.runtime import limits
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import InvalidError
from askless_service.app.runtime.roles import Role
from askless_service.app.sessions.answer import answer
from askless_service.app.sessions.start import start_session
from askless_service.store.base import Batch
from askless_service.store.location import Location
from tests.service.charity import ATTRIBUTES, CASE, ballot, large, near
from tests.service.voters import ranked, refused


def wordy(count):
    return [Alternative(id=str(at), label="x" * 4000, metadata={"n": "1"}) for at in range(count)]


def test_a_message_parsed_or_serialised_in_slices_is_the_same():
    poll = Poll(id="p", alternatives=wordy(50), title="t" * 100_000, settings={"subset_size": 2})
    poll.alternatives[3].metadata.update({str(at): "y" * 100 for at in range(2000)})
    request = pb.CreatePollRequest(poll=poll, request_id="r")
    raw = request.SerializeToString()
    # Field 100 is unknown.
    assert slices.parsed(pb.CreatePollRequest, raw + b"\xa0\x06\x01") == request
    request.poll.target.SetInParent()
    assert pb.CreatePollRequest.FromString(slices.serialised(request)) == request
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


@pytest.fixture
def moved(context):
    """The names of the calls that have gone to a worker."""
    names, run = [], context.heavy_calls.run

    async def noted(job, location, name, *arguments):
        names.append(name)
        return await run(job, location, name, *arguments)

    context.heavy_calls.run = noted
    return names


async def served(context, name, **fields):
    method = METHODS[name]
    unread = heavy_calls.Unread(method.request_type(**fields).SerializeToString(), BINARY)
    reply = await heavy_calls.serve(context, method, unread, Caller(Role.API_KEY))
    return method.response_type.FromString(reply)


async def test_only_a_heavy_call_goes_to_a_worker(context, moved):
    call = partial(served, context)
    await call("CreatePoll", poll=Poll(id="small", alternatives=wordy(2)))
    await call("AddBallots", poll_id="small", ballots=[ranked("01", voter_id="ann")] * 300)
    await call("GetPoll", poll_id="small")
    await call("ListPolls")
    assert moved == []
    await call("GetVoter", poll_id="small", voter_id="ann")
    await call("CreatePoll", poll=Poll(id="large", alternatives=wordy(100)))
    await call("GetPoll", poll_id="large")
    await call("ListPolls")
    await call("StartSession", poll_id="large", settings={"subset_size": 2})
    assert moved == ["GetVoter", "CreatePoll", "GetPoll", "ListPolls"]


async def test_a_decision_in_a_worker_is_that_of_the_serving_process(context, moved):
    call, voters = partial(served, context), {"ann": near, "bob": near, "cat": large}
    await call("CreatePoll", poll=Poll(id="p", attributes=ATTRIBUTES))
    await call("AddBallots", poll_id="p", ballots=[ballot(*one) for one in voters.items()])
    decide = partial(call, "Decide", poll_id="p", alternatives=CASE, explain=True)
    here = await decide(electorate={"weights": dict.fromkeys(voters, 1)}, decision_id="here")
    assert moved == []
    absent = [f"{number:0200}" for number in range(3000)]
    electorate = {"weights": dict.fromkeys([*voters, *absent], 1)}
    there = await decide(electorate=electorate, decision_id="there")
    assert (there.outcome, there.predictions) == (here.outcome, here.predictions)
    assert there.absent_voter_ids == absent
    assert (await call("GetDecision", poll_id="p", decision_id="there")).decision == there
    started = await call("StartSession", poll_id="p", decision_id="there", voter_id="ann")
    assert (await call("NextQuery", session_id=started.session.id)).session == started.session
    assert moved == ["Decide", "GetDecision", "StartSession"]

    await call("AddBallots", poll_id="p", ballots=[ballot(absent[0], large)])
    assert (await decide(electorate=electorate)).outcome.voter_count == 4


async def test_a_workers_error_is_raised_here_and_says_where_it_arose(context):
    with pytest.raises(InvalidError, match="id: is required") as raised:
        await context.aside(limits.check_id, "id", "")
    assert "in check_id" in raised.value.__notes__[0]
    with pytest.raises(TypeError, match="pickle"):
        await context.aside(len, [bytes(2**20), threading.Lock()])
    assert await context.aside(bytes.upper, b"a" * 2**22) == b"A" * 2**22


async def test_a_long_ranking_under_a_large_prior_comes_over_a_stream(addresses):
    ids = [f"{number:0200}" for number in range(3000)]
    prior = Prior(alternative_ids=ids, mallows={"reference": ids, "phi": 0.01})
    async with AsyncClient(addresses[0]) as client:
        done = await client.rank(
            lambda query: min(one.id for one in query.alternatives),
            alternatives=ids[39::-1],
            prior=prior,
        )
    assert [one.id for one in done.alternatives] == done.ranking.alternative_ids == ids[:40]
    # Without the prior it would take 160.
    assert done.questions_answered < 80


async def test_abandoned_sessions_keep_few_of_a_polls_old_definitions_alive(context):
    poll = Poll(id="poll", alternatives=wordy(200), settings={"subset_size": 3})
    await lifecycle.create_poll(context, pb.CreatePollRequest(poll=poll))
    rosters = []
    for number in range(20):
        await updates.update_poll(
            context, pb.UpdatePollRequest(poll=Poll(id="poll", title=str(number)))
        )
        await start_session(context, StartSessionRequest(poll_id="poll"))
        rosters.append(weakref.ref((await open_poll(context, "poll"))[0].roster))
    gc.collect()
    # Each counts as 2.5 MB of the sessions' 8 MiB.
    assert sum(roster() is not None for roster in rosters) <= 4


def test_the_caches_are_as_large_as_the_manual_says():
    total = sum(one.mebibytes for one in gc.get_objects() if type(one) is CacheSpec)
    manual = (Path(__file__).parents[2] / "docs" / "operating.md").read_text()
    (row,) = [line for line in manual.splitlines() if "of cached" in line]
    assert total <= sum(map(int, re.findall(r"(\d+) MiB", row))) <= 1.1 * total


async def test_calls_that_read_large_records_go_on_one_at_a_time(context):
    await context.store.commit("space", Batch(writes={b"large": bytes(2**18)}))
    passes, resumed = [], []

    async def count_passes():
        while True:
            passes.append(await asyncio.sleep(0))

    async def read():
        await Transaction(context, "space").read(b"large")
        resumed.append(len(passes))

    counting = asyncio.create_task(count_passes())
    await asyncio.gather(*(read() for _ in range(5)))
    counting.cancel()
    assert len(set(resumed)) == 5


async def test_only_a_few_large_sessions_are_written_at_once(context, monkeypatch):
    request = StartSessionRequest(alternatives=wordy(40))
    started = [(await start_session(context, request)).session for _ in range(12)]
    commit, writing, most = context.store.commit, set(), 0

    async def slowly(space, batch):
        nonlocal most
        writing.add(space)
        most = max(most, len(writing))
        await asyncio.sleep(0.02)
        writing.remove(space)
        return await commit(space, batch)

    monkeypatch.setattr(context.store, "commit", slowly)
    requests = [AnswerRequest(session_id=s.id, query_id=s.query.id, tie=True) for s in started]
    replies = await asyncio.gather(*(answer(context, one) for one in requests))
    assert [reply.session.questions_answered for reply in replies] == [1] * 12
    assert most <= 4
