"""Groups' intervals and chances, against electorates whose every ranking is known."""

import numpy as np
import pytest

from askless_service.engine.census import Census
from askless_service.engine.profile import Profile
from askless_service.engine.voting.rules import Rule
from askless_service.engine.voting.strata import Strata
from askless_service.engine.voting.tally import Inquiry, tally
from benchmarks.tally import in_pairs, random_answers

SIZE, SMALL = 6, 15


def census(ballots):
    return Census.of(ballots, [f"{number:03}" for number in range(ballots.size)])


def strata_of(ballots, rule=Rule.BORDA, population=False):
    """For an estimated count."""
    whole = census(ballots)
    return Strata(rule, whole, whole, Inquiry(population))


def small_group(strata, ballots, at):
    own = census(ballots.take(np.arange(SMALL) + at * SMALL))
    return own.profile(), strata.group(own, own)


def rankings(means, voters, rng):
    return np.argsort(-(means + rng.standard_normal((voters, len(means)))))


def borda(orders):
    """For each voter."""
    return np.argsort(orders[:, ::-1]).mean(0)


def covered(result, truth, voters):
    low, high = result.standings[:2]
    return (low <= truth * voters) & (truth * voters <= high)


@pytest.mark.parametrize("opposed", [False, True])
def test_a_small_group_gains_from_a_like_whole_and_is_not_drowned_by_an_unlike_one(opposed):
    rng, means = np.random.default_rng(0), np.linspace(0.8, -0.8, SIZE)
    groups = [rankings(-means if opposed else means, SMALL, rng) for _ in range(10)]
    ballots = in_pairs(
        SIZE, random_answers(np.vstack([*groups, rankings(means, 600, rng)]), 3, rng)
    )
    strata, hits, errors = strata_of(ballots), [], []
    for at, orders in enumerate(groups):
        own, result = small_group(strata, ballots, at)
        hits.append(covered(result, borda(orders), SMALL))
        scores = [one.outcome.scores for one in (result, tally(Rule.BORDA, own, own))]
        errors.append(np.abs(np.array(scores) / SMALL - borda(orders)).mean(1))
    borrowing, alone = np.mean(errors, 0)
    assert np.mean(hits) > 0.75
    assert borrowing < (1.2 if opposed else 0.9) * alone


@pytest.mark.parametrize(("size", "questions"), [(SIZE, 0), (SIZE, 4), (110, 0)])
def test_a_reweighted_population_is_as_unsure_as_its_small_heavy_group(size, questions):
    rng, hits = np.random.default_rng(0), []
    for _ in range(2 if size > SIZE else 8):
        means = rng.normal(0, 0.5, (2, size))
        orders = np.vstack((rankings(means[0], 20, rng), rankings(means[1], 400, rng)))
        ballots = Profile.of_rankings(size, orders)
        if questions:
            ballots = in_pairs(size, random_answers(orders, questions, rng))
        whole, groups = (
            census(ballots),
            [census(ballots.take(rows)) for rows in np.split(np.arange(420), [20])],
        )
        strata = Strata(Rule.BORDA, whole, whole if questions else None, Inquiry(True), groups)
        for group in groups:
            strata.group(group, group, 0.5 / group.voters)
        truth = np.mean([borda(rankings(own, 4000, rng)) for own in means], 0)
        hits.append(covered(strata.weighted(), truth, 1))
    # Intervals for 420 equal voters would be under half as wide, and hold about half of these.
    assert 0.75 < np.mean(hits) < 1


def following(share, rng):
    """Groups in which this share puts the least liked alternative first, and all their answers."""
    means = np.linspace(0.8, -0.8, SIZE)
    lifts = np.outer(np.arange(4000) % SMALL < share * SMALL, np.arange(SIZE) == SIZE - 1) * 100
    population = np.argsort(-(means + lifts + rng.standard_normal(lifts.shape)))
    groups = np.split(population[: 8 * SMALL], 8)
    answers = random_answers(np.vstack([*groups, rankings(means, 300, rng)]), 5, rng)
    return population, groups, in_pairs(SIZE, answers)


@pytest.mark.parametrize("population", [False, True])
@pytest.mark.parametrize("share", [1, 0.8])
def test_a_group_that_shares_a_favourite_has_an_honest_interval_for_it(share, population):
    everyone, groups, ballots = following(share, np.random.default_rng(0))
    strata, hits, errors = strata_of(ballots, population=population), [], []
    for at, orders in enumerate(groups):
        _, result = small_group(strata, ballots, at)
        truth = borda(everyone if population else orders)
        hits.append(covered(result, truth, SMALL)[-1])
        errors.append(result.outcome.scores[-1] / SMALL - truth[-1])
    assert np.mean(hits) >= 0.75
    assert abs(np.mean(errors)) < 0.05 * (SIZE - 1) * (1 if share == 1 else 2)


@pytest.mark.parametrize("rule", [Rule.PLURALITY, Rule.INSTANT_RUNOFF, Rule.STV])
def test_a_shared_favourite_may_have_every_first_choice(rule):
    ballots = following(1, np.random.default_rng(0))[2]
    _, result = small_group(strata_of(ballots, rule), ballots, 0)
    assert result.standings.high[-1] == pytest.approx(SMALL, abs=0.01)
    assert result.win_probabilities[-1] > 0.9
