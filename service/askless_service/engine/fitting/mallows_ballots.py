"""Ballots as partial orders, and what they say under one Mallows model: the E-step of the fits.

A ballot's likelihood is the probability of all rankings that extend its partial order. That does
not depend on how its questions were chosen, so adaptive sessions cause no bias.

A *tiered* ballot splits all alternatives into groups, each above the next: a whole ranking, one
with ties, or one whose rest is worse. With d counted between groups, its likelihood is exactly
φ^d ∏ Z(group) / Z. Any other ballot is *loose*, and is completed by weighted AMP samples.
"""

from dataclasses import dataclass
from math import log
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Bools, Bytes, Floats, Ints, kernel
from askless_service.engine.census import Census
from askless_service.engine.columns import Column
from askless_service.engine.evidence import BETTER, closure, stated_pairs
from askless_service.engine.priors import amp
from askless_service.engine.priors.mallows import Mallows
from askless_service.engine.profile import Profile
from askless_service.engine.sampling import sample
from askless_service.engine.statements import spell_out

# Limits on work, in pairs of alternatives: read in all, read at once, and kept of tiered ballots.
_MOST_READ, _CHUNK, _MOST_KEPT = 500_000_000, 1_000_000, 12_000_000
# However long the list, this many ballots are kept.
_FEWEST_BALLOTS = 60
# The samples of one loose ballot: the fewest on long lists, the usual fewest, and the most.
_FEWEST_SAMPLES, _USUAL_SAMPLES, _MOST_SAMPLES = 2, 8, 512
# The samples of all loose ballots together beyond which more are not worth their time.
_AMPLE_SAMPLES = 40_000


@dataclass(frozen=True)
class Expectation:
    """Each ballot's log likelihood. For each loose one, also the posterior probability that a is
    above b, and the posterior variance of its distance from the reference."""

    log_likelihoods: Floats
    above: Floats
    variances: Floats


class Pool(NamedTuple):
    """All that one Mallows model needs of tiered ballots: sums of their `above` and `groups`."""

    above: Floats
    groups: Floats
    voters: float

    def plus(self, other: "Pool") -> "Pool":
        return Pool(
            self.above + other.above, self.groups + other.groups, self.voters + other.voters
        )

    def reindexed(self, order: Ints) -> "Pool":
        return self._replace(above=self.above[np.ix_(order, order)])


class Tiered:
    """A summary of a census: the `pool` of its tiered ballots, and which rows are `pooled` in it.

    Fallible ones are left out, as how they are read depends on the order of their answers.
    """

    def __init__(self, census: Census) -> None:
        self.pool = Pool(np.zeros((census.size, census.size)), np.zeros(census.size), 0.0)
        self.pooled = Column(np.bool_)

    @property
    def nbytes(self) -> int:
        return self.pool.above.nbytes + len(self.pooled)

    def add(self, rows: Ints, ballots: Profile) -> None:
        is_tiered, pool = _survey(ballots.where(~ballots.fallible))
        self.pool = self.pool.plus(pool)
        self.pooled.extend(np.zeros(max(rows.max() + 1 - len(self.pooled), 0)))
        self.pooled.values[rows[~ballots.fallible]] = is_tiered


@dataclass(frozen=True)
class MallowsBallots:
    """The tiered ballots, and after them the loose ones.

    `above[a, b]` and `loose[a, b]` are 1 where a ballot puts a above b. A tiered ballot has
    `groups[i]` groups of more than i alternatives. Past the limits on work, the ballots are a
    sample and not `whole`: ballot i was drawn `draws[i]` times and stands for `counts[i]` voters.
    Every E-step uses the same `uniforms`, which each loose ballot turns by its `shifts`.
    """

    above: Floats
    groups: Floats
    loose: Bytes
    counts: Floats
    draws: Ints
    whole: bool
    uniforms: Floats
    shifts: Floats

    @classmethod
    def of(
        cls, profile: Profile, *, steps: int, pooled: bool, more: Pool | None = None
    ) -> "MallowsBallots":
        """A profile's ballots, with as many loose ones as let an E-step sample `steps` pairs.

        If `pooled`, the tiered ballots become their average, which is all that one Mallows needs.
        That takes in any `more`.
        """
        rng, size = np.random.default_rng(0), profile.size
        pairs = max(size, 8) ** 2
        cast = profile.merged()
        rows = np.flatnonzero(cast.counts > 0)
        read, read_unit = _thinned(cast.take(rows), _MOST_READ // pairs, rng)
        is_tiered, pool = _survey(read)
        pool = pool.plus(more) if more else pool
        above, groups = (
            pool.above[None] / (pool.voters or 1),
            pool.groups[None] / (pool.voters or 1),
        )
        tiered, tiered_unit = read.take(np.flatnonzero(is_tiered)), 0.0
        counts = np.array([pool.voters])
        if not pooled:
            tiered, tiered_unit = _thinned(tiered, _MOST_KEPT // pairs, rng)
            orders, groups, _ = _read(tiered.tokens, tiered.starts, size)
            above, counts = orders.astype(np.float64), tiered.counts
        room = steps // (pairs * _USUAL_SAMPLES)
        loose, loose_unit = _thinned(read.take(np.flatnonzero(~is_tiered)), room, rng)
        units = np.repeat([tiered_unit, loose_unit], [len(counts), len(loose)])
        counts = np.concatenate((counts, loose.counts))
        sampled = max(len(loose), 1)
        samples = min(steps // (pairs * sampled), max(_AMPLE_SAMPLES // sampled, _USUAL_SAMPLES))
        return cls(
            above,
            groups,
            _read(loose.tokens, loose.starts, size)[0],
            counts,
            np.rint(counts / np.maximum(units, max(read_unit, 1))).clip(1).astype(np.int64),
            not (read_unit or tiered_unit or loose_unit),
            amp.stratified(min(max(samples, _FEWEST_SAMPLES), _MOST_SAMPLES), size, rng),
            rng.random((len(loose), size)),
        )

    def known_wins(self, counts: Floats) -> Floats:
        """How many voters are known to put a above b, if ballot i has `counts[i]` of them."""
        tiered = len(self.above)
        loose = np.einsum("i,iab->ab", counts[tiered:], self.loose)
        return np.asarray(np.tensordot(counts[:tiered], self.above, 1) + loose)

    def expect(self, models: tuple[Mallows, ...]) -> list[Expectation]:
        """The E-step under each of `models`."""
        defiant = np.array([model.ranks[:, None] > model.ranks for model in models], np.float64)
        all_distances = np.tensordot(defiant, self.above, ((1, 2), (1, 2)))
        found = []
        for model, distances in zip(models, all_distances, strict=True):
            tiered = distances * log(model.phi) + self.groups @ np.diff(model.log_normalisers)
            loose, above, variances = np.empty(0), np.empty(self.loose.shape), np.empty(0)
            if len(self.loose):
                loose, above, variances = _complete(
                    self.loose, model.reference, float(model.phi), self.uniforms, self.shifts
                )
            logs = np.concatenate((tiered, loose)) - model.log_normalisers[-1]
            found.append(Expectation(logs, above, variances))
        return found


def _thinned(profile: Profile, most: int, rng: np.random.Generator) -> tuple[Profile, float]:
    """At most `most` ballots, drawn in proportion to their counts, and the voters that each draw
    stands for. That is zero if all were kept."""
    rows, counts, unit = sample(profile.counts, max(most, _FEWEST_BALLOTS), rng)
    return profile.take(rows, counts), unit


def _survey(profile: Profile) -> tuple[Bools, Pool]:
    """Which ballots are tiered, and their pool."""
    size, is_tiered = profile.size, np.zeros(len(profile), np.bool_)
    above, groups = np.zeros((size, size)), np.zeros(size)
    stride = max(_CHUNK // size**2, 1)
    for start in range(0, len(profile), stride):
        rows, starts = slice(start, start + stride), profile.starts[start : start + stride + 1]
        orders, sizes, is_tiered[rows] = _read(profile.tokens, starts, size)
        counts = profile.counts[rows] * is_tiered[rows]
        above += np.einsum("i,iab->ab", counts, orders)
        groups += counts @ sizes
    return is_tiered, Pool(above, groups, float(profile.counts[is_tiered].sum()))


@kernel
def _read(tokens: Ints, starts: Ints, size: int) -> tuple[Bytes, Floats, Bools]:
    """Each ballot's strict order, its groups, and whether it is tiered.

    Alternatives that beat equally many form a group, within which none beats another. The ballot
    is tiered if it orders every other pair.
    """
    count = len(starts) - 1
    orders, groups = np.empty((count, size, size), np.uint8), np.zeros((count, size))
    is_tiered = np.empty(count, np.bool_)
    for row in range(count):
        order = closure(stated_pairs(spell_out(tokens[starts[row] : starts[row + 1]])), size)[0]
        members, pairs = np.zeros(size, np.int64), 0
        for a in range(size):
            beaten = 0
            for b in range(size):
                orders[row, a, b] = order[a, b] == BETTER
                beaten += order[a, b] == BETTER
            groups[row, members[beaten]] += 1
            pairs += beaten + members[beaten]
            members[beaten] += 1
        is_tiered[row] = pairs == size * (size - 1) // 2
    return orders, groups, is_tiered


@kernel
def _complete(
    orders: Bytes, reference: Ints, phi: float, uniforms: Floats, shifts: Floats
) -> tuple[Floats, Floats, Floats]:
    """For each order: log Z P(order), P(a above b | order) and the variance of the distance."""
    count, size = len(orders), len(reference)
    log_masses, above, variances = np.empty(count), np.zeros(orders.shape), np.empty(count)
    order, turned = np.empty((size, size), np.uint8), np.empty_like(uniforms)
    for row in range(count):
        for a in range(size):
            for b in range(size):
                order[a, b] = BETTER * orders[row, reference[a], reference[b]]
            for draw in range(len(uniforms)):
                shifted = uniforms[draw, a] + shifts[row, a]
                turned[draw, a] = shifted - (shifted >= 1)
        rankings, weights, log_masses[row] = amp.extend(order, phi, turned)
        mean = square = 0.0
        for draw in range(len(weights)):
            ranking, distance = rankings[draw], 0
            for upper in range(size):
                wins = above[row, reference[ranking[upper]]]
                for lower in range(upper + 1, size):
                    wins[reference[ranking[lower]]] += weights[draw]
                    distance += ranking[upper] > ranking[lower]
            mean += weights[draw] * distance
            square += weights[draw] * distance**2
        variances[row] = square - mean**2
    return log_masses, above, variances
