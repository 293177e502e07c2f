"""Attributes, voters' posteriors and the population's fit."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.special import ndtr

from askless_service.engine.arrays import Floats
from askless_service.engine.voters import fit, inference
from askless_service.engine.voters.attributes import MOST_COLUMNS, Attribute, Schema
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.effects import effects
from askless_service.engine.voters.fit import fit_population
from askless_service.engine.voters.models import Model, Models, Population, voter_models
from benchmarks.reference_population import ReferencePopulation

MIXED = Schema((Attribute(0, 0, 10), Attribute(3)))


def one_voter(values: Floats, pairs: list[tuple[int, int]], linked: bool) -> Comparisons:
    links = (np.arange(len(pairs)) > 0) & linked
    return Comparisons(values, np.array(pairs), links, np.array([0, len(pairs)]), np.ones(1))


def poll(attributes: int, voters: int, each: int = 20) -> tuple[ReferencePopulation, Comparisons]:
    rng = np.random.default_rng(1)
    truth = ReferencePopulation.of(attributes, rng)
    return truth, Comparisons.of_answers(truth.random_answers(truth.voters(voters, rng), each, rng))


def covariance(model: Model) -> Floats:
    return model.root @ model.root.T


def test_columns_have_mean_zero_and_unit_variance() -> None:
    rng = np.random.default_rng(0)
    features = MIXED.features(np.c_[rng.uniform(0, 10, 50_000), rng.integers(3, size=50_000)])
    assert features.mean(0) == pytest.approx(0, abs=0.02)
    assert features.var(0) == pytest.approx([1, 1, 1, 1 / 3, 1 / 3, 1 / 3], abs=0.03)


def test_bends_give_way_to_the_limit_on_columns() -> None:
    for count, columns in ((66, 198), (100, 200), (150, 150), (201, 201)):
        schema = Schema((Attribute(0, 0, 1),) * count)
        assert (schema.columns_needed, schema.columns) == (count, columns)
    assert Schema((Attribute(200), Attribute(0, 1, 1))).columns_needed > MOST_COLUMNS


def test_values_beyond_the_range_go_on_straight_and_stay_finite() -> None:
    features = MIXED.features(np.array([[10, 0], [20, 0], [30, 0], [-1.7e308, 0]]))
    assert np.diff(features[:3], axis=0) == pytest.approx(np.eye(6)[[0, 0]] * 12**0.5)
    assert np.abs(features).max() < 1000


@pytest.mark.parametrize("linked", [False, True])
def test_posterior_and_evidence_match_importance_sampling(linked: bool) -> None:
    rng, population = np.random.default_rng(0), Population.default(MIXED)
    values = np.array([[9, 0], [7, 1], [8, 2], [2, 0], [4, 1.0]])
    choices = one_voter(values, [(0, 1), (1, 2), (2, 3), (2, 4)], linked)
    _, mean, root, *_ = population.newcomer
    weights = mean + rng.standard_normal((400_000, 6)) @ root.T
    utilities = weights @ MIXED.features(values).T
    if linked:
        utilities += rng.normal(0, inference.NOISE**0.5, utilities.shape)
    leads = utilities[:, choices.pairs[:, 0]] - utilities[:, choices.pairs[:, 1]]
    likelihood = (leads > 0 if linked else ndtr(leads)).prod(1)
    model = voter_models(population, choices)[0]
    assert model.mean == pytest.approx(np.average(weights, 0, likelihood), abs=0.05)
    assert covariance(model) == pytest.approx(np.cov(weights.T, aweights=likelihood), abs=0.15)
    (batch,) = inference.posteriors(MIXED, mean, root, choices)
    assert batch.log_evidence[0] == pytest.approx(np.log(likelihood.mean()), abs=0.05)


@pytest.mark.parametrize(("linked", "slack"), [(False, 0.01), (True, 0.1)])
def test_many_answers_get_what_dense_ep_would_give(
    linked: bool, slack: float, monkeypatch: pytest.MonkeyPatch
) -> None:
    truth, choices = poll(3, 1, 220)
    if linked:
        rng, values = np.random.default_rng(0), choices.values[:221]
        ranking = truth.rankings(truth.mean, values, rng).tolist()
        choices = one_voter(values, list(pairwise(ranking)), True)
    population = Population.default(truth.schema)
    quick = voter_models(population, choices)[0]
    monkeypatch.setattr(inference, "_MOST_DENSE", 1000)
    dense = voter_models(population, choices)[0]
    assert quick.mean == pytest.approx(dense.mean, abs=slack)
    assert covariance(quick) == pytest.approx(covariance(dense), abs=slack / 10)


def test_models_in_bulk_equal_models_one_by_one() -> None:
    truth, choices = poll(3, 3)
    choices = replace(choices, starts=np.array([0, 2, 2, 31, 60]), counts=np.ones(4))
    population = Population.default(truth.schema)
    bulk = voter_models(population, choices)
    alone = [voter_models(population, choices.take(np.array([v]), np.ones(1))) for v in range(4)]
    joined = Models.joined(alone[::-1]).take(np.arange(4)[::-1])
    assert np.diff(bulk.starts).tolist() == [2, 0, 9, 9]
    for voter in range(4):
        assert joined[voter].mean == pytest.approx(bulk[voter].mean)
        assert joined[voter].root == pytest.approx(bulk[voter].root, abs=1e-5)
    assert bulk[1].root == pytest.approx(population.newcomer.root)


def test_a_known_population_is_recovered_and_a_warm_fit_is_short(monkeypatch) -> None:
    truth, choices = poll(3, 1500)
    found = fit_population(truth.schema, choices)
    model, bends = found.population.newcomer, truth.schema.bends
    assert found.converged
    assert model.mean[~bends] == pytest.approx(truth.mean, abs=0.2)
    assert covariance(model).diagonal()[~bends] == pytest.approx(truth.deviations**2, rel=0.2)
    assert covariance(model).diagonal()[bends].max() < 0.05
    assert fit_population(truth.schema, choices, found.population).iterations <= 3
    monkeypatch.setattr(fit, "_MOST_ITERATIONS", 1)
    assert not fit_population(truth.schema, choices).converged


def test_rankings_recover_the_scale_that_pairs_do() -> None:
    rng = np.random.default_rng(0)
    truth = ReferencePopulation.of(3, rng)
    values = truth.alternatives((400, 15), rng)
    rows = truth.rankings(truth.voters(400, rng), values, rng) + 15 * np.arange(400)[:, None]
    pairs, linked = np.stack((rows[:, :-1], rows[:, 1:]), -1), np.tile(np.arange(14) > 0, 400)
    starts = 14 * np.arange(401)
    choices = Comparisons(values.reshape(-1, 3), pairs.reshape(-1, 2), linked, starts, np.ones(400))
    spread = fit_population(truth.schema, choices).population.covariance_root
    assert np.linalg.norm(spread[::3], axis=1) == pytest.approx(truth.deviations, rel=0.2)


def test_the_gradient_matches_finite_differences() -> None:
    truth, choices = poll(2, 30, 6)
    objective = fit._Objective(Population.default(truth.schema), choices)
    point = np.random.default_rng(0).normal(0, 0.5, len(objective.errors))
    steps = 0.01 * np.eye(len(point))
    slopes = [(objective(point + step)[0] - objective(point - step)[0]) / 0.02 for step in steps]
    assert objective(point)[1] == pytest.approx(slopes, abs=0.05)


def test_a_count_stands_for_as_many_voters() -> None:
    truth, choices = poll(2, 20)
    counted = fit_population(truth.schema, replace(choices, counts=np.full(20, 3.0)))
    repeated = fit_population(truth.schema, choices.take(np.arange(60) % 20, np.ones(60)))
    assert counted.log_likelihood == pytest.approx(repeated.log_likelihood)
    assert counted.population.mean_covariance == pytest.approx(repeated.population.mean_covariance)


def test_no_answers_give_the_default() -> None:
    truth, choices = poll(2, 3, 0)
    found = fit_population(truth.schema, choices)
    assert found.converged
    assert found.population.covariance_root == pytest.approx(
        Population.default(truth.schema).covariance_root
    )


def test_units_change_nothing() -> None:
    truth, choices = poll(2, 40)
    factors, reach = np.array([1e7, 1e-9]), truth.schema.attributes[0].high
    schema = Schema(tuple(Attribute(0, (5 - reach) * f, (5 + reach) * f) for f in factors))
    rescaled = fit_population(schema, replace(choices, values=(choices.values + 5) * factors))
    plain = fit_population(truth.schema, choices)
    assert rescaled.population.mean == pytest.approx(plain.population.mean, abs=1e-6)


def test_equal_alternatives_constant_attributes_and_contradictions_teach_nothing() -> None:
    schema = Schema((Attribute(0, 7, 7), Attribute(1), Attribute(0, 0, 3e6)))
    values = np.array([[7, 0, 1e6], [8, 0, 1e6], [7, 0, 3e6]])
    for linked in (False, True):
        choices = one_voter(values, [(0, 1), (0, 2), (2, 0)], linked)
        found = fit_population(schema, choices)
        model = voter_models(found.population, choices)[0]
        assert np.isfinite(found.log_likelihood)
        assert model.mean == pytest.approx(0, abs=0.5 if linked else 0.1)
        assert [effect.importance for effect in effects(model)] == pytest.approx([0, 0, 100])


def test_effects_show_a_peak_and_a_favourite_category() -> None:
    rng = np.random.default_rng(0)
    shown = np.stack((rng.uniform(0, 10, (100, 20, 2)), rng.integers(3, size=(100, 20, 2))), -1)
    utilities = rng.normal(-((shown[..., 0] - 5) ** 2) / 5 + 2 * (shown[..., 1] == 1), 0.7)
    choices = Comparisons.of_answers(
        np.take_along_axis(shown, np.argsort(-utilities)[..., None], 2)
    )
    curve, kinds = effects(voter_models(fit_population(MIXED, choices).population, choices)[0])
    assert curve.values.tolist() == [0, 2, 5, 8, 10]
    for effect, real in ((curve, [0, 3.2, 5, 3.2, 0]), (kinds, [-2 / 3, 4 / 3, -2 / 3])):
        assert (abs(effect.points - np.array(real) * 100 / 7) <= effect.margins).all()
        assert effect.margins.max() < effect.points.max() / 2
    assert curve.importance + kinds.importance == pytest.approx(100)
