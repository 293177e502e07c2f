"""Mallows rankings that extend a partial order: AMP (Lu and Boutilier 2014), with weights.

AMP inserts the alternatives in reference order, each somewhere that the partial order allows. That
is not the posterior, so each sample carries the weight φ^d / P(AMP draws it). The mean weight
estimates Z · P(partial order) without bias. To keep the weights even, a place is also charged for
the jumps that it forces on alternatives still to come.

Alternatives are numbered by their place in the reference throughout.
"""

from math import log

import numpy as np

from askless_service.engine.arrays import Bytes, Floats, Ints, kernel
from askless_service.engine.evidence import BETTER


def stratified(samples: int, size: int, rng: np.random.Generator) -> Floats:
    """Uniform numbers for `extend`, spread evenly within each column (a Latin hypercube)."""
    strata = np.arange(samples)[:, None] + rng.random((samples, size))
    return rng.permuted(strata / samples, axis=0)


@kernel
def extend(order: Bytes, phi: float, uniforms: Floats) -> tuple[Ints, Floats, float]:
    """A ranking for each row of `uniforms`, weights that sum to one, and the log mean weight.

    `order` is transitive, and `order[a, b]` is BETTER where a must be above b.
    """
    samples, size = len(uniforms), len(order)
    rankings, weights = np.empty((samples, size), np.int64), np.empty(samples)
    ceilings, costs = np.empty(size, np.int64), np.empty(size, np.int64)
    joining = np.empty(size, np.int64)
    log_phi, odds = log(phi), np.ones(4 * size)
    for cost in range(1, len(odds)):
        odds[cost] = max(odds[cost - 1] * phi, 1e-200)
    heaviest = -np.inf
    for sample in range(samples):
        ranking, log_weight = rankings[sample], 0.0
        for later in range(size):
            ceilings[later] = 0
        for new in range(size):
            first = last = ceilings[new]
            while first > 0 and order[ranking[first - 1], new] != BETTER:
                first -= 1
            place = last
            if first < last:
                _charge(order, new, ceilings, first, joining, costs)
                place, chance = _draw(costs, first, last, odds, uniforms[sample, new])
                log_weight -= log(chance)
            log_weight += (new - place) * log_phi
            for at in range(new, place, -1):
                ranking[at] = ranking[at - 1]
            ranking[place] = new
            for later in range(new + 1, size):
                if place <= ceilings[later]:
                    ceilings[later] = place if order[later, new] == BETTER else ceilings[later] + 1
        weights[sample] = log_weight
        heaviest = max(heaviest, log_weight)
    total = 0.0
    for sample in range(samples):
        weights[sample] = np.exp(weights[sample] - heaviest)
        total += weights[sample]
    for sample in range(samples):
        weights[sample] /= total
    return rankings, weights, heaviest + log(total / samples)


@kernel
def _charge(order: Bytes, new: int, ceilings: Ints, first: int, joining: Ints, costs: Ints) -> None:
    """Sets `costs[place]` to the jumps that `new` makes or forces there, less the fewest.

    `ceilings[x]` is the worst place open to x. A later alternative that beats `new` must follow it
    over whatever it passes. Any other is spared a jump once `new` is above its ceiling.
    """
    last = ceilings[new]
    for place in range(first, last + 1):
        costs[place] = joining[place] = 0
    for later in range(new + 1, len(order)):
        if order[later, new] == BETTER:
            joining[max(ceilings[later], first)] += 1
        elif first <= ceilings[later] < last:
            costs[ceilings[later]] -= 1
    cost = fewest = followers = 0
    for place in range(last, first - 1, -1):
        cost += costs[place]
        costs[place] = cost
        fewest = min(fewest, cost)
        followers += joining[place]
        cost += 1 + followers
    for place in range(first, last + 1):
        costs[place] -= fewest


@kernel
def _draw(costs: Ints, first: int, last: int, odds: Floats, uniform: float) -> tuple[int, float]:
    """A place from `first` to `last`, drawn in proportion to φ^cost, and its probability."""
    dearest, total = len(odds) - 1, 0.0
    for place in range(first, last + 1):
        total += odds[min(costs[place], dearest)]
    place, left = last, uniform * total
    while place > first and left >= odds[min(costs[place], dearest)]:
        left -= odds[min(costs[place], dearest)]
        place -= 1
    return place, odds[min(costs[place], dearest)] / total
