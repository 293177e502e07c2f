"""Reliability tables: forecasts in bands, beside how often they came true."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from askless_service.engine.arrays import Floats
from benchmarks.tables import heading, row

BANDS = (0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1.001)


def cell(polls: Sequence[Floats], low: float, high: float) -> str:
    """Mean forecast / share of real wins ± the standard error of their gap, clustered by poll.

    A band in which all win shows no variance, so the error is at least the binomial one.
    """
    bands = [rows[(low <= rows[:, 0]) & (rows[:, 0] < high)] for rows in polls]
    sizes, sums = np.array([len(b) for b in bands]), np.array([b.sum(0) for b in bands])
    if np.count_nonzero(sizes) < 5:
        return "Too few"
    forecast, real = sums.sum(0) / sizes.sum()
    error = np.linalg.norm(sums[:, 1] - sums[:, 0] - (real - forecast) * sizes) / sizes.sum()
    error = max(error, math.sqrt(forecast * (1 - forecast) / sizes.sum()))
    return f"{forecast:.3f} / {real:.3f} ± {error:.3f}"


def table(
    title: str, columns: dict[str, Callable[[Generator], Iterator[Floats]]], seed: int
) -> None:
    """A column yields, for each poll, rows of (win probability, share of the real win)."""
    found = [
        list(run(np.random.default_rng([seed, at]))) for at, run in enumerate(columns.values())
    ]
    heading(title, ["Forecast", *columns])
    for low, high in pairwise(BANDS):
        row(f"{low} to {min(high, 1)}", *(cell(polls, low, high) for polls in found))
    row("Polls or cases", *map(len, found))
