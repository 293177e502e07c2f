"""A Gaussian mixture given constraints, in whichever form suits the length of the list."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel
from askless_service.engine.inference import dense, factored
from askless_service.engine.inference.sites import TOLERANCE, TRUSTED, normal_cdf

# A component of less weight than this cannot change which question is best.
NEGLIGIBLE = 1e-4


class Utilities(Protocol):
    """A mixture of Gaussians before any constraint."""

    @property
    def weights(self) -> Floats: ...
    @property
    def means(self) -> Floats: ...
    @property
    def factors(self) -> Floats: ...
    @property
    def variances(self) -> Floats: ...
    @property
    def covariances(self) -> Floats: ...


class Dense(NamedTuple):
    """Component k is N(means[k], covs[k])."""

    weights: Floats
    means: Floats
    covs: Floats
    log_evidence: float

    def probabilities(self, firsts: Ints, seconds: Ints) -> Floats:
        """P(firsts[i] has more utility than seconds[i])."""
        return _dense_probabilities(self.weights, self.means, self.covs, firsts, seconds)

    def spreads(self) -> Floats:
        """Each component's variance of each utility."""
        return self.covs.diagonal(axis1=1, axis2=2)

    def covariance(self) -> Floats:
        """That of the whole mixture: within its components, and between their means."""
        offsets = self.means - self.weights @ self.means
        between = offsets.T * self.weights @ offsets
        return np.asarray(np.tensordot(self.weights, self.covs, 1) + between)

    def marginal(self, members: Ints) -> "Dense":
        """The joint distribution of a few alternatives, given in ascending order."""
        if len(members) == self.means.shape[1]:
            return self
        covs = self.covs.take(members, 1).take(members, 2)
        return Dense(self.weights, self.means.take(members, 1), covs, self.log_evidence)


class Factored(NamedTuple):
    """Component k is N(means[k], F Fᵀ + diag(variances[k])) with F = factors[k]."""

    weights: Floats
    means: Floats
    factors: Floats
    variances: Floats
    log_evidence: float

    def probabilities(self, firsts: Ints, seconds: Ints) -> Floats:
        """P(firsts[i] has more utility than seconds[i])."""
        return _factored_probabilities(*self[:4], firsts, seconds)

    def spreads(self) -> Floats:
        """Each component's variance of each utility."""
        return np.asarray(self.variances + np.square(self.factors).sum(2))

    def marginal(self, members: Ints) -> Dense:
        """The joint distribution of a few alternatives."""
        covs = factored.covariances(self.factors.take(members, 1), self.variances.take(members, 1))
        return Dense(self.weights, self.means.take(members, 1), covs, self.log_evidence)


Posterior = Dense | Factored


def posterior(prior: Utilities, pairs: Ints, noise: float = TRUSTED) -> Posterior:
    """The prior given rows (better, worse), from a voter with this much noise."""
    if prior.means.shape[1] <= dense.SHORT_LIST:
        covs = prior.covariances
        return Dense(*dense.condition(prior.weights, prior.means, covs, pairs, noise, TOLERANCE))
    arrays = (prior.weights, prior.means, prior.factors, prior.variances)
    return Factored(*factored.condition(*arrays, pairs, noise, TOLERANCE))


@kernel
def dense_probability(weights: Floats, means: Floats, covs: Floats, a: int, b: int) -> float:
    """P(u[a] > u[b]) = Σ weights[k] Φ(d / √v), with d and v the difference's moments."""
    total = mass = 0.0
    for k in range(len(weights)):
        if weights[k] > NEGLIGIBLE:
            variance = max(covs[k, a, a] + covs[k, b, b] - 2 * covs[k, a, b], 1e-300)
            total += weights[k] * normal_cdf((means[k, a] - means[k, b]) / math.sqrt(variance))
            mass += weights[k]
    return total / mass


@kernel
def _dense_probabilities(
    weights: Floats, means: Floats, covs: Floats, firsts: Ints, seconds: Ints
) -> Floats:
    found = np.empty(len(firsts))
    for at in range(len(firsts)):
        found[at] = dense_probability(weights, means, covs, firsts[at], seconds[at])
    return found


@kernel
def _factored_probabilities(
    weights: Floats, means: Floats, factors: Floats, variances: Floats, firsts: Ints, seconds: Ints
) -> Floats:
    found = np.zeros(len(firsts))
    for k in range(len(weights)):
        for at in range(len(firsts) if weights[k] > NEGLIGIBLE else 0):
            a, b = firsts[at], seconds[at]
            variance = variances[k, a] + variances[k, b]
            for j in range(factors.shape[2]):
                variance += (factors[k, a, j] - factors[k, b, j]) ** 2
            found[at] += weights[k] * normal_cdf((means[k, a] - means[k, b]) / math.sqrt(variance))
    return found
