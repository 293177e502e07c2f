"""Ballots as the papers of a transferable vote, each with a value and a holder.

`values` has one number for each member of each ballot: what one such paper is worth to that
member, in `UNITS` to a vote. A paper whose best continuing members tie is split among them.
"""

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.evidence import OPEN, WORSE
from askless_service.engine.voting.orders import DECLINED, Orders, ballot_of, cutoff

# Values are cut off at five decimal places. As whole numbers of these, floats hold them exactly.
UNITS = 100_000
# In place of a giver: the papers are new.
NOBODY = -1


@kernel
def transfer(
    orders: Orders,
    values: Floats,
    giver: int,
    surplus: float,
    total: float,
    continuing: Bools,
    totals: Floats,
) -> None:
    """Moves a giver's papers to their next preferences, and credits those in `totals`.

    If there is a `surplus`, each moves at surplus / total of its value, with the remainder ignored.
    """
    tops = np.empty(len(continuing), np.int64)
    for row, weight in enumerate(orders.weights):
        if not weight:
            continue
        start, value = orders.starts[row], float(UNITS * (giver == NOBODY))
        for at in range(start, orders.starts[row + 1]):
            if orders.members[at] == giver:
                value = values[at]
        if not value:
            continue
        if surplus:
            value = _floor_of_ratio(value * surplus, total)
        count = _next_preferences(orders, row, continuing, tops)
        for i in tops[:count]:
            share = value if count == 1 else value / count
            values[start + i] += share
            totals[orders.members[start + i]] += weight * share


@kernel
def _floor_of_ratio(numerator: float, denominator: float) -> float:
    """Exact, although a kernel may divide by way of the reciprocal."""
    floor = np.floor(numerator / denominator)
    floor += (floor + 1) * denominator <= numerator
    return float(floor - (floor * denominator > numerator))


@kernel
def _next_preferences(orders: Orders, row: int, continuing: Bools, tops: Ints) -> int:
    """How many continuing members no other beats, with their positions put in `tops`.

    One that the ballot does not compare, or leaves unranked, is no preference.
    """
    members, order = ballot_of(orders, row)
    count, declined = 0, False
    for i, a in enumerate(members):
        if continuing[a] and order[i, i] != OPEN:
            for j, b in enumerate(members):
                if order[i, j] == WORSE and continuing[b]:
                    break
            else:
                tops[count], count = i, count + 1
                for j in range(len(members)):
                    declined |= order[i, j] == DECLINED
    if not declined:
        return count
    unranked, ranked = cutoff(order)[1], 0
    for i in tops[:count]:
        tops[ranked] = i
        ranked += not unranked[i]
    return ranked
