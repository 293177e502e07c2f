"""Ballots as the papers of a transferable vote, each with a value and a holder.

`values` has one number for each member of each ballot: what one such paper is worth to that
member, in `UNITS` to a vote. A paper whose best continuing members tie is split among them.
"""

from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Bools, Bytes, Floats, Ints, kernel, leaf
from askless_service.engine.evidence import BETTER, OPEN, WORSE
from askless_service.engine.limbs import LIMBS, limbs_of
from askless_service.engine.voting.orders import DECLINED, Orders, ballot_of, cutoff

# Values are cut off at five decimal places. As whole numbers of these, floats hold them exactly.
UNITS = 100_000
# In place of a giver: the papers are new.
NOBODY = -1


class Step(NamedTuple):
    """A giver's papers move to their next preferences among the `continuing`, the bytes of a mask.

    If there is a `surplus`, each moves at surplus / total of its value, with the remainder ignored.
    """

    giver: int
    continuing: bytes
    surplus: float = 0.0
    total: float = 0.0

    def renumbered(self, numbers: Ints, size: int) -> "Step":
        """The step with alternative i called `numbers[i]`, among so many."""
        continuing = np.zeros(size, np.bool_)
        continuing[numbers] = np.frombuffer(self.continuing, np.bool_)
        giver = NOBODY if self.giver == NOBODY else int(numbers[self.giver])
        return self._replace(giver=giver, continuing=continuing.tobytes())


def move(orders: Orders, values: Floats, step: Step, totals: Floats) -> None:
    """Takes a step. Each alternative's gain goes to its row of `totals`: one number, or limbs."""
    continuing = np.frombuffer(step.continuing, np.bool_)
    _transfer(orders, values, step.giver, step.surplus, step.total, continuing, totals)


@kernel
def _transfer(
    orders: Orders,
    values: Floats,
    giver: int,
    surplus: float,
    total: float,
    continuing: Bools,
    totals: Floats,
) -> None:
    # Arrays are taken out once and indexed flat, as a view for each ballot would cost the most.
    members, starts, cells, corners, _, weights = orders
    tops = np.empty(len(continuing), np.int64)
    for row, weight in enumerate(weights):
        start, length = starts[row], starts[row + 1] - starts[row]
        value = float(UNITS * (giver == NOBODY))
        # Drawn ballots list all alternatives in order, and need no search.
        if 0 <= giver < length and members[start + giver] == giver:
            value = values[start + giver]
        elif giver != NOBODY:
            for at in range(start, start + length):
                value += values[np.uint64(at)] * (members[np.uint64(at)] == giver)
        if not (value and weight):
            continue
        if surplus:
            value = _floor_of_ratio(value * surplus, total)
        # The next preferences are the compared, continuing members that no other beats.
        tops[0] = _sole_top(members[start : start + length], cells[corners[row] :], continuing)
        count, declined = int(tops[0] >= 0), False
        for i in range(0 if count else length):
            own = corners[row] + i * length
            if not continuing[members[start + i]] or cells[own + i] == OPEN:
                continue
            for j in range(length):
                declined |= cells[own + j] == DECLINED
                if cells[own + j] == WORSE and continuing[members[start + j]]:
                    break
            else:
                tops[count], count = i, count + 1
        if declined:
            count = _drop_unranked(orders, row, tops[:count])
        for top in range(count):
            share = value if count == 1 else value / count
            values[start + tops[top]] += share
            member = members[start + tops[top]]
            if totals.shape[1] == LIMBS:
                for limb, part in enumerate(limbs_of(share)):
                    totals[member, limb] += weight * part
            else:
                totals[member, 0] += weight * share


@leaf
def _sole_top(members: Ints, cells: Bytes, continuing: Bools) -> int:
    """The continuing member that beats all the others, of which there are some, or else -1.

    Most papers have one, and this finds it in two passes without a branch to mispredict.
    """
    length, best, others, beaten = len(members), -1, -1, 0
    for j in range(length):
        better = (best < 0) | (cells[np.uint64(max(best, 0) * length + j)] == WORSE)
        best = j if continuing[np.uint64(members[j])] & better else best
    for j in range(length if best >= 0 else 0):
        stands = continuing[np.uint64(members[j])]
        others += stands
        beaten += stands & (cells[np.uint64(best * length + j)] == BETTER)
    return best if beaten == others > 0 else -1


@kernel
def _floor_of_ratio(numerator: float, denominator: float) -> float:
    """Exact, although the quotient may be rounded to a whole number."""
    floor = np.floor(numerator / denominator)
    floor += (floor + 1) * denominator <= numerator
    return float(floor - (floor * denominator > numerator))


@kernel
def _drop_unranked(orders: Orders, row: int, tops: Ints) -> int:
    """How many of a ballot's `tops` it ranks. They are moved to the front."""
    unranked, count = cutoff(ballot_of(orders, row)[1])[1], 0
    for i in tops:
        tops[count] = i
        count += not unranked[i]
    return count
