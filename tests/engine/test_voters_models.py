"""Attributes, voters' posteriors and the population's fit."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.special import ndtr

from askless_service.engine.arrays import Floats
from askless_service.engine.inference.sites import SLIP
from askless_service.engine.voters import climb, fit, inference
from askless_service.engine.voters.attributes import MOST_COLUMNS, Attribute, Schema
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.effects import description
from askless_service.engine.voters.fit import fit_population
from askless_service.engine.voters.likelihood import CampLikelihood
from askless_service.engine.voters.models import Models, voter_models
from askless_service.engine.voters.population import Population
from askless_service.engine.voters.survey import survey
from benchmarks.reference_population import ReferencePopulation

MIXED = Schema((Attribute(0, 0, 10), Attribute(3)))


def one_voter(values: Floats, pairs: list[tuple[int, int]], linked: bool) -> Comparisons:
    links = (np.arange(len(pairs)) > 0) & linked
    return Comparisons(
        values, np.array(pairs), links, np.array([0, len(pairs)]), np.ones(1), links & False
    )


def poll(attributes: int, voters: int, each: int = 20) -> tuple[ReferencePopulation, Comparisons]:
    rng = np.random.default_rng(1)
    truth = ReferencePopulation.of(attributes, rng)
    return truth, Comparisons.of_answers(truth.random_answers(truth.voters(voters, rng), each, rng))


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


def moments(choices: Comparisons, root: Floats, schema: Schema = MIXED, slips: bool = False):
    """The mean, covariance and log evidence of one voter's weights, which are N(0.1, L Lᵀ)."""
    (rows,) = inference.batches(choices, schema.features)
    means, size = 0.1 * rows.features.sum(2), len(root)
    z = inference.posterior(
        rows, np.arange(1), means, rows.features @ root, np.ones(1), np.array([slips])
    )
    slope = rows.features[0].T @ z.residuals[0]
    assert z.shifts[0, :size] == pytest.approx(root.T @ slope, abs=0.02)
    mean, cov = 0.1 + root @ z.shifts[0, :size], z.covariances[0, :size, :size]
    return mean, root @ cov @ root.T, z.log_evidence[0]


@pytest.mark.parametrize("kind", ["separate", "linked", "slips", "wide"])
def test_posterior_and_evidence_match_importance_sampling(kind: str) -> None:
    rng, schema = np.random.default_rng(0), MIXED
    if kind == "wide":
        schema = Schema((MIXED.attributes[0], Attribute(25)))
    root = Population.default(schema).newcomer.root
    values = np.array([[9, 0], [7, 1], [8, 2], [2, 0], [4, 1.0]])
    choices = one_voter(values, [(0, 1), (1, 2), (2, 3), (2, 4)], kind == "linked")
    weights = 0.1 + rng.standard_normal((300_000, len(root))) @ root.T
    utilities = weights @ schema.features(values).T
    if kind == "linked":
        utilities += rng.normal(0, inference.NOISE**0.5, utilities.shape)
    leads = utilities[:, choices.pairs[:, 0]] - utilities[:, choices.pairs[:, 1]]
    slip = SLIP * (kind == "slips")
    likelihood = (leads > 0 if kind == "linked" else slip + (1 - 2 * slip) * ndtr(leads)).prod(1)
    mean, cov, log_evidence = moments(choices, root, schema, kind == "slips")
    assert mean == pytest.approx(np.average(weights, 0, likelihood), abs=0.1)
    assert cov == pytest.approx(np.cov(weights.T, aweights=likelihood), abs=0.5 if slip else 0.2)
    assert log_evidence == pytest.approx(np.log(likelihood.mean()), abs=0.1)


def test_a_long_ranking_gets_what_dense_ep_would_give(monkeypatch: pytest.MonkeyPatch) -> None:
    truth, choices = poll(3, 1, 70)
    rng, values = np.random.default_rng(0), choices.values[:121]
    choices = one_voter(values, list(pairwise(truth.rankings(truth.mean, values, rng))), True)
    population = Population.default(truth.schema)
    quick = moments(choices, population.newcomer.root, truth.schema)
    model = voter_models(population, choices)[0]
    assert np.corrcoef(model.utilities(values)[0], values @ truth.mean)[0, 1] > 0.97
    monkeypatch.setattr(inference, "_MOST_LINKED", 1000)
    dense = moments(choices, population.newcomer.root, truth.schema)
    assert quick[0] == pytest.approx(dense[0], abs=0.15)
    assert quick[1] == pytest.approx(dense[1], abs=0.05)


def test_models_in_bulk_equal_models_one_by_one() -> None:
    truth, choices = poll(3, 3)
    linked, opens = np.arange(60) // 5 == 1, np.arange(60) % 22 == 0
    starts, population = np.array([0, 2, 2, 30, 60]), Population.default(truth.schema)
    choices = replace(choices, starts=starts, counts=np.ones(4), linked=linked, opens=opens)
    bulk = voter_models(population, choices)
    alone = [voter_models(population, choices.take(np.array([v]), np.ones(1))) for v in range(4)]
    joined, values = Models.joined(alone[::-1]).take(np.arange(4)[::-1]), choices.values[:5]
    assert joined.utilities(values) == pytest.approx(bulk.utilities(values), abs=1e-4)
    assert joined.covariances(values) == pytest.approx(bulk.covariances(values), abs=1e-3)
    assert (joined.keys == bulk.keys).all()
    means, factors = bulk[2].utilities(values)
    assert means == pytest.approx(bulk.utilities(values)[2], abs=1e-4)
    assert factors @ factors.T == pytest.approx(bulk.covariances(values)[2], abs=1e-3)


def test_a_known_population_is_recovered(monkeypatch) -> None:
    """Up to a factor, since a voter's noise may take up part of the scale."""
    truth, choices = poll(3, 800)
    found = fit_population(truth.schema, choices)
    population, bends = found.population, truth.schema.bends
    unit, variances = population.scale / 4, np.square(population.newcomer.root).sum(1)[:9]
    assert found.converged
    assert not len(population.common)
    assert population.newcomer.mean[:9][~bends] / unit == pytest.approx(truth.mean, abs=0.3)
    assert variances[~bends] / unit**2 == pytest.approx(truth.deviations**2, rel=0.3)
    assert variances[bends].max() < 0.05
    assert population.term_count_shares[0] > 0.85
    monkeypatch.setattr(fit, "_MOST_ITERATIONS", 0)
    assert not fit_population(truth.schema, choices.take(np.arange(20), np.ones(20))).converged


def test_rankings_recover_the_scale_that_pairs_do() -> None:
    rng = np.random.default_rng(0)
    truth = ReferencePopulation.of(3, rng)
    values = truth.alternatives((400, 15), rng)
    rows = truth.rankings(truth.voters(400, rng), values, rng) + 15 * np.arange(400)[:, None]
    pairs, linked = np.stack((rows[:, :-1], rows[:, 1:]), -1), np.tile(np.arange(14) > 0, 400)
    starts = 14 * np.arange(401)
    choices = Comparisons(
        values.reshape(-1, 3), pairs.reshape(-1, 2), linked, starts, np.ones(400), ~linked
    )
    model = fit_population(truth.schema, choices).population.newcomer
    found = np.linalg.norm(model.root[:9:3], axis=1) / np.sqrt(2 * model.noise)
    assert found == pytest.approx(truth.deviations, rel=0.25)


def test_the_gradient_matches_finite_differences() -> None:
    truth, choices = poll(2, 30, 6)
    start = Population.default(truth.schema)
    means, errors = np.eye(2, 6), np.repeat(start.mean_covariances, 2, axis=0)
    start = replace(start, shares=np.array([0.5, 0.4]), means=means, mean_covariances=errors)
    objective = climb._Objective(start, CampLikelihood(start, choices, survey(start, choices)[1]))
    point = np.random.default_rng(0).normal(0, 0.5, len(objective.errors))
    steps = 0.01 * np.eye(len(point))
    slopes = [(objective(point + step)[0] - objective(point - step)[0]) / 0.02 for step in steps]
    assert objective(point)[1] == pytest.approx(slopes, abs=0.1)


def test_a_count_stands_for_as_many_voters() -> None:
    truth, choices = poll(2, 20)
    counted = fit_population(truth.schema, replace(choices, counts=np.full(20, 3.0)))
    repeated = fit_population(truth.schema, choices.take(np.arange(60) % 20, np.ones(60)))
    assert counted.log_likelihood == pytest.approx(repeated.log_likelihood)
    assert counted.population.means == pytest.approx(repeated.population.means, abs=1e-4)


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
    rescaled = replace(choices, values=(choices.values + 5) * factors)
    found = voter_models(Population.default(schema), rescaled).utilities(rescaled.values[:9])
    plain = voter_models(Population.default(truth.schema), choices).utilities(choices.values[:9])
    # Thresholds lie at round numbers, which alone depend on the unit.
    assert np.abs(found - plain).mean() < 0.02 * plain.std()


def test_equal_alternatives_constant_attributes_and_contradictions_teach_nothing() -> None:
    schema = Schema((Attribute(0, 7, 7), Attribute(1), Attribute(0, 0, 3e6)))
    values = np.array([[7, 0, 1e6], [8, 0, 1e6], [7, 0, 3e6]])
    for linked in (False, True):
        choices = one_voter(values, [(0, 1), (0, 2), (2, 0)], linked)
        found = fit_population(schema, choices)
        model = voter_models(found.population, choices)[0]
        assert np.isfinite(found.log_likelihood)
        assert np.ptp(model.utilities(values)[0]) < (2 if linked else 0.5)
        assert [effect.importance for effect in description(model).effects] == pytest.approx(
            [0, 0, 100]
        )


def test_effects_show_a_peak_and_a_favourite_category() -> None:
    rng = np.random.default_rng(0)
    shown = np.stack((rng.uniform(0, 10, (100, 20, 2)), rng.integers(3, size=(100, 20, 2))), -1)
    utilities = rng.normal(-((shown[..., 0] - 5) ** 2) / 5 + 2 * (shown[..., 1] == 1), 0.7)
    choices = Comparisons.of_answers(
        np.take_along_axis(shown, np.argsort(-utilities)[..., None], 2)
    )
    curve, kinds = description(
        voter_models(fit_population(MIXED, choices).population, choices)[0]
    ).effects
    assert {0, 2, 5, 8, 10} <= set(curve.values.tolist())
    for effect, real in (
        (curve, 5 - (curve.values - 5) ** 2 / 5),
        (kinds, [-2 / 3, 4 / 3, -2 / 3]),
    ):
        assert (abs(effect.points - np.array(real) * 100 / 7) <= effect.margins).all()
        assert effect.margins.max() < effect.points.max() / 2
    assert curve.importance + kinds.importance == pytest.approx(100)
