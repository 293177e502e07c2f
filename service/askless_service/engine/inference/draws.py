"""Utilities drawn from a posterior, and made to obey what a voter said."""

import numpy as np

from askless_service.engine.arrays import Bytes, Floats, Ints, kernel
from askless_service.engine.evidence import BETTER, WORSE, linear_extension
from askless_service.engine.inference.dense import cholesky

# Steps of this size around a circle leave any run of points evenly spread.
_GOLDEN = (5**0.5 - 1) / 2
# EP's draw, once dealt out, is so near the truncated Gaussian that a few sweeps close the gap.
_GIBBS_SWEEPS = 4


@kernel
def draw(weights: Floats, means: Floats, covs: Floats, normals: Floats) -> tuple[Floats, Ints]:
    """A mixture's utilities for each row of standard normals, and the component of each.

    Components are stratified, from a start that the first normal gives, so one draw is unbiased.
    """
    count, size = normals.shape
    utilities, components = np.empty((count, size)), np.zeros(count, np.int64)
    for row in range(count):
        lot = (normals[0, 0] * 1e6 + row * _GOLDEN) % 1.0
        while components[row] < len(weights) - 1 and lot > weights[components[row]]:
            lot -= weights[components[row]]
            components[row] += 1
    for k in range(len(weights)):
        if k not in components:
            continue
        root = cholesky(covs[k])
        for row in range(count):
            for a in range(size if components[row] == k else 0):
                total = means[k, a]
                for b in range(a + 1):
                    total += root[a, b] * normals[row, b]
                utilities[row, a] = total
    return utilities, components


@kernel
def rankings_within(order: Bytes, utilities: Floats) -> Ints:
    """For each row of utilities, the ranking that follows them as far as `order` allows."""
    rankings = np.empty(utilities.shape, np.int64)
    for row in range(len(utilities)):
        for place, alternative in enumerate(linear_extension(order, utilities[row])):
            rankings[row, place] = alternative
    return rankings


@kernel
def obey(
    utilities: Floats,
    bound: Ints,
    order: Bytes,
    mean: Floats,
    precision: Floats,
    rng: np.random.Generator,
) -> None:
    """Deals the `bound` utilities out again so that they obey `order`, then runs Gibbs sweeps.

    `bound` ascends, and `order` is among those alone. Given the others, a utility is a normal cut
    off by its neighbours. It takes a slice step: uniform over where the density exceeds a random
    share of its present value.
    """
    size, undealt = len(utilities), utilities[bound]
    for at in linear_extension(order, undealt):
        best = np.argmax(undealt)
        utilities[bound[at]], undealt[best] = undealt[best], -np.inf
    for _ in range(_GIBBS_SWEEPS):
        at = 0
        for a in range(size):
            pull = 0.0
            for b in range(size):
                pull += precision[a, b] * (utilities[b] - mean[b])
            offset = pull / precision[a, a]
            reach = np.sqrt(offset**2 + 2 * rng.standard_exponential() / precision[a, a])
            low, high = utilities[a] - offset - reach, utilities[a] - offset + reach
            if at < len(bound) and bound[at] == a:
                for other, b in enumerate(bound):
                    low = max(low, utilities[b] if order[at, other] == BETTER else low)
                    high = min(high, utilities[b] if order[at, other] == WORSE else high)
                at += 1
            utilities[a] = low + rng.random() * (high - low)
