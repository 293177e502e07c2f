"""Each voter's posterior of z, where w = mean + root z and z is standard normal beforehand.

A voter's n comparisons say that n differences of utility are positive. EP runs on these
differences, whatever the number of columns, and z follows by regression. It is the fixed point of
EP on the weights, but it lets the comparisons of one ranking share their alternatives' e.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.inference import dense, factored
from askless_service.engine.inference.sites import TRUSTED
from askless_service.engine.voters.attributes import Schema
from askless_service.engine.voters.comparisons import Comparisons

# The variance of e. It is the unit of utility: a comparison's noise has variance one.
NOISE = 0.5

# Linked comparisons keep this share of their noise apart, so that they are never degenerate.
_UNSHARED = 1e-6
# EP's stopping tolerance. It is loose because the fit runs EP for every voter at every step.
_TOLERANCE = 0.05
# A voter with more comparisons goes through EP for long lists, which is linear in them.
_MOST_DENSE = 200
# Voters are taken in batches of about this many numbers, which stay in the processor's cache.
_BATCH = 100_000
# More than any table has rows, so that run × _RUN + row names one draw of e.
_RUN = 1 << 32


class PosteriorBatch(NamedTuple):
    """Voter `voters[i]` has z ~ N(shifts[i], I − Hᵀ H) with H = `learnt[i]`."""

    voters: Ints
    shifts: Floats
    learnt: Floats
    log_evidence: Floats


class Slopes(NamedTuple):
    """The log likelihood, its gradients by the mean and by the root, and −∂² by the mean."""

    log_likelihood: float
    by_mean: Floats
    by_root: Floats
    information: Floats


def slopes(schema: Schema, mean: Floats, root: Floats, comparisons: Comparisons) -> Slopes:
    """The likelihood of all voters' comparisons if weights are N(mean, L Lᵀ), with L = `root`.

    With z ~ N(g, I − Hᵀ H), a voter adds L⁻ᵀ g by the mean and L⁻ᵀ (g gᵀ − Hᵀ H) by L.
    """
    size, likelihood = len(mean), 0.0
    total, squares, narrowed = np.zeros(size), np.zeros((size, size)), np.zeros((size, size))
    for voters, shifts, learnt, log_evidence in posteriors(schema, mean, root, comparisons):
        counts = comparisons.counts[voters]
        likelihood += float(counts @ log_evidence)
        total += counts @ shifts
        squares += counts * shifts.T @ shifts
        rows = (np.sqrt(counts)[:, None, None] * learnt).reshape(-1, size)
        narrowed += rows.T @ rows
    back = np.linalg.inv(root).T
    return Slopes(likelihood, back @ total, back @ (squares - narrowed), back @ narrowed @ back.T)


def posteriors(
    schema: Schema, mean: Floats, root: Floats, comparisons: Comparisons
) -> Iterator[PosteriorBatch]:
    """Every voter who made a comparison, in batches of voters who made equally many."""
    lengths = np.diff(comparisons.starts)
    for length in np.unique(lengths[lengths > 0]).tolist():
        alike = np.flatnonzero(lengths == length)
        infer = _few if length <= _MOST_DENSE else _many
        step = max(_BATCH // (length * max(length, len(mean))), 1) if infer is _few else 1
        for first in range(0, len(alike), step):
            voters = alike[first : first + step]
            rows = comparisons.starts[voters, None] + np.arange(length)
            pairs = comparisons.pairs[rows]
            features = schema.features(comparisons.values.take(pairs.ravel(), 0))
            sides = features.reshape(*pairs.shape, -1)
            yield PosteriorBatch(
                voters, *infer(sides, _draws(pairs, comparisons.linked[rows]), mean, root)
            )


def _draws(pairs: Ints, linked: Bools) -> Ints:
    """Numbers each side of each comparison, equally where two sides have the same e."""
    return np.asarray(pairs + np.cumsum(~linked, axis=1)[..., None] * _RUN)


def _few(sides: Floats, draws: Ints, mean: Floats, root: Floats) -> tuple[Floats, Floats, Floats]:
    differences = sides[:, :, 0] - sides[:, :, 1]
    loadings = (differences.reshape(-1, len(mean)) @ root).reshape(differences.shape)
    shifts, learnt, log_evidence = _propagate(differences @ mean, loadings @ loadings.mT, draws)
    return (shifts @ loadings)[:, 0], learnt @ loadings, log_evidence


def _many(sides: Floats, draws: Ints, mean: Floats, root: Floats) -> tuple[Floats, Floats, Floats]:
    """EP whose messages go to single utilities, which is exact only about a fixed origin.

    So a lone comparison becomes its difference against zero, and a longer run is centred.
    """
    _, firsts, pairs = np.unique(draws.ravel(), return_index=True, return_inverse=True)
    features, pairs = sides.reshape(-1, len(mean))[firsts], pairs.reshape(-1, 2)
    _, opens, sizes = np.unique(
        draws.ravel()[firsts] // _RUN, return_index=True, return_counts=True
    )
    features -= np.repeat(np.add.reduceat(features, opens) / sizes[:, None], sizes, axis=0)
    better, worse = pairs[np.repeat(sizes, sizes)[pairs[:, 0]] == 2].T
    noise = np.full(len(firsts), NOISE)
    features[better], features[worse] = features[better] - features[worse], 0
    noise[better], noise[worse] = 2 * NOISE * (1 - _UNSHARED), 2 * NOISE * _UNSHARED
    _, _, shift, whitener, log_evidence = factored.propagate(
        features @ mean, features @ root, noise, pairs, TRUSTED, _TOLERANCE / 10
    )
    left, directions = np.linalg.eigh(whitener.T @ whitener)
    learnt = (directions * np.sqrt(np.maximum(1 - left, 0))).T
    return shift[None], learnt[None], np.array([log_evidence])


@kernel
def _propagate(means: Floats, signals: Floats, draws: Ints) -> tuple[Floats, Floats, Floats]:
    """EP on each voter's differences, N(m, K) before and N(m', C) after, K being signal plus noise.

    Returns K⁻¹ (m' − m), a J with Jᵀ J = K⁻¹ (K − C) K⁻¹, and the log evidence.
    """
    voters, count = means.shape
    solved, log_evidence = np.zeros((voters, count, count + 1)), np.empty(voters)
    # Each difference must beat one more variable, which is always zero.
    pairs = np.full((count, 2), count)
    for i in range(count):
        pairs[i, 0] = i
    for v in range(voters):
        mean, cov = np.zeros(count + 1), np.zeros((count + 1, count + 1))
        before = np.empty((count, count))
        for i in range(count):
            mean[i], a, b = means[v, i], draws[v, i, 0], draws[v, i, 1]
            for j in range(count):
                c, d = draws[v, j, 0], draws[v, j, 1]
                shared = (1 - _UNSHARED) * ((a == c) + (b == d) - (a == d) - (b == c))
                cov[i, j] = before[i, j] = signals[v, i, j] + NOISE * (2.0 if i == j else shared)
        log_evidence[v] = dense.propagate(mean, cov, pairs, TRUSTED, _TOLERANCE)
        lower = dense.cholesky(before)
        for i in range(count):
            for j in range(i + 1):
                before[i, j] = before[i, j] * (1 + 1e-9 * (i == j)) - cov[i, j]
        explained = dense.cholesky(before)
        for i in range(count):
            solved[v, i, count] = mean[i] - means[v, i]
            for j in range(i + 1):
                solved[v, i, j] = explained[i, j]
        _solve(lower, solved[v])
    solved = solved.transpose(0, 2, 1)
    return solved[:, count:], solved[:, :count], log_evidence


@kernel
def _solve(lower: Floats, right: Floats) -> None:
    """Replaces `right` by (L Lᵀ)⁻¹ `right`."""
    size, width = right.shape
    for turn in range(2 * size):
        i = turn if turn < size else 2 * size - 1 - turn
        target = right[i]
        for k in range(i) if turn < size else range(i + 1, size):
            weight, source = lower[max(i, k), min(i, k)], right[k]
            for x in range(width):
                target[x] -= weight * source[x]
        for x in range(width):
            target[x] /= lower[i, i]
