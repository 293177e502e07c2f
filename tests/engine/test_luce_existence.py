"""Fits where a maximum is missing, or nearly so."""

import numpy as np
import pytest

from askless_service.engine import statements as say
from askless_service.engine.fitting.luce import fit_plackett_luce
from askless_service.engine.profile import Profile

SEVEN_TO_THREE = [say.order([0, 1])] * 7 + [say.order([1, 0])] * 3


def fit(size, ballots, counts=None):
    result = fit_plackett_luce(Profile.of(size, ballots, counts), standard_errors=True)
    assert result.converged
    assert np.isfinite([*result.prior.log_weights, *result.standard_errors]).all()
    assert np.isfinite(result.log_likelihood)
    return result


def gaps(result):
    return -np.diff(result.prior.log_weights)


def test_seven_wins_and_three_losses_give_the_plain_maximum():
    result = fit(2, SEVEN_TO_THREE)
    assert gaps(result) == pytest.approx([np.log(7 / 3)])
    assert result.standard_errors == pytest.approx(0.5 / np.sqrt(2.1))
    assert not result.regularised
    assert not result.groups


@pytest.mark.parametrize("size", [2, 15, 400])
def test_a_chain_of_single_wins_is_ordered_and_symmetric(size):
    result = fit(size, [say.order([a, a + 1]) for a in range(size - 1)])
    assert np.all(gaps(result) > 0.05)
    assert result.prior.log_weights == pytest.approx(-result.prior.log_weights[::-1], abs=1e-7)
    assert result.log_likelihood == pytest.approx(-np.logaddexp(0, -gaps(result)).sum())
    assert result.regularised
    assert (result.never_loses.tolist(), result.never_wins.tolist()) == ([0], [size - 1])


def test_those_that_never_win_lose_or_appear_are_named():
    ballots = [*SEVEN_TO_THREE, say.order([2, 0]), say.order([1, 3]), say.skip([0, 4])]
    result = fit(6, [*ballots, say.order([5, 2])], [1] * len(ballots) + [0])
    assert result.never_loses.tolist() == [2]
    assert result.never_wins.tolist() == [3]
    assert result.never_appears.tolist() == [4, 5]
    assert not result.groups
    assert np.all(np.diff(result.prior.log_weights[[2, 0, 1, 3]]) < 0)


def test_groups_that_never_meet_are_named_and_fitted_apart():
    result = fit(5, [*SEVEN_TO_THREE, say.order([4, 2])])
    assert [group.tolist() for group in result.groups] == [[0, 1], [2, 4]]
    assert gaps(result)[0] == pytest.approx(np.log(7 / 3))
    assert result.standard_errors[:2] == pytest.approx(fit(2, SEVEN_TO_THREE).standard_errors)


@pytest.mark.parametrize("ballots", [SEVEN_TO_THREE, [say.order([0]) + say.rest(2)]])
def test_an_unseen_alternative_moves_nothing(ballots):
    before, after = fit(2, ballots), fit(3, ballots)
    assert after.prior.log_weights == pytest.approx([*before.prior.log_weights, 0])
    assert after.standard_errors[:2] == pytest.approx(before.standard_errors)


@pytest.mark.parametrize("size", [1, 3])
def test_no_ballots_give_equal_weights(size):
    result = fit(size, [])
    assert not result.prior.log_weights.any()
    assert result.never_appears.tolist() == list(range(size))


def test_a_connected_graph_of_set_valued_choices_may_lack_a_maximum():
    """Only as a partner of 0 is 2 ever chosen, and it does better the less it weighs."""
    result = fit(
        3, [*SEVEN_TO_THREE, say.choice([0, 2], [1]), say.order([1, 2]), say.order([0, 2])]
    )
    assert result.regularised
    assert -5 < result.prior.log_weights[2] < result.prior.log_weights[1]


def test_alternatives_that_only_appear_together_share_their_weight():
    result = fit(3, [say.choice([0, 1], [2]), say.choice([2], [0, 1])], [6, 1])
    assert gaps(result) == pytest.approx([0, np.log(3)], abs=1e-7)


def test_the_iteration_limit_is_reported(monkeypatch):
    monkeypatch.setattr("askless_service.engine.fitting.luce.fit._MOST_ITERATIONS", 1)
    result = fit_plackett_luce(Profile.of(2, SEVEN_TO_THREE))
    assert (result.converged, result.iterations) == (False, 1)


def random_statement(size, rng):
    shown = rng.permutation(size)[: rng.integers(2, size + 1)].tolist()
    cut = rng.integers(1, len(shown))
    top, bottom = shown[:cut], shown[cut:]
    return [
        say.order(shown[:2]),
        say.order(shown),
        say.order(top) + say.rest(size),
        say.tiers([top, bottom]),
        say.choice(top, bottom),
    ][rng.integers(5)]


@pytest.mark.parametrize("seed", [*range(100), 281, 1001, 2479])
def test_any_small_profile_gets_a_finite_fit(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(2, 9)
    ballots = [
        [token for _ in range(rng.integers(1, 3)) for token in random_statement(size, rng)]
        for _ in range(rng.integers(1, 7))
    ]
    result = fit(size, ballots, rng.integers(1, 10 ** rng.integers(1, 6), len(ballots)))
    assert np.ptp(result.prior.log_weights) < 20 * size


@pytest.mark.parametrize("seed", range(60))
def test_only_a_missing_maximum_is_regularised(seed):
    rng = np.random.default_rng(seed)
    ballots = [random_statement(6, rng) for _ in range(rng.integers(1, 8))]
    profile = Profile.of(6, ballots)
    beats, set_valued = np.zeros((6, 6), bool), False
    for row, ballot in enumerate(ballots):
        groups = say.groups(profile.ballot(row).tolist())
        set_valued |= ballot[0] & say.LINK_MASK == say.CHOICE and len(groups[0]) > 1
        for at, group in enumerate(groups):
            beats[np.ix_(group, [a for lower in groups[at + 1 :] for a in lower])] = True
            if any(token & say.LINK_MASK == say.TIED for token in ballot):
                beats[np.ix_(group, group)] |= ~np.eye(len(group), dtype=bool)
    reaches = np.linalg.matrix_power(beats | np.eye(6, dtype=bool), 6)
    lacking = np.any(reaches != reaches.T)
    result = fit(6, ballots)
    assert result.regularised == lacking or (set_valued and result.regularised)
    assert result.never_wins.tolist() == np.flatnonzero(beats.any(0) & ~beats.any(1)).tolist()


def test_the_last_of_many_ballots_can_take_the_maximum_away():
    assert not fit(2, SEVEN_TO_THREE * 100).regularised
    assert fit(3, [*SEVEN_TO_THREE * 100, say.order([2, 0])]).never_loses.tolist() == [2]


@pytest.mark.parametrize("winless", [3, 50])
@pytest.mark.parametrize("rival", [0, 1])
def test_beating_the_winless_moves_no_ratio_among_the_rest(winless, rival):
    others = range(2, 2 + winless)
    result = fit(2 + winless, [*SEVEN_TO_THREE, *(say.order([rival, other]) for other in others)])
    log_weights = result.prior.log_weights
    assert gaps(result)[0] == pytest.approx(np.log(7 / 3))
    assert log_weights[rival] > log_weights[2:].max() + 0.5
    expected = 7 * np.log(0.7) + 3 * np.log(0.3)
    expected -= np.logaddexp(0, log_weights[2:] - log_weights[rival]).sum()
    assert result.log_likelihood == pytest.approx(expected)


def test_each_strong_component_has_the_weights_of_its_own_ballots():
    rng = np.random.default_rng(0)
    tops, bottoms = ([rng.permutation(3).tolist() for _ in range(12)] for _ in range(2))
    ballots = [
        say.order(top + [3 + one for one in bottom[:2]]) + say.worse([3 + bottom[2], 6])
        for top, bottom in zip(tops, bottoms, strict=True)
    ]
    log_weights = fit(7, ballots).prior.log_weights
    for start, orders in ((0, tops), (3, bottoms)):
        own = fit(3, [say.order(order) for order in orders]).prior.log_weights
        assert np.diff(log_weights[start : start + 3]) == pytest.approx(np.diff(own))
    assert log_weights[:3].min() > log_weights[3:6].max() > log_weights[3:6].min() > log_weights[6]
