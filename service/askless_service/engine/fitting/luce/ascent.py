"""Climbs a likelihood: steps of the Markov chain while they gain quickly, then Newton's method.

Where the chain mixes slowly its steps are tiny far from the maximum, so only a Newton step,
which measures the distance left, may declare convergence.
"""

from collections.abc import Callable

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.fitting.luce.laplacian import approximate_inverse
from askless_service.engine.fitting.luce.likelihood import Likelihood

_MEMORY = 6  # Earlier steps that Anderson's method combines.
_PATIENCE = 4  # Steps within which the imbalance must halve.
_QUICK_PRODUCTS, _MOST_PRODUCTS = 30, 200  # Hessian products before and after elimination.
_RESIDUAL = 1e-2  # What conjugate gradients may leave of the gradient.
_SAFE_STEP = 1e-3  # Shorter steps gain less than rounding can hide, so they go unchecked.
_TINY = 1e-300


class Ascent:
    """Moves `point` towards the maximum. Weights are relative within each of the `groups`."""

    def __init__(self, point: Likelihood, groups: Ints, tolerance: float, limit: int) -> None:
        self.point, self.iterations = point, 0
        self._groups, self._tolerance, self._limit = groups, tolerance, limit
        self._eliminates = False
        self._follow_chain()
        self.converged = self._finish()

    def _imbalance(self, point: Likelihood) -> Floats:
        """The change of log weight that would balance each alternative if the others stood."""
        return np.log(point.inflow + _TINY) - np.log(point.outflow + _TINY)

    def _follow_chain(self) -> None:
        """Iterates w ← w · inflow / outflow, one Jacobi sweep of the chain's balance equations.

        Anderson's method takes the mix of the last few results that leaves least imbalance.
        """
        point, step = self.point, self._imbalance(self.point)
        errors = [float(np.linalg.norm(step))]
        turns, moves = np.empty((2, _MEMORY, len(step)))
        while self.iterations < self._limit and np.abs(step).max() > self._tolerance:
            known = min(self.iterations, _MEMORY)
            move = step
            if known:
                gram = turns[:known] @ turns[:known].T
                gram.flat[:: known + 1] += 1e-10 * gram.diagonal() + _TINY
                move = step - np.linalg.solve(gram, turns[:known] @ step) @ moves[:known]
            point = point.at(point.log_weights + move)
            previous, step = step, self._imbalance(point)
            turns[self.iterations % _MEMORY] = step - previous
            moves[self.iterations % _MEMORY] = move + step - previous
            self.iterations += 1
            error = float(np.linalg.norm(step))
            if error < errors[-1]:
                self.point = point
            errors.append(min(errors[-1], error))
            stalled = self.iterations > _PATIENCE and errors[-1] > errors[-1 - _PATIENCE] / 2
            if stalled or not error < 10 * errors[0]:
                return

    def _finish(self) -> bool:
        while self.iterations < self._limit:
            self.iterations += 1
            step, solved = self._newton_step()
            if np.abs(step).max() <= self._tolerance:
                self.point = self.point.at(self.point.log_weights + step)
                return solved
            self._advance(step)
            imbalance = self._imbalance(self.point)
            if np.abs(imbalance).max() > 1:  # Newton's method is slow to fetch back an outlier.
                self._advance(imbalance)
        return False

    def _advance(self, step: Floats) -> None:
        """Takes the step, halved until it gains."""
        while np.isfinite(step).all():
            ahead = self.point.at(self.point.log_weights + step)
            if np.abs(step).max() < _SAFE_STEP or ahead.value >= self.point.value:
                self.point = ahead
                return
            step = step / 2

    def _newton_step(self) -> tuple[Floats, bool]:
        """The step, and whether it was solved for. Elimination is used once it has been needed."""
        traffic = self.point.inflow + self.point.outflow + _TINY
        if not self._eliminates:
            step, solved = self._solve(lambda force: 2 * force / traffic, traffic, _QUICK_PRODUCTS)
            if solved:
                return step, True
            self._eliminates = True
        inverse = approximate_inverse(len(traffic), *self.point.springs())
        return self._solve(inverse, traffic, _MOST_PRODUCTS)

    def _solve(
        self, inverse: Callable[[Floats], Floats], traffic: Floats, products: int
    ) -> tuple[Floats, bool]:
        """Preconditioned conjugate gradients, which stop where the likelihood is not concave."""
        groups = self._groups
        parts = traffic / np.bincount(groups, traffic)[groups]
        step, direction = np.zeros((2, len(groups)))
        residual, energy, goal = self.point.gradient, np.inf, None
        for _ in range(products):
            # The gradient of a group adds up to zero but for rounding, which no step could undo.
            residual = residual - parts * np.bincount(groups, residual)[groups]
            guess = inverse(residual)
            guess -= np.bincount(groups, parts * guess)[groups]
            previous, energy = energy, residual @ guess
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
