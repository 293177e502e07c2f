"""What one voter's fallible answers amount to in a stated count."""

import numpy as np

from askless_service.engine.arrays import Bytes, Ints, kernel
from askless_service.engine.evidence import BETTER
from askless_service.engine.reachability import DOWN, UP, link, relation, relations, unrelated


@kernel
def beatpaths(stated: Ints, size: int) -> Bytes:
    """The order that fallible pairs amount to, in whatever sequence they came.

    Schulze's method: a is better than b if its strongest path to b is stronger than the reverse,
    and equal if they are as strong. A link's strength is its net lead and then, so that an upset
    gives way first, the difference in net wins over all. A tie is the weakest link, both ways.
    """
    leads, net_wins = np.zeros((size, size), np.int32), np.zeros(size, np.int64)
    for row in range(len(stated)):
        a, b, won = stated[row, 0], stated[row, 1], int(stated[row, 2] == BETTER)
        leads[a, b], leads[b, a] = leads[a, b] + won, leads[b, a] - won
        net_wins[a], net_wins[b] = net_wins[a] + won, net_wins[b] - won
    # A difference in net wins is within ±2 len(stated), so it never outweighs one of the leads.
    strengths = np.empty(len(stated), np.int64)
    for row in range(len(stated)):
        a, b = stated[row, 0], stated[row, 1]
        strengths[row] = leads[a, b] and leads[a, b] * 5 * len(stated) + net_wins[a] - net_wins[b]
    # Links are added from the strongest down, and a pair is decided when first a path joins it.
    reach, order, level = unrelated(size), unrelated(size), 2**62
    while level >= 0:
        weaker, grown = -1, False
        for row, strength in enumerate(strengths):
            weaker = max(weaker, int(strength) if strength < level else -1)
            for side in range((strength == level) * (1 if level else 2)):
                a, b = stated[row, side], stated[row, 1 - side]
                if not relation(reach, a, b) & BETTER:
                    link(reach, a, b)
                    grown = True
        for a in range(size * grown):
            for word in range(reach.shape[2]):
                undecided = ~(order[a, DOWN, word] | order[a, UP, word])
                order[a, DOWN, word] |= reach[a, DOWN, word] & undecided
                order[a, UP, word] |= reach[a, UP, word] & undecided
        level = weaker
    return relations(order)
