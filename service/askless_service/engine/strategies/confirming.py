"""Checks a returning voter's earlier ranking, neighbour by neighbour.

In an insertion sort, an alternative that has moved down is passed by each later one, at a further
question every time. So one that is out of place is set aside, to be inserted at the end.

The walk is run again on the known answers each time, so it needs no state.
"""

from typing import NamedTuple

from askless_service.engine.evidence import BETTER, EQUAL, WORSE, Evidence

# Doubt of the earlier ranking grows by one for each that is set aside, and fades by this with each
# step. Past the most, as with three close together, the opinion is new and the prior guides better.
_FADING, _MOST_DOUBT = 1 / 8, 2.0


class Confirmed(NamedTuple):
    """The next pair, or else those that kept their order, or neither if too many have moved."""

    pair: list[int]
    chain: list[int]


def confirm(earlier: list[int], evidence: Evidence) -> Confirmed:
    """How far the answers bear out the `earlier` ranking.

    That takes one question for each neighbour, and at most two more for one that has moved.
    """
    order, askable = evidence.order, evidence.askable
    chain, passed, doubt = earlier[:1], False, 0.0
    for newcomer in earlier[1:]:
        last, doubt = chain[-1], max(doubt - _FADING, 0.0)
        if askable[newcomer, last]:
            return Confirmed([newcomer, last], [])
        if order[newcomer, last] == WORSE:
            chain.append(newcomer)
            passed = False
        elif order[newcomer, last] == BETTER and len(chain) > 1 and askable[newcomer, chain[-2]]:
            return Confirmed([newcomer, chain[-2]], [])
        elif order[newcomer, last] == BETTER and (
            len(chain) == 1 or order[newcomer, chain[-2]] == WORSE
        ):
            # Passed once, the last has swapped with a neighbour. Passed twice, it has moved down.
            chain[-1:] = [newcomer] if passed else [newcomer, last]
            doubt, passed = doubt + passed, not passed
        elif order[newcomer, last] != EQUAL:
            doubt += 1
        if doubt > _MOST_DOUBT:
            return Confirmed([], [])
    return Confirmed([], chain)
