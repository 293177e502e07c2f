"""Whole rankings for incomplete ballots, drawn from their posteriors."""

import numpy as np

from askless_service.engine.arrays import Bytes, Floats, kernel
from askless_service.engine.evidence import (
    BETTER,
    EQUAL,
    OPEN,
    WORSE,
    linear_extension,
)
from askless_service.engine.inference import dense
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.voting.orders import DECLINED, Orders, ballot_of, read
from askless_service.engine.voting.posteriors import Problem, cutoff, posterior_of, problem_of

# EP's draw, once mended, is so near the truncated Gaussian that a few sweeps close the gap.
_GIBBS_SWEEPS = 4


def complete(
    prior: Thurstone, ballots: Profile, rounds: int, rng: np.random.Generator
) -> tuple[list[Orders], Floats]:
    """The ballots, `rounds` times over with their open pairs drawn afresh, and those utilities."""
    orders = read(ballots, trusting=False, whole=True)
    drawn = np.tile(orders.cells, (rounds, 1))
    utilities = np.empty((rounds, len(ballots), prior.size))
    precisions = np.ascontiguousarray(np.linalg.inv(prior.covariances), np.float64)
    _draw_open_pairs(problem_of(prior, ballots), precisions, orders, rng, drawn, utilities)
    return [orders._replace(cells=cells) for cells in drawn], utilities


@kernel
def _draw_open_pairs(
    problem: Problem,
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
        last, _ = cutoff(order)
        for a in range(size):
            order[a, a] = EQUAL
        constrained = (order == BETTER).any()
        shares, means, covs = posterior_of(problem, row, members)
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
            out = utilities < (utilities[last] if last >= 0 else -np.inf)
            for a in range(size):
                for b in range(size):
                    relation = BETTER if utilities[a] > utilities[b] else WORSE
                    if out[a] and out[b]:
                        relation = DECLINED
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
