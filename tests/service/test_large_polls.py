"""What only a large poll does, with its thresholds lowered in a service inside this process."""

import numpy as np
import pytest

import askless
from askless import Alternative, Attribute, Ballot, Choice, Refit
from askless_service.app.results import progress
from askless_service.app.voter_models import fitting
from askless_service.engine.voting import large
from tests.service.voters import ranked

MANUAL = Refit(mode="REFIT_MODE_MANUAL")


@pytest.fixture(scope="module")
def local():
    with askless.local() as client:
        yield client


def answers(sizes, **fields):
    """A ballot that prefers the larger of each pair."""
    extras = [{"id": str(at), "numbers": {"size": size}} for at, size in enumerate(sizes.ravel())]
    pairs = [[str(2 * at), str(2 * at + 1)] for at in range(len(sizes))]
    choices = [
        Choice(offered_ids=pair, chosen_ids=[pair[best]])
        for pair, best in zip(pairs, sizes.argmax(1), strict=True)
    ]
    return Ballot(choices=choices, extra_alternatives=extras, fallible=True, **fields)


def test_a_sampled_population_is_the_same_in_any_order_and_knows_all_that_was_asked(
    local, monkeypatch
):
    monkeypatch.setattr(fitting, "ample", lambda schema: 120)
    sizes = np.random.default_rng(0).uniform(0, 10, (300, 3, 2))
    sizes[0, 0, 0], sizes[200:] = 90, sizes[1]
    ballots = [answers(own, voter_id=f"v{at}" * (at % 2)) for at, own in enumerate(sizes)]
    replaced = answers(sizes[5], voter_id="v1")
    fits = []
    for poll, cast in (("forward", ballots), ("back", ballots[::-1])):
        local.create_poll(poll, attributes=[Attribute(name="size", min=0, max=100)], refit=MANUAL)
        local.add_ballots(poll, [replaced])
        local.add_ballots(poll, cast)
        fits.append(local.fit_prior(poll))
    assert fits[0].ballots_used == 300
    assert fits[0].log_likelihood == fits[1].log_likelihood
    case = [
        Alternative(id=id_, numbers={"size": size}) for id_, size in (("small", 5), ("large", 80))
    ]
    decision = local.decide("back", case)
    assert (decision.outcome.winner_ids, decision.out_of_range_ids) == (["large"], [])


def opposed_sides(voters):
    """For two sides with opposite tastes, each voter's ranking of eight."""
    rng, means = np.random.default_rng(0), np.linspace(0.8, -0.8, 8)
    utilities = {"left": means, "right": -means}
    return {
        side: np.array(list("abcdefgh"))[np.argsort(-rng.normal(own, size=(voters, 8)))].tolist()
        for side, own in utilities.items()
    }


def some_pairs(order, rng, **fields):
    places = np.sort([rng.choice(len(order), 2, replace=False) for _ in range(6)])
    choices = [Choice(offered_ids=[order[a], order[b]], chosen_ids=[order[a]]) for a, b in places]
    return Ballot(choices=choices, **fields)


def test_sampled_groups_hold_their_true_scores_and_are_the_same_in_any_order(local, monkeypatch):
    monkeypatch.setattr(large, "_tokens", lambda census: 4000)
    rng, sides = np.random.default_rng(1), opposed_sides(1100)
    ballots = [some_pairs(one, rng, tags={"side": side}) for side in sides for one in sides[side]]
    results = []
    for poll, cast in (("sides", ballots), ("sides reversed", ballots[::-1])):
        local.create_poll(poll, list("abcdefgh"), refit=MANUAL)
        local.add_ballots(poll, cast)
        results.append(local.tally(poll, group_by="side"))
    assert results[0] == results[1]
    hits = [
        one.low <= sum(order[::-1].index(one.alternative_id) for order in orders) <= one.high
        for side, orders in sides.items()
        for one in results[0].group_details[side].standings
    ]
    assert np.mean(hits) >= 0.75
    assert local.tally("sides", where={"side": "left"}).outcome == results[0].groups["left"]


@pytest.mark.parametrize("rule", ["instant_runoff", "stv"])
def test_a_streamed_group_is_weighed_against_an_estimated_one(local, monkeypatch, rule):
    monkeypatch.setattr(large, "_MOST_HELD", 100)
    monkeypatch.setattr(large, "_tokens", lambda census: 2000)
    rng, sides = np.random.default_rng(1), opposed_sides(1100)
    local.create_poll(rule, list("abcdefgh"), refit=MANUAL)
    local.add_ballots(rule, [ranked(order, tags={"side": "left"}) for order in sides["left"]])
    local.add_ballots(
        rule, [some_pairs(o, rng, tags={"side": "right"}) for o in sides["right"][:60]]
    )
    result = local.tally(rule, rule=rule, group_by="side", group_weights={"left": 3, "right": 1})
    assert result.outcome.win_probabilities["a"] > 0.95
    alone = askless.tally(sides["left"], rule)
    assert result.groups["left"].scores == pytest.approx(alone.scores)


def test_the_voters_to_ask_are_sought_among_those_who_said_least(local, monkeypatch):
    monkeypatch.setattr(progress, "_MOST_WEIGHED", 4)

    def said(voter, *pairs):
        choices = [Choice(offered_ids=list(pair), chosen_ids=[pair[0]]) for pair in pairs]
        return Ballot(voter_id=voter, choices=choices)

    target = {"top_k": 1, "scope": "voters", "confidence": 0.999}
    local.create_poll("asked", list("abcd"), target=target, refit=MANUAL)
    # Whole rankings are shorter than three answers, and leave nothing to ask.
    local.add_ballots(
        "asked", [ranked(["abcd", "bacd"][n % 2], voter_id=f"w{n}") for n in range(8)]
    )
    long = ("ac", "ad", "bc", "bd")
    local.add_ballots("asked", [said(f"long {n}", *long) for n in range(6)])
    local.add_ballots("asked", [said("", "cd"), *(said(f"short {n}", "cd") for n in range(3))])
    found = set(local.tally("asked").progress.voters_to_ask)
    assert found == {"short 0", "short 1", "short 2", "long 0"}
    local.add_ballots("asked", [said("short 0", "ab", "bc")])
    found = set(local.tally("asked").progress.voters_to_ask)
    assert found == {"short 1", "short 2", "long 0", "long 1"}
