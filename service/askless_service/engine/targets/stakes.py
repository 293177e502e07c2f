"""What is at stake in each alternative: the quadratic form by which an answer is valued."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.targets.target import Contests
from askless_service.engine.voting.rules import Rule


class Effect(Enum):
    """How one voter's utilities bear on the contests."""

    POPULATION = auto()  # Through the gradient of the likelihood of the population's mean.
    OWN_SCORES = auto()  # Through that voter's own Borda points.
    OWN_MARGINS = auto()  # Through that voter's own vote on each contested pair.


class Stakes(NamedTuple):
    """A symmetric matrix: its `diagonal`, and a `block` of all entries among the `contenders`.

    Those are the few of greatest diagonal, in ascending order. Other entries count as zero.
    """

    effect: Effect
    diagonal: Floats
    contenders: Ints
    block: Floats

    @classmethod
    def of(cls, effect: Effect, matrix: Floats) -> "Stakes":
        """Those of a whole matrix, or of one given by its diagonal alone."""
        diagonal = matrix if matrix.ndim == 1 else matrix.diagonal()
        unit, contenders = max(diagonal.max(), 1e-300), _greatest(diagonal)
        among = np.ix_(contenders, contenders)
        block = np.diag(diagonal[contenders]) if matrix.ndim == 1 else matrix[among]
        return cls(effect, diagonal / unit, contenders, block / unit)

    @classmethod
    def of_voters(cls, rule: Rule, size: int, contests: Contests) -> "Stakes":
        """Those of the voters' own result: the Laplacian of the contests' weights."""
        effect = Effect.OWN_SCORES if rule is Rule.BORDA else Effect.OWN_MARGINS
        weights, ends = contests.weights, np.array(contests[:2])
        diagonal = contests.degrees(size)
        stakes = cls.of(effect, diagonal)
        inside = np.isin(ends, stakes.contenders).all(0)
        firsts, seconds = np.searchsorted(stakes.contenders, ends[:, inside])
        links = -weights[inside] / max(diagonal.max(), 1e-300)
        stakes.block[firsts, seconds] = stakes.block[seconds, firsts] = links
        return stakes

    def among(self, window: Ints) -> Floats:
        """The matrix for some alternatives, given in ascending order."""
        if len(window) == len(self.diagonal) == len(self.contenders):
            return self.block
        matrix = np.diag(self.diagonal[window])
        at = np.searchsorted(self.contenders, window) % len(self.contenders)
        inside = np.flatnonzero(self.contenders[at] == window)
        matrix[inside[:, None], inside] = self.block[at[inside, None], at[inside]]
        return matrix

    def reindexed(self, sources: Ints, urgent: Ints) -> "Stakes":
        """These for the list whose alternative i is `sources[i]`, or new if that is -1.

        The `urgent` ones of that list have at least as much at stake as any other.
        """
        diagonal = np.append(self.diagonal, 0.0)[sources]
        diagonal[urgent] = diagonal.max(initial=0) or 1.0
        stakes = Stakes.of(self.effect, diagonal)
        old = sources[stakes.contenders]
        known = np.flatnonzero(old >= 0)
        known = known[np.argsort(old[known])]
        links = self.among(old[known]) / max(diagonal.max(), 1e-300)
        own = stakes.block.diagonal().copy()
        stakes.block[known[:, None], known] = links
        np.fill_diagonal(stakes.block, own)
        return stakes


def _greatest(diagonal: Floats) -> Ints:
    return np.sort(np.argsort(-diagonal, kind="stable")[:SHORT_LIST])
