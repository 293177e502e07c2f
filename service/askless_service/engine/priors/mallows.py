"""The Mallows model: P(ranking) = φ^d / Z, where d counts the pairs that defy a reference.

It is due to Mallows (1957), and is also a repeated insertion model (Doignon et al. 2004).

The reference's alternative i jumps over j of the i before it with probability φ^j / [i + 1], where
[n] = 1 + φ + … + φ^(n − 1), so Z = [1] [2] … [size].
"""

from dataclasses import dataclass
from math import log, sqrt
from statistics import NormalDist

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel
from askless_service.engine.lazy import cached_property
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.thurstone import Thurstone

# At the full gap neighbours would swap exactly as often as under φ, but distant pairs too seldom.
_NARROWING = 0.85


@dataclass(frozen=True, eq=False)
class Mallows(Prior):
    """`reference` is the likeliest ranking. `phi` is in (0, 1], and 1 is uniform."""

    reference: Ints
    phi: float

    sorts_best_by_insertion = True

    @property
    def size(self) -> int:
        return len(self.reference)

    @cached_property
    def ranks(self) -> Ints:
        """Each alternative's place in the reference."""
        return np.argsort(self.reference)

    @cached_property
    def log_normalisers(self) -> Floats:
        """log Z for each number of alternatives from 0 to `size`."""
        sums = np.cumsum(powers(self.phi, self.size))
        return np.concatenate(([0.0], np.cumsum(np.log(sums))))

    def sample(self, count: int, rng: np.random.Generator) -> Ints:
        sums = np.cumsum(powers(self.phi, self.size))
        jumps = np.searchsorted(sums, rng.random((count, self.size)) * sums)
        return self.reference[_insert(jumps)]

    def log_likelihood(self, rankings: Ints) -> Floats:
        distances = _distances(self.ranks[rankings])
        return np.asarray(distances * log(self.phi) - self.log_normalisers[-1])

    def insertion_order(self) -> Ints:
        return self.reference

    def log_slots(self, chain: Ints, newcomer: int) -> Floats:
        """The Mallows model of these alternatives alone, with the same φ.

        That is exact if together they fill a stretch of the reference, such as its start.
        """
        distances = _slot_distances(self.ranks[chain], self.ranks[newcomer])
        return np.asarray(distances * log(self.phi) - self.log_normalisers[len(chain) + 1])

    def reindexed(self, sources: Ints) -> "Mallows":
        """New alternatives go in the middle of the reference."""
        return Mallows(carry_over(self.ranks, sources, 0.5), self.phi)

    def utilities(self) -> Thurstone:
        """Independent utilities of unit variance, evenly spaced along the reference."""
        return Thurstone.independent(utility_gap(self.phi) * ((self.size - 1) / 2 - self.ranks))

    def entropy(self) -> float:
        """Exactly log Z − E[d] log φ."""
        distance = mean_jumps(self.phi, self.size).sum()
        return float((self.log_normalisers[-1] - distance * log(self.phi)) / log(2))


def powers(phi: float, count: int) -> Floats:
    """1, φ, φ², … up to φ^(count − 1)."""
    return np.asarray(np.exp(np.arange(count) * log(phi)))


def mean_jumps(phi: float, size: int) -> Floats:
    """How many earlier alternatives each one of the reference jumps over, on average."""
    odds = powers(phi, size)
    return np.asarray(np.cumsum(odds * np.arange(size)) / np.cumsum(odds))


def utility_gap(phi: float) -> float:
    """The step between utilities of unit variance that mimics φ: √2 Φ⁻¹(1 / (1 + φ)), narrowed."""
    return -_NARROWING * sqrt(2) * NormalDist().inv_cdf(max(phi / (1 + phi), 1e-12))


def carry_over(places: Ints, sources: Ints, share: float) -> Ints:
    """A new list's alternatives by their old `places`, newcomers `share` of the way along."""
    known = np.flatnonzero(sources >= 0)
    known = known[np.argsort(places[sources[known]])]
    return np.insert(known, round(share * len(known)), np.flatnonzero(sources < 0))


@kernel
def _insert(jumps: Ints) -> Ints:
    """For each row, the ranking in which number i jumps over `jumps[row, i]` smaller numbers."""
    rankings = np.empty_like(jumps)
    for row in range(len(jumps)):
        for number in range(jumps.shape[1]):
            place = number - jumps[row, number]
            for at in range(number, place, -1):
                rankings[row, at] = rankings[row, at - 1]
            rankings[row, place] = number
    return rankings


@kernel
def _inversions(ranks: Ints) -> int:
    count = 0
    for at in range(len(ranks)):
        for before in range(at):
            count += ranks[before] > ranks[at]
    return count


@kernel
def _distances(rows: Ints) -> Ints:
    distances = np.empty(len(rows), np.int64)
    for row in range(len(rows)):
        distances[row] = _inversions(rows[row])
    return distances


@kernel
def _slot_distances(ranks: Ints, newcomer: int) -> Ints:
    """The inversions of `ranks` with the rank `newcomer` put in each slot."""
    distances = np.empty(len(ranks) + 1, np.int64)
    distances[0] = _inversions(ranks)
    for rank in ranks:
        distances[0] += rank < newcomer
    for at in range(len(ranks)):
        distances[at + 1] = distances[at] + (1 if ranks[at] > newcomer else -1)
    return distances
