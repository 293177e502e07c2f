"""Votes from whole rankings, with or without ties, in one row for each voter."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.profile import Profile
from askless_service.engine.voting.orders import Orders, read
from askless_service.engine.voting.votes import Votes

Shorts = NDArray[np.int16]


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
