"""Voters by their tags: who has which, the groups of one tag, and weights for those groups."""

import math
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from askless_service.app.ballots.tags import unpacked
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import InvalidError, quote
from askless_service.engine.arrays import Bools, Floats, Ints

# Counts take scores within rounding of each other for a tie, so a smaller share would be lost.
_LEAST_SHARE = 1e-6


@dataclass(frozen=True)
class Groups:
    """Row i is in the group `values[numbers[i]]` of the tag `name`.

    The values ascend. The first is always the empty one, of those who lack the tag.
    """

    name: str
    values: list[str]
    numbers: Ints

    def voters(self, counts: Floats) -> Floats:
        """The size of each group, where row i stands for `counts[i]` voters."""
        return np.bincount(self.numbers, counts, len(self.values)).astype(np.float64)


@dataclass(frozen=True)
class TagColumn:
    """Row i has the packed tags `distinct[numbers[i]]`."""

    distinct: Sequence[bytes]
    numbers: Ints

    def take(self, rows: Ints | Bools) -> "TagColumn":
        return TagColumn(self.distinct, self.numbers[rows])

    def names(self) -> list[str]:
        return sorted({name for tags in self.distinct for name in unpacked(tags)})

    def grouped_by(self, name: str) -> Groups:
        """The groups that have any rows."""
        used = np.flatnonzero(np.bincount(self.numbers)).tolist()
        own = [unpacked(self.distinct[at]).get(name, "") for at in used]
        values = sorted({"", *own})
        positions = {value: at for at, value in enumerate(values)}
        numbers = np.zeros(len(self.distinct), np.int64)
        numbers[used] = [positions[value] for value in own]
        return Groups(name, values, numbers[self.numbers])


class TagColumnBuilder:
    def __init__(self) -> None:
        self._known, self._numbers = dict[bytes, int](), array("q")

    def add(self, tags: bytes) -> None:
        """The next row's packed tags, such as a StoredBallot has."""
        self._numbers.append(self._known.setdefault(tags, len(self._known)))

    def build(self) -> TagColumn:
        return TagColumn(list(self._known), np.array(self._numbers, np.int64))


def check_grouping(group_by: str, group_weights: Mapping[str, float]) -> None:
    """Refuses what is wrong with a request's two fields, whatever the ballots."""
    limits.check_size("group_by", len(group_by.encode()), limits.TAG_BYTES, "bytes")
    if not group_weights:
        return
    if not group_by:
        raise InvalidError("group_weights", "needs group_by")
    limits.check_size("group_weights", len(group_weights), limits.TAG_VALUES + 1, "values")
    for value, weight in sorted(group_weights.items()):
        if not (math.isfinite(weight) and weight >= 0):
            problem = f"that of {quote(value)} must be finite and not negative, but is {weight}"
            raise InvalidError("group_weights", problem)
    if not (greatest := max(group_weights.values())):
        raise InvalidError("group_weights", "must not all be 0")
    for value, weight in sorted(group_weights.items()):
        if weight and weight / greatest < _LEAST_SHARE:
            problem = f"that of {quote(value)} is under a millionth of the greatest"
            raise InvalidError("group_weights", f"{problem}, which is too small to count")


def voter_weights(groups: Groups, group_weights: Mapping[str, float], counts: Floats) -> Floats:
    """The rows' `counts`, scaled within each group so that the groups have these shares.

    This is post-stratification. The shares may be in any unit, and a group without one gets none.
    The weights add up to the voters of the groups that have a share. InvalidError names
    `group_by` or `group_weights`.
    """
    check_grouping(groups.name, group_weights)
    sizes, shares = groups.voters(counts), np.zeros(len(groups.values))
    positions = {value: at for at, value in enumerate(groups.values) if sizes[at]}
    for value, weight in sorted(group_weights.items()):
        if value in positions:
            shares[positions[value]] = weight
        elif weight:
            problem = f"no voter who is counted has {quote(value)} for {quote(groups.name)}"
            raise InvalidError("group_weights", problem)
    shares /= shares.max()
    shares *= sizes[shares > 0].sum() / shares.sum()
    return np.asarray(counts * (shares / np.where(sizes > 0, sizes, 1))[groups.numbers])
