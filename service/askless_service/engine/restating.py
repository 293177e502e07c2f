"""Hard ballots written anew from their closures, so that all that say the same read the same."""

import numpy as np

from askless_service.engine.arrays import Bools, Ints, kernel, leaf
from askless_service.engine.evidence import OPEN, closed, stated_pairs
from askless_service.engine.ragged import put
from askless_service.engine.reachability import (
    DOWN,
    UP,
    Sets,
    bit_count,
    covered,
    equals,
    first_equal,
    relation,
    take_lowest,
)
from askless_service.engine.statements import (
    BELOW,
    BESIDE,
    CHOICE,
    LINK_BITS,
    LINK_MASK,
    RANKING,
    SKIP,
    TIED,
    group_end,
    localise,
    spell_out,
    statement_end,
)


@kernel
def restate(size: int, tokens: Ints, starts: Ints, wanted: Bools) -> tuple[Ints, Ints]:
    """The tokens and starts of the ballots. The statements of the `wanted` are in no set order."""
    found, new_starts, scratch = np.empty_like(tokens), np.zeros_like(starts), np.full(size, -1)
    for row in range(len(wanted)):
        ballot = tokens[starts[row] : starts[row + 1]]
        if wanted[row]:
            members, local = localise(spell_out(ballot), scratch)
            ballot = _from_closure(local, len(members))
            for at in range(len(ballot)):
                ballot[at] = members[ballot[at] >> LINK_BITS] << LINK_BITS | ballot[at] & LINK_MASK
        found = put(found, new_starts[row], ballot)
        new_starts[row + 1] = new_starts[row] + len(ballot)
    return found[: new_starts[-1]], new_starts


@leaf
def _say(said: Ints, length: int, member: int, link: int) -> int:
    said[length] = member << LINK_BITS | link
    return length + 1


@kernel
def _from_closure(tokens: Ints, size: int) -> Ints:
    """The top of the ranking as far as it is established, then the rest of the Hasse diagram."""
    stated = stated_pairs(tokens)
    reach = closed(stated, size)[0]
    below = covered(stated, reach)
    # For each that is compared and has no place yet, how many are no better. Else zero.
    loose, left, room = np.empty(size, np.int64), 0, len(tokens) + 2 * size
    for a in range(size):
        no_better = no_worse = 0
        for word in range(reach.shape[2]):
            no_better += bit_count(reach[a, DOWN, word])
            no_worse += bit_count(reach[a, UP, word])
            room += bit_count(below[a, word])
        loose[a] = no_better * (no_better + no_worse > 2)
        left += loose[a] > 0
    said, length, placed = np.empty(room, np.int64), 0, -1
    while left and length > placed:
        placed = length
        for a in range(size):
            if loose[a] == left:
                link = TIED if length > placed else BELOW if length else RANKING
                length, loose[a] = _say(said, length, a, link), 0
        left -= length - placed
    others, truncated = _unordered(tokens, reach, loose, length > 0 and loose.max() == 1)
    if truncated:
        for a in range(size):
            if loose[a]:
                length = _say(said, length, a, BESIDE if length > placed else BELOW)
    else:
        length = _say_diagram(said, length, reach, below, loose)
    return put(said, length, others)[: length + len(others)]


@leaf
def _say_diagram(said: Ints, length: int, reach: Sets, below: Sets, loose: Ints) -> int:
    """Adds a choice of each alternative over the loose ones that it covers, and their ties."""
    for a in range(len(reach)):
        start, length = length, _say(said, length, a, CHOICE)
        for word in range(reach.shape[2]):
            bits = below[a, word]
            while bits:
                b, bits = take_lowest(bits, word)
                if loose[b]:
                    length = _say(said, length, b, BESIDE if length > start + 1 else BELOW)
        start = length = start if length == start + 1 else length
        if loose[a] and first_equal(reach, a) == a:
            for word in range(reach.shape[2]):
                bits = equals(reach, a, word)
                while bits:
                    b, bits = take_lowest(bits, word)
                    length = _say(said, length, b, TIED if length > start else RANKING)
            length = start if length == start + 1 else length
    return length


@kernel
def _unordered(tokens: Ints, reach: Sets, loose: Ints, level: bool) -> tuple[Ints, bool]:
    """What the closure does not hold: choices of several, and groups left unordered, as skips.

    If the loose alternatives are `level`, and one such group has just them, it is instead reported
    as the end of a truncated ranking.
    """
    said, length, truncated, start = np.empty_like(tokens), 0, False, 0
    while start < len(tokens):
        end, kind = statement_end(tokens, start), tokens[start] & LINK_MASK
        if kind == CHOICE and group_end(tokens, start) > start + 1:
            for at in range(start, end):
                said[length], length = tokens[at], length + 1
        if kind != CHOICE and tokens[end - 1] & LINK_MASK == BESIDE:
            while group_end(tokens, start) < end:
                start = group_end(tokens, start)
            first, all_loose = length, True
            for at in range(start, end):
                a = tokens[at] >> LINK_BITS
                for other in range(start, end):
                    if relation(reach, a, tokens[other] >> LINK_BITS) == OPEN:
                        length = _say(said, length, a, BESIDE if length > first else SKIP)
                        all_loose &= loose[a] > 0
                        break
            if level and all_loose and length - first == np.count_nonzero(loose):
                length, truncated = first, True
        start = end
    return said[:length], truncated
