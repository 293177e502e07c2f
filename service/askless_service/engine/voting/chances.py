"""Win probabilities: how often each alternative wins the counts that might be the true one."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from askless_service.engine.arrays import Bools, Bytes, Floats
from askless_service.engine.evidence import BETTER, WORSE
from askless_service.engine.voting import sampling
from askless_service.engine.voting.completions import complete
from askless_service.engine.voting.fresh_fit import FreshFit
from askless_service.engine.voting.information import Whitening
from askless_service.engine.voting.rules import Rule, apply
from askless_service.engine.voting.sampling import Panel
from askless_service.engine.voting.votes import Blend, Pairwise, Sum, Votes

# So many counts leave a probability a sampling error of at most 0.02.
_COUNTS = 600
# Whole rankings are drawn for a panel of voters: at most so many draws, with so many cells, and
# at least so many of each voter.
_MOST_DRAWS, _MOST_CELLS, _FEWEST_ROUNDS = 12_000, 30_000_000, 12
# The draws' first choices are kept for as many rounds of a runoff as fit in this.
_CACHED_BYTES = 100_000_000
# Up to this many incomplete ballots, whole votes and exact ties matter.
_FEW_VOTERS = 50
# A long list is counted each time among its leaders by Borda.
_FINALISTS = 16
# Real alternatives have followings, which no Gaussian describes and few pairs reveal. The log odds
# of being a voter's very favourite are off by about this much.
_FOLLOWING = 0.3
# A margin moves by about this much for a unit of mean utility, at even odds: 2 φ(0) / √2.
_SLOPE = 0.56


def possible_counts(
    estimate: Votes, settled: Votes, incomplete: Panel, fit: FreshFit, rng: np.random.Generator
) -> Iterator[Votes]:
    """The votes as they might be, were the open pairs of the `incomplete` ballots known.

    Many rankings are drawn for each voter under the fit. Each count then takes one error of the
    fit, reweights the draws as that error would have, and picks one draw for each voter.
    A few voters are counted as picked, beside the `settled` rest. For more, the picks' departure
    from all draws is scaled to the size of the poll and added to the `estimate`.
    """
    size, voters = estimate.size, estimate.voters
    draws = min(_MOST_DRAWS, _MOST_CELLS // size**2)
    panel = sampling.of_voters(incomplete.ballots, draws // _FEWEST_ROUNDS, rng)
    rounds = draws // len(panel)
    cells, utilities = complete(fit.prior, panel, rounds, rng)
    tilts = _tilts(fit, utilities, rng)
    if few := incomplete.worth <= min(_FEW_VOTERS, len(panel)):
        picks = np.argmax(tilts + rng.gumbel(size=tilts.shape), axis=1)
        weights, scale = np.zeros_like(tilts), 1.0
    else:
        # To first order, which does not fail as the errors of many alternatives add up.
        picks = rng.integers(rounds, size=(_COUNTS, len(panel)))
        scale = math.sqrt(min(len(panel) / incomplete.worth, 1.0))
        weights = (tilts - scale) / rounds
    weights[np.arange(_COUNTS)[:, None], picks, np.arange(len(panel))] += scale
    weights *= panel.counts.astype(np.float32)
    orders = np.concatenate([one.cells for one in cells]).reshape(-1, size, size)
    recounts = _Recounts(orders, weights.reshape(_COUNTS, -1))
    steady = Sum([settled if few else estimate])
    for count in range(_COUNTS):
        yield Blend(size, voters, [(1, steady), (1, _Recount(recounts, count))])


def _tilts(fit: FreshFit, utilities: Floats, rng: np.random.Generator) -> NDArray[np.float32]:
    """[count, round, voter]: how much each error of the fit favours a draw, as a log weight."""
    whitening = Whitening(fit.prior)
    whitened, (means, covariance) = whitening(utilities), fit.errors(_COUNTS, rng)
    favourite = utilities == utilities.max(2, keepdims=True)
    statistics = np.dstack((whitened, whitening.covariance_entries(whitened), favourite)).astype(
        np.float32
    )
    statistics -= statistics.mean(0)
    following = rng.lognormal(0, _FOLLOWING, means.shape) - math.exp(_FOLLOWING**2 / 2)
    errors = np.column_stack((means @ whitening.matrix, covariance, following)).astype(np.float32)
    return np.asarray(np.tensordot(errors, statistics, (1, 2)))


class _Recounts:
    """Whole orders, as cells, counted under many rows of weights at once."""

    def __init__(self, orders: Bytes, weights: NDArray[np.float32]) -> None:
        self.size, self._orders, self._weights = orders.shape[1], orders, weights
        self._firsts = LRUCache[bytes, NDArray[np.float32]](_CACHED_BYTES, lambda a: a.nbytes)

    @cached_property
    def margins(self) -> Floats:
        above = np.triu_indices(self.size, 1)
        relations, margins = self._orders[:, *above], np.zeros((_COUNTS, self.size, self.size))
        signs = np.subtract(relations == BETTER, relations == WORSE, dtype=np.float32)
        margins[:, *above] = self._weights @ signs
        return np.asarray(margins - margins.mT)

    @cached_property
    def _beaten_by(self) -> Bytes:
        """[byte, alternative, order]: a bit for each alternative that beats it."""
        return np.packbits(self._orders == WORSE, axis=2).T.copy()

    def first_choices(self, row: int, standing: Bools) -> Floats:
        """Each order's vote is split among those of the `standing` that none of them beats."""
        if (key := standing.tobytes()) not in self._firsts:
            rivals = self._beaten_by[:, standing] & np.packbits(standing)[:, None, None]
            unbeaten = (np.bitwise_or.reduce(rivals) == 0).astype(np.float32)
            self._firsts[key] = unbeaten / np.maximum(unbeaten.sum(0), 1)
        votes = np.zeros(self.size)
        votes[standing] = self._firsts[key] @ self._weights[row]
        return votes


class _Recount(Votes):
    """One of those counts."""

    def __init__(self, recounts: _Recounts, row: int) -> None:
        self.size, self._recounts, self._row = recounts.size, recounts, row

    @property
    def margins(self) -> Floats:
        return np.asarray(self._recounts.margins[self._row])

    def first_choices(self, standing: Bools) -> Floats:
        return self._recounts.first_choices(self._row, standing)


def win_rates(rule: Rule, counts: Iterable[Votes]) -> Floats:
    """The share of the counts that each alternative wins."""
    return np.asarray(np.mean([apply(rule, votes, quick=True).win_shares for votes in counts], 0))


def by_errors(
    rule: Rule, estimate: Votes, unasked: Floats, fit: FreshFit, rng: np.random.Generator
) -> Floats:
    """For long lists: moves the margins by Gaussian errors, two for each alternative.

    One is the fit's error in its mean utility, which all voters share. The other sums the voters'
    own departures from it, which is a third of the variance of each of its open pairs.
    """
    size, margins, voters = estimate.size, estimate.margins, estimate.voters

    def sensitivities(margins: Floats, unasked: Floats) -> Floats:
        evenness = np.maximum(1 - np.square(margins / voters), 0)
        return np.array([_SLOPE * unasked * evenness**0.8, np.sqrt(unasked * evenness / 3)])

    totals = np.array(
        [sensitivities(*rows).sum(1) for rows in zip(margins, unasked, strict=True)]
    ).T
    wins, net_wins = np.zeros(size), estimate.net_wins
    for shared in fit.errors(_COUNTS, rng)[0]:
        errors = np.array([shared, rng.standard_normal(size)])
        scores = net_wins + (totals * errors).sum(0)
        finalists = np.argsort(-scores)[: 1 if rule is Rule.BORDA else _FINALISTS]
        among, own = np.ix_(finalists, finalists), errors[:, finalists]
        moves = sensitivities(margins[among], unasked[among]) * (own[:, :, None] - own[:, None])
        wins[finalists] += apply(rule, Pairwise(margins[among] + moves.sum(0), voters)).win_shares
    return wins / _COUNTS
