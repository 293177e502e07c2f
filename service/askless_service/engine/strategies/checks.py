"""Questions whose answer is already clear, which tell a careful voter from a random one.

Informative questions cannot: any answer to an even pair is as plausible as any other.
"""

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel
from askless_service.engine.belief import Belief
from askless_service.engine.evidence import BETTER, OPEN, Evidence, closed, closure, extend

# Every sixth question is a check until there were twelve, and from then on every twelfth.
EVERY, _FREQUENT, _LATER_EVERY = 6, 12, 12
# A pair is repeated at most so often, and not while it is among so many of the latest.
_MOST_REPEATS, _TOO_RECENT = 2, 3


def check(belief: Belief) -> list[int]:
    """If a check is due, a pair that the voter's own answers imply, and else none.

    By turns it is the surest pair, on which only a random clicker errs, and the surest for its
    small gap in utility, on which a noisy voter errs too. Pairs asked least come first.
    """
    evidence, number = belief.evidence, belief.evidence.questions + 1
    if number % (EVERY if number <= EVERY * _FREQUENT else _LATER_EVERY):
        return []
    firsts, seconds, asked = _implied(evidence)
    if not len(firsts):
        return []
    scores = belief.probabilities(firsts, seconds)
    if number % (2 * EVERY):
        scores -= asked
    else:
        gaps = belief.utilities[firsts] - belief.utilities[seconds]
        scores -= 1 / (1 + np.exp(-gaps)) + (asked > 1)
    at = int(np.argmax(scores))
    return [int(firsts[at]), int(seconds[at])]


def surest(belief: Belief, *, repeating: bool) -> list[int]:
    """The surest pair that the voter's answers imply, or none. It is a new one unless `repeating`.

    A repeat tells more, but only if the voter has seen other questions since.
    """
    firsts, seconds, asked = _implied(belief.evidence)
    size, recent = belief.evidence.size, belief.evidence.stated[-_TOO_RECENT:, :2]
    fresh = ~np.isin(firsts * size + seconds, recent @ [[size, 1], [1, size]])
    allowed = np.flatnonzero(fresh & (asked <= _MOST_REPEATS * repeating))
    if not len(allowed):
        return []
    at = allowed[np.argmax(belief.probabilities(firsts[allowed], seconds[allowed]))]
    return [int(firsts[at]), int(seconds[at])]


def _implied(evidence: Evidence) -> tuple[Ints, Ints, Floats]:
    """The askable pairs that the answers imply, and how often each was itself answered."""
    implied = closure(evidence.stated, evidence.size)[0] == BETTER
    firsts, seconds = np.array(np.nonzero(implied & evidence.askable))
    asked = np.zeros(implied.shape)
    np.add.at(asked, (evidence.stated[:, 0], evidence.stated[:, 1]), 1)
    return firsts, seconds, asked[firsts, seconds]


def consistency(evidence: Evidence) -> float | None:
    """Of the answers that earlier ones already implied, the share that agreed with them."""
    agreed, implied = _agreements(evidence.stated, evidence.size)
    return agreed / implied if implied else None


@kernel
def _agreements(stated: Ints, size: int) -> tuple[int, int]:
    reach, agreed, implied = closed(stated[:0], size)[0], 0, 0
    for row in range(len(stated)):
        known = extend(reach, stated[row, 0], stated[row, 1], stated[row, 2])
        implied += known != OPEN
        agreed += known == stated[row, 2]
        if known != OPEN and known != stated[row, 2]:
            # The later answer wins, so that one slip is not held against the voter again.
            reach = closed(stated[: row + 1], size)[0]
    return agreed, implied
