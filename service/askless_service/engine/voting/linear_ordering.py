"""The linear ordering problem, by branch and cut with a bound on the work.

For a < b, x[a, b] says that a is above b, and 0 ≤ x[a, b] + x[b, c] − x[a, c] ≤ 1 forbids a cycle
of three. Only the constraints that some solution has broken are added (Grötschel, Jünger and
Reinelt, "A cutting plane algorithm for the linear ordering problem", 1984).

scipy's `milp` is not used, because only a clock can stop it: its node limit leaves the work on one
node unbounded, and that took over ten seconds on 60 alternatives.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from askless_service.engine.arrays import Floats, Ints

# Setting up a linear program takes as long as about this many simplex iterations.
_SET_UP = 100
# A variable or a constraint that is off by less than this is off only by the solver's tolerance.
_TOLERANCE = 1e-6


@dataclass
class Budget:
    """The simplex iterations that are left. Unlike time, they do not depend on a machine's load."""

    iterations: int


def best_order(margins: Floats, start: Ints, least_gain: float, budget: Budget) -> Ints | None:
    """The order with the greatest sum of margins, or None if the budget runs out before a proof.

    `start` is a good order, which only a gain of more than `least_gain` replaces.
    """
    # These take long to import, and most rankings never need them.
    from scipy.optimize import linprog
    from scipy.sparse import csr_array

    size, pairs = len(margins), np.triu_indices(len(margins), 1)
    variable = np.zeros((size, size), np.int64)
    variable[pairs] = np.arange(len(pairs[0]))
    a, b, c = np.array(list(combinations(range(size), 3))).T
    columns = np.column_stack((variable[a, b], variable[b, c], variable[a, c])).ravel()
    signs = np.repeat([[1.0, 1.0, -1.0], [-1.0, -1.0, 1.0]], len(a), axis=0).ravel()
    cycles = csr_array((signs, np.tile(columns, 2), np.arange(0, len(signs) + 1, 3)))
    limits = np.repeat([1.0, 0.0], len(a))

    gains, places = margins[pairs], np.argsort(start)
    best = (places[pairs[0]] < places[pairs[1]]).astype(np.float64)
    added = cycles @ (gains > 0).astype(np.float64) > limits
    nodes = [np.tile([0.0, 1.0], (len(gains), 1))]
    while nodes:
        if budget.iterations <= 0:
            return None
        bounds = nodes.pop()
        relaxed = linprog(  # type: ignore[call-overload]  # The stubs omit sparse matrices.
            -gains,
            A_ub=cycles[np.flatnonzero(added)],
            b_ub=limits[added],
            bounds=bounds,
            method="highs-ds",
            options={"maxiter": budget.iterations, "presolve": False},
        )
        budget.iterations -= relaxed.nit + _SET_UP
        # Fixing a fractional variable always leaves an order, so only a limit can stop the solver.
        if not relaxed.success or relaxed.x is None:
            return None
        x = relaxed.x
        if gains @ (x - best) <= least_gain:
            continue
        broken, fractions = cycles @ x > limits + _TOLERANCE, np.minimum(x, 1 - x)
        if broken.any():
            added |= broken
            nodes.append(bounds)
        elif fractions.max() < _TOLERANCE:
            best = x.round()
        else:
            split = int(np.argmax(fractions * (np.abs(gains) + least_gain)))
            for value in (1 - x[split].round(), x[split].round()):
                nodes.append(bounds.copy())
                nodes[-1][split] = value
    return np.argsort(np.bincount(np.where(best > 0.5, pairs[1], pairs[0]), minlength=size))
