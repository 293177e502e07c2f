from itertools import permutations

import numpy as np
import pytest

from askless_service.engine.voting import kemeny as module
from askless_service.engine.voting.kemeny import consensus, kemeny


def agreement(wins, ranking):
    return np.triu(wins[np.ix_(ranking, ranking)], 1).sum()


def optima(wins):
    rankings = np.array(list(permutations(range(len(wins)))))
    above, below = np.triu_indices(len(wins), 1)
    scores = wins[rankings[:, above], rankings[:, below]].sum(axis=1)
    return rankings[scores > scores.max() - 1e-9]


def check_against_brute_force(wins):
    best, found = optima(wins), consensus(wins)
    assert found.exact
    assert found.ranking.tolist() in best.tolist()
    assert sorted(found.winners) == sorted(set(best[:, 0]))
    firm = [k for k in range(1, len(wins) + 1) if len({frozenset(r[:k]) for r in best}) == 1]
    assert np.cumsum([len(tier) for tier in found.tiers]).tolist() == firm
    assert np.concatenate(found.tiers).tolist() == found.ranking.tolist()


@pytest.mark.parametrize("size", range(1, 8))
@pytest.mark.parametrize("unit", [1, 0.1])
def test_ranking_tiers_and_winners_match_brute_force(size, unit):
    rng = np.random.default_rng(size)
    for most in [2, 3, 5, 100] * 10:
        check_against_brute_force(rng.integers(most, size=(size, size)) * unit)


def test_the_integer_program_matches_brute_force(monkeypatch):
    monkeypatch.setattr(module, "_MOST_FOR_SUBSETS", 1)
    rng = np.random.default_rng(0)
    for most in [2, 3, 100] * 6:
        check_against_brute_force(rng.integers(most, size=(7, 7)).astype(float))


def test_branching_finds_the_optimum_where_the_relaxation_is_fractional(monkeypatch):
    """Paley's tournaments are so symmetric that no cycle constraint settles them."""
    gaps = (np.arange(11)[:, None] - np.arange(11)) % 11
    paley = np.isin(gaps, np.arange(1, 11) ** 2 % 11)
    rng = np.random.default_rng(0)
    cases = [paley * (1 + jitter * rng.random((11, 11))) for jitter in (0.1, 0.5, 1)]
    best = [agreement(wins, kemeny(wins)[0]) for wins in cases]
    monkeypatch.setattr(module, "_MOST_FOR_SUBSETS", 1)
    for wins, expected in zip(cases, best, strict=True):
        ranking, proved = kemeny(wins, iterations=10**6)
        assert proved
        assert agreement(wins, ranking) == pytest.approx(expected)
        assert not kemeny(wins, iterations=200)[1]


def test_one_vote_in_millions_is_not_a_tie():
    cycle = np.roll(np.diag([3e6, 3e6, 3e6]), 1, axis=1)
    assert sorted(consensus(cycle).winners) == [0, 1, 2]
    cycle[2, 0] -= 1
    found = consensus(cycle)
    assert (found.tiers, found.winners, found.exact) == ([[0], [1], [2]], [0], True)


def test_no_wins_are_one_tie():
    found = consensus(np.zeros((100, 100)))
    assert (found.tiers, found.winners, found.exact) == ([[*range(100)]], [*range(100)], True)


def test_a_long_list_of_small_cycles_is_exact():
    rng = np.random.default_rng(0)
    wins = np.triu(np.ones((600, 600)), 1)
    wins[np.arange(2, 600, 3), np.arange(0, 600, 3)] = 1.5
    names = rng.permutation(600)
    ranking, proved = kemeny(wins[np.ix_(names, names)])
    assert proved
    assert names[ranking].tolist() == [*range(600)]


def test_a_sparse_order_without_cycles_is_exact():
    names = np.random.default_rng(0).permutation(300)
    wins = np.zeros((300, 300))
    wins[names[:-1], names[1:]] = 1
    ranking, proved = kemeny(wins)
    assert proved
    assert ranking.tolist() == names.tolist()


@pytest.mark.parametrize(("size", "iterations"), [(40, 0), (40, 10), (90, 10**6)])
def test_past_the_limits_no_single_move_improves_an_unproved_ranking(size, iterations):
    wins = np.random.default_rng(0).random((size, size))
    ranking, proved = kemeny(wins, iterations=iterations)
    assert not proved
    assert not consensus(wins, iterations=iterations).exact
    assert sorted(ranking) == [*range(size)]
    for place in range(0, size, 7):
        rest = np.delete(ranking, place)
        moves = [agreement(wins, np.insert(rest, to, ranking[place])) for to in range(size)]
        assert max(moves) <= agreement(wins, ranking) + 1e-9
