"""EP with a full covariance, for short lists. A sweep costs O(m²) for each constraint."""

import math

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel
from askless_service.engine.inference.sites import (
    MOST_SWEEPS,
    TRUSTED,
    log_answer,
    log_site,
    slopes,
)

# Lists up to this long get a full covariance; longer ones a few factors and a diagonal.
SHORT_LIST = 32


@kernel
def propagate(mean: Floats, cov: Floats, pairs: Ints, noise: float, tolerance: float) -> float:
    """Turns N(mean, cov) into its posterior given rows (better, worse); returns the log evidence.

    Each constraint has a site exp(ν d − τ d² / 2), fitted in turn against its cavity, which is
    the posterior without it. A change of site is a rank-one update of the covariance.
    """
    size, count = len(mean), len(pairs)
    sites = np.zeros((count, 4))
    column = np.empty(size)
    log_evidence = 0.0
    for _ in range(MOST_SWEEPS):
        moved, gains = 0.0, 1.0
        for at in range(count):
            a, b = pairs[at, 0], pairs[at, 1]
            for x in range(size):
                column[x] = cov[a, x] - cov[b, x]
            variance, difference = column[a] - column[b], mean[a] - mean[b]
            old_tau, old_nu = sites[at, 0], sites[at, 1]
            kept = 1 - old_tau * variance
            if variance <= 0 or kept <= 0:
                continue
            cavity_variance = variance / kept
            cavity_mean = (difference - old_nu * variance) / kept
            alpha, beta = slopes(cavity_mean, cavity_variance, noise)
            shrink = 1 - beta * cavity_variance
            tau, nu = beta / shrink, (alpha + beta * cavity_mean) / shrink
            if noise > TRUSTED and sites[at, 3] > 0:
                # Answers that contradict each other would make undamped sites swing for ever.
                tau, nu = (tau + old_tau) / 2, (nu + old_nu) / 2
            sites[at, 0], sites[at, 1] = tau, nu
            sites[at, 2], sites[at, 3] = cavity_mean, cavity_variance
            tau, nu = tau - old_tau, nu - old_nu
            gain = 1 + tau * variance
            step = (nu - tau * difference) / gain
            log_evidence += 0.5 * (step * (nu * variance + difference) + difference * nu)
            gains *= gain
            if not 1e-100 < gains < 1e100:
                log_evidence, gains = log_evidence - 0.5 * math.log(gains), 1.0
            moved = max(moved, step * step * variance)
            rate = tau / gain
            for x in range(size):
                mean[x] += step * column[x]
                weight = column[x] * rate
                for y in range(size):
                    cov[x, y] -= weight * column[y]
        log_evidence -= 0.5 * math.log(gains)
        if moved < tolerance * tolerance:
            break
    for at in range(count):
        if sites[at, 3] > 0:
            log_evidence += log_answer(sites[at, 2], sites[at, 3], noise)
            log_evidence -= log_site(sites[at, 2], sites[at, 3], sites[at, 0], sites[at, 1])
    return log_evidence


@kernel
def normalise(log_weights: Floats) -> float:
    """Turns log weights into probabilities, in place, and returns the log of their sum."""
    top, total = -np.inf, 0.0
    # numba's own max of an array is slow to compile.
    for log_weight in log_weights:
        top = max(top, log_weight)
    for k in range(len(log_weights)):
        log_weights[k] = math.exp(log_weights[k] - top)
        total += log_weights[k]
    for k in range(len(log_weights)):
        log_weights[k] /= total
    return float(top + math.log(total))


@kernel
def condition(
    weights: Floats, means: Floats, covs: Floats, pairs: Ints, noise: float, tolerance: float
) -> tuple[Floats, Floats, Floats, float]:
    """A mixture's posterior weights, means and covariances, and its log evidence."""
    weights, means, covs = weights.copy(), means.copy(), covs.copy()
    for k in range(len(weights)):
        weights[k] = math.log(weights[k]) + propagate(means[k], covs[k], pairs, noise, tolerance)
    return weights, means, covs, normalise(weights)


@kernel
def cholesky(matrix: Floats) -> Floats:
    """L with L Lᵀ = matrix, from its lower triangle. At these sizes LAPACK's call costs more."""
    size = len(matrix)
    lower = np.zeros((size, size))
    for i in range(size):
        for j in range(i + 1):
            left = matrix[i, j]
            for k in range(j):
                left -= lower[i, k] * lower[j, k]
            lower[i, j] = math.sqrt(max(left, 1e-14)) if i == j else left / lower[j, j]
    return lower
