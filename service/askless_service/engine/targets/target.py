"""A poll's target, and the contests between pairs of alternatives that decide it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.voting.rules import Rule

# An alternative that was shown less often than this has not had its fair trial.
FAIR_TRIAL = 10
# Each alternative contests its place with this many rivals, the nearest on the far side.
_RIVALS = 32
# A contest's weight falls with its z² less that of the closest one, over this. At 2 it would
# follow the chance of an upset; a little more also covers the contests that may yet become close.
_SOFTNESS = 3.0
# Leads are shares of the greatest possible, so a deviation below this is none.
_NO_DEVIATION = 1e-9


@dataclass(frozen=True)
class Target:
    """The best `top_k` as a set, or if that is zero the whole order.

    It is that of the `population` behind the voters, or else of these very voters. A lead below
    `tolerance`, as a share of the greatest possible, may go either way.
    """

    top_k: int = 0
    rule: Rule = Rule.BORDA
    population: bool = True
    confidence: float = 0.95
    tolerance: float = 0.01

    def rivals(self, order: Ints) -> tuple[Ints, Ints]:
        """The pairs, as firsts and seconds, that must not swap if `order` is to meet the target."""
        size, k = len(order), min(self.top_k, len(order))
        if k:
            near_in, near_out = max(k - _RIVALS, 0), min(k + _RIVALS, size)
            blocks = np.mgrid[near_in:k, k:size], np.mgrid[:near_in, k:near_out]
            firsts, seconds = np.hstack([block.reshape(2, -1) for block in blocks])
        else:
            firsts, steps = np.mgrid[:size, 1 : _RIVALS + 1].reshape(2, -1)
            firsts, seconds = firsts[firsts + steps < size], (firsts + steps)[firsts + steps < size]
        return order[firsts], order[seconds]


class Contests(NamedTuple):
    """`firsts[i]` leads `seconds[i]` by `leads[i]`, tolerance included, ± `deviations[i]`."""

    firsts: Ints
    seconds: Ints
    leads: Floats
    deviations: Floats

    @property
    def z(self) -> Floats:
        """Each lead in deviations. A lead of zero that is certain is a tie, and so is safe."""
        certain = self.deviations < _NO_DEVIATION
        leads = np.where(certain & (self.leads > -_NO_DEVIATION), 1.0, self.leads)
        return np.asarray(leads / np.maximum(self.deviations, _NO_DEVIATION))

    @property
    def weights(self) -> Floats:
        """What it is worth to take variance from each lead. The greatest is one."""
        squares = np.square(np.maximum(self.z, 0))
        closeness = np.exp((squares.min(initial=np.inf) - squares) / _SOFTNESS)
        weights = closeness / np.maximum(self.deviations, _NO_DEVIATION)
        return np.asarray(weights / weights.max(initial=_NO_DEVIATION))

    def degrees(self, size: int) -> Floats:
        """For each alternative, the weight of all its contests."""
        ends = np.append(self.firsts, self.seconds)
        return np.bincount(ends, np.tile(self.weights, 2), size).astype(np.float64)
