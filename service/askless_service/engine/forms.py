"""A census's distinct ballots, and samples of them that depend on those ballots alone.

The method is threshold sampling (Duffield, Lund and Thorup, "Learn more, sample less", 2005), with
a hash of each ballot's normal form as its lot. A form that n voters cast is kept if n / lot reaches
the threshold, and then stands for max(n, threshold) voters. So one more ballot seldom changes the
sample, and no order of the ballots ever does.
"""

import weakref
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from askless_service.engine.arrays import Bools, Ints, kernel, leaf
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
# Forms are added up once so many wait, which bounds the memory that it takes. New ones stay in a
# short run of their own, as merging costs a pass over all the others.
_MOST_WAITING, _MOST_RECENT = 2**19, 2**15
_LOT_BITS = 52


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
        self._hashes, self._counts = Column(np.int64), Column(np.float64, np.float32)
        self._rows, self._lengths = Column(np.int32), Column(np.int32, np.uint8)
        # Up to `_distinct` no form comes twice. Both runs of those, before and after `_merged`, are
        # in the order of their hashes.
        self._merged = self._distinct = 0

    @property
    def _columns(self) -> tuple[Column, ...]:
        return self._hashes, self._counts, self._rows, self._lengths

    @property
    def nbytes(self) -> int:
        return sum(column.values.nbytes for column in self._columns)

    def add(self, rows: Ints, ballots: Profile) -> None:
        normal = normalised(ballots.renumbered(self._numbers))
        parts = normal.hashes(), ballots.counts, rows, np.diff(normal.starts)
        for column, values in zip(self._columns, parts, strict=True):
            column.extend(values)
        if len(self._hashes) - self._distinct > _MOST_WAITING:
            self._add_up()

    def cast(self, wanted: Bools | None = None) -> int:
        """How many forms anyone casts, in the `wanted` rows of the census or in all."""
        self._add_up()
        return _count_cast(self._counts.values, self._rows.values, self._mask(wanted))

    def sample(self, tokens: float, wanted: Bools | None = None) -> FormSample:
        """Of the `wanted` rows of the census or of all, at most about so many tokens' worth.

        Rows of the same form must be wanted alike.
        """
        self._add_up()
        hashes, counts, rows, lengths = (column.values for column in self._columns)
        kept, least = _sampled(hashes, counts, rows, lengths, self._mask(wanted), float(tokens))
        kept, unit = kept[np.argsort(hashes[kept])], 2 ** (least / _STEPS_IN_A_DOUBLING)
        voters = np.maximum(counts[kept].astype(float), unit)
        return FormSample(replace(self._census.take(rows[kept]), counts=voters), float(unit))

    def batches(self, tokens: int) -> Iterator[Profile]:
        """A ballot of each form with all its voters, about so many tokens at a time.

        Their order and their batches depend on the forms alone.
        """
        self._add_up()
        hashes, counts, rows, lengths = (column.values for column in self._columns)
        # The hashes are two ascending runs, which a stable sort merges in one pass.
        order = np.argsort(hashes, kind="stable").astype(np.int32)
        order = order[counts[order] > 0]
        most = max(tokens * len(order) // max(int(lengths.sum(where=counts > 0)), 1), 1)
        for first in range(0, len(order), most):
            some = order[first : first + most]
            yield replace(self._census.take(rows[some]), counts=counts[some].astype(float))

    def _mask(self, wanted: Bools | None) -> Bools:
        if wanted is not None and len(wanted) != len(self._census):
            raise ValueError("wanted needs one value for each row of the census")
        return np.ones(len(self._census), np.bool_) if wanted is None else wanted

    def _add_up(self) -> None:
        """Leaves each form once, a column at a time to spare memory."""
        if self._distinct == len(self._hashes):
            return
        done, known = self._merged, self._hashes.values[: self._merged]
        order = done + np.argsort(self._hashes.values[done:])
        hashes = self._hashes.values[order]
        firsts = np.flatnonzero(np.append(True, hashes[1:] != hashes[:-1]))
        counts = np.add.reduceat(self._counts.values[order], firsts, dtype=float)
        hashes, order = hashes[firsts], order[firsts]
        places = np.searchsorted(known, hashes)
        old = places < done
        old[old] = known[places[old]] == hashes[old]
        self._counts.put(places[old], self._counts.values[places[old]] + counts[old])
        self._counts.put(order, counts)
        order, places = order[~old], places[~old]
        self._distinct = done + len(order)
        if len(order) > _MOST_RECENT:
            self._merged = self._distinct
        else:
            places[:] = done
        for column in self._columns:
            new = column.values[order]
            column.values = column.values[: self._distinct]
            _insert(column.values, places, new)


@leaf
def _insert(values: NDArray[Any], places: Ints, new: NDArray[Any]) -> None:
    """As `np.insert` at ascending places, but within `values`, whose last `len(new)` are free."""
    end = len(values) - len(new)
    for at in range(len(new) - 1, -1, -1):
        for source in range(end - 1, places[at] - 1, -1):
            values[source + at + 1] = values[source]
        values[places[at] + at], end = new[at], places[at]


@leaf
def _level(hashed: int, count: float) -> int:
    """How many thresholds a form reaches, which is at least the first."""
    return int(_STEPS_IN_A_DOUBLING * np.log2(max(count, 1.0) / _lot(hashed))) + 1


@leaf
def _lot(hashed: int) -> float:
    return ((hashed & (1 << _LOT_BITS) - 1) + 1) / (1 << _LOT_BITS)


@leaf
def _count_cast(counts: NDArray[Any], rows: NDArray[Any], wanted: Bools) -> int:
    found = 0
    for at in range(len(counts)):
        found += (counts[at] > 0) & wanted[rows[at]]
    return found


@kernel
def _sampled(
    hashes: Ints,
    counts: NDArray[Any],
    rows: NDArray[Any],
    lengths: NDArray[Any],
    wanted: Bools,
    tokens: float,
) -> tuple[Ints, int]:
    """The wanted forms above the lowest level that leaves few enough tokens, and that level.

    The level rises during the one pass, so that most forms are passed over after one product.
    """
    forms, lengths_at = np.zeros((2, _LEVELS), np.int64)
    met, count = np.empty(len(hashes), np.int64), 0
    least = forms_above = tokens_above = 0
    # A step under the threshold, to be safe from rounding.
    near = 0.0
    for at in range(len(hashes)):
        voters = np.float64(counts[at])
        if max(voters, 1.0) < near * _lot(hashes[at]) or voters <= 0 or not wanted[rows[at]]:
            continue
        level = _level(hashes[at], voters)
        if level <= least:
            continue
        met[count], count = at, count + 1
        forms[level], lengths_at[level] = forms[level] + 1, lengths_at[level] + lengths[at]
        forms_above, tokens_above = forms_above + 1, tokens_above + lengths[at]
        while tokens_above > tokens and forms_above - forms[least + 1] >= _FEWEST_FORMS:
            near, least = 2.0 ** (least / _STEPS_IN_A_DOUBLING), least + 1
            forms_above, tokens_above = forms_above - forms[least], tokens_above - lengths_at[least]
    kept, found = np.empty(count, np.int64), 0
    for at in met[:count]:
        kept[found] = at
        found += _level(hashes[at], np.float64(counts[at])) > least
    return kept[:found], least
