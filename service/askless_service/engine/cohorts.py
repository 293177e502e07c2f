"""Some of a census's voters, counted as a census of their own without a copy of their ballots."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from askless_service.engine.arrays import Bools, Ints
from askless_service.engine.census import Census
from askless_service.engine.columns import Column
from askless_service.engine.profile import Profile


class Cohort(Census):
    """Its row i is row `rows[i]` of the whole. It changes by `admit` and `dismiss` alone."""

    def __init__(self, whole: Census) -> None:
        super().__init__(whole.ids)
        self._whole, self.rows = whole, Column(np.int32)

    @property
    def nbytes(self) -> int:
        return super().nbytes + self.rows.values.nbytes

    def admit(self, rows: Ints) -> None:
        """Takes in living rows of the whole, which ascend from after the last that it has."""
        self.rows.extend(rows)
        self.alive.extend(np.ones(len(rows), np.bool_))
        self.voters += float(self._whole._counts.values[rows].sum())

    def dismiss(self, rows: Ints) -> None:
        """Removes rows of the whole that it has taken in."""
        self.alive.values[own := self._places(rows)] = False
        self.removed.extend(own)
        self.voters -= float(self._whole._counts.values[rows].sum())

    def has(self, rows: Ints) -> Bools:
        """Which of these rows of the whole it has taken in."""
        found = (own := self._places(rows)) < len(self)
        found[found] = self.rows.values[own[found]] == rows[found]
        return found

    def lengths(self) -> NDArray[Any]:
        return np.asarray(self._whole.lengths()[self.rows.values])

    def take(self, rows: Ints) -> Profile:
        return self._whole.take(self.rows.values[rows].astype(np.int64))

    def _batches(self, rows: Ints) -> Iterator[Ints]:
        start = 0
        for some in self._whole._batches(self.rows.values[rows]):
            yield rows[start : (start := start + len(some))]

    def _places(self, rows: Ints) -> Ints:
        # Rows of another type would have numpy convert the whole column.
        return np.searchsorted(self.rows.values, rows.astype(np.int32))
