"""A voter's own word on their model: points for some attributes' values, and hard limits.

Stated points take the place of all that was learnt of their attribute, its interactions included.
An alternative that breaks more of a voter's limits ranks below one that breaks fewer.
"""

from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats, Ints, Singles, kernel
from askless_service.engine.ragged import starts_of
from askless_service.engine.voters.blocs import Moments, Voters

# An alternative that breaks a limit is at least this many points below any that does not.
_PENALTY_POINTS = 100


class Word(NamedTuple):
    """`levels` has rows of (attribute, value, points), ascending. `refusals` has rows of
    (attribute, least, greatest): the values that break a limit. A point is `unit` of utility.

    Points run straight from one level to the next, and are flat beyond the first and the last.
    """

    levels: Floats
    refusals: Floats
    unit: float = 1.0

    @property
    def attributes(self) -> tuple[int, ...]:
        """Those that have stated points."""
        return tuple(sorted(set(map(int, self.levels[:, 0].tolist()))))

    @property
    def key(self) -> int:
        """A digest of 64 bits."""
        said = self.levels.tobytes() + b"|" + self.refusals.tobytes()
        return int.from_bytes(blake2b(said, digest_size=8).digest())


def without(values: Floats, attributes: Sequence[int]) -> Floats:
    """The alternatives with these attributes unknown, so that a model makes nothing of them."""
    values = values.copy()
    values[:, list(attributes)] = np.nan
    return values


class Stated(Voters):
    """Voters who have each given their word. `learnt` is what their models say of the rest."""

    def __init__(self, words: Sequence[Word], values: Floats, learnt: Voters) -> None:
        self._learnt, self._values = learnt, np.ascontiguousarray(values)
        self._units = np.array([word.unit for word in words])[:, None]
        self._levels = _joined([word.levels for word in words])
        self._refusals = _joined([word.refusals for word in words])
        self._broken = _broken(*self._refusals, self._values, 1)[..., 0]
        self._offsets = self._units * _points(*self._levels, self._values, 1)[..., 0]

    def utilities(self) -> Floats:
        utilities = self._learnt.utilities() + self._offsets
        return np.asarray(utilities - self._penalties(utilities) * self._broken)

    def draws(self, count: int, rng: np.random.Generator, gains: Floats | None = None) -> Singles:
        drawn = self._learnt.draws(count, rng, gains) + self._offsets[:, None]
        return obeying(drawn, self._broken).astype(np.float32)

    def broken(self) -> Floats:
        return self._broken

    def moments(self) -> list[Moments]:
        rows = zip(self._learnt.moments(), self._offsets, self._broken, strict=True)
        return [own._replace(stated=more, broken=broken) for own, more, broken in rows]

    def shared_error(self) -> float:
        return self._learnt.shared_error()

    def contributions(self) -> Floats:
        """A limit's penalty is part of its attribute's term."""
        width, terms = self._values.shape[1], self._learnt.contributions()
        penalties = self._penalties(self._learnt.utilities() + self._offsets)
        terms += self._units[..., None] * _points(*self._levels, self._values, width)
        terms -= penalties[..., None] * _broken(*self._refusals, self._values, width)
        return terms

    def _penalties(self, utilities: Floats) -> Floats:
        return np.asarray(np.ptp(utilities, axis=1, keepdims=True) + _PENALTY_POINTS * self._units)


def obeying(draws: Floats | Singles, broken: Floats) -> Floats:
    """[voter, draw, alternative], with each alternative put below those that break fewer limits."""
    penalties = 2 * np.ptp(draws, axis=(1, 2), keepdims=True) + 1
    return np.asarray(draws - penalties * broken[:, None], np.float64)


def _joined(tables: Sequence[Floats]) -> tuple[Floats, Ints]:
    return np.concatenate(tables), starts_of(np.array([len(rows) for rows in tables]))


@kernel
def _points(levels: Floats, starts: Ints, values: Floats, width: int) -> Floats:
    """[voter, alternative, attribute]. A `width` of one adds up the attributes."""
    found = np.zeros((len(starts) - 1, len(values), width))
    for voter in range(len(found)):
        first = starts[voter]
        while first < starts[voter + 1]:
            j, last = int(levels[first, 0]), first
            while last + 1 < starts[voter + 1] and levels[last + 1, 0] == j:
                last += 1
            for a in range(len(values)):
                x, at = values[a, j], first
                while at < last and levels[at + 1, 1] <= x:
                    at += 1
                points = levels[at, 2]
                if at < last and x > levels[at, 1]:
                    share = (x - levels[at, 1]) / (levels[at + 1, 1] - levels[at, 1])
                    points += share * (levels[at + 1, 2] - points)
                found[voter, a, j % width] += points
            first = last + 1
    return found


@kernel
def _broken(refusals: Floats, starts: Ints, values: Floats, width: int) -> Floats:
    """How many limits are broken, laid out as `_points` is."""
    found = np.zeros((len(starts) - 1, len(values), width))
    for voter in range(len(found)):
        for at in range(starts[voter], starts[voter + 1]):
            j = int(refusals[at, 0])
            for a in range(len(values)):
                found[voter, a, j % width] += refusals[at, 1] <= values[a, j] <= refusals[at, 2]
    return found
