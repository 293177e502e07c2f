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
    noise: float = NOISE
    reliability: float = 1.0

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
    keys: NDArray[np.uint64]

    @classmethod
    def joined(cls, parts: Sequence["Models"]) -> Self:
        """The voters of one part after another. All must come from the same population."""
        starts = starts_of(np.concatenate([np.diff(part.starts) for part in parts]))
        means = np.concatenate([part.means for part in parts])
        narrowing = np.concatenate([part.narrowing for part in parts])
        keys = np.concatenate([part.keys for part in parts])
        return cls(parts[0].population, means, narrowing, starts, keys)

    def __len__(self) -> int:
        return len(self.means)

    def __getitem__(self, voter: int) -> Model:
        schema, _, root, *_ = self.population.newcomer
        rows = self.narrowing[self.starts[:-1][voter] : self.starts[1:][voter]]
        return Model(schema, self.means[voter], root - root @ rows.T @ rows)

    def take(self, voters: Ints) -> "Models":
        rows, starts = gather(self.starts, voters)
        return Models(
            self.population,
            self.means[voters],
            self.narrowing.take(rows, 0),
            starts,
            self.keys[voters],
        )

    @property
    def nbytes(self) -> int:
        return self.means.nbytes + self.narrowing.nbytes + self.starts.nbytes + self.keys.nbytes

    @property
    def noises(self) -> Floats:
        """Each voter's variance of e."""
        return np.full(len(self), NOISE)

    @property
    def reliabilities(self) -> Floats:
        """Each voter's chance of not answering at random."""
        return np.ones(len(self))

    def utilities(self, values: Floats) -> Floats:
        """[voter, alternative]: expected utilities, the very same for equal alternatives."""
        features = self.population.schema.features(values)
        distinct, copies = np.unique(features, axis=0, return_inverse=True)
        return np.asarray((self.means @ distinct.T).take(copies, 1))

    def covariances(self, values: Floats) -> Floats:
        """[voter, alternative, alternative]: of the utilities, without e."""
        loadings = self.population.newcomer.utilities(values)[1]
        factors = self.narrowed(np.broadcast_to(loadings, (len(self), *loadings.shape)))
        return np.asarray(factors @ factors.mT, np.float64)

    def draws(self, values: Floats, count: int, rng: np.random.Generator) -> Singles:
        """[voter, draw, alternative]: utilities as each voter might really feel them."""
        normals = _normals(rng, len(self), count, self.means.shape[1])
        return self._felt(values, self.narrowed(normals), rng)

    def shared_draws(
        self, values: Floats, count: int, gains: Floats, rng: np.random.Generator
    ) -> Singles:
        """The same, with the errors that all voters share in a draw, times each voter's gain.

        If the population's mean is off by δ and its covariance by E, a voter whose posterior has
        the mean g and the covariance C, and who is off by ε alone, moves C (δ + E (g + ε / 2)).
        """
        population, columns = self.population, self.means.shape[1]
        whiten = np.linalg.inv(population.newcomer.root)
        root = whiten @ population.covariance_root
        mean_root = whiten @ np.linalg.cholesky(population.mean_covariance)
        own = self.narrowed(_normals(rng, len(self), count, columns) @ root.T)
        upper = np.triu(_normals(rng, count, columns, columns))
        half = whiten @ (population.root_errors * (upper + np.triu(upper, 1).mT)) @ root.T
        levers = ((self.means - population.mean) @ whiten.T)[:, None] + own / 2
        shared = (levers.transpose(1, 0, 2) @ (half + half.mT)).transpose(1, 0, 2)
        shared += _normals(rng, count, columns) @ mean_root.T
        errors = own + gains[:, None, None] * self.narrowed(self.narrowed(shared))
        distinct, copies = np.unique(values, axis=0, return_inverse=True)
        misfits = rng.normal(0, population.misfit**0.5, (count, len(distinct)))[:, copies]
        return np.asarray(
            self._felt(values, errors, rng) + gains[:, None, None] * misfits, np.float32
        )

    def _felt(self, values: Floats, errors: Floats | Singles, rng: np.random.Generator) -> Singles:
        found = errors @ self.population.newcomer.utilities(values)[1].T
        found += self.utilities(values)[:, None] + NOISE**0.5 * _normals(rng, *found.shape)
        return np.asarray(found, np.float32)

    def narrowed(self, vectors: Floats | Singles) -> Singles:
        """(I − Gᵀ G) x for each x in `vectors[i]`, with voter i's G."""
        return _narrowed(self.narrowing, self.starts, np.ascontiguousarray(vectors, np.float32))


def voter_models(population: Population, comparisons: Comparisons) -> Models:
    """Each voter's posterior. Counts play no part, and a voter without answers is a newcomer."""
    schema, mean, root, *_ = population.newcomer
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
    return Models(population, means, narrowing, starts, comparisons.keys)


def _normals(rng: np.random.Generator, *shape: int) -> Singles:
    return rng.standard_normal(shape, np.float32)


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
