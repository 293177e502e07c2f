"""Win probabilities: how often each alternative wins the counts that might be the true one."""

from collections.abc import Iterable, Iterator

import numpy as np

from askless_service.engine.arrays import Floats
from askless_service.engine.voting import sampling
from askless_service.engine.voting.counting import PartialOrders
from askless_service.engine.voting.fresh_fit import FreshFit
from askless_service.engine.voting.posteriors import complete
from askless_service.engine.voting.rules import Rule, apply
from askless_service.engine.voting.sampling import Sample
from askless_service.engine.voting.votes import Blend, Pairwise, Votes

_REFITS, _ROUNDS = 24, 8
# The voters drawn under each refit, and the cells of all their draws.
_MOST_VOTERS, _MOST_CELLS = 1000, 100_000_000
# Up to this many incomplete ballots, whole votes and exact ties matter.
_FEW_VOTERS = 50
# A long list is counted this often, each time among its leaders by Borda.
_COUNTS, _FINALISTS = 400, 16
# A margin moves by about this much for a unit of mean utility, at even odds: 2 φ(0) / √2.
_SLOPE = 0.56


def possible_counts(
    estimate: Votes, settled: Votes, incomplete: Sample, fit: FreshFit, rng: np.random.Generator
) -> Iterator[Votes]:
    """Draws the open pairs of the `incomplete` ballots under refits. `settled` is all the rest.

    A few ballots are counted as drawn. For more, the difference between the draws of two refits
    is scaled to the size of the poll and added to the `estimate`.
    """
    size, voters = estimate.size, estimate.voters
    most = min(_MOST_VOTERS, _MOST_CELLS // (_REFITS * _ROUNDS * size**2))
    drawn = sampling.of_voters(incomplete.ballots, most, rng)
    share = min(len(drawn) / incomplete.worth, 1.0)
    draws = [
        PartialOrders(size, [orders])
        for prior in fit.rivals(_REFITS, share, rng)
        for orders in complete(prior, drawn, _ROUNDS, rng)
    ]
    if incomplete.worth <= min(_FEW_VOTERS, len(drawn)):
        yield from (Blend(size, voters, [(1, settled), (1, draw)]) for draw in draws)
        return
    scale = float(np.sqrt(share / 2))
    for first, draw in enumerate(draws):
        other = draws[(first + rng.integers(_ROUNDS, len(draws) - _ROUNDS)) % len(draws)]
        for step in (scale, -scale):
            yield Blend(size, voters, [(1, estimate), (step, draw), (-step, other)])


def win_rates(rule: Rule, counts: Iterable[Votes]) -> Floats:
    """The share of the counts that each alternative wins."""
    return np.asarray(np.mean([apply(rule, votes, quick=True).win_shares for votes in counts], 0))


def by_errors(
    rule: Rule, estimate: Votes, unasked: Floats, fit: FreshFit, rng: np.random.Generator
) -> Floats:
    """For long lists: moves the margins by Gaussian errors, two for each alternative.

    One is the fit's error in its mean utility, which all voters share. The other sums the voters'
    own luck with it, which is a third of the variance of each of its open pairs.
    """
    size, margins, voters = estimate.size, estimate.margins, estimate.voters

    def sensitivities(margins: Floats, unasked: Floats) -> Floats:
        evenness = np.maximum(1 - np.square(margins / voters), 0)
        return np.array([_SLOPE * unasked * evenness**0.8, np.sqrt(unasked * evenness / 3)])

    totals = np.array(
        [sensitivities(*rows).sum(1) for rows in zip(margins, unasked, strict=True)]
    ).T
    scales, net_wins = np.array([fit.standard_errors(), np.ones(size)]), estimate.net_wins
    wins = np.zeros(size)
    for _ in range(_COUNTS):
        errors = scales * rng.standard_normal((2, size))
        scores = net_wins + (totals * errors).sum(0)
        finalists = np.argsort(-scores)[: 1 if rule is Rule.BORDA else _FINALISTS]
        among, own = np.ix_(finalists, finalists), errors[:, finalists]
        moves = sensitivities(margins[among], unasked[among]) * (own[:, :, None] - own[:, None])
        wins[finalists] += apply(rule, Pairwise(margins[among] + moves.sum(0), voters)).win_shares
    return wins / _COUNTS
