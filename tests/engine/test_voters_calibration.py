"""The errors that Decide's win probabilities must allow for."""

from dataclasses import astuple

import numpy as np
import pytest

from askless_service.engine.voters import draws, misfit
from askless_service.engine.voters.attributes import Attribute, Schema
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.fit import fit_population
from askless_service.engine.voters.models import Population, voter_models
from askless_service.engine.voting.votes import Rankings
from benchmarks.decisions import Camps, Interacting
from benchmarks.reference_population import ReferencePopulation


def standard_scores(truth, weights, models, cases, rng):
    """How many of the forecast's deviations each real Borda score lies from the forecast."""
    found, equal = [], np.ones(len(weights))
    for _ in range(cases):
        values = truth.alternatives((4,), rng)
        drawn = draws.elections(models, truth.schema.features(values), equal, [], rng)
        scores = np.array([votes.net_wins for votes in drawn])
        real = Rankings(truth.rankings(weights, values, rng), equal).net_wins
        found.append((real - scores.mean(0)) / scores.std(0))
    return np.array(found)


def fitted(kind, rng):
    truth = kind(*astuple(ReferencePopulation.of(3, rng)))
    weights = truth.voters(1500, rng)
    answers = Comparisons.of_answers(truth.random_answers(weights, 10, rng))
    return truth, weights, voter_models(fit_population(truth.schema, answers).population, answers)


def test_what_all_voters_feel_and_the_model_lacks_widens_the_forecast():
    rng = np.random.default_rng(0)
    scores = standard_scores(*fitted(Interacting, rng), 15, rng)
    assert 0.6 < np.sqrt(np.mean(scores**2)) < 1.3


def test_unequal_camps_are_found_to_be_skewed():
    rng = np.random.default_rng(0)
    for _ in range(3):
        truth = Camps(*astuple(ReferencePopulation.of(3, rng)))
        answers = Comparisons.of_answers(truth.random_answers(truth.voters(1500, rng), 10, rng))
        population = fit_population(truth.schema, answers).population
        assert 0 < misfit._skew(population, answers, rng) < 0.1


def test_a_model_that_is_right_is_found_to_lack_next_to_nothing():
    assert fitted(ReferencePopulation, np.random.default_rng(0))[2].population.misfit < 0.01


def test_an_interaction_of_categories_is_found():
    rng = np.random.default_rng(0)
    shown = rng.integers(2, size=(300, 10, 2, 2)).astype(float)
    utilities = rng.normal(shown[..., 0] == shown[..., 1], 0.5**0.5)
    answers = np.take_along_axis(shown, np.argsort(-utilities)[..., None], 2)
    found = fit_population(Schema((Attribute(2),) * 2), Comparisons.of_answers(answers))
    assert found.population.misfit == pytest.approx(0.25, rel=0.4)


def test_the_error_of_the_expected_votes_is_allowed_for(monkeypatch):
    """A large electorate affords one pair of draws a voter. Unallowed for, the ratio is 1.2."""
    monkeypatch.setattr(draws, "_UTILITIES", 1)
    rng, truth = np.random.default_rng(0), ReferencePopulation(np.full(1, 1.0), np.zeros(1), 1.0)
    mean, tiny = np.array([1.0, 0, 0]), 1e-6 * np.eye(3)
    population = Population(truth.schema, mean, tiny, tiny**2, 0 * tiny)
    models = voter_models(population, Comparisons.of_answers(np.zeros((600, 0, 2, 1))))
    scores = standard_scores(truth, truth.voters(600, rng), models, 200, rng)
    assert np.sqrt(np.mean(scores**2)) == pytest.approx(1, abs=0.08)
