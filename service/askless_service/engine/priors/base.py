"""What a prior must offer."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.inference.posterior import Utilities

_ENTROPY_SAMPLES = 2000


class Prior(ABC):
    """An immutable distribution over rankings of the alternatives 0 to `size` - 1.

    A ranking is an array of alternatives, best first. Logarithms are natural; entropy is in bits.
    """

    # True where the prior's own slot probabilities beat its Gaussian stand-in even on short lists.
    sorts_best_by_insertion: ClassVar[bool] = False

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of alternatives."""

    @abstractmethod
    def sample(self, count: int, rng: np.random.Generator) -> Ints:
        """Independent rankings, one in each row."""

    @abstractmethod
    def log_likelihood(self, rankings: Ints) -> Floats:
        """The log probability of each row, a whole ranking."""

    @abstractmethod
    def insertion_order(self) -> Ints:
        """The order in which an insertion sort should take up the alternatives."""

    @abstractmethod
    def log_slots(self, chain: Ints, newcomer: int) -> Floats:
        """For j from 0 to len(chain): log P(`chain` is in order, with j of it above `newcomer`).

        These are joint probabilities, so priors mix by adding them. They are finite. `chain` is
        normally the start of the insertion order; for any other they may be approximate.
        """

    @abstractmethod
    def reindexed(self, sources: Ints) -> "Prior":
        """This prior for another list, whose alternative i is `sources[i]` here, or new if -1."""

    @abstractmethod
    def utilities(self) -> Utilities:
        """Gaussian utilities that stand in for this prior wherever slots are not enough."""

    def entropy(self) -> float:
        """In bits. Estimated from samples unless a subclass has a formula."""
        rankings = self.sample(_ENTROPY_SAMPLES, np.random.default_rng(0))
        return float(-self.log_likelihood(rankings).mean() / np.log(2))
