"""Looks ahead to the end of a sort, once few rankings are left.

The most even pair teaches most now, but can leave only lopsided pairs for later. Open pairs link
the alternatives into blocks that are sorted apart, so it is enough that one block is nearly done.
A set of its rankings is a bit mask.
"""

import numpy as np

from askless_service.engine.arrays import Bools, Bytes, Floats, Ints, kernel
from askless_service.engine.evidence import BETTER, EQUAL, OPEN, WORSE

_MOST_RANKINGS = 62
_FITTING_ROUNDS = 6
# How many of the most even pairs are tried: for the next question, and for each one after it.
_TRIED_FIRST, _TRIED_LATER = 4, 2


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
    agreeing = np.zeros(len(firsts), np.int64)
    for at in range(len(firsts)):
        for row in range(len(places)):
            agreeing[at] |= np.int64(places[row, firsts[at]] < places[row, seconds[at]]) << row
    weights = np.full(len(places), 1 / len(places))
    # Proportional fitting: of all distributions with these pair probabilities, the most even.
    inside = np.flatnonzero(agreeing)
    for _ in range(_FITTING_ROUNDS):
        for pair in inside:
            have = min(max(_mass(weights, agreeing[pair]), 1e-9), 1 - 1e-9)
            want = min(max(chances[pair], 1e-3), 1 - 1e-3)
            for row in range(len(weights)):
                agrees = agreeing[pair] >> row & 1
                weights[row] *= want / have if agrees else (1 - want) / (1 - have)
    return int(inside[_cheapest(weights, agreeing[inside])])


@kernel
def _rankings(order: Bytes, askable: Bools, seed: int) -> Ints:
    """Each alternative's place in each ranking of the block of `seed`; -1 outside the block."""
    size = len(order)
    places, count = np.empty((_MOST_RANKINGS, size), np.int64), 1
    places[0] = -1
    block, found, placed = np.full(size, seed), 1, 0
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
    costs, waiting, best = {0: 0.0}, [everything], 0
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
                elif part in costs:
                    cost += costs[part]
                else:
                    waiting.append(part)
                    ready = False
            if cost < least:
                best, least = at, cost
        if ready:
            costs[waiting.pop()] = mass + least
    return best
