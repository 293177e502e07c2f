"""Profiles in a form that holds millions of voters, and follows their changes."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from askless_service.app.ballots.groups import TagColumn
from askless_service.app.ballots.profiles import Profiles
from askless_service.engine.arrays import Bools, Floats, Ints
from askless_service.engine.census import Census
from askless_service.engine.columns import Column

# About what Python spends on an item of a dict whose key is a short string.
_TAGS_BYTES = 150


class BallotTable:
    """The columns of `Profiles`, with the same rows. `said` is `counted` until someone reviews."""

    def __init__(self, ids: Sequence[str]) -> None:
        self.ids, self.unfinished_sessions = ids, 0
        self.said = self.counted = Census(ids)
        self._tags, self._unfinished = Column(np.int32), dict[int, int]()
        self._distinct_tags, self._tags_bytes = dict[bytes, int](), 0
        self._asked, self._joined_rows = Census(ids), Column(np.int64)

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
        return ballots + others

    def add(self, profiles: Profiles) -> None:
        """Gives them the next rows."""
        first, count = len(self), len(profiles.said)
        if profiles.counted is not profiles.said and self.counted is self.said:
            self.counted = self.said.copy()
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
            self._tags_bytes += _TAGS_BYTES + len(tags)
        return self._distinct_tags[tags]

    def remove(self, rows: Ints) -> None:
        for census in {self.said, self.counted}:
            census.remove(rows)
        if self._unfinished:
            self.unfinished_sessions -= sum(self._unfinished.pop(row, 0) for row in rows.tolist())

    def shown_before_joining(self, among: Ints | Bools | None = None) -> Floats:
        """What `counted` lacks of the times shown, as joining a voter's ballots restates them.

        It is for all voters, or for those that `among` picks of the rows that are alive.
        """
        rows, lacking = self._joined_rows.values, np.zeros(len(self.ids))
        wanted = self.said.alive.values[rows]
        if among is not None and wanted.any():
            wanted &= np.isin(rows, self.said.living()[among])
        for _, asked in self._asked.batches(np.flatnonzero(wanted)):
            lacking += asked.times_shown()[0]
        for _, counted in self.counted.batches(rows[wanted]):
            lacking -= counted.times_shown()[0]
        return lacking

    def profiles(self, rows: Ints | None = None) -> Profiles:
        """Those of these rows, which ascend, or of all that are alive."""
        rows = self.said.living() if rows is None else rows
        said = counted = self.said.take(rows)
        if self.counted is not self.said:
            counted = self.counted.take(rows)
        # Tags that only removed voters had must not be found.
        tags, distinct = self._tags.values[rows], list(self._distinct_tags)
        used = np.bincount(tags, minlength=len(distinct)) > 0
        column = TagColumn([distinct[at] for at in np.flatnonzero(used)], (used.cumsum() - 1)[tags])
        unfinished = None
        if self._unfinished:
            unfinished = np.zeros(len(self), np.int64)
            unfinished[list(self._unfinished)] = list(self._unfinished.values())
            unfinished = unfinished[rows]
        return Profiles(self.ids, said, counted, column, unfinished)
