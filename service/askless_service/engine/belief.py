"""A prior given the evidence."""

import math

import numpy as np

from askless_service.engine.arrays import Bytes, Floats, Ints, kernel
from askless_service.engine.evidence import EQUAL, OPEN, Evidence, linear_extension
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.inference.draws import draw, rankings_within
from askless_service.engine.inference.noise import Inferred, infer, log_surplus
from askless_service.engine.inference.posterior import Posterior
from askless_service.engine.lazy import cached_property
from askless_service.engine.priors.thurstone import Thurstone

# P(a beats b) for each of OPEN, BETTER, WORSE and EQUAL, as far as the evidence says.
_IMPLIED = np.array([np.nan, 1.0, 0.0, 0.5])

# A careful answer at even odds should leave odds of 24 to 1, but its Gaussian has about 6 to 1.
_LOST_ODDS = 4.0

# On a long list, forecasts look at this many open pairs of each alternative.
_SAMPLED_PARTNERS = 8


class Belief:
    """Pair probabilities, forecasts and samples. The work is done when first asked for."""

    def __init__(self, prior: Thurstone, evidence: Evidence) -> None:
        self.prior, self.evidence = prior, evidence

    @cached_property
    def _inferred(self) -> Inferred:
        evidence, pairs = self.evidence, self.evidence.constraints()
        surplus = log_surplus(evidence.tokens, len(pairs)) if evidence.fallible else 0.0
        return infer(self.prior, pairs, fallible=evidence.fallible, surplus=surplus)

    @property
    def posterior(self) -> Posterior:
        return self._inferred.posterior

    @property
    def utilities(self) -> Floats:
        """Each alternative's expected utility."""
        return self.posterior.weights @ self.posterior.means

    def probabilities(self, firsts: Ints, seconds: Ints) -> Floats:
        """P(firsts[i] beats seconds[i]): 0 or 1 where the answers imply it, one half for a tie."""
        relations = self.evidence.order[firsts, seconds]
        found, unknown = _IMPLIED[relations], np.flatnonzero(relations == OPEN)
        if len(unknown):
            found[unknown] = self._chances(firsts[unknown], seconds[unknown])
        return found

    def _chances(self, firsts: Ints, seconds: Ints) -> Floats:
        chances = self.posterior.probabilities(firsts, seconds)
        if self.evidence.fallible:
            answers, odds = self.evidence.constraints(), _LOST_ODDS**self._inferred.carefulness
            _sharpen(chances, firsts, seconds, answers, self.evidence.size, odds)
        return chances

    @cached_property
    def open_pairs(self) -> tuple[Ints, Ints, Floats, Floats]:
        """Open pairs, their probabilities and how many pairs each stands for.

        A short list has them all, a long one an even sample.
        """
        size = self.evidence.size
        most = size if size <= SHORT_LIST else _SAMPLED_PARTNERS
        firsts, seconds, weights = _open_pairs(self.evidence.order, most)
        chances = self._chances(firsts, seconds) if len(firsts) else weights
        return firsts, seconds, chances, weights

    @cached_property
    def doubt(self) -> tuple[float, float]:
        """The expected share of pairs in the wrong order, and roughly the bits left to learn."""
        firsts, _, chances, weights = self.open_pairs
        return _doubt(self.evidence.size, firsts, chances, weights)

    @property
    def accuracy(self) -> float:
        """The expected share of pairs that `ranking` has in the right order."""
        return 1 - self.doubt[0]

    def ranking(self) -> list[list[int]]:
        """The best guess that agrees with the evidence: groups of equals, best first."""
        size, order = self.evidence.size, self.evidence.order
        firsts, seconds = np.triu_indices(size, 1)
        chances = self.probabilities(firsts, seconds)
        wins = np.zeros((size, size))
        wins[firsts, seconds], wins[seconds, firsts] = chances, 1 - chances
        tiers: dict[int, list[int]] = {}
        leaders = np.argmax(order == EQUAL, axis=1)
        for alternative in _polish(linear_extension(order, wins.sum(1)), wins).tolist():
            tiers.setdefault(leaders[alternative], []).append(alternative)
        return list(tiers.values())

    def sample(self, members: Ints, count: int, rng: np.random.Generator) -> Ints:
        """Rankings of a few alternatives, as positions in `members`, that obey the evidence."""
        weights, means, covs, _ = self.posterior.marginal(members)
        order = self.evidence.order.take(members, 0).take(members, 1)
        utilities, _ = draw(weights, means, covs, rng.standard_normal((count, len(members))))
        return rankings_within(order, utilities)


@kernel
def _sharpen(
    chances: Floats, firsts: Ints, seconds: Ints, answers: Ints, size: int, odds: float
) -> None:
    """Restores the odds that a Gaussian loses on pairs that were themselves asked."""
    lead = np.zeros((size, size), np.int8)
    for row in range(len(answers)):
        a, b = answers[row, 0], answers[row, 1]
        lead[a, b] = min(lead[a, b] + 1, 16)
        lead[b, a] = -lead[a, b]
    for at, chance in enumerate(chances):
        if lead[firsts[at], seconds[at]]:
            favoured = chance * odds ** float(lead[firsts[at], seconds[at]])
            chances[at] = favoured / (favoured + 1 - chance)


@kernel
def _open_pairs(order: Bytes, most: int) -> tuple[Ints, Ints, Floats]:
    """Up to `most` open pairs for each first, each pair under the less settled of its two."""
    size = len(order)
    unsettled = np.arange(size)
    for a in range(size):
        for b in range(size):
            unsettled[a] += size * (order[a, b] == OPEN)
    firsts, seconds = np.empty(size * most, np.int64), np.empty(size * most, np.int64)
    weights, partners, count = np.empty(size * most), np.empty(size + 1, np.int64), 0
    for a in range(size):
        found = 0
        for b in range(size):
            partners[found] = b
            found += (order[a, b] == OPEN) & (unsettled[b] < unsettled[a])
        taken = min(found, most)
        for turn in range(taken):
            firsts[count], seconds[count] = a, partners[(turn * found // taken + a) % found]
            weights[count] = found / taken
            count += 1
    return firsts[:count], seconds[:count], weights[:count]


@kernel
def _doubt(size: int, firsts: Ints, chances: Floats, weights: Floats) -> tuple[float, float]:
    """Placing an alternative among r rivals takes log₂(1 + r) questions, and at least one.

    A rival counts as 4 p (1 − p): fully at even odds, hardly at all when the outcome is clear.
    """
    wrong, rivals = 0.0, np.full(size, -1.0)
    for at, chance in enumerate(chances):
        wrong += weights[at] * min(chance, 1 - chance)
        rivals[firsts[at]] = max(rivals[firsts[at]], 0.0) + weights[at] * 4 * chance * (1 - chance)
    bits = 0.0
    for count in rivals:
        if count >= 0:
            bits += math.log2(1 + max(count, 1.0))
    return wrong / max(size * (size - 1) // 2, 1), bits


@kernel
def _polish(ranking: Ints, wins: Floats) -> Ints:
    """Swaps neighbours until each is more likely than not to beat the next."""
    for place in range(1, len(ranking)):
        while place > 0 and wins[ranking[place], ranking[place - 1]] > 0.5:
            ranking[place], ranking[place - 1] = ranking[place - 1], ranking[place]
            place -= 1
    return ranking
