"""Who is at least as good as whom, in sets of bits that stay closed as links are added.

In a `reach`, `reach[a, DOWN]` is the set that a is at least as good as, and `reach[a, UP]` the set
that is at least as good as a. Both hold a. Member x of a set is bit x % 64 of its word x // 64, so
the sets of a short ballot are one word each. The closure is incremental: a link visits only the
sets that gain by it.
"""

import numpy as np
from numpy.typing import NDArray

from askless_service.engine.arrays import Bytes, Ints, kernel, leaf

Sets = NDArray[np.uint64]

DOWN, UP = range(2)
_ONE = np.uint64(1)
# The lower half of every two, four and eight bits, and the lowest bit of every byte.
_TWOS, _FOURS, _EIGHTS, _BYTES = (np.uint64(2**64 // step) for step in (3, 5, 17, 255))


@leaf
def bit(member: int) -> np.uint64:
    """A member's bit, which is in the word `member >> 6`."""
    return _ONE << np.uint64(member & 63)


@leaf
def bit_count(bits: np.uint64) -> int:
    """The sum by halves of bits, which is one instruction on most CPUs."""
    bits -= bits >> _ONE & _TWOS
    bits = (bits & _FOURS) + (bits >> np.uint64(2) & _FOURS)
    return int(np.int64((bits + (bits >> np.uint64(4)) & _EIGHTS) * _BYTES >> np.uint64(56)))


@leaf
def take_lowest(bits: np.uint64, word: int) -> tuple[int, np.uint64]:
    """The lowest member among the bits of a set's word, and the other bits."""
    return 64 * word + bit_count(~bits & bits - _ONE), bits & bits - _ONE


@kernel
def unrelated(size: int) -> Sets:
    """The reach before any link."""
    reach = np.zeros((size, 2, (size + 63) >> 6), np.uint64)
    for a in range(size):
        reach[a, DOWN, a >> 6] = reach[a, UP, a >> 6] = bit(a)
    return reach


@leaf
def link(reach: Sets, a: int, b: int) -> None:
    """Makes everything at least as good as a at least as good as all that b is."""
    words = reach.shape[2]
    for word in range(words):
        raised = reach[a, UP, word] & ~reach[b, UP, word]
        while raised:
            x, raised = take_lowest(raised, word)
            for other in range(words):
                gained = reach[b, DOWN, other] & ~reach[x, DOWN, other]
                reach[x, DOWN, other] |= gained
                while gained:
                    y, gained = take_lowest(gained, other)
                    reach[y, UP, word] |= bit(x)


@leaf
def relation(reach: Sets, a: int, b: int) -> int:
    """Bit 0 says that a is at least as good as b, and bit 1 the reverse."""
    return int(reach[a, DOWN, b >> 6] & bit(b) != 0) + 2 * int(reach[a, UP, b >> 6] & bit(b) != 0)


@kernel
def relations(reach: Sets) -> Bytes:
    """The `relation` of every pair."""
    order = np.zeros((len(reach), len(reach)), np.uint8)
    for a in range(len(reach)):
        for word in range(reach.shape[2]):
            below = reach[a, DOWN, word]
            while below:
                b, below = take_lowest(below, word)
                order[a, b] |= 1
                order[b, a] |= 2
    return order


@leaf
def strictly(reach: Sets, a: int, side: int, word: int) -> np.uint64:
    """A word of the set that is worse than a, if the side is DOWN, or else better."""
    bits: np.uint64 = reach[a, side, word] & ~reach[a, 1 - side, word]
    return bits


@leaf
def equals(reach: Sets, a: int, word: int) -> np.uint64:
    """A word of the set that is as good as a."""
    bits: np.uint64 = reach[a, DOWN, word] & reach[a, UP, word]
    return bits


@leaf
def first_equal(reach: Sets, a: int) -> int:
    """The lowest member that is as good as a, which stands for all of their tier."""
    word = 0
    while not equals(reach, a, word):
        word += 1
    return take_lowest(equals(reach, a, word), word)[0]


@kernel
def covered(stated: Ints, reach: Sets) -> Sets:
    """For each alternative, the set that is worse with nothing between: the Hasse diagram.

    Each `stated` row starts with a pair, and all links were among those.
    """
    size, _, words = reach.shape
    found = np.zeros((size, words), np.uint64)
    for row in range(len(stated)):
        a, b, between = stated[row, 0], stated[row, 1], np.uint64(0)
        for word in range(words):
            between |= strictly(reach, a, DOWN, word) & strictly(reach, b, UP, word)
        if not between and strictly(reach, a, DOWN, b >> 6) & bit(b):
            leader = first_equal(reach, a)
            for word in range(words):
                found[leader, word] |= equals(reach, b, word)
    for a in range(size):
        leader = first_equal(reach, a)
        for word in range(words):
            found[a, word] = found[leader, word]
    return found


@kernel
def covers(stated: Ints, reach: Sets) -> Ints:
    """Rows (better, worse) that hold in `reach` with nothing between them, from the top down.

    Ties carry no row of their own. Instead each of their members gets the tier's rows.
    """
    size, _, words = reach.shape
    # A counting sort by depth, which is how many are better.
    below, (depths, firsts) = covered(stated, reach), np.zeros((2, size + 1), np.int64)
    for a in range(size):
        for word in range(words):
            depths[a] += bit_count(strictly(reach, a, UP, word))
        for word in range(words):
            firsts[depths[a] + 1] += bit_count(below[a, word])
    for depth in range(size):
        firsts[depth + 1] += firsts[depth]
    rows = np.empty((firsts[size], 2), np.int64)
    for a in range(size):
        for word in range(words):
            bits = below[a, word]
            while bits:
                b, bits = take_lowest(bits, word)
                rows[firsts[depths[a]], 0], rows[firsts[depths[a]], 1] = a, b
                firsts[depths[a]] += 1
    return rows
