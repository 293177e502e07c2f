"""The question that does most to settle a group's contests.

An answer on the difference d = u[a] − u[b] moves the voter's expected utilities along
s = C[a] − C[b], where C is their covariance. With v the variance of d and z its mean over √v, the
variance of that move is s sᵀ φ(z)² / (v Φ(z) Φ(−z)). A question's value is the part of it that
bears on the contests, sᵀ W s: one step of an L-optimal design (Fedorov 1972).
"""

import math

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.inference.posterior import Dense
from askless_service.engine.inference.sites import SLIP, TRUSTED, normal_cdf
from askless_service.engine.targets.stakes import Effect

# Jitter raises each value by up to this share, so that one aim does not ask all voters alike.
_VARIETY = 0.2
_ROOT_TWO_PI = math.sqrt(2 * math.pi)


def values(
    effect: Effect,
    stakes: Floats,
    voter: Dense,
    is_open: Bools,
    noise: float,
    *,
    precision: Floats | None = None,
    others: float = 0.0,
) -> Floats:
    """[a, b]: what asking this voter about that pair is worth, for a few alternatives.

    `is_open` marks the pairs that their answers do not imply. The population's effect needs the
    `precision` of its utilities. Own scores need to know how many `others` the list has.
    """
    one = len(voter.weights) == 1
    mean = voter.means[0] if one else voter.weights @ voter.means
    cov = voter.covs[0] if one else voter.covariance()
    if effect is Effect.POPULATION:
        assert precision is not None
        moves, nothing = precision @ cov, np.zeros_like(cov)
        return _values(mean, cov, moves.T @ stakes @ moves, nothing, nothing, noise)
    densities = _densities(mean, cov, is_open)
    if effect is Effect.OWN_SCORES:
        moves = _laplacian(densities, _slopes(mean, cov) * others) @ cov
        pulls = stakes @ moves
        return _values(mean, cov, moves.T @ pulls, _by_pair(pulls), _by_pair(stakes), noise)
    weights = np.maximum(-stakes, 0)
    # Contests with alternatives outside the window count as open and even.
    outside = np.maximum(stakes.sum(1), 0) * np.square(densities.max(1))
    reach = cov @ _laplacian(weights * np.square(densities), outside) @ cov
    return _values(mean, cov, reach, weights * densities * _by_pair(cov), weights, noise)


def best(values: Floats, askable: Bools, fits: Bools, most: int, rng: np.random.Generator) -> Ints:
    """The most valuable `askable` pair, and up to `most` with those that add most value to it.

    Any two of them must fit on one screen. Empty if no pair is askable.
    """
    return _best(values * (1 + _VARIETY * rng.random(values.shape)), askable, fits, most)


@kernel
def _densities(mean: Floats, cov: Floats, is_open: Bools) -> Floats:
    """[a, b]: how fast the chance that a beats b grows with their difference, if it is open."""
    found = np.zeros(cov.shape)
    for a in range(len(mean)):
        for b in range(a):
            if is_open[a, b]:
                variance = max(cov[a, a] + cov[b, b] - 2 * cov[a, b], 1e-12)
                height = math.exp(-0.5 * (mean[a] - mean[b]) ** 2 / variance)
                found[a, b] = found[b, a] = height / (_ROOT_TWO_PI * math.sqrt(variance))
    return found


@kernel
def _slopes(mean: Floats, cov: Floats) -> Floats:
    """The same against an alternative that is like those here, and of which nothing was asked."""
    centre, found = mean.mean(), np.empty(len(mean))
    spread = mean.var() + np.trace(cov) / len(mean)
    for a in range(len(mean)):
        variance = cov[a, a] + spread
        height = math.exp(-0.5 * (mean[a] - centre) ** 2 / variance)
        found[a] = height / (_ROOT_TWO_PI * math.sqrt(variance))
    return found


def _laplacian(weights: Floats, own: Floats) -> Floats:
    return np.asarray(np.diag(weights.sum(1) + own) - weights)


def _by_pair(matrix: Floats) -> Floats:
    """[a, b]: the quadratic form of the difference between a and b."""
    return np.asarray(matrix.diagonal()[:, None] + matrix.diagonal() - matrix - matrix.T)


@kernel
def _values(
    mean: Floats, cov: Floats, reach: Floats, cross: Floats, direct: Floats, noise: float
) -> Floats:
    """The squared covariance of the contests with each answer, over the answer's variance.

    `reach` is the part that goes through the utilities. An answer also settles its own pair, by
    more than a straight line shows: `direct` weighs that surplus, and `cross` the two together.
    """
    found, slip = np.zeros(cov.shape), SLIP * (noise > TRUSTED)
    for a in range(len(mean)):
        for b in range(a):
            own = max(cov[a, a] + cov[b, b] - 2 * cov[a, b], 1e-12)
            squared = (mean[a] - mean[b]) ** 2 / (own + noise)
            upset = normal_cdf(-math.sqrt(squared))
            height = math.exp(-0.5 * squared) / _ROOT_TWO_PI
            slope = height / math.sqrt(own + noise)
            surplus = (upset * (1 - upset) - height**2) * (own / (own + noise)) ** 2
            along = reach[a, a] + reach[b, b] - 2 * reach[a, b]
            moved = slope**2 * along + 2 * slope * surplus * cross[a, b] + surplus**2 * direct[a, b]
            upset = max(slip + (1 - 2 * slip) * upset, 1e-300)
            found[a, b] = found[b, a] = max(moved, 0.0) / (upset * (1 - upset))
    return found


@kernel
def _best(values: Floats, askable: Bools, fits: Bools, most: int) -> Ints:
    size, chosen, top = len(values), np.empty(most, np.int64), -1.0
    for a in range(size):
        for b in range(a):
            if askable[a, b] and values[a, b] > top:
                chosen[0], chosen[1], top = a, b, values[a, b]
    count = 2 * (top >= 0)
    while 0 < count < most:
        top = -1.0
        for candidate in range(size):
            added, allowed = 0.0, True
            for member in chosen[:count]:
                added += values[candidate, member] * askable[candidate, member]
                allowed &= fits[candidate, member] and candidate != member
            if allowed and added > max(top, 0.0):
                chosen[count], top = candidate, added
        if top < 0:
            break
        count += 1
    return chosen[:count]
