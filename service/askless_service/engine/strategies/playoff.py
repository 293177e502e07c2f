"""Questions that establish the top of a ranking, one place at a time."""

import numpy as np

from askless_service.engine.arrays import Ints
from askless_service.engine.belief import Belief
from askless_service.engine.strategies.neutral import first_askable


def play_off(belief: Belief, contenders: Ints, most: int, rng: np.random.Generator) -> list[int]:
    """Up to `most` of the weakest contenders for the next open place. Empty if none can meet.

    Every contender but one must lose once, whatever the order. Weakest first lets the winner
    beat few of them directly, and only those few contend for the place after.
    """
    askable = belief.evidence.askable
    strength = belief.utilities[contenders] + 1e-6 * rng.random(len(contenders))
    queue = contenders[np.argsort(strength)]
    if shown := first_askable(belief.evidence, queue, most):
        return shown
    # The contenders were skipped against each other, but one may still lose to a third.
    for weakest in queue.tolist():
        if len(rivals := np.flatnonzero(askable[weakest])):
            return [weakest, int(rivals[np.argmax(belief.utilities[rivals])])]
    return []
