"""The log likelihood at given log weights, with its Markov chain and its derivatives.

Each of them is one pass over the ladders, however large the sets are.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.special import expit

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.fitting.luce import passes
from askless_service.engine.fitting.luce.ladders import Indices, Ladders
from askless_service.engine.fitting.luce.lattice import Lattice

# Log weights that span more than this are added in log space, which is several times slower.
# Floats end at about e⁻⁷⁰⁸.
_LINEAR_SPAN = 600.0

# Near the cube root of the floats' precision, where a central difference errs least.
_DIFFERENCE_STEP = 1e-5

# Keeps a logarithm or a quotient finite, and changes no sum.
TINY = 1e-300


class Likelihood:
    """Gu and Yin's chain moves from each loser i to each winner k of a choice at the rate
    w_k / (w(chosen) · w(offered)). With w as its distribution, `inflow` and `outflow` are what
    enters and leaves each alternative. Their difference is the gradient in the log weights,
    so the chain is stationary exactly where the likelihood is.
    """

    def __init__(self, ladders: Ladders, lattice: Lattice | None, log_weights: Floats) -> None:
        self.ladders, self.lattice, self.log_weights = ladders, lattice, log_weights
        highest = log_weights.max()
        self._in_logs = bool(highest - log_weights.min() > _LINEAR_SPAN)
        self._totals = np.empty(ladders.used)
        self._totals[: ladders.leaves] = (
            log_weights if self._in_logs else np.exp(log_weights - highest)
        )
        if ladders.used > ladders.leaves:
            passes.add_up(
                ladders.starts, ladders.rungs, ladders.leaves, self._totals, self._in_logs
            )
        self._counts, self._of_orders = ladders.counts, 0.0
        if lattice:
            shares = self.shares(lattice.drawn, lattice.targets)
            self._counts, self._of_orders = lattice.expect(ladders, shares)

    def at(self, log_weights: Floats) -> "Likelihood":
        return Likelihood(self.ladders, self.lattice, log_weights)

    def parts(self) -> Iterator["Likelihood"]:
        """Likelihoods that hold their own ladders, and add up to this one."""
        yield self

    def shares(self, sets: Ints, others: Ints) -> Floats:
        """w(set) / (w(set) + w(other)), for each pair."""
        a, b = self._totals[sets], self._totals[others]
        return expit(a - b) if self._in_logs else a / (a + b)

    @cached_property
    def value(self) -> float:
        ladders = self.ladders
        stated = passes.log_likelihood(
            ladders.starts, ladders.rungs, ladders.counts, self._totals, self._in_logs
        )
        return stated + self._of_orders

    @cached_property
    def flows(self) -> Floats:
        """Rows (inflow, outflow) for every set that is used."""
        flows = np.zeros((self.ladders.used, 2))
        passes.send_flows(*self._arguments, flows)
        return flows

    @property
    def inflow(self) -> Floats:
        return self.flows[: self.ladders.leaves, 0]

    @property
    def outflow(self) -> Floats:
        return self.flows[: self.ladders.leaves, 1]

    @property
    def gradient(self) -> Floats:
        return self.inflow - self.outflow

    @property
    def traffic(self) -> Floats:
        """Positive. For pairs, about twice the diagonal of the information."""
        return self.inflow + self.outflow + TINY

    @property
    def imbalance(self) -> Floats:
        """The change of log weight that would balance each alternative if the rates stood."""
        logs = np.log(self.flows[: self.ladders.leaves] + TINY)
        return logs[:, 0] - logs[:, 1]

    def least_part_of_a_chosen_set(self) -> float:
        """Roughly the smallest share of a chosen set's weight that one of its rungs holds."""
        ladders = self.ladders
        owners = np.repeat(np.arange(ladders.leaves, ladders.sets), np.diff(ladders.starts))
        inside = np.isin(owners, np.flatnonzero(self.flows[:, 0] > 0))
        shares = self.shares(ladders.rungs[inside].astype(np.int64), owners[inside])
        return float(shares.min(initial=1))

    def curvature(self, direction: Floats) -> Floats:
        """Minus the Hessian, times `direction`.

        With partial orders the counts move too, so it is a central difference of the gradient.
        """
        if self.lattice:
            step = _DIFFERENCE_STEP / np.abs(direction).max()
            behind, ahead = (self.at(self.log_weights + s * direction) for s in (-step, step))
            difference: Floats = (behind.gradient - ahead.gradient) / (2 * step)
            return difference
        means, forces = np.zeros((2, self.ladders.used))
        means[: len(direction)] = direction
        passes.add_hessian_product(*self._arguments, self.flows, means, forces)
        return forces[: len(direction)]

    def edges(self) -> tuple[Ints, Ints, Floats]:
        """The ends and weights of edges whose Laplacian resembles minus the Hessian.

        Each set is stood for by a heavy member, so for pairs the two are equal.
        """
        return passes.edges(*self._arguments, self.flows)

    @property
    def _arguments(self) -> tuple[Indices, Indices, Floats, int, int, Floats, bool]:
        c = self.ladders
        return c.starts, c.rungs, self._counts, c.leaves, c.longest, self._totals, self._in_logs
