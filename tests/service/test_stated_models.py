"""A voter's own word on their model."""

import math

import pytest

from askless import Effect, Level, Limit
from tests.service.charity import (
    CASE,
    backup,
    ballot,
    borda_by_hand,
    charity,
    large,
    near,
    recipient,
    restore,
)
from tests.service.voters import refused, spelt

NEVER_FAR = [Limit(attribute="minutes", max=30)]


@pytest.fixture
def poll(client, poll_id):
    return charity(client, poll_id, annabel=large, bob=near)


def vote_of(client, poll, voter_id, case=CASE):
    decision = client.decide(poll, case, weights={voter_id: 1}, explain=True)
    (vote,) = decision.predictions
    parts = zip(*(part.utilities for part in vote.contributions), strict=True)
    assert [sum(terms) for terms in parts] == pytest.approx(list(vote.utilities))
    assert borda_by_hand(decision) == pytest.approx(dict(decision.outcome.scores))
    return vote, decision.outcome


def test_a_limit_rules_a_voters_predictions_until_it_is_cleared(client, other, poll):
    learnt = client.get_voter(poll, "annabel").model
    assert spelt(vote_of(other, poll, "annabel")[0].ranking) == "cba"
    model = client.set_voter_model(poll, "annabel", limits=NEVER_FAR)
    assert (model.limits, model) == (NEVER_FAR, other.get_voter(poll, "annabel").model)
    vote, outcome = vote_of(other, poll, "annabel")
    assert (spelt(vote.ranking), vote.refused_ids, vote.stated) == ("bac", ["c"], True)
    assert outcome.win_probabilities["c"] == 0
    edge = [recipient("at", 30, 20), recipient("past", 30.001, 1e6)]
    assert spelt(vote_of(other, poll, "annabel", edge)[0].ranking) == "atpast"
    assert not vote_of(other, poll, "bob")[0].stated

    assert client.set_voter_model(poll, "annabel") == learnt
    vote, _ = vote_of(other, poll, "annabel")
    assert (spelt(vote.ranking), vote.stated) == ("cba", False)


def test_stated_points_replace_one_attribute_on_the_scale_that_the_voter_saw(client, poll):
    people = client.get_voter(poll, "annabel").model.effects[1].levels[-1].points
    case = [recipient("near", 5, 20), recipient("large", 60, 500)]
    for share, winner in ((0.8, "large"), (1.2, "near")):
        model = client.set_voter_model(poll, "annabel", {"minutes": {5: 0, 60: -share * people}})
        vote, outcome = vote_of(client, poll, "annabel", case)
        assert outcome.winner_ids == [winner]
        assert [part.stated for part in vote.contributions] == [True, False, False]
        assert [effect.stated for effect in model.effects] == [True, False, False]
        assert "as the voter stated" in model.effects[0].summary
        assert sum(effect.importance for effect in model.effects) == pytest.approx(100)


def test_a_word_alone_gives_a_vote_that_is_certain(client, poll):
    points = {"minutes": {10: 0, 30: 40, 50: -20}, "kind": {"pantry": 5}}
    model = client.set_voter_model(poll, "cat", points, [{"attribute": "people", "min": 50}])
    assert [effect.attribute for effect in model.effects] == ["minutes", "kind"]
    assert (model.comparisons, client.get_voter(poll, "cat").model) == (0, model)
    case = [
        recipient("a", 15, 50),
        recipient("b", 45, 90, "pantry"),
        recipient("c", 90, 90),
        recipient("d", 1, 90),
        recipient("e", 30, 49),
    ]
    vote, outcome = vote_of(client, poll, "cat", case)
    assert vote.utilities[:4] == pytest.approx([10, 0, -20, 0])
    assert (spelt(vote.ranking), vote.ranking.ranks) == ("abdce", [1, 2, 2, 4, 5])
    assert (vote.accuracy, outcome.win_probabilities["a"]) == (1, 1)
    assert client.decide(poll, CASE).outcome.voter_count == 3
    # What GetVoter shows can be sent back.
    assert client.set_voter_model(poll, "cat", model.effects, model.limits) == model


def test_a_word_is_never_fitted_on(client, poll):
    client.add_ballots(poll, [ballot(f"v{at}", near, answers=4) for at in range(10)])
    before = client.fit_prior(poll), client.list_ballots(poll)
    for voter_id in ("annabel", "cat"):
        client.set_voter_model(poll, voter_id, {"minutes": {5: 0, 60: 100}}, NEVER_FAR)
    fit = client.fit_prior(poll)
    assert (fit.log_likelihood, fit.ballots_used) == (before[0].log_likelihood, 12)
    assert (client.list_ballots(poll), client.get_poll(poll).ballot_count) == (before[1], 12)
    assert not client.list_sessions(poll)
    assert all(voter.comparisons for voter in client.list_voters(poll))


def test_a_word_is_in_backups_and_goes_with_its_voter(client, other, poll):
    for voter_id in ("annabel", "catherine"):
        client.set_voter_model(poll, voter_id, {"kind": {"pantry": 500}}, NEVER_FAR)
    made = other.decide(poll, CASE, decision_id="monday")
    copy = restore(client, poll + "copy", backup(client, poll))
    assert other.decide(copy, CASE).outcome == made.outcome
    for each in (poll, copy):
        client.set_voter_model(each, "catherine", limits=NEVER_FAR)
        for voter_id in ("catherine", "annabel"):
            client.delete_voter(each, voter_id)
            assert voter_id.encode() not in b"".join(backup(client, each))
            assert voter_id not in str(other.decide(each, CASE, explain=True))
        assert other.decide(each, CASE).outcome.voter_count == 1
    client.add_ballots(poll, [ballot("annabel", large)])
    assert not client.get_voter(poll, "annabel").model.limits


def level(attribute="minutes", **fields):
    return {"effects": [Effect(attribute=attribute, levels=[Level(**fields)])]}


def limit(attribute="minutes", **fields):
    return {"limits": [Limit(attribute=attribute, **fields)]}


def test_a_bad_word_names_its_field_and_changes_nothing(client, poll):
    kept = client.set_voter_model(poll, "bob", limits=NEVER_FAR)
    twice = Effect(attribute="minutes", levels=[Level(number=0.0), Level(number=-0.0)])
    for field, fields in [
        ("effects[0].attribute", level("miles", number=1)),
        ("effects[1].attribute", {"effects": level(number=1)["effects"] * 2}),
        ("effects[0].levels", {"effects": [Effect(attribute="minutes")]}),
        ("effects[0].levels", {"effects": {"minutes": dict.fromkeys(range(101), 0)}}),
        ("effects[0].levels[1].number", {"effects": [twice]}),
        ("effects[0].levels[0].number", level(category="pantry")),
        ("effects[0].levels[0].number", level(number=math.inf)),
        ("effects[0].levels[0].category", level("kind", category="school")),
        ("effects[0].levels[0].points", level(number=1, points=math.nan)),
        ("effects[0].levels[0].points", level(number=1, points=1e5)),
        ("limits[0].attribute", limit("miles", max=1)),
        ("limits[0]", limit()),
        ("limits[0].max", limit(min=31, max=30)),
        ("limits[1].min", {"limits": NEVER_FAR + limit(min=31)["limits"]}),
        ("limits[0].min", limit(min=math.nan)),
        ("limits[0].max", limit("kind", max=1)),
        ("limits[0].refused_categories", limit(refused_categories=["pantry"])),
        ("limits[0].refused_categories", limit("kind", refused_categories=["pantry", "shelter"])),
    ]:
        with refused("INVALID_ARGUMENT", field):
            client.set_voter_model(poll, "bob", **fields)
    with refused("INVALID_ARGUMENT", "voter_id"):
        client.set_voter_model(poll, "", limits=NEVER_FAR)
    client.close_poll(poll)
    with refused("FAILED_PRECONDITION", "POLL_CLOSED"):
        client.set_voter_model(poll, "bob")
    assert client.get_voter(poll, "bob").model == kept
    client.create_poll(poll + "plain", ["a", "b"])
    with refused("FAILED_PRECONDITION", "NO_ATTRIBUTES"):
        client.set_voter_model(poll + "plain", "bob", limits=NEVER_FAR)
