"""What is believed of the weights: of the population, of one voter, and of many voters at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from askless_service.engine.arrays import Floats, Ints, kernel
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.ragged import gather, starts_of
from askless_service.engine.voters.attributes import Schema
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.inference import NOISE, posteriors

Singles = NDArray[np.float32]

# Before any ballot: the standard deviation, in units of a comparison's noise, of the utility that
# voters share and of a voter's own; and how large a bend is beside a straight effect in each.
_SHARED, _OWN = 2.0, 2.0
_SHARED_BEND, _OWN_BEND = 0.2, 0.1
# The prior of a long list keeps this many factors, because each answer costs their square.
_MOST_FACTORS = 24


class Model(NamedTuple):
    """One voter's weights, N(mean, root rootᵀ)."""

    schema: Schema
    mean: Floats
    root: Floats

    def utilities(self, values: Floats) -> tuple[Floats, Floats]:
        """X w for these alternatives: its mean, and an F whose F Fᵀ is its covariance."""
        features = self.schema.features(values)
        return features @ self.mean, features @ self.root

    def as_prior(self, values: Floats) -> Thurstone:
        """u = X w + e for these alternatives, rescaled like other priors to variance one."""
        means, factors = self.utilities(values)
        factors -= factors.mean(0)
        directions, sizes, _ = np.linalg.svd(factors, full_matrices=False)
        factors = directions * sizes
        kept = len(values) if len(values) <= SHORT_LIST else _MOST_FACTORS
        variances = NOISE + np.square(factors[:, kept:]).sum(1)
        unit = np.sqrt(NOISE + sizes @ sizes / len(values))
        means, factors = (means - means.mean()) / unit, factors[:, :kept] / unit
        return Thurstone(np.ones(1), means[None], factors[None], variances[None] / unit**2)


@dataclass(frozen=True, eq=False)
class Population:
    """Voters' weights are N(μ, L Lᵀ) with L = `covariance_root`, and μ is N(mean, mean_covariance).

    `root_errors` holds a standard error for each entry of L. `misfit` is the variance of utility
    that all voters share and no weights express. It was fitted on so many `voters`. Weights are in
    units of the noise of one comparison, so noisy voters are those of small weights.
    """

    schema: Schema
    mean: Floats
    covariance_root: Floats
    mean_covariance: Floats
    root_errors: Floats
    misfit: float = 0.0
    voters: float = 0.0

    @classmethod
    def default(cls, schema: Schema) -> Self:
        """For a poll with no ballots: no direction is favoured, and effects are nearly straight."""
        varying = sum(each.is_scale or each.categories > 1 for each in schema.attributes)
        share = 1 / np.sqrt(max(varying, 1))
        own = share * _OWN * np.where(schema.bends, _OWN_BEND, 1)
        shared = share * _SHARED * np.where(schema.bends, _SHARED_BEND, 1)
        return cls(schema, np.zeros_like(own), np.diag(own), np.diag(shared**2), np.diag(own / 2))

    @cached_property
    def newcomer(self) -> Model:
        """A voter who has answered nothing."""
        covariance = self.covariance_root @ self.covariance_root.T + self.mean_covariance
        return Model(self.schema, self.mean, np.asarray(np.linalg.cholesky(covariance)))


@dataclass(frozen=True, eq=False)
class Models:
    """Voter i has the mean `means[i]` and the root R (I − Gᵀ G), where R is a newcomer's.

    G = `narrowing[starts[i]:starts[i + 1]]` has a row for each direction that their answers
    narrowed, so it has no more rows than they gave answers, however many columns there are.
    """

    population: Population
    means: Floats
    narrowing: Singles
    starts: Ints

    @classmethod
    def joined(cls, parts: Sequence["Models"]) -> Self:
        """The voters of one part after another. All must come from the same population."""
        starts = starts_of(np.concatenate([np.diff(part.starts) for part in parts]))
        means = np.concatenate([part.means for part in parts])
        return cls(parts[0].population, means, np.concatenate([p.narrowing for p in parts]), starts)

    def __len__(self) -> int:
        return len(self.means)

    def __getitem__(self, voter: int) -> Model:
        schema, _, root = self.population.newcomer
        rows = self.narrowing[self.starts[:-1][voter] : self.starts[1:][voter]]
        return Model(schema, self.means[voter], root - root @ rows.T @ rows)

    def take(self, voters: Ints) -> "Models":
        rows, starts = gather(self.starts, voters)
        return Models(self.population, self.means[voters], self.narrowing.take(rows, 0), starts)

    def narrowed(self, vectors: Floats | Singles) -> Singles:
        """(I − Gᵀ G) x for each x in `vectors[i]`, with voter i's G."""
        return _narrowed(self.narrowing, self.starts, np.ascontiguousarray(vectors, np.float32))


def voter_models(population: Population, comparisons: Comparisons) -> Models:
    """Each voter's posterior. Counts play no part, and a voter without answers is a newcomer."""
    schema, mean, root = population.newcomer
    ranks = np.minimum(np.diff(comparisons.starts), schema.columns)
    starts, means = starts_of(ranks), np.tile(mean, (len(comparisons), 1))
    narrowing = np.empty((starts[-1], schema.columns), np.float32)
    for voters, shifts, learnt, _ in posteriors(schema, mean, root, comparisons):
        means[voters] += shifts @ root.T
        # With H Hᵀ = U Λ Uᵀ, the rows G = (1 + √(1 − Λ))^−½ Uᵀ H give (I − Gᵀ G)² = I − Hᵀ H.
        shares, turns = np.linalg.eigh(learnt @ learnt.mT)
        turns /= np.sqrt(1 + np.sqrt(np.maximum(1 - shares, 0)))[:, None]
        rank = ranks[voters[0]]
        narrowing[starts[voters, None] + np.arange(rank)] = turns.mT[:, -rank:] @ learnt
    return Models(population, means, narrowing, starts)


@kernel
def _narrowed(narrowing: Singles, starts: Ints, vectors: Singles) -> Singles:
    found = vectors.copy()
    for voter in range(len(vectors)):
        for k in range(vectors.shape[1]):
            source, target = vectors[voter, k], found[voter, k]
            for at in range(starts[voter], starts[voter + 1]):
                row, along = narrowing[at], np.float32(0)
                for x in range(len(row)):
                    along += row[x] * source[x]
                for x in range(len(row)):
                    target[x] -= along * row[x]
    return found
