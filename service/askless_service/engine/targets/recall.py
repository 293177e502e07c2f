"""The part of a voter's answers that is worked on, which bounds the cost on a long list."""

import numpy as np

from askless_service.engine.arrays import Ints, kernel
from askless_service.engine.statements import LINK_BITS, LINK_MASK, SKIP

# A voter's posterior rests on their latest answers, as far as those mention no more alternatives.
_MOST_RECALLED = 400


@kernel
def with_recalled(window: Ints, tokens: Ints, size: int) -> tuple[Ints, Ints]:
    """The window and what the latest statements mention, ascending; and those, renumbered."""
    positions, start, count = np.zeros(size, np.int64), len(tokens), 0
    positions[window] = 1
    while start and (count < _MOST_RECALLED or tokens[start] & LINK_MASK > SKIP):
        start -= 1
        count += 1 - positions[tokens[start] >> LINK_BITS]
        positions[tokens[start] >> LINK_BITS] = 1
    members, local = np.flatnonzero(positions), tokens[start:].copy()
    for position, member in enumerate(members):
        positions[member] = position
    for at, token in enumerate(local):
        local[at] = positions[token >> LINK_BITS] << LINK_BITS | token & LINK_MASK
    return members, local
