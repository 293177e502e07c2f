"""Insertion sort guided by a prior's slot probabilities.

Peters and Procaccia, "Preference Elicitation as Average-Case Sorting", Algorithm 1, bisects the
unit interval. The default strategy instead splits the open slots as well as possible.
"""

from dataclasses import dataclass, field

import numpy as np

from askless_service.engine.arrays import Bools, Bytes, Floats, Ints, kernel
from askless_service.engine.evidence import BETTER, OPEN, WORSE, Evidence
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.uniform import safeguarded_slots

# Among up to this many slots the best search tree is found exactly; beyond, by the median.
_PLANNED_SLOTS = 24


@dataclass
class Insertion:
    """How far the sort has come. It follows from the answers, and is kept only to save work.

    `chain` is the ranking so far, best first, and `taken` counts the alternatives dealt with.
    `slots` are the next one's probabilities, and [low, high] is Algorithm 1's interval.
    `repeats` counts the questions that Algorithm 1 as printed asks although it has the answer.
    """

    chain: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    taken: int = 0
    slots: Floats = field(default_factory=lambda: np.empty(0))
    low: float = 0.0
    high: float = 1.0
    repeats: int = 0


def insert(
    prior: Prior,
    order: Ints,
    evidence: Evidence,
    state: Insertion,
    bisect: bool = False,
    *,
    most_questions: int = 0,
    top_k: int = 0,
) -> list[int]:
    """The next pair, or none once every alternative has had its turn. Advances `state`.

    An alternative that ties with one in the chain, or that skips leave unplaced, stays out of it,
    as does any below the `top_k`. Each gets at most `most_questions`, however wrong the prior.
    """
    while state.taken < len(order):
        newcomer, chain = int(order[state.taken]), state.chain
        relations, askable, first, any_askable, placed = _standing(
            evidence.order[newcomer], evidence.askable[newcomer], chain
        )
        if any_askable and not len(state.slots):
            joint = (
                prior.log_slots(chain, newcomer)
                if bisect
                else safeguarded_slots(prior, chain, newcomer)
            )
            state.slots = np.exp(joint - np.logaddexp.reduce(joint))
        rival = -1
        if bisect and len(state.slots):
            rival, state.low, state.high, known = _bisect(
                state.slots, relations, state.low, state.high
            )
            state.repeats += known - (rival >= 0)
        if any_askable:
            if most_questions:
                asked = int(np.count_nonzero(evidence.stated[:, :2] == newcomer))
                askable = _near_the_middle(askable, most_questions - asked)
            if rival < 0 or not askable[rival - first]:
                rival = first + _split(state.slots[first : first + len(askable) + 1], askable)
            return [newcomer, int(chain[rival])]
        if placed:
            state.chain = np.concatenate((chain[:first], [newcomer], chain[first:]))[
                : top_k or None
            ]
        state.taken, state.slots, state.low, state.high = state.taken + 1, np.empty(0), 0.0, 1.0
    return []


def _near_the_middle(askable: Bools, questions: int) -> Bools:
    """The askable rivals with which a binary search can end in so many questions, or soonest."""
    above = np.arange(1, len(askable) + 1)
    wider_side = np.maximum(above, above[::-1])
    widest = max(2.0 ** (questions - 1), wider_side[askable].min())
    return np.asarray(askable & (wider_side <= widest))


@kernel
def _standing(order: Bytes, askable: Bools, chain: Ints) -> tuple[Bytes, Bools, int, bool, bool]:
    """From the newcomer's rows: how it stands to the chain, which rivals in the open stretch are
    askable, where that stretch starts, whether any is askable, and whether it has a slot."""
    relations, first, last = np.empty(len(chain), np.uint8), 0, len(chain)
    for at, member in enumerate(chain):
        relations[at] = order[member]
        first += order[member] == WORSE
        last -= order[member] == BETTER
    rivals, any_askable = np.empty(last - first, np.bool_), False
    for at in range(first, last):
        rivals[at - first] = askable[chain[at]]
        any_askable |= askable[chain[at]]
    return relations, rivals, first, any_askable, first == last


@kernel
def _bisect(
    slots: Floats, relations: Bytes, low: float, high: float
) -> tuple[int, float, float, int]:
    """Runs Algorithm 1's search on known answers.

    Returns the first rival that it lacks or -1, the interval by then, and the answers it read.
    """
    marks, total, known = np.empty(len(slots)), 0.0, 0
    for slot in range(len(slots)):
        mark, total = total + slots[slot] / 2, total + slots[slot]
        # Equal slots put marks exactly on midpoints, where rounding must not decide the side.
        grid = min(max(round(mark * 1024), 1), 1023) / 1024
        marks[slot] = grid if abs(mark - grid) < 1e-12 else mark
    while True:
        middle, inside, rival = (low + high) / 2, 0, -1
        for slot in range(len(marks)):
            inside += low <= marks[slot] <= high
            rival += marks[slot] <= middle
        if inside <= 1 or not low < middle < high:
            return -1, low, high, known
        in_chain = 0 <= rival < len(relations)
        if in_chain and relations[rival] == OPEN:
            return rival, low, high, known
        if relations[rival] == BETTER if in_chain else rival > 0:
            high = middle
        else:
            low = middle
        known += 1


@kernel
def _split(slots: Floats, askable: Bools) -> int:
    """The askable boundary between slots at which to search first.

    With cost[i, j] the least expected number of questions to tell slots i to j apart,
    cost[i, j] = mass(i..j) + min over k of cost[i, k] + cost[k + 1, j].
    """
    count = len(slots)
    below = np.zeros(count + 1)
    for slot in range(count):
        below[slot + 1] = below[slot] + slots[slot] + 1e-300
    planned = count if count <= _PLANNED_SLOTS else 0
    cost = np.zeros((planned, planned))
    for width in range(1, planned - 1):
        for i in range(count - width):
            j, least = i + width, np.inf
            for k in range(i, j):
                least = min(least, cost[i, k] + cost[k + 1, j])
            cost[i, j] = least + below[j + 1] - below[i]
    best, least = -1, np.inf
    for k in range(count - 1):
        price = cost[0, k] + cost[k + 1, count - 1] if planned else 0.0
        price += 1e-9 * abs(2 * below[k + 1] - below[count])
        if askable[k] and (best < 0 or price < least):
            best, least = k, price
    return best
