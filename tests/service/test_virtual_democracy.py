import math
import os
import random
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from askless import Alternative, Attribute, Ballot, Choice, Goal, Refit, Reply, Settings
from askless.v1 import decision_pb2 as pb
from askless.v1.poll_pb2 import GetPriorRequest
from tests.seeding import SEEDED
from tests.service.voters import complete, ids, prefers, ranked, refused, spelt

ATTRIBUTES = [
    Attribute(name="price", min=1e6, max=9e6),
    Attribute(name="colour", categories=["red", "green"]),
]


def option(id_, millions, colour="red"):
    return Alternative(id=id_, numbers={"price": millions * 1e6}, categories={"colour": colour})


CASE = [option("a", 2), option("b", 5), option("c", 8)]


def thrifty(query):
    return min(query.alternatives, key=lambda one: one.numbers["price"])


def lavish(query):
    return max(query.alternatives, key=lambda one: one.numbers["price"])


@pytest.fixture
def poll(client, poll_id):
    client.create_poll(poll_id, attributes=ATTRIBUTES, refit=Refit(mode="REFIT_MODE_MANUAL"))
    return poll_id


def test_made_up_profiles_teach_a_model_that_counts_before_any_refit(client, other, poll):
    def choose(query):
        for profile in query.alternatives:
            assert 1e6 <= profile.numbers["price"] <= 9e6
            assert profile.label.endswith("colour: " + profile.categories["colour"])
        return thrifty(query)

    client.start_session(poll, "ann")
    assert not client.get_voter(poll, "ann").HasField("model")
    with refused("FAILED_PRECONDITION", "NO_VOTERS"):
        client.decide(poll, CASE)
    session = client.rank(choose, poll, "ann")
    model = other.get_voter(poll, "ann").model
    price, colour = model.effects
    assert (model.comparisons, model.prior_version) == (session.questions_answered, 0)
    assert price.levels[-1].low < price.levels[-1].points < price.levels[-1].high < 0
    assert price.summary.startswith("price: from 1000000 to 9000000 is worth -")
    assert price.importance > 3 * colour.importance
    assert spelt(other.decide(poll, CASE).outcome.ranking) == "abc"
    for voter in ("bob", "cat"):
        client.rank(lavish, poll, voter)
    assert spelt(other.decide(poll, CASE).outcome.ranking) == "cba"
    client.delete_voter(poll, "bob")
    client.delete_voter(poll, "cat")
    assert spelt(other.decide(poll, CASE).outcome.ranking) == "abc"


def test_a_learning_session_can_be_undone_skipped_and_cut_short(client, other, poll):
    first = client.start_session(poll, "ann", settings=Settings(goal=Goal(max_questions=4))).session
    assert first.expected_questions_left == 4
    again = other.undo(client.answer(first, thrifty(first.query)))
    assert again.query.alternatives == first.query.alternatives
    session = client.answer(client.answer(again, Reply.SKIP), Reply.TIE)
    client.finish_session(client.answer(session, thrifty(session.query)))
    (ballot,) = client.list_ballots(poll)
    assert (len(ballot.extra_alternatives), len(ballot.choices), ballot.fallible) == (6, 1, True)
    client.create_poll(poll + "copy", attributes=ATTRIBUTES)
    client.add_ballots(poll + "copy", [ballot])
    assert client.get_voter(poll + "copy", "ann").model == client.get_voter(poll, "ann").model


def test_learning_can_pick_from_the_callers_alternatives(client, poll):
    asked = []
    session = client.rank(
        lambda query: asked.append(frozenset(ids(query))) or lavish(query),
        poll,
        "ann",
        alternatives=CASE,
        settings=Settings(strategy="STRATEGY_LEARN_VOTER_MODEL"),
    )
    assert len(asked) == len(set(asked)) == 3
    assert (spelt(session.ranking), session.exact) == ("cba", False)
    assert session.alternatives[0].numbers == CASE[2].numbers


def imported(voter_id, choose, rng):
    extras = [option(f"x{i}", rng.uniform(1, 9), rng.choice(["red", "green"])) for i in range(20)]
    ballot = Ballot(voter_id=voter_id, extra_alternatives=extras, fallible=True)
    for pair in zip(extras[::2], extras[1::2], strict=True):
        best = choose(type("Query", (), {"alternatives": pair}))
        ballot.choices.append(Choice(offered_ids=[one.id for one in pair], chosen_ids=[best.id]))
    return ballot


@pytest.fixture
def crowd(client, poll):
    """Nine thrifty voters and three lavish ones, with a fitted prior."""
    rng = random.Random(0)
    client.add_ballots(
        poll, [imported(f"v{i}", thrifty if i < 9 else lavish, rng) for i in range(12)]
    )
    fit = client.fit_prior(poll)
    assert (fit.ballots_used, fit.prior.version) == (12, 1)
    return poll


def test_the_explanation_can_be_recounted_without_the_service(client, crowd):
    weights = {"v0": 1, "v1": 0.5, "v2": 0, "v10": 2, "nobody": 5}
    record = client.decide(crowd, CASE, weights=weights, explain=True)
    assert (record.absent_voter_ids, record.outcome.voter_count) == (["nobody"], 3)
    assert (record.rule, record.prior_version, record.attributes) == (pb.RULE_BORDA, 1, ATTRIBUTES)
    points = Counter()
    for vote in record.predictions:
        assert vote.weight == weights[vote.voter_id]
        parts = zip(*(part.utilities for part in vote.contributions), strict=True)
        assert [sum(terms) for terms in parts] == pytest.approx(list(vote.utilities))
        utility = dict(zip("abc", vote.utilities, strict=True))
        assert vote.ranking.alternative_ids == sorted("abc", key=utility.get, reverse=True)
        for below, id_ in enumerate(reversed(vote.ranking.alternative_ids)):
            points[id_] += vote.weight * below
    assert dict(record.outcome.scores) == pytest.approx(points)
    assert record.outcome.winner_ids == ["c"]
    assert sum(record.outcome.win_probabilities.values()) == pytest.approx(1)


def test_a_voter_checks_their_model_quickly_and_can_overrule_it(client, crowd):
    many = [option(letter, 1 + at) for at, letter in enumerate("abcdefgh")]
    assert client.rank(lavish, crowd, "v11", alternatives=many).questions_answered <= 9
    session = client.start_session(crowd, "v0", alternatives=CASE).session
    with refused("FAILED_PRECONDITION", "SESSION_NOT_DONE"):
        client.decide(crowd, CASE, overrides=[session.id])
    assert spelt(complete(client, session, prefers("bca")).ranking) == "bca"
    record = client.decide(crowd, CASE, weights={"v0": 1}, overrides=[session.id], explain=True)
    assert spelt(record.outcome.ranking) == "bca"
    assert [(vote.source, vote.session_id) for vote in record.predictions] == [
        (pb.SOURCE_SESSION, session.id)
    ]
    assert client.decide(crowd, CASE, overrides=[session.id]).outcome.voter_count == 12
    with refused("INVALID_ARGUMENT", "override_session_ids[0]"):
        client.decide(crowd, [option("a", 3), *CASE[1:]], overrides=[session.id])


def test_a_poll_may_have_both_attributes_and_alternatives(client, poll_id):
    attributes = [Attribute(name="price"), ATTRIBUTES[1]]
    made = client.create_poll(poll_id, CASE, attributes=attributes)
    assert (made.attributes[0].min, made.attributes[0].max) == (2e6, 8e6)
    client.add_ballots(poll_id, [ranked("abc", count=20)])
    assert client.fit_prior(poll_id).prior.HasField("thurstone")
    mixed = client.rank(thrifty, poll_id, "ann", alternatives=["c", option("new", 3), "a"])
    assert mixed.ranking.alternative_ids == ["a", "new", "c"]
    assert client.decide(poll_id, ["b", option("cheap", 0.5)]).outcome.winner_ids == ["cheap"]
    assert client.tally(poll_id).outcome.voter_count == 21


@pytest.mark.parametrize(
    ("bad", "field", "attribute"),
    [
        (option("z", math.nan), "numbers", "price"),
        (option("z", 1, "blue"), "categories", "colour"),
        (Alternative(id="z", categories={"colour": "red"}), "numbers", "price"),
        (
            Alternative(id="z", numbers={"price": 1, "size": 2}, categories={"colour": "red"}),
            "numbers",
            "size",
        ),
    ],
)
def test_a_bad_value_names_the_alternative_and_the_attribute(client, poll, bad, field, attribute):
    ballot = ranked("az", extra_alternatives=[CASE[0], bad])
    calls = {
        "alternatives": lambda: client.decide(poll, [CASE[0], bad]),
        "poll.alternatives": lambda: client.update_poll(poll, alternatives=[CASE[0], bad]),
        "ballots[0].extra_alternatives": lambda: client.add_ballots(poll, [ballot]),
    }
    start = ("alternatives", lambda: client.start_session(poll, alternatives=[CASE[0], bad]))
    for path, call in [*calls.items(), start]:
        with refused("INVALID_ARGUMENT", f"{path}[1].{field}") as failure:
            call()
        assert "'z'" in failure.value.message
        assert f"'{attribute}'" in failure.value.message


def test_other_bad_requests(client, poll):
    for weights in ({}, {"ann": 0}, {"ann": math.nan}, {"ann": -1, "bob": 1}):
        with refused("INVALID_ARGUMENT", "electorate.weights"):
            client.decide(poll, CASE, weights=weights)
    with refused("INVALID_ARGUMENT", "poll.attributes[0].max"):
        client.create_poll(poll + "x", attributes=[Attribute(name="no range")])
    with refused("INVALID_ARGUMENT", "poll.attributes"):
        client.create_poll(
            poll + "x", attributes=[Attribute(name=str(i), max=1) for i in range(201)]
        )
    with refused("INVALID_ARGUMENT", "settings.strategy"):
        client.start_session(alternatives=CASE, settings=Settings(strategy=2))


def test_the_charity_example_runs():
    example = Path(__file__).parents[2] / "examples" / "food_charity.py"
    printed = subprocess.run(
        [sys.executable, example],
        env=os.environ | SEEDED,
        capture_output=True,
        text=True,
        check=True,
    )
    assert "The bread goes to Northside School: 100% sure, after 0 questions." in printed.stdout
    assert re.search(r"milk, final: .*, by 24 votes", printed.stdout)


def test_a_fresh_prior_is_from_all_voters_and_is_not_put_to_use(client, poll_id):
    sizes = [Alternative(id=id_, numbers={"size": at}) for at, id_ in enumerate("abc")]
    client.create_poll(poll_id, sizes, attributes=[{"name": "size"}], refit={"mode": "manual"})
    assert not client.call(GetPriorRequest(poll_id=poll_id, fresh=True)).HasField("average_voter")
    client.add_ballots(poll_id, [list("abc")] * 12)
    client.fit_prior(poll_id)
    client.add_ballots(poll_id, [list("cba")] * 60)
    fresh, in_use = (
        client.call(GetPriorRequest(poll_id=poll_id, fresh=it)) for it in (True, False)
    )
    assert (in_use.ballots_used, fresh.ballots_used) == (12, 72)
    assert (in_use.prior.version, fresh.prior.version) == (1, 0)
    slopes = [one.average_voter.effects[0].levels[-1].points for one in (in_use, fresh)]
    assert slopes[0] < 0 < slopes[1]
