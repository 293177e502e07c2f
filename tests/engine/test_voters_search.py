"""The search for a voter's camp, noise and own terms, against brute force."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import ndtr

from askless_service.engine.inference.sites import SLIP
from askless_service.engine.voters.attributes import Attribute, Schema
from askless_service.engine.voters.changes import turning_points
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.effects import description
from askless_service.engine.voters.explanation import contributions
from askless_service.engine.voters.findings import Findings
from askless_service.engine.voters.fit import fit_population
from askless_service.engine.voters.models import voter_models
from askless_service.engine.voters.population import LEVELS, SLIPS, Population
from askless_service.engine.voters.search import searches
from askless_service.engine.voters.terms import terms_of

SCHEMA = Schema((Attribute(0, 0, 4), Attribute(0, 0, 1), Attribute(2)))


def two_camps() -> Population:
    default = Population.default(SCHEMA)
    means = np.zeros((2, default.columns))
    means[:, 0], means[:, 3] = [2, -1], [0, 2]
    errors = np.repeat(default.mean_covariances / 100, 2, axis=0)
    return replace(default, shares=np.array([0.6, 0.3]), means=means, mean_covariances=errors)


def test_the_chances_of_all_possible_answers_add_up_to_one():
    pairs = SCHEMA.profiles(16, np.random.default_rng(0)).reshape(8, 2, 3)
    flips = np.array(list(product([False, True], repeat=8)))[..., None, None]
    answers = Comparisons.of_answers(np.where(flips, pairs[:, ::-1], pairs))
    found = [Findings(search).log_evidence for search in searches(two_camps(), answers)]
    assert np.exp(np.concatenate(found)).sum() == pytest.approx(1, abs=0.1)


def test_a_model_matches_importance_sampling_of_the_whole_prior():
    rng, population, draws = np.random.default_rng(0), two_camps(), 200_000
    values, terms = SCHEMA.profiles(26, rng), terms_of(SCHEMA)
    (shares, means, roots), slabs = population.camps, population.slabs
    camps = rng.choice(3, draws, p=shares)
    weights = means[camps] + (roots[camps] @ rng.standard_normal((draws, 8, 1)))[..., 0]
    utilities = weights @ SCHEMA.features(values).T
    counts = rng.choice(4, draws, p=population.term_count_shares)
    for at in range(3):
        own = rng.choice(len(terms), draws, p=slabs.shares)
        sizes = (counts > at) * rng.normal(slabs.means[own], slabs.deviations[own])
        utilities += sizes[:, None] * terms.features(values).T[own]
    truth = values[:20, 0] + 4 * (values[:20, 1] > 0.5)
    order = (np.argsort(-truth.reshape(10, 2)) + 2 * np.arange(10)[:, None]).ravel()
    leads = utilities[:, order[::2]] - utilities[:, order[1::2]]
    careful = sum(
        share * (SLIP * slips + (1 - 2 * SLIP * slips) * ndtr(leads / level)).prod(1)
        for share, level, slips in zip(population.level_shares, LEVELS, SLIPS, strict=False)
    )
    models = voter_models(population, Comparisons.of_answers(values[order].reshape(1, 10, 2, 3)))
    new = utilities[:, 20:]
    random = population.level_shares[-1] / 2**10
    assert 1 - models.reliabilities[0] == pytest.approx(random / (random + careful.mean()), rel=0.3)
    assert models.camps[0] == pytest.approx(np.bincount(camps, careful) / careful.sum(), abs=0.06)
    assert models.utilities(values[20:])[0] == pytest.approx(np.average(new, 0, careful), abs=0.3)
    deviations = np.sqrt(np.cov(new.T, aweights=careful).diagonal())
    assert np.sqrt(models.covariances(values[20:])[0].diagonal()) == pytest.approx(
        deviations, rel=0.25
    )
    assert contributions(models, values).sum(2) == pytest.approx(models.utilities(values))
    drawn = replace(models, noises=np.zeros(1), lapses=np.zeros(1)).draws(values, 20_000, rng)[0]
    assert np.cov(drawn.T) == pytest.approx(models.covariances(values)[0], rel=0.1, abs=0.15)


def test_terms_are_centred_bounded_in_number_and_where_stored_populations_expect_them():
    terms = terms_of(SCHEMA)
    features = terms.features(SCHEMA.profiles(20_000, np.random.default_rng(0)))
    assert features[:, :28].mean(0) == pytest.approx(0, abs=0.03)
    assert terms.subjects.tolist() == [[0, 0]] * 4 + [[1, 1]] * 24 + [
        [0, 0],
        [1, 1],
        [0, 1],
        [0, 2],
        [1, 2],
    ]
    assert not terms.features(np.full((1, 3), np.nan)).any()
    assert len(terms_of(Schema((Attribute(0, 0, 1),) * 200))) < 800


def test_a_wider_population_says_the_same_where_the_new_attribute_is_unknown():
    old = two_camps().widened(SCHEMA, np.array([30]))
    old.means[:, -1], old.term_sums[:, 31] = 1.5, [5, 10, 25]
    new = old.widened(Schema((*SCHEMA.attributes, Attribute(0, 0, 9))))
    values = SCHEMA.profiles(9, np.random.default_rng(0))
    found = new.newcomer.utilities(np.c_[values, np.full(9, np.nan)])[0]
    assert found == pytest.approx(old.newcomer.utilities(values)[0], abs=0.1)


def test_turning_points_are_the_starts_of_later_ballots():
    answers = Comparisons.of_answers(np.zeros((3, 40, 2, 1)))
    opens = np.isin(np.arange(120), [0, 2, 20, 40, *range(80, 120, 4)])
    found = turning_points(replace(answers, opens=opens), np.arange(3))
    assert found.tolist() == [[20, 0, 0, 0], [0, 0, 0, 0], [36, 32, 24, 12]]


@pytest.mark.parametrize(
    "attributes",
    [
        (Attribute(2),),
        (Attribute(0, 0, 1),) * 70,
        (Attribute(0, -1e308, 1e308), Attribute(0, 0, 1e-200)),
    ],
)
def test_odd_schemas_are_fitted_and_described(attributes):
    rng, schema = np.random.default_rng(0), Schema(attributes)
    answers = Comparisons.of_answers(schema.profiles(120, rng).reshape(10, 6, 2, -1))
    answers = replace(answers, opens=np.arange(60) % 6 == 4)
    models = voter_models(fit_population(schema, answers).population, answers)
    assert np.isfinite(models.shared_draws(answers.values[:3], 5, np.ones(10), rng)).all()
    assert sum(each.importance for each in description(models[0]).effects) == pytest.approx(100)


def test_a_long_history_is_cut_between_runs():
    answers = Comparisons.of_answers(np.zeros((2, 10, 2, 1)))
    found = replace(answers, linked=np.isin(np.arange(20), [15, 16])).latest(4)
    assert (found.pairs[:, 0] // 2).tolist() == [*range(6, 10), *range(14, 20)]
