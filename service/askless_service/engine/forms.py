"""A census's distinct ballots, and samples of them that depend on those ballots alone.

The method is threshold sampling (Duffield, Lund and Thorup, "Learn more, sample less", 2005), with
a hash of each ballot's normal form as its lot. A form that n voters cast is kept if n / lot reaches
the threshold, and then stands for max(n, threshold) voters. So one more ballot seldom changes the
sample, and no order of the ballots ever does.
"""

import weakref
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints
from askless_service.engine.canonical import normalised, numbering
from askless_service.engine.census import Census
from askless_service.engine.columns import Column
from askless_service.engine.profile import Profile

# Up to this many voters, nothing is gained by sampling or by keeping sums. Nor is it past this many
# alternatives, where the squares of the list outweigh the ballots.
_FEW_VOTERS, _MOST_ALTERNATIVES = 1000, 1000
# A threshold is a power of this root of two, so that it seldom moves as a poll grows.
_STEPS_IN_A_DOUBLING = 4
# More than any form reaches: its lot has 52 bits, and its count at most 64.
_LEVELS = 2**10
# However long the ballots are, a sample has about this many.
_FEWEST_FORMS = 200
# These bound the memory that sampling and merging take on top of the forms' own.
_FORMS_AT_ONCE, _MOST_UNMERGED = 2**18, 2**20


def is_large(census: Census) -> bool:
    """Whether it is better summed up and sampled than read whole."""
    return census.voters > _FEW_VOTERS and census.size <= _MOST_ALTERNATIVES


class FormSample(NamedTuple):
    """Each of the `ballots` stands for at least `unit` voters, which is one if none is left out."""

    ballots: Profile
    unit: float


class Forms:
    """A summary of a census: for each normal form, its voters and one row that has it."""

    def __init__(self, census: Census) -> None:
        self._census = weakref.proxy(census)
        by_id = np.array(sorted(range(census.size), key=census.ids.__getitem__), np.int64)
        self._numbers = numbering(by_id, census.size)
        self._hashes, self._counts = Column(np.int64), Column(np.float64)
        self._rows, self._lengths = Column(np.int32), Column(np.int32)
        # So many of the first are distinct, and in the order of their hashes.
        self._merged = 0

    @property
    def _columns(self) -> tuple[Column, ...]:
        return self._hashes, self._counts, self._rows, self._lengths

    @property
    def nbytes(self) -> int:
        return sum(column.values.nbytes for column in self._columns)

    def add(self, rows: Ints, ballots: Profile) -> None:
        normal = normalised(ballots.renumbered(self._numbers))
        hashes, counts, known = normal.hashes(), ballots.counts, self._hashes.values[: self._merged]
        places = np.searchsorted(known, hashes)
        old = places < len(known)
        old[old] = known[places[old]] == hashes[old]
        np.add.at(self._counts.values, places[old], counts[old])
        parts = hashes, counts, rows, np.diff(normal.starts)
        for column, values in zip(self._columns, parts, strict=True):
            column.extend(values[~old])
        if len(self._hashes) - self._merged > _MOST_UNMERGED:
            self._merge()

    @property
    def rows(self) -> Ints:
        """For each form, a row of the census that has or had it."""
        self._merge()
        return self._rows.values

    def sample(self, tokens: float, wanted: Bools | None = None) -> FormSample:
        """Of the `wanted` forms or of all, at most about so many tokens' worth."""
        self._merge()
        levels, counts = np.empty(len(self._counts), np.int16), self._counts.values
        forms, lengths = np.zeros((2, _LEVELS))
        for start in range(0, len(counts), _FORMS_AT_ONCE):
            some = slice(start, start + _FORMS_AT_ONCE)
            own = counts[some] if wanted is None else counts[some] * wanted[some]
            levels[some] = level = _levels(self._hashes.values[some], own)
            forms += np.bincount(level, minlength=len(forms))
            lengths += np.bincount(level, self._lengths.values[some], len(forms))
        forms, lengths = (np.cumsum(one[:0:-1])[::-1] for one in (forms, lengths))
        too_long, enough = (lengths > tokens).sum(), (forms >= _FEWEST_FORMS).sum()
        least = max(min(too_long, enough - 1), 0)
        kept, unit = np.flatnonzero(levels > least), 2 ** (least / _STEPS_IN_A_DOUBLING)
        ballots = self._census.take(self._rows.values[kept])
        return FormSample(replace(ballots, counts=np.maximum(counts[kept], unit)), float(unit))

    def _merge(self) -> None:
        """Sorts the new forms in among the others, a column at a time to spare memory."""
        if (done := self._merged) == len(self._hashes):
            return
        order = np.argsort(self._hashes.values[done:])
        hashes = self._hashes.values[done:][order]
        firsts = np.flatnonzero(np.append(True, hashes[1:] != hashes[:-1]))
        places = np.searchsorted(self._hashes.values[:done], hashes[firsts]) if done else None
        del hashes
        for column in self._columns:
            new = column.values[done:][order]
            new = np.add.reduceat(new, firsts) if column is self._counts else new[firsts]
            column.values = column.values[: done + len(new)]
            column.values[:] = (
                new if places is None else np.insert(column.values[:done], places, new)
            )
        self._merged = len(self._hashes)


def _levels(hashes: Ints, counts: Floats) -> Ints:
    """How many thresholds each form reaches: none if nobody casts it, else at least the first."""
    lots = ((hashes & 2**52 - 1) + 1) / 2**52
    levels = _STEPS_IN_A_DOUBLING * np.log2(np.maximum(counts, 1) / lots)
    return (levels.astype(np.int64) + 1) * (counts > 0)
