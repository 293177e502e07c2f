"""The Mallows model, its mixtures and single-peaked preferences, against brute force."""

from itertools import combinations, permutations

import numpy as np
import pytest
from scipy.special import logsumexp, ndtr

from askless_service.engine.evidence import BETTER, Evidence
from askless_service.engine.priors import amp
from askless_service.engine.priors.mallows import Mallows
from askless_service.engine.priors.mallows_mixture import MallowsMixture
from askless_service.engine.priors.single_peaked import SinglePeaked
from askless_service.engine.statements import order

PHIS = [0.05, 0.3, 0.7, 1.0]


def mallows(size, phi, seed=0):
    return Mallows(np.random.default_rng(seed).permutation(size), phi)


def mixture(size, phi, seed=0):
    components = tuple(mallows(size, phi, 3 * seed + at) for at in range(3))
    return MallowsMixture(components, np.array([0.2, 0.5, 0.3]))


def single_peaked(size, phi, seed=0):
    return SinglePeaked(np.random.default_rng(seed).permutation(size), phi)


every_family = pytest.mark.parametrize("family", [mallows, mixture, single_peaked])


def all_rankings(size):
    return np.array(list(permutations(range(size))))


def slot_errors(prior):
    """For every chain in the insertion order: its probability, the total variation distance of
    the slots given the chain, and the error in its log probability."""
    rankings = all_rankings(prior.size)
    chances, inserted = np.exp(prior.log_likelihood(rankings)), prior.insertion_order()
    for length in range(prior.size):
        seen = rankings[np.isin(rankings, inserted[: length + 1])].reshape(len(rankings), -1)
        slots = np.argmax(seen == inserted[length], axis=1)
        chains = seen[seen != inserted[length]].reshape(len(rankings), length)
        for chain in permutations(inserted[:length]):
            rows = (chains == chain).all(axis=1)
            true = np.bincount(slots[rows], chances[rows])
            found = np.exp(prior.log_slots(np.array(chain, np.int64), inserted[length]))
            distance = np.abs(found / found.sum() - true / true.sum()).sum() / 2
            yield true.sum(), distance, abs(np.log(found.sum() / true.sum()))


def test_mallows_likelihood_falls_by_phi_with_each_inverted_pair():
    prior, rankings = mallows(5, 0.4), all_rankings(5)
    rank = prior.reference.tolist().index
    odds = [0.4 ** sum(rank(a) > rank(b) for a, b in combinations(r, 2)) for r in rankings]
    assert np.exp(prior.log_likelihood(rankings)) == pytest.approx(np.array(odds) / sum(odds))


@pytest.mark.parametrize("phi", [1e-200, *PHIS])
def test_single_peaked_is_the_mixture_of_all_its_references(phi):
    prior, rankings = single_peaked(6, phi), all_rankings(6)
    peaked = [r for r in rankings if all(np.ptp(r[:k]) == k - 1 for k in range(1, 7))]
    listed = MallowsMixture(tuple(Mallows(prior.axis[r], phi) for r in peaked), np.ones(32) / 32)
    assert prior.log_likelihood(rankings) == pytest.approx(listed.log_likelihood(rankings))


@every_family
@pytest.mark.parametrize("phi", PHIS)
@pytest.mark.parametrize("size", [1, 2, 4])
def test_samples_and_entropy_match_likelihoods_that_sum_to_one(family, phi, size):
    prior, rankings = family(size, phi), all_rankings(size)
    chances = np.exp(prior.log_likelihood(rankings))
    assert chances.sum() == pytest.approx(1)
    samples = prior.sample(20_000, np.random.default_rng(0))
    shares = (samples[:, None] == rankings).all(axis=2).mean(axis=0)
    assert np.all(np.abs(shares - chances) <= 4 * np.sqrt(chances / 20_000) + 1e-4)
    tolerance = 1e-9 if family is mallows else 0.12
    assert prior.entropy() == pytest.approx(-chances @ np.log2(chances), abs=tolerance)


@pytest.mark.parametrize(
    ("family", "mean", "worst"),
    [(mallows, 1e-9, 1e-9), (mixture, 0.002, 0.01), (single_peaked, 0.02, 0.09)],
)
@pytest.mark.parametrize("phi", PHIS)
@pytest.mark.parametrize("size", [3, 6])
def test_slots_match_brute_force(family, mean, worst, phi, size):
    chances, distances, _ = np.array(list(slot_errors(family(size, phi)))).T
    assert np.average(distances, weights=chances) <= mean
    assert distances.max() <= worst


@pytest.mark.parametrize(
    ("family", "tolerance"), [(mallows, 1e-9), (mixture, 0.03), (single_peaked, 0.41)]
)
@pytest.mark.parametrize("phi", PHIS)
def test_slots_add_up_to_the_probability_of_the_chain(family, tolerance, phi):
    assert max(error for _, _, error in slot_errors(family(5, phi))) <= tolerance


@every_family
@pytest.mark.parametrize("phi", [5e-324, 1e-9, 0.5, 1])
def test_the_last_slots_of_a_long_list_are_the_likelihoods(family, phi):
    prior = family(500, phi)
    last = prior.insertion_order()[-1]
    chain = np.random.default_rng(1).permutation(prior.insertion_order()[:-1])
    rankings = np.array([np.insert(chain, slot, last) for slot in (0, 123, 499)])
    assert prior.log_slots(chain, last)[[0, 123, 499]] == pytest.approx(
        prior.log_likelihood(rankings)
    )


@every_family
@pytest.mark.parametrize("phi", [5e-324, 1e-9, 0.5, 1])
@pytest.mark.parametrize("length", [0, 1, 7, 40])
def test_any_chain_has_finite_repeatable_slots(family, phi, length):
    *chain, newcomer = np.random.default_rng(length).permutation(60)[: length + 1]
    slots = family(60, phi).log_slots(np.array(chain, np.int64), newcomer)
    assert slots.shape == (length + 1,)
    assert np.isfinite(slots).all()
    assert logsumexp(slots) < 0.1
    assert np.array_equal(slots, family(60, phi).log_slots(np.array(chain, np.int64), newcomer))


def test_single_peaked_slots_are_exact_without_noise():
    chances, distances, errors = np.array(list(slot_errors(single_peaked(6, 1e-12)))).T
    assert chances @ (distances + errors) < 1e-9


def test_a_component_without_weight_changes_nothing():
    only = mallows(6, 0.3)
    prior = MallowsMixture((mallows(6, 0.5, seed=1), only), np.array([0.0, 1.0]))
    chain, newcomer = only.reference[2::-1], only.reference[3]
    assert prior.log_slots(chain, newcomer) == pytest.approx(only.log_slots(chain, newcomer))
    assert prior.utilities().weights.tolist() == [1]


@pytest.mark.parametrize("phi", PHIS)
def test_weighted_amp_samples_follow_the_posterior(phi):
    known = Evidence(6, order([5, 3, 0]) + order([4, 1])).order
    prior, rankings = Mallows(np.arange(6), phi), all_rankings(6)
    places, (above, below) = np.argsort(rankings), np.nonzero(known == BETTER)
    chances = np.exp(prior.log_likelihood(rankings)) * (places[:, above] < places[:, below]).all(1)
    uniforms = amp.stratified(20_000, 6, np.random.default_rng(0))
    samples, weights, log_mass = amp.extend(known, phi, uniforms)
    assert log_mass - prior.log_normalisers[6] == pytest.approx(np.log(chances.sum()), abs=0.02)
    assert weights @ np.argsort(samples) == pytest.approx(
        chances @ places / chances.sum(), abs=0.04
    )


@every_family
def test_reordering_the_list_changes_no_likelihood(family):
    prior, sources, rankings = family(5, 0.4), np.array([3, 0, 4, 1, 2]), all_rankings(5)
    moved = prior.reindexed(sources).log_likelihood(rankings)
    assert moved == pytest.approx(prior.log_likelihood(sources[rankings]))


@every_family
def test_a_new_alternative_gets_a_middling_rank(family):
    prior = family(30, 0.3).reindexed(np.array([-1, *range(20)]))
    places = np.argsort(prior.sample(500, np.random.default_rng(0)))
    assert 8 < places[:, 0].mean() < 12
    assert sorted(prior.reindexed(np.array([-1, -1])).insertion_order()) == [0, 1]


@every_family
@pytest.mark.parametrize("phi", [1e-300, *PHIS])
@pytest.mark.parametrize("size", [1, 2, 5, 20])
def test_the_gaussian_stand_in_gives_pairs_about_the_same_odds(family, phi, size):
    prior = family(size, phi)
    places = np.argsort(prior.sample(4000, np.random.default_rng(0)))
    model, shares = prior.utilities(), np.zeros((size, size))
    for weight, mean, factors, variances in zip(
        model.weights, model.means, model.factors, model.variances, strict=True
    ):
        spread = np.square(factors[:, None] - factors).sum(axis=2) + variances[:, None] + variances
        shares += weight * ndtr((mean[:, None] - mean) / np.sqrt(spread))
    true = (places[:, :, None] < places[:, None]).mean(axis=0) + np.eye(size) / 2
    assert np.abs(shares - true).max() < 0.12
