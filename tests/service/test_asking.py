"""A doubtful decision names whom to ask, and their answers settle it."""

import math
import random
from collections import Counter

import pytest

import askless
from askless import Goal, Limit, Reply, Settings
from askless.v1 import decision_pb2 as pb
from askless.v1.elicitation_pb2 import SESSION_STATE_DONE
from askless_service.app.voter_models import asking
from tests.service.charity import (
    ATTRIBUTES,
    CASE,
    MANUAL,
    backup,
    ballot,
    borda_by_hand,
    charity,
    large,
    near,
    recipient,
    restore,
)
from tests.service.voters import complete, ids, prefers, refused

# Models cannot tell the first three apart, and all know that the last is worst.
CLOSE = [*(recipient(id_, 20, 300) for id_ in "abc"), recipient("z", 60, 20)]
TASTES = {"ann": "bacz", "bob": "bcaz", "cat": "cbaz", "dan": "abcz", "eve": "bcaz"}


@pytest.fixture
def poll(client, poll_id):
    return charity(client, poll_id, ann=near, bob=near, cat=large, dan=large, eve=near)


@pytest.mark.parametrize("rule", ["borda", "schulze", "plurality"])
def test_a_few_answers_settle_a_doubtful_decision(client, other, poll, rule):
    first = decision = client.decide(poll, CLOSE, rule=rule, decision_id="d", confidence=0.8)
    assert first.voters_to_ask and not first.settled
    asked = []
    while decision.voters_to_ask:
        for voter_id in decision.voters_to_ask:
            choose = prefers(TASTES[voter_id])
            session = client.rank(
                lambda query: asked.append(ids(query)) or choose(query),  # noqa: B023
                poll,
                voter_id,
                decision_id="d",
            )
            assert 1 <= session.questions_answered <= 5
        decision = other.get_decision(poll, "d", recount=True)
    assert (decision.settled, decision.outcome.winner_ids) == (True, ["b"])
    assert not any("z" in pair for pair in asked)
    answered = [vote for vote in decision.predictions if vote.source == pb.SOURCE_ANSWERS]
    assert answered
    for vote in answered:
        parts = zip(*(part.utilities for part in vote.contributions), strict=True)
        assert [sum(terms) for terms in parts] == pytest.approx(list(vote.utilities))
        assert client.get_voter(poll, vote.voter_id).model.comparisons > 20
    if rule == "borda":
        assert borda_by_hand(decision) == pytest.approx(dict(decision.outcome.scores))
    assert client.get_decision(poll, "d").outcome == first.outcome


def test_a_sure_decision_names_nobody(client, poll):
    sure = client.decide(poll, [CLOSE[0], CLOSE[3]], confidence=0.9)
    assert (sure.settled, sure.voters_to_ask) == (True, [])
    assert not client.decide(poll, CLOSE).voters_to_ask
    assert client.decide(poll, CLOSE[:1], confidence=0.9).settled


def test_those_who_decline_or_have_nothing_to_add_are_not_named(client, poll):
    own = client.rank(prefers("abcz"), poll, "dan", alternatives=CLOSE)
    points = {"minutes": {0: 0}, "people": {0: 0}, "kind": {"pantry": 0}}
    client.set_voter_model(poll, "eve", points)
    client.add_ballots(poll, [ballot("", near)])
    made = client.decide(poll, CLOSE, decision_id="d", confidence=0.99, overrides=[own.id])
    assert set(made.voters_to_ask) == {"ann", "bob", "cat"}
    client.finish_session(client.start_session(poll, "ann", decision_id="d").session)
    client.rank(lambda _: Reply.SKIP, poll, "bob", decision_id="d")
    assert client.start_session(poll, "eve", decision_id="d").session.state == SESSION_STATE_DONE
    assert client.get_decision(poll, "d", recount=True).voters_to_ask == ["cat"]
    client.delete_voter(poll, "cat")
    assert "cat" not in client.get_decision(poll, "d").voters_to_ask


def test_answers_count_at_once_and_follow_undo_backups_and_limits(client, other, poll_id):
    """The poll lists one of the case's alternatives, which a session then numbers first."""
    poll, case = poll_id, [*CLOSE[:3], recipient("far", 21, 300)]
    client.create_poll(poll, [case[2]], attributes=ATTRIBUTES, refit=MANUAL)
    client.add_ballots(poll, [ballot("ann", large)])
    client.set_voter_model(poll, "ann", limits=[Limit(attribute="minutes", max=20)])
    client.decide(poll, case, decision_id="d", confidence=0.95)

    def vote(poll):
        (found,) = other.get_decision(poll, "d", recount=True).predictions
        assert (found.stated, found.ranking.alternative_ids[-1]) == (True, "far")
        return found

    session = client.start_session(poll, "ann", decision_id="d").session
    assert other.start_session(poll, "ann", decision_id="d").session.id == session.id
    loser, winner = ids(session.query)
    session = client.answer(session, winner)
    order = list(vote(poll).ranking.alternative_ids)
    assert order.index(winner) < order.index(loser)
    session = other.undo(session)
    assert vote(poll).source == pb.SOURCE_MODEL

    copy = restore(client, poll + "copy", backup(client, poll))
    client.get_decision(copy, "d", recount=True, keep_as="again")
    for decision_id in ("d", "again", "again"):
        client.rank(prefers("cab"), copy, "ann", decision_id=decision_id)
    assert vote(copy).ranking.alternative_ids == ["c", "a", "b", "far"]
    client.delete_session(complete(client, session, prefers("abc")).id)
    assert vote(poll).source == pb.SOURCE_MODEL


def test_one_who_clicks_at_random_is_found_out_and_never_makes_a_decision_sure(client, poll_id):
    rng = random.Random(0)
    poll = charity(client, poll_id)
    client.add_ballots(poll, [ballot("ann", lambda _: rng.random(), answers=200)])
    times = Counter()

    def wavers(query):
        times[pair := tuple(sorted(ids(query)))] += 1
        return pair[times[pair] % 2]

    for number in range(6):
        case = [recipient(str(at), rng.uniform(5, 60), rng.uniform(20, 500)) for at in range(5)]
        if not client.decide(poll, case, decision_id=number, confidence=0.9).voters_to_ask:
            break
        client.rank(wavers, poll, "ann", decision_id=number)
    assert number == 2
    recount = client.get_decision(poll, 0, recount=True)
    assert not recount.settled
    assert max(recount.outcome.win_probabilities.values()) < 0.5


def test_bad_requests(client, poll):
    for confidence in (0.4, 1, -1, math.nan):
        with refused("INVALID_ARGUMENT", "confidence"):
            client.decide(poll, CASE, confidence=confidence)
    many = [recipient(str(at), 5, at) for at in range(101)]
    with refused("INVALID_ARGUMENT", "confidence"):
        client.decide(poll, many, confidence=0.9)
    client.decide(poll, many, decision_id="many")
    client.decide(poll, CASE, decision_id="d", weights={"ann": 1})
    for field, voter_id, fields in [
        ("decision_id", "ann", {"decision_id": "many"}),
        ("voter_id", "", {}),
        ("voter_id", "bob", {}),
        ("alternatives", "ann", {"alternatives": CASE}),
        ("settings.goal", "ann", {"settings": Settings(goal=Goal(top_k=1))}),
    ]:
        with refused("INVALID_ARGUMENT", field):
            client.start_session(poll, voter_id, **{"decision_id": "d"} | fields)
    with refused("NOT_FOUND", "DECISION_NOT_FOUND"):
        client.start_session(poll, "ann", decision_id="other")
    client.close_poll(poll)
    assert not client.decide(poll, CLOSE, confidence=0.99).voters_to_ask
    with refused("FAILED_PRECONDITION", "POLL_CLOSED"):
        client.start_session(poll, "ann", decision_id="d")


def test_a_decision_takes_only_so_many_sessions(monkeypatch):
    monkeypatch.setattr(asking, "MOST_SESSIONS", 2)
    with askless.local() as client:
        charity(client, "poll", ann=near, bo=large)
        client.decide("poll", CASE, decision_id="monday")
        for voter in ("ann", "bo"):
            client.start_session("poll", voter, decision_id="monday")
        with refused("FAILED_PRECONDITION", "TOO_MANY_SESSIONS"):
            client.start_session("poll", "cy", decision_id="monday")
