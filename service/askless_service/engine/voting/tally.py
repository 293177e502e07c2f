"""A poll's result, from what its voters stated or with the unasked pairs estimated."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.canonical import canonical, canonical_order, numbering
from askless_service.engine.profile import Profile
from askless_service.engine.voting.counting import Count, check_widths
from askless_service.engine.voting.estimate import estimate
from askless_service.engine.voting.rules import Outcome, Rule, apply, condorcet_winner


@dataclass(frozen=True)
class Tally:
    """`shares[a, b]` is the share of all voters that prefers a to b.

    `estimated_share` is the share of all voters' pairs that was estimated. The `uncompared` are in
    no ballot's comparisons. They take no part in the count, and are the outcome's last tier.
    """

    outcome: Outcome
    shares: Floats
    condorcet_winner: int | None
    win_probabilities: Floats
    estimated_share: float
    uncompared: list[int] = field(default_factory=list)


def tally(
    rule: Rule, counted: Profile, said: Profile | None, ids: Sequence[str] | None = None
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
        level = Outcome([list(range(size))], np.zeros(size), [])
        return Tally(level, np.zeros((size, size)), None, np.zeros(size), 0.0, level.tiers[0])
    # These add up whole numbers and search for nothing, so no order can matter.
    plain = rule.is_pairwise and rule is not Rule.KEMENY and not counted.fallible.any()
    if plain and said is None and compared.all():
        return _count(rule, counted, None)
    check_widths(counted)
    order = canonical_order(counted, ids)
    order = order[compared[order]]
    ballots = canonical(counted, order)
    if said is not None:
        said = (ballots if said is counted else canonical(said, order)).informative()
    # Where voters only reviewed, there is nothing to estimate from.
    return _renumbered(_count(rule, ballots, said or None), order, size)


def _count(rule: Rule, counted: Profile, said: Profile | None) -> Tally:
    size, voters = counted.size, counted.voters
    count = Count(rule, counted, estimating=said is not None)
    if said is not None and count.incomplete.any():
        pairwise, outcome, probabilities = estimate(rule, counted, said, count)
    else:
        pairwise = count.pairwise()
        outcome = apply(rule, pairwise if rule.is_pairwise else count.choosers())
        probabilities = outcome.win_shares
    count.wins /= voters
    estimated = float(count.unasked.sum()) / (voters * size * max(size - 1, 1))
    return Tally(outcome, count.wins, condorcet_winner(pairwise), probabilities, estimated)


def _renumbered(result: Tally, order: Ints, size: int) -> Tally:
    """A result whose alternative i is `order[i]`, among all `size`. The others come last."""
    numbers, outcome, winner = numbering(order, size), result.outcome, result.condorcet_winner
    uncompared = np.flatnonzero(numbers < 0).tolist()
    tiers = [sorted(order[tier].tolist()) for tier in outcome.tiers]
    shares = np.zeros((size, size))
    shares[np.ix_(order, order)] = result.shares
    return replace(
        result,
        outcome=replace(
            outcome,
            tiers=[*tiers, uncompared] if uncompared else tiers,
            scores=np.append(outcome.scores, outcome.scores.min(initial=0))[numbers],
            winners=sorted(order[outcome.winners].tolist()),
        ),
        shares=shares,
        condorcet_winner=None if winner is None else int(order[winner]),
        win_probabilities=np.append(result.win_probabilities, 0)[numbers],
        uncompared=uncompared,
    )
