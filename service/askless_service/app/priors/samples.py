"""What a fit reads of a census."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from askless.v1 import prior_pb2 as pb
from askless_service.engine.arrays import Ints
from askless_service.engine.canonical import canonical, canonical_order
from askless_service.engine.census import Census
from askless_service.engine.distinct import has_more_forms
from askless_service.engine.forms import Forms, is_large
from askless_service.engine.profile import Profile

# The fitters need scipy, which a process that only serves questions should not wait for.
if TYPE_CHECKING:
    from askless_service.engine.fitting.luce.streams import Stream
    from askless_service.engine.fitting.mallows_ballots import Pool

# Twice what any fit that samples reads, so that this sample adds little to the error of its own.
_MOST_TOKENS = 1_600_000
# A Mallows fit holds up to so many distinct ballots, with so many pairs in all. Of more it adds up
# the tiered, unless their pairs would take over a minute.
_MOST_HELD, _MOST_HELD_PAIRS, _MOST_POOLED_PAIRS = 100_000, 500_000_000, 10_000_000_000


class Reading(NamedTuple):
    """Canonical `ballots`, whose alternative i is `order[i]`, and any more in a `pool` or `stream`.

    In all they stand for so many `voters`, and each counts for `unit` of those. A fit that claims
    to be exact when it has converged must not if they are only `sampled`.
    """

    order: Ints
    ballots: Profile
    voters: float
    unit: float = 1.0
    sampled: bool = False
    pool: "Pool | None" = None
    stream: "Stream | None" = None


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


def read_profile(profile: Profile, ids: Sequence[str], family: int) -> Reading:
    """As `read_census` of these ballots."""
    from askless_service.engine.fitting.luce.large import is_surely_held

    if family == pb.PRIOR_FAMILY_PLACKETT_LUCE and is_surely_held(profile):
        return _whole(profile.informative(), ids)
    return read_census(Census.of(profile, ids), family)


def read_census(census: Census, family: int) -> Reading:
    """The ballots that compare anything or, where that serves the family as well, a sample."""
    if not is_large(census):
        return _whole(census.profile().informative(), census.ids)
    voters = census.summary(Exposure).voters
    if family == pb.PRIOR_FAMILY_PLACKETT_LUCE:
        from askless_service.engine.fitting.luce.large import ballots_of

        order, held, stream, unit = ballots_of(census)
        voters = voters if stream or unit > 1 else held.voters
        return Reading(order, held, voters, unit, unit > 1, stream=stream)
    if family == pb.PRIOR_FAMILY_MALLOWS:
        if not has_more_forms(census, min(_MOST_HELD, _MOST_HELD_PAIRS // census.size**2)):
            return _whole(census.summary(Forms).sample(np.inf).ballots.informative(), census.ids)
        if not has_more_forms(census, _MOST_POOLED_PAIRS // census.size**2):
            return _pooled(census)._replace(voters=voters)
    ballots, unit = census.summary(Forms).sample(_MOST_TOKENS)
    found = _whole(ballots.informative(), census.ids)
    if unit == 1 or not found.voters:
        return found
    if family not in (pb.PRIOR_FAMILY_MALLOWS, pb.PRIOR_FAMILY_MALLOWS_MIXTURE):
        ballots = replace(found.ballots, counts=found.ballots.counts * (voters / found.voters))
        return Reading(found.order, ballots, voters)
    # A mixture is tested on held-out voters, who must be no copies of the others.
    ballots = replace(found.ballots, counts=found.ballots.counts / unit)
    return Reading(found.order, ballots, voters, voters / ballots.voters, sampled=True)


def _whole(ballots: Profile, ids: Sequence[str]) -> Reading:
    order = canonical_order(ballots, ids)
    ballots = canonical(ballots, order).informative()
    return Reading(order, ballots, ballots.voters)


def _pooled(census: Census) -> Reading:
    """The exact sums of the tiered ballots, and the others or a sample of them."""
    from askless_service.engine.fitting.mallows_ballots import Tiered

    tiered, others, unit = census.summary(Tiered), Profile.of(census.size, []), 1.0
    if voters := census.voters - tiered.pool.voters:
        others, unit = census.summary(Forms).sample(_MOST_TOKENS, ~tiered.pooled.values)
        others = replace(others, counts=others.counts * (voters / others.voters))
    found = _whole(others.informative(), census.ids)
    return found._replace(sampled=unit > 1, pool=tiered.pool.reindexed(found.order))
