from itertools import permutations

import numpy as np
import pytest
from scipy.special import expit, logsumexp, ndtr

from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.plackett_luce import PlackettLuce

PRIOR = PlackettLuce(np.log([3.0, 0.5, 9.0, 1.0, 1.0, 4.0]))
RANKINGS = np.array(list(permutations(range(6))))
CHANCES = np.exp(PRIOR.log_likelihood(RANKINGS))


def test_each_denominator_includes_the_chosen_alternative():
    likelihood = PlackettLuce(np.log([1.0, 2.0, 3.0])).log_likelihood(np.array([[1, 0, 2]]))
    assert np.exp(likelihood) == pytest.approx([2 / 6 * 1 / 4])
    assert CHANCES.sum() == pytest.approx(1)


def test_samples_follow_the_likelihood():
    places = PRIOR.sample(20_000, np.random.default_rng(0)).argsort(axis=1)
    assert places.mean(axis=0) == pytest.approx(CHANCES @ RANKINGS.argsort(axis=1), abs=0.04)


@pytest.mark.parametrize("chain", [[], [4], [2, 5, 0], [1, 4, 2, 0, 5]])
def test_slots_agree_with_brute_force(chain):
    places = RANKINGS.argsort(axis=1)
    in_order = np.all(np.diff(places[:, chain]) > 0, axis=1)
    slots = np.sum(places[:, chain] < places[:, [3]], axis=1)
    expected = np.bincount(slots, CHANCES * in_order)
    assert np.exp(PRIOR.log_slots(np.array(chain, np.int64), 3)) == pytest.approx(expected)


def test_entropy_is_exact_on_short_lists_and_estimated_on_long_ones():
    assert PRIOR.entropy() == pytest.approx(-CHANCES @ np.log2(CHANCES))
    assert Prior.entropy(PRIOR) == pytest.approx(PRIOR.entropy(), rel=0.02)
    assert PlackettLuce(np.zeros(30)).entropy() == pytest.approx(np.log2(np.arange(1, 31)).sum())


def test_geometric_weights_beyond_the_range_of_floats():
    prior = PlackettLuce(np.arange(500) * np.log(0.1))
    order = prior.insertion_order()
    assert order.tolist() == list(range(500))
    slots = prior.log_slots(order[:-1], 499)
    assert np.isfinite(slots).all()
    assert slots[-1] == pytest.approx(prior.log_likelihood(order[None])[0])
    assert np.exp(slots[-1] - logsumexp(slots)) > 0.89
    assert np.isfinite(prior.log_slots(order[:0:-1], 0)).all()
    assert 0 < prior.entropy() < 500


def test_another_list_keeps_weights_and_gives_newcomers_the_median():
    assert np.exp(PRIOR.reindexed(np.array([2, -1, 1])).log_weights) == pytest.approx(
        [9, 3**0.5, 0.5]
    )


def test_the_gaussian_stand_in_matches_every_pair():
    means = PRIOR.utilities().means[0]
    gaps = np.subtract.outer(PRIOR.log_weights, PRIOR.log_weights)
    assert ndtr(np.subtract.outer(means, means) / np.sqrt(2)) == pytest.approx(
        expit(gaps), abs=0.01
    )
