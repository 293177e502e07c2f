"""The likelihood of the camps, where each voter keeps the habits that a survey found."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints
from askless_service.engine.voters.changes import with_changes
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.inference import Rows, WeightPosterior, batches, posterior
from askless_service.engine.voters.population import Population
from askless_service.engine.voters.survey import Habits
from askless_service.engine.voters.terms import terms_of

# A camp with these log odds against a voter's best is not tried for them again.
_HOPELESS = 9.0


class VoterBatch(NamedTuple):
    """Some voters' rows. Their own terms add `offsets` to the means, and more `loadings`."""

    rows: Rows
    offsets: Floats
    loadings: Floats
    gains: Floats
    slips: Bools
    counts: Floats

    def given(self, who: Ints, means: Floats, root: Floats) -> WeightPosterior:
        """For each voter in `who`, the posterior under the weights N(their row of means, L Lᵀ)."""
        dense = self.rows.features[..., : len(root)]
        loadings = np.concatenate((dense @ root, self.loadings), axis=2)[who]
        centres = (dense[who] @ means[..., None])[..., 0] + self.offsets[who]
        return posterior(self.rows, who, centres, loadings, self.gains[who], self.slips[who])


def batches_with(
    population: Population,
    comparisons: Comparisons,
    habits: Habits,
    *more: Callable[[Floats], Floats],
) -> Iterator[VoterBatch]:
    """The features are the population's columns, all terms, and any `more`."""
    terms = terms_of(population.schema)
    parts = (population.features, terms.features, *more)
    for rows in batches(comparisons, lambda values: np.hstack([part(values) for part in parts])):
        known = rows._replace(features=rows.features[..., : population.columns + len(terms)])
        candidates, slabs, _ = with_changes(population, comparisons, known)
        voters, own = rows.voters, habits.terms[rows.voters]
        own = own[:, (own >= 0).any(0)]
        columns = np.take_along_axis(candidates, own[:, None], 2) * (own >= 0)[:, None]
        yield VoterBatch(
            rows,
            (columns * slabs.means[own][:, None]).sum(2),
            columns * slabs.deviations[own][:, None],
            habits.gains[voters],
            habits.slips[voters],
            comparisons.counts[voters] * habits.reliabilities[voters],
        )


class Slopes(NamedTuple):
    """The log likelihood, its gradients by each camp's mean and by the root, and −∂² by each mean.

    `members` are the expected voters of each camp, and last the loners. `log_evidence` is
    [voter, camp], in the order of the likelihood's `counts`.
    """

    log_likelihood: float
    by_means: Floats
    by_root: Floats
    information: Floats
    members: Floats
    log_evidence: Floats


class CampLikelihood:
    """Loners stay as they are in the population that it starts from."""

    def __init__(self, start: Population, comparisons: Comparisons, habits: Habits) -> None:
        self._batches, self._loners, self._tried = [], [], list[Bools]()
        for batch in batches_with(start, comparisons, habits):
            rows = batch.rows._replace(features=batch.rows.features[..., : start.columns].copy())
            everyone, nothing = np.arange(len(rows.voters)), np.zeros((1, start.columns))
            self._batches.append(batch._replace(rows=rows))
            self._loners.append(batch.given(everyone, nothing, start.camps.roots[-1]).log_evidence)
        self.counts = np.concatenate([batch.counts for batch in self._batches])

    def forget(self) -> None:
        """Tries every camp for every voter again, as it must once the camps are other ones."""
        self._tried = []

    def __call__(self, shares: Floats, means: Floats, root: Floats) -> Slopes:
        """With z ~ N(g, C), a member adds L⁻ᵀ g by the mean and L⁻ᵀ (g gᵀ + C − I) by L."""
        (camps, size), likelihood, tables = means.shape, 0.0, []
        sums, narrowed = np.zeros((camps, size)), np.zeros((camps, size, size))
        squares, members, first = np.zeros((size, size)), np.zeros(camps + 1), not self._tried
        for at, (batch, loners) in enumerate(zip(self._batches, self._loners, strict=True)):
            table = np.column_stack((np.full((len(loners), camps), -np.inf), loners))
            who, which = np.nonzero(np.isinf(table) if first else self._tried[at])
            z = batch.given(who, means[which], root)
            table[who, which] = z.log_evidence
            if first:
                own = table[:, :-1]
                self._tried.append(own > own.max(1, keepdims=True) - _HOPELESS)
            joint = table + np.log(shares)
            whole = np.logaddexp.reduce(joint, axis=1)
            chances = batch.counts[:, None] * np.exp(joint - whole[:, None])
            weights, shifts = chances[who, which], z.shifts[:, :size]
            by_camp = weights * (which == np.arange(camps)[:, None])
            likelihood += float(batch.counts @ whole)
            members += chances.sum(0)
            sums += by_camp @ shifts
            squares += weights * shifts.T @ shifts
            narrowed -= np.tensordot(by_camp, z.covariances, 1)[:, :size, :size]
            tables.append(table)
        narrowed += members[:-1, None, None] * np.eye(size)
        back = np.linalg.inv(root)
        by_root, information = back.T @ (squares - narrowed.sum(0)), back.T @ narrowed @ back
        return Slopes(likelihood, sums @ back, by_root, information, members, np.vstack(tables))
