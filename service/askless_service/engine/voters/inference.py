"""EP for many hypotheses at once: that a voter's utilities are `means + loadings z`, plus noise.

z is standard normal beforehand. The comparisons of one ranking share their alternatives' e, which
then becomes more columns of the loadings, so that every answer still has a site of its own.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.inference import factored
from askless_service.engine.inference.sites import (
    MOST_SWEEPS,
    TRUSTED,
    log_answer,
    log_site,
    slopes,
)
from askless_service.engine.voters.comparisons import Comparisons

# The variance of e for a voter of gain one. It is the unit of utility: a comparison's noise is one.
NOISE = 0.5

# Linked comparisons keep this share of their noise apart, so that they are never degenerate.
_UNSHARED = 1e-6
# EP's stopping tolerance. It is loose because EP runs many times for every voter.
_TOLERANCE = 0.15
# A voter with rankings and more comparisons goes through EP for long lists, linear in them.
_MOST_LINKED = 100
# Voters are taken in batches of about this many numbers.
_BATCH = 150_000
# More than any table has rows, so that run × _RUN + row names one draw of e.
_RUN = 1 << 32


class Rows(NamedTuple):
    """Some voters' comparisons, as differences of features [voter, row, column], padded with zeros.

    A row's noise is its `shared` loadings and a variance `unshared`. It comes from the voter's
    comparison `positions[voter, row]`. With `pairs` there is one voter, rows are alternatives, and
    the pairs say which beat which.
    """

    voters: Ints
    lengths: Ints
    features: Floats
    positions: Ints
    shared: Floats
    unshared: Floats
    pairs: Ints | None = None


class WeightPosterior(NamedTuple):
    """For each hypothesis, z ~ N(shifts, covariances), where z ends with the shared noise.

    `residuals` and `precisions` are each row's slope of the log evidence and its site's precision.
    They and the `loadings` are in units of the voter's own noise.
    """

    log_evidence: Floats
    shifts: Floats
    covariances: Floats
    residuals: Floats
    precisions: Floats
    loadings: Floats


def batches(comparisons: Comparisons, features: Callable[[Floats], Floats]) -> Iterator[Rows]:
    """Every voter once, among others who made about as many comparisons."""
    lengths, columns = np.diff(comparisons.starts), features(comparisons.values[:0]).shape[1]
    ranked = np.diff(np.r_[0, np.cumsum(comparisons.linked)][comparisons.starts]) > 0
    kinds = 2 * np.ceil(3 * np.log2(lengths + 1)) + ranked
    for kind in np.unique(kinds).tolist():
        alike = np.flatnonzero(kinds == kind)
        if kind % 2:
            long = lengths[alike] > _MOST_LINKED
            yield from (_long(comparisons, voter, features) for voter in alike[long].tolist())
            alike = alike[~long]
        longest = int(lengths[alike].max(initial=1))
        step = max(_BATCH // (max(longest, 20) * columns), 1)
        for first in range(0, len(alike), step):
            yield _short(comparisons, alike[first : first + step], features)


def _short(comparisons: Comparisons, voters: Ints, features: Callable[[Floats], Floats]) -> Rows:
    lengths = comparisons.starts[voters + 1] - comparisons.starts[voters]
    positions = np.tile(np.arange(max(lengths.max(), 1)), (len(voters), 1))
    real = positions < lengths[:, None]
    rows = (comparisons.starts[voters, None] + positions)[real]
    pairs, linked = np.zeros((*real.shape, 2), np.int64), np.zeros_like(real)
    pairs[real], linked[real] = comparisons.pairs[rows], comparisons.linked[rows]
    better, worse = (features(comparisons.values.take(side, 0)) for side in pairs[real].T)
    differences = np.zeros((*real.shape, better.shape[1]))
    differences[real] = better - worse
    shared, in_run = np.zeros((*real.shape, 0)), linked | np.roll(linked, -1, 1)
    if linked.any():
        a, b = np.moveaxis(pairs + np.cumsum(~linked, axis=1)[..., None] * _RUN, 2, 0)[..., None]
        overlaps = 1.0 * (a == a.mT) + (b == b.mT) - (a == b.mT) - (b == a.mT)
        shared = np.linalg.cholesky(NOISE * overlaps + _UNSHARED * np.eye(real.shape[1]))
        shared *= in_run[..., None]
    return Rows(voters, lengths, differences, positions, shared, np.where(in_run, _UNSHARED, 1.0))


def _long(comparisons: Comparisons, voter: int, features: Callable[[Floats], Floats]) -> Rows:
    """For EP whose messages go to single utilities, which is exact only about a fixed origin.

    So a lone comparison becomes its difference against zero, and a longer run is centred.
    """
    own = slice(*comparisons.starts[voter : voter + 2])
    runs = np.cumsum(~comparisons.linked[own])
    draws, firsts, pairs = np.unique(
        (comparisons.pairs[own] + runs[:, None] * _RUN).ravel(), True, True
    )
    found, pairs = features(comparisons.values[draws % _RUN]), pairs.reshape(-1, 2)
    _, opens, sizes = np.unique(draws // _RUN, return_index=True, return_counts=True)
    found -= np.repeat(np.add.reduceat(found, opens) / sizes[:, None], sizes, axis=0)
    better, worse = pairs[np.repeat(sizes, sizes)[pairs[:, 0]] == 2].T
    noise = np.full(len(draws), NOISE)
    found[better], found[worse] = found[better] - found[worse], 0
    noise[better], noise[worse] = 2 * NOISE * (1 - _UNSHARED), 2 * NOISE * _UNSHARED
    lengths, shared = np.array([len(draws)]), np.zeros((1, len(draws), 0))
    positions = firsts[None] // 2
    return Rows(np.array([voter]), lengths, found[None], positions, shared, noise[None], pairs)


def posterior(
    rows: Rows, who: Ints, means: Floats, loadings: Floats, gains: Floats, slips: Bools
) -> WeightPosterior:
    """Hypothesis h is about the batch's voter `who[h]`, whose noise is 1 / `gains[h]`.

    With `slips[h]`, a slip of the finger can reverse any separate answer.
    """
    means, loadings = gains[:, None] * means, gains[:, None, None] * loadings
    if rows.pairs is not None:
        each = [
            _factored(rows.unshared[0], rows.pairs, *one)
            for one in zip(means, loadings, strict=True)
        ]
        return WeightPosterior._make([*map(np.array, zip(*each, strict=True)), loadings])
    if rows.shared.size:
        loadings = np.concatenate((loadings, rows.shared[who]), axis=2)
    count, rank = loadings.shape[1:]
    rest = rows.unshared[who], slips, rows.lengths[who]
    if rank <= 2 * count + 16:
        return WeightPosterior(*_propagate(means, loadings, *rest), loadings)
    # Few answers span few directions, and the sites depend only on the rows' covariance.
    gram = loadings @ loadings.mT
    root = np.linalg.cholesky(gram + 1e-10 * (1 + gram) * np.eye(count))
    log_evidence, _, left, residuals, precisions = _propagate(means, np.asarray(root), *rest)
    weighted = precisions[..., None] * root
    known = precisions[..., None] * np.eye(count) - weighted @ left @ weighted.mT
    covariances = np.eye(rank) - loadings.mT @ known @ loadings
    shifts = (residuals[:, None] @ loadings)[:, 0]
    return WeightPosterior(log_evidence, shifts, covariances, residuals, precisions, loadings)


def _factored(
    noise: Floats, pairs: Ints, means: Floats, loadings: Floats
) -> tuple[float, Floats, Floats, Floats, Floats]:
    after, kept, shift, whitener, log_evidence = factored.propagate(
        means, loadings, noise, pairs, TRUSTED, _TOLERANCE / 30
    )
    residuals = (after - means - loadings @ shift) / noise
    return log_evidence, shift, whitener.T @ whitener, residuals, (1 - kept) / noise


@kernel
def _propagate(
    means: Floats, loadings: Floats, noises: Floats, slips: Bools, lengths: Ints
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """EP for probit regression (Minka 2001), with a rank-one update for each change of a site."""
    size, count, rank = loadings.shape
    log_evidence, shifts, covs = (
        np.zeros(size),
        np.zeros((size, rank)),
        np.zeros((size, rank, rank)),
    )
    residuals, taus = np.zeros((size, count)), np.zeros((size, count))
    column, cavities = np.empty(rank), np.empty((count, 3))
    for h in range(size):
        shift, cov, nus, total = shifts[h], covs[h], residuals[h], 0.0
        for x in range(rank):
            cov[x, x] = 1
        for sweep in range(MOST_SWEEPS):
            moved, gains = 0.0, 1.0
            for i in range(lengths[h]):
                row, mean, variance = loadings[h, i], means[h, i], 0.0
                for x in range(rank):
                    along = 0.0
                    for y in range(rank):
                        along += cov[x, y] * row[y]
                    column[x] = along
                    variance += along * row[x]
                    mean += shift[x] * row[x]
                kept = max(1 - taus[h, i] * variance, 1e-9)
                before, spread = (mean - nus[i] * variance) / kept, max(variance, 0.0) / kept
                noise = noises[h, i] if slips[h] and noises[h, i] > _UNSHARED else TRUSTED
                cavities[i, 0], cavities[i, 1], cavities[i, 2] = before, spread, noise
                alpha, beta = slopes(before, spread + noises[h, i] - noise, noise)
                # Answers that contradict each other would make undamped sites swing for ever.
                pace = 0.6 if noise > TRUSTED and sweep > 1 else 1.0
                tau = pace * (beta / (1 - beta * spread) - taus[h, i])
                nu = pace * ((alpha + beta * before) / (1 - beta * spread) - nus[i])
                taus[h, i] += tau
                nus[i] += nu
                gain = 1 + tau * variance
                step = (nu - tau * mean) / gain
                total += 0.5 * (step * (nu * variance + mean) + mean * nu)
                gains *= gain
                if not 1e-100 < gains < 1e100:
                    total, gains = total - 0.5 * math.log(gains), 1.0
                moved = max(moved, step * step * variance)
                for x in range(rank):
                    shift[x] += step * column[x]
                    weight = column[x] * tau / gain
                    for y in range(rank):
                        cov[x, y] -= weight * column[y]
            total -= 0.5 * math.log(gains)
            if moved < _TOLERANCE**2:
                break
        for i in range(lengths[h]):
            before, spread, noise = cavities[i, 0], cavities[i, 1], cavities[i, 2]
            total += log_answer(before, spread + noises[h, i] - noise, noise)
            total -= log_site(before, spread, taus[h, i], nus[i])
            mean = means[h, i]
            for x in range(rank):
                mean += shift[x] * loadings[h, i, x]
            nus[i] -= taus[h, i] * mean
        log_evidence[h] = total
    return log_evidence, shifts, covs, residuals, taus
