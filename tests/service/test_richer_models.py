"""Voter models through the API: what they find, how sure they are, and how they change."""

import random

import pytest

from askless import Alternative, Attribute, Ballot, Choice, Goal, Refit, Settings
from tests.service.charity import backup, restore
from tests.service.voters import complete, refused

MINUTES, SIZE = Attribute(name="minutes", min=0, max=60), Attribute(name="size", min=20, max=500)
NEED, FRESH = (
    Attribute(name="need", min=0, max=10),
    Attribute(name="kind", categories=["dry", "fresh"]),
)


@pytest.fixture
def poll(client, poll_id):
    attributes = [MINUTES, SIZE, NEED]
    client.create_poll(poll_id, attributes=attributes, refit=Refit(mode="REFIT_MODE_MANUAL"))
    return poll_id


def in_order(query):
    """The order shown is drawn by lot, and must not decide a test."""
    return sorted(query.alternatives, key=lambda one: one.id)


def by(utility):
    return lambda query: max(
        in_order(query), key=lambda one: utility(**one.numbers, **one.categories)
    )


def learn(client, poll, choose, questions):
    client.rank(choose, poll, "ann", settings=Settings(goal=Goal(max_questions=questions)))
    return client.get_voter(poll, "ann").model


def site(id_, minutes, size=100, need=5, **categories):
    numbers = {"minutes": minutes, "size": size, "need": need}
    return Alternative(id=id_, numbers=numbers, categories=categories)


def test_a_threshold_is_found_and_told(client, poll):
    model = learn(
        client, poll, by(lambda minutes, size, need: need + size / 100 - 12 * (minutes > 31)), 45
    )
    assert "a threshold between 30 and 3" in model.effects[0].summary
    assert not model.interactions
    assert model.accuracy > 0.88
    assert client.get_voter(poll, "ann").reliability > 0.99
    outcome = client.decide(poll, [site("a", 29, need=2), site("b", 34, need=8)]).outcome
    assert outcome.win_probabilities["a"] > 0.9


def test_an_interaction_is_found_and_told(client, poll):
    model = learn(
        client, poll, by(lambda minutes, size, need: (size - 260) * (need - 5) / 30 - minutes), 45
    )
    (interaction,) = model.interactions
    assert (interaction.attributes, interaction.values) == (
        ["size", "need"],
        ["20", "500", "0", "10"],
    )
    assert 0 < interaction.low < interaction.points < interaction.high
    assert interaction.summary.endswith("more when need is 10 than when it is 0.")
    assert sum(effect.importance for effect in model.effects) == pytest.approx(100)
    for need, winner in ((1, "small"), (9, "large")):
        case = [site("small", 30, 50, need), site("large", 30, 450, need)]
        assert client.decide(poll, case).outcome.winner_ids == [winner]
    assert not client.set_voter_model(poll, "ann", {"need": {0: 0, 10: 5}}).interactions


def test_a_preference_for_the_middle_is_told_as_one(client, poll):
    model = learn(client, poll, by(lambda minutes, size, need: need - ((size - 260) / 60) ** 2), 40)
    summary = model.effects[1].summary
    assert summary.startswith("size is best near 2")
    assert "from 20 to 2" in summary
    assert " to 500 is worth -" in summary


def test_a_random_clicker_is_not_claimed_to_be_known(client, poll):
    rng = random.Random(0)
    assert learn(client, poll, lambda query: rng.choice(in_order(query)), 50).accuracy < 0.62
    assert client.get_voter(poll, "ann").reliability < 0.5
    decision = client.decide(poll, [site("a", 0, 500, 10), site("b", 60, 20, 0)], explain=True)
    assert max(decision.outcome.win_probabilities.values()) < 0.7
    assert decision.predictions[0].accuracy < 0.7


@pytest.mark.parametrize("others", [1, -1])
def test_a_change_of_mind_is_followed_within_one_session(client, poll, others):
    before = learn(client, poll, by(lambda minutes, size, need: size / 50 + need - minutes / 6), 40)
    after = learn(
        client, poll, by(lambda minutes, size, need: others * (need - minutes / 6) - size / 50), 20
    )
    assert before.effects[1].levels[-1].points > 25
    assert after.effects[1].levels[-1].points < -20
    assert others * after.effects[2].levels[-1].points > 20


def test_seconds_for_minutes_are_named_and_leave_no_sure_winner(client, poll):
    learn(client, poll, by(lambda minutes, size, need: need - minutes), 20)
    usual = client.decide(poll, [site("a", 10), site("b", 35), site("c", 65)])
    assert (usual.out_of_range_ids, usual.outcome.win_probabilities["a"] > 0.9) == ([], True)
    wrong = client.decide(poll, [site("a", 600), site("b", 2100), site("c", 3900)])
    assert wrong.out_of_range_ids == ["a", "b", "c"]
    assert max(wrong.outcome.win_probabilities.values()) < 0.8


def test_an_attribute_is_added_and_nothing_is_lost(client, other, poll):
    rng, case = random.Random(0), [site("a", 10), site("b", 50)]
    for voter in range(12):
        near, far = site("x", rng.randint(0, 25)), site("y", rng.randint(35, 60))
        choices = [Choice(offered_ids=["x", "y"], chosen_ids=["x"])]
        client.add_ballots(
            poll, [Ballot(voter_id=f"v{voter}", choices=choices, extra_alternatives=[near, far])]
        )
    learn(client, poll, by(lambda minutes, size, need: need - minutes / 6), 15)
    client.fit_prior(poll)
    client.decide(poll, case, decision_id="monday")
    before, halfway = client.get_voter(poll, "ann"), client.start_session(poll, "bob").session
    halfway = client.answer(halfway, in_order(halfway.query)[0])

    client.update_poll(poll, attributes=[MINUTES, SIZE, NEED, FRESH])
    after = other.get_voter(poll, "ann")
    assert after.ballots == before.ballots
    assert after.model.effects[0].levels[-1].high < 0
    assert after.model.effects[3].levels[1].low < 0 < after.model.effects[3].levels[1].high
    assert other.get_decision(poll, "monday", recount=True).outcome.winner_ids == ["a"]
    with refused("INVALID_ARGUMENT", "alternatives[0].categories"):
        client.decide(poll, case)
    assert other.next_query(halfway.id).query == halfway.query
    halfway = other.undo(other.answer(halfway, in_order(halfway.query)[0]))
    complete(other, halfway, lambda query: in_order(query)[0])

    fresh = by(lambda minutes, size, need, kind: need - minutes / 6 + 8 * (kind == "fresh"))
    assert learn(client, poll, fresh, 12).effects[3].levels[1].low > 0
    copy = restore(other, poll + "copy", backup(client, poll))
    assert other.get_voter(copy, "ann").model == client.get_voter(poll, "ann").model
    client.add_ballots(copy, client.list_ballots(poll))
    client.fit_prior(copy)
    case = [site("a", 10, kind="dry"), site("b", 12, kind="fresh")]
    assert client.decide(copy, case, weights={"ann": 1}).outcome.winner_ids == ["b"]


def test_attributes_are_only_added_and_listed_alternatives_need_their_values(client, poll_id):
    def sites(**numbers):
        return [
            Alternative(id=id_, numbers={k: v * at for k, v in numbers.items()})
            for at, id_ in enumerate("abc")
        ]

    size, need = Attribute(name="size"), Attribute(name="need")
    client.create_poll(poll_id, sites(size=10), attributes=[size])
    client.add_ballots(poll_id, [["c", "b", "a"]])
    for wrong in ([], [need, size], [Attribute(name="size", max=99), need]):
        with refused("INVALID_ARGUMENT", "poll.attributes[0]"):
            client.update_poll(poll_id, attributes=wrong)
    with refused("INVALID_ARGUMENT", "poll.alternatives[0].numbers"):
        client.update_poll(poll_id, attributes=[size, need])
    found = client.update_poll(
        poll_id, attributes=[size, need], alternatives=sites(size=10, need=3)[:2]
    )
    assert [one.max for one in found.attributes] == [20, 3]
    assert client.decide(poll_id, ["a", "b"]).outcome.winner_ids == ["b"]
    with refused("INVALID_ARGUMENT", "alternatives[0].numbers"):
        client.add_alternatives(poll_id, ["c"])
    assert (
        client.get_poll(restore(client, poll_id + "copy", backup(client, poll_id))).attributes
        == found.attributes
    )
