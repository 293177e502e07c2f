"""The best pair to ask about next."""

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.belief import Belief
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.strategies.endgame import plan

# On a long list, a question is chosen among this many alternatives.
_WINDOW = 16


def window(belief: Belief) -> Ints:
    """The alternatives worth choosing among, ascending, or none if nothing is left to ask.

    On a long list these are the one whose place is least certain, and its closest open rivals.
    """
    askable = belief.evidence.askable
    if len(askable) <= SHORT_LIST:
        return np.arange(len(askable))
    spreads, utilities = belief.posterior.weights @ belief.posterior.spreads(), belief.utilities
    doubts = _doubts(utilities, spreads, askable) / (1 + belief.evidence.skips)
    anchor = int(np.argmax(doubts))
    others = np.flatnonzero(askable[anchor])
    if not len(others):
        return others
    closest = np.argsort(np.abs(utilities[others] - utilities[anchor]), kind="stable")
    return np.sort(np.append(others[closest[: _WINDOW - 1]], anchor))


def best_pair(
    belief: Belief, for_guess: bool, rng: np.random.Generator, variety: float = 1e-6
) -> list[int]:
    """The askable pair of most information, or of most use to a guess. Empty if there is none.

    A hard answer has most information where its probability is nearest one half. So has a
    fallible one, as its mutual information is its entropy less that of a slip. Jitter raises each
    score by up to the share `variety`, which by default only settles ties.
    """
    evidence = belief.evidence
    sorts_all = evidence.size <= SHORT_LIST and not for_guess
    if sorts_all:
        firsts, seconds, chances, _ = belief.open_pairs
        scores = chances * (1 - chances)
    else:
        members = window(belief)
        left, right = _all_pairs(len(members))
        firsts, seconds = members[left], members[right]
        chances = belief.probabilities(firsts, seconds)
        scores = chances * (1 - chances)
        if for_guess and len(members):
            weights, means, covs, _ = belief.posterior.marginal(members)
            scores = _gains(weights, means, covs, left, right, scores)
    at = _best(
        scores, rng.random(len(scores)), variety, firsts, seconds, evidence.askable, evidence.skips
    )
    if at < 0:
        return []
    if sorts_all:
        at = plan(evidence.order, evidence.askable, firsts, seconds, chances, at)
    return [int(firsts[at]), int(seconds[at])]


@kernel
def _doubts(means: Floats, variances: Floats, askable: Bools) -> Floats:
    """For each alternative, the askable rivals that it could change places with.

    A rival at a distance of z deviations counts (1 + z² / 4)⁻⁴, which is near the pair's evenness,
    times the squared share of the pair's variance that is the alternative's own.
    """
    doubts = np.empty(len(means))
    for a in range(len(means)):
        total = 0.0
        for b in range(len(means)):
            variance = variances[a] + variances[b]
            scale = 1 / (variance + (means[a] - means[b]) ** 2 / 4)
            total += askable[a, b] * (variances[a] * variance * scale * scale) ** 2
        doubts[a] = total
    return doubts


@kernel
def _all_pairs(size: int) -> tuple[Ints, Ints]:
    firsts = np.empty(size * (size - 1) // 2, np.int64)
    seconds, at = np.empty_like(firsts), 0
    for a in range(size):
        for b in range(a):
            firsts[at], seconds[at] = a, b
            at += 1
    return firsts, seconds


@kernel
def _best(
    scores: Floats,
    lots: Floats,
    variety: float,
    firsts: Ints,
    seconds: Ints,
    askable: Bools,
    skips: Ints,
) -> int:
    """The askable pair of top score, with jitter. What was skipped before comes late."""
    best, top = -1, -1.0
    for at in range(len(scores)):
        a, b = firsts[at], seconds[at]
        score = scores[at] * (1 + variety * lots[at]) / (1 + skips[a] + skips[b])
        if askable[a, b] and (best < 0 or score > top):
            best, top = at, score
    return best


@kernel
def _gains(
    weights: Floats, means: Floats, covs: Floats, firsts: Ints, seconds: Ints, evenness: Floats
) -> Floats:
    """About how many wrongly guessed pairs each question would mend.

    With C the mixture's covariance and s = C[a] − C[b], an answer on (a, b) takes a share of
    (s[i] − s[j])² / v[a, b] from the variance v[i, j] of every other difference. Both that share
    and the worth of the reduction grow with the pair's evenness p (1 − p).
    """
    size = means.shape[1]
    centre, cov = np.zeros(size), np.zeros((size, size))
    for k in range(len(weights)):
        for a in range(size):
            centre[a] += weights[k] * means[k, a]
            for b in range(size):
                cov[a, b] += weights[k] * (covs[k, a, b] + means[k, a] * means[k, b])
    for a in range(size):
        for b in range(size):
            cov[a, b] -= centre[a] * centre[b]
    worth, reach = np.empty(len(firsts)), np.zeros((size, size))
    for at in range(len(firsts)):
        i, j = firsts[at], seconds[at]
        worth[at] = evenness[at] ** 0.8 / max(cov[i, i] + cov[j, j] - 2 * cov[i, j], 1e-12)
        for a in range(size if worth[at] > 0 else 0):
            along = worth[at] * (cov[i, a] - cov[j, a])
            for b in range(size):
                reach[a, b] += along * (cov[i, b] - cov[j, b])
    for at in range(len(firsts)):
        a, b = firsts[at], seconds[at]
        worth[at] *= reach[a, a] + reach[b, b] - 2 * reach[a, b]
    return worth
