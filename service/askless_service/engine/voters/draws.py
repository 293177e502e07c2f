"""The votes as they might be, were every voter's whole ranking known."""

import math
from collections.abc import Iterator

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.sampling import sample
from askless_service.engine.voters.inference import NOISE
from askless_service.engine.voters.models import Models, Singles
from askless_service.engine.voting.votes import Rankings, Sum, Votes

# This many voters are drawn anew for each election, and stand for the others. They give the
# variance of all to within about a tenth.
_PANEL = 128
# Elections come in rounds of this many, until about this many utilities are drawn, which takes
# some 20 ms. The 100 to 300 elections give a probability to within 0.05 to 0.03.
_ROUND, _UTILITIES = 50, 500_000
_FEWEST_ROUNDS, _MOST_ROUNDS = 2, 6
# Expected votes are the mean of at most this many pairs of draws, which add 3% to the variance.
_MOST_PAIRS = 16


def elections(
    models: Models, features: Floats, weights: Floats, known: list[Votes], rng: np.random.Generator
) -> Iterator[Votes]:
    """One draw of all votes after another, each with the `known` votes added.

    Each voter is on the panel with a chance p that follows their weight. Those with p = 1 are
    simply drawn. The others count by their expected votes, plus the panel's departure from its
    own. Weight / √p gives that departure the variance of all whom it stands for, and shared errors
    that are 1 / √p too large give it their covariance. The expected votes are themselves a mean of
    few draws, so the departure is widened by that mean's variance.
    """
    size, columns = features.shape
    features = features - features.mean(0)
    panel, stands_for, unit = sample(weights, _PANEL, rng)
    others, drawn = (weights > 0) & (weights < unit), models.take(panel)
    pairs = min(max(_UTILITIES // (2 * len(models) * size), 1), _MOST_PAIRS)
    cast = np.sqrt(stands_for * weights[panel] * (1 + others[panel] / (2 * pairs)))
    gains = stands_for / cast
    rounds = min(max(_UTILITIES // (len(panel) * size * _ROUND), _FEWEST_ROUNDS), _MOST_ROUNDS)
    errors = _errors(drawn, features, _weight_errors(drawn, gains, rounds, rng), rng)
    errors += gains[:, None, None] * _misfits(models, features, rounds * _ROUND, rng)
    rankings = _rankings(drawn, features, errors)
    if others.any():
        normals = _normals(rng, len(models), pairs, columns)
        errors = _errors(models, features, models.narrowed(normals), rng)
        # Antithetic draws, on opposite sides of the mean, cancel part of each other's error.
        expected = _rankings(models, features, np.concatenate((errors, -errors), axis=1))
        centring = _mean(rankings, -cast * others[panel])
        known = [*known, _mean(expected, weights * others), centring]
    steady = [Sum(known)] if known else []
    for election in rankings.transpose(1, 0, 2):
        yield Sum([Rankings(election, cast), *steady])


def _normals(rng: np.random.Generator, *shape: int) -> Singles:
    return rng.standard_normal(shape, np.float32)


def _weight_errors(models: Models, gains: Floats, rounds: int, rng: np.random.Generator) -> Floats:
    """[voter, election, column]: w less its posterior mean, where a newcomer's is standard normal.

    If the population's mean is off by δ and its covariance by E, a voter whose posterior has
    the mean g and the covariance C, and who is off by ε on their own, moves C (δ + E (g + ε / 2)).
    """
    population, columns = models.population, models.means.shape[1]
    whiten = np.linalg.inv(population.newcomer.root)
    root, mean_root = (
        whiten @ population.covariance_root,
        whiten @ np.linalg.cholesky(population.mean_covariance),
    )
    own = models.narrowed(_normals(rng, len(models), rounds * _ROUND, columns) @ root.T)
    upper = np.triu(_normals(rng, _ROUND, columns, columns))
    half = whiten @ (population.root_errors * (upper + np.triu(upper, 1).mT)) @ root.T
    levers = ((models.means - population.mean) @ whiten.T)[:, None] + own / 2
    by_round = levers.reshape(-1, _ROUND, columns).transpose(1, 0, 2) @ (half + half.mT)
    shared = by_round.transpose(1, 0, 2).reshape(own.shape)
    shared += _normals(rng, rounds * _ROUND, columns) @ mean_root.T
    return np.asarray(own + gains[:, None, None] * models.narrowed(models.narrowed(shared)))


def _misfits(models: Models, features: Floats, draws: int, rng: np.random.Generator) -> Floats:
    """[draw, alternative]: utility that all voters share, and equal alternatives too."""
    distinct, copies = np.unique(features, axis=0, return_inverse=True)
    return rng.normal(0, math.sqrt(models.population.misfit), (draws, len(distinct)))[:, copies]


def _errors(
    models: Models, features: Floats, weight_errors: Floats | Singles, rng: np.random.Generator
) -> Floats:
    """[voter, draw, alternative]: u less its mean."""
    voters, draws, columns = weight_errors.shape
    errors = weight_errors.reshape(-1, columns) @ (features @ models.population.newcomer.root).T
    errors += math.sqrt(NOISE) * _normals(rng, *errors.shape)
    return errors.reshape(voters, draws, -1)


def _rankings(models: Models, features: Floats, errors: Floats) -> Ints:
    return np.argsort(-(models.means @ features.T)[:, None] - errors)


def _mean(rankings: Ints, weights: Floats) -> Votes:
    """The votes of [voter, draw, place], averaged over the draws."""
    _, draws, size = rankings.shape
    return Rankings(rankings.reshape(-1, size), np.repeat(weights / draws, draws))
