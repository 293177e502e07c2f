"""Fits the population by L-BFGS on the voters' EP evidence, under a weak prior.

The mean is κ m and the spread κ diag(s) (I + B), where κ says how decisive the voters are. Each
log s is drawn toward the default's, so bends start small, and the symmetric B toward zero, so
correlations must be earned. m has the default's doubt.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats
from askless_service.engine.voters.attributes import Schema
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.inference import posteriors
from askless_service.engine.voters.models import Population

_MOST_ITERATIONS = 200
# Prior precisions. Those of log κ and of B grow with the columns, because every parameter that is
# fitted explains some noise away. An entry of B is held tighter for each bend that it joins.
_PULL_ON_SCALES = 2.0
_PULL_ON_KAPPA, _PULL_ON_CORRELATIONS, _PULL_ON_BENDS = 0.5, 4.0, 10.0
# No trial step takes log κ or a log s further than this from the default's.
_WIDEST = 5.0
# The fit has converged once no parameter is more than about this many standard errors off.
_TOLERANCE = 0.3
# The spread settles on a small sample and is fitted on the large one. Sizes are in comparisons.
_SAMPLE_SIZES = (15_000, 150_000)


class PopulationFit(NamedTuple):
    """`converged` is false if the search ran out of iterations or could find no way up."""

    population: Population
    log_likelihood: float
    iterations: int
    converged: bool


class _Slopes(NamedTuple):
    """The log likelihood, its gradients by the mean and the spread, and −∂² by the mean."""

    log_likelihood: float
    by_mean: Floats
    by_spread: Floats
    information: Floats


def fit_population(
    schema: Schema, comparisons: Comparisons, start: Population | None = None
) -> PopulationFit:
    """`start` is an earlier result, which the fit then needs only to adjust."""
    default = Population.default(schema)
    if not comparisons.counts @ np.diff(comparisons.starts):
        return PopulationFit(default, 0.0, 0, True)
    population, samples = default, list(_samples(comparisons))
    if start is not None and start.schema == schema:
        population, samples = start, samples[-1:]
    iterations, converged = 0, False
    for sample in samples:
        population, steps, converged = _climb(population, sample, _MOST_ITERATIONS - iterations)
        iterations += steps
    # One Newton step gives the mean, and its doubt, the benefit of the voters outside the sample.
    slopes = _slopes(schema, population.mean, population.covariance_root, comparisons)
    pull = np.linalg.inv(default.mean_covariance) / _decisiveness(population) ** 2
    doubt: Floats = np.asarray(np.linalg.inv(slopes.information + pull))
    mean = population.mean + doubt @ (slopes.by_mean - pull @ population.mean)
    errors = _Objective(population, samples[-1]).spread_errors
    population = Population(schema, mean, population.covariance_root, doubt, errors)
    return PopulationFit(population, slopes.log_likelihood, iterations, converged)


def _decisiveness(population: Population) -> float:
    """κ: the geometric mean of the scales, over the default's."""
    usual = Population.default(population.schema).covariance_root.diagonal()
    return float(np.exp(np.log(population.covariance_root.diagonal() / usual).mean()))


def _samples(comparisons: Comparisons) -> Iterator[Comparisons]:
    """Growing samples by priority: those who count for many always, the others by lot."""
    priorities = comparisons.counts / (1 - np.random.default_rng(0).random(len(comparisons)))
    ranked = np.argsort(-priorities)
    running = np.cumsum(np.diff(comparisons.starts)[ranked])
    for budget in _SAMPLE_SIZES:
        kept = max(int(np.searchsorted(running, budget)), budget // 200)
        if 1.5 * kept >= np.count_nonzero(priorities):
            yield comparisons
            return
        voters = np.sort(ranked[:kept])
        yield comparisons.take(
            voters, np.maximum(comparisons.counts[voters] / priorities[ranked[kept]], 1)
        )


def _slopes(schema: Schema, mean: Floats, spread: Floats, comparisons: Comparisons) -> _Slopes:
    """With z ~ N(g, I − Hᵀ H), a voter adds L⁻ᵀ g by the mean and L⁻ᵀ (g gᵀ − Hᵀ H) by L."""
    size, likelihood = len(mean), 0.0
    total, squares, narrowed = np.zeros(size), np.zeros((size, size)), np.zeros((size, size))
    for voters, shifts, learnt, log_evidence in posteriors(schema, mean, spread, comparisons):
        counts = comparisons.counts[voters]
        likelihood += float(counts @ log_evidence)
        total += counts @ shifts
        squares += counts * shifts.T @ shifts
        rows = (np.sqrt(counts)[:, None, None] * learnt).reshape(-1, size)
        narrowed += rows.T @ rows
    back = np.linalg.inv(spread).T
    return _Slopes(likelihood, back @ total, back @ (squares - narrowed), back @ narrowed @ back.T)


class _Objective:
    """Minus the log posterior, as a function of steps from `start` in rough standard errors.

    The parameters are log κ, m, log s less the default's, and B above its diagonal.
    """

    def __init__(self, start: Population, comparisons: Comparisons) -> None:
        self._schema, self._comparisons, size = start.schema, comparisons, len(start.mean)
        default = Population.default(start.schema)
        self._usual, self._above = default.covariance_root.diagonal(), np.triu_indices(size, 1)
        kappa, scales = _decisiveness(start), start.covariance_root.diagonal()
        logs, mixing = np.log(scales / kappa / self._usual), start.covariance_root / scales[:, None]
        self._origin = np.r_[np.log(kappa), start.mean / kappa, logs, mixing[self._above]]
        tighter = np.where(start.schema.bends, _PULL_ON_BENDS, 1)
        self._pull = np.r_[
            _PULL_ON_SCALES + _PULL_ON_KAPPA * size,
            1 / default.mean_covariance.diagonal(),
            np.full(size, _PULL_ON_SCALES),
            _PULL_ON_CORRELATIONS * size * np.outer(tighter, tighter)[self._above],
        ]
        self._at_start = _slopes(start.schema, start.mean, start.covariance_root, comparisons)
        # Fisher's information, were all voters to know the same share of each weight's variance.
        on_mean, voters = self._at_start.information.diagonal(), comparisons.counts.sum()
        known = on_mean * scales**2 / voters
        both = voters * np.outer(known, known)
        on_rest = np.r_[on_mean * kappa**2, 2 * both.diagonal(), 4 * both[self._above]]
        self.errors = 1 / np.sqrt(np.r_[both.trace() / 2, on_rest] + self._pull)
        self.spread_errors = scales[:, None] * self._symmetric(
            *np.split(self.errors[1 + size :], [size])
        )

    def _symmetric(self, diagonal: Floats, above: Floats) -> Floats:
        matrix = np.diag(diagonal)
        matrix[self._above] = matrix.T[self._above] = above
        return matrix

    def weights(self, steps: Floats) -> tuple[float, Floats, Floats]:
        """κ, the mean and the spread."""
        size, point = len(self._usual), self._origin + self.errors * steps
        mean, logs, above = np.split(point[1:], [size, 2 * size])
        kappa = float(np.exp(point[0].clip(-_WIDEST, _WIDEST)))
        scales = kappa * self._usual * np.exp(logs.clip(-_WIDEST, _WIDEST))
        return kappa, kappa * mean, scales[:, None] * self._symmetric(np.ones(size), above)

    def __call__(self, steps: Floats) -> tuple[float, Floats]:
        kappa, mean, spread = self.weights(steps)
        at = (
            _slopes(self._schema, mean, spread, self._comparisons)
            if steps.any()
            else self._at_start
        )
        by_logs = (at.by_spread * spread).sum(1)
        by_mixing = spread.diagonal()[:, None] * at.by_spread
        gradient = np.r_[
            at.by_mean @ mean + by_logs.sum(),
            at.by_mean * kappa,
            by_logs,
            (by_mixing + by_mixing.T)[self._above],
        ]
        point = self._origin + self.errors * steps
        loss = float(self._pull @ point**2 / 2 - at.log_likelihood)
        return loss, self.errors * (self._pull * point - gradient)


def _climb(start: Population, comparisons: Comparisons, most: int) -> tuple[Population, int, bool]:
    """The best mean and spread, the steps to them, and whether they were enough."""
    from scipy.optimize import minimize  # Slow to import, and only a refit needs it.

    if most <= 0:
        return start, 0, False
    objective = _Objective(start, comparisons)
    found = minimize(
        objective,
        np.zeros_like(objective.errors),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": most, "gtol": _TOLERANCE, "ftol": 1e-7, "maxls": 8},
    )
    _, mean, spread = objective.weights(found.x)
    return replace(start, mean=mean, covariance_root=spread), found.nit, bool(found.success)
