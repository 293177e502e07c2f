"""Questions drawn by lot, which keep the prior on trial.

The best question for one voter is never one that the prior is sure of. Were only those asked of
voters who stop early, a prior that has become wrong would never meet an answer that shows it.
"""

import numpy as np

from askless_service.engine.arrays import Ints
from askless_service.engine.belief import Belief
from askless_service.engine.evidence import Evidence, strict_pairs

# The first question is neutral, where it costs least as nothing is known yet, and then each tenth.
EVERY = 10
# A session that is soon sure enough has tested little. It goes on until every alternative was
# shown, or until it has asked this many questions.
_ENOUGH_TESTS = 16
# An answer is an upset if the prior gave it less than this chance. Both its alternatives are then
# shown up to this many times in all, as either may have moved far.
_UPSET, _FOLLOW_UPS = 0.2, 3
# After this many questions an upset is more likely the voter's tastes, which are learnt by then.
_ENOUGH_FOLLOW_UPS = 32
# Where questions are spread, the group's leading quarter comes up about twice as often as the rest,
# which each keep four fifths of an even share.
_LEADING_SHARE, _LEADERS_BONUS = 0.25, 1.2


def due(belief: Belief, sure: bool, most: int, rng: np.random.Generator) -> list[int]:
    """Up to `most` alternatives to show, if a neutral question is due, and else none.

    `sure` says that the session would otherwise end here.
    """
    evidence = belief.evidence
    if not sure and evidence.questions % EVERY:
        return []
    shown = times_shown(evidence)
    wanted = (shown == 0) & (evidence.questions < _ENOUGH_TESTS)
    if sure and evidence.questions < _ENOUGH_FOLLOW_UPS:
        answers = strict_pairs(evidence.stated)
        upsets = answers[belief.prior.probabilities(*answers.T.copy()) < _UPSET]
        wanted[upsets] |= shown[upsets] < _FOLLOW_UPS
    queue = np.lexsort((rng.random(evidence.size), shown, ~wanted))
    question = first_askable(evidence, queue, most)
    if not sure or wanted[question].any():
        return question
    return _leaders(belief) if evidence.questions < min(evidence.size, _ENOUGH_TESTS) else []


def _leaders(belief: Belief) -> list[int]:
    """The prior's best two, if their order is still open. The group's result turns on them."""
    first, second = np.argsort(belief.prior.weights @ belief.prior.means)[-2:].tolist()
    asked = np.isin(belief.evidence.stated[:, :2], (first, second)).all(1).any()
    return [first, second] if belief.evidence.askable[first, second] and not asked else []


def spread(belief: Belief, most: int, rng: np.random.Generator) -> list[int]:
    """Up to `most` of the least shown, by lot, for a budget that covers little of a long list.

    No choice of so few questions teaches much of the voter, while each voter's best choice would
    show the group the same few alternatives again and again.
    """
    evidence, prior = belief.evidence, belief.prior
    means = prior.weights @ prior.means
    ahead = np.count_nonzero(means >= means[:, None], axis=1) / (_LEADING_SHARE * evidence.size)
    waits = rng.standard_exponential(evidence.size) / (1 + _LEADERS_BONUS * np.exp(-(ahead**2)))
    return first_askable(evidence, np.lexsort((waits, times_shown(evidence))), most)


def times_shown(evidence: Evidence) -> Ints:
    """For each alternative, about how many of the voter's questions showed it."""
    return np.bincount(evidence.stated[:, :2].ravel(), minlength=evidence.size) + evidence.skips


def first_askable(evidence: Evidence, queue: Ints, most: int) -> list[int]:
    """The first of the queue that can be shown together, up to `most`. Empty if no two can."""
    for at, first in enumerate(queue.tolist()):
        shown, fits = [first], evidence.askable[first, queue[at:]]
        while len(shown) < most and fits.any():
            shown.append(int(queue[at + np.argmax(fits)]))
            fits &= evidence.askable[shown[-1], queue[at:]]
        if len(shown) > 1:
            return shown
    return []
