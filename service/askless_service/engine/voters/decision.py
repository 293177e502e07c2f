"""The voters' models vote on new alternatives."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints
from askless_service.engine.voters.inference import NOISE
from askless_service.engine.voters.models import Models, Singles
from askless_service.engine.voting.rules import Outcome, Rule, apply
from askless_service.engine.voting.votes import Rankings, Votes

# About this many voters are drawn anew for each simulated election. They stand for the others.
_PANEL = 128
# Elections are simulated until this many utilities are drawn, within these bounds on their number.
_UTILITIES, _FEWEST_ELECTIONS, _MOST_ELECTIONS = 600_000, 100, 500


class StandIn(NamedTuple):
    """A voter's own ranking: groups of equals, best first. Any left out tie for last."""

    tiers: Sequence[Sequence[int]]
    weight: float


class Decision(NamedTuple):
    """`outcome` counts each model's ranking by expected utility, in which equal utilities tie."""

    utilities: Floats
    outcome: Outcome
    win_probabilities: Floats


def decide(
    models: Models,
    values: Floats,
    weights: Floats,
    rule: Rule,
    rng: np.random.Generator,
    stand_ins: Sequence[StandIn] = (),
) -> Decision:
    """A model whose voter has a stand-in needs the weight zero. Some weight must be positive."""
    features = models.population.schema.features(values)
    # Alternatives with equal attributes get the very same utilities, whatever the rounding.
    distinct, copies = np.unique(features, axis=0, return_inverse=True)
    utilities = (models.means @ distinct.T).take(copies, 1)
    predicted: Votes = _Scores(utilities, weights)
    if len(distinct) == len(features):
        predicted = Rankings(np.argsort(-utilities), weights)
    known = [_stated(stand_ins, len(values))] if stand_ins else []
    outcome = apply(rule, _Sum([predicted, *known]))
    if not weights.any():
        return Decision(utilities, outcome, outcome.win_shares)
    elections = _elections(models, features, weights, known, rng)
    shares = [apply(rule, votes, seconds=0).win_shares for votes in elections]
    return Decision(utilities, outcome, np.mean(shares, axis=0))


def _elections(
    models: Models, features: Floats, weights: Floats, known: list[Votes], rng: np.random.Generator
) -> Iterator[Votes]:
    """The votes, were every voter's whole ranking known: one draw after another.

    Each voter is on the panel with a chance p that follows their weight. Those with p = 1 are
    simply drawn. The others count by their expected votes, plus the panel's departure from its
    own. Weight / √p gives that departure the variance of all whom it stands for, and an error of
    the population's mean that is 1 / √p too large gives it their covariance.
    """
    size, columns = features.shape
    chances = _chances(weights)
    panel = np.flatnonzero(np.diff(np.floor(np.r_[0, np.cumsum(chances)] + rng.random())))
    gains = 1 / np.sqrt(chances[panel])
    count = np.clip(_UTILITIES // (len(panel) * size), _FEWEST_ELECTIONS, _MOST_ELECTIONS) // 2
    population, drawn = models.population, models.take(panel)
    root = population.newcomer.root
    shared = np.linalg.solve(root, np.linalg.cholesky(population.doubt))
    shifts = gains[:, None, None] * (rng.standard_normal((count, columns)) @ shared.T)
    own = _normals(rng, len(panel), count, columns) @ np.linalg.solve(root, population.spread).T
    # Answers narrow the shared error by the whole covariance, and a voter's own by its root.
    rankings = _rankings(drawn, features, drawn.narrowed(shifts) + own, rng)
    others, sampled = (chances > 0) & (chances < 1), gains > 1
    if others.any():
        each = max(_UTILITIES // (2 * np.count_nonzero(others) * size), 1)
        normals = _normals(rng, len(models), each, columns)
        expected = _rankings(models, features, normals, rng)
        departed = _mean(rankings, -weights[panel] * gains * sampled)
        known = [*known, _mean(expected, weights * others), departed]
    steady = [_Sum(known)] if known else []
    for election in rankings.transpose(1, 0, 2):
        yield _Sum([Rankings(election, weights[panel] * gains), *steady])


def _chances(weights: Floats) -> Floats:
    """min(c × weight, 1), with the c that makes them add up to the panel's size."""
    if np.count_nonzero(weights) <= _PANEL:
        return np.sign(weights)
    left = np.cumsum(np.sort(weights))[-_PANEL:]
    return np.asarray(np.minimum(weights / (left / np.arange(1, _PANEL + 1)).min(), 1))


def _normals(rng: np.random.Generator, *shape: int) -> Singles:
    return rng.standard_normal(shape, np.float32)


def _rankings(
    models: Models, features: Floats, normals: Floats | Singles, rng: np.random.Generator
) -> Ints:
    """[voter, draw, place]. Each row of normals gives two draws, on opposite sides of the mean."""
    voters, each, columns = normals.shape
    features = features - features.mean(0)
    loadings = (features @ models.population.newcomer.root).T.astype(np.float32)
    errors = (models.narrowed(normals).reshape(-1, columns) @ loadings).reshape(voters, each, -1)
    errors += math.sqrt(NOISE) * _normals(rng, *errors.shape)
    means = (models.means @ features.T)[:, None]
    return np.argsort(np.concatenate((errors - means, -errors - means), axis=1))


def _mean(rankings: Ints, weights: Floats) -> Votes:
    """The votes of [voter, draw, place], averaged over the draws."""
    _, draws, size = rankings.shape
    return Rankings(rankings.reshape(-1, size), np.repeat(weights / draws, draws))


def _stated(stand_ins: Sequence[StandIn], size: int) -> Votes:
    scores = np.zeros((len(stand_ins), size))
    for row, (tiers, _) in zip(scores, stand_ins, strict=True):
        for place, tier in enumerate(tiers):
            row[list(tier)] = size - place
    return _Scores(scores, np.array([stand_in.weight for stand_in in stand_ins]))


class _Scores(Votes):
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


class _Sum(Votes):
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
