"""Expectation propagation against rejection sampling and exact values."""

import math

import numpy as np
import pytest
from scipy.stats import norm, truncnorm

from askless_service.engine.inference import dense, factored, sites
from askless_service.engine.inference.posterior import posterior
from askless_service.engine.priors.thurstone import Thurstone

SHAPES = {
    "one pair": [(0, 1)],
    "ranking": [(3, 0), (0, 4), (4, 1), (1, 2)],
    "choice": [(2, 0), (2, 1), (2, 3)],
    "diamond": [(0, 1), (0, 2), (1, 3), (2, 3)],
}


def mixture(size, components, rank=2):
    rng = np.random.default_rng(size + components)
    means = rng.standard_normal((components, size)) * 0.4
    factors = rng.standard_normal((components, size, rank)) * 0.4
    variances = rng.uniform(0.5, 1.5, (components, size))
    return Thurstone(rng.dirichlet(np.full(components, 5.0)), means, factors, variances)


def sampled(prior, pairs, fallible, count=400_000):
    """Utilities of the first six alternatives, their posterior weights, and the log evidence."""
    rng = np.random.default_rng(0)
    utilities = np.concatenate(
        [
            rng.multivariate_normal(mean[:6], cov[:6, :6], round(weight * count))
            for weight, mean, cov in zip(prior.weights, prior.means, prior.covariances, strict=True)
        ]
    )
    gaps = utilities[:, pairs[:, 0]] - utilities[:, pairs[:, 1]]
    chances = gaps > 0
    if fallible:
        chances = sites.SLIP + (1 - 2 * sites.SLIP) * norm.cdf(gaps / math.sqrt(sites.NOISES[0]))
    weights = chances.prod(1).astype(float)
    return utilities[weights > 0], weights[weights > 0], math.log(weights.mean())


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("components", [1, 3])
@pytest.mark.parametrize("size", [6, dense.SHORT_LIST + 1])
def test_moments_pairs_and_evidence_match_sampling(shape, components, size):
    prior, pairs = mixture(size, components), np.array(SHAPES[shape])
    utilities, _, log_evidence = sampled(prior, pairs, False)
    found = posterior(prior, pairs)
    # On a long list, constraints that form a loop are counted a little too often.
    slack = 3 if size > dense.SHORT_LIST and shape == "diamond" else 1
    means = found.weights @ found.means
    variances = found.weights @ (found.spreads() + found.means**2) - means**2
    assert found.log_evidence == pytest.approx(log_evidence, abs=0.08 * slack)
    assert means[:6] == pytest.approx(utilities.mean(0), abs=0.06 * slack)
    assert variances[:6] == pytest.approx(utilities.var(0), rel=0.15 * slack)
    chances = found.probabilities(np.full(5, 5), np.arange(5))
    assert chances == pytest.approx((utilities[:, 5:] > utilities[:, :5]).mean(0), abs=0.03)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_dense_covariance_matches_sampling(shape):
    prior, pairs = mixture(6, 1), np.array(SHAPES[shape])
    found = posterior(prior, pairs)
    assert found.covs[0] == pytest.approx(np.cov(sampled(prior, pairs, False)[0].T), abs=0.08)


@pytest.mark.parametrize("pairs", [[(0, 1)], [(0, 1), (1, 2)], [(0, 1), (1, 2), (2, 0)]])
@pytest.mark.parametrize("size", [6, dense.SHORT_LIST + 1])
def test_fallible_answers_match_weighted_samples_even_in_a_cycle(pairs, size):
    prior, pairs = mixture(size, 1), np.array(pairs)
    utilities, weights, _ = sampled(prior, pairs, True, 100_000)
    found = posterior(prior, pairs, sites.NOISES[0])
    assert found.means[0, :6] == pytest.approx(np.average(utilities, 0, weights), abs=0.2)


@pytest.mark.parametrize("mean", [3.0, 0.0, -3.0, -24.0, -26.0, -60.0])
def test_one_answer_is_a_truncated_normal_far_into_the_tail(mean):
    alpha, beta = sites.slopes(mean, 1.0, sites.TRUSTED)
    exact = truncnorm(-mean, np.inf, loc=mean)
    assert mean + alpha == pytest.approx(exact.mean(), rel=1e-3)
    assert 1 - beta == pytest.approx(exact.var(), rel=1e-2)
    assert sites.log_answer(mean, 1.0, sites.TRUSTED) == pytest.approx(norm.logcdf(mean))


@pytest.mark.parametrize("size", [3, 10, 32, 100])
def test_a_ranking_without_a_prior_has_probability_one_in_m_factorial(size):
    found = Thurstone.independent(np.zeros(size)).log_likelihood(np.arange(size)[None])
    assert found[0] == pytest.approx(-math.lgamma(size + 1), abs=0.06 * size)


def test_both_forms_agree_on_a_ranking_without_factors():
    prior = mixture(12, 1, rank=0)
    pairs = np.column_stack((np.arange(11), np.arange(1, 12)))
    mean, cov = prior.means[0].copy(), prior.covariances[0].copy()
    log_evidence = dense.propagate(mean, cov, pairs, sites.TRUSTED, 1e-8)
    found = factored.propagate(
        prior.means[0], prior.factors[0], prior.variances[0], pairs, sites.TRUSTED, 1e-8
    )
    assert found[0] == pytest.approx(mean, abs=1e-5)
    assert found[-1] == pytest.approx(log_evidence, abs=1e-5)
