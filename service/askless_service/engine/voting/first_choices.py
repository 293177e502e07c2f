"""The first choices of ballots that are partial orders, among the alternatives still standing.

With s standing, each that a ballot does not compare gets 1/s of its vote, the average. What is left
is split among its tops: those that it compares and that no standing alternative beats.
"""

import numpy as np

from askless_service.engine.arrays import Bools, Floats, kernel
from askless_service.engine.evidence import OPEN, WORSE
from askless_service.engine.limbs import LIMBS, limbs_of, value_of
from askless_service.engine.voting.orders import Orders

# The search for one that beats a member may stop only after each so many, since on a short ballot
# a mispredicted branch costs more than reading on.
_READ_BETWEEN_STOPS = 16


class FirstChoices:
    """Sums over ballots. `exhausted` is the weight whose split is even because it prefers none.

    Ballots of whole weights add whole numbers, so that no order shows in their sums.
    """

    def __init__(self, standing: Bools) -> None:
        self._standing, self._voters, self.exhausted = standing, 0.0, 0.0
        self._shares = np.zeros((len(standing), LIMBS))
        self._compared_by, self._truncated = np.zeros(len(standing)), np.zeros(len(standing) + 1)

    @property
    def nbytes(self) -> int:
        return self._shares.nbytes + self._compared_by.nbytes + self._truncated.nbytes

    def add(self, orders: Orders) -> None:
        sums = self._shares, self._compared_by, self._truncated
        voters, exhausted = _add(orders, self._standing, *sums)
        self._voters, self.exhausted = self._voters + voters, self.exhausted + exhausted

    def votes(self) -> Floats:
        sums = self._shares, self._compared_by, self._truncated
        return _shared_out(self._voters, self._standing, *sums) / max(self._standing.sum(), 1)


@kernel
def _add(
    orders: Orders, standing: Bools, shares: Floats, compared_by: Floats, truncated: Floats
) -> tuple[float, float]:
    """The ballots' weight, and how much of it is exhausted.

    The tops of a ballot share out, in limbs, the number of alternatives that it compares.
    """
    members, starts, cells, corners, rests, weights = orders
    size, voters, exhausted = len(standing), 0.0, 0.0
    below, alive, top = np.zeros((3, size + 1), np.int64)
    for a in range(size):
        below[a + 1] = below[a] + standing[a]
    for row in range(len(weights)):
        first, corner, rest, weight = starts[row], corners[row], rests[row], weights[row]
        width, compared, tops = starts[row + 1] - first, 0, 0
        for i in range(width):
            alive[compared] = i
            compared += standing[members[first + i]] & (cells[corner + i * width + i] != OPEN)
        for at in range(compared):
            own, beaten = corner + alive[at] * width, False
            for start in range(0, compared, _READ_BETWEEN_STOPS):
                for other in range(start, min(start + _READ_BETWEEN_STOPS, compared)):
                    beaten |= cells[np.uint64(own + alive[np.uint64(other)])] == WORSE
                if beaten & (compared > _READ_BETWEEN_STOPS):
                    break
            top[tops], tops = members[first + alive[at]], tops + (not beaten)
        covered = below[rest] if rest else compared
        voters += weight
        exhausted += weight * (tops == 0 or tops == covered)
        if not tops:
            continue
        truncated[rest] += weight
        for at in range(0 if rest else compared):
            compared_by[members[first + alive[at]]] += weight
        if tops == 1:
            shares[top[0], 0] += weight * covered
            continue
        limbs = limbs_of(covered / tops)
        for at in range(tops):
            for limb in range(LIMBS):
                shares[top[at], limb] += weight * limbs[limb]
    return voters, exhausted


@kernel
def _shared_out(
    voters: float, standing: Bools, shares: Floats, compared_by: Floats, truncated: Floats
) -> Floats:
    """Each alternative's votes, times the number that stand."""
    votes, offered_to = np.zeros(len(standing)), 0.0
    for a in range(len(standing) - 1, -1, -1):
        offered_to += truncated[a + 1]
        votes[a] = standing[a] * (voters - offered_to - compared_by[a]) + value_of(shares[a])
    return votes
