"""A profile of millions of ballots, which come and go, in a fraction of a Profile's memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from askless_service.engine.arrays import Ints, kernel
from askless_service.engine.columns import Column
from askless_service.engine.profile import Profile
from askless_service.engine.statements import LINK_BITS, LINK_MASK

# Ballots are worked on in batches of at most so many tokens, ballots × alternatives, and ballots.
_BATCH_TOKENS, _BATCH_CELLS, _BATCH_BALLOTS = 200_000, 5_000_000, 50_000
_FLAGS = ("fallible", "elicited")


class Summary(Protocol):
    """Something worked out from ballots, which must not depend on the order of their changes.

    Its kind makes an empty one, given the census.
    """

    @property
    def nbytes(self) -> int: ...

    def add(self, rows: Ints, ballots: Profile) -> None:
        """Takes in the ballots of these rows. Those that have gone come with negative counts.

        Those that came and went since the last call come with none, so that every row is seen.
        """


_Summary = TypeVar("_Summary", bound=Summary)


class _Followed(NamedTuple):
    """A summary, and how many rows and removals it has taken in."""

    summary: Any
    rows: int
    removals: int


class Census:
    """Ballots by row, with whole counts. One that is removed keeps its row, but is not `alive`."""

    def __init__(self, ids: Sequence[str]) -> None:
        self.ids, self.size, self.voters = ids, len(ids), 0.0
        self._tokens = Column(np.min_scalar_type(self.size << LINK_BITS | LINK_MASK))
        self._starts, self._counts = Column(np.int64, np.int32), Column(np.float64, np.uint8)
        self._flags = {name: Column(np.bool_) for name in _FLAGS}
        self.alive, self.removed = Column(np.bool_), Column(np.int64)
        self._summaries: dict[object, _Followed] = {}
        self._starts.extend([0])

    @classmethod
    def of(cls, profile: Profile, ids: Sequence[str]) -> Self:
        census = cls(ids)
        census.add(profile)
        return census

    def copy(self) -> Self:
        other = type(self)(self.ids)
        for _, ballots in self.batches(np.arange(len(self))):
            other.add(ballots)
        other.remove(self.removed.values)
        return other

    def __len__(self) -> int:
        return len(self.alive)

    @property
    def nbytes(self) -> int:
        own = self._tokens, self._starts, self._counts, self.alive, self.removed
        columns = sum(column.values.nbytes for column in (*own, *self._flags.values()))
        return columns + sum(int(one.summary.nbytes) for one in self._summaries.values())

    def add(self, ballots: Profile) -> None:
        """Gives them the next rows."""
        self._starts.extend(ballots.starts[1:] + len(self._tokens))
        self._tokens.extend(ballots.tokens)
        self._counts.extend(ballots.counts)
        self.alive.extend(np.ones(len(ballots), np.bool_))
        for name, column in self._flags.items():
            column.extend(getattr(ballots, name))
        self.voters += ballots.voters

    def remove(self, rows: Ints) -> None:
        """Each must be alive."""
        self.alive.values[rows] = False
        self.removed.extend(rows)
        self.voters -= float(self._counts.values[rows].sum())

    def living(self, start: int = 0, end: int | None = None) -> Ints:
        return start + np.flatnonzero(self.alive.values[start:end])

    def drawn(self, most: int, rng: np.random.Generator) -> Ints:
        """So many living rows at random, or all, ascending. It spares listing millions of them."""
        gone = np.sort(self.removed.values)
        if (living := len(self) - len(gone)) <= most:
            return self.living()
        places = np.sort(rng.choice(living, most, replace=False))
        return places + np.searchsorted(gone - np.arange(len(gone)), places, "right")

    def lengths(self) -> NDArray[Any]:
        """How many tokens each row has."""
        return np.diff(self._starts.values)

    def take(self, rows: Ints) -> Profile:
        """The ballots of these rows, whether alive or not."""
        rows = np.ascontiguousarray(rows, np.int64)
        tokens, starts = _taken(self._tokens.values, self._starts.values, rows)
        flags = {name: column.values[rows] for name, column in self._flags.items()}
        return Profile(self.size, tokens, starts, self._counts.values[rows].astype(float), **flags)

    def profile(self) -> Profile:
        """All that are alive."""
        return self.take(self.living())

    def batches(self, rows: Ints) -> Iterator[tuple[Ints, Profile]]:
        """These rows and their ballots, few enough at a time to work on."""
        return ((some, self.take(some)) for some in self._batches(rows))

    def _batches(self, rows: Ints) -> Iterator[Ints]:
        starts = self._starts.values
        most = max(min(_BATCH_CELLS // max(self.size, 1), _BATCH_BALLOTS), 1)
        for first in range(0, len(rows), most):
            some = np.ascontiguousarray(rows[first : first + most], np.int64)
            parts = np.cumsum(starts[some + 1] - starts[some]) // _BATCH_TOKENS
            for start, end in pairwise([0, *np.flatnonzero(np.diff(parts)) + 1, len(some)]):
                if end > start:
                    yield some[start:end]

    def forget(self, kind: type[Summary]) -> None:
        """Has that summary made anew, when it is next asked for."""
        self._summaries.pop(kind, None)

    def summary(self, kind: Callable[["Census"], _Summary]) -> _Summary:
        """That of the ballots as they now are. After the first call, it costs what has changed."""
        # It is out while it changes, so that an error leaves none half changed.
        followed = self._summaries.pop(kind, None) or _Followed(kind(self), 0, 0)
        summary: _Summary = followed.summary
        gone = self.removed.values[followed.removals :]
        for rows, ballots in self.batches(gone[gone < followed.rows]):
            summary.add(rows, replace(ballots, counts=-ballots.counts))
        for first in range(followed.rows, len(self), _BATCH_BALLOTS):
            new = np.arange(first, min(first + _BATCH_BALLOTS, len(self)))
            for rows, ballots in self.batches(new):
                summary.add(rows, replace(ballots, counts=ballots.counts * self.alive.values[rows]))
        self._summaries[kind] = _Followed(summary, len(self), len(self.removed))
        return summary


@kernel
def _taken(tokens: NDArray[Any], starts: NDArray[Any], rows: Ints) -> tuple[Ints, Ints]:
    """The tokens and starts of these rows, from columns of any width."""
    firsts = np.zeros(len(rows) + 1, np.int64)
    for at, row in enumerate(rows):
        firsts[at + 1] = firsts[at] + starts[row + 1] - starts[row]
    found = np.empty(firsts[-1], np.int64)
    for at, row in enumerate(rows):
        source, target = tokens[starts[row] : starts[row + 1]], found[firsts[at] :]
        for offset in range(len(source)):
            target[offset] = source[offset]
    return found, firsts
