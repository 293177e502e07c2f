"""How often each alternative was listed, shown and compared, from a Profile's flat arrays."""

from typing import Protocol

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel, leaf
from askless_service.engine.statements import (
    BELOW,
    BESIDE,
    CHOICE,
    LINK_BITS,
    LINK_MASK,
    REST,
    SKIP,
    statement_end,
)


class Shown(Protocol):
    """What a Profile tells of its questions, and a summary of a larger one can too."""

    @property
    def size(self) -> int: ...

    @property
    def voters(self) -> float: ...

    def times_shown(self) -> tuple[Floats, float]: ...


@kernel
def voters_listing(size: int, tokens: Ints, starts: Ints, counts: Floats) -> Floats:
    """For each alternative, the voters who list it."""
    voters, last_row = np.zeros(size), np.full(size, -1)
    for row in range(len(counts)):
        for token in tokens[starts[row] : starts[row + 1]]:
            if token & LINK_MASK != REST and last_row[token >> LINK_BITS] != row:
                last_row[token >> LINK_BITS] = row
                voters[token >> LINK_BITS] += counts[row]
    return voters


@kernel
def times_shown(size: int, tokens: Ints, starts: Ints, counts: Floats) -> tuple[Floats, float]:
    """For each alternative the questions and written rankings that had it, and their number."""
    shown, rests, questions = np.zeros(size), np.zeros(size + 1), 0.0
    for row, count in enumerate(counts):
        ballot, start = tokens[starts[row] : starts[row + 1]], 0
        while start < len(ballot):
            end = statement_end(ballot, start)
            rest = ballot[end - 1] >> LINK_BITS if ballot[end - 1] & LINK_MASK == REST else 0
            rests[rest] += count
            questions += count
            worst, after = _worst_picked(ballot, start, end)
            for token in ballot[start : end - (rest > 0)]:
                listed = token >> LINK_BITS
                shown[listed] += count * (listed >= rest and listed != worst)
            if worst >= 0:
                shown[worst] += count
            start = after
    for alternative in range(size - 1, -1, -1):
        rests[alternative] += rests[alternative + 1]
        shown[alternative] += rests[alternative + 1]
    return shown, questions


@leaf
def _worst_picked(ballot: Ints, start: int, end: int) -> tuple[int, int]:
    """The worst of a choice's screen or -1, and where the statements of that screen end.

    A pick of the worst follows the choice as pairs, in which each of the middle beats it.
    """
    if ballot[start] & LINK_MASK != CHOICE or end + 2 > len(ballot):
        return -1, end
    worst, after = ballot[end + 1], end
    for token in ballot[start + 1 : end]:
        if token >> LINK_BITS == worst >> LINK_BITS:
            continue
        middle = token >> LINK_BITS << LINK_BITS | CHOICE
        if after + 2 > len(ballot) or ballot[after] != middle or ballot[after + 1] != worst:
            return -1, end
        after += 2
    fits = end - start > 2 and after > end and statement_end(ballot, after - 2) == after
    return (worst >> LINK_BITS, after) if fits else (-1, end)


@kernel
def times_compared(size: int, tokens: Ints, starts: Ints, counts: Floats) -> Floats:
    """For each alternative, a sum of counts that is positive if some statement compares it."""
    found, rests, start = np.zeros(size), np.zeros(size + 1), 0
    for row, count in enumerate(counts):
        while start < starts[row + 1]:
            end, kind, compares = statement_end(tokens, start), tokens[start] & LINK_MASK, False
            for token in tokens[start + 1 : start + 2 if kind == CHOICE else end]:
                link = token & LINK_MASK
                compares |= BELOW <= link != BESIDE and (link != REST or token >> LINK_BITS > 1)
            for token in tokens[start : end if compares and kind != SKIP else start]:
                if token & LINK_MASK == REST:
                    rests[token >> LINK_BITS] += count
                else:
                    found[token >> LINK_BITS] += count
            start = end
    for alternative in range(size - 1, -1, -1):
        rests[alternative] += rests[alternative + 1]
        found[alternative] += rests[alternative + 1]
    return found
