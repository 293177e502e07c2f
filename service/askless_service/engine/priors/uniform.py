"""No knowledge of the voter, alone or as a safeguard mixed into another prior."""

import math
from dataclasses import dataclass

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.thurstone import Thurstone

# The share of voters of whom a prior is assumed to know nothing. A dissenter then pays about
# log₂(1 / SAFEGUARD) questions more than with no prior, and everyone else next to nothing.
SAFEGUARD = 0.01
# Where a session stops on a forecast, too much trust would cost a dissenter accuracy instead.
SAFEGUARD_FOR_ACCURACY = 0.15


@dataclass(frozen=True)
class Uniform(Prior):
    """Every ranking is equally likely."""

    alternatives: int

    @property
    def size(self) -> int:
        return self.alternatives

    def sample(self, count: int, rng: np.random.Generator) -> Ints:
        return np.argsort(rng.random((count, self.size)), axis=1)

    def log_likelihood(self, rankings: Ints) -> Floats:
        return np.full(len(rankings), -math.lgamma(self.size + 1))

    def insertion_order(self) -> Ints:
        return np.arange(self.size)

    def log_slots(self, chain: Ints, newcomer: int) -> Floats:
        return np.full(len(chain) + 1, -math.lgamma(len(chain) + 2))

    def reindexed(self, sources: Ints) -> "Uniform":
        return Uniform(len(sources))

    def utilities(self) -> Thurstone:
        return Thurstone.independent(np.zeros(self.size))

    def entropy(self) -> float:
        return log2_factorial(self.size)


def log2_factorial(size: int) -> float:
    """No way of asking averages fewer pairwise questions for an exact ranking without a prior."""
    return math.lgamma(size + 1) / math.log(2)


def safeguarded(prior: Prior, share: float) -> Thurstone:
    """The prior's Gaussian form, with the uniform distribution mixed in."""
    uniform = Uniform(prior.size).utilities()
    if isinstance(prior, Uniform):
        return uniform
    return Thurstone.mixture([(1 - share, prior.utilities()), (share, uniform)])


def safeguarded_slots(prior: Prior, chain: Ints, newcomer: int) -> Floats:
    """`prior.log_slots`, with the uniform distribution mixed in."""
    return np.logaddexp(
        math.log1p(-SAFEGUARD) + prior.log_slots(chain, newcomer),
        math.log(SAFEGUARD) + Uniform(prior.size).log_slots(chain, newcomer),
    )
