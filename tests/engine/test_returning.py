"""What it costs a returning voter to add an alternative or to move one."""

import math
from itertools import permutations

import numpy as np
import pytest

from askless_service.engine import statements as say
from askless_service.engine.elicitation import Elicitor, Method
from askless_service.engine.goal import Goal
from askless_service.engine.priors.mallows import Mallows
from askless_service.engine.priors.returning import returning
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.priors.uniform import Uniform
from askless_service.engine.simulation import interview

METHODS = [
    Method(),
    Method(algorithm_1=True),
    Method(shown=4, ask_worst=True),
    Method(Goal(top_k=10)),
    Method(Goal(max_questions=20)),
]


def questions(elicitor, ranking):
    """How many it takes to get this very ranking."""
    belief = interview(elicitor, np.array(ranking), np.random.default_rng(0)).belief
    result = elicitor.result(belief)
    found = [member for tier in result.tiers for member in tier]
    assert result.exact
    assert found == ranking[: elicitor.method.goal.top_k or None]
    return belief.evidence.questions


def moved(size, source, target):
    ranking = list(range(size))
    ranking.insert(target, ranking.pop(source))
    return ranking


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("known", [2, 3, 7, 15, 40])
def test_adding_one_takes_a_binary_search_however_wrong_the_prior(method, known):
    size = known + 1
    sure = Thurstone.independent(-np.arange(size, dtype=float), 0.1)
    for prior in (Uniform(size), sure, Mallows(np.arange(size)[::-1].copy(), 0.3)):
        elicitor = Elicitor(prior, method, say.order(range(known)))
        most = max(questions(elicitor, moved(size, known, place)) for place in range(size))
        assert most <= math.ceil(math.log2(size)) + 1


def test_a_right_prior_still_shortens_the_search():
    prior = Thurstone.independent(-np.arange(100.0), 0.1)
    assert questions(Elicitor(prior, Method(), say.order(range(1, 100))), [*range(100)]) <= 3


def test_no_kept_pair_is_asked_again_whatever_was_kept():
    rng = np.random.default_rng(0)
    for turn in range(40):
        size = int(rng.integers(3, 45))
        ranking = rng.permutation(size)
        earlier = Elicitor(
            Uniform(size), Method(Goal(max_questions=int(rng.integers(1, 5 * size))))
        )
        kept = interview(earlier, ranking, rng).tokens
        elicitor = Elicitor(Uniform(size), METHODS[turn % 4], kept)
        tokens, belief, _ = interview(elicitor, ranking, rng)
        asked = [np.array(one) >> say.LINK_BITS for one in say.split(tokens)]
        # A screen of several may show a kept pair, but only beside an open one.
        known = elicitor.believe([]).evidence.order
        assert not any(known[np.ix_(shown, shown)].all() for shown in asked)
        assert belief.evidence.questions == len(asked)
        assert questions(elicitor, ranking.tolist()) or not asked


@pytest.mark.parametrize("size", [2, 3, 5, 12, 150])
def test_any_silent_move_costs_little_more_than_confirming(size):
    elicitor = Elicitor(returning(Uniform(size), say.order(range(size))), Method())
    places = range(size) if size < 20 else (0, 2, size // 2, size - 1)
    assert questions(elicitor, [*range(size)]) == size - 1
    for source, target in permutations(places, 2):
        assert questions(elicitor, moved(size, source, target)) <= size + 4 * math.log2(size)


def test_any_change_of_mind_gets_its_exact_ranking():
    elicitor = Elicitor(returning(Uniform(5), say.tiers([[0], [1, 2], [3], [4]])), Method())
    assert max(questions(elicitor, list(ranking)) for ranking in permutations(range(5))) <= 10
