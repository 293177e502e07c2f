"""The first choices of ballots that are partial orders, among the alternatives still standing.

With s standing, each that a ballot does not compare gets 1/s of its vote, the average. What is left
is split among its tops: those that it compares and that no standing alternative beats.
"""

import numpy as np

from askless_service.engine.arrays import Bools, Floats, kernel
from askless_service.engine.evidence import OPEN, WORSE
from askless_service.engine.voting.orders import Orders

# The search for one that beats a member may stop only after each so many, since on a short ballot
# a mispredicted branch costs more than reading on.
_READ_BETWEEN_STOPS = 16


class FirstChoices:
    """Sums over ballots. `exhausted` is the weight whose split is even because it prefers none.

    Ballots with up to `denominators` tops add whole numbers, so that no order shows in their sums.
    """

    def __init__(self, standing: Bools, denominators: int = 1) -> None:
        self._standing, self._voters, self.exhausted = standing, 0.0, 0.0
        self._shares = np.zeros((denominators, len(standing)))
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

    `shares[t - 1, a]` gets the alternatives that a ballot compares, if a is among its t tops.
    """
    members, starts, cells, corners, rests, weights = orders
    size, voters, exhausted = len(standing), 0.0, 0.0
    below, alive, top = np.zeros(size + 1, np.int64), np.empty(size, np.int64), np.empty(size)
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
            top[at], tops = not beaten, tops + (not beaten)
        covered = below[rest] if rest else compared
        voters += weight
        exhausted += weight * (tops == 0 or tops == covered)
        if not tops:
            continue
        truncated[rest] += weight
        share, kept = weight * covered, min(tops, len(shares))
        if kept < tops:
            share = share * kept / tops
        for at in range(compared):
            a = members[first + alive[at]]
            shares[kept - 1, a] += share * top[at]
            compared_by[a] += weight * (rest == 0)
    return voters, exhausted


@kernel
def _shared_out(
    voters: float, standing: Bools, shares: Floats, compared_by: Floats, truncated: Floats
) -> Floats:
    """Each alternative's votes, times the number that stand."""
    votes, offered_to = np.zeros(len(standing)), 0.0
    for a in range(len(standing) - 1, -1, -1):
        offered_to += truncated[a + 1]
        votes[a] = standing[a] * (voters - offered_to - compared_by[a])
        for row in range(len(shares)):
            votes[a] += shares[row, a] / (row + 1)
    return votes
