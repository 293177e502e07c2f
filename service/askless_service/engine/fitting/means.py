"""The mean utilities of a fitted prior, finished by Newton's method under a hierarchical prior.

EM crawls where most pairs are unasked, and a fixed prior on the means mistakes noise for a lead.
Here the ballots also decide how far apart the means lie.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.priors.thurstone import Thurstone

# Steps end once one is small, as the next would be about its square. None is longer than the
# longest, beyond which the curvature no longer holds.
_MOST_STEPS, _SMALL_STEP, _LONGEST_STEP = 5, 0.1, 1.0
# How far the means may lie apart, as a deviation, and the log odds of each: log-normal about 0.25,
# from a dead heat to a near-unanimous order.
SPREADS = np.geomspace(0.02, 10, 28)
_LOG_SPREAD_ODDS = -0.5 * (np.log(SPREADS / 0.25) / 1.3) ** 2
# A long list is hardly ever a dead heat, though few answers on each alternative look like one.
_LOG_SPREAD_ODDS_IF_LONG = -0.5 * (np.log(SPREADS / 0.5) / np.where(SPREADS < 0.5, 0.45, 1.3)) ** 2


class Curvature(NamedTuple):
    """A symmetric matrix by its eigenvalues and eigenvectors. A diagonal one has no `axes`."""

    values: Floats
    axes: Floats | None = None

    @classmethod
    def of(cls, matrix: Floats) -> "Curvature":
        values, axes = np.linalg.eigh(matrix)
        return cls(np.maximum(values, 0), axes)

    def to_axes(self, vectors: Floats) -> Floats:
        return vectors if self.axes is None else vectors @ self.axes

    def from_axes(self, coordinates: Floats) -> Floats:
        return coordinates if self.axes is None else coordinates @ self.axes.T


class Information(NamedTuple):
    """The log likelihood's `gradient` and curvature in the `mean`, and that in the `covariance`.

    The last allows for the mean being unknown. A change c of the covariance's entries takes
    `c @ coupling` from the gradient. On a very long list alternatives are taken one by one.
    """

    gradient: Floats
    mean: Curvature
    covariance: Curvature
    coupling: Floats | None = None


class MeanPosterior:
    """The means, given a quadratic log likelihood about `at` and a prior N(0, spread² I)."""

    def __init__(self, information: Information, at: Floats) -> None:
        self.information, curvature = information, information.mean
        pulls = curvature.to_axes(information.gradient) + curvature.values * curvature.to_axes(at)
        self._variances = 1 / (curvature.values + SPREADS[:, None] ** -2)
        self._centres = pulls * self._variances
        log_odds = (pulls * self._centres + np.log(self._variances / SPREADS[:, None] ** 2)).sum(1)
        log_odds = log_odds / 2 + (
            _LOG_SPREAD_ODDS_IF_LONG if len(at) > SHORT_LIST else _LOG_SPREAD_ODDS
        )
        self._log_shares = log_odds - np.logaddexp.reduce(log_odds)
        self._shares = np.exp(self._log_shares)
        self._expected = self._shares @ self._centres
        self.mean, self.centre = curvature.from_axes(self._expected), np.zeros(len(at))

    def departures(self, grid: Floats, extra: float = 0.0) -> Floats:
        """For each point, the chance that it is nearest to an unseen mean less its `centre`."""
        edges = np.concatenate(([-np.inf], (grid[1:] + grid[:-1]) / 2, [np.inf]))
        return np.asarray(self._shares @ np.diff(ndtr(edges / np.hypot(SPREADS, extra)[:, None])))

    def covariance(self, least_spread: float) -> Floats:
        """That of the means, were their spread at least so wide, or just its diagonal."""
        curvature = self.information.mean
        spread = max(float(self._shares @ SPREADS), least_spread)
        variances = 1 / (curvature.values + spread**-2)
        return (
            variances if curvature.axes is None else curvature.axes * variances @ curvature.axes.T
        )

    def variances(self, least_spread: float) -> Floats:
        """Those of each mean less the average one."""
        cov = self.covariance(least_spread)
        return cov if cov.ndim == 1 else cov.diagonal() - 2 * cov.mean(1) + cov.mean()

    def errors(self, covariance: Floats, rng: np.random.Generator) -> Floats:
        """Draws less the mean: one for each row of errors of the covariance's entries."""
        curvature, coupling = self.information.mean, self.information.coupling
        spreads = rng.choice(len(SPREADS), len(covariance), p=self._shares)
        variances = self._variances[spreads]
        drawn = np.sqrt(variances) * rng.standard_normal(variances.shape) + self._centres_at(
            spreads, rng
        )
        if coupling is not None:
            drawn -= variances * curvature.to_axes(covariance @ coupling)
        return curvature.from_axes(drawn - self._expected)

    def _centres_at(self, spreads: Ints, rng: np.random.Generator) -> Floats:
        """Along the axes, what a draw with each of these spreads is centred on."""
        return self._centres[spreads]


def finish_means(
    prior: Thurstone,
    inform: Callable[[Thurstone], Information],
    posterior_of: Callable[[Information, Floats], MeanPosterior] = MeanPosterior,
) -> tuple[Thurstone, MeanPosterior]:
    """The prior with all components shifted alike to the posterior mean, and that posterior."""
    for _ in range(_MOST_STEPS):
        means = prior.weights @ prior.means
        means -= means.mean()
        posterior = posterior_of(inform(prior), means)
        longest = np.abs(posterior.mean - means).max()
        step = (posterior.mean - means) / max(longest / _LONGEST_STEP, 1)
        prior = replace(prior, means=prior.means + step)
        if longest < _SMALL_STEP:
            break
    return prior, posterior
