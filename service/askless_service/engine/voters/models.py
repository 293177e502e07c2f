"""What is believed of many voters at once, and draws of what they might feel."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from askless_service.engine.arrays import Bools, Floats, Ints, Singles
from askless_service.engine.memo import memoised
from askless_service.engine.voters.changes import turning_points
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.findings import Findings
from askless_service.engine.voters.model import Model
from askless_service.engine.voters.population import LEVELS, Population, noise_and_lapse
from askless_service.engine.voters.ranges import range_variances
from askless_service.engine.voters.search import searches
from askless_service.engine.voters.terms import terms_of
from askless_service.engine.voters.weight_draws import Mixtures, normals

# A model keeps so many own terms: room for the few that a voter has, and their likeliest rivals.
KEPT_TERMS = 6
# A model rests on so many of a voter's latest comparisons. More would add little but work.
_MOST_COMPARISONS = 2000
# The prior log odds that a voter changes their whole mind at some ballot. It is tested once so many
# comparisons have followed, and only where a sign of it, noise or a changed weight, is this likely.
_FRESH_START, _FEWEST_AFTER, _SUSPECT = -4.0, 8, 0.2


@dataclass(frozen=True, eq=False)
class Models:
    """A row for each voter. Weights are on the population's columns, and then on their `terms`.

    With the chance `camps[v, c]` they are N(means[v, c], R Rᵀ), where R is lower triangular and
    `roots[v]` holds its rows. `keys` are digests of the answers. The rest is as in a `Model`.
    An attribute whose value is NaN counts for nothing, and nor do its interactions.
    """

    population: Population
    terms: Ints
    camps: Singles
    means: Singles
    roots: Singles
    noises: Floats
    reliabilities: Floats
    lapses: Floats
    keys: NDArray[np.uint64]

    @classmethod
    def joined(cls, parts: Sequence["Models"]) -> Self:
        """The voters of one part after another. All must come from the same population."""
        columns = zip(*(part._columns for part in parts), strict=True)
        return cls(parts[0].population, *map(np.concatenate, columns))

    @property
    def _columns(self) -> list[NDArray[Any]]:
        return [getattr(self, field.name) for field in fields(self)[1:]]

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self._columns)

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, voters: Ints) -> "Models":
        return Models(self.population, *(column[voters] for column in self._columns))

    def __getitem__(self, voter: int) -> Model:
        one, population = self.take(np.array([voter])), self.population
        return Model(
            population.schema,
            np.r_[population.common, one.terms[0]],
            one.weights[0],
            one._whole_roots()[0].astype(np.float64),
            *(float(each[0]) for each in (one.noises, one.reliabilities, one.lapses)),
        )

    @property
    def weights(self) -> Floats:
        """[voter, column]: the expected weights."""
        return (self.camps[:, None] @ self.means)[:, 0].astype(np.float64)

    def utilities(self, values: Floats) -> Floats:
        """[voter, alternative]: expected utilities, the very same for equal alternatives."""
        distinct, copies = _distinct(values)
        return np.asarray(self._at(self.weights[:, None], distinct)[:, 0].take(copies, 1), float)

    def covariances(self, values: Floats) -> Floats:
        """[voter, alternative, alternative]: of the utilities, without e."""
        factors = self._at(self._whole_roots().mT, values)
        return np.asarray(factors.mT @ factors + _range_covariance(self.population, values))

    def shared_error(self, values: Floats) -> float:
        """The greatest deviation of an alternative's utility that all share, beside the whole."""
        population = self.population
        variance = population.misfit + range_variances(population, values).max()
        return float(np.sqrt(variance) / population.scale)

    def draws(self, values: Floats, count: int, rng: np.random.Generator) -> Singles:
        """[voter, draw, alternative]: utilities as each voter might really feel them."""
        weights = Mixtures(self.camps, self.means, self._roots()).draws(count, rng)
        return self._felt(weights, values, 0, rng)

    def shared_draws(
        self, values: Floats, count: int, gains: Floats, rng: np.random.Generator
    ) -> Singles:
        """The same, with the errors that all voters share in a draw, times each voter's gain."""
        population, gain = self.population, gains.astype(np.float32)[:, None, None]
        mixtures = Mixtures(self.camps, self.means, self._roots())
        weights = mixtures.shared_draws(population, count, gain, rng)
        distinct, copies = _distinct(values)
        deviations = np.sqrt(population.misfit + range_variances(population, distinct))
        misfits = (deviations * normals(rng, count, len(distinct))).astype(np.float32)
        return self._felt(weights, values, gain * misfits[:, copies], rng)

    def _felt(
        self, weights: Singles, values: Floats, shared: Singles | int, rng: np.random.Generator
    ) -> Singles:
        found = self._at(weights, values) + shared
        noise = normals(rng, *found.shape)
        found += np.sqrt(self.noises, dtype=np.float32)[:, None, None] * noise
        lapsed = rng.random(found.shape[:2]) < self.lapses[:, None]
        found[lapsed] = self.population.scale * noise[lapsed]
        return np.asarray(found, np.float32)

    def _at(self, weights: NDArray[np.floating], values: Floats) -> NDArray[np.floating]:
        """[voter, k, alternative]: the utilities under each voter's `weights[voter, k]`."""
        columns, kind = self.population.columns, weights.dtype
        own = terms_of(self.population.schema).features(values).T.astype(kind)[self.terms]
        common = self.population.features(values).T.astype(kind)
        found = weights[..., :columns].reshape(-1, columns) @ common
        return np.asarray(
            found.reshape(*weights.shape[:2], len(values)) + weights[..., columns:] @ own
        )

    def _roots(self) -> Singles:
        places, lower = _triangle(self.means.shape[2])
        return np.asarray(self.roots.take(places, 1) * lower)

    def _whole_roots(self) -> Singles:
        """F with F Fᵀ the covariance of the weights, within camps and between them."""
        between = np.sqrt(self.camps)[..., None] * (self.means - self.camps[:, None] @ self.means)
        return np.concatenate((self._roots(), between.mT), axis=2)


def voter_models(
    population: Population, comparisons: Comparisons, terms: int = KEPT_TERMS
) -> Models:
    """Each voter's posterior, with at most so many own `terms`. Counts play no part.

    Where it is likelier that a voter changed their whole mind at some ballot, the model is that of
    the ballots since. If those are random, it is that of the ballots before.
    """
    comparisons = comparisons.latest(_MOST_COMPARISONS)
    models, log_evidence, suspect = _models(population, comparisons, terms)
    voters = np.flatnonzero(suspect)
    turns = turning_points(comparisons, voters)
    lengths = np.diff(comparisons.starts)[voters, None]
    who, which = np.nonzero((turns > 0) & (lengths - turns >= _FEWEST_AFTER))
    if not len(who):
        return models
    firsts, ends = comparisons.starts[voters[who]], comparisons.starts[voters[who] + 1]
    middles, count = firsts + turns[who, which], len(who)
    halves = comparisons.spans(np.r_[firsts, middles], np.r_[middles, ends], np.ones(2 * count))
    parts, evidence, _ = _models(population, halves, terms)
    odds = evidence[:count] + evidence[count:] + _FRESH_START - log_evidence[voters[who]]
    rows, careful = np.arange(len(models)), parts.reliabilities > 0.5
    for at in np.argsort(odds).tolist():
        if odds[at] > 0 and (careful[at] or careful[count + at]):
            rows[voters[who[at]]] = len(models) + at + count * careful[count + at]
    return Models.joined([models, parts]).take(rows)


def _models(
    population: Population, comparisons: Comparisons, most_terms: int
) -> tuple[Models, Floats, Bools]:
    """The models, each voter's log evidence, and whether they show signs of a change of mind."""
    size, count = len(comparisons), len(terms_of(population.schema))
    camps = len(population.camps.shares)
    width = population.columns + min(most_terms, count)
    found = Models(
        population,
        np.empty((size, width - population.columns), np.int64),
        np.empty((size, camps), np.float32),
        np.empty((size, camps, width), np.float32),
        np.empty((size, width * (width + 1) // 2), np.float32),
        np.empty(size),
        np.empty(size),
        np.empty(size),
        comparisons.keys,
    )
    log_evidence, suspect = np.empty(size), np.empty(size, np.bool_)
    for search in searches(population, comparisons):
        findings, voters = Findings(search), search.rows.voters
        terms, chances, means, covariances, unexplained = findings.moments(most_terms)
        found.terms[voters], found.camps[voters], found.means[voters] = terms, chances, means
        # A term of no probability has no variance, and rounding could make that negative.
        jitter = 1e-10 * (covariances.trace(0, 1, 2) + np.square(means).sum((1, 2)))
        roots = np.linalg.cholesky(covariances + jitter[:, None, None] * np.eye(width))
        found.roots[voters] = roots[:, *np.tril_indices(width)]
        levels, reliabilities = findings.chances.sum(2), findings.reliabilities
        noises, found.lapses[voters] = noise_and_lapse(levels, reliabilities)
        found.noises[voters], found.reliabilities[voters] = noises + unexplained, reliabilities
        log_evidence[voters] = findings.log_evidence
        noisy = 1 - reliabilities * (levels @ (LEVELS <= 1))
        suspect[voters] = noisy + findings.term_sums[:, 0, count:].sum(1) > _SUSPECT
    return found, log_evidence, suspect


def _distinct(values: Floats) -> tuple[Floats, Ints]:
    """The different rows, and which of them each row is. NaN equals NaN."""
    _, firsts, copies = np.unique(np.nan_to_num(values, nan=np.inf), True, True, axis=0)
    return values[firsts], copies


def _range_covariance(population: Population, values: Floats) -> Floats:
    """Alternatives outside what was asked each have an error of their own, unless equal."""
    copies = _distinct(values)[1]
    return np.asarray((copies[:, None] == copies) * range_variances(population, values))


@memoised(mebibytes=2, size=lambda arrays, _: sum(array.nbytes for array in arrays))
def _triangle(width: int) -> tuple[Ints, Singles]:
    """Where each entry of a lower triangular matrix is in its rows, and which entries there are."""
    rows, columns = np.indices((width, width))
    return rows * (rows + 1) // 2 + np.minimum(rows, columns), np.tri(width, dtype=np.float32)
