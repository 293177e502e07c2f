"""EP for long lists, where u = mean + F z + e. A sweep is linear in the constraints.

Constraints send messages to single utilities, and the utilities meet again in the few factors z.
Without factors, and where the constraints form a tree such as a ranking, the means and the
evidence are those of EP with a full covariance.
"""

import math

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel
from askless_service.engine.inference.dense import cholesky, normalise
from askless_service.engine.inference.sites import MOST_SWEEPS, log_answer, log_site, slopes


@kernel
def _whiten(precision: Floats) -> Floats:
    """W with Wᵀ W = precision⁻¹: the inverse of the Cholesky factor. Reads the lower triangle."""
    rank = len(precision)
    lower, inverse = cholesky(precision), np.zeros((rank, rank))
    for i in range(rank):
        inverse[i, i] = 1 / lower[i, i]
        for j in range(i):
            for k in range(j, i):
                inverse[i, j] -= lower[i, k] * inverse[k, j] / lower[i, i]
    return inverse


@kernel
def _through_factors(
    mean: Floats, factors: Floats, variances: Floats, from_answers: Floats, from_prior: Floats
) -> tuple[Floats, Floats, float]:
    """The posterior of z given each utility's messages `from_answers`. Sets those `from_prior`.

    A message is a row (precision, precision × mean). The one from the prior includes what all
    other utilities say through z. The posterior comes as its mean, a W with covariance Wᵀ W, and
    the log of its normaliser.
    """
    size, rank = factors.shape
    precision, pull, centre = np.eye(rank), np.zeros(rank), np.zeros(rank)
    weight, residual = np.empty(size), np.empty(size)
    for x in range(size):
        gain = 1 + variances[x] * from_answers[x, 0]
        weight[x], residual[x] = (
            from_answers[x, 0] / gain,
            (from_answers[x, 1] - from_answers[x, 0] * mean[x]) / gain,
        )
        for i in range(rank):
            pull[i] += factors[x, i] * residual[x]
            for j in range(i + 1):
                precision[i, j] += weight[x] * factors[x, i] * factors[x, j]
    root, log_normaliser = _whiten(precision), 0.0
    for i in range(rank):
        along = 0.0
        for j in range(i + 1):
            along += root[i, j] * pull[j]
        for j in range(i + 1):
            centre[j] += root[i, j] * along
        log_normaliser += math.log(root[i, i]) + 0.5 * along * along
    for x in range(size):
        spread = shift = 0.0
        for i in range(rank):
            along = 0.0
            for j in range(i + 1):
                along += root[i, j] * factors[x, j]
            spread += along * along
            shift += factors[x, i] * centre[i]
        others = max(1 - weight[x] * spread, 1e-9)
        from_prior[x, 0] = 1 / (variances[x] + spread / others)
        from_prior[x, 1] = from_prior[x, 0] * (mean[x] + (shift - spread * residual[x]) / others)
    return centre, root, log_normaliser


@kernel
def _cavity(
    from_prior: Floats, from_answers: Floats, x: int, tau: float, nu: float
) -> tuple[float, float]:
    """The mean and variance of utility x without the message (τ, ν)."""
    variance = 1 / (from_prior[x, 0] + max(from_answers[x, 0] - tau, 0.0))
    return (from_prior[x, 1] + from_answers[x, 1] - nu) * variance, variance


@kernel
def _sweep(
    pairs: Ints, messages: Floats, from_prior: Floats, from_answers: Floats, noise: float
) -> float:
    """Updates every constraint, down the list and up again. Returns the largest squared move."""
    count, moved = len(pairs), 0.0
    for turn in range(2 * count):
        at = turn if turn < count else 2 * count - 1 - turn
        a, b = pairs[at, 0], pairs[at, 1]
        mean_a, variance_a = _cavity(
            from_prior, from_answers, a, messages[at, 0, 0], messages[at, 0, 1]
        )
        mean_b, variance_b = _cavity(
            from_prior, from_answers, b, messages[at, 1, 0], messages[at, 1, 1]
        )
        alpha, beta = slopes(mean_a - mean_b, variance_a + variance_b, noise)
        for side in range(2):
            x, mean, variance = (b, mean_b, variance_b) if side else (a, mean_a, variance_a)
            shrink = 1 - beta * variance
            tau = beta / shrink - messages[at, side, 0]
            nu = ((-alpha if side else alpha) + beta * mean) / shrink - messages[at, side, 1]
            before = (from_prior[x, 1] + from_answers[x, 1]) / (
                from_prior[x, 0] + from_answers[x, 0]
            )
            messages[at, side, 0] += tau
            messages[at, side, 1] += nu
            from_answers[x, 0] += tau
            from_answers[x, 1] += nu
            moved = max(moved, (nu - tau * before) ** 2 * variance * shrink)
    return moved


@kernel
def propagate(
    mean: Floats, factors: Floats, variances: Floats, pairs: Ints, noise: float, tolerance: float
) -> tuple[Floats, Floats, Floats, Floats, float]:
    """The posterior given rows (better, worse), which converges fastest if sorted best first.

    Returns the utilities' means; `kept`, the share of each variance and row of factors that the
    constraints leave; z's mean and a W with covariance Wᵀ W; and the log evidence.
    """
    size = len(mean)
    from_prior, from_answers = np.empty((size, 2)), np.zeros((size, 2))
    messages = np.zeros((len(pairs), 2, 2))
    centre, root, log_evidence = _through_factors(
        mean, factors, variances, from_answers, from_prior
    )
    for _ in range(MOST_SWEEPS):
        moved = _sweep(pairs, messages, from_prior, from_answers, noise)
        centre, root, log_evidence = _through_factors(
            mean, factors, variances, from_answers, from_prior
        )
        if moved < tolerance * tolerance:
            break
    for at in range(len(pairs)):
        difference = spread = 0.0
        for side in range(2):
            tau, nu = messages[at, side, 0], messages[at, side, 1]
            cavity_mean, cavity_variance = _cavity(
                from_prior, from_answers, pairs[at, side], tau, nu
            )
            log_evidence -= log_site(cavity_mean, cavity_variance, tau, nu)
            difference += -cavity_mean if side else cavity_mean
            spread += cavity_variance
        log_evidence += log_answer(difference, spread, noise)
    means, kept = np.empty(size), np.empty(size)
    for x in range(size):
        log_evidence += log_site(mean[x], variances[x], from_answers[x, 0], from_answers[x, 1])
        means[x] = (from_prior[x, 1] + from_answers[x, 1]) / (from_prior[x, 0] + from_answers[x, 0])
        kept[x] = 1 / (1 + variances[x] * from_answers[x, 0])
    return means, kept, centre, root, log_evidence


@kernel
def condition(
    weights: Floats,
    means: Floats,
    factors: Floats,
    variances: Floats,
    pairs: Ints,
    noise: float,
    tolerance: float,
) -> tuple[Floats, Floats, Floats, Floats, float]:
    """A mixture's posterior weights, means, factors and variances, and its log evidence."""
    weights, means, variances = np.log(weights), means.copy(), variances.copy()
    left = np.zeros(factors.shape)
    for k in range(len(weights)):
        # A component that is only padded with zeros costs as little as one without factors.
        own = factors[k, :, : factors.shape[2] * np.any(factors[k])].copy()
        mean, kept, _, root, log_evidence = propagate(
            means[k], own, variances[k], pairs, noise, tolerance
        )
        weights[k] += log_evidence
        for x in range(len(mean)):
            means[k, x] = mean[x]
            variances[k, x] *= kept[x]
            for i in range(len(root)):
                for j in range(i + 1):
                    left[k, x, i] += kept[x] * root[i, j] * own[x, j]
    return weights, means, left, variances, normalise(weights)


@kernel
def covariances(factors: Floats, variances: Floats) -> Floats:
    """F Fᵀ + diag(variances) for each component."""
    components, size, rank = factors.shape
    covs = np.zeros((components, size, size))
    for k in range(components):
        columns = factors[k].T.copy()
        for a in range(size):
            covs[k, a, a] = variances[k, a]
            for i in range(rank):
                loading = columns[i, a]
                for b in range(size):
                    covs[k, a, b] += loading * columns[i, b]
    return covs
