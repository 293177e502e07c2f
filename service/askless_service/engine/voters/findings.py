"""A voter's many hypotheses, reduced to the moments that a model keeps."""

from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.ragged import totals
from askless_service.engine.voters.population import LEVELS
from askless_service.engine.voters.search import Hypotheses, Search
from askless_service.engine.voters.terms import regression, terms_of

# A hypothesis of less probability than this adds nothing to the moments.
_NEGLIGIBLE = 3e-3


class WeightMoments(NamedTuple):
    """For each voter, weights on the population's columns and then on their own `terms`.

    They have the mean `means[voter, c]` with the chance `camps[voter, c]`, and the `covariances`
    about it. `unexplained` is the variance of utility that the terms left out would have added.
    """

    terms: Ints
    camps: Floats
    means: Floats
    covariances: Floats
    unexplained: Floats


class Findings:
    """The posterior of a batch of voters. All but `reliabilities` is given that they take care.

    `chances` is [voter, level, number of own terms], and `term_sums` [voter, power, candidate]:
    the chance of having the term, and the expected weight and squared weight, zero if absent.
    """

    def __init__(self, search: Search) -> None:
        self._search, size = search, search.size
        parts = [(search.plain, search.plain.log_weights[:, None])]
        parts += [(family.parents, family.log_weights) for family in search.families]
        best = np.full(size, -np.inf)
        for each, log_weights in parts:
            np.maximum.at(best, each.who, log_weights.max(1))
        weights = [np.exp(log_weights - best[each.who, None]) for each, log_weights in parts]
        self.chances = np.zeros((size, len(LEVELS), len(search.population.term_count_shares)))
        for count, ((each, _), own) in enumerate(zip(parts, weights, strict=True)):
            np.add.at(self.chances[..., count], (each.who, each.levels), own.sum(1))
        whole = self.chances.sum((1, 2))
        self.chances /= whole[:, None, None]
        self.log_careful = best + np.log(whole)
        self.log_evidence = np.logaddexp(self.log_careful, search.log_random)
        self.reliabilities = np.exp(self.log_careful - self.log_evidence)
        self._parts, self.term_sums = [], np.zeros((size, 3, len(search.slabs.means)))
        for (each, _), own, family in zip(parts, weights, [None, *search.families], strict=False):
            chances = own / whole[each.who, None]
            kept = np.flatnonzero(chances.sum(1) > _NEGLIGIBLE)
            each, chances, powers, shifts = each.take(kept), chances[kept], None, None
            if family is not None:
                means, shifts = family.means[kept], family.shifts[kept]
                squares = means**2 + family.variances[kept]
                powers = np.stack((chances, chances * means, chances * squares), axis=1)
                self.term_sums += totals(each.who, size, powers)
                self._add_earlier_terms(each, chances.sum(1))
            self._parts.append((each, chances.sum(1), powers, shifts))

    def _add_earlier_terms(self, parents: Hypotheses, chances: Floats) -> None:
        first, (_, centres, deviations) = self._search.population.columns, self._search.slabs
        for at, terms in enumerate(parents.terms.T, first):
            means = centres[terms] + deviations[terms] * parents.z.shifts[:, at]
            squares = means**2 + deviations[terms] ** 2 * parents.z.covariances[:, at, at]
            for power, value in enumerate((1, means, squares)):
                np.add.at(self.term_sums[:, power], (parents.who, terms), chances * value)

    def weights(self) -> Floats:
        """[voter, column]: the expected weights of the population's columns."""
        search, (_, centres, roots) = self._search, self._search.population.camps
        found = np.zeros((search.size, centres.shape[1]))
        for each, chances, powers, shifts in self._parts:
            z = chances[:, None, None] * each.z.shifts[..., None]
            if powers is not None and shifts is not None:
                z -= shifts @ powers[:, 1, :, None]
            own = (roots[each.camps] @ z[:, : found.shape[1]])[..., 0]
            found += totals(each.who, search.size, own + chances[:, None] * centres[each.camps])
        return found

    def moments(self, most_terms: int) -> WeightMoments:
        """Keeps the terms that have most weight. Others count by their regression on those."""
        search, population = self._search, self._search.population
        size, columns, camps = search.size, population.columns, population.camps
        terms, projections, unexplained = self._projections(most_terms)
        width = projections.shape[1]
        shares = np.zeros((size, len(camps.shares)))
        firsts = np.zeros((*shares.shape, width))
        seconds = np.zeros((size, width, width))
        for each, chances, powers, shifts in self._parts:
            who, rank = each.who, columns + each.terms.shape[1]
            own = projections[who[:, None], :, each.terms].mT
            maps = np.zeros((len(who), width, rank))
            maps[:, :columns, :columns] = camps.roots[each.camps]
            maps[..., columns:] = own * search.slabs.deviations[each.terms][:, None]
            means = (maps @ each.z.shifts[:, :rank, None])[..., 0]
            means[:, :columns] += camps.means[each.camps]
            means += (own * search.slabs.means[each.terms][:, None]).sum(2)
            first = chances[:, None] * means
            second = chances[:, None, None] * (maps @ each.z.covariances[:, :rank, :rank]) @ maps.mT
            second += first[..., None] * means[:, None]
            if powers is not None and shifts is not None:
                moves = projections[who] - maps @ shifts[:, :rank]
                move = (moves @ powers[:, 1, :, None])[..., 0]
                cross = move[..., None] * means[:, None]
                second += cross + cross.mT + (moves * powers[:, 2, None]) @ moves.mT
                first += move
            cells = who * len(camps.shares) + each.camps
            shares += totals(cells, shares.size, chances).reshape(shares.shape)
            firsts += totals(cells, shares.size, first).reshape(firsts.shape)
            seconds += totals(who, size, second)
        means, whole = firsts / np.maximum(shares, 1e-300)[..., None], shares.sum(1)[:, None]
        covariances = (seconds - firsts.mT @ means) / whole[..., None]
        return WeightMoments(terms, shares / whole, means, covariances, unexplained)

    def _projections(self, most: int) -> tuple[Ints, Floats, Floats]:
        """The terms kept, [voter, weight kept, candidate], and the variance that is lost.

        A change of mind says what a weight used to be, so it counts for nothing.
        """
        population, count = self._search.population, len(terms_of(self._search.population.schema))
        weights, left = regression(population.schema, tuple(population.common.tolist()))
        squares = self.term_sums[:, 2, :count]
        terms = np.argsort(-squares, axis=1, kind="stable")[:, :most]
        among = left[terms[..., None], terms[:, None]] + 1e-6 * np.eye(terms.shape[1])
        on_terms = np.linalg.inv(among) @ left[terms]
        np.put_along_axis(on_terms, terms[:, None], np.eye(terms.shape[1]), axis=2)
        found = np.zeros((len(terms), len(weights) + terms.shape[1], self.term_sums.shape[2]))
        found[:, : len(weights), :count] = weights - weights.T[terms].mT @ on_terms
        found[:, len(weights) :, :count] = on_terms
        lost = np.maximum(left.diagonal() - (on_terms * left[terms]).sum(1), 0)
        return terms, found, (squares * lost).sum(1)
