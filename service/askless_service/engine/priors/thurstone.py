"""The Thurstone model: a voter ranks by utilities drawn from a mixture of Gaussians."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.inference.posterior import (
    Dense,
    Factored,
    Posterior,
    Utilities,
    posterior,
)
from askless_service.engine.lazy import cached_property
from askless_service.engine.priors.base import Prior

# A new alternative is this much more uncertain than the average one, in variance.
_NEWCOMER_WIDTH = 2.0
_SMALLEST_SLOT, _LEAST_VARIANCE = 1e-12, 1e-3


@dataclass(frozen=True, eq=False)
class Thurstone(Prior):
    """With probability `weights[k]`, utilities are N(means[k], F Fᵀ + diag(variances[k])).

    F = `factors[k]` has one row for each alternative, and may have no columns.
    """

    weights: Floats
    means: Floats
    factors: Floats
    variances: Floats

    def __post_init__(self) -> None:
        # A kernel would be compiled again, while a voter waits, for any other layout.
        for name in ("weights", "means", "factors", "variances"):
            object.__setattr__(self, name, np.require(getattr(self, name), float, ("C", "W")))

    @classmethod
    def standing_in_for(cls, prior: Prior) -> "Thurstone":
        """Any prior's Gaussian utilities, as a prior."""
        return Thurstone.mixture([(1.0, prior.utilities())])

    @classmethod
    def independent(cls, means: Floats, variances: Floats | float = 1.0) -> "Thurstone":
        """One Gaussian without correlations. Equal means give the uniform distribution."""
        size = len(means)
        return cls(np.ones(1), means[None], np.zeros((1, size, 0)), np.full((1, size), variances))

    @classmethod
    def mixture(cls, parts: Sequence[tuple[float, Utilities]]) -> "Thurstone":
        """Each part with its share."""
        rank = max(part.factors.shape[2] for _, part in parts)
        padded = [
            np.pad(p.factors, ((0, 0), (0, 0), (0, rank - p.factors.shape[2]))) for _, p in parts
        ]
        return cls(
            np.concatenate([share * part.weights for share, part in parts]),
            np.concatenate([part.means for _, part in parts]),
            np.concatenate(padded),
            np.concatenate([part.variances for _, part in parts]),
        )

    @classmethod
    def of_covariances(cls, weights: Floats, means: Floats, covs: Floats) -> "Thurstone":
        """Writes each covariance, up to a shift of all utilities, as F Fᵀ + its least variance."""
        centring = np.eye(means.shape[1]) - 1 / means.shape[1]
        values, vectors = np.linalg.eigh(centring @ covs @ centring)
        least = np.maximum(values[:, 1:2], _LEAST_VARIANCE)
        factors = vectors[:, :, 2:] * np.sqrt(np.maximum(values[:, 2:] - least, 0))[:, None]
        return cls(weights, means, factors, least * np.ones_like(means))

    @classmethod
    def matching(cls, mixture: Posterior) -> "Thurstone":
        """One Gaussian with a mixture's moments.

        On a long list it has the factors of the heaviest component, and variances for the rest.
        """
        weights, mean = mixture.weights, mixture.weights @ mixture.means
        if isinstance(mixture, Dense):
            return cls.of_covariances(np.ones(1), mean[None], mixture.covariance()[None])
        factors, offsets = mixture.factors[np.argmax(weights), None], mixture.means - mean
        return cls(
            np.ones(1), mean[None], factors, weights[None] @ (mixture.variances + offsets**2)
        )

    @property
    def size(self) -> int:
        return int(self.means.shape[1])

    @cached_property
    def covariances(self) -> Floats:
        full: Floats = self.factors @ self.factors.transpose(0, 2, 1)
        full[:, np.arange(self.size), np.arange(self.size)] += self.variances
        return full

    def probabilities(self, firsts: Ints, seconds: Ints) -> Floats:
        """P(firsts[i] beats seconds[i]) for a voter who has said nothing."""
        unconditioned = Factored(self.weights, self.means, self.factors, self.variances, 0.0)
        return unconditioned.probabilities(firsts, seconds)

    def sample(self, count: int, rng: np.random.Generator) -> Ints:
        utilities = np.empty((count, self.size))
        drawn = rng.choice(len(self.weights), count, p=self.weights)
        for k, factors in enumerate(self.factors):
            rows = np.flatnonzero(drawn == k)
            shared = rng.standard_normal((len(rows), factors.shape[1])) @ factors.T
            own = rng.standard_normal((len(rows), self.size)) * np.sqrt(self.variances[k])
            utilities[rows] = self.means[k] + shared + own
        return np.argsort(-utilities, axis=1)

    def log_likelihood(self, rankings: Ints) -> Floats:
        return np.array([self._given_chain(ranking).log_evidence for ranking in rankings])

    def insertion_order(self) -> Ints:
        return np.argsort(-(self.weights @ self.means), kind="stable")

    def log_slots(self, chain: Ints, newcomer: int) -> Floats:
        given = self._given_chain(chain)
        above = np.maximum.accumulate(given.probabilities(np.full_like(chain, newcomer), chain))
        slots = np.maximum(np.diff(np.concatenate(([0.0], above, [1.0]))), _SMALLEST_SLOT)
        return np.asarray(given.log_evidence + np.log(slots))

    def reindexed(self, sources: Ints) -> "Thurstone":
        new = sources < 0
        means, factors = self.means.take(sources, 1), self.factors.take(sources, 1)
        variances = self.variances.take(sources, 1)
        spread = self.means.var(1) + self.variances.mean(1) + self.factors.var(1).sum(1)
        means[:, new] = self.means.mean(1, keepdims=True)
        factors[:, new] = self.factors.mean(1, keepdims=True)
        variances[:, new] = _NEWCOMER_WIDTH * spread[:, None]
        return Thurstone(self.weights, means, factors, variances)

    def utilities(self) -> "Thurstone":
        return self

    def _given_chain(self, chain: Ints) -> Posterior:
        return posterior(self, np.column_stack((chain[:-1], chain[1:])))
