"""Merge insertion, for a long list with no prior: Ford and Johnson, "A Tournament Problem".

The sort is run again on the known answers each time, so it needs no state.
"""

import numpy as np

from askless_service.engine.arrays import Bools, Bytes, Ints, kernel
from askless_service.engine.evidence import BETTER


@kernel
def merge_insert(order: Bytes, askable: Bools) -> tuple[int, int]:
    """The first askable pair that the sort needs, or (-1, -1). Other open pairs go either way.

    Pairs meet in a knockout. Then, from the final back, each round's losers are inserted among
    its sorted winners, in batches that make most searches span just under a power of two.
    """
    size = len(order)
    # `losers[round, a]` lost to a. The last column has the round's odd one out.
    field, losers = np.arange(size), np.empty((int(np.log2(size)) + 1, size + 1), np.int64)
    width, rounds = size, 0
    while width > 1:
        half = width // 2
        for at in range(half):
            a, b = field[at], field[at + half]
            if askable[a, b]:
                return a, b
            if not order[a, b] & BETTER:
                field[at], field[at + half] = b, a
            losers[rounds, field[at]] = field[at + half]
        losers[rounds, size] = field[width - 1]
        width, rounds = half, rounds + 1
    chain = field
    for turn in range(rounds - 1, -1, -1):
        width = size >> turn
        winners, length = chain[: width // 2].copy(), width // 2
        done, reach, span = 0, 1, 2
        while done < width - len(winners):
            for at in range(min(reach, width - len(winners)) - 1, done - 1, -1):
                # The chain runs worst first. The odd one out has no winner to bound its search.
                paired = at < len(winners)
                new = losers[turn, winners[at] if paired else size]
                high = at
                while high < length and not (paired and chain[high] == winners[at]):
                    high += 1
                rival = _place(order, askable, chain[: length + 1], new, high)
                if rival >= 0:
                    return new, rival
                length += 1
            span *= 2
            done, reach = reach, span - reach
    return -1, -1


@kernel
def _place(order: Bytes, askable: Bools, chain: Ints, new: int, high: int) -> int:
    """Inserts `new` among the first `high` of the chain, or returns the rival it must meet first.

    Low slots are the likelier ones, so they get the shorter searches.
    """
    low = 0
    while low < high:
        power = 1
        while 2 * power <= high - low:
            power *= 2
        middle = low + max(high - low - power, power // 2 - 1)
        if askable[new, chain[middle]]:
            return int(chain[middle])
        if order[new, chain[middle]] & BETTER:
            low = middle + 1
        else:
            high = middle
    for at in range(len(chain) - 1, low, -1):
        chain[at] = chain[at - 1]
    chain[low] = new
    return -1
