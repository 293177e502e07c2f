"""Weighted rankings, as the rules read them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.profile import Profile
from askless_service.engine.voting.orders import Orders, read

# Totals that differ by less than this share of their size differ only by rounding.
ROUNDING = 1e-11

Shorts = NDArray[np.int16]


class TooLargeError(ValueError):
    """A count that would take too much time or memory. The message names the limit."""


class Votes:
    """The rankings of `size` alternatives by voters whose weights add up to `voters`.

    A source that serves only some rules need offer only what they read. `entries` is about
    how many numbers one call of `first_choices` reads, by which a search bounds its work.
    """

    size: int
    voters: float
    entries: int = 0

    @property
    def margins(self) -> Floats:
        """The weight that prefers a to b, less the weight that prefers b to a."""
        raise NotImplementedError

    @property
    def net_wins(self) -> Floats:
        """The sum of each alternative's margins."""
        return np.asarray(self.margins.sum(axis=1))

    def first_choices(self, standing: Bools) -> Floats:
        """The votes of each alternative that is still standing."""
        raise NotImplementedError

    def exhausted(self, standing: Bools) -> float:
        """The weight that prefers none of the standing, which `first_choices` spreads evenly."""
        return 0.0

    @property
    def papers(self) -> list[Orders]:
        """The ballots themselves."""
        raise NotImplementedError


class Rankings(Votes):
    """Whole rankings without ties: one row for each voter, best first."""

    def __init__(self, rankings: Ints, weights: Floats) -> None:
        self._rankings = np.ascontiguousarray(rankings, np.int64)
        self._weights = np.ascontiguousarray(weights, np.float64)
        self.size, self.voters = rankings.shape[1], float(weights.sum())
        self.entries = rankings.size

    @cached_property
    def margins(self) -> Floats:
        return _margins(self._rankings, self._weights)

    @property
    def net_wins(self) -> Floats:
        return _net_wins(self._rankings, self._weights)

    def first_choices(self, standing: Bools) -> Floats:
        return _first_choices(self._rankings, self._weights, standing)

    @property
    def papers(self) -> list[Orders]:
        orders = read(Profile.of_rankings(self.size, self._rankings), trusting=True)
        return [orders._replace(weights=self._weights)]


class Scores(Votes):
    """Rankings with ties, as a row of scores for each voter. Those who tie share a first choice."""

    def __init__(self, scores: Floats | Shorts, weights: Floats) -> None:
        """Scores of 16 bits must be those of `own_net_wins`."""
        net = scores if scores.dtype == np.int16 else own_net_wins(scores)
        self._columns = np.ascontiguousarray(net.T, np.int16)
        self._weights = np.ascontiguousarray(weights, np.float64)
        self.size, self.voters = scores.shape[1], float(weights.sum())
        self.entries = scores.size

    @cached_property
    def margins(self) -> Floats:
        return _score_margins(self._columns, self._weights)

    @property
    def net_wins(self) -> Floats:
        return np.asarray(self._columns @ self._weights)

    def first_choices(self, standing: Bools) -> Floats:
        return _shared_first_choices(self._columns, self._weights, standing)


def own_net_wins(scores: NDArray[Any]) -> Shorts:
    """How many scores along the last axis each is above, less how many it is below.

    That keeps the order and its ties in two bytes, and is twice a Borda score less a constant.
    """
    columns = np.ascontiguousarray(scores.reshape(-1, scores.shape[-1]).T)
    return _own_net_wins(columns).T.reshape(scores.shape)


class Pairwise(Votes):
    """Only the margins."""

    def __init__(self, margins: Floats, voters: float) -> None:
        self.size, self.voters, self._margins = len(margins), voters, margins

    @property
    def margins(self) -> Floats:
        return self._margins


class FirstRound(Votes):
    """Only the first choices while all are standing."""

    def __init__(self, votes: Floats) -> None:
        self.size, self.voters, self._votes = len(votes), float(votes.sum()), votes

    def first_choices(self, standing: Bools) -> Floats:
        assert standing.all()
        return self._votes


class Among(Votes):
    """First choices once all but some `finalists` are out."""

    def __init__(self, votes: Votes, finalists: Ints) -> None:
        self.size, self.voters, self.entries = len(finalists), votes.voters, votes.entries
        self._votes, self._finalists = votes, finalists

    def first_choices(self, standing: Bools) -> Floats:
        return self._votes.first_choices(self._of_everyone(standing))[self._finalists]

    def exhausted(self, standing: Bools) -> float:
        return self._votes.exhausted(self._of_everyone(standing))

    def _of_everyone(self, standing: Bools) -> Bools:
        everyone = np.zeros(self._votes.size, np.bool_)
        everyone[self._finalists] = standing
        return everyone


class Blend(Votes):
    """A weighted sum of other votes."""

    def __init__(self, size: int, voters: float, parts: Sequence[tuple[float, Votes]]) -> None:
        self.size, self.voters, self.parts = size, voters, parts
        self.entries = sum(part.entries for _, part in parts)

    @cached_property
    def margins(self) -> Floats:
        return np.asarray(sum(weight * part.margins for weight, part in self.parts))

    def first_choices(self, standing: Bools) -> Floats:
        return np.asarray(sum(weight * part.first_choices(standing) for weight, part in self.parts))

    def exhausted(self, standing: Bools) -> float:
        return sum(weight * part.exhausted(standing) for weight, part in self.parts)

    @property
    def papers(self) -> list[Orders]:
        return [
            orders if weight == 1 else orders._replace(weights=weight * orders.weights)
            for weight, part in self.parts
            for orders in part.papers
        ]


class Sum(Votes):
    """Votes added up. It remembers every count, so many elections can share it as one part."""

    def __init__(self, parts: Sequence[Votes]) -> None:
        self._parts, self._firsts = parts, dict[bytes, Floats]()
        self.size, self.voters = parts[0].size, sum(part.voters for part in parts)
        self.entries = sum(part.entries for part in parts)

    @cached_property
    def margins(self) -> Floats:
        return np.asarray(sum(part.margins for part in self._parts))

    @cached_property
    def net_wins(self) -> Floats:
        return np.asarray(sum(part.net_wins for part in self._parts))

    def first_choices(self, standing: Bools) -> Floats:
        if (key := standing.tobytes()) not in self._firsts:
            self._firsts[key] = np.asarray(sum(p.first_choices(standing) for p in self._parts))
        return self._firsts[key]

    def exhausted(self, standing: Bools) -> float:
        return sum(part.exhausted(standing) for part in self._parts)

    @cached_property
    def papers(self) -> list[Orders]:
        return [orders for part in self._parts for orders in part.papers]


@kernel
def _margins(rankings: Ints, weights: Floats) -> Floats:
    size = rankings.shape[1]
    wins = np.zeros((size, size))
    for row in range(len(rankings)):
        for place in range(size):
            beaten = wins[rankings[row, place]]
            for lower in range(place + 1, size):
                beaten[rankings[row, lower]] += weights[row]
    return wins - wins.T


@kernel
def _net_wins(rankings: Ints, weights: Floats) -> Floats:
    size = rankings.shape[1]
    net = np.zeros(size)
    for row in range(len(rankings)):
        for place in range(size):
            net[rankings[row, place]] += weights[row] * (size - 1 - 2 * place)
    return net


@kernel
def _first_choices(rankings: Ints, weights: Floats, standing: Bools) -> Floats:
    votes = np.zeros(len(standing))
    for row in range(len(rankings)):
        place = 0
        while not standing[rankings[row, place]]:
            place += 1
        votes[rankings[row, place]] += weights[row]
    return votes


@kernel
def _own_net_wins(columns: NDArray[Any]) -> Shorts:
    """Both arrays are [alternative, voter], so that the inner loop vectorises."""
    net = np.zeros(columns.shape, np.int16)
    for a in range(len(columns)):
        for b in range(a):
            first, second, gains, losses = columns[a], columns[b], net[a], net[b]
            for row in range(len(first)):
                sign = np.int16(first[row] > second[row]) - np.int16(first[row] < second[row])
                gains[row] += sign
                losses[row] -= sign
    return net


@kernel
def _score_margins(columns: NDArray[Any], weights: Floats) -> Floats:
    margins = np.zeros((len(columns), len(columns)))
    for a in range(len(columns)):
        for b in range(a):
            first, second, lead = columns[a], columns[b], 0.0
            for row in range(len(weights)):
                lead += weights[row] * (first[row] > second[row])
                lead -= weights[row] * (first[row] < second[row])
            margins[a, b], margins[b, a] = lead, -lead
    return margins


@kernel
def _shared_first_choices(columns: NDArray[Any], weights: Floats, standing: Bools) -> Floats:
    votes, left = np.zeros(len(standing)), np.flatnonzero(standing)
    best, sharing = columns[left[0]].copy(), np.zeros(len(weights), np.int16)
    for a in left:
        own = columns[a]
        for row in range(len(own)):
            best[row] = max(best[row], own[row])
    for a in left:
        own = columns[a]
        for row in range(len(own)):
            sharing[row] += own[row] == best[row]
    shares = weights / sharing
    for a in left:
        own, total = columns[a], 0.0
        for row in range(len(own)):
            total += shares[row] * (own[row] == best[row])
        votes[a] = total
    return votes
