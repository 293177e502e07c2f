"""Unusual orders of calls, and unusual sizes."""

import asyncio
import random

import pytest

from askless import Alternative, AsyncClient, Attribute, Refit, Reply, Settings
from askless.v1 import elicitation_pb2 as pb
from askless.v1 import poll_pb2 as polls
from askless_service.app.runtime import limits
from tests.service.voters import complete, counted, ids, prefers, ranked, refused


@pytest.fixture
def clicks_at_random():
    rng = random.Random(0)

    def choose(query):
        best, worst = rng.sample(ids(query), 2)
        return Reply.TIE if rng.random() < 0.2 else (best, worst) if query.ask_worst else best

    return choose


def export(client, poll):
    request = polls.ExportPollRequest(poll_id=poll)
    while True:
        page = client.call(request)
        yield page.data
        request.page_token = page.next_page_token
        if not request.page_token:
            return


def restore(client, poll, pages):
    for number, data in pages:
        client.call(polls.RestorePollRequest(poll_id=poll, request_id="r", page=number, data=data))


def test_undo_works_however_often_the_session_was_done(client, poll):
    session = client.start_session(poll, "ann").session
    for _ in range(3):
        done = complete(client, session, prefers("abcdef"))
        session = client.undo(client.undo(done))
        assert session.questions_answered == done.questions_answered - 2


def test_undo_cannot_swell_a_session(client, poll):
    session = client.undo(client.rank(prefers("abcdef"), poll))
    session.undo_query_id = session.undo_query_id.replace("-", "-" + "0" * 1000, 1)
    with refused("INVALID_ARGUMENT", "query_id"):
        client.undo(session)


def test_made_up_profiles_cannot_be_reviewed(client, poll_id):
    client.create_poll(poll_id, attributes=[Attribute(name="x", max=1)])
    session = client.start_session(poll_id, "ann").session
    with refused("INVALID_ARGUMENT", "ranking"):
        client.finish_session(session, ids(session.query))
    assert client.list_ballots(poll_id) == []


def test_a_ballot_without_alternatives_does_not_break_the_tally(client, poll_id):
    client.create_poll(poll_id, attributes=[Attribute(name="x", max=1)])
    client.finish_session(client.start_session(poll_id).session)
    listed = [Alternative(id=id_, numbers={"x": 0}) for id_ in "abc"]
    client.update_poll(poll_id, alternatives=listed)
    client.update_poll(poll_id, alternatives=listed[:2])
    client.add_ballots(poll_id, [ranked("ba")])
    assert client.tally(poll_id).outcome.winner_ids == ["b"]


@pytest.mark.parametrize("call", ["undo", "delete_session"])
def test_a_ballot_is_taken_back_by_many_calls_at_once(client, addresses, poll, call):
    async def take_back(one, session, turns):
        for _ in range(turns):
            await one.next_query(session.id) if call == "undo" else await one.get_poll(poll)
        await getattr(one, call)(session if call == "undo" else session.id)

    async def race():
        async with AsyncClient(addresses[0]) as first, AsyncClient(addresses[1]) as second:
            for voter in range(15):
                session = await first.rank(prefers("abcdef"), poll, str(voter))
                calls = [take_back(one, session, n) for one in (first, second) for n in range(4)]
                await asyncio.gather(*calls)

    asyncio.run(race())
    assert client.get_poll(poll).ballot_count == 0


def test_estimates_follow_changed_attribute_values(client, poll_id):
    def listed(order):
        return [Alternative(id=id_, numbers={"x": -at}) for at, id_ in enumerate(order)]

    def guess():
        session = client.start_session(poll_id, alternatives=list("abc")).session
        return client.finish_session(session).ranking.alternative_ids

    fields = {"attributes": [Attribute(name="x")], "refit": Refit(mode="REFIT_MODE_MANUAL")}
    client.create_poll(poll_id, listed("abc"), prior_family="PRIOR_FAMILY_UNIFORM", **fields)
    extras = listed("xyz")
    client.add_ballots(poll_id, [ranked("xyz", "UNRANKED_UNKNOWN", extra_alternatives=extras)] * 30)
    client.fit_prior(poll_id)
    assert guess() == list("abc")
    client.update_poll(poll_id, alternatives=listed("cba"))
    assert guess() == list("cba")


def test_erasure_in_a_closed_poll_keeps_a_conflicting_ballot_as_listed(
    client, poll, clicks_at_random
):
    client.update_poll(poll, alternatives=list("abcdefgh"))
    settings = Settings(choices_per_question=5, ask_worst=True, goal=pb.Goal(max_questions=5))
    for voter in range(30):
        client.rank(clicks_at_random, poll, str(voter), settings=settings)
    client.close_poll(poll)
    before = [(ballot.rankings, ballot.choices) for ballot in client.list_ballots(poll)]
    for voter in range(30):
        client.delete_voter(poll, str(voter))
    assert [(ballot.rankings, ballot.choices) for ballot in client.list_ballots(poll)] == before


@pytest.mark.parametrize("shown", [2, 4])
def test_fallible_ballots_can_be_recounted_from_the_list(client, poll, shown, clicks_at_random):
    settings = Settings(tolerate_mistakes=True, choices_per_question=shown, ask_worst=True)
    for _ in range(10):
        client.rank(clicks_at_random, poll, settings=settings)
    client.create_poll(copy := poll + " copy", list("abcdef"))
    client.add_ballots(copy, client.list_ballots(poll))
    assert client.tally(copy).shares == client.tally(poll).shares


def test_a_half_restored_poll_has_no_sessions(client, poll):
    session = client.start_session(poll, "ann").session
    client.add_ballots(poll, [ranked("abcdef", voter_id=str(n)) for n in range(1100)])
    first, *rest = enumerate(export(client, poll))
    client.delete_poll(poll)
    restore(client, poll, [first])
    with refused("NOT_FOUND", "SESSION_NOT_FOUND"):
        client.finish_session(session)
    client.delete_session(session.id)
    restore(client, poll, rest)
    assert client.next_query(session.id) == session


@pytest.mark.parametrize("width", [6, 400])
def test_large_ballots_make_pages_that_can_be_restored(client, poll_id, width):
    manual = Refit(mode="REFIT_MODE_MANUAL")
    client.create_poll(poll_id, attributes=[Attribute(name="x", max=1)], refit=manual)
    extras = [Alternative(id=str(n), label="." * 4000, numbers={"x": 0}) for n in range(width)]
    ballot = ranked("01", "UNRANKED_UNKNOWN", extra_alternatives=extras)
    count = limits.REQUEST_BYTES // (4000 * width) + 1
    client.add_ballots(poll_id, [ballot] * count)
    pages = list(enumerate(export(client, poll_id)))
    client.delete_poll(poll_id)
    restore(client, poll_id, pages)
    assert client.get_poll(poll_id).ballot_count == count
    client.delete_poll(poll_id)


def test_one_voters_many_ballots_keep_their_order(client, poll):
    orders = ["abcdef"] * 2500 + ["fedcba"]
    client.add_ballots(poll, [ranked(order, voter_id="ann") for order in orders])
    pages = list(enumerate(export(client, poll)))
    client.delete_poll(poll)
    restore(client, poll, pages)
    assert counted(client, poll) == ["fedcba"]
    assert client.get_voter(poll, "ann").ballots[0].sequence == len(orders)
    assert client.get_poll(poll).ballot_count == 1


@pytest.mark.parametrize("cron", ["9" * 5000 + " * * * *", "0 0 */31 2 1#5"], ids=["long", "never"])
def test_a_cron_line_is_refused_with_a_cause(client, poll_id, cron):
    with refused("INVALID_ARGUMENT", "poll.refit.cron") as failure:
        client.create_poll(poll_id, ["a"], refit=Refit(mode="REFIT_MODE_SCHEDULED", cron=cron))
    assert not failure.value.message.endswith(" ")


def test_a_stream_that_the_service_ended_leaves_no_task(embedded):
    async def run():
        async with AsyncClient(embedded, key="st.wrong") as one:
            with refused("UNAUTHENTICATED", "BAD_CREDENTIALS"):
                await one.call(pb.AnswerRequest())
        if others := asyncio.all_tasks() - {asyncio.current_task()}:
            assert not (await asyncio.wait(others, timeout=20))[1]

    asyncio.run(run())
