"""Reading a few fields of many serialised messages at once, without making an object of any.

The format is that of protobuf.dev/programming-guides/encoding. Only what this service wrote is
read so, which is well formed and has its repeated numbers packed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from google.protobuf.message import Message

from askless_service.engine.arrays import Bools, Bytes, Ints, kernel
from askless_service.engine.ragged import mixed, starts_of

_VARINT, _FIXED_64, _DELIMITED = 0, 1, 2


class Spans(NamedTuple):
    """Stretches of `data`: messages, strings or packed numbers. An absent one is (0, 0)."""

    data: Bytes
    starts: Ints
    ends: Ints

    @classmethod
    def of(cls, parts: Sequence[bytes]) -> "Spans":
        starts = starts_of(np.fromiter(map(len, parts), np.int64, len(parts)))
        return cls(np.frombuffer(b"".join(parts), np.uint8), starts[:-1], starts[1:])

    @property
    def present(self) -> Bools:
        return self.ends > 0

    def take(self, which: Ints | Bools) -> "Spans":
        return Spans(self.data, self.starts[which], self.ends[which])

    def unless(self, which: Bools, others: "Spans") -> "Spans":
        """These, but the others where `which` is set."""
        starts = np.where(which, others.starts, self.starts)
        return Spans(self.data, starts, np.where(which, others.ends, self.ends))

    def fields(self, message: type[Message], *names: str) -> list["Spans"]:
        """These fields of each message. That of a single number has its value for a start."""
        kind = message.DESCRIPTOR
        slots = np.full(max(kind.fields_by_number) + 1, -1)
        slots[[kind.fields_by_name[name].number for name in names]] = range(len(names))
        return [Spans(self.data, *found) for found in _fields(*self, slots, len(names))]

    def repeated(self, number: int) -> tuple[Ints, "Spans"]:
        """All messages in a repeated field of these messages, and first whose each is."""
        owners, starts, ends = _repeated(*self, number)
        return owners, Spans(self.data, starts, ends)

    def numbers(self) -> tuple[Ints, Ints]:
        """The packed numbers in one array, and where those of each start."""
        return _numbers(*self)

    def hashes(self, seed: int) -> Ints:
        return _hashes(*self, seed)

    def texts(self) -> list[bytes]:
        data = self.data.tobytes()
        return list(map(data.__getitem__, map(slice, self.starts.tolist(), self.ends.tolist())))


@kernel
def _varint(data: Bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] >= 128:
        value, shift, at = value | (int(data[at]) & 127) << shift, shift + 7, at + 1
    return value | (int(data[at]) & 127) << shift, at + 1


@kernel
def _field(data: Bytes, at: int) -> tuple[int, int, int]:
    """The number of the field that starts here, its value or where that starts, and its end."""
    tag, at = _varint(data, at)
    if tag & 7 != _VARINT and tag & 7 != _DELIMITED:
        return tag >> 3, at, at + (8 if tag & 7 == _FIXED_64 else 4)
    value, at = _varint(data, at)
    return (tag >> 3, value, at) if tag & 7 == _VARINT else (tag >> 3, at, at + value)


@kernel
def _fields(data: Bytes, starts: Ints, ends: Ints, slots: Ints, count: int) -> Ints:
    found = np.zeros((count, 2, len(starts)), np.int64)
    for row, at in enumerate(starts):
        while at < ends[row]:
            number, value, at = _field(data, at)
            if number < len(slots) and slots[number] >= 0:
                found[slots[number], 0, row], found[slots[number], 1, row] = value, at
    return found


@kernel
def _repeated(data: Bytes, starts: Ints, ends: Ints, wanted: int) -> tuple[Ints, Ints, Ints]:
    found, count = np.empty((3, len(data) // 2), np.int64), 0
    for row, at in enumerate(starts):
        while at < ends[row]:
            number, value, at = _field(data, at)
            if number == wanted:
                found[0, count], found[1, count], found[2, count] = row, value, at
                count += 1
    return found[0][:count], found[1][:count], found[2][:count]


@kernel
def _numbers(data: Bytes, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    found, firsts, count = np.empty(len(data), np.int64), np.zeros(len(starts) + 1, np.int64), 0
    for row, at in enumerate(starts):
        while at < ends[row]:
            found[count], at = _varint(data, at)
            count += 1
        firsts[row + 1] = count
    return found[:count], firsts


@kernel
def _hashes(data: Bytes, starts: Ints, ends: Ints, seed: int) -> Ints:
    found = np.empty(len(starts), np.int64)
    for row in range(len(starts)):
        hashed = seed
        for at in range(starts[row], ends[row]):
            hashed = mixed(hashed, int(data[at]) & 255)
        found[row] = hashed
    return found
