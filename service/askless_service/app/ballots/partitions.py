"""A table's voters who have some tags, in groups by another, kept up as the table changes."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from askless_service.app.ballots.tags import unpacked
from askless_service.engine.arrays import Ints
from askless_service.engine.census import Census
from askless_service.engine.cohorts import Cohort
from askless_service.engine.columns import Column

# Rows are dealt out so many at a time, which bounds the memory that it takes.
_AT_ONCE = 2**18
# About what Python spends on a group that has no rows yet.
_GROUP_BYTES = 8000


class Voters(NamedTuple):
    """All or some of a table's voters. The two are one object where nobody has reviewed."""

    said: Census
    counted: Census


class Partition:
    """A group for each value of the tag `group_by`, of the voters who have all the tags `where`.

    The empty value stands for those who lack a tag, so without `group_by` it is the only one.
    """

    def __init__(self, whole: Voters, where: Mapping[str, str], group_by: str) -> None:
        self._whole, self._where, self._group_by = whole, dict(where), group_by
        self._numbers, self._cohorts = dict[str, int](), list[list[Cohort]]()
        # For each of the table's distinct tags the number of its group, or -1.
        self._group_of_tags = Column(np.int32)
        self._rows = self._removals = 0

    @property
    def nbytes(self) -> int:
        cohorts = sum(_GROUP_BYTES + cohort.nbytes for own in self._cohorts for cohort in own)
        return cohorts + self._group_of_tags.values.nbytes

    def follow(self, distinct: list[bytes], tags: Ints) -> dict[str, Voters]:
        """The groups that now have voters, by ascending value. Row i has `distinct[tags[i]]`."""
        whole = self._whole.said
        self._group_of_tags.extend(list(map(self._number, distinct[len(self._group_of_tags) :])))
        gone = whole.removed.values[self._removals :]
        for cohort, rows in self._dealt(gone[gone < self._rows], tags):
            cohort.dismiss(rows)
        for start in range(self._rows, len(whole), _AT_ONCE):
            for cohort, rows in self._dealt(whole.living(start, start + _AT_ONCE), tags):
                cohort.admit(rows)
        self._rows, self._removals = len(whole), len(whole.removed)
        groups = ((value, self._cohorts[number]) for value, number in sorted(self._numbers.items()))
        return {value: Voters(own[0], own[-1]) for value, own in groups if own[0].voters}

    def _number(self, packed: bytes) -> int:
        tags = unpacked(packed)
        if any(tags.get(name, "") != value for name, value in self._where.items()):
            return -1
        if (value := tags.get(self._group_by, "")) not in self._numbers:
            self._numbers[value] = len(self._cohorts)
            self._cohorts.append(list(map(Cohort, dict.fromkeys(self._whole))))
        return self._numbers[value]

    def _dealt(self, rows: Ints, tags: Ints) -> Iterable[tuple[Cohort, Ints]]:
        """Each cohort that has any of the rows, with those in their order."""
        groups = self._group_of_tags.values[tags[rows]]
        rows, groups = rows[groups >= 0], groups[groups >= 0]
        # numpy sorts narrow integers by radix, several times faster.
        order = np.argsort(groups.astype(np.min_scalar_type(len(self._cohorts))), kind="stable")
        sizes = np.bincount(groups)
        ends = np.cumsum(sizes)
        for number in np.flatnonzero(sizes):
            own = rows[order[ends[number] - sizes[number] : ends[number]]]
            yield from ((cohort, own) for cohort in self._cohorts[number])
