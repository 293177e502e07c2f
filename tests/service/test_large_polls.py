"""What only a large poll does, with its thresholds lowered in a service inside this process."""

import numpy as np
import pytest

import askless
from askless import Alternative, Attribute, Ballot, Choice, Refit
from askless_service.app.results import progress
from askless_service.app.voter_models import fitting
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
