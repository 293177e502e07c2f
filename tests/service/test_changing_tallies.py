"""A tally that follows a poll's changes equals a first count of the same ballots."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from askless import Client, Goal, Refit, Reply, Settings
from askless.v1.poll_pb2 import ExportPollRequest, RestorePollRequest
from askless_service.app import records
from askless_service.app.ballots import current
from askless_service.app.polls.state import open_poll
from askless_service.app.records import session_ids
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.runtime.context import Context
from askless_service.store.location import Location
from tests.service.voters import beats, complete, prefers, ranked

MANUAL = Refit(mode="REFIT_MODE_MANUAL")


def copy_of(client, poll, name):
    """A poll that no process has counted yet."""
    token, page = "", 0
    while token or not page:
        exported = client.call(ExportPollRequest(poll_id=poll, page_token=token))
        client.call(RestorePollRequest(poll_id=name, request_id="r", page=page, data=exported.data))
        token, page = exported.next_page_token, page + 1
    return name


@pytest.mark.parametrize("mode", ["BALLOT_MODE_REPLACE", "BALLOT_MODE_ACCUMULATE"])
def test_after_every_kind_of_change(client, other, poll_id, mode):
    rng, poll = random.Random(0), poll_id
    client.create_poll(poll, list("abcd"), refit=MANUAL, ballot_mode=mode)

    def order():
        return rng.sample("abcd", 4)

    def leave(voter):
        budget = Settings(goal=Goal(max_questions=5))
        session = other.start_session(poll, voter, settings=budget).session
        return other.answer(session, prefers(order())(session.query))

    def check(step):
        fresh = copy_of(client, poll, f"{poll} {step}")
        by_tags = {"where": {"side": ""}, "counting": "stated"}, {"group_by": "side"}
        for options in ({}, {"counting": "stated"}, *by_tags):
            assert client.tally(poll, **options) == client.tally(fresh, **options), step

    named = [ranked(order(), voter_id=f"v{n}", tags={"side": "ab"[n % 2]}) for n in range(20)]
    other.add_ballots(poll, [*named, ranked(order(), count=1500), ranked(order())])
    finished = other.rank(prefers(order()), poll, "v1")
    anonymous = other.rank(prefers(order()), poll)
    client.tally(poll, group_by="side")
    client.tally(poll)

    other.add_ballots(poll, [ranked(order(), voter_id="v2"), ranked(order(), voter_id="new")])
    other.finish_session(finished, ranking=order())
    other.delete_session(anonymous.id)
    other.delete_voter(poll, "v3")
    check("revotes, a review and deletions")

    left, stays = leave("v4"), leave("")
    other.undo(other.next_query(finished.id))
    client.tally(poll)
    other.answer(stays, prefers("abcd")(stays.query))
    check("an answer that has no event")

    complete(other, left, prefers("dcba"))
    other.add_ballots(poll, [beats("a", "b", 3)])
    client.tally(poll)
    other.close_poll(poll)
    for voter in ("v2", "v4", "v5"):
        other.delete_voter(poll, voter)
    check("erasures from a closed poll")
    assert client.tally(poll, group_by="side", counting="stated") == client.tally(
        f"{poll} erasures from a closed poll", group_by="side", counting="stated"
    )


@pytest.mark.parametrize(
    ("unfinished", "mebibytes", "tables"), [(3, 256, 1), (150, 256, 2), (150, 0, 1)]
)
async def test_one_ledger_serves_both_kinds_of_count_unless_two_are_cheaper(
    replicas, redis_url, poll_id, monkeypatch, unfinished, mebibytes, tables
):
    monkeypatch.setattr(current, "_LEDGERS", CacheSpec(mebibytes))
    context, found = Context(Location(redis_url)), set()
    with Client(replicas[0]) as client:
        client.create_poll(poll_id, list("abc"), refit=MANUAL)
        ballots = [ranked("abc", voter_id=str(n), unfinished=True) for n in range(unfinished)]
        client.add_ballots(poll_id, [*ballots, ranked("cba", count=5)])
        budget = Settings(goal=Goal(max_questions=5))
        session = client.start_session(poll_id, settings=budget).session
        for answered, wanted in enumerate([False, True, False, True]):
            poll, _ = await open_poll(context, poll_id)
            async with current.current_table(context, poll, unfinished=wanted) as table:
                assert table.unfinished_sessions == wanted * (unfinished + 1)
                assert table.said.voters == 5 + table.unfinished_sessions
                found.add(table)
            if not answered:
                client.answer(session, prefers("abc")(session.query))
    await context.close()
    assert len(found) == tables


async def test_an_answer_is_found_without_fetching_the_abandoned_sessions(
    replicas, redis_url, poll_id, monkeypatch
):
    context, fetched = Context(Location(redis_url)), set()
    get = context.store.get

    async def noting(space, keys):
        fetched.update(key for key in keys if key.startswith(records.ENTRY))
        return await get(space, keys)

    async def statements():
        fetched.clear()
        poll, _ = await open_poll(context, poll_id)
        async with current.current_table(context, poll, unfinished=True) as table:
            return table.said.profile().length

    monkeypatch.setattr(context.store, "get", noting)
    with Client(replicas[0]) as client:
        budget, choose = Settings(goal=Goal(max_questions=9)), prefers("abcdef")
        client.create_poll(poll_id, list("abcdef"), refit=MANUAL, settings=budget)
        started = [client.start_session(poll_id).session for _ in range(60)]
        sessions = [client.answer(one, choose(one.query)) for one in started]
        keys = [session_ids.locate(one.id)[1] for one in sessions]
        assert await statements() == 2 * 60
        for answered, at in enumerate((7, 40, 7), 1):
            sessions[at] = client.answer(sessions[at], choose(sessions[at].query))
            assert await statements() == 2 * (60 + answered)
            bucket = records.bucket_of(keys[at])
            assert fetched == {key for key in keys if records.bucket_of(key) == bucket}
    await context.close()


def test_a_session_that_ended_with_nothing_said_and_is_taken_up_again(client, poll_id):
    client.create_poll(poll_id, list("abcd"), refit=MANUAL)
    client.add_ballots(poll_id, [ranked("abcd")])
    budget = Settings(goal=Goal(max_questions=5))
    session = client.start_session(poll_id, settings=budget).session
    session = client.finish_session(client.answer(session, Reply.SKIP))
    assert client.tally(poll_id).unfinished_sessions == 0
    session = client.undo(session)
    client.answer(session, prefers("dcba")(session.query))
    assert client.tally(poll_id).unfinished_sessions == 1


def test_whoever_asks_at_once_sees_their_own_ballot_and_none_is_turned_away(client, poll):
    """They are more than may wait for a worker, so they must share its work."""

    def vote_and_count(_):
        cast = client.add_ballots(poll, [ranked("abcdef")])
        return client.tally(poll).outcome.voter_count >= cast

    with ThreadPoolExecutor(200) as pool:
        assert all(pool.map(vote_and_count, range(200)))
    assert client.tally(poll).outcome.voter_count == 200
