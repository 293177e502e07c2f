"""Fits the population by L-BFGS on the voters' EP evidence, under a weak prior.

The mean is κ m and the covariance's root κ diag(s) (I + B), where κ says how decisive the voters
are. Each log s is drawn toward the default's, so bends start small, and the symmetric B toward
zero, so correlations must be earned. m has the default's covariance.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats
from askless_service.engine.fitting.schedule import FEWEST_BALLOTS
from askless_service.engine.sampling import growing_samples
from askless_service.engine.voters.attributes import Schema
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.inference import slopes
from askless_service.engine.voters.misfit import misfit_variance
from askless_service.engine.voters.models import Models, Population, voter_models

# Fits take tens of iterations. This only bounds the worst case.
_MOST_ITERATIONS = 200
# Prior precisions. Those of log κ and of B grow with the columns, because every parameter that is
# fitted explains some noise away. An entry of B is held tighter for each bend that it joins.
_PULL_ON_SCALES = 2.0
_PULL_ON_KAPPA, _PULL_ON_CORRELATIONS, _PULL_ON_BENDS = 0.5, 4.0, 10.0
# No trial step takes log κ or a log s further than this from the default's.
_WIDEST = 5.0
# The fit has converged once no parameter is more than about this many standard errors off.
_TOLERANCE = 0.3
# The root settles on a small sample and is fitted on the large one. Sizes are in comparisons.
_SAMPLE_SIZES = (15_000, 150_000)
# However much each voter answered, a covariance needs this many of them.
_FEWEST_SAMPLED = 300
# A fit is outgrown by this many times its voters. Automatic refits come well before that.
_OUTGROWN = 1.25


class PopulationFit(NamedTuple):
    """`converged` is false if the search ran out of iterations or could find no way up."""

    population: Population
    log_likelihood: float
    iterations: int
    converged: bool


def fit_population(
    schema: Schema, comparisons: Comparisons, start: Population | None = None
) -> PopulationFit:
    """The most probable population, with its errors. `start` is an earlier result to adjust."""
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
    # One Newton step gives the mean, and its covariance, the benefit of unsampled voters.
    at = slopes(schema, population.mean, population.covariance_root, comparisons)
    pull = np.linalg.inv(default.mean_covariance) / _decisiveness(population) ** 2
    covariance: Floats = np.asarray(np.linalg.inv(at.information + pull))
    mean = population.mean + covariance @ (at.by_mean - pull @ population.mean)
    errors = _Objective(population, samples[-1]).root_errors
    population = Population(schema, mean, population.covariance_root, covariance, errors)
    misfit = misfit_variance(population, samples[-1])
    population = replace(population, misfit=misfit, voters=float(comparisons.counts.sum()))
    return PopulationFit(population, at.log_likelihood, iterations, converged)


def refitted_models(population: Population, comparisons: Comparisons) -> Models | None:
    """The voters' models under a new fit, or None if they have not outgrown the population's."""
    voters = comparisons.counts.sum()
    if voters < FEWEST_BALLOTS or voters <= _OUTGROWN * population.voters:
        return None
    start = population if population.voters else None
    return voter_models(
        fit_population(population.schema, comparisons, start).population, comparisons
    )


def _decisiveness(population: Population) -> float:
    """κ: the geometric mean of the scales, over the default's."""
    usual = Population.default(population.schema).covariance_root.diagonal()
    return float(np.exp(np.log(population.covariance_root.diagonal() / usual).mean()))


def _samples(comparisons: Comparisons) -> Iterator[Comparisons]:
    """Growing samples, in which a voter kept by lot counts once, so as to claim no more data."""
    costs, rng = np.diff(comparisons.starts), np.random.default_rng(0)
    for each in growing_samples(comparisons.counts, costs, _SAMPLE_SIZES, _FEWEST_SAMPLED, rng):
        yield comparisons.take(each.rows, each.counts / each.unit) if each.unit else comparisons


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
        self._at_start = slopes(start.schema, start.mean, start.covariance_root, comparisons)
        # Fisher's information, were all voters to know the same share of each weight's variance.
        on_mean, voters = self._at_start.information.diagonal(), comparisons.counts.sum()
        known = on_mean * scales**2 / voters
        both = voters * np.outer(known, known)
        on_rest = np.r_[on_mean * kappa**2, 2 * both.diagonal(), 4 * both[self._above]]
        self.errors = 1 / np.sqrt(np.r_[both.trace() / 2, on_rest] + self._pull)
        self.root_errors = scales[:, None] * self._symmetric(
            *np.split(self.errors[1 + size :], [size])
        )

    def _symmetric(self, diagonal: Floats, above: Floats) -> Floats:
        matrix = np.diag(diagonal)
        matrix[self._above] = matrix.T[self._above] = above
        return matrix

    def weights(self, steps: Floats) -> tuple[float, Floats, Floats]:
        """κ, the mean and the root."""
        size, point = len(self._usual), self._origin + self.errors * steps
        mean, logs, above = np.split(point[1:], [size, 2 * size])
        kappa = float(np.exp(point[0].clip(-_WIDEST, _WIDEST)))
        scales = kappa * self._usual * np.exp(logs.clip(-_WIDEST, _WIDEST))
        return kappa, kappa * mean, scales[:, None] * self._symmetric(np.ones(size), above)

    def __call__(self, steps: Floats) -> tuple[float, Floats]:
        kappa, mean, root = self.weights(steps)
        at = slopes(self._schema, mean, root, self._comparisons) if steps.any() else self._at_start
        by_logs = (at.by_root * root).sum(1)
        by_mixing = root.diagonal()[:, None] * at.by_root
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
    """The best mean and root, the steps to them, and whether they were enough."""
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
    _, mean, root = objective.weights(found.x)
    return replace(start, mean=mean, covariance_root=root), found.nit, bool(found.success)
