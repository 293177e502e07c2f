"""Climbs a likelihood: steps of the Markov chain while they gain quickly, then Newton's method.

Where the chain mixes slowly its steps are tiny far from the maximum, so only a Newton step,
which measures the distance left, may declare convergence.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.fitting.luce.laplacian import approximate_inverse
from askless_service.engine.fitting.luce.likelihood import TINY, Likelihood

# The earlier steps that Anderson's method combines. With one, sparse data take twice as long, and
# twelve gain next to nothing.
_MEMORY = 6
# The chain is left once this many steps have not halved the imbalance. Two give up too early on
# sparse pairs, and eight waste steps on banded ones.
_PATIENCE = 4
# Hessian products for one Newton step, before and after elimination. Graphs that mix well need
# fewer than the first, and would take up to three times as long with an elimination.
_QUICK_PRODUCTS, _MOST_PRODUCTS = 30, 200
# What conjugate gradients may leave of the gradient. On banded pairs 1e-1 and 1e-4 are slower.
_RESIDUAL = 1e-2
# Shorter steps gain less than rounding can hide, so they go unchecked.
_SAFE_STEP = 1e-3
# How far an extrapolation of log weights holds: over this gap a pair's curvature more than halves.
_TRUSTED_CHANGE = 2.0
# A part of a chosen set this small is on its way to nothing.
_VANISHING = 1e-12
# The part of their span to which log weights can be known.
_ROUNDING = 1e-11
# The share added to the diagonal of Anderson's equations, whose steps end up nearly parallel.
_RIDGE = 1e-10
# The chain is left at once if a step makes the imbalance this many times what it was at first.
_DIVERGING = 10


class Ascent:
    """Moves `point` towards the maximum. Weights are relative within each of the `groups`.

    If it `may_diverge`, it gives up once a member of a chosen set is losing all weight.
    """

    def __init__(
        self, point: Likelihood, groups: Ints, tolerance: float, limit: int, may_diverge: bool
    ) -> None:
        self.point, self.iterations = point, 0
        self._groups, self._tolerance, self._limit = groups, tolerance, limit
        self._may_diverge, self._eliminates = may_diverge, False
        with np.errstate(all="ignore"):  # A trial step may leave the floats, and is then refused.
            self._follow_chain()
            self.converged = self._follow_newton()

    def _follow_chain(self) -> None:
        """Iterates w ← w · inflow / outflow, one Jacobi sweep of the chain's balance equations.

        Anderson's method takes the mix of the last few results that leaves least imbalance.
        """
        point, step = self.point, self.point.imbalance
        errors = [math.sqrt(step @ step)]
        turns, moves = np.empty((2, _MEMORY, len(step)))
        while self.iterations < self._limit and np.abs(step).max() > self._tolerance:
            known = min(self.iterations, _MEMORY)
            move = step
            if known:
                gram = turns[:known] @ turns[:known].T
                gram.flat[:: known + 1] += _RIDGE * gram.diagonal() + TINY
                # numpy's own solve spends most of its time on checks.
                leap = lapack.dgesv(gram, turns[:known] @ step)[2] @ moves[:known]
                move = step - leap / max(1, np.abs(leap).max() / _TRUSTED_CHANGE)
            point = point.at(point.log_weights + move)
            previous, step = step, point.imbalance
            turns[self.iterations % _MEMORY] = step - previous
            moves[self.iterations % _MEMORY] = move + step - previous
            self.iterations += 1
            error = math.sqrt(step @ step)
            if error < errors[-1]:
                self.point = point
            errors.append(min(errors[-1], error))
            stalled = self.iterations > _PATIENCE and errors[-1] > errors[-1 - _PATIENCE] / 2
            if stalled or not error < _DIVERGING * errors[0]:
                return

    def _follow_newton(self) -> bool:
        """Whether Newton's method, with a line search, reached the maximum."""
        while self.iterations < self._limit:
            if self._may_diverge and self.point.least_part_of_a_chosen_set() < _VANISHING:
                return False
            self.iterations += 1
            step, solved = self._newton_step()
            if not np.isfinite(step).all():
                return False
            if np.abs(step).max() <= max(
                self._tolerance, _ROUNDING * np.ptp(self.point.log_weights)
            ):
                self.point = self.point.at(self.point.log_weights + step)
                return solved
            self._advance(step)
            imbalance = self.point.imbalance
            if np.abs(imbalance).max() > 1:  # Newton's method is slow to fetch back an outlier.
                self._advance(imbalance)
        return False

    def _advance(self, step: Floats) -> None:
        """Takes the step, halved until it gains.

        First it is cut so that it cannot fling a gap between rivals far to the other side. The
        whole might gain from that, but the next step would find no curvature to go by.
        """
        point = self.point
        if np.ptp(step) > _TRUSTED_CHANGE:
            a, b, weights = point.edges()
            trusted = _TRUSTED_CHANGE + np.abs(point.log_weights[a] - point.log_weights[b])
            step = step / np.max(np.abs(step[a] - step[b]) / trusted, initial=1, where=weights > 0)
        self.point = point.at(point.log_weights + step)
        while np.abs(step).max() > _SAFE_STEP and not self.point.value >= point.value:
            step = step / 2
            self.point = point.at(point.log_weights + step)

    def _newton_step(self) -> tuple[Floats, bool]:
        """The step, and whether it was solved for. Elimination is used once it has been needed."""
        traffic = self.point.traffic
        if not self._eliminates:
            step, solved = self._solve(lambda force: 2 * force / traffic, traffic, _QUICK_PRODUCTS)
            if solved:
                return step, True
            self._eliminates = True
        inverse = approximate_inverse(len(traffic), *self.point.edges())
        return self._solve(inverse, traffic, _MOST_PRODUCTS)

    def _solve(
        self, inverse: Callable[[Floats], Floats], traffic: Floats, products: int
    ) -> tuple[Floats, bool]:
        """The Newton step, and whether `products` were enough to find it.

        Preconditioned conjugate gradients, which stop where the likelihood is not concave.
        """
        groups = self._groups
        parts = traffic / np.bincount(groups, traffic)[groups]
        step, direction = np.zeros((2, len(groups)))
        residual, energy, goal = self.point.gradient, np.inf, None
        for _ in range(products):
            # The gradient of a group adds up to zero but for rounding, which no step could undo.
            residual = residual - parts * np.bincount(groups, residual)[groups]
            guess = inverse(residual)
            guess -= np.bincount(groups, parts * guess)[groups]
            previous, energy = energy, float(residual @ guess)
            goal = energy * _RESIDUAL**2 if goal is None else goal
            if energy <= max(goal, 1e-30 * traffic.min()):
                return step, True
            direction = guess + energy / previous * direction
            push = self.point.curvature(direction)
            bend = direction @ push
            if bend <= 1e-14 * energy:
                return step + direction, True
            step = step + energy / bend * direction
            residual = residual - energy / bend * push
        return step, False
