"""The log likelihood at given log weights, with its Markov chain and its derivatives.

Each of them is one or two passes over the unions, however large the sets are.
"""

from functools import cached_property

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel
from askless_service.engine.fitting.luce.choices import Choices
from askless_service.engine.fitting.luce.lattice import Lattice

# Log weights that span more than this are added in log space, which is several times slower.
_LINEAR_SPAN = 600.0

_DIFFERENCE_STEP = 1e-5


class Likelihood:
    """Gu and Yin's chain moves from each loser i to each winner k of a choice at the rate
    w_k / (w(chosen) · w(offered)). With w as its distribution, `inflow` and `outflow` are what
    enters and leaves each alternative. Their difference is the gradient in the log weights,
    so the chain is stationary exactly where the likelihood is.
    """

    def __init__(self, choices: Choices, lattice: Lattice | None, log_weights: Floats) -> None:
        self.choices, self.lattice, self.log_weights = choices, lattice, log_weights
        leaves, chosen, others = choices.leaves, choices.chosen, choices.others
        totals = np.empty(choices.sets)
        self._log_shares: Floats | None = None
        highest = log_weights.max()
        if highest - log_weights.min() < _LINEAR_SPAN:
            totals[:leaves] = np.exp(log_weights - highest)
            self.shares, self.other_shares = _shares(chosen, others, totals)
        else:
            totals[:leaves] = log_weights
            self._log_shares, other_log_shares = _log_shares(chosen, others, totals)
            self.shares, self.other_shares = np.exp(self._log_shares), np.exp(other_log_shares)
        self.counts, self._of_orders = (
            lattice.expect(choices, self.shares) if lattice else (choices.counts, 0.0)
        )

    def at(self, log_weights: Floats) -> "Likelihood":
        return Likelihood(self.choices, self.lattice, log_weights)

    @cached_property
    def value(self) -> float:
        log_shares = np.log(self.shares) if self._log_shares is None else self._log_shares
        return float(self.choices.counts @ log_shares) + self._of_orders

    @cached_property
    def flows(self) -> Floats:
        """Rows (inflow, outflow) for every set."""
        flows = np.zeros((self.choices.sets, 2))
        _send_flows(*self._unions, self.counts, flows)
        return flows

    @property
    def inflow(self) -> Floats:
        return self.flows[: self.choices.leaves, 0]

    @property
    def outflow(self) -> Floats:
        return self.flows[: self.choices.leaves, 1]

    @property
    def gradient(self) -> Floats:
        return self.inflow - self.outflow

    def curvature(self, direction: Floats) -> Floats:
        """Minus the Hessian, times `direction`.

        With partial orders the counts move too, so it is a central difference of the gradient.
        """
        if self.lattice:
            step = _DIFFERENCE_STEP / np.abs(direction).max()
            behind, ahead = (self.at(self.log_weights + s * direction) for s in (-step, step))
            difference: Floats = (behind.gradient - ahead.gradient) / (2 * step)
            return difference
        means = np.empty(self.choices.sets)
        means[: len(direction)] = direction
        return _pull(*self._unions, self._stiffness, means)[: len(direction)]

    def springs(self) -> tuple[Ints, Ints, Floats]:
        """The ends and weights of edges whose Laplacian resembles minus the Hessian.

        Each set is stood for by a heavy member, so for pairs the two are equal.
        """
        choices = self.choices
        heavy = np.arange(choices.sets)
        _find_heavy(choices.chosen, choices.others, self.shares, heavy)
        return heavy[choices.chosen], heavy[choices.others], np.abs(self._stiffness)

    @property
    def _unions(self) -> tuple[Ints, Ints, Floats, Floats]:
        return self.choices.chosen, self.choices.others, self.shares, self.other_shares

    @cached_property
    def _stiffness(self) -> Floats:
        """Minus the Hessian is Σ_n stiffness[n] · g_n g_nᵀ, where g_n is the distribution of the
        weight in `chosen[n]` less that in `others[n]`. This is the law of total variance.
        """
        inflow, outflow = self.flows[self.choices.leaves :].T
        stiffness: Floats = (self.counts + outflow - inflow) * self.shares * self.other_shares
        return stiffness


@kernel
def _shares(chosen: Ints, others: Ints, totals: Floats) -> tuple[Floats, Floats]:
    """The parts of each union's weight that its two sets hold. `totals` starts with the leaves'."""
    leaves = len(totals) - len(chosen)
    shares, other_shares = np.empty(len(chosen)), np.empty(len(chosen))
    for n in range(len(chosen)):
        a, b = totals[np.uint64(chosen[n])], totals[np.uint64(others[n])]
        totals[np.uint64(leaves + n)] = a + b
        shares[n], other_shares[n] = a / (a + b), b / (a + b)
    return shares, other_shares


@kernel
def _log_shares(chosen: Ints, others: Ints, totals: Floats) -> tuple[Floats, Floats]:
    """As `_shares`, with logarithms in and out."""
    leaves = len(totals) - len(chosen)
    shares, other_shares = np.empty(len(chosen)), np.empty(len(chosen))
    for n in range(len(chosen)):
        gap = totals[chosen[n]] - totals[others[n]]
        excess = np.log1p(np.exp(-abs(gap)))
        totals[leaves + n] = max(totals[chosen[n]], totals[others[n]]) + excess
        shares[n], other_shares[n] = min(gap, 0.0) - excess, min(-gap, 0.0) - excess
    return shares, other_shares


@kernel
def _send_flows(
    chosen: Ints, others: Ints, shares: Floats, other_shares: Floats, counts: Floats, flows: Floats
) -> None:
    """A choice moves count · other_share out of its others and into its chosen set.

    Each set hands its flows down to its two parts in proportion to their weights.
    """
    leaves = len(flows) - len(chosen)
    for back in range(len(chosen)):
        n = np.uint64(len(chosen) - 1 - back)
        a, b, union = np.uint64(chosen[n]), np.uint64(others[n]), np.uint64(leaves) + n
        inflow, outflow, share, other = flows[union, 0], flows[union, 1], shares[n], other_shares[n]
        moved = counts[n] * other
        flows[a, 0] += inflow * share + moved
        flows[a, 1] += outflow * share
        flows[b, 0] += inflow * other
        flows[b, 1] += outflow * other + moved


@kernel
def _pull(
    chosen: Ints, others: Ints, shares: Floats, other_shares: Floats, springs: Floats, means: Floats
) -> Floats:
    """Σ_n springs[n] · g_n g_nᵀ v, where `means` starts with v: up for gᵀv, then down."""
    leaves = len(means) - len(chosen)
    for up in range(len(chosen)):
        a, b = np.uint64(chosen[up]), np.uint64(others[up])
        means[np.uint64(leaves + up)] = shares[up] * means[a] + other_shares[up] * means[b]
    forces = np.zeros(len(means))
    for back in range(len(chosen)):
        n = np.uint64(len(chosen) - 1 - back)
        a, b = np.uint64(chosen[n]), np.uint64(others[n])
        force, tension = forces[np.uint64(leaves) + n], springs[n] * (means[a] - means[b])
        forces[a] += force * shares[n] + tension
        forces[b] += force * other_shares[n] - tension
    return forces


@kernel
def _find_heavy(chosen: Ints, others: Ints, shares: Floats, heavy: Ints) -> None:
    leaves = len(heavy) - len(chosen)
    for n in range(len(chosen)):
        heavy[leaves + n] = heavy[chosen[n] if shares[n] > 0.5 else others[n]]
