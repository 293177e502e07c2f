"""Samples that stand for all voters, which bound the work on a large poll."""

from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.profile import Profile


class Sample(NamedTuple):
    """Ballots whose counts add up to all voters, and how many voters' worth they can tell."""

    ballots: Profile
    worth: float


def of_ballots(profile: Profile, rows: Ints, most: int, rng: np.random.Generator) -> Sample:
    """The ballots at `rows`, or if there are more than `most`, that many of their voters."""
    counts = profile.counts[rows]
    if len(rows) <= most:
        return Sample(profile.take(rows), float(counts.sum()))
    drawn, times = np.unique(_strata(counts, most, rng), return_counts=True)
    return Sample(profile.take(rows[drawn], times * counts.sum() / most), most)


def of_voters(profile: Profile, most: int, rng: np.random.Generator) -> Profile:
    """One row for each voter, or for each of `most` voters who stand for the rest."""
    copies = np.ceil(profile.counts).astype(np.int64)
    if copies.sum() > most:
        rows = _strata(profile.counts, most, rng)
        return profile.take(rows, np.full(most, profile.voters / most))
    rows = np.repeat(np.arange(len(profile)), copies)
    return profile.take(rows, profile.counts[rows] / copies[rows])


def _strata(counts: Floats, parts: int, rng: np.random.Generator) -> Ints:
    """The row of one voter from each of so many equal parts of the electorate."""
    running = np.cumsum(counts)
    points = (np.arange(parts) + rng.random(parts)) * running[-1] / parts
    return np.asarray(np.searchsorted(running[:-1], points))
