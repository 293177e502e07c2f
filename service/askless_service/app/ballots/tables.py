"""Profiles in a form that holds millions of voters, and follows their changes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from askless_service.app.ballots.groups import TagColumn
from askless_service.app.ballots.partitions import Partition, Voters
from askless_service.app.ballots.profiles import Profiles
from askless_service.app.ballots.tags import unpacked
from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.census import Census
from askless_service.engine.cohorts import Cohort
from askless_service.engine.columns import Column
from askless_service.engine.profile import Profile

# About what Python spends on an item of a dict whose key is a short string.
_TAGS_BYTES = 150
# A count may need two partitions: that of its `where`, and that in groups. Besides those, so many
# are kept, within so many bytes.
_MOST_PARTITIONS, _PARTITIONS_BYTES = 32, 2**25


class _Unjoined:
    """A summary: how much more often the `joined` rows were `shown` as they were `asked`."""

    def __init__(self, asked: Census, joined: Column, census: Census) -> None:
        self._asked, self._joined, self.shown = asked, joined, np.zeros(census.size)
        self._in_table = census.rows if isinstance(census, Cohort) else None
        self.nbytes = self.shown.nbytes

    def add(self, rows: Ints, ballots: Profile) -> None:
        rows = rows if self._in_table is None else self._in_table.values[rows].astype(np.int64)
        places = np.searchsorted(self._joined.values[:-1], rows)
        joined = ballots.where(found := self._joined.values[places] == rows)
        asked = replace(self._asked.take(places[found]), counts=joined.counts)
        self.shown += asked.times_shown()[0] - joined.times_shown()[0]


class BallotTable:
    """The columns of `Profiles`, with the same rows. `said` is `counted` until someone reviews."""

    def __init__(self, ids: Sequence[str]) -> None:
        self.ids, self.unfinished_sessions = ids, 0
        self.said = self.counted = Census(ids)
        self._tags, self._unfinished = Column(np.int32, np.uint8), dict[int, int]()
        self._distinct_tags, self._tags_bytes = dict[bytes, int](), 0
        self._asked, self._joined_rows = Census(ids), Column(np.int64)
        self._unjoined = partial(_Unjoined, self._asked, self._joined_rows)
        self._packed_tags = list[bytes]()
        # By `where` and `group_by`, the least recently used first.
        self._partitions = dict[tuple[frozenset[tuple[str, str]], str], Partition]()

    @classmethod
    def of(cls, profiles: Profiles) -> Self:
        table = cls(profiles.ids)
        table.add(profiles)
        return table

    def __len__(self) -> int:
        return len(self.said)

    @property
    def nbytes(self) -> int:
        ballots = sum(census.nbytes for census in {self.said, self.counted, self._asked})
        ballots += self._joined_rows.values.nbytes
        others = self._tags.values.nbytes + self._tags_bytes + 100 * len(self._unfinished)
        return ballots + others + sum(one.nbytes for one in self._partitions.values())

    @property
    def everyone(self) -> Voters:
        return Voters(self.said, self.counted)

    def add(self, profiles: Profiles) -> None:
        """Gives them the next rows."""
        first, count = len(self), len(profiles.said)
        if profiles.counted is not profiles.said and self.counted is self.said:
            self.counted = self.said.copy()
            self._partitions.clear()
        self.said.add(profiles.said)
        if self.counted is not self.said:
            self.counted.add(profiles.counted)
        tags = profiles.tags or TagColumn([b""], np.zeros(count, np.int64))
        self._tags.extend(np.array(list(map(self._number, tags.distinct)), np.int64)[tags.numbers])
        if profiles.unfinished is not None:
            rows = np.flatnonzero(profiles.unfinished)
            sessions = profiles.unfinished[rows].tolist()
            self._unfinished.update(zip((first + rows).tolist(), sessions, strict=True))
            self.unfinished_sessions += sum(sessions)
        if profiles.joined:
            self._asked.add(profiles.joined.asked)
            self._joined_rows.extend(first + profiles.joined.rows)

    def _number(self, tags: bytes) -> int:
        if tags not in self._distinct_tags:
            self._distinct_tags[tags] = len(self._distinct_tags)
            self._packed_tags.append(tags)
            self._tags_bytes += _TAGS_BYTES + len(tags)
        return self._distinct_tags[tags]

    def remove(self, rows: Ints) -> None:
        for census in {self.said, self.counted}:
            census.remove(rows)
        if self._unfinished:
            self.unfinished_sessions -= sum(self._unfinished.pop(row, 0) for row in rows.tolist())

    def groups(self, where: Mapping[str, str], group_by: str = "") -> dict[str, Voters]:
        """Those of a `Partition`. Asked for again, they cost what has changed."""
        key = frozenset(where.items()), group_by
        partition = self._partitions.pop(key, None) or Partition(self.everyone, where, group_by)
        room = _PARTITIONS_BYTES
        for age, (other, earlier) in enumerate(reversed(list(self._partitions.items()))):
            in_use = not age and other[0] == key[0] and not (other[1] and group_by)
            room -= 0 if in_use else earlier.nbytes
            if room < 0 or age >= _MOST_PARTITIONS:
                del self._partitions[other]
        groups = partition.follow(self._packed_tags, self._tags.values)
        self._partitions[key] = partition
        return groups

    def tag_names(self) -> list[str]:
        """Those that any voter has."""
        used = np.zeros(len(self._packed_tags), np.bool_)
        used[self._tags.values[self.said.alive.values]] = True
        return sorted(
            {name for at in np.flatnonzero(used) for name in unpacked(self._packed_tags[at])}
        )

    def unfinished_among(self, voters: Voters) -> int:
        """How many unfinished sessions these voters have."""
        if not isinstance(voters.said, Cohort):
            return self.unfinished_sessions
        rows, sessions = np.array(list(self._unfinished.items()), np.int64).reshape(-1, 2).T
        return int(sessions[voters.said.has(rows)].sum())

    def shown_before_joining(self, voters: Voters) -> Floats:
        """What their `counted` lacks of the times shown, as joining ballots restates them."""
        if not len(self._joined_rows):
            return np.zeros(len(self.ids))
        return voters.counted.summary(self._unjoined).shown

    def profiles(self, rows: Ints) -> Profiles:
        """Those of these rows, with their tags."""
        said = counted = self.said.take(rows)
        if self.counted is not self.said:
            counted = self.counted.take(rows)
        # Tags that only removed voters had must not be found.
        tags, distinct = self._tags.values[rows], self._packed_tags
        used = np.bincount(tags, minlength=len(distinct)) > 0
        column = TagColumn([distinct[at] for at in np.flatnonzero(used)], (used.cumsum() - 1)[tags])
        return Profiles(self.ids, said, counted, column)
