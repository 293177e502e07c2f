"""The hypotheses that explain a voter's answers: a camp, a level of noise and a few own terms.

Each is weighed by its EP evidence. Terms have a spike-and-slab prior and are found one by one. With
EP's sites held fixed, the evidence for one more term has a closed form (Tipping and Faul 2003), so
all are scored at once, and only the best is checked by running EP again.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints
from askless_service.engine.ragged import totals
from askless_service.engine.voters.changes import with_changes
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.inference import Rows, WeightPosterior, batches, posterior
from askless_service.engine.voters.population import LEVELS, SLIPS, Population
from askless_service.engine.voters.terms import terms_of

# Log odds against a voter's best hypothesis. Beyond the first, one is not worth its neighbours
# among camps and levels; beyond the second, not worth scoring terms for, unless it is the best of
# its level and within the third. A missing term shows at a noisy level, however poor that is.
_WORTH_NEIGHBOURS, _WORTH_TERMS, _WORTH_A_LOOK = 4.0, 3.5, 12.0
_SHOW_TERMS = (LEVELS.max() > LEVELS) & ~SLIPS
# A term is checked by EP if it has these log odds against the best hypothesis without it, and is
# exchanged for one that then has these log odds against it.
_WORTH_CHECKING, _WORTH_EXCHANGING = -3.0, 0.5
# The search starts at this level, and goes so many times through all camps and all levels.
_USUAL_LEVEL, _ROUNDS = 1, 2


class Hypotheses(NamedTuple):
    """Hypothesis h says that the batch's voter `who[h]` has this camp, level and own terms.

    `log_weights` are prior times evidence, and `z` is about the camp's weights and then the terms'.
    """

    who: Ints
    camps: Ints
    levels: Ints
    terms: Ints
    log_weights: Floats
    z: WeightPosterior

    def take(self, some: Ints | Bools) -> "Hypotheses":
        z = WeightPosterior._make(each[some] for each in self.z)
        return Hypotheses._make([*(each[some] for each in self[:-1]), z])


class Family(NamedTuple):
    """Each of the `parents` with any one term k added, under `log_weights[parent, k]`.

    That term's weight b then has these moments, and z moves by −b `shifts[parent, :, k]`.
    """

    parents: Hypotheses
    log_weights: Floats
    means: Floats
    variances: Floats
    shifts: Floats


class Search:
    """All hypotheses about one batch of voters: `plain` without own terms, and `families` with.

    `best_terms` are each voter's likeliest terms in the order found, padded with −1. They index the
    `candidates`, which are the schema's terms and then the voter's possible changes of mind.
    """

    def __init__(self, population: Population, comparisons: Comparisons, rows: Rows) -> None:
        self.population, self.rows, self.size = population, rows, len(rows.voters)
        self.dense = rows.features[..., : population.columns]
        self.candidates, self.slabs, self._log_shares = with_changes(population, comparisons, rows)
        shares, means, roots = population.camps
        self._means, self._loadings = self.dense @ means.T, self.dense[:, None] @ roots
        with np.errstate(divide="ignore"):
            self._log_cells = np.log(np.outer(shares, population.level_shares[:-1]))
        counts = len(population.term_count_shares)
        self.best_terms = np.full((self.size, counts - 1), -1)
        everyone = np.arange(self.size)
        self.plain = self._cells(everyone, self.best_terms[:, :0])
        self.families = list(self._grow()) if len(self.slabs.means) else []
        nothing = np.zeros((self.size, self.dense.shape[1], 1))
        ones, never = np.ones(self.size), np.zeros(self.size, np.bool_)
        random = posterior(rows, everyone, nothing[..., 0], nothing, ones, never)
        self.log_random = random.log_evidence + math.log(population.level_shares[-1])

    def _weigh(self, who: Ints, camps: Ints, levels: Ints, terms: Ints) -> Hypotheses:
        own = self.candidates[who[:, None], :, terms].mT
        means = self._means[who, :, camps] + (own * self.slabs.means[terms][:, None]).sum(2)
        own = own * self.slabs.deviations[terms][:, None]
        loadings = np.concatenate((self._loadings[who, camps], own), axis=2)
        z = posterior(self.rows, who, means, loadings, 1 / LEVELS[levels], SLIPS[levels])
        priors = self._log_cells[camps, levels] + self._log_shares[who[:, None], terms].sum(1)
        priors += self._log_count(terms.shape[1])
        return Hypotheses(who, camps, levels, terms, priors + z.log_evidence, z)

    def _log_count(self, count: int) -> float:
        """The log prior of so many terms, which could have come in any order."""
        return math.log(self.population.term_count_shares[count] * math.factorial(count))

    def _cells(self, voters: Ints, terms: Ints) -> Hypotheses:
        """The likely camps and levels of these voters, if voter v has the terms `terms[v]`."""
        possible = np.isfinite(self._log_cells)
        table = np.full((self.size, *possible.shape), -np.inf)
        wanted, parts = np.zeros(table.shape, np.bool_), []
        wanted[voters, :, _USUAL_LEVEL] = True
        for turn in range(2 * _ROUNDS):
            who, camps, levels = np.nonzero(wanted & possible & np.isinf(table))
            if len(who):
                parts.append(self._weigh(who, camps, levels, terms[who]))
                table[who, camps, levels] = parts[-1].log_weights
            best = table.max((1, 2), keepdims=True)
            if turn % 2:
                wanted = ((table == best) & np.isfinite(table)).any(1, keepdims=True)
            else:
                wanted = (table > best - _WORTH_NEIGHBOURS).any(2, keepdims=True)
        return _joined(parts)

    def _grow(self) -> Iterator[Family]:
        """One family for each number of terms, for the voters who may have so many."""
        anchors = self._promising(self.plain)
        best, spread = self._highest(anchors.who, anchors.log_weights), np.zeros(self.size)
        for count in range(self.best_terms.shape[1]):
            family = self._family(anchors, spread)
            table = self._by_term(family)
            waiting = np.flatnonzero(table.max(1) > best + _WORTH_CHECKING)
            checked, terms = [], self.best_terms[:, : count + 1]
            for may_exchange in (True, False):
                if not len(waiting):
                    break
                terms[waiting, count] = table[waiting].argmax(1)
                found = self._promising(self._cells(waiting, terms))
                better = self._family(self._without_last(found), spread)
                table[waiting] = self._by_term(better)[waiting]
                family = _replaced(family, better)
                leads = table[waiting].max(1) - table[waiting, terms[waiting, count]]
                waiting = waiting[may_exchange & (leads > _WORTH_EXCHANGING)]
                checked.append(found.take(~np.isin(found.who, waiting)))
            yield family
            if not checked:
                return
            anchors = _joined(checked)
            voters = np.unique(anchors.who)
            # Later terms are added to this one alone, which so stands for its whole family.
            whole = np.logaddexp.reduce(table[voters], axis=1)
            likely = whole > best[voters]
            spread[voters] += np.minimum(whole - table[voters, terms[voters, count]], 3.0)
            terms[voters[~likely], count] = -1
            best[voters] = np.maximum(best[voters], whole)
            if not len((anchors := anchors.take(np.isin(anchors.who, voters[likely]))).who):
                return

    def _highest(self, who: Ints, log_weights: Floats) -> Floats:
        found = np.full(self.size, -np.inf)
        np.maximum.at(found, who, log_weights)
        return found

    def _promising(self, found: Hypotheses) -> Hypotheses:
        table = np.full((self.size, len(LEVELS)), -np.inf)
        np.maximum.at(table, (found.who, found.levels), found.log_weights)
        behind = table.max(1)[found.who] - found.log_weights
        leads = (found.log_weights == table[found.who, found.levels]) & _SHOW_TERMS[found.levels]
        return found.take(behind < np.where(leads, _WORTH_A_LOOK, _WORTH_TERMS))

    def _by_term(self, family: Family) -> Floats:
        """[voter, term]: the log weight over all parents."""
        who = family.parents.who
        best = self._highest(who, family.log_weights.max(1).clip(-1e300))
        weights = np.exp(family.log_weights - best[who, None])
        with np.errstate(divide="ignore"):
            return np.log(totals(who, self.size, weights)) + best[:, None]

    def _family(self, parents: Hypotheses, spread: Floats) -> Family:
        who, z, (_, centres, deviations) = parents.who, parents.z, self.slabs
        # A batch of one voter may have very many rows, which are then not copied for each parent.
        own = self.candidates if self.size == 1 else self.candidates[who]
        gains = 1 / LEVELS[parents.levels, None]
        weights = gains * z.precisions
        overlaps = (weights[..., None] * z.loadings).mT @ own
        shifts = z.covariances @ overlaps
        slopes = ((gains * z.residuals)[:, None] @ own)[:, 0]
        # The site of a likely slip has a slope and no precision, so it would promise endless gain.
        least = np.square(gains * z.residuals) * SLIPS[parents.levels, None]
        curvatures = (np.maximum(gains * weights, least)[:, None] @ np.square(own))[:, 0]
        curvatures = np.maximum(curvatures - np.einsum("hrk,hrk->hk", overlaps, shifts), 0)
        narrowing = 1 + curvatures * deviations**2
        variances, left = deviations**2 / narrowing, slopes - curvatures * centres
        odds = (centres * (slopes + left) + left**2 * variances - np.log(narrowing)) / 2
        count = parents.terms.shape[1]
        prior = self._log_count(count + 1) - self._log_count(count) + spread[who]
        odds += self._log_shares[who] + (parents.log_weights + prior)[:, None]
        np.put_along_axis(odds, parents.terms, -np.inf, axis=1)
        return Family(parents, odds, centres + left * variances, variances, shifts)

    def _without_last(self, found: Hypotheses) -> Hypotheses:
        """The same sites, where the last term's weight is zero (the Savage–Dickey ratio)."""
        z, last, count = found.z, found.terms[:, -1], found.terms.shape[1]
        at = self.population.columns + count - 1
        zero, column = -self.slabs.means[last] / self.slabs.deviations[last], z.covariances[:, at]
        variance, gap = column[:, at], zero - z.shifts[:, at]
        move = column * (gap / variance)[:, None]
        odds = (zero**2 - gap**2 / variance - np.log(variance)) / 2
        odds += self._log_count(count - 1) - self._log_count(count)
        z = z._replace(
            shifts=z.shifts + move,
            covariances=z.covariances - column[..., None] * (column / variance[:, None])[:, None],
            residuals=z.residuals - z.precisions * (z.loadings @ move[..., None])[..., 0],
        )
        odds += found.log_weights - self._log_shares[found.who, last]
        rest = np.delete(np.arange(z.shifts.shape[1]), at)
        z = z._replace(
            shifts=z.shifts[:, rest],
            covariances=z.covariances[:, rest[:, None], rest],
            loadings=z.loadings[..., rest],
        )
        return found._replace(terms=found.terms[:, :-1], log_weights=odds, z=z)


def searches(population: Population, comparisons: Comparisons) -> Iterator[Search]:
    """One search for each batch of voters."""
    terms = terms_of(population.schema)

    def features(values: Floats) -> Floats:
        return np.hstack((population.features(values), terms.features(values)))

    return (Search(population, comparisons, rows) for rows in batches(comparisons, features))


def _joined(parts: list[Hypotheses]) -> Hypotheses:
    z = WeightPosterior._make(map(np.concatenate, zip(*(part.z for part in parts), strict=True)))
    rest = map(np.concatenate, zip(*(part[:-1] for part in parts), strict=True))
    return Hypotheses._make([*rest, z])


def _replaced(family: Family, better: Family) -> Family:
    """`better`, and the first family for the voters who are not in it."""
    kept = ~np.isin(family.parents.who, better.parents.who)
    parents = _joined([family.parents.take(kept), better.parents])
    rest = (
        np.concatenate((old[kept], new)) for old, new in zip(family[1:], better[1:], strict=True)
    )
    return Family(parents, *rest)
