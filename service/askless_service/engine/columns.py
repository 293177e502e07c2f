"""Arrays that grow at their end, and an index into them, for tables of millions of rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from askless_service.engine.arrays import Ints

# Up to this many new items of an index are searched by sorting only them.
_MOST_RECENT = 20_000
_POSITION_BITS = 32


class Column:
    """`values` is a view, which `extend` may outdate. Room that is not used yet takes no memory."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._room: NDArray[Any] = np.empty(0, dtype)
        self.values = self._room

    def __len__(self) -> int:
        return len(self.values)

    def extend(self, values: ArrayLike) -> None:
        values = np.asarray(values)
        start, end = len(self), len(self) + len(values)
        if end > len(self._room):
            self._room = np.empty(2 * end, self._room.dtype)
            self._room[:start] = self.values
        self.values = self._room[:end]
        self.values[start:] = values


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


def ranges(starts: NDArray[Any], lengths: NDArray[Any]) -> Ints:
    """The runs of consecutive numbers with these starts and lengths, one after another."""
    lengths = lengths.astype(np.int64)
    offsets: Ints = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
    return offsets + np.arange(len(offsets))
