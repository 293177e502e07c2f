"""Looks ahead to the end of a sort, once few rankings are left.

The most even pair teaches most now, but can leave only lopsided pairs for later. Open pairs link
the alternatives into blocks that are sorted apart, so it is enough that one block is nearly done.
A set of its rankings is a bit mask.

A first session waits for these kernels to compile, so they use few of numpy's functions.
"""

import numpy as np

from askless_service.engine.arrays import Bools, Bytes, Floats, Ints, kernel
from askless_service.engine.evidence import BETTER, EQUAL, OPEN, WORSE

_MOST_RANKINGS = 62
_FITTING_ROUNDS = 6
# How many of the most even pairs are tried: for the next question, and for each one after it.
_TRIED_FIRST, _TRIED_LATER = 4, 2
# Enough for most searches. It is not a power of two, which would hash bit masks badly.
_FIRST_SLOTS = 500


@kernel
def plan(
    order: Bytes, askable: Bools, firsts: Ints, seconds: Ints, chances: Floats, evenest: int
) -> int:
    """Of all open pairs, the one that sorts the block of pair `evenest` in fewest questions.

    That pair itself if the block has too many rankings, or a tie or a skip in it.
    """
    places = _rankings(order, askable, firsts[evenest])
    if len(places) < 4:
        return evenest
    # The pairs inside the block, and for each the rankings that agree with it.
    inside, agreeing, count = np.empty(len(firsts), np.int64), np.empty(len(firsts), np.int64), 0
    for at in range(len(firsts)):
        inside[count], agreeing[count] = at, 0
        for row in range(len(places)):
            agreeing[count] |= np.int64(places[row, firsts[at]] < places[row, seconds[at]]) << row
        count += agreeing[count] != 0
    weights = np.empty(len(places))
    weights[:] = 1 / len(places)
    # Proportional fitting: of all distributions with these pair probabilities, the most even.
    for _ in range(_FITTING_ROUNDS):
        for pair in range(count):
            have = min(max(_mass(weights, agreeing[pair]), 1e-9), 1 - 1e-9)
            want = min(max(chances[inside[pair]], 1e-3), 1 - 1e-3)
            for row in range(len(weights)):
                agrees = agreeing[pair] >> row & 1
                weights[row] *= want / have if agrees else (1 - want) / (1 - have)
    return int(inside[_cheapest(weights, agreeing[:count])])


@kernel
def _rankings(order: Bytes, askable: Bools, seed: int) -> Ints:
    """Each alternative's place in each ranking of the block of `seed`; -1 outside the block."""
    size = len(order)
    places, count = np.empty((_MOST_RANKINGS, size), np.int64), 1
    places[0] = -1
    block, found, placed = np.empty(size, np.int64), 1, 0
    block[0] = seed
    while placed < found:
        new = block[placed]
        for other in range(size):
            if order[new, other] == OPEN and askable[new, other]:
                known = False
                for at in range(found):
                    known |= block[at] == other
                if not known:
                    block[found] = other
                    found += 1
            elif other != new and order[new, other] in (OPEN, EQUAL):
                return places[:0]
        for row in range(count):
            first, last = 0, placed
            for other in block[:placed]:
                if order[new, other] == WORSE:
                    first = max(first, places[row, other] + 1)
                elif order[new, other] == BETTER:
                    last = min(last, places[row, other])
            if count + last - first > _MOST_RANKINGS:
                return places[:0]
            for place in range(last, first - 1, -1):
                target = count if place > first else row
                count += place > first
                for other in range(size):
                    places[target, other] = places[row, other] + (places[row, other] >= place)
                places[target, new] = place
        placed += 1
    return places[:count]


@kernel
def _mass(weights: Floats, rankings: int) -> float:
    total = 0.0
    for row in range(len(weights)):
        total += weights[row] * (rankings >> row & 1)
    return total


@kernel
def _cheapest(weights: Floats, agreeing: Ints) -> int:
    """The first pair, by cost(S) = mass(S) + min over pairs of cost(S ∩ pair) + cost(S − pair)."""
    everything = (1 << len(weights)) - 1
    # A hash table of the sets whose cost is known. numba takes most of a second to compile a dict.
    sets, costs, known = np.zeros(_FIRST_SLOTS, np.int64), np.empty(_FIRST_SLOTS), 0
    waiting, best = [everything], 0
    skews = np.empty(len(agreeing))
    while waiting:
        left = waiting[-1]
        mass, least, ready = _mass(weights, left), np.inf, True
        for at in range(len(agreeing)):
            part = left & agreeing[at]
            skews[at] = abs(2 * _mass(weights, part) - mass) if 0 < part < left else np.inf
        for _ in range(_TRIED_FIRST if left == everything else _TRIED_LATER):
            at = int(np.argmin(skews))
            if skews[at] == np.inf:
                break
            cost, skews[at] = 1e-9 * skews[at], np.inf
            for part in (left & agreeing[at], left & ~agreeing[at]):
                rest = part & (part - 1)
                if not rest & (rest - 1):
                    cost += _mass(weights, part) if rest else 0.0
                elif sets[_slot(sets, part)]:
                    cost += costs[_slot(sets, part)]
                else:
                    waiting.append(part)
                    ready = False
            if cost < least:
                best, least = at, cost
        if ready:
            waiting.pop()
            slot, known = _slot(sets, left), known + 1
            sets[slot], costs[slot] = left, mass + least
            if 2 * known > len(sets):
                sets, costs = _doubled(sets, costs)
    return best


@kernel
def _slot(sets: Ints, wanted: int) -> int:
    """Where a set is in the table, or the empty slot for it, by linear probing."""
    slot = wanted % (len(sets) - 1)
    while sets[slot] and sets[slot] != wanted:
        slot = (slot + 1) % len(sets)
    return slot


@kernel
def _doubled(sets: Ints, costs: Floats) -> tuple[Ints, Floats]:
    more_sets, more_costs = np.zeros(2 * len(sets), np.int64), np.empty(2 * len(sets))
    for at in range(len(sets)):
        slot = _slot(more_sets, sets[at])
        more_sets[slot], more_costs[slot] = sets[at], costs[at]
    return more_sets, more_costs
