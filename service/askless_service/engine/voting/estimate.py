"""The estimated count: each voter's unasked pairs, by their posterior under a fresh fit."""

from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats
from askless_service.engine.profile import Profile
from askless_service.engine.voting import chances, sampling
from askless_service.engine.voting.completions import complete
from askless_service.engine.voting.counting import Count, PartialOrders
from askless_service.engine.voting.fresh_fit import FreshFit
from askless_service.engine.voting.posteriors import WHOLE_LIST, add_expected_wins, scopes
from askless_service.engine.voting.rules import Outcome, Reads, Rule, apply
from askless_service.engine.voting.votes import Among, Blend, TooLargeError, Votes

# The most ballots whose posterior is worked out, and the most cells that they have.
_MOST_POSTERIORS, _MOST_POSTERIOR_CELLS = 30_000, 100_000_000
# For plurality and instant runoff: the most draws of one voter, draws in all, and their cells.
_MOST_ROUNDS, _MOST_DRAWS, _MOST_DRAWN_CELLS = 1000, 100_000, 40_000_000
# Voters are drawn again only up to this many draws, whose error is then far below their own.
_ENOUGH_DRAWS = 15_000
# A runoff's win probabilities recount this many draws of each voter. With f finalists that takes
# up to 2^f passes, so f is as large as visiting this many ballot entries allows.
_RECOUNTED_ROUNDS, _RECOUNTED_ENTRIES, _FEWEST_FINALISTS = 16, 4e8, 5


class Estimate(NamedTuple):
    pairwise: Votes
    outcome: Outcome
    win_probabilities: Floats


def estimate(rule: Rule, counted: Profile, said: Profile, count: Count) -> Estimate:
    """Adds the unasked pairs to `count.wins`, and decides."""
    size, rng = counted.size, np.random.default_rng(0)
    if not rule.is_pairwise and size > WHOLE_LIST:
        raise TooLargeError(
            f"an estimated count by plurality or instant runoff takes at most {WHOLE_LIST} "
            f"alternatives, not {size:,}; ask for a stated count or another rule"
        )
    fit, incomplete_ballots = FreshFit(said, rng), counted.where(count.incomplete)
    cells = np.square(scopes(incomplete_ballots)).mean() + 1
    most = int(min(_MOST_POSTERIORS, _MOST_POSTERIOR_CELLS / cells))
    incomplete = sampling.of_ballots(incomplete_ballots, most, rng)
    incomplete = incomplete._replace(ballots=fit.with_noisiness(incomplete.ballots))
    stated = count.pairwise() if size <= WHOLE_LIST else None
    add_expected_wins(fit.prior, incomplete.ballots, count.unasked, count.wins)
    pairwise = count.pairwise()
    if not rule.is_pairwise:
        return Estimate(pairwise, *_by_first_choices(rule, counted, count, incomplete, fit, rng))
    if stated is None:
        probabilities = chances.by_errors(rule, pairwise, count.unasked, fit, rng)
    else:
        unsettled = Count(rule, incomplete.ballots, estimating=True).pairwise()
        settled = Blend(size, counted.voters, [(1, stated), (-1, unsettled)])
        counts = chances.possible_counts(pairwise, settled, incomplete, fit, rng)
        probabilities = chances.win_rates(rule, counts)
    return Estimate(pairwise, apply(rule, pairwise), probabilities)


def _by_first_choices(
    rule: Rule,
    counted: Profile,
    count: Count,
    incomplete: sampling.Panel,
    fit: FreshFit,
    rng: np.random.Generator,
) -> tuple[Outcome, Floats]:
    """Counts each incomplete ballot as many draws, which share its weight."""
    size, settled = counted.size, count.choosers()
    budget = min(_MOST_DRAWS, _MOST_DRAWN_CELLS // size**2)
    voters = sampling.of_voters(incomplete.ballots, budget, rng)
    repeats = min(max(min(budget, _ENOUGH_DRAWS) // len(voters), 1), _MOST_ROUNDS)
    rounds, _ = complete(fit.prior, voters, repeats, rng)
    incomplete = incomplete._replace(worth=min(incomplete.worth, budget))

    def averaged(most: int) -> Votes:
        draws = (1 / len(rounds[:most]), PartialOrders(size, rounds[:most]))
        return Blend(size, counted.voters, [(1, settled), draws])

    votes = averaged(len(rounds))
    outcome = apply(rule, votes)
    finalists = np.argsort(-outcome.scores, kind="stable")
    if rule.reads is Reads.EVERY_ROUND:
        votes = votes if len(rounds) <= _RECOUNTED_ROUNDS else averaged(_RECOUNTED_ROUNDS)
        ballots = len(counted) + len(voters) * min(len(rounds), _RECOUNTED_ROUNDS)
        affordable = int(np.log2(_RECOUNTED_ENTRIES / (ballots * size)))
        finalists = finalists[: max(affordable, _FEWEST_FINALISTS)]
    counts = chances.possible_counts(votes, settled, incomplete, fit, rng)
    probabilities = np.zeros(size)
    probabilities[finalists] = chances.win_rates(rule, (Among(one, finalists) for one in counts))
    return outcome, probabilities
