from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path

from askless_service.engine import statements as say
from askless_service.engine.evidence import BETTER, EQUAL, OPEN, Evidence, constraints, translate
from askless_service.engine.profile import Profile

SIZE = 6
answers = st.lists(
    st.tuples(st.integers(0, SIZE - 1), st.integers(0, SIZE - 1), st.booleans()).filter(
        lambda answer: answer[0] != answer[1]
    ),
    max_size=14,
)


def tokens_of(said):
    return [t for a, b, tie in said for t in (say.tiers([[a, b]]) if tie else say.choice([a], [b]))]


def warshall(at_least):
    for via, a, b in product(range(SIZE), repeat=3):
        at_least[a, b] |= at_least[a, via] and at_least[via, b]
    return at_least


@given(answers)
def test_closure_agrees_with_warshall_and_the_later_answer_wins(said):
    at_least, consistent = np.eye(SIZE, dtype=bool), True
    for a, b, tie in reversed(said):
        if at_least[a, b] != at_least[b, a] if tie else at_least[b, a]:
            consistent = False
            continue
        at_least[a, b] = True
        at_least[b, a] |= tie
        warshall(at_least)
    evidence = Evidence(SIZE, tokens_of(said))
    assert (evidence.order == at_least + 2 * at_least.T).all()
    assert evidence.consistent == consistent


@given(answers)
def test_covers_are_the_strict_pairs_with_nothing_between(said):
    evidence = Evidence(SIZE, tokens_of(said))
    better = (evidence.order == BETTER).astype(int)
    expected = np.argwhere(better & (better @ better == 0))
    assert sorted(evidence.constraints().tolist()) == expected.tolist()


@pytest.mark.parametrize("size", [63, 64, 65, 150])
def test_a_list_of_several_words_has_the_closure_and_covers_that_scipy_finds(size):
    rng = np.random.default_rng(size)
    levels, pairs = rng.integers(size // 3, size=size), rng.integers(size, size=(5 * size, 2))
    said = [(a, b, levels[a] == levels[b]) for a, b in pairs if a != b and levels[a] <= levels[b]]
    links = np.zeros((size, size))
    for a, b, tie in said:
        links[a, b], links[b, a] = 1, tie
    at_least, evidence = np.isfinite(shortest_path(links)), Evidence(size, tokens_of(said))
    assert (evidence.order == at_least + 2 * at_least.T).all()
    better = (at_least & ~at_least.T).astype(int)
    expected, found = np.argwhere(better & (better @ better == 0)).tolist(), evidence.constraints()
    assert sorted(found.tolist()) == expected
    assert (np.diff(better.sum(0)[found[:, 0]]) >= 0).all()
    compared, positions = constraints(evidence.tokens, size, False)
    assert sorted(compared[positions].tolist()) == expected


def test_a_truncated_ranking_beats_what_was_on_offer_and_nothing_added_later():
    evidence = Evidence(5, say.order([2, 0]) + say.rest(4))
    assert evidence.order[0].tolist() == [EQUAL, BETTER, 2, BETTER, OPEN]
    assert evidence.order[1, 3] == OPEN


def test_large_ties_still_order_every_pair():
    evidence = Evidence(30, say.tiers([range(7), range(7, 16)]) + say.rest(30))
    assert (evidence.order[:7, 7:] == BETTER).all()
    assert (evidence.order[:16, 16:] == BETTER).all()
    assert evidence.tiers() == [list(range(7)), list(range(7, 16))]


def test_skips_and_choices_of_several_imply_nothing():
    evidence = Evidence(4, say.skip([0, 1]) + say.choice([1, 2], [3]))
    assert np.count_nonzero(evidence.order) == 4
    assert not evidence.askable[1, 0]
    assert evidence.askable[1, 2]
    assert evidence.questions == 2


def test_leaving_an_alternative_out_keeps_what_is_said_of_the_others():
    ballots = [
        say.tiers([[1], [3, 0]]) + say.rest(5),
        say.choice([1], [0, 2]),
        say.order([1]) + say.rest(5),
        say.tiers([[0], [1, 2], [4]]),
        say.choice([0], [1]) + say.choice([1], [2]) + say.tiers([[1, 3]]) + say.tiers([[4, 1]]),
    ]
    kept, numbers = [4, 0, 2, 3], np.array([1, -1, 2, 3, 0])
    for ballot in ballots:
        expected = Evidence(5, ballot).order[np.ix_(kept, kept)]
        assert (Evidence(4, translate(np.array(ballot), numbers, False)).order == expected).all()


def test_merging_adds_the_counts_of_equal_ballots():
    first, second = say.order([0, 1]), say.order([1, 0])
    merged = Profile.of(2, [first, second, first, first], [1, 2, 3, 4], [0, 0, 0, 1]).merged()
    rows = [
        (merged.ballot(row).tolist(), merged.fallible[row], merged.counts[row]) for row in range(3)
    ]
    assert (len(merged), sorted(rows)) == (3, [(first, 0, 4), (first, 1, 4), (second, 0, 2)])
