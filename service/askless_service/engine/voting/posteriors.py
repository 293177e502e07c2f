"""Each ballot's open pairs under a fitted prior: their probabilities, and draws of them."""

from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Bools, Bytes, Floats, Ints, kernel
from askless_service.engine.evidence import (
    BETTER,
    EQUAL,
    OPEN,
    WORSE,
    constraints,
    linear_extension,
)
from askless_service.engine.inference import dense, factored
from askless_service.engine.inference.noise import LEVELS
from askless_service.engine.inference.sites import CAREFUL, TOLERANCE, TRUSTED, normal_cdf
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.voting.counting import batches
from askless_service.engine.voting.orders import Orders, ballot_of, read, widths

# Up to this many alternatives, a ballot's posterior covers them all. Beyond, it covers those that
# the ballot mentions, and other pairs keep the prior's probabilities.
WHOLE_LIST = 100

_GIBBS_SWEEPS = 4
_NOISES, _NOISE_SHARES = np.array(list(LEVELS.items())).T.copy()


class _Problem(NamedTuple):
    """A prior and ballots, as kernels take them. A long list has no `covs`."""

    weights: Floats
    means: Floats
    factors: Floats
    variances: Floats
    covs: Floats
    tokens: Ints
    starts: Ints
    fallible: Bools


def _problem(prior: Thurstone, ballots: Profile) -> _Problem:
    covs = prior.covariances if prior.size <= dense.SHORT_LIST else np.zeros((0, 0, 0))
    arrays = (prior.weights, prior.means, prior.factors, prior.variances, covs)
    return _Problem(*arrays, ballots.tokens, ballots.starts, ballots.fallible)


def scopes(ballots: Profile) -> Ints:
    """How many alternatives each ballot's posterior covers."""
    return np.full(len(ballots), ballots.size) if ballots.size <= WHOLE_LIST else widths(ballots)


def add_expected_wins(prior: Thurstone, ballots: Profile, unasked: Floats, wins: Floats) -> None:
    """Splits `unasked[a, b]` between `wins[a, b]` and `wins[b, a]`, by posterior probabilities.

    `ballots` may be a sample: all voters get the prior's probability, and the sample corrects it.
    """
    size = prior.size
    # Above the diagonal: Σ weight × P(a beats b). Below: Σ weight, over the same ballots.
    sums = np.zeros((size, size))
    for batch in batches(ballots, scopes(ballots)):
        orders = read(batch, trusting=False, whole=size <= WHOLE_LIST)
        _add_chances(_problem(prior, batch), orders, sums)
    for a in range(size - 1):
        later, others = slice(a + 1, size), np.arange(a + 1, size)
        chances = prior.probabilities(np.full_like(others, a), others)
        weight = unasked[a, later]
        won = np.clip(sums[a, later] + (weight - sums[later, a]) * chances, 0, weight)
        wins[a, later] += won
        wins[later, a] += weight - won


def complete(
    prior: Thurstone, ballots: Profile, rounds: int, rng: np.random.Generator
) -> tuple[list[Orders], Floats]:
    """The ballots, `rounds` times over with their open pairs drawn afresh, and those utilities."""
    orders = read(ballots, trusting=False, whole=True)
    drawn = np.tile(orders.cells, (rounds, 1))
    utilities = np.empty((rounds, len(ballots), prior.size))
    precisions = np.ascontiguousarray(np.linalg.inv(prior.covariances), np.float64)
    _draw_open_pairs(_problem(prior, ballots), precisions, orders, rng, drawn, utilities)
    return [orders._replace(cells=cells) for cells in drawn], utilities


def moments(prior: Thurstone, ballots: Profile) -> tuple[Floats, Floats]:
    """The mean and the covariance of each ballot's utilities."""
    return _moments(_problem(prior, ballots))


@kernel
def _posterior(problem: _Problem, row: int, members: Ints) -> tuple[Floats, Floats, Floats]:
    """The weights, means and covariances of one ballot's members."""
    ballot = problem.tokens[problem.starts[row] : problem.starts[row + 1]]
    size, fallible = problem.means.shape[1], problem.fallible[row]
    compared, pairs = constraints(ballot, size, fallible)
    position, count = np.full(size, -1), 0
    for at, member in enumerate(members):
        position[member] = at
    for at in range(len(pairs)):
        a, b = position[compared[pairs[at, 0]]], position[compared[pairs[at, 1]]]
        if min(a, b) >= 0:
            pairs[count, 0], pairs[count, 1] = a, b
            count += 1
    pairs, noise = pairs[:count], TRUSTED
    if fallible:
        # Noise shows only in answers that form loops, and only there does it change much.
        noise = _likeliest_noise(problem, members, pairs) if count >= len(compared) else CAREFUL
    if len(problem.covs):
        return dense.condition(
            problem.weights, problem.means, problem.covs, pairs, noise, TOLERANCE
        )[:3]
    factors, variances = problem.factors[0][members], problem.variances[0][members]
    mean, kept, _, root, _ = factored.propagate(
        problem.means[0][members], factors, variances, pairs, noise, TOLERANCE
    )
    left, cov = np.zeros_like(factors), np.zeros((1, len(members), len(members)))
    for a in range(len(members)):
        for i in range(len(root)):
            for j in range(i + 1):
                left[a, i] += kept[a] * root[i, j] * factors[a, j]
        for b in range(a + 1):
            shared = kept[a] * variances[a] * (a == b)
            for i in range(len(root)):
                shared += left[a, i] * left[b, i]
            cov[0, a, b] = cov[0, b, a] = shared
    return problem.weights, mean.reshape(1, len(mean)), cov


@kernel
def _likeliest_noise(problem: _Problem, members: Ints, pairs: Ints) -> float:
    """Judged under the prior's first component, which is that of all voters."""
    mean, factors = problem.means[0][members], problem.factors[0][members]
    variances, log_odds = problem.variances[0][members], np.log(_NOISE_SHARES)
    for at, noise in enumerate(_NOISES):
        log_odds[at] += factored.propagate(mean, factors, variances, pairs, noise, TOLERANCE)[4]
    return float(_NOISES[np.argmax(log_odds)])


@kernel
def _moments(problem: _Problem) -> tuple[Floats, Floats]:
    ballots, size = len(problem.fallible), problem.means.shape[1]
    centres, spreads = np.zeros((ballots, size)), np.zeros((ballots, size, size))
    for row in range(ballots):
        shares, means, covs = _posterior(problem, row, np.arange(size))
        for k, share in enumerate(shares):
            centres[row] += share * means[k]
        for k, share in enumerate(shares):
            offset = means[k] - centres[row]
            for a in range(size):
                for b in range(size):
                    spreads[row, a, b] += share * (covs[k, a, b] + offset[a] * offset[b])
    return centres, spreads


@kernel
def _add_chances(problem: _Problem, orders: Orders, sums: Floats) -> None:
    for row, weight in enumerate(orders.weights):
        members, order = ballot_of(orders, row)
        shares, means, covs = _posterior(problem, row, members)
        for i, a in enumerate(members):
            for j, b in enumerate(members):
                if a < b and order[i, j] == OPEN:
                    sums[b, a] += weight
                    for k, share in enumerate(shares):
                        variance = max(covs[k, i, i] + covs[k, j, j] - 2 * covs[k, i, j], 1e-300)
                        z = (means[k, i] - means[k, j]) / np.sqrt(variance)
                        sums[a, b] += weight * share * normal_cdf(z)


@kernel
def _draw_open_pairs(
    problem: _Problem,
    precisions: Floats,
    orders: Orders,
    rng: np.random.Generator,
    drawn: Bytes,
    felt: Floats,
) -> None:
    """Draws utilities from EP's Gaussian. Under hard answers they are then made to obey."""
    size = problem.means.shape[1]
    normals = np.empty(size)
    for row in range(len(orders.weights)):
        members, order = ballot_of(orders, row)
        for a in range(size):
            order[a, a] = EQUAL
        constrained = (order == BETTER).any()
        shares, means, covs = _posterior(problem, row, members)
        roots = [dense.cholesky(covs[k]) for k in range(len(shares))]
        for turn in range(len(drawn)):
            k, lot = 0, rng.random()
            while k < len(shares) - 1 and lot > shares[k]:
                k, lot = k + 1, lot - shares[k]
            root, utilities = roots[k], felt[turn, row]
            for a in range(size):
                normals[a], utilities[a] = rng.standard_normal(), means[k, a]
                for b in range(a + 1):
                    utilities[a] += root[a, b] * normals[b]
            if constrained:
                _obey(utilities, order, problem.means[k], precisions[k], rng)
            cells = drawn[turn, orders.corners[row] :]
            for a in range(size):
                for b in range(size):
                    relation = BETTER if utilities[a] > utilities[b] else WORSE
                    cells[a * size + b] = relation if order[a, b] == OPEN else order[a, b]


@kernel
def _obey(
    utilities: Floats, order: Bytes, mean: Floats, precision: Floats, rng: np.random.Generator
) -> None:
    """Deals the utilities out again so that they obey `order`, then runs Gibbs sweeps.

    Given the others, a utility is a normal cut off by its neighbours. It takes a slice step:
    uniform over where the density exceeds a random share of its present value.
    """
    size, undealt = len(order), utilities.copy()
    for alternative in linear_extension(order, utilities):
        best = np.argmax(undealt)
        utilities[alternative], undealt[best] = undealt[best], -np.inf
    for _ in range(_GIBBS_SWEEPS):
        for a in range(size):
            pull = 0.0
            for b in range(size):
                pull += precision[a, b] * (utilities[b] - mean[b])
            offset = pull / precision[a, a]
            reach = np.sqrt(offset**2 + 2 * rng.standard_exponential() / precision[a, a])
            low, high = utilities[a] - offset - reach, utilities[a] - offset + reach
            for b in range(size):
                low = max(low, utilities[b] if order[a, b] == BETTER else low)
                high = min(high, utilities[b] if order[a, b] == WORSE else high)
            utilities[a] = low + rng.random() * (high - low)
