"""What a fit reads of a large census: all its ballots, held or streamed, or else a sample."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from askless_service.engine.arrays import Bools, Ints, kernel
from askless_service.engine.canonical import canonical, canonical_order, normalised, numbering
from askless_service.engine.census import Census
from askless_service.engine.fitting.luce.partial_orders import are_joint, separate
from askless_service.engine.fitting.luce.streams import Stream
from askless_service.engine.forms import Forms
from askless_service.engine.profile import Profile
from askless_service.engine.statements import (
    BELOW,
    CHOICE,
    LINK_BITS,
    LINK_MASK,
    SKIP,
    TIED,
    group_end,
    spell_out,
)

# So many tokens are held, or stand for a stream. One of its batches has so many.
_MOST_TOKENS, _BATCH_TOKENS = 1_600_000, 100_000
# Ballots of several statements cannot be streamed. Restating so many takes some ten seconds, and
# the lattices of partial orders with so many members in all take about 600 MB.
_MOST_JOINT, _MOST_MEMBERS = 100_000, 180_000
# A census of more voters than this leaves the lattices only this share of that memory.
_HUGE, _SHARE_IF_HUGE = 1_000_000, 1 / 3
# The members for each such ballot are judged by so many.
_PROBED = 200


class LuceBallots(NamedTuple):
    """Canonical ballots, whose alternative i is `order[i]`: those `held`, and any `stream` of more.

    If `unit` is over one, they are a sample in which each voter stands for so many.
    """

    order: Ints
    held: Profile
    stream: Stream | None = None
    unit: float = 1.0


def is_surely_held(profile: Profile) -> bool:
    """Whether `ballots_of` would hold all of these, by a test that costs next to nothing."""
    return profile.length <= _MOST_TOKENS and not are_joint(profile).any()


def ballots_of(census: Census) -> LuceBallots:
    """They depend on the census's ballots alone, in whatever order and bundles those came."""
    forms = census.summary(Forms)
    sample, unit = forms.sample(_MOST_TOKENS)
    order = canonical_order(sample, census.ids)
    sample, numbers = canonical(sample, order).informative(), numbering(order, census.size)

    def batches() -> Iterator[Profile]:
        for some in census.summary(Forms).batches(_BATCH_TOKENS):
            yield normalised(some.renumbered(numbers))

    joint = np.flatnonzero(are_joint(sample))
    members = sum(len(one.members) for one in separate(sample.take(joint[:_PROBED]))[1])
    room = _MOST_MEMBERS * (_SHARE_IF_HUGE if census.voters > _HUGE else 1)
    affordable = min(_MOST_JOINT, room * min(len(joint), _PROBED) / max(members, 1))
    if len(joint) * unit > affordable:
        sample, unit = forms.sample(len(sample.tokens) * min(affordable / len(joint), 1))
        sample = _with_witnesses(canonical(sample, order).informative(), batches())
        return LuceBallots(order, replace(sample, counts=sample.counts / unit), None, unit)
    if unit == 1:
        return LuceBallots(order, sample)

    held = reduce(Profile.followed_by, (some.where(are_joint(some)) for some in batches()))

    def independent() -> Iterator[Profile]:
        return (some.where(~are_joint(some)) for some in batches()) if len(held) else batches()

    sample = _with_witnesses(sample.where(~are_joint(sample)), independent())
    return LuceBallots(order, held.informative(), Stream(independent, sample))


def _with_witnesses(sample: Profile, batches: Iterable[Profile]) -> Profile:
    """The sample, and enough of the other ballots to give it all their paths from loser to winner.

    A fit could otherwise report that an alternative never wins, when it merely seldom does.
    """
    seen = np.zeros((2, sample.size, sample.size), np.bool_)
    _add_arcs(sample.tokens, sample.starts, seen)
    count, components = connected_components(seen[0], connection="strong")
    seen[0] |= components[:, None] == components
    for batch in batches if count > 1 else ():
        if (new := _add_arcs(batch.tokens, batch.starts, seen)).any():
            sample = sample.followed_by(batch.where(new))
    return sample


@kernel
def _add_arcs(tokens: Ints, starts: Ints, seen: Bools) -> Bools:
    """Which ballots set a new `seen[s, a, b]`: a is right above b, in a chosen set if s is 1."""
    new = np.zeros(len(starts) - 1, np.bool_)
    for row in range(len(new)):
        ballot = spell_out(tokens[starts[row] : starts[row + 1]])
        upper = start = kind = 0
        while start < len(ballot):
            end = group_end(ballot, start)
            if ballot[start] & LINK_MASK <= SKIP:
                kind, upper = ballot[start] & LINK_MASK, start
            several = int(kind == CHOICE and start > upper + 1)
            ranked = kind != CHOICE and end < len(ballot) and ballot[end] & LINK_MASK == BELOW
            for at in range(start, end):
                own = ballot[at] >> LINK_BITS
                tied = end > start + 1 and (ranked or ballot[start + 1] & LINK_MASK == TIED)
                for other in range(upper, end if tied else start):
                    new[row] |= not seen[several, ballot[other] >> LINK_BITS, own]
                    seen[several, ballot[other] >> LINK_BITS, own] = True
            upper, start = start, end
    return new
