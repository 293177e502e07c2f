"""The counts that might be the true one, for these voters or for the population behind them."""

import math
from functools import cached_property

import numpy as np
from cachetools import LRUCache

from askless_service.engine.arrays import Bools, Bytes, Floats, Ints, Singles
from askless_service.engine.evidence import BETTER, WORSE
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.profile import Profile
from askless_service.engine.voting import sampling
from askless_service.engine.voting.completions import complete
from askless_service.engine.voting.fresh_fit import FreshFit
from askless_service.engine.voting.information import Whitening, scores
from askless_service.engine.voting.orders import Orders, of_cells, read
from askless_service.engine.voting.sampling import Panel
from askless_service.engine.voting.votes import Blend, Sum, Votes

# So many counts leave a probability a sampling error of at most 0.02.
COUNTS = 600
# Whole rankings are drawn for a panel of voters: at most so many draws, with so many cells, and
# at least so many of each voter.
_MOST_DRAWS, _MOST_CELLS, _FEWEST_ROUNDS = 12_000, 30_000_000, 12
# The draws' first choices are kept for as many rounds of a runoff as fit in this.
_CACHED_BYTES = 100_000_000
# Up to this many incomplete ballots, whole votes and exact ties matter.
_FEW_VOTERS = 50
# On a long list no pick among the draws can follow the errors of so many means.
_FEW_IF_LONG = 8
# Real alternatives have followings, which no Gaussian describes and few pairs reveal. The log odds
# of being a voter's very favourite are off by about this much.
_FOLLOWING = 0.3
# The bootstrap resamples at most so many whole ballots.
_MOST_RESAMPLED = 3000
# A population also holds opinions that none of its voters happened to have. They weigh as much as
# this many voters, which for two alternatives is Jeffreys's prior, and so many rankings stand in.
UNSEEN_VOTERS, _UNSEEN_RANKINGS = 1.0, 16


def possible_counts(
    estimate: Votes,
    settled: Votes,
    incomplete: Panel,
    fit: FreshFit,
    rng: np.random.Generator,
    whole: Profile | None = None,
    effort: float = 1.0,
) -> list[Votes]:
    """The votes as they might be, were the open pairs of the `incomplete` ballots known.

    Many rankings are drawn for each voter under the fit. Each count then takes one error of the
    fit, reweights the draws as that error would have, and picks one draw for each voter.
    A few voters are counted as picked, beside the `settled` rest. For more, the picks' departure
    from all draws is scaled to the size of the poll and added to the `estimate`.
    Given the other ballots, the `whole` ones, each count is resampled into a population's.
    `effort` is the share of the usual draws to make.
    """
    size = estimate.size
    draws = int(effort * min(_MOST_DRAWS, _MOST_CELLS // size**2))
    panel = sampling.of_voters(incomplete.ballots, draws // _FEWEST_ROUNDS, rng)
    rounds = draws // len(panel)
    cells, utilities = complete(fit.prior, panel, rounds, rng)
    tilts = _tilts(fit, utilities, rng)
    if few := incomplete.worth <= min(
        _FEW_VOTERS if size <= SHORT_LIST else _FEW_IF_LONG, len(panel)
    ):
        picks = np.argmax(tilts + rng.gumbel(size=tilts.shape), axis=1)
        weights, scale = np.zeros_like(tilts), 1.0
    else:
        # To first order, which does not fail as the errors of many alternatives add up.
        picks = rng.integers(rounds, size=(COUNTS, len(panel)))
        scale = math.sqrt(min(len(panel) / incomplete.worth, 1.0))
        weights = np.divide(tilts, max(rounds - 1, 1), out=tilts)
        weights -= scale / rounds
    weights[np.arange(COUNTS)[:, None], picks, np.arange(len(panel))] += scale
    weights *= panel.counts.astype(np.float32)
    orders = np.concatenate([one.cells for one in cells]).reshape(-1, size, size)
    recounts = _Recounts(orders, weights.reshape(COUNTS, -1))
    if whole is not None:
        picked = picks * len(panel) + np.arange(len(panel))
        recounts = recounts.resampled(picked, panel.counts, whole, rng, effort, fit.favourite)
    return recounts.added_to(settled if few else estimate, estimate.voters)


def resampled_counts(
    stated: Votes, ballots: Profile, rng: np.random.Generator, effort: float = 1.0
) -> list[Votes]:
    """The `stated` votes of these ballots as they might be in the population behind them."""
    size, nobody = stated.size, np.zeros((COUNTS, 0), np.int64)
    recounts = _Recounts(np.zeros((0, size, size), np.uint8), nobody.astype(np.float32))
    return recounts.resampled(nobody, np.zeros(0), ballots, rng, effort).added_to(
        stated, stated.voters
    )


def resampled_votes(votes: Floats, rng: np.random.Generator) -> Floats:
    """Rows of first choices as they might be in the population: a Dirichlet posterior."""
    drawn = rng.gamma(votes + UNSEEN_VOTERS / len(votes), size=(COUNTS, len(votes)))
    return np.asarray(drawn * (votes.sum() / drawn.sum(1, keepdims=True)))


def _tilts(fit: FreshFit, utilities: Floats, rng: np.random.Generator) -> Singles:
    """[count, round, voter]: how much each error of the fit favours a draw, as a log weight."""
    whitening = Whitening(fit.prior)
    (means, covariance), flat = fit.errors(COUNTS, rng), utilities.reshape(-1, fit.prior.size)
    parts = scores(whitening(flat), np.zeros((0, 0, 0))), flat == flat.max(1, keepdims=True)
    statistics = np.hstack(parts, dtype=np.float32).reshape(*utilities.shape[:2], -1)
    statistics -= statistics.mean(0)
    following = rng.lognormal(0, _FOLLOWING, means.shape) - math.exp(_FOLLOWING**2 / 2)
    errors = np.column_stack((means @ whitening.matrix, covariance, following)).astype(np.float32)
    return np.asarray(np.tensordot(errors, statistics, (1, 2)))


class _Recounts:
    """Whole orders, as cells, counted under many rows of weights at once."""

    def __init__(self, orders: Bytes, weights: Singles) -> None:
        self.size, self._orders, self._weights = orders.shape[1], orders, weights
        self._firsts = LRUCache[bytes, Singles](_CACHED_BYTES, lambda a: a.nbytes)

    def resampled(
        self,
        picked: Ints,
        counts: Floats,
        whole: Profile,
        rng: np.random.Generator,
        effort: float,
        favourite: int | None = None,
    ) -> "_Recounts":
        """These weights, plus the departures of a Bayesian bootstrap (Rubin 1981).

        It is over the `whole` ballots and over `counts[i]` voters with the order `picked[row, i]`.
        The unseen voters too put any `favourite` first.
        """
        size, voters = self.size, counts.sum() + whole.voters
        most = int(effort * min(_MOST_RESAMPLED, _MOST_CELLS // size**2))
        sample = sampling.of_ballots(whole, most, rng).ballots
        lots = rng.random((_UNSEEN_RANKINGS // 2, size))
        lots = np.where(np.arange(size) == favourite, -np.inf, np.vstack((lots, -lots)))
        unseen = Profile.of_rankings(size, np.argsort(lots, axis=1))
        shapes = np.concatenate(
            (counts, sample.counts, unseen.counts * UNSEEN_VOTERS / len(unseen))
        )
        drawn = rng.gamma(shapes, size=(COUNTS, len(shapes)))
        drawn *= voters / drawn.sum(1, keepdims=True)
        drawn[:, : -len(unseen)] -= np.append(counts, sample.counts)
        self._weights[np.arange(COUNTS)[:, None], picked] += drawn[:, : len(counts)]
        cells = read(sample.followed_by(unseen), trusting=True, whole=True).cells
        return _Recounts(
            np.concatenate((self._orders, cells.reshape(-1, size, size))),
            np.hstack((self._weights, drawn[:, len(counts) :]), dtype=np.float32),
        )

    def added_to(self, steady: Votes, voters: float) -> list[Votes]:
        """One count for each row of weights."""
        shared = Sum([steady])
        return [
            _Bounded(self.size, voters, [(1, shared), (1, _Recount(self, row))])
            for row in range(COUNTS)
        ]

    def margins(self, row: int) -> Floats:
        margins = np.zeros(self.size**2)
        margins[self._pairs] = self._margins[row]
        margins = margins.reshape(self.size, self.size)
        return margins - margins.T

    @cached_property
    def _pairs(self) -> Ints:
        """The cells above the diagonal."""
        return np.flatnonzero(~np.tri(self.size, dtype=np.bool_))

    @cached_property
    def _margins(self) -> Singles:
        relations = self._orders.reshape(-1, self.size**2).take(self._pairs, 1)
        signs = (relations == BETTER).view(np.int8) - (relations == WORSE).view(np.int8)
        return np.asarray(self._weights @ signs.astype(np.float32))

    @cached_property
    def _beaten_by(self) -> Bytes:
        """[byte, alternative, order]: a bit for each alternative that beats it."""
        return np.packbits(self._orders == WORSE, axis=2).T.copy()

    def first_choices(self, row: int, standing: Bools) -> Floats:
        votes = np.zeros(self.size)
        votes[standing] = self._shares(standing)[:-1] @ self._weights[row]
        return votes

    def exhausted(self, row: int, standing: Bools) -> float:
        return float(self._shares(standing)[-1] @ self._weights[row])

    def papers(self, row: int) -> Orders:
        return self._papers._replace(weights=self._weights[row].astype(np.float64))

    @cached_property
    def _papers(self) -> Orders:
        return of_cells(self._orders)

    def _shares(self, standing: Bools) -> Singles:
        """Each order's vote, split among those of the `standing` that none of them beats.

        A last row marks the orders in which that is all of them.
        """
        if (key := standing.tobytes()) not in self._firsts:
            rivals = self._beaten_by[:, standing] & np.packbits(standing)[:, None, None]
            unbeaten = (np.bitwise_or.reduce(rivals) == 0).astype(np.float32)
            shares = unbeaten / np.maximum(unbeaten.sum(0), 1)
            self._firsts[key] = np.vstack((shares, unbeaten.min(0)))
        return self._firsts[key]


class _Bounded(Blend):
    """A count whose margins stay within its voters, which errors taken to first order may not."""

    @property
    def margins(self) -> Floats:
        """Not kept, since those of all counts would take 48 MB on a list of 100."""
        margins = sum(weight * part.margins for weight, part in self.parts)
        return np.clip(margins, -self.voters, self.voters)


class _Recount(Votes):
    """One of those counts."""

    def __init__(self, recounts: _Recounts, row: int) -> None:
        self.size, self._recounts, self._row = recounts.size, recounts, row

    @property
    def margins(self) -> Floats:
        return self._recounts.margins(self._row)

    def first_choices(self, standing: Bools) -> Floats:
        return self._recounts.first_choices(self._row, standing)

    def exhausted(self, standing: Bools) -> float:
        return self._recounts.exhausted(self._row, standing)

    @property
    def papers(self) -> list[Orders]:
        return [self._recounts.papers(self._row)]
