"""Voting again: nothing known is lost, and a changed mind wins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from askless_service.engine import statements as say
from askless_service.engine.elicitation import Elicitor, Method
from askless_service.engine.evidence import BETTER, OPEN, Evidence
from askless_service.engine.goal import Goal
from askless_service.engine.priors.returning import returning
from askless_service.engine.priors.uniform import Uniform
from askless_service.engine.revotes import combine
from askless_service.engine.simulation import interview, share_right

SIZE = 10
METHODS = [Method(Goal(accuracy=0.9)), Method(fallible=True)]


def beats(*pairs):
    return [token for a, b in pairs for token in say.choice([a], [b])]


def vote_twice(method, first, second, rng):
    """What is believed of the voter after their first ballot, and after both."""
    anyone, mistakes = Elicitor(Uniform(SIZE), method), 0.03 * method.fallible
    old = interview(anyone, first, rng, mistakes).tokens
    again = Elicitor(returning(Uniform(SIZE), old, method.fallible), method)
    new = interview(again, second, rng, mistakes).tokens
    tokens, fallible = combine(
        [(old, method.fallible), (new, method.fallible)], SIZE, replacing=True
    )
    assert fallible == method.fallible
    return anyone.believe(old), anyone.believe(tokens)


@pytest.mark.parametrize("method", METHODS)
def test_an_unchanged_voter_is_known_no_worse(method):
    rng, right = np.random.default_rng(0), []
    for ranking in Uniform(SIZE).sample(40, rng):
        beliefs = vote_twice(method, ranking, ranking, rng)
        right.append([share_right(belief.ranking(), ranking) for belief in beliefs])
    before, after = np.mean(right, axis=0)
    assert after >= before - 0.003


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("change", [np.flip, lambda ranking: np.roll(ranking, 1)])
def test_a_changed_mind_wins(method, change):
    rng, right, places = np.random.default_rng(1), [], []
    for ranking in Uniform(SIZE).sample(40, rng):
        guess = vote_twice(method, ranking, change(ranking), rng)[1].ranking()
        right.append(share_right(guess, change(ranking)))
        places.append(guess.index([ranking[-1]]))
    assert np.mean(right) > 0.89
    assert np.mean(places) < 1.5  # The new favourite used to be last.


@pytest.mark.parametrize("size", [10, 80])
def test_a_noisy_judges_short_sessions_add_up(size):
    rng, kept = np.random.default_rng(2), []
    for _ in range(5):
        scores = rng.normal(0, 1.7, size)
        pairs = np.argsort(rng.random((150, size)))[:, :2]
        upset = (scores[pairs] @ [1, -1] + rng.logistic(size=150) < 0)[:, None]
        sessions = np.where(upset, pairs[:, ::-1], pairs).reshape(10, 15, 2).tolist()
        tokens, _ = combine([(beats(*own), True) for own in sessions], size, replacing=True)
        kept.append(Evidence(size, tokens, True).questions)
    assert kept == [150] * 5


def test_neighbours_that_swap_keep_their_places_among_the_rest():
    tokens, _ = combine([(say.order(range(5)), False), (beats((2, 1)), False)], 5, replacing=True)
    assert Evidence(5, tokens).tiers() == [[0], [2], [1], [3], [4]]


def test_one_far_upset_does_not_drag_the_favourite_to_the_bottom():
    tokens, _ = combine([(say.order(range(5)), False), (beats((4, 0)), False)], 5, replacing=True)
    order = Evidence(5, tokens).order
    assert order[4, 0] == order[1, 3] == BETTER
    assert order[0, 1] == order[3, 4] == OPEN


def test_fallible_answers_that_only_confirm_a_ranking_leave_it_trusted():
    ballots = [(say.order(range(5)), False), (beats((0, 3), (1, 2)), True)]
    assert combine(ballots, 5, replacing=True) == (say.order(range(5)), False)


def test_where_ballots_accumulate_a_new_opinion_ends_only_what_it_covers():
    old, new = (
        beats(*[(a, a + 1) for a in range(7)] * 3, (8, 9)),
        beats(*[(b, a) for b in range(8) for a in range(b)]),
    )
    for replacing in (True, False):
        tokens, fallible = combine([(old, True), (new, True)], SIZE, replacing=replacing)
        assert (tokens, fallible) == (([] if replacing else beats((8, 9))) + new, True)


@given(
    st.lists(
        st.permutations(range(6)).flatmap(lambda p: st.integers(2, 6).map(lambda k: p[:k])),
        min_size=2,
        max_size=4,
    ),
    st.booleans(),
)
def test_the_last_trusted_ballot_stands_whole_and_nothing_is_made_up(rankings, replacing):
    tokens, _ = combine([(say.order(one), False) for one in rankings], 6, replacing=replacing)
    held = Evidence(6, tokens).order
    assert all(held[a, b] == BETTER for a, b in zip(rankings[-1], rankings[-1][1:], strict=False))
    assert set(np.argwhere(held == BETTER).ravel()) <= set().union(*rankings)


def test_truncated_rankings_join_as_the_later_wins_and_stay_short():
    old, new = say.order([3, 1, 4]), say.tiers([[4, 0], [2]])
    for size in (8, 5000):
        ballots = [(old + say.rest(size), False), (new + say.rest(size), False)]
        tokens, _ = combine(ballots, size, replacing=False)
        assert tokens == say.tiers([[0, 4], [2], [3], [1]]) + say.rest(size)
