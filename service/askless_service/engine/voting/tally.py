"""A poll's result, from what its voters stated or with the unasked pairs estimated."""

from dataclasses import dataclass

import numpy as np

from askless_service.engine.arrays import Floats
from askless_service.engine.profile import Profile
from askless_service.engine.voting import chances, sampling
from askless_service.engine.voting.counting import Ballots, Count
from askless_service.engine.voting.fresh_fit import FreshFit
from askless_service.engine.voting.posteriors import (
    WHOLE_LIST,
    add_expected_wins,
    complete,
    scopes,
)
from askless_service.engine.voting.rules import Outcome, Rule, apply, condorcet_winner
from askless_service.engine.voting.votes import Blend, TooLargeError, Votes

# The most ballots whose posterior is worked out, and the most cells that they have.
_MOST_POSTERIORS, _MOST_POSTERIOR_CELLS = 30_000, 100_000_000
# Plurality and instant runoff count each voter up to this many times, within this many cells.
_MOST_ROUNDS, _MOST_DRAWN_CELLS = 1000, 40_000_000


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
    if said is None or not count.incomplete.any():
        pairwise = count.pairwise()
        outcome = apply(rule, pairwise if rule.is_pairwise else count.choosers())
        probabilities = outcome.win_shares
    else:
        pairwise, outcome, probabilities = _estimate(rule, counted, said, count)
    count.wins /= voters
    estimated = float(count.unasked.sum()) / (voters * size * max(size - 1, 1))
    return Tally(outcome, count.wins, condorcet_winner(pairwise), probabilities, estimated)


def _estimate(
    rule: Rule, counted: Profile, said: Profile, count: Count
) -> tuple[Votes, Outcome, Floats]:
    """Adds the unasked pairs to the count. Returns its margins, outcome and win probabilities."""
    size, voters, rng = counted.size, counted.voters, np.random.default_rng(0)
    if not rule.is_pairwise and size > WHOLE_LIST:
        raise TooLargeError(
            f"an estimated count by plurality or instant runoff takes at most {WHOLE_LIST} "
            f"alternatives, not {size:,}; ask for a stated count or another rule"
        )
    fit, rows = FreshFit(said, rng), np.flatnonzero(count.incomplete)
    cells = np.square(scopes(counted)[rows]).mean() + 1
    most = int(min(_MOST_POSTERIORS, _MOST_POSTERIOR_CELLS / cells))
    incomplete = sampling.of_ballots(counted, rows, most, rng)
    if size > WHOLE_LIST:
        add_expected_wins(fit.prior, incomplete.ballots, count.unasked, count.wins)
        votes = count.pairwise()
        return votes, apply(rule, votes), chances.by_errors(rule, votes, count.unasked, fit, rng)

    stated = count.pairwise()
    add_expected_wins(fit.prior, incomplete.ballots, count.unasked, count.wins)
    votes = pairwise = count.pairwise()
    if rule.is_pairwise:
        unsettled = Count(rule, incomplete.ballots, estimating=True).pairwise()
        settled: Votes = Blend(size, voters, [(1, stated), (-1, unsettled)])
    else:
        settled, budget = count.choosers(), _MOST_DRAWN_CELLS // size**2
        drawn = sampling.of_voters(incomplete.ballots, budget, rng)
        rounds = min(budget // len(drawn), _MOST_ROUNDS)
        draws = Ballots(size, complete(fit.prior, drawn, rounds, rng))
        votes = Blend(size, voters, [(1, settled), (1 / rounds, draws)])
        incomplete = incomplete._replace(worth=min(incomplete.worth, budget))
    return (
        pairwise,
        apply(rule, votes),
        chances.by_draws(rule, votes, settled, incomplete, fit, rng),
    )
