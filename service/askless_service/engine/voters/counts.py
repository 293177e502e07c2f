"""Two ways of counting that a decision needs beside whole rankings."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from askless_service.engine.arrays import Bools, Floats
from askless_service.engine.voting.votes import Votes


class Scores(Votes):
    """Rankings with ties, as a row of scores for each voter. Those who tie share a first choice."""

    def __init__(self, scores: Floats, weights: Floats) -> None:
        self._scores, self._weights = scores, weights
        self.size, self.voters = scores.shape[1], float(weights.sum())

    @cached_property
    def margins(self) -> Floats:
        wins = np.array([self._weights @ (own[:, None] > self._scores) for own in self._scores.T])
        return np.asarray(wins - wins.T)

    def first_choices(self, standing: Bools) -> Floats:
        scores = np.where(standing, self._scores, -np.inf)
        best = scores == scores.max(1, keepdims=True)
        return np.asarray(self._weights / best.sum(1) @ best)


class Sum(Votes):
    """Votes added up. It remembers every count, so many elections can share it as one part."""

    def __init__(self, parts: Sequence[Votes]) -> None:
        self._parts, self._firsts = parts, dict[bytes, Floats]()
        self.size, self.voters = parts[0].size, sum(part.voters for part in parts)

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
