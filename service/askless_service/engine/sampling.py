"""Weighted samples of rows that stand for all of them, which bound the work on a large poll.

Row i stands for `counts[i]` voters. The method is systematic sampling with probability proportional
to size, over the rows in random order, so any sum over a sample is an unbiased estimate.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats, Ints

# A sample with more than this share of the rows saves too little to be worth its error.
_LARGEST_SHARE = 0.5


class Sample(NamedTuple):
    """Ascending `rows`, and the voters that each now stands for.

    A row of at least `unit` voters is always kept, with its own count. Any other is kept with the
    chance count / `unit`, and then counts as `unit`. That is zero if nothing was left to chance.
    """

    rows: Ints
    counts: Floats
    unit: float


def sample(
    counts: Floats, budget: float, rng: np.random.Generator, costs: Ints | Floats | None = None
) -> Sample:
    """Rows whose `costs` add up to `budget` on average, or all that have voters if they fit.

    Without `costs` each row costs one. A whole `budget` is then met exactly, and the counts keep
    their sum.
    """
    return _at_unit(counts, _unit(counts, budget, costs), rng)


def growing_samples(
    counts: Floats, costs: Ints, budgets: Iterable[float], fewest: int, rng: np.random.Generator
) -> Iterator[Sample]:
    """A sample of at least `fewest` rows for each budget, up to the first that takes all rows."""
    for budget in budgets:
        unit = min(_unit(counts, budget, costs), _unit(counts, fewest, None))
        if unit >= _unit(counts, _LARGEST_SHARE * np.count_nonzero(counts), None) and unit:
            yield _at_unit(counts, unit, rng)
        else:
            yield _at_unit(counts, 0.0, rng)
            return


def draw_voters(counts: Floats, voters: int, rng: np.random.Generator) -> Ints:
    """The rows of this many voters, who each stand for an equal part of all. Rows may repeat."""
    return _systematic(counts * (voters / counts.sum()), rng)


def resample_in_order(counts: Floats, most: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """At most so many rows, and the counts that they now stand for, where neighbours are alike.

    The method is stratified resampling: one draw from each equal stretch of the rows as they come.
    Repeated over a tree's levels it keeps every branch in proportion, which a random order would
    not.
    """
    ends, each = np.cumsum(counts), counts.sum() / most
    marks = (np.arange(most) + rng.random(most)) * each
    rows, times = np.unique(np.searchsorted(ends[:-1], marks), return_counts=True)
    return rows, times * each


def _unit(counts: Floats, budget: float, costs: Ints | Floats | None) -> float:
    """The u at which Σ cost × min(count / u, 1) is the budget, or zero if all rows fit in it."""
    ascending = np.argsort(counts, kind="stable")[len(counts) - np.count_nonzero(counts) :]
    prices = np.ones(len(ascending)) if costs is None else costs[ascending]
    if prices.sum() <= budget:
        return 0.0
    # Taking any number of the largest rows for certain gives a u that is large enough.
    spare = budget - prices.sum() + np.cumsum(prices)
    return float((np.cumsum(prices * counts[ascending])[spare > 0] / spare[spare > 0]).min())


def _at_unit(counts: Floats, unit: float, rng: np.random.Generator) -> Sample:
    kept, by_lot = (counts >= unit) & (counts > 0), np.flatnonzero((counts > 0) & (counts < unit))
    if len(by_lot):
        kept[by_lot[_systematic(counts[by_lot] / unit, rng)]] = True
    return Sample(np.flatnonzero(kept), np.maximum(counts[kept], unit), unit)


def _systematic(expected: Floats, rng: np.random.Generator) -> Ints:
    """Ascending rows, with row i as often as `expected[i]`, rounded up or down by lot."""
    order = rng.permutation(len(expected))
    times = np.diff(np.floor(np.cumsum(expected[order]) + rng.random()), prepend=0)
    return np.sort(np.repeat(order, times.astype(np.int64)))
