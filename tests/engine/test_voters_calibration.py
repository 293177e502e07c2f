"""The errors that Decide's win probabilities must allow for."""

from dataclasses import astuple, replace

import numpy as np
import pytest

from askless_service.engine.voters.attributes import Attribute, Schema
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.decision import decide
from askless_service.engine.voters.explanation import accuracies
from askless_service.engine.voters.fit import fit_population
from askless_service.engine.voters.models import voter_models
from askless_service.engine.voters.ranges import out_of_range
from askless_service.engine.voting.rules import Rule
from benchmarks.decisions import Camps, Interacting, WeakestLink
from benchmarks.reference_population import REACH, ReferencePopulation


def fitted(kind, voters, rng):
    truth = kind(*astuple(ReferencePopulation.of(4, rng)))
    weights = truth.voters(voters, rng)
    answers = Comparisons.of_answers(truth.random_answers(weights, 12, rng))
    return truth, weights, voter_models(fit_population(truth.schema, answers).population, answers)


@pytest.mark.parametrize("kind", [ReferencePopulation, Camps, Interacting, WeakestLink])
def test_real_scores_and_accuracies_are_as_far_from_the_forecast_as_it_says(kind):
    rng = np.random.default_rng(0)
    truth, weights, models = fitted(kind, 300, rng)
    values, (a, b) = truth.alternatives((60,), rng), np.triu_indices(60, 1)
    drawn = (-models.shared_draws(values, 60, np.ones(300), rng)).argsort().argsort().mean(0)
    places, utilities = truth.rankings(weights, values, rng).argsort(), models.utilities(values)
    assert 0.55 < np.sqrt(np.mean((places.mean(0) - drawn.mean(0)) ** 2 / drawn.var(0))) < 1.45
    right = (utilities[:, a] > utilities[:, b]) == (places[:, a] < places[:, b])
    assert accuracies(models, values).mean() == pytest.approx(right.mean(), abs=0.03)
    assert (len(models.population.shares) > 1) == (kind is Camps)
    assert len(models.population.common) or kind is not Interacting


def test_an_interaction_that_all_feel_becomes_a_common_term():
    rng, schema = np.random.default_rng(0), Schema((Attribute(2),) * 2)
    shown = rng.integers(2, size=(200, 10, 2, 2)).astype(float)
    utilities = rng.normal(2 * shown.sum(-1) + (shown[..., 0] == shown[..., 1]), 0.5**0.5)
    answers = np.take_along_axis(shown, np.argsort(-utilities)[..., None], 2)
    found = fit_population(schema, Comparisons.of_answers(answers)).population
    means, _ = found.newcomer.utilities(np.array([[0, 0], [1, 1], [0, 1], [1, 0.0]]))
    assert found.common.tolist() == [0]
    assert (means[:2].sum() - means[2:].sum()) / (means[1] - means[0]) == pytest.approx(
        0.5, abs=0.15
    )


@pytest.mark.parametrize("copies", [1, 200])
def test_alternatives_far_out_of_range_leave_no_sure_winner_however_many_vote(copies):
    rng = np.random.default_rng(0)
    truth = ReferencePopulation(np.array([-4.0, 1]), np.full(2, 0.3), 1.0)
    answers = Comparisons.of_answers(truth.random_answers(truth.voters(25, rng), 30, rng))
    population = replace(fit_population(truth.schema, answers).population, voters=25.0 * copies)
    models, equal = voter_models(population, answers).take(np.tile(np.arange(25), copies)), 1.0
    near = np.array([[0.2, 0], [0.7, 0], [1.1, 0]]) * REACH
    assert not out_of_range(population, near).any()
    assert out_of_range(population, 60 * near).all()
    chances = [
        decide(models, values, np.full(len(models), equal), Rule.BORDA, rng).win_probabilities[0]
        for values in (near, 60 * near)
    ]
    assert chances[0] > 0.99
    assert chances[1] < 0.8
