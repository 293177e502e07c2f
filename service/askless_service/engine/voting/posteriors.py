"""Each ballot's open pairs under a fitted prior: their posterior probabilities."""

import math
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel
from askless_service.engine.evidence import (
    OPEN,
    constraints,
)
from askless_service.engine.inference import dense, factored
from askless_service.engine.inference.sites import TOLERANCE, TRUSTED
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.voting.counting import batches
from askless_service.engine.voting.orders import Orders, ballot_of, cutoff, read, widths

# Up to this many alternatives, a ballot's posterior covers them all. Beyond, it covers those that
# the ballot mentions, and other pairs keep the prior's probabilities.
WHOLE_LIST = 100
# So it does up to this many, if ballots cover most of the list anyway.
_MOSTLY_COVERED = 500
# Further sweeps of EP would move a utility by about 0.003, which is less than EP's own error.
# Not so for fallible answers: a dissenter's pass for slips at first, and move it only slowly.
_TOLERANCE_IF_TRUSTED = 0.2
# Twice the normal tail beyond x is this polynomial in x, to the power of −16.
_TAIL = (0.000005383, 0.0000488906, 0.0000380036, 0.0032776263, 0.0211410061, 0.049867347, 1.0)


class Problem(NamedTuple):
    """A prior and ballots, as kernels take them. A long list has no `covs`."""

    weights: Floats
    means: Floats
    factors: Floats
    variances: Floats
    covs: Floats
    tokens: Ints
    starts: Ints
    noises: Floats


def problem_of(prior: Thurstone, ballots: Profile) -> Problem:
    covs = prior.covariances if prior.size <= dense.SHORT_LIST else np.zeros((0, 0, 0))
    arrays = (prior.weights, prior.means, prior.factors, prior.variances, covs)
    return Problem(*arrays, ballots.tokens, ballots.starts, ballots.noises)


def covers_all(ballots: Profile) -> bool:
    """Whether the posteriors of these ballots are to cover every alternative."""
    size = ballots.size
    return size <= WHOLE_LIST or (
        size <= _MOSTLY_COVERED and 2 * ballots.length > size * len(ballots)
    )


def scopes(ballots: Profile) -> Ints:
    """How many alternatives each ballot's posterior covers."""
    return np.full(len(ballots), ballots.size) if covers_all(ballots) else widths(ballots)


def add_expected_wins(prior: Thurstone, ballots: Profile, unasked: Floats, wins: Floats) -> None:
    """Splits `unasked[a, b]` between `wins[a, b]` and `wins[b, a]`, by posterior probabilities.

    `ballots` may be a sample: all voters get the prior's probability, and the sample corrects it.
    """
    size, whole = prior.size, covers_all(ballots)
    # Above the diagonal: Σ weight × P(a beats b). Below: Σ weight, over the same ballots.
    sums = np.zeros((size, size))
    # Σ weight × P(neither would have been ranked).
    level = np.zeros((size, size) if whole else (size, 0))
    for batch in batches(ballots, scopes(ballots)):
        orders = read(batch, trusting=False, whole=whole)
        _add_chances(problem_of(prior, batch), orders, sums, level)
    for a in range(size - 1):
        later, others = slice(a + 1, size), np.arange(a + 1, size)
        chances = prior.probabilities(np.full_like(others, a), others)
        weight = unasked[a, later]
        decided = np.maximum(weight - level[a, later], 0) if whole else weight
        won = np.clip(sums[a, later] + (weight - sums[later, a]) * chances, 0, decided)
        wins[a, later] += won
        wins[later, a] += decided - won


def moments(prior: Thurstone, ballots: Profile) -> tuple[Floats, Floats]:
    """The mean and the covariance of each ballot's utilities."""
    return _moments(problem_of(prior, ballots))


@kernel
def posterior_of(problem: Problem, row: int, members: Ints) -> tuple[Floats, Floats, Floats]:
    """The weights, means and covariances of one ballot's members."""
    ballot = problem.tokens[problem.starts[row] : problem.starts[row + 1]]
    size, noise = problem.means.shape[1], problem.noises[row]
    compared, pairs = constraints(ballot, size, noise > TRUSTED)
    position, count = np.full(size, -1), 0
    for at, member in enumerate(members):
        position[member] = at
    for at in range(len(pairs)):
        a, b = position[compared[pairs[at, 0]]], position[compared[pairs[at, 1]]]
        if min(a, b) >= 0:
            pairs[count, 0], pairs[count, 1] = a, b
            count += 1
    pairs, tolerance = pairs[:count], TOLERANCE if noise > TRUSTED else _TOLERANCE_IF_TRUSTED
    if len(problem.covs):
        return dense.condition(
            problem.weights, problem.means, problem.covs, pairs, noise, tolerance
        )[:3]
    means, factors = problem.means[:, members].copy(), problem.factors[:, members].copy()
    shares, means, factors, variances, _ = factored.condition(
        problem.weights,
        means,
        factors,
        problem.variances[:, members].copy(),
        pairs,
        noise,
        tolerance,
    )
    return shares, means, factored.covariances(factors, variances)


@kernel
def _moments(problem: Problem) -> tuple[Floats, Floats]:
    ballots, size = len(problem.noises), problem.means.shape[1]
    centres, spreads = np.zeros((ballots, size)), np.zeros((ballots, size, size))
    for row in range(ballots):
        shares, means, covs = posterior_of(problem, row, np.arange(size))
        for k, share in enumerate(shares):
            centres[row] += share * means[k]
        for k, share in enumerate(shares):
            offset = means[k] - centres[row]
            for a in range(size):
                for b in range(size):
                    spreads[row, a, b] += share * (covs[k, a, b] + offset[a] * offset[b])
    return centres, spreads


@kernel
def _add_chances(problem: Problem, orders: Orders, sums: Floats, level: Floats) -> None:
    for row, weight in enumerate(orders.weights):
        members, order = ballot_of(orders, row)
        chances = _pair_chances(*posterior_of(problem, row, members))
        last, unranked = cutoff(order)
        # The chance that each member is, or would have been, left unranked.
        out = np.zeros(len(members))
        for i in range(len(members) if last >= 0 and level.size else 0):
            out[i] = chances[last, i] if order[i, i] == OPEN else unranked[i]
        for i, a in enumerate(members):
            # Members that are all the alternatives ascend.
            for j in range(i + 1 if level.size else 0, len(members)):
                b = members[j]
                if a < b and order[i, j] == OPEN:
                    sums[b, a] += weight
                    chance, neither = chances[i, j], out[i] * out[j]
                    if neither:
                        level[a, b] += weight * neither
                        chance = 0.0 if unranked[i] else 1.0 if unranked[j] else chance
                    sums[a, b] += weight * chance * (1 - neither)


@kernel
def _pair_chances(shares: Floats, means: Floats, covs: Floats) -> Floats:
    """[a, b]: the chance that a has more utility than b, to within 2e-7.

    Φ is formula 26.2.19 of Abramowitz and Stegun, which unlike erfc vectorises.
    """
    size = means.shape[1]
    chances, variances = np.zeros((size, size)), np.empty(size)
    for k, share in enumerate(shares):
        for a in range(size):
            variances[a] = covs[k, a, a]
        for a in range(size):
            mean, variance = means[k, a], variances[a]
            for b in range(size):
                spread = max(variance + variances[b] - 2 * covs[k, a, b], 1e-12)
                z, power = (mean - means[k, b]) / math.sqrt(spread), 0.0
                for coefficient in _TAIL:
                    power = power * abs(z) + coefficient
                chances[a, b] += share * (0.5 + math.copysign(0.5 - 0.5 / power**16, z))
    return chances
