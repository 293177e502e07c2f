import math
import random

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from askless import Alternative, Ballot, Choice, Goal, Poll, Ranking, Refit, Settings
from askless.v1 import elicitation_pb2 as elicitation
from askless.v1 import poll_pb2 as pb
from tests.service.voters import beats, complete, counted, ids, prefers, ranked, refused, spelt


def test_a_poll_is_made_once_and_read_back(client, other, poll_id):
    cake = Alternative(id="b", label="<Cake>", metadata={"image": "cake.png"})
    poll = Poll(id=poll_id, title="Lunch", alternatives=[Alternative(id="a"), cake])
    request = pb.CreatePollRequest(poll=poll, request_id="once")
    made = client.call(request).poll
    assert other.call(request).poll == made == other.get_poll(poll_id)
    assert list(made.alternatives) == [Alternative(id="a", label="a"), cake]
    with refused("ALREADY_EXISTS", "POLL_EXISTS"):
        client.create_poll(poll_id, ["a"])


def test_polls_are_listed_in_order_a_page_at_a_time(client, poll_id):
    mine = [poll_id + suffix for suffix in ("", "a", "b", "é")]
    for id_ in [*reversed(mine), poll_id + "gone"]:
        client.create_poll(id_, ["a"])
    client.delete_poll(poll_id + "gone")
    request, listed = pb.ListPollsRequest(page_size=3), []
    while True:
        page = client.call(request)
        listed += [poll.id for poll in page.polls]
        if not page.next_page_token:
            break
        request.page_token = page.next_page_token
    assert [id_ for id_ in listed if id_.startswith(poll_id)] == mine
    assert listed == [poll.id for poll in client.list_polls()]


def test_an_update_changes_only_what_it_names(client, other, poll):
    client.update_poll(poll, title="One", settings=Settings(goal=Goal(top_k=1)))
    assert other.get_poll(poll).title == "One"
    updated = client.update_poll(poll, title="")
    assert (updated.title, updated.settings.goal.top_k, len(updated.alternatives)) == ("", 1, 6)
    assert spelt(other.rank(prefers("cabdef"), poll).ranking) == "c"
    assert (
        spelt(other.rank(prefers("cabdef"), poll, settings=Settings(goal={})).ranking) == "cabdef"
    )
    with refused("INVALID_ARGUMENT", "update_mask"):
        client.update_poll(poll, ballot_mode=pb.BALLOT_MODE_ACCUMULATE)


def test_a_poll_made_again_shows_nothing_of_the_old_one(client, other, poll):
    client.add_ballots(poll, [ranked("abcdef", count=20)], import_id="same")
    client.fit_prior(poll)
    old = other.start_session(poll, "ann").session
    client.delete_poll(poll)
    with refused("NOT_FOUND", "POLL_NOT_FOUND"):
        other.get_poll(poll)
    client.create_poll(poll, list("xyz"))
    assert (other.get_poll(poll).ballot_count, other.list_ballots(poll)) == (0, [])
    assert other.get_prior(poll).WhichOneof("model") is None
    with refused("NOT_FOUND", "SESSION_NOT_FOUND"):
        other.answer(old, ids(old.query)[0])
    assert client.add_ballots(poll, [ranked("zyx", count=20)], import_id="same") == 20
    assert other.fit_prior(poll).prior.alternative_ids == list("xyz")
    assert spelt(other.rank(prefers("zyx"), poll, "ann").ranking) == "zyx"


def test_ballots_come_back_as_they_were_added(client, poll):
    worse, unknown = "UNRANKED_WORSE", "UNRANKED_UNKNOWN"
    ballots = [
        ranked("abcdef", count=3),
        ranked("ca", worse, count=1),
        ranked("ca", unknown, count=1, reviewed_ranking=Ranking(alternative_ids=list("fedcba"))),
        Ballot(
            rankings=[Ranking(alternative_ids=list("abc"), ranks=[1, 1, 3], unranked=worse)],
            count=1,
        ),
        Ballot(
            rankings=[Ranking(alternative_ids="b", unranked=worse, offered_ids=list("abd"))],
            count=1,
        ),
        Ballot(choices=[Choice(offered_ids=list("abc"), chosen_ids=list("ab"))], count=1),
        Ballot(
            choices=[*beats("a", "b").choices, *beats("b", "a").choices], fallible=True, count=1
        ),
        ranked("fedcba", voter_id="ann", count=1, sequence=1),
    ]
    assert client.add_ballots(poll, ballots) == 10
    for ballot in ballots:
        ballot.elicited = bool(ballot.choices)
    assert client.list_ballots(poll) == ballots


def test_pages_of_ballots_neither_repeat_nor_miss_any(client, poll):
    orders = ["".join(random.Random(seed).sample("abcdef", 6)) for seed in range(1203)]
    client.add_ballots(poll, [ranked(order) for order in orders[:1200]])
    for order in orders[1200:]:
        client.rank(prefers(order), poll)
        client.start_session(poll)
    request, listed = pb.ListBallotsRequest(poll_id=poll, page_size=301), []
    for _ in range(4):
        page = client.call(request)
        listed += [spelt(ballot.rankings[0]) for ballot in page.ballots]
        request.page_token = page.next_page_token
    assert (listed, request.page_token) == (orders, "")


def test_a_repeated_request_adds_nothing(client, other, poll):
    request = pb.AddBallotsRequest(poll_id=poll, ballots=[ranked("abcdef")], request_id="one")
    assert client.call(request).ballot_count == other.call(request).ballot_count == 1
    request.ballots.append(ranked("abcdef"))
    with refused("INVALID_ARGUMENT", "request_id"):
        client.call(request)


def test_an_import_shows_only_once_it_is_committed(client, other, poll):
    stage = pb.StageBallotsRequest(poll_id=poll, import_id="file", ballots=[ranked("abcdef")])
    stage.ballots.append(ranked("fedcba", voter_id="ann"))
    commit = pb.CommitImportRequest(poll_id=poll, import_id="file", batches=2)
    client.call(stage)
    client.call(stage)
    with refused("FAILED_PRECONDITION", "BATCH_MISSING"):
        other.call(commit)
    stage.batch = 1
    client.call(stage)
    assert (other.get_poll(poll).ballot_count, counted(other, poll)) == (0, [])
    assert other.call(commit).ballot_count == client.call(commit).ballot_count == 3
    assert client.call(stage).committed
    assert sorted(counted(other, poll)) == ["abcdef", "abcdef", "fedcba"]


def test_the_client_imports_more_than_one_batch(client, poll_id):
    client.create_poll(poll_id, list("ab"), refit=Refit(mode="REFIT_MODE_MANUAL"))
    with refused("INVALID_ARGUMENT", "ballots[5].choices[0].offered_ids"):
        client.add_ballots(poll_id, [beats("a", "b")] * 10_005 + [beats("a", "z")])
    assert client.get_poll(poll_id).ballot_count == 0
    for _ in range(2):
        assert client.add_ballots(poll_id, [beats("a", "b")] * 10_005, import_id="i") == 10_005


def test_where_ballots_accumulate_a_voter_still_counts_once(client, poll_id):
    client.create_poll(poll_id, list("abc"), ballot_mode="BALLOT_MODE_ACCUMULATE")
    for order in ("ab", "bc", "ba"):
        client.rank(prefers(order), poll_id, "ann", alternatives=list(order))
    assert client.get_poll(poll_id).ballot_count == client.fit_prior(poll_id).ballots_used == 1
    assert counted(client, poll_id) == ["ab", "bc", "ba"]
    assert [ballot.sequence for ballot in client.get_voter(poll_id, "ann").ballots] == [1, 2, 3]


CYCLE = [choice for pair in ("ab", "bc", "ca") for choice in beats(*pair).choices]


@pytest.mark.parametrize(
    ("ballot", "field"),
    [
        (Ballot(), ""),
        (ranked("abcdez"), ".rankings[0].alternative_ids"),
        (ranked("abcdea"), ".rankings[0].alternative_ids"),
        (ranked("", "UNRANKED_WORSE"), ".rankings[0].alternative_ids"),
        (ranked("abc"), ".rankings[0].unranked"),
        (ranked("abcdef", count=-1), ".count"),
        (ranked("abcdef", count=2, voter_id="ann"), ".count"),
        (ranked("abcdef", voter_id="x" * 257), ".voter_id"),
        (
            ranked("abcdef", reviewed_ranking={"alternative_ids": "z"}),
            ".reviewed_ranking.alternative_ids",
        ),
        (
            Ballot(rankings=[Ranking(alternative_ids=list("ab"), ranks=[2, 1])]),
            ".rankings[0].ranks",
        ),
        (Ballot(rankings=[Ranking(alternative_ids=list("ab"), ranks=[1])]), ".rankings[0].ranks"),
        (
            Ballot(rankings=[Ranking(alternative_ids="a", offered_ids="b")]),
            ".rankings[0].offered_ids",
        ),
        (
            Ballot(choices=[Choice(offered_ids=list("ab"), chosen_ids="c")]),
            ".choices[0].chosen_ids",
        ),
        (Ballot(choices=[Choice(offered_ids="a", chosen_ids="a")]), ".choices[0].offered_ids"),
        (Ballot(choices=CYCLE), ".fallible"),
    ],
)
def test_one_bad_ballot_is_named_and_none_is_added(client, poll, ballot, field):
    with refused("INVALID_ARGUMENT", "ballots[1]" + field):
        client.call(pb.AddBallotsRequest(poll_id=poll, ballots=[ranked("abcdef"), ballot]))
    assert client.get_poll(poll).ballot_count == 0


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"id": ""}, "id"),
        ({"id": "é" * 129}, "id"),
        ({"alternatives": []}, "alternatives"),
        ({"alternatives": [{"id": "a"}, {"id": "a"}]}, "alternatives[1].id"),
        ({"alternatives": [{"id": ""}]}, "alternatives[0].id"),
        ({"alternatives": [{"id": "a", "metadata": {"k": "v" * 4096}}]}, "alternatives[0]"),
        ({"alternatives": [{"id": str(i)} for i in range(5001)]}, "alternatives"),
        ({"settings": {"goal": {"accuracy": math.nan}}}, "settings.goal.accuracy"),
        ({"settings": {"goal": {"top_k": -1}}}, "settings.goal.top_k"),
        ({"settings": {"choices_per_question": 7}}, "settings.choices_per_question"),
        ({"settings": {"strategy": 1, "tolerate_mistakes": True}}, "settings.tolerate_mistakes"),
        ({"settings": {"goal": {"top_k": 1}, "tolerate_mistakes": True}}, "settings.goal.top_k"),
        ({"prior_family": 99}, "prior_family"),
        ({"refit": {"mode": 2, "cron": "61 * * * *"}}, "refit.cron"),
        ({"refit": {"mode": 2, "cron": "* * * * *", "time_zone": "../x"}}, "refit.time_zone"),
        ({"refit": {"cron": "* * * * *"}}, "refit.cron"),
    ],
)
def test_a_bad_poll_is_refused(client, poll_id, fields, field):
    poll = Poll(**{"id": poll_id, "alternatives": [{"id": "a"}]} | fields)
    with refused("INVALID_ARGUMENT", "poll." + field):
        client.call(pb.CreatePollRequest(poll=poll))
    with refused("NOT_FOUND", "POLL_NOT_FOUND"):
        client.get_poll(poll_id)


def test_bad_calls_on_sessions_change_nothing(client, poll):
    for alternatives in ([], ["a", "z"], [str(i) for i in range(501)]):
        with refused("INVALID_ARGUMENT", "alternatives"):
            client.start_session(poll if alternatives else "", alternatives=alternatives)
    session = client.start_session(poll).session
    for pick, field in (
        ("z" * 50_000, "best_id"),
        ("", "best_id"),
        (tuple(ids(session.query)), "worst_id"),
    ):
        with refused("INVALID_ARGUMENT", field):
            client.answer(session, pick)
    for query_id in ("1", "²", "9" * 5000, session.query.id + "0"):
        with refused("ABORTED", "STALE_QUERY"):
            client.call(
                elicitation.AnswerRequest(session_id=session.id, query_id=query_id, skip=True)
            )
    with refused("NOT_FOUND", "SESSION_NOT_FOUND"):
        client.next_query("{nonsense}")
    for request in (pb.ListBallotsRequest(poll_id=poll), pb.ListPollsRequest()):
        request.page_token = "é.1.2"
        with refused("INVALID_ARGUMENT", "page_token"):
            client.call(request)
    assert client.next_query(session.id) == session
    assert complete(client, session, prefers("abcdef")).exact


def test_a_request_past_the_limit_is_told_the_limit(client):
    with refused("INVALID_ARGUMENT", "request") as failure:
        client.get_poll("x" * (32 * 2**20))
    assert "33,554,432" in failure.value.message


def test_health_and_reflection(addresses):
    with grpc.insecure_channel(addresses[0]) as channel:
        for service in ("", "askless.v1.PollService"):
            reply = health_pb2_grpc.HealthStub(channel).Check(
                health_pb2.HealthCheckRequest(service=service)
            )
            assert reply.status == reply.SERVING
        described = ProtoReflectionDescriptorDatabase(channel)
        assert "askless.v1.ElicitationService" in described.get_services()
        assert described.FindFileContainingSymbol("askless.v1.Poll").name == "askless/v1/poll.proto"
