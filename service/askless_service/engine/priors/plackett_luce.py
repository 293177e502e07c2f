"""The Plackett–Luce model: draw the alternatives one by one, in proportion to their weights."""

from dataclasses import dataclass

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.thurstone import Thurstone

# The exact entropy visits every subset of the alternatives.
_MOST_FOR_EXACT_ENTROPY = 18

# Φ(d / 1.702) is within 0.01 of the logistic function, and two unit utilities differ by √2.
_UTILITY_PER_LOG_WEIGHT = np.sqrt(2) / 1.702


@dataclass(frozen=True, eq=False)
class PlackettLuce(Prior):
    """P(ranking) = Π_k w[k-th] / Σ_{j ≥ k} w[j-th], where w = exp(`log_weights`) at any scale.

    By Luce's axiom, any subset is ranked by the same model with its own weights.
    """

    log_weights: Floats

    @property
    def size(self) -> int:
        return len(self.log_weights)

    def sample(self, count: int, rng: np.random.Generator) -> Ints:
        return np.argsort(-self.log_weights - rng.gumbel(size=(count, self.size)), axis=1)

    def log_likelihood(self, rankings: Ints) -> Floats:
        worst_first = self.log_weights[rankings[:, ::-1]]
        totals: Floats = np.sum(worst_first - np.logaddexp.accumulate(worst_first, axis=1), axis=1)
        return totals

    def insertion_order(self) -> Ints:
        return np.argsort(-self.log_weights, kind="stable")

    def log_slots(self, chain: Ints, newcomer: int) -> Floats:
        """Exact for any chain: the newcomer's weight joins each denominator down to its own."""
        placed, own = self.log_weights[chain], self.log_weights[newcomer]
        tails = np.logaddexp.accumulate(np.append(placed, -np.inf)[::-1])[::-1]
        widened = np.logaddexp(tails, own)
        slots: Floats = np.sum(placed - tails[:-1]) + own - widened
        slots[1:] += np.cumsum(tails[:-1] - widened[:-1])
        return slots

    def reindexed(self, sources: Ints) -> "PlackettLuce":
        """A new alternative gets the median weight."""
        return PlackettLuce(np.append(self.log_weights, np.median(self.log_weights))[sources])

    def utilities(self) -> Thurstone:
        """Independent unit utilities, which give each pair its probability to within 0.01."""
        means = _UTILITY_PER_LOG_WEIGHT * (self.log_weights - self.log_weights.mean())
        return Thurstone.independent(means)

    def entropy(self) -> float:
        if self.size > _MOST_FOR_EXACT_ENTROPY:
            return super().entropy()
        log_totals = np.array([-np.inf])
        for log_weight in self.log_weights:
            log_totals = np.append(log_totals, np.logaddexp(log_totals, log_weight))
        return float(_entropy(self.log_weights, log_totals) / np.log(2))


@kernel
def _entropy(log_weights: Floats, log_totals: Floats) -> float:
    """H(S) = Σ_{i ∈ S} p_i (H(S − i) − log p_i), where p_i = w_i / w(S) and S is a bit mask."""
    entropies = np.zeros(len(log_totals))
    for subset in range(1, len(log_totals)):
        for first in range(len(log_weights)):
            if subset >> first & 1:
                log_share = log_weights[first] - log_totals[subset]
                entropies[subset] += np.exp(log_share) * (
                    entropies[subset ^ 1 << first] - log_share
                )
    return float(entropies[-1])
