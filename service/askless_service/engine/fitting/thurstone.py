"""Fits the Thurstone prior by EM, with EP as the E-step.

A ballot counts by the probability of all that it says, so truncated ballots, single pairs and
sessions cut short all serve, and questions that were chosen adaptively cause no bias.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from askless_service.engine.arrays import Ints
from askless_service.engine.fitting import thurstone_dense, thurstone_factored
from askless_service.engine.fitting.means import finish_means
from askless_service.engine.fitting.result import Fit
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.sampling import growing_samples
from askless_service.engine.statements import LINK_BITS, LINK_MASK, REST

# One step of EM: the better prior, and the log likelihood of the one that it was given.
Step = Callable[[Thurstone, Profile], tuple[Thurstone, float]]

_MOST_ITERATIONS, _MOST_COMPONENTS = 100, 6
# A mixture of k components takes k² times this many voters. Fewer would fit their noise.
_VOTERS_FOR_ONE = 10
# EM has converged once an iteration gains less than this, in nats for each comparison.
_TOLERANCE = 3e-4
# The share of a mixture that stays with the single Gaussian, which guards against overfitting.
_POOLED_SHARE = 0.25
# EM first settles on a small sample, and reads at most the last. Sizes are in comparisons.
_SAMPLE_SIZES = (20_000, 400_000)


def fit_thurstone(
    profile: Profile,
    *,
    components: int = 0,
    start: Thurstone | None = None,
    finish: bool = True,
    rough: bool = False,
) -> Fit[Thurstone]:
    """`components` of zero lets the mixture grow with the voters. A long list always has one.

    `start` is an earlier result of this function, which the fit then needs only to adjust.
    Without `finish`, the Newton steps for a long list's means are left to the caller. A
    `rough` fit reads only a small sample of many ballots.
    """
    rng, size = np.random.default_rng(0), profile.size
    if size < 2:
        return Fit(Thurstone.independent(np.zeros(size)), 0.0, 0, True)
    samples = _samples(profile.merged(), rng)[: 1 if rough else None]
    if start is not None and start.size != size:
        start = None
    if size > SHORT_LIST:
        first = thurstone_factored.first_guess(profile, start, rng)
        fit = _em(thurstone_factored.improve, first, samples)
        inform = partial(thurstone_factored.information, profile=samples[-1])
        return replace(fit, prior=finish_means(fit.prior, inform)[0]) if finish else fit
    count = components or components_for(profile.voters)
    pooled = pooled_part(start, size)
    if count < 2:
        return _em(thurstone_dense.improve, pooled, samples)
    single = _em(thurstone_dense.improve, pooled, samples[:1])
    if start and len(start.weights) == count + 1:
        mixture, samples = _part(start, slice(1, None)), samples[-1:]
    else:
        mixture = thurstone_dense.scatter(single.prior, samples[0], count, rng)
    mixed = _em(thurstone_dense.improve, mixture, samples)
    return Fit(
        beside_pooled(single.prior, mixed.prior),
        mixed.log_likelihood,
        single.iterations + mixed.iterations,
        single.converged and mixed.converged,
    )


def components_for(voters: float) -> int:
    """How many Gaussians so many voters support."""
    return int(np.clip(np.sqrt(voters / _VOTERS_FOR_ONE), 1, _MOST_COMPONENTS))


def pooled_part(fitted: Thurstone | None, size: int) -> Thurstone:
    """A fit's first component, which is that of all voters. Without a fit, the uniform prior."""
    return _part(fitted, slice(1)) if fitted else Thurstone.independent(np.zeros(size))


def beside_pooled(pooled: Thurstone, mixture: Thurstone) -> Thurstone:
    return Thurstone.mixture([(_POOLED_SHARE, pooled), (1 - _POOLED_SHARE, mixture)])


def _part(prior: Thurstone, which: slice) -> Thurstone:
    weights = prior.weights[which] / prior.weights[which].sum()
    return Thurstone(weights, prior.means[which], prior.factors[which], prior.variances[which])


def comparisons(profile: Profile) -> Ints:
    """About how many comparisons each ballot holds."""
    tokens = profile.tokens
    running = np.cumsum(np.where(tokens & LINK_MASK == REST, tokens >> LINK_BITS, 1))
    lengths = np.diff(np.concatenate(([0], running))[profile.starts])
    return np.asarray(np.minimum(lengths, np.maximum(np.diff(profile.starts) // 2, profile.size)))


def _samples(profile: Profile, rng: np.random.Generator) -> list[Profile]:
    """Growing samples that each stand for all voters, with ballots enough for every alternative."""
    fewest = 2 * min(profile.size, 500)
    drawn = growing_samples(profile.counts, comparisons(profile), _SAMPLE_SIZES, fewest, rng)
    return [profile.take(sample.rows, sample.counts) for sample in drawn]


def _em(improve: Step, prior: Thurstone, samples: list[Profile]) -> Fit[Thurstone]:
    iterations, converged, likelihood = 0, False, -np.inf
    for sample in samples:
        enough = _TOLERANCE * max(float(comparisons(sample) @ sample.counts), 1.0)
        converged, likelihood = False, -np.inf
        while not converged and iterations < _MOST_ITERATIONS:
            before, iterations = likelihood, iterations + 1
            prior, likelihood = improve(prior, sample)
            converged = abs(likelihood - before) < enough
        if iterations == _MOST_ITERATIONS:
            converged &= sample is samples[-1]
            break
    return Fit(prior, likelihood, iterations, converged)
