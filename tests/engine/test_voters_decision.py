"""Decisions by voters' models."""

from dataclasses import replace

import numpy as np
import pytest

from askless_service.engine.arrays import Floats
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.decision import OwnVote, decide
from askless_service.engine.voters.explanation import accuracies, contributions
from askless_service.engine.voters.inference import NOISE
from askless_service.engine.voters.models import Models, Population, voter_models
from askless_service.engine.voting.rules import Rule, elect
from benchmarks.reference_population import ReferencePopulation

TRUTH = ReferencePopulation.of(2, np.random.default_rng(0), shared=0)
VALUES = np.array([[1, 0.2], [-0.8, 0.5], [0, -1], [0.3, 0.9]])


def electorate(voters: int, doubt: float = 1e-9) -> Models:
    rng, default = np.random.default_rng(0), Population.default(TRUTH.schema)
    answers = TRUTH.random_answers(TRUTH.voters(voters, rng), 3, rng)
    population = replace(
        default, mean_covariance=default.mean_covariance * doubt, root_errors=np.zeros((6, 6))
    )
    return voter_models(population, Comparisons.of_answers(answers))


def true_utilities(models: Models, draws: int) -> Floats:
    """[draw, voter, alternative]: the population's mean, then each voter given that mean."""
    rng, population = np.random.default_rng(1), models.population
    errors = rng.multivariate_normal(np.zeros(6), population.mean_covariance, draws)
    root, features = population.newcomer.root, TRUTH.schema.features(VALUES)
    found = rng.normal(0, NOISE**0.5, (draws, len(models), len(VALUES)))
    for voter in range(len(models)):
        model = models[voter]
        cov = model.root @ model.root.T
        follows = cov @ np.linalg.inv(root @ root.T)
        own = rng.multivariate_normal(
            model.mean, cov - follows @ population.mean_covariance @ follows.T, draws
        )
        found[:, voter] += (own + errors @ follows.T) @ features.T
    return found


@pytest.mark.parametrize("rule", [Rule.BORDA, Rule.SCHULZE, Rule.INSTANT_RUNOFF])
@pytest.mark.parametrize(("voters", "doubt"), [(5, 0.1), (600, 1e-9), (600, 0.01)])
def test_win_probabilities_match_drawing_every_voter(rule: Rule, voters: int, doubt: float) -> None:
    models, rng = electorate(voters, doubt), np.random.default_rng(0)
    weights = rng.exponential(size=voters) * (np.arange(voters) != 1)
    weights[0] = voters**0.5
    rankings = np.argsort(-true_utilities(models, 800))
    expected = np.mean([elect(rule, each, weights).win_shares for each in rankings], axis=0)
    runs = [decide(models, VALUES, weights, rule, rng).win_probabilities for _ in range(4)]
    found = np.mean(runs, axis=0)
    assert found.sum() == pytest.approx(1)
    assert found == pytest.approx(expected, abs=0.07)


@pytest.mark.parametrize("rule", Rule)
def test_the_outcome_can_be_recounted_from_the_explanation(rule: Rule) -> None:
    models, weights = electorate(30), np.arange(30.0)
    first, again = (decide(models, VALUES, weights, rule, np.random.default_rng(0)) for _ in "12")
    utilities = contributions(models, VALUES).sum(2)
    recount = elect(rule, np.argsort(-utilities), weights)
    assert first.utilities == pytest.approx(utilities)
    assert first.outcome.tiers == recount.tiers
    assert first.outcome.scores == pytest.approx(recount.scores)
    assert (first.win_probabilities == again.win_probabilities).all()


def test_accuracies_match_monte_carlo() -> None:
    models = electorate(5, 0.1)
    real, guess = true_utilities(models, 5000), contributions(models, VALUES).sum(2)
    a, b = np.triu_indices(4, 1)
    right = (real[..., a] > real[..., b]) == (guess[:, a] > guess[:, b])
    assert accuracies(models, VALUES) == pytest.approx(right.mean((0, 2)), abs=0.015)


@pytest.mark.parametrize("rule", Rule)
def test_own_votes_count_with_their_ties(rule: Rule) -> None:
    models, rng, own = electorate(3), np.random.default_rng(0), [OwnVote([[1, 2, 3]], 10.0)]
    alone = decide(models.take(np.arange(0)), VALUES, np.ones(0), rule, rng, own)
    assert alone.outcome.tiers == [[1, 2, 3], [0]]
    assert alone.win_probabilities == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3])
    own = [OwnVote([[2], [0, 1], [3]], 10.0)]
    assert decide(models, VALUES, np.ones(3), rule, rng, own).win_probabilities[2] == 1


@pytest.mark.parametrize("rule", Rule)
@pytest.mark.parametrize("size", [1, 3])
def test_equal_alternatives_tie(rule: Rule, size: int) -> None:
    models, values = electorate(9), VALUES[[0] * size]
    found = decide(models, values, np.ones(9), rule, np.random.default_rng(0))
    assert found.outcome.winners == list(range(size))
    assert found.win_probabilities == pytest.approx(1 / size, abs=0.08)
    assert accuracies(models, values) == pytest.approx(1 if size == 1 else 0.5)


def test_doubt_about_the_spread_is_shared_by_all_voters() -> None:
    """The widest alternative wins most first choices, so it matters which that is."""
    values, rng = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]), np.random.default_rng(0)
    nobody = Comparisons.of_answers(np.zeros((5000, 0, 2, 2)))
    default = Population.default(TRUTH.schema)
    spread = np.diag([2, 0.01, 0.01, 1.8, 0.01, 0.01])
    chances = []
    for errors in (0 * spread, 0.06 * spread):
        population = replace(
            default,
            covariance_root=spread,
            mean_covariance=1e-9 * default.mean_covariance,
            root_errors=errors,
        )
        found = decide(voter_models(population, nobody), values, np.ones(5000), Rule.PLURALITY, rng)
        chances.append(found.win_probabilities[2:].sum())
    assert chances[0] < 0.02 < 0.05 < chances[1] < 0.3
