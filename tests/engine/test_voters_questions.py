"""Questions that learn a voter's model, and sessions that check it."""

from itertools import combinations

import numpy as np
import pytest
from scipy.special import entr, ndtr

from askless_service.engine import statements
from askless_service.engine.arrays import Floats
from askless_service.engine.elicitation import Elicitor, Method
from askless_service.engine.evidence import Evidence
from askless_service.engine.simulation import interview
from askless_service.engine.voters.attributes import Attribute, Schema
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.models import voter_models
from askless_service.engine.voters.population import Population
from askless_service.engine.voters.questions import (
    default_questions,
    information,
    is_test,
    make_up_pair,
    make_up_test,
    pick_pair,
)
from benchmarks.reference_population import ReferencePopulation

TRUTH = ReferencePopulation.of(4, np.random.default_rng(0))
DEFAULT = Population.default(TRUTH.schema)


def bits(chances: Floats) -> Floats:
    return (entr(chances) + entr(1 - chances)) / np.log(2)


@pytest.mark.parametrize("mean", [0, 0.5, -2, 6])
@pytest.mark.parametrize("variance", [0, 0.3, 4, 50])
def test_information_matches_monte_carlo(mean: float, variance: float) -> None:
    chances = ndtr(np.random.default_rng(0).normal(mean, variance**0.5, 100_000))
    expected = bits(chances.mean()) - bits(chances).mean()
    assert information(float(mean), float(variance)) == pytest.approx(expected, abs=0.006)


def test_pairs_are_picked_best_first_and_never_twice() -> None:
    rng = np.random.default_rng(0)
    answers, values = (
        TRUTH.random_answers(TRUTH.voters(1, rng), 5, rng),
        TRUTH.alternatives((6,), rng),
    )
    model = voter_models(DEFAULT, Comparisons.of_answers(answers))[0]
    means, factors = (each / np.sqrt(2 * model.noise) for each in model.utilities(values))
    worth = {
        (a, b): information(means[a] - means[b], np.square(factors[a] - factors[b]).sum())
        for a, b in combinations(range(6), 2)
    }
    tokens, asked = list[int](), []
    while pair := pick_pair(model, values, Evidence(6, tokens, fallible=True)):
        asked.append(tuple(sorted(pair)))
        tokens += statements.order(pair) if len(asked) % 2 else statements.skip(pair)
    assert asked == sorted(worth, key=worth.__getitem__, reverse=True)


def test_made_up_profiles_are_readable_varied_and_seeded() -> None:
    ranges = [(0, 2), (0, 1), (25, 70), (0, 5e6), (0.123, 0.456), (3, 3)]
    schema = Schema((*(Attribute(0, *ends) for ends in ranges), Attribute(4)))
    model, rng = Population.default(schema).newcomer, np.random.default_rng(0)
    pairs = np.array([make_up_pair(model, rng) for _ in range(30)])
    assert (pairs[0] == make_up_pair(model, np.random.default_rng(0))).all()
    assert len(np.unique(pairs, axis=0)) == 30
    columns = pairs.reshape(-1, 7).T
    for column, (low, high) in zip(columns, [*ranges, (0, 3)], strict=True):
        assert low <= column.min() <= column.max() <= high
    assert not (columns[[0, 2, 6]] % 1).any()
    assert not (columns[3] % 100_000).any()
    assert max(len(repr(value)) for value in columns[[1, 4]].ravel().tolist()) <= 5


@pytest.mark.parametrize(
    "attribute",
    [Attribute(2), Attribute(0, 0, 2), Attribute(0, -1.7e308, 1.7e308), Attribute(0, 0, 1e-200)],
)
def test_two_profiles_differ_even_where_nothing_is_left_to_learn(attribute: Attribute) -> None:
    schema, rng = Schema((attribute, Attribute(1))), np.random.default_rng(0)
    newcomer = Population.default(schema).newcomer
    for model in (newcomer, newcomer._replace(mean=np.arange(schema.columns) * 1e3 + 1e3)):
        for _ in range(20):
            first, second = make_up_pair(model, rng)
            assert first[0] != second[0]


def test_made_up_questions_teach_more_than_random_ones() -> None:
    rng, count = np.random.default_rng(0), default_questions(TRUTH.schema)
    weights, chosen = TRUTH.voters(40, rng), np.empty((40, count, 2, 4))
    for turn in range(count):
        models = voter_models(DEFAULT, Comparisons.of_answers(chosen[:, :turn]))
        pairs = np.array([make_up_pair(models[voter], rng) for voter in range(40)])
        chosen[:, turn] = TRUTH.answer(weights, pairs, rng)

    def misses(answers: Floats) -> float:
        found = voter_models(DEFAULT, Comparisons.of_answers(answers)).weights[:, :12:3]
        lengths = np.linalg.norm(found, axis=1) * np.linalg.norm(weights, axis=1)
        return float(1 - ((found * weights).sum(1) / lengths).mean())

    assert misses(chosen) < 0.6 * misses(TRUTH.random_answers(weights, count, rng))


@pytest.mark.parametrize(("size", "most"), [(2, 1), (10, 17), (60, 230)])
def test_a_check_returns_the_voters_own_ranking_in_few_questions(size: int, most: int) -> None:
    rng = np.random.default_rng(0)
    weights, values = TRUTH.voters(1, rng), TRUTH.alternatives((size,), rng)
    model = voter_models(DEFAULT, Comparisons.of_answers(TRUTH.random_answers(weights, 60, rng)))[0]
    elicitor, ranking = (
        Elicitor(model.as_prior(values), Method()),
        TRUTH.rankings(weights[0], values, rng),
    )
    belief = interview(elicitor, ranking, rng).belief
    assert elicitor.result(belief).tiers == ranking[:, None].tolist()
    assert belief.evidence.questions <= most


def test_tests_come_now_and_then_and_oftener_for_a_doubtful_voter() -> None:
    model, rng = DEFAULT.newcomer, np.random.default_rng(0)
    assert [turn for turn in range(12) if is_test(model, turn)] == [5, 11]
    doubtful = model._replace(reliability=0.5)
    assert [turn for turn in range(12) if is_test(doubtful, turn)] == [5, 7, 9, 11]
    values, evidence = (
        TRUTH.alternatives((3,), rng),
        Evidence(3, statements.order([0, 1]), fallible=True),
    )
    assert {tuple(pick_pair(model, values, evidence, rng)) for _ in range(60)} == {(2, 0), (2, 1)}
    assert len({make_up_test(model, rng).tobytes() for _ in range(9)}) == 9
