import numpy as np
import pytest

from askless_service.engine.fitting import thurstone_dense, thurstone_factored
from askless_service.engine.fitting.thurstone import fit_thurstone
from askless_service.engine.fitting.thurstone_online import are_many, fit_online
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.statements import order
from benchmarks.tally import in_pairs, population, random_answers


def log_likelihood(prior, ballots):
    step = thurstone_dense.improve if prior.size <= 32 else thurstone_factored.improve
    return step(prior, ballots)[1] / ballots.voters


@pytest.mark.parametrize(("size", "questions"), [(6, 4), (24, 0), (40, 12)])
def test_it_predicts_unseen_voters_as_well_as_batch_em(size, questions):
    rng = np.random.default_rng(size)
    rankings = population(size, 0.5, rng).sample(3000, rng)
    ballots = Profile.of_rankings(size, rankings)
    if questions:
        ballots = in_pairs(size, random_answers(rankings, questions, rng))
    seen, unseen = ballots.take(np.arange(2000)), ballots.take(np.arange(2000, 3000))
    assert are_many(seen)
    online, batch = fit_online(seen, 1, None), fit_thurstone(seen, components=1, finish=False)
    expected = log_likelihood(batch.prior, unseen)
    assert log_likelihood(online.prior, unseen) > expected - 0.005 * abs(expected)


def test_a_mixture_finds_camps_from_a_few_pairs_each():
    rng, ladder = np.random.default_rng(0), np.linspace(-2, 2, 8)
    means = np.array([ladder, rng.permutation(ladder), rng.permutation(ladder)])
    camps = Thurstone(np.full(3, 1 / 3), means, np.zeros((3, 8, 0)), np.full((3, 8), 0.1))
    seen, unseen = (in_pairs(8, random_answers(camps.sample(2000, rng), 8, rng)) for _ in range(2))
    single, mixture = (fit_online(seen, count, None).prior for count in (1, 3))
    worst, best = log_likelihood(single, unseen), log_likelihood(camps, unseen)
    assert log_likelihood(mixture, unseen) > (worst + best) / 2


def test_a_ballot_weighs_as_its_voters_do():
    rng = np.random.default_rng(1)
    few = Profile.of_rankings(8, Thurstone.independent(np.zeros(8)).sample(1000, rng))
    prior = fit_online(few.followed_by(Profile.of(8, [order([3, 5])], [1e9])), 1, None).prior
    assert prior.probabilities(np.array([3]), np.array([5])) > 0.95


def test_a_few_long_ballots_are_not_dealt_out():
    assert not are_many(Profile.of(8, [order([0, 1]) * 1000] * 20, fallible=[True] * 20))
