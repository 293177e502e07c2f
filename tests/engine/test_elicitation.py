"""A prior chooses questions, never answers."""

import math
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askless_service.engine import statements as say
from askless_service.engine.elicitation import Elicitor, Method
from askless_service.engine.forecast import forecast
from askless_service.engine.goal import Goal
from askless_service.engine.priors.mallows import Mallows
from askless_service.engine.priors.returning import returning
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.priors.uniform import Uniform
from askless_service.engine.simulation import interview, share_right
from askless_service.engine.strategies.checks import consistency
from tests.engine.interviews import EXACT, PRIORS, converse, mean_questions, thurstone

seeds = st.integers(0, 2**32)
priors = st.sampled_from(list(PRIORS))
sizes = st.integers(2, 10) | st.sampled_from([32, 33, 41])


def tiers_of(levels):
    return [np.flatnonzero(levels == level).tolist() for level in np.unique(levels)]


@settings(max_examples=200)
@given(priors, sizes, st.sampled_from(EXACT), st.booleans(), seeds)
def test_a_consistent_voter_gets_exactly_their_ranking(prior, size, method, ties, seed):
    rng = np.random.default_rng(seed)
    levels = rng.integers(size, size=size) if ties and method.shown == 2 else rng.permutation(size)
    result, belief = converse(Elicitor(PRIORS[prior](size, rng), method), levels, rng)
    assert (result.tiers, result.exact, belief.accuracy) == (tiers_of(levels), True, 1)


@given(priors, sizes, st.sampled_from(EXACT), st.integers(1, 11), st.booleans(), seeds)
def test_the_top_is_established_by_answers_alone(prior, size, method, top_k, ties, seed):
    rng = np.random.default_rng(seed)
    levels = rng.integers(size, size=size) if ties and method.shown == 2 else rng.permutation(size)
    method = Method(Goal(top_k), method.algorithm_1, method.shown, method.ask_worst)
    result, _ = converse(Elicitor(PRIORS[prior](size, rng), method), levels, rng)
    assert result.exact
    assert result.tiers == tiers_of(levels)[: len(result.tiers)]
    assert sum(map(len, result.tiers[:-1])) < min(top_k, size) <= sum(map(len, result.tiers))


@settings(max_examples=60)
@given(priors, sizes, st.sampled_from([*EXACT, Method(Goal(2))]), st.sampled_from([0.2, 1]), seeds)
def test_skips_end_in_a_guess_that_keeps_every_answer(prior, size, method, share, seed):
    rng = np.random.default_rng(seed)
    levels, elicitor = rng.permutation(size), Elicitor(PRIORS[prior](size, rng), method)
    result, belief = converse(elicitor, levels, rng, lambda _: rng.random() < share)
    listed = [member for tier in result.tiers for member in tier]
    assert len(set(listed)) == (method.goal.top_k or size)
    assert not np.tril(belief.evidence.order[np.ix_(listed, listed)] == 1).any()
    assert not result.exact or listed == np.argsort(levels)[: len(listed)].tolist()
    assert share < 1 or (not result.exact and belief.evidence.questions <= 3 * size + 1)


@pytest.mark.parametrize("size", [10, 40])
@pytest.mark.parametrize("prior", ["uniform", "thurstone"])
def test_a_target_accuracy_is_met_and_its_questions_are_foreseen(prior, size):
    rng = np.random.default_rng(0)
    elicitor = Elicitor(PRIORS[prior](size, rng), Method(Goal(accuracy=0.9)))
    rankings = elicitor.prior.sample(2400 // size, rng)
    beliefs = [interview(elicitor, ranking, rng).belief for ranking in rankings]
    right = [share_right(each.ranking(), row) for each, row in zip(beliefs, rankings, strict=True)]
    asked = np.mean([belief.evidence.questions for belief in beliefs])
    expected = forecast(elicitor, rehearse=True).questions_left(elicitor.believe([]))
    assert 0.885 < np.mean(right) < 0.935
    assert expected == pytest.approx(asked, rel=0.25)


@pytest.mark.parametrize("size", [6, 40])
@pytest.mark.parametrize("fallible", [False, True])
def test_a_budget_is_kept(size, fallible):
    rng = np.random.default_rng(0)
    elicitor = Elicitor(thurstone(size, rng), Method(Goal(max_questions=4), fallible=fallible))
    result, belief = converse(elicitor, rng.permutation(size), rng)
    assert (belief.evidence.questions, result.exact, len(result.tiers)) == (4, False, size)


def test_tolerating_mistakes_mends_them_and_shows_who_clicks_at_random():
    rng, prior = np.random.default_rng(0), Uniform(8)

    def outcome(method, mistakes):
        elicitor, found = Elicitor(prior, method), []
        for ranking in prior.sample(60, rng):
            belief = interview(elicitor, ranking, rng, mistakes).belief
            found.append(
                (share_right(belief.ranking(), ranking), consistency(belief.evidence) or 0)
            )
        return np.mean(found, axis=0)

    careful, clicking = (outcome(Method(fallible=True), share) for share in (0.05, 0.5))
    assert careful[0] > outcome(Method(), 0.05)[0] + 0.01
    assert careful[1] > 0.8 > 0.6 > clicking[1]


def test_tolerating_mistakes_on_a_long_list_asks_where_the_doubt_is():
    rng = np.random.default_rng(0)
    prior, ranking = Uniform(60), rng.permutation(60)
    belief = interview(Elicitor(prior, Method(fallible=True)), ranking, rng, 0.05).belief
    assert belief.evidence.questions < 1.5 * prior.entropy()
    assert share_right(belief.ranking(), ranking) > 0.96


@pytest.mark.parametrize("size", [20, 40])
def test_a_dissenter_is_not_punished(size):
    order = np.arange(size)
    for prior in (Mallows(order, 0.05), Thurstone.independent(-3.0 * order)):
        asked = mean_questions(prior, Method(), order[None, ::-1])
        assert asked <= 1.15 * Uniform(size).entropy() + 7


@pytest.mark.parametrize("size", [12, 40])
def test_an_unchanged_ranking_is_confirmed_with_one_question_for_each_place(size):
    ranking = np.random.default_rng(0).permutation(size)
    prior = returning(Uniform(size), say.order(ranking.tolist()))
    assert mean_questions(prior, Method(), ranking[None]) == size - 1


@pytest.mark.parametrize("size", [8, 33, 50])
def test_without_a_prior_it_comes_near_log_m_factorial(size):
    rankings = Uniform(size).sample(2000 // size, np.random.default_rng(0))
    assert mean_questions(Uniform(size), Method(), rankings) < 1.015 * Uniform(size).entropy()


def test_four_alternatives_take_the_fewest_questions_possible():
    rankings = np.array(list(permutations(range(4))) * 20)
    asked = mean_questions(Uniform(4), Method(), rankings)
    assert math.log2(24) < asked == pytest.approx(112 / 24, abs=0.05)
