"""Arrays that grow at their end, and an index into them, for tables of millions of rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from askless_service.engine.arrays import Ints

# Up to this many new items of an index are searched by sorting only them.
_MOST_RECENT = 20_000
_POSITION_BITS = 32
# Bounds the memory of a pass over an index.
_COMPARED_AT_ONCE = 2**17


class Column:
    """`values` is a view, which a change may outdate. Room that is not used yet takes no memory.

    With a `narrow` type, it has that for as long as all its values fit exactly.
    """

    def __init__(self, dtype: DTypeLike, narrow: DTypeLike | None = None) -> None:
        self._dtype = np.dtype(dtype)
        self._room: NDArray[Any] = np.empty(0, narrow or dtype)
        self.values = self._room

    def __len__(self) -> int:
        return len(self.values)

    def extend(self, values: ArrayLike) -> None:
        values = np.asarray(values)
        start, end = len(self), len(self) + len(values)
        if end > len(self._room):
            self._move(2 * end, self._room.dtype)
        self.values = self._room[:end]
        self.put(slice(start, end), values)

    def put(self, where: Ints | slice, values: NDArray[Any]) -> None:
        """Sets some values, which unlike `values[where] = …` may widen the type."""
        # A value that does not fit is cast to another, which the comparison finds.
        with np.errstate(invalid="ignore"):
            self.values[where] = values
        if self._room.dtype != self._dtype and (self.values[where] != values).any():
            self._move(len(self._room), self._dtype)
            self.values[where] = values

    def _move(self, room: int, dtype: DTypeLike) -> None:
        self._room = np.empty(room, dtype)
        self._room[: len(self)] = self.values
        self.values = self._room[: len(self)]


class HashIndex:
    """Positions by 32-bit hashes, in 8 bytes each. Nothing is ever taken out."""

    def __init__(self) -> None:
        self._items, self._sorted = Column(np.uint64), 0

    @property
    def nbytes(self) -> int:
        return self._items.values.nbytes

    def add(self, hashes: NDArray[Any], positions: Ints) -> None:
        self._items.extend(hashes.astype(np.uint64) << _POSITION_BITS | positions.astype(np.uint64))

    def find(self, hashes: NDArray[Any]) -> tuple[Ints, Ints]:
        """For each item that has one of the hashes: which of them, and its position."""
        items, lows = self._items.values, hashes.astype(np.uint64) << _POSITION_BITS
        if len(items) - self._sorted > _MOST_RECENT:
            items.sort()
            self._sorted = len(items)
        items[self._sorted :].sort()
        which, found, mask = [], [], np.uint64(2**_POSITION_BITS - 1)
        for part in np.split(items, [self._sorted]):
            starts = np.searchsorted(part, lows)
            lengths = np.searchsorted(part, lows | mask, "right") - starts
            which.append(np.repeat(np.arange(len(lows)), lengths))
            found.append(part[ranges(starts, lengths)] & mask)
        return np.concatenate(which), np.concatenate(found).astype(np.int64)

    def repeated(self) -> Ints:
        """The hashes that several items have, ascending."""
        items, found = self._items.values, [np.zeros(0, np.uint64)]
        items.sort()
        self._sorted = len(items)
        for start in range(0, len(items), _COMPARED_AT_ONCE):
            hashes = items[start : start + _COMPARED_AT_ONCE + 1] >> _POSITION_BITS
            found.append(hashes[1:][hashes[1:] == hashes[:-1]])
        return np.unique(np.concatenate(found)).astype(np.int64)


def ranges(starts: NDArray[Any], lengths: NDArray[Any]) -> Ints:
    """The runs of consecutive numbers with these starts and lengths, one after another."""
    lengths = lengths.astype(np.int64)
    offsets: Ints = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
    return offsets + np.arange(len(offsets))
