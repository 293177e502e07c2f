"""What a fit reads of a census."""

from dataclasses import replace

import numpy as np

from askless.v1.prior_pb2 import (
    PRIOR_FAMILY_THURSTONE,
    PRIOR_FAMILY_UNIFORM,
    PRIOR_FAMILY_UNSPECIFIED,
)
from askless_service.engine.arrays import Ints
from askless_service.engine.census import Census
from askless_service.engine.forms import Forms, is_large
from askless_service.engine.profile import Profile

# The fits of the others are exact, and so read every ballot.
SAMPLING_FAMILIES = (PRIOR_FAMILY_UNSPECIFIED, PRIOR_FAMILY_THURSTONE, PRIOR_FAMILY_UNIFORM)
# Twice what any of those fits reads, so that this sample adds little to the error of its own.
_MOST_TOKENS = 1_600_000


class Exposure:
    """A summary of the ballots that compare anything: their voters, in all and by alternative."""

    def __init__(self, census: Census) -> None:
        self.listing, self.shown = np.zeros((2, census.size))
        self.voters, self.nbytes = 0.0, 16 * census.size

    def add(self, rows: Ints, ballots: Profile) -> None:
        ballots = ballots.informative()
        self.listing += ballots.exposure()
        self.shown += ballots.times_shown()[0]
        self.voters += ballots.voters


def to_fit(census: Census, family: int) -> Profile:
    """The ballots that compare anything or, where that serves the family as well, a sample."""
    if family not in SAMPLING_FAMILIES or not is_large(census):
        return census.profile().informative()
    ballots, unit = census.summary(Forms).sample(_MOST_TOKENS)
    if unit == 1 or not len(ballots := ballots.informative()):
        return ballots.informative()
    return replace(
        ballots, counts=ballots.counts * (census.summary(Exposure).voters / ballots.voters)
    )
