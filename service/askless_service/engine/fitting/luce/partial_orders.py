"""Reads a ballot of several statements as one person's partial order."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from askless_service.engine import statements
from askless_service.engine.arrays import Bools, Bytes, Floats, Ints, kernel
from askless_service.engine.evidence import BETTER, EQUAL, OPEN, Evidence, localised
from askless_service.engine.fitting.luce.ladders import count_links
from askless_service.engine.profile import Profile
from askless_service.engine.statements import BESIDE, CHOICE, LINK_MASK, RANKING, SKIP

# Evidence takes memory in the square of a ballot's alternatives.
_MOST_ALTERNATIVES = 2000


@dataclass(frozen=True)
class PartialOrder:
    """`count` voters put `members[a]` above `members[b]` wherever `above[a, b]`, a closure."""

    members: Ints
    above: Bools
    count: float


def are_joint(profile: Profile) -> Bools:
    """Which ballots have several statements that depend on each other."""
    if count_links(profile.tokens, RANKING, SKIP) == np.count_nonzero(
        profile.starts[1:] > profile.starts[:-1]
    ):
        return np.zeros(len(profile), np.bool_)
    opened = np.append(0, np.cumsum(profile.tokens & LINK_MASK <= SKIP))
    return np.asarray((np.diff(opened[profile.starts]) > 1) & ~profile.fallible)


def separate(profile: Profile) -> tuple[Profile, list[PartialOrder]]:
    """Ballots whose statements are all independent, and the orders that no statement can say."""
    if not (several := are_joint(profile)).any():
        return profile, []
    independent, joint = profile.take(np.flatnonzero(~several)), np.flatnonzero(several)
    ballots, orders = list[list[int]](), list[PartialOrder]()
    for row in joint.tolist():
        tokens, unsaid = _restate(profile, row)
        ballots.append(tokens)
        orders += unsaid
    restated = Profile.of(profile.size, ballots, profile.counts[joint])
    return independent.followed_by(restated), orders


def implied_pairs(orders: list[PartialOrder]) -> tuple[Ints, Ints, Floats]:
    """Winners, losers and counts of the orders' Hasse diagrams."""
    found = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    for order in orders:
        steps = order.above.astype(np.float32)
        winners, losers = np.nonzero(order.above & (steps @ steps == 0))
        counts = np.full(len(winners), order.count)
        found.append((order.members[winners], order.members[losers], counts))
    all_winners, all_losers, all_counts = map(np.concatenate, zip(*found, strict=True))
    return all_winners, all_losers, all_counts


def _restate(profile: Profile, row: int) -> tuple[list[int], list[PartialOrder]]:
    """One ballot as independent statements and partial orders.

    A ballot that is no partial order, or is too large, keeps its own statements.
    """
    original: list[int] = profile.tokens[profile.starts[row] : profile.starts[row + 1]].tolist()
    members, tokens = localised(profile.ballot(row))
    links = tokens & LINK_MASK
    if len(members) > _MOST_ALTERNATIVES or np.any((links[:-1] == CHOICE) & (links[1:] == BESIDE)):
        return original, []
    evidence = Evidence(len(members), tokens)
    if not evidence.consistent:
        return original, []
    said, orders = list[int](), list[PartialOrder]()
    for part, order in _connected_parts(members, evidence.order):
        above, comparable = order == BETTER, (order != OPEN).all(axis=1)
        beaten = above.sum(axis=1)
        if comparable[beaten > 0].all():
            said += statements.tiers(_tiers(part[comparable], -beaten[comparable]))
            said += statements.worse(part[~comparable].tolist())
            loose = ~comparable
        else:
            orders.append(PartialOrder(part, above, float(profile.counts[row])))
            loose = np.ones(len(part), np.bool_)
        for tier in _tiers(part[loose], (order[loose] == EQUAL).argmax(axis=1)):
            said += statements.tiers([tier]) if len(tier) > 1 else []
    return said, orders


def _tiers(members: Ints, keys: Ints) -> list[list[int]]:
    """Members grouped by key, lowest key first."""
    found: dict[int, list[int]] = {}
    for key, member in sorted(zip(keys.tolist(), members.tolist(), strict=True)):
        found.setdefault(key, []).append(member)
    return list(found.values())


def _connected_parts(members: Ints, order: Bytes) -> Iterator[tuple[Ints, Bytes]]:
    """Parts that no comparison joins. By Luce's axiom their orders are independent."""
    leaders = _leaders(order)
    if not leaders.any():
        yield members, order
        return
    for leader in np.flatnonzero(np.bincount(leaders) > 1):
        part = leaders == leader
        yield members[part], order[part][:, part]


@kernel
def _leaders(order: Bytes) -> Ints:
    """For each alternative, the lowest in its connected component.

    It runs once for each ballot: in 1 µs on 12 alternatives, where scipy's call takes 160.
    """
    leaders = np.full(len(order), -1)
    for leader in range(len(order)):
        if leaders[leader] >= 0:
            continue
        waiting = [leader]
        while waiting:
            reached = waiting.pop()
            for other in range(len(order)):
                if order[reached, other] != OPEN and leaders[other] < 0:
                    leaders[other] = leader
                    waiting.append(other)
    return leaders
