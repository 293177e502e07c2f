"""Samples that stand for all voters, which bound the work on a large poll."""

from typing import NamedTuple

import numpy as np

from askless_service.engine.profile import Profile
from askless_service.engine.sampling import draw_voters


class Panel(NamedTuple):
    """Ballots whose counts add up to all voters, and how many voters' worth they can tell."""

    ballots: Profile
    worth: float


def of_ballots(profile: Profile, most: int, rng: np.random.Generator) -> Panel:
    """The ballots, or if there are more than `most`, that many of their voters."""
    if len(profile) <= most:
        return Panel(profile, profile.voters)
    rows, times = np.unique(draw_voters(profile.counts, most, rng), return_counts=True)
    return Panel(profile.take(rows, times * profile.voters / most), most)


def of_voters(profile: Profile, most: int, rng: np.random.Generator) -> Profile:
    """One row for each voter, or for each of `most` voters who stand for the rest."""
    copies = np.ceil(profile.counts).astype(np.int64)
    if copies.sum() > most:
        rows = draw_voters(profile.counts, most, rng)
        return profile.take(rows, np.full(len(rows), profile.voters / len(rows)))
    rows = np.repeat(np.arange(len(profile)), copies)
    return profile.take(rows, profile.counts[rows] / copies[rows])
