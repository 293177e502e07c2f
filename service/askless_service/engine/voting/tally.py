"""A poll's result, from what its voters stated or with the unasked pairs estimated."""

from dataclasses import dataclass

from askless_service.engine.arrays import Floats
from askless_service.engine.profile import Profile
from askless_service.engine.voting.counting import Count
from askless_service.engine.voting.estimate import Result, estimate
from askless_service.engine.voting.rules import Outcome, Rule, apply, condorcet_winner


@dataclass(frozen=True)
class Tally:
    """`shares[a, b]` is the share of all voters that prefers a to b.

    `estimated_share` is the share of all voters' pairs that was estimated.
    """

    outcome: Outcome
    shares: Floats
    condorcet_winner: int | None
    win_probabilities: Floats
    estimated_share: float


def tally(rule: Rule, counted: Profile, said: Profile | None) -> Tally:
    """A stated count of `counted`, or given what the voters `said` themselves, an estimated one.

    The same arguments give the same result. Raises TooLargeError past a limit.
    """
    size, voters = counted.size, counted.voters
    if voters <= 0 or not size:
        raise ValueError("a tally needs at least one ballot and one alternative")
    rule.check_size(size)
    count = Count(rule, counted, estimating=said is not None)
    if said is not None and count.incomplete.any():
        pairwise, outcome, probabilities = estimate(rule, counted, said, count)
    else:
        pairwise, outcome, probabilities = _as_stated(rule, count)
    count.wins /= voters
    estimated = float(count.unasked.sum()) / (voters * size * max(size - 1, 1))
    return Tally(outcome, count.wins, condorcet_winner(pairwise), probabilities, estimated)


def _as_stated(rule: Rule, count: Count) -> Result:
    pairwise = count.pairwise()
    outcome = apply(rule, pairwise if rule.is_pairwise else count.choosers())
    return Result(pairwise, outcome, outcome.win_shares)
