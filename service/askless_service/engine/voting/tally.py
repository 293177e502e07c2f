"""A poll's result, from what its voters stated or with the unasked pairs estimated."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.canonical import canonical, canonical_order, numbering
from askless_service.engine.exposure import Shown
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.targets.target import Target
from askless_service.engine.voting.counting import Count, check_widths
from askless_service.engine.voting.estimate import ALL, Estimate, Part, estimate, stated
from askless_service.engine.voting.progress import Progress, progress
from askless_service.engine.voting.rules import Outcome, Rule, condorcet_winner
from askless_service.engine.voting.standings import Standings


class Inquiry(NamedTuple):
    """What the standings are about: the `population` or these voters, and which top places.

    A `target` adds the progress toward it. It must be of the same scope and rule.
    `seats` are for STV.
    """

    population: bool = False
    top_k: int = 1
    target: Target | None = None
    seats: int = 1


@dataclass(frozen=True)
class Tally:
    """`shares[a, b]` is the share of all voters that prefers a to b.

    `estimated_share` is the share of all voters' pairs that was estimated, under the `prior`. The
    `uncompared` are in no ballot's comparisons. They take no part in the count, and are the
    outcome's last tier.
    """

    outcome: Outcome
    shares: Floats
    condorcet_winner: int | None
    win_probabilities: Floats
    standings: Standings
    estimated_share: float = 0.0
    progress: Progress | None = None
    prior: Thurstone | None = None
    uncompared: list[int] = field(default_factory=list)


def tally(
    rule: Rule,
    counted: Profile,
    said: Profile | None,
    ids: Sequence[str] | None = None,
    inquiry: Inquiry = Inquiry(),  # noqa: B008
) -> Tally:
    """A stated count of `counted`, or given what the voters `said` themselves, an estimated one.

    The result does not depend on the order of the ballots nor, given their `ids`, on that of the
    alternatives. Raises TooLargeError past a limit.
    """
    size = counted.size
    if counted.voters <= 0 or not size:
        raise ValueError("a tally needs at least one ballot and one alternative")
    rule.check_size(size)
    compared = counted.compared() | (size == 1)
    if not compared.any():
        level, nothing = (
            Outcome([list(range(size))], np.zeros(size), [], seats=inquiry.seats),
            np.zeros(size),
        )
        unknown = Standings(nothing, nothing, np.ones(size, np.int64), np.full(size, size), nothing)
        return Tally(
            level, np.zeros((size, size)), None, nothing, unknown, uncompared=level.tiers[0]
        )
    if compared.all() and is_plain(rule, counted, said, inquiry):
        return _count(rule, counted, None, inquiry, counted)
    check_widths(counted)
    order = canonical_order(counted, ids)
    order = order[compared[order]]
    ballots = canonical(counted, order)
    if said is not None:
        said = (ballots if said is counted else canonical(said, order)).informative()
    # Where voters only reviewed, there is nothing to estimate from.
    return renumbered(_count(rule, ballots, said or None, inquiry, counted), order, size)


def is_plain(rule: Rule, counted: Profile, said: Profile | None, inquiry: Inquiry) -> bool:
    """Whether a count adds up whole numbers and searches for nothing, so no order can matter."""
    adds_up = rule.is_pairwise and rule is not Rule.KEMENY and not counted.fallible.any()
    return adds_up and said is None and not inquiry.population


def _count(
    rule: Rule, counted: Profile, said: Profile | None, inquiry: Inquiry, as_cast: Profile
) -> Tally:
    return concluded(*counted_by(rule, counted, said, inquiry), inquiry, as_cast)


def concluded(count: Count, found: Estimate, inquiry: Inquiry, as_cast: Shown) -> Tally:
    """The result, with the progress that the inquiry may ask for."""
    result = summed_up(found, count.wins, float(count.unasked.sum()), inquiry)
    if not inquiry.target:
        return result
    return replace(
        result, progress=progress(inquiry.target, found.outcome, found.scenarios, as_cast)
    )


def counted_by(
    rule: Rule, counted: Profile, said: Profile | None, inquiry: Inquiry, part: Part = ALL
) -> tuple[Count, Estimate]:
    """The count of ballots that are ready for it, and what the rule makes of that."""
    count = Count(rule, counted, estimating=said is not None)
    if said is not None and count.incomplete.any():
        return count, estimate(rule, counted, said, count, inquiry.population, inquiry.seats, part)
    return count, stated(rule, counted, count, inquiry.population, inquiry.seats, part)


def summed_up(found: Estimate, wins: Floats, unasked: float, inquiry: Inquiry) -> Tally:
    """The result, whose shares are the `wins`, divided in place. So much of those was `unasked`."""
    size, voters = found.pairwise.size, found.pairwise.voters
    wins /= voters
    return Tally(
        found.outcome,
        wins,
        condorcet_winner(found.pairwise),
        found.scenarios.win_probabilities,
        found.standings(inquiry.top_k),
        unasked / (voters * size * max(size - 1, 1)),
        prior=found.fit.prior if found.fit else None,
    )


def renumbered(result: Tally, order: Ints, size: int) -> Tally:
    """A result whose alternative i is `order[i]`, among all `size`. The others come last.

    Nothing is known of those, so their intervals take in every score and place.
    """
    numbers, outcome, winner = numbering(order, size), result.outcome, result.condorcet_winner
    uncompared = np.flatnonzero(numbers < 0).tolist()
    tiers = [sorted(order[tier].tolist()) for tier in outcome.tiers]
    winners, chances = set(order[outcome.winners].tolist()), outcome.seat_chances
    shares = np.zeros((size, size))
    shares[np.ix_(order, order)] = result.shares
    least, (low, high, *_) = outcome.scores.min(initial=0), result.standings
    fills = (min(least, low.min()), high.max(), 1, size, 0)
    columns = zip(result.standings, fills, strict=True)
    return replace(
        result,
        outcome=replace(
            outcome,
            tiers=[*tiers, uncompared] if uncompared else tiers,
            scores=np.append(outcome.scores, least)[numbers],
            winners=[member for tier in tiers for member in tier if member in winners],
            rounds=[one.renumbered(order) for one in outcome.rounds],
            seat_chances=None if chances is None else np.append(chances, 0)[numbers],
        ),
        shares=shares,
        condorcet_winner=None if winner is None else int(order[winner]),
        win_probabilities=np.append(result.win_probabilities, 0)[numbers],
        standings=Standings(*(np.append(column, fill)[numbers] for column, fill in columns)),
        progress=result.progress and result.progress.renumbered(order),
        prior=result.prior and result.prior.reindexed(numbers),
        uncompared=uncompared,
    )
