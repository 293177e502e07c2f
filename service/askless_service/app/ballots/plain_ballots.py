"""Reads the commonest ballots straight from a FitPriorRequest's bytes.

Through Python objects, reading 5,000 rankings takes ten times as long as fitting them. This short
cut knows only ballots of one ranking without ties, or of one choice of one alternative. On
anything else, and on any fault, it gives up, and ballots.py reads the request and names the fault.
"""

import numpy as np

from askless.v1.ballot_pb2 import UNRANKED_UNKNOWN, UNRANKED_WORSE
from askless.v1.elicitation_pb2 import FitPriorRequest
from askless_service.app.runtime.limits import BALLOT_COUNT
from askless_service.engine.arrays import Bytes, Floats, Ints, kernel
from askless_service.engine.profile import Profile
from askless_service.engine.statements import BELOW, BESIDE, CHOICE, LINK_BITS, RANKING, REST

# Protobuf's tags: a field's number, times eight, plus 2 for bytes and messages or 0 for a number.
_ALTERNATIVES, _BALLOTS = 2 * 8 + 2, 3 * 8 + 2
_COUNT, _RANKINGS, _CHOICES = 2 * 8, 3 * 8 + 2, 4 * 8 + 2
_IDS, _CHOSEN_IDS, _UNRANKED = 1 * 8 + 2, 2 * 8 + 2, 3 * 8


def plain_profile(request: FitPriorRequest) -> Profile | None:
    """The request's ballots, if all are plain and valid. Its alternatives must be checked."""
    size, ballots = len(request.alternatives), len(request.ballots)
    raw = np.frombuffer(request.SerializeToString(), np.uint8)
    tokens, starts, counts = _read(raw, size, ballots)
    if not starts[-1]:
        return None
    return Profile(size, tokens[: starts[-1]], starts, counts, np.zeros(ballots, np.bool_))


@kernel
def _field(raw: Bytes, at: int) -> tuple[int, int, int]:
    """The field at `at`: its tag, its value or where its bytes start, and where it ends.

    A tag that is not of one byte, or not of these two kinds, comes back as -1 with no more to read.
    """
    nonce, value, shift = int(np.int64(raw[at])), 0, 0
    if nonce & 0x85:
        return -1, 0, len(raw)
    while True:
        at += 1
        value |= (int(np.int64(raw[at])) & 0x7F) << shift
        shift += 7
        if raw[at] < 0x80:
            return (nonce, at + 1, at + 1 + value) if nonce & 2 else (nonce, value, at + 1)


@kernel
def _slot(raw: Bytes, table: Ints, start: int, end: int) -> int:
    """The row (start, end, number) of a hash table that holds these bytes, or is free for them."""
    hashed = 0
    for byte in raw[start:end]:
        hashed = (hashed << 7) + hashed + int(np.int64(byte))
    row = hashed * 6364136223846793005 >> 32 & (len(table) - 1)
    while table[row, 1]:
        same = table[row, 1] - table[row, 0] == end - start
        known, given = raw[table[row, 0] :], raw[start:]
        for at in range(end - start if same else 0):
            same &= known[at] == given[at]
        if same:
            break
        row = (row + 1) & (len(table) - 1)
    return row


@kernel
def _statement(raw: Bytes, table: Ints, kind: int, at: int, end: int, seen: Ints, out: Ints) -> int:
    """Writes a ranking's or a choice's tokens, and returns how many, or 0 to give up."""
    length, unranked, chosen, mark = 0, 0, -1, end
    while at < end:
        nonce, value, at = _field(raw, at)
        if nonce == _UNRANKED and kind == _RANKINGS:
            unranked = value
        elif nonce == _IDS or (nonce == _CHOSEN_IDS and kind == _CHOICES and chosen < 0):
            number = table[_slot(raw, table, value, at), 2]
            if number < 0 or (seen[number] == mark) == (nonce == _IDS):
                return 0
            seen[number] = mark
            if nonce == _IDS:
                out[length] = number << LINK_BITS | (BELOW if length else RANKING)
                length += 1
            else:
                chosen = number
        else:
            return 0
    if kind == _CHOICES:
        # The chosen one moves to the front, and the others keep their order.
        free = length - 1
        for place in range(length - 1, -1, -1):
            other = out[place] >> LINK_BITS
            if other != chosen:
                out[free] = other << LINK_BITS | (BESIDE if free > 1 else BELOW)
                free -= 1
        out[0] = chosen << LINK_BITS | CHOICE
        return length if chosen >= 0 and length > 1 else 0
    if length in (0, len(seen)) or unranked == UNRANKED_UNKNOWN:
        return length
    out[length] = len(seen) << LINK_BITS | REST
    return length + 1 if unranked == UNRANKED_WORSE else 0


@kernel
def _read(raw: Bytes, size: int, ballots: int) -> tuple[Ints, Ints, Floats]:
    """A profile's tokens, starts and counts. If it gave up, the last start is zero."""
    tokens = np.empty(len(raw) // 2, np.int64)
    starts, counts = np.zeros(ballots + 1, np.int64), np.ones(ballots)
    table, seen = np.zeros((4 << int(np.log2(size)), 3), np.int64), np.zeros(size, np.int64)
    table[:, 2] = -1
    at = number = row = 0
    while at < len(raw):
        nonce, inner, at = _field(raw, at)
        if nonce == _ALTERNATIVES:
            _, start, end = _field(raw, inner)
            free = _slot(raw, table, start, end)
            table[free, 0], table[free, 1], table[free, 2] = start, end, number
            number += 1
        elif nonce == _BALLOTS:
            length = 0
            while inner < at:
                nonce, value, inner = _field(raw, inner)
                if nonce == _COUNT and 0 < value <= BALLOT_COUNT:
                    counts[row] = value
                elif nonce in (_RANKINGS, _CHOICES) and not length:
                    length = (
                        _statement(raw, table, nonce, value, inner, seen, tokens[starts[row] :])
                        or -1
                    )
                else:
                    length = -1
            if length <= 0:
                break
            starts[row + 1], row = starts[row] + length, row + 1
    return tokens, starts, counts
