"""Whole rankings for incomplete ballots, drawn from their posteriors."""

import numpy as np

from askless_service.engine.arrays import Bytes, Floats, Ints, kernel
from askless_service.engine.evidence import (
    BETTER,
    EQUAL,
    OPEN,
    WORSE,
)
from askless_service.engine.inference.draws import draw, obey
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.voting.orders import DECLINED, Orders, ballot_of, cutoff, read
from askless_service.engine.voting.posteriors import Problem, posterior_of, problem_of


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
    for row in range(len(orders.weights)):
        members, order = ballot_of(orders, row)
        last, _ = cutoff(order)
        bound, among = _compared(order)
        constrained = (among == BETTER).any()
        shares, means, covs = posterior_of(problem, row, members)
        normals = rng.standard_normal((len(drawn), size))
        felt[:, row], components = draw(shares, means, covs, normals)
        for turn, k in enumerate(components):
            utilities = felt[turn, row]
            if constrained:
                obey(utilities, bound, among, problem.means[k], precisions[k], rng)
            cells = drawn[turn, orders.corners[row] :]
            out = utilities < (utilities[last] if last >= 0 else -np.inf)
            for a in range(size):
                for b in range(size):
                    relation = BETTER if utilities[a] > utilities[b] else WORSE
                    if out[a] and out[b]:
                        relation = DECLINED
                    cells[a * size + b] = relation if order[a, b] == OPEN else order[a, b]
                cells[a * size + a] = EQUAL


@kernel
def _compared(order: Bytes) -> tuple[Ints, Bytes]:
    """The alternatives that a ballot compares with any other, and its cells among those."""
    members, count = np.empty(len(order), np.int64), 0
    for a in range(len(order)):
        members[count], count = a, count + (order[a, a] != OPEN)
    among = np.empty((count, count), np.uint8)
    for i in range(count):
        for j in range(count):
            among[i, j] = order[members[i], members[j]]
    return members[:count], among
